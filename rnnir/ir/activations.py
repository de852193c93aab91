"""The table of activations that networks take."""

import math
import pkgutil
from collections.abc import Callable
from typing import Any, NamedTuple

from rnnir.ir.rational import ENDLESS, ONE, ZERO, Interval, Q, to_float


class ActivationFunction(NamedTuple):
    """A rising function. Within `straight` it is height + slope·z, to float64's rounding."""

    at: Callable[[Q], Q]
    on_arrays: Callable[[Any], Any]
    height: Q
    slope: Q
    straight: Interval
    rounding: Q = Q(1, 2**50)
    """The most by which `at` misjudges the distance from `height`, as a share of it."""

    def image(self, z: Interval) -> Interval:
        lo, hi = (self.at(end) - self.height for end in (z.lo, z.hi))
        if self.rounding:
            lo, hi = lo - abs(lo) * self.rounding, hi + abs(hi) * self.rounding
        return Interval(lo + self.height, hi + self.height)


def _library(name: str) -> Callable[[Any], Any]:
    """Imported at the first call, since the help text reads this table."""
    return lambda z: pkgutil.resolve_name(name)(z)


def _tanh(z: Q) -> Q:
    return Q(math.tanh(to_float(z)))


ACTIVATIONS = {
    "relu": ActivationFunction(
        lambda z: max(z, ZERO), lambda z: z.clip(0), ZERO, ONE, Interval(ZERO, ENDLESS), ZERO
    ),
    "tanh": ActivationFunction(  # its tangent is off by z²/3 of the value
        _tanh, _library("numpy:tanh"), ZERO, ONE, Interval.symmetric(Q(1, 2**26))
    ),
    "sigmoid": ActivationFunction(  # its tangent is off by z³/48
        lambda z: (1 + _tanh(z / 2)) / 2,
        _library("scipy.special:expit"),
        ONE / 2,
        ONE / 4,
        Interval.symmetric(Q(1, 2**17)),
    ),
}

LINEAR = "linear"
"""A block without an activation. It has a meaning in the IR, but no kind of network takes it."""
