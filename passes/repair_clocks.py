"""Swap Lemma 13's clock, which rounding stops, for one that survives floating point.

Each swap adds two neurons. The histories of `timer`, `load` and `decay` change, so a clock is left
alone if either of the first two is read from outside. A `decay` that is read from outside needs
neither of them: it stays for its readers, and the clock gets a third new neuron in its place.
"""

from rnnir.ir import Affine, Graph, Ref
from rnnir.ir.clocks import RULES, Clock, find_clocks
from rnnir.ir.reachability import readers
from rnnir.passes.base import Pass, Preserves, unused_name, with_neurons


def repair_clocks(graph: Graph) -> Graph:
    printed = [clock for clock in find_clocks(graph) if not clock.repaired]
    if not printed:
        return graph
    read_by = readers(graph)
    shown = {ref.name for output in graph.outputs for ref in output.terms}
    updates = {neuron.name: neuron.update for neuron in graph.neurons}
    taken = set(updates)
    repaired: dict[str, Affine] = {}
    for clock in printed:
        members = set(clock.members.values())
        exposed = {
            role for role, n in clock.members.items() if n in shown or read_by[n].keys() - members
        }
        if exposed.isdisjoint(("timer", "load")):
            roles = "start", "idle", *(exposed & {"decay"})
            new = {role: unused_name(clock.tick, role, taken) for role in roles}
            repaired |= _rules(clock, {**clock.members, **new}, updates[clock.tick])
    return with_neurons(graph, repaired)


def _rules(clock: Clock, members: dict[str, str], tick: Affine) -> dict[str, Affine]:
    """The repaired clock's rules for these neurons, under the resets that its tick has now."""
    reset = Affine({ref: weight for ref, weight in tick.terms.items() if ref.name in clock.resets})
    return {
        members[role]: rule.redirect(lambda ref: Ref(members[ref.name], 1)) + reset
        for role, rule in RULES[True].items()
        if role != "one"
    }


PASS = Pass("repair-clocks", repair_clocks, Preserves("any"))
