"""A deep narrow network: run it, and take its layers."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy.sparse import csr_array

from rnnir import points
from rnnir.backends import layers, stack
from rnnir.backends.arrays import Floats, FloatType, float_type
from rnnir.backends.scheduling import checked_threads
from rnnir.files import PathLike
from rnnir.frontend import read_number
from rnnir.ir import Graph, Input, InputError, PassRecord
from rnnir.ir.errors import require_choice
from rnnir.ir.rational import to_float
from rnnir.model import Model

BACKENDS = ("auto", "dense", "native")

FLOAT32_SLACK = 0.01
"""float32 layers are refused if they move an output by more than this share of the largest."""

_FLOAT32_SAMPLES = 32
_NUMPY_SECONDS_A_STEP = 3e-6
_NUMPY_SECONDS_A_VALUE = 5e-9
_NATIVE_START_SECONDS = 0.15


class NarrowNetwork(Model):
    """A stack of recurrent layers with fixed weights, for sequences of one length."""

    def __init__(self, graph: Graph, pass_records: Iterable[PassRecord] = ()) -> None:
        super().__init__(graph, pass_records)
        self._signature = layers.signature(graph)

    @cached_property
    def width(self) -> int:
        return layers.stack_width(self.graph)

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
        text = self.graph.attribute("sampled_error")
        return None if text is None else to_float(read_number(text))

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
        points.require_in_domain(tokens, inputs)
        tokens = tokens.astype(np.float64, copy=False)
        if backend == "dense" or (backend == "auto" and self._is_short(tokens)):
            return stack.run(self._packed, tokens)
        from rnnir.backends.native import stack as native

        return native.run(self._packed, tokens, threads)

    __call__ = run

    def to_dense(self, dtype: DTypeLike = "float64") -> layers.Stack[Floats]:
        """`lift`, `layers`, `projection` and `output_bias`, as numpy arrays."""
        return layers.to_dense(self.graph, self._number_type(dtype))

    def to_csr(self, dtype: DTypeLike = "float64") -> "layers.Stack[csr_array[Any]]":
        """The same, with each matrix a scipy `csr_array`. The biases stay dense."""
        return layers.to_csr(self.graph, self._number_type(dtype))

    def export(self, path: PathLike, dtype: DTypeLike | None = None) -> None:
        """Write the layers as .npz or .safetensors."""
        super().export(path, self._number_type(dtype))

    def to_torch(self, dtype: DTypeLike | None = None) -> Any:
        """The network as a torch module."""
        return super().to_torch(self._number_type(dtype))

    def __repr__(self) -> str:
        output = "vector" if self._signature.vector else "sequence"
        return (
            f"<narrow {self.activation} {self.cell.upper()}: width {self.width}, depth "
            f"{self.depth:,}, {self.length} tokens of {self.dx} in, a {output} of {self.dy} out>"
        )

    @cached_property
    def _packed(self) -> layers.PackedStack:
        return layers.pack(self.graph)

    def _number_type(self, dtype: DTypeLike | None) -> FloatType:
        number = float_type("float64" if dtype is None else dtype)
        if number == np.float32 and not self._survives_float32:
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
            found = stack.run(layers.pack(self.graph, "float32"), x)
        return bool(np.abs(found - wanted).max() <= FLOAT32_SLACK * np.abs(wanted).max())

    def _is_short(self, tokens: Floats) -> bool:
        """Whether numpy would finish before the native code could start."""
        batch, length, _ = tokens.shape
        step = _NUMPY_SECONDS_A_STEP + _NUMPY_SECONDS_A_VALUE * batch * self._packed.bias.shape[1]
        return bool(self.depth * length * step < _NATIVE_START_SECONDS)

    def _with_error(self, error: float) -> "NarrowNetwork":
        """The same weights, with their measured error on record."""
        result = NarrowNetwork(self.graph.with_attributes(sampled_error=repr(float(error))))
        result._packed = self._packed
        return result


def read_tokens(x: ArrayLike, lengths: range, dx: int) -> Floats:
    tokens = points.as_array(x, exact=False)
    if tokens.ndim != 3 or tokens.shape[1] not in lengths or tokens.shape[2] != dx:
        shorter = ", or fewer tokens" if len(lengths) > 1 else ""
        raise InputError(
            f"x must have the shape (batch, {lengths[-1]}, {dx}){shorter}, not {tokens.shape}"
        )
    return tokens
