"""Every backend runs the recurrence of the arrays, whoever made them."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from simulation_cases import FLOAT_BACKENDS, plain_run, pulse, random_weights, weights_from

import rnnir
from rnnir.backends.run.simulator import Simulator

DTYPES = ("float64", "float32")


def assert_close(actual, expected, dtype):
    assert actual.shape == expected.shape
    assert actual.dtype == dtype
    scale = max(1, abs(expected).max(initial=0))
    np.testing.assert_allclose(actual, expected, rtol=0, atol=200 * np.finfo(dtype).eps * scale)


@settings(max_examples=40, deadline=None)
@given(
    seed=st.integers(0, 2**32),
    neurons=st.integers(0, 40),
    density=st.sampled_from([0.03, 0.1, 0.3, 1]),
    dtype=st.sampled_from(DTYPES),
    batch=st.integers(0, 70),
    steps=st.integers(0, 12),
)
def test_backends_agree_with_the_plain_recurrence(seed, neurons, density, dtype, batch, steps):
    weights = random_weights(seed, neurons, density, dtype)
    sequence = np.random.default_rng(seed).normal(size=(batch, steps + 1, 2)).astype(dtype)
    x = sequence[:, 0]
    _, outputs = plain_run(weights, sequence)
    states, pulse_outputs = plain_run(weights, pulse(x, steps))
    simulator = Simulator(weights)
    assert_close(simulator.states(x, steps), states, dtype)
    for backend in FLOAT_BACKENDS:
        assert_close(simulator.run(sequence, backend), outputs, dtype)
        assert_close(simulator.final(x, steps, backend), pulse_outputs[:, -1], dtype)


def test_large_irregular_network():
    weights = random_weights(1, 600, 0.01)
    sequence = np.random.default_rng(1).normal(size=(20, 9, 2))
    _, expected = plain_run(weights, sequence)
    assert_close(Simulator(weights).run(sequence, "native"), expected, "float64")


@pytest.mark.parametrize("backend", FLOAT_BACKENDS)
def test_many_blocks_and_stretches_of_awkward_arrays(backend):
    weights = random_weights(2, 6, 0.5, "float32")
    sequence = np.random.default_rng(2).normal(size=(2, 50, 18_002)).T[::2]
    simulator = Simulator(weights)
    assert_close(simulator.run(sequence, backend, 3), plain_run(weights, sequence)[1], "float32")
    _, expected = plain_run(weights, pulse(sequence[:, 0], 5))
    assert_close(simulator.final(sequence[:, 0], 5, backend, 3), expected[:, -1], "float32")


@pytest.mark.parametrize("backend", FLOAT_BACKENDS)
def test_sequences_of_no_steps(backend):
    y = Simulator(random_weights(3, 5, 0.5)).run(np.zeros((4, 0, 2)), backend)
    assert y.shape == (4, 0, 3)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("strategy", ["paper", "staged", "subdivision"])
def test_compiled_networks_hold_their_error_for_thousands_of_steps(strategy, dtype):
    coefficients = np.random.default_rng(4).uniform(-1, 1, 10)
    net = rnnir.compile(coefficients.tolist(), domain=(-0.75, 1), strategy=strategy, dtype=dtype)
    x = np.linspace(-0.75, 1, 17, dtype=dtype)
    expected = np.polynomial.polynomial.polyval(x.astype(float), coefficients)
    limit = 300 * np.finfo(dtype).eps
    for backend in FLOAT_BACKENDS:
        y = net.run(pulse(x[:, None], 2600), backend=backend)[:, net.default_steps() :, 0]
        assert abs(y - expected[:, None]).max() < limit
        assert abs(net(x, steps=2600, backend=backend) - expected).max() < limit
    assert abs(net(x, steps=100_000, backend="native") - expected).max() < limit


@pytest.mark.parametrize(
    ("strategy", "degree", "steps"),
    [("paper", 40, 260), ("staged", 100, 400), ("subdivision", 12, 20)],
)
def test_native_follows_csr_before_the_output_settles(strategy, degree, steps):
    coefficients = np.random.default_rng(5).uniform(-1, 1, degree + 1) / degree
    net = rnnir.compile(coefficients.tolist(), strategy=strategy)
    x = np.linspace(-1, 1, 9)
    expected = net.run(pulse(x[:, None], steps), backend="csr")[..., 0]
    assert np.ptp(expected[:, -1]) > 0.01
    for step in (0, 1, 2, 3, 4, steps // 2, steps):
        actual = net(x, steps=step, backend="native")
        np.testing.assert_allclose(actual, expected[:, step], rtol=0, atol=1e-11)


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_clock_runs_down_through_the_subnormals(dtype):
    """`decay` halves until it underflows. Two gains lift it to a flag that the output counts."""
    info = np.finfo(dtype)
    gain = 2.0 ** (info.maxexp // 2 - 4)
    one, start, decay, first, second, third, capped, count = range(8)
    A_h = np.zeros((8, 8))
    A_h[start, one], A_h[decay, start], A_h[decay, decay] = -1, 1, 0.5
    A_h[first, decay] = A_h[second, first] = gain
    A_h[third, second], A_h[capped, third] = -gain, -1
    A_h[count, count] = A_h[count, capped] = 1
    b_h = [1, 1, 0, 0, 0, 1, 1, 0]
    weights = weights_from(A_h, np.eye(8)[:, [count]], b_h, np.eye(8)[[count]], [0], dtype)
    simulator = Simulator(weights, may_flush=True)
    x = np.zeros((1, 1))
    expected = simulator.final(x, 1200, "csr")
    assert expected >= -info.minexp + info.nmant
    assert simulator.final(x, 1200, "native") == expected


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("tiny_end", ["input", "output"])
def test_networks_scaled_near_underflow_keep_their_subnormals(dtype, tiny_end):
    tiny = 4 * float(np.finfo(dtype).smallest_normal)
    into, out = (tiny, 1) if tiny_end == "input" else (1, tiny)
    weights = weights_from([[1]], [[into]], [0], [[out]], [0], dtype)
    assert Simulator(weights, may_flush=True).final(np.array([[1 / 64]]), 3, "native") == tiny / 64


@pytest.mark.parametrize("backend", ["csr", "native"])
def test_overflow_is_not_hidden(backend):
    """The third neuron is ∞ - ∞, which ReLU must not turn into 0."""
    A_h = [[1e100, 0, 0], [0, 3e100, 0], [1, -1, 0]]
    weights = weights_from(A_h, [[1], [1], [0]], [0, 0, 0], [[0, 0, 1]], [0])
    assert np.isnan(Simulator(weights).final(np.ones((1, 1)), 10, backend))
