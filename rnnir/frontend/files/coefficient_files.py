"""Coefficient files: a column, a row, a table of powers and coefficients, or JSON."""

import re
from dataclasses import replace
from functools import partial
from itertools import islice

from rnnir.frontend import limits, lists
from rnnir.frontend.files import labels
from rnnir.frontend.files.coefficient_json import read_json
from rnnir.frontend.files.inputs import decode, in_file
from rnnir.frontend.files.lines import Row
from rnnir.frontend.files.printouts import read_printout, without_comments
from rnnir.frontend.files.stated_layout import read_as_stated
from rnnir.frontend.files.tables import Table
from rnnir.frontend.files.thermocouples import read_ranges
from rnnir.frontend.lists import Reading, read_coefficients
from rnnir.ir import InputError
from rnnir.support.files import PathLike, read_bytes

_PROSE = re.compile(r"(?i)\b(?:of|for|from|the|[io]n|with|by|fit|run|first|\d+)\b|coef|polyn|calib")


def read_coefficient_file(path: PathLike, order: str | None, read: lists.Reader) -> Reading:
    contents = read_bytes(path, limits.MAX_SOURCE_BYTES)
    with in_file(path):
        text = decode(contents)
        marks = sum(map(text.count, "\n,[{"))
        limits.require_within(limits.MAX_TOKENS, marks, "it has {} lines and separators")
        return read_ranges(text) or read_as_stated(text, order, partial(_from_text, text, read))


def _from_text(text: str, read: lists.Reader, order: str | None) -> Reading:
    code = without_comments(text)
    if re.match(r'\s*(?:\{\s*["}]|\[\s*[\[{])', code):
        return read_json(text, order, read)
    if re.search(r"[\]})];?$", code.rstrip()) and (reading := lists.read_typed_list(code, order)):
        if re.search(r"(?m)^ *#(?:if|el)", text[text.find("{") : text.rfind("}")]):
            raise InputError("the array's entries depend on the preprocessor: keep one branch")
        return reading
    try:
        return _from_table(Table(text, labels.is_column_name, limits.MAX_TERMS), order)
    except InputError as error:
        return read_printout(text, code, error, read)


def _from_table(table: Table, order: str | None) -> Reading:
    rows = list(islice(table.rows(), limits.MAX_TERMS + 1))
    lists.require_coefficient_count(max(len(rows), len(table.columns)))
    columns = list(table.columns)
    powers = [c for c in range(table.columns.stop) if labels.POWER_NAME.fullmatch(table.name(c))]
    powers = powers or [c for c in columns if labels.INDEX_NAME.fullmatch(table.name(c))]
    if len(rows) == 1 and not powers and len(columns) > 1:
        reading = _from_row(table, rows[0], order)
    elif len(rows) == 2 and (across := _across(table, rows)):
        reading = across
    else:
        if len(columns) > 1 and any(labels.is_label(row.cells[columns[0]]) for row in rows):
            powers = powers or columns[:1]
        reading = _from_columns(table, rows, powers[0] if powers else None, order)
    for line, other_reading, advice in table.doubtful_rows():
        raise InputError(f"line {line:,} could be data, or {other_reading}: {advice}")
    return replace(reading, notes=tuple(table.notes))


def _from_row(table: Table, row: Row, order: str | None) -> Reading:
    named = [table.name(column) for column in table.columns]
    if not table.header:
        table.require_several_values(row)
    has_label = bool(labels.COEFFICIENT_NAME.fullmatch(row.cells[0]))
    values = read_coefficients(table.number(row, c) for c in range(has_label, table.columns.stop))
    if table.header and any(map(labels.is_label, named)) and len(named) == len(values):
        return labels.from_labels([(f"line {table.header.line}", label) for label in named], values)
    above = table.header or next((t for t in table.titles[-1:] if not _PROSE.search(t.text)), None)
    if not order and above and sum(map(bool, above.cells)) == len(values) > 1:
        raise InputError(f"the names in line {above.line} state no powers: {lists.GIVE_THE_ORDER}")
    return lists.from_coefficients(values, order)


def _across(table: Table, rows: list[Row]) -> Reading | None:
    """A row of powers and a row of coefficients, each after its name."""
    first, *columns = table.columns
    for powers, row in (rows, rows[::-1]):
        names = powers.cells[first], row.cells[first]
        if labels.POWER_NAME.fullmatch(names[0]) and labels.COEFFICIENT_NAME.fullmatch(names[1]):
            values = read_coefficients(table.number(row, c) for c in columns)
            named = [(f"line {powers.line}", powers.cells[column]) for column in columns]
            return labels.from_labels(named, values)
    return None


def _from_columns(table: Table, rows: list[Row], power: int | None, order: str | None) -> Reading:
    others = [column for column in table.columns if column != power]
    named = [column for column in others if labels.COEFFICIENT_NAME.fullmatch(table.name(column))]
    candidates = [column for column in named if "oef" in table.name(column).lower()]
    if power is not None:  # only then is a vague name such as "value" enough
        candidates = candidates or named
    if len(candidates or others) != 1:
        table.require_several_values(rows[0])
        raise InputError(
            f"line {rows[0].line:,}: it is unclear which column has the coefficients: "
            "keep one column, or name the columns in a header such as power,coefficient"
        )
    (column,) = candidates or others
    values = read_coefficients(table.number(row, column) for row in rows)
    table.require_unsplit_numbers([column])
    if power is not None:
        powers = [(f"line {row.line:,}", row.cells[power]) for row in rows]
        are_named_powers = bool(labels.POWER_NAME.fullmatch(table.name(power)))
        return labels.from_labels(powers, values, may_skip_0=are_named_powers)
    for other in others:  # never ignore a column of powers whose name is unknown
        cells = [row.cells[other] for row in rows]
        is_row_number = cells == [str(n) for n in range(len(rows))]
        if other != column and not is_row_number and all(map(labels.could_be_power, cells)):
            raise InputError(
                f"line {rows[0].line:,}: column {other + 1} could hold the powers: "
                "name it power if it does, or delete it"
            )
    return lists.from_coefficients(values, order)
