"""Files that are no table. One expression is read, and the rest get their real cause."""

import re
from dataclasses import replace
from itertools import pairwise

from rnnir.frontend.files.lines import uncommented
from rnnir.frontend.lists import Reader, Reading
from rnnir.frontend.text.numerals import is_number_text
from rnnir.frontend.text.spelling import quoted
from rnnir.ir import InputError

_CAUSES = {
    r"^ *\d\.\d+e[-+]\d+ \* *$|^ *Columns? \d+(?: through \d+)?:? *$": (
        "is part of MATLAB's display, which scales, splits and rounds its numbers: save them with "
        "writematrix, and give the order highest-first if they are from polyfit"
    ),
    r"\A\n* +\d[ \d]*$(?=\n.* [a-z] [-+] )": (
        "holds the exponents of numpy's printed poly1d: save its coefficients, and give the order "
        "highest-first"
    ),
    r"^(?=[-+ .\dEDed]*+$).*?\d[-+]\d*\.\d": (
        "has numbers that run together, as fields of a fixed width do: put a space before each"
    ),
    r"\bpoly1d\(": "is numpy's poly1d: keep only its list, and give the order highest-first",
    r"> ?\w+ ?\{": "declares an array without =: put one before the brace",
    r"\breturn\b|^ *(?:def|function|for|while)\b.*\(": (
        "is program code, which is never run: keep only one expression, or one array of numbers"
    ),
}
_C_COMMENT = re.compile(r"/\*(?:(?!/\*).)*?\*/|(?<=[,;{])//[^\n]*", re.DOTALL)
_ARRAY = re.compile(r"= ?\s{0,99}[\[{]")
_ARITHMETIC = re.compile(r"[\w)] ?(?:[*^]|[-+/](?: |$))|R[²2] ?=")  # or a trend line's R²
_WORD = re.compile(r"[^\W\d]{2,}+(?!\()")
_GOES_ON = tuple("+-*/^=(&\\")


def without_comments(text: str) -> str:
    """For a list or an expression, which may have C's comments too. Lines keep their numbers."""
    code = _C_COMMENT.sub(lambda comment: " " + "\n" * comment[0].count("\n"), text)
    return "\n".join(map(uncommented, code.split("\n")))


def read_printout(text: str, code: str, table_error: InputError, read: Reader) -> Reading:
    """`code` is the text without comments of a file that was refused as a table."""
    for pattern, cause in _CAUSES.items():
        if match := re.search(pattern, code, re.MULTILINE):
            line = code.count("\n", 0, match.end()) + 1
            raise InputError(f"line {line:,} {cause}")
    if arrays := len(_ARRAY.findall(code)):
        held = f"{arrays:,} arrays" if arrays > 1 else "more than a flat array of numbers"
        raise InputError(f"it holds {held}: keep only the one array of coefficients")
    lines = [line.strip() for line in code.split("\n") if line.strip()]
    starts = [line for before, line in pairwise(["", *lines]) if not before.endswith(_GOES_ON)]
    has_bare_number = any(is_number_text(line) and " " not in line for line in starts)
    is_formula = any(_ARITHMETIC.search(line) for line in lines)
    if has_bare_number or not (is_formula or len(lines) == 1) or not re.search(r"[^\W\d]", code):
        raise table_error
    try:
        reading = read(code.strip(), None)
    except InputError:
        if is_formula and not re.search(r'"|\d[,;\t]|[,;\t]\s?-?\d', code.rstrip("; \n")):
            raise
        raise table_error from None
    _require_plain_comments(text, code)
    joined = ["the file's lines were read as one expression"] if len(starts) > 1 else []
    return replace(reading, notes=(*reading.notes, *joined))


def _require_plain_comments(text: str, code: str) -> None:
    """A comment with no word of its own may be arithmetic, as in x // 2, x % 2 or 3 !."""
    names = set(_WORD.findall(code))
    for number, (line, kept) in enumerate(zip(text.split("\n"), code.split("\n"), strict=True), 1):
        rest = line.removeprefix(kept).partition("#")[0].strip()
        if kept.strip() and rest.startswith(("//", "%", "!")) and names >= {*_WORD.findall(rest)}:
            advice = "start a comment with '# ', and divide with /"
            raise InputError(f"line {number:,}: {quoted(rest)} could be arithmetic: {advice}")
