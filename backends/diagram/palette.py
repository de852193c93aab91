"""The colours of diagrams and reports, chosen so that colour-blind readers can tell them apart."""

from collections.abc import Iterable
from itertools import cycle

# Paul Tol's light scheme, which is meant as a ground for black text.
BLUE, ORANGE, YELLOW, PINK, CYAN = "#77AADD", "#EE8866", "#EEDD88", "#FFAABB", "#99DDFF"
MINT, PEAR, OLIVE, GREY = "#44BB99", "#BBCC33", "#AAAA00", "#DDDDDD"
FILLS = (BLUE, ORANGE, YELLOW, CYAN, MINT, PINK, OLIVE, GREY, PEAR)

# Okabe and Ito's blue and vermilion, and Tol's purple.
POSITIVE, NEGATIVE, RESET = "#0072B2", "#D55E00", "#AA3377"
INK, FAINT, PALE, GROUND = "#2B3038", "#8A919C", "#BEC3CA", "#F3F5F8"
REMOVED, MUTED = "#EAEAEA", "#686F7A"

_USUAL = {
    "square": BLUE,
    "cell": BLUE,
    "clock": YELLOW,
    "gate": ORANGE,
    "sum": ORANGE,
    "hold": MINT,
    "identity": CYAN,
    "input": CYAN,
    "dummy": GREY,
}


def kind_colours(kinds: Iterable[str]) -> dict[str, str]:
    """A fill for each kind of block, in order. Colours repeat only past nine kinds."""
    present = dict.fromkeys(kinds)
    chosen: dict[str, str] = {}
    for kind, colour in _USUAL.items():
        if kind in present and colour not in chosen.values():
            chosen[kind] = colour
    spare = cycle(sorted(FILLS, key=lambda colour: colour in chosen.values()))
    return {kind: chosen.get(kind) or next(spare) for kind in present}
