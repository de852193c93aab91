"""What a strategy is asked to build."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from rnnir.ir import Affine, Input, Interval, Polynomial, Q, Target, input_name
from rnnir.ir.bases import substitute_affine, to_chebyshev
from rnnir.ir.formula import Formula
from rnnir.ir.number_types import NumberType
from rnnir.ir.rational import ZERO, total
from rnnir.ir.targets.polynomial import divides


@dataclass(frozen=True)
class Problem:
    """One function for each output. Their variables are the inputs' names: `$0`, `$1` and so on."""

    functions: tuple[Target, ...]
    labels: tuple[str, ...]
    box: tuple[Interval, ...]
    number: NumberType
    """The number type to tune for."""
    rescale: bool = True
    formulas: tuple[Formula | None, ...] = ()
    """Each function as it was typed, where that is known and says more than its expansion."""
    tolerance: Q = ZERO
    """The absolute error to tune for, where that is more than the number type's rounding."""

    @property
    def inputs(self) -> list[Input]:
        return [Input(*entry) for entry in zip(self.labels, self.box, strict=True)]

    @property
    def names(self) -> list[str]:
        return [input_name(index) for index in range(len(self.box))]

    @property
    def sides(self) -> dict[str, Interval]:
        return dict(zip(self.names, self.box, strict=True))

    @property
    def degree(self) -> int:
        return max(function.degree for function in self.functions)

    @property
    def has_pieces(self) -> bool:
        return any(function.breakpoints for function in self.functions)

    @property
    def has_quotient(self) -> bool:
        return any(divides(function) for function in self.functions)

    @property
    def targets(self) -> tuple[Polynomial, ...]:
        """The functions, for a strategy that takes neither pieces nor quotients."""
        assert not self.has_pieces and not self.has_quotient
        return cast(tuple[Polynomial, ...], self.functions)


def on_unit_interval(target: Polynomial, domain: Interval) -> list[Q]:
    """The coefficients in u ∈ [-1, 1], where x = centre + radius·u."""
    return substitute_affine(target.dense(), domain.radius, domain.centre)


def chebyshev_series(target: Polynomial, domain: Interval) -> list[Q]:
    """The coefficients of T_0(u) to T_N(u)."""
    return to_chebyshev(on_unit_interval(target, domain))


def steepness(series: Sequence[Q]) -> Q:
    """A bound on a Chebyshev series' slope in u, by Markov's inequality: |T_n'| ≤ n²."""
    return total(n**2 * abs(c) for n, c in enumerate(series))


def unit_pulse(x: Affine, domain: Interval, first: Affine) -> Affine:
    """u at step 0 and zero afterwards. A bias acts at every step, so the shift rides on `first`."""
    return (x - domain.centre * first) / domain.radius
