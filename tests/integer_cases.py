"""Targets for `quantize`, each with its exact value, and the recipe as the manual prints it."""

import re
from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np
from support import horner, random_chebyshev

import rnnir

ROOT = Path(__file__).parent.parent
_TYPE_J = ["0", "5.0381187815e-2", "3.047583693e-5", "-8.568106572e-8", "1.3228195295e-10"]
_TYPE_J += ["-1.7052958337e-13", "2.0948090697e-16", "-1.2538395336e-19", "1.5631725697e-23"]
_DENSE = [Fraction(c) for c in random_chebyshev(8).convert(kind=np.polynomial.Polynomial).coef]
_THIRD = Fraction(1, 3)


def _polynomial(c, domain=(-1, 1), strategy=None):
    return c, domain, strategy, lambda x: horner(c, x)


def _steps(x):
    return -1 if x < 0 else x**3 if x < _THIRD else 1 - x


CASES = {  # source, domain, strategy, exact value
    "zero": _polynomial([0]),
    "constant": _polynomial(["1/3"]),
    "line": _polynomial(["1/7", -3], (2, 5)),
    "parabola": _polynomial([1, -1, "2/3"], (0, 3)),
    "tiny": _polynomial([0, "1e-200", 0, "-3e-200"]),
    "huge": _polynomial([0, "1e200", 0, "-3e200"]),
    "thermocouple": _polynomial(_TYPE_J, (-210, 760)),
    "staged": _polynomial(_DENSE, strategy="staged"),
    "fold": _polynomial(_DENSE, strategy="fold"),
    "kink": (
        rnnir.Piecewise([-1, "1/3", 1], ["1/3 - x", "x - 1/3"]),
        (-1, 1),
        None,
        lambda x: abs(x - _THIRD),
    ),
    "jump": (rnnir.Piecewise([-1, 0, "1/3", 1], ["-1", "x^3", "1 - x"]), (-1, 1), None, _steps),
    "one code": (
        rnnir.Piecewise(
            [-1, "0.499", "0.4999", "0.5001", 1], ["0", "5", "1 + 1e18(x - 1/2)^3", "x^2/4"]
        ),
        (-1, 1),
        None,
        lambda x: 0 if x < 0.5 else 1 if x == 0.5 else x**2 / 4,
    ),
}


@cache
def quantized(name, bits):
    source, domain, strategy, _ = CASES[name]
    return rnnir.quantize(source, domain, bits=bits, strategy=strategy)


def codes_of(small):
    return range(-(2 ** (small.bits - 1)), 2 ** (small.bits - 1))


def true_error(small, domain, f):
    """In last places, exactly, on every code."""
    (lo, hi), codes = map(Fraction, domain), codes_of(small)
    x = (lo + (hi - lo) * Fraction(n, len(codes)) for n in range(len(codes)))
    wanted = (f(point) / Fraction(small.last_place) for point in x)
    return max(abs(Y - y) for Y, y in zip(small.run(codes).tolist(), wanted, strict=True))


def _recipe():
    page, names = (ROOT / "docs/integers.md").read_text(encoding="utf-8"), {}
    exec(re.search(r"```python\n(import json.*?)\nwith open", page, re.DOTALL)[1], names)
    return names["run"]


recipe = _recipe()
