"""The calculus of Hutter, Abadie and Bölcskei (arXiv:2511.15326), built as printed.

Each function returns a network like any other. No pass has run on it, so its clocks are Lemma
13's, which stop in floating point: `optimize()` repairs them.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from rnnir.constructions.paper import clocked, linear_maps, powers as monomials, primitives
from rnnir.frontend import read_interval, read_positive
from rnnir.frontend.objects import values
from rnnir.ir import Graph, InputError, Interval, verify
from rnnir.ir.errors import require_integer
from rnnir.ir.rational import ONE, show
from rnnir.network import Network

__all__ = [
    "chain",
    "clock",
    "compose",
    "hold",
    "identity",
    "map_input",
    "map_output",
    "multiply",
    "parallel",
    "powers",
    "square",
]

MAX_LEVELS = 12


def square(D: Any = 1) -> Network:
    """Theorem 8: x² on [-D, D], from 7 neurons."""
    return _network(primitives.square(read_positive("D", D)))


def multiply(D: Any = 1) -> Network:
    """Theorem 12: x₁·x₂ on [-D, D]², from 14 neurons."""
    return _network(primitives.multiply(read_positive("D", D)))


def identity(D: Any = None) -> Network:
    """Lemma 22: x at every step, from 2 neurons. Give D where it is to feed a gate."""
    return _network(
        primitives.identity(None if D is None else Interval.symmetric(read_positive("D", D)))
    )


def clock() -> Network:
    """Lemma 13: 1 at the ticks t = 2^k - 2, k ≥ 2, and 0 otherwise, from 5 neurons."""
    return _network(primitives.clock())


def parallel(*networks: Network) -> Network:
    """Lemma 9: the networks side by side, with their inputs and outputs in order."""
    graphs = enumerate(_graphs(networks), 1)
    return _network(linear_maps.parallel([(f"part{number}/", graph) for number, graph in graphs]))


def map_input(f: Network, A: Any, domain: Any = None) -> Network:
    """Lemma 10: x ↦ f(A·x).

    `domain` lists (lo, hi) for each new input. By default it is a box that A sends into f's.
    """
    (graph,), matrix = _graphs([f]), np.atleast_2d(values.as_array(A, exact=True))
    if matrix.ndim != 2 or len(matrix) != len(graph.inputs) or not matrix.size:
        raise InputError(f"A needs the shape ({len(graph.inputs)}, inputs), not {matrix.shape}")
    rows, columns = _rows(matrix), matrix.shape[1]
    if domain is None:
        box = linear_maps.preimage(graph, rows, columns)
    else:
        box = [*map(read_interval, np.atleast_2d(values.as_array(domain, exact=True)).tolist())]
    if len(box) != columns:
        raise InputError(f"A has {columns} columns, so the domain must list {columns} intervals")
    return _network(linear_maps.map_input(graph, rows, box))


def map_output(f: Network, A: Any, b: Any = None) -> Network:
    """Lemma 11: x ↦ A·f(x) + b."""
    (graph,), matrix = _graphs([f]), np.atleast_2d(values.as_array(A, exact=True))
    if matrix.shape[1:] != (len(graph.outputs),) or not matrix.size:
        raise InputError(f"A needs the shape (outputs, {len(graph.outputs)}), not {matrix.shape}")
    bias = values.as_array(0 if b is None else b, exact=True)
    if bias.shape not in ((), (len(matrix),)):
        raise InputError(f"b needs the shape ({len(matrix)},), not {bias.shape}")
    biases = list(np.broadcast_to(bias, len(matrix)))
    return _network(linear_maps.map_output(graph, _rows(matrix), biases))


def compose(g: Network, f: Network) -> Network:
    """Theorem 15: g∘f, at the ticks from t = 6. f's outputs must stay in g's domain."""
    outer, inner = _graphs([g, f])
    return _network(clocked.compose(_named("outer/", outer), _named("inner/", inner)))


def chain(networks: Iterable[Network]) -> Network:
    """Lemma 16 and Corollary 17: the first network, then the second, and so on, at the ticks."""
    graphs = [_named(f"part{number}/", g) for number, g in enumerate(_graphs(networks), 1)]
    return _network(clocked.chain(graphs).output_of(len(graphs) - 1))


def powers(L: int, D: Any = 1) -> Network:
    """Theorem 30: (x, x², …, x^(2^L)) on [-D, D], at the ticks, from at most 40·2^L neurons."""
    if (radius := read_positive("D", D)) < ONE:
        raise InputError(f"the powers network needs D ≥ 1, not {show(radius)}")
    graph = monomials.powers(require_integer("L", L, 1, MAX_LEVELS), radius)
    return _network(graph.with_attributes(strategy="powers"))


def hold(f: Network) -> Network:
    """Lemma 31: f's output at the last tick, at every step. One output costs 11 neurons."""
    (graph,) = _graphs([f])
    return _network(clocked.hold(graph))


def _network(graph: Graph) -> Network:
    verify(graph)
    return Network(graph)


def _graphs(networks: Iterable[Network]) -> list[Graph]:
    listed = list(networks) if isinstance(networks, Iterable) else []
    if not listed or not all(isinstance(net, Network) for net in listed):
        raise InputError("the calculus needs one or more single-layer rnnir networks")
    return [net.graph for net in listed]


def _named(prefix: str, graph: Graph) -> Graph:
    return linear_maps.parallel([(prefix, graph)])


def _rows(matrix: Any) -> list[linear_maps.Row]:
    return [{j: a for j, a in enumerate(row) if a} for row in matrix]
