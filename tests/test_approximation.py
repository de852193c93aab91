"""rnnir.approximate meets its tolerance on fresh points, or says how close it came."""

import math
import re

import mpmath
import numpy as np
import pytest
from numpy.polynomial import Chebyshev
from scipy import special

import rnnir
from rnnir.frontend.text.expressions import parse
from rnnir.frontend.text.functions import ARITIES, as_function


def fresh_points(lo, hi):
    return np.append(np.random.default_rng(0).uniform(lo, hi, 2000), [lo, hi, (lo + hi) / 2])


def wave(x):
    return np.log(1 + x) * np.cos(2 * x)


def sinc(x):
    return np.sinc(x / np.pi)


@pytest.mark.parametrize(
    ("f", "reference", "domain", "tol", "options"),
    [
        ("sin(x)/x", sinc, (-1, 1), 1e-12, {}),
        (lambda x: np.sin(x) / x, sinc, (-1, 1), 1e-12, {}),
        (lambda x: math.sin(x) / x, sinc, (-2, 2), 1e-12, {}),
        ("(1 - cos(x))/x^2", lambda x: sinc(x / 2) ** 2 / 2, (-1, 2), 1e-12, {}),
        ("x ln(x)", lambda x: special.xlogy(x, x), (0, 1), 1e-3, {}),
        ("|x|", np.abs, (-1, 1), 2e-2, {}),
        (r"\frac{1}{1+25t^2}", lambda x: 1 / (1 + 25 * x**2), (-1, 1), 1e-5, {}),
        ("sin(x)", np.sin, (1e6, 1e6 + 1), 1e-8, {}),
        (mpmath.exp, np.exp, (0, 1), 1e-10, {}),
        (lambda x: x if x > 0 else 0.0, lambda x: np.maximum(x, 0), (-1, 1), 3e-2, {}),
        (lambda x: 3, lambda x: 3 + 0 * x, (-1, 1), 1e-12, {}),
        ("e^x", np.exp, (-1, 1), 1e-4, {"dtype": "float32"}),
        ("e^x", np.exp, (-1, 1), 1e-9, {"strategy": "subdivision"}),
        ("e^x", np.exp, (-1, 1), 1e-6, {"strategy": "paper", "passes": "none", "rescale": False}),
    ],
)
def test_the_network_meets_the_tolerance(f, reference, domain, tol, options):
    net = rnnir.approximate(f, domain, tol, **options)
    x = fresh_points(*domain)
    assert np.abs(net(x) - reference(x)).max() <= tol
    assert net.fit_error <= tol
    assert net.strategy == options.get("strategy", "staged")


def test_the_exported_arrays_stay_within_the_tolerance():
    net = rnnir.approximate("log(1+x)*cos(2x)", (0.1, 4), 1e-9)
    w, x = net.to_dense(), np.linspace(0.1, 4, 101)
    h = np.maximum(w.A_x @ x[None] + w.b_h[:, None], 0)
    for t in range(1, 2501):
        h = np.maximum(w.A_h @ h + w.b_h[:, None], 0)
        if t >= 1500:
            assert np.abs(w.A_o @ h + w.b_o - wave(x)).max() <= 1e-9


@pytest.mark.parametrize(("f", "domain", "tol"), [(wave, (0.1, 4), 1e-9), (np.cos, (-9, 9), 1e-6)])
def test_the_degree_is_the_least_and_the_fit_error_is_right(f, domain, tol):
    x = np.linspace(*domain, 20001)
    errors = [np.abs(Chebyshev.interpolate(f, n, domain)(x) - f(x)).max() for n in range(40)]
    least = next(n for n, error in enumerate(errors) if error <= tol)
    net = rnnir.approximate(f, domain, tol)
    assert net.polynomial.degree == least
    assert net.fit_error == pytest.approx(errors[least], rel=1e-3)


@pytest.mark.parametrize(("kink", "tol"), [(0.02, 5e-3), (0.3, 1e-2), (-0.71, 4e-3)])
def test_the_degree_is_the_least_where_the_error_rises_and_falls(kink, tol):
    x = np.append(np.linspace(-1, 1, 4001), kink)

    def error(degree):
        return np.abs(Chebyshev.interpolate(lambda u: abs(u - kink), degree)(x) - abs(x - kink))

    least = next(n for n in range(200) if error(n).max() * (1 + 1 / 64) <= tol)
    assert rnnir.approximate(f"abs(x - {kink})", tol=tol).polynomial.degree == least


def test_the_fit_leaves_room_for_rounding():
    alone = rnnir.approximate(np.exp, tol=1e-4, dtype="float32")
    tol = 1.02 * alone.fit_error
    assert rnnir.approximate(np.exp, tol=tol).polynomial.degree == alone.polynomial.degree
    tight = rnnir.approximate(np.exp, tol=tol, dtype="float32")
    assert tight.polynomial.degree > alone.polynomial.degree


def test_a_symmetric_function_gets_a_symmetric_polynomial():
    assert not any(rnnir.approximate("cos(3x)", tol=1e-9).polynomial.coefficients[1::2])


@pytest.mark.parametrize(
    ("f", "tol", "at_least", "at_most"),
    [
        ("abs(x)", 1e-12, 1e-4, 1e-3),
        ("sqrt(1+x)", 1e-12, 1e-4, 1e-3),
        ("1/x", 1e-3, 1e9, math.inf),
        (lambda x: 1 / x, 1e-3, 1e3, math.inf),
        ("sign(x - 0.3)", 0.1, 0.9, 2),
        ("exp(x)", 1e-18, 1e-16, 1e-14),
        ("exp(x)", 2e-15, 2e-15, 1e-13),
        # Each of these hides between the points of any affordable grid.
        ("exp(-1e18 (x - 0.3)^2)", 1e-3, 0.5, 2),
        ("x + 1e-13/(x - 0.3)", 1e-3, 1, math.inf),
        ("x + 1e-13 tan(2x)", 1e-3, 1, math.inf),
        ("tanh(1e10(x - 0.3)) - tanh(1e10(x - 0.30000001))", 1e-3, 1, 3),
        ("sin(2x)^(10^16)", 1e-3, 0.5, 2),
        (lambda x: np.exp(-1e10 * (x - 0.3) ** 2), 1e-3, 0.1, 2),
    ],
)
def test_an_unreachable_tolerance_gives_the_best_accuracy(f, tol, at_least, at_most):
    with pytest.raises(rnnir.InputError, match="best accuracy reached") as caught:
        rnnir.approximate(f, tol=tol)
    assert at_least <= float(re.search(r"reached is (\S+),", str(caught.value))[1]) <= at_most


@pytest.mark.parametrize(
    ("f", "options", "message"),
    [
        ("sin(x)", {"tol": 1e-9, "dtype": "float32"}, "rounding floor"),
        ("log(x)", {}, "no finite real value.*x = -1"),
        (np.sqrt, {}, "no finite real value"),
        (math.log, {}, "no finite real value"),
        (lambda x: np.exp(1j * x), {}, "no finite real value"),
        ("sqrt((x - 0.3)^2 - 1e-18)", {"domain": (0, 1), "tol": 0.1}, "no finite real value"),
        ("exp(exp(exp(x + 100)))", {}, "no finite real value"),
        (lambda x: None, {}, "does not give one number"),
        (lambda x, y: x, {}, "does not give one number"),
        (3, {}, "text.*or a callable"),
        ("sin(x y)", {}, "one variable"),
        ("sin(t)", {"domain": {"x": (0, 1)}}, "one variable"),
        *[
            (text, {}, r"write sin\(\.\.\.\)")
            for text in ["sin 2x", r"\sin 2\pi x", "sin 2*x", r"\sin \pi*x", r"\sin 2\sqrt{x}"]
        ],
        *[
            (text, {}, r"ambiguous.*\^\(")
            for text in ["e^2(x+1)", "2^2x", "10^0.1x", "-e^-2x", "e^2 x", r"e^2\pi x"]
        ],
        *[(f, {"domain": (0, 710)}, "overflows float64") for f in ["exp(x)", np.exp, math.exp]],
        ("exp(x)", {"tol": 1e-15}, "rounding floor.*Loosen the tolerance$"),
        ("exp(x)", {"tol": 1e-9, "dtype": "float32"}, "or use float64$"),
        ("sin(x)", {"domain": (1000, 1001), "tol": 1e-15}, "rounding floor"),
        ("sin(x)", {"domain": (1e9, 1e9 + 1), "tol": 1e-10}, "rounding floor"),
        ("abs(x - 1000.3)", {"domain": (1000, 1001)}, "kinks"),
        ("e^2x", {}, r"e\^\(2\*x\)"),
        ("sin^-1(x)", {}, "character"),
        ("x", {"tol": 0}, "positive"),
        ("x", {"tol": math.nan}, "nan"),
        ("x", {"domain": (1, 0)}, "reversed"),
        ("x", {"domain": (0, "1e400")}, "too wide"),
        ("x", {"strategy": "best"}, "unknown strategy"),
    ],
)
def test_refusals(f, options, message):
    with pytest.raises(rnnir.InputError, match=message):
        rnnir.approximate(f, **options)


def test_the_fit_survives_save_load_and_optimize(tmp_path):
    net = rnnir.approximate("sin(t)", ("-pi", "pi"), "1e-6")
    net.save(tmp_path / "sine.rnnir")
    again = rnnir.load(tmp_path / "sine.rnnir").optimize()
    assert 0 < again.fit_error == net.fit_error <= 1e-6
    assert (again.graph.fit.name, again.variables) == ("sin(t)", ("t",))
    assert abs(again(math.pi)) <= 1e-6


def test_a_sympy_expression():
    sympy = pytest.importorskip("sympy")
    t = sympy.Symbol("t")
    net = rnnir.approximate(sympy.exp(-t) * sympy.pi, {t: (0, 2)}, 1e-9)
    assert net(1) == pytest.approx(math.pi / math.e, abs=1e-9)
    with pytest.raises(rnnir.InputError, match=r"O\(\.\.\.\).*removeO\(\)"):
        rnnir.compile(sympy.series(sympy.exp(t), t, 0, 3))


def test_every_function_has_its_usual_value():
    x = 0.375
    reciprocals = {"cot": "tan", "sec": "cos", "csc": "sin", "coth": "tanh", "sech": "cosh"}
    known = {f"{name}(x)": 1 / getattr(math, other)(x) for name, other in reciprocals.items()}
    known |= {"abs(-x)": x, "sign(-x)": -1, "sigmoid(x)": special.expit(x), "cbrt(-8)": -2}
    known |= {"max(x, 2)": 2, "min(x, 2)": x, "pow(2, x)": 2**x, "pi": math.pi, "e": math.e}
    known |= {"acosh(1+x)": math.acosh(1 + x), "exp10(x)": 10**x, "expf(x)": math.exp(x)}
    known |= {"atan2(x, -2)": math.atan2(x, -2), "hypot(x, 2)": math.hypot(x, 2)}
    spelled_out = {text.partition("(")[0] for text in known}
    known |= {f"{name}(x)": getattr(math, name)(x) for name in ARITIES.keys() - spelled_out}
    known |= {
        r"\sin^2 x + \cos^2(x)": 1,
        "ArcTan[x] E^-x^2": math.atan(x) * math.exp(-(x**2)),
        r"np.exp(x) \sqrt{2\pi} \log_{10}(x)": math.exp(x) * math.tau**0.5 * math.log10(x),
        "2|x - |x - 1||": 0.5,
        "sin x cos x": math.sin(x) * math.cos(x),
        r"e^x\sin x \cdot \cos x": math.exp(x) * math.sin(x) * math.cos(x),
        "2^3^2 x + 10⁻¹x + e^{2}x + x^2(x+1)": (512.1 + math.e**2) * x + x**2 * (x + 1),
    }
    for text, expected in known.items():
        value = as_function(parse(text, is_function=True).root).ball_at({"x": rnnir.ir.Q(x)})
        assert float(value) == pytest.approx(expected, rel=1e-14), text
