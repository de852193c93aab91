"""How far a network's answers are from the truth, at the very points that a user asked about."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnnir.analysis.sampling.measure import exact_values, targets_of
from rnnir.frontend.objects.values import as_array
from rnnir.ir import Graph, Q
from rnnir.ir.rational import float_above

_FEWEST_POINTS, _MOST_POINTS = 16, 1000
_MOST_DEGREE_SQUARED = 2**24
"""The cost of one exact value grows with the square of the degree."""


class AnswerError(NamedTuple):
    """The largest absolute error among this many of the points, rounded up."""

    largest: float
    points: int


def answer_error(graph: Graph, x: Any, y: NDArray[Any]) -> AnswerError | None:
    """For the answers y (points, outputs) to x, whose text counts as it is written.

    Many points are thinned evenly. The result is None if the graph has no target.
    """
    if not (targets := targets_of(graph)) or not len(y):
        return None
    affordable = _MOST_DEGREE_SQUARED // sum((target.degree + 1) ** 2 for target in targets)
    count = min(max(affordable, _FEWEST_POINTS), _MOST_POINTS, len(y))
    chosen = np.linspace(0, len(y) - 1, count).round().astype(int)
    points = as_array([x[index] for index in chosen], exact=True).reshape(count, -1)
    if y.dtype != object and not np.isfinite(y[chosen]).all():
        return AnswerError(np.inf, count)
    errors = as_array(y[chosen], exact=True) - exact_values(graph, targets, points)
    return AnswerError(float_above(Q(abs(errors).max())), count)
