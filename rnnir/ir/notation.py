"""The numbers, intervals and sums of the IR's text, written and read."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from rnnir.ir.errors import InputError
from rnnir.ir.rational import ONE, Interval, Q

STRING = r'("[^"\\]*(?:\\.[^"\\]*)*")'
INTERVAL = r"\[([^\s,]+), ?([^\s,]+)\]"
_NUMBER = re.compile(r"-?[0-9]+(?:/0*[1-9][0-9]*)?")


def write_interval(interval: Interval) -> str:
    return f"[{interval.lo}, {interval.hi}]"


def write_sum(terms: Iterable[tuple[Q, str]]) -> str:
    parts = []
    for weight, symbol in terms:
        size = abs(weight)
        term = str(size) if not symbol else symbol if size == 1 else f"{size}*{symbol}"
        parts.append(f"{'-' if weight < 0 else '+'} {term}")
    text = " ".join(parts).removeprefix("+ ")
    return "-" + text[2:] if text.startswith("- ") else text or "0"


def read_form(pattern: str, text: str, form: str) -> tuple[str, ...]:
    """The pattern's groups. `form` shows the reader of an error what was expected."""
    if not (match := re.fullmatch(pattern, text)):
        raise InputError(f"expected `{form}`, found {text[:60]!r}")
    return match.groups()


@lru_cache(maxsize=1024)  # few distinct weights recur often
def read_rational(text: str) -> Q:
    if not _NUMBER.fullmatch(text):
        raise InputError(f"expected a number such as -3/4, found {text[:40]!r}")
    return Q(text)


def read_sum(text: str) -> Iterator[tuple[Q, str]]:
    """The (weight, symbol) pairs of a sum. A constant's symbol is empty."""
    words = ("- " + text[1:] if text.startswith("-") else "+ " + text).split()
    signs, terms = words[::2], words[1::2]
    if len(signs) != len(terms) or not set(signs) <= {"+", "-"}:
        raise InputError("expected terms joined by ` + ` or ` - `")
    for sign, term in zip(signs, terms, strict=True):
        weight, symbol = ONE, term
        if term[0].isdigit():
            number, star, symbol = term.partition("*")
            weight = read_rational(number if symbol or not star else term)
        yield (-weight if sign == "-" else weight), symbol
