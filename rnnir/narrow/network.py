"""A deep narrow network: run it, and take its layers."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from propcache.api import cached_property
from scipy.sparse import csr_array

from rnnir.analysis.describing import recorded
from rnnir.backends import layers
from rnnir.backends.export.deployment import StackDeployment
from rnnir.backends.run import exact, stack
from rnnir.backends.run.simulator import StackSimulator
from rnnir.frontend.objects import values
from rnnir.ir import Graph, Input, InputError, PassRecord
from rnnir.ir.activations import ACTIVATIONS
from rnnir.ir.errors import listed, require_choice
from rnnir.ir.number_types import FLOAT32, NumberType, number_type
from rnnir.ir.stack import ROUNDING, stack_width, verify_stack
from rnnir.narrow.arguments import read_tokens
from rnnir.network import BaseNetwork
from rnnir.passes import Selection
from rnnir.support.array_types import Floats
from rnnir.support.threads import checked_threads

BACKENDS = ("auto", "dense", "native", "exact")

FLOAT32_SLACK = 0.001
"""float32 layers are refused if they move an output by more than this share of the largest."""

_FLOAT32_SAMPLES = 32


class NarrowNetwork(BaseNetwork):
    """A stack of recurrent layers with fixed weights, for sequences of one length."""

    def __init__(self, graph: Graph, pass_records: Iterable[PassRecord] = ()) -> None:
        super().__init__(graph, pass_records)
        self._signature = verify_stack(graph)

    @cached_property
    def width(self) -> int:
        return stack_width(self.graph)

    @property
    def depth(self) -> int:
        return len(self.graph.blocks)

    @property
    def dx(self) -> int:
        return len(self.graph.inputs)

    @property
    def dy(self) -> int:
        return len(self.graph.outputs)

    @property
    def length(self) -> int:
        return self._signature.length

    @property
    def cell(self) -> str:
        return self._signature.cell

    @property
    def activation(self) -> str:
        return self._signature.activation

    @property
    def sampled_error(self) -> float | None:
        """The network's error in its norm, measured on samples when it was built. Not a bound."""
        return recorded(self.graph, "sampled_error")

    def run(
        self,
        x: ArrayLike,
        backend: str = "auto",
        threads: int | None = None,
        *,
        check_domain: bool = True,
    ) -> NDArray[Any]:
        """Map x (batch, length, dx) to (batch, length, dy), or to (batch, dy) for a vector output.

        A forward network with a sequence output also takes fewer tokens. Outside the domain the
        result means nothing, so such an x is refused unless `check_domain` is off. The backend
        "exact" takes numbers or their text, and gives Fractions.
        """
        require_choice("backend", backend, BACKENDS)
        threads = checked_threads(threads)
        if backend == "exact":
            self._require_exact_meaning()
        shortest = self.length if self._signature.vector or self.cell == "brnn" else 1
        tokens = read_tokens(x, range(shortest, self.length + 1), self.dx, backend == "exact")
        inputs = [entry if check_domain else Input(entry.label) for entry in self.graph.inputs]
        values.require_in_domain(tokens, inputs)
        if backend == "exact":
            y = exact.run(self.graph, tokens)
            return y[:, -1] if self._signature.vector else y
        return self._simulator.run(tokens.astype(np.float64, copy=False), backend, threads)

    __call__ = run

    def optimize(
        self,
        passes: Selection = "default",
        after_each: Callable[[Graph, PassRecord], None] | None = None,
        *,
        assume: str | None = None,
    ) -> Self:
        """As for any network. If the weights change, `sampled_error` is dropped."""
        result = super().optimize(passes, after_each, assume=assume)
        if result.graph is self.graph:
            return result
        kept = tuple(entry for entry in result.graph.attributes if entry[0] != "sampled_error")
        return type(self)(replace(result.graph, attributes=kept), result.pass_records)

    def to_dense(self, dtype: DTypeLike = "float64") -> layers.Stack[Floats]:
        """`lift`, `layers`, `projection` and `output_bias`, as numpy arrays."""
        return layers.to_dense(self.graph, self._number_type(dtype))

    def to_csr(self, dtype: DTypeLike = "float64") -> "layers.Stack[csr_array[Any]]":
        """The same, with each matrix a scipy `csr_array`. The biases stay dense."""
        return layers.to_csr(self.graph, self._number_type(dtype))

    def __repr__(self) -> str:
        output = self._signature.output
        return (
            f"<narrow {self.activation} {self.cell.upper()}: width {self.width}, depth "
            f"{self.depth:,}, {self.length} tokens of {self.dx} in, a {output} of {self.dy} out>"
        )

    @cached_property
    def _simulator(self) -> StackSimulator:
        return StackSimulator(layers.pack(self.graph))

    def _require_exact_meaning(self) -> None:
        if not self._signature.sigma.is_exact:
            rational = listed(name for name, sigma in ACTIVATIONS.items() if sigma.is_exact)
            raise InputError(
                f"the exact backend runs stacks with {rational}: {self.activation} has no "
                "rational values"
            )
        for block in self.graph.blocks:
            if block.kind == ROUNDING:
                raise InputError(
                    f"the layer {block.name} works only through float64's rounding, so this "
                    "network has no exact meaning: use another backend"
                )

    def _require_exportable(self, dtype: DTypeLike | None) -> None:
        self._number_type(dtype)

    def _deployment(self, dtype: DTypeLike | None) -> StackDeployment:
        return StackDeployment(self.graph, self._number_type(dtype))

    def _why_no_slope(self, dtype: DTypeLike | None) -> str | None:
        rounds = any(block.kind == ROUNDING for block in self.graph.blocks)
        if not rounds and self.graph.attribute("method") != "lookup":
            return None
        return (
            "this network looks its output up in a table, so its slope is not its function's: "
            'approximate with norm="sup", or pass x.detach()'
        )

    def _number_type(self, dtype: DTypeLike | None) -> NumberType:
        number = number_type("float64" if dtype is None else dtype)
        if number == FLOAT32 and not self._survives_float32:
            raise InputError(
                f"float32 would move this network's outputs by more than {FLOAT32_SLACK:.1%} of "
                "their size, or past its tolerance: use float64"
            )
        return number

    @cached_property
    def _survives_float32(self) -> bool:
        ends = [side.floats for side in self.graph.domain if side]
        if len(ends) < self.dx:  # with no box to sample: a lookup, whose codes need float64
            return False
        lo, hi = np.array(ends).T
        x = np.random.default_rng(0).uniform(lo, hi, (_FLOAT32_SAMPLES, self.length, self.dx))
        wanted = self.run(x, check_domain=False)
        with np.errstate(all="ignore"):
            found = stack.run(layers.pack(self.graph, FLOAT32), x)
        spare = recorded(self.graph, "spare_tolerance")
        slack = min(FLOAT32_SLACK * np.abs(wanted).max(), np.inf if spare is None else spare)
        return bool(np.abs(found - wanted).max() <= slack)

    def _with_error(self, error: float, tolerance: float = np.inf) -> "NarrowNetwork":
        """The same weights, with their measured error on record, and what it leaves to spare."""
        figures = {"sampled_error": error, "spare_tolerance": tolerance - error}
        texts = {key: repr(float(value)) for key, value in figures.items() if value < np.inf}
        result = NarrowNetwork(self.graph.with_attributes(**texts))
        result._simulator = self._simulator
        return result
