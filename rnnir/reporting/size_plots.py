"""Plots of sizes: after each pass, across a sweep, and for each strategy."""

import math
from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, MaxNLocator, StrMethodFormatter

from rnnir.analysis.audit.size import SizeAudit
from rnnir.analysis.comparison import Comparison
from rnnir.backends.diagram.palette import BLUE, FAINT, GREY, INK, MINT, NEGATIVE, POSITIVE
from rnnir.constructions.strategies import STRATEGIES
from rnnir.ir import Q
from rnnir.reporting.canvas import legend_above

_BOUND_LINES = {"80N+11": (INK, "--", "80N + 11"), "40*2^L": (NEGATIVE, "-.", "$40·2^L$")}
_MARKERS = [("o", POSITIVE, 8), ("s", NEGATIVE, 6), ("D", MINT, 5), ("^", INK, 5), ("v", FAINT, 4)]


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
    """Three panels in the place of these axes. Markers shrink, so that none hides another."""
    figure, curves = axes.figure, comparison.curves()
    figure.delaxes(axes)
    sizes, steps, weights = panels = figure.subplots(3, sharex=True)
    tolerances = {price.tolerance for curve in curves.values() for price in curve.prices}
    places: dict[Q | None, float] = {  # a tolerance need not fit in a float
        t: math.log10(int(t.denominator)) - math.log10(int(t.numerator)) for t in tolerances if t
    }
    first, last = (round(end(places.values(), default=0)) for end in (min, max))
    marks = range(first, last + 1, max(math.ceil((last - first) / 6), 1))
    places[None] = last + 1.5 * marks.step
    for name, (marker, colour, size) in zip(STRATEGIES, cycle(_MARKERS)):
        if not (curve := curves.get(name)):
            continue
        x = [places[price.tolerance] for price in curve.prices]
        columns = zip(*(price[1:] for price in curve.prices), strict=True)
        label = name + ", inaccurate" * (not curve.accurate)
        face = colour if curve.accurate else "none"
        for panel, y in zip(panels, columns, strict=True):
            y = tuple(math.log2(w or 1) for w in y) if panel is weights else y
            panel.plot(x[:-1], y[:-1], color=colour)
            panel.plot(x[-2:], y[-2:], ":", color=colour)
            (line,) = panel.plot(x, y, marker, color=colour, mfc=face, ms=size, zorder=3)
            line.set_label(label if panel is sizes else f"_{label}")
    for limit, colour, style, name in [
        (comparison.upper_bound, INK, "--", "the paper's 80N + 11"),
        (comparison.lower_bound, FAINT, "-.", "lower bound, ⌊√N⌋"),
    ]:
        if limit:
            sizes.axhline(limit, color=colour, linestyle=style, label=f"{name}: {limit:,}")
    for panel, title in (sizes, "neurons"), (steps, "steps"):
        _logarithmic(panel, [y for line in panel.lines for y in np.ravel(line.get_ydata())])
        panel.set_ylabel(title)
    weights.set(xlabel=f"tolerance, in {comparison.dtype}", ylabel="largest weight")
    exponents = [y for line in weights.lines for y in np.ravel(line.get_ydata())]
    weights.set_yscale("symlog", base=2, linthresh=4)  # of exponents, which may reach the hundreds
    weights.set_ylim(min([0, *exponents]) * 1.3 - 0.5, max([4, *exponents]) * 1.3)
    weights.yaxis.set_major_locator(FixedLocator([-256, -16, 0, *(2**n for n in range(2, 11))]))
    weights.yaxis.set_major_formatter(StrMethodFormatter("$2^{{{x:.0f}}}$"))
    weights.set_xticks([*marks, places[None]], [*(f"$10^{{{-n}}}$" for n in marks), "none"])
    figure.align_ylabels()
    legend_above(sizes)


def _logarithmic(axes: Axes, values: Sequence[int]) -> None:
    """With plain numbers on the upright axis, and a place for 0."""
    lo, hi = min(values, default=1), max(values, default=1)
    axes.set_yscale("symlog", linthresh=1, linscale=0.3)
    axes.set_ylim(lo / 1.6 if lo else -0.5, max(hi, 1) * 1.6)
    leads = (1, 3) if hi < 2000 * max(lo, 1) else (1,)
    marks = [0, *(lead * 10**power for power in range(10) for lead in leads)]
    axes.yaxis.set(
        major_locator=FixedLocator(marks), major_formatter=StrMethodFormatter("{x:,.0f}")
    )
