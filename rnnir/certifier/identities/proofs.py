"""Choose a rule for each output, and put the bounds of the segments together."""

from collections.abc import Sequence
from typing import NamedTuple

from rnnir.certifier.identities.fold_level import FoldRule
from rnnir.certifier.identities.fold_start import first_level
from rnnir.certifier.identities.fold_state import Roles
from rnnir.certifier.identities.forever import Rate, rate_of
from rnnir.certifier.identities.rounding import roundings_of
from rnnir.certifier.identities.runs import Run
from rnnir.certifier.identities.segments import Segment, graded, segments_of
from rnnir.certifier.identities.series import norm, series_of
from rnnir.certifier.identities.spans import Span, magnitude
from rnnir.certifier.identities.system import System
from rnnir.certifier.identities.work import NoProof, Work
from rnnir.ir import Target
from rnnir.ir.proof_hint import Hint
from rnnir.ir.rational import ZERO, Q
from rnnir.ir.targets.polynomial import divides, fraction_of, parts_of


class Proof(NamedTuple):
    """No output errs by more than `everywhere`, nor by more than `bound` outside `left_out`.

    Those are slivers next to a target's jumps, where the network may answer for the other side.
    `height` is about the largest size of a target.
    """

    bound: Q
    left_out: tuple[Span, ...]
    everywhere: Q
    height: Q


def prove(
    system: System,
    box: Sequence[Span],
    targets: Sequence[Target],
    steps: int,
    hint: Hint,
    work: Work,
) -> Proof:
    """Bound the error at one step, or raise NoProof. The targets' variables are `$0`, `$1`, …"""
    work.require(steps * (20 + 3 * len(system.rows)))
    if any(divides(target) for target in targets):
        return _by_divisors(system, box, targets, steps, work)
    segments = segments_of(box, targets, hint.cuts, system.number, work)
    if not hint.foldings:
        return _assembled(segments, _by_squares(system, segments, steps, work))
    bounds = []
    for output in range(len(system.outputs)):
        part, folding = system.for_output(output), hint.foldings.get(output)
        own = [segment._replace(pieces=[segment.pieces[output]]) for segment in segments]
        if folding and (roles := Roles.of(folding, part)).start <= steps:
            bounds.append(_by_folds(part, roles, own, steps, work))
        else:
            bounds.append(_by_squares(part, own, steps, work))
    return _assembled(segments, [max(column) for column in zip(*bounds, strict=True)])


def prove_rate(system: System, box: Sequence[Span], targets: Sequence[Target], work: Work) -> Rate:
    """Bound the error at all later steps in exact arithmetic, or raise NoProof."""
    whole, *others = segments_of(box, targets, (), None, work)
    if others:
        raise NoProof("the target has pieces")
    return rate_of(system, box, whole.pieces, work)


def least_errors(
    system: System, point: Sequence[Q], values: Sequence[Span], steps: int, work: Work
) -> list[Q]:
    """At one point, each output errs by at least this in every run. The targets lie in `values`."""
    if system.number and any(system.number.rounded(x) != x for x in point):
        raise NoProof(f"the point is no {system.number} number")
    run = Run(system, roundings_of(system, work), [(x, x) for x in point], work)
    run.advance_to(steps)
    outputs = (run.error(output, {}) for output in range(len(values)))
    return [max(y[0] - p[1], p[0] - y[1], ZERO) for y, p in zip(outputs, values, strict=True)]


def _by_squares(system: System, segments: Sequence[Segment], steps: int, work: Work) -> list[Q]:
    roundings, bounds = roundings_of(system, work), []
    for box, pieces, _ in segments:
        run = Run(system, roundings, box, work)
        run.advance_to(steps)
        errors = (run.error(output, p) for output, p in enumerate(pieces))
        bounds.append(max(map(magnitude, errors)))
    return bounds


def _by_divisors(
    system: System, box: Sequence[Span], targets: Sequence[Target], steps: int, work: Work
) -> Proof:
    if not all(parts_of(target) for target in targets):
        raise NoProof("the identities take no quotient beside another kind of target")
    fractions = [fraction_of(target) for target in targets]
    roundings, bound, height = roundings_of(system, work), ZERO, ZERO
    for part in graded(box, [bottom for _, bottom in fractions], work):
        run = Run(system, roundings, part, work, divides=True)
        run.advance_to(steps)
        for output, fraction in enumerate(fractions):
            top, bottom = (series_of(p, part, work) for p in fraction)
            bound = max(bound, magnitude(run.quotient_error(output, top, bottom)))
            height = max(height, norm(top) / norm(bottom))
    return Proof(bound, (), bound, height)


def _by_folds(
    system: System, roles: Roles, segments: Sequence[Segment], steps: int, work: Work
) -> list[Q]:
    roundings = roundings_of(system, work)
    parts = [(box, piece) for box, (piece,), _ in segments]
    level, misses = first_level(system, roundings, roles, parts, work)
    rule = FoldRule(system, roundings, roles, work)
    for _ in range(roles.start, steps + 1):
        bound, level = rule.step(level)
    return [miss + bound for miss in misses]


def _assembled(segments: Sequence[Segment], bounds: Sequence[Q]) -> Proof:
    """A segment is left out only if it lies next to a jump, and the jump spoils the bound."""
    pairs, everywhere = list(zip(segments, bounds, strict=True)), max(bounds)
    elsewhere = max((bound for segment, bound in pairs if not segment.jump), default=everywhere)
    worst, left_out = elsewhere, []
    for segment, bound in pairs:
        if segment.jump > elsewhere and bound > max(2 * elsewhere, segment.jump / 4):
            left_out.append(segment.box[0])
        else:
            worst = max(worst, bound)
    height = max(norm(piece) for segment in segments for piece in segment.pieces)
    return Proof(worst, tuple(left_out), everywhere, height)
