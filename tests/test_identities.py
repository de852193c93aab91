"""What `certify` proves by identities, held against exact runs and exact targets."""

import json
import math
from contextlib import nullcontext
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from support import horner, random_chebyshev

import rnnir
from rnnir import Piecewise, certify, paper
from rnnir.analysis.proving import quick_certificate
from rnnir.certifier.identities.segments import numbers_in
from rnnir.ir import Interval, Q
from rnnir.ir.number_types import FLOAT32, FLOAT64
from rnnir.support import progress

ROOT = Path(__file__).parent.parent
PRODUCT = rnnir.compile("x*y^2", {"x": (0, 1), "y": (-1, 2)})
STEP_AT_0 = rnnir.compile(Piecewise([-1, 0, 1], ["x", "1 + x"]))
ALL = {"dtype": "exact", "steps": "all"}


def exact_errors(net, wanted, xs, steps):
    """The largest at each step."""
    outputs = net.trace(xs, steps, backend="exact").outputs
    return abs(outputs - np.array([[wanted(x)] for x in xs])).max(axis=0)


def assert_proved(net, most, **options):
    result = certify(net, **options)
    assert (result.verdict, result.method, result.left_out) == ("proved", "identities", ())
    assert result.tol is None and result.bound <= most
    return result.bound


@pytest.mark.parametrize(("dtype", "most"), [("float64", 2e-11), ("float32", 5e-3)])
@pytest.mark.parametrize("strategy", ["staged", "fold", "serial"])
def test_no_tolerance_is_needed(strategy, dtype, most):
    net = rnnir.compile(random_chebyshev(6), strategy=strategy, dtype=dtype)
    assert net.rounding_floor() <= assert_proved(net, most)


@pytest.mark.parametrize("strategy", ["staged", "fold"])
def test_a_published_polynomial_is_proved_to_twelve_digits(strategy):
    entry, *_ = json.loads((ROOT / "benchmarks/published_polynomials.json").read_text("utf-8"))
    net = rnnir.compile(entry["coefficients"], entry["domain"], strategy=strategy)
    assert_proved(net, 1e-12 * horner(entry["coefficients"], 760))


@pytest.mark.parametrize("scale", [1e-200, 1e200])
@pytest.mark.parametrize("strategy", ["staged", "fold"])
def test_the_bound_follows_the_scale(strategy, scale):
    assert_proved(rnnir.compile([0, 0, 0, scale], strategy=strategy), 1e-12 * scale)


@pytest.mark.parametrize("strategy", ["staged", "fold"])
def test_several_outputs_whose_neurons_are_merged(strategy):
    net = rnnir.compile(["x^3", "2x^3 + 1", "5", "x^4 - x"], strategy=strategy)
    assert_proved(net, 1e-12)
    result = certify(net, 1e-6, target=["x^3", "2x^3 + 1", "5", "x^4 - 1.001x"])
    assert (result.verdict, result.output) == ("refuted", 3)


def test_several_variables_are_proved_and_refuted():
    assert_proved(PRODUCT, 1e-12)
    part = certify(PRODUCT, domain={"y": (0, 1)}, target="y^2*x")
    assert part.domain == {"x": (0, 1), "y": (0, 1)} and part.bound < 1e-12
    assert certify(PRODUCT, target="x^2*y").bound > 1

    result = certify(PRODUCT, 1e-6, target="x*y^2 + x/1000")
    x, y = map(Fraction, result.x)
    error = abs(Fraction(PRODUCT(result.x)) - x * y**2 - x / 1000)
    assert result.verdict == "refuted" and 1e-6 < result.error <= error
    assert certify(PRODUCT, 1e-14).verdict == "undecided"


@pytest.mark.parametrize("name", ["v1-staged", "v2-serial", "v2-fold", "v2-pieces"])
def test_a_network_that_a_release_saved_is_proved(name):
    net = rnnir.load(ROOT / f"tests/formats/{name}.rnnir")
    result = certify(net)
    assert result.method == "identities" and result.bound < 1e5 * np.finfo(net.dtype).eps


def test_no_hint_is_saved(tmp_path):
    net = rnnir.compile("x^3", strategy="fold")
    before = str(net.graph)
    bound = certify(net).bound
    net.save(tmp_path / "p.rnnir")
    loaded = rnnir.load(tmp_path / "p.rnnir")
    assert str(loaded.graph) == before and certify(loaded).bound == bound


def test_the_sliver_at_a_jump_is_named_and_never_claimed():
    result = certify(STEP_AT_0)
    ((lo, hi),) = result.left_out
    assert (
        result.bound < 1e-12 and -1e-50 < lo < hi < 0 and f"except in [{lo}, {hi}]" in str(result)
    )
    inside, outside = (abs(STEP_AT_0(x, result.steps) - x) for x in (hi, 2 * lo))
    assert inside > 0.9 and outside <= result.bound

    for dtype in ("float64", "exact"):
        whole = certify(STEP_AT_0, 1e-9, dtype=dtype)
        assert not whole and whole.bound >= 1 and not whole.left_out
        assert "next to a jump" in whole.reason
    assert certify(STEP_AT_0, 1e-9, domain=(0, 1))


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_jump_leaves_out_only_the_floats_that_get_its_other_side(dtype):
    """1/2 is a float. The float nearest to 7/10 lies below it, and counts as past the jump."""
    net = rnnir.compile(Piecewise([0, "1/2", "7/10", 1], ["x", "2", "x^2"]), dtype=dtype)
    below = float(np.array(0.7, dtype))
    assert certify(net).left_out == ((below, below),) and net(below, net.default_steps()) < 1
    assert certify(net, 1e-3, domain=(0, 0.6))


def test_constant_pieces_need_no_folding():
    assert_proved(rnnir.compile(Piecewise([0, 1, 2, 4], ["0", "1", "3"])), 1e-14)


def test_a_jump_within_the_rounding_is_not_left_out():
    assert_proved(rnnir.compile(Piecewise([-1, 0, 1], ["x^2", "x + 1e-16"])), 1e-12)


@pytest.mark.parametrize(("strategy", "steps"), [("staged", 70), ("fold", 12)])
def test_exact_arithmetic_gives_the_error_of_the_exact_weights(strategy, steps):
    coefficients, xs = ["1/3", -1, 0, "7/5"], [Fraction(k, 16) for k in range(-16, 17)]
    net = rnnir.compile(coefficients, strategy=strategy)
    error = exact_errors(net, lambda x: horner(coefficients, x), xs, steps)[-1]
    assert error <= assert_proved(net, 50 * error, dtype="exact", steps=steps)
    assert certify(net, error / 100, dtype="exact", steps=steps).verdict == "refuted"


def test_theorem_8_is_proved_for_all_steps():
    net = paper.square(3)
    result = certify(net, **ALL)
    assert (result.verdict, result.steps, result.bound, result.ratio) == (
        "proved",
        1,
        9 / 16,
        1 / 4,
    )
    errors = exact_errors(net, lambda x: x * x, [Fraction(3 * k, 64) for k in range(65)], 5)
    assert list(errors[1:]) == [Fraction(9, 4) / 4**t for t in range(1, 6)]


def test_the_rate_of_a_sawtooth_squarer_that_was_built_by_hand():
    """x² = x - Σ tooth_t/4^t on [0, 1]. The sum's limit touches 0, at an end of the domain."""
    builder = rnnir.ir.Builder([rnnir.ir.Input("x", (0, 1))])
    (x,), (one, peak) = builder.inputs, builder.block("clock", "clock", "one peak")
    rise, fall, total = builder.block("square", "square", "rise fall total")
    one.update(1)
    peak.update(peak / 4 + (1 - one) / 8)
    tooth = rise / 2 - fall
    rise.update(x + tooth)
    fall.update(x + tooth - peak - (1 - one) / 2)
    total.update(total + x - tooth)
    net = rnnir.Network(builder.finish([total]))
    result = certify(net, target="x^2", **ALL)
    assert result and result.ratio == 1 / 4 and result.bound == 1 / 4 ** (result.steps + 1)
    errors = exact_errors(net, lambda x: x * x, [Fraction(k, 64) for k in range(65)], 5)
    assert list(errors) == [Fraction(1, 4 ** (t + 1)) for t in range(6)]


@pytest.mark.parametrize(
    "net",
    [paper.multiply(2), rnnir.compile("x^2 - x", (0.1, 0.7)), rnnir.compile("2x + 1")],
    ids=["multiply", "staged", "linear"],
)
def test_a_proved_rate_holds_in_exact_runs(net):
    result, target = certify(net, **ALL), net.polynomial
    sides = [np.linspace(*side.floats, 9) for side in net.graph.domain]
    for x in np.stack(np.meshgrid(*sides), axis=-1).reshape(-1, len(sides)).tolist():
        outputs = net.trace([x] if len(x) > 1 else x, 20, backend="exact").outputs[0]
        wanted = target.value_at(dict(zip(net.variables, map(Q, x), strict=True)))
        for n, y in enumerate(outputs[result.steps :]):
            assert abs(y - wanted) <= Fraction(result.bound) * Fraction(result.ratio) ** n
    assert result and result.ratio <= 1 / 4


def test_a_tolerance_for_all_steps_gives_the_first_that_meets_it():
    result = certify(paper.square(3), 1e-9, **ALL)
    assert result and result.bound == 2.25 / 4**result.steps <= 1e-9 < 4 * result.bound


def test_no_rate_is_claimed_towards_the_wrong_limit():
    net, wrong = paper.square(3), ALL | {"target": "x^2 + 1/1000"}
    assert certify(net, **wrong).ratio == 1
    assert 1e-3 < certify(net, 2e-3, **wrong).bound <= 2e-3
    assert certify(net, 1e-4, **wrong).verdict == "undecided"


def test_a_network_that_does_not_repeat_itself_has_no_rate():
    result = certify(rnnir.compile("x^3", strategy="fold"), **ALL)
    assert (result.verdict, result.bound, result.ratio) == ("undecided", math.inf, None)


def test_the_boxes_lower_a_bound_that_is_of_no_use():
    net = rnnir.compile("x^3", strategy="subdivision")
    result = certify(net, steps=4, seconds=600)
    error = abs(net(x := np.linspace(-1, 1, 999), 4) - x**3).max()
    assert (result.verdict, result.method) == ("proved", "boxes")
    assert error <= result.bound < 3 * error


def test_an_exhaustive_run_needs_no_tolerance():
    net = rnnir.compile("x^3", (1, 1.0001), dtype="float32")
    result = certify(net, exhaustive=True, backend="csr")
    assert result and result.method == "exhaustive" and 0 < result.bound < certify(net).bound


def test_the_quick_certificate_counts_its_work():
    net = rnnir.compile(random_chebyshev(6), strategy="fold")
    assert quick_certificate(net.lowered()).bound == certify(net).bound
    late = quick_certificate(net.lowered(), 10**6)
    assert late.verdict == "undecided" and "2 s of work" in late.reason
    assert quick_certificate(rnnir.Network(replace(net.graph, contract=None)).lowered()) is None


def test_a_proof_can_be_interrupted():
    def interrupt(done):
        raise KeyboardInterrupt

    with progress.shown_by(lambda *_: nullcontext(interrupt)), pytest.raises(KeyboardInterrupt):
        certify(PRODUCT)


@pytest.mark.parametrize("number", [FLOAT32, FLOAT64], ids=str)
@pytest.mark.parametrize("ends", [("1/10", "1/2"), ("-1/3", "1e-44"), ("-1e400", "1e-400")])
def test_the_box_has_exactly_the_numbers_of_the_domain(number, ends):
    side, kind = Interval(*map(Q, ends)), np.dtype(number.name).type
    for end, away in zip(numbers_in(side, number), (-np.inf, np.inf), strict=True):
        with np.errstate(over="ignore"):
            beyond = float(np.nextafter(kind(float(end)), kind(away)))
        assert end in side and float(kind(float(end))) == end and beyond not in side
