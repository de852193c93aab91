"""An expression in elementary functions, whose values Arb encloses."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from flint import arb, arb_series

from rnnir.ir.algebra import from_fmpq, precision, to_ball, to_fmpq
from rnnir.ir.elementary import OPERATIONS
from rnnir.ir.errors import InputError
from rnnir.ir.notation import read_form, read_rational
from rnnir.ir.rational import ZERO, Interval, Q
from rnnir.ir.targets.base import Clause, Notation, Point, Sides, Target

T = TypeVar("T")

BITS = 320
_GOOD_BITS = 200
_MOST_BITS = 4096  # enough for (1 - cos(x))/x^2 at any float next to 0
_LARGEST_EXPONENT = 2**19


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

    def taylor(self, side: Interval, terms: int, bits: int = BITS) -> list[arb]:
        """In one variable: balls that hold f⁽ᵏ⁾(x)/k! for every x of the side, for k < terms.

        They are all NaN where f may fail to be smooth there.
        """
        with precision(bits, max(terms, 2)), suppress(ValueError, ZeroDivisionError):
            x = arb_series([to_ball(side), 1])
            series = self._fold(
                lambda c: arb_series([to_fmpq(c)]),
                lambda _: x,
                lambda name, operands: OPERATIONS[name].on_series(*operands),
            )
            if series.prec >= terms and all(c.is_finite() for c in series.coeffs()):
                return [series[k] for k in range(terms)]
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


def _interval(ball: arb) -> Interval | None:
    """None unless the ball is finite. A number with a vast exponent is never written out."""
    with precision(BITS):
        vast = arb(2) ** _LARGEST_EXPONENT
        if not abs(ball) < vast:
            return None
        if abs(ball) < 1 / vast:
            return Interval.symmetric(ZERO if ball.is_zero() else Q(2) ** -_LARGEST_EXPONENT)
        return Interval(from_fmpq(ball.lower().fmpq()), from_fmpq(ball.upper().fmpq()))
