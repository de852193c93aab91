"""Put the report's sections together."""

import textwrap
from collections.abc import Iterator
from html import escape
from importlib.resources import files
from string import Template

import numpy as np

from rnnir.analysis.audit.size import SizeAudit
from rnnir.analysis.lowered import Lowered
from rnnir.backends.diagram.dot import dot_text
from rnnir.backends.diagram.folding import fold
from rnnir.backends.diagram.page_fit import SCALE, blocks_for_page
from rnnir.backends.diagram.rendering import render
from rnnir.ir import MissingDependencyError
from rnnir.ir.errors import listed
from rnnir.reporting import error_plots, explaining, kinds, neuron_plots, size_plots, summary
from rnnir.reporting.markup import card, equation_box, paragraphs, plot_card, section
from rnnir.reporting.runs import backend_for
from rnnir.reporting.sampling import Samples, sample, span_of, ticks_only, usual_point
from rnnir.support.text_tables import Sheet

_TRACED_VALUES = 2**24
_ROOM_FOR_THE_DIAGRAM = complex(505, 660)
"""In points: what both A4 and Letter leave beside the margins, a heading and a caption."""
_BOUNDED = {"40*2^L": "its powers of x", "80N+11": "its whole network"}


def to_html(net: Lowered, sizes: SizeAudit, steps: int | None) -> str:
    with np.errstate(all="ignore"):  # imported weights may overflow, which the plots leave out
        samples = sample(net, span_of(net, steps))
        sections = [
            section("How it works", explaining.how_it_works(net.graph, sizes.strategy)),
            section("Accuracy" if samples.errors is not None else "Output", _runs(net, samples)),
            section("Blocks", [explaining.kinds_of_block(sizes)] if net.graph.blocks else []),
            section("Neurons", _neurons(net, samples.span.last)),
            section("Architecture", _architecture(net)),
            section("Size", _sizes(sizes)),
        ]
    head, lines = summary.head_lines(net.graph), summary.equation_lines(net.graph)
    appendix = ""
    if head != lines:
        head.append("(in full at the end of this report)")
        appendix = f"<section><h2>In full</h2>{equation_box(lines)}</section>"
    parts = {
        "origin": escape(summary.origin(net, sizes.strategy)),
        "alarms": summary.alarms(net, sizes),
        "facts": summary.facts(net, samples, sizes),
        "verdicts": paragraphs(summary.verdicts(net, samples, sizes)),
        "sections": "\n".join(sections),
        "footer": "Written by rnnir. Every output and error here comes from running the network's "
        f"weights, on the {backend_for(samples.span.last)} backend.",
    }
    folder = files(__package__)
    return Template((folder / "page.html").read_text("utf-8")).substitute(
        parts,
        style=Template((folder / "page.css").read_text("utf-8")).substitute(scale=SCALE),
        title=escape(textwrap.shorten(head[0], 60, placeholder=" …")),
        equations=equation_box(head),
        terms=section("Terms", [explaining.terms_used_in(" ".join(parts.values()))]),
        appendix=appendix,
    )


def _sizes(sizes: SizeAudit) -> Iterator[str]:
    parts = []
    if rows := [(bound.name, bound.limit, bound.size, bound.verdict) for bound in sizes.bounds]:
        meanings = listed((f"{b.name} for {_BOUNDED[b.name]}" for b in sizes.bounds), "and")
        opening = (
            f"The paper limits the neurons of its own construction: {meanings}. Here the degree "
            f"is N = {sizes.degree:,}, and L = ⌈log₂ N⌉ = {sizes.levels}."
        )
        if any(bound.size < sizes.hidden_size for bound in sizes.bounds):
            opening += " The first limit does not count the neurons that hold the answer."
        table = Sheet(["the paper's bound", "limit", "size", "verdict"], rows).to_html()
        parts += [paragraphs([opening]), table]
    parts.append(paragraphs(line for line in sizes.remarks() if line not in sizes.caveats))
    yield card("Audit", "".join(parts))
    yield plot_card(
        "Size after each pass",
        lambda axes: size_plots.passes(axes, sizes),
        "Each bar below the first is the size after the pass of that name."
        if sizes.passes
        else "No pass is on record.",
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
    against = f"Against the exact values of the {'fit' if net.graph.fit else 'formula'}"
    if fit := net.graph.fit:
        against += f", and not the function's, which differ from them by {fit.error:.2g} (sampled)"
    against += ", for the worst output." if len(net.graph.outputs) > 1 else "."
    yield plot_card(
        "Error over the domain",
        lambda axes: error_plots.error_over_domain(axes, samples),
        f"{where} {against}",
    )
    caption = f"The largest error at those points. {against}"
    if ticks_only(net.graph):
        caption = f"Only the clock's ticks carry an answer. {caption}"
    if samples.bounds is not None:
        caption += (
            " The proved bound leaves rounding out, so the sampled error can level off above it."
        )
    if error_plots.shows_papers_bound(samples):
        caption += (
            " The dash-dotted line is for comparison: the paper proves it for its own network, and "
            "it does not bind networks that are built otherwise."
        )
    yield plot_card(
        "Error over time",
        lambda axes: error_plots.error_over_time(axes, samples, net.number),
        caption,
    )


def _neurons(net: Lowered, last: int) -> Iterator[str]:
    if not (size := len(net.graph.neurons)):
        yield paragraphs(["A constant needs no neurons."])
        return
    rows = "One row for each neuron"
    if size > neuron_plots.MOST_CELLS:
        rows = f"The neurons share {neuron_plots.MOST_CELLS} rows"
    draw, height = kinds.weights(net)
    caption = f"{rows}, grouped by block. A row shows the weights by which a neuron reads others."
    if size > neuron_plots.MOST_CELLS:
        caption += " A cell shows the commoner sign among its weights."
    yield plot_card("Signs of the weights", draw, caption, height)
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
        diagram = blocks_for_page(net.graph, _ROOM_FOR_THE_DIAGRAM)
    except MissingDependencyError:
        yield _table_of_blocks(net, "With Graphviz's dot program installed, this is a diagram.")
        return
    if diagram is None:
        yield _table_of_blocks(net, "The diagram would not fit a page: rnnir draw writes it.")
        return
    drawing = render(dot_text(diagram), "svg").decode()
    yield (
        f'<figure class="diagram"><div tabindex="0">{drawing[drawing.index("<svg") :]}</div>'
        "<figcaption>A box is a block, or several whose names start alike, in the colour of its "
        "commonest kind. A signal depends on the input, and timing does not.</figcaption></figure>"
    )


def _table_of_blocks(net: Lowered, note: str) -> str:
    rows = [
        ("/".join(part.words), ", ".join(part.kinds), part.kinds.total())
        for part in fold(net.graph)
    ]
    return card("Blocks", Sheet(["block", "kind", "neurons"], rows).to_html() + paragraphs([note]))
