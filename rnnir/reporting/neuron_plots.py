"""Plots with one row for each neuron: the pattern of A_h, and the activity over time."""

from itertools import groupby

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, to_rgb
from matplotlib.ticker import MaxNLocator

from rnnir.analysis.precision import Lowered
from rnnir.backends.diagram.palette import FAINT, NEGATIVE, POSITIVE, kind_colours
from rnnir.ir import Graph
from rnnir.support.array_types import Floats

MOST_ROWS = 300
"""Past this, neighbouring neurons share a row, so that none falls between two pixels."""

_MOST_LABELS = 26


def sparsity(axes: Axes, net: Lowered) -> None:
    size, entries = len(net.graph.neurons), net.weights.A_h.tocoo()
    cells = min(size, MOST_ROWS)
    rows, columns = (index.astype(np.int64) * cells // size for index in entries.coords)
    balance = np.zeros((cells, cells))
    np.add.at(balance, (rows, columns), np.sign(entries.data))
    signs = np.full((cells, cells), np.nan)
    signs[rows, columns] = balance[rows, columns] >= 0
    colours = ListedColormap([NEGATIVE, POSITIVE])
    axes.imshow(signs, colours, vmin=0, vmax=1, extent=(0, size, size, 0), interpolation="none")
    for edge in _label_rows(axes, net.graph):
        axes.axvline(edge, color=FAINT, linewidth=0.4)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.set_xlabel("neuron that is read")


def heat_map(axes: Axes, graph: Graph, activity: Floats) -> None:
    size, steps = activity.shape
    finite = np.where(np.isfinite(activity), activity, 0)
    peaks = finite.max(axis=1, keepdims=True)
    shares = finite / np.where(peaks > 0, peaks, 1)
    starts = np.linspace(0, size, min(size, MOST_ROWS), endpoint=False).astype(int)
    rows = np.maximum.reduceat(shares, starts)
    extent = (-0.5, steps - 0.5, size, 0)
    picture = axes.imshow(
        rows, "Blues", vmin=0, vmax=1, aspect="auto", extent=extent, interpolation="none"
    )
    axes.figure.colorbar(picture, location="top", shrink=0.6, label="share of the neuron's peak")
    _label_rows(axes, graph)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.set_xlabel("step")


def _label_rows(axes: Axes, graph: Graph) -> list[int]:
    """Name the groups of rows, and set a strip of the kinds' colours beside them.

    Returns the rows at which one named group ends and the next begins.
    """
    size = len(graph.neurons)
    colours = kind_colours(block.kind for block in graph.blocks)
    strip = axes.inset_axes((1.01, 0, 0.03, 1))
    kinds = [[to_rgb(colours[block.kind])] for block in graph.blocks for _ in block.neurons]
    strip.imshow(np.array(kinds), aspect="auto", interpolation="nearest")
    strip.set_axis_off()

    ticks: dict[float, str] = {}
    edges, previous = [0], -float(size)
    for name, count in _groups(graph):
        middle = edges[-1] + count / 2
        edges.append(edges[-1] + count)
        if middle - previous >= size / _MOST_LABELS:
            ticks[middle], previous = name, middle
    axes.set_yticks(list(ticks), list(ticks.values()), fontsize=8.5)
    axes.grid(False)
    axes.spines[:].set_visible(True)
    lines = edges[1:-1] if len(edges) <= 2 * _MOST_LABELS else []
    for edge in lines:
        axes.axhline(edge, color=FAINT, linewidth=0.4)
    return lines


def _groups(graph: Graph) -> list[tuple[str, int]]:
    """Runs of neurons whose names start with the same word, with their lengths."""
    words = (neuron.name.partition("/")[0] for neuron in graph.neurons)
    return [(word, len(list(run))) for word, run in groupby(words)]
