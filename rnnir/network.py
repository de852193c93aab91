"""A single-layer ReLU RNN: run it, bound its error, and take its weights."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rnnir import measure, points, precision
from rnnir.backends import arrays, exact
from rnnir.backends.arrays import DenseWeights, Floats, FloatType, SparseWeights
from rnnir.backends.simulator import BACKENDS, Simulator
from rnnir.files import PathLike
from rnnir.frontend import read_number
from rnnir.ir import Contract, Graph, Input, InputError, PassRecord, Polynomial, Q
from rnnir.ir.errors import require_choice, require_integer
from rnnir.ir.rational import float_above, show, to_float
from rnnir.model import Model

MAX_STEPS = 10**9
MAX_TRACE_VALUES = 2**28
MAX_UNROLLED_STEPS = 10**6

Ends = tuple[float, float] | None


@dataclass(frozen=True, eq=False)
class Trace:
    """Every step of a run. Time is the axis after those of x, and `trace[name]` is one neuron."""

    outputs: NDArray[Any]
    states: NDArray[Any]
    names: tuple[str, ...]

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self.names:
            raise InputError(f"no neuron is named {name!r}: see the trace's `names`")
        return self.states[..., self.names.index(name)]


class Network(Model):
    """One ReLU RNN with fixed weights. The input arrives at step 0, and is zero afterwards."""

    def __init__(self, graph: Graph, pass_records: Iterable[PassRecord] = ()) -> None:
        graph.require_elman("rnnir.Network")
        super().__init__(graph, pass_records)
        self._weights: dict[FloatType, SparseWeights] = {}
        self._simulators: dict[FloatType, Simulator] = {}
        self._useful_steps: dict[FloatType, int] = {}
        self._floors: dict[FloatType, float] = {}

    @property
    def hidden_size(self) -> int:
        return len(self.graph.neurons)

    @property
    def nonzeros(self) -> int:
        """The number of nonzero entries in A_h."""
        return sum(not ref.is_input for n in self.graph.neurons for ref in n.update.terms)

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(entry.label for entry in self.graph.inputs)

    @property
    def domain(self) -> Ends | dict[str, Ends]:
        """(lo, hi) as floats, or None for any value. With several variables, one for each name."""
        ends = [(to_float(d.lo), to_float(d.hi)) if d else None for d in self.graph.domain]
        return ends[0] if len(ends) == 1 else dict(zip(self.variables, ends, strict=True))

    @property
    def polynomial(self) -> Polynomial | tuple[Polynomial, ...] | None:
        """What the output tends to; a tuple for several outputs; None where that is not known."""
        if not (targets := measure.targets_of(self.graph)):
            return None
        labels = dict(zip(self.graph.input_names, self.variables, strict=True))
        named = tuple(target.rename(labels) for target in targets)
        return named[0] if len(named) == 1 else named

    @property
    def strategy(self) -> str | None:
        return self.graph.attribute("strategy")

    @property
    def dtype(self) -> str:
        """The number type that the network was tuned for, and runs in by default."""
        return self.graph.attribute("dtype") or "float64"

    @property
    def fit_error(self) -> float | None:
        """From `approximate`: the sampled distance between the polynomial and the function."""
        text = self.graph.attribute("fit_error")
        return None if text is None else to_float(read_number(text))

    def __call__(
        self,
        x: Any,
        steps: int | None = None,
        *,
        tol: Any = None,
        backend: str = "auto",
        threads: int | None = None,
        dtype: DTypeLike | None = None,
        check_domain: bool = True,
    ) -> Any:
        """y[steps] for the pulse x: a scalar or any array, with several inputs on its last axis.

        Without `steps` or `tol`, the result is as accurate as the number type allows. Outside the
        domain it means nothing, so such an x is refused unless `check_domain` is off.
        """
        number, threads = self._number_type(dtype), _check_run_options(backend, threads)
        rows, shape = self._pulses(x, backend == "exact", check_domain)
        steps = self._steps(steps, tol, number, backend == "exact")
        if backend == "exact":
            y = exact.final(self.graph, rows, steps)
        else:
            y = self._simulator(number).final(rows, steps, backend, threads)
        return y.reshape(shape + self._output_axis)[()]

    def trace(
        self,
        x: Any,
        steps: int | None = None,
        *,
        backend: str = "csr",
        dtype: DTypeLike | None = None,
        check_domain: bool = True,
    ) -> Trace:
        """The outputs and the named hidden states at steps 0 to `steps`."""
        require_choice("backend for a trace", backend, ("csr", "exact"))
        number = self._number_type(dtype)
        rows, shape = self._pulses(x, backend == "exact", check_domain)
        steps = self._steps(steps, None, number, backend == "exact")
        size = len(rows) * (steps + 1) * max(self.hidden_size, 1)
        require_integer("the trace's number of values", size, 0, MAX_TRACE_VALUES)
        if backend == "exact":
            y, h = exact.trace(self.graph, rows, steps)
        else:
            weights = self._lowered(number)
            h = self._simulator(number).states(rows, steps)
            flat = h.reshape(len(rows) * (steps + 1), self.hidden_size)
            y = (weights.A_o @ flat.T).T + weights.b_o
        return Trace(
            outputs=y.reshape(*shape, steps + 1, *self._output_axis),
            states=h.reshape(*shape, steps + 1, self.hidden_size),
            names=tuple(neuron.name for neuron in self.graph.neurons),
        )

    def run(
        self,
        sequence: Any,
        *,
        backend: str = "auto",
        threads: int | None = None,
        dtype: DTypeLike | None = None,
    ) -> NDArray[Any]:
        """The outputs for any finite input sequences: (batch, time, inputs) to (…, outputs)."""
        number, threads = self._number_type(dtype), _check_run_options(backend, threads)
        tokens = points.as_array(sequence, backend == "exact")
        if tokens.ndim != 3 or tokens.shape[2] != len(self.variables):
            raise InputError(
                f"a sequence needs the shape (batch, time, {len(self.variables)}), "
                f"not {tokens.shape}"
            )
        points.require_in_domain(tokens, [Input(label) for label in self.variables])
        if backend == "exact":
            return exact.run(self.graph, tokens)
        return self._simulator(number).run(tokens, backend, threads)

    def error_bound(self, t: int) -> float:
        """A proved bound on the error in exact arithmetic, over the whole domain, from step t on.

        A composition that is not held answers only at the ticks 2^k - 2. There the bound covers
        this and all later ticks; at any other t it is just the width of the output's range.
        """
        bound = self._contract.error_bound(require_integer("t", t, 0), self.graph.domain)
        return np.inf if bound is None else float_above(bound)

    def steps_for(self, tol: Any) -> int:
        """The first step at which `error_bound` meets the tolerance."""
        return self._contract.steps_for(_tolerance(tol), self.graph.domain)

    def default_steps(self, dtype: DTypeLike | None = None) -> int:
        """How long `net(x)` runs: until the proved bound is below the number type's rounding."""
        number = self._number_type(dtype)
        if number not in self._useful_steps:
            self._useful_steps[number] = precision.useful_steps(self._contract, self.graph, number)
        return self._useful_steps[number]

    def rounding_floor(self, dtype: DTypeLike | None = None) -> float:
        """The largest absolute error of `net(x)` against exact values. Sampled, not proved.

        It is measured with the CSR backend, which runs the exported arrays as they stand.
        """
        number = self._number_type(dtype)
        if number not in self._floors:
            steps, targets = self.default_steps(number), measure.targets_of(self.graph)
            count = min(max(2**20 // (self.hidden_size + 1), 64), 1024) if targets else 16
            x = measure.sample_points(self.graph, count, number)
            y = self._simulator(number).final(x, steps, "csr")
            if targets:
                values = measure.exact_values(self.graph, targets, x)
            else:
                values = exact.final(self.graph, points.as_array(x, exact=True), steps)
            self._floors[number] = float(measure.errors(y, values).max())
        return self._floors[number]

    def to_csr(self, dtype: DTypeLike | None = None) -> SparseWeights:
        """A_h, A_x and A_o as scipy `csr_array`s, with the dense biases b_h and b_o."""
        return copy.deepcopy(self._lowered(self._number_type(dtype)))

    def to_dense(self, dtype: DTypeLike | None = None) -> DenseWeights:
        """A_h, A_x, b_h, A_o and b_o as numpy arrays."""
        return arrays.densify(self._lowered(self._number_type(dtype)))

    def unroll(self, steps: int, dtype: DTypeLike | None = None) -> list[tuple[Floats, Floats]]:
        """y[steps] as feed-forward (W, b) layers, with ReLU after all but the last.

        The middle layers are one and the same pair of arrays.
        """
        steps = require_integer("steps", steps, 0, MAX_UNROLLED_STEPS)
        w = self.to_dense(dtype)
        return [(w.A_x, w.b_h), *[(w.A_h, w.b_h)] * steps, (w.A_o, w.b_o)]

    def report(self, path: PathLike) -> None:
        """Write one offline HTML page about the network."""
        from rnnir.reporting import report

        report(self, path)

    def __repr__(self) -> str:
        origin = f"{self.strategy} " if self.strategy else ""
        return (
            f"<{origin}ReLU RNN: {self.hidden_size} neurons, {self.nonzeros} non-zeros, "
            f"{len(self.variables)} in, {len(self.graph.outputs)} out>"
        )

    @property
    def _contract(self) -> Contract:
        if not self.graph.contract:
            raise InputError(
                "imported weights carry no error bound: say how many steps to run them for"
            )
        return self.graph.contract

    @property
    def _output_axis(self) -> tuple[int, ...]:
        return (len(self.graph.outputs),) if len(self.graph.outputs) > 1 else ()

    def _number_type(self, dtype: DTypeLike | None) -> FloatType:
        return arrays.float_type(self.dtype if dtype is None else dtype)

    def _lowered(self, number: FloatType) -> SparseWeights:
        if number not in self._weights:
            precision.require_fit(self.graph, number)
            self._weights[number] = arrays.to_csr(self.graph, number)
        return self._weights[number]

    def _simulator(self, number: FloatType) -> Simulator:
        if number not in self._simulators:  # of two racing threads, both keep the first's
            self._simulators.setdefault(number, Simulator(self._lowered(number)))
        return self._simulators[number]

    def _pulses(self, x: Any, exactly: bool, check: bool) -> tuple[NDArray[Any], tuple[int, ...]]:
        rows, shape = points.as_pulses(points.as_array(x, exactly), self.graph.inputs)
        if check:
            points.require_in_domain(rows, self.graph.inputs)
        return rows, shape

    def _steps(self, steps: int | None, tol: Any, number: FloatType, exactly: bool) -> int:
        if steps is not None:
            if tol is not None:
                raise InputError("give either steps or a tolerance, not both")
            return require_integer("steps", steps, 0, MAX_STEPS)
        if tol is None:
            return self.default_steps(number)
        if exactly:
            return self.steps_for(tol)
        tolerance, floor = _tolerance(tol), self.rounding_floor(number)
        if tolerance < floor:
            raise InputError(
                f"the tolerance {show(tolerance)} is below this network's rounding floor of "
                f"{floor:.2g} in {number}; the exact backend has no floor"
            )
        room, longest = tolerance - Q(floor), self.default_steps(number)
        return min(self.steps_for(room), longest) if room else longest


def _tolerance(tol: Any) -> Q:
    if (tolerance := read_number(tol)) <= 0:
        raise InputError(f"the tolerance must be positive, not {show(tolerance)}")
    return tolerance


def _check_run_options(backend: str, threads: int | None) -> int | None:
    require_choice("backend", backend, (*BACKENDS, "exact"))
    return None if threads is None else require_integer("threads", threads, 1, 1024)
