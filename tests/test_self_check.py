"""A call that chooses the step gives the accuracy that it states, or raises."""

from dataclasses import replace
from fractions import Fraction as F
from pathlib import Path

import numpy as np
import pytest
from numpy.polynomial import Chebyshev
from support import random_chebyshev

import rnnir
from rnnir import InputError, Piecewise, ir, narrow, paper
from rnnir.analysis.lowered import Lowered
from rnnir.analysis.sampling import long_run
from rnnir.cli import main

SAMPLES = Path(__file__).parent / "formats"
LOST = "fewer than 3 good digits"
STEP = Piecewise([-1, 0, 1], ["0", "1"])
T3 = rnnir.compile("4x^3 - 3x", strategy="fold")


def test_a_ruined_network_is_refused_on_every_call_and_can_still_be_studied():
    ruined = rnnir.compile(Chebyshev([1 / 65] * 65), strategy="paper")
    for _ in range(2):
        with pytest.raises(InputError, match=LOST):
            ruined(0.9)
    assert ruined.trace(0.9).outputs[-1] == ruined(0.9, ruined.default_steps(), backend="csr")
    assert ruined.rounding_floor() > 1


@pytest.mark.parametrize(
    "build",
    [
        lambda: rnnir.compile([1] * 10, (-10, 10), strategy="paper", rescale=False),
        lambda: rnnir.compile([1] * 34, strategy="paper", passes="none", dtype="float32"),
        lambda: rnnir.compile(random_chebyshev(20), strategy="paper", dtype="float32").optimize(),
        lambda: paper.hold(rnnir.compile("x^3 + x^8"), clock="printed"),
        lambda: paper.map_output(rnnir.compile(["x^3 + 1e14 x", "1e14 x"]), [[1, -1]]),
    ],
)
def test_other_ruined_networks(build, tmp_path):
    net = build()
    for call in (lambda: net(0.9), lambda: net.export(tmp_path / "p.npz")):
        with pytest.raises(InputError, match=f"{LOST}|last tick"):
            call()


def test_only_the_exports_that_round_are_refused(tmp_path):
    net = rnnir.compile(random_chebyshev(20), strategy="paper")
    with pytest.raises(InputError, match=f"in float32.*{LOST}"):
        net(0.9, dtype="float32")
    for suffix in ("npz", "safetensors", "onnx", "c"):
        with pytest.raises(InputError, match=f"in float32.*{LOST}"):
            net.export(tmp_path / f"p.{suffix}", "float32")
    assert not [*tmp_path.iterdir()]
    net.export(tmp_path / "p.json", "float32")
    assert rnnir.load(tmp_path / "p.json")(0.9) == net(0.9)


def test_torch_is_refused_too():
    torch = pytest.importorskip("torch")
    net = rnnir.compile(random_chebyshev(20), strategy="paper")
    with pytest.raises(InputError, match=LOST):
        net.to_torch("float32")
    with pytest.raises(InputError, match=LOST):
        net.to_torch().float()(torch.zeros(1))


def status(*arguments):
    with pytest.raises(SystemExit) as end:
        main(arguments)
    return end.value.code or 0


def test_the_commands_say_why(capsys):
    source = [str(random_chebyshev(20).convert(kind=np.polynomial.Polynomial).coef.tolist())]
    source += ["--strategy", "paper", "--dtype", "float32"]
    assert status("compile", *source) == 0
    told = capsys.readouterr()
    assert "rounding floor" in told.out and LOST in told.err
    assert status("eval", *source, "0.5") == 2
    told = capsys.readouterr()
    assert not told.out and LOST in told.err
    assert status("eval", *source, "0.5", "--steps", "63") == 0


def test_an_output_that_should_be_zero_goes_by_its_range():
    both = paper.parallel(T3, rnnir.compile("4x^3 - 3x"))
    net = paper.map_output(paper.map_input(both, [[1], [1]], [(-1, 1)]), [[1, -1]])
    assert abs(net(0.3)) < 1e-14


def test_a_coarse_part_may_not_swamp_a_small_output():
    def difference(tol):
        fold = rnnir.compile("4x^3 - 3x", strategy="fold", tol=tol)
        both = paper.parallel(fold, rnnir.compile("4x^3 - 3x + x/10^6"))
        return paper.map_output(paper.map_input(both, [[1], [1]], [(-1, 1)]), [[-1, 1]])

    assert difference(1e-9)(0.5) == pytest.approx(5e-7, rel=1e-3)
    with pytest.raises(InputError, match="residual"):
        difference(0.1)(0.5)


@pytest.mark.parametrize(
    ("name", "x", "wanted", "cause"),
    [
        ("v2-narrow-piece", 0.7, 0.7, r"the piece \[3.0, 3.00000000000001\]"),
        ("v2-stalled", 0.4, 0.114455649523810, "last tick"),
    ],
)
def test_old_files_that_answered_wrongly_are_refused(name, x, wanted, cause):
    net = rnnir.load(SAMPLES / f"{name}.rnnir")
    assert abs(net(x, net.default_steps()) - wanted) > 0.01
    with pytest.raises(InputError, match=cause):
        net(x)
    assert float(net(x, backend="exact")) == pytest.approx(wanted, abs=1e-14)


def without_targets(net):
    contract = net.graph.contract
    promises = tuple(replace(promise, target=None) for promise in contract.promises)
    return rnnir.Network(replace(net.graph, contract=replace(contract, promises=promises)))


def test_an_exact_run_stands_in_for_a_missing_target():
    assert without_targets(T3)(0.5) == pytest.approx(-1, abs=1e-14)
    with pytest.raises(InputError, match=LOST):
        without_targets(rnnir.load(SAMPLES / "v2-narrow-piece.rnnir"))(0.7)


def test_that_run_agrees_with_the_exact_backend():
    inner = paper.parallel(rnnir.compile(STEP), rnnir.compile("x^3/2", strategy="serial"))
    net, x = paper.hold(inner, clock="printed"), np.array([[0.3, -0.7], [-0.1, 0.9]])
    for steps in (0, 1, 130):
        wanted = net(x, steps, backend="exact")
        assert abs(long_run.final(net.graph, x, steps) - wanted).max() < 1e-250


def test_a_run_too_long_to_check_is_refused_at_once(tmp_path):
    net = without_targets(rnnir.compile("x^300", strategy="serial"))
    for call in (lambda: net(1), lambda: net(1, tol=0.1), lambda: net.export(tmp_path / "p.npz")):
        with pytest.raises(InputError, match=f"give steps={net.default_steps()}"):
            call()
    assert net(1, net.default_steps()) == pytest.approx(1)


def test_only_a_close_case_pays_for_the_whole_sample(monkeypatch):
    net = rnnir.compile(random_chebyshev(64), dtype="float32")
    assert 1e-3 / 64 < 10 ** -net.lowered().digits < 1e-3 / 2
    monkeypatch.delattr(Lowered, "sample")
    assert rnnir.Network(net.graph)(0.3) == pytest.approx(random_chebyshev(64)(0.3), abs=1e-4)


def test_smallest_passes_over_a_refused_network():
    series = Chebyshev(random_chebyshev(40, seed=1).coef, (32, 34))
    serial = rnnir.compile(series, strategy="serial", dtype="float32")
    with pytest.raises(InputError, match=LOST):
        serial(33.3)
    net = rnnir.compile(series, strategy="smallest", dtype="float32")
    assert serial.hidden_size < net.hidden_size
    assert serial.lowered().digits > 0.75 * net.lowered().digits
    assert net(33.3) == pytest.approx(series(33.3), abs=1e-3)


def mistaken(ends, piece):
    """The network of x, under a contract that wants something else on one piece alone."""
    lo, hi = ends[piece : piece + 2]
    hump = f"x + ({4 / (hi - lo) ** 2})*(x - ({lo}))*(({hi}) - x)/8"
    plain = ["x"] * (len(ends) - 1)
    claimed = rnnir.compile(Piecewise(ends, [*plain[:piece], hump, *plain[piece + 1 :]]))
    graph = rnnir.compile(Piecewise(ends, plain)).graph
    return rnnir.Network(replace(graph, contract=claimed.graph.contract))


@pytest.mark.parametrize("piece", [0, 37])
def test_every_piece_is_seen_also_inside_a_composition(piece):
    net = mistaken([F(n - 32, 64) for n in range(65)], piece)
    inner = rnnir.compile("x^3/4 + x/4", strategy="fold")
    for whole, x in ((net, 0), (paper.parallel(T3, net), [0, 0]), (paper.compose(net, inner), 0)):
        with pytest.raises(InputError, match=LOST):
            whole(x)
    with pytest.raises(InputError, match="the least that float64 can promise"):
        whole(x, tol=1e-6)


def test_a_loss_within_a_sliver_refuses_only_its_points(tmp_path):
    ramp = Piecewise([0, "0.3", "0.3000001", 1], ["0", "1e7*(x - 0.3)", "1"])
    net = rnnir.compile(ramp, dtype="float32")
    assert net([0.1, 0.29, 0.31]) == pytest.approx([0, 0, 1], abs=1e-5)
    for x in 0.3 + np.linspace(-1e-7, 2e-7, 31):
        try:
            assert net(x) == pytest.approx(np.clip(1e7 * (x - 0.3), 0, 1), abs=1e-3)
        except InputError as refusal:
            assert "the piece [0.3, 0.3000001]" in str(refusal)
    with pytest.raises(InputError, match=r"the piece \[0.3, 0.3000001\]"):
        net.export(tmp_path / "p.npz")


def test_next_to_a_jump_an_answer_is_right_or_refused():
    net = rnnir.compile(STEP)
    assert net([-1e-50, 0, 1e-70]) == pytest.approx([0, 1, 1], abs=1e-14)
    assert abs(net("-1e-50", tol=1e-9, backend="exact")) < 1e-9
    for whole in (net, paper.hold(net), paper.map_input(net, [[2]])):
        for options in ({}, {"tol": 1e-9}, {"backend": "exact"}, {"backend": "exact", "tol": 1e-9}):
            with pytest.raises(InputError, match="a jump"):
                whole([0.25, -1e-70], **options)
    assert net("-1e-70", 60, backend="exact") > 0.99

    single = rnnir.compile(Piecewise([0, "0.5", 1], ["0", "1"]), dtype="float32")
    assert single([0.5 - 3e-8, 0.5]) == pytest.approx([0, 1], abs=1e-6)
    with pytest.raises(InputError, match=r"x = 0.499999999 lies next to a jump"):
        single([0.1, 0.499999999])


def test_a_tolerance_is_a_distance_from_the_function():
    net, x = rnnir.approximate("exp(x)", tol=1e-3), np.linspace(-1, 1, 201)
    for whole in (net, net.optimize("full"), paper.map_output(net, [[1]])):
        for backend in ("auto", "exact"):
            with pytest.raises(InputError, match="fit to its function"):
                whole(0.3, tol=1e-12, backend=backend)
    with pytest.raises(InputError, match="fit to its function"):
        net.steps_for(1e-12)
    gradual = rnnir.approximate("exp(x)", tol=1e-3, strategy="subdivision")
    for tol in (1e-3, 1.02 * gradual.fit_error):
        assert abs(gradual(x, tol=tol) - np.exp(x)).max() <= tol
        assert abs(gradual(x, gradual.steps_for(tol)) - np.exp(x)).max() <= tol


def test_a_fit_keeps_its_tolerance_in_another_number_type(tmp_path):
    assert rnnir.approximate("exp(x)", tol=1e-3)(1, dtype="float32") == pytest.approx(
        np.e, abs=1e-3
    )
    net = rnnir.approximate("exp(x)", tol=1e-9)
    for call in (lambda: net(1, dtype="float32"), lambda: net.export(tmp_path / "p.c", "float32")):
        with pytest.raises(InputError, match="misses its tolerance of 1e-09"):
            call()


@pytest.mark.parametrize(("height", "tolerance"), [(1e-7, 1e-13), (1, 1e-6), (100, 1e-6), (0, 0)])
def test_the_default_tolerance_follows_a_small_function(height, tolerance):
    net, x = rnnir.approximate(f"{height}*sin(x)", (-3, 3)), np.linspace(-3, 3, 201)
    assert tolerance / 1000 <= abs(net(x) - height * np.sin(x)).max() <= tolerance


def test_so_does_that_of_a_narrow_network():
    x = np.linspace(-1, 1, 99).reshape(-1, 1, 1)
    net = narrow.approximate(lambda x: 1e-3 * np.sin(6 * x), length=1)
    assert abs(net(x) - 1e-3 * np.sin(6 * x)).max() <= 1e-5


def test_a_copy_is_judged_by_its_outputs_and_not_by_weights_that_cancel():
    slope = narrow.MLP([[1 + 1e-9], [1]], [0, 0], [[1e9, -1e9]], [0])
    with pytest.raises(InputError, match="copy of these MLPs errs"):
        narrow.from_mlps([slope], activation="sigmoid")


def test_a_narrow_network_keeps_its_tolerance_in_float32():
    assert narrow.approximate(np.tanh, length=1, tol=1e-2).to_dense("float32")
    with pytest.raises(InputError, match="past its tolerance"):
        narrow.approximate(np.tanh, length=1, tol=1e-8).to_dense("float32")


@pytest.mark.parametrize(
    ("centre", "width", "lasts"),
    [("-1/2", "1/4", True), ("1/5", "1/64", True), ("1/5", "1/64", False), ("1/7", "1e-9", True)],
)
def test_the_audit_finds_a_hat_between_its_fixed_points(centre, width, lasts):
    square, centre, width = rnnir.compile("x^2").graph, ir.Q(centre), ir.Q(width)
    builder = ir.Builder(square.inputs)
    (x,), (y,) = builder.inputs, builder.include(square, "square/", builder.inputs)
    one, left, middle, right, *late = builder.block("hat", "sum", "one left middle right a b c")
    one.update(1)
    for neuron, knot in ((left, centre - width), (middle, centre), (right, centre + width)):
        neuron.update(x - knot * (1 - one))
    for neuron, earlier in zip(
        late, [(left - 2 * middle + right) / (4 * width), *late], strict=False
    ):
        neuron.update(earlier + lasts * late[-1] if neuron is late[-1] else earlier)
    contract = replace(square.contract, state=None)
    graph = replace(builder.finish([y + late[-1]]), contract=contract)
    assert "from its limit" in rnnir.audit(rnnir.Network(graph)).contradiction
