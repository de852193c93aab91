"""Train one shallow network by Levenberg-Marquardt, with geodesic acceleration.

The good fits lie along a thin, curved valley. So each step is corrected by a second solve with the
same matrix, for the part of the outputs' change that was not linear in the step. That costs little
next to the Gauss-Newton matrix JᵀJ, and the steps can then be far longer. scipy's trust-region
methods take neither that step nor a ready JᵀJ cheaply, and are several times slower here.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import LinAlgError, cho_solve

from rnnir.ir.activations import ACTIVATIONS
from rnnir.support.array_types import Floats

_LEAST_DAMPING, _FIRST_DAMPING, _MOST_DAMPING = 1e-16, 1e-3, 1e3

_PATIENCE, _LEAST_GAIN = 5, 0.98
"""Training stops once this many steps leave more than this share of the loss."""

_NUDGE = 2.0**-26
"""The step of the difference quotient that stands for the activation's slope."""


@dataclass(frozen=True, eq=False)
class Shallow:
    """outer·[σ(inner·[u, 1]), 1] on inputs in [-1, 1], and the damping that training reached."""

    inner: Floats
    outer: Floats
    activation: str
    damping: float = _FIRST_DAMPING

    @staticmethod
    def empty(inputs: int, outputs: int, activation: str) -> "Shallow":
        return Shallow(np.zeros((0, inputs + 1)), np.zeros((outputs, 1)), activation)

    @property
    def parameters(self) -> Floats:
        return np.append(self.inner, self.outer)

    def moved(self, step: Floats) -> "Shallow":
        inner, outer = np.split(self.parameters + step, [self.inner.size])
        return replace(
            self, inner=inner.reshape(self.inner.shape), outer=outer.reshape(self.outer.shape)
        )

    def grown(self, neurons: int, generator: np.random.Generator) -> "Shallow":
        """The same function, with silent neurons added that bend at random points of the box."""
        count, inputs = neurons - len(self.inner), self.inner.shape[1] - 1
        W = generator.normal(size=(count, inputs)) / np.sqrt(inputs)
        b = -(W * generator.uniform(-1, 1, W.shape)).sum(axis=1, keepdims=True)
        silent = np.zeros((len(self.outer), count))
        inner = np.vstack([np.hstack([W, b]), self.inner])
        return Shallow(inner, np.hstack([silent, self.outer]), self.activation)


def train(start: Shallow, u: Floats, y: Floats, iterations: int, decay: float) -> Shallow:
    """Lower the mean squared error on these samples, plus `decay` times the squared weights."""
    best, damping = _Trial(start, _with_ones(u.T), y.T, decay), start.damping
    losses = [best.loss]
    for _ in range(iterations):
        jacobian = _Jacobian(best)
        gram = jacobian.gram()
        while (trial := _step(best, jacobian, gram, damping)).loss >= best.loss:
            if (damping := 4 * damping) > _MOST_DAMPING:
                return replace(best.net, damping=_FIRST_DAMPING)
        best, damping = trial, max(damping / 3, _LEAST_DAMPING)
        losses.append(best.loss)
        if len(losses) > 2 * _PATIENCE and best.loss > _LEAST_GAIN * losses[-1 - _PATIENCE]:
            break
    return replace(best.net, damping=damping)


class _Trial:
    """A network on the samples, which are the columns of `inputs` and of `wanted`."""

    def __init__(self, net: Shallow, inputs: Floats, wanted: Floats, decay: float) -> None:
        self.net, self.inputs, self.wanted, self.decay = net, inputs, wanted, decay
        self.sums = net.inner @ inputs
        self.hidden = _with_ones(ACTIVATIONS[net.activation].on_arrays(self.sums))
        self.residual = net.outer @ self.hidden - wanted
        self.loss = (self.residual**2).sum() / inputs.shape[1] + decay * (net.parameters**2).sum()

    def moved(self, step: Floats) -> "_Trial":
        return _Trial(self.net.moved(step), self.inputs, self.wanted, self.decay)


class _Jacobian:
    """J, the derivative of a trial's outputs by its parameters. Products are means over samples."""

    def __init__(self, trial: _Trial) -> None:
        self._inputs, self._hidden, self._V = trial.inputs, trial.hidden, trial.net.outer[:, :-1]
        nudged = ACTIVATIONS[trial.net.activation].on_arrays(trial.sums + _NUDGE)
        self._slopes = (nudged - trial.hidden[:-1]) / _NUDGE

    def pull_back(self, residual: Floats) -> Floats:
        """Jᵀ·residual."""
        inner = (self._V.T @ residual * self._slopes) @ self._inputs.T
        mean: Floats = np.append(inner, residual @ self._hidden.T) / residual.shape[1]
        return mean

    def gram(self) -> Floats:
        """JᵀJ, from one product of the samples with themselves, whatever the number of outputs."""
        columns, samples = self._inputs.shape
        by_inner = (self._slopes[:, None] * self._inputs).reshape(-1, samples)
        features, split = np.vstack([by_inner, self._hidden]), len(by_inner)
        gram = features @ features.T / samples
        V = np.repeat(self._V, columns, axis=1)
        mixed = np.hstack([weights[:, None] * gram[:split, split:] for weights in V])
        outer = np.kron(np.eye(len(V)), gram[split:, split:])
        return np.block([[V.T @ V * gram[:split, :split], mixed], [mixed.T, outer]])


def _step(start: _Trial, jacobian: _Jacobian, gram: Floats, damping: float) -> _Trial:
    """The damped step or its correction, whichever is better; or the start, if neither helps."""
    trials = [start]
    with suppress(LinAlgError):  # rounding outweighs the damping
        # by numpy, as the products are: scipy's BLAS has threads of its own, which would compete
        factor = np.linalg.cholesky(gram + (damping + start.decay) * np.eye(len(gram))).T, False
        step = np.zeros(len(gram))
        for _ in range(2):
            last = trials[-1]
            slope = jacobian.pull_back(last.residual) + start.decay * last.net.parameters
            step = step - cho_solve(factor, slope + damping * step, check_finite=False)
            trials.append(start.moved(step))
    return min(trials, key=lambda trial: trial.loss)


def _with_ones(values: Floats) -> Floats:
    return np.vstack([values, np.ones(values.shape[1])])
