"""A graph's update rules in float64. They suggest boxes and invariants, and prove nothing."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from rnnir.ir import Graph, Interval, Q
from rnnir.ir.rational import to_float
from rnnir.passes.facts.assumption import Tokens
from rnnir.support.array_types import Floats

_SWEEPS = 200


def _rules(graph: Graph) -> tuple["csr_array[Any]", Floats]:
    """The weights, with a column for each neuron and then each input, and the biases."""
    names = [*(neuron.name for neuron in graph.neurons), *graph.input_names]
    column = {name: index for index, name in enumerate(names)}
    updates = [neuron.update for neuron in graph.neurons]
    weights = np.array([to_float(w) for update in updates for w in update.terms.values()])
    columns = np.array([column[ref.name] for update in updates for ref in update.terms], int)
    starts = np.cumsum([0, *(len(update.terms) for update in updates)])
    matrix = csr_array((weights, columns, starts), shape=(len(updates), len(names)))
    return matrix, np.array([to_float(update.bias) for update in updates])


@np.errstate(all="ignore")
def sampled_states(graph: Graph, sequences: list[Tokens]) -> dict[str, Floats]:
    """Each neuron's values, over all steps of all the sequences."""
    matrix, bias = _rules(graph)
    tokens = np.array([[list(map(to_float, token)) for token in run] for run in sequences])
    history = [np.zeros((len(bias), len(sequences)))]
    for x in tokens.transpose(1, 2, 0):
        history.append(np.maximum(matrix @ np.vstack([history[-1], x]) + bias[:, None], 0))
    return dict(zip((n.name for n in graph.neurons), np.hstack(history[1:]), strict=True))


@np.errstate(all="ignore")
def grown_box(
    graph: Graph, box: Iterable[Interval], inputs: Iterable[Interval], caps: Iterable[Q], grid: int
) -> Iterable[tuple[float, float]]:
    """Grow a box until a step seems to map it into itself. No neuron exceeds its cap.

    Ends are rounded outward to 1/grid. One that still moves after 200 sweeps becomes 0, or the cap.
    """
    matrix, bias = _rules(graph)
    size, width = matrix.shape
    crossed = matrix.indices + width * (matrix.data < 0)  # a negative weight reads the other end
    magnitudes = csr_array((abs(matrix.data), crossed, matrix.indptr), shape=(size, 2 * width))
    ends = np.array([span.floats for span in (*box, *inputs)]) * [-1, 1]  # so both grow upward
    shift, widest = np.outer(bias, [-1, 1]), np.zeros((size, 2))
    widest[:, 1] = list(map(to_float, caps))
    for sweep in itertools.count():
        image = magnitudes @ np.vstack([ends, ends[:, ::-1]]) + shift
        image = np.fmin(np.ceil(image * grid) / grid, widest)
        if not (moved := image > ends[:size]).any():
            break
        np.copyto(ends[:size], image if sweep < _SWEEPS else widest, where=moved)
    return [(-lo, hi) for lo, hi in ends[:size].tolist()]
