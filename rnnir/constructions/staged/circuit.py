"""Circuits of squarings: what the planner makes and the scheduler turns into neurons.

A *form* is an affine expression in the variables u ∈ [-1, 1], which have the inputs' names, and in
earlier squarings. Every squared form stays within [-1, 1].
"""

from collections.abc import Sequence
from dataclasses import dataclass

from propcache.api import cached_property

from rnnir.ir import Affine, Interval, Q, Ref
from rnnir.ir.ranges import affine_range
from rnnir.ir.rational import ONE, UNIT, ZERO

_SQUARE_RANGE = Interval(ZERO, ONE)


@dataclass(frozen=True)
class Squaring:
    argument: Affine
    stage: int
    """One more than the highest stage that the argument reads."""


@dataclass(frozen=True)
class Plan:
    """Named squarings, each after those that it reads, and one form for each output."""

    squarings: dict[str, Squaring]
    outputs: tuple[Affine, ...]

    @cached_property
    def stages(self) -> int:
        return max((squaring.stage for squaring in self.squarings.values()), default=0)

    def stage_of(self, ref: Ref) -> int:
        """The stage of a squaring, or 0 for a variable."""
        return 0 if ref.is_input else self.squarings[ref.name].stage

    @property
    def variables(self) -> list[str]:
        forms = [*(squaring.argument for squaring in self.squarings.values()), *self.outputs]
        return sorted({ref.name for form in forms for ref in form.terms if ref.is_input})


def form_range(form: Affine) -> Interval:
    return affine_range(form, lambda ref: UNIT if ref.is_input else _SQUARE_RANGE)


class OverBudgetError(Exception):
    """A circuit has grown so large that its plan cannot win."""


class Circuit:
    """A plan under construction. Equal arguments share a squaring, and constant ones need none."""

    def __init__(self, budget: int | None = None) -> None:
        self._budget = budget
        self._squarings: dict[str, Squaring] = {}
        self._squares: dict[Affine, Affine] = {}
        self._chebyshev: dict[Affine, dict[int, Affine]] = {}

    def square(self, z: Affine) -> Affine:
        if not z.terms:
            return Affine.of(z.bias**2)
        if z.terms[min(z.terms)] < 0:
            z = -z
        if z not in self._squares:
            if len(self._squarings) == self._budget:
                raise OverBudgetError
            name = f"square{len(self._squarings) + 1}"
            read = (self._squarings[ref.name].stage for ref in z.terms if not ref.is_input)
            self._squarings[name] = Squaring(z, stage=1 + max(read, default=0))
            self._squares[z] = Affine.read(name, 0)
        return self._squares[z]

    def product(self, q: Affine, B: Q, g: Affine) -> Affine:
        """q·g, for |q| ≤ B and |g| ≤ 1, from two squarings."""
        if not q.terms or not g.terms:
            return g * q.bias if g.terms else q * g.bias
        lead = min(g.terms)
        if q == (ratio := q.terms.get(lead, ZERO) / g.terms[lead]) * g:
            return ratio * self.square(g)
        return B * (self.square((q / B + g) / 2) - self.square((q / B - g) / 2))

    def neighbours(self, a: Affine, b: Affine) -> Affine:
        """a·b from one squaring, beside those of a and b, which their neighbours need anyway."""
        return 2 * self.square((a + b) / 2) - (self.square(a) + self.square(b)) / 2

    def chebyshev(self, n: int, u: Affine) -> Affine:
        """T_n(u), by T_2m = 2·T_m² - 1 and T_(2m+1) = 2·T_m·T_(m+1) - T_1."""
        T = self._chebyshev.setdefault(u, {0: Affine.of(1), 1: u})
        if n not in T:
            low = self.chebyshev(n // 2, u)
            if n % 2:
                T[n] = 2 * self.neighbours(low, self.chebyshev(n // 2 + 1, u)) - u
            else:
                T[n] = 2 * self.square(low) - 1
        return T[n]

    def series(self, coefficients: Sequence[Q], u: Affine) -> Affine:
        """Σ c_n·T_n(u), term by term."""
        return Affine.combine((c, self.chebyshev(n, u)) for n, c in enumerate(coefficients) if c)

    def plan(self, outputs: Sequence[Affine]) -> Plan:
        """The plan for these outputs, without the squarings that they do not need."""
        needed = {ref.name for output in outputs for ref in output.terms}
        for name, squaring in reversed(self._squarings.items()):
            if name in needed:
                needed.update(ref.name for ref in squaring.argument.terms)
        kept = {name: squaring for name, squaring in self._squarings.items() if name in needed}
        return Plan(kept, tuple(outputs))
