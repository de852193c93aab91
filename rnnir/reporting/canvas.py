"""One look for every plot, and the same bytes for the same data."""

import io
from collections.abc import Callable
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rnnir.backends.diagram.palette import FAINT, INK

_WIDTH_INCHES = 5.0
"""Narrow enough that the text stays legible on a phone."""

_STYLE = {
    "axes.edgecolor": FAINT,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.labelcolor": INK,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 10,
    "grid.color": "#E8EBEF",
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "pdf.fonttype": 42,
    "svg.hashsalt": "rnnir",
    "text.color": INK,
    "xtick.color": INK,
    "ytick.color": INK,
}
_UNDATED: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def image(plot: Callable[[Axes], None], image_format: str = "svg", height: float = 3.4) -> bytes:
    """Let `plot` draw on new axes, whatever the user's own matplotlib settings are."""
    stream = io.BytesIO()
    with matplotlib.style.context(["default", _STYLE]):
        figure = Figure(figsize=(_WIDTH_INCHES, height), layout="constrained")
        plot(figure.add_subplot())
        figure.savefig(stream, format=image_format, dpi=200, metadata=_UNDATED.get(image_format))
    return stream.getvalue()


def legend_above(axes: Axes) -> None:
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0.2)
