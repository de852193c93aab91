"""Read a network back from a `.rnnir` file or from an export."""

from typing import TYPE_CHECKING, Any

from rnnir.api.importing import ARRAYS, from_weights as from_weights
from rnnir.ir import InputError
from rnnir.ir.signature import is_stack
from rnnir.network import Network
from rnnir.support import rnnir_file
from rnnir.support.files import PathLike, as_path
from rnnir.support.npz_file import read_npz

if TYPE_CHECKING:
    from rnnir.narrow import NarrowNetwork

MAX_NPZ_BYTES = 2**31 + 2**27
"""Unpacked. It has room for the largest network that can be exported dense."""


def load(path: PathLike, domain: Any = None) -> "Network | NarrowNetwork":
    """The network in a `.rnnir` file, or in an `.npz` of the five arrays, with this domain."""
    if as_path(path).suffix.lower() == ".npz":
        arrays = read_npz(path, MAX_NPZ_BYTES)
        if missing := [name for name in ARRAYS if name not in arrays]:
            raise InputError(f"{path} lacks {', '.join(missing)}: it must hold the five arrays")
        return from_weights(**{name: arrays[name] for name in ARRAYS}, domain=domain)
    if domain is not None:
        raise InputError(f"{path} holds its own domain, so it takes no other")
    graph, records = rnnir_file.load(path)
    if is_stack(graph):
        from rnnir.narrow import NarrowNetwork  # its constructions would slow every load

        return NarrowNetwork(graph, records)
    return Network(graph, records)
