"""Check the values that a network is run on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rnnir.frontend import read_number
from rnnir.ir import Input, InputError
from rnnir.ir.rational import show, to_float


def as_array(values: Any, exact: bool) -> NDArray[Any]:
    """An array of rationals if `exact`, otherwise of floats. Float arrays are not copied."""
    if np.ma.is_masked(values):
        raise InputError("the input has masked entries: fill or drop them first")
    try:
        array = np.asarray(values, object if exact else None)
    except ValueError:
        raise InputError("the input is ragged: its rows differ in length") from None
    if not exact and array.dtype.kind in "fiu":
        return array
    numbers = [read_number(value) for value in array.flat]
    converted = np.array(numbers, object) if exact else np.array([*map(to_float, numbers)], float)
    return converted.reshape(array.shape)


def as_pulses(array: NDArray[Any], inputs: Sequence[Input]) -> tuple[NDArray[Any], tuple[int, ...]]:
    """The points as rows, and the shape that they came in."""
    if len(inputs) == 1:
        return array.reshape(-1, 1), array.shape
    if array.shape[-1:] != (len(inputs),):
        names = ", ".join(entry.label for entry in inputs)
        raise InputError(
            f"the last axis must hold the {len(inputs)} inputs ({names}), "
            f"but the shape is {array.shape}"
        )
    return array.reshape(-1, len(inputs)), array.shape[:-1]


def require_in_domain(points: NDArray[Any], inputs: Sequence[Input]) -> None:
    """Refuse NaN, infinity and values outside the domain, along the last axis.

    A float is inside when it lies between the domain's ends as its own type rounds them.
    """
    if not points.size:
        return
    for column, entry in zip(np.moveaxis(points, -1, 0), inputs, strict=True):
        domain = entry.domain
        for value in (column.min(), column.max()):  # NaN reaches both
            if points.dtype == object:
                inside, shown = not domain or value in domain, show(value)
            else:
                inside, shown = bool(np.isfinite(value)), str(value)
                if inside and domain:
                    with np.errstate(over="ignore"):
                        inside = to_float(domain.lo) <= value <= to_float(domain.hi)
            if not inside:
                fault = f"is outside the domain {domain}" if domain else "is not finite"
                if points.dtype == object and domain and shown in map(show, (domain.lo, domain.hi)):
                    fault += ": a float counts at its binary value, so give both as text"
                raise InputError(f"{entry.label} = {shown} {fault}")
