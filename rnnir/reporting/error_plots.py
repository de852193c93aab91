"""Plots of a network's outputs and errors, over the domain and over time."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray

from rnnir.backends.diagram.palette import FAINT, NEGATIVE, POSITIVE
from rnnir.reporting.canvas import legend_above
from rnnir.reporting.sampling import Samples

_LARGEST = 1e250
"""Past this, an axis's own arithmetic overflows."""

_MOST_CURVES = 8


def output_over_domain(axes: Axes, samples: Samples) -> None:
    outputs = _drawable(samples.outputs[:, samples.column])
    if len(samples.variables) > 1:
        _scatter(axes, samples, outputs[:, 0], "first output", Normalize())
        return
    axes.plot(_drawable(samples.points[:, 0]), outputs[:, :_MOST_CURVES])
    axes.set_xlabel(samples.variables[0], parse_math=False)
    axes.set_ylabel("output")
    _colour_curves(axes, outputs.shape[1])


def output_over_time(axes: Axes, samples: Samples) -> None:
    chosen = np.linspace(0, len(samples.points) - 1, _MOST_CURVES).astype(int)
    axes.plot(samples.times, _drawable(samples.outputs[chosen, :, 0]).T, color=POSITIVE, alpha=0.6)
    axes.set(xlabel="step", ylabel="first output" if samples.outputs.shape[2] > 1 else "output")


def error_over_domain(axes: Axes, samples: Samples) -> None:
    assert samples.errors is not None
    errors = samples.errors[:, samples.column]
    if not np.ma.count(shown := _positive(errors)):
        _nothing_to_plot(axes, errors)
    elif len(samples.variables) > 1:
        _scatter(axes, samples, shown, "error", LogNorm())
    else:
        axes.semilogy(_drawable(samples.points[:, 0]), shown, ".", color=POSITIVE, markersize=3.5)
        axes.set_xlabel(samples.variables[0], parse_math=False)
        axes.set_ylabel("error")


def error_over_time(axes: Axes, samples: Samples, ticks_only: bool) -> None:
    assert samples.errors is not None
    errors = samples.errors.max(axis=0)
    if not np.ma.count(shown := _positive(errors)):
        _nothing_to_plot(axes, errors)
        return
    style: dict[str, Any] = {"marker": "o"} if ticks_only else {"drawstyle": "steps-post"}
    axes.semilogy(samples.times, shown, color=POSITIVE, label="sampled error", **style)
    if np.ma.count(bounds := _positive(samples.bounds or [])):
        axes.semilogy(samples.times, bounds, "--", color=NEGATIVE, label="proved bound", **style)
        axes.set_ylim(shown.min() / 1e4, max(shown.max(), bounds.max()) * 10)
    axes.axvline(samples.step, color=FAINT, linestyle=":")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.set(xlabel="step", ylabel="error")
    legend_above(axes)


def _colour_curves(axes: Axes, outputs: int) -> None:
    """Two colours and four kinds of line tell eight outputs apart."""
    for index, line in enumerate(axes.lines):
        style = ("-", "--", ":", "-.")[index // 2]
        line.set(color=(POSITIVE, NEGATIVE)[index % 2], linestyle=style, label=f"y{index}")
    if outputs > 1:
        title = f"the first {_MOST_CURVES} of {outputs}" if outputs > _MOST_CURVES else None
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), title=title)


def _scatter(
    axes: Axes,
    samples: Samples,
    values: Any,
    name: str,
    norm: Normalize,
) -> None:
    """Values as colours, over the first two variables."""
    across, up = _drawable(samples.points[~np.ma.getmaskarray(values), :2]).T
    dots = axes.scatter(across, up, c=values.compressed(), s=14, cmap="cividis", norm=norm)
    axes.figure.colorbar(dots, label=name)
    axes.set_xlabel(samples.variables[0], parse_math=False)
    axes.set_ylabel(samples.variables[1], parse_math=False)


def _nothing_to_plot(axes: Axes, errors: NDArray[Any]) -> None:
    text = "Too large or too small to plot." if errors.any() else "Zero at every sampled point."
    axes.text(0.5, 0.5, text, ha="center", transform=axes.transAxes)
    axes.set_axis_off()


def _drawable(values: ArrayLike) -> Any:
    array = np.asarray(values, float)
    return np.ma.masked_where(~(abs(array) < _LARGEST), array)


def _positive(values: ArrayLike) -> Any:
    """The values that a logarithmic axis can show."""
    return np.ma.masked_less(_drawable(values), 1 / _LARGEST)
