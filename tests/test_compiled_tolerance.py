"""`compile(tol=)`: what a tolerance saves, and that every answer keeps within it."""

import json
import math
from fractions import Fraction as F
from itertools import pairwise

import numpy as np
import pytest
from scipy.interpolate import CubicSpline, make_interp_spline
from support import assert_bound_holds, horner, random_chebyshev, worst_error

import rnnir
from rnnir import InputError, ir, paper
from rnnir.constructions.strategies import STRATEGIES

QUARTIC = [1, -2, 0, 0, 3]
KINKS = rnnir.Piecewise([-1, "-1/3", "1/2", 2], ["-3x - 1", "(x + 1/3)^2", "25/36 - (x - 1/2)^3"])
CUSP = rnnir.Piecewise([-1, 0, "1e-7", 1], ["x^2", "1e7*x", "1 + (x - 1e-7)^2"])


def quartic(x):
    return horner(QUARTIC, x)


def kinks(x):
    if x < F(-1, 3):
        return -3 * x - 1
    return (x + F(1, 3)) ** 2 if x < F(1, 2) else F(25, 36) - (x - F(1, 2)) ** 3


def cusp(x):
    return x**2 if x < 0 else min(10**7 * x, 1 + (x - F(1, 10**7)) ** 2)


def hard_points(ends, gain, dtype="float64"):
    """On and beside each piece's ends and first folds, as near as the gates blend, and between."""
    shifts = np.array([0, 0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 4]) / gain
    shifts = np.concatenate([shifts, -shifts[1:]])
    points = []
    for lo, hi in pairwise(ends):
        folds = np.linspace(lo, hi, 9)[:, None]
        points += [folds + shifts * (hi - lo) / 2, folds[[0, -1]] + shifts * (ends[-1] - ends[0])]
        points += [np.random.default_rng(0).uniform(lo, hi, 60)]
    x = np.concatenate([part.ravel() for part in points]).astype(dtype).astype(float)
    return np.unique(x[(ends[0] <= x) & (x <= ends[-1])])


def searched(net, f, x):
    """The worst error against exact rationals, from the default step until long after it."""
    x = np.reshape(x, (len(x), -1))
    wanted = [f(*map(F, point)) for point in x.tolist()]
    return worst_error(net, x, wanted, net.default_steps(), 8 * net.default_steps() + 100)


@pytest.mark.parametrize(
    ("strategy", "tol", "steps", "weight"),
    [
        ("staged", 1e-3, 19, None),
        ("staged", 1e-6, 29, None),
        ("staged", 1e-10, 43, None),
        ("fold", 1e-3, 16, 2**20),
        ("fold", 1e-6, 26, 2**30),
        ("fold", 1e-10, 39, 2**43),
    ],
)
def test_a_tolerance_saves_steps_and_weight_and_is_certified(strategy, tol, steps, weight):
    net = rnnir.compile(QUARTIC, tol=tol, strategy=strategy)
    assert abs(net.default_steps() - steps) <= 2
    assert weight / 4 <= net.largest_weight <= 4 * weight if weight else net.largest_weight < 32
    assert tol / 100 < searched(net, quartic, hard_points([-1, 1], net.largest_weight)) <= tol
    assert rnnir.certify(net, tol).verdict == "proved"


@pytest.mark.parametrize(
    ("strategy", "steps", "weight"), [("staged", 57, 26), ("fold", 55, 2**200)]
)
def test_without_a_tolerance_every_digit_is_kept(strategy, steps, weight):
    net = rnnir.compile(QUARTIC, strategy=strategy)
    assert (net.tolerance, net.default_steps(), net.largest_weight) == (None, steps, weight)
    assert net.largest_weight == max(abs(a).max() for a in net.to_dense().to_dict().values())


@pytest.mark.parametrize(("dtype", "tol"), [("float64", 0.3), ("float64", 1e-8), ("float32", 2e-3)])
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_strategy_answers_at_the_first_step_that_meets_it(strategy, dtype, tol):
    net = rnnir.compile(QUARTIC, tol=tol, strategy=strategy, dtype=dtype)
    x, steps = hard_points([-1, 1], net.largest_weight, dtype), net.default_steps()
    assert searched(net, quartic, x) <= tol
    assert net.error_bound(steps) <= tol < net.error_bound(steps - 1) + net.lowered().rounding
    assert steps <= rnnir.compile(QUARTIC, strategy=strategy, dtype=dtype).default_steps()
    assert np.array_equal(net(x, backend="csr"), net(x, steps, backend="csr"))


@pytest.mark.parametrize(
    ("source", "f", "ends", "dtype", "tol"),
    [
        (KINKS, kinks, [-1, -1 / 3, 0.5, 2], "float64", 1e-2),
        (KINKS, kinks, [-1, -1 / 3, 0.5, 2], "float64", 1e-9),
        (KINKS, kinks, [-1, -1 / 3, 0.5, 2], "float32", 1e-3),
        (CUSP, cusp, [-1, 0, 1e-7, 1], "float64", 1e-2),
    ],
)
def test_pieces_take_a_small_gain(source, f, ends, dtype, tol):
    net = rnnir.compile(source, tol=tol, dtype=dtype)
    assert net.largest_weight < 2**48 and net.error_bound(10**4) <= tol / 4
    x = hard_points(ends, net.largest_weight, dtype)
    assert searched(net, f, x) <= tol
    assert_bound_holds(net, f, [*map(F, x[::9])], net.default_steps() + 4)
    assert rnnir.certify(net, tol).verdict == "proved"


@pytest.mark.parametrize(
    ("source", "ends", "tol"),
    [
        (random_chebyshev(12), [-1, 1], 1e-2),
        (make_interp_spline([0, 0.7, 0.71, 2], [0.3, -1, 0.8, 0.1], k=1), [0, 0.7, 0.71, 2], 1e-4),
    ],
)
def test_the_residual_is_certified_closely_and_not_below_what_happens(source, ends, tol):
    net = rnnir.compile(source, tol=tol, strategy="fold")
    x, late = hard_points(ends, net.largest_weight), net.default_steps() + 8
    seen = worst_error(net, x, source(x), late, late)
    assert net.error_bound(late) / 1000 < seen <= rnnir.certify(net, steps=late).bound
    assert rnnir.certify(net, net.error_bound(late), steps=late).verdict == "proved"


def test_the_last_places_of_a_spline_are_no_jump():
    knots = np.linspace(0, 3, 7)
    net = rnnir.compile(spline := CubicSpline(knots, np.sin(3 * knots)), tol=1e-4)
    assert net.polynomial.jumps and net.largest_weight < 2**26
    x = hard_points(knots, net.largest_weight)
    assert worst_error(net, x, spline(x), net.default_steps(), 200) <= 1e-4
    assert rnnir.certify(net, 1e-4).verdict == "proved"


def test_a_jump_keeps_the_full_gain():
    net = rnnir.compile(rnnir.Piecewise([-1, "1/4", 1], ["x^3", "2 - x"]), tol=1e-3)
    assert net.largest_weight == 2**200 and net.default_steps() < 20
    assert net([np.nextafter(0.25, 0), 0.25]) == pytest.approx([1 / 64, 1.75], abs=1e-3)


@pytest.mark.parametrize(
    ("source", "f", "strategy"),
    [
        (["x^3", "100x^4 - x"], lambda x: (x**3, 100 * x**4 - x), "fold"),
        (["x*y^2", "x^3 - y"], lambda x, y: (x * y**2, x**3 - y), "staged"),
        ("(x - 2y)^3", lambda x, y: (x - 2 * y) ** 3, "serial"),
        ("1/(x + 1.02)", lambda x: 1 / (x + F(102, 100)), "staged"),
        ("1/(1 + 25x^2)", lambda x: 1 / (1 + 25 * x**2), "staged"),
        ("x^2/(y + 2)", lambda x, y: x**2 / (y + 2), "staged"),
    ],
)
def test_outputs_variables_and_quotients(source, f, strategy):
    box = dict.fromkeys("xy" if "y" in str(source) else "x", (-1, 1))
    net = rnnir.compile(source, box, tol=1e-2, strategy=strategy)
    x = hard_points([-1, 1], net.largest_weight)
    x = np.column_stack([x, np.random.default_rng(1).permutation(x)])[:, : len(net.variables)]
    assert searched(net, f, x) <= rnnir.certify(net, 1e-2).bound <= 1e-2
    assert net.default_steps() < rnnir.compile(source, box, strategy=strategy).default_steps()


def test_the_rounding_takes_its_share_first():
    """The shortest epoch whose bound meets this tolerance leaves nothing for the rounding."""
    loose = rnnir.compile(QUARTIC, tol=1e-10)
    net = rnnir.compile(QUARTIC, tol=loose.error_bound(loose.default_steps()))
    assert net.default_steps() == loose.default_steps() + 2


@pytest.mark.parametrize("strategy", [*STRATEGIES, "smallest"])
def test_a_tolerance_below_the_rounding_is_refused(strategy):
    with pytest.raises(InputError, match=r"1e-07 is below .* float32"):
        rnnir.compile(QUARTIC, tol="1e-7", strategy=strategy, dtype="float32")


@pytest.mark.parametrize("tol", [0, -1, math.nan, math.inf, "soon", [1e-3], True])
def test_a_tolerance_must_be_a_positive_number(tol):
    for call in rnnir.compile, rnnir.compare:
        with pytest.raises(InputError):
            call("x^3", tol=tol)


def test_a_call_may_ask_for_more_down_to_the_residual():
    staged, fold = (rnnir.compile(QUARTIC, tol=1e-3, strategy=s) for s in ("staged", "fold"))
    assert abs(staged(0.3, tol=1e-12) - quartic(0.3)) <= 1e-12
    assert max(staged.rounding_floor(), fold.rounding_floor()) < 1e-13
    assert abs(fold(0.3, tol=3e-4) - quartic(0.3)) <= 3e-4
    with pytest.raises(InputError, match="residual"):
        fold(0.3, tol=1e-4)


def test_another_number_type_meets_it_or_is_refused(tmp_path):
    net = rnnir.compile(QUARTIC, tol=1e-3, strategy="fold")
    assert abs(net(0.3, dtype="float32") - quartic(0.3)) <= 1e-3
    tight = rnnir.compile(QUARTIC, tol=1e-9)
    with pytest.raises(InputError, match="float32"):
        tight(0.3, dtype="float32")
    with pytest.raises(InputError, match="float32"):
        tight.export(tmp_path / "p.c", dtype="float32")


def test_smallest_and_compare_go_by_the_tolerance():
    assert rnnir.compile(QUARTIC, tol=1e-3, strategy="smallest", max_steps=16).strategy == "fold"
    assert rnnir.compile(QUARTIC, tol=1e-3, strategy="smallest", max_steps=8).strategy != "fold"
    entries = {e["strategy"]: e for e in rnnir.compare(QUARTIC, tol=1e-13).to_dict()["strategies"]}
    assert entries["fold"]["largest_weight"] == 2**53
    assert entries["serial"]["largest_weight"] is None and "below" in entries["serial"]["note"]


def test_the_curves_of_a_comparison_are_what_compile_gives():
    for name, curve in rnnir.compare("x^3 - x/2").curves().items():
        assert len(curve.prices) > 4
        for tol, *figures in curve.prices[::3]:
            net = rnnir.compile("x^3 - x/2", tol=tol, strategy=name)
            assert figures == [net.hidden_size, net.default_steps(), net.largest_weight]


def test_files_passes_and_exports_keep_it(tmp_path):
    net = rnnir.compile(QUARTIC, tol="1e-3", strategy="fold", passes="none")
    net.optimize().save(tmp_path / "p.rnnir")
    again = rnnir.load(tmp_path / "p.rnnir")
    assert (again.graph.tolerance, again.default_steps()) == (F(1, 1000), 16)
    again.export(tmp_path / "p.json")
    written = json.loads((tmp_path / "p.json").read_text(encoding="utf-8"))["rnnir"]
    assert written["steps"] == 16 and "to a tolerance of 0.001" in written["equations"]
    for bad in "0", "-1/2", "soon":
        with pytest.raises(InputError):
            ir.parse(str(net.graph).replace('tolerance "1/1000"', f'tolerance "{bad}"'))


@pytest.mark.parametrize("strategy", ["staged", "fold"])
def test_the_calculus_drops_it_and_runs_on(strategy):
    net = rnnir.compile("x^3", tol=0.5, strategy=strategy)
    for combined, y in [
        (paper.map_output(net, [[1e-6]]), 0.027e-6),
        (paper.map_input(net, [[-1]]), -0.027),
        (paper.hold(net), 0.027),
        (paper.compose(paper.square(2), net), 0.027**2),
    ]:
        assert combined.tolerance is None
        assert combined(0.3) == pytest.approx(y, rel=1e-9)


@pytest.mark.parametrize(
    ("text", "f", "strategy"), [("exp(x)", np.exp, "staged"), ("abs(x)^1.5", None, "fold")]
)
def test_approximate_hands_on_what_the_fit_leaves(text, f, strategy):
    net = rnnir.approximate(text, tol=1e-4, strategy=strategy)
    assert 0 < net.graph.tolerance <= 1e-4 - net.fit_error and net.tolerance == 1e-4
    assert net.default_steps() < net.lowered().settled_steps / 2 and net.largest_weight < 2**40
    ends = [float(x) for x in net.polynomial.breakpoints] or [-1, 1]
    x = hard_points(ends, net.largest_weight)
    assert np.abs(net(x) - (f(x) if f else abs(x) ** 1.5)).max() <= 1e-4


def test_a_small_gain_is_still_known_for_a_staircase():
    for strategy in STRATEGIES:
        net = rnnir.compile(random_chebyshev(6), tol=0.5, strategy=strategy)
        assert bool(net._why_no_slope(None)) is (strategy == "fold")
