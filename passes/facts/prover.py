"""What is proved about a graph's neurons, under an assumption about its inputs."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from propcache.api import cached_property

from rnnir.ir import Affine, Graph, Interval, Q, Ref
from rnnir.ir.clocks import find_clocks
from rnnir.ir.ranges import ORIGIN
from rnnir.ir.rational import ONE, ZERO
from rnnir.passes.facts.assumption import Assumption
from rnnir.passes.facts.claims import Inequality, Ranges, range_of, rectified
from rnnir.passes.facts.gating import Drive, Gate, drive_of
from rnnir.passes.facts.guessing import guess
from rnnir.passes.facts.invariants import Invariants
from rnnir.passes.facts.state_box import state_box
from rnnir.support import progress

if TYPE_CHECKING:
    from rnnir.passes.facts.smt import Z3

Atom = tuple[str, ...]
"""One neuron h_i, or the difference h_i - h_j of a pair."""


@dataclass(frozen=True)
class Facts:
    """Each holds at every step. With ' for the next step, and e and v for a drive's parts:

    ranges: where each neuron and input lies, with the zero state from before step 0.
    gated: the neurons with h' = e·relu(v), for a gate e that is not always open.
    atoms: those with h' = e·v.
    """

    ranges: Ranges = field(default_factory=dict)
    gated: Mapping[str, Drive] = field(default_factory=dict)
    atoms: Mapping[Atom, Drive] = field(default_factory=dict)

    def after(self, values: Mapping[str, Affine]) -> Facts:
        """The facts that stay when these neurons give way to expressions that equal them."""

        def rewired(drive: Drive) -> Drive:
            return Drive(drive.gate, drive.value.substitute(values))

        return Facts(
            {name: span for name, span in self.ranges.items() if name not in values},
            {name: rewired(d) for name, d in self.gated.items() if name not in values},
            {atom: rewired(d) for atom, d in self.atoms.items() if values.keys().isdisjoint(atom)},
        )


class Prover:
    """Finds the facts for the graphs of one run of the passes, which share z3's answers."""

    def __init__(self, assumption: Assumption) -> None:
        self.assumption = assumption

    def facts_of(self, graph: Graph) -> Facts:
        clocks = find_clocks(graph)
        ticks = {clock.tick for clock in clocks}
        inner = {name for clock in clocks for role, name in clock.members.items() if role != "one"}
        updates = {neuron.name: neuron.update for neuron in graph.neurons}
        drives = {name: drive_of(update, ticks) for name, update in updates.items()}

        def shuts(name: str) -> Inequality:
            """That any one tick of the gate is strong enough to silence the neuron."""
            weakest = min(abs(updates[name].terms[Ref(tick, 1)]) for tick, _ in drives[name].gate)
            return Inequality(weakest - drives[name].value)

        box = state_box(graph, self.assumption, clocks)
        binary = dict.fromkeys(ticks, ONE) | {
            name: v.bias
            for name, (gate, v) in drives.items()
            if not v.terms and (not gate or shuts(name).holds_on({}))
        }
        known = Invariants(graph, self.assumption.first, box, binary, self._solver)
        if self._solver:
            guessed = {name: drive for name, drive in drives.items() if name not in ticks}
            known.establish(guess(graph, self.assumption, guessed, known.control))

        steps: dict[str, Drive] = {}
        atoms: dict[Atom, Drive] = {}
        names = [name for name in updates if name not in inner]
        for name in progress.track(names, "proving what each neuron does", len(names)):
            is_gated = drives[name].gate and known.proves(shuts(name))
            steps[name] = drives[name] if is_gated else Drive((), updates[name])
            if known.proves(Inequality(steps[name].value)):
                atoms[name,] = steps[name]
        for i, j, drive in _opposed({n: d for n, d in steps.items() if (n,) not in atoms}):
            v_i, v_j, v = steps[i].value, steps[j].value, drive.value
            sides = (Inequality(v * -sign, ((sign, v_i), (-sign, v_j))) for sign in (ONE, -ONE))
            if v_i == -v_j or known.proves(*sides):
                atoms[i, j] = drive

        ranges = {name: span | ORIGIN for name, span in known.ranges.items()}
        ranges |= {x: ranges[x] | span for x, span in self.assumption.first.items()}
        for name, update in updates.items():
            ranges[name] &= Interval(ZERO, rectified(range_of(update, ranges)).hi)
        return Facts(ranges, {name: d for name, d in steps.items() if d.gate}, atoms)

    @cached_property
    def _solver(self) -> Z3 | None:
        try:
            from rnnir.passes.facts.smt import Z3
        except ImportError:
            warnings.warn(
                "without z3 the passes prove by intervals alone, and miss what rests on a relation "
                "between neurons, such as most of the paper's network's silent and dependent "
                "neurons: run `pip install z3-solver`",
                stacklevel=1,
            )
            return None
        return Z3()


def _opposed(steps: Mapping[str, Drive]) -> Iterator[tuple[str, str, Drive]]:
    """Disjoint pairs whose drives are opposite but for equal self-loops, and their difference's."""
    waiting: dict[tuple[Gate, Q, Affine], list[str]] = defaultdict(list)
    for name, (gate, value) in steps.items():
        loop = value.terms.get(Ref(name, 1), ZERO)
        outside = value - loop * Affine.read(name, 1)
        if partners := waiting[gate, loop, -outside]:
            first = partners.pop(0)
            yield first, name, Drive(gate, steps[first].value - loop * Affine.read(name, 1))
        else:
            waiting[gate, loop, outside].append(name)
