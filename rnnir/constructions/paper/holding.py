"""Networks that only watch another's outputs: Lemma 31's hold, and a clip."""

from collections.abc import Sequence

from rnnir.constructions.paper.operands import contract_for_gates, ranges, read_peak
from rnnir.ir import Affine, Builder, Contract, Graph, Interval, Promise, Q
from rnnir.ir.clocks import CLOCK_PEAK, add_printed_clock
from rnnir.ir.contract import peak
from rnnir.ir.error_law import Steady, Ticks
from rnnir.ir.ranges import ORIGIN
from rnnir.ir.rational import clipped


def hold(graph: Graph, B: Sequence[Q]) -> Graph:
    """Lemma 31: each output as it was at the last tick, from 6 neurons each and one clock.

    Output i is clipped to ±B[i], which must bound its target.
    """
    contract = contract_for_gates(graph)
    builder, values = _watching(graph, "hold/", inner="held/")
    tick = add_printed_clock(builder, "hold/clock")

    outputs, promises = [], []
    for number, (y, bound) in enumerate(zip(values, B, strict=True), 1):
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
    for promise, span, bound in zip(contract.promises, ranges(graph), B, strict=True):
        error = None if promise.error is None else promise.error.behind(Ticks())
        shown = (span | ORIGIN) & Interval.symmetric(bound)
        promises.append(Promise(shown, error, promise.lipschitz, promise.target))
    state = peak(CLOCK_PEAK, contract.state, read_peak(graph))
    return builder.finish(outputs, Contract(tuple(promises), state, contract.gain))


def clip(graph: Graph, limits: Sequence[Interval]) -> Graph:
    """lo + relu(y - lo) - relu(y - hi) for each output y, one step later, from 2 neurons each.

    The limits must bound the targets.
    """
    contract = contract_for_gates(graph)
    builder, values = _watching(graph, "clip/", inner="clipped/")
    outputs, promises, state = [], [], contract.state
    for number, (y, span, limit, promise) in enumerate(
        zip(values, ranges(graph), limits, contract.promises, strict=True), 1
    ):
        name = f"clip/output{number if len(values) > 1 else ''}"
        above, over = builder.block(name, "gate", "above over")
        above.update(y - limit.lo)
        over.update(y - limit.hi)
        outputs.append(limit.lo + above - over)

        seen = span | Interval.point(y.bias)
        error = None if promise.error is None else promise.error.behind(Steady(1, lag=1))
        promises.append(Promise(clipped(seen, limit), error, promise.lipschitz, promise.target))
        state = peak(state, seen.hi - limit.lo)
    return builder.finish(outputs, Contract(tuple(promises), state, contract.gain))


def _watching(graph: Graph, prefix: str, inner: str) -> tuple[Builder, list[Affine]]:
    """A builder that holds the graph, under the name `inner` if it has taken the prefix."""
    builder = Builder(graph.inputs)
    nested = any(block.name.startswith(prefix) for block in graph.blocks)
    return builder, builder.include(graph, inner if nested else "", builder.inputs)
