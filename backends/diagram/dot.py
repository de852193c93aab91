"""Write a diagram in Graphviz's language, with a legend.

Node ids are synthetic, and the user's text appears only in escaped labels.
"""

import html
import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import graphviz

from rnnir.backends.diagram.palette import (
    FAINT,
    GROUND,
    INK,
    MUTED,
    NEGATIVE,
    PALE,
    POSITIVE,
    REMOVED,
    RESET,
)
from rnnir.backends.diagram.scene import diagram_of
from rnnir.backends.diagram.shapes import DELAYS, MEANINGS, Arrow, Box, Diagram, Flow, Shape
from rnnir.ir import Graph

Attributes = dict[str, str]

MOST_ROUTED_ARROWS = 400
"""Routing more can take minutes, so the boxes are then packed in a grid, with straight arrows."""

_FONT = "Helvetica,Arial,sans-serif"


class Pen(NamedTuple):
    color: str
    style: str = "solid"
    penwidth: str = "0.8"
    weight: str = "1"


PENS: dict[Flow, Pen] = {
    "signal": Pen(INK, penwidth="1.5", weight="100"),
    "shortcut": Pen(FAINT),
    "timing": Pen(NEGATIVE, "dashed"),
    "reset": Pen(RESET, "dotted", "1.5"),
    "positive": Pen(POSITIVE),
    "negative": Pen(NEGATIVE, "dashed"),
    "bundle": Pen(INK),
    "removed": Pen(PALE),
}
_SAMPLES = {"solid": "——", "dashed": "- - -", "dotted": "·····"}
_DELAY_HEADS = {1: ("empty", "▷"), -1: ("odot", "○")}


def to_dot(graph: Graph, **options: Any) -> str:
    """The diagram as DOT text. The options are those of `diagram_of`."""
    return dot_text(diagram_of(graph, **options))


def dot_text(diagram: Diagram) -> str:
    dot = skeleton(
        diagram,
        node=lambda index: _node(diagram.nodes[index], diagram),
        title=lambda box: _plain(box.title.text),
        label=lambda arrow: f" {arrow.label} ",
    )
    dot.graph_attr.update(label=_legend(diagram), labelloc="b")
    return str(dot.source)


def skeleton(
    diagram: Diagram,
    node: Callable[[int], Attributes],
    title: Callable[[Box], str],
    label: Callable[[Arrow], str],
) -> graphviz.Digraph:
    """The nodes, boxes and arrows, with the looks and the labels that these functions give."""

    def add(dot: graphviz.Digraph, members: Iterable[Box | int], level: int) -> None:
        for member in members:
            if isinstance(member, int):
                dot.node(f"n{member}", **node(member))
                continue
            with dot.subgraph(name=f"cluster{member.number}") as box:
                side = "r" if member.title_at_right else "l"
                box.attr(label=title(member), labelloc="t", labeljust=side, margin="6")
                fill = (GROUND, "white")[level % 2]
                box.attr(style="rounded,filled", color=FAINT, fillcolor=fill, penwidth="0.7")
                add(box, member.members, level + 1)

    dot = graphviz.Digraph("network")
    dot.attr(rankdir=diagram.direction, newrank="true", compound="true")
    fans = Counter(arrow.source for arrow in diagram.arrows if arrow.flow == "signal")
    is_framed = any(isinstance(member, Box) for member in diagram.boxes)
    is_chain = max(fans.values(), default=0) <= (1 if is_framed else 2)
    dot.attr(nodesep="0.11" if diagram.tight else "0.25")
    dot.attr(ranksep="0.26" if is_chain else "0.5", pad="0.1", margin="0")
    dot.attr(fontname=_FONT, fontsize="10", fontcolor=INK, tooltip=" ")
    dot.attr("node", fontname=_FONT, fontsize="11", color=INK, penwidth="0.7", margin="0.07,0.04")
    dot.attr("node", shape="box", style="filled,rounded", width="0.3", height="0.25")
    dot.attr("edge", fontname=_FONT, fontsize="9", arrowsize="0.55")
    if crowded := len(diagram.arrows) > MOST_ROUTED_ARROWS:
        dot.attr(layout="osage", packmode="array_i", pack="24", outputorder="edgesfirst")
    add(dot, diagram.boxes, 0)
    for number, arrow in enumerate(diagram.arrows):
        style = _arrow(arrow, crowded)
        if arrow.label:  # an arrow to a box may end before its middle
            style["taillabel" if arrow.box else "label"] = label(arrow)
        dot.edge(f"n{arrow.source}", f"n{arrow.target}", id=f"arrow{number}", **style)
    return dot


def specimens(texts: Iterable[tuple[str, str]]) -> str:
    """DOT text with a node for each font size and text of an SVG, so that Graphviz measures it."""
    dot = graphviz.Digraph(graph_attr={"layout": "osage"}, node_attr={"fontname": _FONT})
    for number, (size, text) in enumerate(texts):
        dot.node(f"n{number}", _plain(html.unescape(text)), fontsize=size, shape="none")
    return str(dot.source)


def tile_rows(tiles: Sequence[Shape], direction: str) -> list[Sequence[Shape]]:
    """In rows of about equal length."""
    columns = 5 if direction in ("TB", "BT") else 1
    length = math.ceil(len(tiles) / math.ceil(len(tiles) / columns)) if tiles else 1
    return [tiles[start : start + length] for start in range(0, len(tiles), length)]


def _node(node: Shape, diagram: Diagram) -> Attributes:
    if node.contents:
        rows = [f"{_text(node.title.text)} {_small('· ' + node.note)}"]
        for tiles in tile_rows(node.contents, diagram.direction):
            rows.append(_table(["".join(_tile(tile, diagram) for tile in tiles)], spacing=2))
    else:
        rows = [_caption(node)]
    rows += [_small(line.text) for line in node.footer]
    look = {"label": f"<{_table(f'<td>{row}</td>' for row in rows)}>"}
    look["fillcolor"] = GROUND if node.contents and not node.removed else _fill(node, diagram)
    if node.kind:
        look["tooltip"] = f"{'/'.join(node.path)}: {node.kind}"
    if node.role == "terminal":
        look |= {"width": "0.36", "height": "0.36", "penwidth": "1.3"}
    if node.role == "port":
        look |= {"style": "filled"}
    if node.removed:
        look |= {"color": PALE, "fontcolor": MUTED}
    return look


def _tile(tile: Shape, diagram: Diagram) -> str:
    caption = f'<font color="{MUTED}">{_caption(tile)}</font>' if tile.removed else _caption(tile)
    return f'<td bgcolor="{_fill(tile, diagram)}" cellpadding="3" style="rounded">{caption}</td>'


def _fill(shape: Shape, diagram: Diagram) -> str:
    return REMOVED if shape.removed else diagram.colours.get(shape.kind, "white")


def _arrow(arrow: Arrow, crowded: bool) -> Attributes:
    style = PENS[arrow.flow]._asdict()
    if arrow.label:
        style["fontcolor"] = style["color"]
    if crowded:
        style["color"] += "50"  # translucent
    if arrow.mutual:
        style["dir"] = "both"
    if arrow.sideways:
        style["constraint"] = "false"
    if arrow.delay in _DELAY_HEADS:
        style |= {"arrowhead": _DELAY_HEADS[arrow.delay][0], "arrowsize": "0.8"}
    if arrow.box:
        style |= {"lhead": f"cluster{arrow.box}", "labeldistance": "1.6", "labelangle": "-45"}
    if arrow.source_box:
        style["ltail"] = f"cluster{arrow.source_box}"
    return style


def _legend(diagram: Diagram) -> str:
    """A grid of samples with their meanings: the kinds of block, and then the arrows."""
    legend = diagram.legend
    swatch = '<td bgcolor="{}" width="20" height="11" fixedsize="true"></td>'
    kinds = [(swatch.format(diagram.colours[k]), name.text) for k, name in legend.kinds.items()]
    lines = [(_sample(PENS[flow]), MEANINGS[flow]) for flow in legend.flows]
    lines += [(f"<td>{_DELAY_HEADS[delay][1]}</td>", DELAYS[delay]) for delay in legend.delays]
    rows = []
    for group in (kinds, lines):
        cells = [f'{sample}<td align="left">{_text(text)}</td><td></td>' for sample, text in group]
        rows += ["".join(cells[start : start + 5]) for start in range(0, len(cells), 5)]
    parts = [_table(rows, spacing=4)] if rows else []
    parts += map(_text, legend.remarks)
    return f"<{_table(f'<td>{part}</td>' for part in parts)}>" if parts else ""


def _sample(line: Pen) -> str:
    return f'<td><font color="{line.color}"><b>{_SAMPLES[line.style]}</b></font></td>'


def _caption(shape: Shape) -> str:
    return _text(shape.title.text) + (f"<br/>{_small(shape.note)}" if shape.note else "")


def _small(text: str) -> str:
    return f'<font point-size="8">{_text(text)}</font>'


def _table(rows: Iterable[str], spacing: int = 0) -> str:
    cells = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table border="0" cellspacing="{spacing}" cellpadding="0">{cells}</table>'


def _text(text: str) -> str:
    """For an HTML label, where Graphviz would still expand backslashes."""
    return html.escape(_printable(text)).replace("\\", "\\\\")


def _plain(text: str) -> str:
    """For a quoted label, where Graphviz would expand backslashes and HTML entities."""
    marked: str = graphviz.escape(_printable(text).replace("&", "&amp;"))
    return marked  # of a subclass, which keeps "<...>" from being taken for HTML


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text) or " "
