"""The three verdicts, from Python and from the command line."""

import json
import math
import random
import threading
import time
from contextlib import nullcontext
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from certify_cases import shuffled_run, with_spike
from support import horner, random_chebyshev

import rnnir
from rnnir import certify
from rnnir.backends.run.stepping import SteppingEngine
from rnnir.certifier import search
from rnnir.certifier.question import Finding
from rnnir.certifier.workers import Workers
from rnnir.cli import main
from rnnir.ir.number_types import FLOAT64
from rnnir.support import progress

CUBE = rnnir.compile("x^3")
PRODUCT = rnnir.compile("x*y", {"x": (0, 1), "y": (0, 1)})
STEPS = CUBE.default_steps()
NOTHING = np.zeros((0, 0)), np.zeros((0, 1)), np.zeros(0), np.zeros((1, 0))


@pytest.fixture
def boxes_alone(monkeypatch):
    nothing = Finding("identities", "the test turns them off")
    monkeypatch.setattr(rnnir.api.certify, "by_identities", lambda *_: nothing)


def error_at(net, x, coefficients, steps=None, **options):
    return abs(Fraction(float(net(x, steps, **options))) - horner(coefficients, x))


def imported(dtype, *arrays, domain=(-1, 1)):
    return rnnir.from_weights(*(np.array(array, dtype) for array in arrays), domain=domain)


def magnitude(dtype="float64", domain=(-1, 1)):
    """|x| at step 0, without rounding."""
    return imported(dtype, np.zeros((2, 2)), [[1], [-1]], [0, 0], [[1, 1]], [0], domain=domain)


@pytest.mark.parametrize(
    ("options", "tol"),
    [
        ({}, 1e-7),
        ({"dtype": "float32"}, 1e-4),
        (
            {"domain": (1000, 1001), "source": np.polynomial.Chebyshev([0, 0, 1], (1000, 1001))},
            1e-6,
        ),
        ({"strategy": "paper"}, 1e-5),
        ({"strategy": "paper", "passes": "full"}, 1e-5),
        ({"strategy": "subdivision"}, 1e-4),
        ({"strategy": "serial"}, 1e-5),
    ],
    ids=str,
)
def test_a_sound_network_is_proved_by_boxes(options, tol, boxes_alone):
    if "passes" in options:
        pytest.importorskip("z3")
    net = rnnir.compile(**{"source": random_chebyshev(3)} | options)
    result = certify(net, tol)
    assert result and (result.verdict, result.method, result.x) == ("proved", "boxes", None)
    assert net.rounding_floor() <= result.bound <= tol
    assert (result.steps, result.dtype) == (net.default_steps(), net.dtype)


def test_a_long_loop_is_proved_with_tightened_radii(boxes_alone):
    assert certify(rnnir.compile(random_chebyshev(16), strategy="serial"), 1e-2, seconds=600)


def test_the_proved_bound_is_close_to_an_error_that_is_known():
    """Here the error is |x - x²|, whose largest value is 1/4."""
    net, options = magnitude(), {"target": "x^2", "steps": 0}
    assert 0.25 <= certify(net, 0.2500001, **options).bound <= 0.2500001
    refuted = certify(net, 0.2499999, **options)
    assert 0.2499999 < refuted.error <= error_at(net, refuted.x, [0, 0, 1], 0)


def test_an_edited_network_is_refuted_whatever_its_contract_says():
    graph = CUBE.graph
    edited = rnnir.Network(replace(graph, outputs=(graph.outputs[0] + 5,)))
    result = certify(edited, 1e-8)
    assert edited.error_bound(STEPS) < 1e-14
    assert not result and result.verdict == "refuted" and 4.99 < result.error <= 5
    assert repr(result.x) in str(result)


def test_a_spike_that_sampling_misses_is_refuted_in_every_order():
    net = with_spike(CUBE, at=math.pi / 10, width=1e-9, height=1e-3)
    x = np.linspace(-1, 1, 20_001)
    assert abs(net(x, STEPS) - x**3).max() < 1e-8
    result = certify(net, 1e-6, target="x^3", steps=STEPS)
    assert result.verdict == "refuted" and abs(result.x - math.pi / 10) < 1e-9
    generator = random.Random(0)
    for _ in range(5):
        (y,) = shuffled_run(net.to_dense().to_dict(), result.x, STEPS, FLOAT64, generator)
        assert abs(y - Fraction(result.x) ** 3) >= result.error > 1e-6


def test_each_moved_weight_gets_the_verdict_that_running_it_confirms():
    weights, x, verdicts = CUBE.to_dense().to_dict(), np.linspace(-1, 1, 501), set()
    for i, j in np.argwhere(weights["A_h"])[::4]:
        moved = weights["A_h"].copy()
        moved[i, j] += 1e-5
        net = rnnir.from_weights(**weights | {"A_h": moved}, domain=(-1, 1))
        result = certify(net, 1e-4, target="x^3", steps=STEPS)
        verdicts.add(result.verdict)
        if result.verdict == "refuted":
            assert error_at(net, result.x, [0, 0, 0, 1], STEPS) >= result.error > 1e-4
        else:
            assert abs(net(x, STEPS) - x**3).max() <= result.bound
    assert verdicts >= {"proved", "refuted"}


def test_the_verdict_is_about_one_step():
    assert certify(CUBE, 1e-3, steps=5).verdict == "refuted"


def test_every_output_is_checked():
    net = rnnir.compile(["x^2", "1 - x^3"])
    assert certify(net, 1e-5)
    result = certify(net, 1e-5, target=["x^2", "1 - x^3 + x/1000"])
    assert (result.verdict, result.output) == ("refuted", 1)


def test_a_tolerance_below_the_rounding_is_undecided_with_a_bound():
    net = rnnir.compile("x^3", dtype="float32")
    result = certify(net, 1e-6)
    assert result.verdict == "undecided" and not result and result.x is None
    assert net.rounding_floor() < result.bound < 1e-4
    assert "alone the bound is" in result.reason and "exhaustive" in result.reason


def test_running_out_of_time_is_undecided():
    result = certify(CUBE, 1e-12, seconds=1e-9)
    assert (result.verdict, result.bound) == ("undecided", math.inf)
    assert "ran out" in result.reason and result.to_dict()["bound"] is None


@pytest.mark.parametrize(("dtype", "huge"), [("float32", 2.0**127), ("float64", 2.0**1023)])
def test_an_overflow_in_one_order_is_never_proved(dtype, huge):
    """The total is 0, but a sum from the left is not finite."""
    zeros = np.zeros((4, 4))
    net = imported(dtype, zeros, zeros[:, :1], [huge] * 4, [[1, 1, -1, -1]], [0])
    result = certify(net, 1e300, target="0", steps=0)
    assert result.verdict == "undecided" and "overflow" in result.reason


def test_a_network_without_neurons():
    net, options = rnnir.from_weights(*NOTHING, [0.5], (-1, 1)), {"steps": 3}
    assert certify(net, 1e-14, target="1/2", **options)
    assert certify(net, 0.4, target="x", **options).verdict == "refuted"


def test_a_tolerance_counts_at_its_exact_value():
    """The error is 0.1 as a float64, which is a little more than 1/10."""
    net, options = rnnir.from_weights(*NOTHING, [0.1], (1, 1.001)), {"target": "0", "steps": 0}
    assert not certify(net, "1/10", **options)
    single, error = {"exhaustive": True, "dtype": "float32"}, Fraction(float(np.float32(0.1)))
    assert certify(net, error, **options, **single)
    assert certify(net, error - Fraction(1, 10**40), **options, **single).verdict == "refuted"


@pytest.mark.parametrize("exhaustive", [False, True])
def test_the_domain_has_exactly_the_numbers_between_its_ends(exhaustive):
    """The target leaps at 1/10, and the float32 nearest to that lies above it."""
    net, above = rnnir.from_weights(*NOTHING, [0]), float(np.float32(0.1))
    leap = rnnir.Piecewise([0, "1/10", 1], ["0", "1"])
    options = {"target": leap, "steps": 0, "dtype": "float32", "exhaustive": exhaustive}
    assert certify(net, 0.5, domain=("0.0999", "0.100000001"), **options)
    assert certify(net, 0.5, domain=("0.0999", above), **options).x == above


@pytest.mark.parametrize("exhaustive", [False, True])
def test_pieces_are_checked_one_by_one(exhaustive):
    """A breakpoint belongs to the piece on its right."""
    net, ends = magnitude("float32", ("0.999", "1.001")), ["0.999", 1, "1.001"]
    options = {"steps": 0, "exhaustive": exhaustive}
    assert certify(net, 1e-6, target=rnnir.Piecewise(ends, ["x", "x + (x - 1)^3"]), **options)
    wrong_at_1 = rnnir.Piecewise(ends, ["x", "x + (1.001 - x)/100"])
    result = certify(net, "0.9999e-5", target=wrong_at_1, **options)
    assert (result.verdict, result.x) == ("refuted", 1)


@pytest.mark.parametrize(
    ("cut", "domain", "x"), [(0.5, (0, 0.5), 0.5), ("0.7", (0.7, 1), 0.7)], ids=["last", "first"]
)
def test_the_domain_moves_no_breakpoint_of_the_target(cut, domain, x):
    """Only the one number x is in the other piece. The float 0.7 is a little less than 7/10."""
    leap = rnnir.Piecewise([0, cut, 1], ["0", "1e-13"])
    net = rnnir.from_weights(*NOTHING, [0 if domain[0] == 0 else 1e-13])
    result = certify(net, 1e-20, target=leap, steps=0, domain=domain)
    assert (result.verdict, result.x) == ("refuted", x)


def test_pieces_reach_an_end_that_is_their_own_as_a_float():
    pieces = rnnir.Piecewise([0, "0.05", "0.1"], ["x", "x + 1e-9"])
    assert certify(magnitude(), 1e-6, target=pieces, steps=0, domain=(0, 0.1))


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_certificate_names_no_number_that_it_leaves_out(dtype):
    result = certify(magnitude(dtype), 1e-3, target="x", steps=0, domain=(0, "0.1"))
    last = float(np.nextafter(np.array(0.1, dtype), 0))
    assert result.domain == (0, last) and f"every x in [0, {last}]" in str(result)


def test_constant_targets_of_several_outputs_are_not_coefficients():
    net = rnnir.from_weights(*NOTHING[:3], np.zeros((2, 0)), [0, 1], (-1, 1))
    assert certify(net, 1e-9, target=["0", "1"], steps=0)


def test_a_piecewise_network_is_refuted_at_a_piece_that_differs():
    net = rnnir.compile(rnnir.Piecewise([-1, 0, 2], ["-x", "x^2"]))
    result = certify(net, 1e-6, target=rnnir.Piecewise([-1, 0, 2], ["-x", "x^2 + x/10000"]))
    assert result.verdict == "refuted" and result.x > 0.01
    assert error_at(net, result.x, [0, "1/10000", 1]) >= result.error


@pytest.mark.parametrize("backend", ["csr", "dense", "native"])
def test_an_exhaustive_run_finds_the_largest_error(backend):
    net = rnnir.compile("x^3", dtype="float32", strategy="fold")
    x = np.arange(2**24 - 2000, 2**24 + 1, dtype="float32") / 2**24
    errors = [
        abs(Fraction(y) - Fraction(v) ** 3) for v, y in np.c_[x, net(x, backend=backend)].tolist()
    ]
    options = {"domain": (float(x[0]), 1), "exhaustive": True, "backend": backend}
    result = certify(net, 1e-4, **options)
    assert (result.verdict, result.checked, result.backend) == ("proved", len(x), backend)
    if backend != "dense":  # whose order may change with the size of the batch
        assert max(errors) <= result.bound < max(errors) + 1e-13
        refuted = certify(net, max(errors) - Fraction(1, 10**30), **options)
        assert error_at(net, refuted.x, [0, 0, 0, 1], backend=backend) == max(errors)


def test_an_exhaustive_run_counts_subnormal_numbers_and_crosses_zero():
    tiny = 2.0**-149
    net = magnitude("float32", (-1000 * tiny, 70_000 * tiny))
    options = {"steps": 0, "exhaustive": True, "backend": "csr"}
    assert certify(net, 2000 * tiny, target="x", **options).checked == 71_001
    assert certify(net, 1999 * tiny, target="x", **options).x == -1000 * tiny


def test_an_exhaustive_run_refutes_an_output_that_is_not_finite():
    net = imported("float32", [[0]], [[2**100]], [0], [[2**100]], [0], domain=(1, 1.001))
    result = certify(net, 1e300, target="0", steps=0, exhaustive=True, backend="csr")
    assert result.verdict == "refuted" and "not finite" in result.reason


def test_an_exhaustive_run_that_is_cut_short_proves_nothing():
    result = certify(CUBE, 1e-3, dtype="float32", exhaustive=True, seconds=0.2)
    assert (result.verdict, result.bound) == ("undecided", math.inf)


@pytest.mark.parametrize("interrupt", [False, True])
def test_an_exhaustive_run_stops_within_a_block(interrupt, monkeypatch):
    steps, taken, final, lazy = 10**6, [], SteppingEngine.final, Workers.map

    def counting(*arguments):
        for done in final(*arguments):
            taken.append(done)
            yield done

    def interrupted(self, job, items):
        self._pool.submit(job, next(iter(items)))
        while not taken:
            time.sleep(0.001)
        raise KeyboardInterrupt

    monkeypatch.setattr(SteppingEngine, "final", counting)
    monkeypatch.setattr(Workers, "map", interrupted if interrupt else lazy)
    options = {"exhaustive": True, "backend": "csr", "seconds": None if interrupt else 0.1}
    with pytest.raises(KeyboardInterrupt) if interrupt else nullcontext():
        assert "ran out" in certify(CUBE, 1e-3, steps=steps, dtype="float32", **options).reason
    assert len(taken) < steps


def test_the_boxes_in_memory_stay_few_however_many_are_bounded(monkeypatch, boxes_alone):
    sizes, concatenate = [], np.concatenate

    def recording(parts, **options):
        sizes.append(len(result := concatenate(parts, **options)))
        return result

    monkeypatch.setattr(search, "LARGEST_SHARE", 128)
    monkeypatch.setattr(rnnir.api.certify, "threads_for", lambda *_: 1)
    monkeypatch.setattr(np, "concatenate", recording)
    result = certify(rnnir.compile("x^2"), 2e-10, seconds=600)
    assert result and result.checked > 10 * max(sizes)


@pytest.mark.parametrize("options", [{}, {"dtype": "float32", "exhaustive": True}])
def test_ctrl_c_stops_every_thread(options, boxes_alone):
    def interrupting(description, total):
        if total:
            raise KeyboardInterrupt
        return nullcontext()

    with progress.shown_by(interrupting), pytest.raises(KeyboardInterrupt):
        certify(CUBE, 1e-5, **options)
    assert not [thread for thread in threading.enumerate() if "check" in thread.name]


@pytest.mark.parametrize(
    ("net", "options", "message"),
    [
        ("x^2", {}, "needs a network"),
        (PRODUCT, {"dtype": "float32", "exhaustive": True}, "one variable"),
        (PRODUCT, {"domain": (0, 1)}, "by name, for x and y"),
        (PRODUCT, {"domain": {"z": (0, 1)}}, "unknown variable 'z'"),
        (PRODUCT, {"target": "x*z"}, "z"),
        (CUBE, {"steps": "all"}, "only with the dtype exact"),
        (CUBE, {"dtype": "exact", "exhaustive": True}, "only float32"),
        (CUBE, {"tol": 0}, "tolerance"),
        (CUBE, {"seconds": -1}, "seconds"),
        (CUBE, {"steps": 1.5}, "whole number"),
        (CUBE, {"steps": 10**6}, "neurons times steps"),
        (CUBE, {"target": ["x", "x^2"]}, "one target for each output"),
        (CUBE, {"backend": "csr"}, "only to an exhaustive run"),
        (CUBE, {"exhaustive": True}, "only float32"),
        (CUBE, {"exhaustive": True, "dtype": "float32", "backend": "auto"}, "unknown backend"),
        (CUBE, {"dtype": "float32", "domain": ("0.1", "0.1000000001")}, "holds no float32"),
        (magnitude(), {"steps": 0}, "give the target"),
        (magnitude(), {"target": "x"}, "how many steps"),
        (magnitude(domain=None), {"target": "x", "steps": 0}, "no domain"),
        (rnnir.compile(rnnir.Piecewise([0, 1, 2], ["x", "1"])), {"domain": (0, 3)}, "pieces span"),
    ],
)
def test_bad_input_is_refused(net, options, message):
    with pytest.raises(rnnir.InputError, match=message):
        certify(net, **{"tol": 1e-3} | options)


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        ("x^3 --tol 1e-5", 0, "proved: the error is at most"),
        ("p.rnnir", 0, "proved: the error is at most"),
        ("p.rnnir --dtype exact --steps 70", 0, "at step 70 in exact arithmetic"),
        ("x^2 --dtype exact --steps all", 0, "at most 1/12·(0.25)^(t - 1)"),
        ("x*y --var x=0:1 --var y=-1:2", 0, "every x in [0, 1] and y in [-1, 2]"),
        ("x^2 --steps soon", 2, "whole number"),
        ("p.rnnir --tol 1e-5 --domain 0 1/2", 0, "every x in [0, 0.5]"),
        ("p.rnnir --tol 1e-5 --target -x^3", 1, "refuted: at x = "),
        ("p.rnnir --tol 1e-6 --dtype float32", 3, "undecided"),
        (f"p.npz --tol 1e-5 --domain -1 1 --steps {STEPS} --target x^3", 0, "proved"),
        ("p.rnnir --tol 1e-5 --target 1,0,0,0 --order highest-first", 0, "proved"),
        ("x --tol 1e-5 --target 0 --target 1", 2, "one target for each output"),
        ("bare.npz --tol 1e-5 --steps 3 --target x^3", 2, "no domain"),
        ("x^2 --tol 1e-5 --dtype float32 --domain 1 1.001 --exhaustive", 0, "8,389 numbers"),
    ],
)
def test_the_command(arguments, status, said, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    CUBE.save("p.rnnir")
    CUBE.export("p.npz")
    np.savez("bare.npz", **CUBE.to_dense().to_dict())
    with pytest.raises(SystemExit) as stop:
        main(["certify", *arguments.split()])
    assert stop.value.code == status
    assert said in "".join(capsys.readouterr())


def test_the_command_prints_json(capsys):
    with pytest.raises(SystemExit):
        main(["certify", "x^2", "--tol", "1e-3", "--target", "x", "--json"])
    result = json.loads(capsys.readouterr().out)
    assert (result["verdict"], result["x"], result["method"]) == ("refuted", -1, "boxes")
