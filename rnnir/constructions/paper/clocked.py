"""Composition by a clock: Theorem 15, Lemma 16 and Corollary 17.

The gate constants come from the operands' contracts, rounded up to powers of two.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from rnnir.constructions.paper.linear_maps import map_output, selection
from rnnir.constructions.paper.operands import (
    bounded_inputs,
    contract_for_gates,
    delivered,
    ranges,
    read_peak,
    require_fit,
    resettable_state,
)
from rnnir.constructions.paper.primitives import dummy
from rnnir.ir import Affine, Builder, Contract, Graph, Interval, Promise, Q, evaluator
from rnnir.ir.clocks import CLOCK_PEAK, add_printed_clock
from rnnir.ir.contract import Box, peak
from rnnir.ir.error_law import ErrorLaw, Ticks
from rnnir.ir.ranges import ORIGIN
from rnnir.ir.rational import ZERO, power_of_two_above
from rnnir.ir.targets.composition import substituted

_FIRST_RESET = 3


@dataclass(frozen=True)
class Chain:
    """Networks in series. `graph` has the outputs of them all, and `taps` says whose are which."""

    graph: Graph
    taps: tuple[range, ...]

    def output_of(self, position: int) -> Graph:
        return map_output(self.graph, selection(self.taps[position]))


def compose(g: Graph, f: Graph) -> Graph:
    """Theorem 15: g∘f at the ticks, from 2·outputs(f) + 5 more neurons. Names must be distinct."""
    require_fit(f, g)
    return _link(_alone(f), _alone(g), "link", least_gate=ZERO).output_of(1)


def chain(graphs: Sequence[Graph]) -> Chain:
    """Lemma 16 and Corollary 17: a balanced tree of compositions, padded to 2^k with dummies.

    As in the lemma, one constant D_h serves every gate and every reset.
    """
    members = list(graphs)
    for number in range(1, (1 << (len(graphs) - 1).bit_length()) - len(graphs) + 1):
        members.append(dummy(len(members[-1].outputs), f"dummy{number}"))
    D_h = CLOCK_PEAK
    for position in range(1, len(members)):
        require_fit(members[position - 1], members[position])
        fed = [span | ORIGIN for span in delivered(members[position - 1], members[position])]
        member = members[position] = _bounded(members[position], fed)
        peaks = [span.magnitude for span in (*fed, *ranges(member))]
        D_h = max(D_h, resettable_state(member, fed), *peaks)

    def tree(start: int, stop: int) -> Chain:
        if stop - start == 1:
            return _alone(members[start])
        middle = (start + stop) // 2
        return _link(tree(start, middle), tree(middle, stop), f"link{middle}", D_h)

    return tree(0, len(members))


def _link(first: Chain, second: Chain, name: str, least_gate: Q) -> Chain:
    """Definition 14: at each tick, reset g and restart it on the last network of f.

    An output that can leave g's domain before it has converged is clipped to it on the way.
    """
    f, g, last = first.graph, second.graph, first.output_of(-1)
    fed = [span | ORIGIN for span in delivered(last, g)]
    g_state, g_spans = _under_reset(g, fed)
    D_1 = power_of_two_above(max(least_gate, read_peak(last)))
    D_h = power_of_two_above(max(least_gate, CLOCK_PEAK, g_state))

    builder = Builder(f.inputs)
    f_outputs = builder.include(f, "", builder.inputs)
    tick = add_printed_clock(builder, f"{name}/clock")
    values = [f_outputs[index] for index in first.taps[-1]]
    passed, gate_state = _add_gates(builder, name, tick, D_1, values, ranges(last), g.domain)
    g_outputs = builder.include(g, "", passed, extra=-D_h * tick)

    f_contract = contract_for_gates(f)
    promises = (*f_contract.promises, *_composed_promises(last, g, g_spans))
    state = peak(CLOCK_PEAK, f_contract.state, g_state, gate_state)
    graph = builder.finish(f_outputs + g_outputs, Contract(promises, state, f_contract.gain))
    ends = list(accumulate(map(len, (*first.taps, *second.taps)), initial=0))
    return Chain(graph, tuple(map(range, ends, ends[1:])))


def _add_gates(
    builder: Builder,
    name: str,
    tick: Affine,
    D_1: Q,
    values: Sequence[Affine],
    spans: Sequence[Interval],
    box: Box,
) -> tuple[list[Affine], Q]:
    """Each value as a pulse just after a tick, and the most that a neuron here holds.

    A value that fits is relu(y) - relu(-y). One that does not is lo + relu(y - lo) - relu(y - hi).
    """
    limits = [
        side if side and not side.covers(span) else None
        for side, span in zip(box, spans, strict=True)
    ]
    roles = [
        f"{role}{number}"
        for number, limit in enumerate(limits, 1)
        for role in (("above", "over") if limit else ("pos", "neg"))
    ]
    shifted = any(limit and limit.lo for limit in limits)
    gates = builder.block(f"{name}/gate", "gate", roles + ["open"] * shifted)
    is_open = gates[-1] if shifted else Affine()
    if shifted:
        gates[-1].update(tick)

    passed, state, shut = [], ZERO, D_1 * (1 - tick)
    for number, (y, span, limit) in enumerate(zip(values, spans, limits, strict=True)):
        up, down = gates[2 * number : 2 * number + 2]
        if limit:
            up.update(y - limit.lo * tick - shut)
            down.update(y - limit.hi * tick - shut)
        else:
            up.update(y - shut)
            down.update(-y - shut)
        passed.append(up - down + (limit.lo if limit else ZERO) * is_open)
        state = max(state, span.hi - limit.lo if limit else span.magnitude)
    return passed, state


def _composed_promises(f: Graph, g: Graph, spans: Sequence[Interval]) -> list[Promise]:
    """g errs by its own error, and by its Lipschitz constant times f's."""
    inner = contract_for_gates(f).promises
    laws = [promise.error for promise in inner if promise.error is not None]
    inner_error = ErrorLaw.worst(laws)
    slope = max(promise.lipschitz for promise in inner)
    values = {name: p.target for name, p in zip(g.input_names, inner, strict=True) if p.target}
    promises, limits = [], bounded_inputs(g)
    for outer, span in zip(contract_for_gates(g).promises, spans, strict=True):
        error = None
        if outer.error is not None and len(laws) == len(inner):
            parts = [(Q(1), outer.error), (outer.lipschitz, inner_error)]
            error = ErrorLaw.combine(parts).behind(Ticks(only=True))
        target = None
        if outer.target and values.keys() >= set(outer.target.variables):
            target = substituted(outer.target, values, limits)
        promises.append(Promise(span, error, outer.lipschitz * slope, target))
    return promises


def _under_reset(g: Graph, fed: Sequence[Interval]) -> tuple[Q, list[Interval]]:
    """The peak state and the output ranges of g as a second operand.

    A reset shows g's output bias for one step. Before the first reset g runs on the input 0, which
    its contract may not cover: then those few steps are run here.
    """
    state = resettable_state(g, fed)
    spans = ranges(_bounded(g, fed))
    visited: list[evaluator.State] = [{}]
    if any(interval and ZERO not in interval for interval in g.domain):
        visited += evaluator.states(g, evaluator.pulse([ZERO] * len(fed), _FIRST_RESET))
    for values in visited:
        state = max([state, *values.values()])
        shown = map(Interval.point, evaluator.outputs(g, values))
        spans = [span | point for span, point in zip(spans, shown, strict=True)]
    return state, spans


def _bounded(graph: Graph, box: Sequence[Interval]) -> Graph:
    """Narrow the inputs that have no domain to the box."""
    pairs = zip(graph.inputs, box, strict=True)
    return replace(graph, inputs=tuple(replace(x, domain=x.domain or fed) for x, fed in pairs))


def _alone(graph: Graph) -> Chain:
    return Chain(graph, (range(len(graph.outputs)),))
