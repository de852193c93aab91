"""Render diagrams with Graphviz's `dot` program, to files and in notebooks."""

import base64
import html
from typing import TYPE_CHECKING, Any

import graphviz

from rnnir.backends.dot import to_dot
from rnnir.files import PathLike, as_path, write_bytes
from rnnir.ir import Graph, MissingDependencyError, RnnirError
from rnnir.ir.errors import require_choice

if TYPE_CHECKING:
    from rnnir.model import Model

SUFFIXES = (".dot", ".svg", ".png", ".pdf")


def draw(graph: Graph, path: PathLike, **options: Any) -> None:
    """Write the diagram in the format that the suffix names. The options are those of `to_dot`."""
    suffix = as_path(path).suffix.lower()
    require_choice("diagram format", suffix, SUFFIXES)
    source = to_dot(graph, **options)
    write_bytes(path, source.encode() if suffix == ".dot" else render(source, suffix[1:]))


def render(source: str, image_format: str) -> bytes:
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


def notebook_html(net: "Model") -> str:
    """The summary and the diagram."""
    summary = f"<pre>{html.escape(str(net))}</pre>"
    try:
        image = base64.b64encode(render(to_dot(net.graph), "svg")).decode()
    except MissingDependencyError:
        return summary
    return f'{summary}<img alt="Diagram" src="data:image/svg+xml;base64,{image}">'
