"""The fold strategy: a bit a step from ⌈3N/2⌉ + 7 neurons, and two more for each of several pieces.

The state is p's Chebyshev coefficients on the cell that holds x. Each step folds the cell in half,
z' = 2|z| - 1, which flips the odd coefficients where z < 0 and then applies one fixed matrix. What
is left in the end is the constant term. fold_pieces.py finds the first cell, and
docs/constructions.md has the proof.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from propcache.api import cached_property

from rnnir.constructions.fold_bounds import DEPTH, coefficient_bounds, halving
from rnnir.constructions.fold_hint import hint
from rnnir.constructions.fold_pieces import Layout, add_choice
from rnnir.constructions.problem import Problem, chebyshev_series, steepness
from rnnir.constructions.staged import strategy as staged
from rnnir.constructions.strategy import Cost, Pieces, Strategy
from rnnir.ir import Affine, Builder, Contract, Graph, Interval, Promise, Q, Target
from rnnir.ir.error_law import ErrorLaw, Steady
from rnnir.ir.rational import ZERO, coarsened, magnitude_sum, power_of_two_above, total
from rnnir.ir.targets.polynomial import polynomial_at

GAINS = {"float64": Q(2) ** 200, "float32": Q(2) ** 60}
"""G, which stands in for a sign: relu(1 - G·relu(-z)) is 0 or 1 unless z is within 1/G of 0."""
LEAST_GAIN = Q(2) ** 16
"""For a tolerance. The proof needs G to be well above 2^DEPTH."""
_SLIGHT_JUMP = Q(1, 1024)
"""As a share of the tolerance. A spline's rounded coefficients leave such jumps at its knots."""


def size(degree: int, pieces: int = 1) -> int:
    """The neurons for one output. Clamped coordinates take two more for each piece."""
    return (3 * degree + 1) // 2 + 7 + (2 * pieces if pieces > 1 else 0)


def build(problem: Problem) -> Graph:
    layout = Layout.of(problem, GAINS[problem.number.name])
    if problem.degree <= 2 and len(layout.pieces) == 1:
        whole = (polynomial_at(function, layout.pieces[0].lo) for function in problem.functions)
        return staged.build(replace(problem, functions=tuple(whole)))
    expansions = [_Expansion.of(function, layout) for function in problem.functions]
    layout = layout.suited_to([expansion.whole_series for expansion in expansions], problem)
    jump = max((j.height for f in problem.functions for j in f.discontinuities), default=ZERO)
    if is_blended := jump < _SLIGHT_JUMP * problem.tolerance:
        layout = _with_least_gain(layout, expansions, problem.tolerance / 4 - jump)
    promises = tuple(expansion.promise(layout, is_blended) for expansion in expansions)

    builder = Builder(problem.inputs)
    folding = _add_folding(builder, layout)
    outputs = [
        _add_output(builder, f"y{number}", folding, expansion, promise.span.radius)
        for number, (expansion, promise) in enumerate(zip(expansions, promises, strict=True))
    ]
    return builder.finish(outputs, Contract(promises, state=Q(2)))


def for_integers(problem: Problem) -> Callable[[int], Graph]:
    """The same network at every width. Lowering turns the gain into an exact test of a sign."""
    graph = build(problem)
    return lambda width: graph


@dataclass(frozen=True)
class _Expansion:
    """One output: on each piece its Chebyshev series in z, less the constant `middle`."""

    function: Target
    middle: Q
    series: Sequence[Sequence[Q]]
    beta: dict[int, Q]
    height: Q

    @staticmethod
    def of(function: Target, layout: Layout) -> "_Expansion":
        series = []
        for piece, direction in zip(layout.pieces, layout.directions, strict=True):
            rising = chebyshev_series(polynomial_at(function, piece.lo), piece)
            c = [direction**k * c_k for k, c_k in enumerate(rising)]
            series.append(c + [ZERO] * (function.degree + 1 - len(c)))
        middle = (min(c[0] for c in series) + max(c[0] for c in series)) / 2
        series = [[c[0] - middle, *c[1:]] for c in series]
        bounds = coefficient_bounds(series) if any(map(any, series)) else ({}, ZERO)
        return _Expansion(function, middle, series, *bounds)

    @property
    def whole_series(self) -> list[list[Q]]:
        return [[c[0] + self.middle, *c[1:]] for c in self.series]

    @cached_property
    def slopes(self) -> list[Q]:
        return [steepness(c) for c in self.series]

    def unsure(self, layout: Layout) -> Q:
        """All that the folds can lose where z is too near 0 for the gate."""
        return 8 * total(k * bound for k, bound in self.beta.items() if k % 2) / layout.G

    def residual(self, layout: Layout) -> Q:
        return coarsened(self.unsure(layout) + max(layout.blurs(self.slopes), default=ZERO))

    def promise(self, layout: Layout, is_blended: bool) -> Promise:
        """In the gap left of a jump, the limit is the linear blend of the two sides.

        With `is_blended` the jumps join the residual. Otherwise the bound leaves out their gaps.
        """
        pieces, slopes = layout.pieces, self.slopes
        jumps = [ZERO]
        for j, z in enumerate(layout.directions[:-1]):
            sides = zip(self.series[j], self.series[j + 1], strict=True)
            jumps.append(abs(total((a - b) * z**k for k, (a, b) in enumerate(sides))))
        rest, start, residual = total(self.beta.values()), layout.start, self.residual(layout)
        residual = coarsened(residual + max(jumps)) if is_blended else residual
        law = ErrorLaw.geometric(rest, Steady(start, lag=start), base=2, residual=residual)

        deep = max(map(magnitude_sum, self.series)) + rest / 2**DEPTH + self.unsure(layout)
        span = Interval.point(self.middle) + Interval.symmetric(max(self.height, coarsened(deep)))
        slope = max(s / piece.radius for s, piece in zip(slopes, pieces, strict=True))
        target = self.function.with_gap(layout.gap if any(jumps) and not is_blended else ZERO)
        return Promise(span, law, coarsened(slope + max(jumps) / layout.gap), target)


def _with_least_gain(layout: Layout, expansions: Sequence[_Expansion], allowed: Q) -> Layout:
    """The least gain that keeps the residual within `allowed`, and every piece two gaps wide."""
    residual = max(expansion.residual(layout) for expansion in expansions)  # in proportion to 1/G
    narrowest = min(piece.radius for piece in layout.pieces)
    needed = max(LEAST_GAIN, residual * layout.G / allowed, layout.S / narrowest)
    return replace(layout, G=min(power_of_two_above(needed), layout.G))


@dataclass(frozen=True)
class _Folding:
    """What all outputs share. At level n, `tau` is 2^-n, and so is `gate` unless z_n < 0.

    `past[j]` pulses at level 0 if x has reached piece j, and `waiting` is 1 up to that step.
    """

    past: Sequence[Affine]
    waiting: Affine
    tau: Affine
    gate: Affine
    keep: Affine


def _add_folding(builder: Builder, layout: Layout) -> _Folding:
    # A neuron for `tau` itself would merge with one in the paper's clock, and keep it from repair.
    one, start, half = builder.block("clock", "clock", "one start half")
    first, tau = 1 - one, 2 * half
    one.update(1)
    start.update(first)
    z, pulse, past, waiting = add_choice(builder, layout, first, start)
    half.update((half + pulse) / 2)

    pos, neg, keep = builder.block("fold", "fold", "pos neg keep")
    w = z + pos + neg - half  # 2^-n·z_n
    gate = tau - layout.G * neg
    pos.update(w)
    neg.update(-w)
    keep.update(gate)
    return _Folding(past, waiting, tau, gate, keep)


def _add_output(builder: Builder, name: str, shared: _Folding, p: _Expansion, reach: Q) -> Affine:
    """Coefficient k is stored as c_k = coefficient/β_k + 2^-n, which is never negative."""
    if not reach:
        return Affine.of(p.middle)
    beta, odd = p.beta, [k for k in p.beta if k % 2]
    cells = builder.block(f"{name}/series", "cell", (f"c{k}" for k in beta))
    gated = builder.block(f"{name}/odd", "gate", (f"kept{k}" for k in odd))
    c, kept = dict(zip(beta, cells, strict=True)), dict(zip(odd, gated, strict=True))
    (running,) = builder.block(f"{name}/output", "sum", "sum")

    old = 2 * (shared.tau - shared.past[0])
    seen = {k: beta[k] * (c[k] - old) for k in beta}
    seen |= {k: 2 * beta[k] * (kept[k] - shared.keep) - seen[k] for k in odd}
    new = []
    for k, row in enumerate(halving(len(beta))):
        changes = (b - a for a, b in pairwise([ZERO, *(piece[k] for piece in p.series)]))
        chosen = Affine.combine(zip(changes, shared.past, strict=True))
        new.append(chosen + Affine.combine((row[j], seen[j]) for j in beta))

    for k in beta:
        c[k].update(new[k] / beta[k] + shared.tau)
    for k in odd:
        kept[k].update(new[k] / beta[k] + shared.gate)
    C = power_of_two_above(reach)
    running.update(running + new[0] / C + shared.past[0])
    return C * (running + shared.waiting - 1) + p.middle


_SUMMARY = (
    "The neurons hold the polynomial's coefficients on an interval that contains x. Each step "
    "halves the interval, keeps the half with x in it, and rewrites the coefficients for that "
    "half. On a tiny interval a polynomial is almost constant, and that constant is the "
    "output, so each step gains one bit. With several pieces, the first steps choose the piece "
    "that holds x. A single polynomial of degree 2 or less needs none of this, and gets at "
    "most one squaring for each output."
)

STRATEGY = Strategy(
    build,
    hint=hint,
    least_cost=lambda problem: Cost(size(problem.degree)),
    pieces=Pieces(size, narrowest=lambda number: 4 / GAINS[number.name]),
    integers=for_integers,
    true_slope=False,
    tuned=True,
    max_degree=64,  # past it, the full triangular matrix rounds worse than smaller networks do
    summary=_SUMMARY,
)
