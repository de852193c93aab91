"""Lists of numbers: as they are typed, such as [1, 0, -2], and as coefficients of a polynomial."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from rnnir.frontend import limits
from rnnir.frontend.text.numerals import is_number_text, read_number
from rnnir.frontend.text.spelling import plain, quoted, refusal
from rnnir.ir import InputError, Interval, Polynomial, Q, Target
from rnnir.ir.errors import located
from rnnir.ir.formula import Formula

ORDERS = ("lowest-first", "highest-first")
GIVE_THE_ORDER = "give the order, as highest-first or lowest-first"

_BRACKETED = re.compile(
    r"\s*(?:(?P<declaration>[^\W\d](?:[\w :<>,]|\[[\w ;+]{0,40}\]){0,200})\s*(?:=|<-)\s*)?"
    r"(?:(?:np\.|numpy\.)?array\s*(?P<call>\()\s*|c(?=\())?"
    r"(?P<open>[\[{(])(?P<body>[^\[\]{}()]*)(?P<close>[\]})])(?(call)\s*\))\s*;?"
)
_C_INTEGER = re.compile(r"[-+]?(?:\d+ ?/ ?\d+|0\d+|0x[\da-f]+)", re.IGNORECASE)
_THOUSANDS_OR_DECIMAL = re.compile(
    r"[-+]?(?:\d*,\d+(?:[eEdD][-+]?\d+)?|[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?)"
)


@dataclass(frozen=True)
class Reading:
    """One output's polynomial, with what its source says beside it."""

    polynomial: Target
    variables: tuple[str, ...] = ("x",)
    notes: tuple[str, ...] = ()
    domain: Interval | None = None
    is_nameless: bool = False  # the variable's name is only a default, as for a list
    assumed_powers: range | None = None  # of a list's entries in turn, where it states none
    require_valid_on: Callable[[Interval], None] = lambda domain: None
    """Refuses a domain on which the polynomial is not what the source means."""
    formula: Formula | None = None  # as it was typed


Reader = Callable[[object, str | None], Reading]
"""Reads a source that a file holds, such as text, with coefficients in the given order."""


def from_powers(coefficients: Mapping[int, Q]) -> Reading:
    if not coefficients:
        raise InputError("there are no coefficients: give at least one")
    polynomial = Polynomial({(("x", n),) if n else (): c for n, c in coefficients.items()})
    limits.require_degree(polynomial.degree)
    return Reading(polynomial, is_nameless=True)


def from_coefficients(coefficients: list[Q], order: str | None) -> Reading:
    powers = range(len(coefficients))[:: -1 if order == "highest-first" else 1]
    reading = from_powers(dict(sorted(zip(powers, coefficients, strict=True))))
    return replace(reading, assumed_powers=powers)


def read_coefficients(values: Iterable[object]) -> list[Q]:
    digits = limits.DigitCount()
    coefficients: list[Q] = []
    for place, value in enumerate(values, 1):
        require_coefficient_count(place)
        with located(f"entry {place:,} of the coefficients"):
            coefficients.append(digits.add(read_number(value)))
    return coefficients


def require_coefficient_count(count: int) -> None:
    limits.require_within(limits.MAX_TERMS, count, "there are at least {} coefficients")


def typed_list(text: str, most: int) -> list[str] | None:
    """The entries of a list as Python, C, MATLAB, R and others write it; None for other text."""
    spelled = plain(text).rstrip()
    if nested := re.match(r"\s*\[\s*\[[^\[\]A-Za-z]*[,;]", spelled):
        message = "coefficients must be a 1-D list, not a list of lists"
        raise refusal(message, text, 0, nested.end())
    match = _BRACKETED.fullmatch(spelled)
    if match and match["open"] + match["close"] not in ("[]", "{}", "()"):
        return None
    body = (
        (match["body"] if match else spelled)
        .strip()
        .strip("| ")
        .removesuffix(",")
        .removesuffix(";")
    )
    if match and not body:
        return []
    separator = "," if "," in body else ";" if ";" in body else None
    if separator is None and (not match or match["open"] == "("):
        return None
    entries = [entry.strip().strip("\"'") for entry in body.split(separator, most)]
    if not (match and separator) and not all(map(is_number_text, entries[:most])):
        return None
    if not match and _THOUSANDS_OR_DECIMAL.fullmatch(body):
        return None  # the grammar shows its readings
    limits.require_within(most, len(entries), "the list has at least {} entries")
    if separator == "," and ";" in body:
        message = "write one row with commas between the numbers and points inside them"
        raise refusal(message, text, spelled.index(";"), spelled.index(";") + 1)
    if ", " in body:
        require_plain_commas(body)
    if match and re.search(r"[\[<]", match["declaration"] or ""):
        _require_as_in_c(match["declaration"], entries)
    return entries


def _require_as_in_c(declaration: str, entries: list[str]) -> None:
    """Refuse an array to which a compiler would give other values than we do."""
    size = re.search(r"\[ ?(\d{1,9}) ?\]", declaration)
    if size and int(size[1]) != len(entries):
        raise InputError(f"the array is declared with {size[1]} entries, but has {len(entries):,}")
    if entry := next(filter(_C_INTEGER.fullmatch, entries), None):
        raise InputError(
            f"in C, {quoted(entry)} is an integer division, or an octal or hexadecimal integer: "
            "write the value that is meant in decimals"
        )


def read_typed_list(text: str, order: str | None) -> Reading | None:
    entries = typed_list(text, limits.MAX_TERMS)
    return None if entries is None else from_coefficients(read_coefficients(entries), order)


def require_plain_commas(row: str) -> None:
    """Refuse a row such as 1,5 or 1,5, 2,5, where each comma with no space could be in a number."""
    parts = [part.strip() for part in row.split(", ") if "," in part]
    if parts and all(map(_THOUSANDS_OR_DECIMAL.fullmatch, parts)):
        raise InputError(
            f"{quoted(parts[0])} could be one number or several: write a decimal point and no "
            "separator of thousands, or a space after each comma"
        )
