"""From a file's bytes to its lines: which are comments, and what separates the cells of others."""

import io
import re
from collections.abc import Iterator

import webencodings

from rnnir.ir import InputError

_SAVE_AS_UTF8 = 'save it as UTF-8, which Excel calls "CSV UTF-8"'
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
_NUMBER_CELL = re.compile(r"\s*\"?[-+−]?[.,]?\d[-+\d.,eEdD/\s]*\"?")
_SEPARATORS = (";", ",\t", "\t", "|", ",")  # in order of preference


def decode(contents: bytes) -> str:
    """UTF-8, or UTF-16 with its byte order mark. Any other byte becomes U+FFFD."""
    text, _ = webencodings.decode(contents, "utf-8")
    if "\0" in text:
        raise InputError(f"this is not a text file, or it is unmarked UTF-16: {_SAVE_AS_UTF8}")
    return io.StringIO(text, newline=None).read()


def require_decoded(number: int, line: str) -> None:
    """Refuse a line that matters and has lost a character. Remarks and titles may lose theirs."""
    if "\N{REPLACEMENT CHARACTER}" in line:
        raise InputError(
            f"line {number:,} is not UTF-8, but perhaps in a Windows code page: {_SAVE_AS_UTF8}"
        )


def uncommented(line: str) -> str:
    return "" if _COMMENT_LINE.match(line) else _without_trailing_comment(line)


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines of a table that have more than a comment. One that starts with # may be data."""
    has_comments = any(mark in text for mark in ("#", "%", "!", "//", "/*", "```", "sep="))
    starts_with_cell, banner = _STARTS_WITH_ERROR, None
    for number, match in enumerate(re.finditer(".*\n?", text), 1):
        line = match[0].rstrip("\n")
        if has_comments:
            is_preamble = starts_with_cell is _STARTS_WITH_ERROR
            if is_preamble and not line.strip("#") and text.startswith("# ", match.end()):
                banner = line  # it frames a comment
            is_cell = starts_with_cell.match(line) and not (is_preamble and line == banner)
            line = _without_trailing_comment(line) if is_cell else uncommented(line)
        if line and not line.isspace():
            starts_with_cell = _STARTS_WITH_CELL
            yield number, line


def find_separator(lines: list[str]) -> str:
    """The mark that cuts a number out of the most lines. Empty for runs of spaces."""
    numeric = [re.sub('"[^"]*"', '"0"', line[:1000]) for line in lines if re.search(r"\d", line)]

    def votes(mark: str) -> int:
        cut = (line.split(mark[0]) for line in numeric if mark in line)
        return sum(any(map(_NUMBER_CELL.fullmatch, cells)) for cells in cut)

    last = numeric[-1] if numeric else ""  # titles come first, so this is data
    marks = [mark for mark in _SEPARATORS if mark in last or 2 * votes(mark) > len(numeric)]
    return max(marks, key=votes, default="")[:1]


def _without_trailing_comment(line: str) -> str:
    comment = _TRAILING_COMMENT.search(line, len(line) - len(line.lstrip()) + 1)
    return line[: comment.start()] if comment else line
