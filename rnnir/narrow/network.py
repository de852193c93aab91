"""A deep narrow network: run it, and take its layers."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy.sparse import csr_array

from rnnir.analysis.describing import recorded
from rnnir.backends import layers
from rnnir.backends.export.deployment import StackDeployment
from rnnir.backends.run import stack
from rnnir.backends.run.simulator import StackSimulator
from rnnir.frontend.objects import values
from rnnir.ir import Graph, Input, InputError, PassRecord
from rnnir.ir.errors import require_choice
from rnnir.ir.number_types import FLOAT32, NumberType, number_type
from rnnir.ir.signature import stack_width, verify_stack
from rnnir.narrow.arguments import read_tokens
from rnnir.network import BaseNetwork
from rnnir.support.array_types import Floats
from rnnir.support.threads import checked_threads

BACKENDS = ("auto", "dense", "native")

FLOAT32_SLACK = 0.01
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
    ) -> Floats:
        """Map x (batch, length, dx) to (batch, length, dy), or to (batch, dy) for a vector output.

        A forward network with a sequence output also takes fewer tokens. Outside the domain the
        result means nothing, so such an x is refused unless `check_domain` is off.
        """
        require_choice("backend", backend, BACKENDS)
        threads = checked_threads(threads)
        shortest = self.length if self._signature.vector or self.cell == "brnn" else 1
        tokens = read_tokens(x, range(shortest, self.length + 1), self.dx)
        inputs = [entry if check_domain else Input(entry.label) for entry in self.graph.inputs]
        values.require_in_domain(tokens, inputs)
        return self._simulator.run(tokens.astype(np.float64, copy=False), backend, threads)

    __call__ = run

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

    def _deployment(self, dtype: DTypeLike | None) -> StackDeployment:
        return StackDeployment(self.graph, self._number_type(dtype))

    def _number_type(self, dtype: DTypeLike | None) -> NumberType:
        number = number_type("float64" if dtype is None else dtype)
        if number == FLOAT32 and not self._survives_float32:
            raise InputError(
                f"float32 would move this network's outputs by more than {FLOAT32_SLACK:.0%} of "
                "their size: use float64"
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
        return bool(np.abs(found - wanted).max() <= FLOAT32_SLACK * np.abs(wanted).max())

    def _with_error(self, error: float) -> "NarrowNetwork":
        """The same weights, with their measured error on record."""
        result = NarrowNetwork(self.graph.with_attributes(sampled_error=repr(float(error))))
        result._simulator = self._simulator
        return result
