"""`tol=` is a promise, though the floor under it is only sampled."""

import re
from fractions import Fraction as F

import numpy as np
import pytest
from scipy.interpolate import PPoly
from support import horner, random_chebyshev

import rnnir
from rnnir import InputError
from rnnir.constructions.strategies import STRATEGIES


def least_tolerance(net):
    with pytest.raises(InputError) as refusal:
        net(net.domain[0], tol=1e-30)
    stated = re.search(r"below (\S+), the least", str(refusal.value))
    return float(stated[1]) if stated else net.lowered().least_tolerance


@pytest.mark.parametrize(
    ("source", "domain", "dtype", "x", "tol"),
    [
        ("x-1000", (1000, 1001), "float32", 1000.123456, 1e-9),
        ("x-1000", (1000, 1001), "float64", "1000.1", 1e-14),
        ("2x-1", (0, 1), "float64", 0.1, 1e-30),
    ],
)
def test_a_tolerance_that_rounding_would_break_is_refused(source, domain, dtype, x, tol):
    with pytest.raises(InputError, match="rounding floor"):
        rnnir.compile(source, domain, dtype=dtype)(x, tol=tol)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize(("degree", "domain"), [(1, (0, 1)), (2, (-3, 0.1)), (5, (10, 11))])
def test_a_hard_search_does_not_beat_the_least_tolerance(degree, domain, strategy, dtype):
    series = np.polynomial.Chebyshev(random_chebyshev(degree).coef, domain)
    net = rnnir.compile(series, strategy=strategy, dtype=dtype)
    tol = least_tolerance(net)
    lo, hi = np.array(domain, np.longdouble)
    x = np.random.default_rng(1).uniform(*domain, 20_000)
    wanted = np.polynomial.chebyshev.chebval((2 * x - lo - hi) / (hi - lo), series.coef)
    worst = x[np.argsort(np.abs(net(x, tol=tol, backend="csr") - wanted))[-3:]]
    for point, y in zip(worst, net(worst, tol=tol, backend="csr"), strict=True):
        assert abs(F(float(y)) - horner(net.polynomial.coefficients, point)) <= tol


@pytest.mark.parametrize("strategy", ["staged", "serial"])
def test_the_floor_sees_the_steep_ends_of_a_high_degree(strategy):
    net = rnnir.compile(np.polynomial.Chebyshev.basis(256), strategy=strategy)
    x = 1 - np.geomspace(1e-8, 1e-3, 1000)
    x = np.concatenate([x, -x])
    wanted = np.cos(256 * np.arccos(x.astype(np.longdouble)))
    assert np.abs(net(x, backend="csr") - wanted).max() <= 2 * net.rounding_floor()


def test_the_floor_sees_one_steep_piece_among_many():
    ends, coefficients = np.linspace(0, 1, 601), np.zeros((2, 600))
    coefficients[0, 550], coefficients[1, 551:] = 600, 1
    ramp = PPoly(coefficients, ends)
    net = rnnir.compile(ramp, dtype="float32")
    x, tol = np.linspace(ends[550], ends[551], 500), least_tolerance(net)
    assert np.abs(net(x, tol=tol, backend="csr") - ramp(x)).max() <= tol < 1e-3


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("at", [0.1, 0.7, 0.0])
def test_a_tolerance_is_refused_only_where_rounding_may_cross_a_jump(at, dtype):
    net = rnnir.compile(rnnir.Piecewise([-1, str(at), 1], ["0", "1"]), dtype=dtype)
    assert net([at - 1e-5, at, np.nextafter(at, 1)], tol=1e-3).tolist() == [0, 1, 1]
    with pytest.raises(InputError, match="so close to a jump of 1 "):
        net([-1, np.nextafter(at, -1)], tol=1e-3)
