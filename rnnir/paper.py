"""The calculus of Hutter, Abadie and Bölcskei (arXiv:2511.15326).

Each function returns a network like any other. Lemma 13's clock stops early in floating point, so
a function that adds clocks repairs every clock in its result, unless it is given clock="printed".
"""

import sys
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rnnir.constructions.paper import (
    clocked,
    holding,
    linear_maps,
    operands,
    powers as monomials,
    primitives,
)
from rnnir.constructions.paper.inherited_fields import inherit
from rnnir.frontend import read_interval, read_positive
from rnnir.frontend.objects import values
from rnnir.ir import Builder, Graph, InputError, Interval, Polynomial, Q, verify
from rnnir.ir.errors import require_choice, require_integer
from rnnir.ir.rational import ONE, ZERO, power_of_two_above, show, to_float
from rnnir.ir.targets.composition import Composition
from rnnir.network import Network
from rnnir.passes.repair_clocks import repair_clocks

__all__ = [
    "chain",
    "clip",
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
    result = linear_maps.parallel([(f"part{number}/", graph) for number, graph in graphs])
    return _combined(result, networks)


def map_input(f: Network, A: Any, domain: Any = None, *, offset: Any = None) -> Network:
    """Lemma 10: x ↦ f(A·x + offset).

    `domain` lists (lo, hi) for each new input. By default it is a box that the map sends into f's.
    """
    (graph,), matrix = _graphs([f]), np.atleast_2d(values.as_array(A, exact=True))
    if matrix.ndim != 2 or len(matrix) != len(graph.inputs) or not matrix.size:
        raise InputError(f"A needs the shape ({len(graph.inputs)}, inputs), not {matrix.shape}")
    rows, columns = _rows(matrix), matrix.shape[1]
    offsets = _one_for_each("offset", 0 if offset is None else offset, len(rows))
    if domain is None:
        box = linear_maps.preimage(graph, rows, columns, offsets)
    elif (ends := np.atleast_2d(values.as_array(domain, exact=True))).shape == (columns, 2):
        box = [*map(read_interval, ends.tolist())]
    else:
        raise InputError(
            f"A has {columns} columns, so the domain must list {columns} intervals (lo, hi). "
            "The third argument is the domain: to add a constant to A·x, give offset="
        )
    result = _combined(linear_maps.map_input(graph, rows, box, offsets), [f])
    if any(offsets) and result.graph.assumption:  # only the first token is shifted
        return Network(replace(result.graph, assumption="pulse"))
    return result


def map_output(f: Network, A: Any, b: Any = None) -> Network:
    """Lemma 11: x ↦ A·f(x) + b."""
    (graph,), matrix = _graphs([f]), np.atleast_2d(values.as_array(A, exact=True))
    if matrix.shape[1:] != (len(graph.outputs),) or not matrix.size:
        raise InputError(f"A needs the shape (outputs, {len(graph.outputs)}), not {matrix.shape}")
    biases = _one_for_each("b", 0 if b is None else b, len(matrix))
    fit_error = Q(f.fit_error or 0) * abs(matrix).sum(axis=1).max()
    return _combined(linear_maps.map_output(graph, _rows(matrix), biases), [f], fit_error)


def compose(g: Network, f: Network, *, clock: str = "repaired") -> Network:
    """Theorem 15: g∘f, at the ticks from t = 6. What f tends to must stay in g's domain."""
    outer, inner = _graphs([g, f])
    result = clocked.compose(_named("outer/", outer), _named("inner/", inner))
    return _combined(_clocked(result, clock), [f, g], _fit_error_through([f, g]))


def chain(networks: Iterable[Network], *, clock: str = "repaired") -> Network:
    """Lemma 16 and Corollary 17: the first network, then the second, and so on, at the ticks."""
    listed = list(networks) if isinstance(networks, Iterable) else []
    graphs = [_named(f"part{number}/", g) for number, g in enumerate(_graphs(listed), 1)]
    result = clocked.chain(graphs).output_of(len(graphs) - 1)
    return _combined(_clocked(result, clock), listed, _fit_error_through(listed))


def powers(L: int, D: Any = 1, *, clock: str = "repaired") -> Network:
    """Theorem 30: (x, x², …, x^(2^L)) on [-D, D], at the ticks, from at most 40·2^L neurons."""
    if (radius := read_positive("D", D)) < ONE:
        raise InputError(f"the powers network needs D ≥ 1, not {show(radius)}")
    graph = monomials.powers(require_integer("L", L, 1, MAX_LEVELS), radius)
    return _network(_clocked(graph, clock).with_attributes(strategy="powers"))


def hold(f: Network, *, B: Any = None, clock: str = "repaired") -> Network:
    """Lemma 31: f's output at the last tick, at every step. One output costs 13 neurons.

    The outputs are clipped to ±B, which by default is a power of two that they never pass.
    """
    (graph,) = _graphs([f])
    if B is None:
        bounds = [power_of_two_above(span.magnitude) for span in operands.ranges(graph)]
    else:
        bounds = [read_positive("B", b) for b in _one_for_each("B", B, len(graph.outputs))]
    bounded = _within(graph, [*map(Interval.symmetric, bounds)])
    if bounded.contract != graph.contract:
        warnings.warn("B is not proved to bound f's limit, so that may be clipped", stacklevel=2)
    return _combined(_clocked(holding.hold(bounded, bounds), clock), [f])


def clip(f: Network, lo: Any, hi: Any, *, clock: str = "repaired") -> Network:
    """min(max(f(x), lo), hi), one step later, from two more neurons for each output.

    `lo` and `hi` are numbers, or lists with one for each output. An f that answers only at the
    ticks is held first.
    """
    (graph,) = _graphs([f])
    ends = (_one_for_each(*given, len(graph.outputs)) for given in (("lo", lo), ("hi", hi)))
    limits = [*map(Interval, *ends)]
    if backwards := [limit for limit in limits if limit.lo >= limit.hi]:
        raise InputError(f"lo must be below hi, and {backwards[0]} is empty or reversed")
    if any(p.error and p.error.ticks_only for p in operands.contract_for_gates(graph).promises):
        graph = hold(f, clock=clock).graph
    return _combined(_clocked(holding.clip(_within(graph, limits), limits), clock), [f])


def _within(graph: Graph, limits: Sequence[Interval]) -> Graph:
    """With its targets clipped to these limits, unless they are proved to stay within them."""
    contract, y = operands.contract_for_gates(graph), Polynomial.variable("y")
    promises = tuple(
        p
        if not p.target or operands.limit_within(graph, index, limit)
        else replace(p, target=Composition.of(y, {"y": p.target}, {"y": limit}))
        for index, (p, limit) in enumerate(zip(contract.promises, limits, strict=True))
    )
    return replace(graph, contract=replace(contract, promises=promises))


def _combined(result: Graph, networks: Sequence[Network], fit_error: Q | None = None) -> Network:
    """By default, the error of fit is the largest among the operands."""
    error = max(net.fit_error or 0 for net in networks) if fit_error is None else fit_error
    error = min(to_float(Q(error)), sys.float_info.max)
    return _network(inherit(result, _graphs(networks), error))


def _fit_error_through(networks: Sequence[Network]) -> Q:
    """Each network adds its own error of fit to that before it, times its Lipschitz constant."""
    error = ZERO
    for net, graph in zip(networks, _graphs(networks), strict=True):
        slope = max(p.lipschitz for p in operands.contract_for_gates(graph).promises)
        error = slope * error + Q(net.fit_error or 0)
    return error


def _clocked(graph: Graph, clock: str) -> Graph:
    require_choice("clock", clock, ("repaired", "printed"))
    return repair_clocks(graph) if clock == "repaired" else graph


def _one_for_each(name: str, given: Any, count: int) -> list[Q]:
    numbers = values.as_array(given, exact=True)
    if numbers.shape not in ((), (count,)):
        raise InputError(f"{name} needs the shape ({count},), not {numbers.shape}")
    return list(np.broadcast_to(numbers, count))


def _network(graph: Graph) -> Network:
    verify(graph)
    return Network(graph)


def _graphs(networks: Iterable[Network]) -> list[Graph]:
    listed = list(networks) if isinstance(networks, Iterable) else []
    if not listed or not all(isinstance(net, Network) for net in listed):
        raise InputError("the calculus needs one or more single-layer rnnir networks")
    return [operands.sealed(net.graph) for net in listed]


def _named(prefix: str, graph: Graph) -> Graph:
    builder = Builder(graph.inputs)
    renamed = builder.finish(builder.include(graph, prefix, builder.inputs))
    return replace(graph, blocks=renamed.blocks, outputs=renamed.outputs)


def _rows(matrix: Any) -> list[linear_maps.Row]:
    return [{j: a for j, a in enumerate(row) if a} for row in matrix]
