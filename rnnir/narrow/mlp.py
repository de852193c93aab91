"""Shallow networks: what the deep narrow ones copy."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rnnir.backends.arrays import Floats
from rnnir.backends.stack import ACTIVATE
from rnnir.ir import InputError, Q
from rnnir.ir.errors import require_choice, require_integer
from rnnir.narrow.task import LARGEST_VALUE, Task, read_task

Rationals = NDArray[Any]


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
        require_choice("activation", activation, ACTIVATE)
        u = real_array("u", u)
        if u.shape[-1:] != self.W.shape[1:]:
            raise InputError(f"u must have the shape (batch, {self.W.shape[1]}), not {u.shape}")
        return ACTIVATE[activation](u @ self.W.T + self.b) @ self.V.T + self.c

    def __repr__(self) -> str:
        return f"<MLP of {self.W.shape[1]} inputs, {len(self.b)} neurons, {len(self.c)} outputs>"


def read_mlps(
    mlps: MLP | Iterable[MLP], length: int | None, domain: Any, cell: str, activation: str
) -> tuple[Task, list[MLP]]:
    """Work out the shapes from one MLP for each time, or from a lone MLP for a vector output."""
    vector = isinstance(mlps, MLP)
    listed = list(mlps) if isinstance(mlps, Iterable) else [mlps]
    if not listed or not all(isinstance(mlp, MLP) for mlp in listed):
        raise InputError("mlps must be a narrow.MLP, or a list with one for each output time")
    if length is None and vector:
        raise InputError("a lone MLP gives a vector output, and needs length= to split its inputs")
    length = len(listed) if length is None else require_integer("length", length, 1)
    if not vector and length != len(listed):
        raise InputError(
            f"length is {length}, but the list has {len(listed)} MLPs: give one for each time, "
            "or a lone MLP outside a list for a vector output"
        )
    dx, left_over = divmod(listed[-1].W.shape[1], length)
    if left_over or not dx:
        raise InputError(
            f"the last MLP has {listed[-1].W.shape[1]} inputs, which do not split into "
            f"{length} tokens"
        )
    task = read_task(dx, len(listed[-1].c), length, domain, cell, activation, vector)
    for time, mlp in zip(task.times, listed, strict=True):
        _require_fit(task, time, mlp)
    return task, listed


def _require_fit(task: Task, time: int, mlp: MLP) -> None:
    inputs, expected = mlp.W.shape[1], task.seen(time) * task.dx
    if len(mlp.c) != task.dy:
        raise InputError(f"the MLP for time {time} has {len(mlp.c)} outputs, the last {task.dy}")
    if inputs != expected:
        reads_all = inputs == task.length * task.dx
        raise InputError(
            f"the MLP for time {time} has {inputs} inputs, but {task.seen(time)} tokens of "
            f"{task.dx} make {expected}"
            + (': an output that reads later tokens needs cell="brnn"' if reads_all else "")
        )


def evaluate(task: Task, mlps: Sequence[MLP], x: Floats) -> Floats:
    """What the copy of these MLPs should give."""
    outputs = [mlp(x.reshape(len(x), -1)[:, : mlp.W.shape[1]], task.activation) for mlp in mlps]
    return outputs[0] if task.vector else np.stack(outputs, axis=1)


def on_unit_box(task: Task, mlp: MLP) -> tuple[Rationals, Rationals]:
    """The exact W (neurons, tokens, dx) and b that read tokens rescaled to [0, 1]."""
    W = exact(mlp.W).reshape(len(mlp.b), mlp.W.shape[1] // task.dx, task.dx)
    lo, hi = np.array([(side.lo, side.hi) for side in task.box], object).T
    return W * (hi - lo), exact(mlp.b) + (W * lo).sum(axis=(1, 2))
