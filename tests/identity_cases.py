"""Real runs in every way that the rounding model allows, and the symbols' values in them."""

import math
import random
from functools import cache

import gmpy2
import numpy as np
from scipy.interpolate import CubicSpline
from support import random_chebyshev

import rnnir
from rnnir.certifier.identities.forms import UNIT
from rnnir.certifier.identities.segments import numbers_in
from rnnir.certifier.identities.system import System
from rnnir.ir import Q
from rnnir.ir.number_types import FLOAT64

KNOTS = np.linspace(0, 3, 4)
SOURCES = {
    "staged": (random_chebyshev(5),),
    "fold": (random_chebyshev(5),),
    "serial": (random_chebyshev(4),),
    "paper": (random_chebyshev(3),),
    "staged in two variables": ("x^2*y - y^3/3 + x", {"x": (-1, 1), "y": (0.1, 2)}),
    "staged reciprocal": ("(2x + 1)/(x + 3.1)", (-3, 1)),
    "staged quotient": ("x/(-1 - x^2)", (-3, 2)),
    "staged quotients in two variables": ("x/y + 1/(x + 2)", {"x": (-1, 1), "y": (0.3, 2)}),
    "fold of a spline": (CubicSpline(KNOTS, np.sin(2 * KNOTS)),),
    "fold with jumps": (rnnir.Piecewise([-1, 0, "0.7", 1], ["-x", "1 + x^3", "x^2"]),),
}


@cache
def compiled(name, number):
    """A network, its system and its box. None stands for exact arithmetic."""
    dtype = (number or FLOAT64).name
    net = rnnir.compile(*SOURCES[name], strategy=name.split()[0], dtype=dtype)
    return net, system_of(net, number), [numbers_in(side, number) for side in net.graph.domain]


def system_of(net, number):
    if not number:
        return System.of_graph(net.graph)
    names = [neuron.name for neuron in net.graph.neurons]
    return System.of_arrays(net.to_csr(number.name).to_dict(), names, number)


def hard_point(box, number, generator):
    """Often an end, or next to a place where a squarer or a fold changes its sign."""

    def along(lo, hi):
        nudge = generator.choice([0, 1, -1]) * 2.0 ** -generator.randrange(8, 60)
        share = generator.choice([generator.random(), generator.randrange(17) / 16 + nudge])
        return min(max(Q((number or FLOAT64).rounded(lo + (hi - lo) * Q(share))), lo), hi)

    return [along(*side) for side in box]


class Machine:
    """Sums each row by a new random tree. It draws how often it fuses, shares and flushes."""

    def __init__(self, number, generator):
        self.context, self.normal = gmpy2.ieee(number.bits), float(number.least_normal)
        self.random, self.flushes = generator, generator.random() < 0.5
        self.fusing, self.sharing = (generator.choice([0, 0.5, 1]) for _ in range(2))

    def flushed(self, value):
        return 0.0 if self.flushes and abs(value) < self.normal else float(value)

    def product(self, weight, value):
        return self.flushed(self.context.mul(weight, value))

    def add(self, first, second):
        """Each is a weight and a value that still wait for their product."""
        ratio = second[0] / first[0]
        is_shareable = abs(math.frexp(first[0])[0]) == abs(math.frexp(second[0])[0])
        if is_shareable and 2**-32 <= abs(ratio) <= 2**32 and self.random.random() < self.sharing:
            return first[0], self.flushed(
                self.context.add(first[1], self.product(ratio, second[1]))
            )
        if self.random.random() >= self.fusing:
            first = 1.0, self.product(*first)
        return 1.0, self.flushed(self.context.fma(*first, self.product(*second)))

    def sum(self, row, sources):
        """Perhaps as a power of two times another row."""
        scale = 2.0 ** self.random.randint(-32, 32) if self.random.random() < self.sharing else 1
        if not all(self.normal <= abs(w) / scale <= 1 / self.normal for w in row.values()):
            scale = 1
        terms = [(float(w) / scale, self.flushed(sources[j])) for j, w in row.items()]
        while len(terms) > 1:
            pair = [terms.pop(self.random.randrange(len(terms))) for _ in range(2)]
            terms.append(self.add(*pair))
        return Q(self.product(scale, self.product(*terms[0]))) if terms else Q(0)


def exact_sum(row, sources):
    return sum((w * sources[j] for j, w in row.items()), Q(0))


class RealRun:
    """`sources[t]` is what step t reads, so `sources[t + 1]` starts with the state at step t."""

    def __init__(self, system, x, steps, seed):
        add = Machine(system.number, random.Random(seed)).sum if system.number else exact_sum
        self.system, self.x, self._values = system, x, {UNIT: Q(1)}
        self.sources = [[Q(0)] * system.one + [Q(1), *x]]
        for _ in range(steps + 1):
            state = [max(add(row, self.sources[-1]), Q(0)) for row in system.rows]
            self.sources.append([*state, Q(1), *[Q(0)] * len(x)])
        self.outputs = [[add(row, state) for row in system.outputs] for state in self.sources[1:]]

    def value(self, form):
        return sum((c * self.symbol(y) for y, c in form.items()), Q(0))

    def symbol(self, y):
        """Its value, which must lie in its interval."""
        if y not in self._values:
            quantity, t, source, less, over = y.meaning
            if quantity == "input":
                value = self.x[source]
            elif quantity == "neuron":
                value = self.sources[t + 1][source]
            else:
                v = exact_sum(self.system.rows[source], self.sources[t])
                value = {"sum": v, "|sum|": abs(v), "sum²": v * v}[quantity]
            self._values[y] = (value - self.value(less or {})) / (self.value(over) if over else 1)
            assert y.lo <= self._values[y] <= y.hi, y.meaning
        return self._values[y]
