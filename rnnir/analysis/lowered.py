"""A network in one floating-point type: whether it fits, how long to run, and what it loses."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from propcache.api import cached_property

from rnnir.analysis.describing import rounded_up
from rnnir.analysis.sampling.floor import Survey, glance, input_rounding, search, why_unchecked
from rnnir.analysis.sampling.hard_points import Jumps
from rnnir.analysis.self_check import SelfCheck
from rnnir.backends.arrays import SparseWeights, to_csr
from rnnir.backends.run.simulator import Simulator
from rnnir.ir import Contract, Graph, InputError, Q
from rnnir.ir.error_law import next_tick
from rnnir.ir.errors import RoundingError
from rnnir.ir.fitted import FIT_MARGIN
from rnnir.ir.number_types import NumberType
from rnnir.ir.rational import ONE, float_above, show
from rnnir.support.array_types import Floats

_FEWEST_FLOATS = 32
"""A domain must span this many floats, or rounding the input alone would leave it."""
MARGIN = 4
"""A tolerance must be this many times the sampled floor."""
_SECOND_LOOK = 64
"""The points in each part of the self-check's second sample."""


def contract_of(graph: Graph) -> Contract:
    if not graph.contract:
        raise InputError("imported weights carry no error bound: say how many steps to run for")
    return graph.contract


def left_by_fit(graph: Graph, tolerance: Q) -> Q:
    """A tolerance is a distance from the function, so the error of a fit uses up part of it."""
    if not graph.fit:
        return tolerance
    if tolerance <= (used := Q(graph.fit.error) * Q(FIT_MARGIN)):
        raise InputError(
            f"the tolerance {show(tolerance)} is below {rounded_up(float_above(used))}, which "
            "covers the distance from this network's fit to its function. Running longer gets no "
            "closer: approximate it again with a smaller tol"
        )
    return tolerance - used


def error_bound(graph: Graph, t: int) -> float:
    bound = contract_of(graph).error_bound(t, graph.domain)
    return np.inf if bound is None else float_above(bound)


class Lowered:
    """A single-layer graph in one number type. Each part is worked out when first needed."""

    def __init__(self, graph: Graph, number: NumberType) -> None:
        self.graph, self.number = graph, number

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
    def tolerance(self) -> Q | None:
        """The graph's. A fit that leaves no margin in this type is left to the self-check."""
        asked = self.graph.tolerance
        return None if asked and self.graph.fit and asked < self.least_tolerance else asked

    @cached_property
    def useful_steps(self) -> int:
        """Where `net(x)` reads: the first step that meets the tolerance, if there is one."""
        if not self.tolerance:
            return self.settled_steps
        return self._first_within(self._room(self.tolerance, asked=self.tolerance))

    @cached_property
    def settled_steps(self) -> int:
        """The first step at which running on would gain less than the rounding of each range."""
        steps, contract, box = 0, contract_of(self.graph), self.graph.domain
        for promise in contract.promises:
            size = (promise.range_on(box) or promise.span).magnitude
            if not size:  # the output is 0 at every step, whatever its residual
                continue
            alone = replace(contract, promises=(promise,))
            last_place = self.number.epsilon * size
            goal = max(last_place, alone.residual + last_place / 2)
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
        """The largest sampled error from the settled steps on, the rounding of x included."""
        return float(self.sample.errors.max())

    @property
    def digits(self) -> float:
        """The decimal digits that the worst output keeps of its own height, on the same sample."""
        return self.sample.digits(self.number)

    @cached_property
    def rounding(self) -> float:
        """The rounding's share of a tolerance: the floor, with a margin for unsampled points."""
        last_place = float(self.number.epsilon) * float(self.sample.heights.max())
        return MARGIN * max(self.floor, last_place) + input_rounding(self.graph, self.number)

    @property
    def least_tolerance(self) -> float:
        """The floor does not stand for the residual, which shows at too few points."""
        return self.rounding + float_above(contract_of(self.graph).residual)

    def steps_for(self, tolerance: Q, x: Floats) -> int:
        """When the proved bound and the rounding together first meet the tolerance, at these x."""
        self._require_checkable()
        room = self._room(left_by_fit(self.graph, tolerance), asked=tolerance)
        jumps = self._jumps.heights(x)
        if jumps.any() and (room := room - Q(jumps.max())) < contract_of(self.graph).residual:
            raise InputError(
                f"{float(x[jumps.argmax(), 0])!r} is so close to a jump of {jumps.max():.2g} that "
                f"{self.number} may answer for its other side, so the tolerance cannot be promised"
            )
        return self._first_within(room)

    def _room(self, tolerance: Q, asked: Q) -> Q:
        """What the rounding leaves of a tolerance, which is itself what a fit left of `asked`."""
        contract_of(self.graph).require_above_residual(tolerance)
        if tolerance < self.least_tolerance:
            least = float_above(asked - tolerance) + self.least_tolerance
            raise RoundingError(
                f"the tolerance {show(asked)} is below {rounded_up(least)}, the "
                f"least that {self.number} can promise here: that is a margin over this network's "
                f"sampled rounding floor of {self.floor:.2g}. The exact backend has no floor"
            )
        return tolerance - Q(self.rounding)

    def _first_within(self, room: Q) -> int:
        if room <= error_bound(self.graph, self.settled_steps):  # the floor includes that much
            return self.settled_steps
        return contract_of(self.graph).steps_for(room, self.graph.domain)

    @cached_property
    def self_check(self) -> SelfCheck:
        """Whether the answers at the useful steps can be trusted."""
        self._require_checkable()
        return SelfCheck(self.graph, self.number, self._ever_closer(), self.tolerance)

    def _ever_closer(self) -> Iterator[Survey]:
        """Samples, each costlier than the last. A tolerance has paid for the last already."""
        running, step = (self.graph, self.weights, self.simulator), self.useful_steps
        yield glance(*running, step)
        if not self.tolerance:
            yield search(*running, [step], most=_SECOND_LOOK)
        yield self.sample

    @property
    def refusal(self) -> str | None:
        """Why `net(x)` and the float exports are refused, or None."""
        if self.answering_step is None:
            return None
        return why_unchecked(self.graph, self.settled_steps) or self.self_check.refusal

    def _require_checkable(self) -> None:
        if reason := why_unchecked(self.graph, self.settled_steps):
            raise InputError(reason)

    @cached_property
    def _jumps(self) -> Jumps:
        return Jumps(self.graph, self.number)

    @cached_property
    def sample(self) -> Survey:
        """Up to four times as late as `net(x)` reads, so that an answer which fades is seen."""
        contract, asked = contract_of(self.graph), self.graph.tolerance
        read = first = self.settled_steps
        if asked and asked > contract.residual:
            read = min(first, contract.steps_for(asked, self.graph.domain))
        times: Sequence[int] = range(first, max(first, 4 * read) + 16)
        if contract.ticks_only:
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
