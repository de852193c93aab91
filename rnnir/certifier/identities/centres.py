"""The polynomial in the inputs that a form is close to, and how close.

Each input has a *centre*, which is the input itself. So has the square of each root: if the root is
Z + δ for a polynomial Z, its square has the centre Z². Any other symbol's centre is its midpoint.
"""

from collections.abc import Sequence
from typing import NamedTuple

from rnnir.certifier.identities.forms import Form, Meaning, Symbol, span_of
from rnnir.certifier.identities.ranges import least_of, range_of
from rnnir.certifier.identities.series import Series, constant, norm, shortened, times
from rnnir.certifier.identities.spans import Span, above, magnitude, widened
from rnnir.certifier.identities.system import add_to
from rnnir.certifier.identities.work import NoProof, Work
from rnnir.ir.rational import ZERO, Q, total

_GAIN_BITS = 40
_MOST_TERMS = 8200


class Root(NamedTuple):
    """An exact sum v, which equals `form`. It is Z + δ with |δ| ≤ D, and lies in `span`.

    Z is the form's centre, but for at most `lost`.
    """

    form: Form
    Z: Series
    lost: Q
    D: Q
    span: Span


class _Square(NamedTuple):
    """The centre of a root's square is Z², but for at most `lost`."""

    order: int
    root: Root
    lost: Q


class Centres:
    def __init__(self, box: Sequence[Span], bits: int, work: Work) -> None:
        self._variables, self._bits, self._work = len(box), bits, work
        self._centres: dict[Symbol, Series] = {}
        self._deviations: dict[Symbol, Q] = {}
        self._squares: dict[Symbol, _Square] = {}
        self._ranges: dict[object, Span] = {}
        work.spend(len(box) ** 2 // 8)
        self.inputs = [Symbol(span, Meaning("input", 0, i)) for i, span in enumerate(box)]
        for i, (x, (lo, hi)) in enumerate(zip(self.inputs, box, strict=True)):
            own = {tuple(int(i == axis) for axis in range(len(box))): (hi - lo) / 2}
            self._centres[x] = add_to(constant((lo + hi) / 2, len(box)), Q(1), own)
            self._deviations[x] = ZERO

    def centre(self, form: Form) -> Series:
        series: Series = {}
        middle = ZERO
        for y, c in form.items():
            if y in self._centres:
                self._work.spend(2 * len(self._centres[y]))
                add_to(series, c, self._centres[y])
            else:
                middle += c * (y.lo + y.hi)
        self._work.spend(2 * len(form))
        return add_to(series, Q(1, 2), constant(middle, self._variables))

    def deviation(self, y: Symbol) -> Q:
        """The farthest that a symbol lies from its centre."""
        return self._deviations[y] if y in self._deviations else (y.hi - y.lo) / 2

    def distance(self, form: Form) -> Q:
        """The farthest that a form lies from its centre, where errors may cancel.

        A symbol's *gain* is the polynomial that multiplies its deviation. A root's square deviates
        by 2Z·δ + δ², so it hands its gain, times 2Z, back to the symbols that δ comes from.
        """
        gains = {y: constant(c, self._variables) for y, c in form.items() if self.deviation(y)}
        distance = ZERO
        while squares := gains.keys() & self._squares.keys():
            q = max(squares, key=lambda y: self._squares[y].order)
            _, root, lost = self._squares[q]
            gain, cut = shortened(gains.pop(q), _GAIN_BITS)
            onward = times(gain, root.Z, self._work)
            distance += cut * self.deviation(q) + norm(gain) * (root.D**2 + lost)
            distance += 2 * norm(onward) * root.lost
            self._work.spend(len(gains) + 4 * len(gain) + 2 * len(onward) * len(root.form))
            for y, c in root.form.items():
                if self.deviation(y):
                    add_to(gains.setdefault(y, {}), 2 * c, onward)
        self._work.spend(sum(3 + len(gain) for gain in gains.values()))
        return above(distance + total(norm(gain) * self.deviation(y) for y, gain in gains.items()))

    def span(self, form: Form, sharp: bool = False) -> Span:
        """Where a form lies, by its centre's range. `sharp` seeks the least, in one variable."""
        main = {y: c for y, c in form.items() if y in self._centres}
        if (key := (frozenset(main.items()), sharp)) not in self._ranges:
            centre = self.centre(main)
            lo, hi = range_of(centre, self._work)
            if sharp:
                lo = least_of(centre, norm(centre) / 2 ** (self._bits // 2), self._work)
            deviation = total(abs(c) * self.deviation(y) for y, c in main.items())
            self._ranges[key] = widened((lo, hi), deviation)
        self._work.spend(4 * len(form))
        lo, hi = self._ranges[key]
        least, most = span_of({y: c for y, c in form.items() if y not in main})
        return lo + least, hi + most

    def root(self, form: Form) -> Root:
        Z, lost = shortened(self.centre(form), self._bits)
        if len(Z) > _MOST_TERMS:
            raise NoProof("its squares do not cancel")
        D = self.distance(form) + lost
        return Root(form, Z, lost, D, widened(range_of(Z, self._work), D))

    def add_square(self, q: Symbol, root: Root) -> None:
        """Give q = v² the centre Z², unless its midpoint says more."""
        deviation = (2 * magnitude(root.span) - root.D) * root.D  # 2·max|Z|·D + D²
        if deviation < self.deviation(q):
            self._centres[q], lost = shortened(times(root.Z, root.Z, self._work), self._bits)
            self._deviations[q] = above(deviation + lost)
            self._squares[q] = _Square(len(self._squares), root, lost)
