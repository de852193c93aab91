"""Write a graph as a Graphviz diagram, with a legend.

Node ids are synthetic, and the user's text appears only in escaped labels.
"""

import html
import math
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import graphviz

from rnnir.backends.diagram.folding import Path
from rnnir.backends.diagram.palette import FAINT, INK, NEGATIVE, POSITIVE, kind_colours
from rnnir.backends.diagram.shapes import Arrow, Diagram, Flow, Shape, block_diagram, neuron_diagram
from rnnir.ir import Graph
from rnnir.ir.errors import require_choice, require_integer

DETAILS = ("blocks", "neurons")
DIRECTIONS = ("LR", "TB", "RL", "BT")

MOST_ROUTED_ARROWS = 400
"""Routing more can take minutes, so the boxes are then packed in a grid, with straight arrows."""

_DEEPEST_BOX = 8
_FONT = "Helvetica,Arial,sans-serif"
_GROUND = "#F3F5F8"


class _Line(NamedTuple):
    meaning: str
    color: str
    style: str = "solid"
    penwidth: str = "0.8"
    weight: str = "1"


class _Head(NamedTuple):
    meaning: str
    shape: str
    sample: str


_LINES: dict[Flow, _Line] = {
    "signal": _Line("signal", INK, penwidth="1.5", weight="100"),
    "shortcut": _Line("skipping signal", FAINT),
    "timing": _Line("timing", NEGATIVE, "dashed"),
    "positive": _Line("positive weight", POSITIVE),
    "negative": _Line("negative weight", NEGATIVE, "dashed"),
}
_DELAY_HEADS = {
    1: _Head("previous step", "empty", "▷"),
    -1: _Head("next step", "odot", "○"),
}


def to_dot(
    graph: Graph, detail: str = "blocks", depth: int | None = None, direction: str = "TB"
) -> str:
    """The diagram as DOT text.

    `detail` is "blocks" or "neurons". `depth` is how many words of the blocks' names to unfold;
    None folds blocks until they fit a page. `direction` is that of the flow from input to output.
    """
    require_choice("detail", detail, DETAILS)
    require_choice("direction", direction, DIRECTIONS)
    if depth is not None:
        depth = require_integer("depth", depth, 1, 10**6)
    diagram = (block_diagram if detail == "blocks" else neuron_diagram)(graph, depth)
    colours = kind_colours(block.kind for block in graph.blocks)
    dot = graphviz.Digraph("network")
    dot.attr(rankdir=direction, newrank="true", nodesep="0.2", ranksep="0.26", pad="0.1")
    dot.attr(fontname=_FONT, fontsize="10", fontcolor=INK, tooltip=" ")
    dot.attr(label=_legend(diagram, colours), labelloc="b")
    dot.attr("node", fontname=_FONT, fontsize="11", color=INK, penwidth="0.7", margin="0.07,0.04")
    dot.attr("node", shape="box", style="filled,rounded", width="0.3", height="0.25")
    dot.attr("edge", fontname=_FONT, fontsize="9", arrowsize="0.55")
    if crowded := len(diagram.arrows) > MOST_ROUTED_ARROWS:
        dot.attr(layout="osage", packmode="array_i", pack="24", outputorder="edgesfirst")
    writer = _NodeWriter(diagram.nodes, colours, columns=5 if direction in ("TB", "BT") else 1)
    writer.add(dot, range(len(diagram.nodes)), ())
    for arrow in diagram.arrows:
        dot.edge(f"n{arrow.source}", f"n{arrow.target}", **_arrow_style(arrow, crowded))
    return str(dot.source)


class _NodeWriter:
    def __init__(self, nodes: Sequence[Shape], colours: Mapping[str, str], columns: int) -> None:
        self._nodes, self._colours, self._columns = nodes, colours, columns
        self._boxes = 0

    def add(self, dot: graphviz.Digraph, members: Iterable[int], home: Path) -> None:
        """Write the nodes, with a box around those that share the next word of their path."""
        level, groups = len(home), defaultdict(list)
        for index in members:
            path = self._nodes[index].path
            groups[path[level] if level < min(len(path) - 1, _DEEPEST_BOX) else index].append(index)
        for word, group in groups.items():
            if len(group) == 1:
                dot.node(f"n{group[0]}", **self._style(self._nodes[group[0]], level))
                continue
            self._boxes += 1
            with dot.subgraph(name=f"cluster{self._boxes}") as box:
                box.attr(label=word, labelloc="t", labeljust="l", margin="6", penwidth="0.7")
                box.attr(
                    style="rounded,filled", color=FAINT, fillcolor=(_GROUND, "white")[level % 2]
                )
                self.add(box, group, (*home, str(word)))

    def _style(self, node: Shape, level: int) -> dict[str, str]:
        if not node.kinds:
            label = r"\n".join(_plain(line) for line in (node.path[0], node.note) if line)
            size = {"width": "0.36", "height": "0.36", "penwidth": "1.3"}
            return {"label": graphviz.nohtml(label), "shape": "oval", "fillcolor": "white", **size}
        name = "/".join(node.path[level:])
        if node.contents:
            title = f"{html.escape(name)} {_small('· ' + node.note)}"
            rows = [f"<td>{title}</td>", *(f"<td>{row}</td>" for row in self._contents(node))]
        else:
            rows = [f"<td>{_caption(name, node.note)}</td>"]
        rows += [f"<td>{_small(line)}</td>" for line in textwrap.wrap(node.footer, 44)]
        return {
            "label": f"<{_table(rows)}>",
            "fillcolor": _GROUND if node.contents else self._colours[node.kinds[0]],
            "tooltip": f"{'/'.join(node.path)}: {', '.join(node.kinds)}",
        }

    def _contents(self, node: Shape) -> Iterator[str]:
        """Tiles in rows of about equal length."""
        tiles = []
        for inner in node.contents:
            look = f'bgcolor="{self._colours[inner.kinds[0]]}" cellpadding="3" style="rounded"'
            tiles.append(f"<td {look}>{_caption(inner.path[-1], inner.note)}</td>")
        length = math.ceil(len(tiles) / math.ceil(len(tiles) / self._columns))
        for start in range(0, len(tiles), length):
            yield _table(["".join(tiles[start : start + length])], spacing=2)


def _arrow_style(arrow: Arrow, crowded: bool) -> dict[str, str]:
    style = _LINES[arrow.flow]._asdict()
    del style["meaning"]
    if crowded:
        style["color"] += "50"  # translucent
    if arrow.mutual:
        style |= {"dir": "both", "constraint": "false"}
    if arrow.label:
        style |= {"label": f" {arrow.label} ", "fontcolor": style["color"]}
    if arrow.delay in _DELAY_HEADS:
        style |= {"arrowhead": _DELAY_HEADS[arrow.delay].shape, "arrowsize": "0.8"}
    return style


def _legend(diagram: Diagram, colours: Mapping[str, str]) -> str:
    """A grid of samples with their meanings: the kinds of block, and then the arrows."""
    filled = [tile for node in diagram.nodes for tile in node.contents or [node] if tile.kinds]
    flows = {arrow.flow for arrow in diagram.arrows}
    delays = {arrow.delay for arrow in diagram.arrows}
    swatch = '<td bgcolor="{}" width="20" height="11" fixedsize="true"></td>'
    shown = dict.fromkeys(tile.kinds[0] for tile in filled)
    kinds = [(swatch.format(colours[kind]), kind) for kind in shown]
    lines = [(_sample(line), line.meaning) for flow, line in _LINES.items() if flow in flows]
    lines += [
        (f"<td>{head.sample}</td>", head.meaning)
        for delay, head in _DELAY_HEADS.items()
        if delay in delays
    ]
    rows = []
    for group in (kinds, lines):
        cells = [
            f'{sample}<td align="left">{html.escape(text)}</td><td></td>' for sample, text in group
        ]
        rows += ["".join(cells[start : start + 5]) for start in range(0, len(cells), 5)]
    return f"<{_table(rows, spacing=4)}>" if rows else ""


def _sample(line: _Line) -> str:
    dashes = "——" if line.style == "solid" else "- - -"
    return f'<td><font color="{line.color}"><b>{dashes}</b></font></td>'


def _caption(name: str, note: str) -> str:
    return html.escape(name) + (f"<br/>{_small(note)}" if note else "")


def _small(text: str) -> str:
    return f'<font point-size="8">{html.escape(text)}</font>'


def _table(rows: Iterable[str], spacing: int = 0) -> str:
    cells = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table border="0" cellspacing="{spacing}" cellpadding="0">{cells}</table>'


def _plain(text: str) -> str:
    """Text for a quoted label, where Graphviz would expand backslashes and HTML entities."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return str(graphviz.escape(printable.replace("&", "&amp;")))
