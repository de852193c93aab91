"""Turn a graph's exact rules into rows of integers, given each neuron's scale."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rnnir.backends.integers.program import Program, Row, Scale
from rnnir.ir import Affine, Graph, InputError, Q, input_name
from rnnir.ir.rational import ZERO, power_of_two_above

_GUARD_BITS = 6
"""With a shift this far past a source's bits, rounding its weight costs under 2^-7 of a unit."""


class _Source(NamedTuple):
    """A neuron, or the input, which alone is signed. `top` is its largest magnitude."""

    column: int
    point: int
    top: int
    signed: bool = False


def lower(graph: Graph, scales: Sequence[Scale], bits: int, output_point: int) -> Program:
    """The graph has one output, and one input u in [-1, 1], whose code is X = u·2^(bits-1)."""
    names = tuple(neuron.name for neuron in graph.neurons)
    sources = {name: _Source(i, scales[i].point, scales[i].top) for i, name in enumerate(names)}
    sources[input_name(0)] = _Source(len(names), bits - 1, 2 ** (bits - 1), signed=True)
    rows = tuple(
        _row(_with_vetoes(neuron.update, scale.point, sources))
        for neuron, scale in zip(graph.neurons, scales, strict=True)
    )
    (y,) = graph.outputs
    output = _row(_rescaled(y, output_point, sources))
    return Program(bits, names, tuple(scales), rows, output, output_point)


class _ExactRow(NamedTuple):
    """A rule between the integers themselves, with its weights not yet rounded."""

    bias: Q
    weights: dict[_Source, Q]
    vetoes: tuple[int, ...] = ()


def _rescaled(rule: Affine, point: int, sources: Mapping[str, _Source]) -> _ExactRow:
    read = sorted((sources[ref.name], weight) for ref, weight in rule.terms.items())
    weights = {source: weight * Q(2) ** (point - source.point) for source, weight in read}
    return _ExactRow(rule.bias * Q(2) ** point, weights)


def _with_vetoes(rule: Affine, point: int, sources: Mapping[str, _Source]) -> _ExactRow:
    """A source vetoes a neuron if a single unit of it outweighs all that can raise the sum.

    For a source of one bit, a weight that just outweighs it does the same, and is small enough.
    """
    bias, weights, _ = _rescaled(rule, point, sources)
    ceiling = _rise(bias, weights)
    strong = [s for s, weight in weights.items() if -weight >= ceiling and not s.signed]
    vetoes = [source for source in strong if source.top > 1]
    weights |= {s: max(weights[s], -2 * power_of_two_above(ceiling)) for s in strong}
    kept = {source: weight for source, weight in weights.items() if source not in vetoes}
    return _ExactRow(bias, kept, tuple(source.column for source in vetoes))


def _rise(bias: Q, weights: Mapping[_Source, Q]) -> Q:
    """The most that any of these terms can add up to."""
    raising = ((s, abs(w)) for s, w in weights.items() if w > 0 or s.signed)
    return sum((w * source.top for source, w in raising), max(bias, ZERO))


def _row(exact: _ExactRow) -> Row:
    """Round the weights at the largest useful shift with which no sum can pass 64 bits."""
    widest = max((source.top.bit_length() for source in exact.weights), default=0)
    room = 63 - int(_load(exact.bias, exact.weights)).bit_length()
    for shift in range(min(widest + _GUARD_BITS, room), -1, -1):
        bias = Q(round(exact.bias * 2**shift))
        weights = {source: Q(round(w * 2**shift)) for source, w in exact.weights.items()}
        if _load(bias, weights) + 2**shift < 2**63:
            common = math.gcd(2**shift, int(bias), *map(int, weights.values()))
            reduced = {source: int(w) // common for source, w in weights.items() if w}
            return Row(
                bias=int(bias) // common,
                input=sum(w for source, w in reduced.items() if source.signed),
                weights=tuple((s.column, w) for s, w in reduced.items() if not s.signed),
                shift=shift - common.bit_length() + 1,
                vetoes=exact.vetoes,
            )
    raise InputError("one of its sums needs more than 64 bits")


def _load(bias: Q, weights: Mapping[_Source, Q]) -> Q:
    """The largest magnitude of any partial sum."""
    return max(_rise(bias, weights), _rise(-bias, {s: -w for s, w in weights.items()}))
