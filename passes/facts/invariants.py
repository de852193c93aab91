"""Linear inequalities that hold at every step, and the claims that follow from them.

Guesses are proved together, by induction: each must hold at step 0, and after one step from any
state that meets them all. One that fails gives way to a weaker one, or to none, and whatever leant
on it is proved again. This is Flanagan and Leino's Houdini.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from rnnir.ir import Affine, Graph, Interval, Q
from rnnir.ir.rational import ENDLESS
from rnnir.ir.reachability import control_neurons
from rnnir.passes.facts.claims import Inequality, Ranges, range_of
from rnnir.passes.facts.guessing import Ladder
from rnnir.support import progress

if TYPE_CHECKING:
    from rnnir.passes.facts.smt import Z3

_WIDE = 64
"""A guess whose proof reads more neurons than this waits for the others to settle."""

_WIDEST = 256
"""A claim that reads more neurons than this is left to interval arithmetic."""

Subjects = tuple[str, ...]
"""The neurons that a guess is about. Control neurons count only where it names no others."""


class Invariants:
    def __init__(
        self, graph: Graph, first: Ranges, box: Ranges, binary: Mapping[str, Q], solver: Z3 | None
    ) -> None:
        """`first` has the inputs at step 0. `box` has the later inputs, and all the states.

        Each neuron in `binary` is always 0, or the value given there.
        """
        self._updates = {neuron.name: neuron.update for neuron in graph.neurons}
        self.control = control_neurons(graph)
        self._first, self._box, self._binary, self._solver = first, box, binary, solver
        self._guesses: dict[Subjects, list[Ladder]] = defaultdict(list)
        self._by_first: dict[str, list[Subjects]] = defaultdict(list)

    def establish(self, guesses: Iterable[Ladder]) -> None:
        """Keep those of the guesses that can be proved. All about the same neurons go together."""
        for ladder in guesses:
            ladder = [form for form in ladder if range_of(form, self._box).lo < 0]
            if ladder := [form for form in ladder if self._at_step_0(self._next(form))]:
                names = sorted(ref.name for ref in ladder[-1].terms)
                subjects = tuple([name for name in names if name not in self.control] or names)
                self._guesses[subjects].append(ladder)
        for subjects in self._guesses:
            self._by_first[subjects[0]].append(subjects)

        wide = {s for s in self._guesses if len(_names(map(self._next, self._forms([s])))) > _WIDE}
        leaning: dict[Subjects, set[Subjects]] = defaultdict(set)
        pending = set(self._guesses)
        while batch := pending - wide or pending:
            ordered = [subjects for subjects in self._guesses if subjects in batch]
            for subjects in progress.track(ordered, "proving invariants", len(ordered)):
                while self._weaken(subjects):
                    pending |= leaning.pop(subjects, set())
                pending.discard(subjects)
                for other in self._about(_names(map(self._next, self._forms([subjects])))):
                    leaning[other].add(subjects)

    def proves(self, *claims: Inequality) -> bool:
        """Whether all these hold at step 0 and at every later step."""
        return all(map(self._at_step_0, claims)) and all(self._later(claims))

    @property
    def ranges(self) -> dict[str, Interval]:
        return _narrowed(dict(self._box), self._forms(self._guesses))

    def _weaken(self, subjects: Subjects) -> bool:
        """Give up the guesses that the standing ones do not keep true. Were there any?"""
        forms = self._forms([subjects])
        proved = self._later([self._next(form) for form in forms])
        failed = {form for form, holds in zip(forms, proved, strict=True) if not holds}
        rest = (ladder[1:] if ladder[0] in failed else ladder for ladder in self._guesses[subjects])
        self._guesses[subjects] = list(filter(None, rest))
        return bool(failed)

    def _next(self, form: Affine) -> Inequality:
        return Inequality.after_a_step(form, self._updates)

    def _forms(self, groups: Iterable[Subjects]) -> list[Affine]:
        return list(dict.fromkeys(ladder[0] for s in groups for ladder in self._guesses[s]))

    def _about(self, read: Collection[str]) -> list[Subjects]:
        """The guesses about these neurons alone, and about the control neurons that those name."""

        def within(names: Collection[str]) -> list[Subjects]:
            filed = (subjects for name in names for subjects in self._by_first.get(name, ()))
            return [subjects for subjects in filed if all(name in names for name in subjects)]

        named = (ref.name for form in self._forms(within(read)) for ref in form.terms)
        return within(dict.fromkeys([*read, *named]))

    def _at_step_0(self, claim: Inequality) -> bool:
        return self._follow([claim.at_step_0()], [], self._first)[0]

    def _later(self, claims: Sequence[Inequality]) -> list[bool]:
        read = _names(claims)
        forms = self._forms(self._about(read))
        names = [*read, *(ref.name for form in forms for ref in form.terms)]
        ranges = _narrowed({name: self._box[name] for name in names}, forms)
        return self._follow(claims, [form for form in forms if len(form.terms) > 1], ranges)

    def _follow(
        self, claims: Sequence[Inequality], premises: list[Affine], ranges: Ranges
    ) -> list[bool]:
        proved = [claim.holds_on(ranges) for claim in claims]
        hard = [
            n for n, c in enumerate(claims) if not proved[n] and (premises or not c.has_one_part)
        ]
        if hard and self._solver and len(ranges) <= _WIDEST:
            answers = self._solver.proved([claims[n] for n in hard], premises, ranges, self._binary)
            for n, answer in zip(hard, answers, strict=True):
                proved[n] = answer
        return proved


def _names(claims: Iterable[Inequality]) -> dict[str, None]:
    return dict.fromkeys(name for claim in claims for name in claim.names)


def _narrowed(ranges: dict[str, Interval], forms: Iterable[Affine]) -> dict[str, Interval]:
    """Cut the ranges by those of the inequalities that are about one neuron."""
    for form in forms:
        if len(form.terms) == 1:
            (((name, _), weight),) = form.terms.items()
            end = -form.bias / weight
            ranges[name] &= Interval(end, ENDLESS) if weight > 0 else Interval(-ENDLESS, end)
    return ranges
