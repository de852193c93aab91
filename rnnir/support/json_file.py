"""A network as JSON: the five arrays, and under the key "rnnir" its facts and a checksum."""

import hashlib
import json
import os
from decimal import Decimal
from typing import Any

from rnnir.ir import InputError
from rnnir.support.files import PathLike, read_bytes, write_bytes

MAX_JSON_BYTES = 2**28


def write(path: PathLike, arrays: dict[str, list[Any]], facts: dict[str, Any]) -> None:
    """A row of a matrix takes one line."""
    entries = [f' "{name}": {_in_lines(rows)}' for name, rows in arrays.items()]
    sealed = json.dumps(facts | {"sha256": _checksum(arrays, facts)}, indent=1, sort_keys=True)
    text = "{\n" + ",\n".join([*entries, f' "rnnir": {sealed}'.replace("\n", "\n ")]) + "\n}\n"
    if len(text) > MAX_JSON_BYTES:
        raise InputError(f"{path} would be larger than the limit of {MAX_JSON_BYTES // 2**20} MiB")
    write_bytes(path, text.encode())


def read(path: PathLike) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arrays, and the facts if they are there. A decimal counts as it is written."""
    contents = read_bytes(path, MAX_JSON_BYTES)
    try:
        document = json.loads(contents, parse_float=Decimal)
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise InputError(f"{path} is truncated, damaged or not JSON: {error}") from None
    if not _is_network(document):
        raise InputError(f"{path} has no key A_h, so it is no network: compile reads coefficients")
    if "rnnir" not in document:
        return document, {}
    facts = document.pop("rnnir")
    if not isinstance(facts, dict) or facts.pop("sha256", None) != _checksum(document, facts):
        raise InputError(
            f"{path} is damaged or was edited: its checksum does not match. To load the five "
            'arrays as they stand, with no error bound, delete the key "rnnir"'
        )
    return document, facts


def holds_network(path: PathLike) -> bool:
    """Whether this JSON file has the key A_h, or seems to have had it before it was damaged."""
    if not os.path.isfile(path):  # a pipe can be read only once
        return False
    contents = read_bytes(path, MAX_JSON_BYTES)
    try:
        return _is_network(json.loads(contents))
    except (ValueError, RecursionError):
        return b'"A_h"' in contents


def _is_network(document: object) -> bool:
    return isinstance(document, dict) and "A_h" in document


def _in_lines(rows: list[Any]) -> str:
    if not rows or not isinstance(rows[0], list):
        return json.dumps(rows)
    return "[\n  " + ",\n  ".join(map(json.dumps, rows)) + "\n ]"


def _checksum(arrays: dict[str, Any], facts: dict[str, Any]) -> str:
    """Of the contents, whatever their layout and the order of their keys."""
    text = json.dumps([arrays, facts], sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()
