"""Whether a network that chooses its own step answers rightly in a number type.

The network is run at a few points in every piece, against exact values. If it comes anywhere near
the allowed error there, it is run at more, and in a close case the whole sample behind its rounding
floor decides. A loss that stays within a sliver of the domain, in a narrow piece or next to a jump,
refuses only the points it hits.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rnnir.analysis.describing import stated_tolerance
from rnnir.analysis.sampling import measure
from rnnir.analysis.sampling.floor import Survey
from rnnir.analysis.sampling.hard_points import Jumps
from rnnir.analysis.stalled_clocks import stall
from rnnir.ir import Graph, InputError, Q
from rnnir.ir.number_types import FLOAT64, NumberType
from rnnir.ir.rational import show, to_float
from rnnir.support.array_types import Floats, Rationals

FEWEST_DIGITS = 3
_NEAR = 1 / 64
"""An error of this share of the allowed one suggests that other points may exceed it."""
_CLOSE = 1 / 2
"""The same for the second sample, which seeks out the worst points."""
_SLIVER = 1e-3
"""As a share of the domain."""
_BLOCK_ROWS = 1 << 15
"""Answers are checked this many at a time, so that memory does not grow with the batch."""
_TO_STUDY = "To study it, give steps= or use the exact backend"


class SelfCheck:
    """`refusal` says why no answer can be trusted, or is None.

    A `tolerance` is one that the step was chosen for. It has the whole sample behind it already,
    and the answers come near it by design.
    """

    def __init__(
        self, graph: Graph, number: NumberType, samples: Iterator[Survey], tolerance: Q | None
    ) -> None:
        self._graph, self._number = graph, number
        self._lo, self._hi = (ends[:, 0] for ends in measure.cells(graph))
        self._shares = _shares(self._lo, self._hi)
        sample = next(samples)
        stalled = stall(graph, number, sample.errors.max(axis=0), sample.heights.max(axis=0))
        self.refusal = None if stated_tolerance(graph) else stalled
        near = 1 if tolerance else _NEAR
        for share in [1] if tolerance else [_NEAR, _CLOSE]:
            if self.refusal or np.all(sample.errors <= share * _allowed(graph, sample, tolerance)):
                break
            sample = Survey.joined(sample, next(samples))
        self._allowed = _allowed(graph, sample, tolerance)
        self._heights = sample.heights.max(axis=0)
        self._jumps = Jumps(graph, number, above=0 if tolerance else _NEAR * self._allowed.min())

        self._doubtful = self._cells_with(sample, near * self._allowed) & (self._shares <= _SLIVER)
        lost = self._cells_with(sample, self._allowed)
        self._loss = self._described(sample) if lost.any() else None
        if not self.refusal and self._shares[lost].sum() > _SLIVER:
            self.refusal = stalled or f"{self._loss}. {self._advice()}. {_TO_STUDY}"
        if not self.refusal and not stated_tolerance(graph):
            self.refusal = _swamped(graph, self._heights)

    def require_passed(self) -> None:
        if self.refusal:
            raise InputError(self.refusal)

    def require_exportable(self) -> None:
        """An export cannot refuse the points of one piece."""
        self.require_passed()
        if self._loss:
            raise InputError(f"{self._loss}. Join that piece to a neighbour{self._or_float64}")

    def require_right(self, x: Floats, y: Floats) -> None:
        """Refuse the answers y to the rows x if one is wrong, next to a jump or in a sliver."""
        for start in range(0, len(x), _BLOCK_ROWS):
            self._require_block(x[start : start + _BLOCK_ROWS], y[start : start + _BLOCK_ROWS])

    def _require_block(self, x: Floats, y: Floats) -> None:
        suspect = (jumps := self._jumps.heights(x)) > 0
        if self._doubtful.any():
            suspect |= self._doubtful[self._cell(x)]
        if not suspect.any() or not (targets := measure.targets_of(self._graph)):
            return
        rows = np.flatnonzero(suspect & np.isfinite(x).all(axis=1))
        rows = rows[np.unique(x[rows], axis=0, return_index=True)[1]]
        for row in rows:
            point = x[row, None].astype(float)
            errors = measure.errors(y[row], measure.exact_values(self._graph, targets, point)[0])
            if np.any(errors > self._allowed):
                place = "next to a jump" if jumps[row] else f"in {self._piece(*self._cell(point))}"
                raise InputError(
                    f"{_named(self._graph, point[0])} lies {place}, where {self._number} errs by "
                    f"{errors.max():.2g}. Move the point{self._or_float64}. {_TO_STUDY}"
                )

    @property
    def _or_float64(self) -> str:
        return ", or use float64" * (self._number != FLOAT64)

    def _cell(self, x: Floats) -> NDArray[np.intp]:
        """For each row, the narrowest cell that it lies in or that rounding may take it into."""
        reach = 4 * float(self._number.epsilon) * abs(x[:, 0])
        cell, last = np.searchsorted(self._lo[1:], [x[:, 0] - reach, x[:, 0] + reach], "right")
        for other in np.minimum(cell + np.arange((last - cell).max(initial=0) + 1)[:, None], last):
            cell = np.where(self._shares[other] < self._shares[cell], other, cell)
        return np.asarray(cell)

    def _cells_with(self, sample: Survey, limit: Floats) -> NDArray[np.bool_]:
        """For each cell, whether some error in it passes the limit."""
        cells = self._cell(sample.x[(sample.errors > limit).any(axis=1)])
        return np.bincount(cells, minlength=len(self._lo)) > 0

    def _piece(self, cell: np.intp) -> str:
        return f"the piece [{float(self._lo[cell])!r}, {float(self._hi[cell])!r}]"

    def _described(self, sample: Survey) -> str:
        output = (sample.errors > self._allowed).any(axis=0).argmax()
        x = sample.x[sample.errors[:, output].argmax(), None]
        error = f"it errs by {sample.errors[:, output].max():.2g}"
        error += f" in {self._piece(*self._cell(x))}" if len(self._lo) > 1 else ""
        if tolerance := stated_tolerance(self._graph):
            return f"in {self._number} this network misses its tolerance of {tolerance:g}: {error}"
        return (
            f"in {self._number} this network keeps fewer than {FEWEST_DIGITS} good digits: "
            f"{error}, and its output reaches {self._heights[output]:.2g}"
        )

    def _advice(self) -> str:
        if len(self._lo) > 1:
            narrowest = self._piece(self._shares.argmin())
            return f"Compile it again, or join {narrowest} to a neighbour{self._or_float64}"
        if stated_tolerance(self._graph):
            return f"Build it again with dtype={self._number.name!r}"
        return "The default strategy in float64 loses least, on a domain near 0 and far from poles"


def require_clear_of_gaps(graph: Graph, x: Rationals) -> None:
    """In exact arithmetic, the bound still leaves out a gap to the left of each jump."""
    targets = measure.targets_of(graph) or ()
    jumps = [jump for target in targets for jump in target.discontinuities if jump.gap]
    for row in x if jumps else ():
        point = dict(zip(graph.input_names, row, strict=True))
        values = {a: a.value_at(point) for a in {jump.argument for jump in jumps}}
        if gap := next((j.gap for j in jumps if 0 < j.at - values[j.argument] < j.gap), None):
            raise InputError(
                f"{_named(graph, row)} lies within {to_float(gap):.2g} of a jump, where the "
                "network blends the two sides even in exact arithmetic. Move the point, or give "
                "steps= to see the blend"
            )


def _allowed(graph: Graph, sample: Survey, tolerance: Q | None) -> Floats:
    """Each output's largest acceptable error. One that should be 0 goes by its range."""
    assert graph.contract
    if tolerance:
        return np.full(len(graph.outputs), to_float(tolerance))
    if graph.fit and graph.fit.tolerance:  # half is left for the points that were not sampled
        return np.full(len(graph.outputs), (graph.fit.tolerance - graph.fit.error) / 2)
    ranges = [to_float(promise.span.magnitude) for promise in graph.contract.promises]
    heights = sample.heights.max(axis=0)
    allowed: Floats = np.where(heights > 0, heights, ranges) / 10**FEWEST_DIGITS
    return allowed


def _swamped(graph: Graph, heights: Floats) -> str | None:
    """Parts tuned for a tolerance can leave a residual above a whole output. Samples miss it."""
    assert graph.contract
    for promise, height in zip(graph.contract.promises, heights, strict=True):
        residual = to_float(replace(graph.contract, promises=(promise,)).residual)
        if residual > height > 0:
            return (
                f"this network's residual of {residual:.2g} exceeds its output, which reaches "
                f"{height:.2g}: build its parts with a smaller tol, or none. {_TO_STUDY}"
            )
    return None


def _shares(lo: Floats, hi: Floats) -> Floats:
    """Each cell's share of the domain."""
    widths = hi / 2 - lo / 2
    return widths / widths.sum() if len(widths) > 1 else np.ones(1)


def _named(graph: Graph, point: Floats | Rationals) -> str:
    texts = (repr(v) if isinstance(v, float) else show(Q(v)) for v in point.tolist())
    return ", ".join(f"{x.label} = {text}" for x, text in zip(graph.inputs, texts, strict=True))
