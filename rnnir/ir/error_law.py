"""Proved error bounds as functions of time.

Every construction here gains a factor of 4 with each turn of some inner loop, so every bound has
the form Σ coefficient·4^-n. A *pace* turns the network's time t into that n. It is a sequence of
rules, applied in order. A rule answers None while nothing is promised yet.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

from rnnir.ir.rational import ZERO, Q, total

LONGEST_EXPONENT = 2**15
"""4^-n is taken no smaller than at this n, which keeps it a bound and keeps it cheap."""


def next_tick(t: int) -> int:
    """The first time from t on at which the paper's clock ticks: 2^k - 2, with k ≥ 2."""
    return (1 << max(2, (t + 1).bit_length())) - 2


@dataclass(frozen=True, slots=True)
class From:
    """Every step counts, from step `start` on."""

    keyword: ClassVar = "from"
    start: int

    def __call__(self, t: int) -> int | None:
        return t if t >= self.start else None


@dataclass(frozen=True, slots=True)
class Delayed:
    """The output passes through one more neuron."""

    keyword: ClassVar = "delayed"

    def __call__(self, t: int) -> int | None:
        return t - 1 if t else None


@dataclass(frozen=True, slots=True)
class Held:
    """Lemma 31: the output is the one from the last tick before t."""

    keyword: ClassVar[str] = "held"

    def __call__(self, t: int) -> int | None:
        return next_tick(t) // 2 - 1 if t > 2 else None


@dataclass(frozen=True, slots=True)
class Composed(Held):
    """Theorem 15: at a tick, and only then, each operand has run as far as the tick before."""

    keyword: ClassVar[str] = "composed"


@dataclass(frozen=True, slots=True)
class Epochs:
    """The staged schedule: n is the stage length of the last epoch that has answered.

    An epoch answers after `stages` stages and ends after `period`; then the length doubles.
    """

    keyword: ClassVar = "epochs"
    length: int
    stages: int
    period: int

    def __call__(self, t: int) -> int | None:
        start, length, answered = 0, self.length, None
        while start + self.stages * length + 1 <= t:
            start, length, answered = start + self.period * length + 1, 2 * length, length
        return answered


@dataclass(frozen=True, slots=True)
class Rounds:
    """The serial schedule: epoch e has `count` rounds of e·`length` steps, and two steps more.

    n is the round length of the epoch before the last that has answered, or else of the first.
    """

    keyword: ClassVar = "rounds"
    length: int
    count: int

    def __call__(self, t: int) -> int | None:
        def answer(epoch: int) -> int:
            return self.count * self.length * epoch * (epoch + 1) // 2 + 2 * epoch - 1

        answered = bisect_right(range(1, t + 2), t, key=answer)
        return self.length * max(1, answered - 1) if answered else None


@dataclass(frozen=True, slots=True)
class Pairs:
    """Every second step counts, from step `start` on."""

    keyword: ClassVar = "pairs"
    start: int

    def __call__(self, t: int) -> int | None:
        return (t - self.start) // 2 if t >= self.start else None


@dataclass(frozen=True, slots=True)
class Residual:
    """No step counts: the term stays for ever."""

    keyword: ClassVar = "residual"

    def __call__(self, t: int) -> int:
        return 0


Rule = From | Delayed | Held | Composed | Epochs | Rounds | Pairs | Residual
"""Each has a `keyword`, which stands for it in the IR text and so in saved files."""
Pace = tuple[Rule, ...]


@dataclass(frozen=True, slots=True)
class ErrorLaw:
    """Σ coefficient·4^-pace(t). A term with coefficient 0 still says when the law begins."""

    terms: tuple[tuple[Pace, Q], ...] = ()

    @staticmethod
    def geometric(coefficient: Q, rule: Rule) -> ErrorLaw:
        return ErrorLaw((((rule,), coefficient),))

    @staticmethod
    def halving(coefficient: Q, start: int, residual: Q) -> ErrorLaw:
        """coefficient·2^(start - t) + residual, from a step `start` ≥ 1 on.

        In powers of 4, that is 2^-s = (4^-⌊s/2⌋ + 2·4^-⌊(s + 1)/2⌋)/3.
        """
        third = coefficient / 3
        early, late, never = (Pairs(start - 1),), (Pairs(start),), (Residual(),)
        return ErrorLaw(((late, third), (early, 2 * third), (never, residual)))

    @staticmethod
    def combine(weighted: Iterable[tuple[Q, ErrorLaw]]) -> ErrorLaw:
        """The error of a weighted sum."""
        terms: dict[Pace, Q] = {}
        for weight, law in weighted:
            for pace, coefficient in law.terms:
                terms[pace] = terms.get(pace, ZERO) + abs(weight) * coefficient
        return ErrorLaw(tuple(terms.items()))

    @staticmethod
    def worst(laws: Iterable[ErrorLaw]) -> ErrorLaw:
        """A law that is no smaller than any of these."""
        terms: dict[Pace, Q] = {}
        for law in laws:
            for pace, coefficient in law.terms:
                terms[pace] = max(terms.get(pace, ZERO), coefficient)
        return ErrorLaw(tuple(terms.items()))

    def behind(self, rule: Rule) -> ErrorLaw:
        """The law of a network that runs this one on the time that `rule` gives."""
        terms = self.terms or (((), ZERO),)
        return ErrorLaw(tuple(((rule, *pace), coefficient) for pace, coefficient in terms))

    @property
    def ticks_only(self) -> bool:
        """Whether the law holds at the times 2^k - 2 alone."""
        return any(pace[:1] == (Composed(),) for pace, _ in self.terms)

    @property
    def residual(self) -> Q:
        """The error that the law never gets below."""
        return total(coefficient for pace, coefficient in self.terms if Residual() in pace)

    def __call__(self, t: int) -> Q | None:
        """The bound at t and after, or None before the law begins. It never grows with t."""
        bound = ZERO
        for pace, coefficient in self.terms:
            n = t
            for rule in pace:
                if (inner := rule(n)) is None:
                    return None
                n = inner
            bound += coefficient / Q(4) ** min(n, LONGEST_EXPONENT)
        return bound
