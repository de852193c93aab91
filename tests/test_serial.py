"""The serial strategy."""

from fractions import Fraction as F

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from support import (
    assert_bound_holds,
    chebyshev_values,
    grid,
    horner,
    random_chebyshev,
    worst_error,
)

import rnnir
from rnnir import paper
from rnnir.constructions import serial


@pytest.mark.parametrize(("degree", "size"), [(8, 27), (16, 29), (64, 33), (256, 41), (1024, 57)])
@pytest.mark.filterwarnings("error")
def test_size_and_steps(degree, size):
    net = rnnir.compile(random_chebyshev(degree), strategy="serial")
    assert net.hidden_size == serial.size(degree) == size
    assert net.default_steps() <= 45 * (degree + 1)
    assert (
        net.error_bound(net.default_steps()) < 3e-16 < 1 < net.error_bound(net.default_steps() - 1)
    )


@pytest.mark.parametrize(("degree", "limit"), [(16, 1e-12), (64, 1e-11), (256, 1e-10)])
def test_error_in_any_order_of_the_neurons(degree, limit):
    p, x = random_chebyshev(degree), grid(count=9)
    net, wanted = rnnir.compile(p, strategy="serial"), chebyshev_values(p, x)
    first = net.default_steps()
    last = max(4 * first, 2500)
    assert worst_error(net, x, wanted, first, last if degree < 256 else first) <= limit

    w, order = net.to_dense(), np.random.default_rng(degree).permutation(net.hidden_size)
    A_h, b_h, A_o = w.A_h[np.ix_(order, order)], w.b_h[order, None], w.A_o[0, order]
    h = np.maximum(w.A_x[order] * x + b_h, 0)
    outputs = [A_o @ h]
    for _ in range(last):
        h = np.maximum(A_h @ h + b_h, 0)
        outputs.append(A_o @ h)
    assert np.abs(np.array(outputs[first:]) + w.b_o - wanted).max() <= limit


@settings(max_examples=8)
@given(
    st.lists(st.integers(-3, 3), min_size=2, max_size=4),
    st.sampled_from([1, -1]),
    st.sampled_from([F(1), F(-1), F(1, 3)]),
)
def test_the_contract_holds_into_the_second_epoch(series, sign, x):
    """The last coefficient fills B, so that every neuron comes nearest to its limits."""
    series = [0, *series, sign * (15 + F(3, 4) - sum(map(abs, series)))]
    c = np.polynomial.chebyshev.cheb2poly(np.array([F(a) for a in series]))
    net = rnnir.compile(list(c), strategy="serial", dtype="float32")
    contract, first = net.graph.contract, net.default_steps()
    trace = net.trace(x, 3 * first + 2, backend="exact")
    for t, y in enumerate(trace.outputs):
        assert abs(y - horner(c, x)) <= net.error_bound(t)
        assert y in contract.promises[0].span
    assert np.all(trace.states <= contract.state)
    assert list(np.flatnonzero(trace["output/answer"])) == [first, 3 * first]


def test_the_state_bound_is_reached_by_the_address_at_high_degree():
    net = rnnir.compile(random_chebyshev(24), strategy="serial")
    assert 16 <= net.trace(1.0, net.default_steps() + 9).states.max() <= net.graph.contract.state


@pytest.mark.parametrize("strategy", ["serial", "fold"])
def test_as_the_outer_operand_it_starts_afresh_at_every_tick(strategy):
    outer = rnnir.compile("x^3 - x", (-2, 3), strategy=strategy, dtype="float32")
    net = paper.compose(outer, paper.square(1))
    assert assert_bound_holds(net, lambda x: x**6 - x**2, [F(1), F(-2, 3)], 254) < 1e-6


def test_float32_is_refused_where_it_keeps_too_few_digits():
    assert (
        rnnir.compile(random_chebyshev(8), strategy="serial", dtype="float32").rounding_floor()
        < 1e-4
    )
    with pytest.raises(rnnir.InputError, match=r"in float32.*fewer than 3 good digits"):
        rnnir.compile(random_chebyshev(256), strategy="serial", dtype="float32")(0.5)


@pytest.mark.parametrize(("built", "run"), [("float32", "float64"), ("float64", "float32")])
def test_the_clock_stays_whole_in_the_other_number_type(built, run):
    net = rnnir.compile(random_chebyshev(3), strategy="serial", dtype=built)
    trace = net.trace(0.3, 4000, dtype=run)
    assert set(np.unique(trace["clock/tick"])) == {0, 1}
    assert np.ptp(trace.outputs[net.default_steps() :]) < 1e-4
