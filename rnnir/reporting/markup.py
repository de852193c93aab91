"""The pieces of the report's HTML. Every text passes through `escape` on its way in."""

import base64
import re
from collections.abc import Callable, Iterable, Mapping
from html import escape

from matplotlib.axes import Axes

from rnnir.reporting import canvas

_PLOT_WIDTH = 4.5
"""In inches. Half of an A4 page shows it at three quarters of its size."""


def section(title: str, cards: Iterable[str]) -> str:
    """Cards in pairs. The first pair holds the heading, so that no page ends between them."""
    listed, heading, rows = list(cards), f"<h2>{escape(title)}</h2>", []
    for start in range(0, len(listed), 2):
        pair = "".join(listed[start : start + 2])
        rows.append(f'<div class="row">{heading * (start == 0)}<div>\n{pair}</div></div>')
    return f"<section>{''.join(rows)}</section>"


def card(title: str, body: str) -> str:
    return f"<figure><h3>{escape(title)}</h3>{body}</figure>\n"


def plot_card(
    title: str, plot: Callable[[Axes], None], caption: str, height: float = canvas.HEIGHT
) -> str:
    image = canvas.encoded(canvas.figure(plot, (_PLOT_WIDTH, height)), "svg", dpi=200)
    source = f"data:image/svg+xml;base64,{base64.b64encode(image).decode()}"
    picture = f'<img alt="{escape(title)}" src="{source}">'
    return card(title, f"{picture}<figcaption>{escape(caption)}</figcaption>")


def paragraphs(lines: Iterable[str]) -> str:
    return "".join(f"<p>{escape(line)}</p>\n" for line in lines)


def definitions(meanings: Mapping[str, str]) -> str:
    rows = (
        f"<tr><th>{escape(term)}</th><td>{escape(text)}</td></tr>\n"
        for term, text in meanings.items()
    )
    return f'<table class="definitions">{"".join(rows)}</table>'


def equation_box(lines: Iterable[str]) -> str:
    """Marked so that a term does not wrap at the sign of an exponent."""
    marked = re.sub(r"(?<![0-9.])[0-9.]+e-[^\s<]+", r"<span>\g<0></span>", paragraphs(lines))
    return f'<div class="equations">\n{marked}</div>'
