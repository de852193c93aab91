"""A narrow piece costs no digits outside itself. Splines are checked in exact rationals."""

from bisect import bisect_right
from fractions import Fraction as F
from itertools import pairwise

import numpy as np
import pytest
from scipy import interpolate

import rnnir
from rnnir import InputError, Piecewise

GOALS = {"float64": 1e-11, "float32": 1e-4}
KINDS = ("cubic", "pchip", "akima", "linear", "b-spline", "bernstein", "hermite")
DOMAINS = ((0, 1), (-1, 1), (0, 10), (-3, 5), (2, 5))


def is_clamped(net):
    return any(block.name == "pieces/rises" for block in net.graph.blocks)


def random_spline(seed):
    """A spline, its knots, and the first of two that are from 1e-3 to one last place apart."""
    random = np.random.default_rng(seed)
    kind, (lo, hi) = KINDS[seed % len(KINDS)], DOMAINS[seed % len(DOMAINS)]
    count = random.integers(5, 30)
    u = np.linspace(0, 1, count)
    u[1:-1] += random.choice([0, 0.4]) * random.uniform(-1, 1, count - 2) / count
    x = lo + (hi - lo) * u
    close = random.choice(x[:-1])
    apart = max(10 ** random.uniform(-17, -3), np.spacing(abs(close)))
    x = np.sort([*x, close + apart])
    y = random.uniform(-1, 1, len(x)) if random.random() < 0.5 else np.sin(3 * x)
    k = int(random.integers(1, 6))
    make = {
        "cubic": lambda: interpolate.CubicSpline(x, y),
        "pchip": lambda: interpolate.PchipInterpolator(x, y),
        "akima": lambda: interpolate.Akima1DInterpolator(x, y),
        "linear": lambda: interpolate.make_interp_spline(x, y, k=1),
        "b-spline": lambda: interpolate.BSpline(np.pad(x, k, "edge"), np.resize(y, count + k), k),
        "bernstein": lambda: interpolate.BPoly(random.uniform(-1, 1, (4, count)), x),
        "hermite": lambda: interpolate.CubicHermiteSpline(x, y, random.uniform(-3, 3, len(x))),
    }
    return make[kind](), x, close


def exact_value(spline, knots, x):
    """By Horner's, de Casteljau's or de Boor's rule."""
    j, x = bisect_right(knots, x, 1, len(knots) - 1) - 1, F(x)
    lo, hi = F(knots[j]), F(knots[j + 1])
    if isinstance(spline, interpolate.PPoly):
        return sum(F(c) * (x - lo) ** n for n, c in enumerate(spline.c[::-1, j]))
    if isinstance(spline, interpolate.BPoly):
        d = [*map(F, spline.c[:, j])]
        t = [lo] * (len(d) - 1) + [hi] * (len(d) - 1)
    else:
        d = [*map(F, spline.c[j : j + spline.k + 1])]
        t = [*map(F, spline.t[j + 1 : j + 2 * spline.k + 1])]
    while len(d) > 1:
        shares = ((x - t[i]) / (t[i + len(d) - 1] - t[i]) for i in range(len(d) - 1))
        d, t = [a + (b - a) * s for (a, b), s in zip(pairwise(d), shares, strict=True)], t[1:-1]
    return d[0]


def relative_error(seed, dtype):
    """Outside the narrow piece. None if that piece is refused by name."""
    spline, knots, close = random_spline(seed)
    shares = np.array([0.001, 0.3, 0.62, 0.999])
    x = np.concatenate([a + (b - a) * shares for a, b in pairwise(knots) if a != close])
    x = x.astype(dtype).astype(float)
    try:
        y = rnnir.compile(spline, dtype=dtype)(x)
    except InputError as refusal:
        named = str(refusal).partition("the piece [")[2].partition(",")[0]
        assert dtype == "float32"
        assert float(F(named)) == close
        return None
    wanted = np.array([float(exact_value(spline, knots, v)) for v in x])
    return abs(y - wanted).max() / abs(wanted).max()


@pytest.mark.parametrize("dtype", GOALS)
def test_random_splines_with_two_close_knots(dtype):
    errors = [e for seed in range(21) if (e := relative_error(seed, dtype)) is not None]
    assert len(errors) >= 10
    assert max(errors) <= GOALS[dtype]


@pytest.mark.parametrize("passes", ["none", "default", "full"])
@pytest.mark.parametrize(
    ("ends", "x"),
    [([0, 1, 2, 3, 3 + 1e-14, 4, 5, 6, 7, 8], 0.7), ([0, 0.3, 0.1 + 0.2, 1], 0.03)],
)
def test_a_line_in_pieces_stays_a_line(ends, x, passes):
    net = rnnir.compile(Piecewise(ends, ["x"] * (len(ends) - 1)), passes=passes)
    assert net([x, *ends]) == pytest.approx([x, *ends], abs=1e-13)


@pytest.mark.parametrize("lo", [-1, 0, 1000, 2**30])
def test_several_narrow_pieces_beside_jumps(lo):
    """They lie at both ends, next to each other and around a jump, and every float is tried."""
    ends = [lo + 0.1, lo + 0.3, lo + 0.7, lo + 1.3, lo + 1.9]
    ends = sorted(x + n * np.spacing(abs(x)) for x in ends for n in (0, 1, 3))
    lines = [[F(n % 4) - F(a), 1] for n, a in enumerate(ends[:-1])]
    x = [v + n * np.spacing(abs(v)) for v in ends[1:-3] for n in range(-2, 3)]
    x = np.clip([*x, *np.linspace(ends[0], ends[-1], 50)], ends[0], ends[-1])
    wanted = [float(lines[bisect_right(ends, v, 1, len(lines)) - 1][0] + F(v)) for v in x]
    assert rnnir.compile(Piecewise([*map(F, ends)], lines))(x) == pytest.approx(wanted, abs=1e-13)


def test_breakpoints_that_round_outwards_do_not_move_a_neighbour():
    """The narrow piece's rounded right end, less its width, lies left of a float outside it."""
    last_place = F(1, 2**53)
    ends = [0, 1 - last_place * F(2, 5), 1 + last_place * F(9, 10), 2]
    x = 1 - float(last_place) * np.arange(4)
    assert rnnir.compile(Piecewise(ends, ["x"] * 3))(x) == pytest.approx(x, abs=1e-14)


def test_outputs_whose_breakpoints_nearly_coincide():
    grids = np.linspace(0, 1, 11), np.arange(11) / 10
    assert 0 < abs(grids[0] - grids[1]).max() < 1e-15
    splines = [
        interpolate.CubicSpline(knots, height * np.cos(9 * knots))
        for knots, height in zip(grids, (1e6, 1e-6), strict=True)
    ]
    x = np.concatenate([*grids, np.linspace(0, 1, 57)])
    wanted = np.stack([spline(x) for spline in splines], axis=-1)
    assert np.all(abs(rnnir.compile(splines)(x) - wanted) <= [1e-7, 1e-19])


@pytest.mark.parametrize("dtype", GOALS)
@pytest.mark.parametrize(("lo", "count"), [(0, 7), (-3, 100), (20, 30)])
def test_evenly_spaced_splines_take_two_neurons_a_piece(dtype, lo, count):
    heights = np.random.default_rng(count).uniform(-1, 1, count + 1)
    spline = interpolate.CubicSpline(np.linspace(lo, lo + 3, count + 1), heights)
    assert rnnir.compile(spline, dtype=dtype).hidden_size == 12 + 2 * count


@pytest.mark.parametrize("degree", [3, 5])
def test_an_even_spline_without_its_second_knots_keeps_its_size(degree):
    heights = np.random.default_rng(101).normal(size=101)
    spline = interpolate.make_interp_spline(np.linspace(0.1, 0.7, 101), heights, k=degree)
    assert not is_clamped(rnnir.compile(spline, dtype="float32"))


def test_a_narrow_piece_is_clamped_only_where_it_would_cost_digits():
    tiny = F(1, 10**12)
    assert is_clamped(rnnir.compile(Piecewise([-1, 0, tiny, 1], ["x"] * 3)))
    assert not is_clamped(rnnir.compile(Piecewise([-1, 0, tiny, 1], [1, 2, 3])))
    assert not is_clamped(rnnir.compile(Piecewise([0, tiny, 1], ["x"] * 2)))


def test_float32_names_a_piece_that_its_gates_cannot_resolve():
    with pytest.raises(InputError, match=r"the piece \[0.3, 0.30000000000000004\].*use float64"):
        rnnir.compile(
            Piecewise([0, F(3, 10), F("0.30000000000000004"), 1], ["x"] * 3), dtype="float32"
        )


def test_a_cusp_inside_the_domain_is_fitted():
    net = rnnir.approximate("sqrt(abs(x))", tol=1e-6, strategy="fold")
    x = np.outer([-1, 1], np.geomspace(1e-18, 1, 500)).ravel()
    assert net(x) == pytest.approx(np.sqrt(abs(x)), abs=1e-6)
