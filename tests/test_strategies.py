"""The staged and subdivision strategies, and what all strategies share."""

from fractions import Fraction as F

import numpy as np
import pytest
from hypothesis import assume, given, settings, strategies as st
from support import (
    assert_bound_holds,
    chebyshev_values,
    grid,
    horner,
    random_chebyshev,
    values,
    worst_error,
)

import rnnir
from rnnir import InputError
from rnnir.constructions.strategies import STRATEGIES, row

PUBLISHED = {
    # NIST Monograph 175: type K, from millivolts to °C
    "thermocouple": (
        [-131.8058, 48.30222, -1.646031, 5.464731e-2, -9.650715e-4, 8.802193e-6, -3.110810e-8],
        ("20.644", "54.886"),
    ),
    # IEC 60751: a Pt100 resistor above 0 °C
    "pt100": (["100", "0.39083", "-5.775e-5"], ("0", "850")),
    # Taylor's series for the sine, to degree 13
    "sine": (
        [F((0, 1, 0, -1)[n % 4], int(np.prod(range(1, n + 1)))) for n in range(14)],
        ("-0.8", "0.8"),
    ),
    # The smoothstep of order 3
    "smoothstep": ([0, 0, 0, 0, 35, -84, 70, -20], ("0", "1")),
}

IN_PIECES = rnnir.Piecewise(["0.7", "1.1", "1.9", "2.3"], ["x^5 - 3x"] * 3)


@pytest.mark.parametrize(
    ("degree", "size"),
    [(2, 5), (3, 22), (8, 32), (16, 44), (32, 66), (33, 69), (64, 94), (256, 164)],
)
def test_staged_size_and_error(degree, size):
    p, x = random_chebyshev(degree), grid(count=201)
    net = rnnir.compile(p)
    assert net.strategy == "staged"
    assert net.hidden_size <= size
    assert net.default_steps() <= 600
    assert worst_error(net, x, chebyshev_values(p, x), first=net.default_steps()) <= 2e-12


@pytest.mark.parametrize(
    ("text", "size"),
    [("7", 0), ("3x - 1", 2), ("x^4 - x", 19), ("x^16", 29), ("x^64", 39), ("x^100 + x^7 + 1", 61)],
)
def test_small_and_sparse_polynomials(text, size):
    net, x = rnnir.compile(text), grid()
    assert net.hidden_size <= size
    wanted = values(net.polynomial.coefficients, x)
    assert worst_error(net, x, wanted, first=net.default_steps(), last=700) <= 1e-13


def test_monomials_are_not_used_where_they_would_lose_digits():
    T16 = np.polynomial.Chebyshev.basis(16).convert(kind=np.polynomial.Polynomial).coef
    c = np.zeros(257)
    c[::16] = T16  # T_16(x^16), whose coefficients reach 2e5
    net, x = rnnir.compile(c), grid(count=101)
    assert net.hidden_size <= 50
    assert np.abs(net(x) - values(c, x)).max() <= 2e-12


@pytest.mark.parametrize("degree", [3, 7, 16, 29])
def test_subdivision_size_and_speed(degree):
    p, x = random_chebyshev(degree), grid()
    net = rnnir.compile(p, strategy="subdivision")
    assert net.hidden_size <= 10 * degree + 10
    assert net.steps_for(1e-10) <= 20
    assert worst_error(net, x, chebyshev_values(p, x), first=20) <= 1e-10


def test_subdivision_gives_the_linear_interpolant():
    c = [1, -2, 0, 3, 1]
    net = rnnir.compile(c, (0, 1), strategy="subdivision", passes="none")
    (ramps,) = (block for block in net.graph.blocks if block.kind == "ramp")
    x = F(5, 13)
    for t in range(1, 6):
        width = F(1, len(ramps.neurons) * 2**t)
        left = x // width * width
        slope = (horner(c, left + width) - horner(c, left)) / width
        assert net(x, t, backend="exact") == horner(c, left) + slope * (x - left)


@pytest.mark.parametrize("name", PUBLISHED)
@pytest.mark.parametrize(
    ("strategy", "dtype", "limit"),
    [
        ("staged", "float64", 1e-13),
        ("staged", "float32", 1e-5),
        ("fold", "float64", 2e-14),
        ("fold", "float32", 1e-5),
        ("serial", "float64", 1e-12),
        ("subdivision", "float64", 1e-13),
        ("paper", "float64", 1e-11),
    ],
)
def test_published_polynomials(name, strategy, dtype, limit):
    c, domain = PUBLISHED[name]
    net = rnnir.compile(c, domain, strategy=strategy, dtype=dtype)
    x = grid(*net.domain).astype(dtype)
    wanted = values(c, x)
    assert net.default_steps() <= 1000
    assert worst_error(net, x, wanted, net.default_steps()) <= limit * np.abs(wanted).max()


@pytest.mark.parametrize("lo", ["0.7", "1.1", "2.3", "20.644", "31.7", "99.1"])
def test_a_quadratic_does_not_drift_on_a_shifted_domain(lo):
    net = rnnir.compile("x^2 - 3x", (lo, F(lo) + F("1.3")))
    x = grid(*net.domain)
    assert net.hidden_size == 5
    assert np.array_equal(net(x, 100, backend="csr"), net(x, 2500, backend="csr"))


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("c", [[4], [1, -3], ["1/3", -1, 2], [1, 0, -2, "0.1", 0, 3]])
def test_exact_arithmetic_keeps_the_bound_and_reaches_1e_40(strategy, c):
    c = [*c[:3], *c[-1:]] if strategy == "serial" and len(c) > 3 else c  # its fractions grow fast
    net = rnnir.compile(c, ("-0.3", "1.7"), strategy=strategy)
    xs = [F(-3, 10), F(1, 3), F(17, 10)]
    error = assert_bound_holds(net, lambda x: horner(c, x), xs, net.steps_for(1e-40))
    assert error <= 1e-40


coefficient = st.fractions(-4, 4, max_denominator=16)


@settings(max_examples=40)
@given(
    st.lists(coefficient, min_size=3, max_size=30),
    st.sampled_from(["staged", "fold", "subdivision"]),
    st.sampled_from([(-1, 1), (0, 1), (-2, F(1, 3))]),
    st.fractions(0, 1, max_denominator=100),
)
def test_the_contract_holds_at_every_step(c, strategy, domain, share):
    assume(strategy == "staged" or len(c) < 10)
    net = rnnir.compile(c, domain, strategy=strategy, dtype="float32")
    xs = [*domain, domain[0] + share * (domain[1] - domain[0])]
    steps = min(3 * net.default_steps() + 5, 250)
    assert_bound_holds(net, lambda x: horner(c, x), xs, steps)
    contract, trace = net.graph.contract, net.trace(xs[2], steps, backend="exact")
    assert all(y in contract.promises[0].span for y in trace.outputs)
    assert contract.state is None or np.all(trace.states <= contract.state)


@settings(max_examples=60)
@given(
    degree=st.integers(1, 12),
    parity=st.sampled_from([None, 0, 1]),
    size=st.integers(-30, 30),
    width=st.integers(-12, 12),
    distance=st.sampled_from([0, 1, F(37, 10), -1000, 10**6]),
    strategy=st.sampled_from(list(STRATEGIES)),
)
def test_accuracy_is_relative_whatever_the_scales(degree, parity, size, width, distance, strategy):
    series = random_chebyshev(degree).coef
    if parity is not None:
        series[1 - parity :: 2] = 0
    radius, scale = F(10) ** width, F(10) ** size
    domain = (distance - 1) * radius, (distance + 1) * radius
    exact = np.array([F(c) * scale for c in series])
    p = np.polynomial.Chebyshev(exact, domain=np.array(domain))
    net = rnnir.compile(p, strategy=strategy)
    x = grid(*net.domain, count=21)
    u = np.array([float(F(value) / radius - distance) for value in x])
    wanted = float(scale) * np.polynomial.chebyshev.chebval(u, series)
    limit = {"paper": 1e-11, "serial": 1e-12}.get(strategy, 2e-13) * max(1, abs(distance))
    steps = net.default_steps()
    assert worst_error(net, x, wanted, steps, last=max(400, steps + 1)) <= limit * scale


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(
    ("strategy", "source"),
    [("fold", "x^5 - 3x"), ("serial", "x^5 - 3x"), ("fold", IN_PIECES)],
    ids=["fold", "serial", "pieces"],
)
def test_100_000_steps_do_not_drift(strategy, source, dtype):
    net = rnnir.compile(source, ("0.7", "2.3"), strategy=strategy, dtype=dtype)
    pulses = np.zeros((9, 100_001, 1))
    pulses[:, 0, 0] = x = grid(0.7, 2.3, count=9)
    y = net.run(pulses, backend="native")[:, net.default_steps() :, 0]
    assert np.abs(y - (x**5 - 3 * x)[:, None]).max() <= 500 * np.finfo(dtype).eps * 58
    assert np.all(y[:, 2500:] == y[:, -1:])


@settings(max_examples=60)
@given(st.dictionaries(st.integers(0, 130), coefficient.filter(bool), min_size=1, max_size=5))
def test_staged_is_never_larger_than_the_paper(terms):
    c = [terms.get(n, 0) for n in range(max(terms) + 1)]
    net, x = rnnir.compile(c), grid(count=21)
    assert net.hidden_size <= rnnir.compile(c, strategy="paper").hidden_size
    assert np.abs(net(x) - values(c, x)).max() <= 2e-12 * sum(map(abs, c))


@pytest.mark.parametrize("text", ["x^128 - x^130", "x^257 - x^256 + x^129 - x^128"])
def test_cancelling_neighbours_are_still_no_larger_than_the_paper(text):
    assert rnnir.compile(text).hidden_size <= rnnir.compile(text, strategy="paper").hidden_size


def test_several_variables():
    box = {"x": (0, 1), "y": (-1, 2), "z": (-3, 1)}
    net = rnnir.compile("x*y^2 - 3x*z + z^3/2", box)

    def wanted(point):
        x, y, z = point
        return x * y**2 - 3 * x * z + z**3 / 2

    points = np.random.default_rng(0).uniform(*zip(*box.values(), strict=True), (200, 3))
    assert (net.domain, net.hidden_size) == (box, 34)
    assert worst_error(net, points, wanted(points.T), first=net.default_steps()) <= 1e-11
    exact = [(F(0), F(2), F(-3)), (F(1, 3), F(-1), F(1, 7))]
    assert assert_bound_holds(net, wanted, exact, net.steps_for(1e-40)) <= 1e-40


@settings(max_examples=40)
@given(
    st.lists(
        st.dictionaries(st.tuples(*[st.integers(0, 4)] * 3), coefficient, min_size=1, max_size=4),
        min_size=1,
        max_size=3,
    )
)
def test_any_variables_and_outputs(outputs):
    texts = [
        " + ".join(f"({c})*a^{i}*b^{j}*c^{k}" for (i, j, k), c in terms.items())
        for terms in outputs
    ]
    net = rnnir.compile(texts, {"a": (-1, 1), "b": (0, 2), "c": ("0.3", "0.9")}, dtype="float32")

    def wanted(p):
        return [
            sum(c * p[0] ** i * p[1] ** j * p[2] ** k for (i, j, k), c in terms.items())
            for terms in outputs
        ]

    points = [(F(1), F(2), F(9, 10)), (F(-2, 3), F(1, 5), F(3, 10))]
    assert assert_bound_holds(net, wanted, points, net.default_steps() + 3) <= 1e-3


def test_a_quadratic_form_needs_no_clock():
    net = rnnir.compile("x*y - z^2", {"x": (0, 1), "y": (0, 1), "z": (-1, 1)})
    assert net.hidden_size == 9
    assert net([0.5, 0.25, 0.5]) == pytest.approx(-0.125, abs=1e-14)


@pytest.mark.parametrize("strategy", [name for name in STRATEGIES if row(name).several_outputs])
def test_several_outputs(strategy):
    texts = ["x^5 - x", "2", "1e-9*x^4 + 1e-9*x^3", "x"]
    net, x = rnnir.compile(texts, (0, 2), strategy=strategy), grid(0, 2)
    wanted = np.stack([x**5 - x, 2 + 0 * x, 1e-9 * (x**4 + x**3), x], axis=-1)
    assert np.all(np.abs(net(x) - wanted) <= 1e-13 * np.abs(wanted).max(axis=0))


def test_outputs_share_squarings():
    p, q = random_chebyshev(16, seed=1), random_chebyshev(16, seed=2)
    assert rnnir.compile([p, q]).hidden_size == rnnir.compile(p).hidden_size + 2 * 3 + 3


@pytest.mark.parametrize("strategy", ["fold", "serial"])
@pytest.mark.parametrize(("text", "size"), [("7", 0), ("3x - 1", 2), ("x^2 - x", 5)])
def test_degrees_up_to_2_keep_their_small_networks(strategy, text, size):
    assert rnnir.compile(text, strategy=strategy).hidden_size == size


def test_default_steps_are_the_first_answer_and_fewer_in_float32():
    double, single = (rnnir.compile(random_chebyshev(16), dtype=t) for t in ("float64", "float32"))
    assert single.default_steps() < 0.6 * double.default_steps()
    assert double.error_bound(double.default_steps() - 1) > 1
    assert single.rounding_floor() < 2e-5


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ("x^41", {"strategy": "subdivision"}, "up to degree 40.*staged"),
        ("x^65", {"strategy": "fold"}, "up to degree 64.*staged"),
        (["x^3", "x^4"], {"strategy": "serial"}, "one output"),
        ("x*y", {"domain": {"x": (0, 1), "y": (0, 1)}, "strategy": "paper"}, "one variable"),
        ("x^3", {"rescale": False}, "paper"),
        ("x^3", {"strategy": "best"}, "unknown strategy"),
        ("x^3", {"dtype": "float16"}, "unknown number type"),
        ("x^3", {"passes": ["shrink"]}, "unknown pass"),
        ("x^3", {"domain": (2, 1)}, "reversed"),
        ("1e30*x^3", {"domain": (0, 1e5), "dtype": "float32"}, "float32 cannot hold.*overflow"),
        ("1e-30*x^3", {"domain": (0, 1e-5), "dtype": "float32"}, "float32 cannot hold.*underflow"),
        ("x^4096", {"domain": ("1e-9999", 1)}, "digits, past the limit"),
        ("x^20", {"domain": (0, 1e30)}, "float64 cannot hold"),
        ("x^3", {"domain": (1e9, 1e9 + 1), "dtype": "float32"}, "cannot resolve the domain"),
    ],
)
def test_refusals(source, options, cause):
    with pytest.raises(InputError, match=cause):
        rnnir.compile(source, **options)


@pytest.mark.parametrize(
    ("source", "domain", "cause"),
    [
        ("x^1024", (0, 0.001), "underflow"),
        ("(x+1)^2000", None, "overflow"),
        ("1e400*(1 - x^2)^500", None, "overflow"),
        ("(x - y)^200", {"x": (0, 1e9), "y": (0, 1)}, "overflow"),
    ],
)
def test_values_out_of_reach_are_refused_before_any_building(source, domain, cause, monkeypatch):
    monkeypatch.setattr("rnnir.api.compile.construct", None)
    with pytest.raises(InputError, match=f"float64 cannot hold.*{cause}"):
        rnnir.compile(source, domain)


def test_huge_terms_that_cancel_are_not_refused():
    assert rnnir.compile("(x - 1e9)^40", (10**9 - 1, 10**9 + 1))(1e9 + 1) == pytest.approx(1, 1e-4)
