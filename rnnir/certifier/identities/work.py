"""Work is counted, not timed, so that a budget gives the same answer on every machine."""

import math
from collections.abc import Callable

UNITS_A_SECOND = 1_100_000
"""A unit is about one multiplication and addition of rationals."""

_UNITS_BETWEEN_CHECKS = 20_000


class NoProof(Exception):
    """The rules give no bound. The message says why, as a clause that can follow "as"."""


class Work:
    """A budget of about `seconds` on one core. `check` is called often, and may raise to stop."""

    def __init__(self, seconds: float = math.inf, check: Callable[[], None] = lambda: None) -> None:
        self.seconds, self.spent = seconds, 0
        self._check, self._next_check = check, 0

    def require(self, units: int) -> None:
        """Give up at once if this much more is out of reach."""
        if self.spent + units > self.seconds * UNITS_A_SECOND:
            raise NoProof(f"the proof needs more than about {self.seconds:g} s of work")

    def spend(self, units: int) -> None:
        self.require(units)
        self.spent += units
        if self.spent >= self._next_check:
            self._next_check = self.spent + _UNITS_BETWEEN_CHECKS
            self._check()
