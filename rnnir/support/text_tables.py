"""Plain tables, for a terminal or as text."""

import io
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """The first column is set left and the others right. Cells are never read as markup."""
    result = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, heading in enumerate(headings):
        result.add_column(Text(heading), justify="right" if position else "left", overflow="fold")
    for row in rows:
        result.add_row(*(Text(str(cell)) for cell in row))
    return result


def as_text(renderable: RenderableType) -> str:
    stream = io.StringIO()
    Console(file=stream, width=100, color_system=None, force_jupyter=False).print(renderable)
    return "\n".join(line.rstrip() for line in stream.getvalue().splitlines())
