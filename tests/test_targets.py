"""Every kind of target against independent values, and through its text."""

from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import flint
import mpmath
import numpy as np
import pytest

import rnnir
from rnnir import ir, paper
from rnnir.frontend.text.expressions import parse
from rnnir.frontend.text.functions import ARITIES, as_function
from rnnir.ir import Interval, Polynomial, Q
from rnnir.ir.targets.base import kinds

FORMATS = Path(__file__).parent / "formats"
MP = mpmath.MPContext()
MP.prec = 400
REFERENCE = {
    "abs": abs,
    "max": max,
    "min": min,
    "pow": MP.power,
    "exp2": lambda x: 2**x,
    "exp10": lambda x: 10**x,
    "log2": lambda x: MP.log(x, 2),
}


def function(text):
    return as_function(parse(text, is_function=True).root)


def precise(value):
    return MP.mpf(int(value.numerator)) / int(value.denominator)


def holds(ball, value):
    return abs(precise(Q(str(ball.mid().fmpq()))) - value) <= float(ball.rad()) * 1.001 + 1e-60


@pytest.mark.parametrize("name", [name for name, arity in ARITIES.items() if arity])
def test_values_ranges_and_series_agree_with_mpmath(name):
    shift, reference = int(name == "acosh"), REFERENCE.get(name) or getattr(MP, name)
    f = function(f"{name}(x + {shift}{', 1 - x/3' * (ARITIES[name] - 1)})")

    def exact(x):
        return reference(*[x + shift, 1 - x / 3][: ARITIES[name]])

    x, side = Q(3, 7), Interval(Q(42, 100), Q(43, 100))
    assert abs(precise(f.value_at({"x": x})) - exact(precise(x))) < 1e-60
    enclosure = f.range_on({"x": side})
    assert precise(enclosure.lo) <= exact(precise(x)) <= precise(enclosure.hi)
    assert enclosure.radius < 0.1
    expected = MP.taylor(exact, precise(x), 3)
    for box, radius in ((Interval.point(x), 1e-60), (side, 1000)):
        series = f.taylor(box, 14)
        assert all(map(holds, series, expected)) and all(c.is_finite() for c in series)
        assert series[3].rad() < radius


@pytest.mark.parametrize("text", ["abs(x)", "sqrt(x)", "1/x", "sign(x)", "floor(x)", "max(x, 0)"])
def test_no_series_is_claimed_where_a_function_is_not_smooth(text):
    for side in (Interval(Q(-1, 8), Q(1, 8)), Interval(Q(0), Q(1, 8)), Interval.point(Q(0))):
        assert not any(c.is_finite() for c in function(text).taylor(side, 3))


@pytest.mark.parametrize(
    ("text", "x", "value"),
    [
        ("(1 - cos(x))/x^2", 1e-200, 0.5),
        ("sqrt(x^2/9 - 1)", 3, 0),
        ("sqrt(sin(pi*x))", 1, 0),
        ("acos(x/3)", 3, 0),
        ("(x/3 - 1)^2", 3, 0),
        ("cbrt(x)", -8, -2),
        ("x^3", -2, -8),
        ("sqrt(x)", -1e-300, np.nan),
        ("x^0.5", -1, np.nan),
        ("atan(1/x)", 0, np.nan),
        ("sin(exp(exp(x)))", 100, np.nan),
    ],
)
def test_values_at_awkward_points(text, x, value):
    np.testing.assert_equal(float(function(text).ball_at({"x": Q(x)})), value)


def test_a_range_reaches_the_end_of_a_root_s_domain():
    for text in ("sqrt(x)", "x^(1/3)", "x^2"):
        enclosure = function(text).range_on({"x": Interval(Q(0), Q(1, 1000))})
        assert 0 in enclosure and enclosure.magnitude < 0.11


def test_the_user_s_flint_context_neither_matters_nor_changes():
    def work(_):
        taylor = function("exp(x)").taylor(Interval.point(Q(1, 3)), 12)
        return str(rnnir.compile("sqrt(2)*x^2").graph), [c.mid().man_exp() for c in taylor]

    with pytest.warns(UserWarning, match="40 digits"):
        expected, saved = work(0), (flint.ctx.prec, flint.ctx.cap)
        flint.ctx.prec, flint.ctx.cap = 7, 2
        try:
            with ThreadPoolExecutor(4) as pool:
                assert all(result == expected for result in pool.map(work, range(12)))
            assert (flint.ctx.prec, flint.ctx.cap) == (7, 2)
        finally:
            flint.ctx.prec, flint.ctx.cap = saved


def test_a_fit_keeps_its_function_through_passes_and_files(tmp_path):
    net = rnnir.approximate("log(1+t)*cos(2t)", {"t": (0.1, 1)}, 1e-3).optimize()
    fit = net.graph.fit
    assert (fit.name, fit.tolerance, fit.error) == ("log(1+t)*cos(2t)", 1e-3, net.fit_error)
    assert float(fit.function.value_at({"$0": Q(1)})) == pytest.approx(np.log(2) * np.cos(2))
    for name, write in (("f.rnnir", net.save), ("f.json", net.export)):
        write(tmp_path / name)
        assert rnnir.load(tmp_path / name).graph.fit == fit

    def cosine(x):
        return np.cos(x)

    cosine.__name__ = "cos(x)"
    rnnir.approximate(cosine, tol=0.1).save(tmp_path / "f.rnnir")
    assert rnnir.load(tmp_path / "f.rnnir").graph.fit.function is None


@pytest.mark.parametrize(
    ("file", "name", "tolerance", "at_a_half"),
    [
        ("v1-fit.rnnir", "exp(t)", 0.01, np.exp(0.5)),
        ("v2-fit-export.json", "exp(t)", 0.01, np.exp(0.5)),
        ("v2-fit.rnnir", "abs(x)", 0.01, 0.5),
        ("v1-fit-callable.rnnir", "sin(x)", 0.1, None),  # a cosine under that name
        ("v1-fit-combined.rnnir", "exp(t)", None, None),
    ],
)
def test_a_fit_in_an_old_file_becomes_the_typed_field(file, name, tolerance, at_a_half):
    graph = rnnir.load(FORMATS / file).graph
    assert (graph.fit.name, graph.fit.tolerance) == (name, tolerance)
    assert repr(graph.fit.error) in (FORMATS / file).read_text()
    assert not any("fit" in key or key == "function" for key, _ in graph.attributes)
    f = graph.fit.function
    assert (f and float(f.value_at({"$0": Q(1, 2)}))) == pytest.approx(at_a_half)
    assert ir.parse(str(graph)) == graph


@pytest.fixture(scope="module")
def composed():
    inner = rnnir.compile("2x^2 - 1")
    return paper.compose(rnnir.compile(rnnir.Piecewise([-1, 0, 1], ["-x", "x^2"])), inner)


def test_a_composition_is_kept_written_and_read(composed, tmp_path):
    target = composed.graph.contract.promises[0].target
    assert target.value_at({"$0": Q(1, 3)}) == Fraction(7, 9)
    assert target.value_at({"$0": Q(9, 10)}) == Fraction(31, 50) ** 2
    assert composed.polynomial is None and ir.parse(str(composed.graph)) == composed.graph
    assert str(target.rename({"$0": "x"})).endswith("in [0, 1]; u1 = -1 + 2*x^2")
    composed.export(tmp_path / "c.tex")
    assert r"$u_{1} = -1 + 2\,x^{2}$" in (tmp_path / "c.tex").read_text()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("composition 2", "composition 3"),
        ("composition 2", "composition 0"),
        ("step $0", "step $1"),
        ("step $0", "step 1"),
        ("step $0", "step"),
        ("step 0 in [-1, 1]", "step 0 in [1, -1]"),
        ("composition 2", "function $0 sin:2"),
        ("composition 2", "function $0 $0"),
        ("composition 2", "function sum:0"),
        ("composition 2", "function $0 eval:1"),
    ],
)
def test_a_malformed_target_is_refused(composed, old, new):
    assert old in str(composed.graph)
    with pytest.raises(rnnir.InputError):
        ir.parse(str(composed.graph).replace(old, new))


def test_a_long_chain_of_several_variables_keeps_a_short_target():
    box = {"x": (-1, 1), "y": (-1, 1)}
    halves = [rnnir.compile(p, strategy="fold") for p in ("x^4 - x^2", "x^3 - x")]
    mix = paper.map_input(paper.parallel(*halves), [[0.5, 0.5], [0.5, -0.5]], [*box.values()])
    first, _ = paper.chain([mix] * 16).graph.contract.promises
    x, y = MP.mpf(1) / 4, MP.mpf(1) / 2
    for _ in range(16):
        u, v = (x + y) / 2, (x - y) / 2
        x, y = u**4 - u**2, v**3 - v
    assert abs(precise(first.target.value_at({"$0": Q(1, 4), "$1": Q(1, 2)})) - x) < 1e-100 * abs(x)
    assert len(first.target.steps) <= 32


def test_the_kinds_are_found_without_a_list():
    assert kinds().keys() >= {"target", "piece", "function", "composition"}


def test_monomials_are_put_into_a_monomial():
    outer = Polynomial({(("a", 2), ("b", 3), ("c", 1)): Q(-1, 3)})
    values = {
        "a": Polynomial({(("x", 1), ("y", 2)): Q(3)}),
        "b": Polynomial({(("y", 1),): Q(-1, 2)}),
        "c": Polynomial.constant(Q(5)),
    }
    assert outer.substitute(values) == Polynomial({(("x", 2), ("y", 7)): Q(15, 8)})


@pytest.mark.parametrize("x", ["0", "-3", "5/1024", "-7/24", "2/3"])
def test_a_dense_polynomial_has_its_exact_value(x):
    coefficients = [Q((-1) ** n * n, n % 7 + 1) for n in range(40)]
    wanted = sum(c * Q(x) ** n for n, c in enumerate(coefficients))
    assert Polynomial.from_coefficients(coefficients).value_at({"x": Q(x)}) == wanted
