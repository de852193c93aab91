"""A network in one floating-point type: whether it fits, how long to run, and what it loses."""

import warnings
from dataclasses import replace
from functools import cached_property

import numpy as np

from rnnir.analysis import measure
from rnnir.backends.arrays import SparseWeights, to_csr
from rnnir.backends.run import exact
from rnnir.backends.run.simulator import Simulator
from rnnir.frontend.objects import values
from rnnir.ir import Contract, Graph, InputError
from rnnir.ir.clocks import find_clocks
from rnnir.ir.error_law import next_tick
from rnnir.ir.number_types import NumberType
from rnnir.ir.rational import ONE, float_above, show
from rnnir.support.array_types import Floats

_FEWEST_FLOATS = 32
"""A domain must span this many floats, or rounding the input alone would leave it."""
_QUICK_SAMPLES = 16
_FEWEST_DIGITS = 3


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
            steps = max(steps, alone.steps_for(self.number.epsilon * size, box))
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
        """The largest sampled error after the useful steps."""
        count = min(max(2**20 // (len(self.graph.neurons) + 1), 64), 1024)
        errors, _ = self._sample(count if measure.targets_of(self.graph) else _QUICK_SAMPLES)
        return float(errors.max())

    def warn_once_if_inaccurate(self, stacklevel: int) -> None:
        """Run a few points, and warn if some output has lost nearly all its digits."""
        if self._checked or not measure.targets_of(self.graph):
            return
        self._checked = True
        errors, heights = self._sample(_QUICK_SAMPLES)
        if not np.any(lost := errors > heights / 10**_FEWEST_DIGITS):
            return
        if any(not clock.repaired for clock in find_clocks(self.graph)):
            advice = "Its clocks stop early in floating point until the passes repair them"
        else:
            advice = "The staged strategy in float64, on a domain near 0, loses least"
        warnings.warn(
            f"in {self.number} this network keeps fewer than {_FEWEST_DIGITS} good digits: it errs "
            f"by {errors[lost][0]:.2g} where its output reaches {heights[lost][0]:.2g}. {advice}",
            stacklevel=stacklevel + 1,
        )

    def _sample(self, count: int) -> tuple[Floats, Floats]:
        """Each output's largest error and largest true magnitude, by the CSR backend."""
        graph, steps = self.graph, self.useful_steps
        x = measure.sample_points(graph, count, self.number)
        y = self.simulator.final(x, steps, "csr")
        if targets := measure.targets_of(graph):
            wanted = measure.exact_values(graph, targets, x)
        else:
            wanted = exact.final(graph, values.as_array(x, exact=True), steps)
        errors, heights = (measure.errors(outputs, wanted) for outputs in (y, np.zeros_like(y)))
        return errors.max(axis=0), heights.max(axis=0)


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
