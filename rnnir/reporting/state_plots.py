"""Chosen neurons over time, one strip for each, as in the paper's Figure 1."""

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from rnnir.backends.diagram.palette import FAINT, INK, POSITIVE
from rnnir.ir import Graph, InputError
from rnnir.reporting.canvas import drawable, steps_across
from rnnir.support.array_types import Floats

MOST_STRIPS = 24

_USUAL_STRIPS = 6
_MOST_DOTS, _MOST_STEPS = 130, 2000


def chosen(graph: Graph, wanted: str | Iterable[str]) -> list[int]:
    """The neurons that these names, blocks or patterns such as `*/pos` stand for, in order."""
    names, found = [neuron.name for neuron in graph.neurons], []
    for pattern in wanted if isinstance(wanted, list | tuple) else [wanted]:
        globs = (pattern, f"{pattern.rstrip('/')}/*") if isinstance(pattern, str) else ()
        matches = [n for n, name in enumerate(names) if any(fnmatchcase(name, g) for g in globs)]
        if not matches:
            blocks = ", ".join(block.name for block in graph.blocks[:12])
            raise InputError(
                f"no neuron or block is named {pattern!r}: the blocks are {blocks}"
                + ", …" * (len(graph.blocks) > 12)
            )
        found += matches
    found = list(dict.fromkeys(found))
    if not 0 < len(found) <= MOST_STRIPS:
        raise InputError(f"choose from 1 to {MOST_STRIPS} neurons to plot, not {len(found):,}")
    return found


def usual(graph: Graph, states: Floats) -> list[int]:
    """The neuron that changes most often in each of a few blocks, spread over the network."""
    changes, best, start = (states[1:] != states[:-1]).sum(axis=0), [], 0
    for block in graph.blocks:
        indices = start + np.argsort(-changes[start : start + len(block.neurons)], kind="stable")
        best += sorted(indices[: max(_USUAL_STRIPS // len(graph.blocks), 1)].tolist())
        start += len(block.neurons)
    spread = np.linspace(0, len(best) - 1, min(len(best), _USUAL_STRIPS)).round().astype(int)
    return [best[position] for position in spread]


def strips(
    axes: Axes,
    neurons: Mapping[str, Floats],
    outputs: Mapping[str, Floats],
    ticks: Sequence[int],
    title: str,
) -> None:
    """The strips take the place of `axes`. Dotted lines mark the ticks."""
    figure = axes.figure
    axes.remove()
    rows = [(*entry, POSITIVE) for entry in neurons.items()]
    rows += [(*entry, INK) for entry in outputs.items()]
    stack = figure.subplots(len(rows), sharex=True, squeeze=False)[:, 0]
    for strip, (name, values, colour) in zip(stack, rows, strict=True):
        _curve(strip, drawable(values), colour)
        strip.set_ylabel(name, rotation=0, ha="right", va="center", size=9, parse_math=False)
        strip.yaxis.set_major_locator(MaxNLocator(2, min_n_ticks=2))
        strip.yaxis.set_major_formatter(
            lambda value, _: f"{value:.6g}".replace("-", "\N{MINUS SIGN}")
        )
        strip.tick_params(axis="y", labelsize=9)
        strip.grid(False)
        for tick in ticks:
            strip.axvline(tick, color=FAINT, linestyle=":", linewidth=1)
    stack[0].set_title(title, loc="right", fontsize=9, parse_math=False)
    steps_across(stack[-1])
    figure.align_ylabels(stack)


def _curve(strip: Axes, values: Floats, colour: str) -> None:
    """A long run shows as a band, from the least value to the largest, so that no pulse is lost."""
    if len(values) <= _MOST_STEPS:
        marker = "." if len(values) <= _MOST_DOTS else ""
        strip.plot(values, color=colour, linewidth=0.9, marker=marker, markersize=3.5)
        return
    starts = np.linspace(0, len(values), _MOST_STEPS, endpoint=False).astype(int)
    lows, highs = (extreme.reduceat(values, starts) for extreme in (np.minimum, np.maximum))
    strip.fill_between(starts, drawable(lows), drawable(highs), color=colour, lw=0.9, step="post")
