"""The native loop for deep stacks, against the numpy one and against exact activations."""

import mpmath
import numpy as np
import pytest
from narrow_cases import KINDS

from rnnir.backends.layers import PackedStack
from rnnir.backends.native import deep as native
from rnnir.backends.run import stack

DTYPES = ("float64", "float32")


def random_stack(cell, activation, dtype, depth, width=3, vector=False):
    random = np.random.default_rng(depth)
    rows = width * {"lstm": 4, "gru": 3}.get(cell, 1)

    def sparse(*shape):
        return (random.normal(size=shape) * (random.random(shape) < 0.8)).astype(dtype)

    return PackedStack(
        cell,
        activation,
        length=5,
        vector=vector,
        lift=sparse(width, 2),
        A=sparse(depth, rows, width) / width,
        B=sparse(depth, rows, width) / width + np.eye(rows, width, dtype=dtype),
        bias=sparse(depth, rows),
        backward=(np.arange(depth) % 3 == 1) & (cell == "brnn"),
        projection=sparse(2, width),
        output_bias=sparse(2),
    )


def assert_agree(packed, batch, threads=None):
    x = np.random.default_rng(0).normal(size=(batch, 5, 2))
    actual, expected = native.run(packed, x, threads), stack.run(packed, x)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    limit = 100 * np.finfo(actual.dtype).eps
    np.testing.assert_allclose(actual, expected, rtol=limit, atol=limit)
    if batch > 1:
        assert np.ptp(expected, axis=0).max() > 100 * limit


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("cell", "activation"), [kind for kind in KINDS if kind[0] != "brnn"] + [("brnn", "relu")]
)
def test_every_cell_agrees_with_numpy(cell, activation, dtype):
    assert_agree(random_stack(cell, activation, dtype, depth=2), batch=70)
    assert_agree(random_stack(cell, activation, dtype, depth=3, width=11, vector=True), batch=9)


@pytest.mark.parametrize("batch", [0, 1, 10_001])
def test_any_batch_in_many_stretches_on_several_threads(batch, monkeypatch):
    monkeypatch.setattr(native, "STRETCH_WORK", 1)
    assert_agree(random_stack("brnn", "relu", "float64", depth=5), batch, threads=3)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("activation", "exact"), [("tanh", mpmath.tanh), ("sigmoid", mpmath.sigmoid)]
)
def test_activations_have_a_small_relative_error(activation, exact, dtype):
    one, zero = np.ones((1, 1), dtype), np.zeros((1, 1), dtype)
    layer = zero[None], one[None], zero, np.array([False])
    packed = PackedStack("rnn", activation, 1, True, one, *layer, one, zero[0])
    sizes = np.concatenate([2.0 ** np.linspace(-60, 6.3, 700), [0, 1e4, 1e30]])
    z = np.concatenate([sizes, -sizes]).astype(dtype)
    actual = native.run(packed, z[:, None, None])[:, 0]
    with mpmath.workprec(100):
        expected = np.array([float(exact(float(value))) for value in z])
    info = np.finfo(dtype)
    np.testing.assert_allclose(actual, expected, rtol=2 * info.eps, atol=2 * info.smallest_normal)
    if activation == "tanh":
        tiny = abs(z) < 2.0**-29
        np.testing.assert_array_equal(actual[tiny], z[tiny])
