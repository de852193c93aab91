"""A proved program, with what its user must know about it."""

import math
from dataclasses import dataclass

from rnnir.backends.integers.program import Program
from rnnir.ir import Interval
from rnnir.ir.rational import show


@dataclass(frozen=True)
class IntegerDeployment:
    """On every input, nothing overflows, and no neuron changes after step `steps`.

    The output then errs by at most `error` last places against `equation`, in the `variable`.
    """

    program: Program
    strategy: str
    width: int
    steps: int
    error: float
    equation: str
    variable: str
    domain: Interval

    @property
    def meaning(self) -> list[str]:
        """Lines that say what is computed, and what the codes X and Y stand for."""
        x, domain, program = self.variable, self.domain, self.program
        centre = f"{show(domain.centre)} + " if domain.centre else ""
        radius = f"{show(domain.radius)}*" if domain.radius != 1 else ""
        return [
            self.equation,
            f"{x} in {domain}",
            f"input code X: {x} = {centre}{radius}X/2^{program.bits - 1}",
            f"output code Y: y = Y*2^{-program.output_point}",
        ]

    @property
    def shown_error(self) -> str:
        """Rounded up, so that the bound stays a bound."""
        return f"{math.ceil(self.error * 1000) / 1000:,.3f}"
