"""What a diagram shows, as plain records: nodes in boxes, arrows between them, and a legend."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from rnnir.backends.diagram.folding import Path
from rnnir.ir import Graph

Flow = Literal["signal", "shortcut", "timing", "reset", "positive", "negative", "bundle", "removed"]
Role = Literal["block", "neuron", "terminal", "port"]

MEANINGS: dict[Flow, str] = {
    "signal": "signal",
    "shortcut": "skipping signal",
    "timing": "timing",
    "positive": "positive weight",
    "negative": "negative weight",
    "bundle": "weights to or from a block",
    "reset": "reset",
    "removed": "removed",
}
DELAYS = {1: "previous step", -1: "next step"}


class Caption(NamedTuple):
    """Text to show. `latex` is given where it is more than the same text, escaped."""

    text: str
    latex: str | None = None


@dataclass(frozen=True)
class Shape:
    """A node, or a tile inside one. `kind` is the commonest kind of block in it."""

    role: Role
    path: Path
    title: Caption
    note: str = ""
    kind: str = ""
    removed: bool = False
    contents: tuple["Shape", ...] = ()
    footer: tuple[Caption, ...] = ()


@dataclass(frozen=True)
class Box:
    """A frame around nodes, given by their positions, and around other boxes."""

    number: int
    title: Caption
    members: list["Box | int"]
    title_at_right: bool = False

    @property
    def nodes(self) -> set[int]:
        return {n for m in self.members for n in (m.nodes if isinstance(m, Box) else [m])}


@dataclass(frozen=True)
class Arrow:
    """From one node to another, by their positions. Only a stack's weights show their `delay`.

    With `box`, it stands for like arrows to the nodes in the box of that number, and with
    `source_box` for like arrows from them.
    """

    source: int
    target: int
    flow: Flow
    label: str = ""
    delay: int | None = None
    mutual: bool = False
    sideways: bool = False
    box: int | None = None
    source_box: int | None = None


@dataclass(frozen=True)
class Legend:
    kinds: dict[str, Caption]
    flows: list[Flow]
    delays: list[int]
    remarks: list[str]


@dataclass(frozen=True)
class Diagram:
    """The nodes are what feeds the drawn blocks, then those blocks, then what reads them."""

    nodes: list[Shape]
    arrows: list[Arrow]
    boxes: list[Box | int]
    legend: Legend
    colours: dict[str, str]
    direction: str
    tight: bool = False
    """Whether nodes and arrows stand closer together than usual."""


class Economy(NamedTuple):
    """What a diagram gives up in order to take less room. By default that is nothing."""

    tight: bool = False
    most_tiles: int = 10
    """In one box. Past this, repeats share a tile. With 0 there are no tiles."""
    joined_ports: bool = False
    """Whether a port stands for whole blocks, and has one arrow for all the neurons of a box."""
    values: bool = True
    """Whether arrows may show their weights."""


def output_labels(graph: Graph) -> list[str]:
    """y, or y0, y1 and so on; with a prefix where the inputs have taken those names."""
    count, taken = len(graph.outputs), {entry.label for entry in graph.inputs}
    labels = ["y"] if count == 1 else [f"y{index}" for index in range(count)]
    while taken.intersection(labels):
        labels = [f"out_{label}" for label in labels]
    return labels
