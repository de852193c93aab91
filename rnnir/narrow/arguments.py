"""Check what a caller asks of a deep narrow network: its shapes, its MLPs and its tokens."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rnnir.constructions.narrow.mlp import MLP
from rnnir.constructions.narrow.task import LARGEST_VALUE, Task
from rnnir.frontend import read_interval
from rnnir.frontend.objects import values
from rnnir.ir import InputError, Interval
from rnnir.ir.activations import ACTIVATIONS
from rnnir.ir.errors import require_choice, require_integer
from rnnir.ir.rational import to_float
from rnnir.ir.signature import CELLS, GATED_CELLS

MAX_LENGTH = 10_000
MAX_COORDINATES = 1_000


def read_task(
    dx: int, dy: int, length: int, domain: Any, cell: str, activation: str, vector: bool = False
) -> Task:
    require_choice("cell", cell, CELLS)
    require_choice("activation", activation, ACTIVATIONS)
    if cell in GATED_CELLS and activation != "tanh":
        raise InputError(f'{cell} cells use tanh: for {activation}, choose cell="rnn" or "brnn"')
    return Task(
        box=_read_box(domain, require_integer("dx", dx, 1, MAX_COORDINATES)),
        dy=require_integer("dy", dy, 1, MAX_COORDINATES),
        length=require_integer("length", length, 1, MAX_LENGTH),
        vector=vector,
        cell=cell,
        activation=activation,
    )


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


def read_tokens(x: ArrayLike, lengths: range, dx: int, exact: bool = False) -> NDArray[Any]:
    tokens = values.as_array(x, exact)
    if tokens.ndim != 3 or tokens.shape[1] not in lengths or tokens.shape[2] != dx:
        shorter = ", or fewer tokens" if len(lengths) > 1 else ""
        raise InputError(
            f"x must have the shape (batch, {lengths[-1]}, {dx}){shorter}, not {tokens.shape}"
        )
    return tokens


def _read_box(domain: Any, dx: int) -> tuple[Interval, ...]:
    """One interval for every coordinate of a token, or one for each."""
    listed = isinstance(domain, list | tuple) or getattr(domain, "ndim", 0) > 0
    if listed and all(isinstance(side, list | tuple | np.ndarray) for side in domain):
        if len(domain) != dx:
            raise InputError(f"the domain lists {len(domain)} intervals, but dx is {dx}")
        box = tuple(map(read_interval, domain))
    else:
        box = (read_interval(domain),) * dx
    for side in box:
        size = to_float(side.magnitude)
        if size > LARGEST_VALUE or side.radius < max(1 / LARGEST_VALUE, size / 2**30):
            raise InputError(
                f"the domain {side} is too large or too thin for float64: shift and scale x"
            )
    return box
