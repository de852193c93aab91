"""The certifier's answer."""

import math
from dataclasses import asdict, dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any, Literal, Self

from rnnir.certifier.claim import Claim
from rnnir.ir.number_types import FLOAT32
from rnnir.ir.rational import show, to_float

Verdict = Literal["proved", "refuted", "undecided"]


@dataclass
class Refutation(Exception):
    """Ends a search: at x, this output errs by at least `error`, which is past the tolerance."""

    x: float
    output: int
    error: float


@dataclass(frozen=True)
class Certificate:
    """It is true only when the tolerance was proved.

    bound: what was proved for the whole domain, whatever the verdict; ∞ if nothing was.
    x, output, error: when refuted, that output errs by at least `error` at x.
    reason: the verdict in words, and why an undecided search stopped.
    domain: the first and the last number of the type that the verdict is about.
    backend: the only one that the verdict holds for, or None for any order of summation.
    checked: how many boxes were bounded, or how many numbers were run.
    """

    verdict: Verdict
    bound: float
    x: float | None
    output: int | None
    error: float | None
    reason: str
    tol: float
    steps: int
    dtype: str
    domain: tuple[float, float]
    backend: str | None
    checked: int
    seconds: float

    @classmethod
    def of(
        cls,
        claim: Claim,
        ending: Refutation | str | None,
        bound: float,
        backend: str | None,
        checked: int,
        seconds: float,
    ) -> Self:
        """`ending` is None for a proof, and for an undecided claim it says why the work stopped."""
        run = f"on the {backend} backend" if backend else "in any order of summation"
        when, tol = f"at step {claim.steps:,} in {claim.number}, {run}", show(claim.tol)
        ends = ", ".join(repr(end).removesuffix(".0") for end in claim.ends)
        holds = f"the error is at most {rounded(bound)} for every x in [{ends}], {when}"
        verdict: Verdict
        x = output = error = None
        if isinstance(ending, Refutation):
            verdict, x, output, error = "refuted", ending.x, ending.output, ending.error
            which = f"output {output}" if len(claim.targets) > 1 else "the output"
            wrong = f"errs by at least {rounded(error, ROUND_FLOOR)}, which is past {tol}"
            fault = wrong if error < math.inf else "is not finite"
            reason = f"at x = {x!r} {which} {fault}, {when}"
        elif ending is None:
            verdict, reason = "proved", holds
        else:
            known = f"What is proved: {holds}" if bound < math.inf else "No bound is proved"
            verdict, reason = "undecided", f"{tol} is not reached, as {ending}. {known}"
            if claim.number == FLOAT32 and not backend:
                reason += ". An exhaustive run can settle it for one backend"
        facts = to_float(claim.tol), claim.steps, claim.number.name, claim.ends
        return cls(verdict, bound, x, output, error, reason, *facts, backend, checked, seconds)

    def to_dict(self) -> dict[str, Any]:
        """For JSON, which has no ∞: None stands for it."""
        return {name: None if value == math.inf else value for name, value in asdict(self).items()}

    def __bool__(self) -> bool:
        return self.verdict == "proved"

    def __str__(self) -> str:
        return f"{self.verdict}: {self.reason}"


def rounded(value: float, direction: str = ROUND_CEILING) -> str:
    """To three digits, in the direction that keeps a bound true."""
    return f"{float(Context(3, direction).create_decimal(value)):.3g}"


def duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"
