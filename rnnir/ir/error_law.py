"""Proved error bounds as functions of time: Σ coefficient·base^-n(t) + residual.

A *pace* turns the network's step t into n. It is a sequence of pieces, applied in order: the first
is the schedule of the outermost network. A piece answers None while nothing is promised yet.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from rnnir.ir.errors import InputError
from rnnir.ir.rational import ZERO, Q

LONGEST_EXPONENT = 2**16
"""base^-n is taken no smaller than 2 to minus this, which keeps it a bound and keeps it cheap."""


def next_tick(t: int) -> int:
    """The first time from t on at which the paper's clock ticks: 2^k - 2, with k ≥ 2."""
    return (1 << max(2, (t + 1).bit_length())) - 2


@dataclass(frozen=True, slots=True)
class Steady:
    """n = ⌊(t - lag)/stride⌋, from step `start` on."""

    start: int
    lag: int = 0
    stride: int = 1

    def __post_init__(self) -> None:
        if self.lag > self.start or self.stride < 1:
            raise InputError("a steady pace needs lag <= start, and a stride of at least 1")

    def __call__(self, t: int) -> int | None:
        return (t - self.lag) // self.stride if t >= self.start else None


@dataclass(frozen=True, slots=True)
class Ticks:
    """n is the last tick before t. With `only`, the bound holds only where t is itself a tick."""

    only: int = False

    def __call__(self, t: int) -> int | None:
        return next_tick(t) // 2 - 1 if t > 2 else None


@dataclass(frozen=True, slots=True)
class Epochs:
    """The network starts again and again, and epoch k = 0, 1, … has a length L of its own.

    L = first·factor^k + increment·k. The epoch answers at its step stages·L + 1, and lasts
    period·L + pause steps. n is the L of the last epoch that has answered, or of the epoch that
    came `lag` before it, but at least `first`.
    """

    first: int
    stages: int
    period: int
    factor: int = 2
    increment: int = 0
    pause: int = 1
    lag: int = 0

    def __post_init__(self) -> None:
        if min(self.first, self.stages, self.period, self.factor) < 1:
            raise InputError("epochs need a length, stages, a period and a factor of at least 1")

    def __call__(self, t: int) -> int | None:
        candidates = range(t.bit_length() if self.factor > 1 else t)
        answered = bisect_right(candidates, t, key=self._answering_step)
        return self._length(max(0, answered - 1 - self.lag)) if answered else None

    def _length(self, k: int) -> int:
        return int(self.first * self.factor**k + self.increment * k)

    def _answering_step(self, k: int) -> int:
        growth = (self.factor**k - 1) // (self.factor - 1) if self.factor > 1 else k
        earlier = self.first * growth + self.increment * k * (k - 1) // 2
        return self.period * earlier + self.pause * k + self.stages * self._length(k) + 1


Piece = Steady | Ticks | Epochs


class Decay(NamedTuple):
    """base^-n, where the pace gives n."""

    base: Q
    pace: tuple[Piece, ...]

    def exponent(self, t: int) -> int | None:
        n: int | None = t
        for piece in self.pace:
            n = None if n is None else piece(n)
        return n


@dataclass(frozen=True, slots=True)
class ErrorLaw:
    """Σ coefficient·decay(t) + residual. A coefficient of 0 still says when the law begins."""

    terms: tuple[tuple[Decay, Q], ...] = ()
    residual: Q = ZERO
    """The error that the law never gets below."""

    @staticmethod
    def geometric(coefficient: Q, piece: Piece, base: Q | int = 4, residual: Q = ZERO) -> ErrorLaw:
        return ErrorLaw(((Decay(Q(base), (piece,)), coefficient),), residual)

    @staticmethod
    def combine(weighted: Iterable[tuple[Q, ErrorLaw]]) -> ErrorLaw:
        """The error of a weighted sum."""
        terms: dict[Decay, Q] = {}
        residual = ZERO
        for weight, law in weighted:
            residual += abs(weight) * law.residual
            for decay, coefficient in law.terms:
                terms[decay] = terms.get(decay, ZERO) + abs(weight) * coefficient
        return ErrorLaw(tuple(terms.items()), residual)

    @staticmethod
    def worst(laws: Iterable[ErrorLaw]) -> ErrorLaw:
        """A law that is no smaller than any of these."""
        terms: dict[Decay, Q] = {}
        residual = ZERO
        for law in laws:
            residual = max(residual, law.residual)
            for decay, coefficient in law.terms:
                terms[decay] = max(terms.get(decay, ZERO), coefficient)
        return ErrorLaw(tuple(terms.items()), residual)

    def behind(self, piece: Piece) -> ErrorLaw:
        """The law of a network that runs this one on the time that `piece` gives."""
        terms = self.terms or ((Decay(Q(4), ()), ZERO),)
        slower = ((Decay(base, (piece, *pace)), c) for (base, pace), c in terms)
        return ErrorLaw(tuple(slower), self.residual)

    @property
    def ticks_only(self) -> bool:
        """Whether the law holds at the times 2^k - 2 alone."""
        return any(decay.pace[:1] == (Ticks(only=True),) for decay, _ in self.terms)

    def __call__(self, t: int) -> Q | None:
        """The bound at t and after, or None before the law begins. It never grows with t."""
        bound = self.residual
        for decay, coefficient in self.terms:
            if (n := decay.exponent(t)) is None:
                return None
            longest = LONGEST_EXPONENT // (decay.base.numerator - 1).bit_length()
            bound += coefficient / decay.base ** min(n, longest)
        return bound
