"""Copies of shallow networks: their widths, their accuracy and their refusals."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given, settings, strategies as st
from narrow_cases import KINDS, extra_width, mlp_outputs, random_mlps, rerun, sequences

import rnnir
from rnnir import narrow
from rnnir.ir import verify
from rnnir.ir.activations import ACTIVATIONS
from rnnir.narrow import copying
from rnnir.narrow.arguments import read_mlps

METHODS = copying.METHODS
EXACT = [name for name, sigma in ACTIVATIONS.items() if sigma.is_exact]


def copy_error(net, mlps, domain=(-1, 1)):
    x = sequences(net.length, net.dx, domain)
    return np.abs(net.run(x) - mlp_outputs(mlps, net.activation, x)).max()


@pytest.mark.parametrize(("cell", "activation"), KINDS)
@pytest.mark.parametrize(
    ("method", "spare", "sigmoid_error"), [(None, 2, 1e-5), ("borrowed", 1, 1e-4)]
)
def test_length_seven(cell, activation, method, spare, sigmoid_error):
    mlps = random_mlps(3, 2, 7, cell)
    net = narrow.from_mlps(mlps, cell=cell, activation=activation, method=method)
    assert net.width == 3 + 2 + spare + extra_width(activation)
    assert copy_error(net, mlps) < (sigmoid_error if activation == "sigmoid" else 1e-9)


@pytest.mark.parametrize(("cell", "activation"), KINDS)
@pytest.mark.parametrize("method", [None, "linear-sum"])
def test_vector_outputs_meet_theorem_nine(cell, activation, method):
    mlp = random_mlps(2, 2, 8, vector=True)
    net = narrow.from_mlps(mlp, length=8, cell=cell, activation=activation, method=method)
    assert net.width == 2 + 2 + 1 + extra_width(activation, vector=True)
    assert copy_error(net, mlp) < (1e-5 if activation == "sigmoid" else 1e-9)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_eight_neurons_at_length_eight_in_a_plain_loop(activation):
    mlps, x = random_mlps(2, 2, 8, neurons=8), sequences(8, 2)
    net = narrow.from_mlps(mlps, activation=activation)
    error = np.abs(rerun(net.to_dense(), x) - mlp_outputs(mlps, activation, x)).max()
    assert error < (1e-6 if activation == "sigmoid" else 1e-11)
    assert rnnir.audit(net).holds


@settings(max_examples=80, deadline=None)
@given(
    kind=st.sampled_from(KINDS),
    method=st.sampled_from(METHODS),
    shape=st.tuples(st.integers(1, 2), st.integers(1, 3), st.integers(1, 3)),
    neurons=st.integers(0, 3),
    vector=st.booleans(),
    domain=st.sampled_from([(-1, 1), (0.1, 0.7), (-5, -2)]),
    seed=st.integers(0, 99),
)
def test_every_method_copies_any_small_shape(kind, method, shape, neurons, vector, domain, seed):
    cell, activation = kind
    assume(method != "time-dependent" or activation in copying.LONGEST[method])
    mlps = random_mlps(*shape, cell, neurons, seed, vector)
    options = {"cell": cell, "activation": activation, "domain": domain, "length": shape[2]}
    net = narrow.from_mlps(mlps, method=method, **options)
    verify(net.graph)
    rough = activation == "sigmoid" or (method == "time-dependent" and activation == "tanh")
    assert copy_error(net, mlps, domain) < (1e-4 if rough else 1e-8)
    assert rnnir.audit(net).holds
    task, listed = read_mlps(mlps, **options)
    assert net.depth <= copying.depth(task, [neurons] * len(listed), method)


@pytest.mark.parametrize("cell", ["rnn", "brnn"])
@pytest.mark.parametrize("method", METHODS[:3])
@pytest.mark.parametrize("activation", EXACT)
def test_piecewise_linear_copies_are_exact_in_rationals(cell, method, activation):
    mlps = random_mlps(2, 1, 3, cell, neurons=2)
    net = narrow.from_mlps(
        mlps, cell=cell, activation=activation, method=method, domain=("-1/3", 2)
    )
    tokens = [[Fraction(-1, 3), Fraction(2)], [Fraction(5, 7), Fraction(0)], [Fraction(2)] * 2]
    rational = np.frompyfunc(Fraction, 1, 1)
    (found,) = net.run([tokens], "exact").tolist()
    for mlp, outputs in zip(mlps, found, strict=True):
        u = np.array(tokens).ravel()[: mlp.W.shape[1]]
        sums = rational(mlp.W) @ u + rational(mlp.b)
        hidden = np.maximum(sums, 0 if activation == "relu" else sums / 100)
        assert outputs == list(rational(mlp.V) @ hidden + rational(mlp.c))


def test_each_coordinate_can_have_its_own_interval_and_each_time_its_own_size():
    domain = [(0, 3), (-0.5, -0.25)]
    mlps = [random_mlps(2, 1, t, neurons=t * t, vector=True) for t in (1, 2, 3)]
    for method in METHODS:
        net = narrow.from_mlps(mlps, activation="relu", domain=domain, method=method)
        assert copy_error(net, mlps, domain) < 1e-9


def test_the_delay_line_has_its_stated_depth():
    assert narrow.from_mlps(random_mlps(1, 1, 5, neurons=4)).depth == 2 + (4 + 1) * 5 * 6 // 2


@pytest.mark.parametrize("method", METHODS)
def test_outputs_never_depend_on_later_tokens(method):
    net = narrow.from_mlps(random_mlps(2, 1, 4), method=method)
    x, other = sequences(4, 2), sequences(4, 2, seed=1)
    y = net.run(x)
    for count in (1, 2, 3):
        changed = net.run(np.concatenate([x[:, :count], other[:, count:]], axis=1))
        np.testing.assert_array_equal(changed[:, :count], y[:, :count])
        assert np.abs(changed[:, count] - y[:, count]).max() > 0.01
        np.testing.assert_allclose(net.run(x[:, :count]), y[:, :count], atol=1e-6)


@pytest.mark.parametrize(
    ("row", "activation"), [(row, name) for row, names in copying.LONGEST.items() for name in names]
)
def test_cancelling_sums_work_up_to_their_limit_and_refuse_past_it(row, activation):
    longest, cell = copying.LONGEST[row][activation], "brnn" if "ahead" in row else "rnn"
    options = {"cell": cell, "activation": activation, "method": row.partition(",")[0]}
    mlps = random_mlps(1, 1, longest, cell, neurons=1)
    assert copy_error(narrow.from_mlps(mlps, **options), mlps) < 2e-4
    with pytest.raises(rnnir.InputError, match=f'past the length {longest}.*method="borrowed"'):
        narrow.from_mlps(random_mlps(1, 1, longest + 1, cell), **options)


def test_a_copy_that_rounding_spoils_is_refused():
    mlps = [narrow.MLP([[1e12], [1]], [0, 0], [[1, 1]], [0])]
    with pytest.raises(rnnir.InputError, match=r'errs by .*method="delay-line"'):
        narrow.from_mlps(mlps, activation="sigmoid", method="borrowed")


def test_a_depth_past_the_limit_is_refused_before_building(monkeypatch):
    monkeypatch.delattr(copying.accumulation, "build")
    mlp = random_mlps(1, 1, 5000, neurons=41, vector=True)
    with pytest.raises(rnnir.InputError, match="about 205,002 layers, past the limit of 200,000"):
        narrow.from_mlps(mlp, length=5000, method="delay-line")


@pytest.mark.parametrize(
    ("mlps", "options", "message"),
    [
        ([], {}, "a list with one for each"),
        ([(1, 2, 3, 4)], {}, "must be a narrow.MLP"),
        (random_mlps(1, 1, 3, "brnn"), {}, 'later tokens needs cell="brnn"'),
        (random_mlps(1, 1, 3), {"cell": "brnn"}, "time 1 has 1 inputs, but 3 tokens"),
        (random_mlps(1, 1, 3, vector=True), {}, "needs length="),
        (random_mlps(1, 1, 3, vector=True), {"length": 2}, "do not split into 2 tokens"),
        (random_mlps(1, 1, 3), {"length": 4}, "the list has 3"),
        (random_mlps(1, 2, 1) + random_mlps(1, 1, 2)[1:], {}, "has 2 outputs, the last 1"),
        (random_mlps(1, 1, 2), {"cell": "lstm", "activation": "relu"}, "lstm cells use tanh"),
        (random_mlps(1, 1, 2), {"method": "time-dependent", "activation": "elu"}, "relu, tanh or"),
        (random_mlps(1, 1, 2), {"cell": "LSTM"}, "unknown cell"),
        (random_mlps(1, 1, 2), {"method": "magic"}, "unknown method"),
        (random_mlps(1, 1, 2), {"domain": (1, -1)}, "reversed"),
        (random_mlps(1, 1, 2), {"domain": (0, 1e200)}, "too large"),
        (random_mlps(1, 1, 2), {"domain": [(0, 1), (0, 1)]}, "2 intervals, but dx is 1"),
    ],
)
def test_bad_requests(mlps, options, message):
    with pytest.raises(rnnir.InputError, match=message):
        narrow.from_mlps(mlps, **options)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (([[1, 2]], [0, 0], [[1]], [0]), r"not W \(1, 2\), b \(2,\)"),
        (([[1]], [0], [1], [0]), r"V \(dy, neurons\)"),
        (([[np.nan]], [0], [[1]], [0]), "W holds nan"),
        (([[1j]], [0], [[1]], [0]), "real numbers"),
        (([[1], [1, 2]], [0], [[1]], [0]), "not an array"),
    ],
)
def test_bad_mlps(arrays, message):
    with pytest.raises(rnnir.InputError, match=message):
        narrow.MLP(*arrays)


@pytest.mark.parametrize("cell", ["rnn", "brnn"])
@pytest.mark.parametrize(("stable", "length", "error"), [(False, 6, 1e-7), (True, 40, 1e-13)])
def test_time_dependent_weights(cell, stable, length, error):
    mlps = random_mlps(2, 2, length, cell, neurons=2)
    net = narrow.time_dependent(mlps, cell=cell, activation="sigmoid", stable=stable)
    assert net.width == 2 + 2 + 1
    assert copy_error(net, mlps) < error


def test_the_printed_time_dependent_sums_refuse_long_sequences():
    with pytest.raises(rnnir.InputError, match="use stable=True"):
        narrow.time_dependent(random_mlps(1, 1, 14), stable=False)


def test_the_printed_time_dependent_sums_refuse_weights_that_they_cannot_copy():
    normal = np.random.default_rng(0).normal
    mlps = [
        narrow.MLP(normal(0, 1e4, (8, t)), normal(size=8), normal(size=(1, 8)), [0])
        for t in range(1, 14)
    ]
    with pytest.raises(rnnir.InputError, match="use stable=True"):
        narrow.time_dependent(mlps, stable=False)
