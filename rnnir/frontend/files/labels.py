"""The words that files use for coefficients and their powers."""

import re

from rnnir.frontend import limits
from rnnir.frontend.lists import Reading, from_powers
from rnnir.frontend.text.numerals import is_number_text, read_number
from rnnir.frontend.text.spelling import ON_THE_LINE, SUBSCRIPTS, SUPERSCRIPTS, quoted
from rnnir.ir import InputError, Q
from rnnir.ir.errors import located

COEFFICIENT_NAME = re.compile(
    r"(?:poly\w* )?[ck]oef\w*\.?:?|values?|[abc](?:_?[nkij])?", re.IGNORECASE
)
POWER_NAME = re.compile(r"(?:powers?|pow|degrees?|deg|exponents?|exp)(?: of \w)?", re.IGNORECASE)
INDEX_NAME = re.compile(r"[nkij]|index|order|terms?|names?", re.IGNORECASE)  # may also count from 1
_TERM_LABEL = re.compile(
    r"(?P<constant>const(?:ant)?|\(?intercept\)?)|[xt]"
    r"|(?P<stem>[^\W\d_]{1,20}?)(?:(?:\^|\*\*)\{?(?P<power>\d{1,9})\}?"
    rf"|(?P<raised>[{SUPERSCRIPTS[:10]}\ufffd]{{1,9}}))",
    re.IGNORECASE,
)
_INDEXED_LABEL = re.compile(
    rf"(?P<stem>[^\W\d_]{{1,20}}?)[_(\[]?(?P<power>[0-9{SUBSCRIPTS}]{{1,9}})[)\]]?:?"
)


def is_column_name(cell: str) -> bool:
    patterns = (COEFFICIENT_NAME, POWER_NAME, INDEX_NAME, _TERM_LABEL, _INDEXED_LABEL)
    return any(pattern.fullmatch(cell) for pattern in patterns)


def is_label(cell: str) -> bool:
    return bool(_TERM_LABEL.fullmatch(cell) or _INDEXED_LABEL.fullmatch(cell))


def could_be_power(cell: str) -> bool:
    has_exponent = re.search(rf"\^|\*\*|[{SUPERSCRIPTS}]", cell)
    return is_label(cell) or bool(has_exponent or re.fullmatch(r"[0-9]+(?:[.,]0*)?", cell))


def from_labels(labels: list[tuple[str, str]], values: list[Q], may_skip_0: bool = True) -> Reading:
    """Each label is a place, and what stands there for the power: 2, x^2 or c2."""
    coefficients: dict[int, Q] = {}
    has_terms = any(_TERM_LABEL.fullmatch(label) for _, label in labels)
    stems = [stem for _, label in labels if (stem := _stem(label))]
    unwritten = {**dict.fromkeys(stems[:1], 1), "1": 0} if has_terms else {}  # u^1 and u^0
    for (place, label), value in zip(labels, values, strict=True):
        if _stem(label) not in ("", *stems[:1]):
            raise InputError(
                f"{place}: {quoted(label)} and {quoted(stems[0])} are different names: "
                "give the powers of one variable"
            )
        with located(place):
            power = unwritten[label] if label in unwritten else _power(label)
        if power in coefficients:
            raise InputError(f"{place} repeats the power {power}: give each power once")
        coefficients[power] = value
    is_indexed = any(_INDEXED_LABEL.fullmatch(label) for _, label in labels)
    if coefficients and 0 not in coefficients and (is_indexed or not (may_skip_0 or has_terms)):
        raise InputError(
            f"{labels[0][0]}: with no 0 among them, these could be powers or places in a list: "
            "add the power 0, or keep only the coefficients"
        )
    return from_powers(coefficients)


def _stem(label: str) -> str:
    """The u of u^2, or the beta of beta2."""
    match = _TERM_LABEL.fullmatch(label) or _INDEXED_LABEL.fullmatch(label)
    return (match and match["stem"]) or ""


def _power(label: str) -> int:
    text = re.sub(",0{1,2}$", "", label)
    if match := _TERM_LABEL.fullmatch(label) or _INDEXED_LABEL.fullmatch(label):
        parts = match.groupdict()
        text = "0" if parts.get("constant") else parts["power"] or parts["raised"] or "1"
        text = text.translate(ON_THE_LINE)
    power = read_number(text) if is_number_text(text) else Q(-1)
    if power < 0 or power.denominator != 1:
        raise InputError(f"a power must be a whole number from 0 up, not {quoted(label)}")
    limits.require_degree(power)
    return int(power)
