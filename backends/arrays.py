"""Lower a single-layer graph to its five arrays. Neurons get their indices here."""

from array import array
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any, Generic, TypeVar

import numpy as np
from scipy.sparse import csr_array

from rnnir.ir import Affine, Graph, InputError, Q, Ref
from rnnir.ir.number_types import NumberType
from rnnir.ir.rational import ONE, ZERO, show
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
    columns, size = columns_of(graph), len(graph.neurons)
    updates = [neuron.update for neuron in graph.neurons]

    def row(rule: Affine) -> dict[int, Q | float]:
        indices = [columns[name] for name, _ in rule.terms]
        return dict(zip(indices, rule.stored_weights, strict=True))

    both = sparse_rows(map(row, updates), len(columns), number)
    return Weights(
        A_h=both[:, :size],
        A_x=both[:, size:],
        b_h=biases(updates, number),
        A_o=sparse_rows(map(row, graph.outputs), size, number),
        b_o=biases(graph.outputs, number),
    )


def to_text(graph: Graph, spelled: Callable[[Q], str]) -> dict[str, list[Any]]:
    """The five arrays as nested lists, with each exact weight spelled out."""
    columns, size, zero = columns_of(graph), len(graph.neurons), spelled(ZERO)

    def row(rule: Affine) -> list[str]:
        texts = [zero] * len(columns)
        for column, weight in entries(rule, columns).items():
            texts[column] = spelled(weight)
        return texts

    both = [row(neuron.update) for neuron in graph.neurons]
    return {
        "A_h": [texts[:size] for texts in both],
        "A_x": [texts[size:] for texts in both],
        "b_h": [spelled(neuron.update.bias) for neuron in graph.neurons],
        "A_o": [row(y)[:size] for y in graph.outputs],
        "b_o": [spelled(y.bias) for y in graph.outputs],
    }


def columns_of(graph: Graph) -> dict[str, int]:
    """Each source's column in [A_h A_x]."""
    names = [*(neuron.name for neuron in graph.neurons), *graph.input_names]
    return {name: column for column, name in enumerate(names)}


def entries(rule: Affine, columns: Mapping[str, int], factor: Q = ONE) -> dict[int, Q]:
    """The rule's weights on these sources, by column."""
    return {columns[name]: factor * w for (name, _), w in rule.terms.items() if name in columns}


def sparse_rows(
    rows: Iterable[Mapping[int, Q | float]], width: int, number: NumberType
) -> "csr_array[Any]":
    """Each weight is rounded once."""
    rounded = lru_cache(1024)(number.rounded)  # few distinct weights recur often
    values, indices, starts = array("d"), array("i"), [0]
    for row in rows:
        values.extend(map(rounded, row.values()))
        indices.extend(row)
        starts.append(len(values))
    parts = np.array(values, number.name), np.array(indices, np.int32), np.array(starts, np.int32)
    result = csr_array(parts, shape=(len(starts) - 1, width))
    result.eliminate_zeros()
    result.sort_indices()
    return result


def biases(rules: Iterable[Affine], number: NumberType) -> Floats:
    return np.array(
        [*map(lru_cache(1024)(number.rounded), (rule.bias for rule in rules))], number.name
    )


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
    inputs = {Ref(name, 0) for name in graph.input_names}
    for neuron in graph.neurons:
        terms = neuron.update.terms
        for ref in sorted(inputs.intersection(terms)):
            key = f"input {ref.name[1:]}"
            largest[key] = max(largest.get(key, ZERO), abs(terms[ref]))
    for what, weight in largest.items():
        if 0 < weight < number.least_normal:
            raise InputError(
                f"{number} cannot hold the weights of {what}: "
                f"the largest, {show(weight)}, would underflow"
            )
