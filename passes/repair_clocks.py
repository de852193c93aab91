"""Swap Lemma 13's clock, which rounding stops, for one that survives floating point.

Each swap adds two neurons. A clock whose inner neurons are read from outside is left alone.
"""

from rnnir.ir import Affine, Graph, Ref
from rnnir.ir.clocks import RULES, Clock, find_clocks
from rnnir.ir.reachability import readers
from rnnir.passes.base import Pass, Preserves, unused_name, with_neurons

_INNER_ROLES = ("timer", "decay", "load")  # their histories change; `tick` and `one` keep theirs


def repair_clocks(graph: Graph) -> Graph:
    printed = [clock for clock in find_clocks(graph) if not clock.repaired]
    if not printed:
        return graph
    read_by = readers(graph)
    shown = {ref.name for output in graph.outputs for ref in output.terms}
    updates = {neuron.name: neuron.update for neuron in graph.neurons}
    taken, repaired = set(updates), {}
    for clock in printed:
        members = set(clock.members.values())
        inner = [clock.members[role] for role in _INNER_ROLES]
        if shown.isdisjoint(inner) and all(read_by[name].keys() <= members for name in inner):
            repaired |= _repair(clock, updates[clock.tick], taken)
    return with_neurons(graph, repaired)


def _repair(clock: Clock, tick: Affine, taken: set[str]) -> dict[str, Affine]:
    """The clock's new rules, with those of its two new neurons."""
    reset = Affine({ref: weight for ref, weight in tick.terms.items() if ref.name in clock.resets})
    new = {role: unused_name(clock.tick, role, taken) for role in ("start", "idle")}
    members = {**clock.members, **new}
    return {
        members[role]: rule.redirect(lambda ref: Ref(members[ref.name], 1)) + reset
        for role, rule in RULES[True].items()
        if role != "one"
    }


PASS = Pass("repair-clocks", repair_clocks, Preserves("any"))
