"""Run a graph against its contract in exact arithmetic, at a few points.

One contradiction shows that the contract is false. Finding none proves nothing: `certify` does.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rnnir.ir import Contract, Graph, Q, evaluator
from rnnir.ir.rational import UNIT, ZERO, show, to_float

WORK = 5_000_000
"""The budget for all the points: about this many products of short numbers."""

_BITS_A_PRODUCT = 1000
_SHARES = (Q(91, 128), Q(1), Q(0))
"""Where the fixed points lie along the first input."""


class ExactRuns(NamedTuple):
    points: int
    last_step: int
    """The latest step that any point reached."""
    contradiction: str | None


def try_contract(graph: Graph, steps: int, suspects: Sequence[Sequence[Q]]) -> ExactRuns:
    """At the suspects, then at fixed points. The first point may use two thirds of the budget.

    Every step up to `steps` is checked, as far as the budget goes.
    """
    points = [*suspects, *(_point(graph, share) for share in _SHARES)]
    left, last_step = WORK, 0
    for number, x in enumerate(points):
        budget = 2 * left // 3 if number == 0 else left // (len(points) - number)
        t, work, fault = _run(graph, x, steps, budget)
        left, last_step = max(left - work, 0), max(last_step, t)
        if fault:
            return ExactRuns(number + 1, last_step, fault)
    return ExactRuns(len(points), last_step, None)


def _point(graph: Graph, share: Q) -> list[Q]:
    """Further inputs lie elsewhere in their intervals, so that no symmetry hides a fault."""
    sides = [side or UNIT for side in graph.domain]
    shares = [share, *((share + Q(37 * i, 128)) % 1 for i in range(1, len(sides)))]
    return [side.lo + 2 * side.radius * s for side, s in zip(sides, shares, strict=True)]


def _run(graph: Graph, x: Sequence[Q], steps: int, budget: int) -> tuple[int, int, str | None]:
    """The last step that was checked, the work done, and the first fault."""
    assert graph.contract
    contract, point = graph.contract, dict(zip(graph.input_names, x, strict=True))
    alone = [replace(contract, promises=(promise,)) for promise in contract.promises]
    limits = [_limit(single, point) for single in alone]
    peak = contract.state_on([side or UNIT for side in graph.domain])
    products, work = sum(len(neuron.update.terms) + 2 for neuron in graph.neurons) + 50, 0
    for t, state in enumerate(evaluator.states(graph, evaluator.pulse(x, steps))):
        values = [state[neuron.name] for neuron in graph.neurons] or [ZERO]
        faults = [
            _fault(graph, single, t, y, limit)
            for single, y, limit in zip(alone, evaluator.outputs(graph, state), limits, strict=True)
        ]
        if peak is not None and max(values) > peak:
            faults.append(
                f"a neuron reaches {_short(max(values))}, above the promised {show(peak)}"
            )
        if fault := next(filter(None, faults), None):
            at = ", ".join(f"{e.label} = {show(v)}" for e, v in zip(graph.inputs, x, strict=True))
            return t, work, f"at {at} and step {t}, {fault}"
        bits = sum(value.denominator.bit_length() for value in values) / len(values)
        work += int(products * (1 + (bits / _BITS_A_PRODUCT) ** 1.5))
        if work > budget:
            break
    return t, work, None


def _limit(single: Contract, point: dict[str, Q]) -> Q | None:
    """What the output should tend to, or None where the contract does not say."""
    (promise,) = single.promises
    if promise.target is None or promise.error is None:
        return None
    if any(0 < j.at - j.argument.value_at(point) < j.gap for j in promise.target.discontinuities):
        return None
    return promise.target.value_at(point)


def _fault(graph: Graph, single: Contract, t: int, y: Q, limit: Q | None) -> str | None:
    bound = None if limit is None else single.error_bound(t, graph.domain)
    if limit is not None and bound is not None and abs(y - limit) > bound:
        return (
            f"the output {_short(y)} is {_short(abs(y - limit))} from its limit, where at most "
            f"{_short(bound)} is promised"
        )
    if (span := single.promises[0].range_on(graph.domain)) and y not in span:
        return f"the output {_short(y)} is outside the promised range {span}"
    return None


def _short(value: Q) -> str:
    return f"{to_float(value):.6g}" if 1e-300 < abs(value) < 1e300 else show(value)
