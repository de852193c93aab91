"""What a gate or a reset needs to know of an operand, all of it from the operand's contract."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, starmap

from rnnir.constructions.problem import chebyshev_series, steepness
from rnnir.ir import Contract, Graph, InputError, Interval, Promise, Q
from rnnir.ir.number_types import FLOAT64
from rnnir.ir.rational import ZERO, clipped, coarsened
from rnnir.ir.targets.polynomial import polynomial_at

_SEAM = 1024
"""A jump of up to this many last places of an output's range comes from rounding."""


def contract_for_gates(graph: Graph) -> Contract:
    if not graph.contract:
        raise InputError(
            "gate constants come from contracts, and imported weights have none: compile the "
            "polynomial, or use parallel, map_input and map_output"
        )
    return graph.contract


def ranges(graph: Graph) -> list[Interval]:
    """Where each output lies at any step, early ones included."""
    promises, box = contract_for_gates(graph).promises, graph.domain
    spans = [span for promise in promises if (span := promise.range_on(box))]
    if len(spans) < len(promises):
        raise InputError("a gate needs a bounded output: give the network a domain, as identity(D)")
    return spans


def read_peak(graph: Graph) -> Q:
    """The most that a reader of the outputs sees. At step 0 it sees the zero state: the biases."""
    biases = (abs(output.bias) for output in graph.outputs)
    return max(*biases, *(span.magnitude for span in ranges(graph)))


def resettable_state(g: Graph, fed: Sequence[Interval]) -> Q:
    if (state := contract_for_gates(g).state_on(fed)) is None:
        raise InputError(
            "a staged network can only come first in a composition: its counters grow without "
            'bound, so no reset clears them. Compile it with strategy="fold" or "subdivision", '
            "or fit a quotient with approximate and one of those"
        )
    return state


def bounded_inputs(graph: Graph) -> dict[str, Interval]:
    return {name: side for name, side in zip(graph.input_names, graph.domain, strict=True) if side}


def limit_within(graph: Graph, index: int, span: Interval) -> bool | None:
    """Whether this output's limit stays within the span. None where that is not known."""
    if span.covers(ranges(graph)[index]):
        return True
    target = contract_for_gates(graph).promises[index].target
    box = bounded_inputs(graph)
    if target is None or not box.keys() >= set(target.variables):
        return None
    return target.stays_within(box, span)


def has_jumps(graph: Graph) -> bool:
    """By its targets or, in a file of format 2 that lacks them, by its attribute."""
    targets = (promise.target for promise in (graph.contract.promises if graph.contract else ()))
    gaps = (jump.gap for target in targets if target for jump in target.discontinuities)
    return bool(graph.attribute("jumps")) or any(gaps)


def sealed(graph: Graph) -> Graph:
    """The same network, under a contract that treats jumps in the last places as errors.

    A spline's rounded coefficients leave such jumps, of at most δ. Tilt each piece to meet the
    next: the result is continuous, and within δ of the target. So the network is within 2δ more
    than its bound of that, gaps included, and a residual of 3δ covers the way back to the target.
    """

    def seal(promise: Promise) -> Promise:
        target, law = promise.target, promise.error
        heights = (
            {jump.at: jump.height for jump in target.discontinuities if jump.gap} if target else {}
        )
        delta, last_place = max(heights.values(), default=ZERO), (graph.number or FLOAT64).epsilon
        if not (target and law and 0 < delta <= _SEAM * last_place * promise.span.magnitude):
            return promise
        slope = max(
            (
                steepness(chebyshev_series(polynomial_at(target, side.lo), side))
                + heights.get(side.hi, ZERO) / 2
            )
            / side.radius
            for side in starmap(Interval, pairwise(target.breakpoints))
        )
        law = replace(law, residual=coarsened(law.residual + 3 * delta))
        return replace(promise, error=law, lipschitz=coarsened(slope), target=target.with_gap(ZERO))

    if not (contract := graph.contract):
        return graph
    return replace(graph, contract=replace(contract, promises=tuple(map(seal, contract.promises))))


def require_fit(f: Graph, g: Graph) -> None:
    """f's limits must stay in g's domain. Its earlier outputs need not, since a link clips them."""
    if len(f.outputs) != len(g.inputs):
        raise InputError(
            f"a network with {len(f.outputs)} outputs cannot feed one with {len(g.inputs)} inputs"
        )
    if has_jumps(g):
        raise InputError(
            "a network with jumps can only come first in a composition, since the least error in "
            "its input could cross one: join its pieces by a steep ramp"
        )
    for index, entry in enumerate(g.inputs):
        if entry.domain and not (verdict := limit_within(f, index, entry.domain)):
            fault = "leaves" if verdict is False else "is not proved to stay in"
            raise InputError(
                f"the ranges do not fit: the output that feeds the input {entry.label} {fault} its "
                f"domain {entry.domain}. Build the outer network on a wider domain, or clip the "
                "inner one with paper.clip"
            )


def delivered(f: Graph, g: Graph) -> list[Interval]:
    """What a link passes from f to each input of g."""
    pairs = zip(ranges(f), g.domain, strict=True)
    return [clipped(span, domain) if domain else span for span, domain in pairs]
