"""A network in one floating-point type: whether it fits, how long to run, and what it loses."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rnnir.analysis import measure
from rnnir.analysis.describing import rounded_up
from rnnir.backends.arrays import SparseWeights, to_csr
from rnnir.backends.run import exact
from rnnir.backends.run.costs import Costs
from rnnir.backends.run.simulator import Simulator
from rnnir.frontend.objects import values
from rnnir.ir import Contract, Graph, InputError, Q
from rnnir.ir.clocks import find_clocks
from rnnir.ir.error_law import next_tick
from rnnir.ir.number_types import FLOAT64, NumberType
from rnnir.ir.rational import ONE, UNIT, float_above, show, to_float
from rnnir.support.array_types import Floats

_FEWEST_FLOATS = 32
"""A domain must span this many floats, or rounding the input alone would leave it."""
_QUICK_SAMPLES = 16
_FEWEST_DIGITS = 3
_MOST_OUTPUTS = 2**23
_MOST_DEGREE_SQUARED = 2**29
"""The cost of one exact value grows with the square of the degree."""
_CSR_SECONDS = 3
"""Sampling that would take the CSR backend longer, by its estimate, runs in native code."""

MARGIN = 4
"""A tolerance must be this many times the sampled floor."""


class _Survey(NamedTuple):
    error: float
    height: float
    digits: float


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
        return to_csr(self.graph, self.number)

    @cached_property
    def simulator(self) -> Simulator:
        return Simulator(self.weights)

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
        return self._survey.error

    @property
    def digits(self) -> float:
        """The decimal digits that the worst output keeps of its own height, on the same sample."""
        return self._survey.digits

    @cached_property
    def least_tolerance(self) -> float:
        """The floor with a margin for the points that were not sampled."""
        survey = self._survey
        last_place = float(self.number.epsilon) * survey.height
        return MARGIN * max(survey.error, last_place) + self._input_rounding

    def steps_for(self, tolerance: Q) -> int:
        """When the proved bound and the rounding together first meet the tolerance."""
        contract = contract_of(self.graph)
        contract.require_above_residual(tolerance)
        if tolerance < self.least_tolerance:
            raise InputError(
                f"the tolerance {show(tolerance)} is below {rounded_up(self.least_tolerance)}, the "
                f"least that {self.number} can promise here: that is a margin over this network's "
                f"sampled rounding floor of {self.floor:.2g}. The exact backend has no floor"
            )
        room = tolerance - Q(self.least_tolerance)
        if room <= error_bound(self.graph, self.useful_steps):  # the floor includes that much
            return self.useful_steps
        return contract.steps_for(room, self.graph.domain)

    def outlasts_the_clock(self) -> str | None:
        """What to tell the user, if the first answer needs a tick that never comes in floats."""
        number, contract = self.number, self.graph.contract
        underflow = (number.least_normal * number.epsilon).denominator.bit_length()
        last_tick = next_tick(underflow)
        laws = [p.error for p in contract.promises if p.error] if contract else []
        if all(law(last_tick + 1) is not None for law in laws) or not find_clocks(self.graph):
            return None
        return (
            f"an operand outlasts the {number} clock, whose last tick is at step {last_tick:,}, so "
            'only backend="exact" gets an answer. Compile the operand with strategy="fold", or at '
            "a lower degree"
        )

    def warn_once_if_inaccurate(self, stacklevel: int) -> None:
        """Run a few points, and warn if some output has lost nearly all its digits."""
        if self._checked or not measure.targets_of(self.graph):
            return
        self._checked = True
        x = measure.sample_points(self.graph, _QUICK_SAMPLES, self.number)
        errors, heights = self._errors(x, [self.useful_steps])
        if not np.any(lost := errors > heights / 10**_FEWEST_DIGITS):
            return
        if advice := self.outlasts_the_clock():
            advice = advice[0].upper() + advice[1:]
        elif any(not clock.repaired for clock in find_clocks(self.graph)):
            advice = "Its clocks stop early in floating point until the passes repair them"
        else:
            advice = "The staged strategy in float64, on a domain near 0, loses least"
        warnings.warn(
            f"in {self.number} this network keeps fewer than {_FEWEST_DIGITS} good digits: it errs "
            f"by {errors[lost][0]:.2g} where its output reaches {heights[lost][0]:.2g}. {advice}",
            stacklevel=stacklevel + 1,
        )

    @cached_property
    def _survey(self) -> _Survey:
        """Points that are not rounded yet, read up to four times as late as usual."""
        graph, first = self.graph, self.useful_steps
        times = range(first, 4 * first + 16)
        if contract_of(graph).ticks_only:
            return self._survey_at(sorted({*map(next_tick, times[:: len(times) // 4])}))
        return self._survey_at(times)

    def _survey_at(self, times: Sequence[int]) -> _Survey:
        graph = self.graph
        count = min(max(2**20 // (len(graph.neurons) + 1), 64), 1024)
        count = min(count, _MOST_OUTPUTS // ((times[-1] + 1) * len(graph.outputs)))
        if targets := measure.targets_of(graph):
            count = min(count, _MOST_DEGREE_SQUARED // (max(p.degree for p in targets) + 1) ** 2)
        count = max(count if targets else 0, _QUICK_SAMPLES)
        x = measure.sample_points(graph, count, FLOAT64)
        errors, heights = self._errors(x, times)
        with np.errstate(all="ignore"):
            lost = np.where(heights > 0, errors / heights, 0).max()
        digits = -math.log10(np.clip(lost, float(self.number.epsilon) / 2, 1))
        return _Survey(float(errors.max()), float(heights.max()), digits)

    @cached_property
    def _input_rounding(self) -> float:
        """How far the limit moves when x is rounded, as a decimal such as 0.1 must be."""
        graph, half = self.graph, self.number.epsilon / 2
        if not (targets := measure.targets_of(graph)):
            reach = max((side or UNIT).magnitude for side in graph.domain)
            return to_float(half * reach * max(p.lipschitz for p in contract_of(graph).promises))
        x = values.as_array(measure.sample_points(graph, 4 * _QUICK_SAMPLES, FLOAT64), exact=True)
        wanted, moved = measure.exact_values(graph, targets, x), 0
        for column, side in enumerate(graph.domain):
            near = x.copy()
            inwards = np.where(x[:, column] < (side or UNIT).centre, half, -half)
            near[:, column] += inwards * abs(x[:, column])
            moved = moved + abs(measure.exact_values(graph, targets, near) - wanted)
        return 2 * to_float(np.max(moved))

    def _errors(self, x: Floats, times: Sequence[int]) -> tuple[Floats, Floats]:
        """Each output's largest error at these points and times, and its largest true magnitude."""
        graph = self.graph
        tokens = np.zeros((len(x), times[-1] + 1, x.shape[1]), self.number.name)
        tokens[:, 0] = x
        slow = Costs(self.weights).running("csr", *tokens.shape[:2]) > _CSR_SECONDS
        y = self.simulator.run(tokens, "native" if slow else "csr")[:, times]
        if targets := measure.targets_of(graph):
            wanted = measure.exact_values(graph, targets, x)
        else:
            wanted = exact.final(graph, values.as_array(x, exact=True), times[0])
        extremes = np.stack([y.min(axis=1), y.max(axis=1), np.zeros_like(y[:, 0])])
        errors = measure.errors(extremes, wanted).max(axis=1)
        return errors[:2].max(axis=0), errors[2]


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
