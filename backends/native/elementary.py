"""tanh and the logistic function on vectors, each with a small relative error everywhere."""

import math
from collections.abc import Sequence

import numpy as np
from llvmlite import ir

from rnnir.backends.native.code import Code, Value

LN2_HIGH = 0.693359375
LN2_LOW = -2.1219444005469058e-4
"""ln 2 in two parts. The first has nine bits, so its multiples are exact."""

SERIES_RADIUS = 2**-5
TANH_SERIES = (-1 / 3, 2 / 15, -17 / 315, 62 / 2835, -1382 / 155925)
"""tanh z = z + z³·(this polynomial in z²), to within 4e-21·z for |z| up to the radius."""


def tanh(code: Code, z: Value) -> Value:
    """Near 0, where stacks pass values through, the series gives the nearest float."""
    builder = code.builder
    square = builder.fmul(z, z)
    series = code.multiply_add(builder.fmul(z, square), _horner(code, TANH_SERIES, square), z)
    result = code.variable(series)
    far = builder.fcmp_ordered(">", square, code.constant(SERIES_RADIUS**2))
    bits = builder.bitcast(far, ir.IntType(code.lanes))
    with builder.if_then(builder.icmp_unsigned("!=", bits, bits.type(0))):
        size = code.apply("fabs", z)
        scale, rest = _exponential(code, builder.fadd(size, size))
        growth = code.multiply_add(scale, rest, builder.fsub(scale, code.constant(1)))
        magnitude = builder.fdiv(growth, builder.fadd(growth, code.constant(2)))
        builder.store(builder.select(far, code.apply("copysign", magnitude, z), series), result)
    return builder.load(result)


def sigmoid(code: Code, z: Value) -> Value:
    builder, one = code.builder, code.constant(1)
    scale, rest = _exponential(code, builder.fneg(z))
    return builder.fdiv(one, code.multiply_add(scale, rest, builder.fadd(scale, one)))


def _exponential(code: Code, z: Value) -> tuple[Value, Value]:
    """2^k and r with exp z = 2^k·(1 + r). Past the range of normal floats, z is clamped."""
    builder, info = code.builder, np.finfo(code.dtype)
    limit = math.floor(-math.log(info.smallest_normal))
    for comparison, bound in ((">", code.constant(limit)), ("<", code.constant(-limit))):
        z = builder.select(builder.fcmp_ordered(comparison, z, bound), bound, z)

    # Adding this rounds to a whole number k, and leaves 2^k's exponent field in the lowest bits.
    shift = code.constant(1.5 * 2**info.nmant + info.maxexp - 1)
    shifted = code.multiply_add(z, code.constant(1 / math.log(2)), shift)
    words = ir.VectorType(ir.IntType(info.bits), code.lanes)
    field = builder.shl(builder.bitcast(shifted, words), words([int(info.nmant)] * code.lanes))

    k = builder.fsub(shifted, shift)
    for part in (LN2_HIGH, LN2_LOW):
        z = code.multiply_add(k, code.constant(-part), z)
    degree = 13 if info.bits == 64 else 7
    tail = _horner(code, [1 / math.factorial(n) for n in range(2, degree + 1)], z)
    return builder.bitcast(field, code.vector), code.multiply_add(builder.fmul(z, z), tail, z)


def _horner(code: Code, coefficients: Sequence[float], z: Value) -> Value:
    total = code.constant(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = code.multiply_add(total, z, code.constant(coefficient))
    return total
