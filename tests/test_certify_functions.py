"""Functions as targets. The yardstick is MPFR, which shares nothing with Arb's enclosures."""

import json
import math
from pathlib import Path

import gmpy2
import numpy as np
import pytest
from gmpy2 import mpfr
from support import grid

import rnnir
from rnnir import certify, paper
from rnnir.certifier.functions import Gap, Pieces
from rnnir.certifier.identities.work import Work
from rnnir.cli import main
from rnnir.frontend.targets import read_function
from rnnir.ir import Interval, Polynomial, Q
from rnnir.ir.number_types import FLOAT64

FORMATS = Path(__file__).parent / "formats"
EXP = rnnir.approximate("exp(x)", tol=1e-3)


def errors(net, f, xs, steps=None):
    with gmpy2.context(precision=300):
        return [abs(float(y) - f(mpfr(x))) for x, y in zip(xs, net(xs, steps), strict=True)]


def assert_true_refutation(result, net, f):
    assert result.verdict == "refuted"
    assert result.tol < result.error <= errors(net, f, [result.x], result.steps)[0]


def function(text):
    return read_function(text, ["x"]).function


@pytest.mark.parametrize(
    ("text", "f", "domain", "tol", "strategy"),
    [
        ("exp(x)", gmpy2.exp, (-1, 1), 1e-9, "staged"),
        ("sqrt(x)", gmpy2.sqrt, (0, 1), 1e-4, "fold"),
        ("abs(x - 1/3)", lambda x: abs(x - Q(1, 3)), (-1, 1), 1e-9, "fold"),
        ("sin(x)/x", lambda x: gmpy2.sin(x) / x, (-3, 4), 1e-9, "staged"),
        ("1/(e + x)", lambda x: 1 / (gmpy2.exp(1) + x), (-1, 1), 1e-9, "smallest"),
    ],
)
def test_a_fit_is_proved_against_its_function(text, f, domain, tol, strategy, tmp_path):
    net = rnnir.approximate(text, domain, tol, strategy=strategy)
    net.save(tmp_path / "f.rnnir")
    result = certify(rnnir.load(tmp_path / "f.rnnir"))
    assert result and result.against == text and str(result).endswith(f"The target is {text}")
    assert max(errors(net, f, grid(*domain, 301))) <= result.bound <= 1.2 * tol


def test_a_tolerance_that_only_the_polynomial_meets_is_refuted():
    assert_true_refutation(certify(EXP, 1e-8), EXP, gmpy2.exp)
    assert certify(EXP, 1.001 * certify(EXP).bound)
    itself = certify(EXP, target=EXP.polynomial, steps=200)
    assert itself.bound < 1e-8 and "exp" not in itself.against


def test_a_tolerance_is_decided_to_many_digits():
    net, asked = rnnir.compile("x"), {"target": "sin(x)", "domain": (0, 1)}
    worst = 1 - math.sin(1)
    assert certify(net, worst * (1 + 1e-7), **asked)
    assert_true_refutation(certify(net, worst * (1 - 1e-7), **asked), net, gmpy2.sin)


def test_sympy_is_a_function_too():
    sympy = pytest.importorskip("sympy")
    f = sympy.exp(sympy.Symbol("t"))
    assert certify(EXP, target=f).bound == certify(EXP).bound
    assert certify(rnnir.approximate(f, tol=1e-3), 1e-3).against == "exp(t)"


@pytest.mark.parametrize("file", ["v1-fit.rnnir", "v2-fit.rnnir", "v2-fit-export.json"])
def test_an_old_fit_is_proved_against_its_function(file):
    net = rnnir.load(FORMATS / file)
    result = certify(net)
    assert result.against == net.graph.fit.name and net.fit_error <= result.bound <= 0.01


def test_a_fit_with_no_formula_needs_a_target():
    blind = rnnir.approximate(np.exp, tol=1e-3)
    old = rnnir.load(FORMATS / "v1-fit-callable.rnnir")
    for net in (blind, old, paper.parallel(EXP, EXP)):
        with pytest.raises(rnnir.InputError, match="give the target"):
            certify(net, 1e-3)
    with pytest.raises(rnnir.InputError, match="callable"):
        certify(blind, target=np.exp)
    assert blind.fit_error <= certify(blind, target="e^x").bound <= 1e-3


def test_bare_arrays_are_proved_against_a_function():
    bare = rnnir.from_weights(**EXP.to_dense().to_dict(), domain=(-1, 1))
    result = certify(bare, target="exp(x)", steps=EXP.default_steps())
    assert result.method == "identities"
    assert max(errors(EXP, gmpy2.exp, grid())) <= result.bound <= 1.01 * certify(EXP).bound


def test_several_outputs_mix_functions_and_polynomials():
    net = rnnir.compile(["x^2", "x - x^3/6"])
    result = certify(net, 1e-3, target=["x^2", "sin(x)"])
    assert (result.verdict, result.output, result.against) == ("refuted", 1, "x^2, sin(x)")
    with pytest.raises(rnnir.InputError, match="only in one variable"):
        certify(net, target=["x^2", "sin(x*y)"])


def test_a_spike_that_no_sample_meets_is_found():
    result = certify(rnnir.compile("x"), 1e-6, target="x + exp(-1e24 (x - 0.3)^2)")
    assert result.verdict == "refuted" and abs(result.x - 0.3) < 1e-11


def test_a_constant_is_not_rounded():
    net, exactly = rnnir.compile("3.141592653589793*x^2"), {"dtype": "exact", "target": "pi*x^2"}
    miss = 2.38e-16
    assert miss < certify(net, steps=100, **exactly).bound < 1.02 * miss
    rate = certify(net, steps="all", **exactly)
    assert rate.ratio == 1 and rate.bound > miss
    with pytest.warns(UserWarning, match="40 digits"):
        net = rnnir.compile("pi*x")
    assert certify(net, dtype="exact", target="pi*x").bound > 1e-41


@pytest.mark.parametrize("text", ["log(x)", "sqrt(x)", "1/sin(x)", "tan(2x)", "exp(exp(exp(9x)))"])
@pytest.mark.parametrize("dtype", ["float64", "exact"])
def test_a_function_with_no_value_or_no_bound_is_never_proved(text, dtype):
    result = certify(rnnir.compile("x"), 1e6, target=text, dtype=dtype, seconds=4)
    assert not result and result.bound > 1e6


def test_a_jump_of_a_function_counts_in_full():
    step = rnnir.compile(rnnir.Piecewise([-1, 0.25, 1], ["0", "1"]))
    result = certify(step, target="floor(x/2 + 7/8)")
    assert result.bound >= 1 and not result.left_out


def test_the_boxes_take_a_function():
    net = rnnir.approximate("exp(x)", tol=1e-2, strategy="subdivision")
    asked = {"steps": net.default_steps()}
    worst = float(max(errors(net, gmpy2.exp, grid(count=2001), **asked)))
    result = certify(net, 1.05 * worst, **asked)
    assert result and result.method == "boxes" and result.bound >= worst
    assert_true_refutation(certify(net, 0.95 * worst, **asked), net, gmpy2.exp)


def test_an_exhaustive_run_gives_the_true_error_against_a_function():
    net = rnnir.approximate("log(x)", (1, 2), 1e-3, dtype="float32")
    xs = np.unique(np.linspace(1.5, 1.5001, 2000, dtype="float32"))[:-1]
    asked = {"domain": (float(xs[0]), float(xs[-1])), "exhaustive": True, "backend": "csr"}
    with gmpy2.context(precision=300):
        ys = net(xs, backend="csr").tolist()
        worst = max(abs(y - gmpy2.log(mpfr(x))) for x, y in zip(xs.tolist(), ys, strict=True))
    result = certify(net, **asked)
    assert result.checked == len(xs) and worst <= result.bound <= worst + 1e-11
    result = certify(net, 0.999 * float(worst), **asked)
    assert result.verdict == "refuted" and result.error <= worst


CASES = [
    ("atan(40x) + erf(x)", lambda x: gmpy2.atan(40 * x) + gmpy2.erf(x)),
    ("max(sin(9x), x^2)", lambda x: max(gmpy2.sin(9 * x), x * x)),
    ("cbrt(x) - sqrt(1 - x^2)", lambda x: gmpy2.cbrt(x) - gmpy2.sqrt(1 - x * x)),
    ("expm1(x) * x^-1", lambda x: gmpy2.expm1(x) / x if x else 1),
    ("(1 + sign(x - 1/4))/x^2", lambda x: (1 + gmpy2.sign(x - 0.25)) / x**2 if x else 0),
    ("atan2(0, x)", lambda x: gmpy2.atan2(0, x)),
    ("floor(3x) * exp(x)", lambda x: gmpy2.floor(3 * x) * gmpy2.exp(x)),
]


@pytest.mark.parametrize(("text", "f"), CASES)
def test_every_cell_holds_its_bound_and_the_cells_hold_every_number(text, f):
    span, generator = (Q(-1), Q(1)), np.random.default_rng(0)
    p = Polynomial.from_coefficients(map(Q, generator.normal(size=20) / 9), "$0")
    gap = Gap(function(text), p, span, FLOAT64, Work())
    pieces = Pieces(function(text), span, FLOAT64, Work())
    for cover in (gap, pieces):
        for _ in range(60):
            cover.halve()
        stand_in = p if cover is gap else pieces.target()
        cells = sorted(cover.cells, key=lambda cell: cell.span)
        after = [math.nextafter(float(cell.span[1]), 2) for cell in cells]
        assert [float(cell.span[0]) for cell in cells] == [-1, *after[:-1]]
        for cell in cells:
            for x in np.linspace(*map(float, cell.span), 5).tolist():
                with gmpy2.context(precision=400):
                    assert abs(f(mpfr(x)) - stand_in.value_at({"$0": Q(x)})) <= -cell.minus_bound


def test_a_whole_power_that_is_no_exact_ball_keeps_negative_bases():
    enclosure = function("exp(x^(9/3))").range_on({"$0": Interval(Q(-1), Q(1))})
    assert enclosure.lo <= math.exp(-1)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2^(((x^21/x^8 + 0)/x^8 + 0)/x^5)", 2),
        ("2^(((x^24/x^8 + 0)/x^8 + 0)/x^8)", 2),
        ("2^((x^16/x^8 + 0)/x^8)", 2),
        ("(2^(((x^21/x^8 + 0)/x^8 + 0)/x^4) - 1)/x", math.log(2)),
    ],
)
@pytest.mark.parametrize("terms", [2, 13])
def test_a_series_that_cancelling_has_used_up_is_not_read_as_zero(text, value, terms):
    limit = function(text).taylor_through(Q(0), Interval.point(Q(0)), terms)[0]
    assert not limit.is_finite() or float(limit) == pytest.approx(value)
    assert not certify(rnnir.compile("1"), 1e-9, target=text, dtype="exact")


@pytest.mark.parametrize("root", ["sqrt({})", "({})^0.5", "acos(1 - {})"])
def test_a_stretch_with_no_real_value_is_not_claimed(root):
    def reason(inner):
        target = f"max(1, {root.format(inner)}/9)"
        return certify(rnnir.compile("1"), 1e-9, target=target, dtype="exact").reason

    assert "[-1, 1] where each part of the target is real," in reason("(x - 0.3)(x - 0.30001)")
    assert "for every x in [-1, 1], at step" in reason("(2 + x)/4")


def test_nothing_is_refuted_where_the_function_has_no_real_value():
    spike = rnnir.Piecewise([1, 1.00002, 1.00003, 1.0001], ["1", "2", "1"])
    target = "max(1, sqrt((x - 1.00001)(x - 1.00004)))"
    net = rnnir.compile(spike, dtype="float32")
    result = certify(net, 0.1, target=target, exhaustive=True, backend="csr")
    assert result.verdict == "undecided" and "no finite value" in result.obstacle


def test_a_target_that_is_shown_rounded_says_so():
    assert certify(rnnir.compile("0.1 + x/3")).against == "0.1 + 1/3*x"
    assert certify(rnnir.compile([0, 0.1]), dtype="exact").against == "0.1*x (shown rounded)"


def test_sympys_rounded_numbers_are_named():
    sympy = pytest.importorskip("sympy")
    x, line = sympy.Symbol("x"), rnnir.compile("x")
    assert certify(line, target=sympy.sin(0.5 * x * sympy.E)).against == "sin(0.5*E*x)"
    assert certify(line, target=sympy.sin(x * (1 / 3))).against.endswith("(shown rounded)")
    note = "EulerGamma was evaluated to 40 digits"
    for target in (sympy.EulerGamma * x, sympy.sin(sympy.EulerGamma * x)):
        with pytest.warns(UserWarning, match=note):
            assert note in certify(line, target=target).against
    with pytest.warns(UserWarning, match=note):
        fit = rnnir.approximate(target, tol=1e-2)
    assert certify(fit).against == "sin(EulerGamma*x) (constants rounded)"


def test_the_command_names_its_target(capsys):
    with pytest.raises(SystemExit, match="1"):
        main(["certify", "1 + x", "--target", "exp(x)", "--tol", "0.1", "--json"])
    result = json.loads(capsys.readouterr().out)
    assert result["against"] == "exp(x)" and 0.1 < result["error"] <= math.e - 2
    with pytest.raises(SystemExit, match="0"):
        main(["certify", "x + x^2"])
    assert capsys.readouterr().out.endswith("The target is x + x^2\n")
