"""Tables of numbers as spreadsheets and scripts save them, for coefficients and for points."""

import re
from collections.abc import Callable, Collection, Iterator
from itertools import dropwhile, islice, pairwise, takewhile

from propcache.api import cached_property

from rnnir.frontend.files.lines import SAMPLE_LINES, UNIT, Row, cut, find_separator, read_rows
from rnnir.frontend.lists import require_plain_commas
from rnnir.frontend.text.numerals import NOT_FINITE, is_number_text, read_number
from rnnir.frontend.text.spelling import plain, quoted
from rnnir.ir import InputError, Q
from rnnir.ir.errors import located

_MISSING_VALUE = '""'  # as pandas and Python's csv write it in a single column
_MISSING = re.compile(
    rf"{NOT_FINITE.pattern}|n/?a|n\.a\.|null|none|missing|\?+|#.*|err:\d+", re.IGNORECASE
)
_STARTS_AS_NUMBER = re.compile(r"(?!.*[^\W\d]{2})[^\w]*\d.*")
_NUMBER_WITH_A_WORD = re.compile(r"\D{0,12}(?:\d+[.,]\d+(?:[eE][-+]?\d+)?| [-+−]\d+)\D{0,6}")
_LEADING_DIGIT = re.compile(r"[-+−]?[.,]?\d")
_CONSTANT = re.compile(r"[-+−]?(?:(?:[Pp][Ii]|e)\b|π|\w{2,6}\([-+]?(?:[\d.]|pi\b))")  # or sqrt(2)
_UNIT_CELL = re.compile(r"[(\[].*[)\]]|-|%|[°\ufffd]?[^\W\d]{1,3}(?:/[^\W\d]{1,3})?")
_FOR_WORDS = re.compile(r"(?i)not[ei]|[ck]omment|remar|bemerk|descr|unit|label|name|source|text|$")
_RULE = re.compile(r"(?=.*[-=_]{3})[-=_+:|,;\s]+")
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([, '’])\d{3}(?:\1\d{3})*(?:\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([. '’])\d{3}(?:\1\d{3})*(?:,\d*)?"),
}
_DECIMAL_COMMA = re.compile(r"[-+]?(?=,?\d)\d*,\d*(?:[eEdD][-+]?\d+)?")
_DECIMAL_OR_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


class Table:
    """Titles, perhaps a header, and then rows of data.

    `is_name` tells a column's name. `notes` say what was skipped.
    """

    def __init__(self, text: str, is_name: Callable[[str], bool], most_cells: int) -> None:
        self._text, self._most_cells = text, most_cells
        self.separator = find_separator(text)
        written = (row for row in read_rows(text, self.separator, most_cells) if row.text.strip())
        rows = list(islice(written, SAMPLE_LINES))
        start = _first_data_row(rows)
        self._first_line = rows[start].line
        self.lines_above = text.split("\n", self._first_line - 1)[:-1]
        self._data = data = [row for row in rows[start:] if any(row.cells)]
        used = [index for row in data for index, cell in enumerate(row.cells) if cell]
        width = len(_trimmed(data[0].cells))
        self.header = self._find_header(rows[:start], width, is_name)
        self.columns = range(min(used), len(_trimmed(self.header.cells)) if self.header else width)
        after = self.header.line if self.header else 0
        self.titles = [row for row in rows[:start] if row.line > after]
        self.notes = [*self._skip_titles()]
        self.empty_row: Row | None = None  # the first that `rows` has passed below the header

    def doubtful_rows(self) -> Iterator[tuple[int, str, str]]:
        """Lines that count as data, each with what else it could be and how to settle that."""
        marked = [row.line for row in self._data if row.text.lstrip().startswith("#")]
        if 0 < len(marked) < len(self._data):
            yield marked[0], "a comment", "put a space after its #, or delete the #"
        if not self.header and _could_be_header(self._data):
            advice = "delete it, or write its numbers with a decimal point"
            yield self._first_line, "pandas' default header or a count of the rows", advice

    def require_unsplit_numbers(self, read: Collection[int]) -> None:
        """Refuse 3,5 where the 5 falls in a column that is for words, or that other rows lack."""
        for column in (c for c in self.columns[1:] if c - 1 in read and c not in read):
            rows = [row for row in self._data if len(row.cells) > column]
            is_optional = _FOR_WORDS.match(self.name(column)) or len(rows) < len(self._data)
            if is_optional and not any("." in row.cells[column - 1] for row in rows):
                for row in rows:
                    if (pair := ",".join(row.cells[column - 1 : column + 1])) in row.text:
                        self.require_several_values(row._replace(text=pair))

    def require_no_row_lost(self) -> None:
        """Below a title as wide as the data, which may be its header, no number is passed over."""
        rows = [r for n, r in enumerate(self.titles[::-1], 1) if r.line == self._first_line - n]
        below = dropwhile(lambda row: len(_trimmed(row.cells)) != self.columns.stop, rows[::-1])
        for row in islice(below, 1, None):
            if re.search(r"\b\d", row.text) or (len(self.columns) == 1 and not any(row.cells)):
                raise _title_or_data(row) if any(row.cells) else _empty_cell(row)

    def name(self, column: int) -> str:
        return UNIT.sub("", self.header.cells[column]).strip() if self.header else ""

    def rows(self) -> Iterator[Row]:
        """The rows of data, each with a cell in every one of `columns`."""
        width = self.columns.stop
        top, gap = self.header.line if self.header else 0, None
        for row in read_rows(self._text, self.separator, self._most_cells):
            is_empty = not any(row.cells) and row.text.strip() != _MISSING_VALUE
            if is_empty and row.line > top:
                self.empty_row = self.empty_row or row
                gap = row if row.text.strip() and (top or row.line > self._first_line) else gap
            if is_empty or row.line < self._first_line:
                continue
            if gap and len(self.columns) == 1:
                raise _empty_cell(gap)
            if len(row.cells) != width or self.columns.start:
                self._check_width(row)
                row.cells.extend([""] * (width - len(row.cells)))
            yield row

    def number(self, row: Row, column: int) -> Q:
        if not row.cells[column]:
            raise _empty_cell(row)
        try:
            return read_number(self._with_decimal_point(row.cells[column], row))
        except InputError as error:
            is_marked = row.text.lstrip().startswith("#")
            advice = "; if the line is a comment, start it with '# '" if is_marked else ""
            raise InputError(f"line {row.line:,}: {error}{advice}") from None

    def require_several_values(self, row: Row) -> None:
        """Refuse a row such as 1,5, which may just as well be one number."""
        if self.separator == ",":
            with located(f"line {row.line:,}"):
                require_plain_commas(plain(row.text).strip().rstrip(", "))

    @cached_property
    def has_decimal_commas(self) -> bool:
        if "," not in self._text or (self.separator == "," and '"' not in self._text):
            return False
        has_decimal_points = False
        for row in self.rows():
            for cell in map(plain, row.cells):
                if _DECIMAL_COMMA.fullmatch(cell) and not _DECIMAL_OR_GROUPED.fullmatch(cell):
                    return True
                has_decimal_points |= "." in cell
        return self.separator == ";" and not has_decimal_points

    def _with_decimal_point(self, cell: str, row: Row) -> str:
        cell = plain(cell)
        if "," in cell and not self.separator and '"' not in row.text:
            advice = "write a decimal point, or end the line with a semicolon"
            raise InputError(f"{quoted(cell)} could be one number or several: {advice}")
        if _DECIMAL_OR_GROUPED.fullmatch(cell):
            if ("," in cell) != self.has_decimal_commas:
                decimal, whole = cell.replace(",", "."), re.sub("[.,]", "", cell)
                raise InputError(
                    f"{cell} could be {decimal} or {whole}: "
                    "use one decimal mark in the file, and no separator of thousands"
                )
            return cell.replace(",", ".")
        for mark, pattern in _GROUPED.items():
            if pattern.fullmatch(cell):
                return re.sub(f"[^-0-9{mark}]", "", cell).replace(",", ".")
        return cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell

    def _find_header(
        self, above: list[Row], width: int, is_name: Callable[[str], bool]
    ) -> Row | None:
        """The lowest row that names a column. numpy.savetxt writes it as a comment."""
        for row in [*reversed(above), *self._comments_above()]:
            cells = _trimmed(row.cells)
            names = [is_name(UNIT.sub("", cell).strip()) for cell in cells if cell]
            if cells[-1:] in (["first"], ["last"]) and cells == row.text.strip("#% ").split():
                continue  # a sentence, such as "lowest power first"
            is_row = row in above
            fits = len(cells) == width or (len(cells) > width and self.separator and is_row)
            is_near = is_row or row.line == self._first_line - 1
            if (fits and is_near and any(names)) or (len(names) > 1 and all(names)):
                return row
        return None

    def _comments_above(self) -> Iterator[Row]:
        """The comments that touch the data, lowest first. Spaces may separate their names."""
        lines = list(enumerate(self.lines_above, 1))[-SAMPLE_LINES:]
        for number, line in takewhile(lambda pair: pair[1].startswith(("#", "%")), reversed(lines)):
            for separator in (self.separator, ""):
                yield Row(number, next(cut([line.strip("#% ")], separator)), line)

    def _skip_titles(self) -> Iterator[str]:
        """Notes on the rows passed over. One that may be damaged data is refused."""
        written = [row for row in self.titles if any(row.cells)]
        for row in self.titles[-1:]:
            if row.text == _MISSING_VALUE or (not written and self.columns.stop == 1):
                raise _empty_cell(row)
        for row in written:
            if _RULE.fullmatch(row.text) and (self.header or row is not written[0]):
                continue
            text = quoted(row.text.strip(self.separator + ' "'))
            if self.header and not self._is_units(row):
                raise InputError(
                    f"line {row.line:,}: {text} stands below the header, but is not a row of "
                    "numbers: correct it, or start it with '# '"
                )
            if not self.header and row is written[-1] and self._could_be_data(row):
                raise _title_or_data(row)
            yield f"line {row.line:,} was read as {'units' if self.header else 'a title'}: {text}"

    def _is_units(self, row: Row) -> bool:
        cells = row.cells[self.columns.start : self.columns.stop]
        is_short = all(_UNIT_CELL.fullmatch(cell) for cell in cells if cell)
        return is_short and len(cells) == len(self.columns) and not any(map(_CONSTANT.match, cells))

    def _could_be_data(self, row: Row) -> bool:
        """Whether the last title is more like a number, or what has become of one."""
        is_numeric = any(_LEADING_DIGIT.match(c) or _CONSTANT.match(c) for c in row.cells)
        if is_numeric and len(_trimmed(row.cells)) == self.columns.stop:
            return True
        text = row.text.strip(self.separator + ' "')
        is_wordless = not any(map(str.isalpha, text)) and not _RULE.fullmatch(text)
        is_adjacent = row.line == self._first_line - 1
        return is_adjacent and (is_wordless or bool(_NUMBER_WITH_A_WORD.fullmatch(text)))

    def _check_width(self, row: Row) -> None:
        count, width = len(_trimmed(row.cells)), self.columns.stop
        if count > width or any(row.cells[: self.columns.start]):
            if len(self.columns) == 1:
                self.require_several_values(row)
        elif count == width or (self.header and self.separator):
            return
        raise InputError(
            f"line {row.line:,} ends in column {count:,}, and the table in column {width:,}: "
            "give every row the same cells, and start other text with '# '"
        )


def _first_data_row(rows: list[Row]) -> int:
    """The first row that starts like a number, or has one where the last numeric row has."""
    numeric = (
        column
        for row in reversed(rows)
        for column, cell in enumerate(row.cells)
        if _STARTS_AS_NUMBER.fullmatch(plain(cell)) or is_number_text(cell)
    )
    key = next(numeric, None)
    if key is None:
        opening = f", and it starts with {quoted(rows[0].text)}" if rows else ""
        raise InputError(f"there are no numbers in it{opening}")

    def is_data(row: Row) -> bool:
        cells = [plain(cell) for cell in (*row.cells[:1], *row.cells[key : key + 1]) if cell]
        return _trimmed(row.cells) == ["-"] or any(
            is_number_text(cell) or _STARTS_AS_NUMBER.fullmatch(cell) or _MISSING.fullmatch(cell)
            for cell in cells
        )

    start = next(index for index, row in enumerate(rows) if is_data(row))
    if rows[start].cells[0] == "1":  # perhaps the last of the labels x^2, x and 1
        for row, above in pairwise(rows[start::-1]):
            is_alike = above.line == row.line - 1 and len(above.cells) == len(row.cells)
            pairs = zip(row.cells, above.cells, strict=False)
            if not (is_alike and any(all(map(is_number_text, pair)) for pair in pairs)):
                break
            start -= 1
    return start


def _could_be_header(data: list[Row]) -> bool:
    """Whether whole numbers above decimals number the columns, or count the rows."""
    first, *rest = (_trimmed(row.cells) for row in data)
    is_count = len(rest) > 2 and first in ([str(len(rest))], [str(len(rest) - 1)])
    return (is_count or first == [str(n) for n in range(len(first))]) and any(
        not any(cell.lstrip("-").isdigit() for cell in column)
        for column in zip(*rest, strict=False)
    )


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=0)]


def _title_or_data(row: Row) -> InputError:
    doubt = f"line {row.line:,}: {quoted(row.text.strip())} could be a title or data"
    return InputError(f"{doubt}: start a title with '# ', or leave only the numbers")


def _empty_cell(row: Row) -> InputError:
    return InputError(f"line {row.line:,} has an empty cell: write 0 for a zero, or delete it")
