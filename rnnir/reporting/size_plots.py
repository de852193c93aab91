"""Plots of sizes: after each pass, and across a sweep."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from rnnir.analysis.size_audit import SizeAudit
from rnnir.backends.diagram.palette import BLUE, FAINT, GREY, INK, NEGATIVE, POSITIVE
from rnnir.reporting.canvas import legend_above

_BOUND_LINES = {"80N+11": (INK, "--", "80N + 11"), "40*2^L": (NEGATIVE, "-.", "$40·2^L$")}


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
