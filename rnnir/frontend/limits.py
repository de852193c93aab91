"""The limits on what rnnir reads. Each is checked before the work that it bounds."""

import math
from dataclasses import dataclass

from rnnir.ir import InputError, Q

MAX_DEGREE = 4096
MAX_FIT_DEGREE = 2048
MAX_FIT_PIECES = 128
MAX_TERMS = 50_000
MAX_CANCELLED_TERMS = 2_000_000
MAX_PIECES = 2000
MAX_VARIABLES = 256
MAX_OUTPUTS = 256
MAX_NESTING = 5000  # enough for Horner's form at the highest degree
MAX_TOKENS = 250_000
MAX_FUNCTION_TOKENS = 2000  # a function is evaluated thousands of times
MAX_DIGITS = 100_000
MAX_TOTAL_DIGITS = 200_000_000
MAX_EXPANSION_WORK = 20_000_000_000  # in operations on machine words
MAX_SOURCE_BYTES = 16 * 2**20
MAX_POINTS_BYTES = 128 * 2**20
MAX_POINT_VALUES = 10_000_000

DIGITS_PER_BIT = math.log10(2)


def require_within(limit: int, amount: float | Q, what: str) -> None:
    """Refuse an amount past its limit. `what` is a phrase with {} for the amount."""
    if amount > limit:
        shown = f"{max(int(amount), limit + 1):,}" if amount < 10**18 else "over 10^18"
        raise InputError(f"{what.format(shown)}, past the limit of {limit:,}")


def require_degree(degree: int | Q) -> None:
    require_within(MAX_DEGREE, degree, "the degree is {}")


def require_digits(digits: float | Q) -> None:
    require_within(MAX_DIGITS, digits, "a number needs {} digits")


def require_total_digits(digits: float) -> None:
    require_within(MAX_TOTAL_DIGITS, digits, "the numbers together need {} digits")


def digits_of(value: Q) -> float:
    """The length of the longer of numerator and denominator."""
    return max(value.numerator.bit_length(), value.denominator.bit_length()) * DIGITS_PER_BIT


@dataclass
class DigitCount:
    """A running total, because a text as short as 1e99999 stands for a long number."""

    digits: float = 0

    def add(self, value: Q) -> Q:
        digits = digits_of(value)
        require_digits(digits)
        self.digits += digits
        require_total_digits(self.digits)
        return value
