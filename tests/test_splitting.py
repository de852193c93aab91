"""approximate under fold and smallest, and a hard search against every accepted tolerance."""

import itertools
import math

import numpy as np
import pytest

import rnnir
from rnnir.constructions import fold
from rnnir.fitting.splitting import Splitter
from rnnir.fitting.tabulation import FloatSpan, Tabulation
from rnnir.frontend import read_interval
from rnnir.frontend.targets import read_target
from rnnir.ir.number_types import FLOAT64


def runge(x):
    return 1 / (1 + 25 * x * x)


def cusp(x):
    return np.sqrt(np.abs(x - 0.3))


def worst_error(net, f, places=()):
    """Random float64 points in every piece and ever closer to its ends, then around the worst."""
    rng = np.random.default_rng(0)
    lo, hi = net.domain
    ends = [float(x) for x in net.polynomial.breakpoints or (lo, hi)]
    near = (hi - lo) * np.outer([-1, 1], 2.0 ** -np.arange(0, 70, 0.5)).ravel()
    inside = [rng.uniform(a, b, 4000 // len(ends)) for a, b in itertools.pairwise(ends)]
    x, worst = np.concatenate([ends, *inside, np.add.outer([*ends, *places], near).ravel()]), 0
    for spread in 10.0 ** -np.arange(3, 9, 2):
        x = x.clip(lo, hi)
        errors = np.abs(net(x, backend="csr") - f(x))
        worst = max(worst, errors.max())
        x = np.add.outer(x[np.argsort(errors)[-20:]], spread * rng.normal(size=50)).ravel()
    return worst


@pytest.mark.parametrize(
    ("f", "domain", "tol", "dtype", "neurons"),
    [
        (np.abs, (-1, 1), 1e-12, "float64", 13),
        (np.sqrt, (0, 1), 1e-8, "float64", 56),
        (runge, (-1, 1), 1e-12, "float64", 45),
        (lambda x: np.abs(x - 1 / 3), (-1, 2), 1e-12, "float64", 13),
        (lambda x: np.clip(x, -0.7, 0.1), ("-1.1", "0.3"), 1e-10, "float64", 15),
        (lambda x: np.sqrt(1 - x), (0, 1), 1e-5, "float64", 36),
        (lambda x: np.sqrt((1 - x) * (1 + x)), (-1, 1), 4e-3, "float32", 30),
        (cusp, (-1, 1), 1e-3, "float64", 33),
    ],
)
def test_pieces_are_few_and_meet_the_tolerance(f, domain, tol, dtype, neurons):
    net = rnnir.approximate(f, domain, tol, strategy="fold", dtype=dtype)
    assert net.hidden_size <= neurons
    assert net.polynomial.jumps == ()
    assert worst_error(net, f, [0.3]) <= tol


@pytest.mark.parametrize("strategy", ["staged", "fold"])
@pytest.mark.parametrize(
    ("f", "domain", "dtype", "tol"),
    [
        (lambda x: x - 1000, (1000, 1001), "float32", 2e-5),
        (np.exp, (-1, 1), "float32", 5e-7),
        (np.sin, (1e6, 1e6 + 1), "float64", 5e-11),
    ],
)
def test_the_least_accepted_tolerance_holds(f, domain, dtype, tol, strategy):
    for tighter in tol * 3.0 ** np.arange(8):
        try:
            net = rnnir.approximate(f, domain, tighter, strategy=strategy, dtype=dtype)
        except rnnir.InputError:
            continue
        assert tol < tighter
        assert worst_error(net, f) <= tighter
        return
    pytest.fail("no tolerance was accepted")


def test_a_cusp_between_the_samples_is_followed_to_its_tip():
    def f(x):
        return np.abs(x - 0.3) ** 0.2

    net = rnnir.approximate(f, tol=0.45)
    assert net.fit_error == pytest.approx(abs(net(0.3)), rel=1e-2)


def test_no_other_degree_gives_fewer_neurons():
    span = FloatSpan(read_interval((-6, 6)))
    splitter = Splitter(Tabulation.survey(read_target("tanh(x)", (), None), span), FLOAT64, 1e-50)
    sizes = []
    for degree in range(5, 15):
        fits = splitter.smallest(1e-6, degree, lambda n, k: 1000 * k - n, math.inf)
        sizes.append(fold.size(fits[0].degree, len(fits)))
    net = rnnir.approximate("tanh(x)", (-6, 6), 1.05e-6, strategy="fold")  # with its margins
    assert net.hidden_size == min(sizes)


def test_a_smooth_function_stays_whole():
    whole = rnnir.approximate(np.exp, tol=1e-9).polynomial
    assert rnnir.approximate(np.exp, tol=1e-9, strategy="fold").polynomial == whole


def test_a_lone_gap_at_a_kink_survives_saving(tmp_path):
    rnnir.approximate("t^2/|t|", tol=1e-9, strategy="smallest").save(tmp_path / "kink.rnnir")
    net = rnnir.load(tmp_path / "kink.rnnir")
    assert (net.variables, len(net.polynomial.pieces)) == (("t",), 2)
    assert net([-0.5, 0, 0.25]) == pytest.approx([0.5, 0, 0.25], abs=1e-9)
    assert net.fit_error <= 1e-9


def test_smallest_weighs_one_polynomial_against_pieces_within_the_steps():
    free = rnnir.approximate(runge, tol=1e-9, strategy="smallest")
    quick = rnnir.approximate(runge, tol=1e-9, strategy="smallest", max_steps=100)
    assert (free.strategy, quick.strategy) == ("serial", "fold")
    assert free.hidden_size < quick.hidden_size
    assert quick.default_steps() <= 100
    x = np.linspace(-1, 1, 101)
    assert np.abs(free(x) - runge(x)).max() <= 1e-9


@pytest.mark.parametrize(
    ("f", "options", "message"),
    [
        (np.abs, {"strategy": "staged", "tol": 1e-9}, "strategy fold or smallest"),
        (np.sign, {}, "near x = 0.*jumps"),
        (lambda x: x / np.abs(x), {}, "near x = 0.*jumps"),
        (np.floor, {"domain": (0.5, 1.5)}, "near x = 1.*jumps"),
        (np.tan, {"domain": (0, 2)}, "near x = 1.5708.*poles"),
        ("1/x", {}, "near x = 0.*pole"),
        (np.exp, {"tol": 1e-17}, "rounding floor"),
        (np.sin, {"domain": (1e4, 1e4 + 1), "dtype": "float32", "tol": 1e-4}, "rounding x"),
        (np.exp, {"max_steps": 99}, "only to the strategy smallest"),
        (np.exp, {"strategy": "smallest", "max_steps": 3}, "within 3 steps"),
    ],
)
def test_refusals(f, options, message):
    with pytest.raises(rnnir.InputError, match=message):
        rnnir.approximate(f, **{"strategy": "fold", **options})
