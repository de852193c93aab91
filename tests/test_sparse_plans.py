"""The staged planner on polynomials with few monomials and very many Chebyshev terms."""

import math
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from numpy.polynomial import Polynomial
from support import assert_bound_holds, worst_error

import rnnir
from rnnir.constructions import series
from rnnir.ir import Interval, Q


def box(names, lo, hi):
    return dict.fromkeys(names, (lo, hi))


def numbered(count):
    return [f"x{index}" for index in range(count)]


@pytest.mark.parametrize(
    ("source", "domain", "function", "most_neurons"),
    [
        ("(x*y*z)^32", box("xyz", -1, 1), lambda x: math.prod(x) ** 32, 84),
        ("(x*y*z)^96", box("xyz", -1, 1), lambda x: math.prod(x) ** 96, 115),
        ("(x*y*z)^96 - 2x", box("xyz", 0, 1), lambda x: math.prod(x) ** 96 - 2 * x[0], 115),
        ("(x*y*z)^16", box("xyz", -1, "1/2"), lambda x: math.prod(x) ** 16, 71),
        ("*".join(numbered(12)), box(numbered(12), 0, 1), math.prod, 120),
        ("*".join(numbered(17)), box(numbered(17), 0, 1), math.prod, 168),
    ],
)
def test_a_monomial_takes_a_few_squarings(source, domain, function, most_neurons):
    net = rnnir.compile(source, domain)
    assert net.hidden_size <= most_neurons
    lo, hi = next(iter(net.domain.values()))
    generator = np.random.default_rng(0)
    ends = generator.choice([lo, hi], (40, len(domain)))
    x = np.vstack([ends, np.full((2, len(domain)), [[lo], [hi]])])
    x = np.vstack([x, x + ((lo + hi) / 2 - x) * generator.random(x.shape) / 50])
    wanted = [function([*map(Fraction, point)]) for point in x]
    assert max(map(abs, wanted)) > 0.5
    assert worst_error(net, x, wanted, net.default_steps(), 3 * net.default_steps()) < 3e-13


def test_the_bound_holds_for_powers_of_a_variable_that_is_not_centred():
    net = rnnir.compile("(x*y*z)^16", {"x": (0, 2), "y": (-3, 1), "z": (0.5, 1)})
    assert net.hidden_size <= 71
    points = [[2, -3, 1], [Fraction(7, 4), Fraction(-5, 2), Fraction(7, 8)], [0, 1, 1]]
    assert_bound_holds(net, lambda x: math.prod(x) ** 16, points, net.default_steps())


def test_factors_that_a_chebyshev_plan_shares_stay_shared():
    source = "(x0+x1)*(x2+x3)*" + "*".join(numbered(19)[4:])
    net = rnnir.compile(source, box(numbered(19), 0, 1))
    assert net.hidden_size <= 168 + 10  # the product of 17 variables, and two more inputs


def test_monomials_that_cancel_are_not_trusted():
    net = rnnir.compile("(x^2 - 1)^6*(y*z)^24", {"x": (0.9, 1.1), **box("yz", -1, 1)})
    assert net.rounding_floor() < 1e-12 * 0.21**6


def test_powers_that_would_round_more_than_a_chebyshev_plan_are_not_taken():
    net = rnnir.compile("(x*y*z)^12 + x", box("xyz", 1, "1.1"))
    assert net.rounding_floor() < 6e-15 * 1.1**36


def test_the_sums_over_cofactors_are_those_of_the_full_expansion():
    target = rnnir.compile("x^3*y^2 - 2x*y^2*z + z^4 - 1", box("xyz", 0, 1)).polynomial
    ends = {"x": (0, 1), "y": (-1, 3), "z": (-2, 2)}
    full = np.zeros((5, 5, 5))
    for term, c in target.terms.items():
        factors = []
        for name, domain in ends.items():
            power = Polynomial.basis(dict(term).get(name, 0))
            coefficients = power.convert(domain, np.polynomial.Chebyshev).coef
            factors.append(np.pad(coefficients, (0, 5 - len(coefficients))))
        full += float(c) * np.einsum("i,j,k", *factors)
    slope = sum(
        abs(full[i, j, k]) * (i * i / 0.5 + j * j / 2 + k * k / 2)
        for i, j, k in product(range(5), repeat=3)
    )
    lazy = series.Series(target, {name: Interval(*map(Q, pair)) for name, pair in ends.items()})
    assert (float(lazy.norm), float(lazy.lipschitz)) == pytest.approx((abs(full).sum(), slope))


def test_the_lipschitz_constant_of_a_monomial_is_its_steepest_slope():
    net = rnnir.compile("(x*y*z)^50", box("xyz", 0, 2))
    assert net.graph.contract.promises[0].lipschitz == 3 * 50 * 2**149


def test_an_expansion_that_cannot_be_avoided_has_a_limit(monkeypatch):
    monkeypatch.setattr(series, "MAX_SERIES_TERMS", 1000)
    with pytest.raises(rnnir.InputError, match="limit of 1,000 Chebyshev terms"):
        rnnir.compile("(x*y*z)^24 - (x*y*z)^22", box("xyz", 0, 1))
