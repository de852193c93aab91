"""Shallow networks: what the deep narrow ones copy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rnnir.constructions.narrow.task import LARGEST_VALUE, Task
from rnnir.ir import InputError, Q
from rnnir.ir.activations import ACTIVATIONS
from rnnir.ir.errors import require_choice
from rnnir.support.array_types import Floats, Rationals


def real_array(what: str, values: object) -> Floats:
    """A float64 copy of an array of finite real numbers."""
    try:
        array = np.asarray(values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{what} is not an array of numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{what} must hold real numbers, not {array.dtype} values")
    if not np.isfinite(array).all():
        raise InputError(f"{what} holds {array[~np.isfinite(array)][0]}, which is not finite")
    return array.astype(np.float64)


def exact(values: Floats) -> Rationals:
    rationals: Rationals = np.array([*map(Q, values.ravel().tolist())], np.object_)
    return rationals.reshape(values.shape)


@dataclass(frozen=True, init=False, eq=False, repr=False)
class MLP:
    """V·σ(W·u + b) + c, where u is the tokens seen so far, flattened time first.

    W is (neurons, tokens·dx), b is (neurons,), V is (dy, neurons) and c is (dy,).
    """

    W: Floats
    b: Floats
    V: Floats
    c: Floats

    def __init__(self, W: ArrayLike, b: ArrayLike, V: ArrayLike, c: ArrayLike) -> None:
        for name, values in {"W": W, "b": b, "V": V, "c": c}.items():
            array = real_array(f"an MLP's {name}", values)
            if np.abs(array).max(initial=0) > LARGEST_VALUE:
                raise InputError(f"an MLP's {name} holds a value past the limit of {LARGEST_VALUE}")
            array.flags.writeable = False
            object.__setattr__(self, name, array)
        if not (
            self.W.ndim == self.V.ndim == 2
            and self.b.shape == self.W.shape[:1] == self.V.shape[1:]
            and self.c.shape == self.V.shape[:1]
        ):
            raise InputError(
                "an MLP needs W (neurons, inputs), b (neurons,), V (dy, neurons) and c (dy,), "
                f"not W {self.W.shape}, b {self.b.shape}, V {self.V.shape} and c {self.c.shape}"
            )

    def __call__(self, u: Floats, activation: str) -> Floats:
        """Map u (batch, inputs) to (batch, dy)."""
        require_choice("activation", activation, ACTIVATIONS)
        u = real_array("u", u)
        if u.shape[-1:] != self.W.shape[1:]:
            raise InputError(f"u must have the shape (batch, {self.W.shape[1]}), not {u.shape}")
        hidden: Floats = ACTIVATIONS[activation].on_arrays(u @ self.W.T + self.b)
        return hidden @ self.V.T + self.c

    def __repr__(self) -> str:
        return f"<MLP of {self.W.shape[1]} inputs, {len(self.b)} neurons, {len(self.c)} outputs>"


def evaluate(task: Task, mlps: Sequence[MLP], x: Floats) -> Floats:
    """What the copy of these MLPs should give."""
    outputs = [mlp(x.reshape(len(x), -1)[:, : mlp.W.shape[1]], task.activation) for mlp in mlps]
    return outputs[0] if task.vector else np.stack(outputs, axis=1)


def on_unit_box(task: Task, mlp: MLP) -> tuple[Rationals, Rationals]:
    """The exact W (neurons, tokens, dx) and b that read tokens rescaled to [0, 1]."""
    W = exact(mlp.W).reshape(len(mlp.b), mlp.W.shape[1] // task.dx, task.dx)
    lo, hi = np.array([(side.lo, side.hi) for side in task.box], object).T
    return W * (hi - lo), exact(mlp.b) + (W * lo).sum(axis=(1, 2))
