"""Random trees of the calculus, each with its function in plain fractions.

`python tests/calculus_trees.py 400` tries that many, and prints how they ended.
"""

import random
import sys
import warnings
from bisect import bisect_right
from collections import Counter
from fractions import Fraction as F
from itertools import pairwise

import numpy as np
from scipy.interpolate import CubicSpline
from support import horner

import rnnir
from rnnir import InputError, paper


def polynomial(r, is_first):
    c = [F(r.randint(-9, 9)) for _ in range(r.randint(2, 8))] + [F(r.choice([-5, 3, 7]))]
    c = [a / sum(map(abs, c)) for a in c]
    strategy = r.choice(["fold", "subdivision", "serial", "paper"] + ["staged"] * 2 * is_first)
    return rnnir.compile(c, strategy=strategy), lambda x: horner(c, x)


def quotient(r, is_first):
    """Runge's bell, moved and tilted. It is staged, so it can only come first."""
    if not is_first:
        return polynomial(r, is_first)
    k, s, a = r.choice([1, 4, 25]), F(r.randint(-2, 2), 4), F(r.randint(-4, 4), 8)
    net = rnnir.compile(f"(({a})*(x - ({s})) + 1/2)/(1 + {k}*(x - ({s}))^2)")
    return net, lambda x: (a * (x - s) + F(1, 2)) / (1 + k * (x - s) ** 2)


def pieces(r, is_first):
    """A polygon, perhaps with one steep ramp or with jumps, or a spline in rounded coefficients."""
    ends = [F(-1), *sorted(F(n, 16) for n in r.sample(range(-15, 16), r.randint(1, 4))), F(1)]
    kind = r.choice(["polygon", "ramp", "spline"] + ["jumps"] * is_first)
    if kind == "ramp":
        ends.insert(2, ends[1] + F(1, 10 ** r.randint(2, 7)))
    y = [F(r.randint(-8, 8), 8) for _ in ends]
    if kind == "spline":
        spline = CubicSpline(np.array(ends, float), np.array(y, float) / 8)
        local = [[*map(F, c)] for c in spline.c[::-1].T]
        terms = (enumerate(c) for c in local)
        source = rnnir.Piecewise(
            ends,
            [
                " + ".join(f"({a})*(x - ({lo}))^{n}" for n, a in c)
                for c, lo in zip(terms, ends, strict=False)
            ],
        )
    else:
        rights = [F(r.randint(-8, 8), 8) for _ in y[1:]] if kind == "jumps" else y[1:]
        local = [
            [a, (b - a) / (hi - lo)]
            for a, b, (lo, hi) in zip(y, rights, pairwise(ends), strict=False)
        ]
        source = rnnir.Piecewise(
            ends, [[a - s * lo, s] for (a, s), lo in zip(local, ends, strict=False)]
        )

    def value(x):
        j = bisect_right(ends, x, 1, len(local)) - 1
        return horner(local[j], x - ends[j])

    return rnnir.compile(source), value


def tree(r, depth, is_first=True):
    """A network on [-1, 1], and its function. Only a first operand may jump or count its steps."""
    if not depth:
        return r.choice([polynomial, quotient, pieces, pieces])(r, is_first)
    options = {"clock": "printed"} if r.random() < 0.1 else {}
    f, p = tree(r, r.randrange(depth), is_first)
    a, b = F(r.choice([-3, -2, 1, 2, 3]), 4), F(r.randint(-1, 1), 4)
    match r.choice(
        ["compose"] * 3 + ["chain", "hold", "clip", "in", "out", "sum", "product", "passes"]
    ):
        case "compose":
            g, q = tree(r, r.randrange(depth), False)
            return paper.compose(g, f, **options), lambda x: q(p(x))
        case "chain":
            (g, q), (h, s) = tree(r, 0, False), tree(r, 0, False)
            return paper.chain([f, g, h], **options), lambda x: s(q(p(x)))
        case "hold":
            return paper.hold(f, **options), p
        case "clip":
            lo, hi = b - abs(a), b + abs(a)
            return paper.clip(f, lo, hi, **options), lambda x: min(max(p(x), lo), hi)
        case "in":
            return paper.map_input(f, [[a]], [(-1, 1)], offset=b), lambda x: p(a * x + b)
        case "out":
            return paper.map_output(f, [[a]], [b]), lambda x: a * p(x) + b
        case "passes":
            return f.optimize(), p
        case kind:
            g, q = tree(r, r.randrange(depth), is_first)
            both = paper.map_input(paper.parallel(f, g), [[1], [1]], [(-1, 1)])
            if kind == "sum":
                return paper.map_output(both, [[0.5, -0.5]]), lambda x: (p(x) - q(x)) / 2
            return paper.compose(paper.multiply(), both, **options), lambda x: p(x) * q(x)


def outcome(seed):
    """How the tree ended: "right" or a refusal. A wrong answer fails an assertion."""
    r = random.Random(seed)
    x = np.array([-1, 0, 1] + [r.uniform(-1, 1) for _ in range(40)])

    def error(y):
        return max(abs(F(v) - function(F(u))) for u, v in zip(x, y, strict=True))

    try:
        net, function = tree(r, r.randint(2, 4))
    except InputError as refusal:
        return f"not built: {str(refusal)[:25]}"
    target = net.graph.contract.promises[0].target
    for u in map(F, x[:8]):
        assert abs(target.value_at({"$0": rnnir.ir.Q(u)}) - function(u)) < F(1, 2**900), seed
    try:
        with warnings.catch_warnings(action="error"):
            y = net(x)
    except InputError as refusal:
        return f"not run: {str(refusal)[:40]}"
    stated = net.lowered().least_tolerance
    for tol in (2 * stated, 1e-3):
        try:
            assert error(net(x, tol=tol)) <= tol, seed
        except InputError:  # a point at a jump, or a tolerance below the floor
            x, y = x[3:], y[3:]
    assert error(y) <= min(stated, 1e-3), seed
    return f"right to 1e{max(int(np.ceil(np.log10(stated + 1e-99) / 3) * 3), -12)}"


if __name__ == "__main__":
    print(Counter(map(outcome, range(int(sys.argv[1])))))
