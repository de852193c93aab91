"""From a syntax tree to a polynomial or a quotient: fold constants, forecast the size, expand."""

import math
import operator
from typing import Any, NamedTuple

from flint import fmpq_mpoly, fmpq_mpoly_ctx
from propcache.api import cached_property

from rnnir.frontend import limits
from rnnir.frontend.text import functions
from rnnir.frontend.text.numerals import IRRATIONAL_DIGITS, read_number
from rnnir.frontend.text.products import Forecast
from rnnir.frontend.text.ratios import Ratio, Work
from rnnir.frontend.text.spelling import shortened
from rnnir.frontend.text.syntax import Expression, Node
from rnnir.ir import InputError, Polynomial, Q, Target
from rnnir.ir.algebra import precision, to_fmpq
from rnnir.ir.formula import Formula, Operation
from rnnir.ir.rational import ONE, show
from rnnir.ir.targets.function import BITS

_OVERHEAD_DIGITS = 300  # the memory that Python needs for one term, in digits


class Expansion(NamedTuple):
    target: Target
    """A polynomial, or a quotient in lowest terms."""
    notes: tuple[str, ...]
    """How it was read."""
    formula: Formula | None
    """The expression as typed, where it has brackets or divisions that a strategy could use."""


def expand(expression: Expression) -> Expansion:
    limits.require_within(limits.MAX_VARIABLES, len(expression.variables), "there are {} variables")
    folder, expander = _ConstantFolder(expression), _Expander(expression)
    root = expression.root.fold(folder.fold)
    if folder.divides:
        target = expander.ratio(root).as_target(expression.variables)
    else:
        target = Polynomial.from_flint(expander.polynomial(root), expression.variables)
    formula = _formula(root) if folder.divides or folder.has_brackets else None
    return Expansion(target, (*expression.notes, *folder.notes), formula)


class _Expander:
    """Multiplies out the parts of one expression, after its constants have been folded."""

    def __init__(self, expression: Expression) -> None:
        self._expression, self._work = expression, Work()
        self._indices = {name: index for index, name in enumerate(expression.variables)}
        self._held = 0.0  # the digits of all the results that wait for their turn

    @cached_property
    def _ring(self) -> fmpq_mpoly_ctx:
        return fmpq_mpoly_ctx.get(("x", len(self._indices)))

    def polynomial(self, root: Node) -> fmpq_mpoly:
        """Nothing is expanded until the whole has been forecast."""
        self._work.allow(root.fold(self._forecast))
        return root.fold(self._expanded)

    def ratio(self, root: Node) -> Ratio:
        def as_ratio(part: Node | Ratio) -> Ratio:
            if isinstance(part, Ratio):
                return part
            return Ratio(self.polynomial(part), self._ring.constant(1), self._work)

        def combine(node: Node, operands: list[Node | Ratio]) -> Node | Ratio:
            """A part that divides nowhere stays a node, to be expanded as one polynomial."""
            if not _is_division(node) and all(isinstance(part, Node) for part in operands):
                return node
            ratios = list(map(as_ratio, operands))
            try:
                result: Ratio = _apply(node, ratios)
            except InputError as error:
                raise self._expression.refusal(str(error), node) from None
            return result

        return as_ratio(root.fold(combine))

    def _forecast(self, node: Node, operands: list[Forecast]) -> Forecast:
        try:
            if node.kind == "variable":
                result = Forecast.variable(self._indices[node.name])
            elif node.kind == "sum":
                result = Forecast.sum(operands)
            else:
                result = _apply(node, operands) if operands else Forecast.constant(node.value)
            self._held += _memory(result) - sum(map(_memory, operands))
            limits.require_total_digits(self._held)
        except InputError as error:
            raise self._expression.refusal(str(error), node) from None
        return result

    def _expanded(self, node: Node, operands: list[fmpq_mpoly]) -> Any:
        if node.kind == "variable":
            return self._ring.gen(self._indices[node.name])
        return _apply(node, operands) if operands else self._ring.constant(to_fmpq(node.value))


def _is_division(node: Node) -> bool:
    return node.kind == "power" and node.operands[1].value < 0


def _formula(root: Node) -> Formula:
    operations: list[Operation] = []
    for node in root.walk():
        if node.kind == "power":  # its exponent is the number before it
            operations[-1] = Operation("power", 1, operations[-1].value)
        else:
            assert node.kind in ("number", "variable", "sum", "product")
            operations.append(Operation(node.kind, len(node.operands), node.value, node.name))
    return Formula(tuple(operations))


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
    """Leaves only numbers, variables, sums, products and whole powers other than 0."""

    def __init__(self, expression: Expression) -> None:
        self.notes: list[str] = []
        self.divides = self.has_brackets = False
        self._expression = expression
        self._digits = limits.DigitCount()

    def fold(self, node: Node, operands: list[Node]) -> Node:
        if node.kind in ("number", "variable"):
            return node
        node = Node(node.kind, tuple(operands), name=node.name, start=node.start, end=node.end)
        try:
            if all(operand.kind == "number" for operand in operands):
                return Node("number", value=self._value(node), start=node.start, end=node.end)
            _require_rational(node)
        except InputError as error:
            raise self._expression.refusal(str(error), node) from None
        if node.kind == "power" and not operands[1].value:
            return Node("number", value=ONE, start=node.start, end=node.end)
        if node.kind == "reciprocal":  # 1/a^n is (1/a)^n, whose divisor varies far less
            base, n = operands[0], ONE
            if base.kind == "power":
                base, n = base.operands[0], base.operands[1].value
            node = Node("power", (base, Node("number", value=-n)), start=node.start, end=node.end)
        self.divides |= _is_division(node)
        self.has_brackets |= self._hides_structure(node)
        return node

    def _hides_structure(self, node: Node) -> bool:
        """Whether its brackets could save neurons. Horner's form in one variable cannot."""
        if node.kind == "sum":
            return False
        brackets = [part.kind for part in node.operands if part.kind in ("sum", "product")]
        if node.kind == "power":
            return bool(brackets)
        return "sum" in brackets and len(brackets) + len(self._expression.variables) > 2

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


def _require_rational(node: Node) -> None:
    """`node` has a variable in at least one operand."""
    last = node.operands[-1]
    if node.kind == "call":
        reason = f"it takes {node.name} of a variable"
    elif node.kind == "power" and last.kind != "number":
        reason = "it has a variable in an exponent"
    elif node.kind == "power" and last.value.denominator != 1:
        reason = f"it has the exponent {show(last.value)}"
    else:
        return
    raise InputError(
        f"this is not a polynomial or a quotient of two: {reason}. "
        "To fit a function, use rnnir.approximate or the command `rnnir approximate`"
    )
