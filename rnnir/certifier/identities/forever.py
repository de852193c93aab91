"""All later steps in exact arithmetic, for a network that repeats itself at a smaller scale.

Write the state as P + D(v), where v are the sums of the links. Suppose that a step gives
P + ρ·D(v') with v' in the same intervals as v, that P is a fixed point, and that no row changes its
sign between P and P + D. A step is then linear on that line, so it takes P + λ·D(v) to
P + λ·ρ·D(v') for every λ in [0, 1]. By induction the state tends to P, by the factor ρ a step.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rnnir.certifier.identities.forms import NOTHING, UNIT, Form, Symbol, Value, read, span_of
from rnnir.certifier.identities.ranges import range_of
from rnnir.certifier.identities.rounding import roundings_of
from rnnir.certifier.identities.runs import Run
from rnnir.certifier.identities.series import Series
from rnnir.certifier.identities.spans import Span, hull, magnitude, overlap
from rnnir.certifier.identities.squares import Kink, Step
from rnnir.certifier.identities.system import System, add_to, minus
from rnnir.certifier.identities.work import NoProof, Work
from rnnir.ir.rational import ONE, ZERO, Q

_TRIES = 8


class Rate(NamedTuple):
    """At every step t ≥ start, the error is at most constant·ratio^(t - start) + residual."""

    start: int
    constant: Q
    ratio: Q
    residual: Q


def rate_of(system: System, box: Sequence[Span], targets: Sequence[Series], work: Work) -> Rate:
    """From the first step at which the network repeats itself."""
    assert system.number is None
    for start in range(_TRIES):
        run = Run(system, roundings_of(system, work), box, work)
        run.advance_to(start - 1)
        first = run.step()
        # The second step must hold for every v, and not only for those that real runs give.
        moving = {y for link in first.links.values() for y in _symbols(link)}
        run.neurons = [x if moving.isdisjoint(x.form) else Value.near(x.form) for x in run.neurons]
        second = run.step()
        if (ratio := _ratio(first, second)) is None:
            continue
        if (limit := _limit(first, second, ratio)) is None or not _is_fixed(limit, second, run):
            continue
        constants, residuals = [], []
        for row, target in zip(system.outputs, targets, strict=True):
            final, now = (read(row, _sources(state))[0] for state in (limit, first.neurons))
            constants.append(magnitude(_span_along(minus(now, final), first.links)))
            miss = range_of(minus(run.centres.centre(final), target), work)
            residuals.append(magnitude(miss) + run.centres.distance(final))
        return Rate(start, max(constants), ratio, max(residuals))
    raise NoProof(f"it does not repeat itself at a smaller scale within {_TRIES} steps")


def _ratio(first: Step, second: Step) -> Q | None:
    """ρ < 1, if both steps are exact and each link's new sum lies in ρ times its old interval."""
    if any(neuron.radius for neuron in (*first.neurons, *second.neurons)):
        return None
    if second.roots or first.links.keys() != second.links.keys():
        return None
    sums = [(_sum(old), _sum(second.links[i])) for i, old in first.links.items()]
    ratio = max((new.size / old.size for old, new in sums), default=ZERO)
    nested = all(ratio * old.lo <= new.lo and new.hi <= ratio * old.hi for old, new in sums)
    return ratio if ratio < 1 and nested and (ratio or not sums) else None


def _limit(first: Step, second: Step, ratio: Q) -> list[Value] | None:
    """P = (new state - ρ·old state)/(1 - ρ), if the links' symbols cancel in it."""
    renamed: dict[Symbol, Form] = {}
    for i, old in first.links.items():
        for y, x, power in zip(_symbols(second.links[i]), _symbols(old), (1, 1, 2), strict=True):
            renamed[y] = {x: ratio**power}
    moving = {y for form in renamed.values() for y in form}
    limit = []
    for before, after in zip(first.neurons, second.neurons, strict=True):
        P = add_to({}, -ratio / (1 - ratio), before.form)
        for y, c in after.form.items():
            add_to(P, c / (1 - ratio), renamed.get(y, {y: ONE}))
        if not moving.isdisjoint([*after.form, *P]):
            return None
        limit.append(before if before.form == P else Value.near(P))
    return limit


def _is_fixed(limit: Sequence[Value], second: Step, run: Run) -> bool:
    """Whether a step keeps P, with no row's sign opposite to the one that it has at P + D."""
    sources = _sources(limit) + [NOTHING] * run.system.inputs
    for i, row in enumerate(run.system.rows):
        form, P = read(row, sources)[0], limit[i].form
        lo, hi = overlap(span_of(form), run.centres.span(form))
        if lo < 0 < hi and run.system.inputs == 1:  # a limit may touch 0, as x² does on [0, 1]
            lo = run.centres.span(form, sharp=True)[0]
        passes = i in second.passed and form == P and max(lo, limit[i].span[0]) >= 0
        is_shut = second.neurons[i] is NOTHING and not P and hi <= 0
        if (form or P) and not passes and not is_shut:
            return False
    return True


def _span_along(D: Form, links: Mapping[int, Kink]) -> Span:
    """Where a form lies, given that each link's a and q are |v| and v²."""
    rest, lo, hi = dict(D), ZERO, ZERO
    for link in links.values():
        v = _sum(link)
        c_v, c_a, c_q = (rest.pop(y, ZERO) for y in _symbols(link))
        turns = [-(c_v + sign * c_a) / (2 * c_q) for sign in (1, -1) if c_q]
        places = (x for x in (v.lo, ZERO, v.hi, *turns) if v.lo <= x <= v.hi)
        least, most = hull((y := c_v * x + c_a * abs(x) + c_q * x * x, y) for x in places)
        lo, hi = lo + least, hi + most
    least, most = span_of(rest)
    return lo + least, hi + most


def _sum(link: Kink) -> Symbol:
    (v,) = link.v
    return v


def _symbols(link: Kink) -> tuple[Symbol, Symbol, Symbol]:
    return _sum(link), link.a, link.q


def _sources(neurons: Sequence[Value]) -> list[Value]:
    return [*neurons, Value.near({UNIT: ONE})]
