"""Functions of one variable as targets, through polynomials that stand in for them.

The other methods bound the network's distance from a *stand-in* p. This file bounds |f - p|, so p
needs no trust. The domain's numbers are cut into *cells*, and the worst cell is halved again and
again. On a cell, Arb gives balls b_k such that each f(centre + t) lies in Σ b_k·t^k.
"""

import heapq
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from flint import arb, arb_poly

from rnnir.certifier.identities.segments import numbers_in
from rnnir.certifier.identities.spans import Span, magnitude
from rnnir.certifier.identities.work import NoProof, Work
from rnnir.ir import InputError, Interval, Polynomial, Q, Target, input_name
from rnnir.ir.algebra import precision, to_ball, to_fmpq
from rnnir.ir.bases import substitute_affine
from rnnir.ir.number_types import NumberType
from rnnir.ir.rational import ONE, ZERO, to_float
from rnnir.ir.targets.function import BITS, Call, Function
from rnnir.ir.targets.piecewise import PiecewisePolynomial
from rnnir.ir.targets.polynomial import as_polynomial, divides, parts_of

ORDER = 12
"""That of Taylor's remainder."""

_X = input_name(0)
_NARROWEST = Q(1, 2**256)
"""Real numbers are cut no finer than this part of the largest |x|."""
_NEAR = 4
_NEGLIGIBLE = 2.0**-100
"""A polynomial's last terms are dropped once they are this small a part of it."""


class _Local(NamedTuple):
    """On a cell, a polynomial is within `lost` of q(x - centre)."""

    q: arb_poly
    centre: Q
    lost: arb


class _Cell(NamedTuple):
    """Cells sort by their bounds, the worst first. Of two that are infinite, the narrower is."""

    minus_bound: float
    width: Q
    span: Span
    serial: int
    local: _Local


class _Cover(ABC):
    """Cells that hold every number of a span, each with a polynomial and a bound on |f - it|.

    `most` is the largest of those bounds, and `height` the largest |f| seen.
    """

    def __init__(self, f: Function, span: Span, number: NumberType | None, work: Work) -> None:
        self.f, self.span, self.number, self._work = f, span, number, work
        self.cells: list[_Cell] = []
        self.halvings = self._made = 0
        self.height, self._bits = 0.0, BITS
        self._holes: set[Q] = set()
        for x in (*span, min(max(ZERO, span[0]), span[1])):
            self._require_value(x)

    @property
    def most(self) -> float:
        return -self.cells[0].minus_bound

    def halve(self) -> bool:
        """False if the worst cell cannot be cut."""
        worst = self.cells[0]
        (first, last), centre = worst.span, worst.local.centre
        if worst.width <= (ZERO if self.number else _NARROWEST * magnitude(self.span)):
            if self.most == math.inf:
                raise NoProof(f"the function has no finite bound next to x = {to_float(first)!r}")
            return False
        after = centre
        if self.number:
            hair = self.number.least_normal * self.number.epsilon / 2
            after, _ = numbers_in(Interval(centre + hair, last), self.number)
        left, right = (self._cell(span, worst.local) for span in ((first, centre), (after, last)))
        heapq.heapreplace(self.cells, left)
        heapq.heappush(self.cells, right)
        self.halvings += 1
        return True

    def _cell(self, span: Span, outer: _Local) -> _Cell:
        first, last = span
        centre = (first + last) / 2
        if self.number:
            _, centre = numbers_in(Interval(first, centre), self.number)
        terms = outer.q.length()
        self._work.spend(200 + 25 * len(self.f.program) + terms * (5 + terms // 32))
        at_centre = self.f.taylor(Interval.point(centre), ORDER)
        if not at_centre[0].is_finite():
            self._require_value(centre)
        side = Interval(first, last)
        smooth = [*at_centre, self.f.taylor(side, ORDER + 1)[ORDER]]
        plain = self.f.range_on({_X: side})
        with precision(self._bits):
            forms = [smooth, [to_ball(plain) if plain else arb.nan()]]
            forms += self._through_holes(side, centre)
            reach = arb(to_fmpq(max(last - centre, centre - first)))
            bound, local = self._bounded(forms, centre, reach, outer)
        self.height, self._made = max(self.height, _least(at_centre[0])), self._made + 1
        return _Cell(-bound, last - first, span, self._made, local)

    @abstractmethod
    def _bounded(
        self, forms: Sequence[Sequence[arb]], centre: Q, reach: arb, outer: _Local
    ) -> tuple[float, _Local]:
        """`forms` each hold f where |x - centre| ≤ reach. The first starts with f(centre)."""

    def _require_value(self, x: Q) -> None:
        """A *hole* is a point where f has only a limit, as 0 is for sin(x)/x."""
        if self.f.range_on({_X: Interval.point(x)}) is None:
            if not self.f.has_value_or_limit(x):
                raise NoProof(f"the function has no finite value at x = {to_float(x)!r}")
            self._holes.add(x)

    def _through_holes(self, side: Interval, centre: Q) -> Iterator[list[arb]]:
        """Next to a hole, f's series about the cell's own centre are lost to cancellation."""
        self._work.spend(len(self._holes))
        for hole in (x for x in self._holes if abs(x - centre) <= _NEAR * side.radius):
            self._work.spend(100 * len(self.f.program))
            form = self.f.taylor_through(hole, side | Interval.point(hole), ORDER + 1)
            yield arb_poly(form)(arb_poly([arb(to_fmpq(centre - hole)), 1])).coeffs()


class Gap(_Cover):
    """|f - p| is at most `most`. It is about `seen` at x = `at`, which only guides the search."""

    def __init__(
        self, f: Function, p: Target, span: Span, number: NumberType | None, work: Work
    ) -> None:
        super().__init__(f, span, number, work)
        if divides(p):
            self.height = _least(f.taylor(Interval.point(span[1]), 1)[0])
            self.f, p = _less_quotient(f, *parts_of(p)), Polynomial.constant(ZERO)
        self._p, self._bits, self.seen, self.at = p, BITS + 2 * p.degree, 0.0, span[0]
        for part, piece in _pieces(p, span, number):
            work.spend(20 + piece.degree**2 * (1 + piece.degree // 256) // 4)
            centre = (part[0] + part[1]) / 2
            shifted = substitute_affine(piece.dense(), ONE, centre)
            with precision(self._bits):
                local = _Local(arb_poly([arb(to_fmpq(c)) for c in shifted]), centre, arb(0))
            heapq.heappush(self.cells, self._cell(part, local))

    def witness(self) -> tuple[float, float]:
        """A float, and a proved lower bound on |f - p| there: 0 unless it is one of the numbers."""
        x = to_float(self.at)
        if not self.span[0] <= x <= self.span[1]:
            return x, 0.0
        (value,) = self.f.taylor(Interval.point(Q(x)), 1)
        with precision(BITS):
            return x, _least(value - arb(to_fmpq(self._p.value_at({_X: Q(x)}))))

    def _bounded(
        self, forms: Sequence[Sequence[arb]], centre: Q, reach: arb, outer: _Local
    ) -> tuple[float, _Local]:
        q = outer.q(arb_poly([arb(to_fmpq(centre - outer.centre)), 1])).coeffs() or [arb(0)]
        lost, negligible = outer.lost, _NEGLIGIBLE * _size(q[:ORDER], reach)
        while len(q) > ORDER and (term := abs(q[-1]) * reach ** (len(q) - 1)) < negligible:
            lost, q = lost + term, q[:-1]
        if (error := _least(forms[0][0] - q[0])) > self.seen:
            self.seen, self.at = error, centre
        differences = ([b - c for b, c in zip_longest(form, q, fillvalue=arb(0))] for form in forms)
        bound = min(_most(_size(difference, reach) + lost) for difference in differences)
        return bound, _Local(arb_poly(q), centre, lost)


class Pieces(_Cover):
    """A stand-in made of f's own Taylor polynomials, which is within `most` of f."""

    def __init__(self, f: Function, span: Span, number: NumberType, work: Work) -> None:
        super().__init__(f, span, number, work)
        self.cells.append(self._cell(span, _Local(arb_poly(), ZERO, arb(0))))

    def target(self) -> PiecewisePolynomial:
        cells, pieces = sorted(self.cells, key=lambda cell: cell.span), []
        for q, centre, _ in (cell.local for cell in cells):
            self._work.spend(20 * ORDER)
            terms = [_exact(c) for c in q.coeffs()] or [ZERO]
            pieces.append(Polynomial.from_coefficients(substitute_affine(terms, ONE, -centre), _X))
        ends = (*(cell.span[0] for cell in cells), self.span[1])
        return PiecewisePolynomial(_X, ends, tuple(pieces))

    def _bounded(
        self, forms: Sequence[Sequence[arb]], centre: Q, reach: arb, outer: _Local
    ) -> tuple[float, _Local]:
        options = []
        for form in forms:
            # A term that is out of the floats' range is left out, and so counts as an error.
            q = [
                b.mid() if 0 < _least(b * reach**k) < 1e300 else arb(0) for k, b in enumerate(form)
            ]
            options.append((_most(_size([b - c for b, c in zip(form, q, strict=True)], reach)), q))
        bound, q = min(options, key=lambda option: option[0])
        return bound, _Local(arb_poly(q), centre, arb(0))


def _pieces(p: Target, span: Span, number: NumberType | None) -> Iterator[tuple[Span, Polynomial]]:
    """Each piece, with the first and last number of its part. Both ends count as its own."""
    for part, piece in p.pieces_on({_X: Interval(*span)}):
        if not (polynomial := as_polynomial(piece)):
            raise NoProof("no polynomial stands in for the function")
        try:
            yield numbers_in(part[_X], number), polynomial
        except InputError:  # it lies between two numbers
            continue


def _less_quotient(f: Function, top: Polynomial, bottom: Polynomial) -> Function:
    def horner(polynomial: Polynomial) -> list[Q | str | Call]:
        lead, *rest = reversed(polynomial.dense())
        return [lead, *(step for c in rest for step in (_X, Call("product", 2), c, Call("sum", 2)))]

    quotient = [*horner(top), *horner(bottom), Call("reciprocal", 1)]
    return Function((*f.program, -ONE, *quotient, Call("product", 3), Call("sum", 2)))


def _size(terms: Sequence[arb], reach: arb) -> arb:
    """Its upper end bounds |Σ terms[k]·t^k| for |t| ≤ reach."""
    total = arb(0)
    for term in reversed(terms):
        total = total * reach + term.abs_upper() if term.is_finite() else arb.nan()
    return total


def _most(ball: arb) -> float:
    if not ball.is_finite():
        return math.inf
    return 0.0 if ball.is_zero() else math.nextafter(float(ball.abs_upper()), math.inf)


def _least(ball: arb) -> float:
    """Of its magnitude."""
    return math.nextafter(float(ball.abs_lower()), 0) if ball.is_finite() else 0.0


def _exact(point: arb) -> Q:
    mantissa, exponent = point.man_exp()
    return int(mantissa) * Q(2) ** int(exponent)
