"""Composition by limits, clips, offsets, and the facts that combinations inherit."""

from fractions import Fraction as F

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from support import assert_bound_holds, grid, horner, values, worst_error

import rnnir
from rnnir import InputError, paper
from rnnir.ir import Interval, Polynomial, Q

MAPS = {
    "logistic": ([0, F("3.7"), F("-3.7")], (0, 1)),
    "chebyshev": ([0, -3, 0, 4], (-1, 1)),
    "cube": ([0, 0, 0, 1], (-1, 1)),
}


@pytest.mark.parametrize("strategy", ["subdivision", "fold"])
@pytest.mark.parametrize("name", MAPS)
def test_a_map_composed_with_itself(name, strategy):
    c, domain = MAPS[name]
    g = rnnir.compile(c, domain, strategy=strategy)
    net = paper.hold(paper.compose(g, g)).optimize()
    x = grid(*domain, 101)
    assert worst_error(net, x, values(c, values(c, x)), 2046, 2300) < 1e-9
    xs = [*map(F, domain), F(1, 2), F(2, 7)]
    assert assert_bound_holds(net, lambda x: horner(c, horner(c, x)), xs, 130) < 1e-15


@pytest.mark.parametrize("domain", [(2, 3), (-3, -2), (0, 1)])
def test_a_link_clips_to_a_domain_away_from_zero(domain):
    lo, hi = domain
    f = rnnir.compile(f"{lo} + (1 + 4x^3 - 3x)/2", strategy="subdivision")
    g = rnnir.compile("x^3", domain, strategy="subdivision")
    net = paper.compose(g, f)
    assert net.hidden_size == f.hidden_size + g.hidden_size + 9 + bool(lo)
    xs = [F(-1), F(-1, 2), F(1, 3), F(1)]
    assert_bound_holds(net, lambda x: (lo + (1 + 4 * x**3 - 3 * x) / 2) ** 3, xs, 62)
    trace = net.trace(xs, 62, backend="exact")
    assert trace.states.max() <= net.graph.contract.state
    gates = [trace[name] for name in trace.names if name.startswith("link/gate/")]
    passed = gates[0] - gates[1] + lo * sum(gates[2:])
    assert all(lo <= value <= hi for value in passed[:, [3, 7, 15, 31]].flat)


def test_a_chain_clips_inside_its_tree():
    c, domain = MAPS["logistic"]
    net = paper.chain([rnnir.compile(c, domain, strategy="subdivision")] * 3)
    wanted = lambda x: horner(c, horner(c, horner(c, x)))  # noqa: E731
    assert assert_bound_holds(net, wanted, [F(1, 2), F(1, 5)], 126) < 1e-12


def test_serial_networks_serve_on_both_sides_until_they_outlast_the_clock():
    c, domain = MAPS["chebyshev"]
    g = rnnir.compile(c, domain, strategy="serial")
    x = grid()
    net = paper.hold(paper.compose(g, g)).optimize()
    assert worst_error(net, x, values(c, values(c, x)), 1023, 2300) < 1e-9
    slow = rnnir.compile("x^40", strategy="serial")
    assert paper.compose(slow, g)(0.99) == pytest.approx(horner(c, 0.99) ** 40, abs=1e-13)
    with pytest.raises(InputError, match="last tick at step 2,046"):
        paper.compose(g, slow)(0.99)


def test_pieces_come_first_and_continuous_ones_also_second():
    tent = rnnir.compile(rnnir.Piecewise([0, "1/2", 1], ["2x", "2 - 2x"]))
    step = rnnir.compile(rnnir.Piecewise([0, "1/2", 1], ["x/2", "1 - x/2"]))
    assert paper.hold(paper.compose(tent, tent)).optimize()(0.3) == pytest.approx(0.8)
    net = paper.hold(paper.compose(tent, step)).optimize()
    assert net([0.3, 0.5]) == pytest.approx([0.3, 0.5])
    assert "jump" in str(rnnir.audit(net))
    for outer in (step, paper.map_input(step, [[1]]), net):
        with pytest.raises(InputError, match="jumps can only come first"):
            paper.compose(outer, tent)
    assert str(paper.map_output(tent, [[3]], [1]).polynomial).startswith("1 + 6*x on [0, 0.5)")


def test_a_refusal_names_the_input_and_the_remedy():
    steep = rnnir.compile("4x^3", strategy="fold")
    with pytest.raises(InputError, match=r"input x leaves its domain \[-1, 1\].*paper.clip"):
        paper.compose(steep, steep)
    s = rnnir.compile(["a", "2y - a*y^2"], {"a": (1, 2), "y": (0.4, 1.1)})
    with pytest.raises(InputError, match="the input y leaves"):
        paper.compose(s, s)
    with pytest.raises(InputError, match='strategy="fold"'):
        paper.compose(rnnir.compile("x^3"), rnnir.compile("x^3"))
    assert paper.compose(steep, paper.clip(steep, -1, 1)).optimize()([0.5, 0.9]) == pytest.approx(
        [0.5, 4]
    )


def within(coefficients, side, span):
    p = Polynomial.from_coefficients(map(Q, coefficients))
    return p.stays_within({"x": Interval(*map(Q, side))}, Interval(*map(Q, span)))


def test_extremes_that_touch_at_irrational_points():
    """(x² - 2)²·(1 + x/10) is zero at √2, and nowhere negative on [0, 2]."""
    p = [4, F(4, 10), -4, F(-4, 10), 1, F(1, 10)]
    assert within(p, (0, 2), (0, 5)) is True
    assert within(p, (0, 2), (F(1, 10**400), 5)) is False
    assert within(p, (0, 2), (F(-1, 10**400), 5)) is True


@settings(max_examples=60)
@given(st.dictionaries(st.integers(-4, 11), st.integers(1, 4), max_size=4), st.booleans())
def test_a_sign_is_decided_by_the_orders_of_the_roots(orders, negate):
    p = np.array([F(-1 if negate else 1)])
    for root, order in orders.items():
        for _ in range(order):
            p = np.convolve(p, [F(-root, 7), F(1)])
    between = [F(2 * k + 1, 14) for k in range(7)]
    assert within(p, (0, 1), (0, 10**9)) is all(horner(p, x) >= 0 for x in between)


def test_limits_in_several_variables():
    product = rnnir.compile("x*y + (1 - x)*(1 - y)", {"x": (0, 1), "y": (0, 1)})
    net = paper.compose(rnnir.compile("x^3", (0, 1), strategy="fold"), product).optimize()
    assert (net.variables, net([0.5, 0.25])) == (("x", "y"), pytest.approx(0.125))


def test_clip():
    f = rnnir.compile(["4x^3", "x^2"], strategy="subdivision")
    net = paper.clip(f, [-1, 0], [2, 1])
    assert net.hidden_size == f.hidden_size + 4
    assert [p.target.value_at({"$0": Q(9, 10)}) for p in net.graph.contract.promises] == [
        2,
        F(81, 100),
    ]
    xs = [F(-1), F(1, 3), F(9, 10)]
    assert_bound_holds(net, lambda x: [min(max(4 * x**3, -1), 2), x * x], xs, 20)
    ticking = paper.compose(paper.square(4), paper.square(2))
    assert paper.clip(ticking, 1, 3).optimize()([0.5, 1.2, 2]) == pytest.approx([1, 1.2**4, 3])
    with pytest.raises(InputError, match="lo must be below hi"):
        paper.clip(f, 1, 0)


def test_hold_with_lemma_31s_b():
    f = rnnir.compile("3x^3", strategy="subdivision")
    net = paper.hold(f, B=3)
    assert net.polynomial == f.polynomial
    assert abs(net.trace([-1, 1], 40, backend="exact").outputs).max() == 3
    with pytest.warns(UserWarning, match="may be clipped"):
        cut = paper.hold(f, B="1/2")
    assert cut.polynomial is None
    assert_bound_holds(cut, lambda x: min(3 * x**3, F(1, 2)), [F(1, 3), F(1)], 40)


@pytest.mark.parametrize("f", [paper.square(2), paper.identity(2), paper.identity()], ids=str)
def test_an_offset(f):
    net = paper.map_input(f, [[F(1, 2)]], (-2, 2), offset=[1])
    power = f.polynomial.degree
    assert net.hidden_size == f.hidden_size + (power == 1)
    xs = [F(-2), F(1, 3), F(2)]
    assert_bound_holds(net, lambda x: (x / 2 + 1) ** power, xs, 12)
    assert net.polynomial.coefficients[0] == 1
    assert rnnir.audit(net).contradiction is None
    outer = paper.compose(net, paper.square(1))
    assert assert_bound_holds(outer, lambda x: (x * x / 2 + 1) ** power, xs[1:2], 30) < 1e-6


def test_an_offset_moves_the_domain_and_is_not_the_third_argument():
    assert paper.map_input(paper.square(), [[2]], offset=1).domain == (-1, 0)
    with pytest.raises(InputError, match=r"third argument is the domain.*offset="):
        paper.map_input(paper.square(), [[1]], [0.5])


COMBINATORS = {
    "parallel": lambda f: paper.parallel(f, paper.square()),
    "map_input": lambda f: paper.map_input(f, [[0.5]]),
    "map_output": lambda f: paper.map_output(f, [[100]]),
    "compose": lambda f: paper.compose(paper.square(2), f),
    "chain": lambda f: paper.chain([f, paper.square(2)]),
    "hold": paper.hold,
    "clip": lambda f: paper.clip(f, -0.5, 0.5),
}


@pytest.mark.parametrize("name", COMBINATORS)
def test_facts_survive_every_combinator(name):
    f = rnnir.approximate("sin(t)", tol=1e-3, dtype="float32")
    net = COMBINATORS[name](rnnir.Network(f.graph.with_attributes(assume="pulse")))
    gain = {"map_output": 100, "compose": 4, "chain": 4}.get(name, 1)
    assert (net.dtype, net.variables[0]) == ("float32", "t")
    assert net.fit_error == pytest.approx(gain * f.fit_error)
    assert net.graph.attribute("assume") == "pulse"
    assert "a fit to sin(t)" in net._repr_html_()


def test_names_that_clash_are_numbered():
    t = rnnir.compile("t^2")
    assert paper.parallel(t, t, paper.square()).variables == ("t1", "t2", "x")
    assert paper.parallel(paper.multiply(), paper.square()).variables == ("x1", "x2", "x3")
