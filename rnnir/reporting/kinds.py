"""The kinds of plot that stand on their own, and their options."""

import inspect
import textwrap
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rnnir.analysis.describing import caveats
from rnnir.analysis.lowered import Lowered
from rnnir.analysis.sampling.measure import targets_of
from rnnir.backends.diagram.shapes import output_labels
from rnnir.frontend.objects import values
from rnnir.ir import Graph, InputError
from rnnir.ir.clocks import find_clocks
from rnnir.ir.errors import listed, require_choice, require_integer
from rnnir.reporting import canvas, error_plots, neuron_plots, state_plots
from rnnir.reporting.runs import require_room
from rnnir.reporting.sampling import Span, sample, span_of, ticks_up_to, usual_point
from rnnir.support.array_types import Floats

Drawing = tuple[Callable[[Axes], None], float]
"""What draws the plot, and the height in inches that suits it."""

_LEAST_INCHES, _MOST_INCHES = (2.5, 2), 40
_MOST_OUTPUTS = 4


def error(net: Lowered, steps: int | None = None) -> Drawing:
    if not targets_of(net.graph):
        raise InputError(
            "this network has no known polynomial, so it has no error to plot: "
            "plot its states or its weights"
        )
    samples = sample(net, _span(net, steps))

    def draw(axes: Axes) -> None:
        error_plots.error_over_time(axes, samples, net.number)
        canvas.footnote(axes, " ".join(caveats(net.graph)))

    return draw, canvas.HEIGHT


def states(
    net: Lowered,
    steps: int | None = None,
    x: Any = None,
    neurons: str | Iterable[str] | None = None,
) -> Drawing:
    graph = _with_neurons(net)
    point = usual_point(net) if x is None else _one_point(graph, x)
    rows = None if neurons is None else state_plots.chosen(graph, neurons)
    last = _span(net, steps).last
    require_room(last, len(graph.neurons) + 1)
    (h,) = net.simulator.states(point[None], last)
    shown = {graph.neurons[row].name: h[:, row] for row in rows or state_plots.usual(graph, h)}
    y = net.weights.A_o[:_MOST_OUTPUTS] @ h.T + net.weights.b_o[:_MOST_OUTPUTS, None]
    outputs = dict(zip(output_labels(graph), y, strict=False))
    ticks, title = ticks_up_to(last) if find_clocks(graph) else [], named_point(graph, point)
    height = 0.7 + 0.55 * (len(shown) + len(outputs))
    return lambda axes: state_plots.strips(axes, shown, outputs, ticks, title), max(height, 2)


def weights(net: Lowered) -> Drawing:
    _with_neurons(net)
    return lambda axes: neuron_plots.weights(axes, net), neuron_plots.HEIGHT


KINDS: dict[str, Callable[..., Drawing]] = {"error": error, "states": states, "weights": weights}


def figure(net: Lowered, kind: str, options: Mapping[str, Any]) -> Figure:
    """An option that is None counts as left out."""
    require_choice("kind of plot", kind, KINDS)
    given = {name: value for name, value in options.items() if value is not None}
    known = [*inspect.signature(KINDS[kind]).parameters, "size"][1:]
    if unknown := [name for name in given if name not in known]:
        raise InputError(f"a plot of the {kind} takes {listed(known, 'and')}, not {unknown[0]}")
    size = _inches(given.pop("size")) if "size" in given else None
    with np.errstate(all="ignore"):  # imported weights may overflow, which the plots leave out
        draw, height = KINDS[kind](net, **given)
        return canvas.figure(draw, size or (canvas.WIDTH, height))


def named_point(graph: Graph, point: Floats) -> str:
    pairs = (f"{entry.label} = {x:.6g}" for entry, x in zip(graph.inputs, point, strict=True))
    return textwrap.shorten(", ".join(pairs), 50, placeholder=" …")


def _span(net: Lowered, steps: int | None) -> Span:
    """Here `steps` is the last step that is drawn."""
    if steps is None:
        return span_of(net)
    last, answer = require_integer("steps", steps, 1), net.answering_step
    return Span(last if answer is None else min(answer, last), last)


def _with_neurons(net: Lowered) -> Graph:
    if not net.graph.neurons:
        raise InputError("this network is a constant, and has no neurons to plot")
    return net.graph


def _one_point(graph: Graph, x: Any) -> Floats:
    rows, _ = values.as_pulses(values.as_array(x, exact=False), graph.inputs)
    if len(rows) != 1:
        raise InputError(f"the states are plotted at one point, and x holds {len(rows):,}")
    values.require_in_domain(rows, graph.inputs)
    point: Floats = rows[0].astype(float)
    return point


def _inches(size: Any) -> tuple[float, float]:
    array = values.as_array(size, exact=False)
    if array.shape != (2,) or not np.all((array >= _LEAST_INCHES) & (array <= _MOST_INCHES)):
        raise InputError(
            f"size takes a width and a height, from {_LEAST_INCHES} up to {_MOST_INCHES} inches, "
            f"not {size}"
        )
    return float(array[0]), float(array[1])
