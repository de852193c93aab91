"""One look for every plot, and the same bytes for the same data."""

import io
import textwrap
from collections.abc import Callable
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter
from numpy.typing import ArrayLike

from rnnir.backends.diagram.palette import FAINT, INK

WIDTH, HEIGHT = 5.0, 3.0
"""In inches. The text stays legible on a phone, and above 6 pt in one column of a paper."""

_STYLE = {
    "axes.edgecolor": FAINT,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.labelcolor": INK,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 10,
    "grid.color": "#E8EBEF",
    "legend.columnspacing": 1.2,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "pdf.fonttype": 42,
    "svg.hashsalt": "rnnir",
    "text.color": INK,
    "xtick.color": INK,
    "ytick.color": INK,
}
_UNDATED: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


LARGEST = 1e250
"""Past this, an axis's own arithmetic overflows."""


class _ShownFigure(Figure):
    """A notebook shows it, whether or not pyplot has ever been used there."""

    def _repr_png_(self) -> bytes:
        return encoded(self, "png", dpi=120)


def figure(plot: Callable[[Axes], None], size: tuple[float, float] = (WIDTH, HEIGHT)) -> Figure:
    """Let `plot` draw on new axes, whatever the user's own matplotlib settings are."""
    with matplotlib.style.context(["default", _STYLE]):
        drawn = _ShownFigure(figsize=size, layout="constrained")
        plot(drawn.add_subplot())
    return drawn


def encoded(drawn: Figure, image_format: str, dpi: int = 300) -> bytes:
    stream = io.BytesIO()
    with matplotlib.style.context(["default", _STYLE]):
        drawn.savefig(stream, format=image_format, dpi=dpi, metadata=_UNDATED.get(image_format))
    return stream.getvalue()


def legend_above(axes: Axes) -> None:
    """In as many columns as the figure has room for."""
    columns = 2 if axes.figure.bbox.width >= WIDTH * axes.figure.dpi else 1
    axes.figure.legend(loc="outside upper center", ncols=columns)


def footnote(axes: Axes, text: str) -> None:
    if text:
        characters = int(15 * axes.figure.bbox.width / axes.figure.dpi)
        axes.figure.supxlabel(textwrap.fill(text, characters), fontsize=8, parse_math=False)


def steps_across(axes: Axes) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.set_xlabel("step")


def drawable(values: ArrayLike) -> Any:
    """With a mask over what no axis can hold."""
    array = np.asarray(values, float)
    return np.ma.masked_where(~(abs(array) < LARGEST), array)
