"""The `range:` sections of NIST's thermocouple files.

A line `range: LO, HI, DEGREE` is followed by one coefficient a line, from the constant term up.
A table of values and comments stand above the sections, and the inverse function below.
"""

import re
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from rnnir.frontend import limits
from rnnir.frontend.domains import read_interval
from rnnir.frontend.files.lines import uncommented
from rnnir.frontend.lists import Reading, from_coefficients
from rnnir.frontend.pieces import joined, require_pieces
from rnnir.frontend.text.numerals import is_number_text, read_number
from rnnir.frontend.text.spelling import plain, quoted
from rnnir.ir import InputError, Interval, Q
from rnnir.ir.errors import located

_END = r"([^,\n\d]{0,99}\d[^,\n]{0,99}),"
_RANGE = re.compile(rf"(?im)^[ \t]*range[ \t]*:{_END}{_END}[ \t]*(\d{{1,9}})[ \t]*$")
_FIELD = re.compile(r"(?:name|type|\w+ units)\s*:", re.IGNORECASE)
_INVERSE = re.compile("inverse", re.IGNORECASE)
_EXPONENTIAL = re.compile(r"exponential|a\d *=", re.IGNORECASE)  # type K's term, and its constants


class Section(NamedTuple):
    line: int
    interval: Interval
    degree: int
    coefficients: list[Q]
    exponential_lines: list[int]


def read_ranges(text: str) -> Reading | None:
    if not _RANGE.search(plain(text)):
        return None
    numbered = enumerate(map(uncommented, plain(text).split("\n")), 1)
    lines = [(number, line.strip()) for number, line in numbered if line.strip()]
    starts = [index for index, (_, line) in enumerate(lines) if _RANGE.match(line)]
    ends = (index for index in range(starts[-1], len(lines)) if _INVERSE.search(lines[index][1]))
    end = next(ends, len(lines))
    above, below = lines[: starts[0]], lines[end:]
    for number, line in above:
        if line.lower().startswith("range") and "," in line:
            raise InputError(f"line {number:,}: write a range as `range: LO, HI, DEGREE`")
    if above and is_number_text(above[-1][1]):
        raise InputError(f"line {above[-1][0]:,} has a coefficient, but no range stands above it")
    exponentials = [(number, line) for number, line in below if _EXPONENTIAL.match(line)]
    sections = _sections(lines[starts[0] : end] + exponentials)

    notes = []
    if skipped := [number for number, line in above if not _FIELD.match(line)]:
        notes.append(f"lines {skipped[0]:,} to {skipped[-1]:,}, above the ranges, were skipped")
    if below:
        notes.append(f"the inverse coefficients, from line {below[0][0]:,} on, were skipped")
    readings = [from_coefficients(section.coefficients, "lowest-first") for section in sections]
    breakpoints = [sections[0].interval.lo, *(section.interval.hi for section in sections)]
    whole = joined(breakpoints, readings) if len(sections) > 1 else readings[0]

    def require_plain(domain: Interval) -> None:
        for _, interval, _, _, extra in sections:
            if extra and (interval & domain).radius > 0:
                raise InputError(
                    f"line {extra[0]:,}: the range {interval} has an exponential term: leave it "
                    "out of the domain, or give its formula to rnnir.approximate"
                )

    domain = Interval(breakpoints[0], breakpoints[-1])
    return replace(whole, domain=domain, notes=tuple(notes), require_valid_on=require_plain)


def _sections(lines: list[tuple[int, str]]) -> list[Section]:
    """From left to right. The first line is a range."""
    sections: list[Section] = []
    digits = limits.DigitCount()
    for number, line in lines:
        if line.startswith("*"):
            continue
        if _FIELD.match(line):
            raise InputError(f"line {number:,} starts a second function: keep one type's ranges")
        with located(f"line {number:,}"):
            if match := _RANGE.match(line):
                interval = read_interval((match[1].strip(), match[2].strip()))
                sections.append(Section(number, interval, int(match[3]), [], []))
                require_pieces(len(sections))
            elif is_number_text(line):
                sections[-1].coefficients.append(digits.add(read_number(line)))
            elif _EXPONENTIAL.match(line):
                sections[-1].exponential_lines.append(number)
            else:
                raise InputError(
                    f"{quoted(line)} is neither one coefficient nor `range: LO, HI, DEGREE`: "
                    "keep the ranges of one function, and start other text with *"
                )
    sections.sort(key=lambda section: section.interval.lo)
    for section in sections:
        if len(section.coefficients) != section.degree + 1:
            raise InputError(
                f"line {section.line:,}: degree {section.degree:,} needs {section.degree + 1:,} "
                f"coefficients, but {len(section.coefficients):,} follow"
            )
    for left, right in pairwise(sections):
        if left.interval.hi != right.interval.lo:
            fault = "leave a gap" if left.interval.hi < right.interval.lo else "overlap"
            raise InputError(f"line {right.line:,}: {left.interval} and {right.interval} {fault}")
    return sections
