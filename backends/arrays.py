"""Lower a single-layer graph to its five arrays. Neurons get their indices here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, Generic, TypeVar

import gmpy2
import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import csr_array

from rnnir.ir import Affine, Graph, InputError, Q
from rnnir.ir.rational import show

Floats = NDArray[np.floating[Any]]
FloatType = np.dtype[np.floating[Any]]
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


def float_type(dtype: DTypeLike) -> FloatType:
    for known in (np.dtype(np.float64), np.dtype(np.float32)):
        if any(dtype is name or dtype == name for name in (known.name, known.type)):
            return known
    if dtype is float:
        return np.dtype(np.float64)
    raise InputError(f"unknown number type {dtype!r}: choose from float64, float32")


def rounder(dtype: FloatType) -> Callable[[Q], float]:
    """A function that rounds a weight once, to the nearest number of the type."""
    info = np.finfo(dtype)

    @cache
    def rounded(weight: Q) -> float:
        nearest = gmpy2.mpfr(weight, info.nmant + 1)
        if abs(nearest) > float(info.max):
            raise InputError(f"{dtype} cannot hold the weight {show(weight)}: it would overflow")
        return float(nearest)

    return rounded


def to_csr(graph: Graph, dtype: DTypeLike = "float64") -> SparseWeights:
    graph.require_elman("lowering to five arrays")
    number = float_type(dtype)
    rounded = rounder(number)
    neurons = {neuron.name: index for index, neuron in enumerate(graph.neurons)}
    inputs = {name: index for index, name in enumerate(graph.input_names)}
    updates = [neuron.update for neuron in graph.neurons]
    _refuse_underflow(graph, number)

    def matrix(rows: Sequence[Affine], columns: Mapping[str, int]) -> "csr_array[Any]":
        values, indices, starts = [], [], [0]
        for row in rows:
            for ref, weight in row.terms.items():
                if ref.name in columns:
                    values.append(rounded(weight))
                    indices.append(columns[ref.name])
            starts.append(len(values))
        parts = np.array(values, number), np.array(indices, np.int32), np.array(starts, np.int32)
        result = csr_array(parts, shape=(len(rows), len(columns)))
        result.eliminate_zeros()
        result.sort_indices()
        return result

    def biases(rows: Sequence[Affine]) -> Floats:
        return np.array([rounded(row.bias) for row in rows], number)

    return Weights(
        A_h=matrix(updates, neurons),
        A_x=matrix(updates, inputs),
        b_h=biases(updates),
        A_o=matrix(graph.outputs, neurons),
        b_o=biases(graph.outputs),
    )


def densify(weights: SparseWeights) -> DenseWeights:
    if (size := len(weights.b_h)) > MAX_DENSE_NEURONS:
        raise InputError(
            f"dense arrays are limited to {MAX_DENSE_NEURONS:,} neurons, and this network has "
            f"{size:,}: use the sparse arrays of to_csr()"
        )
    A_h, A_x, A_o = (matrix.toarray() for matrix in (weights.A_h, weights.A_x, weights.A_o))
    return Weights(A_h, A_x, weights.b_h.copy(), A_o, weights.b_o.copy())


def _refuse_underflow(graph: Graph, dtype: FloatType) -> None:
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
        if 0 < weight < float(np.finfo(dtype).smallest_normal):
            raise InputError(
                f"{dtype} cannot hold the weights of {what}: "
                f"the largest, {show(weight)}, would underflow"
            )
