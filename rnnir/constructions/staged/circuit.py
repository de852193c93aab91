"""Circuits of squarings: what the planner makes and the scheduler turns into neurons.

A *form* is an affine expression in the variables u ∈ [-1, 1], which have the inputs' names, and in
earlier squarings. Every squared form stays within [-1, 1]. A squaring may also divide: it is then
z²/d, for forms with |z| ≤ d ≤ 1.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from propcache.api import cached_property

from rnnir.ir import Affine, Interval, Q, Ref
from rnnir.ir.ranges import affine_range
from rnnir.ir.rational import ONE, UNIT, ZERO, power_of_two_above

_SQUARE_RANGE = Interval(ZERO, ONE)


@dataclass(frozen=True)
class Squaring:
    argument: Affine
    stage: int
    """One more than the highest stage that its forms read."""
    divisor: Affine | None = None

    @property
    def forms(self) -> tuple[Affine, ...]:
        return (self.argument,) if self.divisor is None else (self.argument, self.divisor)


@dataclass(frozen=True)
class Plan:
    """Named squarings, each after those that it reads, and one form for each output."""

    squarings: dict[str, Squaring]
    outputs: tuple[Affine, ...]

    @cached_property
    def stages(self) -> int:
        return max((squaring.stage for squaring in self.squarings.values()), default=0)

    @cached_property
    def divisors(self) -> set[tuple[int, Affine]]:
        """Each with the stage that divides by it."""
        return {(s.stage, s.divisor) for s in self.squarings.values() if s.divisor is not None}

    def with_variables(self, forms: Mapping[str, Affine]) -> "Plan":
        """With a form in other variables, within [-1, 1], in place of each variable."""
        squarings = {}
        for name, squaring in self.squarings.items():
            z, *d = (form.substitute(forms) for form in squaring.forms)
            squarings[name] = Squaring(z, squaring.stage, *d)
        return Plan(squarings, tuple(output.substitute(forms) for output in self.outputs))

    def stage_of(self, ref: Ref) -> int:
        """The stage of a squaring, or 0 for a variable."""
        return 0 if ref.is_input else self.squarings[ref.name].stage

    @property
    def variables(self) -> list[str]:
        forms = [*(form for s in self.squarings.values() for form in s.forms), *self.outputs]
        return sorted({ref.name for form in forms for ref in form.terms if ref.is_input})


def form_range(form: Affine) -> Interval:
    return affine_range(form, lambda ref: UNIT if ref.is_input else _SQUARE_RANGE)


def shortened_up(value: Q) -> Q:
    """The least binary fraction of five bits that is at least `value`."""
    return value + -value % (power_of_two_above(abs(value)) / 32)


class OverBudgetError(Exception):
    """A circuit has grown so large that its plan cannot win."""


class Circuit:
    """A plan under construction. Equal arguments share a squaring, and constant ones need none."""

    def __init__(self, budget: int | None = None) -> None:
        self._budget = budget
        self._squarings: dict[str, Squaring] = {}
        self._squares: dict[Affine, Affine] = {}
        self._divided: dict[tuple[Affine, Affine], Affine] = {}
        self._chebyshev: dict[Affine, dict[int, Affine]] = {}

    def square(self, z: Affine) -> Affine:
        if not z.terms:
            return Affine.of(z.bias**2)
        if z.terms[min(z.terms)] < 0:
            z = -z
        if z not in self._squares:
            self._squares[z] = self._add(Squaring(z, self._stage_after(z)))
        return self._squares[z]

    def has_square(self, z: Affine) -> bool:
        return z in self._squares or -z in self._squares

    def quotient(self, p: Affine, q: Affine, span: Interval, height: Q) -> Affine:
        """p/q, where q stays in `span`, which leaves out 0, and |p/q| ≤ `height`.

        With d = |q|/D, for a power of two D ≥ |q|, and c ≤ d, a constant p takes c²/d. Otherwise
        v = ±p/(height·D) has |v| ≤ d, and c·v/d = ((v + c)/2)²/d - ((v - c)/2)²/d.
        """
        D = power_of_two_above(span.magnitude) * (1 if span.lo > 0 else -1)
        d, c = q / D, -shortened_up(-(span * (1 / D)).lo)
        if not p.terms:
            return p.bias / (D * c**2) * self._square_over(Affine.of(c), d)
        Y = shortened_up(height)
        v = p / (Y * D)
        return Y / c * (self._square_over((v + c) / 2, d) - self._square_over((v - c) / 2, d))

    def include(self, plan: Plan) -> list[Affine]:
        """Add a plan's squarings, and return its outputs."""
        squares: dict[str, Affine] = {}
        for name, squaring in plan.squarings.items():
            z, *d = (form.substitute(squares) for form in squaring.forms)
            squares[name] = self._square_over(z, *d) if d else self.square(z)
        return [output.substitute(squares) for output in plan.outputs]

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
                needed.update(ref.name for form in squaring.forms for ref in form.terms)
        kept = {name: squaring for name, squaring in self._squarings.items() if name in needed}
        return Plan(kept, tuple(outputs))

    def _square_over(self, z: Affine, d: Affine) -> Affine:
        if (z, d) not in self._divided:
            stage = max(self._stage_after(z), self._stage_after(d))
            self._divided[z, d] = self._add(Squaring(z, stage, d))
        return self._divided[z, d]

    def _stage_after(self, form: Affine) -> int:
        read = (self._squarings[ref.name].stage for ref in form.terms if not ref.is_input)
        return 1 + max(read, default=0)

    def _add(self, squaring: Squaring) -> Affine:
        if len(self._squarings) == self._budget:
            raise OverBudgetError
        name = f"square{len(self._squarings) + 1}"
        self._squarings[name] = squaring
        return Affine.read(name, 0)
