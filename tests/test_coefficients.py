"""Numbers, intervals, coefficient lists, and numpy's and sympy's polynomials."""

import math
from decimal import Decimal
from fractions import Fraction as F

import gmpy2
import mpmath
import numpy as np
import pytest
from numpy import polynomial as bases

from rnnir.frontend import read_interval, read_number, read_source
from rnnir.ir import InputError, Interval, Q

BASES = [getattr(bases, name) for name in bases.__all__ if name[0].isupper()]


def coefficients(source, *arguments):
    (polynomial,) = read_source(source, *arguments).polynomials
    return list(polynomial.coefficients)


@pytest.mark.parametrize(
    ("expected", "values"),
    [
        (F(1, 10), ["0.1", " +1e-1 ", "1D-1", "1.*^-1", "1/10", "1×10⁻¹", "⅒", Decimal("0.1")]),
        (F(0.1), [0.1, np.float64(0.1), np.array(0.1), mpmath.mpf(0.1), (0.1).hex()]),
        (F(13421773, 2**27), [np.float32(0.1)]),
        (F(-5, 2), ["−2.5", "-2½", F(-5, 2), np.longdouble(-2.5), gmpy2.mpfr(-2.5), Q(-5, 2)]),
        (0, ["0.000E+00", -0.0, mpmath.mpf(0), gmpy2.mpfr(0), np.uint8(0)]),
        (2**63 + 1, [np.uint64(2**63 + 1), str(2**63 + 1)]),
        pytest.param(10**5000, [10**5000, "1" + "0" * 5000, "1e5000"], id="long"),
    ],
)
def test_numbers_are_exact(expected, values):
    assert [read_number(value) for value in values] == [expected] * len(values)


@pytest.mark.parametrize(
    ("value", "named"),
    [
        (math.nan, "nan"),
        (-np.float32("inf"), "-inf"),
        (Decimal("NaN"), "NaN"),
        (mpmath.inf, "inf"),
        (gmpy2.mpfr("nan"), "nan"),
        ("Infinity", "Infinity"),
        (1 + 2j, r"1\+2j"),
        (np.complex64(2), r"2\+0j"),
        (True, "True"),
        (np.True_, "True"),
        (np.ma.masked, "masked"),
        (np.timedelta64(3, "s"), "timedelta"),
        (None, "None"),
        ("1,5", "1,5"),
        ("1/0", "1/0"),
        ("", "''"),
        ([1], r"\[1\]"),
    ],
)
def test_what_is_no_real_number_is_named(value, named):
    with pytest.raises(InputError, match=named):
        read_number(value)


def test_intervals():
    assert read_interval(("-50", "1064.18")) == Interval(Q(-50), Q("1064.18"))
    assert read_interval(np.array([0.1, 4])) == Interval(Q(0.1), Q(4))
    assert read_interval(["-pi/2", "2^70+1"]) == Interval(Q(-math.pi / 2), Q(2**70 + 1))


@pytest.mark.parametrize(
    ("domain", "message"),
    [
        ((1, 1), "empty"),
        ((2, 1), "reversed"),
        ((0, math.inf), "inf"),
        (("0", "x"), "'x' is not a number"),
        *[(pair, "pair") for pair in [(1, 2, 3), "01", {0, 1}, 1, np.array(1), np.eye(2)]],
        ({}, "no variable"),
        ({1: (0, 1)}, "name"),
    ],
)
def test_bad_domains(domain, message):
    with pytest.raises(InputError, match=message):
        read_source("x", domain)


def test_lists_and_arrays():
    for source in ([2, 0, -5], (2.0, "0", F(-5)), np.array([2, 0, -5, 0]), map(int, [2, 0, -5])):
        assert coefficients(source) == [2, 0, -5]
    assert coefficients([2, 0, -5], None, "highest-first") == [-5, 0, 2]
    assert coefficients(np.array(["0.5E-01", "1"])) == [F(1, 20), 1]
    assert coefficients([4] + [0] * 5000) == coefficients(4) == [4]
    assert read_source([0, 1], {'<b>"a:b\\': (0, 1)}).polynomials[0].variables == ('<b>"a:b\\',)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([1, math.nan], "entry 2.*nan"),
        (["1", "inf"], "entry 2.*inf"),
        (["1", "1,5"], "entry 2.*ambiguous"),
        (np.array([1, 2j]), "complex"),
        (np.ma.array([1, 2], mask=[0, 1]), "masked"),
        (np.ones((2, 2)), "1-D"),
        ([[1, 2], [3, 4]], "1-D"),
        ([], "no coefficients"),
        ({0: 1}, "give an expression"),
        ({1, 2}, "give an expression"),
        (b"12", "give an expression"),
        (math.sin, "approximate"),
        (bases.Chebyshev([1, math.nan]), "nan"),
        (bases.Polynomial([1, 2], domain=[3, 3]), "empty"),
        ([bases.Polynomial([1]), bases.Polynomial([1], domain=[0, 1])], "different domains"),
    ],
)
def test_bad_sources(source, message):
    with pytest.raises(InputError, match=message):
        read_source(source)


def test_several_outputs():
    source = read_source(["t^2", np.poly1d([1, 0]), "1"])
    assert [str(p) for p in source.polynomials] == ["t^2", "t", "1"]
    assert "'coefficient' is not a number" in read_source(["coefficient", "1", "2"]).notes[0]


def test_poly1d_is_highest_first():
    assert coefficients(np.poly1d([2, 0, -5])) == [-5, 0, 2]


@pytest.mark.parametrize("basis", BASES)
def test_every_basis_honours_domain_and_window(basis):
    x = np.linspace(2, 6, 9)
    fitted = read_source(basis.fit(x, x**2, 2))
    assert fitted.domain == (Interval(Q(2), Q(6)),)
    assert float(fitted.polynomials[0].value_at({"x": Q(3)})) == pytest.approx(9, rel=1e-13)

    series = basis([0.3, -1.1, 0, 2.5, 0.7, -0.2, 0.1], [6, 0.1], [-0.5, 2], symbol="t")
    source = read_source(series, (0, 1))
    assert (source.variables, source.domain) == (("t",), (Interval(Q(0), Q(1)),))
    for t in x:
        assert float(source.polynomials[0].value_at({"t": Q(t)})) == pytest.approx(series(t), 1e-11)


def test_high_degrees_convert_exactly():
    chebyshev = read_source(bases.Chebyshev.basis(2000, [2, 6])).polynomials[0]
    assert chebyshev.value_at({"x": Q(5)}) == F(-1, 2)  # cos(2000·π/3)
    legendre = read_source(bases.Legendre.basis(300)).polynomials[0]
    assert legendre.value_at({"x": Q(0)}) == F(math.comb(300, 150), 2**300)


def test_sympy():
    sympy = pytest.importorskip("sympy")
    x, odd = sympy.Symbol("x"), sympy.Symbol('<b>"a:b\\')
    expression = (x + sympy.Rational(1, 3)) ** 2 - 0.1 * x
    assert coefficients(sympy.Add(x**2, -0.1 * x)) == [0, -F(0.1), 1]
    assert coefficients(expression) == [F(1, 9), F(2, 3) - F(0.1), 1]
    assert coefficients(sympy.Poly([2, 0, -5], x)) == [-5, 0, 2]
    assert coefficients(sympy.ring("x", sympy.QQ)[1] ** 2) == [0, 0, 1]
    assert coefficients([sympy.Rational(1, 3), sympy.Float(0), sympy.S(2)]) == [F(1, 3), 0, 2]
    assert float(coefficients(sympy.sqrt(2) * x)[1]) == math.sqrt(2)
    source = read_source([odd * x, x], {odd: (0, 1), x: (0, sympy.pi)})
    assert source.variables == (odd.name, "x")
    assert source.polynomials[0].value_at({odd.name: Q(2), "x": Q(3)}) == 6
    for bad, message in [
        (sympy.sqrt(x), "not a polynomial"),
        (sympy.sin(x), "not a polynomial"),
        (sympy.besselj(0, x), "besselj"),
        (sympy.I * x, "I is not"),
        (sympy.oo * x, "oo"),
        (x + sympy.Symbol("x", real=True), "two different symbols"),
        (sympy.Poly(x + 3, modulus=5), "finite field"),
        ((x + 1) ** 10**9, "limit"),
    ]:
        with pytest.raises(InputError, match=message):
            read_source(bad)
