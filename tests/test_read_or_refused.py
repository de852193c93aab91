"""An input is read as its author meant it, or refused with what to write. No reading is a guess."""

import json
from fractions import Fraction as F

import numpy as np
import pytest
from scipy import interpolate, special

import rnnir
from rnnir import InputError, ir
from rnnir.frontend import read_points, read_source

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
COLUMN = "2\n-3\n5\n"


@pytest.fixture
def save(tmp_path):
    def write(contents):
        (path := tmp_path / "fit.txt").write_text(contents, encoding="utf-8")
        return path

    return write


def at_half(source, **options):
    return read_source(source, **options).polynomials[0].value_at({"x": ir.Q(1, 2)})


def with_keys(**keys):
    return json.dumps({"coefficients": [2, -3, 5], **keys})


def test_a_line_break_in_quotes_starts_no_row(save):
    assert at_half(save('power,coefficient,note\n0,1.5,"fitted on runs\n1,2,3"\n2,1,\n')) == 1.75


@pytest.mark.parametrize(
    "contents",
    [
        *[with_keys(**{key: True}) for key in ["highest_first", "highestFirst", "descending"]],
        *[with_keys(**{key: False}) for key in ["lowest_first", "constant_first", "increasing"]],
        *[with_keys(ascending=0), with_keys(low_to_high=False)],
        "# highest degree first\n2, -3, 5\n",
        with_keys(order="highest-first", note="converted"),
        with_keys(meta={"ordering": "highest degree first"}),
        '{"breakpoints": [0, 1, 2], "pieces": [[2, -3, 5], "(x-1)^7"], "highest_first": true}',
        *[
            f"# {words}\n{COLUMN}"
            for words in [
                *["highest power first", "In descending powers of x", "constant term last"],
                *["from highest to lowest degree", "polyfit, highest first as in MATLAB"],
            ]
        ],
    ],
)
def test_a_file_that_states_highest_first_is_read_so(save, contents):
    assert at_half(save(contents)) == at_half(save(contents), order="highest-first") == 4


@pytest.mark.parametrize(
    "contents",
    [
        ">> p = polyfit(t, v, 2)\n\np =\n\n    2.0000   -3.0000    5.0000\n",
        *[f"{names}\n2,-3,5\n" for names in ["a,b,c", "A,B,C", "alpha,beta,gamma", "# a b c"]],
        "quad lin off\n2 -3 5\n",
        "label,coefficient\na,2\nb,-3\nc,5\n",
        "p = [2 -3 5];\n",
        "# a fit\n\n2 # x^2\n-3\n5\n",
        *["2 # a\n-3 # b\n5 # c\n", "2 # a2\n-3 # a1\n5 # a0\n", "2 ! T^2\n-3 ! T\n5\n"],
        *["2 # mV/K^2\n-3 # mV/K\n5 # mV\n", "2 # 2nd order\n-3\n5\n", with_keys(flip=True)],
        *["2 # 2\n-3 # 1\n5 # 0\n", with_keys(direction="down")],
        "2 % quadratic\n-3 % linear\n5 % constant\n",
        *[with_keys(source="numpy.polyfit"), with_keys(reverse=True), with_keys(sort="desc")],
        *[
            f"# {words}\n{COLUMN}"
            for words in [
                *["y = a*x^2 + b*x + c", "np.polyfit(t, v, 2)", "descending", "decreasing degree"],
                *["reversed from highest first", "not lowest first", "leading coefficient first"],
                *["high to low", "quadratic, linear, constant", "starting with the highest power"],
                *["T = a*V^2 + b*V + c", "y = ax2 + bx + c", "y = (a*x + b)*x + c", "LINEST"],
                *["a_n ... a_0", "powers 2, 1, 0", "largest power first", "order=desc"],
                *["MSB first", "n..0", "Horner order", "v**2, v, 1", "R² R 1", "s^2; s^1; s^0"],
                *["scipy.signal numerator", "höchste Potenz zuerst", "absteigend sortiert"],
                *["puissances décroissantes", "de mayor a menor grado", "potenze decrescenti"],
            ]
        ],
    ],
)
def test_a_hint_at_highest_first_needs_the_order(save, contents):
    with pytest.raises(InputError, match="give the order"):
        read_source(save(contents))
    assert at_half(save(contents), order="highest-first") == 4
    assert at_half(save(contents), order="lowest-first") == 1.75


@pytest.mark.parametrize(
    "contents",
    [
        *[
            f"# {words}\n{COLUMN}"
            for words in [
                *["highest temperature 300 K", "swept from highest to lowest temperature"],
                *["measured at decreasing load", "high range, first run", "sensor A-B"],
                *["polyfit, reversed: lowest power first", "y = a + b*x + c*x^2", "ascending"],
                *["interpolated at Chebyshev nodes", "Chebyshev fit, converted to powers of x"],
                *["Taylor series about x = 0", "highest degree: 2", "reverse bias"],
                *["thermal expansion at 20 C", "numpy.polynomial.polynomial.polyfit", "lines A, B"],
                *["constant load, last run", "T0 = 273 K, T1 = 300 K", "fit of sqrt(1 - x^4)"],
                *[
                    "P_n(x) = a0 + a1 x + a2 x^2",
                    "powers of x - lowest first",
                    "cooled down to 0 C",
                ],
            ]
        ],
        *[with_keys(highest_first=False), with_keys(desc="a fit", checked=True, offset=0)],
        *[with_keys(order=2), with_keys(reference="Table 4"), with_keys(include_bias=True)],
        *[f"# {words}\n{COLUMN}" for words in ["1, v, v**2", "höchster Grad: 2"]],
        *[with_keys(highest_first=None), with_keys(reversed=False), with_keys(degree=2)],
        *["Calibration of sensor\n2 -3 5\n", "lowest degree first\n2 -3 5\n"],
        *["2 # m/s^2\n-3 # m/s^3\n5 # m/s^4\n", "y = 5x2 - 3x + 2\nR² = 0.99\n"],
        "# from a Chebyshev fit\npower,coefficient,error\n0,2,1\n1,-3,1\n2,5,0\n",
        "# Chebyshev fit\n2 - 3x + 5x^2\n",
        "id,coefficient\n#1,2\n#2,-3\n#3,5\n",
        "2,-3,5.0, 0\n",
    ],
)
def test_ordinary_words_change_nothing(save, contents):
    assert at_half(save(contents)) == 1.75


@pytest.mark.parametrize("words", ["höchste Potenz zuerst", "puissances décroissantes"])
def test_a_hint_counts_in_a_windows_code_page_too(tmp_path, words):
    (path := tmp_path / "fit.txt").write_text(f"# {words}\n{COLUMN}", encoding="cp1252")
    with pytest.raises(InputError, match="give the order"):
        read_source(path)


def test_odd_powers_may_be_listed_with_their_zeros(save):
    assert at_half(save("# odd polynomial\n0\n2\n0\n8\n")) == 2


@pytest.mark.parametrize("order", [None, "lowest-first", "highest-first"])
@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ("# Chebyshev coefficients\n0\n0\n1\n", "'Chebyshev'.*numpy series"),
        ("# Chebyshev coefficients of x^2\n0.5\n0\n0.5\n", "'Chebyshev'"),
        ("Legendre series\ndegree,coefficient\n2,1\n", "'Legendre'"),
        ("T0,T1,T2\n0,0,1\n", "'T0,T1'"),
        ("float cheb_c[] = {4, 2};\n", "'cheb'"),
        (with_keys(kind="Bernstein"), "'Bernstein'"),
        ("# in powers (x - 20)^k\npower,coefficient\n1,4\n", "x - 20"),
        (f"# Taylor series about x = 1\n{COLUMN}", "about x = 1"),
        (f"coefficient (×10^-3)\n{COLUMN}", "×10"),
        (f"roots\n{COLUMN}", "roots"),
        ("2 # c0\n5 # c2\n-3 # c1\n", "out of order"),
        (f"# powers 1, 3, 5\n{COLUMN}", "powers 1, 3"),
        (with_keys(normalize=True), "normalize"),
        *[
            (f"# {words}\n{COLUMN}", "only coefficients of the powers of x")
            for words in [
                *["Q15", "a polynomial in x^2", "all values x 1e-3"],
                "in powers of (T-273.15)",
                "y = a + b/x + c/x^2",
                "legfit",
                "scaled by 1e6",
            ]
        ],
        (f"# no constant term\n{COLUMN}", "no constant term"),
        *[(with_keys(degree=3), "list the zeros"), (with_keys(t_ref=25), "t_ref")],
        *[(with_keys(order=3), "list the zeros"), (with_keys(reference=25), "reference")],
        *[(with_keys(**{key: False}), key) for key in ["fit_intercept", "include_bias"]],
        (f"# LinearRegression(fit_intercept=False)\n{COLUMN}", "fit_intercept"),
        *[(with_keys(**{key: 20}), key) for key in ["intercept", "center", "x0", "x_scale"]],
        ('{"breakpoints": [0, 1], "pieces": [[1, 2]], "local": true}', "'local'"),
        ("4,  // t^1\n2,  // t^3\n", "the power 3.*power,coefficient"),
        ("float c[] = {\n4, /* x² */\n2, /* x⁴ */\n};", "the power 4"),
        ("4, // x\n2, // x*x*x\n", "the power 3"),
        ("# odd powers\n4\n2\n", "'odd powers'"),
        ("float sin_odd[] = {4, 2};\n", "'_odd'"),
        (with_keys(lowest_power=1), "lowest_power"),
        ("power,coefficient\n,2.5\n,3.5\n", "line 2: a power must be"),
        ("y = 8x-0.5\nR² = 0.99\n", "lost a superscript"),
        ("1E+00-2E-01\n", "not a number"),
        ("0\n2.0\n-3.0\n5.0\n", "line 1 .* pandas.*decimal point"),
        ("3\n4.0\n-1.0\n2.0\n", "line 1 .* count"),
        ('Fit\n""\n3\n4\n', "line 2 has an empty cell"),
        ("id,power,coefficient\nA,0,1.5\n#B,1,2.5\n", "line 3 could be data, or a comment"),
        ("power,coefficient,note\n2,3,5\n0,1,5\n", "'3,5' could be one number"),
        ("power,coefficient,error\n2,3,5\n0,1\n", "'3,5' could be one number"),
        *[(text, "could be arithmetic") for text in ["1 + x // 2", "x % 2 + 1", "xi % 2 + xi"]],
        ("1 +\nx/2 ! + x^3/3 !\n", "line 2.*could be arithmetic"),
        (" 2.50000000E+00-1.00000000E-01-2.00000000E-02\n", "run together"),
        ("  2.500D+00-1.000D-01\n -2.000D-02\n", "run together"),
        ("   2.500-100.000   0.020\n", "run together"),
    ],
)
def test_a_file_that_no_order_settles_is_refused(save, contents, cause, order):
    with pytest.raises(InputError, match=cause):
        read_source(save(contents), order=order)


@pytest.mark.parametrize("names", ["ypos,xpos", "posY,posX", "y_m,x_m\nm,s", "# columns: y, x"])
def test_columns_of_points_whose_names_suggest_another_order_are_refused(save, names):
    path = save(f"{names}\n1,2\n")
    with pytest.raises(InputError, match="which columns"):
        read_points(path, ["x", "y"], exact=False)
    assert read_points(path, ["y", "x"], exact=False).tolist() == [[1, 2]]


def test_the_order_is_left_open_by_default(save):
    path = save(with_keys(highest_first=True))
    assert rnnir.compile(path)(0.5) == pytest.approx(4)
    for call in [rnnir.compile, rnnir.compare]:
        with pytest.raises(InputError, match="give the order"):
            call(save("a,b,c\n2,-3,5\n"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *[
            (text, "exponents of the next")
            for p in [[-2.0, 3, 1], [-2.0, 0, 0], [2.0, 3, 1], [-1.0] * 30]
            for text in [str(np.poly1d(p)), str(np.poly1d(p)).strip(), f"p = {np.poly1d(p)}"]
        ],
        ("     2          \n- 2⋅x  + 3⋅x + 1", "exponents of the next"),
        (" 2.50000000E+00-1.00000000E-01-2.00000000E-02", r"\[2.50000000E\+00, -1.0"),
        ("2.500-100.000", "several numbers"),
        ("[1] -3 -5", "several numbers"),
        *[
            (line, "lost a superscript")
            for line in ["y = 8x-0.5 R² = 0.99", "y = 8x-2\nR2 = 1", "y = 8x-0,5", "y = 8E+05x-1.5"]
        ],
        ("[1,5, 2,5]", "one number or several"),
        ([1, "sqrt(2)", 3], "coefficient or an output"),
    ],
)
def test_text_that_has_lost_its_layout_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read_source(text)


@pytest.mark.parametrize(
    "text",
    ["y = 8x - 0.5 R² = 0.99", "y = 8x-0.5", str(np.poly1d([8, -0.5])), "3\n+ x", "4.0 - 0.5"],
)
def test_text_that_only_looks_like_it_is_read(text):
    assert at_half(text) == 3.5


def test_the_labels_of_a_series_are_not_dropped():
    class Series(list):  # as pandas' is, for a reader
        index = (2, 1, 0)

    with pytest.raises(InputError, match="give the order"):
        read_source(Series([2, -3, 5]))
    assert at_half(Series([2, -3, 5]), order="highest-first") == 4


@pytest.mark.parametrize("family", [special.chebyt, special.legendre, special.sh_chebyu])
def test_scipys_orthogonal_polynomials_are_right_or_refused(family):
    for degree in (0, 3, 6):
        assert float(at_half(family(degree), domain=(0, 1))) == pytest.approx(family(degree)(0.5))
    for source in (family(40), rnnir.Piecewise([0, 0.5, 1], ["x", family(40)])):
        with pytest.raises(InputError, match=r"the object answers .* numpy\.polynomial"):
            read_source(source, (0, 1))


class Clipped(interpolate.CubicSpline):
    def __call__(self, x):
        return super().__call__(x).clip(0, 1)


STEPS = interpolate.make_interp_spline([0, 1, 2], [5, 6, 70], k=0)
PERIODIC = interpolate.splrep(np.arange(5.0), [0, 1, 0, -1, 0], per=True)


@pytest.mark.parametrize(
    "spline",
    [
        STEPS,
        interpolate.PPoly([[5, 6, 70]], [0, 1, 2, 2]),
        interpolate.PPoly([[1], [0]], [0, 2], extrapolate="periodic"),
        interpolate.UnivariateSpline._from_tck(PERIODIC),
        Clipped([0, 1, 2], [0, 2, 0]),
    ],
)
def test_a_spline_that_answers_otherwise_than_its_pieces_is_refused(spline):
    with pytest.raises(InputError, match="the object answers"):
        rnnir.compile(spline)


def test_the_advice_for_such_splines_works():
    assert rnnir.compile(STEPS, (0, 1.75))(1.5) == pytest.approx(6)
    periodic = rnnir.compile(interpolate.BSpline(*PERIODIC))
    assert periodic([0, 1, 3]) == pytest.approx([0, 1, -1], abs=1e-12)


def test_a_spline_may_be_cut_to_a_domain_around_its_zero():
    x = np.arange(6.0)
    sine = interpolate.make_interp_spline(x, np.sin(x * np.pi / 3))
    assert rnnir.compile(sine, (2.9, 3.1))(3.05) == pytest.approx(sine(3.05))


RANGES = "range: -270.000, 0.000, 2\n 0.0\n 0.4E-01\n 0.2E-04\n"
RANGES += "range: 0.000, 1372.000, 1\n -0.2E-01\n 0.5E-01\n"
EXPONENTIAL = "exponential:\n a0 =  0.1E+00\n a1 = -0.1E-03\n a2 =  0.1E+03\n"


@pytest.mark.parametrize("strategy", [None, "staged", "serial", "fold"])
def test_one_range_of_a_thermocouple_is_a_polynomial(save, strategy):
    cold = rnnir.compile(save(RANGES + EXPONENTIAL), (-270, 0), strategy=strategy)
    assert cold([-100, 0]) == pytest.approx([-3.8, 0], abs=1e-9)
    assert rnnir.compile(save(RANGES), (0, 700), strategy=strategy)(100) == pytest.approx(4.98)


@pytest.mark.parametrize("domain", [None, (-270, 1), (100, 200)])
def test_a_range_with_an_exponential_term_is_refused(save, domain):
    with pytest.raises(InputError, match=r"line 8: .* exponential term"):
        read_source(save(RANGES + EXPONENTIAL), domain)


@pytest.mark.parametrize(
    "pair", [(0, 0.5), [0, "1/2"], np.array([0, 0.5], "f"), (0, F(1, 2)), ir.Interval(0, 0.5)]
)
def test_the_ir_takes_a_pair_for_an_interval(pair):
    builder = ir.Builder([ir.Input("x", pair)])
    (level,) = builder.block("filter", "decay", "level")
    level.update(level / 2 + builder.inputs[0])
    graph = builder.finish([level, 1])
    assert graph.domain == (ir.Interval(ir.Q(0), ir.Q(1, 2)),) == ir.parse(str(graph)).domain
    assert rnnir.Network(graph)(0.5, steps=1).tolist() == [0.25, 1]
    assert ir.Promise(pair, None, 0.5, None).span == graph.domain[0]


@pytest.mark.parametrize("pair", [(1, 0), (0, 1, 2), "01", 1, (0, np.nan), (0, "a"), {0, 1}])
def test_the_ir_refuses_what_is_no_interval(pair):
    with pytest.raises(InputError, match=r"reversed|pair of ends|not a finite"):
        ir.Input("x", pair)


def test_a_product_of_neurons_is_refused():
    a, b = ir.Builder([]).block("pair", "test", "a b")
    for write in [lambda: a * b, lambda: a / b, lambda: a**2, lambda: 1 / a, lambda: 2**a]:
        with pytest.raises(InputError, match="not affine"):
            write()
