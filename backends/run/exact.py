"""Run a graph in exact rationals: Fractions out, and no rounding anywhere."""

from collections import deque
from collections.abc import Iterable, Sequence

import numpy as np

from rnnir.ir import Graph, Q, evaluator
from rnnir.ir.rational import to_fraction
from rnnir.support.array_types import Rationals


def final(graph: Graph, x: Rationals, steps: int) -> Rationals:
    """y[steps] for each pulse: (batch, inputs) to (batch, outputs)."""
    last = (deque(evaluator.states(graph, evaluator.pulse(row, steps)), 1)[0] for row in x)
    rows = (evaluator.outputs(graph, state) for state in last)
    return _fractions(rows, (len(x), len(graph.outputs)))


def run(graph: Graph, sequences: Rationals) -> Rationals:
    """(batch, time, inputs) to (batch, time, outputs)."""
    rows = (row for tokens in sequences for row in evaluator.evaluate(graph, tokens))
    return _fractions(rows, (*sequences.shape[:2], len(graph.outputs)))


def trace(graph: Graph, x: Rationals, steps: int) -> tuple[Rationals, Rationals]:
    """The outputs and the states at every step, each of shape (batch, steps + 1, ·)."""
    visited = [state for row in x for state in evaluator.states(graph, evaluator.pulse(row, steps))]
    outputs = (evaluator.outputs(graph, state) for state in visited)
    states = ([state[neuron.name] for neuron in graph.neurons] for state in visited)
    return (
        _fractions(outputs, (len(x), steps + 1, len(graph.outputs))),
        _fractions(states, (len(x), steps + 1, len(graph.neurons))),
    )


def _fractions(rows: Iterable[Sequence[Q]], shape: tuple[int, ...]) -> Rationals:
    return np.array([to_fraction(value) for row in rows for value in row], object).reshape(shape)
