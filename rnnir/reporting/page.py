"""Put the report's sections together. Every text passes through `escape` on its way in."""

import base64
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape
from importlib.resources import files
from string import Template

import numpy as np
from matplotlib.axes import Axes

from rnnir.analysis.describing import equations, nonzeros, recorded, rounded_up
from rnnir.analysis.measure import targets_of
from rnnir.analysis.precision import Lowered
from rnnir.analysis.size_audit import SizeAudit
from rnnir.backends.diagram.dot import to_dot
from rnnir.backends.diagram.folding import fold
from rnnir.backends.diagram.palette import NEGATIVE, POSITIVE, kind_colours
from rnnir.backends.diagram.rendering import render
from rnnir.ir import MissingDependencyError
from rnnir.reporting import canvas, error_plots, neuron_plots, size_plots
from rnnir.reporting.sampling import Samples, activity, sample, ticks_only


def to_html(net: Lowered, sizes: SizeAudit) -> str:
    with np.errstate(all="ignore"):  # imported weights may overflow, which the plots leave out
        samples = sample(net)
        sections = [
            _section("Architecture", _architecture(net)),
            _section("Accuracy" if samples.errors is not None else "Output", _runs(net, samples)),
            _section("Neurons", _neurons(net, samples)),
            _section("Size", _sizes(sizes)),
        ]
    lines = (
        equations(net.graph)
        if targets_of(net.graph)
        else ["No known polynomial", *equations(net.graph)]
    )
    folder = files(__package__)
    return Template((folder / "page.html").read_text("utf-8")).substitute(
        style=(folder / "page.css").read_text("utf-8"),
        title=escape(textwrap.shorten(lines[0], 60, placeholder=" …")),
        origin=escape(_origin(net, sizes.strategy)),
        equations="\n".join(f"<p>{_unbroken(line)}</p>" for line in lines),
        facts="\n".join(
            f"<div><dt>{escape(name)}</dt><dd>{escape(value)}</dd></div>"
            for name, value in _facts(net, samples)
        ),
        sections="\n".join(sections),
    )


def _origin(net: Lowered, strategy: str | None) -> str:
    if not net.graph.contract:
        return f"imported weights, {net.number}"
    return f"{strategy} strategy, {net.number}" if strategy else net.number.name


def _facts(net: Lowered, samples: Samples) -> Iterator[tuple[str, str]]:
    yield "neurons", f"{len(net.graph.neurons):,}"
    yield "non-zeros", f"{nonzeros(net.graph):,}"
    if samples.bounds is not None:
        yield "steps", f"{samples.step:,}"
        yield "proved bound, exact arithmetic", rounded_up(samples.bounds[samples.column])
    if samples.errors is not None:
        yield f"sampled error, {net.number}", f"{samples.errors[:, samples.column].max():.2g}"
    if (fit_error := recorded(net.graph, "fit_error")) is not None:
        yield "sampled error of the fit", f"{fit_error:.2g}"


def _architecture(net: Lowered) -> Iterator[str]:
    try:
        drawing = render(to_dot(net.graph), "svg").decode()
    except MissingDependencyError:
        rows = [
            ("/".join(part.words), ", ".join(part.kinds), part.kinds.total())
            for part in fold(net.graph)
        ]
        note = "<p>With Graphviz's <code>dot</code> program installed, this is a diagram.</p>"
        yield _card("Blocks", _table(["block", "kind", "neurons"], rows) + note)
    else:
        yield f'<figure class="diagram">{drawing[drawing.index("<svg") :]}</figure>'


def _runs(net: Lowered, samples: Samples) -> Iterator[str]:
    where = f"At step {samples.step:,}, on {len(samples.points)} points."
    if not all(net.graph.domain):
        where += " An input without a domain is sampled on [-1, 1]."
    yield _plot(
        "Output over the domain",
        lambda axes: error_plots.output_over_domain(axes, samples),
        where,
    )
    yield _plot(
        "Output over time",
        lambda axes: error_plots.output_over_time(axes, samples),
        "For a few of those points. The input arrives at step 0, and is zero afterwards.",
    )
    if samples.errors is None:
        return
    yield _plot(
        "Error over the domain",
        lambda axes: error_plots.error_over_domain(axes, samples),
        f"{where} Against the polynomial's exact values. Errors of zero are not drawn.",
    )
    yield _plot(
        "Error over time",
        lambda axes: error_plots.error_over_time(axes, samples, ticks_only(net)),
        ("Only the clock's ticks carry an answer. " if ticks_only(net) else "")
        + f"The largest error in {net.number}. The bound is for exact arithmetic, so rounding may "
        "exceed it. The dotted line marks the step that is read by default.",
    )


def _neurons(net: Lowered, samples: Samples) -> Iterator[str]:
    if not len(net.graph.neurons):
        yield "<p>A constant needs no neurons.</p>"
        return
    rows = "One row for each neuron"
    if len(net.graph.neurons) > neuron_plots.MOST_ROWS:
        rows = f"The neurons share {neuron_plots.MOST_ROWS} rows"
    kinds = _key(kind_colours(block.kind for block in net.graph.blocks).items())
    yield _plot(
        "Sparsity of A_h",
        lambda axes: neuron_plots.sparsity(axes, net),
        f"{rows}, grouped by block.",
        key=_key([("positive", POSITIVE), ("negative", NEGATIVE)]) + kinds,
        height=4.6,
    )
    point, values = activity(net, samples)
    named = ", ".join(f"{name} = {x:.4g}" for name, x in zip(samples.variables, point, strict=True))
    yield _plot(
        "Neurons over time",
        lambda axes: neuron_plots.heat_map(axes, net.graph, values),
        f"{rows}, at {textwrap.shorten(named, 120, placeholder=' …')}.",
        key=kinds,
        height=4.6,
    )


def _sizes(sizes: SizeAudit) -> Iterator[str]:
    yield _plot(
        "Size after each pass",
        lambda axes: size_plots.passes(axes, sizes),
        "" if sizes.passes else "No pass has run.",
        height=min(1.0 + 0.3 * (len(sizes.passes) + 1), 12),
    )
    parts = []
    if sizes.degree is not None:
        parts.append(f"<p>Degree N = {sizes.degree:,}, and L = ⌈log₂ N⌉ = {sizes.levels}.</p>")
    if sizes.bounds:
        rows = [(bound.name, bound.limit, bound.size, bound.verdict) for bound in sizes.bounds]
        parts.append(_table(["bound", "limit", "size", "verdict"], rows))
    if sizes.bounds and sizes.strategy == "paper":
        parts.append("<p>40*2^L bounds the powers network, without the holding neurons.</p>")
    if sizes.note:
        parts.append(f"<p>{escape(sizes.note)}</p>")
    if sizes.neurons_by_kind:
        parts.append(_table(["kind", "neurons"], sizes.neurons_by_kind.items()))
    yield _card("Audit", "".join(parts))


def _section(title: str, cards: Iterable[str]) -> str:
    return f'<section><h2>{title}</h2><div class="cards">\n{"".join(cards)}</div></section>'


def _card(title: str, body: str) -> str:
    return f"<figure><h3>{title}</h3>{body}</figure>\n"


def _plot(
    title: str, plot: Callable[[Axes], None], caption: str, key: str = "", height: float = 3.4
) -> str:
    encoded = base64.b64encode(canvas.image(plot, height=height)).decode()
    picture = f'<img alt="{title}" src="data:image/svg+xml;base64,{encoded}">'
    return _card(title, f"{picture}<figcaption>{key}{escape(caption)}</figcaption>")


def _key(colours: Iterable[tuple[str, str]]) -> str:
    entries = (f'<li><i style="background:{c}"></i>{escape(name)}</li>' for name, c in colours)
    return f'<ul class="key">{"".join(entries)}</ul>'


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def row(cells: Iterable[object], tag: str) -> str:
        texts = (f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in cells)
        return "<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts) + "</tr>"

    return f"<table>{row(headings, 'th')}{''.join(row(cells, 'td') for cells in rows)}</table>"


def _unbroken(line: str) -> str:
    """Escaped, and marked so that it does not wrap at the sign of an exponent."""
    return re.sub(r"(?<![0-9.])[0-9.]+e-\S+", r"<span>\g<0></span>", escape(line))
