"""What the certifier is asked, and what one of its methods finds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from propcache.api import cached_property

from rnnir.certifier.identities.segments import numbers_in
from rnnir.certifier.identities.spans import Span
from rnnir.ir import Interval, Q, Target
from rnnir.ir.number_types import NumberType
from rnnir.ir.targets.function import Function, function_of

Method = Literal["identities", "boxes", "exhaustive"]


@dataclass(frozen=True, eq=False)
class Question:
    """Is |y[steps](x) - target(x)| ≤ tol for every number x of the type in the domain?

    targets: one for each output, in the variables `$0`, `$1` and so on.
    against: what the targets are, for people.
    number: None for exact arithmetic, where x is any real number.
    steps: None for all steps from some first one on.
    tol: None asks for the least bound that can be proved.
    """

    labels: Sequence[str]
    domain: Sequence[Interval]
    targets: tuple[Target, ...]
    against: str
    number: NumberType | None
    steps: int | None
    tol: Q | None = None

    @cached_property
    def box(self) -> list[Span]:
        """Each variable's first and last number."""
        return [numbers_in(side, self.number) for side in self.domain]

    @property
    def functions(self) -> dict[int, Function]:
        """The targets that need a polynomial to stand in for them, by their output."""
        return {i: f for i, target in enumerate(self.targets) if (f := function_of(target))}


@dataclass
class Refutation(Exception):
    """Ends a search: at x, this output errs by at least `error`, which is past the tolerance."""

    x: float | tuple[float, ...]
    output: int
    error: float


class Decay(NamedTuple):
    """At every step t ≥ start, the error is at most bound·ratio^(t - start)."""

    start: int
    bound: Q
    ratio: Q


class Finding(NamedTuple):
    """`ending` is None if the question is answered by a proof. Text says why it is undecided.

    `bound` is proved either way, except in `left_out`. `remark` is a further true sentence.
    """

    method: Method
    ending: Refutation | str | None
    bound: float = math.inf
    left_out: Sequence[Span] = ()
    decay: Decay | None = None
    remark: str = ""
    backend: str | None = None
    checked: int = 0
