"""Networks from elsewhere: anyone's five arrays, `.npz` files and `.rnnir` files."""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from rnnir.frontend import read_interval, read_number
from rnnir.frontend.objects import values
from rnnir.ir import Affine, Block, Graph, Input, InputError, Neuron, Q, Ref, input_name, verify
from rnnir.ir.rational import ZERO
from rnnir.ir.signature import is_stack
from rnnir.network import Network
from rnnir.support import rnnir_file
from rnnir.support.files import PathLike, as_path
from rnnir.support.npz_file import read_npz

if TYPE_CHECKING:
    from rnnir.narrow import NarrowNetwork

MAX_IMPORTED_WEIGHTS = 5_000_000
MAX_NPZ_BYTES = 2**31 + 2**27
"""Unpacked. It has room for the largest network that can be exported dense."""

_ARRAYS = ("A_h", "A_x", "b_h", "A_o", "b_o")


def from_weights(A_h: Any, A_x: Any, b_h: Any, A_o: Any, b_o: Any, domain: Any = None) -> Network:
    """The network h[t] = relu(A_h h[t-1] + A_x x[t] + b_h), y[t] = A_o h[t] + b_o.

    The matrices are dense or scipy sparse, and their values are kept exactly. `domain` is
    (lo, hi), or {name: (lo, hi)} for several inputs; by default any finite input is allowed.
    """
    given = dict(zip(_ARRAYS, (A_h, A_x, b_h, A_o, b_o), strict=True))
    arrays = {name: _array(name, value) for name, value in given.items()}
    m, d = _check_shapes({name: array.shape for name, array in arrays.items()})

    names = [f"imported/n{index}" for index in range(m)]
    recurrent = _rows("A_h", arrays["A_h"], [Ref(name, 1) for name in names])
    driven = _rows("A_x", arrays["A_x"], [Ref(input_name(j), 0) for j in range(d)])
    read = _rows("A_o", arrays["A_o"], [Ref(name, 0) for name in names])
    b_h, b_o = (_exact(name, arrays[name]) for name in ("b_h", "b_o"))
    neurons = tuple(
        Neuron(name, Affine(own | fed, bias))
        for name, own, fed, bias in zip(names, recurrent, driven, b_h, strict=True)
    )
    graph = Graph(
        inputs=_inputs(domain, d),
        blocks=(Block("imported", "imported", neurons),) if neurons else (),
        outputs=tuple(map(Affine, read, b_o)),
    )
    verify(graph)
    single = all(array.dtype == np.float32 for array in arrays.values())
    return Network(graph.with_attributes(dtype="float32" if single else "float64"))


def load(path: PathLike, domain: Any = None) -> "Network | NarrowNetwork":
    """The network in a `.rnnir` file, or in an `.npz` of the five arrays, with this domain."""
    if as_path(path).suffix.lower() == ".npz":
        arrays = read_npz(path, MAX_NPZ_BYTES)
        if missing := [name for name in _ARRAYS if name not in arrays]:
            raise InputError(f"{path} lacks {', '.join(missing)}: it must hold the five arrays")
        return from_weights(**{name: arrays[name] for name in _ARRAYS}, domain=domain)
    if domain is not None:
        raise InputError(f"{path} holds its own domain, so it takes no other")
    graph, records = rnnir_file.load(path)
    if is_stack(graph):
        from rnnir.narrow import NarrowNetwork  # its constructions would slow every load

        return NarrowNetwork(graph, records)
    return Network(graph, records)


def _array(name: str, value: Any) -> Any:
    if hasattr(value, "tocoo"):  # scipy's sparse arrays and matrices
        return value.tocoo() if name.startswith("A") else value.toarray()
    try:
        array = np.asarray(value)
        return array if array.dtype.kind in "fiu" else values.as_array(value, exact=True)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{name} is not an array of real numbers: {error}") from None


def _check_shapes(shapes: Mapping[str, tuple[int, ...]]) -> tuple[int, int]:
    """Return the number of neurons and of inputs."""
    for name, shape in shapes.items():
        if len(shape) != (rank := 2 if name.startswith("A") else 1):
            raise InputError(f"{name} has the shape {shape}, but must be {rank}-dimensional")
    m, d, outputs = shapes["A_h"][0], shapes["A_x"][1], shapes["A_o"][0]
    wanted = {"A_h": (m, m), "A_x": (m, d), "b_h": (m,), "A_o": (outputs, m), "b_o": (outputs,)}
    for name, shape in wanted.items():
        if shapes[name] != shape:
            raise InputError(
                f"mismatched shapes: {name} has {shapes[name]}, but needs {shape} "
                f"beside A_h {shapes['A_h']} and A_o {shapes['A_o']}"
            )
    return m, d


def _rows(name: str, matrix: Any, columns: list[Ref]) -> list[dict[Ref, Q]]:
    sparse = not isinstance(matrix, np.ndarray)
    if (count := matrix.nnz if sparse else np.count_nonzero(matrix)) > MAX_IMPORTED_WEIGHTS:
        raise InputError(
            f"{name} has {count:,} non-zeros, past the limit of {MAX_IMPORTED_WEIGHTS:,}"
        )
    at = matrix.coords if sparse else np.nonzero(matrix)
    values = matrix.data if sparse else matrix[at]
    rows: list[dict[Ref, Q]] = [{} for _ in range(matrix.shape[0])]
    for i, j, weight in zip(at[0].tolist(), at[1].tolist(), _exact(name, values), strict=True):
        rows[i][columns[j]] = rows[i].get(columns[j], ZERO) + weight
    return rows


def _exact(name: str, values: Any) -> list[Q]:
    try:
        return list(map(cache(read_number), values.tolist()))
    except InputError as error:
        raise InputError(f"in {name}: {error}") from None


def _inputs(domain: Any, count: int) -> tuple[Input, ...]:
    if domain is None:
        labels = ["x"] if count == 1 else [f"x{number}" for number in range(1, count + 1)]
        return tuple(map(Input, labels))
    named = domain if isinstance(domain, Mapping) else {"x": domain}
    if len(named) != count:
        raise InputError(f"A_x has {count} inputs, so the domain must name one interval for each")
    return tuple(Input(str(label), read_interval(ends)) for label, ends in named.items())
