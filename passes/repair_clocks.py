"""Swap Lemma 13's clock, which rounding stops, for one that survives floating point.

Each swap adds two neurons. A clock whose inner neurons are read from outside is left alone.
"""

from collections import defaultdict
from dataclasses import replace

from rnnir.ir import Affine, Graph, Neuron, Ref
from rnnir.ir.clocks import RULES, Clock, find_clocks
from rnnir.ir.reachability import readers
from rnnir.passes.base import Pass, Preserves

_INNER_ROLES = ("timer", "decay", "load")  # their histories change; `tick` and `one` keep theirs


def repair_clocks(graph: Graph) -> Graph:
    printed = [clock for clock in find_clocks(graph) if not clock.repaired]
    if not printed:
        return graph
    read_by = readers(graph)
    shown = {ref.name for output in graph.outputs for ref in output.terms}
    updates = {neuron.name: neuron.update for neuron in graph.neurons}
    added: dict[str, list[str]] = defaultdict(list)
    for clock in printed:
        members = set(clock.members.values())
        inner = [clock.members[role] for role in _INNER_ROLES]
        if shown.isdisjoint(inner) and all(read_by[name].keys() <= members for name in inner):
            added[clock.tick.rpartition("/")[0]] += _repair(clock, updates)
    if not added:
        return graph

    blocks = []
    for block in graph.blocks:
        names = [neuron.name for neuron in block.neurons] + added[block.name]
        blocks.append(replace(block, neurons=tuple(Neuron(name, updates[name]) for name in names)))
    return replace(graph, blocks=tuple(blocks))


def _repair(clock: Clock, updates: dict[str, Affine]) -> list[str]:
    """Rewrite the clock's rules in `updates`, and return the names of its new neurons."""
    block = clock.tick.rpartition("/")[0]
    reset = updates[clock.tick].redirect(lambda ref: ref if ref.name in clock.resets else None)
    new = {}
    for role in ("start", "idle"):
        new[role] = f"{block}/{role}"
        while new[role] in updates:
            new[role] += "_"
    members = {**clock.members, **new}
    for role, rule in RULES[True].items():
        if role != "one":
            own = rule.redirect(lambda ref: Ref(members[ref.name], 1))
            updates[members[role]] = own + Affine(reset.terms)
    return list(new.values())


PASS = Pass("repair-clocks", repair_clocks, Preserves("any"))
