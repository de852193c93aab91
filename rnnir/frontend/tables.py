"""Tables of numbers as spreadsheets and scripts save them, for coefficients and for points."""

import csv
import json
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from rnnir.frontend import limits
from rnnir.frontend.numerals import NOT_FINITE, is_number_text, read_number
from rnnir.frontend.spelling import plain, quoted
from rnnir.ir import InputError, Q

_SAMPLE_LINES = 500
_SPREADSHEET_ERROR = r"#[A-ZÄÜ][A-ZÄÜ/0]{2,8}[!?]|#N/?[AVD]\b"
_COMMENT = re.compile(
    rf"(?:^|(?<=\s))(?:(?!{_SPREADSHEET_ERROR})#|//|!|%(?=\s*\w))|^\s*(?:%|```|sep=.$)"
)
_MISSING = re.compile(
    rf"{NOT_FINITE.pattern}|n/?a|n\.a\.|null|none|missing|\?+|#.*|err:\d+", re.IGNORECASE
)
_STARTS_AS_NUMBER = re.compile(r"(?!.*[^\W\d]{2})[^\w]*\d.*")
_NUMBER_WITH_A_WORD = re.compile(r"\D{0,12}\d+[.,]\d+(?:[eE][-+]?\d+)?\D{0,6}")
_LEADING_DIGIT = re.compile(r"[-+−]?[.,]?\d")
_UNIT = re.compile(r"\s[(\[][^()\[\]]{0,20}[)\]]")
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([, '’])\d{3}(?:\1\d{3})*(?:\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([. '’])\d{3}(?:\1\d{3})*(?:,\d*)?"),
}
_DECIMAL_COMMA = re.compile(r"[-+]?(?=,?\d)\d*,\d*(?:[eEdD][-+]?\d+)?")
_DECIMAL_OR_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


class Row(NamedTuple):
    line: int
    cells: list[str]
    text: str


def decode(contents: bytes) -> str:
    """The text, with one kind of line end. A byte that is no character can be in no number."""
    text = contents.decode(json.detect_encoding(contents), errors="replace")
    if "\0" in text:
        raise InputError("this is not a text file: save it as CSV")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def uncommented(line: str) -> str:
    comment = _COMMENT.search(line)
    return line[: comment.start()] if comment else line


class Table:
    """Titles, perhaps a header, and then rows of data. `is_name` tells a column's name."""

    def __init__(self, text: str, is_name: Callable[[str], bool]) -> None:
        self._text = text
        self._has_comments = any(mark in text for mark in ("#", "%", "!", "//", "```", "sep="))
        sample = list(islice(self._lines(), _SAMPLE_LINES))
        self.separator = _separator([line for _, line in sample if re.search(r"\d", line)])
        rows = [self._split(*line) for line in sample]
        start = _first_data_row(rows)
        self._first_line = rows[start].line
        data = [row for row in rows[start:] if any(row.cells)]
        used = [index for row in data for index, cell in enumerate(row.cells) if cell]
        width = len(_trimmed(data[0].cells))
        self.header = self._find_header(rows[:start], width, is_name)
        self.columns = range(min(used), len(_trimmed(self.header.cells)) if self.header else width)
        after = self.header.line if self.header else 0
        self.titles = [row for row in rows[:start] if row.line > after]
        self._check_titles()

    def name(self, column: int) -> str:
        return _UNIT.sub("", self.header.cells[column]).strip() if self.header else ""

    def rows(self) -> Iterator[Row]:
        """The rows of data, each with a cell in every one of `columns`."""
        width = self.columns.stop
        gap = None
        for line in self._lines():
            if line[0] < self._first_line:
                continue
            row = self._split(*line)
            if not any(row.cells):
                gap = gap or row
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
            raise InputError(f"line {row.line:,}: {error}") from None

    def require_several_values(self, row: Row) -> None:
        """Refuse a row such as 1,5, which may just as well be one number."""
        joined = plain(",".join(_trimmed(row.cells)))
        is_one_number = _DECIMAL_COMMA.fullmatch(joined) or _GROUPED["."].fullmatch(joined)
        if self.separator == "," and is_one_number and joined in plain(row.text):
            raise InputError(
                f"line {row.line:,}: {quoted(joined)} could be one number or several: write a "
                "decimal point and no separator of thousands, or a space after each comma"
            )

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
            raise InputError(
                f"{quoted(cell)} could be one number or several: write a decimal point, "
                "or end the line with a semicolon"
            )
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

    def _lines(self) -> Iterator[tuple[int, str]]:
        """Each line that has more than a comment, with its number."""
        for number, match in enumerate(re.finditer(".*\n?", self._text), 1):
            line = match[0].rstrip("\n")
            if self._has_comments:
                line = uncommented(line)
            if line and not line.isspace():
                yield number, line

    def _split(self, number: int, line: str) -> Row:
        if len(line) > limits.MAX_TOKENS:
            separators = sum(map(line.count, self.separator or " \t"))
            limits.require_within(limits.MAX_TOKENS, separators, f"line {number:,} has {{}} cells")
        if '"' in line:
            cells = _split_quoted(number, line, self.separator or " ")
        elif self.separator:
            cells = line.split(self.separator)
        elif line.isascii() and not ("=" in line or "(" in line or "[" in line):
            return Row(number, line.split(), line)
        else:  # a no-break space groups digits, and "c0 = 1.5" is a label and a number
            cells = re.findall(r"[^ \t=]+", _UNIT.sub(_unless_number, line))
        return Row(number, [cell.strip() for cell in cells], line)

    def _find_header(
        self, above: list[Row], width: int, is_name: Callable[[str], bool]
    ) -> Row | None:
        """The lowest row that names a column. numpy.savetxt writes it as a comment."""
        previous = self._first_line - 1
        lines = islice(re.finditer(".*\n?", self._text), max(previous - 1, 0), previous)
        comments = [
            self._split(previous, line[0].strip("#% \n")) for line in lines if line[0][0] in "#%"
        ]
        for row in [*reversed(above), *comments]:
            cells = _trimmed(row.cells)
            names = [is_name(_UNIT.sub("", cell).strip()) for cell in cells if cell]
            fits = len(cells) == width or (len(cells) > width and self.separator and row in above)
            if (fits and any(names)) or (len(names) > 1 and all(names)):
                return row
        return None

    def _check_titles(self) -> None:
        """Refuse a first row of data that a flaw has made look like a title."""
        if not self.titles:
            return
        last = self.titles[-1]
        if not any(last.cells):
            if self.columns.stop == 1 and not any(any(row.cells) for row in self.titles):
                raise _empty_cell(last)
            return
        written = last.text.strip(self.separator + ' "')
        is_as_wide = len(_trimmed(last.cells)) == self.columns.stop
        has_number = (self.header or is_as_wide) and any(map(_LEADING_DIGIT.match, last.cells))
        is_adjacent = last.line == self._first_line - 1
        if has_number or (is_adjacent and _NUMBER_WITH_A_WORD.fullmatch(written)):
            raise InputError(
                f"line {last.line:,}: {quoted(written)} could be a title or data: "
                "start a title with #, or leave only the numbers"
            )

    def _check_width(self, row: Row) -> None:
        count, width = len(_trimmed(row.cells)), self.columns.stop
        if count > width or any(row.cells[: self.columns.start]):
            if len(self.columns) == 1:
                self.require_several_values(row)
        elif count == width or (self.header and self.separator):
            return
        raise InputError(
            f"line {row.line:,} ends in column {count:,}, and the table in column {width:,}: "
            "give every row the same cells, and start other text with #"
        )


def _separator(lines: list[str]) -> str:
    """That of the last line, as titles come first. Empty for runs of spaces."""
    last = re.sub('"[^"]*"', "", lines[-1]) if lines else ""
    return next((mark[0] for mark in (";", ",\t", "\t", "|", ",") if mark in last), "")


def _split_quoted(number: int, line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line.rstrip(" ")], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"line {number:,}: {error}") from None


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
        raise InputError("there are no numbers in it")

    def is_data(row: Row) -> bool:
        cells = [plain(cell) for cell in (*row.cells[:1], *row.cells[key : key + 1]) if cell]
        return _trimmed(row.cells) == ["-"] or any(
            is_number_text(cell) or _STARTS_AS_NUMBER.fullmatch(cell) or _MISSING.fullmatch(cell)
            for cell in cells
        )

    return next(index for index, row in enumerate(rows) if is_data(row))


def _unless_number(unit: re.Match[str]) -> str:
    return unit[0] if _STARTS_AS_NUMBER.fullmatch(unit[0].strip()) else ""


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=0)]


def _empty_cell(row: Row) -> InputError:
    return InputError(
        f"line {row.line:,} has an empty cell: write 0 for a zero, or delete the line"
    )
