"""An interval for each neuron that holds at every step. No solver is needed.

A box holds if it covers step 0, and one step maps it into itself. Floats find such a box quickly,
and exact arithmetic checks it, widening whatever fails.
"""

import math
from collections.abc import Iterable

from rnnir.ir import Graph, Interval, Q
from rnnir.ir.clocks import CLOCK_PEAK, Clock
from rnnir.ir.ranges import ORIGIN
from rnnir.ir.rational import ENDLESS, ONE, ZERO
from rnnir.ir.reachability import readers
from rnnir.passes.facts.assumption import Assumption
from rnnir.passes.facts.claims import range_of, rectified
from rnnir.passes.facts.in_floats import grown_box

_GRID = 2**24
_EXACT_SWEEPS = 8


def state_box(graph: Graph, assumption: Assumption, clocks: Iterable[Clock]) -> dict[str, Interval]:
    updates = {neuron.name: neuron.update for neuron in graph.neurons}
    caps = dict.fromkeys(updates, ENDLESS)
    for clock in clocks:
        caps |= dict.fromkeys(clock.members.values(), CLOCK_PEAK) | {clock.tick: ONE}

    def image(name: str, ranges: dict[str, Interval]) -> Interval:
        return rectified(range_of(updates[name], ranges)) & Interval(ZERO, caps[name])

    start = dict.fromkeys(updates, ORIGIN) | assumption.first
    box = {name: image(name, start) for name in updates}
    found = grown_box(graph, box.values(), assumption.later.values(), caps.values(), _GRID)
    for name, (lo, hi) in zip(updates, found, strict=True):
        box[name] |= Interval(Q(lo) if lo < ENDLESS else ZERO, Q(hi) if hi < ENDLESS else ENDLESS)

    box |= assumption.later
    read_by, pending, sweeps = readers(graph), list(updates), 0
    while pending:
        images = {name: image(name, box) for name in pending}
        escaped = {name: span for name, span in images.items() if not box[name].covers(span)}
        for name, span in escaped.items():
            wide = _outward(span) if sweeps < _EXACT_SWEEPS else Interval(ZERO, caps[name])
            old = box[name]
            box[name] = Interval(
                wide.lo if span.lo < old.lo else old.lo, wide.hi if span.hi > old.hi else old.hi
            )
        pending, sweeps = list({n for name in escaped for n in read_by[name]}), sweeps + 1
    return box


def _outward(span: Interval) -> Interval:
    hi = Q(math.ceil(span.hi * _GRID), _GRID) if span.hi < ENDLESS else ENDLESS
    return Interval(Q(math.floor(span.lo * _GRID), _GRID), hi)
