"""The two clocks that tick at t = 2^k - 2 for k ≥ 2, and how to find them in any graph.

No neuron of either clock ever exceeds 2. So a *reset*, an edge of weight -2 or less from another
clock's tick to every one of its neurons, puts a clock back to the zero state that it started from.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from rnnir.ir.affine import Affine, Ref
from rnnir.ir.builder import Builder
from rnnir.ir.graph import Graph
from rnnir.ir.parts import Input
from rnnir.ir.rational import Q

CLOCK_PEAK = Q(2)


def add_printed_clock(builder: Builder, name: str) -> Affine:
    """Lemma 13, in five neurons. Returns the tick.

    `load` adds 2^-t to numbers near 1, so in float64 the last tick is at t = 62.
    """
    tick, timer, decay, load, one = builder.block(name, "clock", "tick timer decay load one")
    tick.update(2 * timer - 4 * tick - 1)
    timer.update(2 * timer - 4 * tick + 2 * load + (1 - one) / 2)
    decay.update(decay / 2 + 1 - one)
    load.update(timer + decay - 2)
    one.update(1)
    return tick


def add_repaired_clock(builder: Builder, name: str) -> Affine:
    """The same ticks from seven neurons, which never add a tiny number to a large one."""
    roles = "tick timer decay load one start idle"
    tick, timer, decay, load, one, start, idle = builder.block(name, "clock", roles)
    tick.update(2 * timer - 4 * tick - 1)
    timer.update(2 * timer - 4 * tick + 2 * load + start)
    decay.update((decay + start) / 2)
    load.update(decay - idle)
    one.update(1)
    start.update(1 - one)
    idle.update(1 - timer + 2 * tick)
    return tick


def _rules(repaired: bool) -> dict[str, Affine]:
    builder = Builder([Input("x")])
    tick = (add_repaired_clock if repaired else add_printed_clock)(builder, "clock")
    return {
        neuron.role: neuron.update.redirect(lambda ref: Ref(ref.name.removeprefix("clock/"), 1))
        for neuron in builder.finish([tick]).neurons
    }


RULES = {repaired: _rules(repaired) for repaired in (False, True)}
"""Each clock's update rules, with roles for names."""


@dataclass(frozen=True)
class Clock:
    """A clock found in a graph: the neuron in each role, and the ticks that reset it."""

    repaired: bool
    members: Mapping[str, str]
    resets: frozenset[str]

    @property
    def tick(self) -> str:
        return self.members["tick"]


def find_clocks(graph: Graph) -> list[Clock]:
    """Every clock, known by its weights alone. Each comes after the clocks that reset it."""
    updates = {neuron.name: neuron.update for neuron in graph.neurons}
    waiting = [name for name, update in updates.items() if update.terms.get(Ref(name, 1)) == -4]
    found: dict[str, Clock] = {}
    while waiting:
        for name in waiting:
            resets = frozenset(ref.name for ref in updates[name].terms if ref.name in found)
            for repaired in RULES:
                if members := _match(RULES[repaired], name, resets, updates):
                    found[name] = Clock(repaired, members, resets)
        if found.keys().isdisjoint(waiting):
            break
        waiting = [name for name in waiting if name not in found]
    return list(found.values())


def _match(
    rules: Mapping[str, Affine], tick: str, resets: frozenset[str], updates: Mapping[str, Affine]
) -> dict[str, str] | None:
    """Follow the edges from the tick. In both clocks a new role is known by its weight."""
    members, pending = {"tick": tick}, ["tick"]
    while pending:
        role = pending.pop()
        rule, update = rules[role], updates[members[role]]
        weights = {ref.name: weight for ref, weight in update.terms.items()}
        if update.bias != rule.bias or any(weights.pop(r, 0) > -CLOCK_PEAK for r in resets):
            return None
        for (source, _), weight in rule.terms.items():
            if source not in members:
                unclaimed = weights.keys() - members.values()
                candidates = [n for n in unclaimed if weights[n] == weight and n in updates]
                if len(candidates) != 1:
                    return None
                members[source] = candidates[0]
                pending.append(source)
        if weights != {members[ref.name]: weight for ref, weight in rule.terms.items()}:
            return None
    return members
