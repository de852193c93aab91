"""The lines of a file: which parts are comments, and how the rest is cut into rows of cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from rnnir.frontend import limits
from rnnir.ir import InputError

SAMPLE_LINES = 500  # these set a table's layout
UNIT = re.compile(r"\s[(\[](?!(?![^)\]]{0,20}[^\W\d]{2})[^\w)\]]{0,20}\d)[^()\[\]]{0,20}[)\]]")

_MAY_HAVE_A_COMMENT = re.compile("[#%!/`=]")
_COMMENT_LINE = re.compile(  # a spreadsheet may quote one, but a cell of numbers makes it data
    r'\s*(?:[#%!]|//|```|sep=.$|"(?:[#%!]|//) (?!.*"[,;\t]"?[-+.\d][-+.\deE]*(?:[",;\t]|$)))'
)
# A spreadsheet's error, in any language, has no lower case: #DIV/0!, #ЗНАЧ!, #N/B, ########.
_ERROR_CELL = r"#(?![-=*~_])[^\sa-z,;|]{2,}"
_CELL_END = r"(?=\s*(?:$|[,;|\t])| +[-+.]?\d)"
_STARTS_WITH_ERROR = re.compile(rf"\s*{_ERROR_CELL}{_CELL_END}")
_STARTS_WITH_CELL = re.compile(  # also #Error, and an id such as #a1 before a number
    rf"\s*#(?:(?![-=*~_]{{2}})[^\sa-z,;|][^\s,;|]*{_CELL_END}|[^\s,;|]+[,;|\t](?=.*\d))"
)
_LAST_C_COMMENT = r"/\*(?=(?:(?!\*/).){0,200}\*/\s*$)"
_MARK = rf"(?:(?!{_ERROR_CELL}(?:[\s,;|]|$))#|//|!|%(?=\s*\w)|{_LAST_C_COMMENT})"
_TRAILING_COMMENT = re.compile(  # but not in the cell "run #1,", which a separator follows
    rf"(?<=\s){_MARK}(?![^,;|\t]{{0,80}}[,;|\t])|(?<=[\d.,;\])\"])\s+{_MARK}(?=\s)"
)
_QUOTED = re.compile(r'(?<![^\s,;|])(?P<open>"(?:[^"]|"")*+)(?P<close>"?)')
_ENDS_A_QUOTED_CELL = re.compile(r'(?:[^"]|"")*+"(?![^\s,;|])')
_NUMBER_CELL = re.compile(r"\s*[-+−]?[.,]?\d[-+\d.,eEdD/\s]*")
_SEPARATORS = (";", ",\t", "\t", "|", ",")  # in order of preference


class Row(NamedTuple):
    line: int
    cells: list[str]
    text: str


def uncommented(line: str) -> str:
    return "" if _COMMENT_LINE.match(line) else _without_trailing_comment(line)


def find_separator(text: str) -> str:
    """The mark that cuts a number out of the most lines. Empty for runs of spaces."""
    written = islice((kept for _, kept in _lines(text) if kept.strip()), SAMPLE_LINES)
    masked = _QUOTED.sub(lambda cell: "0" if re.search(r"\d", cell[0]) else "", "\n".join(written))
    numeric = [line[:1000] for line in masked.split("\n") if re.search(r"\d", line)]

    def votes(mark: str) -> int:
        parts = (line.split(mark[0]) for line in numeric if mark in line)
        return sum(any(map(_NUMBER_CELL.fullmatch, cells)) for cells in parts)

    last = numeric[-1] if numeric else ""  # titles come first, so this is data
    marks = [mark for mark in _SEPARATORS if mark in last or 2 * votes(mark) > len(numeric)]
    return max(marks, key=votes, default="")[:1]


def cut(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """The cells of each row. Without a separator, "c0 (mV) = 1.5" is a label and a number."""
    if not separator:
        lines = (UNIT.sub("", line).replace("\t", " ").replace("=", " ").strip() for line in lines)
    ended = (line + "\n" for line in lines)
    try:
        for cells in csv.reader(ended, delimiter=separator or " ", skipinitialspace=True):
            yield [cell.strip() for cell in cells]
    except csv.Error as error:
        raise InputError(f"a cell is too long, or its quote is never closed: {error}") from None


def read_rows(text: str, separator: str, most_cells: int) -> Iterator[Row]:
    """The rows that have more than a comment. A cell in quotes may go on over several lines."""
    taken: dict[int, str] = {}  # the lines of the row that is being cut, by their numbers

    def feed() -> Iterator[str]:
        for number, (line, kept) in enumerate(_lines(text), 1):
            if len(kept) > most_cells:
                count = len(kept.split(separator or None, most_cells))
                limits.require_within(most_cells, count, f"line {number:,} has at least {{}} cells")
            if taken or kept.strip() or (separator and separator in kept):
                taken[number] = line if taken else kept
                yield taken[number]

    for cells in cut(feed(), separator):
        (number, first), *more = taken.items()
        if more and (re.search('(?<!")"$', first) or not _ENDS_A_QUOTED_CELL.match(more[-1][1])):
            raise InputError(f"line {number:,} has a stray quote: delete it, or close it")
        yield Row(number, cells, first)
        taken.clear()


def _lines(text: str) -> Iterator[tuple[str, str]]:
    """Each line of a table, and what is left of it without comments. # may also start a cell."""
    is_preamble, banner = True, None
    for match in re.finditer(".*\n?", text):
        line = kept = match[0].rstrip("\n")
        if _MAY_HAVE_A_COMMENT.search(line):
            if is_preamble and not line.strip("#") and text.startswith("# ", match.end()):
                banner = line  # it frames a comment
            starts_with_cell = _STARTS_WITH_ERROR if is_preamble else _STARTS_WITH_CELL
            is_cell = starts_with_cell.match(line) and not (is_preamble and line == banner)
            kept = _without_trailing_comment(line) if is_cell else uncommented(line)
        is_preamble = is_preamble and not kept.strip()
        yield line, kept


def _without_trailing_comment(line: str) -> str:
    """A comment that a spreadsheet has put in quotes ends with its cell."""
    if '"' in line:
        line = _QUOTED.sub(lambda cell: _up_to_comment(cell["open"]) + cell["close"], line)
    return _up_to_comment(line)


def _up_to_comment(text: str) -> str:
    comment = _TRAILING_COMMENT.search(text, len(text) - len(text.lstrip()) + 1)
    return text[: comment.start()] if comment else text
