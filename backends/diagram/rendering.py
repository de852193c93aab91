"""Render diagrams with Graphviz's `dot` program, to files and in notebooks."""

import base64
import html
import json
import re
from typing import Any

from rnnir.backends.diagram.dot import dot_text, specimens, to_dot
from rnnir.backends.diagram.page_fit import neurons_for_page
from rnnir.backends.diagram.placement import tidied
from rnnir.backends.diagram.program import run_dot
from rnnir.backends.diagram.scene import diagram_of
from rnnir.backends.diagram.tikz import tikz_text
from rnnir.ir import Graph, InputError, RnnirError
from rnnir.ir.errors import require_choice
from rnnir.support import progress
from rnnir.support.files import PathLike, as_path, write_bytes

SUFFIXES = (".dot", ".svg", ".png", ".pdf", ".tex")

MAX_RENDERED_LINES = 60_000
"""Of DOT text, which has a line for each node and each arrow."""

_FOR_PRINT = 'dpi=200 size="30,30"'
_LONGEST_SUMMARY = 1000
_SVG_TEXT = re.compile(r'<text [^>]*font-size="([0-9.]+)"[^>]*>([^<]+)')


def draw(graph: Graph, path: PathLike, **options: Any) -> None:
    """Write the diagram in the format that the suffix names. The options are `diagram_of`'s."""
    suffix = as_path(path).suffix.lower()
    require_choice("diagram format", suffix, SUFFIXES)
    with progress.task("drawing"):
        diagram = diagram_of(graph, **options)
        if suffix != ".dot":
            diagram = neurons_for_page(diagram, graph, options)
        if suffix == ".tex":
            contents = tikz_text(diagram).encode()
        elif suffix == ".dot":
            contents = dot_text(diagram).encode()
        else:
            contents = render(dot_text(tidied(diagram)), suffix[1:])
        write_bytes(path, contents)


def render(source: str, image_format: str) -> bytes:
    if source.count("\n") > MAX_RENDERED_LINES:
        raise InputError(
            f"this diagram is past the limit of {MAX_RENDERED_LINES:,} nodes and arrows for a "
            "picture: draw its blocks, or write a .dot file"
        )
    if image_format == "png":
        source = source.replace("{", "{" + _FOR_PRINT, 1)
    picture = run_dot(source, image_format)
    return _with_text_lengths(picture.decode()).encode() if image_format == "svg" else picture


def _with_text_lengths(drawing: str) -> str:
    """Hold each text to the width that Graphviz measured, whatever font the viewer has for it."""
    texts = list(dict.fromkeys(_SVG_TEXT.findall(drawing)))
    layout = json.loads(run_dot(specimens(texts), "json"), strict=False)
    widths = {
        text: sum(step.get("width", 0) for step in node.get("_ldraw_", ()))
        for text, node in zip(texts, layout.get("objects", ()), strict=True)
    }

    def held(match: re.Match[str]) -> str:
        spaces = "" if "xml:space" in match[0] else ' xml:space="preserve"'
        length = f'textLength="{widths[match.groups()]:g}" lengthAdjust="spacingAndGlyphs"'
        return f"<text{spaces} {length}{match[0].removeprefix('<text')}"

    return _SVG_TEXT.sub(held, drawing)


def notebook_html(graph: Graph, text: str) -> str:
    """The text and, where it can be rendered, the diagram."""
    if len(text) > _LONGEST_SUMMARY:
        text = text[:_LONGEST_SUMMARY] + " …"
    summary = f'<pre style="white-space: pre-wrap">{html.escape(text)}</pre>'
    try:
        image = base64.b64encode(render(to_dot(graph), "svg")).decode()
    except RnnirError as error:
        return f"{summary}<p>No diagram: {html.escape(str(error))}.</p>"
    return f'{summary}<img alt="Diagram of the blocks" src="data:image/svg+xml;base64,{image}">'
