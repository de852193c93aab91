"""Fit a diagram on a page by showing less, so that its text need not shrink below 6 points.

Sizes are complex numbers, in points. The smallest text is drawn at 8 points.
"""

import json
from collections.abc import Mapping
from typing import Any

from rnnir.backends.diagram.dot import dot_text
from rnnir.backends.diagram.placement import as_placed, place
from rnnir.backends.diagram.program import run_dot
from rnnir.backends.diagram.scene import diagram_of
from rnnir.backends.diagram.shapes import Diagram, Economy
from rnnir.ir import Graph

SCALE = 0.78
"""A diagram may be printed at this share of its size."""

_TEXT_WIDTH = 7 * 72
_MOST_NEURONS = 10
_PADDING = complex(15, 15)

_FOR_BLOCKS = (Economy(), *(Economy(tight=True, most_tiles=most) for most in (10, 1, 0)))
_FOR_NEURONS = (
    Economy(tight=True),
    Economy(tight=True, joined_ports=True),
    Economy(tight=True, joined_ports=True, values=False),
)


def blocks_for_page(graph: Graph, room: complex) -> Diagram | None:
    """The fullest block view that fits the room at `SCALE`, or None if even the plainest fails."""
    for economy in _FOR_BLOCKS:
        diagram = diagram_of(graph, economy=economy)
        size = SCALE * _size(diagram)
        if size.real <= room.real and size.imag <= room.imag:
            return diagram
    return None


def neurons_for_page(usual: Diagram, graph: Graph, options: Mapping[str, Any]) -> Diagram:
    """The fullest view of a few neurons that fits 7 inches. Any other diagram stays as it is."""

    def fits(diagram: Diagram) -> bool:
        placed = place(diagram)  # TikZ takes these places, and the other formats their order
        return SCALE * max(placed.size.real, _size(as_placed(placed)).real) <= _TEXT_WIDTH

    neurons = sum(node.role == "neuron" for node in usual.nodes)
    if not 0 < neurons <= _MOST_NEURONS or usual.direction in ("LR", "RL") or fits(usual):
        return usual
    plainer = [diagram_of(graph, **options, economy=economy) for economy in _FOR_NEURONS]
    return next(filter(fits, plainer[:-1]), plainer[-1])


def _size(diagram: Diagram) -> complex:
    *_, width, height = json.loads(run_dot(dot_text(diagram), "json0"))["bb"].split(",")
    return complex(float(width), float(height)) + _PADDING
