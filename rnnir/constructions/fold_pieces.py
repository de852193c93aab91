"""The fold strategy's first steps: find the piece that holds x, and x's place z_0 within it.

z_0 zigzags between -1 and 1, once across each piece. As a sum of ramps it takes two neurons a
piece, but a narrow piece's steep ramps then cancel far away from it, and leave their rounding
there. Where that would cost digits, each piece gets a *clamped* coordinate instead. That cancels
nothing, and takes four neurons a piece and one more step. docs/constructions.md has the proof.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from rnnir.constructions.problem import Problem, steepness, unit_pulse
from rnnir.ir import Affine, Builder, InputError, Interval, Q
from rnnir.ir.errors import require_integer
from rnnir.ir.number_types import NumberType
from rnnir.ir.rational import ONE, ZERO, magnitude_sum, power_of_two_above, total
from rnnir.ir.targets.base import all_breakpoints

MAX_PIECES = 2000
ALLOWED_LOSS = {"float64": Q(2) ** -40, "float32": Q(2) ** -16}
"""The error that narrow pieces may cause outside themselves, as a share of an output's height."""
_SHARE_OF_TOLERANCE = Q(1, 64)
"""Or as a share of the tolerance, if that is more."""


@dataclass(frozen=True)
class Layout:
    """The pieces, cut wherever any output has a breakpoint. z rises on the last, and zigzags.

    The ramps of the first `pivot` pieces rise to the left, and the others to the right. That keeps
    a narrow piece's steep ramp short, but a jump needs the first kind to belong to its right side.
    Ramps are divided by S, a power of two above the domain's width. G is the gates' gain.
    """

    pieces: Sequence[Interval]
    pivot: int
    S: Q
    G: Q
    clamped: bool = False

    @staticmethod
    def of(problem: Problem, G: Q) -> "Layout":
        (domain,) = problem.box
        ends = sorted({domain.lo, domain.hi, *all_breakpoints(problem.functions)})
        require_integer("the fold strategy's number of pieces", len(ends) - 1, 1, MAX_PIECES)
        pieces = [Interval(*pair) for pair in pairwise(ends)]
        last_jump = max([domain.lo, *(j.at for f in problem.functions for j in f.discontinuities)])
        pivot = sum(piece.centre <= domain.centre or piece.lo <= last_jump for piece in pieces)
        layout = Layout(pieces, pivot, power_of_two_above(2 * domain.radius), G)
        for piece in pieces:
            if piece.radius < layout.gap:
                raise _too_narrow(piece, problem)
        return layout

    def suited_to(self, outputs: Sequence[Sequence[Sequence[Q]]], problem: Problem) -> "Layout":
        """Clamped if ramps would lose too much. An output is a Chebyshev series for each piece."""
        by_output = (_slopes_over_allowance(series, problem) for series in outputs)
        slopes = [max(column) for column in zip(*by_output, strict=True)]
        for blur, sides in zip(self.blurs(slopes), pairwise(self.pieces), strict=True):
            if blur > 1:
                raise _too_narrow(min(sides, key=lambda side: side.radius), problem)
        if _loss_of_ramps(self, slopes, problem.number) <= 1:
            return self
        return replace(self, pivot=len(self.pieces), clamped=True)

    @property
    def gap(self) -> Q:
        """This far up a breakpoint's ramp, its two sides are blended."""
        return self.S / self.G

    @property
    def directions(self) -> list[int]:
        return [(-1) ** later for later in reversed(range(len(self.pieces)))]

    @property
    def start(self) -> int:
        """The step at which the output is that of level 0."""
        return 1 if len(self.pieces) == 1 else 3 if self.clamped else 2

    def blurs(self, slopes: Sequence[Q]) -> list[Q]:
        """What the blend adds to the error at each inner breakpoint, given the slopes in z."""
        sides = pairwise(zip(slopes, self.pieces, strict=True))
        return [(L + M) * self.gap / (4 * min(a.radius, b.radius)) for (L, a), (M, b) in sides]


def _too_narrow(piece: Interval, problem: Problem) -> InputError:
    return InputError(
        f"in {problem.number}, the piece {piece} is too narrow for the domain {problem.box[0]}: "
        "join it to a neighbour" + ", or use float64" * (problem.number.name != "float64")
    )


def _slopes_over_allowance(series: Sequence[Sequence[Q]], problem: Problem) -> list[Q]:
    """A bound on each piece's slope in z, in units of the loss that this output may have."""
    height = max(map(magnitude_sum, series)) or ONE
    allowance = max(
        ALLOWED_LOSS[problem.number.name] * height, _SHARE_OF_TOLERANCE * problem.tolerance
    )
    return [steepness(piece) / allowance for piece in series]


def _loss_of_ramps(layout: Layout, slopes: Sequence[Q], number: NumberType) -> float:
    """An estimate of the error that a sum of ramps makes, beyond what equal widths would cost.

    A piece's two ramps are active on all pieces that lie further from the pivot. There each ramp
    errs by its slope, times the rounding of its breakpoint and of x's distance from that. The
    equal width is the median, as an even spline may lack a knot at each end, but at least half
    the mean.
    """
    pieces, S, P = layout.pieces, layout.S, layout.pivot
    radii = [piece.radius for piece in pieces]
    even_slope = S / max(median_low(radii), total(radii) / (2 * len(radii)))
    rounding = 2 * float(number.epsilon)

    def shift(x: Q) -> float:
        return float(abs(Q(number.rounded(x / S)) - x / S))

    worst = 0.0
    for outwards in (reversed(range(P)), range(P, len(pieces))):
        active = z_error = 0.0  # the sum of the active ramps' excess slopes, and its effect on z
        for j in outwards:
            piece = pieces[j]
            z_error += rounding * active * float(2 * piece.radius / S)
            worst = max(worst, float(slopes[j]) * z_error)
            excess = float(max(S / piece.radius - even_slope, ZERO))
            z_error += excess * (shift(piece.lo) + shift(piece.hi))
            active += excess
    return worst


class Choice(NamedTuple):
    """`z` is z_0 and `pulse` is 1 at one step, where the fold starts. At all others both are 0.

    A step later, `past[j]` is 1 if x has reached piece j. `waiting` is 1 up to that step.
    """

    z: Affine
    pulse: Affine
    past: Sequence[Affine]
    waiting: Affine


def add_choice(builder: Builder, layout: Layout, first: Affine, start: Affine) -> Choice:
    """`first` is 1 when step 0 reads it, and `start` when step 1 does."""
    (x,), K, P, S = builder.inputs, len(layout.pieces), layout.pivot, layout.S
    if K == 1:
        return Choice(unit_pulse(x, layout.pieces[0], first), first, [start], start)
    ramps = builder.block("pieces/ramps", "ramp", (f"ramp{j}" for j in range(K)))
    for j, (piece, ramp) in enumerate(zip(layout.pieces, ramps, strict=True)):
        ramp.update((piece.hi * first - x if j < P else x - piece.lo * first) / S)
    return (_add_clamped if layout.clamped else _add_summed)(builder, layout, ramps, start)


def _add_summed(builder: Builder, layout: Layout, ramps: Sequence[Affine], start: Affine) -> Choice:
    """z_0 bends at each breakpoint, by the weight of the ramp that starts there."""
    P, S = layout.pivot, layout.S
    begun, *gates = builder.block("pieces/choice", "gate", (f"gate{j}" for j in range(len(ramps))))
    begun.update(start)
    past: list[Affine] = [begun]
    for j, gate in enumerate(gates, 1):
        gate.update(start - layout.G * ramps[j - 1 if j < P else j])
        past.append(gate if j < P else begun - gate)

    slopes = [d / piece.radius for d, piece in zip(layout.directions, layout.pieces, strict=True)]
    bends = [S * (b - a) for a, b in pairwise([*slopes[:P], ZERO, *slopes[P:]])]
    z = layout.directions[P - 1] * start + Affine.combine(zip(bends, ramps, strict=True))
    return Choice(z, start, past, start + begun)


def _add_clamped(
    builder: Builder, layout: Layout, ramps: Sequence[Affine], start: Affine
) -> Choice:
    """`rises[j]` is 0 left of piece j, climbs to 1 across it, and stays there.

    In exact arithmetic its term `before` changes nothing. In floats it makes the rise exactly 0
    wherever the piece's gate is shut, however the two breakpoints were rounded.
    """
    K, directions = len(ramps), layout.directions
    rises = builder.block("pieces/rises", "ramp", (f"rise{j}" for j in range(K)))
    early = builder.block("pieces/early", "gate", (f"gate{j}" for j in range(K)))
    past = builder.block("pieces/choice", "gate", (f"gate{j}" for j in range(K)))
    for j, piece in enumerate(layout.pieces):
        before = layout.G * ramps[j - 1] if j else ZERO
        rises[j].update(start - before - layout.S / (2 * piece.radius) * ramps[j])
        early[j].update(start - before)
        past[j].update(early[j])

    z = 2 * Affine.combine(zip(map(Q, directions), rises, strict=True)) - directions[0] * early[0]
    return Choice(z, early[0], past, start + early[0] + past[0])
