"""The calculus is right to the error that it states, or refuses."""

from fractions import Fraction as F

import numpy as np
import pytest
from calculus_trees import outcome
from scipy.interpolate import CubicSpline
from support import assert_bound_holds, grid

import rnnir
from rnnir import InputError, Piecewise, paper

X = grid()
T3 = rnnir.compile("4x^3 - 3x", strategy="fold")
ABS = rnnir.compile(Piecewise([-1, 0, 1], ["-x", "x"]))
SIGN = rnnir.compile(Piecewise([-1, 0, 1], ["-1", "1"]))
KNOTS = np.linspace(-1, 1, 9)
SPLINE = CubicSpline(KNOTS, np.sin(KNOTS))


def t3(x):
    return 4 * x**3 - 3 * x


CLOCKED = {
    "compose": (lambda **o: paper.compose(T3, paper.hold(T3), **o), t3(t3(X))),
    "chain": (lambda **o: paper.chain([T3, ABS, T3], **o), t3(abs(t3(X)))),
    "hold": (lambda **o: paper.hold(paper.compose(T3, T3, clock="printed"), **o), t3(t3(X))),
    "clip": (
        lambda **o: paper.clip(paper.compose(T3, T3, clock="printed"), 0, 1, **o),
        t3(t3(X)).clip(0),
    ),
    "powers": (lambda **o: paper.powers(5, 1, **o), X[:, None] ** np.arange(1, 33)),
}


@pytest.mark.parametrize("name", CLOCKED)
def test_clocks_are_repaired_and_a_printed_one_is_refused_where_it_stalls(name):
    build, wanted = CLOCKED[name]
    assert np.abs(build()(X) - wanted).max() < 1e-13
    printed = build(clock="printed")
    for _ in range(2):
        with pytest.raises(InputError, match="printed clock has its last tick at step 62"):
            printed(X)
    assert printed(X, steps=62).shape == wanted.shape
    with pytest.raises(InputError, match="clock"):
        build(clock="fast")


def test_a_printed_clock_serves_where_it_ticks_for_long_enough():
    net = paper.compose(paper.square(), paper.square(), clock="printed")
    assert net(0.9) == pytest.approx(0.9**4, abs=1e-15)


def test_pieces_after_a_slow_operand():
    net = paper.compose(ABS, rnnir.compile("x^8+x^7/3-x^3/5-x^2+x/7"))
    assert net(0.4) == pytest.approx(0.114455649523810, abs=1e-14)


def test_the_range_of_a_composition_is_proved_or_refuted():
    assert paper.compose(ABS, paper.compose(ABS, ABS))(-0.3) == pytest.approx(0.3, abs=1e-14)
    inner = paper.chain([T3, ABS, T3, T3])
    assert paper.compose(ABS, inner).hidden_size > inner.hidden_size
    with pytest.raises(InputError, match="leaves its domain"):
        paper.compose(ABS, paper.map_output(paper.compose(ABS, T3), [[1.01]]))


def test_an_output_that_is_clipped_to_zero_is_answered():
    assert not paper.clip(paper.map_output(T3, [[1]], [-9]), 0, 1)(X).any()


def test_a_jump_in_the_last_place_is_no_cliff():
    in_x = (np.poly1d(c)(np.poly1d([1, -lo])) for c, lo in zip(SPLINE.c.T, KNOTS, strict=False))
    spline = rnnir.compile(Piecewise(KNOTS, [*in_x]))
    assert paper.map_input(rnnir.compile(SPLINE), [[2]])(0.15, tol=1e-3) == pytest.approx(
        SPLINE(0.3), abs=1e-3
    )
    assert spline.polynomial.jumps
    halved = paper.map_input(spline, [[2]])
    x = np.array([0.15, *KNOTS / 2])
    assert np.abs(halved(x, tol=1e-12) - SPLINE(2 * x)).max() < 1e-12
    for outer in (spline, paper.hold(spline), paper.map_input(spline, [[1]])):
        assert np.abs(paper.compose(outer, T3)(X, tol=1e-11) - SPLINE(t3(X))).max() < 1e-11
    exact = spline.polynomial
    at_jumps = [F(str(at)) - shift for at in exact.jumps[:2] for shift in (0, F(1, 10**70))]
    wanted = lambda x: F(str(exact.value_at({"x": rnnir.ir.Q(x)})))  # noqa: E731
    assert_bound_holds(paper.compose(spline, paper.identity(1)), wanted, at_jumps, 254)


def test_a_jump_is_followed_through_the_calculus():
    moved = paper.map_input(SIGN, [[-0.5, 0.5]], [(-1, 1), (-1, 1)])
    assert moved([0.25, 0.5], tol=1e-9) == pytest.approx(1, abs=1e-9)
    with pytest.raises(InputError, match="close to a jump"):
        moved([0.25, 0.25], tol=1e-9)
    squared = paper.compose(paper.square(), SIGN)  # its sides meet, but it dips in the gap
    with pytest.raises(InputError, match="jumps can only come first"):
        paper.compose(squared, ABS)


def test_the_floor_sees_a_steep_piece_behind_another_network():
    ramp = Piecewise([-1, "0.3", "0.300000001", 1], ["0", "1000000000*(x - 0.3)", "1"])
    net = paper.compose(rnnir.compile(ramp), T3)
    with pytest.raises(InputError, match="the least that float64 can promise"):
        net(0.5, tol=1e-9)
    x = np.cos(np.arccos(0.3000000005) / 3) + np.linspace(-1, 1, 99) * 5e-11
    wanted = [float((t3(F(u)) - F(3, 10)) * 10**9) for u in x]
    assert np.abs(net(x, tol=1e-4) - wanted).max() <= net.lowered().least_tolerance


@pytest.mark.parametrize("seed", [0, 1, 4, 5, 9, 10, 11, 13, 14, 16])
def test_random_trees(seed):
    assert outcome(seed).startswith("right")
