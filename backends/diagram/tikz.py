"""Write a diagram as a TikZ picture, which compiles alone and can be pasted into a document.

The picture loads no library and names no font family. It puts its styles *before* any of the same
name that the document has set, so that the document's win.
"""

import math
from collections.abc import Iterable, Iterator

from rnnir.backends.diagram import palette
from rnnir.backends.diagram.cards import FONT_SIZES, Card, Frame, Words, words
from rnnir.backends.diagram.dot import MOST_ROUTED_ARROWS, PENS
from rnnir.backends.diagram.placement import Curve, Placement, place, weight_of
from rnnir.backends.diagram.shapes import DELAYS, MEANINGS, Arrow, Box, Caption, Diagram
from rnnir.ir import InputError

MAX_TIKZ_MARKS = 2000
"""Nodes, tiles and arrows. Many more would fill TeX's memory."""

_LONGEST_SIDE = 16_000  # TeX has no length past 16,384 pt
_NARROWEST_LEGEND = 280
_SAMPLE, _KEY_GAP, _KEY_ROW = 18, 10, 13

_OPENING = r"""% Drawn by rnnir.
% Compile this file, or paste its tikzpicture into a document that loads tikz.
% To change a style, set it in that document's preamble: \tikzset{rnnir/signal/.style={red}}
\documentclass[tikz,border=3pt]{standalone}
\begin{document}
\begin{tikzpicture}[x=1pt, y=1pt, transform shape, rnnir/picture/.try]"""
_CLOSING = "\\end{tikzpicture}\n\\end{document}\n"

_SHRINK_TO_ROOM = r"""  rnnir/room/.initial=0, rnnir/fit/.style={
    execute at begin node={\setbox0\hbox\bgroup},
    execute at end node={\egroup
      \pgfmathparse{min(1, \pgfkeysvalueof{/tikz/rnnir/room}/max(1, \wd0))}%
      \scalebox{\pgfmathresult}{\raisebox{0pt}[1.5ex][0.3ex]{\box0}}}},"""

_COLOURS = {
    "ink": palette.INK,
    "faint": palette.FAINT,
    "muted": palette.MUTED,
    "pale": palette.PALE,
    "ground": palette.GROUND,
    "removed": palette.REMOVED,
    "positive": palette.POSITIVE,
    "negative": palette.NEGATIVE,
    "reset": palette.RESET,
}
_COLOUR_NAMES = {colour: name for name, colour in _COLOURS.items()}
_DASHES = {"solid": "", "dashed": ", dash pattern=on 3pt off 2pt", "dotted": ", densely dotted"}
_DELAY_TIPS = {1: "arrows={-stealth[]stealth[]}", -1: "arrows={-stealth[]|}"}
_STYLES: dict[str, str] = {
    "frame": "inner sep=0pt, rounded corners=3pt, line width=0.5pt",
    "box": "rnnir/frame, draw=rnnir-faint, fill=rnnir-ground",
    "inner box": "rnnir/box, fill=white",
    "block": "rnnir/frame, draw=rnnir-ink, fill=rnnir-ground",
    "neuron": "rnnir/block",
    "tile": "rnnir/frame, rounded corners=2pt",
    "terminal": "rnnir/block, fill=white, line width=0.9pt, rounded corners=7pt",
    "port": "rnnir/block, fill=white, sharp corners",
    "removed node": "draw=rnnir-pale, fill=rnnir-removed",
    "removed text": "text=rnnir-muted",
    "text": "inner sep=0pt, rnnir/fit",
    **{
        style: rf"rnnir/text, node font=\fontsize{{{size}}}{{{size}}}\selectfont"
        for style, size in FONT_SIZES.items()
    },
    "beside": "anchor=west",
    "arrow": "-stealth",
    "mutual": "stealth-stealth",
    "crowded": "opacity=0.3",
    **{DELAYS[delay]: tip for delay, tip in _DELAY_TIPS.items()},
    **{
        str(flow): (
            f"rnnir/arrow, color=rnnir-{_COLOUR_NAMES[line.color]}, "
            f"line width={0.7 * float(line.penwidth):.2f}pt{_DASHES[line.style]}"
        )
        for flow, line in PENS.items()
    },
}


def tikz_text(diagram: Diagram) -> str:
    if sum(1 + len(node.contents) for node in diagram.nodes) + len(diagram.arrows) > MAX_TIKZ_MARKS:
        raise _too_large(f"{MAX_TIKZ_MARKS:,} nodes and arrows")
    placed = place(diagram)
    if max(placed.size.real, placed.size.imag) > _LONGEST_SIDE:
        raise _too_large(f"{_LONGEST_SIDE:,} points a side")
    crowded = len(diagram.arrows) > MOST_ROUTED_ARROWS
    arrows = [
        _arrow(*pair, crowded) for pair in zip(placed.diagram.arrows, placed.curves, strict=True)
    ]
    nodes = [line for index, card in enumerate(placed.cards) for line in _node(index, card)]
    lines = [_OPENING, *_definitions(diagram), *_boxes(diagram.boxes, placed, 0), *arrows, *nodes]
    return "\n".join([*lines, *_legend(diagram, placed.size.real), _CLOSING])


def _too_large(limit: str) -> InputError:
    return InputError(
        f"this diagram is past TikZ's limit of {limit}: draw its blocks, one block with only=, "
        "or a .pdf file"
    )


def _definitions(diagram: Diagram) -> Iterator[str]:
    kinds = {f"kind {kind}": colour for kind, colour in diagram.colours.items()}
    fills = {colour: f"fill{number}" for number, colour in enumerate(dict.fromkeys(kinds.values()))}
    for name, colour in (*_COLOURS.items(), *((name, colour) for colour, name in fills.items())):
        yield rf"\definecolor{{rnnir-{name}}}{{HTML}}{{{colour[1:]}}}"
    yield r"\tikzset{"
    yield _SHRINK_TO_ROOM
    styles = _STYLES | {kind: f"fill=rnnir-{fills[colour]}" for kind, colour in kinds.items()}
    yield from (f"  rnnir/{name}/.prefix style={{{style}}}," for name, style in styles.items())
    yield "}"


def _boxes(members: Iterable[Box | int], placed: Placement, level: int) -> Iterator[str]:
    for box in members:
        if isinstance(box, Box):
            low, high = placed.corners[box.number]
            style = "inner box" if level % 2 else "box"
            yield rf"\path[rnnir/{style}] {_at(low)} rectangle {_at(high)};"
            yield _text(placed.title(box))
            yield from _boxes(box.members, placed, level + 1)


def _node(index: int, card: Card) -> Iterator[str]:
    is_removed = False
    for position, item in enumerate(card):
        if isinstance(item, Words):
            yield "  " + _text(item, *["removed text"] * is_removed)
            continue
        shape, is_removed = item.shape, item.shape.removed
        styles: list[str] = ["tile" if position else shape.role]
        if is_removed:
            styles.append("removed node")
        elif shape.kind and not shape.contents:
            styles.append(f"kind {shape.kind}")
        yield "  " + _frame(item, styles) if position else _frame(item, styles, f" (n{index})")


def _frame(frame: Frame, styles: list[str], name: str = "") -> str:
    size = f"minimum width={frame.size.real:.1f}pt, minimum height={frame.size.imag:.1f}pt"
    return rf"\node[{_options(styles)}, {size}]{name} at {_at(frame.place)} {{}};"


def _text(line: Words, *styles: str) -> str:
    options = _options([*styles, line.style, f"room={line.size.real:.1f}"])
    return rf"\node[{options}] at {_at(line.place)} {{{line.latex}}};"


def _arrow(arrow: Arrow, curve: Curve, crowded: bool) -> str:
    styles = [arrow.flow, *["mutual"] * arrow.mutual, *["crowded"] * crowded]
    if arrow.delay in DELAYS:
        styles.append(DELAYS[arrow.delay])
    first, *rest = map(_at, curve.points)
    path = [first] if curve.tail is None else [_at(curve.tail), "--", first]
    for start in range(0, len(rest), 3):
        path.append(".. controls {} and {} .. {}".format(*rest[start : start + 3]))
    if curve.head is not None:
        path += ["--", _at(curve.head)]
    if curve.label is not None:
        label = weight_of(arrow)._replace(place=curve.label)
        path.append(_text(label).removeprefix("\\").removesuffix(";"))
    return rf"\draw[{_options(styles)}] {' '.join(path)};"


def _legend(diagram: Diagram, width: float) -> Iterator[str]:
    """Centred rows under the picture: the kinds of block, then the arrows, then the remarks."""
    legend = diagram.legend
    swatch = rf"\path[rnnir/tile, rnnir/kind {{}}] (0,-4) rectangle ({_SAMPLE},4);"
    line = rf"\draw[{{}}] (0,0) -- ({_SAMPLE},0);"
    kinds = [(swatch.format(kind), name) for kind, name in legend.kinds.items()]
    arrows: list[tuple[str, str]] = [(flow, MEANINGS[flow]) for flow in legend.flows]
    arrows += [(DELAYS[delay], DELAYS[delay]) for delay in legend.delays]
    lines = [(line.format(_options([style])), Caption(text)) for style, text in arrows]
    y = -4.0
    for group in (kinds, lines):
        entries = [(sample, words("key", name)) for sample, name in group]
        for row in _rows(entries, max(width, _NARROWEST_LEGEND)):
            length = sum(_entry_width(key) for _, key in row) - _KEY_GAP
            left, y = (width - length) / 2, y - _KEY_ROW
            for sample, key in row:
                yield rf"\begin{{scope}}[shift={{{_at(complex(left, y))}}}]"
                yield "  " + sample
                yield "  " + _text(key._replace(place=_SAMPLE + 3), "beside")
                yield r"\end{scope}"
                left += _entry_width(key)
    for remark in legend.remarks:
        y -= _KEY_ROW
        yield _text(words("key", Caption(remark))._replace(place=complex(width / 2, y)))


def _rows(entries: list[tuple[str, Words]], width: float) -> list[list[tuple[str, Words]]]:
    """Equally many in each row."""
    count = math.ceil(sum(_entry_width(key) for _, key in entries) / width)
    length = math.ceil(len(entries) / count) if entries else 1
    return [entries[start : start + length] for start in range(0, len(entries), length)]


def _entry_width(key: Words) -> float:
    return _SAMPLE + 3 + key.size.real + _KEY_GAP


def _options(styles: Iterable[str]) -> str:
    return ", ".join(f"rnnir/{style}" for style in styles)


def _at(point: complex) -> str:
    return f"({point.real:.1f},{point.imag:.1f})"
