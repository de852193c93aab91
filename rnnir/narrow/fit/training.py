"""Train one shallow network by Levenberg-Marquardt.

That is scipy's exact trust-region method, given the Gauss-Newton matrix JᵀJ as the Hessian. One
product of the samples with themselves yields JᵀJ, whatever the number of outputs.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from rnnir.support.array_types import Floats

_DECAY = 1e-13
"""Weight decay, which keeps JᵀJ positive definite and stops huge weights from cancelling."""


@dataclass(frozen=True, eq=False)
class Shallow:
    """outer·[σ(inner·[u, 1]), 1], for ReLU or tanh, on inputs in [-1, 1]."""

    inner: Floats
    outer: Floats
    relu: bool

    @staticmethod
    def empty(inputs: int, outputs: int, relu: bool) -> "Shallow":
        return Shallow(np.zeros((0, inputs + 1)), np.zeros((outputs, 1)), relu)

    def hidden(self, u: Floats) -> Floats:
        """The neurons' values, and a column of ones."""
        sums = _with_ones(u) @ self.inner.T
        return _with_ones(np.maximum(sums, 0) if self.relu else np.tanh(sums))

    def __call__(self, u: Floats) -> Floats:
        return self.hidden(u) @ self.outer.T

    def grown(self, neurons: int, generator: np.random.Generator) -> "Shallow":
        """The same function, with silent neurons added that bend at random points of the box."""
        count, inputs = neurons - len(self.inner), self.inner.shape[1] - 1
        W = generator.normal(size=(count, inputs)) / np.sqrt(inputs)
        b = -(W * generator.uniform(-1, 1, W.shape)).sum(axis=1, keepdims=True)
        silent = np.zeros((len(self.outer), count))
        inner = np.vstack([np.hstack([W, b]), self.inner])
        return Shallow(inner, np.hstack([silent, self.outer]), self.relu)


def train(start: Shallow, u: Floats, y: Floats, iterations: int) -> Shallow:
    """Lower the mean squared error on these samples."""
    inputs = _with_ones(u)
    (neurons, columns), split = start.inner.shape, start.inner.size

    def unpack(parameters: Floats) -> Shallow:
        inner, outer = np.split(parameters, [split])
        return Shallow(inner.reshape(neurons, columns), outer.reshape(len(y.T), -1), start.relu)

    def slopes(hidden: Floats) -> Floats:
        return np.sign(hidden[:, :-1]) if start.relu else 1 - hidden[:, :-1] ** 2

    def loss(parameters: Floats) -> tuple[float, Floats]:
        net = unpack(parameters)
        hidden = net.hidden(u)
        residual = hidden @ net.outer.T - y
        inner = (residual @ net.outer[:, :-1] * slopes(hidden)).T @ inputs
        gradient = np.append(inner, residual.T @ hidden) / len(u) + _DECAY * parameters
        return ((residual**2).sum() / len(u) + _DECAY * parameters @ parameters) / 2, gradient

    def gauss_newton(parameters: Floats) -> Floats:
        net = unpack(parameters)
        hidden = net.hidden(u)
        by_inner = (slopes(hidden)[:, :, None] * inputs[:, None, :]).reshape(len(u), split)
        features = np.hstack([by_inner, hidden])
        gram = features.T @ features / len(u)
        V = np.repeat(net.outer[:, :-1], columns, axis=1)
        mixed = np.hstack([weights[:, None] * gram[:split, split:] for weights in V])
        outer = np.kron(np.eye(len(V)), gram[split:, split:])
        inner = V.T @ V * gram[:split, :split]
        matrix: Floats = np.block([[inner, mixed], [mixed.T, outer]])
        matrix[np.diag_indices_from(matrix)] += _DECAY
        return matrix

    result = minimize(
        loss,
        np.append(start.inner, start.outer),
        method="trust-exact",
        jac=True,
        hess=gauss_newton,
        options={"maxiter": iterations, "gtol": 0},
    )
    return unpack(result.x)


def _with_ones(values: Floats) -> Floats:
    return np.hstack([values, np.ones((len(values), 1))])
