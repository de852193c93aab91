"""Turn what a user types, saves or passes into exact polynomials on a domain."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

from rnnir.ir import InputError, Interval, Polynomial, Q


@dataclass(frozen=True)
class Source:
    polynomials: tuple[Polynomial, ...]
    variables: tuple[str, ...]
    domain: tuple[Interval, ...]
    notes: tuple[str, ...] = ()


def read_number(value: Any) -> Q:
    try:
        return Q(Fraction(value.item() if hasattr(value, "item") else value))
    except (ValueError, TypeError, ArithmeticError):
        raise InputError(f"{value!r} is not a finite number") from None


def read_interval(pair: Any) -> Interval:
    lo, hi = map(read_number, pair)
    if lo >= hi:
        raise InputError(f"the domain {Interval(lo, hi)} is empty or reversed")
    return Interval(lo, hi)


def read_points(path: Any, variables: Sequence[str], exact: bool) -> Any:
    import numpy as np

    rows = [line.split(",") for line in Path(path).read_text().split()]
    return np.array([[*map(read_number, row)] for row in rows], object if exact else float)


def read_source(source: Any, domain: Any = None, order: str = "lowest-first") -> Source:
    if isinstance(source, str) and source.startswith("["):
        source = source.strip("[]").split(",")
    if isinstance(source, Polynomial):
        polynomials = [source]
    elif isinstance(source, str):
        polynomials = [_parse(source)]
    elif any(isinstance(item, str) and re.search("[t-z]", item) for item in source):
        polynomials = [_parse(item) for item in source]
    else:
        step = 1 if order == "lowest-first" else -1
        polynomials = [Polynomial.from_coefficients([*map(read_number, source)][::step])]
    if not isinstance(domain, Mapping):
        (name,) = {name for p in polynomials for name in p.variables} or {"x"}
        domain = {name: (-1, 1) if domain is None else domain}
    return Source(tuple(polynomials), tuple(domain), tuple(map(read_interval, domain.values())))


def _parse(text: str) -> Polynomial:
    pattern = r"[\d.]+(?:e[-+]?\d+)?|[a-z]\w*|\S"
    tokens = ["", *reversed(re.findall(pattern, text.replace("**", "^")))]

    def add() -> Polynomial:
        value = Polynomial({}) if tokens[-1] == "-" else multiply()
        while tokens[-1] in ("+", "-"):
            value = value + multiply() if tokens.pop() == "+" else value - multiply()
        return value

    def multiply() -> Polynomial:
        value = power()
        while tokens[-1] not in ("", "+", "-", ")"):
            if tokens[-1] in ("*", "/") and tokens.pop() == "/":
                value *= Polynomial.constant(1 / power().dense()[0])
            else:
                value *= power()
        return value

    def power() -> Polynomial:
        token = tokens.pop()
        if token == "(":
            value = add()
            tokens.pop()
        elif token[:1].isalpha():
            value = Polynomial.variable(token)
        else:
            value = Polynomial.constant(read_number(token))
        if tokens[-1] != "^":
            return value
        tokens.pop()
        return math.prod([value] * int(tokens.pop()), start=Polynomial.constant(Q(1)))

    return add()
