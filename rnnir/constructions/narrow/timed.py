"""Networks whose weights change with time: the paper's TRNN and TBRNN (Definition 10).

The registers are x, then s, then y. A linear sum Σⱼ A[t, j]·x[j] is built in s (Lemmas 11 and 19),
activated, added to y and cleared, once for each neuron (Lemmas 12 and 20).
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rnnir.constructions.narrow.linear_sum import solve
from rnnir.constructions.narrow.mlp import MLP, exact
from rnnir.constructions.narrow.task import Task
from rnnir.support.array_types import Floats, Rationals


@dataclass(frozen=True, eq=False, repr=False)
class TimedCell:
    """h[t] = A[t]·h[t-1] + B[t]·u[t] + bias[t], with σ on the `activated` registers alone.

    A and B are (length, width, width). A backward cell reads h[t+1].
    """

    A: Floats
    B: Floats
    bias: Floats
    backward: bool = False
    activated: tuple[int, ...] = ()

    @property
    def order(self) -> range:
        return range(len(self.A))[:: -1 if self.backward else 1]


TimedLayer = tuple[TimedCell, ...]
"""One cell, or a forward and a backward cell whose states add."""


def depth(task: Task, neurons: int) -> int:
    return 1 + neurons * (task.length * (2 if task.looks_ahead else 1) + 2)


def build(task: Task, mlps: Sequence[MLP], stable: bool) -> tuple[TimedLayer, ...]:
    """Copy the MLPs. The k-th neurons of all the times share their layers."""
    neurons = max(len(mlp.b) for mlp in mlps)
    sums = np.zeros((neurons, task.length, task.length, task.dx))
    biases = np.zeros((neurons, task.length))
    outgoing = np.zeros((neurons, task.length, task.dy))
    start = _copying_cell(task)
    s = task.dx
    for time, mlp in zip(task.times, mlps, strict=True):
        count, seen = len(mlp.b), task.seen(time)
        sums[:count, time - 1, :seen] = mlp.W.reshape(count, seen, task.dx)
        biases[:count, time - 1], outgoing[:count, time - 1] = mlp.b, mlp.V.T
        start.bias[time - 1, s + 1 :] = mlp.c

    layers: list[TimedLayer] = [(start,)]
    for A, bias, weights in zip(sums, biases, outgoing, strict=True):
        layers += _stable_sum(task, A) if stable else _literal_sum(task, exact(A))
        activate, accumulate = _copying_cell(task, activated=(s,)), _copying_cell(task)
        activate.bias[:, s] = bias
        accumulate.B[:, s + 1 :, s], accumulate.B[:, s, s] = weights, 0
        layers += [(activate,), (accumulate,)]
    return tuple(layers)


def _copying_cell(task: Task, backward: bool = False, activated: tuple[int, ...] = ()) -> TimedCell:
    width = task.dx + 1 + task.dy
    B = np.tile(np.eye(width), (task.length, 1, 1))
    return TimedCell(np.zeros_like(B), B, np.zeros((task.length, width)), backward, activated)


def _literal_sum(task: Task, A: Rationals) -> Iterator[TimedLayer]:
    """Lemmas 11 and 19 as printed: every layer is s[t] = s[t∓1] + s_in[t] + b[t]·x[t].

    The N backward layers also apply their running sum S to what the forward layers made. So the
    forward layers make C, the lower triangle of S⁻ᴺA, and the backward ones add A - SᴺC.
    """
    if not task.looks_ahead:
        yield from _running_sums(task, _solve_triangle(A), backward=False)
        return
    lower = A.copy()
    for _ in range(task.length):
        lower[:-1] = lower[:-1] - lower[1:]
    lower[np.triu_indices(task.length, 1)] *= 0
    yield from _running_sums(task, _solve_triangle(lower), backward=False)
    for _ in range(task.length):
        lower = np.cumsum(lower[::-1], axis=0)[::-1]
    mirrored = _solve_triangle((A - lower)[::-1, ::-1])
    yield from _running_sums(task, mirrored[:, ::-1], backward=True)


def _solve_triangle(A: Rationals) -> Floats:
    """b[i, j] for layer i and token j. Token j enters the last N - j + 1 layers alone."""
    b = np.zeros(A.shape)
    for j in range(len(A)):
        b[j:, j] = solve(A[j:, j], [1] * (len(A) - j))
    return b


def _running_sums(task: Task, b: Floats, backward: bool) -> Iterator[TimedLayer]:
    s = task.dx
    for weights in b:
        cell = _copying_cell(task, backward)
        cell.A[:, s, s], cell.B[:, s, :s] = 1, weights
        yield (cell,)


def _stable_sum(task: Task, A: Floats) -> Iterator[TimedLayer]:
    """The same sums with no cancellation, by letting the recurrence change with time too.

    From the last time τ to the first, a layer sums row τ of A up to τ and copies s after it. For
    the later tokens, backward layer τ adds row τ less row τ - 1 to every time from τ on.
    """
    s = task.dx
    for time in reversed(range(task.length)):
        cell, upto = _copying_cell(task), slice(time + 1)
        cell.A[upto, s, s], cell.B[upto, s, s], cell.B[upto, s, :s] = 1, 0, A[time, upto]
        yield (cell,)
    if task.looks_ahead:
        later = A * np.triu(np.ones(A.shape[:2]), 1)[:, :, None]
        for time, (before, row) in enumerate(itertools.pairwise([0 * later[0], *later])):
            cell = _copying_cell(task, backward=True)
            cell.B[:] = 0
            cell.A[time:, s, s], cell.B[time:, s, :s] = 1, (row - before)[time:]
            yield _copying_cell(task), cell
