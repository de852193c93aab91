"""Write a graph as a Graphviz diagram, with a legend.

Node ids are synthetic, and the user's text appears only in escaped labels.
"""

import html
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import get_args

import graphviz

from rnnir.backends.diagram import Arrow, Diagram, Flow, Node, block_diagram, neuron_diagram
from rnnir.backends.folding import Path
from rnnir.backends.palette import FAINT, INK, NEGATIVE, POSITIVE, kind_colours
from rnnir.ir import Graph
from rnnir.ir.errors import require_choice, require_integer

DETAILS = ("blocks", "neurons")
DIRECTIONS = ("LR", "TB", "RL", "BT")

_DEEPEST_GROUP = 8
_FONT = "Helvetica,Arial,sans-serif"
_GROUP_FILLS = ("#F3F5F8", "#FFFFFF")

_LINES: dict[Flow, dict[str, str]] = {
    "signal": {"color": INK},
    "timing": {"color": FAINT, "style": "dashed"},
    "positive": {"color": POSITIVE},
    "negative": {"color": NEGATIVE, "style": "dashed"},
}
_MEANINGS: dict[Flow, str] = {
    "signal": "depends on the input",
    "timing": "timing only",
    "positive": "positive weight",
    "negative": "negative weight",
}
_LEAST_BUNDLE: dict[Flow, int] = {"signal": 3, "timing": 2}
_DELAY_HEADS = {1: ("empty", "▷ from the previous step"), -1: ("odot", "○ from the next step")}


def to_dot(
    graph: Graph, detail: str = "blocks", depth: int | None = None, direction: str = "TB"
) -> str:
    """The diagram as DOT text.

    `detail` is "blocks" or "neurons". `depth` is how many levels of the blocks' names to show;
    None folds blocks until they fit a page. `direction` is that of the flow from input to output.
    """
    require_choice("detail", detail, DETAILS)
    require_choice("direction", direction, DIRECTIONS)
    if depth is not None:
        depth = require_integer("depth", depth, 1)
    diagram = block_diagram(graph, depth) if detail == "blocks" else neuron_diagram(graph)
    colours = kind_colours(block.kind for block in graph.blocks)
    dot = graphviz.Digraph("network")
    dot.attr(rankdir=direction, compound="true", newrank="true", nodesep="0.16", ranksep="0.32")
    dot.attr(fontname=_FONT, fontsize="10", fontcolor=INK, pad="0.1", tooltip=" ")
    dot.attr(label=_legend(colours, diagram.arrows), labelloc="b")
    dot.attr("node", fontname=_FONT, fontsize="11", color=INK, penwidth="0.7", style="filled")
    dot.attr("edge", fontname=_FONT, fontsize="9", arrowsize="0.55", penwidth="0.8")
    writer = _Writer(diagram, colours, detail, min(depth or _DEEPEST_GROUP, _DEEPEST_GROUP))
    writer.add_nodes(dot, range(len(diagram.nodes)), ())
    writer.add_arrows(dot)
    return str(dot.source)


class _Writer:
    def __init__(self, diagram: Diagram, colours: Mapping[str, str], detail: str, depth: int):
        self._diagram, self._colours, self._detail, self._depth = diagram, colours, detail, depth
        self._clusters: dict[Path, str] = {}
        self._homes: dict[int, Path] = {}

    def add_nodes(self, dot: graphviz.Digraph, members: Iterable[int], home: Path) -> None:
        """Write the nodes, with a box around those that share the next word of their path."""
        level = len(home)
        groups = defaultdict(list)
        for index in members:
            path = self._diagram.nodes[index].path
            if level < min(len(path) - 1, self._depth):
                groups[path[level]].append(index)
            else:
                self._add_node(dot, index, home)
        for word, group in groups.items():
            if len(group) == 1 and self._detail == "blocks":
                self._add_node(dot, group[0], home)
                continue
            name = self._clusters[(*home, word)] = f"cluster{len(self._clusters)}"
            with dot.subgraph(name=name) as cluster:
                cluster.attr(label=word, labelloc="t", labeljust="l", margin="6", penwidth="0.7")
                cluster.attr(style="rounded,filled", color=FAINT, fillcolor=_GROUP_FILLS[level % 2])
                self.add_nodes(cluster, group, (*home, word))

    def add_arrows(self, dot: graphviz.Digraph) -> None:
        """In the block view, several arrows between the same two boxes become one."""
        bundles = defaultdict(list)
        for arrow in self._diagram.arrows:
            tail, head = (
                self._side(arrow.source, arrow.target),
                self._side(arrow.target, arrow.source),
            )
            bundles[tail, head, arrow.flow].append(arrow)
        ranks = _ranks(self._diagram)
        for (tail, head, flow), arrows in bundles.items():
            if len(arrows) < _LEAST_BUNDLE.get(flow, math.inf):
                for arrow in arrows:
                    _add_arrow(dot, arrow, ranks)
                continue
            shown = arrows[len(arrows) // 2]
            ltail = tail if any(arrow.source != shown.source for arrow in arrows) else None
            lhead = head if any(arrow.target != shown.target for arrow in arrows) else None
            _add_arrow(dot, shown, ranks, ltail=ltail, lhead=lhead)
            for arrow in arrows:  # unseen, these keep each node in its row
                if arrow != shown and ranks[arrow.target] - ranks[arrow.source] == 1:
                    dot.edge(f"n{arrow.source}", f"n{arrow.target}", style="invis", weight="8")

    def _side(self, node: int, other: int) -> str:
        """The outermost box that holds the node but not the other, or else the node itself."""
        home = self._homes[node]
        for level in range(1, len(home) + 1):
            if self._homes[other][:level] != home[:level]:
                return self._clusters[home[:level]]
        return f"n{node}"

    def _add_node(self, dot: graphviz.Digraph, index: int, home: Path) -> None:
        self._homes[index] = home
        node = self._diagram.nodes[index]
        dot.node(f"n{index}", **(self._body(node, home) if node.kinds else _terminal(node)))

    def _body(self, node: Node, home: Path) -> dict[str, str]:
        rows = [f"<td>{html.escape('/'.join(node.path[len(home) :]))}</td>"]
        if node.note:
            rows.append(f'<td><font point-size="8">{html.escape(node.note)}</font></td>')
        if len(node.kinds) > 1:
            rows.append(f"<td>{self._shares(node.kinds)}</td>")
        fill = "white" if len(node.kinds) > 1 else self._colours[next(iter(node.kinds))]
        return {
            "label": f"<{_table(rows)}>",
            "tooltip": f"{'/'.join(node.path)}: {', '.join(node.kinds)}",
            "shape": "box",
            "style": "filled,rounded",
            "fillcolor": fill,
            "margin": "0.07,0.04",
            "width": "0.3",
            "height": "0.25",
        }

    def _shares(self, kinds: Counter[str]) -> str:
        """A bar with each kind's share of the neurons."""
        widths = {kind: max(3, round(72 * count / kinds.total())) for kind, count in kinds.items()}
        return _table(["".join(_swatch(self._colours[k], w, 7) for k, w in widths.items())])


def _terminal(node: Node) -> dict[str, str]:
    label = r"\n".join(_plain(line) for line in (node.path[0], node.note) if line)
    size = {"width": "0.36", "height": "0.36", "margin": "0.03"}
    return {"label": graphviz.nohtml(label), "fillcolor": "white", "penwidth": "1.3", **size}


def _plain(text: str) -> str:
    """Text for a quoted label, where Graphviz would expand backslashes and HTML entities."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return str(graphviz.escape(printable.replace("&", "&amp;")))


def _ranks(diagram: Diagram) -> list[int]:
    """The longest chain of signals that leads to each node through earlier ones."""
    ranks = [0] * len(diagram.nodes)
    for arrow in diagram.arrows:
        if arrow.flow == "signal" and arrow.source < arrow.target:
            ranks[arrow.target] = max(ranks[arrow.target], ranks[arrow.source] + 1)
    return ranks


def _add_arrow(dot: graphviz.Digraph, arrow: Arrow, ranks: list[int], **boxes: str | None) -> None:
    style = dict(_LINES[arrow.flow])
    if arrow.flow == "signal" and ranks[arrow.target] - ranks[arrow.source] == 1:
        style["weight"] = "8"  # the main line runs straight, and the rest go round it
    if arrow.label:
        style |= {"label": f" {arrow.label} ", "fontcolor": style["color"]}
    if arrow.delay in _DELAY_HEADS:
        style |= {"arrowhead": _DELAY_HEADS[arrow.delay][0], "arrowsize": "0.8"}
    dot.edge(f"n{arrow.source}", f"n{arrow.target}", **style, **boxes)


def _legend(colours: Mapping[str, str], arrows: list[Arrow]) -> str:
    kinds = [
        f'{_swatch(colour, 12, 12)}<td align="left"> {html.escape(kind)}    </td>'
        for kind, colour in colours.items()
    ]
    rows = ["".join(kinds[start : start + 6]) for start in range(0, len(kinds), 6)]
    rows.append("".join(_line_keys(arrows)))
    tables = [f"<td>{_table([row])}</td>" for row in rows if row]
    return f"<{_table(tables, spacing=4)}>" if tables else ""


def _line_keys(arrows: list[Arrow]) -> Iterator[str]:
    flows, delays = {arrow.flow for arrow in arrows}, {arrow.delay for arrow in arrows}
    for flow in get_args(Flow):
        if flow in flows:
            line = _LINES[flow]
            sample = "- - -" if "style" in line else "——"
            yield f'<td><font color="{line["color"]}"><b>{sample}</b></font></td>'
            yield f'<td align="left"> {_MEANINGS[flow]}    </td>'
    for delay, (_, meaning) in _DELAY_HEADS.items():
        if delay in delays:
            yield f'<td align="left">{meaning}    </td>'


def _swatch(colour: str, width: int, height: int) -> str:
    return f'<td bgcolor="{colour}" width="{width}" height="{height}" fixedsize="true"></td>'


def _table(rows: Iterable[str], spacing: int = 0) -> str:
    cells = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table border="0" cellspacing="{spacing}" cellpadding="0">{cells}</table>'
