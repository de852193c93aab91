"""Compare what was read from an object's fields with what the object itself answers."""

from collections.abc import Callable, Iterable
from typing import Any

from rnnir.frontend.lists import Reading
from rnnir.ir import InputError, Q
from rnnir.ir.rational import to_float


def require_own_values(
    reading: Reading, call: Callable[[Any], Any], points: Iterable[float], share: float, advice: str
) -> None:
    """At the points, the two may differ by this share of the largest value."""
    if not (points := list(points)):
        return
    exact = (reading.polynomial.value_at(dict.fromkeys(reading.variables, Q(x))) for x in points)
    values = list(map(to_float, exact))
    allowed = share * max(map(abs, values))
    for x, value, own in zip(points, values, call(points), strict=True):
        if own != value and not abs(own - value) <= allowed:
            raise InputError(
                f"at {x!r} the object answers {own}, but its coefficients give {value}: {advice}"
            )
