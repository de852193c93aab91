"""How far a row's computed sum can lie from its exact sum, in any order of summation."""

from typing import NamedTuple

from rnnir.certifier import model
from rnnir.certifier.identities.spans import Span, above, magnitude, outward, overlap, widened
from rnnir.certifier.identities.system import Box, Row, System, span_of_row
from rnnir.certifier.identities.work import NoProof, Work
from rnnir.ir.rational import ZERO, Q, total

ROOM, HEADROOM = Q(model.ROOM), Q(model.HEADROOM)


class Rounded(NamedTuple):
    """The exact sum lies in `exact`. The computed one lies within `error` of it, and in `span`."""

    exact: Span
    error: Q
    span: Span

    def neuron(self, exact: Span) -> Span:
        """Where the ReLU of the computed sum lies, given more knowledge of the exact sum."""
        lo, hi = overlap(self.span, widened(exact, self.error))
        return outward(max(lo, ZERO), max(hi, ZERO))


class Rounding:
    """One row of a system. Calling it bounds the row's sum, for sources within a box."""

    def __init__(self, row: Row, system: System, work: Work) -> None:
        self.row, self._number, self._work = row, system.number, work
        if not (number := system.number):
            return
        work.spend(3 * len(row))
        sizes = [abs(w) for w in row.values()]
        if len(row) > model.MAX_SOURCES:
            raise NoProof(f"a row has more than {model.MAX_SOURCES:,} weights")
        if min(sizes, default=number.least_normal) < number.least_normal:
            raise NoProof("a weight is subnormal")
        self._roundoff, self._ceiling = number.epsilon / 2, Q(model.ceiling_of(number))
        self._bias = system.one
        self._rounds = {j for j, w in row.items() if abs(w) != _grain(w)}  # no powers of two
        # A term that is 0 counts too: its weight can scale the underflow of a sum that it shares.
        self._finest = number.least_normal * max([HEADROOM, *sizes])
        self._flushed = 8 * len(row) * self._finest

    def __call__(self, box: Box) -> Rounded:
        if not self._number:
            self._work.spend(2 + len(self.row) // 2)
            return Rounded(exact := span_of_row(self.row, box), ZERO, exact)
        terms: dict[int, Span] = {}
        lo = hi = positive = negative = ZERO
        for j, w in self.row.items():
            least, most = box[j]
            if least or most:
                terms[j] = a, b = (w * least, w * most) if w > 0 else (w * most, w * least)
                lo, hi = lo + a, hi + b
                if b > 0:
                    positive += b
                if a < 0:
                    negative -= a
        self._work.spend(3 + len(self.row) // 4 + 2 * len(terms))
        if (peak := max(positive, negative)) > self._ceiling:  # no partial sum exceeds the peak
            raise NoProof("overflow cannot be ruled out")
        if lo == hi and all(self._is_coarse(a, peak) for a, _ in terms.values()):
            return Rounded((lo, hi), ZERO, (lo, hi))

        self._work.spend(8 + 3 * len(terms))
        if self._rounds_once(terms):
            error, count, ends = self._roundoff * magnitude((lo, hi)), 1, (abs(lo), abs(hi))
        else:
            error, count = self._additions_and_products(terms, peak), len(terms)
            ends = lo + 2 * negative, 2 * positive - hi  # Σ|term|, at each end of the sum
        error = above(error * ROOM + self._flushed)
        share = count * self._roundoff * ROOM  # no term changes by more than this part of itself
        below, over = (min(error, above(share * end + self._flushed)) for end in ends)
        return Rounded((lo, hi), error, (lo - below, hi + over))

    def _is_coarse(self, term: Q, peak: Q) -> bool:
        """If this holds of every term, then each partial sum is a normal number of the type."""
        return (grain := _grain(term)) > self._roundoff * peak and grain >= self._finest

    def _rounds_once(self, terms: dict[int, Span]) -> bool:
        """Two terms whose products are exact, and which share no product that is not."""
        return len(terms) == 2 and self._rounds.intersection(terms) <= {self._bias}

    def _additions_and_products(self, terms: dict[int, Span], peak: Q) -> Q:
        u, n = self._roundoff, len(terms)
        sizes = {j: max(-a, b) for j, (a, b) in terms.items()}
        products = u * total(size for j, size in sizes.items() if j in self._rounds)
        # An addition errs by at most u·peak, and by at most its smaller operand.
        each, lesser = u * peak, sorted(sizes.values())[:-1]
        tiny = [size for size in lesser if size < each]
        additions = (len(lesser) - len(tiny)) * each + (1 + n * u) * total(tiny)
        return products + additions


def roundings_of(system: System, work: Work) -> list[Rounding]:
    return [Rounding(row, system, work) for row in system.rows]


def _grain(value: Q) -> Q:
    """The lowest bit of a binary fraction."""
    return Q(value.numerator & -value.numerator, value.denominator)
