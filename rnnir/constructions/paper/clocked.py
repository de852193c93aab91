"""Composition and holding by a clock: Theorem 15, Lemma 16, Corollary 17 and Lemma 31.

The gate constants come from the operands' contracts, rounded up to powers of two.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from rnnir.constructions.paper.linear_maps import map_output, selection, substituted
from rnnir.constructions.paper.primitives import dummy
from rnnir.ir import Affine, Builder, Contract, Graph, InputError, Interval, Promise, Q, evaluator
from rnnir.ir.clocks import CLOCK_PEAK, add_printed_clock
from rnnir.ir.contract import peak
from rnnir.ir.error_law import Composed, ErrorLaw, Held
from rnnir.ir.ranges import ORIGIN
from rnnir.ir.rational import ZERO, power_of_two_above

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
        fed = [span | ORIGIN for span in _feed(members[position - 1], members[position])]
        member = members[position] = _bounded(members[position], fed)
        peaks = [span.magnitude for span in (*fed, *_ranges(member))]
        D_h = max(D_h, _resettable_state(member, fed), *peaks)

    def tree(start: int, stop: int) -> Chain:
        if stop - start == 1:
            return _alone(members[start])
        middle = (start + stop) // 2
        return _link(tree(start, middle), tree(middle, stop), f"link{middle}", D_h)

    return tree(0, len(members))


def hold(graph: Graph, B: Sequence[Q] | None = None) -> Graph:
    """Lemma 31: each output as it was at the last tick, from 6 neurons each and one clock.

    Output i is clipped to ±B[i], which must bound its target. By default it bounds the output.
    """
    contract, spans = _contract(graph), _ranges(graph)
    bounds = list(map(power_of_two_above, B or [span.magnitude for span in spans]))
    nested = any(block.name.startswith("hold/") for block in graph.blocks)
    builder = Builder(graph.inputs)
    values = builder.include(graph, "held/" if nested else "", builder.inputs)
    tick = add_printed_clock(builder, "hold/clock")

    outputs, promises = [], []
    for number, (y, bound) in enumerate(zip(values, bounds, strict=True), 1):
        name = f"hold/output{number if len(values) > 1 else ''}"
        roles = "take_pos take_neg over_pos over_neg held_pos held_neg"
        units = builder.block(name, "hold", roles)
        parts = []
        for signed, (take, over, held) in ((y, units[::2]), (-y, units[1::2])):
            take.update(signed - bound * (1 - tick))
            over.update(signed - bound)
            held.update(held + take - over - bound * tick)
            parts.append(held + take - over)
        outputs.append(parts[0] - parts[1])
    for promise, span, bound in zip(contract.promises, spans, bounds, strict=True):
        error = None if promise.error is None else promise.error.behind(Held())
        clipped = (span | ORIGIN) & Interval.symmetric(bound)
        promises.append(Promise(clipped, error, promise.lipschitz, promise.target))
    state = peak(CLOCK_PEAK, contract.state, _read_peak(graph))
    return builder.finish(outputs, Contract(tuple(promises), state, contract.gain))


def _link(first: Chain, second: Chain, name: str, least_gate: Q) -> Chain:
    """Definition 14: at each tick, reset g and restart it on the last network of f."""
    f, g, last = first.graph, second.graph, first.output_of(-1)
    fed = [span | ORIGIN for span in _feed(last, g)]
    g_state, g_spans = _under_reset(g, fed)
    D_1 = power_of_two_above(max(least_gate, _read_peak(last)))
    D_h = power_of_two_above(max(least_gate, CLOCK_PEAK, g_state))

    builder = Builder(f.inputs)
    f_outputs = builder.include(f, "", builder.inputs)
    tick = add_printed_clock(builder, f"{name}/clock")
    roles = [f"{sign}{number}" for number in range(1, len(fed) + 1) for sign in ("pos", "neg")]
    gates = builder.block(f"{name}/gate", "gate", roles)
    passed: list[Affine] = []
    for index, pos, neg in zip(first.taps[-1], gates[::2], gates[1::2], strict=True):
        pos.update(f_outputs[index] - D_1 * (1 - tick))
        neg.update(-f_outputs[index] - D_1 * (1 - tick))
        passed.append(pos - neg)
    g_outputs = builder.include(g, "", passed, extra=-D_h * tick)

    f_contract = _contract(f)
    promises = (*f_contract.promises, *_composed_promises(last, g, g_spans))
    state = peak(CLOCK_PEAK, f_contract.state, g_state, *(span.magnitude for span in fed))
    graph = builder.finish(f_outputs + g_outputs, Contract(promises, state, f_contract.gain))
    ends = list(accumulate(map(len, (*first.taps, *second.taps)), initial=0))
    return Chain(graph, tuple(map(range, ends, ends[1:])))


def _composed_promises(f: Graph, g: Graph, spans: Sequence[Interval]) -> list[Promise]:
    """g errs by its own error, and by its Lipschitz constant times f's."""
    inner = _contract(f).promises
    laws = [promise.error for promise in inner if promise.error is not None]
    inner_error = ErrorLaw.worst(laws)
    slope = max(promise.lipschitz for promise in inner)
    values = dict(zip(g.input_names, (promise.target for promise in inner), strict=True))
    promises = []
    for outer, span in zip(_contract(g).promises, spans, strict=True):
        error = None
        if outer.error is not None and len(laws) == len(inner):
            parts = [(Q(1), outer.error), (outer.lipschitz, inner_error)]
            error = ErrorLaw.combine(parts).behind(Composed())
        target = substituted(outer.target, values)
        promises.append(Promise(span, error, outer.lipschitz * slope, target))
    return promises


def _under_reset(g: Graph, fed: Sequence[Interval]) -> tuple[Q, list[Interval]]:
    """The peak state and the output ranges of g as a second operand.

    A reset shows g's output bias for one step. Before the first reset g runs on the input 0, which
    its contract may not cover: then those few steps are run here.
    """
    state = _resettable_state(g, fed)
    spans = _ranges(_bounded(g, fed))
    visited: list[evaluator.State] = [{}]
    if any(interval and ZERO not in interval for interval in g.domain):
        visited += evaluator.states(g, evaluator.pulse([ZERO] * len(fed), _FIRST_RESET))
    for values in visited:
        state = max([state, *values.values()])
        shown = map(Interval.point, evaluator.outputs(g, values))
        spans = [span | point for span, point in zip(spans, shown, strict=True)]
    return state, spans


def _resettable_state(g: Graph, fed: Sequence[Interval]) -> Q:
    if (state := _contract(g).state_on(fed)) is None:
        raise InputError(
            "a staged network can only come first in a composition: its counters grow without "
            "bound, so no reset clears them. Compile it by another strategy"
        )
    return state


def _feed(f: Graph, g: Graph) -> list[Interval]:
    """The ranges of f's outputs, which must fit g's inputs."""
    if len(f.outputs) != len(g.inputs):
        raise InputError(
            f"a network with {len(f.outputs)} outputs cannot feed one with {len(g.inputs)} inputs"
        )
    spans = _ranges(f)
    for span, entry in zip(spans, g.inputs, strict=True):
        if entry.domain and not entry.domain.covers(span):
            raise InputError(
                f"the ranges do not fit: an output that ranges over {span} "
                f"cannot feed the input {entry.label}, whose domain is {entry.domain}"
            )
    return spans


def _read_peak(graph: Graph) -> Q:
    """The most that a reader of the outputs sees. At step 0 it sees the zero state: the biases."""
    biases = (abs(output.bias) for output in graph.outputs)
    return max(*biases, *(span.magnitude for span in _ranges(graph)))


def _ranges(graph: Graph) -> list[Interval]:
    promises, box = _contract(graph).promises, graph.domain
    spans = [span for promise in promises if (span := promise.range_on(box))]
    if len(spans) < len(promises):
        raise InputError("a gate needs a bounded output: give the network a domain, as identity(D)")
    return spans


def _bounded(graph: Graph, box: Sequence[Interval]) -> Graph:
    """Narrow the inputs that have no domain to the box."""
    pairs = zip(graph.inputs, box, strict=True)
    return replace(graph, inputs=tuple(replace(x, domain=x.domain or fed) for x, fed in pairs))


def _contract(graph: Graph) -> Contract:
    if not graph.contract:
        raise InputError("gate constants come from contracts, and imported weights have none")
    return graph.contract


def _alone(graph: Graph) -> Chain:
    return Chain(graph, (range(len(graph.outputs)),))
