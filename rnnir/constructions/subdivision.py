"""The subdivision strategy: two bits a step at any degree, from 6N + K + 3 neurons and no clock.

The domain becomes s ∈ [0, K]. After step t ≥ 1 the output is p's linear interpolant on K·2^t equal
cells. Only two hat functions are nonzero at a time, so three colours keep them apart, and each hat
carries the Taylor coefficients of its node. docs/constructions.md has the derivation.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import comb

from rnnir.constructions.paper.linear_maps import map_input, parallel, selection
from rnnir.constructions.problem import Problem, chebyshev_series, steepness
from rnnir.constructions.staged import clock_free
from rnnir.constructions.strategy import Cost, Strategy
from rnnir.ir import Affine, Builder, Contract, Graph, Interval, Promise, Q, Unit
from rnnir.ir.bases import substitute_affine, to_chebyshev
from rnnir.ir.error_law import ErrorLaw, Steady
from rnnir.ir.rational import ONE, ZERO, magnitude_sum, power_of_two_above, total

_WELL_CONDITIONED = 16
_HALF = Q(1, 2)
_COLOURS = range(3)

Vector = dict[int, Affine]
"""Component 0 is a hat's height. Component k ≥ 2 is that times its node's p^(k)/k!."""


def build(problem: Problem) -> Graph:
    if problem.degree <= 1:
        return clock_free.linear(problem)
    if len(problem.targets) == 1:
        return _subdivide(problem)
    parts = [
        (f"y{number}/", build(replace(problem, functions=(target,))))
        for number, target in enumerate(problem.targets)
    ]
    shared = map_input(parallel(parts), selection([0] * len(parts)), problem.box)
    return replace(shared, inputs=tuple(problem.inputs))


def _subdivide(problem: Problem) -> Graph:
    (target,), (domain,) = problem.targets, problem.box
    on_unit = substitute_affine(target.dense(), domain.hi - domain.lo, domain.lo)
    K = _cell_count(on_unit)
    p = substitute_affine(on_unit, Q(1, K), ZERO)
    M = _taylor_bounds(p, K)
    taylor = [substitute_affine(p, ONE, Q(j)) for j in range(K + 1)]

    builder = Builder(problem.inputs)
    start, hats = _add_hats(builder, domain, K)
    nodes = [_add_store(builder, f"colour{c}/node", M) for c in _COLOURS]
    midpoints = [_add_store(builder, f"colour{c}/midpoint", M) for c in _COLOURS]
    V, R = ([_read(store, M) for store in stores] for stores in (nodes, midpoints))

    low = [_mix((ONE, _shift(_HALF, V[c])), (-ONE, R[c])) for c in _COLOURS]
    halved: dict[int, Vector] = {}
    for c in _COLOURS:
        narrowed = _mix(
            (ONE, V[c]),
            (-ONE, _shift(-_HALF, low[c])),
            (-ONE, _shift(_HALF, low[c - 1])),
            (Q(2), low[(c + 1) % 3]),
        )
        halved[2 * c % 3] = {k: value / (2**k if k else 4) for k, value in narrowed.items()}
    for c in _COLOURS:
        for k in halved[c]:
            seeds = ((taylor[j][k] if k else ONE, hats[j]) for j in range(c, K + 1, 3))
            halved[c][k] += Affine.combine(seeds)
    for c in _COLOURS:
        _write(nodes[c], halved[c], M)
        right, left = _shift(_HALF, halved[c]), _shift(-_HALF, halved[(c + 1) % 3])
        _write(midpoints[c], _mix((ONE, right), (-ONE, left)), M)

    surplus = Affine.combine((-2 * _HALF**k, part[k]) for part in low for k in M if k % 2 == 0)
    coarse = Affine.combine((node[0], hat) for node, hat in zip(taylor, hats, strict=True))
    C = power_of_two_above(max(abs(node[0]) for node in taylor) + M[2] / 4)
    (running,) = builder.block("output", "sum", "sum")
    running.update(running + (surplus + coarse) / C + start)

    slope = steepness(chebyshev_series(target, domain)) / domain.radius
    promise = Promise(Interval.symmetric(C), ErrorLaw.geometric(M[2] / 4, Steady(1)), slope, target)
    return builder.finish([C * (running - 1) + surplus], Contract((promise,), state=Q(max(K, 2))))


def _add_hats(builder: Builder, domain: Interval, K: int) -> tuple[Affine, list[Affine]]:
    """A pulse at step 0, and with it the hats of the nodes 0…K: second differences of ramps."""
    one, start = builder.block("start", "clock", "one start")
    first = 1 - one
    one.update(1)
    start.update(first)
    s = K * (builder.inputs[0] - domain.lo * first) / (domain.hi - domain.lo)
    ramps = builder.block("ramps", "ramp", (f"ramp{j}" for j in range(K)))
    for j, ramp in enumerate(ramps):
        ramp.update(s - j * first)
    r = [ramps[0] + start, *ramps, Affine(), Affine()]  # from the ramp at -1, which never bends
    return start, [r[j] - 2 * r[j + 1] + r[j + 2] for j in range(K + 1)]


def _add_store(builder: Builder, name: str, M: Mapping[int, Q]) -> dict[int, Unit]:
    units = builder.block(name, "cell", ["height", *(f"taylor{k}" for k in M)])
    return dict(zip([0, *M], units, strict=True))


def _write(store: Mapping[int, Unit], X: Vector, M: Mapping[int, Q]) -> None:
    """As |X[k]| ≤ M_k·|X[0]|, each neuron has the sign of the height, and is cut off with it."""
    for k, unit in store.items():
        unit.update(X[k] / M[k] + X[0] if k else X[0])


def _read(store: Mapping[int, Unit], M: Mapping[int, Q]) -> Vector:
    return {k: M[k] * (unit - store[0]) if k else unit for k, unit in store.items()}


def _shift(a: Q, X: Vector) -> Vector:
    """Taylor's shift: the same hat, with the coefficients of the point a further on."""
    return {
        k: Affine.combine((comb(i, k) * a ** (i - k), X[i]) for i in X if i >= k) if k else X[0]
        for k in X
    }


def _mix(*weighted: tuple[Q, Vector]) -> Vector:
    return {k: Affine.combine((weight, X[k]) for weight, X in weighted) for k in weighted[0][1]}


def _taylor_bounds(p: Sequence[Q], K: int) -> dict[int, Q]:
    """M_k, a power of two that bounds |p^(k)|/k! on [-½, K + ½]."""
    radius = Q(K + 1, 2)
    centred = substitute_affine(p, radius, Q(K, 2))
    bounds = {}
    for k in range(2, len(p)):
        derivative = [comb(i, k) * centred[i] / radius**k for i in range(k, len(p))]
        bounds[k] = power_of_two_above(magnitude_sum(to_chebyshev(derivative)))
    return bounds


def _cell_count(on_unit: Sequence[Q]) -> int:
    """Few cells K ≤ 4N, but enough that Σ M_k·(3/2)^k, which rounding scales with, is small."""
    most = 4 * (len(on_unit) - 1)
    nodes = (Q(j, most) for j in range(most + 1))
    height = max(abs(total(c * s**n for n, c in enumerate(on_unit))) for s in nodes)

    def enough(K: int) -> bool:
        M = _taylor_bounds(substitute_affine(on_unit, Q(1, K), ZERO), K)
        return total(bound * Q(3, 2) ** k for k, bound in M.items()) <= _WELL_CONDITIONED * height

    return 1 + bisect_left(range(1, most), True, key=enough)


_SUMMARY = (
    "The output follows a broken line through points on the polynomial's graph. Each step adds "
    "the midpoints, which halves the spacing and gains two bits. The neurons carry the "
    "polynomial's derivatives at the points next to x, from which the next midpoint follows. "
    "Neighbouring points take turns among three groups of blocks, the colours, so that they "
    "never mix. So the network takes few steps, but has many connections. A straight line only "
    "needs its input to be stored."
)

# Its rows are dense, about 35·N² non-zeros in all, and rounding grows quickly past degree 40.
STRATEGY = Strategy(
    build, lambda problem: Cost(6 * problem.degree), max_degree=40, summary=_SUMMARY
)
