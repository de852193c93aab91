"""The operations that a function is made of, on Arb's balls and on its power series.

On a ball, an operation encloses every real value that it takes there. On a series it gives Taylor
coefficients, which are not finite wherever it may fail to be smooth.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from flint import arb, arb_series

Rule = Callable[..., Any]


class Operation(NamedTuple):
    arity: int | None
    """None for any number of operands."""
    on_balls: Rule
    on_series: Rule


def _monotone(f: Rule, lo: float = -math.inf, hi: float = math.inf) -> Rule:
    """From the ball's two ends, so that it may reach past an end of f's domain [lo, hi]."""
    return lambda x: f(max(x.lower(), arb(lo))).union(f(min(x.upper(), arb(hi))))


def _power(x: arb, y: arb) -> arb:
    if 0 not in x or not y > 0:
        return x**y
    if y.is_integer():
        return arb(0).union(x.lower() ** y).union(x.upper() ** y)
    below = (-x.lower()) ** y if y.contains_integer() else arb(0)  # 9/3 is no exact ball
    return below.union(-below).union(x.upper() ** y)


def _series_power(x: arb_series, y: arb_series) -> arb_series:
    if y.length() > 1 or not y[0].is_integer() or not abs(y[0]) < 2**32:
        return (y * x.log()).exp()
    n = int(y[0].fmpz())
    return x**n if n >= 0 else 1 / x**-n


def _flat(f: Rule) -> Rule:
    """The series of a step function, which is constant unless it steps within the ball."""
    return lambda x: arb_series([step] if (step := f(x[0])).is_exact() else [arb.nan()] * 2)


_sign = _flat(lambda x: arb.nan() if 0 in x else x.sgn())
_floor = _flat(lambda x: arb.nan() if x.contains_integer() else x.floor())


def _sinh(x: arb_series) -> arb_series:
    return (x.exp() - (-x).exp()) / 2


def _cosh(x: arb_series) -> arb_series:
    return (x.exp() + (-x).exp()) / 2


def _atan2(y: arb_series, x: arb_series) -> arb_series:
    inverse = 1 / ((x * x + y * y).sqrt() + x)  # flint takes 0/g for 0, even where g has a zero
    return 2 * (y * inverse).atan()


def _either(arity: int | None, rule: Rule) -> Operation:
    return Operation(arity, rule, rule)


PARTIAL = ("sqrt", "pow", "asin", "acos", "acosh")
"""On a ball, these pass over the points where they have no real value. Others give NaN."""

OPERATIONS = {
    "sum": _either(None, lambda first, *others: sum(others, first)),
    "product": _either(None, lambda first, *others: math.prod(others, start=first)),
    "reciprocal": _either(1, lambda x: 1 / x),
    "pow": Operation(2, _power, _series_power),
    "pi": Operation(0, arb.pi, lambda: arb_series([arb.pi()])),
    "e": Operation(0, arb.const_e, lambda: arb_series([arb.const_e()])),
    **{
        name: Operation(1, getattr(arb, name), getattr(arb_series, name))
        for name in ("exp", "log", "sin", "cos", "tan", "atan", "erf", "erfc", "gamma")
    },
    "exp2": _either(1, lambda x: (x * arb(2).log()).exp()),
    "exp10": _either(1, lambda x: (x * arb(10).log()).exp()),
    "expm1": Operation(1, arb.expm1, lambda x: x.exp() - 1),
    "log2": _either(1, lambda x: x.log() / arb(2).log()),
    "log10": _either(1, lambda x: x.log() / arb(10).log()),
    "log1p": Operation(1, arb.log1p, lambda x: (1 + x).log()),
    "sigmoid": _either(1, lambda x: 1 / (1 + (-x).exp())),
    "sqrt": Operation(1, _monotone(arb.sqrt, 0), arb_series.sqrt),
    "cbrt": Operation(
        1,
        _monotone(lambda x: x.sgn() * abs(x).root(3) if x else x),
        lambda x: _sign(x) * ((x * x).log() / 6).exp(),
    ),
    "hypot": Operation(
        2, lambda x, y: _monotone(arb.sqrt, 0)(x * x + y * y), lambda x, y: (x * x + y * y).sqrt()
    ),
    "cot": _either(1, lambda x: x.cos() / x.sin()),
    "sec": _either(1, lambda x: 1 / x.cos()),
    "csc": _either(1, lambda x: 1 / x.sin()),
    "asin": Operation(1, _monotone(arb.asin, -1, 1), arb_series.asin),
    "acos": Operation(1, _monotone(arb.acos, -1, 1), arb_series.acos),
    "atan2": Operation(2, arb.atan2, _atan2),
    "sinh": Operation(1, arb.sinh, _sinh),
    "cosh": Operation(1, arb.cosh, _cosh),
    "tanh": Operation(1, arb.tanh, lambda x: 1 - 2 / ((2 * x).exp() + 1)),
    "coth": Operation(1, arb.coth, lambda x: 1 + 2 / ((2 * x).exp() - 1)),
    "sech": Operation(1, arb.sech, lambda x: 1 / _cosh(x)),
    "asinh": Operation(1, arb.asinh, lambda x: (x + (x * x + 1).sqrt()).log()),
    "acosh": Operation(1, _monotone(arb.acosh, 1), lambda x: (x + (x * x - 1).sqrt()).log()),
    "atanh": Operation(1, arb.atanh, lambda x: ((1 + x) / (1 - x)).log() / 2),
    "abs": Operation(1, abs, lambda x: _sign(x) * x),
    "sign": Operation(1, arb.sgn, _sign),
    "floor": Operation(1, arb.floor, _floor),
    "ceil": Operation(1, arb.ceil, lambda x: _floor(x) + 1),
    "max": Operation(2, arb.max, lambda x, y: (x + y + _sign(x - y) * (x - y)) / 2),
    "min": Operation(2, arb.min, lambda x, y: (x + y - _sign(x - y) * (x - y)) / 2),
}
