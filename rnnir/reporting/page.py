"""Put the report's sections together."""

import textwrap
from collections.abc import Iterator
from html import escape
from importlib.resources import files
from string import Template

import numpy as np

from rnnir.analysis.audit.size import SizeAudit
from rnnir.analysis.lowered import Lowered
from rnnir.backends.diagram.dot import to_dot
from rnnir.backends.diagram.folding import fold
from rnnir.backends.diagram.rendering import render
from rnnir.ir import MissingDependencyError
from rnnir.ir.errors import listed
from rnnir.reporting import error_plots, kinds, neuron_plots, size_plots, summary
from rnnir.reporting.markup import card, equation_box, paragraphs, plot_card, section
from rnnir.reporting.runs import backend_for
from rnnir.reporting.sampling import Samples, sample, span_of, ticks_only, usual_point
from rnnir.support.text_tables import Sheet

_TRACED_VALUES = 2**24


def to_html(net: Lowered, sizes: SizeAudit, steps: int | None) -> str:
    with np.errstate(all="ignore"):  # imported weights may overflow, which the plots leave out
        samples = sample(net, span_of(net, steps))
        sections = [
            section("Size", _sizes(sizes)),
            section("Accuracy" if samples.errors is not None else "Output", _runs(net, samples)),
            section("Neurons", _neurons(net, samples.span.last)),
            section("Architecture", _architecture(net)),
        ]
    lines = summary.equation_lines(net.graph)
    if (head := summary.abridged(lines)) != lines:
        head.append("(in full at the end of this report)")
        sections.append(f"<section><h2>In full</h2>{equation_box(lines)}</section>")
    folder = files(__package__)
    return Template((folder / "page.html").read_text("utf-8")).substitute(
        style=(folder / "page.css").read_text("utf-8"),
        title=escape(textwrap.shorten(head[0], 60, placeholder=" …")),
        origin=escape(summary.origin(net, sizes.strategy)),
        alarms=summary.alarms(sizes),
        equations=equation_box(head),
        facts=summary.facts(net, samples, sizes),
        verdicts=paragraphs(summary.verdicts(net, samples, sizes)),
        sections="\n".join(sections),
        backend=backend_for(samples.span.last),
    )


def _sizes(sizes: SizeAudit) -> Iterator[str]:
    parts = []
    if sizes.degree is not None:
        parts.append(
            paragraphs([f"Degree N = {sizes.degree:,}, and L = ⌈log₂ N⌉ = {sizes.levels}."])
        )
    if rows := [(bound.name, bound.limit, bound.size, bound.verdict) for bound in sizes.bounds]:
        parts.append(Sheet(["the paper's bound", "limit", "size", "verdict"], rows).to_html())
    if any(bound.size < sizes.hidden_size for bound in sizes.bounds):
        parts.append(paragraphs(["40*2^L bounds the powers network, without the holding neurons."]))
    parts.append(paragraphs(line for line in sizes.remarks() if line not in sizes.caveats))
    yield card("Audit", "".join(parts))
    counts = ", ".join(f"{kind} {count:,}" for kind, count in sizes.neurons_by_kind.items())
    yield plot_card(
        "Size after each pass",
        lambda axes: size_plots.passes(axes, sizes),
        "No pass has run. " * (not sizes.passes) + f"Neurons by kind of block: {counts or 'none'}.",
        height=min(1.0 + 0.3 * (len(sizes.passes) + 1), 8),
    )


def _runs(net: Lowered, samples: Samples) -> Iterator[str]:
    where = f"At step {samples.span.step:,}, on {len(samples.points)} sampled points."
    if not all(net.graph.domain):
        where += " An input without a domain is sampled on [-1, 1]."
    if others := [entry.label for entry in net.graph.inputs[2:]]:
        names = listed(others, "and") if len(others) <= 6 else f"{len(others)} other variables"
        where += f" Not shown: {names}, which also {'vary' if others[1:] else 'varies'} among them."
    yield plot_card(
        "Output over the domain", lambda axes: error_plots.output_over_domain(axes, samples), where
    )
    yield plot_card(
        "Output over time",
        lambda axes: error_plots.output_over_time(axes, samples),
        "For a few of those points. The input arrives at step 0, and is zero afterwards. The "
        "dotted line marks the step that is read.",
    )
    if samples.errors is None:
        return
    against = "Against the polynomial's exact values"
    if fit := net.graph.fit:
        against += f", and not the function's, which differ from them by {fit.error:.2g} (sampled)"
    against += ", for the worst output." if len(net.graph.outputs) > 1 else "."
    yield plot_card(
        "Error over the domain",
        lambda axes: error_plots.error_over_domain(axes, samples),
        f"{where} {against}",
    )
    yield plot_card(
        "Error over time",
        lambda axes: error_plots.error_over_time(axes, samples, net.number.name),
        "Only the clock's ticks carry an answer. "
        * ticks_only(net.graph)
        + f"The largest error at those points. {against} The bounds are theorems about exact "
        "arithmetic, so rounding may exceed them.",
    )


def _neurons(net: Lowered, last: int) -> Iterator[str]:
    if not (size := len(net.graph.neurons)):
        yield paragraphs(["A constant needs no neurons."])
        return
    rows = "One row for each neuron"
    if size > neuron_plots.MOST_CELLS:
        rows = f"The neurons share {neuron_plots.MOST_CELLS} rows"
    draw, height = kinds.weights(net)
    yield plot_card("Signs of the weights", draw, f"{rows}, grouped by block.", height)
    point = usual_point(net)
    (states,) = net.simulator.states(point[None], min(last, _TRACED_VALUES // size))
    caption = f"{rows}, at {kinds.named_point(net.graph, point)}."
    if len(states) > neuron_plots.MOST_CELLS:
        caption += " Steps share a column, which shows their largest value."
    yield plot_card(
        "Neurons over time",
        lambda axes: neuron_plots.heat_map(axes, net.graph, states),
        caption,
        height,
    )


def _architecture(net: Lowered) -> Iterator[str]:
    try:
        drawing = render(to_dot(net.graph), "svg").decode()
    except MissingDependencyError:
        rows = [
            ("/".join(part.words), ", ".join(part.kinds), part.kinds.total())
            for part in fold(net.graph)
        ]
        note = "<p>With Graphviz's <code>dot</code> program installed, this is a diagram.</p>"
        yield card("Blocks", Sheet(["block", "kind", "neurons"], rows).to_html() + note)
    else:
        yield f'<figure class="diagram">{drawing[drawing.index("<svg") :]}</figure>'
