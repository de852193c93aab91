"""A single-layer ReLU RNN: run it, bound its error, and take its weights."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rnnir.analysis import describing
from rnnir.analysis.lowered import Lowered, contract_of, error_bound, left_by_fit
from rnnir.analysis.self_check import require_clear_of_gaps
from rnnir.backends import arrays
from rnnir.backends.arrays import DenseWeights, SparseWeights
from rnnir.backends.export.deployment import LayerDeployment
from rnnir.backends.export.staircases import has_switches
from rnnir.backends.run import exact
from rnnir.backends.run.simulator import BACKENDS
from rnnir.constructions.strategies import STRATEGIES, row
from rnnir.frontend import read_positive
from rnnir.frontend.objects import values
from rnnir.ir import Graph, Input, InputError, PassRecord, Q, Target, verify
from rnnir.ir.errors import listed, require_choice, require_integer
from rnnir.ir.number_types import FLOAT64, NumberType, number_type
from rnnir.network.common import BaseNetwork
from rnnir.support.array_types import Floats
from rnnir.support.files import PathLike
from rnnir.support.threads import checked_threads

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


class Network(BaseNetwork):
    """One ReLU RNN with fixed weights. The input arrives at step 0, and is zero afterwards."""

    def __init__(self, graph: Graph, pass_records: Iterable[PassRecord] = ()) -> None:
        graph.require_elman("rnnir.Network")
        verify(graph)
        super().__init__(graph, pass_records)
        self._versions: dict[NumberType, Lowered] = {}

    @property
    def hidden_size(self) -> int:
        return len(self.graph.neurons)

    @property
    def nonzeros(self) -> int:
        """The number of nonzero entries in A_h."""
        return describing.nonzeros(self.graph)

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(entry.label for entry in self.graph.inputs)

    @property
    def domain(self) -> Ends | dict[str, Ends]:
        """(lo, hi) as floats, or None for any value. With several variables, one for each name."""
        ends = [d.floats if d else None for d in self.graph.domain]
        return ends[0] if len(ends) == 1 else dict(zip(self.variables, ends, strict=True))

    @property
    def polynomial(self) -> Target | tuple[Target, ...] | None:
        """What the output tends to; a tuple for several outputs; None unless it is written out."""
        named = describing.named_targets(self.graph)
        if not all(target.is_expanded for target in named):
            return None
        return named[0] if len(named) == 1 else named or None

    @property
    def strategy(self) -> str | None:
        return self.graph.attribute("strategy")

    @property
    def dtype(self) -> str:
        """The number type that the network was tuned for, and runs in by default."""
        return (self.graph.number or FLOAT64).name

    @property
    def tolerance(self) -> float | None:
        """The `tol` that was given to `compile` or `approximate`, and that `net(x)` meets."""
        return describing.stated_tolerance(self.graph)

    @property
    def fit_error(self) -> float | None:
        """From `approximate`: the sampled distance between the polynomial and the function."""
        return self.graph.fit.error if self.graph.fit else None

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

        Without `steps` or `tol`, it meets the network's own tolerance. If there is none, it runs
        until only rounding is left, and is refused where that would keep under three digits.
        Outside the domain the result means nothing, so such an x is refused
        unless `check_domain` is off.
        """
        floats, threads = self.lowered(dtype), _check_run_options(backend, threads)
        rows, shape = self._pulses(x, backend == "exact", check_domain)
        if steps is not None and tol is not None:
            raise InputError("give either steps or a tolerance, not both")
        if backend == "exact":
            if steps is None:
                require_clear_of_gaps(self.graph, rows)
            step = _given_or_default(steps, floats) if tol is None else self.steps_for(tol)
            y = exact.final(self.graph, rows, step)
        elif steps is None and tol is None:
            floats.self_check.require_passed()
            y = floats.simulator.final(rows, floats.useful_steps, backend, threads)
            floats.self_check.require_right(rows, y)
        else:
            step = (
                _given_or_default(steps, floats)
                if tol is None
                else floats.steps_for(_tolerance(tol), rows)
            )
            y = floats.simulator.final(rows, step, backend, threads)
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
        floats = self.lowered(dtype)
        rows, shape = self._pulses(x, backend == "exact", check_domain)
        steps = _given_or_default(steps, floats)
        size = len(rows) * (steps + 1) * max(self.hidden_size, 1)
        require_integer("the trace's number of values", size, 0, MAX_TRACE_VALUES)
        if backend == "exact":
            y, h = exact.trace(self.graph, rows, steps)
        else:
            weights = floats.weights
            h = floats.simulator.states(rows, steps)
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
        check_domain: bool = True,
    ) -> NDArray[Any]:
        """The outputs for finite input sequences: (batch, time, inputs) to (…, outputs).

        Inputs that passes assumed away are refused, unless `check_domain` is off.
        """
        floats, threads = self.lowered(dtype), _check_run_options(backend, threads)
        tokens = values.as_array(sequence, backend == "exact")
        if tokens.ndim != 3 or tokens.shape[2] != len(self.variables):
            raise InputError(
                f"a sequence needs the shape (batch, time, {len(self.variables)}), "
                f"not {tokens.shape}"
            )
        values.require_in_domain(tokens, [Input(label) for label in self.variables])
        if check_domain:
            _require_assumed(self.graph, tokens)
        if backend == "exact":
            return exact.run(self.graph, tokens)
        return floats.simulator.run(tokens, backend, threads)

    def error_bound(self, t: Any) -> Any:
        """A proved bound on the error in exact arithmetic, over the whole domain, from step t on.

        An array of steps gives an array.
        A composition that is not held answers only at the ticks 2^k - 2. There the bound covers
        this and all later ticks; at any other t it is just the width of the output's range.
        """
        steps = np.asarray(t, object)
        bounds = [error_bound(self.graph, require_integer("t", step, 0)) for step in steps.flat]
        return np.reshape(bounds, steps.shape) if steps.ndim else bounds[0]

    def steps_for(self, tol: Any) -> int:
        """The first step at which `error_bound` meets the tolerance, less any `fit_error`."""
        room = left_by_fit(self.graph, _tolerance(tol))
        return contract_of(self.graph).steps_for(room, self.graph.domain)

    def default_steps(self, dtype: DTypeLike | None = None) -> int:
        """How long `net(x)` runs: until it meets its tolerance, or else the type's rounding."""
        return self.lowered(dtype).useful_steps

    def rounding_floor(self, dtype: DTypeLike | None = None) -> float:
        """The largest absolute error that running on does not remove. Sampled, not proved.

        It counts the rounding of a float64 x, but may miss a residual, which shows at few points.
        With no tolerance and no residual, it is the error of `net(x)`.
        """
        return self.lowered(dtype).floor

    def to_csr(self, dtype: DTypeLike | None = None) -> SparseWeights:
        """A_h, A_x and A_o as scipy `csr_array`s, with the dense biases b_h and b_o."""
        return copy.deepcopy(self.lowered(dtype).weights)

    def to_dense(self, dtype: DTypeLike | None = None) -> DenseWeights:
        """A_h, A_x, b_h, A_o and b_o as numpy arrays."""
        return arrays.densify(self.lowered(dtype).weights)

    def unroll(self, steps: int, dtype: DTypeLike | None = None) -> list[tuple[Floats, Floats]]:
        """y[steps] as feed-forward (W, b) layers, with ReLU after all but the last.

        The middle layers are one and the same pair of arrays.
        """
        steps = require_integer("steps", steps, 0, MAX_UNROLLED_STEPS)
        w = self.to_dense(dtype)
        return [(w.A_x, w.b_h), *[(w.A_h, w.b_h)] * steps, (w.A_o, w.b_o)]

    def report(self, path: PathLike, steps: int | None = None) -> None:
        """Write one offline HTML page. By default the network is read where it answers."""
        from rnnir.analysis.audit.size import audit_with_runs  # these two would slow every start
        from rnnir.reporting import report

        report(self.lowered(), audit_with_runs(self.lowered(), self.pass_records), path, steps)

    def plot(self, path: PathLike | None = None, kind: str = "error", **options: Any) -> Any:
        """A matplotlib figure of the "error", "states" or "weights", also written to any path.

        The options are `size` in inches, the last of the `steps`, and for states `x` and `neurons`.
        """
        from rnnir.reporting import plot  # it would slow every start

        return plot(self.lowered(), path, kind, **options)

    def __repr__(self) -> str:
        origin = f"{self.strategy} " if self.strategy else ""
        return (
            f"<{origin}ReLU RNN: {self.hidden_size} neurons, {self.nonzeros} non-zeros, "
            f"{len(self.variables)} in, {len(self.graph.outputs)} out>"
        )

    @property
    def _output_axis(self) -> tuple[int, ...]:
        return (len(self.graph.outputs),) if len(self.graph.outputs) > 1 else ()

    def lowered(self, dtype: DTypeLike | None = None) -> Lowered:
        number = number_type(self.dtype if dtype is None else dtype)
        return self._versions.setdefault(number, Lowered(self.graph, number))

    def _require_exportable(self, dtype: DTypeLike | None) -> None:
        if (floats := self.lowered(dtype)).answering_step is not None:
            floats.self_check.require_exportable()

    def _deployment(self, dtype: DTypeLike | None) -> LayerDeployment:
        graph, floats = self.graph, self.lowered(dtype)
        texts = str(self), describing.equations(graph)
        steps, caveats = floats.answering_step, describing.caveats(graph)

        def certified() -> str:
            from rnnir.analysis import proving  # it would slow every start

            return proving.in_full(proving.quick_certificate(floats))

        weights = floats.weights
        return LayerDeployment(graph, floats.number, weights, *texts, steps, caveats, certified)

    def _why_no_slope(self, dtype: DTypeLike | None) -> str | None:
        smooth = [name for name in STRATEGIES if row(name).true_slope]
        if self.strategy in smooth or not has_switches(self.lowered(dtype).weights):
            return None
        return (
            "this network's output is a staircase in x, so its slope is not its function's: "
            f"compile with the strategy {listed(smooth)}, or pass x.detach()"
        )

    def _pulses(self, x: Any, exactly: bool, check: bool) -> tuple[NDArray[Any], tuple[int, ...]]:
        rows, shape = values.as_pulses(values.as_array(x, exactly), self.graph.inputs)
        if check:
            values.require_in_domain(rows, self.graph.inputs)
        return rows, shape


def _given_or_default(steps: int | None, floats: Lowered) -> int:
    return floats.useful_steps if steps is None else require_integer("steps", steps, 0, MAX_STEPS)


def _tolerance(tol: Any) -> Q:
    return read_positive("the tolerance", tol)


def _require_assumed(graph: Graph, tokens: NDArray[Any]) -> None:
    """Passes keep the outputs only for the inputs that they were told to assume."""
    if not (assumed := graph.assumption):
        return
    is_pulse = not np.any(tokens[:, 1:] != 0)
    try:
        values.require_in_domain(tokens[:, :1] if is_pulse else tokens, graph.inputs)
        fault = "an input after step 0 is not zero" if assumed == "pulse" and not is_pulse else None
    except InputError as error:
        fault = str(error)
    if fault:
        raise InputError(
            f"this network was optimised with assume={assumed!r}, but {fault}. Optimise the "
            'original with assume="any", or pass check_domain=False to run these weights anyway'
        )


def _check_run_options(backend: str, threads: int | None) -> int | None:
    require_choice("backend", backend, (*BACKENDS, "exact"))
    return checked_threads(threads)
