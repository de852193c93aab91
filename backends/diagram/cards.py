"""The inside of a node for LaTeX: its text and its tiles. Points are complex numbers, in points."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rnnir.backends.diagram.captions import latex_of
from rnnir.backends.diagram.dot import tile_rows
from rnnir.backends.diagram.shapes import Caption, Shape

FONT_SIZES = {"name": 10, "title": 9, "key": 9, "note": 8, "weight": 8}

_PAD, _GAP = 3.0, 2.5
_LEAST_TERMINAL = 20.0
_COMMAND = re.compile(r"\\[A-Za-z]+(?P<has_argument>(?=\{[^}]))?|\\.|(?P<silent>[${}^_])")
_EMS = {
    **dict.fromkeys(" .,:;'!|()[]ijlft", 0.32),
    **dict.fromkeys("mwMW%=+", 0.88),
    "r": 0.42,
    "-": 0.7,
}


class Words(NamedTuple):
    """A line of LaTeX in one of the FONT_SIZES. The place is its centre, as for a Frame."""

    style: str
    latex: str
    place: complex = 0

    @property
    def size(self) -> complex:
        """A little more than the common text fonts need. Wider text is shrunk to this."""
        letters = _COMMAND.sub(lambda match: "" if match.lastgroup else "X", self.latex)
        ems = sum(_EMS.get(letter, 0.76 if letter.isupper() else 0.55) for letter in letters)
        return FONT_SIZES[self.style] * complex(ems + 0.25, 1.1)


class Frame(NamedTuple):
    shape: Shape
    size: complex
    place: complex = 0


Card = list[Frame | Words]
"""A node's frame, and then all that is drawn on it."""


def words(style: str, caption: Caption) -> Words:
    return Words(style, latex_of(caption))


def card_of(shape: Shape, direction: str) -> Card:
    """Rows of text and of tiles, centred on the origin."""
    title: Card = [words("name", shape.title)]
    note: list[Card] = [[words("note", Caption(shape.note))]] if shape.note else []
    rows = [[title, *note]] if shape.contents else [[title], *([line] for line in note)]
    for tiles in tile_rows(shape.contents, direction):
        rows.append([card_of(tile, direction) for tile in tiles])
    rows += ([[words("note", line)]] for line in shape.footer)
    gap = _GAP if shape.contents else 0
    widths = [sum(card[0].size.real + gap for card in row) - gap for row in rows]
    heights = [max(card[0].size.imag for card in row) for row in rows]
    size = complex(max(widths), sum(heights) + gap * (len(rows) - 1))
    result: Card = [Frame(shape, _padded(size, shape))]
    top = size.imag / 2
    for row, width, height in zip(rows, widths, heights, strict=True):
        result += _side_by_side(row, complex(-width / 2, top - height / 2), gap)
        top -= height + gap
    return result


def _padded(size: complex, shape: Shape) -> complex:
    least = _LEAST_TERMINAL if shape.role == "terminal" else 0
    return complex(max(size.real + 2 * _PAD, least), max(size.imag + 2 * _PAD, least))


def _side_by_side(cards: list[Card], left: complex, gap: float) -> Iterator[Frame | Words]:
    for card in cards:
        width = card[0].size.real
        yield from moved(card, left + width / 2)
        left += width + gap


def moved(card: Card, shift: complex) -> Card:
    return [item._replace(place=item.place + shift) for item in card]
