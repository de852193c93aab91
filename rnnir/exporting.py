"""Write a network in the formats that other tools read."""

from typing import TYPE_CHECKING

from numpy.typing import DTypeLike

from rnnir.backends.npz import to_npz
from rnnir.files import PathLike, as_path, write_bytes
from rnnir.ir.errors import require_choice

if TYPE_CHECKING:
    from rnnir.network import Network


def export(net: "Network", path: PathLike, dtype: DTypeLike | None = None) -> None:
    require_choice("export format", as_path(path).suffix.lower(), [".npz"])
    write_bytes(path, to_npz(net.to_dense(dtype=dtype).to_dict()))
