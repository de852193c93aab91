"""The plots that stand on their own: what they draw, and the files that they write."""

import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
from export_cases import compiled, one_neuron

import rnnir
from rnnir import paper
from rnnir.reporting import plot_comparison, plot_sweep

pytest.importorskip("matplotlib")

from rnnir.reporting import canvas, error_plots
from rnnir.reporting.kinds import KINDS
from rnnir.reporting.sampling import sample, span_of

pytestmark = pytest.mark.filterwarnings("error")

PAPERS = "bound of the paper's own network"


def curves(figure):
    return {line.get_label(): line.get_xydata() for line in figure.axes[0].lines}


def strips(figure):
    return {axes.get_ylabel(): axes for axes in figure.axes}


def drawn(plot, net):
    samples = sample(net.lowered(), span_of(net.lowered()))
    return canvas.figure(lambda axes: plot(axes, samples)), samples


def test_the_error_plot_draws_the_error_the_proved_bound_and_the_theorems():
    net = rnnir.compile([1] * 17)
    lines = curves(net.plot(steps=300))
    times, bounds = lines["proved bound, exact arithmetic"].T
    assert times[-1] == 300 and list(bounds) == [net.error_bound(int(t)) for t in times]
    t, theorem = lines[PAPERS].T
    assert t[0] == 16 * 4 and theorem == pytest.approx(17 * 16 * 16 * 4 ** (-t / 16))
    errors = lines["sampled error, float64"][:, 1]
    x = np.linspace(-1, 1, 201)
    assert errors[120] == pytest.approx(abs(net(x, 120) - np.polyval([1] * 17, x)).max())
    assert errors[-1] < 1e-11


def test_a_steep_theorem_is_drawn_where_it_crosses_the_frame():
    lines = curves(rnnir.compile("x^64", (0, 100)).plot(steps=20_000))
    t, theorem = lines[PAPERS].T
    assert np.log10(theorem) == pytest.approx(np.log10(16 * 64) + 256 - t / 24 * np.log10(4))
    assert theorem[0] > 1e128 > 1e115 > theorem[-1]


def test_an_error_of_zero_falls_to_the_foot_of_the_scale():
    figure = rnnir.compile(rnnir.Piecewise([-1, 0, 1], ["-1", "1"])).plot()
    lines, (foot, _) = curves(figure), figure.axes[0].get_ylim()
    errors = lines["sampled error, float64"]
    assert errors[0, 1] == 1 and foot < errors[-1, 1] < 10 * foot < 1e-16
    assert list(lines["exactly zero"][-1]) == list(errors[-1])


def test_an_error_that_overflows_rises_to_the_top_of_the_scale():
    text = str(rnnir.compile("x^2").graph).replace("sum = sum[t-1]", f"sum = {10**40}*sum[t-1]")
    lines = curves(rnnir.Network(rnnir.ir.parse(text)).plot())
    errors = lines["sampled error, float64"]
    assert errors[-1, 1] == errors[:, 1].max() == lines["too large"][-1, 1]


def test_a_bound_is_not_plotted_without_its_caveats():
    assert "residual" in rnnir.compile("x^3", strategy="fold").plot().get_supxlabel()


def test_a_theorem_that_promises_too_little_to_be_seen_says_so():
    assert f"{PAPERS} (off the top)" in curves(rnnir.compile("x^8", (0, 100)).plot())


def test_the_error_of_a_fit_is_drawn_in_both_error_plots():
    net = rnnir.approximate("exp(x)*sin(5x)", tol=1e-9)
    for figure in (net.plot(), drawn(error_plots.error_over_domain, net)[0]):
        level = curves(figure)[f"sampled error of the fit, {net.fit_error:.2g}"][0, 1]
        assert level == net.fit_error < figure.axes[0].get_ylim()[1]
        assert figure.axes[0].get_ylabel() == "error against the fit"


def test_the_error_over_the_domain_spans_a_few_decades_and_loses_no_point():
    figure, samples = drawn(error_plots.error_over_domain, rnnir.compile("x^64"))
    lo, hi = figure.axes[0].get_ylim()
    assert hi / lo < 1e5
    assert sum(map(len, curves(figure).values())) == len(samples.points)


@pytest.mark.parametrize(("source", "name"), [("x*y", "output"), (["x*y", "x"], "first output")])
def test_only_one_of_several_outputs_is_called_the_first(source, name):
    figure, _ = drawn(
        error_plots.output_over_domain, rnnir.compile(source, {"x": (0, 1), "y": (0, 1)})
    )
    assert figure.axes[1].get_ylabel().partition(",")[0] == name


def test_the_states_are_those_of_the_trace_with_the_ticks_marked():
    net = paper.compose(paper.square(1), paper.square(1))
    shown = strips(net.plot(kind="states", x="2/3", steps=62, neurons=["link/gate", "*/tick"]))
    trace = net.trace(2 / 3, 62)
    gates = [name for name in trace.names if name.startswith("link/gate/")]
    assert list(shown) == [*gates, *(name for name in trace.names if name.endswith("/tick")), "y"]
    for name, axes in shown.items():
        curve, *ticks = axes.lines
        assert list(curve.get_ydata()) == list(trace.outputs if name == "y" else trace[name])
        assert [tick.get_xdata()[0] for tick in ticks] == [2, 6, 14, 30, 62]


def test_a_long_run_keeps_its_pulses():
    figure = paper.clock().plot(kind="states", steps=5000, neurons="*/tick")
    (band,) = figure.axes[0].collections
    assert band.get_paths()[0].vertices[:, 1].max() == 1


def test_the_weights_plot_is_the_sign_of_all_five_arrays():
    net = compiled("several")
    axes, w = net.plot(kind="weights").axes[0], net.to_dense()
    arrays = [w.A_h, w.A_x, w.b_h[:, None], w.A_o, w.b_o[:, None]]
    for panel, array in zip([axes, *axes.child_axes], arrays, strict=False):
        signs = (2 * panel.images[0].get_array() - 1).filled(0)
        np.testing.assert_array_equal(signs, np.sign(array))


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_fits_one_column_and_gives_the_same_bytes_again(kind, tmp_path):
    for name in ("a.pdf", "b.pdf"):
        figure = compiled("paper").plot(tmp_path / name, kind, size=(3.4, 4))
    written = (tmp_path / "a.pdf").read_bytes()
    assert written == (tmp_path / "b.pdf").read_bytes()
    assert b"/MediaBox [ 0 0 244.8 288 ]" in written and b"/Type3" not in written
    figure.draw_without_rendering()
    box = figure.get_tightbbox()
    assert min(box.x0, box.y0) >= 0 and box.x1 <= 3.4 and box.y1 <= 4


def test_a_name_is_never_read_as_mathematics_and_a_notebook_shows_the_figure():
    figure = one_neuron("$^$").plot(kind="states")
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_the_command_writes_what_python_does(tmp_path):
    options = ["--kind", "states", "--at", "-0.5", "--neurons", "stage1, */held", "--steps", "70"]
    command = [sys.executable, "-m", "rnnir", "plot", "x^4", "-o", tmp_path / "a.svg", *options]
    subprocess.run(command, check=True, capture_output=True)
    rnnir.compile("x^4").plot(
        tmp_path / "b.svg", "states", x=-0.5, neurons=["stage1", "*/held"], steps=70
    )
    assert (tmp_path / "a.svg").read_bytes() == (tmp_path / "b.svg").read_bytes()


@pytest.mark.parametrize(
    ("case", "options", "message"),
    [
        ("paper", {"kind": "loss"}, "choose from error, states, weights"),
        ("paper", {"x": 1}, "takes steps and size, not x"),
        ("paper", {"steps": 0}, "at least 1"),
        ("paper", {"steps": 10**12}, "ask for fewer steps"),
        ("paper", {"size": (5, 0)}, "up to 40 inches"),
        ("paper", {"size": 5}, "a width and a height"),
        ("paper", {"kind": "states", "x": 9}, "outside the domain"),
        ("paper", {"kind": "states", "x": [1, 1]}, "one point"),
        ("paper", {"kind": "states", "neurons": "nowhere"}, "the blocks are"),
        ("paper", {"kind": "states", "neurons": [3]}, "no neuron or block is named 3"),
        ("paper", {"kind": "states", "neurons": "*"}, "from 1 to 24"),
        ("paper", {"kind": "states", "steps": 10**9}, "ask for fewer steps"),
        ("constant", {"kind": "weights"}, "no neurons"),
    ],
)
def test_a_plot_that_cannot_be_drawn_is_refused(case, options, message, tmp_path):
    with pytest.raises(rnnir.InputError, match=message):
        compiled(case).plot(tmp_path / "p.pdf", **options)
    assert not list(tmp_path.iterdir())


def test_imported_weights_have_no_error_to_plot():
    with pytest.raises(rnnir.InputError, match="no known polynomial"):
        one_neuron("x").plot()


@pytest.mark.parametrize("source", ["7", "x^2", "1 - 2x + 3x^4"])
def test_the_comparison_plot_shows_each_strategy_at_its_size_steps_and_weight(source, tmp_path):
    comparison = rnnir.compare(source)
    figure = plot_comparison(comparison, tmp_path / "c.svg")
    for entry in comparison.strategies:
        wanted = entry.hidden_size, entry.steps, np.log2(entry.largest_weight)
        for axes, y in zip(figure.axes, wanted, strict=True):
            (line,) = (line for line in axes.lines if line.get_label().strip("_") == entry.strategy)
            assert len(points := line.get_xydata()) > 4 and points[-1, 1] == pytest.approx(y)
            assert all(axes.viewLim.contains(*point) for point in points)


@pytest.mark.parametrize("tol", ["1e-5", "1e400"])
def test_the_tolerance_asked_for_crowds_no_label(tol, tmp_path):
    axes = plot_comparison(rnnir.compare("x^2", tol=tol), tmp_path / "c.svg").axes[-1]
    boxes = [label.get_window_extent() for label in axes.get_xticklabels()]
    assert len(boxes) > 3 and all(left.x1 < right.x0 for left, right in pairwise(boxes))


def test_the_sweep_plot_draws_the_sizes_against_both_bounds():
    lines = curves(plot_sweep(rnnir.sweep([5, 1, 4], passes="none"))).values()
    first = [line.tolist() for line in lines][:3]
    assert first == [[[4, 331], [5, 411]], [[4, 160], [5, 320]], [[1, 2], [4, 52], [5, 123]]]


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_a_sweep_is_plotted_in_the_format_of_its_suffix(suffix, start, tmp_path):
    plot_sweep(rnnir.sweep(range(4)), tmp_path / f"s.{suffix}")
    assert (tmp_path / f"s.{suffix}").read_bytes().startswith(start)


def test_a_sweep_that_cannot_be_plotted_is_refused(tmp_path):
    with pytest.raises(rnnir.InputError, match="at least one audit"):
        plot_sweep([], tmp_path / "s.svg")
    with pytest.raises(rnnir.InputError, match=r"choose from \.svg"):
        plot_sweep(rnnir.sweep([2]), tmp_path / "s.txt")
    assert not list(tmp_path.iterdir())
