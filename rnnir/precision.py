"""A network in one floating-point type: whether it fits, how long to run, and what it loses."""

import warnings
from dataclasses import replace
from functools import cached_property

import numpy as np

from rnnir import measure, points
from rnnir.backends import exact
from rnnir.backends.arrays import Floats, FloatType, SparseWeights, to_csr
from rnnir.backends.simulator import Simulator
from rnnir.ir import Contract, Graph, InputError, Q
from rnnir.ir.clocks import find_clocks
from rnnir.ir.error_law import next_tick
from rnnir.ir.rational import ONE, show

_FEWEST_FLOATS = 32
"""A domain must span this many floats, or rounding the input alone would leave it."""
_QUICK_SAMPLES = 16
_FEWEST_DIGITS = 3


def epsilon(dtype: FloatType) -> Q:
    return Q(float(np.finfo(dtype).eps))


def contract_of(graph: Graph) -> Contract:
    if not graph.contract:
        raise InputError("imported weights carry no error bound: say how many steps to run for")
    return graph.contract


class FloatVersion:
    """Each part is worked out once, when it is first needed."""

    def __init__(self, graph: Graph, dtype: FloatType) -> None:
        self._graph, self.dtype = graph, dtype
        self._checked = False

    @cached_property
    def weights(self) -> SparseWeights:
        _require_fit(self._graph, self.dtype)
        return to_csr(self._graph, self.dtype)

    @cached_property
    def simulator(self) -> Simulator:
        return Simulator(self.weights)

    @cached_property
    def useful_steps(self) -> int:
        """The first step at which each output's proved bound is below the rounding of its range."""
        steps, contract, box = 0, contract_of(self._graph), self._graph.domain
        for promise in contract.promises:
            size = (promise.range_on(box) or promise.span).magnitude
            alone = replace(contract, promises=(promise,))
            steps = max(steps, alone.steps_for(epsilon(self.dtype) * size, box))
        return next_tick(steps) if contract.ticks_only else steps

    @cached_property
    def floor(self) -> float:
        """The largest sampled error after the useful steps."""
        count = min(max(2**20 // (len(self._graph.neurons) + 1), 64), 1024)
        errors, _ = self._sample(count if measure.targets_of(self._graph) else _QUICK_SAMPLES)
        return float(errors.max())

    def warn_once_if_inaccurate(self, stacklevel: int) -> None:
        """Run a few points, and warn if some output has lost nearly all its digits."""
        if self._checked or not measure.targets_of(self._graph):
            return
        self._checked = True
        errors, heights = self._sample(_QUICK_SAMPLES)
        if not np.any(lost := errors > heights / 10**_FEWEST_DIGITS):
            return
        if any(not clock.repaired for clock in find_clocks(self._graph)):
            advice = "Its clocks stop early in floating point until the passes repair them"
        else:
            advice = "The staged strategy in float64, on a domain near 0, loses least"
        warnings.warn(
            f"in {self.dtype} this network keeps fewer than {_FEWEST_DIGITS} good digits: it errs "
            f"by {errors[lost][0]:.2g} where its output reaches {heights[lost][0]:.2g}. {advice}",
            stacklevel=stacklevel + 1,
        )

    def _sample(self, count: int) -> tuple[Floats, Floats]:
        """Each output's largest error and largest true magnitude, by the CSR backend."""
        graph, steps = self._graph, self.useful_steps
        x = measure.sample_points(graph, count, self.dtype)
        y = self.simulator.final(x, steps, "csr")
        if targets := measure.targets_of(graph):
            values = measure.exact_values(graph, targets, x)
        else:
            values = exact.final(graph, points.as_array(x, exact=True), steps)
        errors, heights = (measure.errors(outputs, values) for outputs in (y, np.zeros_like(y)))
        return errors.max(axis=0), heights.max(axis=0)


def _require_fit(graph: Graph, dtype: FloatType) -> None:
    """Refuse a type that cannot hold the values which the contract says will occur."""
    if not graph.contract or not graph.neurons:
        return
    peaks, box = [graph.contract.state or ONE], graph.domain
    peaks += (span.magnitude for p in graph.contract.promises if (span := p.range_on(box)))
    for entry in graph.inputs:
        if domain := entry.domain:
            peaks.append(domain.magnitude)
            if 2 * domain.radius < _FEWEST_FLOATS * epsilon(dtype) * domain.magnitude:
                raise InputError(
                    f"{dtype} cannot resolve the domain {domain} of {entry.label}: it is too "
                    "narrow for its distance from 0. Shift the variable so that it is nearer 0"
                )
    if 4 * max(peaks) > float(np.finfo(dtype).max):
        raise InputError(
            f"{dtype} cannot hold this network's weights and values, "
            f"which reach {show(max(peaks))}: they would overflow"
        )
