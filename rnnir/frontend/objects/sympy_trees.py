"""sympy's expressions as our syntax tree. They are only inspected, so sympy is never imported."""

from typing import Any

from rnnir.frontend import limits
from rnnir.frontend.objects.classes import class_among
from rnnir.frontend.text.functions import ARITIES, function_named
from rnnir.frontend.text.numerals import IRRATIONAL_DIGITS, read_number
from rnnir.frontend.text.spelling import quoted
from rnnir.frontend.text.syntax import Expression, Kind, Node, fold
from rnnir.ir import InputError

_KINDS: dict[str, Kind] = {"Add": "sum", "Mul": "product", "Pow": "power"}
_UNEVALUATED = ("Derivative", "Integral", "Sum", "Product")
_REFUSED = dict.fromkeys(_UNEVALUATED, "sympy's {} is not evaluated yet: call .doit()") | {
    "Order": "this series ends in an O(...) term: drop that with .removeO()",
    "Piecewise": "sympy's Piecewise is not read: use rnnir.Piecewise(breakpoints, pieces)",
    "AppliedUndef": "the function {!r} is undefined: substitute its formula",
    "Lambda": "this is sympy's Lambda: pass its .expr",
}


def is_sympy(value: object) -> bool:
    is_theirs = class_among(value, "sympy", ("Basic", "PolyElement", "FracElement"))
    is_matrix_or_class = hasattr(value, "shape") or isinstance(value, type)
    return is_theirs is not None and hasattr(value, "as_expr") and not is_matrix_or_class


def read_sympy(value: Any, most_nodes: int) -> Expression:
    """An expression, a Poly, or an element of a polynomial ring."""
    field = getattr(getattr(value, "ring", value), "domain", None)
    if getattr(field, "is_FiniteField", False):
        raise InputError("this polynomial is over a finite field, not over the real numbers")
    symbols: dict[str, Any] = {}
    notes: dict[str, None] = {}
    count = 0

    def convert(part: Any, operands: list[Node]) -> Node:
        nonlocal count
        count += 1
        limits.require_within(most_nodes, count, "the expression has at least {} parts")
        if part.is_Symbol:
            if symbols.setdefault(part.name, part) != part:
                raise InputError(f"two different symbols are named {quoted(part.name)}")
            return Node("variable", name=part.name)
        node = _operation(part, tuple(operands))
        if node.kind == "number" and not (part.is_Rational or part.is_Float):
            notes[f"{part} was evaluated to {IRRATIONAL_DIGITS} digits"] = None
        return node

    root = fold(value.as_expr(), _operands, convert)
    generators = [g.name for g in getattr(value, "gens", ()) if getattr(g, "is_Symbol", False)]
    variables = tuple(dict.fromkeys([*generators, *sorted(symbols)]))
    return Expression(root, variables, notes=tuple(notes))


def name_of_sympy(value: Any) -> str:
    """Its text, which says so where it is not the very function that `read_sympy` reads."""
    numbers = [part for part in value.as_expr().atoms() if part.is_number]
    if any(part.is_NumberSymbol and not _operation_named(part) for part in numbers):
        return f"{value} (constants rounded)"
    is_exact = all(read_number(str(c)) == read_number(c) for c in numbers if c.is_Float)
    return str(value) if is_exact else f"{value} (shown rounded)"


def _operation_named(part: Any) -> str | None:
    title = type(part).__name__
    return "e" if title == "Exp1" else function_named(title)


def _operands(part: Any) -> Any:
    if name := class_among(part, "sympy", _REFUSED):
        raise InputError(_REFUSED[name].format(type(part).__name__))
    return part.args


def _operation(part: Any, operands: tuple[Node, ...]) -> Node:
    title, name = type(part).__name__, _operation_named(part)
    if title in _KINDS:
        return Node(_KINDS[title], operands)
    if name and ARITIES[name] == len(operands):
        return Node("call", operands, name=name)
    if not operands:
        return Node("number", value=read_number(part))
    raise InputError(
        f"sympy's {title} is not part of a polynomial: expand it, or fit the function by passing "
        "sympy.lambdify's result to rnnir.approximate"
    )
