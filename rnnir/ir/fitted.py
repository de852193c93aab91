"""What a network from `approximate` remembers of the function that it follows."""

from __future__ import annotations

import json
from dataclasses import dataclass

from rnnir.ir.notation import STRING, read_form
from rnnir.ir.targets.function import Function

FIT_MARGIN = 1 + 1 / 64
"""The error of a fit is sampled, so this factor allows for the points in between."""

_FLOAT = r"([0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?)"


@dataclass(frozen=True)
class Fitted:
    """The contract's target was fitted to a function, and `error` is their sampled distance."""

    name: str
    """The function's text as it was given, or a callable's name."""
    error: float
    tolerance: float | None = None
    """What was asked of fit and rounding together. None after the calculus has combined fits."""
    function: Function | None = None
    """In the input's name. None for a callable, and after the calculus."""

    def __str__(self) -> str:
        """Its line in the IR's text."""
        words = [f"fit {json.dumps(self.name)} error {self.error!r}"]
        words += [] if self.tolerance is None else [f"tolerance {self.tolerance!r}"]
        return " ".join([*words, *(self.function.lines() if self.function else ())])

    @staticmethod
    def read(rest: str) -> Fitted:
        pattern = rf"{STRING} error {_FLOAT}(?: tolerance {_FLOAT})?(?: function (.+))?"
        name, error, tolerance, program = read_form(pattern, rest, 'fit "NAME" error E')
        function = Function.read(program, iter(())) if program else None
        return Fitted(
            json.loads(name), float(error), float(tolerance) if tolerance else None, function
        )

    @staticmethod
    def taken_from(attributes: dict[str, str]) -> Fitted | None:
        """Formats 1 and 2 kept a fit in attributes. `function` stays there, for `load`."""
        if (error := attributes.pop("fit_error", None)) is None:
            return None
        name = attributes.pop("operands_fitted_to", None) or attributes.get("function", "")
        tolerance = attributes.pop("fit_tolerance", None)
        return Fitted.read(
            f"{json.dumps(name)} error {error}" + f" tolerance {tolerance}" * bool(tolerance)
        )
