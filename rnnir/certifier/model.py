"""The constants of the rounding model, which the identities and the boxes share."""

from rnnir.ir.number_types import NumberType

EPSILON = 2.0**-53
"""The unit roundoff of the checker's own floats."""

ROOM = 1 + 2.0**-9
"""Covers the second-order terms of up to MAX_SOURCES roundings, and a bound's own rounding."""
MAX_SOURCES = 2**14

FLOOR, CEILING = 2.0**-500, 2.0**400
"""A bound in float64 gains FLOOR, which covers the checker's own underflow below the CEILING."""

HEADROOM = 2.0**32
"""A backend may scale a partial sum by a power of two, up or down by as much as this."""


def ceiling_of(number: NumberType) -> float:
    """While sources and totals stay below this, no partial sum overflows, scaled or not."""
    return float(number.largest) / (4 * HEADROOM * MAX_SOURCES)
