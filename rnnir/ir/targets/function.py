"""An expression in elementary functions, whose values Arb encloses."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import singledispatch
from itertools import pairwise
from typing import NamedTuple, TypeVar

from flint import arb, arb_series

from rnnir.ir.algebra import from_fmpq, precision, to_ball, to_fmpq
from rnnir.ir.elementary import OPERATIONS, PARTIAL
from rnnir.ir.errors import InputError
from rnnir.ir.notation import read_form, read_rational
from rnnir.ir.rational import ZERO, Interval, Q
from rnnir.ir.targets.base import Clause, Notation, Point, Sides, Target

T = TypeVar("T")

BITS = 320
_GOOD_BITS = 200
_MOST_BITS = 4096  # enough for (1 - cos(x))/x^2 at any float next to 0
_LARGEST_EXPONENT = 2**19
_MOST_CANCELLED = 8

_Both = tuple[arb_series, arb_series]
"""Taylor's series at a point, and on an interval that holds it."""


class Call(NamedTuple):
    name: str
    operands: int


@dataclass(frozen=True, repr=False)
class Function(Target):
    """`program` is the expression in postfix order: numbers, variables' names and calls."""

    keyword = "function"
    is_expanded = False
    program: tuple[Q | str | Call, ...]

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(sorted({step for step in self.program if isinstance(step, str)}))

    @property
    def degree(self) -> int:
        return 64

    def ball_at(self, point: Point) -> arb:
        """The value to 200 bits, from up to 4,096. It is NaN where no real one is found."""
        for bits in (BITS, _MOST_BITS):
            with precision(bits):
                value = self._on_balls({name: arb(to_fmpq(x)) for name, x in point.items()})
            if value.is_finite() and value.rel_accuracy_bits() >= _GOOD_BITS:
                return value
        if value.is_finite() and value.rel_one_accuracy_bits() >= _GOOD_BITS:
            return arb(0) if 0 in value else value
        return arb.nan()

    def value_at(self, point: Point) -> Q:
        """The middle of `ball_at`."""
        if (enclosure := _interval(self.ball_at(point))) is None:
            raise InputError(f"{self} has no finite real value here")
        return enclosure.centre

    def range_on(self, box: Sides) -> Interval | None:
        """Points of the box where it has no real value, as sqrt below 0, may be passed over."""
        with precision(BITS):
            return _interval(self._on_balls({name: to_ball(side) for name, side in box.items()}))

    def has_value_or_limit(self, x: Q) -> bool:
        point = Interval.point(x)
        is_finite = self.range_on(dict.fromkeys(self.variables, point)) is not None
        return is_finite or self.taylor_through(x, point, 2)[0].is_finite()

    def may_pass_over(self, side: Interval) -> bool:
        """False if a finite enclosure of any part of the side shows that f is real on that part."""
        is_partial = any(
            isinstance(step, Call) and step.name in PARTIAL and not _is_whole_power(before, step)
            for before, step in pairwise(self.program)
        )
        return is_partial and not self.taylor(side, 1)[0].is_finite()

    def taylor(self, side: Interval, terms: int, bits: int = BITS) -> list[arb]:
        """In one variable: balls that hold f⁽ᵏ⁾(x)/k! for every x of the side, for k < terms.

        They are all NaN where f may fail to be smooth there.
        """
        with precision(bits, max(terms, 2)), suppress(ValueError, ZeroDivisionError):
            x = arb_series([to_ball(side), 1])
            series = self._fold(
                lambda c: arb_series([to_fmpq(c)]),
                lambda _: x,
                _on_series,
            )
            if series.prec >= terms:
                return [series[k] for k in range(terms)]
        return [arb.nan()] * terms

    def taylor_through(self, point: Q, side: Interval, terms: int) -> list[arb]:
        """Balls b_k such that f(x) lies in Σ b_k·(x - point)^k on a side that holds the point.

        A zero that a numerator and its denominator share there is cancelled, as in sin(x)/x, so
        b_0 is f's limit. They are all NaN if f is still not smooth.
        """
        with precision(BITS, terms + _MOST_CANCELLED), suppress(ValueError, ZeroDivisionError):
            x = arb_series([to_fmpq(point), 1]), arb_series([to_ball(side), 1])
            one = arb_series([1]), arb_series([1])

            def call(name: str, operands: Sequence[tuple[_Both, _Both]]) -> tuple[_Both, _Both]:
                if name == "reciprocal":
                    return operands[0][::-1]
                if name == "product":
                    tops, bottoms = zip(*operands, strict=True)
                    return _on_both(name, *tops), _on_both(name, *bottoms)
                values = [_cancelled(*fraction) for fraction in operands]
                if name == "pow" and values[1][0][0] < 0:
                    return one, _on_both(name, values[0], (-values[1][0], -values[1][1]))
                return _on_both(name, *values), one

            at_point, on_side = _cancelled(
                *self._fold(
                    lambda c: ((arb_series([to_fmpq(c)]),) * 2, one), lambda _: (x, one), call
                )
            )
            if min(at_point.prec, on_side.prec) >= terms:
                return [*(at_point[k] for k in range(terms - 1)), on_side[terms - 1]]
        return [arb.nan()] * terms

    def rename(self, names: Mapping[str, str]) -> Function:
        return Function(tuple(names[s] if isinstance(s, str) else s for s in self.program))

    def clauses(self, notation: Notation) -> Iterator[Clause]:
        def call(name: str, operands: Sequence[str]) -> str:
            if joint := {"sum": " + ", "product": notation.times}.get(name):
                return f"({joint.join(operands)})"
            if name == "reciprocal":
                return f"(1/({operands[0]}))"
            return notation.function.format(name) + f"({', '.join(operands)})" * bool(operands)

        yield Clause(self._fold(lambda c: f"({notation.number(c)})", notation.variable, call))

    def lines(self) -> Iterator[str]:
        words = (f"{s.name}:{s.operands}" if isinstance(s, Call) else str(s) for s in self.program)
        yield f"function {' '.join(words)}"

    @classmethod
    def read(cls, rest: str, lines: Iterator[str]) -> Function:
        program: list[Q | str | Call] = []
        depth = 0
        for word in rest.split():
            if ":" in word:
                name, digits = read_form(r"(\w+):([0-9]{1,9})", word, "OPERATION:OPERANDS")
                count, arity = int(digits), OPERATIONS[name].arity if name in OPERATIONS else -1
                if count > depth or count != (max(count, 1) if arity is None else arity):
                    raise InputError(f"{word[:40]!r} is no operation on what comes before it")
                program.append(Call(name, count))
                depth -= count
            else:
                program.append(word if word.startswith("$") else read_rational(word))
            depth += 1
        if depth != 1:
            raise InputError("a function must be one expression, in postfix order")
        return cls(tuple(program))

    def _on_balls(self, balls: Mapping[str, arb]) -> arb:
        def call(name: str, operands: Sequence[arb]) -> arb:
            is_defined = all(operand.is_finite() for operand in operands)
            return OPERATIONS[name].on_balls(*operands) if is_defined else arb.nan()

        return self._fold(lambda c: arb(to_fmpq(c)), balls.__getitem__, call)

    def _fold(
        self,
        number: Callable[[Q], T],
        variable: Callable[[str], T],
        call: Callable[[str, Sequence[T]], T],
    ) -> T:
        stack: list[T] = []
        for step in self.program:
            if isinstance(step, Call):
                first = len(stack) - step.operands
                stack[first:] = [call(step.name, stack[first:])]
            else:
                stack.append(variable(step) if isinstance(step, str) else number(step))
        return stack[0]


@singledispatch
def function_of(target: Target) -> Function | None:
    """Its expression, if the certifier is to take it as a function and not by its pieces."""
    return None


@function_of.register
def _(target: Function) -> Function:
    return target


def _is_whole_power(exponent: Q | str | Call, step: Call) -> bool:
    return step.name == "pow" and not isinstance(exponent, str | Call) and exponent.denominator == 1


def _on_series(name: str, operands: Sequence[arb_series]) -> arb_series:
    """Raises at once where it may fail to be smooth, since a later step could hide a NaN.

    It keeps no more terms than its operands have: flint reads the terms past those as 0.
    """
    series: arb_series = OPERATIONS[name].on_series(*operands)
    if not all(c.is_finite() for c in series.coeffs()):
        raise ValueError(f"{name} may not be smooth")
    known = min((operand.prec for operand in operands), default=series.prec)
    return series if series.prec <= known else arb_series(series.coeffs()[:known], known)


def _on_both(name: str, *operands: _Both) -> _Both:
    at_point, on_side = (_on_series(name, [both[i] for both in operands]) for i in (0, 1))
    return at_point, on_side


def _cancelled(top: _Both, bottom: _Both) -> _Both:
    """top/bottom, with each divided by (x - point)^n first, where both have n zeros at the point.

    The k-th coefficient of g/(x - point)^n is a divided difference of g, and so equals g's
    coefficient n + k somewhere between.
    """
    n, most = 0, min(_MOST_CANCELLED, *(g.prec - 1 for g in (*top, *bottom)))
    while n < most and top[0][n].is_zero() and bottom[0][n].is_zero():
        n += 1
    a, a_on_side, b, b_on_side = (arb_series(g.coeffs()[n:], g.prec - n) for g in (*top, *bottom))
    return _on_both("product", (a, a_on_side), _on_both("reciprocal", (b, b_on_side)))


def _interval(ball: arb) -> Interval | None:
    """None unless the ball is finite. A number with a vast exponent is never written out."""
    with precision(BITS):
        vast = arb(2) ** _LARGEST_EXPONENT
        if not abs(ball) < vast:
            return None
        if abs(ball) < 1 / vast:
            return Interval.symmetric(ZERO if ball.is_zero() else Q(2) ** -_LARGEST_EXPONENT)
        return Interval(from_fmpq(ball.lower().fmpq()), from_fmpq(ball.upper().fmpq()))
