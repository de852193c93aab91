"""The activations on vectors. Each has a small relative error where stacks pass values through."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from llvmlite import ir

from rnnir.backends.native.code import WORD, Code, Value
from rnnir.ir.activations import ACTIVATIONS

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

    def in_full() -> Value:
        size = code.apply("fabs", z)
        growth = _expm1(code, builder.fadd(size, size))
        magnitude = builder.fdiv(growth, builder.fadd(growth, code.constant(2)))
        return code.apply("copysign", magnitude, z)

    return _where(code, _exceeds(code, square, SERIES_RADIUS**2), in_full, series)


def sigmoid(code: Code, z: Value) -> Value:
    """Zero where the exponential is clamped, since a huge factor would bring back what is left."""
    builder, one, opposite = code.builder, code.constant(1), code.builder.fneg(z)
    scale, rest = _exponential(code, opposite)
    value = builder.fdiv(one, code.multiply_add(scale, rest, builder.fadd(scale, one)))
    return builder.select(_exceeds(code, opposite, _reach(code)), code.constant(0), value)


def gelu(code: Code, z: Value) -> Value:
    builder = code.builder
    half = builder.fmul(z, code.constant(1 / 2))

    def in_full() -> Value:
        scaled = builder.fmul(z, code.constant(-math.sqrt(1 / 2)))
        return builder.fmul(half, _from_c_library(code, "erfc", scaled))

    return _where(code, _bends(code, "gelu", z), in_full, half)


def silu(code: Code, z: Value) -> Value:
    return code.builder.fmul(z, sigmoid(code, z))


def elu(code: Code, z: Value) -> Value:
    return _where(code, _exceeds(code, code.builder.fneg(z), 0), lambda: _expm1(code, z), z)


def softplus(code: Code, z: Value) -> Value:
    builder = code.builder

    def in_full() -> Value:
        decay = _from_c_library(code, "exp", builder.fneg(code.apply("fabs", z)))
        return builder.fadd(code.relu(z), _from_c_library(code, "log1p", decay))

    return _where(code, _bends(code, "softplus", z), in_full, z)


def leaky_relu(code: Code, z: Value) -> Value:
    leaked = code.builder.fmul(z, code.constant(float(ACTIVATIONS["leaky-relu"].leak)))
    return code.builder.select(_exceeds(code, z, 0), z, leaked)


def sin(code: Code, z: Value) -> Value:
    return _where(code, _bends(code, "sin", z), lambda: _from_c_library(code, "sin", z), z)


WRITERS: dict[str, Callable[[Code, Value], Value]] = {
    "relu": Code.relu,
    "tanh": tanh,
    "sigmoid": sigmoid,
    "gelu": gelu,
    "silu": silu,
    "elu": elu,
    "softplus": softplus,
    "leaky-relu": leaky_relu,
    "sin": sin,
}


def _exceeds(code: Code, z: Value, bound: float) -> Value:
    return code.builder.fcmp_ordered(">", z, code.constant(bound))


def _bends(code: Code, activation: str, z: Value) -> Value:
    """The lanes in which the activation is not its tangent."""
    lo, hi = ACTIVATIONS[activation].straight.floats
    return code.builder.or_(_exceeds(code, code.builder.fneg(z), -lo), _exceeds(code, z, hi))


def _where(code: Code, lanes: Value, costly: Callable[[], Value], otherwise: Value) -> Value:
    """The costly value in these lanes. Most neurons only pass a value on, and then skip it."""
    builder, result = code.builder, code.variable(otherwise)
    bits = builder.bitcast(lanes, ir.IntType(code.lanes))
    with builder.if_then(builder.icmp_unsigned("!=", bits, bits.type(0))):
        builder.store(builder.select(lanes, costly(), otherwise), result)
    return builder.load(result)


def _from_c_library(code: Code, name: str, z: Value) -> Value:
    """A function of math.h, one lane at a time."""
    builder, module = code.builder, code.function.module
    name += "f" * (code.dtype == np.float32)
    function = ir.Function(module, ir.FunctionType(code.scalar, [code.scalar]), name)
    for lane in map(WORD, range(code.lanes)):
        value = builder.call(function, [builder.extract_element(z, lane)])
        z = builder.insert_element(z, value, lane)
    return z


def _expm1(code: Code, z: Value) -> Value:
    scale, rest = _exponential(code, z)
    return code.multiply_add(scale, rest, code.builder.fsub(scale, code.constant(1)))


def _reach(code: Code) -> int:
    """The largest whole z for which exp z and exp -z are normal floats."""
    return math.floor(-math.log(np.finfo(code.dtype).smallest_normal))


def _exponential(code: Code, z: Value) -> tuple[Value, Value]:
    """2^k and r with exp z = 2^k·(1 + r). Past the range of normal floats, z is clamped."""
    builder, info = code.builder, np.finfo(code.dtype)
    limit = _reach(code)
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
