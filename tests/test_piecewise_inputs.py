"""Pieces from scipy, from Python, from JSON and from thermocouple files."""

import json
from fractions import Fraction as F

import numpy as np
import pytest
from numpy.polynomial import Chebyshev
from scipy import interpolate

from rnnir.frontend import Piecewise, read_source
from rnnir.ir import InputError, Interval, Q

RNG = np.random.default_rng(0)
X = np.cumsum(RNG.uniform(0.1, 1, 9)) - 2
Y = RNG.normal(size=9)


def value(source, x, output=0):
    return source.polynomials[output].value_at({source.variables[0]: Q(x)})


@pytest.fixture
def read_file(tmp_path):
    def read(contents, *arguments, encoding="utf-8", **options):
        (path := tmp_path / "pieces.txt").write_bytes(contents.encode(encoding))
        return read_source(path, *arguments, **options)

    return read


@pytest.mark.parametrize(
    "spline",
    [
        interpolate.CubicSpline(X, Y),
        interpolate.CubicSpline(X, Y).antiderivative(),
        interpolate.PchipInterpolator(X, Y),
        interpolate.Akima1DInterpolator(X, Y),
        interpolate.PPoly(RNG.normal(size=(3, 8)), X),
        interpolate.PPoly.from_spline(interpolate.splrep(X, Y)),
        interpolate.BPoly(RNG.normal(size=(5, 8)), X),
        *[interpolate.make_interp_spline(X, Y, k) for k in (1, 2, 5)],
        interpolate.BSpline(X, Y[:8], 0),
        interpolate.BSpline([X[0]] * 3 + [0.5] * 3 + [X[-1]] * 3, Y, 2),
        interpolate.BSpline([-9, -8, *X, 8, 9], [*Y, 1], 2),
        interpolate.UnivariateSpline(X, Y, k=4, s=1),
        interpolate.InterpolatedUnivariateSpline(X, Y).derivative(),
    ],
)
def test_a_spline_has_scipys_values(spline):
    source = read_source(spline)
    assert (source.domain[0].floats, source.notes) == ((X[0], X[-1]), ())
    for x in [*X, 0.5, *np.linspace(X[0], X[-1], 50)]:
        assert float(value(source, x)) == pytest.approx(spline(x), abs=1e-12)


def test_a_spline_is_converted_exactly():
    ppoly = read_source(interpolate.PPoly([[0.1], [0.2], [0.3]], [0.7, 1]))
    s = F(9, 10) - F(0.7)
    assert value(ppoly, F(9, 10)) == F(0.1) * s * s + F(0.2) * s + F(0.3)
    assert read_source(interpolate.make_interp_spline(X, Y)).polynomials[0].jumps == ()
    assert value(read_source(interpolate.BSpline.basis_element([0, 1, 2, 3, 4])), 2) == F(2, 3)


@pytest.mark.parametrize("kind", [interpolate.PPoly, interpolate.BPoly])
def test_falling_breakpoints_are_read_except_at_a_jump(kind):
    spline = kind(np.arange(24.0).reshape(3, 8), X[::-1])
    with pytest.raises(InputError, match="the object answers"):  # scipy takes a jump's left side
        read_source(spline)
    inside = read_source(spline, (X[1] + 0.01, X[2] - 0.01))
    assert float(value(inside, X[1] + 0.05)) == pytest.approx(spline(X[1] + 0.05))
    smooth = spline.antiderivative()
    source = read_source(smooth)
    assert [float(value(source, x)) for x in X] == pytest.approx(smooth(X))


@pytest.mark.parametrize("make", [interpolate.CubicSpline, interpolate.make_interp_spline])
def test_a_spline_of_vectors_has_several_outputs(make):
    spline = make(X, np.array([Y, Y**2]), axis=1)
    source = read_source([spline, "x^2"])
    assert [value(source, 0.25, n) for n in range(3)] == pytest.approx([*spline(0.25), 1 / 16])


def test_a_piece_is_any_source_and_owns_its_left_end():
    pieces = ["-t", [1, 0, "0.5"], 7, Chebyshev([0, 1], domain=[3, 5])]
    source = read_source(Piecewise([-1, "1/10", 2, 3, 5], pieces))
    assert (source.variables, source.domain) == (("t",), (Interval(Q(-1), Q(5)),))
    assert [value(source, x) for x in (-1, "1/10", 2, 3, 5)] == [1, F(201, 200), 7, -1, 1]
    assert read_source(source.polynomials[0]) == source
    flipped = read_source(Piecewise([0, 9], [[1, 0]]), {"T": (0, 9)}, "highest-first")
    assert (flipped.variables, value(flipped, 4)) == (("T",), 4)


def test_a_domain_restricts_the_pieces():
    steps = Piecewise([0, 0.1, 0.3, 1], ["x", 1, 2])
    assert read_source(steps, (0.2, 0.5)).polynomials[0].breakpoints == (0.2, 0.3, 0.5)
    source = read_source(steps, ("0.1", "0.3"))
    assert source.polynomials[0].breakpoints == (F(1, 10), F(3, 10))
    assert value(source, F(1, 10)) == value(source, F(3, 10)) == 1
    assert "ends at a jump" in source.notes[0]
    assert read_source(interpolate.CubicSpline(X, Y), X[[1, 4]]).notes == ()
    assert value(read_source(Piecewise([0, 0.3], ["x"]), (0, "0.3")), F(3, 10)) == F(3, 10)


@pytest.mark.parametrize(
    ("source", "domain", "message"),
    [
        (Piecewise([0, 1], ["x", "1"]), None, "2 breakpoints and 2 pieces"),
        (Piecewise([0], []), None, "at least one"),
        (Piecewise([0, 2, 1], ["x", "1"]), None, "1 follows 2: pieces overlap"),
        (Piecewise([0, 1, 1], ["x", "1"]), None, "empty"),
        (Piecewise([0, np.inf], ["x"]), None, "breakpoints: inf is not a finite"),
        (Piecewise([0, 1], "x"), None, "pieces must be a list"),
        (Piecewise([0, 1, 2], ["x", "exp(x)"]), None, "piece 2: this is not a polynomial"),
        (Piecewise([0, 1, 2], ["x", "t"]), None, "one variable"),
        (Piecewise([0, 1], [["x", "x^2"]]), None, "single polynomial"),
        (Piecewise([0, 1], [Piecewise([0, 1], [1])]), None, "single polynomial"),
        (Piecewise([0, 1], ["x"]), (0, 2), r"cover \[0, 1\].*beyond"),
        (Piecewise([0, 1], ["x"]), {"x": (0, 1), "y": (0, 1)}, "one variable"),
        (Piecewise(range(10**9), range(10**9)), None, "limit of 2,000"),
        (Piecewise(range(101), ["x^4000"] * 100), None, "limit of 50,000"),
        (interpolate.PPoly([[1, np.nan]], [0, 1, 2]), None, "spline.*nan"),
        (interpolate.CubicSpline(X, Y * 1j), None, "complex"),
        (interpolate.CubicSpline(X, np.ones((9, 2, 2))), None, "vectors"),
        (interpolate.BSpline(np.arange(402), np.ones(201), 200), None, "limit"),
        (interpolate.interp1d(X, Y), None, "make_interp_spline"),
        (interpolate.splrep(X, Y), None, r"BSpline\(t, c, k\)"),
    ],
)
def test_flawed_pieces_are_refused(source, domain, message):
    with pytest.raises(InputError, match=message):
        read_source(source, domain)


def test_pieces_in_json(read_file):
    data = {"breakpoints": [-1, 0.1, 2, 3], "pieces": ["-x", [1, 0.1], 5]}
    source = read_file(json.dumps(data))
    assert [value(source, x) for x in (-1, "1/10", 3)] == [1, F(101, 100), 5]
    source = read_file(json.dumps(data | {"order": "highest-first", "domain": [0, 1], "by": "me"}))
    assert (value(source, 1), source.polynomials[0].breakpoints) == (F(11, 10), (0, F(1, 10), 1))
    assert "ignored: ['by']" in source.notes[0]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"knots": [0, 0, 1, 1], "coefficients": [1, 2]}, '"breakpoints" and "pieces"'),
        ({"breaks": [0, 1], "coefs": [[1, 2]], "pieces": 1}, '"breakpoints" and "pieces"'),
        ({"breakpoints": [0, 1], "pieces": 1}, "must be a list"),
        ({"breakpoints": [0, 1], "pieces": [None]}, "piece 1"),
        ({"A_h": [["1/2"]], "A_x": [[1]]}, "is a network"),
    ],
)
def test_other_json_is_refused(read_file, data, message):
    with pytest.raises(InputError, match=message):
        read_file(json.dumps(data))


COLD = "range: -50.000, 20.500, 1\n  0.100000000000E+00\n  0.500000000000E-01\n"
HOT = "range: 20.500, 300.000, 2\n -0.200000000000E+01\n  0.0E+00\n  0.100000000000E-02\n"
STARS = "*" * 36 + "\n"
ABOVE = (
    " Table for type Z\n °C  0  1  2\n\n  0  0.100  0.150  0.200\n"
    f"{STARS}* In °C and mV.\n*\n{STARS}name: a test\ntype: Z\ntemperature units: °C\n"
)
BELOW = (
    f"\n{STARS}* The inverse.\n{STARS}Inverse coefficients for type Z:\n\n"
    "Temperature -50.  20.5\n  Range:  20.5  300.\n\n 1.0E+00  2.0E+00\n"
)


@pytest.mark.parametrize(
    ("contents", "notes"),
    [
        ("type: Z\n" + COLD + HOT, []),
        (HOT + "\n* the cold end\n" + COLD.upper(), []),
        ((ABOVE + COLD + HOT + BELOW).replace("\n", "\r\n"), ["lines 1 to 8", "from line 21"]),
    ],
)
def test_the_ranges_of_a_thermocouple(read_file, contents, notes):
    source = read_file(contents, order="highest-first", encoding="cp1252")
    assert source.polynomials[0].breakpoints == (-50, 20.5, 300)
    assert [value(source, x) for x in (-10, 100)] == [F(-2, 5), 8]
    assert all(part in note for part, note in zip(notes, source.notes, strict=True))


def test_one_range_is_a_polynomial_with_a_domain(read_file):
    source = read_file(COLD)
    assert source.polynomials[0].coefficients == (F(1, 10), F(1, 20))
    assert source.domain[0].floats == (-50, 20.5)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (COLD + HOT.replace("20.5", "21.5"), "line 4.*gap"),
        (COLD + HOT.replace("20.5", "19.5"), "line 4.*overlap"),
        (COLD + HOT + "exponential:\n a0 = 0.1\n" + BELOW, "line 8.*exponential term"),
        (COLD + HOT + "plus a logarithm\n", "line 8.*neither"),
        (COLD + HOT.replace("0.0E+00", "********"), "line 4.*but 2"),
        (COLD + HOT.replace("  0.0E+00\n", ""), "line 4: degree 2 needs 3 coefficients, but 2"),
        (COLD.replace("range", "span") + HOT, "line 3.*no range"),
        (COLD + "1\n" + HOT, "line 1: degree 1 needs 2"),
        (COLD.replace(", 1", "") + HOT, "line 1: write a range"),
        (COLD.replace("-50", "50") + HOT, "line 1.*reversed"),
        (COLD + "type: Y\n" + HOT, "line 4 starts a second function"),
        (COLD + BELOW + HOT, "line 8.*one function"),
    ],
)
def test_flawed_ranges_are_refused(read_file, contents, message):
    with pytest.raises(InputError, match=message):
        read_file(contents)
