"""Single numbers, exactly: floats at their binary value, and decimal text as it is written."""

import math
import numbers
import re
import unicodedata
from decimal import Decimal
from typing import Any

from rnnir.frontend import limits
from rnnir.frontend.text.spelling import FRACTIONS, ON_THE_LINE, SUPERSCRIPTS, plain, quoted
from rnnir.ir import InputError, Q
from rnnir.ir.rational import show

IRRATIONAL_DIGITS = 40

_DIGITS = r"[0-9]+(?:_[0-9]+)*"
NUMERAL = rf"""(?:
    0[xX] (?=\.?[0-9a-fA-F]) [0-9a-fA-F]* (?:\.[0-9a-fA-F]*)? [pP][-+]?[0-9]+
  | [0-9]*[{FRACTIONS}]
  | (?: {_DIGITS} \. (?:{_DIGITS})? | \.{_DIGITS} )
    (?: `[0-9.]* )?                             # Mathematica's precision
    (?: (?:[eEdD]|\*\^) [-+]?[0-9]+ )?
    (?: _[A-Za-z0-9_]+ )?                       # Fortran's kind
  | {_DIGITS} (?: (?:[eEdD]|\*\^) [-+]?[0-9]+ )?
)"""
"""A number without a sign, as a pattern for re.VERBOSE."""

LETTERED = r"""(?:
    (?P<bare> 0[xX] [0-9a-fA-F]* (?:\.[0-9a-fA-F]*)? (?<![xX]) (?<![xX]\.) [pP][-+]?[0-9]+
      | (?: [0-9]+\.[0-9]* | \.[0-9]+ | [0-9]+(?=[eE]) ) (?:[eE][-+]?[0-9]+)? ) (?P<suffix>[fFL])
  | (?P<mantissa>[0-9]+) b (?P<twos>-?[0-9]+)
)"""
"""C's 1.5f and Sollya's 3b-2, which is 3/4. In an expression, the letter may be a variable."""

_NUMBER = re.compile(
    rf"""(?P<sign>[-+]?) \s* (?: (?P<numeral>{NUMERAL}) | {LETTERED} )
    (?: \s*/\s* (?P<divisor>{NUMERAL})
      | \s*[*x]\s*10 (?P<scale> (?:\^|\*\*)[-+]?[0-9]+ | [⁺⁻]?[{SUPERSCRIPTS[:10]}]+ ) )?""",
    re.VERBOSE,
)
_PRECISION_OR_KIND = re.compile(r"`[0-9.]*|_(?:[sdqw]p|real[0-9]+)$|(?<=\.)_(?:4|8|16)$")
_IN_THREES = re.compile(r"[0-9]*(?:_[0-9]{3})*(?:\.[0-9]*(?:(?:_[0-9]{3})+(?:_[0-9]{1,2})?)?)?")
NOT_FINITE = re.compile(r"[-+]?(?:s?nan|inf|infty|infinity|∞)", re.IGNORECASE)


def is_number_text(text: str, lettered: bool = True) -> bool:
    match = _NUMBER.fullmatch(plain(text).strip())
    return match is not None and (lettered or match["numeral"] is not None)


def read_number(value: object) -> Q:
    """Any real scalar that a user may pass, or its text."""
    number = _from_text(value) if isinstance(value, str) else _from_object(value)
    limits.require_digits(limits.digits_of(number))
    return number


def _from_object(value: Any) -> Q:
    if isinstance(value, bool):
        raise InputError(f"{value} is a truth value, not a number")
    if isinstance(value, Decimal):
        return _from_text(str(value))
    if hasattr(value, "__index__") and isinstance(value, numbers.Integral):
        return Q(int(value))
    if hasattr(value, "_mpf_"):  # the binary floats of mpmath, gmpy2 and sympy
        negative, mantissa, exponent, _ = value._mpf_
        if not mantissa and not math.isfinite(value):
            raise _not_finite(value)
        return _scaled(Q(-mantissa if negative else mantissa), 2, exponent if mantissa else 0)
    if hasattr(value, "as_integer_ratio"):
        try:
            return Q(*value.as_integer_ratio())
        except (ValueError, OverflowError):
            raise _not_finite(value) from None
    if getattr(value, "is_Rational", False):
        return Q(value.p, value.q)
    if getattr(value, "is_number", False) and value.is_real:  # such as sympy.sqrt(2)
        return _from_text(str(value.evalf(IRRATIONAL_DIGITS)))
    is_array_scalar = getattr(value, "shape", None) == () and not getattr(value, "mask", False)
    if is_array_scalar and type(value.item()) is not type(value):
        return read_number(value.item())
    if isinstance(value, complex):
        raise InputError(f"{value} is complex, and only real numbers are supported")
    raise InputError(f"{quoted(value)} is not a finite real number")


def _from_text(text: str) -> Q:
    limits.require_within(2 * limits.MAX_DIGITS, len(text), "a number has {} characters")
    spelled = plain(text).strip()
    match = _NUMBER.fullmatch(spelled)
    if match is None:
        if NOT_FINITE.fullmatch(spelled):
            raise _not_finite(text)
        advice = ": write a decimal point, and no separator of thousands" if "," in text else ""
        raise InputError(f"{quoted(text)} is not a number{advice}")
    value = _numeral(match["numeral"] or match["bare"] or match["mantissa"])
    if match["twos"]:
        value = _scaled(value, 2, _integer(match["twos"]))
    if match["divisor"]:
        divisor = _numeral(match["divisor"])
        if not divisor:
            raise InputError(f"{quoted(text)} divides by zero")
        value /= divisor
    if match["scale"]:
        value = _scaled(value, 10, _integer(match["scale"].translate(ON_THE_LINE).lstrip("^*")))
    return -value if match["sign"] == "-" else value


def _numeral(text: str) -> Q:
    if text[-1] in FRACTIONS:
        return _integer(text[:-1]) + Q(unicodedata.normalize("NFKC", text[-1]).replace("⁄", "/"))
    written, text = text, _PRECISION_OR_KIND.sub("", text.lower())
    if text.startswith("0x"):
        mantissa, _, exponent = text[2:].partition("p")
        whole, _, fraction = mantissa.partition(".")
        return _scaled(Q(int(whole + fraction, 16)), 2, _integer(exponent) - 4 * len(fraction))
    mantissa, _, exponent = text.replace("d", "e").replace("*^", "e").partition("e")
    if "_" in exponent or not _IN_THREES.fullmatch(mantissa):
        raise InputError(
            f"{quoted(written)} is ambiguous: leave out the _ between digits, "
            "drop a Fortran kind, and write * before a variable"
        )
    whole, _, fraction = mantissa.replace("_", "").partition(".")
    return _scaled(Q(whole + fraction), 10, _integer(exponent) - len(fraction))


def _integer(digits: str) -> int:
    return Q(digits.lstrip("+") or "0").numerator  # int() refuses more than 4,300 digits


def _scaled(mantissa: Q, base: int, exponent: int) -> Q:
    limits.require_digits(abs(exponent) if base == 10 else abs(exponent) // 4)
    return mantissa * Q(base) ** exponent


def _not_finite(value: object) -> InputError:
    return InputError(f"{value} is not a finite number")


def read_positive(what: str, value: object) -> Q:
    if (number := read_number(value)) <= 0:
        raise InputError(f"{what} must be positive, not {show(number)}")
    return number
