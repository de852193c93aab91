"""Intervals, and the domain of several variables."""

import math
from collections.abc import Iterable, Mapping, Set
from itertools import islice
from typing import TypeGuard

from rnnir.frontend import limits
from rnnir.frontend.text.expansion import expand
from rnnir.frontend.text.expressions import parse
from rnnir.frontend.text.numerals import is_number_text, read_number
from rnnir.frontend.text.spelling import quoted
from rnnir.ir import InputError, Interval, Q
from rnnir.ir.errors import located
from rnnir.ir.rational import show, to_float


def read_interval(pair: object) -> Interval:
    """Two ends in rising order. An end may be text such as "1064.18" or "-pi/2"."""
    if isinstance(pair, Interval):
        pair = (pair.lo, pair.hi)
    ends = list(islice(pair, 3)) if is_sequence(pair) and getattr(pair, "ndim", 1) == 1 else []
    if len(ends) != 2:
        raise InputError(f"a domain is a pair of ends such as (-1, 1), not {quoted(pair)}")
    with located("in the domain"):
        lo, hi = map(read_end, ends)
    if lo == hi:
        raise InputError(f"the domain {Interval(lo, hi)} is empty: its ends must differ")
    if lo > hi:
        raise InputError(f"the domain {Interval(lo, hi)} is reversed: put {show(hi)} first")
    return Interval(lo, hi)


def is_sequence(value: object) -> TypeGuard[Iterable[object]]:
    """Whether this has entries in an order, and is no text."""
    is_text_or_unordered = isinstance(value, str | bytes | bytearray | Set | Mapping)
    return (
        isinstance(value, Iterable) and not is_text_or_unordered and getattr(value, "ndim", 1) > 0
    )


def read_end(value: object) -> Q:
    """An irrational end becomes the nearest float64, so that "pi" admits math.pi."""
    if not isinstance(value, str) or is_number_text(value):
        return read_number(value)
    expression = parse(value, is_function=True)
    if expression.variables:
        raise InputError(f"{quoted(value)} is not a number")
    number = expand(expression).target.value_at({})
    is_rounded = any(node.kind == "call" for node in expression.root.walk())
    return Q(to_float(number)) if is_rounded and math.isfinite(to_float(number)) else number


def read_named_intervals(domain: Mapping[object, object]) -> dict[str, Interval]:
    """The keys are names, or sympy symbols."""
    limits.require_within(limits.MAX_VARIABLES, len(domain), "the domain has {} variables")
    intervals = {}
    for key, pair in domain.items():
        name = getattr(key, "name", key)
        if not isinstance(name, str) or not name:
            raise InputError(f"a key of the domain is a variable's name, not {quoted(key)}")
        if name in intervals:
            raise InputError(f"the domain names {quoted(name)} twice")
        intervals[str(name)] = read_interval(pair)
    if not intervals:
        raise InputError("the domain names no variable")
    return intervals
