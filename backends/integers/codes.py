"""A target as the input codes see it. The code X stands for u = X/2^(bits - 1), in [-1, 1)."""

import math
from itertools import pairwise
from typing import NamedTuple

from rnnir.ir import Interval, Polynomial, Q, Target, input_name
from rnnir.ir.algebra import from_poly, to_poly
from rnnir.ir.rational import ONE, to_fraction
from rnnir.ir.targets.piecewise import PiecewisePolynomial
from rnnir.ir.targets.polynomial import fraction_of
from rnnir.ir.targets.quotient import Quotient

U = input_name(0)
_NO_DIVISOR = Polynomial.constant(ONE)


class Piece(NamedTuple):
    """On these codes, the target is numerator/denominator, which are polynomials in u."""

    codes: range
    numerator: Polynomial
    denominator: Polynomial


def pieces_of(target: Target, domain: Interval, bits: int) -> list[Piece]:
    """The pieces that hold a code, where x = centre + radius·u."""
    half = 2 ** (bits - 1)
    step = domain.radius / half
    x = {U: Polynomial.from_coefficients([domain.centre, domain.radius], U)}
    firsts = (math.ceil(to_fraction((end - domain.centre) / step)) for end in target.breakpoints)
    cuts = sorted({-half, half, *(code for code in firsts if -half < code < half)})
    pieces = []
    for start, stop in pairwise(cuts):
        top, bottom = fraction_of(target.piece_at(domain.centre + start * step))
        codes = range(start, stop)
        pieces.append(Piece(codes, _least_on(codes, half, top.substitute(x)), bottom.substitute(x)))
    return pieces


def joined(pieces: list[Piece]) -> Target:
    """The target in u. Its breakpoints lie on codes, so that rounding carries no input across."""
    if len(pieces) == 1:
        ((_, top, bottom),) = pieces
        return top if bottom == _NO_DIVISOR else Quotient(top, bottom)
    half = pieces[-1].codes.stop
    ends = (*(Q(piece.codes.start, half) for piece in pieces), ONE)
    return PiecewisePolynomial(U, ends, tuple(piece.numerator for piece in pieces))


def _least_on(codes: range, half: int, p: Polynomial) -> Polynomial:
    """The polynomial of least degree with p's values on these codes.

    A piece now reaches up to the next one's first code, and a very narrow one would explode there.
    """
    if len(codes) > p.degree:
        return p
    vanishing = math.prod(to_poly([Q(-code, half), ONE]) for code in codes)
    return Polynomial.from_coefficients(from_poly(to_poly(p.dense()) % vanishing), U)
