"""Plots with one row for each neuron: the signs of the weights, and the activity over time."""

from itertools import groupby

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, to_rgb
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from scipy import sparse

from rnnir.analysis.lowered import Lowered
from rnnir.backends.diagram.palette import FAINT, NEGATIVE, POSITIVE, kind_colours
from rnnir.ir import Graph
from rnnir.reporting.canvas import steps_across
from rnnir.support.array_types import Floats

MOST_CELLS = 300
"""Past this, neighbours share a row or a column, so that none falls between two pixels."""
HEIGHT = 4.5

_Matrix = Floats | sparse.csr_array
_LABELS_AN_INCH = 4.6
_PANEL = 0.04
"""The thickness of the thin arrays beside A_h, as a share of its side."""


def weights(axes: Axes, net: Lowered) -> None:
    """The five arrays, set out as the block matrix [A_h A_x b_h; A_o 0 b_o]."""
    w, second, third = net.weights, 1.03, 1.07 + _PANEL
    _signs(axes, w.A_h)
    below = -0.03 - _PANEL
    panels: list[tuple[str, _Matrix, tuple[float, float, float, float]]] = [
        ("$A_x$", w.A_x, (second, 0, _PANEL, 1)),
        ("$b_h$", w.b_h[:, None], (third, 0, _PANEL, 1)),
        ("$A_o$", w.A_o, (0, below, 1, _PANEL)),
        ("$b_o$", w.b_o[:, None], (third, below, _PANEL, _PANEL)),
    ]
    for name, array, bounds in panels:
        panel = axes.inset_axes(bounds, xticks=[], yticks=[])
        _signs(panel, array)
        if bounds[1] < 0:
            panel.set_xlabel(name)
        else:
            panel.set_title(name, fontsize="medium")
    key = [Patch(color=POSITIVE, label="positive"), Patch(color=NEGATIVE, label="negative")]
    for edge in _label_rows(axes, net.graph, third + _PANEL + 0.03, key):
        axes.axvline(edge, color=FAINT, linewidth=0.4)
    axes.xaxis.set(major_locator=MaxNLocator(5, integer=True, prune="upper"), label_position="top")
    axes.xaxis.tick_top()
    axes.set_xlabel("$A_h$, by the neuron that is read")


def heat_map(axes: Axes, graph: Graph, states: Floats) -> None:
    """`states` has the shape (steps, neurons)."""
    steps, size = states.shape
    shares = np.where(np.isfinite(states), states, 0).T
    peaks = shares.max(axis=1, keepdims=True)
    shares /= np.where(peaks > 0, peaks, 1)
    for axis, length in enumerate(shares.shape):
        starts = np.linspace(0, length, min(length, MOST_CELLS), endpoint=False).astype(int)
        shares = np.maximum.reduceat(shares, starts, axis)
    extent = (-0.5, steps - 0.5, size, 0)
    picture = axes.imshow(
        shares, "Blues", vmin=0, vmax=1, aspect="auto", extent=extent, interpolation="nearest"
    )
    axes.figure.colorbar(picture, location="top", shrink=0.6, label="share of the neuron's peak")
    _label_rows(axes, graph, 1.01, [])
    steps_across(axes)


def _signs(axes: Axes, array: _Matrix) -> None:
    """A cell that several weights share shows their commoner sign."""
    entries = sparse.coo_array(array)
    height, width = entries.shape
    shape = min(height, MOST_CELLS), min(width, MOST_CELLS)
    rows, columns = (index.astype(np.int64) for index in entries.coords)
    cells = rows * shape[0] // height, columns * shape[1] // width
    balance, signs = np.zeros(shape), np.full(shape, np.nan)
    np.add.at(balance, cells, np.sign(entries.data))
    signs[cells] = balance[cells] >= 0
    colours, extent = ListedColormap([NEGATIVE, POSITIVE]), (0, width, height, 0)
    axes.imshow(
        signs, colours, vmin=0, vmax=1, aspect="auto", extent=extent, interpolation="nearest"
    )
    axes.grid(False)
    axes.spines[:].set_visible(True)


def _label_rows(axes: Axes, graph: Graph, strip_at: float, key: list[Patch]) -> list[int]:
    """Name the groups of rows, set a strip of the kinds' colours beside them, and add the key.

    Returns the rows at which one named group ends and the next begins.
    """
    size = len(graph.neurons)
    colours = kind_colours(block.kind for block in graph.blocks)
    strip = axes.inset_axes((strip_at, 0, 0.03, 1))
    kinds = [[to_rgb(colours[block.kind])] for block in graph.blocks for _ in block.neurons]
    strip.imshow(np.array(kinds), aspect="auto", interpolation="nearest")
    strip.set_axis_off()
    key = key + [Patch(color=colour, label=kind) for kind, colour in colours.items()]
    columns = int(axes.figure.bbox.width / axes.figure.dpi)
    axes.figure.legend(handles=key, loc="outside lower center", ncols=columns, handlelength=0.8)

    most_labels = _LABELS_AN_INCH * axes.figure.bbox.height / axes.figure.dpi
    ticks: dict[float, str] = {}
    edges, previous = [0], -float(size)
    for name, count in _groups(graph):
        middle = edges[-1] + count / 2
        edges.append(edges[-1] + count)
        if middle - previous >= size / most_labels:
            ticks[middle], previous = name, middle
    axes.set_yticks(list(ticks), list(ticks.values()), fontsize=9)
    axes.grid(False)
    axes.spines[:].set_visible(True)
    lines = edges[1:-1] if len(edges) <= 2 * most_labels else []
    for edge in lines:
        axes.axhline(edge, color=FAINT, linewidth=0.4)
    return lines


def _groups(graph: Graph) -> list[tuple[str, int]]:
    """Runs of neurons whose names start with the same word, with their lengths."""
    words = (neuron.name.partition("/")[0] for neuron in graph.neurons)
    return [(word, len(list(run))) for word, run in groupby(words)]
