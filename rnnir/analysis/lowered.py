"""A network in one floating-point type: whether it fits, how long to run, and what it loses."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from propcache.api import cached_property

from rnnir.analysis.describing import rounded_up
from rnnir.analysis.sampling import measure
from rnnir.analysis.sampling.floor import FEWEST_POINTS, Survey, input_rounding, search, survey
from rnnir.analysis.sampling.hard_points import jump_heights
from rnnir.analysis.stalled_clocks import stall
from rnnir.backends.arrays import SparseWeights, to_csr
from rnnir.backends.run.simulator import Simulator
from rnnir.ir import Contract, Graph, InputError, Q
from rnnir.ir.clocks import find_clocks
from rnnir.ir.error_law import next_tick
from rnnir.ir.number_types import NumberType
from rnnir.ir.rational import ONE, float_above, show
from rnnir.support.array_types import Floats

_FEWEST_FLOATS = 32
"""A domain must span this many floats, or rounding the input alone would leave it."""
FEWEST_DIGITS = 3
MARGIN = 4
"""A tolerance must be this many times the sampled floor."""


def contract_of(graph: Graph) -> Contract:
    if not graph.contract:
        raise InputError("imported weights carry no error bound: say how many steps to run for")
    return graph.contract


def error_bound(graph: Graph, t: int) -> float:
    bound = contract_of(graph).error_bound(t, graph.domain)
    return np.inf if bound is None else float_above(bound)


class Lowered:
    """A single-layer graph in one number type. Each part is worked out when first needed."""

    def __init__(self, graph: Graph, number: NumberType) -> None:
        self.graph, self.number = graph, number
        self._checked = False

    @cached_property
    def weights(self) -> SparseWeights:
        _require_fit(self.graph, self.number)
        try:
            return to_csr(self.graph, self.number)
        except InputError as error:
            tuned_for_another = self.graph.number not in (None, self.number)
            if self.graph.contract and tuned_for_another:
                raise InputError(
                    f"{error}. These weights were tuned for {self.graph.number}: "
                    f"compile with dtype={self.number.name!r}"
                ) from None
            raise

    @cached_property
    def simulator(self) -> Simulator:
        may_flush = self.graph.contract is not None
        return Simulator(self.weights, may_flush, self.graph.domain)

    @cached_property
    def useful_steps(self) -> int:
        """The first step at which each output's proved bound is below the rounding of its range."""
        steps, contract, box = 0, contract_of(self.graph), self.graph.domain
        for promise in contract.promises:
            size = (promise.range_on(box) or promise.span).magnitude
            alone = replace(contract, promises=(promise,))
            goal = max(self.number.epsilon * size, 2 * alone.residual)
            steps = max(steps, alone.steps_for(goal, box))
        return next_tick(steps) if contract.ticks_only else steps

    @property
    def answering_step(self) -> int | None:
        """The useful steps, or None if the outputs have no known limit."""
        contract = self.graph.contract
        if contract is None or any(promise.error is None for promise in contract.promises):
            return None
        return self.useful_steps

    @cached_property
    def floor(self) -> float:
        """The largest sampled error from the useful steps on, the rounding of x included."""
        return float(self._survey.errors.max())

    @property
    def digits(self) -> float:
        """The decimal digits that the worst output keeps of its own height, on the same sample."""
        return self._survey.digits(self.number)

    @cached_property
    def least_tolerance(self) -> float:
        """The floor with a margin for the points that were not sampled."""
        last_place = float(self.number.epsilon) * float(self._survey.heights.max())
        return MARGIN * max(self.floor, last_place) + input_rounding(self.graph, self.number)

    def steps_for(self, tolerance: Q, x: Floats) -> int:
        """When the proved bound and the rounding together first meet the tolerance, at these x."""
        contract = contract_of(self.graph)
        contract.require_above_residual(tolerance)
        if tolerance < self.least_tolerance:
            raise InputError(
                f"the tolerance {show(tolerance)} is below {rounded_up(self.least_tolerance)}, the "
                f"least that {self.number} can promise here: that is a margin over this network's "
                f"sampled rounding floor of {self.floor:.2g}. The exact backend has no floor"
            )
        jumps = jump_heights(self.graph, self.number, x)
        if (room := tolerance - Q(self.least_tolerance) - Q(jumps.max(initial=0))) < 0:
            raise InputError(
                f"{float(x[jumps.argmax(), 0])!r} is so close to a jump of {jumps.max():.2g} that "
                f"{self.number} may answer for its other side, so the tolerance cannot be promised"
            )
        if room <= error_bound(self.graph, self.useful_steps):  # the floor includes that much
            return self.useful_steps
        return contract.steps_for(room, self.graph.domain)

    def require_running_clock(self) -> None:
        """Refuse to choose the step where a clock stops before the answer is ready."""
        if self._stall:
            raise InputError(self._stall)

    def warn_once_if_inaccurate(self, stacklevel: int) -> None:
        """Run a few points, and warn if some output has lost nearly all its digits."""
        if self._checked or not measure.targets_of(self.graph):
            return
        self._checked = True
        errors, heights = self._few_points
        if not np.any(lost := errors > heights / 10**FEWEST_DIGITS):
            return
        advice = "The default strategy in float64, on a domain near 0, loses least"
        if self._stall:
            advice = f"That is because {self._stall}"
        warnings.warn(
            f"in {self.number} this network keeps fewer than {FEWEST_DIGITS} good digits: it errs "
            f"by {errors[lost][0]:.2g} where its output reaches {heights[lost][0]:.2g}. {advice}",
            stacklevel=stacklevel + 1,
        )

    @cached_property
    def _few_points(self) -> Floats:
        """Each output's largest error and largest magnitude, at the useful steps."""
        x = measure.sample_points(self.graph, FEWEST_POINTS, self.number)
        tried = survey(self.graph, self.weights, self.simulator, x, [self.useful_steps])
        largest: Floats = np.max(tried, axis=1)
        return largest

    @cached_property
    def _stall(self) -> str | None:
        return (
            stall(self.graph, self.number, *self._few_points) if find_clocks(self.graph) else None
        )

    @cached_property
    def _survey(self) -> Survey:
        """Up to four times as late as `net(x)` reads, so that an answer which fades is seen."""
        times: Sequence[int] = range(self.useful_steps, 4 * self.useful_steps + 16)
        if contract_of(self.graph).ticks_only:
            times = sorted({*map(next_tick, times[:: len(times) // 4])})
        return search(self.graph, self.weights, self.simulator, times)


def _require_fit(graph: Graph, number: NumberType) -> None:
    """Refuse a type that cannot hold the values which the contract says will occur."""
    if not graph.contract or not graph.neurons:
        return
    peaks, box = [graph.contract.state or ONE], graph.domain
    peaks += (span.magnitude for p in graph.contract.promises if (span := p.range_on(box)))
    for entry in graph.inputs:
        if domain := entry.domain:
            peaks.append(domain.magnitude)
            if 2 * domain.radius < _FEWEST_FLOATS * number.epsilon * domain.magnitude:
                raise InputError(
                    f"{number} cannot resolve the domain {domain} of {entry.label}: it is too "
                    "narrow for its distance from 0. Shift the variable so that it is nearer 0"
                )
    if 4 * max(peaks) > number.largest:
        raise InputError(
            f"{number} cannot hold this network's weights and values, "
            f"which reach {show(max(peaks))}: they would overflow"
        )
