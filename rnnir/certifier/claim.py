"""What is to be proved: |y[steps](x) - target(x)| ≤ tol for each number x of a type in a domain."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from propcache.api import cached_property

from rnnir.certifier.taylor import Expansion, QuotientExpansion, Reals, expanded
from rnnir.ir import InputError, Interval, Q, Target
from rnnir.ir.number_types import NumberType
from rnnir.ir.rational import ZERO, float_above, to_float
from rnnir.ir.targets.base import all_breakpoints


@dataclass(frozen=True, eq=False)
class Claim:
    """`arrays` has A_h, A_x, b_h, A_o and b_o in the number type, with one input.

    The domain's numbers fall into *segments*, within which x keeps its sign and each target is
    one polynomial or one quotient.
    """

    arrays: Mapping[str, Any]
    number: NumberType
    domain: Interval
    steps: int
    targets: tuple[Target, ...]
    tol: Q | None
    """None asks for the least bound."""
    expansions: list[list[Expansion | QuotientExpansion]] = field(default_factory=list, init=False)
    """Once prepared: for each segment, each output's target."""

    @cached_property
    def ends(self) -> tuple[float, float]:
        """The least and the greatest number of the type in the domain."""
        first, last = self._at_least(self.domain.lo), -self._at_least(-self.domain.hi)
        if first > last:
            raise InputError(f"the domain {self.domain} holds no {self.number} number")
        return first + 0.0, last + 0.0  # -0 is 0

    @cached_property
    def segments(self) -> Reals:
        """The first and the last number of each, in rising order."""
        first, last = self.ends
        cuts = map(self._at_least, {ZERO, *all_breakpoints(self.targets)})
        starts = np.array(sorted({first, *(cut for cut in cuts if first < cut <= last)}))
        return np.stack([starts, [*self.neighbour(starts[1:], -np.inf), last]], axis=1)

    @property
    def allowed(self) -> float:
        """The largest float64 within the tolerance, or else 0."""
        return -float_above(-self.tol) if self.tol else 0.0

    def is_refuted_by(self, error: Q | float) -> bool:
        return self.tol is not None and error > self.tol

    def segment_of(self, x: Reals) -> NDArray[np.intp]:
        return np.searchsorted(self.segments[:, 0], x, side="right") - 1

    def prepare(self, require_time: Callable[[], None]) -> None:
        """This takes long for many pieces, or a high degree."""
        for first, last in self.segments.tolist():
            self.expansions.append([expanded(f, first, last, require_time) for f in self.targets])

    def exact_value(self, output: int, x: float) -> Q:
        piece = self.targets[output].piece_at(Q(x))
        return piece.value_at(dict.fromkeys(piece.variables, Q(x)))

    def nearest(self, x: ArrayLike) -> Reals:
        """Numbers of the type are always held as float64."""
        with np.errstate(over="ignore", under="ignore"):
            return np.asarray(x, float).astype(self.number.name).astype(float)

    def neighbour(self, x: ArrayLike, towards: float) -> Reals:
        with np.errstate(over="ignore", under="ignore"):
            return np.asarray(np.nextafter(np.asarray(x, self.number.name), towards), float)

    def _at_least(self, value: Q) -> float:
        """The least finite number of the type that is at least `value`, or else ∞."""
        near = float(self.nearest(to_float(max(value, -self.number.largest))))
        return near if near >= value else float(self.neighbour(near, np.inf))
