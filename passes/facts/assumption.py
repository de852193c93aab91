"""The input sequences for which a proving pass must keep the outputs."""

from __future__ import annotations

import random
from dataclasses import dataclass, replace

from rnnir.ir import Graph, InputError, Interval, Q
from rnnir.ir.errors import require_choice
from rnnir.ir.ranges import EVERYWHERE, ORIGIN, if_bounded

ASSUMPTIONS = ("pulse", "domain", "any")
"""Each allows all the sequences of the one before it."""

_SAMPLED_IF_UNBOUNDED = Interval.symmetric(Q(4))
_GRID = 1024

Tokens = list[list[Q]]


@dataclass(frozen=True)
class Assumption:
    """Where each input lies at step 0, and at every later step."""

    name: str
    first: dict[str, Interval]
    later: dict[str, Interval]

    @staticmethod
    def about(graph: Graph, name: str | None) -> Assumption:
        """The named assumption, or the most that the graph declares."""
        if name is None:
            is_pulsed = graph.contract or graph.assumption == "pulse"
            name = "pulse" if is_pulsed else "domain" if any(graph.domain) else "any"
        require_choice("assumption", name, ASSUMPTIONS)
        if name == "domain" and not any(graph.domain):
            raise InputError("this network has no domain to assume: give it one as it is imported")
        pairs = zip(graph.input_names, graph.domain, strict=True)
        box = {x: domain if domain and name != "any" else EVERYWHERE for x, domain in pairs}
        if name == "pulse":
            return Assumption(name, box, dict.fromkeys(box, ORIGIN))
        box = {x: span | ORIGIN for x, span in box.items()}  # a pulse is followed by zeros
        return Assumption(name, box, box)

    def recorded_in(self, graph: Graph) -> Graph:
        """The graph, with the narrower of this assumption and the one that it has on record."""
        if "pulse" in (self.name, graph.assumption):
            return replace(graph, assumption="pulse")
        return replace(graph, assumption="domain") if self.name == "domain" else graph

    def sequences(self, count: int, steps: int) -> list[Tokens]:
        """Allowed sequences, the same on every call. The first two keep to the box's corners."""
        draw = random.Random(0).randint

        def token(box: dict[str, Interval], number: int) -> list[Q]:
            spans = (if_bounded(span) or _SAMPLED_IF_UNBOUNDED for span in box.values())
            return [
                span.lo + (span.hi - span.lo) * (number if number < 2 else Q(draw(0, _GRID), _GRID))
                for span in spans
            ]

        boxes = [self.first] + [self.later] * (steps - 1)
        return [[token(box, number) for box in boxes] for number in range(count)]
