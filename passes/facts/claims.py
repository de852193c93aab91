"""The one kind of statement that is ever proved: Σ c·relu(a) + rest ≥ 0."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from rnnir.ir import Affine, Interval, Q
from rnnir.ir.ranges import affine_range, sum_range
from rnnir.ir.rational import ZERO

Ranges = Mapping[str, Interval]


def range_of(form: Affine, ranges: Ranges) -> Interval:
    return affine_range(form, lambda ref: ranges[ref.name])


def rectified(span: Interval) -> Interval:
    return Interval(max(span.lo, ZERO), max(span.hi, ZERO))


class Inequality(NamedTuple):
    """A statement about a state, and the input that comes next."""

    rest: Affine
    relus: tuple[tuple[Q, Affine], ...] = ()

    @staticmethod
    def after_a_step(form: Affine, updates: Mapping[str, Affine]) -> Inequality:
        """That form ≥ 0 in the next state."""
        relus = tuple((weight, updates[ref.name]) for ref, weight in form.terms.items())
        return Inequality(Affine.of(form.bias), relus)

    @property
    def names(self) -> list[str]:
        forms = self.rest, *(form for _, form in self.relus)
        return list(dict.fromkeys(ref.name for form in forms for ref in form.terms))

    def at_step_0(self) -> Inequality:
        """The same claim where every neuron is still zero."""

        def fed(form: Affine) -> Affine:
            return form.redirect(lambda ref: ref if ref.is_input else None)

        return Inequality(fed(self.rest), tuple((weight, fed(form)) for weight, form in self.relus))

    def holds_on(self, ranges: Ranges) -> bool:
        """Whether interval arithmetic shows it."""
        relus = sum_range((c, rectified(range_of(form, ranges))) for c, form in self.relus)
        return (relus + range_of(self.rest, ranges)).lo >= 0

    @property
    def has_one_part(self) -> bool:
        """If so, interval arithmetic finds its least value on a box exactly."""
        return len(self.relus) + bool(self.rest.terms) <= 1
