"""What other tools print is read or refused with its cause, and no guess is silent."""

import re
import warnings
from fractions import Fraction as F

import pytest

from rnnir.frontend import read_number, read_points, read_source
from rnnir.ir import InputError

CUBIC = (2, F(-3, 4), 0, F(1, 8))


@pytest.fixture
def save(tmp_path):
    def write(contents):
        (path := tmp_path / "pasted.txt").write_text(contents, encoding="utf-8")
        return path

    return write


PASTED = [
    "2 + x * (-0.75 + x * x * 0.125)",
    "2 + _x_ * (-3b-2 + _x_^2 * 1b-3)",
    "1b1 - 3b-2*x + 1b-3*x^0x3p0",
    "2.f - 7.5e-1f*x + 0x1p-3f*powf(x, 3.0f);",
    "static const float c[4] = {2.0f, -.75F, 0, 0x1p-3f};",
    "const double C[] PROGMEM =\n{\n  2.0L,\n  -0.75,\n  0,\n  0.125,\n};",
    "constexpr std::array<double, 4> c = {2, -0.75, 0, 0.125};",
    "const C: [f64; 4] = [2.0, -0.75, 0.0, 0.125];",
    "[|2, -3b-2, 0, 1b-3|]",
]
FILES = [
    "# by Sollya\n\np(t) = 2 - 0.75 t +\n    0.125 t^3  # good to 1e-3\n",
    "/* a fit\n * of 2024 */\n2.0f - 0.75f*x /* slope */ + 0.125f*x*x*x\n",
    "#pragma once\n#include <math.h>\nfloat c[] = { /* x^0 */ 2,// x^1\n-0.75, 0, 0.125 };\n",
    "2.0f,  // constant\n-0.75f,  // x^1\n0.0f,  // x^2\n0.125f,  // x^3\n",
    "2.0, /* 1 */\n-0.75, /* x */\n0.0, /* x*x */\n0.125 /* x*x*x */\n",
    "2 - 0.75*x + 0.125*x^3 % from the fit\n",
    "c = {2, -3/4, 0, 1/8}\n",
    '"# A note"," and its rest"\n"power","coefficient"\n0,2\n"% checked",\n1,-0.75\n3,0.125\n',
    "# y = a + b*x + c*x^2 + d*x^3, from lowest to highest, R^2 = 0.99\n2\n-0.75\n0\n0.125\n",
    "# from polyfit, odd terms too\npower,coefficient\n3,0.125\n1,-0.75\n0,2\n",
]


@pytest.mark.parametrize("text", PASTED + FILES)
def test_what_a_tool_prints_is_read(save, text):
    for source in [save(text), text][: 1 + (text in PASTED)]:
        read = read_source(source)
        assert (read.polynomials[0].coefficients, read.notes) == (CUBIC, ())


def test_an_expression_in_a_file_may_use_the_domains_names(save):
    source = read_source(save("x2*y + 1\n"), {"x2": (0, 1), "y": (0, 1)})
    assert source.polynomials[0].value_at({"x2": 3, "y": 5}) == 16


@pytest.mark.parametrize(
    ("text", "domain", "value", "note"),
    [
        ("1.0f + 2", None, 5, "f was read as a variable"),
        ("1b-1", None, 2, "b was read as a variable"),
        ("0.5f^2 + 1.5f", None, 9, "f was read as a variable"),
        ("1.5f + x", {"f": (0, 1), "x": (0, 1)}, 7.5, "f was read as a variable"),
        ("3b-1 + x", {"b": (0, 1), "x": (0, 1)}, 11, "b was read as a variable"),
        ("p(f) = 1.5f", None, 4.5, "f was read as a variable"),
        ("0.5f*t", None, 1.5, "0.5f was read as one number"),
        ("1 + t*3b-1", None, 5.5, "3b-1 was read as one number"),
        (["3b-1", "5b-1"], None, 8, "b was read as a variable"),
    ],
)
def test_a_letter_that_could_be_a_variable_gets_a_note(text, domain, value, note):
    source = read_source(text, domain)
    assert source.polynomials[0].value_at(dict.fromkeys(source.variables, 3)) == value
    assert note in source.notes[0]


@pytest.mark.parametrize("text", ["3b-1 + a", "2b-1 + x", "x + 2.5L", "-1.5f", ["1.0f", "0.5f"]])
def test_a_letter_that_the_text_leaves_open_is_refused(text):
    with pytest.raises(InputError, match=r"ambiguous: write \* before"):
        read_source(text)


@pytest.mark.parametrize("text", ["3b-1a", "x + 2f", "x + 1.5f^2", "x + 3b+1", "x + 3b-1.5"])
def test_a_letter_that_ends_no_numeral_stays_a_variable(text):
    with pytest.raises(InputError, match="several variables"):
        read_source(text)


def test_lettered_numerals_are_exact_and_limited():
    assert [*map(read_number, ["0.1f", "-5b-3", "3b4"])] == [F(1, 10), F(-5, 8), 48]
    with pytest.raises(InputError, match="limit"):
        read_number("1b99999999999")


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ("double p(double t) {\n  double s = 3;\n  return s * t + 1;\n}\n", "line 3 is program"),
        ("def p(t):\n    return 3*t + 1\n", "line 1 is program code"),
        ("float a[] = {1, 2};\nfloat b[] = {3, 4};\n", "2 arrays"),
        ("a = [1, 2]\nb = [3, 4]\n", "2 arrays"),
        ("float a[2][2] = {{1, 2}, {3, 4}};\n", "more than a flat array"),
        ("int n = 2;\nfloat a[] = {1, 2};\n", "more than a flat array"),
        ("float a[3] = {1, 2};\n", "declared with 3 entries, but has 2"),
        ("float a[] = {\n#if FAST\n1,\n#else\n2,\n#endif\n3};\n", "preprocessor"),
        ("c =\n\n   1.0e-02 *\n\n    0.5000\n    1.2500\n", "line 3 is part of MATLAB's display"),
        ("c =\n  Columns 1 through 2\n  1.5  2.5\n  Column 3\n  3.5\n", "line 2 .* MATLAB"),
        ("   3     2\n4 x + 1 x - 2 x + 7\n", "line 1 .* poly1d"),
        ("const float c[] = {1, 1/2};\n", "'1/2' is an integer division"),
        ("std::array<int, 2> c = {010, 1};\n", "'010' .* octal"),
        ("int16_t c[] = {0x4000, 0xC000};\n", "'0x4000' .* hexadecimal"),
        ("std::array<double, 2> c{1.0, 0.5};\n", "without ="),
        ("poly1d([ 2., -3.,  5.])\n", "poly1d: .* highest-first"),
        ("1 + sin(x) * x\n", "not a polynomial"),
        ("x^2 +\n", "must stand here"),
        ("p = x^2 + 1\nq = x + 2\n", "equation"),
        ("x\n-1\n-pi\n", "line 3"),
        ("x^2,1\nx^2,3\n", "repeats the power"),
        ("c\nabout -2\n3\n", "line 2"),
        ('3\n4\n""\n', "line 3 has an empty cell"),
    ],
)
def test_anything_else_is_refused_with_its_cause(save, contents, cause):
    with pytest.raises(InputError, match=cause):
        read_source(save(contents))


def test_several_lines_are_one_expression(save):
    source = read_source(save("x^2 + 1\n- x + 2  // 2nd half\n"))
    assert source.polynomials[0].coefficients == (3, -1, 1)
    assert "read as one expression" in source.notes[0]


def test_a_hint_that_the_order_follows_gets_no_note(save):
    path = save("# polyfit: highest to lowest\n4  # x^2\n-1  # x^1\n3  # x^0\n")
    source = read_source(path, order="highest-first")
    assert (source.polynomials[0].coefficients, source.notes) == ((3, -1, 4), ())


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    ("contents", "variables", "expected", "note"),
    [
        ("0\n0.5\n1.0\n", "x", [0, 0.5, 1], "line 1 .* pandas"),
        ("0,1\n3,0.5\n4,1.0\n", "xy", [0, 1, 3, 0.5, 4, 1], "line 1 .* pandas"),
        ("x,y\n1,2\n,\n3,4\n", "xy", [1, 2, 3, 4], "line 3 has only empty cells"),
        ("x,y\n1,2\n,\n", "xy", [1, 2], "line 3 has only empty cells"),
        ("x,y\n,\n1,2\n", "xy", [1, 2], "line 2 has only empty cells"),
        ('x;y\n"";""\n1;2\n', "xy", [1, 2], "line 2 has only empty cells"),
        ("x\ty\n1\t2\n\t\n3\t4\n", "xy", [1, 2, 3, 4], "line 3 has only empty cells"),
        ("0.0\n0.5\n1.0\n", "x", [0, 0.5, 1], None),
        ("0\n0.5\n1\n", "x", [0, 0.5, 1], None),
        ("0\n", "x", [0], None),
        ("x\n0\n0.5\n", "x", [0, 0.5], None),
        (",\nx,y\n1,2\n\n", "xy", [1, 2], None),
    ],
)
def test_a_row_of_points_in_doubt_gets_a_note(save, contents, variables, expected, note, exact):
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert read_points(save(contents), list(variables), exact).ravel().tolist() == expected
    assert [bool(note and re.search(note, str(w.message))) for w in caught] == [True] * bool(note)


@pytest.mark.parametrize(
    "contents",
    [
        'load\n""\n1.5\n2\n',
        "load;\n;\n1.5;\n",
        "load\nroughly 7\n1.5\n",
        "load (N)\nbelow 7 or so\nunknown\n1.5\n",
        "Run of May\nless than -7\n1.5\n",
        '1.5\n""\n',
    ],
)
def test_no_row_of_points_is_dropped(save, contents):
    with pytest.raises(InputError, match="line 2"):
        read_points(save(contents), ["x"], exact=False)


def test_sympy_objects_that_are_no_polynomial():
    sympy = pytest.importorskip("sympy")
    x, f = sympy.Symbol("x"), sympy.Function("f")
    for source in [
        *[f(x), f(x) + 1, [f(x), x], f, f(2), f(x).diff(x), sympy.Function("exp")(1)],
        *[sympy.Piecewise((x, x > 0), (0, True)), sympy.Integral(x, x), sympy.Eq(x, 1), x > 0],
        *[sympy.IndexedBase("a")[0] * x, sympy.Lambda(x, x), sympy.true, sympy.zoo * x],
        *[sympy.Interval(0, 1), sympy.MatrixSymbol("A", 2, 2), sympy.Sum(x, (x, 0, 2))],
    ]:
        with pytest.raises(InputError):
            read_source(source)
    for source in [sympy.Derivative(x**3, x), 1 + sympy.Sum(x, (x, 0, 2))]:
        with pytest.raises(InputError, match=r"call \.doit\(\)"):
            read_source(source)
