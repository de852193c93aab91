"""The floating-point types that weights are rounded to, and all that depends on the type."""

import math
from typing import NamedTuple

import gmpy2

from rnnir.ir.errors import InputError
from rnnir.ir.rational import Q, show, to_float


class NumberType(NamedTuple):
    """An IEEE 754 binary type. `precision` counts the significand's bits, the leading one too."""

    name: str
    bits: int
    precision: int
    c_name: str
    c_suffix: str

    @property
    def epsilon(self) -> Q:
        """The spacing of the numbers just above 1."""
        return Q(2) ** (1 - self.precision)

    @property
    def least_normal(self) -> Q:
        return Q(1, 2 ** (2 ** (self.bits - self.precision - 1) - 2))

    @property
    def largest(self) -> Q:
        return 2 * (2 - self.epsilon) / self.least_normal

    def rounded(self, weight: Q | float) -> float:
        """The nearest number of the type, from one rounding."""
        if self.bits == 64:
            nearest = to_float(weight)
        else:
            nearest = float(gmpy2.mpfr(Q(weight), 0, gmpy2.ieee(self.bits)))
        if math.isinf(nearest):
            raise InputError(f"{self} cannot hold the weight {show(Q(weight))}: it would overflow")
        return nearest

    def __str__(self) -> str:
        return self.name


FLOAT64 = NumberType("float64", bits=64, precision=53, c_name="double", c_suffix="L")
FLOAT32 = NumberType("float32", bits=32, precision=24, c_name="float", c_suffix="f")
NUMBER_TYPES = {number.name: number for number in (FLOAT64, FLOAT32)}


def number_type(dtype: object) -> NumberType:
    """The type that a name, a numpy type or Python's `float` stands for."""
    name = "float64" if dtype is float else getattr(dtype, "__name__", str(dtype))
    if name not in NUMBER_TYPES:
        raise InputError(f"unknown number type {dtype!r}: choose from {', '.join(NUMBER_TYPES)}")
    return NUMBER_TYPES[name]
