"""The functions and constants that an expression may name, and their values by mpmath."""

from collections.abc import Callable
from functools import cache
from typing import Any

from rnnir.frontend.text.syntax import Node

PRECISION = 320  # bits: enough for (1 - cos(x))/x^2 and the like to survive next to 0
_ARGUMENT_BITS = 3400  # mpmath's time grows with an argument's exponent, so it ends at 1e±1000

_CIRCULAR = ("sin", "cos", "tan", "cot", "sec", "csc", "sinh", "cosh", "tanh", "coth", "sech")
_INVERTIBLE = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
_ALIASES = {
    **{f"arc{name}": f"a{name}" for name in _INVERTIBLE},
    **{f"{name}f": name for name in (*_INVERTIBLE, "exp", "exp2", "log", "log2", "sqrt", "pow")},
    "arctan2": "atan2",
    "ln": "log",
    "log_2": "log2",
    "log_10": "log10",
    "fabs": "abs",
    "power": "pow",
    "maximum": "max",
    "minimum": "min",
    "ceiling": "ceil",
}
ARITIES = {
    **dict.fromkeys(_CIRCULAR, 1),
    **{f"a{name}": 1 for name in _INVERTIBLE},
    **dict.fromkeys(("exp", "exp2", "exp10", "expm1", "log", "log2", "log10", "log1p"), 1),
    **dict.fromkeys(("sqrt", "cbrt"), 1),
    **dict.fromkeys(("abs", "sign", "floor", "ceil", "erf", "erfc", "gamma", "sigmoid"), 1),
    **dict.fromkeys(("pow", "max", "min", "atan2", "hypot"), 2),
    **dict.fromkeys(("pi", "e"), 0),
}


def function_named(word: str) -> str | None:
    """The key in ARITIES of a word such as Sin, arctan or ln."""
    name = _ALIASES.get(word.lower(), word.lower())
    return name if name in ARITIES else None


@cache
def context() -> Any:
    """A context of our own, so that the user's mpmath precision neither matters nor changes."""
    import mpmath

    result = mpmath.MPContext()
    result.prec = PRECISION
    return result


def as_function(root: Node) -> Callable[[float], Any]:
    """The expression as a function of its one variable: NaN where it has no finite real value."""
    mp = context()
    program = [(node, _operation(node), len(node.operands)) for node in root.walk()]

    def value_at(x: float) -> Any:
        stack: list[Any] = []
        for node, operation, count in program:
            first = len(stack) - count
            try:
                value = mp.mpf(x) if node.kind == "variable" else operation(*stack[first:])
            except (ArithmeticError, ValueError):
                return mp.nan
            if not isinstance(value, mp.mpf) or not mp.isfinite(value):
                return mp.nan
            stack[first:] = [value]
        return stack[0]

    return value_at


def _operation(node: Node) -> Callable[..., Any]:
    mp = context()
    if node.kind in ("number", "variable"):
        value = mp.mpf(node.value.numerator) / node.value.denominator
        return lambda: value
    operations: dict[str, Callable[..., Any]] = {
        "sum": lambda first, *others: sum(others, first),
        "product": lambda *factors: mp.fprod(factors),
        "reciprocal": lambda x: 1 / x,
        "abs": abs,
        "max": max,
        "min": min,
        "exp2": lambda x: mp.power(2, _tamed(x)),
        "exp10": lambda x: mp.power(10, _tamed(x)),
        "log2": lambda x: mp.log(x, 2),
        "cbrt": lambda x: mp.sign(x) * mp.cbrt(abs(x)),
        "pi": lambda: +mp.pi,
        "e": lambda: +mp.e,
    }
    name = node.name or node.kind
    if name in operations:
        return operations[name]
    function = getattr(mp, name)
    return lambda *arguments: function(*map(_tamed, arguments))


def _tamed(argument: Any) -> Any:
    bits = context().mag(argument)
    if bits > _ARGUMENT_BITS:
        raise OverflowError
    return argument if bits > -_ARGUMENT_BITS else context().zero
