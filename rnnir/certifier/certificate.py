"""The certifier's answer."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any, Literal, Self

from rnnir.certifier.identities.spans import Span
from rnnir.certifier.question import Finding, Method, Question, Refutation
from rnnir.ir import Interval, Q
from rnnir.ir.errors import listed
from rnnir.ir.number_types import FLOAT32
from rnnir.ir.rational import float_above, show, to_float

Verdict = Literal["proved", "refuted", "undecided"]
Ends = tuple[float, float]

EXACT = "exact"
_MOST_LISTED = 3


@dataclass(frozen=True)
class Certificate:
    """It is true only when the verdict is "proved".

    bound: what was proved for the domain outside `left_out`, whatever the verdict; ∞ if nothing.
    left_out: intervals next to the target's jumps. There are none if a tolerance was given.
    ratio: for all later steps, the error at step t ≥ steps is at most bound·ratio^(t - steps).
    x, output, error: when refuted, that output errs by at least `error` at x.
    reason: the verdict in words, and why an undecided search stopped.
    obstacle: when undecided, that cause alone.
    against: the target, in a few words.
    method: the one that gave the verdict, or else the bound.
    domain: the first and the last number that the verdict is about; by name for several variables.
    backend: the only one that the verdict holds for, or None for any order of summation.
    checked: how many boxes were bounded, or how many numbers were run.
    """

    verdict: Verdict
    bound: float
    left_out: tuple[Ends, ...]
    ratio: float | None
    x: float | tuple[float, ...] | None
    output: int | None
    error: float | None
    reason: str
    obstacle: str | None
    against: str
    method: Method
    tol: float | None
    steps: int | None
    dtype: str
    domain: Ends | dict[str, Ends]
    backend: str | None
    checked: int
    seconds: float

    @classmethod
    def of(cls, question: Question, found: Finding, seconds: float) -> Self:
        witness = found.ending if isinstance(found.ending, Refutation) else None
        ends = [(to_float(lo), to_float(hi)) for lo, hi in question.box]
        sentences = _reason(question, found), found.remark, f"The target is {question.against}"
        return cls(
            verdict="refuted" if witness else "undecided" if found.ending else "proved",
            bound=found.bound,
            left_out=tuple(map(_floats_around, found.left_out)),
            ratio=float_above(found.decay.ratio) if found.decay else None,
            x=witness.x if witness else None,
            output=witness.output if witness else None,
            error=witness.error if witness else None,
            reason=". ".join(filter(None, sentences)),
            obstacle=found.ending if isinstance(found.ending, str) else None,
            against=question.against,
            method=found.method,
            tol=None if question.tol is None else to_float(question.tol),
            steps=found.decay.start if found.decay else question.steps,
            dtype=question.number.name if question.number else EXACT,
            domain=ends[0] if len(ends) == 1 else dict(zip(question.labels, ends, strict=True)),
            backend=found.backend,
            checked=found.checked,
            seconds=seconds,
        )

    def to_dict(self) -> dict[str, Any]:
        """For JSON, which has no ∞: None stands for it."""
        return {name: None if value == math.inf else value for name, value in asdict(self).items()}

    def __bool__(self) -> bool:
        return self.verdict == "proved"

    def __str__(self) -> str:
        return f"{self.verdict}: {self.reason}"


def _reason(question: Question, found: Finding) -> str:
    if isinstance(found.ending, Refutation):
        return f"{_fault(question, found.ending)}, {_run(question, found)}"
    if found.bound == math.inf:
        known = "No bound is proved"
    else:
        where = _domain(question) + (f" except {slivers(found.left_out)}" if found.left_out else "")
        if any(f.may_pass_over(Interval(*question.box[0])) for f in question.functions.values()):
            where += " where each part of the target is real"
        holds = f"the error is at most {_bound(found)} for every {where}, {_run(question, found)}"
        if found.ending is None:
            return holds
        known = f"What is proved: {holds}"
    goal = "a useful bound" if question.tol is None else show(question.tol)
    if question.number == FLOAT32 and len(question.box) == 1 and not found.backend:
        known += ". An exhaustive run can settle it for one backend"
    return f"{goal} is not reached, as {found.ending}. {known}"


def _fault(question: Question, witness: Refutation) -> str:
    names = "x" if len(question.labels) == 1 else f"({', '.join(question.labels)})"
    which = f"output {witness.output}" if len(question.targets) > 1 else "the output"
    wrong = "is not finite"
    if question.tol is not None and witness.error < math.inf:
        least = rounded(witness.error, ROUND_FLOOR)
        wrong = f"errs by at least {least}, which is past {show(question.tol)}"
    return f"at {names} = {witness.x!r} {which} {wrong}"


def _bound(found: Finding) -> str:
    if not (decay := found.decay) or not decay.bound or decay.ratio == 1:
        return rounded(found.bound)
    return f"{_at_least(decay.bound)}·({_at_least(decay.ratio)})^(t - {decay.start})"


def _domain(question: Question) -> str:
    names = ["x"] if len(question.labels) == 1 else question.labels
    write = _interval if question.number else lambda span: f"[{show(span[0])}, {show(span[1])}]"
    sides = (f"{name} in {write(span)}" for name, span in zip(names, question.box, strict=True))
    return listed(sides, "and")


def _run(question: Question, found: Finding) -> str:
    when = (
        f"at every step t ≥ {found.decay.start:,}" if found.decay else f"at step {question.steps:,}"
    )
    if not question.number:
        return f"{when} in exact arithmetic"
    how = f"on the {found.backend} backend" if found.backend else "in any order of summation"
    return f"{when} in {question.number}, {how}"


def slivers(left_out: Sequence[Span]) -> str:
    """Such as "in [-1e-60, 0], next to a jump"."""
    names = [*map(_interval, left_out[:_MOST_LISTED])]
    names += [f"{more:,} more"] if (more := len(left_out) - len(names)) else []
    return f"in {listed(names, 'and')}, next to {'jumps' if len(left_out) > 1 else 'a jump'}"


def _floats_around(span: Span) -> Ends:
    return -float_above(-span[0]) + 0.0, float_above(span[1]) + 0.0  # -0 is 0


def _interval(span: Span) -> str:
    return f"[{', '.join(repr(end).removesuffix('.0') for end in _floats_around(span))}]"


def _at_least(value: Q) -> str:
    """Exact where that is short."""
    return exact if len(exact := show(value)) <= 8 else rounded(float_above(value))


def rounded(value: float, direction: str = ROUND_CEILING) -> str:
    """To three digits, in the direction that keeps a bound true."""
    return f"{float(Context(3, direction).create_decimal(value)):.3g}"


def duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"
