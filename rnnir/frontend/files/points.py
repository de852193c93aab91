"""The file of points at which to evaluate a network."""

from __future__ import annotations

import math
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, product
from typing import TYPE_CHECKING, Any

from rnnir.frontend import limits
from rnnir.frontend.files.coefficient_json import load_json
from rnnir.frontend.files.inputs import decode, in_file, read_input
from rnnir.frontend.files.lines import Row, cut
from rnnir.frontend.files.tables import Table
from rnnir.frontend.lists import typed_list
from rnnir.frontend.text.numerals import read_number
from rnnir.frontend.text.spelling import quoted
from rnnir.ir import InputError, Q
from rnnir.ir.rational import show, to_float
from rnnir.support import progress
from rnnir.support.files import PathLike

if TYPE_CHECKING:
    from numpy.typing import NDArray

_WITH_UNIT = re.compile(r"(?P<name>.+?) ?(?:[(\[]|/ ?)(?P<unit>[^\d)\]][^)\]]{0,20})[)\]]?")


def read_points(path: PathLike, variables: Sequence[str], exact: bool) -> NDArray[Any]:
    """One row a point and one column a variable: float64, or objects of type Q if `exact`."""
    import numpy as np

    name, contents = read_input(path)
    with in_file(name):
        text = decode(contents)
        del contents
        marks = max(map(text.count, "\n,;"))
        limits.require_within(limits.MAX_POINT_VALUES, marks, "it has {} lines or separators")
        with progress.task("reading points"):
            values = islice(_values(text, variables, exact, name), limits.MAX_POINT_VALUES + 1)
            counted = map(limits.DigitCount().add, values) if exact else values
            points = np.fromiter(counted, object if exact else float)
        limits.require_within(limits.MAX_POINT_VALUES, points.size, "it has at least {} numbers")
        if not points.size:
            raise InputError("there are no numbers in it")
    return points.reshape(-1, len(variables))


def _values(text: str, variables: Sequence[str], exact: bool, name: str) -> Iterator[Any]:
    """The coordinates of all points, one after the other. A warning says what was skipped."""
    if re.match(r"\s*\[", text) and text.rstrip().endswith("]"):
        numbers = map(read_number, _listed(text, len(variables)))
        yield from numbers if exact else map(_as_float, numbers)
        return
    table = Table(text, lambda cell: bool(_variable(cell, variables)), limits.MAX_POINT_VALUES)
    table.require_no_row_lost()
    first_rows = list(islice(table.rows(), 2))
    has_names = table.header or (table.separator and any(t.cells[1:] for t in table.titles[-1:]))
    if len(variables) == 1 == len(first_rows) and not has_names:  # one row of points
        table.require_several_values(first_rows[0])
        columns = list(table.columns)
    else:
        columns = _columns(table, first_rows[0], variables)
        table.require_unsplit_numbers(columns)
    if exact:
        yield from (table.number(row, column) for row in table.rows() for column in columns)
    else:
        yield from _floats(table, columns)
    if (empty := table.empty_row) and (len(table.columns) > 1 or empty.text.isspace()):
        table.notes.append(f"line {empty.line:,} has only empty cells, and gives no row of output")
    for line, other_reading, _ in table.doubtful_rows():  # each answer is right for its own row
        table.notes.append(f"line {line:,} was read as data, not as {other_reading}")
    for note in table.notes:
        warnings.warn(f"{name}: {note}", stacklevel=3)


def _listed(text: str, width: int) -> Iterable[object]:
    """The entries of a flat list, or of a JSON list with one list a point."""
    limits.require_within(limits.MAX_SOURCE_BYTES, len(text), "its list has {} characters")
    entries = typed_list(text, limits.MAX_POINT_VALUES) if text.count("[") == 1 else None
    if entries is not None and width in (1, len(entries)):
        return entries
    rows = load_json(text)
    for place, row in enumerate(rows, 1):
        if not isinstance(row, list) or len(row) != width:
            raise InputError(f"point {place:,} must be a list of {width}, not {quoted(row)}")
    return chain.from_iterable(rows)


def _columns(table: Table, first: Row, variables: Sequence[str]) -> list[int]:
    """The column of each variable: by its name in the header, or else by its place."""
    headings = {c: table.header.cells[c] for c in table.columns} if table.header else {}
    named: dict[str, int] = {}
    for variable in variables:
        found = [c for c, heading in headings.items() if heading == variable]
        found = found or [c for c in headings if _variable(headings[c], variables) == variable]
        if len(found) > 1:
            raise InputError(f"several columns are named {quoted(variable)}")
        named.update((variable, column) for column in found)
    if len(named) == len(variables):
        return list(named.values())
    above = [line.strip("#% ") for line in table.lines_above if line.strip()]
    for line, mark in product(above[-3:], (table.separator, ",")):
        if len(names := next(cut([line], mark), [])) == len(variables) > 1:
            named = {v: table.columns.start + c for v, c in _suggested(names, variables)} | named
    in_place = dict(zip(variables, table.columns, strict=False))
    if len(table.columns) == len(variables) and named.items() <= in_place.items():
        if above and variables[1:]:
            table.notes.append(f"the columns were read as {', '.join(variables)}, in that order")
        return list(table.columns)
    if len(variables) == 1:
        table.require_several_values(first)
    raise InputError(
        f"line {first.line:,}: it is unclear which columns to read: "
        f"give one column for each of {', '.join(variables)}, or name them all in a header"
    )


def _suggested(names: list[str], variables: Sequence[str]) -> Iterator[tuple[str, int]]:
    """The places that the names point to: x in x_pos or posX, or all initials, as in xval yval."""
    words = [re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower() for name in names]
    initials = [word[:1] for word in words]
    for variable in variables:
        mention = re.compile(rf"(?i)(?<![a-z]){re.escape(variable)}(?![a-z])")
        if len(found := [c for c, word in enumerate(words) if mention.search(word)]) == 1:
            yield variable, found[0]
        elif sorted(initials) == sorted({name[0].lower() for name in variables}):
            yield variable, initials.index(variable[0].lower())


def _variable(heading: str, variables: Sequence[str]) -> str | None:
    """The variable that a heading names: x, X, 'x', x(m), x [m] or x/m."""
    spellings = [heading, heading.strip("'\"`# ")]
    match = _WITH_UNIT.fullmatch(spellings[-1])
    if match and not ("/" in heading and match["unit"] in variables):  # x/y is a quotient
        spellings.append(match["name"])
    for spelling in spellings:
        found = [name for name in variables if name == spelling]
        found = found or [name for name in variables if name.casefold() == spelling.casefold()]
        if len(found) == 1:
            return found[0]
    return None


def _floats(table: Table, columns: list[int]) -> Iterator[float]:
    """Python's float() reads the plain cells, much faster than the exact path and just as well."""
    has_decimal_commas = table.has_decimal_commas
    mark = "." if has_decimal_commas and table.separator else ","
    for row in table.rows():
        for column in columns:
            cell = row.cells[column]
            is_plain = "_" not in cell and not (has_decimal_commas and "." in cell)
            try:
                value = float(cell.replace(",", mark))
            except ValueError:
                value = math.nan
            if not (is_plain and math.isfinite(value)):
                value = _as_float(table.number(row, column), f"line {row.line:,}: ")
            yield value


def _as_float(number: Q, place: str = "") -> float:
    if math.isinf(value := to_float(number)):
        raise InputError(f"{place}{show(number)} is past the range of float64")
    return value
