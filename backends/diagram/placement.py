"""Find the places of a diagram's nodes, boxes and arrows, with Graphviz.

Its layout depends on the order in which they are listed, and is often far from its best. So a small
diagram is laid out in several seeded orders, and the least cluttered is kept.
"""

import json
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from propcache.api import cached_property

from rnnir.backends.diagram.cards import Card, Words, card_of, moved, words
from rnnir.backends.diagram.dot import Attributes, skeleton
from rnnir.backends.diagram.layout_cost import (
    TRACED,
    Points,
    Rectangle,
    entering,
    layout_cost,
    traced,
)
from rnnir.backends.diagram.program import run_dot
from rnnir.backends.diagram.shapes import Arrow, Box, Caption, Diagram

_MOST_TIDIED = 70
_ORDERS = 24
_TITLE_MARGIN = 4


class Curve(NamedTuple):
    """Bézier points, with the tips of the arrowheads beyond them."""

    tail: complex | None
    points: list[complex]
    head: complex | None
    label: complex | None


@dataclass(frozen=True)
class Placement:
    """Cards and curves are in the order of the nodes and arrows. Boxes go by their numbers."""

    diagram: Diagram
    size: complex
    cards: list[Card]
    curves: list[Curve]
    corners: dict[int, tuple[complex, complex]]

    @cached_property
    def traces(self) -> Points:
        return np.array([traced(curve.points) for curve in self.curves], complex).reshape(
            -1, TRACED
        )

    def title(self, box: Box) -> Words:
        """At the top of the box, as far left as it can be with the fewest arrows through it."""
        title, (low, high) = words("title", box.title), self.corners[box.number]
        inset = title.size.real / 2 + _TITLE_MARGIN
        y = high.imag - title.size.imag / 2 - _TITLE_MARGIN
        places = [complex(x, y) for x in np.linspace(low.real + inset, high.real - inset, 12)]
        crossed = entering(self.traces, [(place, title.size) for place in places]).sum(axis=0)
        return title._replace(place=places[crossed.argmin()])

    def layout_cost(self) -> float:
        texts: list[Rectangle] = [
            (curve.label, weight_of(arrow).size)
            for arrow, curve in zip(self.diagram.arrows, self.curves, strict=True)
            if curve.label is not None
        ]
        titles = (self.title(box) for box in self.diagram.boxes if isinstance(box, Box))
        texts += ((title.place, title.size) for title in titles)
        ends = [(arrow.source, arrow.target) for arrow in self.diagram.arrows]
        return layout_cost(self.traces, ends, [(c[0].place, c[0].size) for c in self.cards], texts)


def place(diagram: Diagram) -> Placement:
    cards = [card_of(node, diagram.direction) for node in diagram.nodes]
    orders = [diagram, *(_shuffled(diagram) if _is_small(diagram) else ())]
    text = run_dot("".join(_outlines(order, cards) for order in orders), "json0").decode()
    layouts = json.loads("[" + text.replace("}\n{", "},{") + "]")
    placed = [_read(*pair, cards) for pair in zip(layouts, orders, strict=True)]
    return min(placed, key=Placement.layout_cost) if len(placed) > 1 else placed[0]


def tidied(diagram: Diagram) -> Diagram:
    """The same diagram in the order that Graphviz lays out best, with titles clear of arrows."""
    return as_placed(place(diagram)) if _is_small(diagram) else diagram


def as_placed(placed: Placement) -> Diagram:
    """The diagram in this placement's order, with each box's title on the same side."""

    def titled(box: Box) -> Box:
        middle = sum(placed.corners[box.number]) / 2
        return replace(box, title_at_right=placed.title(box).place.real > middle.real)

    boxes = [titled(box) if isinstance(box, Box) else box for box in placed.diagram.boxes]
    return replace(placed.diagram, boxes=boxes)


def weight_of(arrow: Arrow) -> Words:
    return words("weight", Caption(arrow.label))


def _is_small(diagram: Diagram) -> bool:
    return len(diagram.arrows) > 2 and max(len(diagram.nodes), len(diagram.arrows)) <= _MOST_TIDIED


def _shuffled(diagram: Diagram) -> Iterator[Diagram]:
    seeded = random.Random(0)

    def mixed(members: list[Box | int]) -> list[Box | int]:
        inner = [m if isinstance(m, int) else replace(m, members=mixed(m.members)) for m in members]
        return sorted(inner, key=lambda _: seeded.random())

    for _ in range(_ORDERS):
        arrows = sorted(diagram.arrows, key=lambda _: seeded.random())
        yield replace(diagram, arrows=arrows, boxes=mixed(diagram.boxes))


def _outlines(diagram: Diagram, cards: list[Card]) -> str:
    """DOT text with empty nodes and labels of the right sizes."""
    dot = skeleton(
        diagram,
        node=lambda index: _outline(cards[index][0].size),
        title=lambda box: _room(words("title", box.title).size),
        label=lambda arrow: _room(weight_of(arrow).size + 3),
    )
    return str(dot.source)


def _read(layout: dict[str, Any], diagram: Diagram, cards: list[Card]) -> Placement:
    objects = {entry["name"]: entry for entry in layout["objects"]}
    edges = {entry["id"]: entry for entry in layout.get("edges", ())}
    return Placement(
        diagram,
        _corners(layout["bb"])[1],
        [moved(card, _point(objects[f"n{index}"]["pos"])) for index, card in enumerate(cards)],
        [_curve(edges[f"arrow{index}"]) for index in range(len(diagram.arrows))],
        {
            int(name.removeprefix("cluster")): _corners(box["bb"])
            for name, box in objects.items()
            if name.startswith("cluster")
        },
    )


def _outline(size: complex) -> Attributes:
    inches = {"width": f"{size.real / 72:.4f}", "height": f"{size.imag / 72:.4f}"}
    return {"label": "", "fixedsize": "true", **inches}


def _room(size: complex) -> str:
    """An empty label of this size."""
    cell = f'<td width="{min(size.real, 60000):.0f}" height="{size.imag:.0f}"></td>'
    return f'<<table border="0" cellspacing="0" cellpadding="0"><tr>{cell}</tr></table>>'


def _curve(edge: dict[str, Any]) -> Curve:
    parts = edge.get("pos", "").split(";")[0].split()
    tips = {part[0]: _point(part[2:]) for part in parts if part[0] in "se"}
    points = [_point(part) for part in parts if part[0] not in "se"]
    label = edge.get("lp") or edge.get("tail_lp")
    return Curve(tips.get("s"), points, tips.get("e"), _point(label) if label else None)


def _point(text: str) -> complex:
    return complex(*map(float, text.split(",")))


def _corners(text: str) -> tuple[complex, complex]:
    left, bottom, right, top = map(float, text.split(","))
    return complex(left, bottom), complex(right, top)
