"""The table of activations that networks take."""

import math
import pkgutil
from collections.abc import Callable
from typing import Any, NamedTuple

from rnnir.ir.rational import ENDLESS, ONE, ZERO, Interval, Q, to_float

_POSITIVE = Interval(ZERO, ENDLESS)


class Tangent(NamedTuple):
    """A point z₀, and the function's value and slope there."""

    point: Q
    value: Q
    slope: Q


class Level(NamedTuple):
    """At -margin and below, the function is within 5e-18 of this value."""

    value: Q
    margin: int


class ActivationFunction(NamedTuple):
    """A function σ, and what the constructions and the passes need to know about it.

    To tell one time of a sequence from the others, σ needs a `level`, a `leak` or a `half_period`.
    """

    at: Callable[[Q], Q]
    on_arrays: Callable[[Any], Any]
    on_tensors: Callable[[Any], Any]
    tangent: Tangent
    straight: Interval
    """Where σ is its tangent to float64's rounding, or [0, ∞) if σ(z) is z itself there."""
    reach: Q = ZERO
    """How far from z₀ values are stored. Less rounds more, and more bends more."""
    level: Level | None = None
    leak: Q = ZERO
    """σ(z) = leak·z for z < 0."""
    half_period: Q = ZERO
    """σ(z + half_period) = -σ(z)."""
    rising: Interval = Interval(-ENDLESS, ENDLESS)
    """Where σ rises. If that is not everywhere, then |σ(z)| ≤ |z| everywhere."""
    bounded: bool = False
    """|σ(z)| ≤ 1. Otherwise |σ(z)| ≤ |z| + σ(0)."""
    rounding: Q = Q(1, 2**50)
    """The most by which `at` misjudges the distance from σ(z₀), as a share of it."""

    @property
    def passes_positives(self) -> bool:
        """Whether σ(z) = z for all z ≥ 0, so that such values need no scaling."""
        return self.straight == _POSITIVE

    @property
    def is_exact(self) -> bool:
        """Whether σ maps rationals to rationals, so that `at` rounds nothing."""
        return not self.rounding

    def image(self, z: Interval) -> Interval:
        if not self.rising.covers(z):
            return Interval.symmetric(z.magnitude)
        height = self.tangent.value
        lo, hi = (self.at(end) - height for end in (z.lo, z.hi))
        if self.rounding:
            lo, hi = lo - abs(lo) * self.rounding, hi + abs(hi) * self.rounding
        return Interval(lo + height, hi + height)


def _library(name: str, *before: Any, **options: Any) -> Callable[[Any], Any]:
    """Imported at the first call, since the help text reads this table."""
    return lambda z: pkgutil.resolve_name(name)(*before, z, **options)


def _in_floats(function: Callable[[float], float], z: Q) -> Q:
    return Q(function(to_float(z)))


def _sigmoid(z: Q) -> Q:
    return (1 + _in_floats(math.tanh, z / 2)) / 2


_expit, _expm1 = _library("scipy.special:expit"), _library("numpy:expm1")
_normal_cdf = _library("scipy.special:ndtr")

ACTIVATIONS = {
    "relu": ActivationFunction(
        lambda z: max(z, ZERO),
        lambda z: z.clip(0),
        _library("torch:relu"),
        Tangent(ONE, ONE, ONE),
        straight=_POSITIVE,
        level=Level(ZERO, 0),
        rounding=ZERO,
    ),
    "tanh": ActivationFunction(
        lambda z: _in_floats(math.tanh, z),
        _library("numpy:tanh"),
        _library("torch:tanh"),
        Tangent(ZERO, ZERO, ONE),
        straight=Interval.symmetric(Q(1, 2**26)),  # off by z²/3 of the value
        reach=Q(1, 2**30),
        level=Level(-ONE, 40),
        bounded=True,
    ),
    "sigmoid": ActivationFunction(
        _sigmoid,
        _expit,
        _library("torch:sigmoid"),
        Tangent(ZERO, ONE / 2, ONE / 4),
        straight=Interval.symmetric(Q(1, 2**17)),  # off by z³/48
        reach=Q(1, 2**18),
        level=Level(ZERO, 40),
        bounded=True,
    ),
    "gelu": ActivationFunction(
        lambda z: z * Q(math.erfc(-to_float(z) / math.sqrt(2))) / 2,
        lambda z: z * _normal_cdf(z),
        _library("torch.nn.functional:gelu"),
        Tangent(ZERO, ZERO, ONE / 2),
        straight=Interval.symmetric(Q(1, 2**54)),  # off by 0.8z of the value
        reach=Q(1, 2**58),
        level=Level(ZERO, 10),
        rising=Interval(Q(-3, 4), ENDLESS),
    ),
    "silu": ActivationFunction(
        lambda z: z * _sigmoid(z),
        lambda z: z * _expit(z),
        _library("torch.nn.functional:silu"),
        Tangent(ZERO, ZERO, ONE / 2),
        straight=Interval.symmetric(Q(1, 2**54)),  # off by z/2 of the value
        reach=Q(1, 2**58),
        level=Level(ZERO, 44),
        rising=Interval(Q(-5, 4), ENDLESS),
    ),
    "elu": ActivationFunction(
        lambda z: z if z >= 0 else _in_floats(math.expm1, z),
        lambda z: z.clip(0) + _expm1(z.clip(None, 0)),
        _library("torch.nn.functional:elu"),
        Tangent(ZERO, ZERO, ONE),
        straight=_POSITIVE,
        level=Level(-ONE, 40),
    ),
    "softplus": ActivationFunction(
        lambda z: max(z, ZERO) + Q(math.log1p(math.exp(-abs(to_float(z))))),
        _library("numpy:logaddexp", 0),
        _library("torch.nn.functional:softplus", threshold=40),  # torch's own 20 errs by 2e-9
        Tangent(Q(56), Q(56), ONE),
        straight=Interval(Q(40), ENDLESS),  # off by exp(-z)
        reach=Q(16),
        level=Level(ZERO, 40),
    ),
    "leaky-relu": ActivationFunction(
        lambda z: max(z, z / 100),
        lambda z: z.clip(z / 100),
        _library("torch.nn.functional:leaky_relu", negative_slope=1 / 100),
        Tangent(ONE, ONE, ONE),
        straight=_POSITIVE,
        leak=Q(1, 100),
        rounding=ZERO,
    ),
    "sin": ActivationFunction(
        lambda z: _in_floats(math.sin, z),
        _library("numpy:sin"),
        _library("torch:sin"),
        Tangent(ZERO, ZERO, ONE),
        straight=Interval.symmetric(Q(1, 2**26)),  # off by z²/6 of the value
        reach=Q(1, 2**30),
        half_period=Q(math.pi),
        rising=Interval.symmetric(Q(3, 2)),
        bounded=True,
    ),
}

LINEAR = "linear"
"""A block without an activation. It has a meaning in the IR, but no kind of network takes it."""
