"""Networks from anyone's weights: five arrays, or a torch module."""

import sys
from array import array
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from rnnir.frontend import read_interval, read_number
from rnnir.frontend.objects import values
from rnnir.ir import Affine, Block, Graph, Input, InputError, Neuron, Q, Ref, input_name, verify
from rnnir.ir.errors import located
from rnnir.ir.float_terms import FloatAffine, FloatTerms
from rnnir.ir.number_types import FLOAT32, FLOAT64
from rnnir.ir.rational import ZERO
from rnnir.network import Network

MAX_IMPORTED_WEIGHTS = 5_000_000

MOST_AS_RATIONALS = 100_000
"""More floats than this stay floats in the graph, which is smaller but slower to read."""

ARRAYS = ("A_h", "A_x", "b_h", "A_o", "b_o")


def from_weights(A_h: Any, A_x: Any, b_h: Any, A_o: Any, b_o: Any, domain: Any = None) -> Network:
    """The network h[t] = relu(A_h h[t-1] + A_x x[t] + b_h), y[t] = A_o h[t] + b_o.

    The matrices are dense, scipy sparse or torch tensors, and their values are kept exactly.
    `domain` is (lo, hi), or {name: (lo, hi)} for several inputs; by default any finite input is
    allowed.
    """
    given = dict(zip(ARRAYS, (A_h, A_x, b_h, A_o, b_o), strict=True))
    arrays = {name: _array(name, value) for name, value in given.items()}
    return _network(arrays, domain, [part.dtype for part in arrays.values()])


def from_torch(rnn: Any, readout: Any, domain: Any = None) -> Network:
    """The network of a one-layer ReLU `torch.nn.RNN` and the `torch.nn.Linear` that reads it.

    The weights are copied exactly. `domain` is as for `from_weights`.
    """
    _require_module("rnn", rnn, "RNN")
    _require_module("readout", readout, "Linear")
    if rnn.mode != "RNN_RELU":  # torch reads `nonlinearity` only when it builds the module
        raise InputError("the RNN uses tanh: build it with nonlinearity='relu'")
    if rnn.num_layers != 1:
        raise InputError(f"the RNN has {rnn.num_layers} layers, and a network has one")
    if rnn.bidirectional:
        raise InputError("the RNN is bidirectional, and a network runs forward only")
    if readout.in_features != rnn.hidden_size:
        raise InputError(
            f"the readout takes {readout.in_features} values, "
            f"but the RNN has {rnn.hidden_size} neurons"
        )
    A_h, A_x = _parameter(rnn, "weight_hh_l0"), _parameter(rnn, "weight_ih_l0")
    A_o = _parameter(readout, "weight")
    b_h, b_o = np.full(len(A_h), ZERO), np.full(len(A_o), ZERO)
    for name in ("bias_ih_l0", "bias_hh_l0") if rnn.bias else ():
        b_h += _exact(name, _parameter(rnn, name))  # in floats, their sum would be rounded
    if readout.bias is not None:
        b_o = _parameter(readout, "bias")
    _require_plain_call("rnn", rnn, rnn.weight_ih_l0)
    _require_plain_call("readout", readout, readout.weight)
    arrays = {"A_h": A_h, "A_x": A_x, "b_h": b_h, "A_o": A_o, "b_o": b_o}
    return _network(arrays, domain, [A_h.dtype, A_o.dtype])


def _require_module(role: str, module: Any, name: str) -> None:
    kind = getattr(sys.modules.get("torch.nn"), name, None)  # no module exists before torch loads
    if kind is None or not isinstance(module, kind):
        raise InputError(
            f"{role} must be a torch.nn.{name}, not {type(module).__name__}: "
            "a network is one plain ReLU layer and a linear readout"
        )
    if type(module).forward is not kind.forward:
        raise InputError(
            f"{role} is a {type(module).__name__} with a forward of its own, "
            "so its weights do not say what it computes"
        )


def _require_plain_call(role: str, module: Any, weight: Any) -> None:
    """Call the module on a few inputs, since a hook or a patch can change what it computes."""
    torch = sys.modules["torch"]
    waves = torch.arange(16.0 * weight.shape[1]).sin().reshape(4, 4, -1)
    probe = (waves * torch.tensor([0.01, 1, 10, 1000])[:, None]).to(weight)
    try:
        with torch.no_grad():
            called, plain = module(probe.clone()), type(module).forward(module, probe)
        torch.testing.assert_close(called, plain, rtol=0, atol=0, equal_nan=True)
    except (AssertionError, RuntimeError, TypeError):
        raise InputError(
            f"calling {role} does not give what its weights say: remove its hooks and patches, "
            "or load its state_dict into a new module"
        ) from None


def _parameter(module: Any, name: str) -> Any:
    nn, tensor = sys.modules["torch.nn"], getattr(module, name)
    if not (isinstance(tensor, nn.Parameter) or nn.utils.parametrize.is_parametrized(module, name)):
        raise InputError(
            f"{name} is worked out by a hook at each call, and may be out of date: "
            "make it a parameter again first, as torch.nn.utils.prune.remove does"
        )
    return _array(name, tensor)


def _network(arrays: Mapping[str, Any], domain: Any, types: list[Any]) -> Network:
    m, d = _check_shapes({name: part.shape for name, part in arrays.items()})
    inputs, names = read_inputs(domain, d), [f"imported/n{index}" for index in range(m)]
    sources = [Ref(name, 1) for name in names] + [Ref(input_name(j), 0) for j in range(d)]
    updates = _rules(arrays, ["A_h", "A_x"], "b_h", sources)
    neurons = tuple(map(Neuron, names, updates))
    graph = Graph(
        inputs=inputs,
        blocks=(Block("imported", "imported", neurons),) if neurons else (),
        outputs=tuple(_rules(arrays, ["A_o"], "b_o", [Ref(name, 0) for name in names])),
    )
    verify(graph)
    single = all(dtype == np.float32 for dtype in types)
    return Network(replace(graph, number=FLOAT32 if single else FLOAT64))


def _array(name: str, value: Any) -> Any:
    if hasattr(value, "tocoo"):  # scipy's sparse arrays and matrices
        return value.tocoo() if name.startswith("A") else value.toarray()
    try:
        if hasattr(value, "detach"):  # a tensor, which may be sparse, on a GPU or in bfloat16
            value = value.detach().to_dense().cpu()
            is_short = value.is_floating_point() and value.element_size() < 4
            value = (value.float() if is_short else value).numpy(force=True)
        plain = np.asarray(value)
        return plain if plain.dtype.kind in "fiu" else values.as_array(value, exact=True)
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


def _rules(
    arrays: Mapping[str, Any], names: list[str], bias: str, sources: list[Ref]
) -> Iterator[Affine]:
    """A rule for each row of the named matrices, which stand side by side over the sources."""
    matrices, biases = [arrays[name] for name in names], _exact(bias, arrays[bias])
    count = sum(map(_nonzeros, names, matrices))
    if count > MOST_AS_RATIONALS and all(map(_is_finite_in_float64, matrices)):
        joined = sparse.hstack([sparse.csr_array(part.astype(float)) for part in matrices], "csr")
        if joined.nnz == count:  # otherwise repeated entries were summed, and so rounded
            return map(FloatAffine, _float_rows(joined, sources), biases)
    rows: list[dict[Ref, Q]] = [{} for _ in biases]
    for name, matrix in zip(names, matrices, strict=True):
        is_dense = isinstance(matrix, np.ndarray)
        at = np.nonzero(matrix) if is_dense else matrix.coords
        weights = _exact(name, matrix[at] if is_dense else matrix.data)
        for i, j, weight in zip(at[0].tolist(), at[1].tolist(), weights, strict=True):
            rows[i][sources[j]] = rows[i].get(sources[j], ZERO) + weight
        sources = sources[matrix.shape[1] :]
    return map(Affine, rows, biases)


def _nonzeros(name: str, matrix: Any) -> int:
    count = int(np.count_nonzero(matrix) if isinstance(matrix, np.ndarray) else matrix.nnz)
    if count > MAX_IMPORTED_WEIGHTS:
        raise InputError(
            f"{name} has {count:,} non-zeros, past the limit of {MAX_IMPORTED_WEIGHTS:,}"
        )
    return count


def _is_finite_in_float64(matrix: Any) -> bool:
    entries = matrix if isinstance(matrix, np.ndarray) else matrix.data
    if entries.dtype.kind in "iu":
        return bool(np.all(abs(entries.astype(float)) < 2**53))
    return entries.dtype.char in "efd" and bool(np.isfinite(entries).all())


def _float_rows(matrix: Any, sources: list[Ref]) -> Iterator[FloatTerms]:
    matrix.eliminate_zeros()
    matrix.sort_indices()
    places = {ref: column for column, ref in enumerate(sources)}
    for start, stop in pairwise(matrix.indptr):
        columns, weights = matrix.indices[start:stop].tolist(), matrix.data[start:stop].tolist()
        yield FloatTerms(sources, places, array("i", columns), array("d", weights))


def _exact(name: str, entries: Any) -> list[Q]:
    with located(f"in {name}"):
        return list(map(lru_cache(1024)(read_number), entries.tolist()))


def read_inputs(domain: Any, count: int) -> tuple[Input, ...]:
    if domain is None:
        labels = ["x"] if count == 1 else [f"x{number}" for number in range(1, count + 1)]
        return tuple(map(Input, labels))
    named = domain if isinstance(domain, Mapping) else {"x": domain}
    if len(named) != count:
        raise InputError(f"A_x has {count} inputs, so the domain must name one interval for each")
    return tuple(Input(str(label), read_interval(ends)) for label, ends in named.items())
