"""Between our exact numbers and python-flint's, which does the polynomial and ball arithmetic."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import gmpy2
from flint import arb, ctx, fmpq, fmpq_poly

from rnnir.ir.rational import ZERO, Interval, Q

_context_lock = threading.RLock()
if hasattr(os, "register_at_fork"):  # a child must not inherit the lock from another thread
    os.register_at_fork(
        before=_context_lock.acquire,
        after_in_parent=_context_lock.release,
        after_in_child=_context_lock.release,
    )


@contextmanager
def precision(bits: int, terms: int = 1) -> Iterator[None]:
    """Work with balls of this many bits and series of this many terms, and then restore the user's.

    flint has one context for the whole process, so threads take turns.
    """
    with _context_lock:
        saved, (ctx.prec, ctx.cap) = (ctx.prec, ctx.cap), (bits, terms)
        try:
            yield
        finally:
            ctx.prec, ctx.cap = saved


def to_fmpq(value: Q) -> fmpq:
    return fmpq(int(value.numerator), int(value.denominator))


def from_fmpq(value: fmpq) -> Q:
    return Q(int(value.p), int(value.q))


def to_ball(side: Interval) -> arb:
    return arb(to_fmpq(side.lo)).union(arb(to_fmpq(side.hi)))


def over_one_denominator(values: Sequence[Q]) -> tuple[list[int], int]:
    denominator = gmpy2.lcm(*(value.denominator for value in values))
    return [value.numerator * (denominator // value.denominator) for value in values], denominator


def to_poly(coefficients: Sequence[Q]) -> fmpq_poly:
    """From coefficients with the lowest degree first."""
    numerators, denominator = over_one_denominator(coefficients)
    return fmpq_poly([*map(int, numerators)], int(denominator))


def from_poly(p: fmpq_poly, length: int = 1) -> list[Q]:
    """The coefficients, lowest degree first, with zeros after them up to this length."""
    denominator = gmpy2.mpz(int(p.denom()))
    return [Q(int(c), denominator) for c in p.numer().coeffs()] + [ZERO] * (length - p.length())
