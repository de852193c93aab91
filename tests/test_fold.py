"""The fold strategy, for polynomials and for pieces."""

from bisect import bisect_right
from fractions import Fraction as F
from itertools import accumulate, pairwise

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.interpolate import CubicSpline
from support import (
    assert_bound_holds,
    chebyshev_values,
    grid,
    horner,
    random_chebyshev,
    worst_error,
)

import rnnir
from rnnir import InputError
from rnnir.constructions import fold, fold_pieces
from rnnir.ir import Q

coefficient = st.fractions(-4, 4, max_denominator=16)
SMALL_GAIN = 2**12


def piecewise(breakpoints, pieces):
    """The source, and the function that it stands for."""
    texts = [" + ".join(f"({a})*x^{n}" for n, a in enumerate(c)) for c in pieces]

    def wanted(x):
        return horner(pieces[bisect_right(breakpoints, x, 1, len(pieces)) - 1], x)

    return rnnir.Piecewise(breakpoints, texts), wanted


def with_small_gain(source, domain=None, clamped=False):
    """Here the unsure folds and the gaps are wide enough to show in the error."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(fold.GAINS, "float64", Q(SMALL_GAIN))
        patch.setitem(fold_pieces.ALLOWED_LOSS, "float64", Q(SMALL_GAIN))
        patch.setattr(fold_pieces, "_loss_of_ramps", lambda *_: 2 * clamped)
        return rnnir.compile(source, domain, strategy="fold", passes="none")


def assert_contract_holds(net, wanted, xs, steps):
    error = assert_bound_holds(net, wanted, xs, steps)
    contract, trace = net.graph.contract, net.trace(xs, steps, backend="exact")
    assert all(y in contract.promises[0].span for y in trace.outputs.flat)
    assert np.all(trace.states <= contract.state)
    for name in trace.names:
        if "/series/" in name:
            assert np.all(trace[name][:, 3 if "pieces/rises/rise0" in trace.names else 2 :] > 0), (
                f"{name} was cut off"
            )
    return error


@pytest.mark.parametrize(("degree", "size"), [(3, 12), (4, 13), (8, 19), (13, 27), (16, 31)])
def test_size_and_error(degree, size):
    p, x = random_chebyshev(degree), grid(count=101)
    net = rnnir.compile(p, strategy="fold")
    assert net.hidden_size == fold.size(degree) == size
    assert net.default_steps() <= 64
    assert worst_error(net, x, chebyshev_values(p, x), first=64) <= 2e-13


def test_the_highest_degree():
    p, x = random_chebyshev(64), grid(count=101)
    net = rnnir.compile(p, strategy="fold")
    assert worst_error(net, x, chebyshev_values(p, x), net.default_steps(), last=300) <= 2e-12


def test_outputs_share_the_folding():
    p, q = random_chebyshev(8, seed=1), random_chebyshev(5, seed=2)
    assert rnnir.compile([p, q, "3"], strategy="fold").hidden_size == 19 + 5 + 3 + 1


@settings(max_examples=20)
@given(
    st.lists(coefficient, min_size=3, max_size=10),
    coefficient.filter(bool),
    st.integers(0, 14),
    st.fractions(0, 1),
)
def test_the_contract_holds_at_unsure_folds(c, leading, level, share):
    net = with_small_gain([*c, leading], (-1, 1))
    cell = F(2, 2**level)
    crease = -1 + cell * (min(int(share * 2**level), 2**level - 1) + F(1, 2))
    xs = [crease + side * cell * F(k, 4 * SMALL_GAIN) for side in (-1, 1) for k in (0, 1, 2, 3)]
    assert_contract_holds(net, lambda x: horner([*c, leading], x), [-1, 1, *xs], 32)


def test_the_residual_is_real_and_is_refused_as_a_tolerance():
    net, x = with_small_gain("x^3 + 9x"), F(-1, 2 * SMALL_GAIN)
    (law,) = net.graph.contract.laws
    assert law.residual / 100 < abs(net(x, 60, backend="exact") - x**3 - 9 * x) <= law.residual

    net = rnnir.compile("x^3 + 9x", strategy="fold")
    assert 0 < net.error_bound(10**6) < 1e-57
    for ask in (net.steps_for, lambda tol: net(0.5, tol=tol, backend="exact")):
        with pytest.raises(InputError, match="residual"):
            ask(1e-70)


def test_the_bound_halves_at_every_step():
    (law,) = rnnir.compile("x^5 - x", strategy="fold").graph.contract.laws
    assert law(0) is None
    assert all(law(t) - law.residual == 2 * (law(t + 1) - law.residual) for t in range(1, 9))


def test_exact_arithmetic_reaches_1e_40_beside_a_fold():
    c = [1, 0, -2, F(1, 10), 0, 3]
    net = rnnir.compile(c, strategy="fold")
    xs = [crease - F(k, 2**202) for crease in (0, F(1, 2), F(-5, 8)) for k in (-1, 0, 1)]
    assert assert_contract_holds(net, lambda x: horner(c, x), xs, net.steps_for(1e-40)) <= 1e-40


@pytest.mark.parametrize("clamped", [False, True])
@settings(max_examples=20)
@given(
    st.lists(st.lists(coefficient, min_size=1, max_size=5), min_size=2, max_size=5),
    st.lists(st.sampled_from([F(1), F(1, 3), F(1, 50), F(7, 4)]), min_size=5, max_size=5),
    st.sampled_from([0, -2, F(10, 3)]),
    st.booleans(),
)
def test_the_contract_holds_at_breakpoints(clamped, pieces, widths, lo, continuous):
    ends = list(accumulate(widths[: len(pieces)], initial=F(lo)))
    if continuous:
        for x, left, right in zip(ends[1:], pieces, pieces[1:], strict=False):
            right[0] += horner(left, x) - horner(right, x)
    source, wanted = piecewise(ends, pieces)
    net = with_small_gain(source, clamped=clamped)
    (promise,) = net.graph.contract.promises
    gap, jumps = F(str(promise.target.gap)), promise.target.jumps
    assert not (continuous and gap)

    near = [x + F(k, 4 * SMALL_GAIN) for x in ends[1:-1] for k in (-3, -1, 0, 1, 3)]
    xs = [ends[0], ends[-1], *near, *(x - gap for x in ends[1:-1])]
    xs = [x for x in xs if not any(0 < jump - x < gap for jump in jumps)]
    assert_contract_holds(net, wanted, xs, 24)

    limits = net(near, 60, backend="exact")
    assert all(y in promise.span for y in limits)
    for step, rise in zip(np.diff(near), np.diff(limits), strict=True):
        assert abs(rise) <= promise.lipschitz * abs(step) + 2 * promise.error(60)


def test_pieces_reach_1e_40_and_a_breakpoint_belongs_to_the_right():
    source, wanted = piecewise([-1, 0, F(1, 3), 2], [[0, -1], [5, 0, 0, 1], [-2]])
    net = rnnir.compile(source)
    assert (net.strategy, net.hidden_size) == ("fold", fold.size(3, 3))
    xs = [F(-1), F(-1, 2**198), F(0), F(1, 3), F(2)]
    assert assert_contract_holds(net, wanted, xs, net.steps_for(1e-40)) <= 1e-40
    assert net([-5e-50, 0, 1]) == pytest.approx([0, 5, -2], abs=1e-14)


def test_one_piece_costs_nothing():
    assert rnnir.compile(rnnir.Piecewise([0, 1], ["x^2"])).hidden_size == 5
    pieces = rnnir.Piecewise([-1, 0, 1], ["x", "x^3"])
    assert rnnir.compile(pieces, (0, 1), strategy="fold").hidden_size == 12
    assert rnnir.compile(pieces, (0, 1)).graph == rnnir.compile("x^3", (0, 1)).graph


def test_a_cubic_spline_of_32_pieces():
    knots = np.linspace(0, 3, 33)
    spline = CubicSpline(knots, np.random.default_rng(0).uniform(-1, 1, 33))
    net, x = rnnir.compile(spline), np.concatenate([knots, grid(0, 3, 201)])
    assert net.hidden_size <= 76
    assert worst_error(net, x, spline(x), net.default_steps()) <= 1e-13


def test_continuous_pieces_may_be_tiny_at_both_ends():
    ends = [F(1, 2**n) for n in range(41, 0, -5)]
    ends = [0, *ends, *(1 - x for x in ends[-2::-1]), 1]
    heights = [F(n % 3) for n in range(len(ends))]
    lines = [
        [(a * x1 - b * x0) / (x1 - x0), (b - a) / (x1 - x0)]
        for (x0, a), (x1, b) in pairwise(zip(ends, heights, strict=True))
    ]
    source, wanted = piecewise(ends, lines)
    x = np.array([float(a + (b - a) * F(3, 10)) for a, b in pairwise(ends)])
    assert rnnir.compile(source)(x) == pytest.approx([float(wanted(F(v))) for v in x], abs=1e-13)


def test_outputs_with_different_breakpoints_and_degrees():
    sources = [
        rnnir.Piecewise([-1, 0, 1], ["-x", "x"]),
        rnnir.Piecewise([-1, 0.5, 1], [2, 3]),
        "x^4",
    ]
    net, x = rnnir.compile(sources), grid()
    wanted = np.stack([abs(x), 2 + (x >= 0.5), x**4], axis=-1)
    assert worst_error(net, x, wanted, net.default_steps(), last=300) <= 1e-14


@pytest.mark.parametrize(
    ("breakpoints", "options", "cause"),
    [
        *(
            ([0, 1, 2], {"strategy": name}, "use the fold")
            for name in ("staged", "serial", "paper")
        ),
        ([0, F(1, 2**70), 1], {"dtype": "float32"}, "too narrow"),
        (range(fold_pieces.MAX_PIECES + 2), {}, "past the limit"),
    ],
)
def test_refused_pieces(breakpoints, options, cause):
    source = rnnir.Piecewise(list(breakpoints), list(range(len(breakpoints) - 1)))
    with pytest.raises(InputError, match=cause):
        rnnir.compile(source, **options)
