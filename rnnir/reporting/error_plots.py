"""Plots of a network's outputs and errors, over the domain and over time."""

from bisect import bisect_left
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.ticker import NullFormatter, StrMethodFormatter
from numpy.typing import ArrayLike, NDArray

from rnnir.analysis.audit.rate import theorem_bound
from rnnir.backends.diagram.palette import FAINT, INK, MINT, NEGATIVE, POSITIVE
from rnnir.backends.diagram.shapes import output_labels
from rnnir.ir import Graph
from rnnir.ir.number_types import NumberType
from rnnir.reporting.canvas import LARGEST, drawable, legend_above, steps_across
from rnnir.reporting.sampling import Samples, ticks_only

_DECADES = 4
"""How far an axis reaches below the errors that matter."""
_MOST_CURVES = 8
_PAPERS_BOUND = "bound of the paper's own network"
_FEWEST_FOR_A_CURVE = 50
"""A line through fewer points would show a shape that was never sampled."""


def output_over_domain(axes: Axes, samples: Samples) -> None:
    outputs = drawable(samples.outputs[:, samples.column])
    if len(samples.graph.inputs) > 1:
        _scatter(axes, samples, outputs[:, 0], _first_output(samples.graph), Normalize())
        return
    curves = axes.plot(drawable(samples.points[:, 0]), outputs[:, :_MOST_CURVES])
    for index, (curve, name) in enumerate(zip(curves, output_labels(samples.graph), strict=False)):
        style = ("-", "--", ":", "-.")[index // 2]  # with two colours, they tell eight apart
        curve.set(color=(POSITIVE, NEGATIVE)[index % 2], linestyle=style, label=name)
        if len(outputs) < _FEWEST_FOR_A_CURVE:
            curve.set(linestyle="", marker="os^v"[index // 2], markersize=3)
    axes.set_xlabel(samples.graph.inputs[0].label, parse_math=False)
    axes.locator_params("x", nbins=5)
    axes.set_ylabel("output")
    if (count := outputs.shape[1]) > 1:
        title = f"the first {_MOST_CURVES} of {count}" if count > _MOST_CURVES else None
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), title=title)


def output_over_time(axes: Axes, samples: Samples) -> None:
    chosen = np.linspace(0, len(samples.points) - 1, _MOST_CURVES).astype(int)
    axes.plot(samples.times, drawable(samples.outputs[chosen, :, 0]).T, color=POSITIVE, alpha=0.6)
    axes.axvline(samples.span.step, color=FAINT, linestyle=":")
    axes.set_ylabel(_first_output(samples.graph))
    steps_across(axes)


def error_over_domain(axes: Axes, samples: Samples) -> None:
    """Errors that are far below the largest, or zero, are drawn at the foot of the scale."""
    assert samples.errors is not None
    errors = samples.errors[:, samples.column]
    if not np.ma.count(_positive(errors)):
        _nothing_to_plot(axes, errors)
        return
    foot = _positive(errors).max() / 10**_DECADES
    shown = np.ma.maximum(drawable(errors), foot)
    if len(samples.graph.inputs) > 1:
        _scatter(axes, samples, shown, "sampled error", LogNorm(), "min")
        return
    x, is_low = drawable(samples.points[:, 0]), errors < foot
    dots: dict[str, Any] = {"color": POSITIVE, "markersize": 3.5}
    axes.semilogy(x[~is_low], shown[~is_low], ".", label="sampled error", **dots)
    if is_low.any():
        axes.semilogy(x[is_low], shown[is_low], "v", label="still smaller, or zero", **dots)
    axes.set_xlabel(samples.graph.inputs[0].label, parse_math=False)
    axes.locator_params("x", nbins=5)
    _errors_up(axes, samples.graph)
    _fit_error(axes, samples.graph)
    legend_above(axes)


def error_over_time(axes: Axes, samples: Samples, number: NumberType) -> None:
    """An error of zero is drawn at the foot of the scale, and one that overflowed at its top."""
    assert samples.errors is not None
    graph, errors, times = samples.graph, samples.errors.max(axis=0), np.array(samples.times)
    shown, bounds = _positive(errors), _positive(samples.bounds or [])
    if not np.ma.count(shown):
        _nothing_to_plot(axes, errors)
        return
    axes.set_yscale("log")
    frame = [*shown.compressed(), *bounds[:1].compressed()]
    frame += _positive([graph.fit.error if graph.fit else 0]).compressed().tolist()
    is_zero, overflows = errors < 1 / LARGEST, errors >= LARGEST
    if is_zero.any():  # the foot must lie below any error that rounding could have left
        frame.append(max(shown.max() * float(number.epsilon), 1 / LARGEST))
    lo, hi = min(frame) / 10**_DECADES, max(frame) * 10
    foot, top = 3 * lo, hi / 2
    shown = np.where(is_zero, foot, np.where(overflows, top, errors))
    style: dict[str, Any] = {"marker": "o"} if ticks_only(graph) else {"drawstyle": "steps-post"}
    axes.plot(times, shown, color=POSITIVE, label=f"sampled error, {number}", **style)
    for where, marker, meaning in ((is_zero, "v", "exactly zero"), (overflows, "^", "too large")):
        if where.any():
            marks: dict[str, Any] = {"color": POSITIVE, "markersize": 3.5, "label": meaning}
            axes.plot(times[where], shown[where], marker, **marks)
    if np.ma.count(bounds):
        label = "proved bound, exact arithmetic"
        axes.plot(times, bounds, "--", color=NEGATIVE, label=label, **style)
    _fit_error(axes, graph)
    axes.set_ylim(lo, _theorem(axes, graph, samples.span.last, lo, hi))
    if samples.span.step < samples.span.last:
        axes.axvline(samples.span.step, color=FAINT, linestyle=":")
    _errors_up(axes, graph)
    steps_across(axes)
    legend_above(axes)


def shows_papers_bound(samples: Samples) -> bool:
    return theorem_bound(samples.graph, samples.span.last) is not None


def _theorem(axes: Axes, graph: Graph, last: int, foot: float, top: float) -> float:
    """Draw what the paper's Theorem 33 promises for its own network, which is a straight line.

    Returns the top of a frame that makes room for it.
    """

    def first_below(level: float) -> int:
        def is_below(t: int) -> bool:
            return (bound := theorem_bound(graph, t)) is not None and bound < level

        return bisect_left(range(last), True, key=is_below)

    if theorem_bound(graph, last) is None:
        return top
    times = [first_below(top * 10**8), first_below(foot)]
    bounds = [theorem_bound(graph, t) or 0 for t in times]
    look: dict[str, Any] = {"color": INK, "linestyle": "-.", "linewidth": 1}
    if bounds[0] >= top * 10**8:
        axes.plot([], [], label=f"{_PAPERS_BOUND} (off the top)", **look)
        return top
    if bounds[0] < foot:
        axes.plot([], [], label=f"{_PAPERS_BOUND} (off the foot)", **look)
        return top
    axes.plot(times, bounds, label=_PAPERS_BOUND, **look)
    return max(top, 3 * bounds[0])


def _fit_error(axes: Axes, graph: Graph) -> None:
    """Draw how far the polynomial is from the function that it was fitted to, if it was."""
    for level in _positive([graph.fit.error if graph.fit else 0]).compressed():
        axes.axhline(level, color=MINT, linewidth=2, label=f"sampled error of the fit, {level:.2g}")


def _errors_up(axes: Axes, graph: Graph) -> None:
    """The marks read 1e-15, since a raised exponent would print too small."""
    axes.yaxis.set(major_formatter=StrMethodFormatter("{x:.0e}"))
    if np.ptp(np.log10(axes.get_ylim())) > 1:
        axes.yaxis.set(minor_formatter=NullFormatter())
    axes.set_ylabel("absolute error" if graph.fit is None else "error against the fit")


def _first_output(graph: Graph) -> str:
    return "output" if len(graph.outputs) == 1 else f"first output, {output_labels(graph)[0]}"


def _scatter(
    axes: Axes, samples: Samples, values: Any, name: str, norm: Normalize, extend: str = "neither"
) -> None:
    """Values as colours, over the first two variables."""
    across, up = drawable(samples.points[~np.ma.getmaskarray(values), :2]).T
    dots = axes.scatter(across, up, c=values.compressed(), s=14, cmap="cividis", norm=norm)
    axes.figure.colorbar(dots, label=name, extend=extend)
    axes.set_xlabel(samples.graph.inputs[0].label, parse_math=False)
    axes.set_ylabel(samples.graph.inputs[1].label, parse_math=False)


def _nothing_to_plot(axes: Axes, errors: NDArray[Any]) -> None:
    text = "Too large or too small to plot." if errors.any() else "Zero at every sampled point."
    axes.text(0.5, 0.5, text, ha="center", transform=axes.transAxes)
    axes.set_axis_off()


def _positive(values: ArrayLike) -> Any:
    """The values that a logarithmic axis can show."""
    return np.ma.masked_less(drawable(values), 1 / LARGEST)
