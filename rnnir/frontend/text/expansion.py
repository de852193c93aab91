"""From a syntax tree to a polynomial: fold the constants, forecast the size, then expand."""

import math
import operator
from typing import Any

from flint import fmpq_mpoly, fmpq_mpoly_ctx

from rnnir.frontend import limits
from rnnir.frontend.text import functions
from rnnir.frontend.text.numerals import IRRATIONAL_DIGITS, read_number
from rnnir.frontend.text.products import Forecast
from rnnir.frontend.text.spelling import shortened
from rnnir.frontend.text.syntax import Expression, Node
from rnnir.ir import InputError, Polynomial, Q
from rnnir.ir.algebra import precision, to_fmpq
from rnnir.ir.rational import ONE, show
from rnnir.ir.targets.function import BITS

_OVERHEAD_DIGITS = 300  # the memory that Python needs for one term, in digits


def expand(expression: Expression) -> tuple[Polynomial, tuple[str, ...]]:
    """The polynomial, and notes on how it was read."""
    limits.require_within(limits.MAX_VARIABLES, len(expression.variables), "there are {} variables")
    indices = {name: index for index, name in enumerate(expression.variables)}
    folder = _ConstantFolder(expression)
    root = expression.root.fold(folder.fold)
    held = 0.0

    def forecast(node: Node, operands: list[Forecast]) -> Forecast:
        nonlocal held  # all the results that wait for their turn
        try:
            if node.kind == "variable":
                result = Forecast.variable(indices[node.name])
            elif node.kind == "sum":
                result = Forecast.sum(operands)
            else:
                result = _apply(node, operands) if operands else Forecast.constant(node.value)
            held += _memory(result) - sum(map(_memory, operands))
            limits.require_total_digits(held)
        except InputError as error:
            raise expression.refusal(str(error), node) from None
        return result

    def expanded(node: Node, operands: list[fmpq_mpoly]) -> Any:
        if node.kind == "variable":
            return ring.gen(indices[node.name])
        return _apply(node, operands) if operands else ring.constant(to_fmpq(node.value))

    root.fold(forecast)
    ring = fmpq_mpoly_ctx.get(("x", len(indices)))
    polynomial = Polynomial.from_flint(root.fold(expanded), expression.variables)
    return polynomial, (*expression.notes, *folder.notes)


def _memory(forecast: Forecast) -> float:
    return forecast.digits + _OVERHEAD_DIGITS * forecast.terms


def _apply(node: Node, operands: list[Any]) -> Any:
    """A power, a sum or a product. The last two go in pairs, which keeps their parts balanced."""
    if node.kind == "power":
        return operands[0] ** int(node.operands[1].value)
    combine = operator.add if node.kind == "sum" else operator.mul
    while len(operands) > 1:
        operands = [*map(combine, operands[::2], operands[1::2]), *operands[len(operands) & ~1 :]]
    return operands[0]


class _ConstantFolder:
    """Leaves only numbers, variables, sums, products and positive whole powers."""

    def __init__(self, expression: Expression) -> None:
        self.notes: list[str] = []
        self._expression = expression
        self._digits = limits.DigitCount()

    def fold(self, node: Node, operands: list[Node]) -> Node:
        if node.kind in ("number", "variable"):
            return node
        node = Node(node.kind, tuple(operands), name=node.name, start=node.start, end=node.end)
        try:
            if all(operand.kind == "number" for operand in operands):
                return Node("number", value=self._value(node), start=node.start, end=node.end)
            _require_polynomial(node)
        except InputError as error:
            raise self._expression.refusal(str(error), node) from None
        if node.kind == "power" and not operands[1].value:
            return Node("number", value=ONE, start=node.start, end=node.end)
        return node

    def _value(self, node: Node) -> Q:
        values = [operand.value for operand in node.operands]
        if node.kind == "reciprocal":
            return self._power(values[0], -1)
        if node.kind == "power" and values[1].denominator == 1:
            return self._power(values[0], values[1].numerator)
        if node.kind in ("sum", "product"):
            combine = operator.add if node.kind == "sum" else operator.mul
            result = values[0]
            for value in values[1:]:
                result = self._digits.add(combine(result, value))
            return result
        return self._digits.add(self._rounded(node))

    def _power(self, base: Q, exponent: int) -> Q:
        if not base and exponent < 0:
            raise InputError("this divides by zero")
        digits = math.log10(int(max(abs(base.numerator), base.denominator, 2)))
        limits.require_digits(Q(digits) * abs(exponent))
        return self._digits.add(base**exponent)

    def _rounded(self, node: Node) -> Q:
        value = functions.as_function(node).ball_at({})
        if not value.is_finite():
            raise InputError("this is not a finite real number")
        written = shortened(self._expression.text[node.start : node.end]) or node.name or "a root"
        self.notes.append(f"{written} was evaluated to {IRRATIONAL_DIGITS} digits")
        with precision(BITS):
            return read_number(value.mid().str(IRRATIONAL_DIGITS, radius=False))


def _require_polynomial(node: Node) -> None:
    """`node` has a variable in at least one operand."""
    last = node.operands[-1]
    if node.kind == "call":
        reason = f"it takes {node.name} of a variable"
    elif node.kind == "reciprocal":
        reason = "it divides by a variable"
    elif node.kind == "power" and last.kind != "number":
        reason = "it has a variable in an exponent"
    elif node.kind == "power" and (last.value < 0 or last.value.denominator != 1):
        reason = f"it has the exponent {show(last.value)}"
    else:
        return
    raise InputError(
        f"this is not a polynomial: {reason}. "
        "To fit a function, use rnnir.approximate or the command `rnnir approximate`"
    )
