"""The paper's calculus and Theorem 33."""

import math
from fractions import Fraction as F
from itertools import pairwise

import numpy as np
import pytest
from support import assert_bound_holds, grid, horner, recur, values, worst_error

import rnnir
from rnnir import InputError, paper

POINTS = [F(-1), F(-2, 3), F(0), F(1, 7), F(9, 10), F(1)]
TICKS = [2, 6, 14, 30, 62, 126]
SIZES = {  # degree: as printed, and after the passes
    2: (20, 21),
    3: (52, 37),
    4: (52, 42),
    5: (123, 58),
    8: (123, 80),
    9: (208, 104),
    16: (208, 160),
    17: (457, 176),
    33: (858, 316),
    64: (858, 576),
    256: (3004, 2224),
}


def uniform(degree):
    return np.random.default_rng(degree).uniform(-1, 1, degree + 1)


def test_the_squarer_has_the_printed_weights():
    w = paper.square(2).to_dense()
    assert w.A_h.tolist() == [
        [0, 0, 0, 0, 0, 0, 0],
        [0, 0, 0, 0, 0, 0, 0],
        [1, 1, 0.5, -1, 0, 0, 0],
        [1, 1, 0.5, -1, 0, -1, 0],
        [1, 1, -0.5, 1, 1, 0, 0],
        [0, 0, 0, 0, 0, 0.25, -0.5],
        [0, 0, 0, 0, 0, 0, 0],
    ]
    assert w.A_x.ravel().tolist() == [0.5, -0.5, 0, 0, 0, 0, 0]
    assert w.b_h.tolist() == [0, 0, 0, 0, 0, 0.5, 1]
    assert w.A_o.tolist() == [[0, 0, -2, 4, 4, 0, 0]]


def test_the_squarers_bound_is_attained():
    net = paper.square(3)
    assert_bound_holds(net, lambda x: x * x, [3 * x for x in POINTS], 20)
    x = F(3, 2**6)  # the middle of a cell at step 5
    assert net(x, 5, backend="exact") - x * x == net.error_bound(5) == 9 / 4**6


def test_product():
    net = paper.multiply(2)
    assert net.hidden_size == 14
    assert_bound_holds(net, math.prod, [(2 * a, 2 * b) for a in POINTS for b in POINTS], 12)
    assert net.error_bound(10) <= 2 / 4**10


def test_identity_takes_any_value():
    net = paper.identity()
    assert (net.hidden_size, net.domain, net.error_bound(0)) == (2, None, 0)
    assert net.trace(-1e200, 5).outputs.tolist() == [-1e200] * 6


def test_the_printed_clock_stops_in_float64_and_the_repaired_one_goes_on():
    def ticks(net, steps, **options):
        return np.flatnonzero(net.trace(0, steps, **options).outputs == 1).tolist()

    assert ticks(paper.clock(), 130, backend="exact") == TICKS
    assert ticks(paper.clock(), 300) == TICKS[:5]
    assert ticks(paper.clock().optimize(), 2500) == [2**k - 2 for k in range(2, 12)]
    assert paper.clock().optimize().trace(0, 300).states.max() == 2


def test_maps_build_a_quadratic_form():
    both = paper.parallel(paper.square(2), paper.identity())
    net = paper.map_output(paper.map_input(both, [[1, 1], [0, 3]]), [[2, -1]], [5])
    assert net.domain == {"x1": (-1, 1), "x2": (-1, 1)}
    assert str(net.polynomial) == "5 - 3*x2 + 4*x1*x2 + 2*x1^2 + 2*x2^2"
    pairs = [(a, b) for a in POINTS for b in POINTS]
    assert_bound_holds(net, lambda p: 2 * sum(p) ** 2 - 3 * p[1] + 5, pairs, 8)


def test_composition_is_equation_19():
    f, g = paper.square(2), paper.square(4)
    net = paper.compose(g, f, clock="printed")
    assert net.hidden_size == 7 + 2 + 7 + 5
    for inner, outer in pairwise(TICKS[:5]):
        y = f(F(5, 3), inner, backend="exact")
        assert net(F(5, 3), outer, backend="exact") == g(y, inner, backend="exact")
    assert net.steps_for(1e-6) == 30
    assert_bound_holds(net, lambda x: x**4, [2 * x for x in POINTS], 62)


@pytest.mark.parametrize(("length", "size"), [(1, 7), (2, 21), (3, 43), (4, 49), (5, 87)])
def test_chains_are_padded_with_dummies(length, size):
    net = paper.chain([paper.square(1)] * length, clock="printed")
    dummies = sum(block.kind == "dummy" for block in net.graph.blocks)
    assert (net.hidden_size, dummies) == (size, 2 ** math.ceil(math.log2(length)) - length)
    assert all(block.kind != "dummy" for block in net.optimize().graph.blocks)
    assert_bound_holds(net, lambda x: x**2**length, POINTS, 126)
    assert net.error_bound(126) < 1e-7


def test_a_chain_bounds_its_identities():
    net = paper.chain([paper.square(2), paper.identity(), paper.identity(), paper.square(4)])
    assert assert_bound_holds(net, lambda x: x**4, [2 * x for x in POINTS], 126) < 1e-15


@pytest.mark.parametrize("strategy", ["paper", "subdivision"])
def test_composing_with_a_domain_that_leaves_out_zero(strategy):
    g = rnnir.compile("x^3 - 40x", (5, 6), strategy=strategy)
    net = paper.hold(paper.compose(g, paper.map_output(paper.square(1), [[1]], [5])))
    error = assert_bound_holds(net, lambda x: horner([0, -40, 0, 1], x * x + 5), POINTS, 127)
    assert error < 1e-6


def test_a_gate_is_shut_against_the_output_bias_at_step_0():
    net = paper.compose(paper.square(1), rnnir.compile("x - 10", (10, 11)))
    assert net(10.5, backend="exact") == F(1, 4)


def test_a_staged_network_can_come_first_but_not_second():
    staged = rnnir.compile("x^3")
    net = paper.compose(paper.square(64), staged)
    assert assert_bound_holds(net, lambda x: x**6, POINTS[:3], 254) < 1e-12
    with pytest.raises(InputError, match="counters grow"):
        paper.compose(staged, paper.square(1))


@pytest.mark.parametrize(("L", "D"), [(1, 1), (2, 2), (3, 1), (4, 1)])
def test_powers(L, D, clock="printed"):
    net = paper.powers(L, D, clock="printed")
    assert net.hidden_size == SIZES[2**L][0] - 11
    wanted = lambda x: [x**n for n in range(1, 2**L + 1)]  # noqa: E731
    assert assert_bound_holds(net, wanted, [D * x for x in POINTS[:2]], 62) < 1e-6


def test_hold_keeps_the_last_ticks_output():
    f = paper.map_output(paper.compose(paper.square(1), paper.square(1)), [[3]], [-1])
    held = paper.hold(f)
    assert held.hidden_size == f.hidden_size + 13
    before, after = (n.trace(F(1, 3), 62, backend="exact").outputs for n in (f, held))
    assert all(after[t] == before[max(k for k in TICKS if k < t)] for t in range(3, 63))
    assert paper.hold(held)(0.5) == pytest.approx(3 / 16 - 1)


@pytest.mark.parametrize("degree", SIZES)
def test_sizes(degree):
    net = rnnir.compile(uniform(degree), strategy="paper", passes="none")
    assert (net.hidden_size, net.optimize().hidden_size) == SIZES[degree]


@pytest.mark.parametrize("degree", [2, 5, 17, 64, 256])
def test_the_error_stays_down_in_float64(degree):
    c, x = uniform(degree), grid(count=21)
    assert worst_error(rnnir.compile(c, strategy="paper"), x, values(c, x), first=255) <= 2e-12


def test_as_printed_the_error_stalls():
    c, x = uniform(17), grid()
    net = rnnir.compile(c, strategy="paper", passes="none")
    assert worst_error(net, x, values(c, x), first=600, last=600) > 1e-5
    assert net.rounding_floor() > 1e-5


@pytest.mark.parametrize(("degree", "D"), [(2, 1), (3, 2), (5, 1), (9, 3), (17, 1), (33, 2)])
def test_the_bound_is_at_least_as_tight_as_theorem_33(degree, D):
    c = uniform(degree)
    net = rnnir.compile(c, (-D, D), strategy="paper", rescale=False, passes="none")
    L = math.ceil(math.log2(degree))
    for t in range(math.ceil(16 * math.log2(degree)), 1100):
        theorem = np.abs(c).sum() * 16 * degree * D ** (2 * degree) * 4 ** (-t / (4 * L))
        assert net.error_bound(t) <= theorem


def test_without_rescaling_the_scales_are_the_printed_ones():
    net = rnnir.compile("x^4 - x", (-1, 3), strategy="paper", rescale=False, passes="none")
    assert net.domain == (-1, 3)
    assert net.to_dense().A_x[0, 0] == 1 / 3
    assert assert_bound_holds(net, lambda x: x**4 - x, [F(-1), F(7, 3), F(3)], 63) < 1e-15


@pytest.mark.parametrize("steps", [0, 1, 31])
def test_unroll(steps):
    net, x = rnnir.compile("1 - x + 2x^3", (0, 2), strategy="paper"), grid(0, 2)
    *hidden, (W, b) = layers = net.unroll(steps)
    h = x[:, None]
    for weight, bias in hidden:
        h = np.maximum(h @ weight.T + bias, 0)
    assert len(layers) == steps + 2
    assert h @ W.T + b == pytest.approx(list(recur(net.to_csr(), x, steps))[-1], abs=1e-12)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: paper.compose(paper.square(1), paper.square(2)), "ranges do not fit"),
        (lambda: paper.compose(paper.multiply(1), paper.square(1)), "1 outputs cannot feed"),
        (lambda: paper.compose(paper.square(1), paper.identity()), "bounded output"),
        (lambda: paper.map_input(paper.square(1), [[2]], domain=(-1, 1)), "outside its domain"),
        (lambda: paper.map_input(paper.multiply(1), [[1, 2]]), "shape"),
        (lambda: paper.map_output(paper.square(1), [[1]], [1, 2]), "shape"),
        (lambda: paper.hold(rnnir.from_weights([[0]], [[1]], [0], [[1]], [0])), "contracts"),
        (lambda: paper.clock().error_bound(3), "no limit"),
        (lambda: paper.chain([]), "one or more"),
        (lambda: paper.square(0), "positive"),
        (lambda: paper.powers(2, 0.5), "D ≥ 1"),
        (lambda: paper.powers(40, 1), "limit"),
    ],
)
def test_refusals(build, cause):
    with pytest.raises(InputError, match=cause):
        build()
