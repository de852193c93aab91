"""Choose a width and a strategy. Only the trials that could win are proved."""

import math
from collections.abc import Callable, Iterator, Mapping
from heapq import merge

from rnnir.backends.integers.limits import MAX_WIDTH, MIN_WIDTH
from rnnir.backends.integers.proof import Trial
from rnnir.backends.integers.reference import Reference
from rnnir.backends.integers.scales import Activity
from rnnir.ir import Graph, InputError

Offers = Mapping[str, Callable[[int], Graph]]
"""For each strategy's name, its graph at any width."""


def at_width(offers: Offers, reference: Reference, width: int) -> tuple[str, Trial]:
    """The fewest bits of state that err by less than a last place, or else the least error."""
    proved, causes = {}, []
    for name, graph_at in offers.items():
        try:
            proved[name] = _Widths(name, graph_at, reference).sketch(width).prove()
        except InputError as error:
            causes.append(f"with {name}, {error}")
    if not proved:
        raise InputError(
            f"the width {width} does not work: {'; '.join(causes)}. Leave the width out, to get "
            "the least that does"
        )
    best = min(proved, key=lambda n: (max(proved[n].error, 1), proved[n].program.state_bits))
    return best, proved[best]


def narrowest(offers: Offers, reference: Reference) -> tuple[str, Trial]:
    """Of each strategy's least width that errs by less than a last place, the fewest state bits.

    The error does not fall steadily as the width grows, so no width is skipped.
    """
    rivals = [_Widths(name, graph_at, reference) for name, graph_at in offers.items()]
    hopes = merge(*(r.hopes() for r in rivals), key=lambda hope: hope[1].program.state_bits)
    for rival, sketch in hopes:
        if proved := rival.proved(sketch):
            return rival.name, proved
    raise InputError(
        f"no width up to {MAX_WIDTH} errs by less than one last place: "
        f"{'; '.join(rival.failure for rival in rivals)}. The target is too ill-conditioned for "
        "sums of 64 bits. Use fewer bits, or give a width and accept its error"
    )


class _Widths:
    """One strategy at any width, and what has gone wrong with it so far."""

    def __init__(self, name: str, graph_at: Callable[[int], Graph], reference: Reference) -> None:
        self.name, self._graph_at, self._reference = name, graph_at, reference
        self._latest: tuple[Graph, Activity] | None = None
        self._least_error, self.failure = math.inf, ""

    def sketch(self, width: int) -> Trial:
        graph, reference = self._graph_at(width), self._reference
        if not self._latest or self._latest[0] != graph:
            self._latest = graph, Activity.of(graph, reference.landmarks / reference.codes.stop)
        return Trial.sketch(*self._latest, width, reference)

    def hopes(self) -> Iterator[tuple["_Widths", Trial]]:
        """The sketches that err by less than a last place on the landmarks, narrowest first."""
        for width in range(MIN_WIDTH, MAX_WIDTH + 1):
            if sketch := self._if_accurate(self.sketch, width):
                yield self, sketch

    def proved(self, sketch: Trial) -> Trial | None:
        return self._if_accurate(lambda _: sketch.prove(goal=1), sketch.width)

    def _if_accurate(self, attempt: Callable[[int], Trial], width: int) -> Trial | None:
        try:
            trial = attempt(width)
        except InputError as error:
            if self._least_error == math.inf:
                self.failure = f"with {self.name} at width {width}, {error}"
            return None
        if trial.error < 1:
            return trial
        if trial.error < self._least_error:
            self._least_error = trial.error
            self.failure = (
                f"{self.name} errs by {trial.error:,.2f} or more at best, at width {width}"
            )
        return None
