"""Plots of sizes: after each pass, across a sweep, and for each strategy."""

from collections.abc import Sequence
from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, MaxNLocator, StrMethodFormatter

from rnnir.analysis.audit.size import SizeAudit
from rnnir.analysis.comparison import Comparison
from rnnir.backends.diagram.palette import BLUE, FAINT, GREY, INK, MINT, NEGATIVE, POSITIVE
from rnnir.reporting.canvas import legend_above

_BOUND_LINES = {"80N+11": (INK, "--", "80N + 11"), "40*2^L": (NEGATIVE, "-.", "$40·2^L$")}
_MARKERS = [("o", POSITIVE), ("s", NEGATIVE), ("D", MINT), ("^", INK), ("v", FAINT)]


def passes(axes: Axes, audit: SizeAudit) -> None:
    names = ["as built", *(record.name for record in audit.passes)]
    sizes = [audit.size_before_passes, *(record.after for record in audit.passes)]
    bars = axes.barh(range(len(names)), sizes, color=[GREY] + [BLUE] * len(audit.passes))
    axes.bar_label(bars, [f"{size:,}" for size in sizes], padding=3)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.invert_yaxis()
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.set(xlabel="neurons", xlim=(0, 1.15 * max(*sizes, 1)))
    axes.grid(False, axis="y")


def sweep(axes: Axes, audits: Sequence[SizeAudit]) -> None:
    ordered = sorted(audits, key=lambda entry: entry.degree or 0)
    degrees = [entry.degree or 0 for entry in ordered]
    marker = "." if len(ordered) < 40 else ""
    for name, (colour, line, label) in _BOUND_LINES.items():
        limits = {
            degree: bound.limit
            for degree, entry in zip(degrees, ordered, strict=True)
            for bound in entry.bounds
            if bound.name == name
        }
        axes.plot([*limits], [*limits.values()], line + marker, color=colour, label=label)
    built = [entry.size_before_passes for entry in ordered]
    final = [entry.hidden_size for entry in ordered]
    axes.plot(degrees, built, marker=marker, color=FAINT, label="as built")
    axes.plot(degrees, final, marker=marker, color=POSITIVE, label="after the passes")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="degree N", ylabel="neurons", yscale="symlog")
    legend_above(axes)


def strategies(axes: Axes, comparison: Comparison) -> None:
    """The legend names the points, since they often lie too close for labels of their own."""
    sizes, steps = [], []
    for entry, (marker, colour) in zip(comparison.strategies, cycle(_MARKERS)):
        if entry.steps is not None and entry.hidden_size is not None:
            name = f"{entry.strategy}: {entry.hidden_size:,}" + ", inaccurate" * (
                not entry.accurate
            )
            face = colour if entry.accurate else "none"
            axes.plot(entry.steps, entry.hidden_size, marker, color=colour, mfc=face, label=name)
            sizes.append(entry.hidden_size)
            steps.append(entry.steps)
    for limit, colour, line, name in [
        (comparison.upper_bound, INK, "--", "the paper's 80N + 11"),
        (comparison.lower_bound, NEGATIVE, "-.", "lower bound, ⌊√N⌋"),
    ]:
        if limit:
            axes.axhline(limit, color=colour, linestyle=line, label=f"{name}: {limit:,}")
            sizes.append(limit)
    axes.set(xlabel=f"steps to full precision in {comparison.dtype}", ylabel="neurons")
    _logarithmic(axes, "x", steps, margin=1.6)
    _logarithmic(axes, "y", sizes, margin=1.8)
    legend_above(axes)


def _logarithmic(axes: Axes, name: str, values: Sequence[int], margin: float) -> None:
    """With plain numbers on the axis, and a place for 0."""
    lo, hi = min(values, default=1), max(values, default=1)
    limits = (lo / margin if lo else -0.5, max(hi, 1) * margin)
    getattr(axes, f"set_{name}scale")("symlog", linthresh=1, linscale=0.3)
    axes.set(**{f"{name}lim": limits})
    leads = (1, 2, 5) if hi < 1000 * max(lo, 1) else (1,)
    marks = [0, *(lead * 10**power for power in range(10) for lead in leads)]
    axis = getattr(axes, f"{name}axis")
    axis.set(major_locator=FixedLocator(marks), major_formatter=StrMethodFormatter("{x:,.0f}"))
