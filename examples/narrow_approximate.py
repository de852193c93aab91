"""Approximate a recurrence by an LSTM of width 4, then a jump by a ReLU RNN of width 2."""

import numpy as np

import rnnir
from rnnir import narrow


def echo(x):
    """y[t] = sin(0.8 y[t-1] + x[t]), on arrays (batch, length, 1)."""
    y = np.sin(x)
    for t in range(1, x.shape[1]):
        y[:, t] = np.sin(0.8 * y[:, t - 1] + x[:, t])
    return y


def parity(x):
    """The sign of the product of the tokens so far."""
    return np.sign(np.cumprod(x, axis=1))


x = np.random.default_rng(1).uniform(-1, 1, (1000, 3, 1))

lstm = narrow.approximate(echo, length=3, tol=0.02, cell="lstm")
print(rnnir.audit(lstm))
print(f"\nlargest error on fresh points: {np.abs(lstm.run(x) - echo(x)).max():.2g}\n")

# No network follows a jump at every point, so ask for a small mean square error.
lookup = narrow.approximate(parity, length=3, tol=0.02, norm=2, activation="relu")
print(lookup)
print("signs right:", (lookup.run(x) == parity(x)).mean())
