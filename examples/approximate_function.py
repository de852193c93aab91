"""Fit a function, compile the fit, and compare the network with the function."""

import numpy as np

import rnnir

net = rnnir.approximate("log(1+x)*cos(2x)", domain=(0.1, 4), tol=1e-9)
print(f"degree {net.polynomial.degree}, {net.hidden_size} neurons, {net.default_steps()} steps")
print(f"fit error, sampled:      {net.fit_error:.1e}")
print(f"network error, proved:   {net.error_bound(net.default_steps()):.1e}")
print(f"rounding floor, sampled: {net.rounding_floor():.1e}")

x = np.linspace(0.1, 4, 1001)
print(f"largest error seen:      {np.abs(net(x) - np.log(1 + x) * np.cos(2 * x)).max():.1e}")

# A kink needs a very high degree. The refusal says how close the fit came.
try:
    rnnir.approximate(np.abs, domain=(-1, 1), tol=1e-12)
except rnnir.InputError as error:
    print(error)
