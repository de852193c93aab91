"""The square rule for a squarer that divides, whose thresholds are multiples of a form D > 0.

Its next kink is v' = c·a + d·D, where a = |v|. Squaring that and dividing by D gives
a = (q' - c²·q - d²·D)/(2cd), with the symbols q = v²/D and q' = v'²/D. The middle q cancel as in
any squarer, and the first is a quotient of polynomials in the inputs. Intervals would forget that v
shrinks with D, so each kink also keeps a bound |v| ≤ ratio·D + excess.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gmpy2 import sqrt

from rnnir.certifier.identities.centres import Centres, Root
from rnnir.certifier.identities.forms import UNIT, Form, Meaning, Symbol, size_of
from rnnir.certifier.identities.ranges import least_of, range_of
from rnnir.certifier.identities.series import Series, norm, times
from rnnir.certifier.identities.spans import Span, above, widened
from rnnir.certifier.identities.system import add_to, minus
from rnnir.certifier.identities.work import NoProof, Work
from rnnir.ir.rational import ONE, ZERO, Q

_ALIKE = Q(1, 2**12)
"""Denominators that are multiples of each other but for this share are taken as one."""
_ACCURACY = Q(1, 2**70)
_TRIES = 8


class Divisor(NamedTuple):
    """D is the value of `form`. It lies in [lo, hi], and within `distance` of `centre`."""

    form: Form
    lo: Q
    hi: Q
    centre: Series
    distance: Q


class Scaled(NamedTuple):
    """A kink's v has |v| ≤ ratio·D + excess, and q is v²/D."""

    divisor: Divisor
    ratio: Q
    excess: Q
    q: Symbol

    @staticmethod
    def of(D: Divisor, ratio: Q, excess: Q, v: Meaning) -> "Scaled":
        most = ratio**2 * D.hi + excess * (2 * ratio + excess / D.lo)
        q = Symbol((ZERO, most), v._replace(quantity="sum²", over=D.form))
        return Scaled(D, ratio, excess, q)

    @property
    def size(self) -> Q:
        return self.ratio * self.divisor.hi + self.excess


class Link(NamedTuple):
    """The new kink, and the identity for the earlier kink's a, which holds to within `radius`."""

    kink: Scaled
    identity: Form
    radius: Q


@dataclass
class Fraction:
    """top/bottom, where bottom ≥ `least` > 0 on the box."""

    top: Series
    bottom: Series
    least: Q


class Divisors:
    """The kinks of one run that belong to a squarer with a divisor."""

    def __init__(self, centres: Centres, variables: int, work: Work) -> None:
        self._centres, self._is_sharp, self._work = centres, variables == 1, work
        self._one: Series = {(0,) * variables: ONE}
        self._kinks: dict[Symbol, Scaled] = {}  # by their a
        self._first: dict[Symbol, tuple[Scaled, Root]] = {}  # by their q
        self._between: dict[Symbol, tuple[Form, Form]] = {}  # a link's symbol lies between these

    def link(self, a: Symbol, v: Form, row: Form, radius: Q, new: Meaning) -> Link | None:
        """A row's exact sum is within `radius` of the form `row`, which reads a = |v|."""
        c, rest = row[a], {y: weight for y, weight in row.items() if y is not a}
        if not (earlier := self._kinks.get(a) or self._start(a, v, rest, 2 / abs(c))):
            return None
        D = earlier.divisor
        self._work.spend(60 + 8 * len(D.form))
        heaviest = max(D.form, key=lambda y: abs(D.form[y]) * y.size)
        d = rest.get(heaviest, ZERO) / D.form[heaviest]
        nu = above(size_of(minus(rest, D.form, d)) + radius)  # the row is c·a + d·D ± nu
        if c * d >= 0:
            return None
        ratio = max(abs(d), abs(c) * earlier.ratio - abs(d))
        kink = Scaled.of(D, ratio, above(abs(c) * earlier.excess + nu), new)
        k = 1 / (2 * c * d)
        lost = above(abs(k) * nu * (2 * ratio + (2 * kink.excess + nu) / D.lo))
        if lost > a.hi:
            return None
        return Link(kink, add_to({kink.q: k, earlier.q: -c * c * k}, -d * d * k, D.form), lost)

    def add(self, kink: Scaled, v: Symbol, a: Symbol) -> None:
        """Note the symbols that a link's kink has been given."""
        D, ratio, excess, q = self._kinks[a] = kink
        reach = add_to({UNIT: excess}, ratio, D.form)
        self._between[v] = minus({}, reach), reach
        self._between[a] = {}, reach
        rest = excess * (2 * ratio + excess / D.lo)
        self._between[q] = {}, add_to({UNIT: rest}, ratio**2, D.form)

    def knows(self, form: Form) -> bool:
        return any(y in self._between or y in self._first for y in form)

    def least(self, form: Form, plus: Fraction | None = None) -> Q:
        """A lower bound on the form, plus a fraction. All is put over one denominator."""
        lowest: Form = {}
        for y, c in form.items():
            add_to(lowest, c, self._between[y][c < 0] if y in self._between else {y: ONE})
        fractions = [Fraction(dict(plus.top), plus.bottom, plus.least)] if plus else []
        plain = {y: c for y, c in lowest.items() if y not in self._first}
        slack = self._centres.distance(plain)
        for q in [y for y in lowest if y in self._first]:
            slack += self._gather(fractions, lowest[q], *self._first[q])
        top, bottom, least = self._centres.centre(plain), self._one, ONE
        for part in fractions:
            top = add_to(self._times(top, part.bottom), ONE, self._times(part.top, bottom))
            bottom, least = self._times(bottom, part.bottom), least * part.least
        if (low := self._least_of(top)) >= 0:
            return low / norm(bottom) - slack
        proved, hoped = low / least, low / norm(bottom)
        for _ in range(_TRIES if plus else 0):  # top ≥ λ·bottom proves λ, wherever bottom is least
            guess = -above(Q(sqrt(proved * hoped)))
            if range_of(minus(top, bottom, guess), self._work)[0] >= 0:
                proved = max(proved, guess)
            else:
                hoped = guess
        return proved - slack

    def error(self, form: Form, top: Series, bottom: Series) -> Span:
        """Where the form, less top/bottom, lies."""
        if range_of(bottom, self._work)[1] < -range_of(bottom, self._work)[0]:
            top, bottom = minus({}, top), minus({}, bottom)
        if (least := self._least_of(bottom)) <= 0:
            raise NoProof("the target's denominator comes too near to 0")
        below = self.least(form, Fraction(minus({}, top), bottom, least))
        return below, -self.least(minus({}, form), Fraction(top, bottom, least))

    def _start(self, a: Symbol, v: Form, rest: Form, ratio: Q) -> Scaled | None:
        """At a squarer's first link, D is the rest of the row, if that varies and has one sign."""
        centres = self._centres
        if not any(map(any, centre := centres.centre(rest))):
            return None
        sign = ONE if centre.get(next(iter(self._one)), ZERO) > 0 else -ONE
        form, centre = add_to({}, sign, rest), add_to({}, sign, centre)
        distance = centres.distance(form)
        lo, hi = widened((self._least_of(centre), range_of(centre, self._work)[1]), distance)
        if lo <= distance:
            return None
        D, root = Divisor(form, -above(-lo), above(hi), centre, distance), centres.root(v)
        gaps = (minus(add_to({}, ratio, centre), root.Z, side) for side in (ONE, -ONE))
        excess = max(ZERO, root.D + ratio * distance - min(map(self._least_of, gaps)))
        assert a.meaning
        self._kinks[a] = kink = Scaled.of(D, ratio, above(excess), a.meaning)
        self._first[kink.q] = kink, root
        return kink

    def _gather(self, fractions: list[Fraction], weight: Q, kink: Scaled, root: Root) -> Q:
        """Add weight·v²/D to a fraction, as weight·Z²/(λ·bottom). Returns the most that is lost.

        With B = λ·bottom, |D - B| ≤ η and |v - Z| ≤ δ, that is η·v²/(D·B) + δ·(2|v| + δ)/B.
        """
        D, ratio, excess, _ = kink
        if not (match := self._match(D, fractions)):
            fractions.append(Fraction({}, D.centre, D.lo))
            match = fractions[-1], ONE, D.distance
        fraction, scale, eta = match
        add_to(fraction.top, weight / scale, self._times(root.Z, root.Z))
        least = scale * fraction.least
        over_bottom, over_D = ratio + (ratio * eta + excess) / least, ratio + excess / D.lo
        lost = eta * over_bottom * over_D + root.D * (2 * over_bottom + root.D / least)
        return above(abs(weight) * lost)

    def _match(self, D: Divisor, fractions: Sequence[Fraction]) -> tuple[Fraction, Q, Q] | None:
        """A fraction whose bottom is nearly a multiple of D, with λ and η."""
        for fraction in fractions:
            self._work.spend(5 * len(bottom := fraction.bottom))
            key = max(bottom, key=lambda key: abs(bottom[key]))
            scale = D.centre.get(key, ZERO) / bottom[key]
            eta = above(norm(minus(D.centre, bottom, scale)) + D.distance)
            if eta < _ALIKE * scale * fraction.least:
                return fraction, scale, eta
        return None

    def _least_of(self, series: Series) -> Q:
        lo, hi = range_of(series, self._work)
        if self._is_sharp and lo < hi / 16 and hi > -lo:  # the bound may be all slack
            return max(lo, least_of(series, norm(series) * _ACCURACY, self._work))
        return lo

    def _times(self, first: Series, second: Series) -> Series:
        return times(first, second, self._work) if first and second else {}
