"""Compare what was read from an object's fields with what the object itself answers."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from rnnir.frontend.lists import Reading
from rnnir.ir import InputError, Interval, Q
from rnnir.ir.rational import to_float

Points = Callable[[Interval], list[float]]


def checked(reading: Reading, call: Any, points: Points, share: float, advice: str) -> Reading:
    """At the points within a domain, the two may differ by this share of the largest value."""

    def require_valid_on(domain: Interval) -> None:
        xs, (lo, hi) = points(domain), domain.floats
        exact = (reading.polynomial.value_at(dict.fromkeys(reading.variables, Q(x))) for x in xs)
        values = list(map(to_float, exact))
        allowed = share * max(map(abs, values))
        for x, value, own in zip(xs, values, call(xs), strict=True):
            if lo <= x <= hi and own != value and not abs(own - value) <= allowed:
                fault = f"at {x!r} the object answers {own}, but its coefficients give {value}"
                raise InputError(f"{fault}: {advice}")

    return replace(reading, require_valid_on=require_valid_on)
