"""Lower a single-layer graph to its five arrays. Neurons get their indices here."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, Generic, TypeVar

import numpy as np
from scipy.sparse import csr_array

from rnnir.ir import Affine, Graph, InputError, Q
from rnnir.ir.number_types import NumberType
from rnnir.ir.rational import ONE, show
from rnnir.support.array_types import Floats

Matrix = TypeVar("Matrix")

MAX_DENSE_NEURONS = 16_384
"""A dense A_h of this order takes 2 GiB in float64."""


@dataclass(frozen=True, eq=False)
class Weights(Generic[Matrix]):
    """h[t] = relu(A_h h[t-1] + A_x x[t] + b_h) from h[-1] = 0, and y[t] = A_o h[t] + b_o."""

    A_h: Matrix
    A_x: Matrix
    b_h: Floats
    A_o: Matrix
    b_o: Floats

    def to_dict(self) -> dict[str, Any]:
        return {entry.name: getattr(self, entry.name) for entry in fields(self)}


SparseWeights = Weights["csr_array[Any]"]
DenseWeights = Weights[Floats]


def to_csr(graph: Graph, number: NumberType) -> SparseWeights:
    graph.require_elman("lowering to five arrays")
    _refuse_underflow(graph, number)
    neurons = {neuron.name: index for index, neuron in enumerate(graph.neurons)}
    inputs = {name: index for index, name in enumerate(graph.input_names)}
    updates, size = [neuron.update for neuron in graph.neurons], len(neurons)
    return Weights(
        A_h=sparse_rows((entries(rule, neurons) for rule in updates), size, number),
        A_x=sparse_rows((entries(rule, inputs) for rule in updates), len(inputs), number),
        b_h=biases(updates, number),
        A_o=sparse_rows((entries(y, neurons) for y in graph.outputs), size, number),
        b_o=biases(graph.outputs, number),
    )


def entries(rule: Affine, columns: Mapping[str, int], factor: Q = ONE) -> dict[int, Q]:
    """The rule's weights on these sources, by column."""
    return {columns[name]: factor * w for (name, _), w in rule.terms.items() if name in columns}


def sparse_rows(rows: Iterable[dict[int, Q]], width: int, number: NumberType) -> "csr_array[Any]":
    """Each weight is rounded once."""
    rounded, starts = cache(number.rounded), [0]
    values: list[float] = []
    indices: list[int] = []
    for row in rows:
        values += map(rounded, row.values())
        indices += row
        starts.append(len(values))
    parts = np.array(values, number.name), np.array(indices, np.int32), np.array(starts, np.int32)
    result = csr_array(parts, shape=(len(starts) - 1, width))
    result.eliminate_zeros()
    result.sort_indices()
    return result


def biases(rules: Iterable[Affine], number: NumberType) -> Floats:
    return np.array([*map(cache(number.rounded), (rule.bias for rule in rules))], number.name)


def densify(weights: SparseWeights) -> DenseWeights:
    if (size := len(weights.b_h)) > MAX_DENSE_NEURONS:
        raise InputError(
            f"dense arrays are limited to {MAX_DENSE_NEURONS:,} neurons, and this network has "
            f"{size:,}: use the sparse arrays of to_csr()"
        )
    A_h, A_x, A_o = (matrix.toarray() for matrix in (weights.A_h, weights.A_x, weights.A_o))
    return Weights(A_h, A_x, weights.b_h.copy(), A_o, weights.b_o.copy())


def _refuse_underflow(graph: Graph, number: NumberType) -> None:
    """A tiny weight beside larger ones does no harm, but a whole output or input must not fade."""
    largest = {
        f"output {index}": max(map(abs, [*output.terms.values(), output.bias]))
        for index, output in enumerate(graph.outputs)
    }
    for neuron in graph.neurons:
        for ref, weight in neuron.update.terms.items():
            if ref.is_input:
                key = f"input {ref.name[1:]}"
                largest[key] = max(largest.get(key, abs(weight)), abs(weight))
    for what, weight in largest.items():
        if 0 < weight < number.least_normal:
            raise InputError(
                f"{number} cannot hold the weights of {what}: "
                f"the largest, {show(weight)}, would underflow"
            )
