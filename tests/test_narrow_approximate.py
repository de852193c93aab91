"""Approximation in the sup norm and in Lᵖ norms, judged on fresh points."""

import itertools
import re

import numpy as np
import pytest
from narrow_cases import KINDS, LP_KINDS, around_mean, echo, extra_width, rerun, sequences

import rnnir
from rnnir import narrow
from rnnir.constructions.narrow import task as limits
from rnnir.constructions.narrow.grid import MAX_CODE_BITS
from rnnir.ir import Q, evaluate, verify
from rnnir.ir.activations import ACTIVATIONS
from rnnir.narrow.arguments import read_task
from rnnir.narrow.fit import rectifying

RECTIFIERS = [name for name, sigma in ACTIVATIONS.items() if sigma.passes_positives]


def pair(x):
    return np.stack([x[:, :, 0] * x[:, :1, 1], np.cos(np.cumsum(x[:, :, 0], axis=1))], axis=2)


def triple(x):
    return np.concatenate([echo(x), np.sign(np.cumprod(x, axis=1)), 5 + 0 * x - x[:, :1]], axis=2)


def uniform(net, count=3000):
    return np.random.default_rng(7).uniform(-1, 1, (count, net.length, net.dx))


def centres(length, dx, bits):
    sides = (np.arange(2**bits) + 0.5) / 2**bits * 2 - 1
    return np.array(list(itertools.product(sides, repeat=length * dx))).reshape(-1, length, dx)


@pytest.mark.parametrize(("cell", "activation"), KINDS)
def test_the_sup_tolerance_holds_on_fresh_points(cell, activation):
    f, tol = around_mean if cell == "brnn" else echo, 0.01
    net = narrow.approximate(f, length=2, tol=tol, cell=cell, activation=activation)
    x = sequences(2, 1, count=5000)
    assert np.abs(net.run(x) - f(x)).max() <= 1.05 * net.sampled_error <= tol
    assert net.width == 4 + extra_width(activation)


def test_a_vector_target_on_its_own_domain_and_scale():
    def f(x):
        return 1000 * np.stack([np.log(x[:, 0, 0] + x[:, 1, 1]), x[:, 1, 0] * x[:, 0, 1]], axis=1)

    domain = [(2, 3), (0, 0.5)]
    net = narrow.approximate(f, dx=2, dy=2, length=2, domain=domain, tol=5)
    x = sequences(2, 2, domain, count=3000)
    assert np.abs(net.run(x) - f(x)).max() <= 5
    assert net.width == 2 + 2 + 1


@pytest.mark.parametrize("options", [{}, {"norm": 2}, {"norm": 1, "activation": "relu"}])
def test_a_constant_target(options):
    net = narrow.approximate(lambda x: 0 * x + 0.3, length=2, tol=1e-9, **options)
    np.testing.assert_allclose(net.run(sequences(2, 1)), 0.3, atol=1e-9)


def test_the_seed_fixes_the_weights():
    first, again, other = (
        narrow.approximate(echo, length=1, neurons=2, tol=None, seed=seed) for seed in (1, 1, 2)
    )
    assert first.graph == again.graph != other.graph
    assert first.depth == 2 + 3


def test_many_outputs_are_not_taken_for_hopeless():
    net = narrow.approximate(np.tanh, length=1, dx=20, dy=20, activation="tanh")
    x = np.random.default_rng(0).uniform(-1, 1, (100, 1, 20))
    assert np.abs(net.run(x) - np.tanh(x)).max() <= 0.01


def test_a_missed_tolerance_gives_the_best_error():
    with pytest.raises(rnnir.InputError, match="1e-06 was not met") as caught:
        narrow.approximate(echo, length=2, neurons=2, tol=1e-6)
    best = float(re.search(r"best error reached is ([\d.e-]+)", str(caught.value))[1])
    reached = narrow.approximate(echo, length=2, neurons=2, tol=None).sampled_error
    assert best == pytest.approx(reached, rel=0.02)


@pytest.mark.parametrize(
    ("f", "options", "advice"),
    [
        (echo, {"length": 2, "tol": 1e-6, "neurons": 2}, "2 neurons for time 2; give more neurons"),
        (
            echo,
            {"length": 3, "tol": 1e-12},
            "32 neurons .* at most 256 neurons, and at its present",
        ),
        (np.sign, {"length": 1, "activation": "relu"}, "jumps by 2, so it needs an Lp norm"),
    ],
)
def test_a_hopeless_request_stops_early_with_the_advice_that_fits(f, options, advice):
    with pytest.raises(rnnir.InputError, match=advice) as caught:
        narrow.approximate(f, **options)
    assert ("Lp" in str(caught.value)) == (f is np.sign)


@pytest.mark.parametrize(
    ("depth", "options", "advice"),
    [
        (25, {"length": 3}, "at the length 3, the limit on depth leaves room for 2 neurons"),
        (20, {"length": 1, "activation": "relu", "tol": 1e-4}, 'too deep .* activation="tanh"'),
    ],
)
def test_a_fit_that_the_depth_cuts_short_says_so(depth, options, advice, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DEPTH", depth)
    with pytest.raises(rnnir.InputError, match=advice):
        narrow.approximate(echo, **options)


@pytest.mark.parametrize("activation", RECTIFIERS)
def test_a_tight_vector_fit_survives_the_detour_and_borrowed_registers(activation):
    net = narrow.approximate(lambda x: echo(x)[:, -1], length=2, tol=5e-4, activation=activation)
    x = sequences(2, 1, count=2000)
    assert np.abs(net.run(x) - echo(x)[:, -1]).max() <= 5e-4
    assert net.width == 3


def test_a_kink_takes_a_few_relus_and_no_detour_through_tanh():
    net = narrow.approximate(np.abs, length=1, tol=1e-4, activation="relu")
    assert net.depth <= 2 + 1 + 4


@pytest.mark.parametrize("name", RECTIFIERS)
@pytest.mark.parametrize("error", [1e-2, 1e-6])
def test_relus_stand_for_flat_steep_and_saturated_tanh_neurons(name, error):
    task, u = read_task(1, 1, 1, (2, 4), "rnn", name), np.linspace(2, 4, 2001)[:, None]
    for weight, bias in [(1, -3), (0, 0.5), (-300, 1000), (1, 50), (1e-3, 0), (0.7, -4)]:
        smooth = narrow.MLP([[weight]], [bias], [[-3]], [7])
        counts = rectifying.pieces(task, smooth, error)
        found = rectifying.rectified(task, smooth, error)(u, name)
        assert np.abs(found - 7 + 3 * np.tanh(weight * u + bias)).max() < 2 * error
        assert counts[0] <= 1 + 2.1 / np.sqrt(error)


def test_a_jump_has_no_fit_in_the_sup_norm():
    with pytest.raises(rnnir.InputError, match=r"best error reached.*needs an Lp norm"):
        narrow.approximate(np.sign, length=2, tol=0.9, neurons=2)


@pytest.mark.parametrize("cell", ["rnn", "lstm", "gru"])
@pytest.mark.parametrize("norm", ["sup", 2])
def test_a_target_that_looks_ahead_is_refused(cell, norm):
    def peeks(x):
        y = x.copy()
        y[:, 2, 0] += 1e-3 * x[:, 3, 0]
        return y

    with pytest.raises(rnnir.InputError, match=r'time 3 depends on later tokens.*cell="brnn"'):
        narrow.approximate(peeks, length=4, cell=cell, norm=norm)


@pytest.mark.parametrize(("cell", "activation"), LP_KINDS)
@pytest.mark.parametrize("power", [1, 2])
def test_the_lp_tolerance_holds_on_fresh_points(cell, activation, power):
    f = around_mean if cell == "brnn" else echo
    net = narrow.approximate(f, length=2, tol=0.1, norm=power, cell=cell, activation=activation)
    x = uniform(net)
    error = (np.abs(net.run(x) - f(x)) ** power).mean(axis=0).max() ** (1 / power)
    assert error <= 0.1
    assert net.sampled_error == pytest.approx(error, rel=0.1)
    assert net.width == 2 + (activation != "relu")
    (bound,) = rnnir.audit(net).bounds
    assert bound.limit == net.width


@pytest.mark.parametrize("activation", MAX_CODE_BITS)
@pytest.mark.parametrize(
    ("f", "dx", "dy", "cell"),
    [
        (pair, 2, 2, "rnn"),
        (triple, 1, 3, "rnn"),
        (lambda x: triple(x)[:, -1], 1, 3, "rnn"),
        (lambda x: triple(x[:, ::-1]), 1, 3, "brnn"),
    ],
)
def test_every_cell_of_the_grid_gives_its_own_value(f, dx, dy, cell, activation):
    options = {"dx": dx, "dy": dy, "cell": cell, "activation": activation}
    net = narrow.approximate(f, length=2, norm=2, bits=2, tol=None, **options)
    verify(net.graph)
    assert net.width == max(dx + 1, dy) + (activation != "relu")
    x = centres(2, dx, 2)
    assert np.abs(net.run(x) - f(x)).max() < net.sampled_error / 4
    for shift in (-0.25, 0.249):  # the lower edge of each cell, which is round, and near the upper
        np.testing.assert_allclose(net.run(x + shift), net.run(x), rtol=0, atol=1e-5)
    np.testing.assert_allclose(rerun(net.to_dense(), x), net.run(x), rtol=0, atol=1e-5)


def test_the_longest_codes_survive_sigmoid():
    options = {"norm": 2, "bits": 1, "tol": None, "cell": "brnn", "activation": "sigmoid"}
    x = centres(8, 1, 1)
    net = narrow.approximate(around_mean, length=8, **options)
    assert np.abs(net.run(x) - around_mean(x)).max() < 1e-5
    with pytest.raises(rnnir.InputError, match="34 bits, and sigmoid resolves 30"):
        narrow.approximate(around_mean, length=9, **options)


def test_relu_lookups_mean_the_same_in_exact_arithmetic():
    net = narrow.approximate(triple, dy=3, length=2, norm=2, bits=2, tol=None, activation="relu")
    for x in uniform(net, 3):
        exact = evaluate(net.graph, [[Q(value) for value in token] for token in x])
        assert net.run(x[None])[0].tolist() == exact


@pytest.mark.parametrize("cell", ["rnn", "brnn"])
def test_zero_outside(cell):
    options = {"dx": 2, "dy": 2, "length": 2, "norm": 2, "bits": 2, "tol": None, "cell": cell}
    options |= {"activation": "relu", "domain": (0.1, 0.7)}
    net = narrow.approximate(pair, zero_outside=True, **options)
    assert net.width == 3
    x = sequences(2, 2, (0.1, 0.7))
    inside = net.run(x)
    np.testing.assert_allclose(inside, narrow.approximate(pair, **options).run(x), atol=0.01)
    for time, coordinate, far in itertools.product((0, 1), (0, 1), (0.701, 0.099, 1e9, -1e300)):
        moved = x.copy()
        moved[:, time, coordinate] = far
        wanted = inside.copy()
        wanted[:, 0 if cell == "brnn" else time :] = 0
        np.testing.assert_array_equal(net.run(moved), wanted)


@pytest.mark.parametrize(
    ("f", "options", "message"),
    [
        (echo, {"length": 8, "norm": 2, "bits": 3}, "about 19,173,9.. layers, past the limit"),
        (echo, {"length": 10_000, "norm": 2}, r"about 2\^10001 layers"),
        (echo, {"length": 500}, "about 375,752 layers, past the limit of 200,000"),
        (echo, {"length": 4, "norm": 2, "tol": 1e-3}, "best error reached is 0.0.*bits=4"),
        (echo, {"length": 2, "norm": 2, "bits": 1}, "not met.*bits=1"),
        (echo, {"length": 4, "neurons": 500}, "from_mlps"),
        (echo, {"length": 0}, "length must be at least 1"),
        (echo, {"length": 2, "tol": 0}, "must be positive"),
        (echo, {"length": 2, "tol": None}, "give neurons="),
        (echo, {"length": 2, "norm": 0.5}, "norm must be"),
        (echo, {"length": 2, "norm": "max"}, "norm must be"),
        (echo, {"length": 2, "bits": 2}, "bits needs a number for norm"),
        (echo, {"length": 2, "norm": 2, "method": "borrowed"}, 'method needs norm="sup"'),
        (echo, {"length": 2, "norm": 2, "zero_outside": True}, 'needs activation="relu"'),
        (echo, {"length": 2, "norm": 2, "activation": "gelu"}, "takes .* relu, tanh or sigmoid"),
        (echo, {"length": 2, "dy": 2}, r"must give \(\d+, 2, 2\) for a sequence"),
        (lambda x: x[:, :, 0], {"length": 2}, "must give"),
        (lambda x: x + np.nan, {"length": 2}, "holds nan"),
        (lambda x: None, {"length": 2}, "real numbers"),
        (lambda x: x[:, :, 3], {"length": 2}, "failed on an array.*IndexError"),
        (lambda x: np.random.default_rng().random(x.shape), {"length": 2}, "different outputs"),
        ("sin", {"length": 2}, "must be a function"),
    ],
)
def test_bad_requests(f, options, message):
    with pytest.raises(rnnir.InputError, match=message):
        narrow.approximate(f, **options)


@pytest.mark.parametrize(("power", "tol"), [(1, 1e-4), (2, 1e-2), (4, 0.15)])
def test_a_jump_inside_one_cell_counts_towards_the_norm(power, tol):
    def jump(x):
        return np.sign(x - 0.3)

    net = narrow.approximate(jump, length=1, norm=power, tol=tol)
    x = np.linspace(0.29, 0.31, 200_001).reshape(-1, 1, 1)  # a hundredth of the domain
    error = (np.mean(np.abs(net.run(x) - jump(x)) ** power) / 100) ** (1 / power)
    assert error <= tol
    assert net.sampled_error == pytest.approx(error, rel=0.2)


def test_a_jump_is_refused_in_a_norm_near_the_sup_norm():
    with pytest.raises(rnnir.InputError, match="best error reached"):
        narrow.approximate(lambda x: np.sign(x - 0.3), length=1, norm=100, tol=0.01)


def test_outputs_too_far_from_zero_are_refused_for_that_reason():
    def far(x):
        return np.concatenate([np.sin(x), np.cos(x)], axis=2) + 1000

    options = {"norm": 2, "tol": 0.05, "activation": "relu", "zero_outside": True}
    with pytest.raises(rnnir.InputError, match="12 bits to span its range and 0"):
        narrow.approximate(far, length=1, dy=2, **options)
