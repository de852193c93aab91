"""Yardsticks that share no code with rnnir."""

from fractions import Fraction

import numpy as np


def recur(weights, x, steps):
    """Yield y[0] to y[steps] for the pulses x, from the five arrays alone."""
    x = np.asarray(x, weights.b_h.dtype).reshape(len(x), -1).T
    h = np.zeros((len(weights.b_h), x.shape[1]), x.dtype)
    for t in range(steps + 1):
        h = np.maximum(weights.A_h @ h + weights.A_x @ (x * (t == 0)) + weights.b_h[:, None], 0)
        yield (weights.A_o @ h + weights.b_o[:, None]).T


def worst_error(net, x, wanted, first, last=2500):
    """The largest error of the exported arrays at any step from `first` to `last`."""
    wanted = np.asarray(wanted, float).reshape(len(x), -1)
    outputs = enumerate(recur(net.to_csr(), x, last))
    return np.max([np.abs(y - wanted).max() for t, y in outputs if t >= first])


def horner(coefficients, x):
    value = Fraction(0)
    for c in reversed(coefficients):
        value = value * Fraction(x) + Fraction(c)
    return value


def values(coefficients, xs):
    return np.array([float(horner(coefficients, float(x))) for x in xs])


def grid(lo=-1.0, hi=1.0, count=41):
    """Chebyshev points, with both ends."""
    return np.clip((lo + hi) / 2 + (hi - lo) / 2 * np.cos(np.linspace(0, np.pi, count)), lo, hi)


def random_chebyshev(degree, seed=0):
    """A dense Chebyshev series whose magnitudes sum to 1."""
    c = np.random.default_rng([seed, degree]).uniform(-1, 1, degree + 1)
    return np.polynomial.Chebyshev(c / np.abs(c).sum())


def chebyshev_values(series, x):
    return np.polynomial.chebyshev.chebval(x.astype(np.longdouble), series.coef)


def assert_bound_holds(net, wanted, xs, steps):
    """In exact arithmetic, at every step up to `steps`. Returns the last step's worst error."""
    outputs = net.trace(xs, steps, backend="exact").outputs.reshape(len(xs), steps + 1, -1)
    exact = np.array([wanted(x) for x in xs], object).reshape(len(xs), 1, -1)
    errors = np.abs(outputs - exact).max(axis=(0, 2))
    for t, error in enumerate(errors):
        assert error <= net.error_bound(t), f"at step {t}"
    return errors[-1]
