"""Coefficients or pieces in JSON."""

import json
import re
from dataclasses import replace
from typing import Any

from rnnir.frontend.domains import read_interval
from rnnir.frontend.files import labels
from rnnir.frontend.files.lines import uncommented
from rnnir.frontend.lists import ORDERS, Reader, Reading, from_coefficients, read_coefficients
from rnnir.frontend.pieces import Piecewise, restricted
from rnnir.frontend.text.numerals import is_number_text
from rnnir.frontend.text.spelling import quoted
from rnnir.ir import InputError
from rnnir.ir.errors import require_choice

_READ_ELSEWHERE = re.compile(r"order|domain|basis|\w+(?:first|last)|(?:as|des)cending")
_CHANGES_THE_VALUES = re.compile(
    r"(?:(?:[xy]|in|out|input|output|is)[ _-]?)?(?:cent(?:er|re)d?|centered|origin|[xt]_?0|offset"
    r"|shift(?:ed)?|mean|mu|scal(?:ed?|ing)(?:[ _]?factor)?|gain|factor|multiplier|intercept|bias"
    r"|const(?:ant)?|den(?:ominator)?|normali[sz]ed?|local|relative|odd|even|parity)_?"
    r"|[xt]_?ref|(?:[xt]_?)?reference|about|divisor|log(?:arithmic)?"
    r"|(?:low(?:est)?|first|start|min)[ _-]?(?:power|degree|exponent)"
)


def load_json(text: str) -> Any:
    """Numbers stay text, so that decimals stay exact."""
    lines = (line if uncommented(line).strip() else "" for line in text.split("\n"))
    exact: dict[str, Any] = dict.fromkeys(("parse_float", "parse_int", "parse_constant"), str)
    try:
        return json.loads("\n".join(lines), object_pairs_hook=_with_distinct_keys, **exact)
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno:,} is not valid JSON: {error.msg}") from None
    except RecursionError:
        raise InputError("its JSON is nested too deeply for a list of numbers") from None


def _with_distinct_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = {}
    for written, value in pairs:
        if (key := written.strip().lower()) in record:
            raise InputError(f"the key {quoted(written)} is repeated")
        record[key] = value
    return record


def read_json(text: str, order: str | None, read: Reader) -> Reading:
    data = load_json(text)
    if not isinstance(data, dict) or all(
        is_number_text(key) or labels.is_label(key) for key in data
    ):
        return _json_coefficients(data, order)
    if "a_h" in data:
        raise InputError("this is a network, not a polynomial: open it with rnnir.load")
    if "window" in data or data.get("basis", "power") not in ("power", "monomial"):
        raise InputError("only powers of x are read from JSON: pass a numpy series from Python")
    if not is_number_text(str(data.get("order", 0))):  # "order": 3 states the degree
        require_choice("order", data["order"], ORDERS)
        order = data["order"]
    if data.keys() >= {"breakpoints", "pieces"}:
        used = ["breakpoints", "pieces"]
        reading = read(Piecewise(data["breakpoints"], data["pieces"]), order)
    elif data.keys() & {"breakpoints", "breaks", "knots", "pieces"}:
        raise InputError(
            'a piecewise polynomial needs the keys "breakpoints" and "pieces", with an expression '
            "or a list of coefficients in x itself for each piece"
        )
    else:
        reading, used = _json_polynomial(data, order)
        count = len(reading.assumed_powers or ())
        for key in ("degree", "order"):
            if count and (degree := str(data.get(key))).isdigit() and degree != str(count - 1):
                advice = "list the zeros too, or delete the key"
                raise InputError(f'"{key}" does not fit {count:,} coefficients: {advice}')
    if "domain" in data:
        domain = read_interval(data["domain"])
        reading = replace(restricted(reading, domain), domain=domain)
    unread = [key for key in data if key not in used and not _READ_ELSEWHERE.fullmatch(key)]
    for key in filter(_CHANGES_THE_VALUES.fullmatch, unread):
        harmless = "1" if re.search("scal|gain|factor|multi|den|div", key) else "0"
        if not re.fullmatch(rf"{harmless}(?:\.0*)?|(?!True)[^\W\d].*", str(data[key])):  # or words
            advice = "work it into the coefficients, or delete it"
            raise InputError(f"the key {quoted(key)} may change the polynomial: {advice}")
    notes = (f"these keys of the JSON were ignored: {quoted(unread)}",) if unread else ()
    return replace(reading, notes=(*reading.notes, *notes))


def _json_polynomial(data: dict[str, Any], order: str | None) -> tuple[Reading, list[str]]:
    """The polynomial, and the keys that gave it. The powers may be a column of their own."""
    coefficients = _field(data, labels.COEFFICIENT_NAME, "coefficients")
    used = [key for key in data if data[key] is coefficients or labels.POWER_NAME.fullmatch(key)]
    values = _column(coefficients)
    others = {key: _column(data[key]) for key in data if data[key] is not coefficients}
    for key, powers in others.items():
        if key in used and powers:
            if powers.keys() != values.keys():
                raise InputError(f"{quoted(key)} and the coefficients must have the same rows")
            records = [{"power": powers[row], "c": values[row]} for row in values]
            return _json_coefficients(records, order), used
    for key, column in others.items():
        is_beside = key != "domain" and column and column.keys() == values.keys()
        if is_beside and all(labels.could_be_power(str(n)) for n in column.values()):
            raise InputError(f'{quoted(key)} could hold the powers: name it "powers", or delete it')
    return _json_coefficients(coefficients, order), used


def _column(value: Any) -> dict[Any, Any]:
    """The entries by their rows. pandas writes a column as an object whose keys number the rows."""
    rows = dict(enumerate(value)) if isinstance(value, list) else value
    return rows if isinstance(rows, dict) else {}


def _json_coefficients(data: Any, order: str | None) -> Reading:
    """A list of numbers, a list of records, or an object from powers to numbers."""
    if isinstance(data, dict):
        powers, values = list(data), list(data.values())
    elif not isinstance(data, list):
        raise InputError(f"the coefficients must be a list, not {quoted(data)}")
    elif data and all(isinstance(record, dict) for record in data):
        powers = [_field(record, labels.POWER_NAME, "power") for record in data]
        values = [_field(record, labels.COEFFICIENT_NAME, "coefficient") for record in data]
    else:
        return from_coefficients(read_coefficients(data), order)
    named = [(f"entry {place:,}", str(power)) for place, power in enumerate(powers, 1)]
    return labels.from_labels(named, read_coefficients(values))


def _field(record: dict[str, Any], pattern: re.Pattern[str], name: str) -> Any:
    keys = [name] if name in record else [key for key in record if pattern.fullmatch(key)]
    if len(keys) != 1:
        raise InputError(f'expected one key "{name}" among {quoted(list(record))}')
    return record[keys[0]]
