"""Make the diagram of a graph, for any format to write."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import count
from string import digits

from rnnir.backends.diagram.captions import Captions, joined
from rnnir.backends.diagram.nodes import NodeMaker
from rnnir.backends.diagram.palette import kind_colours
from rnnir.backends.diagram.scope import Names, Scope, scope_of
from rnnir.backends.diagram.shapes import (
    DELAYS,
    MEANINGS,
    Arrow,
    Box,
    Caption,
    Diagram,
    Economy,
    Legend,
    Shape,
)
from rnnir.backends.diagram.wiring import arrows_for, wires_in, with_pairs_joined, with_shortcuts
from rnnir.ir import Graph
from rnnir.ir.errors import require_choice, require_integer

DETAILS = ("blocks", "neurons")
DIRECTIONS = ("LR", "TB", "RL", "BT")

_MOST_READABLE_ARROWS = 150
_MOST_SPACED_ARROWS = 30
_NO_ECONOMY = Economy()
_MOST_SHORTCUTS = 8
_DEEPEST_BOX = 8
_FOOTER_WIDTH = 44


def diagram_of(
    graph: Graph,
    detail: str = "blocks",
    depth: int | None = None,
    direction: str = "TB",
    *,
    only: Names = None,
    hide: Names = None,
    labels: Mapping[str, str] | None = None,
    before: Graph | None = None,
    economy: Economy = _NO_ECONOMY,
) -> Diagram:
    """`detail` is "blocks" or "neurons", and `direction` that of the flow from input to output.

    `depth` is how many words of the blocks' names to unfold; None folds them until they fit a page.
    `only` names the blocks to draw, `hide` those to leave out, and `labels` renames. `before` is
    the graph before its passes.
    """
    require_choice("detail", detail, DETAILS)
    require_choice("direction", direction, DIRECTIONS)
    if depth is not None:
        depth = require_integer("depth", depth, 1, 10**6)
    scope, by_blocks = scope_of(graph, only, hide, before), detail == "blocks"
    captions = Captions(scope.whole, labels)
    nodes, arrows = _connected(NodeMaker(scope, captions, by_blocks, depth, economy))
    drawn = [index for index, node in enumerate(nodes) if node.kind]
    boxes = _nested(nodes, drawn, captions, 0, count(1))
    remarks = []
    if economy.joined_ports:
        arrows = _with_bundles_joined(arrows, boxes)
    if not economy.values:
        arrows = [replace(arrow, label="") for arrow in arrows]
    if by_blocks:
        arrows = with_shortcuts(with_pairs_joined(arrows))
        if "shortcut" in scope.hide:
            arrows = [arrow for arrow in arrows if arrow.flow != "shortcut"]
        if depth is None and sum(arrow.flow == "shortcut" for arrow in arrows) > _MOST_SHORTCUTS:
            arrows = _with_shortcuts_in_words(nodes, arrows, captions)
    if len(arrows) <= _MOST_READABLE_ARROWS:
        arrows = _with_resets_joined(arrows, boxes)
    elif not by_blocks:
        remarks = [
            f"{len(arrows):,} arrows are too dense to follow",
            "draw one block with only=, or leave out kinds of block with hide=",
        ]
        advice = f"--only and --hide in a shell; its kinds are {', '.join(_kinds(nodes))}"
        warnings.warn(f"{remarks[0]}: {remarks[1]} ({advice})", stacklevel=4)
    boxes += (index for index, node in enumerate(nodes) if not node.kind)
    palette = kind_colours(block.kind for block in scope.whole.blocks)  # the same in every view
    colours = {kind: palette[kind] for kind in _kinds(nodes)}
    legend = _legend(nodes, arrows, scope, captions, remarks)
    tight = economy.tight or (not by_blocks and len(arrows) > _MOST_SPACED_ARROWS)
    return Diagram(nodes, arrows, boxes, legend, colours, direction, tight)


def _connected(maker: NodeMaker) -> tuple[list[Shape], list[Arrow]]:
    """A neighbour that both feeds and reads the drawn blocks has a port on either side."""
    wires = wires_in(maker.scope, maker.by_blocks)
    feeding, drawn = maker.feeding({wire.source for wire in wires}), list(maker.drawn())
    nodes = [*feeding, *drawn, *maker.reading({wire.target for wire in wires})]
    places = [(name, index) for index, (_, names) in enumerate(nodes) for name in names]
    sources, targets = dict(reversed(places)), dict(places)
    single = {index for index, (_, names) in enumerate(nodes) if len(names) == 1}
    arrows = arrows_for(wires, sources, targets, set() if maker.by_blocks else single)
    return [shape for shape, _ in nodes], arrows


def _nested(
    nodes: list[Shape],
    members: Iterable[int],
    captions: Captions,
    level: int,
    numbers: Iterator[int],
) -> list[Box | int]:
    """Put a box around the nodes that share the next word of their path, and title the others."""
    groups = defaultdict(list)
    for index in members:
        path = nodes[index].path
        groups[path[level] if level < min(len(path) - 1, _DEEPEST_BOX) else index].append(index)
    nested: list[Box | int] = []
    for group in groups.values():
        first = nodes[group[0]]
        if len(group) == 1:
            nodes[group[0]] = replace(first, title=captions.of(first.path, level))
            nested += group
            continue
        end, paths = level + 1, [nodes[index].path for index in group]
        while all(len(path) > end + 1 and path[end] == first.path[end] for path in paths):
            end += 1
        title = captions.of(first.path[:end], level)
        nested.append(Box(next(numbers), title, _nested(nodes, group, captions, end, numbers)))
    return nested


def _with_resets_joined(arrows: list[Arrow], boxes: list[Box | int]) -> list[Arrow]:
    """A clock that resets all the nodes of a box alike has one arrow, to the box."""
    for box in boxes:
        if isinstance(box, Box):
            inside, resets = box.nodes, defaultdict(list)
            for arrow in arrows:
                if arrow.flow == "reset" and arrow.box is None and arrow.target in inside:
                    resets[arrow.source, arrow.label].append(arrow)
            for alike in resets.values():
                if len(alike) == len(inside):
                    arrows = [arrow for arrow in arrows if arrow not in alike]
                    arrows.append(replace(alike[0], box=box.number))
            arrows = _with_resets_joined(arrows, box.members)
    return arrows


def _with_bundles_joined(arrows: list[Arrow], boxes: list[Box | int]) -> list[Arrow]:
    """The plain arrows between a port and a box's neurons become one, to or from the box.

    It is tied to the box's first or last neuron, so that the port stands above or below the box.
    """
    weights = [arrow for arrow in arrows if arrow.flow != "bundle"]
    lead = Counter(arrow.source for arrow in weights)
    lead.subtract(arrow.target for arrow in weights)
    box_of = {node: box for box in boxes if isinstance(box, Box) for node in box.nodes}

    def to_box(arrow: Arrow) -> Arrow:
        if box := box_of.get(arrow.target):
            return replace(
                arrow, target=max(sorted(box.nodes), key=lead.__getitem__), box=box.number
            )
        if box := box_of.get(arrow.source):
            last = min(sorted(box.nodes), key=lead.__getitem__)
            return replace(arrow, source=last, source_box=box.number)
        return arrow

    return [*weights, *dict.fromkeys(to_box(arrow) for arrow in arrows if arrow.flow == "bundle")]


def _with_shortcuts_in_words(
    nodes: list[Shape], arrows: list[Arrow], captions: Captions
) -> list[Arrow]:
    """Where most parts read most earlier ones, a footer is clearer than the arrows."""
    kept, read = [], defaultdict(list)
    uses = Counter(node.path[0] for node in nodes)
    for arrow in arrows:
        if arrow.flow == "shortcut" and nodes[arrow.source].kind and nodes[arrow.target].kind:
            path = nodes[arrow.source].path
            read[arrow.target].append(captions.of(path[:1] if uses[path[0]] == 1 else path))
        else:
            kept.append(arrow)
    for target, names in read.items():
        first, *others = _runs(names)
        lines = [joined(" ", [Caption("also reads"), first])]
        for name in others:
            if len(lines[-1].text + name.text) < _FOOTER_WIDTH:
                lines[-1] = joined(", ", [lines[-1], name])
            else:
                lines[-1:] = joined(",", [lines[-1], Caption("")]), name
        nodes[target] = replace(nodes[target], footer=tuple(lines))
    return kept


def _runs(names: list[Caption]) -> list[Caption]:
    """The names, with `stage1`, `stage2` and `stage3` in a row written as `stage1…3`."""
    runs, following = [], None
    for name in names:
        stem = name.text.rstrip(digits)
        number = name.text[len(stem) :]
        if name != following:
            runs.append(first := name)
        else:
            runs[-1] = joined("…", [first, Caption(number)])
        following = Caption(f"{stem}{int(number[-18:]) + 1}") if number else None
    return runs


def _kinds(nodes: list[Shape]) -> list[str]:
    tiles = (tile for node in nodes for tile in node.contents or [node])
    return list(dict.fromkeys(tile.kind for tile in tiles if tile.kind and not tile.removed))


def _legend(
    nodes: list[Shape], arrows: list[Arrow], scope: Scope, captions: Captions, remarks: list[str]
) -> Legend:
    if "legend" in scope.hide:
        return Legend({}, [], [], [])
    flows, delays = {arrow.flow for arrow in arrows}, {arrow.delay for arrow in arrows}
    if any(tile.removed for node in nodes for tile in (node, *node.contents)):
        flows.add("removed")
    return Legend(
        {kind: captions.word(kind) for kind in _kinds(nodes)},
        [flow for flow in MEANINGS if flow in flows],
        [delay for delay in DELAYS if delay in delays],
        remarks,
    )
