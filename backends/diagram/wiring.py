"""Find the arrows: what each weight carries, and which weights one arrow stands for."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Literal, NamedTuple

from rnnir.backends.diagram.captions import short_number
from rnnir.backends.diagram.scope import Scope
from rnnir.backends.diagram.shapes import Arrow, Flow
from rnnir.ir import Graph, Q, Ref
from rnnir.ir.clocks import CLOCK_PEAK, find_clocks
from rnnir.ir.reachability import control_neurons, reachable

Cargo = Literal["signal", "timing", "reset", "constant"]

_MOST_LABELLED_ARROWS = 60


class Wire(NamedTuple):
    """One weight, between inputs, neurons and outputs by name.

    A signal depends on the input. Timing comes from another block, which no input reaches. A reset
    is a clock's tick that clears a whole block. The rest are constants and thresholds.
    """

    source: str
    target: str
    carries: Cargo
    weight: Q
    delay: int | None
    removed: bool


def output_names(graph: Graph) -> list[str]:
    return [f">{index}" for index in range(len(graph.outputs))]


def wires_in(scope: Scope, by_blocks: bool) -> list[Wire]:
    """Those to draw. Between blocks, constants are left out and signals pass hidden blocks."""
    hidden = {neuron.name for block in scope.hidden for neuron in block.neurons}
    unwanted = {*scope.hide} & {"timing", "reset"} | ({"constant"} if by_blocks else set())
    wires: list[Wire] = []
    for graph, removed in ((scope.graph, False), (scope.before, True)):
        found = [w for w in _wires(graph, removed) if w.carries not in unwanted] if graph else []
        wires += _passing(hidden, found) if hidden and by_blocks else found
    wires = [wire for wire in wires if wire.source not in hidden and wire.target not in hidden]
    if scope.is_excerpt:
        shown = {neuron.name for block in scope.shown for neuron in block.neurons}
        return [wire for wire in wires if wire.source in shown or wire.target in shown]
    return wires


def arrows_for(
    wires: Iterable[Wire], sources: Mapping[str, int], targets: Mapping[str, int], single: set[int]
) -> list[Arrow]:
    """Each weight between two `single` nodes has an arrow. Others share one for what they carry.

    In a view that has single neurons, those that are no reset share one whatever they carry.
    """
    weights, shared, removed = [], set[tuple[int, int, Flow]](), set()
    for wire in wires:
        source, target = sources[wire.source], targets[wire.target]
        is_weight = source in single and target in single
        if source == target and not is_weight:
            continue
        if wire.removed:
            removed.add((source, target))
        elif is_weight:
            weights.append((source, target, wire))
        elif wire.carries == "reset" or (not single and wire.carries != "constant"):
            shared.add((source, target, wire.carries))
        else:
            shared.add((source, target, "bundle"))
    arrows = [
        Arrow(source, target, flow)
        for source, target, flow in shared
        if flow != "timing" or (source, target, "signal") not in shared
    ]
    is_labelled = sum(wire.carries != "reset" for *_, wire in weights) <= _MOST_LABELLED_ARROWS
    for source, target, wire in weights:
        sign: Flow = "positive" if wire.weight > 0 else "negative"
        label = short_number(wire.weight) if is_labelled else ""
        flow: Flow = "reset" if wire.carries == "reset" else sign
        arrows.append(Arrow(source, target, flow, label, wire.delay))
    removed -= {(arrow.source, arrow.target) for arrow in arrows}
    arrows += (Arrow(source, target, "removed") for source, target in removed)
    return sorted(arrows, key=lambda arrow: (arrow.target, arrow.source, arrow.flow))


def with_pairs_joined(arrows: list[Arrow]) -> list[Arrow]:
    """Two like arrows in opposite directions become one with two heads.

    It starts at the end that a plain signal feeds. If one feeds both, they stand side by side.
    """
    present = set(arrows)
    pairs = {a for a in arrows if Arrow(a.target, a.source, a.flow) in present}
    fed = {arrow.target for arrow in arrows if arrow.flow == "signal" and arrow not in pairs}
    joined = []
    for a in arrows:
        if a not in pairs:
            joined.append(a)
        elif (a.source not in fed, a.source) < (a.target not in fed, a.target):
            joined.append(replace(a, mutual=True, sideways=a.target in fed))
    return joined


def with_shortcuts(arrows: list[Arrow]) -> list[Arrow]:
    """Mark each signal that skips ahead of the longest chain to its target."""
    forward = [a for a in arrows if a.flow == "signal" and a.source < a.target and not a.mutual]
    chain: dict[int, int] = {}
    for arrow in sorted(forward, key=lambda arrow: arrow.target):
        chain[arrow.target] = max(chain.get(arrow.target, 0), chain.get(arrow.source, 0) + 1)
    skipping = {a for a in forward if chain[a.target] > chain.get(a.source, 0) + 1}
    return [replace(arrow, flow="shortcut") if arrow in skipping else arrow for arrow in arrows]


def _wires(graph: Graph, removed: bool) -> Iterator[Wire]:
    control = control_neurons(graph) if graph.is_elman else set()
    ticks = {clock.tick for clock in find_clocks(graph)} if graph.is_elman else set()
    groups = [{neuron.name: neuron.update for neuron in block.neurons} for block in graph.blocks]
    ticking = {name for rules in groups if rules.keys() <= control for name in rules}
    for rules in (*groups, dict(zip(output_names(graph), graph.outputs, strict=True))):
        resets = {
            tick
            for tick, _ in next(iter(rules.values())).terms
            if tick in ticks
            and all(rule.terms.get(Ref(tick, 1), 0) <= -CLOCK_PEAK for rule in rules.values())
        }
        for target, rule in rules.items():
            for (source, delay), weight in rule.terms.items():
                carries: Cargo = "constant"
                if source not in control:
                    carries = "signal"
                elif source not in rules and (source in resets or source in ticking):
                    carries = "reset" if source in resets else "timing"
                yield Wire(
                    source, target, carries, weight, None if graph.is_elman else delay, removed
                )


def _passing(hidden: set[str], wires: list[Wire]) -> Iterator[Wire]:
    """The wires, with each signal from a hidden neuron traced back to where it came from."""
    feeders = defaultdict(list)
    for wire in wires:
        if wire.carries == "signal" and wire.target in hidden:
            feeders[wire.target].append(wire.source)
    origins: dict[str, set[str]] = {}
    for wire in wires:
        if wire.source not in hidden or wire.carries != "signal":
            yield wire
        elif wire.target not in hidden:
            if wire.source not in origins:
                origins[wire.source] = reachable([wire.source], feeders.__getitem__) - hidden
            yield from (wire._replace(source=source) for source in origins[wire.source])
