"""Choose the reader for a source, and give each of its variables an interval."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import islice

from rnnir.frontend import limits, lists
from rnnir.frontend.domains import is_sequence, read_interval, read_named_intervals
from rnnir.frontend.files.coefficient_files import read_coefficient_file
from rnnir.frontend.lists import Reading
from rnnir.frontend.objects.classes import class_among
from rnnir.frontend.objects.numpy_series import numpy_kind, read_numpy
from rnnir.frontend.objects.splines import read_spline, spline_kind
from rnnir.frontend.objects.sympy_trees import is_sympy, read_sympy
from rnnir.frontend.pieces import Piecewise, read_piecewise, restricted
from rnnir.frontend.text.expansion import expand
from rnnir.frontend.text.expressions import parse
from rnnir.frontend.text.numerals import NOT_FINITE, is_number_text, read_number
from rnnir.frontend.text.spelling import quoted, shortened
from rnnir.frontend.text.syntax import Expression
from rnnir.ir import InputError, Interval, Target
from rnnir.ir.errors import located, require_choice
from rnnir.ir.formula import Formula
from rnnir.ir.rational import UNIT
from rnnir.ir.targets.polynomial import parts_of, polynomial_at


@dataclass(frozen=True)
class Source:
    """What to compile. `notes` say how something doubtful was read."""

    polynomials: tuple[Target, ...]  # one an output
    variables: tuple[str, ...]  # the inputs, in order
    domain: tuple[Interval, ...]  # one a variable
    notes: tuple[str, ...] = ()
    formulas: tuple[Formula | None, ...] = ()  # one an output, as it was typed


def read_source(source: object, domain: object = None, order: str | None = None) -> Source:
    """Read text, a file's path, coefficients, a polynomial object, pieces, or a list of outputs.

    `domain` is a pair, or a mapping from each variable's name to a pair, in the order of the
    inputs. `order` is that of coefficients which do not state their powers. None means
    lowest first, unless the source's own words say otherwise.
    """
    if order is not None:
        require_choice("order", order, lists.ORDERS)
    named = read_named_intervals(domain) if isinstance(domain, Mapping) else {}
    interval = None if named or domain is None else read_interval(domain)
    readings = _read_outputs(source, named, order)
    if not named:
        named = {_only_variable(readings): interval or _own_domain(readings)}
    if len(named) == 1:
        readings = [restricted(reading, *named.values()) for reading in readings]
    elif any(reading.polynomial.breakpoints for reading in readings):
        raise InputError(f"pieces have one variable, but the domain names {_listing(named)}")
    notes = tuple(dict.fromkeys(note for reading in readings for note in reading.notes))
    polynomials = tuple(_in_variables(reading, named) for reading in readings)
    formulas = tuple(reading.formula for reading in readings)
    return Source(polynomials, tuple(named), tuple(named.values()), notes, formulas)


def _read_outputs(source: object, declared: Collection[str], order: str | None) -> list[Reading]:
    if _is_polynomial_object(source) or not is_sequence(source):
        return _read_entry(source, declared, order)
    if len(shape := getattr(source, "shape", (1,))) != 1:
        raise InputError(f"coefficients must be a 1-D array, not one of shape {tuple(shape)}")
    entries = list(islice(source, limits.MAX_TERMS + 1))
    if any(is_sequence(entry) and not _is_polynomial_object(entry) for entry in entries):
        raise InputError(
            "coefficients must be a 1-D list, not a list of lists: "
            "for several outputs, give a list of texts or of numpy polynomials, "
            "and for scipy's (t, c, k), give BSpline(t, c, k)"
        )
    index = getattr(source, "index", list)  # a list's is a method, and pandas' holds labels
    outputs = [entry for entry in entries if _is_output(entry)]
    if not outputs:
        if not order and not callable(index) and list(index) != list(range(len(entries))):
            raise InputError(f"the series has labels, which are not read: {lists.GIVE_THE_ORDER}")
        return [lists.from_coefficients(lists.read_coefficients(entries), order)]
    limits.require_within(limits.MAX_OUTPUTS, len(entries), "there are at least {} outputs")
    readings = []
    for place, entry in enumerate(entries, 1):
        with located(f"entry {place} of the list"):
            readings.extend(_read_entry(entry, declared, order))
    if not any(reading.variables for reading in readings if not reading.is_nameless) and all(
        isinstance(output, str) and "[" not in output for output in outputs
    ):
        advice = "write each coefficient as a plain number"
        raise InputError(f"{quoted(outputs[0])} could be a coefficient or an output: {advice}")
    if len(outputs) > len(entries) / 2 or not isinstance(outputs[0], str):
        return readings
    note = f"{quoted(outputs[0])} is not a number, so each entry was read as an output of its own"
    return [replace(readings[0], notes=(*readings[0].notes, note)), *readings[1:]]


def _is_polynomial_object(value: object) -> bool:
    is_ours = isinstance(value, Target | Piecewise)
    return bool(is_ours or numpy_kind(value) or spline_kind(value) or is_sympy(value))


def _is_output(entry: object) -> bool:
    if isinstance(entry, str):
        return not (is_number_text(entry, lettered=False) or NOT_FINITE.fullmatch(entry.strip()))
    is_object = _is_polynomial_object(entry) or isinstance(entry, os.PathLike)
    return is_object and not getattr(entry, "is_number", False)


def _read_entry(source: object, declared: Collection[str], order: str | None) -> list[Reading]:
    return read_spline(source) if spline_kind(source) else [_read_one(source, declared, order)]


def _read_one(source: object, declared: Collection[str], order: str | None) -> Reading:
    if isinstance(source, str):
        limits.require_within(limits.MAX_SOURCE_BYTES, len(source), "the text has {} characters")
        return lists.read_typed_list(source, order) or _expanded(parse(source, declared))
    if isinstance(source, os.PathLike):
        return read_coefficient_file(source, order, lambda s, o: _read_one(s, declared, o))
    if isinstance(source, Target) and (ends := source.breakpoints):
        source = Piecewise(ends, [polynomial_at(source, x) for x in ends[:-1]])
    if isinstance(source, Piecewise):
        return read_piecewise(source, lambda piece: _read_outputs(piece, declared, order))
    if isinstance(source, Target) and parts_of(source):
        for part in parts_of(source):
            limits.require_degree(part.degree)
            limits.require_within(limits.MAX_TERMS, len(part.terms), "there are {} terms")
        return Reading(source, source.variables)
    if numpy_kind(source):
        return read_numpy(source)
    if isinstance(source, Expression):
        return _expanded(source)
    if is_sympy(source):
        return _expanded(read_sympy(source, limits.MAX_TOKENS))
    if class_among(source, "scipy", ("interp1d",)):
        raise InputError("interp1d hides its pieces: use scipy's make_interp_spline in its place")
    if callable(source):
        raise InputError("a function is not a polynomial: to fit one, use rnnir.approximate")
    try:
        return lists.from_powers({0: read_number(source)})
    except InputError as error:
        raise InputError(
            f"{error}: give an expression, a list of coefficients, or a numpy or sympy polynomial"
        ) from None


def _expanded(expression: Expression) -> Reading:
    target, notes, formula = expand(expression)
    return Reading(target, expression.variables, notes, formula=formula)


def _only_variable(readings: list[Reading]) -> str:
    chosen = [name for r in readings if not r.is_nameless for name in r.variables]
    names = list(dict.fromkeys(chosen or readings[0].variables))
    if len(names) > 1:
        raise InputError(
            f"there are several variables ({_listing(names)}), so the domain must name each, as in "
            f"domain={{{quoted(names[0])}: (-1, 1), {quoted(names[1])}: (0, 2)}} or, on the "
            "command line, one --var NAME=LO:HI for each"
        )
    return names[0] if names else "x"


def _own_domain(readings: list[Reading]) -> Interval:
    intervals = {reading.domain for reading in readings if reading.domain}
    if len(intervals) > 1:
        raise InputError("the polynomials have different domains of their own: state one for all")
    return intervals.pop() if intervals else UNIT


def _in_variables(reading: Reading, names: Collection[str]) -> Target:
    if reading.is_nameless and len(names) == 1:
        return reading.polynomial.rename(dict(zip(reading.variables, names, strict=True)))
    if missing := [name for name in reading.variables if name not in names]:
        raise InputError(
            f"the domain names {_listing(names)}, but gives no interval for {_listing(missing)}"
        )
    return reading.polynomial


def _listing(names: Collection[str]) -> str:
    return ", ".join(map(shortened, islice(names, 8))) + (", ..." if len(names) > 8 else "")
