"""Records that show as text and tables: in a terminal, in a notebook, or in LaTeX."""

import html
import io
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from rnnir.support.latex import escape


class Sheet(NamedTuple):
    """The first column is set left and the others right. Cells are never read as markup."""

    headings: Sequence[str]
    rows: Iterable[Sequence[object]]

    def __rich__(self) -> Table:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for position, heading in enumerate(self.headings):
            table.add_column(
                Text(heading), justify="right" if position else "left", overflow="fold"
            )
        for row in self.rows:
            table.add_row(*(Text(str(cell)) for cell in row))
        return table

    def to_html(self) -> str:
        def line(cells: Sequence[object], tag: str) -> str:
            return "".join(f"<{tag}>{html.escape(str(cell))}</{tag}>" for cell in cells)

        lines = [line(self.headings, "th"), *(line(row, "td") for row in self.rows)]
        return f"<table>{''.join(f'<tr>{cells}</tr>' for cells in lines)}</table>"

    def to_latex(self) -> str:
        def line(cells: Sequence[object]) -> str:
            return " & ".join(escape(str(cell)) for cell in cells) + r" \\"

        start = rf"\begin{{tabular}}{{l{'r' * (len(self.headings) - 1)}}}"
        body = [line(self.headings), r"\hline", *map(line, self.rows)]
        return "\n".join([start, r"\hline", *body, r"\hline", r"\end{tabular}"])


class Tabular(ABC):
    @abstractmethod
    def sections(self) -> list[str | Sheet]:
        """Paragraphs and tables, in order."""

    def __rich__(self) -> RenderableType:
        parts = (Text(part) if isinstance(part, str) else part for part in self.sections())
        return Group(*[piece for part in parts for piece in (Text(), part)][1:])

    def __str__(self) -> str:
        stream = io.StringIO()
        Console(file=stream, width=100, color_system=None, force_jupyter=False).print(self)
        return "\n".join(line.rstrip() for line in stream.getvalue().splitlines())

    def _repr_html_(self) -> str:
        return "\n".join(
            f"<p>{html.escape(part)}</p>" if isinstance(part, str) else part.to_html()
            for part in self.sections()
        )

    def to_latex(self) -> str:
        """Paragraphs and `tabular`s to `\\input`, which need no package."""
        parts = (escape(p) if isinstance(p, str) else p.to_latex() for p in self.sections())
        return "\n\n\\medskip\n".join(rf"\noindent {part}" for part in parts) + "\n"
