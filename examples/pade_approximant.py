"""Compile a Padé approximant of exp, and set it beside the Taylor polynomial of the same order."""

from fractions import Fraction
from math import comb, factorial, perm

import numpy as np

import rnnir

N = 4  # the degree of both numerator and denominator
weights = [Fraction(comb(N, k), perm(2 * N, k)) for k in range(N + 1)]
numerator = " + ".join(f"({c})*x^{k}" for k, c in enumerate(weights))
denominator = " + ".join(f"({c})*(-x)^{k}" for k, c in enumerate(weights))

pade = rnnir.compile(f"({numerator}) / ({denominator})", domain=(-1, 1))
taylor = rnnir.compile([Fraction(1, factorial(k)) for k in range(2 * N + 1)], domain=(-1, 1))
print(pade.polynomial)

x = np.linspace(-1, 1, 1001)
for name, net in (("Pade", pade), ("Taylor", taylor)):
    print(f"{name}: {net.hidden_size} neurons, {net.default_steps()} steps")
    print(f"  sampled distance from exp:  {np.abs(net(x) - np.exp(x)).max():.1e}")
    print(f"  sampled rounding floor:     {net.rounding_floor():.1e}")

# The denominator of the [1/1] approximant has a real zero, and the refusal says where.
try:
    rnnir.compile("(1 + x/2) / (1 - x/2)", domain=(-3, 3))
except rnnir.InputError as error:
    print(error)
