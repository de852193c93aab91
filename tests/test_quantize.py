"""Networks in integers, against exact rationals and the manual's own recipe."""

import json
import pickle
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from integer_cases import CASES, codes_of, quantized, recipe, true_error
from support import horner

import rnnir
from rnnir.backends.integers import codes, kernel
from rnnir.backends.integers.lowering import lower
from rnnir.backends.integers.program import Scale
from rnnir.backends.integers.proof import Trial
from rnnir.backends.integers.reference import Reference
from rnnir.backends.integers.scales import Activity
from rnnir.cli import main
from rnnir.ir import Polynomial, Q
from rnnir.ir.rational import UNIT
from rnnir.support import progress

P = [1, -2, 0, 0, 3]


@pytest.mark.parametrize("name", CASES)
def test_the_error_is_the_true_one_and_below_a_last_place(name):
    small, (_, domain, _, f) = quantized(name, 10), CASES[name]
    error = true_error(small, domain, f)
    assert error <= small.error <= error + 1e-6 and small.error < 1


@pytest.mark.parametrize("name", CASES)
def test_the_recipe_gives_the_same_bits_for_ever_and_keeps_to_them(name, tmp_path):
    small = quantized(name, 8)
    small.export(tmp_path / "p.json")
    net = json.loads((tmp_path / "p.json").read_text())
    assert [recipe(net, x) for x in codes_of(small)] == small.run(codes_of(small)).tolist()
    later = net | {"steps": 3 * net["steps"] + 5}
    assert [recipe(later, x) for x in (-128, 5, 127)] == small.run([-128, 5, 127]).tolist()
    for row in net["neurons"]:
        assert row["bits"] <= small.width
    for row in [*net["neurons"], net["output"]]:
        terms = [
            row["bias"],
            *(w * (2 ** net["neurons"][j]["bits"] - 1) for j, w in row["weights"]),
        ]
        for sign in (1, -1):
            assert sum(max(0, sign * term) for term in terms) + 128 * abs(row["input"]) < 2**63


def test_sixteen_bits_on_every_input():
    small = rnnir.quantize(P)
    X = np.array(codes_of(small)).astype(object)
    exact = 2**60 - 2 * X * 2**45 + 3 * X**4  # p·2^60
    assert small.last_place == 2**-12  # the largest value is 6
    error = Fraction(max(abs(small.run(X.astype(int)).astype(object) * 2**48 - exact)), 2**48)
    assert error <= small.error < min(1, error + 1e-8)


@settings(max_examples=10)
@given(
    st.lists(st.integers(-99, 99), min_size=1, max_size=8),
    st.integers(-50, 50),
    st.integers(1, 70),
    st.sampled_from(["staged", "fold"]),
)
def test_any_polynomial_on_any_domain(c, lo, length, strategy):
    domain = Fraction(lo, 7), Fraction(lo + length, 7)
    small = rnnir.quantize(c, domain, bits=8, strategy=strategy)
    assert true_error(small, domain, lambda x: horner(c, x)) <= small.error < 1


def test_the_default_is_the_least_width_and_the_fewest_bits_of_state():
    both = [rnnir.quantize(P, bits=10, strategy=name) for name in ("staged", "fold")]
    assert rnnir.quantize(P, bits=10).state_bits == min(small.state_bits for small in both)
    for small in both:
        same = rnnir.quantize(P, bits=10, width=small.width, strategy=small.strategy)
        assert same.deployment == small.deployment
        assert rnnir.quantize(P, bits=10, width=small.width - 1, strategy=small.strategy).error >= 1


@pytest.mark.parametrize("strategy", ["staged", "fold"])
def test_a_small_width_gives_its_true_error_or_a_refusal(strategy, tmp_path):
    errors, causes, c = [], [], [0, -3, 0, 4]  # it reaches the very ends of the output's range
    for source, width in [(source, width) for source in (c, P) for width in range(4, 10)]:
        try:
            small = rnnir.quantize(source, bits=8, width=width, strategy=strategy)
        except rnnir.InputError as error:
            causes.append(str(error))
            continue
        errors.append(true_error(small, (-1, 1), lambda x, c=source: horner(c, x)))
        assert small.error == pytest.approx(errors[-1]) and small.width == width
        small.export(tmp_path / "p.json")  # the recipe has no limits, so an overflow would show
        net = json.loads((tmp_path / "p.json").read_text())
        assert [recipe(net, x) for x in range(-128, 128, 5)] == [*small.run(range(-128, 128, 5))]
    assert max(errors) > 4 and all("does not work: with " in cause for cause in causes)


def test_an_output_that_overflows_is_refused():
    with pytest.raises(rnnir.InputError, match="its output overflows 8 bits"):
        rnnir.quantize("0.99(4x^3 - 3x)", bits=8, width=5)


def reference_of(c, bits):
    p = Polynomial.from_coefficients(map(Q, c), codes.U)
    return Reference(codes.pieces_of(p, UNIT, bits), bits)


def test_the_proof_finds_an_overflow_that_the_sample_missed():
    graph, reference = rnnir.compile(P, strategy="fold").graph, reference_of(P, 8)
    good = Trial.sketch(graph, Activity.of(graph, np.linspace(-1, 1, 99)), 14, reference).prove()
    tight = [replace(s, point=s.point + 1) if s.bits > 1 else s for s in good.program.scales]
    repaired = replace(good, program=lower(graph, tight, 8, reference.point)).prove()
    assert repaired.program.scales != tuple(tight) and repaired.error < 1
    peaks = kernel.Runner(repaired.program, 99).run(np.arange(-128, 128)).peaks
    assert all(peak <= s.top for peak, s in zip(peaks, repaired.program.scales, strict=True))


def test_the_proof_refuses_a_network_that_never_rests():
    swaps = rnnir.from_weights([[0, 1], [1, 0]], [[1], [0]], [0, 0], [[1, 1]], [0]).graph
    reference = reference_of([0, 1], 8)
    program = lower(swaps, [Scale(8, 7)] * 2, 8, reference.point)
    with pytest.raises(rnnir.InputError, match="does not come to rest by step 50"):
        Trial(swaps, 8, reference, 50, program).prove()


def test_the_reference_is_right_where_the_monomials_cancel():
    c = [int(c) for c in np.polynomial.chebyshev.cheb2poly(np.array([0] * 60 + [1], object))]
    reference, X = reference_of(c, 8), np.arange(-128, 128)
    exact = [horner(c, Fraction(x, 128)) * 64 for x in X.tolist()]
    Y = np.array([round(y) for y in exact])
    error = max(abs(y - round(y)) for y in exact)
    assert reference.point == 6 and error <= reference.error(X, Y) < error + 1e-9


@pytest.mark.parametrize(
    ("source", "last_place"),
    [("x", 2**-7), ("-x", 2**-6), ("x^3", 2**-7), ("127", 1), ("-128", 1), ("127.1", 2)],
)
def test_the_last_place_is_the_least_that_fits(source, last_place):
    assert rnnir.quantize(source, bits=8).last_place == last_place


def test_codes_and_values():
    small = quantized("thermocouple", 10)
    assert small.encode([[-210, 275], [759.9, 760]]).tolist() == [[-512, 0], [511, 511]]
    assert small(500) == pytest.approx(27.393, abs=0.2) and np.ndim(small(500)) == 0
    assert small.decode([1, -3]).tolist() == [small.last_place, -3 * small.last_place]
    assert small([]).shape == (0,) and small.run(np.int8([[1], [2]])).shape == (2, 1)
    assert pickle.loads(pickle.dumps(small)).run(7) == small.run(7)
    for x in (760.1, np.nan):
        with pytest.raises(rnnir.InputError, match=r"outside the domain|not finite"):
            small(x)
    for code in (512, -513, 0.5, np.nan, 10**30):
        with pytest.raises(rnnir.InputError, match="is no code"):
            small.run([0, code])


def test_no_number_type_blurs_a_code():
    far = 10**17  # float64 has a number in every 16 here
    small = rnnir.quantize(f"(x - {far})^2", (far, far + 256), bits=8)
    assert small.encode(np.arange(far, far + 256)).tolist() == [*codes_of(small)]
    assert small.encode(f"{far + 3}.6") == -124 and small.encode(float(far + 16)) == -112
    with pytest.raises(rnnir.InputError, match="outside the domain"):
        small.encode(far - 1)
    with pytest.raises(rnnir.InputError, match="is no code"):
        rnnir.quantize("x", bits=13).run(np.float16(4096))


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ("x*y", {"domain": {"x": (0, 1), "y": (0, 1)}}, "one variable"),
        (["x", "x^2"], {}, "one output"),
        ("x^3", {"bits": 7}, "at least 8"),
        ("x^3", {"bits": 25}, "limit of 24"),
        ("x^3", {"width": 41}, "limit of 40"),
        ("x^3", {"width": 8.5}, "whole number"),
        ("x^3", {"strategy": "serial"}, "serial strategy has no form in integers: use the staged"),
        ("x^3", {"strategy": "smallest"}, "unknown strategy"),
        ("x^65", {"strategy": "fold"}, "up to degree 64"),
        (CASES["jump"][0], {"strategy": "staged"}, "takes no piecewise"),
    ],
)
def test_refusals_name_their_cause(source, options, cause):
    with pytest.raises(rnnir.InputError, match=cause):
        rnnir.quantize(source, **options)


def test_progress_counts_every_input_and_an_interrupt_stops_the_run(monkeypatch):
    small, seen = quantized("thermocouple", 10), []

    @contextmanager
    def interrupting(description, total):
        def advance(done):
            raise KeyboardInterrupt

        yield advance if interrupts else seen.append

    X, interrupts = np.zeros(2**18, int), False
    with progress.shown_by(interrupting):
        small.run(X)
    assert sum(seen) == len(X) and len(seen) > 1

    runs, run, interrupts = [], kernel.Runner.run, True
    monkeypatch.setattr(kernel.Runner, "run", lambda *given: runs.append(1) or run(*given))
    monkeypatch.setattr(kernel, "threads_for", lambda *_: 2)
    with progress.shown_by(interrupting), pytest.raises(KeyboardInterrupt):
        small.run(np.zeros(2**22, np.int8))
    assert len(runs) < 8 * len(seen)  # under half of the blocks


def test_the_command(capsys, tmp_path, monkeypatch):
    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(arguments)
        return stop.value.code, *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    status, out, err = run("quantize", "-t^3", "--domain", "-1", "3", "--bits", "8", "-o", "p.json")
    small = rnnir.quantize("-t^3", (-1, 3), bits=8)
    assert (status, err) == (0, "wrote p.json\n")
    assert (
        "t = 1 + 2*X/2^7" in out and "y = Y*2^-2" in out and f"width           {small.width}" in out
    )
    assert recipe(json.loads((tmp_path / "p.json").read_text()), 64) == small.run(64) == -32
    for arguments, cause in [
        (["quantize", "x^3", "-o", "p.onnx"], "exports to .c or .json"),
        (["quantize", "p.rnnir"], "give it the polynomial"),
        (["eval", "p.json", "0.5"], "coefficients"),
    ]:
        status, out, err = run(*arguments)
        assert (status, out) == (2, "") and cause in err
