"""Copy shallow networks into a deep narrow one, by a method that suits their length."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from rnnir.constructions.narrow import (
    accumulation,
    borrowed,
    delay_line,
    linear_sum,
    switching,
    timed,
)
from rnnir.constructions.narrow.mlp import MLP, evaluate
from rnnir.constructions.narrow.task import Task, require_depth
from rnnir.ir import InputError
from rnnir.ir.activations import ACTIVATIONS
from rnnir.ir.errors import listed, require_choice
from rnnir.narrow.arguments import read_mlps
from rnnir.narrow.network import NarrowNetwork
from rnnir.narrow.time_dependent_network import TimeDependentNetwork
from rnnir.support.array_types import Floats

_BY_NEURON: dict[str, accumulation.Method] = {
    "delay-line": delay_line,
    "borrowed": borrowed,
    "linear-sum": linear_sum,
}
METHODS = (*_BY_NEURON, "time-dependent")

LONGEST = {
    "linear-sum": {**dict.fromkeys(ACTIVATIONS, 22), "tanh": 24, "sigmoid": 12},
    "time-dependent": {"relu": 10, "tanh": 6, "sigmoid": 6},
    "time-dependent, looking ahead": {"relu": 6, "tanh": 4, "sigmoid": 4},
}
"""The lengths up to which the paper's sums, which cancel, copy typical MLPs to within 1e-4.

A method takes only the activations that its row names.
"""

LONGEST_PRINTED_SUM = {"rnn": 13, "brnn": 8}
"""The same, for time-dependent weights before they are lowered."""

MAX_COPY_ERROR = 1e-3
"""A copy that errs by more than this share of the MLPs' outputs is refused."""

MAX_TIMED_WEIGHTS = 2**27

_CHECKS = 128
_PRINTED_SUM_CHECKS = 4096  # a steep neuron shows a wrong sum only where it is not saturated


def from_mlps(
    mlps: MLP | Iterable[MLP],
    *,
    cell: str = "rnn",
    activation: str = "tanh",
    domain: Any = (-1, 1),
    method: str | None = None,
    length: int | None = None,
) -> NarrowNetwork:
    """Copy one MLP for each output time, or a lone MLP over `length` tokens for a vector output.

    `activation` is that of the MLPs and of the copy. `domain` is one interval, or one for each
    coordinate of a token. `method` is "delay-line", "borrowed", "linear-sum" or "time-dependent".
    The default is the delay line, or "borrowed" for a vector, where the paper's bound is tighter.
    """
    task, shallow = read_mlps(mlps, length, domain, cell, activation)
    method = choose_method(task, method)
    net = copy(task, shallow, method)
    cure = 'method="delay-line"' if method != "delay-line" else "smaller weights or domain"
    return net._with_error(_checked_error(net.run, task, shallow, method, cure))


def time_dependent(
    mlps: Iterable[MLP], *, cell: str = "rnn", activation: str = "tanh", stable: bool = True
) -> TimeDependentNetwork:
    """Copy one MLP for each time into the paper's TRNN, or its TBRNN for `cell="brnn"`.

    The sums are those of Lemmas 11 and 19: as printed, or `stable` at any length.
    """
    require_choice("cell with time-dependent weights", cell, LONGEST_PRINTED_SUM)
    if isinstance(mlps, MLP):
        raise InputError("time-dependent weights need a list with one MLP for each time")
    task, shallow = read_mlps(mlps, None, (-1, 1), cell, activation)
    if not stable and task.length > LONGEST_PRINTED_SUM[cell]:
        raise InputError(
            f"the printed sums lose their accuracy past the length {LONGEST_PRINTED_SUM[cell]}, "
            f"and the length is {task.length}: use stable=True"
        )
    layers = timed.depth(task, max(len(mlp.b) for mlp in shallow))
    if (size := 2 * layers * task.length * (task.dx + task.dy + 1) ** 2) > MAX_TIMED_WEIGHTS:
        raise InputError(
            f"the network would have {layers:,} layers and about {size:,} weights, past the limit "
            f"of {MAX_TIMED_WEIGHTS:,}: use fewer neurons or a shorter sequence"
        )
    cells = timed.build(task, shallow, stable)
    net = TimeDependentNetwork(task.dx, task.dy, task.length, task.activation, cells)
    if not stable:
        _checked_error(net.run, task, shallow, "time-dependent", "stable=True", _PRINTED_SUM_CHECKS)
    return net


def _checked_error(
    run: Callable[[Floats], Floats],
    task: Task,
    mlps: Sequence[MLP],
    method: str,
    cure: str,
    count: int = _CHECKS,
) -> float:
    """The copy's sampled distance from the MLPs, which must be small."""
    x = task.from_unit(task.sample(np.random.default_rng(0), count))
    wanted = evaluate(task, mlps, x)
    error = float(np.abs(run(x) - wanted).max())
    size = np.abs(wanted).max() or max(np.abs(mlp.V).max(initial=0) for mlp in mlps)
    if not error <= MAX_COPY_ERROR * size:
        raise InputError(
            f"in float64 the {method} copy of these MLPs errs by {error:.2g}: use {cure}"
        )
    return error


def choose_method(task: Task, method: str | None) -> str:
    if method is None:
        return "borrowed" if task.vector else "delay-line"
    require_choice("method", method, METHODS)
    row = f"{method}, looking ahead" if method == "time-dependent" and task.looks_ahead else method
    if row in LONGEST and task.activation not in LONGEST[row]:
        raise InputError(
            f"the method {method} takes the activation {listed(LONGEST[row])}: with "
            f"{task.activation}, use the default method"
        )
    if row in LONGEST and task.length > (longest := LONGEST[row][task.activation]):
        raise InputError(
            f"with {task.activation}, the method {method} loses its accuracy past the length "
            f'{longest}, and the length is {task.length}: use method="borrowed", which is as '
            'narrow, or "delay-line"'
        )
    return method


def depth(task: Task, neurons: Sequence[int], method: str) -> int:
    if method in _BY_NEURON:
        return accumulation.depth(task, neurons, _BY_NEURON[method])
    return switching.depth(task, max(neurons))


def widest(task: Task) -> int:
    return task.dx + task.dy + 3


def require_room(task: Task, neurons: Sequence[int], method: str) -> None:
    shallower = ', or method="delay-line"' if method != "delay-line" else ""
    advice = f"use fewer neurons or a shorter sequence{shallower}"
    require_depth(depth(task, neurons, method), widest(task), advice)


def copy(task: Task, mlps: Sequence[MLP], method: str) -> NarrowNetwork:
    require_room(task, [len(mlp.b) for mlp in mlps], method)
    if method in _BY_NEURON:
        graph = accumulation.build(task, mlps, _BY_NEURON[method])
    else:
        graph = switching.build(task, mlps)
    return NarrowNetwork(graph.with_attributes(**task.as_text(), norm="sup", method=method))
