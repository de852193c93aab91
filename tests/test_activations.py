"""Each row of the table of activations says the truth about its function."""

import mpmath
import numpy as np
import pytest

from rnnir.backends.layers import PackedStack
from rnnir.backends.native import deep
from rnnir.ir import Interval, Q
from rnnir.ir.activations import ACTIVATIONS

PRECISE = {
    "relu": lambda z: max(z, 0),
    "tanh": mpmath.tanh,
    "sigmoid": mpmath.sigmoid,
    "gelu": lambda z: z * mpmath.ncdf(z),
    "silu": lambda z: z * mpmath.sigmoid(z),
    "elu": lambda z: z if z > 0 else mpmath.expm1(z),
    "softplus": lambda z: mpmath.log1p(mpmath.exp(z)),
    "leaky-relu": lambda z: max(z, z / 100),
    "sin": mpmath.sin,
}

SIZES = np.concatenate([2.0 ** np.linspace(-70, 7, 150), [0, 20.5, 1e4]])
Z = np.concatenate([SIZES, -SIZES])

pytestmark = pytest.mark.parametrize("name", ACTIVATIONS)


@pytest.fixture(autouse=True)
def high_precision():
    with mpmath.workprec(200):
        yield


def precise(name, z):
    return PRECISE[name](mpmath.mpf(float(z)))


def in_native_code(name, z):
    one, zero = np.ones((1, 1)), np.zeros((1, 1))
    layer = zero[None], one[None], zero, np.array([False])
    return deep.run(PackedStack("rnn", name, 1, True, one, *layer, one, zero[0]), z[:, None, None])


@pytest.mark.parametrize("way", ["rationals", "arrays", "native", "tensors"])
def test_every_way_to_evaluate_it(name, way):
    sigma = ACTIVATIONS[name]
    if way == "rationals":
        found = [float(sigma.at(Q(z))) for z in Z]
    elif way == "tensors":
        found = sigma.on_tensors(pytest.importorskip("torch").tensor(Z)).numpy()
    else:
        found = sigma.on_arrays(Z) if way == "arrays" else in_native_code(name, Z)[:, 0]
    wanted = np.array([float(precise(name, z)) for z in Z])
    assert (np.abs(found - wanted) <= 1e-15 * np.maximum(np.abs(wanted), Z < -0.5)).all()


def test_it_is_its_tangent_where_values_are_stored(name):
    sigma = ACTIVATIONS[name]
    point, value, slope = map(float, sigma.tangent)
    assert sigma.passes_positives != bool(sigma.reach)
    reach = Interval.point(sigma.tangent.point) + Interval.symmetric(sigma.reach)
    assert sigma.straight.covers(reach)
    for z in [*reach.floats, *np.clip(sigma.straight.floats, None, 1e3)]:
        line = value + slope * (mpmath.mpf(z) - point)
        assert abs(precise(name, z) - line) <= 2.0**-53 * abs(line)


def test_what_it_does_on_the_left(name):
    sigma = ACTIVATIONS[name]
    assert sum(map(bool, [sigma.level, sigma.leak, sigma.half_period])) == 1
    for z in -SIZES[SIZES < 100]:
        if sigma.level:
            assert abs(precise(name, z - sigma.level.margin) - float(sigma.level.value)) < 5e-18
        elif sigma.leak:
            assert float(precise(name, z)) == pytest.approx(float(sigma.leak) * z, 1e-15, 0)
        else:
            assert abs(precise(name, z) + precise(name, z + float(sigma.half_period))) < 1e-14


def test_its_bound_and_its_image_hold_its_values(name):
    sigma, generator = ACTIVATIONS[name], np.random.default_rng(0)
    for z in Z:
        assert abs(precise(name, z)) <= (1 if sigma.bounded else abs(z) + precise(name, 0))
    for lo, hi in np.sort(generator.normal(size=(60, 2)) * generator.choice([1e-9, 1, 4], (60, 1))):
        image = sigma.image(Interval(Q(lo), Q(hi)))
        least, most = (
            mpmath.mpf(int(e.numerator)) / int(e.denominator) for e in (image.lo, image.hi)
        )
        slack = 1e-50 + 1e-16 * (name == "sigmoid")
        assert all(
            least - slack <= precise(name, z) <= most + slack for z in np.linspace(lo, hi, 9)
        )
