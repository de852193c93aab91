"""Render diagrams with Graphviz's `dot` program, to files and in notebooks."""

import base64
import html
from typing import Any

import graphviz

from rnnir.backends.diagram.dot import to_dot
from rnnir.ir import Graph, InputError, MissingDependencyError, RnnirError
from rnnir.ir.errors import require_choice
from rnnir.support import progress
from rnnir.support.files import PathLike, as_path, write_bytes

SUFFIXES = (".dot", ".svg", ".png", ".pdf")

MAX_RENDERED_LINES = 60_000
"""Of DOT text, which has a line for each node and each arrow."""

_FOR_PRINT = 'dpi=200 size="30,30"'
_LONGEST_SUMMARY = 1000


def draw(graph: Graph, path: PathLike, **options: Any) -> None:
    """Write the diagram in the format that the suffix names. The options are those of `to_dot`."""
    suffix = as_path(path).suffix.lower()
    require_choice("diagram format", suffix, SUFFIXES)
    with progress.task("drawing"):
        source = to_dot(graph, **options)
        write_bytes(path, source.encode() if suffix == ".dot" else render(source, suffix[1:]))


def render(source: str, image_format: str) -> bytes:
    if source.count("\n") > MAX_RENDERED_LINES:
        raise InputError(
            f"this diagram is past the limit of {MAX_RENDERED_LINES:,} nodes and arrows for a "
            "picture: draw its blocks, or write a .dot file"
        )
    if image_format == "png":
        source = source.replace("{", "{" + _FOR_PRINT, 1)
    try:
        return bytes(graphviz.pipe("dot", image_format, source.encode(), quiet=True))
    except graphviz.ExecutableNotFound:
        raise MissingDependencyError(
            "rendering a diagram needs Graphviz's `dot` program on PATH: install it with "
            "`apt install graphviz` or `brew install graphviz`, or write a .dot file"
        ) from None
    except graphviz.CalledProcessError as error:
        reason = error.stderr.decode(errors="replace").strip()
        raise RnnirError(f"the `dot` program failed: {reason}") from None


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
