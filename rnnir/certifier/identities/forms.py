"""Symbols, linear forms in them, and what is known of a neuron."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from rnnir.certifier.identities.spans import END_BITS, Span, above, magnitude, outward, widened
from rnnir.certifier.identities.system import Row, add_to
from rnnir.ir.rational import ONE, ZERO, Q


class Meaning(NamedTuple):
    """Which number a symbol stands for: a quantity of the run, less or over the value of a form.

    The rules never read this. It lets a test give each symbol its value in a real run.
    """

    quantity: Literal["input", "neuron", "sum", "|sum|", "sum²"]
    step: int
    source: int
    less: Form | None = None
    over: Form | None = None


class Symbol:
    """A number that each run determines, and an interval that holds it in every run."""

    __slots__ = ("hi", "lo", "meaning")

    def __init__(self, span: Span, meaning: Meaning | None = None) -> None:
        self.lo, self.hi = outward(*span)
        self.meaning = meaning

    @property
    def size(self) -> Q:
        return max(-self.lo, self.hi)


Form = dict[Symbol, Q]
"""Σ coefficient·symbol."""

UNIT = Symbol((ONE, ONE))


def span_of(form: Form) -> Span:
    lo = hi = ZERO
    for y, c in form.items():
        lo, hi = (lo + c * y.lo, hi + c * y.hi) if c > 0 else (lo + c * y.hi, hi + c * y.lo)
    return lo, hi


def size_of(form: Form) -> Q:
    return magnitude(span_of(form))


class Value(NamedTuple):
    """In every run the quantity lies within `radius` of `form`, and in `span`."""

    form: Form
    radius: Q
    span: Span

    @staticmethod
    def within(lo: Q, hi: Q) -> Value:
        return Value({UNIT: (lo + hi) / 2} if lo + hi else {}, (hi - lo) / 2, (lo, hi))

    @staticmethod
    def near(form: Form, radius: Q = ZERO) -> Value:
        return Value(form, radius, widened(span_of(form), radius))

    @property
    def is_fixed(self) -> bool:
        """Whether its form is a constant."""
        return len(self.form) == (UNIT in self.form)

    def rectified(self) -> Value:
        """Its ReLU, taken to be the value itself. The most that it falls below 0 is charged."""
        lo, hi = self.span
        if lo >= 0:
            return self
        form = add_to(dict(self.form), -lo / 2, {UNIT: ONE})
        return Value(form, self.radius - lo / 2, (ZERO, max(hi, ZERO)))

    def shortened(self) -> Value:
        """With no number so long that it slows the run. What that loses joins the radius."""
        form, radius = self.form, self.radius
        for y, c in self.form.items():
            if c.numerator.bit_length() > 2 * END_BITS:
                form = form | {y: above(c, END_BITS)}
                radius += (form[y] - c) * y.size
        return Value(form, above(radius), self.span)


NOTHING = Value.within(ZERO, ZERO)


def read(row: Row, sources: Sequence[Value]) -> tuple[Form, Q]:
    """The form of a row's exact sum, and its radius."""
    form: Form = {}
    radius = ZERO
    for j, w in row.items():
        if (source := sources[j]) is not NOTHING:
            add_to(form, w, source.form)
            if source.radius:
                radius += abs(w) * source.radius
    return form, radius


def cost_of_reading(row: Row, sources: Sequence[Value]) -> int:
    return 5 + sum(len(sources[j].form) for j in row) * 2
