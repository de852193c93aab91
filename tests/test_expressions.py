"""Typed expressions: each spelling gives the right polynomial, or a refusal that helps."""

import math
import re
from fractions import Fraction as F

import pytest
from hypothesis import example, given, settings, strategies as st

from rnnir.frontend import read_source
from rnnir.ir import InputError, Polynomial, Q

BOX = dict.fromkeys("xyz", (0, 1))


def coefficients(text, **options):
    (polynomial,) = read_source(text, **options).polynomials
    return list(polynomial.coefficients)


@pytest.mark.parametrize(
    ("expected", "spellings"),
    [
        ([3, 0, -1], ["-x^2+3", "3 − x²", "3 + -x**2", "-(x)^2+3", "3 - x*x", "3-xx"]),
        (
            [1, 0, 3],
            [
                "3*x**2+1",
                "3 x.^2 + 1",
                "3.*x.*x+1;",
                "3X^2+1",
                "p(t) = 3t^2 + 1",
                "y = 3x^2 + 1",
                "p[t_] := 3 t^2 + 1",
                "p = @(t) 3*t.^2 + 1;",
                "lambda t: 3*t**2 + 1",
                "3*pow(x, 2) + 1",
                "3*np.power(x, 2) + 1",
                "3 Power[x, 2] + 1",
                "3.0_dp*x**2 &\n  & + 1._8",
                "3*x^2 ...\n + 1",
                "3.`20. x^2 + 1.`",
                "３𝑥² ＋ １",
                "\ufeff3×x²\u200b+1\n",
                r"$P_{2}\left(\theta\right) = 3\cdot\theta^{2} + 1$",
                r"\[ 3\,x_{1}^2 + 1 \]",
                "3x₁² + x_1^0",
                "3[x^2 + {1/3}]",
                "3temp^2 + 1",
                "3x^(4/2) + 1",
            ],
        ),
        ([0, 4, 1], ["x(x+4)", "x (x + 4)", "(x+4)x"]),
        ([-1, 0, 1], ["(x+1)(x-1)"]),
        ([2, 6, 6, 2], ["2(x+1)^3", "2(x+1)³"]),
        ([0, 0, F(1, 4)], ["x^2/4", "x²÷4", r"\frac14x^2", r"\dfrac{x^2}4", "2^-2x^2", "1/4*x^2"]),
        (
            [0, F(1, 1000)],
            ["1e-3x", "1.0D-03*x", "1.*^-3 x", "10⁻³x", r"1\times10^{-3}x", ".001x", "x/1_000"],
        ),
        ([-5, 0, 2], ["2x²−5", "2·x²\u00a0–\u202f5", "2x^2 + 0x - 5", "0x^3+2x^2-5"]),
        ([1, F(3, 4)], ["¾x + 1", "0x1.8p-1*x + 1", "1¾x - x + 1"]),
        ([5, -2], ["2 * -x + +5", "--5-2x"]),
        ([1, -2, 1], [r"\left(x-1\right)^{2}", r"\bigl[x-1\bigr]^2"]),
        ([7, 3, F(1, 4)], [r"\frac{1}{4}x^{2}+3\,x+7"]),
        ([0, 512], ["2^3^2 x"]),
        ([0, F("3.1415926535898")], ["3.141_592_653_589_8*x", "3.1415926535898_real64*x"]),
        ([0, 3500], ["3.5 × 10³ x", "3.5 × 10^3 x", "35 × 100 x", "3.5 × 1000 x"]),
        ([F(1, 4)], ["1 - 0.5 - 0.25", "1-0.5-0.25"]),
        ([0, F(1, 40), F(-12, 10**13)], ["t = 2.5E-02 E - 1.2E-12 E^2"]),
        ([0], ["0", "x^3 - x^3", "[0]"]),
        ([7], ["7", "7x^0", "(7)", "[7, 0, 0]"]),
        (
            [1, 0, -2],
            [
                "[1, 0, -2]",
                "[1 0 -2]",
                "[1; 0; -2]",
                "{1, 0, −2}",
                "(1,0,-2)",
                "1, 0, -2",
                "p = [1 0 -2];",
                "array([ 1.,  0., -2.])",
                "c(1, 0, -2)",
                '["1", "0", "-4/2",]',
            ],
        ),
    ],
)
def test_spellings(expected, spellings):
    for text in spellings:
        assert coefficients(text) == expected, text
        assert read_source(text).notes == (), text


def test_a_typed_list_takes_the_stated_order():
    assert coefficients("[2, 0, -5]", order="highest-first") == [-5, 0, 2]
    with pytest.raises(InputError, match="lowest-first"):
        read_source("[2, 0, -5]", order="descending")


@pytest.mark.parametrize(
    ("text", "expected", "note"),
    [
        ("y = 8E-05x2 - 0,001x + 1,5", [F(3, 2), F(-1, 1000), F(8, 10**5)], "trend line"),
        ("y = -x3 + 2.5x\nR² = 0.99", [0, F(5, 2), 0, -1], "trend line"),
        ("f(x) = 0,5 x² − 2", [-2, 0, F(1, 2)], "trend line"),
        ("1/2 (3 x^2 - 1)", [F(-1, 2), 0, F(3, 2)], r"\(1/2\)\*"),
        ("e^2 + 1", [1, 0, 1], "Euler"),
        ("2ax", [0, 2], "one variable"),
        ("πx", [0, F("3.141592653589793238462643383279502884197")], "40 digits"),
    ],
)
def test_doubtful_text_is_read_with_a_note(text, expected, note):
    assert coefficients(text) == expected
    assert re.search(note, read_source(text).notes[0])


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("x2", ["x^2", "2*x"]),
        ("2x-3 4", ["3*4", "34"]),
        ("1,5x", ["1.5", "[1, 5]"]),
        ("1,5", ["1.5", "[1, 5]"]),
        ("y = 1,500x + 2", ["1.500", "1500"]),
        ("1/2x", ["(1/2)*x", "1/(2*x)"]),
        ("x/2(x+1)", ["(x/2)*(x+1)", "x/(2*(x+1))"]),
        ("(x+1)2", ["(x+1)*2", "(x+1)^2"]),
        ("0x1", ["0x1p0", "0*x^1"]),
        ("d^2+2d+1", ["2*d+1"]),
        ("x[0] + 1", ["x_0"]),
        ("x^2\n3x", ["x^2*3", "x^2 + 3"]),
        ("x^2\nx", ["x^2*x", "x^2 + x"]),
        (r"2\frac{1}{2}x", ["mixed number"]),
        (r"\sqrt[3]{8}x", ["x^(1/3)"]),
        ("sinx", ["sin(x)"]),
        ("1.2.3x", ["ambiguous"]),
        ("3.5 × 10−3 x + 1", ["10^-3"]),
        ("3.5 × 103 x", ["10^3"]),
        ("1 -0.5 -0.25", ["[1, -0.5, -0.25]"]),
        ("1\n-2\n-3", ["[1, -2, -3]"]),
        ("p = (1.0 -2.0 3.0)", ["[1.0, -2.0, 3.0]"]),
        *[(text, ["ambiguous", "_"]) for text in ["0.123_4*x", "1.5_x", "2_8*x", "1.5e1_0*x"]],
        ("np.poly1d([2,0,-5])", ["poly1d object", "order"]),
        ("1 + x + O(x**2)", ["removeO()"]),
        *[
            (text, ["not a polynomial", "rnnir.approximate"])
            for text in ["x^-0.5", "x^0.5", "1/√x", "sin(x)", "2^x", "√x", "|x|", "e^x"]
        ],
        ("inf*x", ["inf is not a finite number"]),
        ("NaN + x", ["NaN is not a finite number"]),
        (r"\infty x", ["not a finite number"]),
        ("1+2j", ["complex"]),
        ("sqrt(-1)x", ["not a finite real"]),
        ("x/(2-2)", ["divides by zero"]),
        ("x^2 +", ["character 6"]),
        ("(x", ["closing )"]),
        ("(x]", ["closes no bracket"]),
        ("x^2 + ...", ["every term"]),
        ("x^2 = 4", ["equation"]),
        ("x = x^2", ["equation"]),
        ("p(t) = 3x", ["parameters (t)"]),
        ("foo(x)", ["unknown function foo"]),
        (r"x \pm 1", [r"\pm"]),
        ("x!", ["exclamation mark"]),
        ("[[1, 2], [3, 4]]", ["1-D"]),
        ("[1, 2; 3, 4]", ["one row"]),
        ("__import__('os')", ["unexpected character"]),
    ],
)
def test_a_refusal_points_at_the_place_and_says_what_to_write(text, phrases):
    with pytest.raises(InputError) as caught:
        read_source(text)
    message, shown, mark = str(caught.value).split("\n")
    assert all(phrase in message for phrase in phrases), message
    position = int(re.search(r"at character (\d+)", message)[1]) - 1
    assert shown[4:] == text.replace("\n", " ")
    assert mark[4:].index("^") == position


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (" \n", "empty"),
        ("[]", "no coefficients"),
        ("[1, nan]", "entry 2.*nan"),
        ("[1,, 2]", "entry 2"),
        ("1.5\t-2.5\t-3.5", r"\[1.5, -2.5, -3.5\]"),
        ("x*y", r"several variables \(x, y\)"),
        ("xy", r"several variables \(x, y\)"),
        ("X^2 + x", "several variables"),
    ],
)
def test_other_refusals(text, message):
    with pytest.raises(InputError, match=message):
        read_source(text)


def test_the_domain_names_the_variables_and_orders_the_inputs():
    source = read_source(["2xy + x1", "y^2"], {"y": (0, 1), "x1": ("1/3", "pi"), "x": (2, 3)})
    assert source.variables == ("y", "x1", "x")
    assert (source.domain[1].lo, source.domain[1].hi) == (F(1, 3), F(math.pi))
    point = {"x": Q(3), "y": Q(5), "x1": Q(7)}
    assert [p.value_at(point) for p in source.polynomials] == [37, 25]
    with pytest.raises(InputError, match="no interval for z"):
        read_source("x + z", {"x": (0, 1)})


@pytest.mark.parametrize("name", ["x", "x2", "e", "pi", "gamma", "温度", "T (°C)", '<b>"a:b\\'])
def test_the_echo_reads_back_with_any_name(name):
    domain = {name: (0, 1)}
    source = read_source(["-1/3", "1e-30", 0, "2.5", 10**16], domain)
    assert read_source(str(source.polynomials[0]), domain) == source


def test_large_inputs_are_expanded_exactly():
    assert coefficients("(x+1)^2000") == [math.comb(2000, k) for k in range(2001)]
    assert coefficients("+".join(f"{k}.5x^{k}" for k in range(2001)))[::1000] == [
        0.5,
        1000.5,
        2000.5,
    ]
    assert coefficients("(" * 1200 + "1" + ")x+1" * 1200) == [1] * 1201
    product = read_source("(0.3x-1.7)^90 (2-x/7)^120 (x^3-x)^40").polynomials[0]
    x = F(5, 3)
    expected = (F(3, 10) * x - F(17, 10)) ** 90 * (2 - x / 7) ** 120 * (x**3 - x) ** 40
    assert product.value_at({"x": Q(x)}) == expected
    assert len(read_source("(x+y)^400", BOX).polynomials[0].terms) == 401


POINT = {"x": F(2, 3), "y": F(-5, 7), "z": F(11, 2)}
LEAVES = st.one_of(
    st.sampled_from(list(POINT.items())),
    st.decimals(0, 100, places=2).map(lambda number: (str(number), F(number))),
)


@st.composite
def combined(draw, parts):
    """A text in a random dialect, with its value at POINT."""
    (a, left), (b, right), n = draw(parts), draw(parts), draw(st.integers(0, 3))
    opener, closer = draw(st.sampled_from(["()", (r"\left(", r"\right)"), ("( ", "\u00a0)")]))
    a, b = f"{opener}+{a}{closer}", f"{opener}+{b}{closer}"
    forms = [
        *[(f"{a}{times}{b}", left * right) for times in ("*", " ", "", "·", ".*", r" \cdot ")],
        *[(f"{a}{minus}{b}", left - right) for minus in ("-", " − ", "+-")],
        *[(f"-{a}{power}", -(left**n)) for power in (f"^{n}", f"**{n}", f"^{{{n}}}", "⁰¹²³"[n])],
        (f"{a} + {b}/{n + 1}", left + right / (n + 1)),
        (rf"\frac{{{a}}}{{{n + 1}}}{b}", left / (n + 1) * right),
    ]
    return draw(st.sampled_from(forms))


@settings(max_examples=150, deadline=None)
@given(st.recursive(LEAVES, combined, max_leaves=8))
def test_random_expressions_keep_their_value(case):
    text, value = case
    (polynomial,) = read_source(text, BOX).polynomials
    assert polynomial.value_at({name: Q(x) for name, x in POINT.items()}) == value


@settings(max_examples=60, deadline=None)
@given(st.lists(st.fractions(-1000, 1000, max_denominator=1000), min_size=1, max_size=8))
def test_the_echo_reads_back(values):
    polynomial = Polynomial.from_coefficients(map(Q, values))
    assert read_source(str(polynomial)).polynomials == (polynomial,)


PIECES = [
    *"xyeEdj012359.,;:=@+-*/^()[]{}|_` \n\\$²⁻¾√π∞−'\"\0\ud800",
    *["**", "*^", "0x", "p-1", "1e9", "99", "y = ", "p(x)", "lambda ", "nan", "sin", "exp", "max"],
    *["pow", "gamma", "log", r"\frac", r"\left", r"\sqrt", r"\theta", "np.", "_dp", "₁", "array"],
]


@settings(max_examples=600, deadline=None)
@given(
    st.one_of(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), st.text(max_size=12)),
    st.sampled_from([None, BOX]),
)
@example("exp(exp(exp(99)))x", None)
def test_any_text_is_read_or_refused_by_our_own_error(text, domain):
    try:
        source = read_source(text, domain)
    except InputError as error:
        assert str(error)
    else:
        assert set(source.polynomials[0].variables) <= set(source.variables)
