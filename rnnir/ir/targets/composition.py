"""Targets put into one another, as the calculus combines its networks."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import NamedTuple, TypeVar

from propcache.api import cached_property

from rnnir.ir.affine import input_name
from rnnir.ir.errors import InputError
from rnnir.ir.notation import INTERVAL, read_form, read_rational, write_interval
from rnnir.ir.rational import ENDLESS, ZERO, Interval, Q, clipped, widened
from rnnir.ir.targets.base import (
    Clause,
    Jump,
    Notation,
    Point,
    Sides,
    Target,
    all_breakpoints,
    read_target,
)
from rnnir.ir.targets.piecewise import PiecewisePolynomial
from rnnir.ir.targets.polynomial import MAX_DEGREE, Polynomial, as_polynomial

T = TypeVar("T")

_MOST_TERMS = 1024
_BITS = 1024


class Feed(NamedTuple):
    """A variable's name or the number of an earlier step, and the limits that it is clipped to."""

    source: str | int
    limits: Interval | None = None


class Step(NamedTuple):
    """A target of any other kind, whose variables `$0`, `$1` and so on take the feeds in turn."""

    target: Target
    feeds: tuple[Feed, ...]


@dataclass(frozen=True, repr=False)
class Composition(Target):
    """The value of the last step. Steps are shared, so it grows no faster than its network."""

    keyword = "composition"
    is_expanded = False
    steps: tuple[Step, ...]

    @staticmethod
    def of(outer: Target, values: Mapping[str, Target], limits: Sides) -> Composition:
        """`outer` of these values. Those that `limits` names are first clipped to them."""
        numbers: dict[Step, int] = {}

        def include(target: Target, feeds: Mapping[str, Feed]) -> int:
            """Add the target's steps, with these feeds for its variables. Returns the last."""
            placed: list[int] = []

            def moved(source: str | int, own: Interval | None) -> Feed:
                if isinstance(source, int):
                    return Feed(placed[source], own)
                new, earlier = feeds.get(source, Feed(source))
                return Feed(new, clipped(earlier, own) if earlier and own else earlier or own)

            for inner, old in _steps_of(target):
                step = Step(inner, tuple(moved(*feed) for feed in old))
                placed.append(numbers.setdefault(step, len(numbers)))
            return placed[-1]

        def source(value: Target) -> str | int:
            return value.variables[0] if _is_variable(value) else include(value, {})

        last = include(outer, {x: Feed(source(values[x]), limits.get(x)) for x in outer.variables})
        return Composition(tuple(islice(numbers, last + 1)))

    @cached_property
    def variables(self) -> tuple[str, ...]:
        sources = {feed.source for step in self.steps for feed in step.feeds}
        return tuple(sorted(source for source in sources if isinstance(source, str)))

    @cached_property
    def degree(self) -> int:
        degrees: dict[str | int, int] = {}
        for number, (target, feeds) in enumerate(self.steps):
            inner = max((degrees.get(feed.source, 1) for feed in feeds), default=1)
            degrees[number] = min(target.degree * inner, MAX_DEGREE)
        return degrees[len(self.steps) - 1]

    @cached_property
    def breakpoints(self) -> tuple[Q, ...]:
        """Those of the steps that read a linear function of its one variable."""
        ends: set[Q] = set()
        for argument, pieces in self.inner_pieces if len(self.variables) == 1 else ():
            if (line := as_polynomial(argument)) and line.degree == 1:
                offset, scale = line.dense()
                ends.update((x - offset) / scale for x in pieces.breakpoints)
        return tuple(sorted(ends))

    @cached_property
    def discontinuities(self) -> tuple[Jump, ...]:
        return tuple(
            jump._replace(argument=argument, height=ENDLESS)
            for argument, pieces in self.inner_pieces
            for jump in pieces.discontinuities
        )

    @cached_property
    def inner_pieces(self) -> tuple[tuple[Target, Target], ...]:
        """An argument that is linear in the variables is given as a polynomial."""
        linear: dict[str | int, Target] = {x: Polynomial.variable(x) for x in self.variables}
        pairs = []
        for number, (target, feeds) in enumerate(self.steps):
            if target.breakpoints:
                source = feeds[0].source
                pairs.append(
                    (linear.get(source) or Composition(self.steps[: int(source) + 1]), target)
                )
            elif target.degree <= 1 and all(source in linear and not to for source, to in feeds):
                linear[number] = substituted(target, _named(linear[source] for source, _ in feeds))
        return tuple(pairs)

    @cached_property
    def denominators(self) -> tuple[Target, ...]:
        """Those of the steps that are fed polynomials, written in the variables."""
        if not any(step.target.denominators for step in self.steps):
            return ()
        known: dict[str | int, Target] = {x: Polynomial.variable(x) for x in self.variables}
        found: list[Target | None] = []
        for number, (target, feeds) in enumerate(self.steps):
            if all(source in known for source, _ in feeds):
                fed = _named(known[source] for source, _ in feeds)
                found += (_expanded(q, fed) for q in target.denominators)
                if value := _expanded(target, fed):
                    known[number] = value
        return tuple(q for q in found if q)

    def value_at(self, point: Point) -> Q:
        """Each step's value is cut to 1,024 bits, since its length multiplies by each degree."""
        values: dict[str | int, Q] = dict(point.items())
        for number, (target, feeds) in enumerate(self.steps):
            fed = (min(max(values[s], to.lo), to.hi) if to else values[s] for s, to in feeds)
            values[number] = widened(Interval.point(target.value_at(_named(fed))), _BITS).lo
        return values[len(self.steps) - 1]

    def range_on(self, box: Sides) -> Interval | None:
        fed = self._fed_last(box)
        return None if fed is None else self.steps[-1].target.range_on(fed)

    def surely_within(self, box: Sides, span: Interval) -> bool:
        fed = self._fed_last(box)
        return fed is not None and bool(self.steps[-1].target.stays_within(fed, span))

    def rename(self, names: Mapping[str, str]) -> Composition:
        return Composition.of(self, {x: Polynomial.variable(names[x]) for x in self.variables}, {})

    def verify(self, box: Mapping[str, Interval | None]) -> None:
        super().verify(box)
        for number, (target, feeds) in enumerate(self.steps):
            if any(
                (isinstance(s, int) and s >= number) or (to and to.radius < 0) for s, to in feeds
            ):
                raise InputError(f"step {number} of a target has an impossible feed")
            ends = target.breakpoints
            target.verify(_named([Interval(ends[0], ends[-1]) if ends else None] * len(feeds)))

    def clauses(self, notation: Notation) -> Iterator[Clause]:
        """The last step, and then the others, each of which defines an auxiliary variable."""
        letter = "u"
        while any(notation.variable(x).startswith(letter) for x in self.variables):
            letter += "u"

        def spelled(source: str | int, limits: Interval | None = None) -> str:
            if isinstance(source, str):
                name = notation.variable(source)
            else:
                name = letter + notation.lowered.format(source + 1)
            if not limits:
                return name
            ends = ", ".join(map(notation.number, (limits.lo, limits.hi)))
            return f"{notation.function.format('clip')}({name}, {ends})"

        for number, (target, feeds) in reversed([*enumerate(self.steps)]):
            names = _named(spelled(*feed) for feed in feeds)
            defines = spelled(number) if number < len(self.steps) - 1 else ""
            for formula, on, _ in target.clauses(notation._replace(variable=names.__getitem__)):
                yield Clause(formula, on and f"{names['$0']} {notation.within} {on}", defines)

    def lines(self) -> Iterator[str]:
        yield f"composition {len(self.steps)}"
        for target, feeds in self.steps:
            fed = (f" {s}" + (f" in {write_interval(to)}" if to else "") for s, to in feeds)
            yield f"step{';'.join(fed)}"
            yield from target.lines()

    @classmethod
    def read(cls, rest: str, lines: Iterator[str]) -> Composition:
        steps = []
        for _ in range(int(*read_form("([1-9][0-9]{0,8})", rest, "composition STEPS"))):
            (listed,) = read_form("step(?: (.+))?", next(lines, ""), "step FEED; FEED")
            feeds = tuple(map(_read_feed, listed.split("; ") if listed else ()))
            if (line := next(lines, "")).startswith(cls.keyword):
                raise InputError("a step cannot be a composition itself")
            steps.append(Step(read_target(line, lines), feeds))
        return cls(tuple(steps))

    def _fed_last(self, box: Sides) -> Sides | None:
        """Enclosures of what the last step is fed."""
        ranges: dict[str | int, Interval] = dict(box.items())
        for number, (target, feeds) in enumerate(self.steps):
            fed = _named(clipped(ranges[s], to) if to else ranges[s] for s, to in feeds)
            if number < len(self.steps) - 1:
                if (enclosure := target.range_on(fed)) is None:
                    return None
                ranges[number] = widened(enclosure, _BITS // 8)
        return fed


def substituted(outer: Target, values: Mapping[str, Target], limits: Sides | None = None) -> Target:
    """`outer` of these values: as a polynomial or pieces where that is short, else by its steps.

    The values are known to stay within the `limits`, which sharpens the range of a composition.
    """
    used = {name: values[name] for name in outer.variables}
    if _is_variable(outer):
        return used[outer.variables[0]]
    # In its gap a jump is a ramp. Its square dips there, even if the squares of its sides meet.
    gap = max((jump.gap for value in used.values() for jump in value.discontinuities), default=ZERO)
    if (ends := all_breakpoints(used.values())) and (outer.degree <= 1 or not gap):
        names = {name for value in used.values() for name in value.variables}
        parts = ({name: value.piece_at(x) for name, value in used.items()} for x in ends[:-1])
        attempts = takewhile(bool, (_expanded(outer, part) for part in parts))
        pieces = [piece for piece in attempts if piece]
        if len(names) == 1 and len(pieces) == len(ends) - 1:
            return PiecewisePolynomial(names.pop(), tuple(ends), tuple(pieces), gap)
    return _expanded(outer, used) or Composition.of(outer, used, limits or {})


def _expanded(outer: Target, values: Mapping[str, Target]) -> Polynomial | None:
    """None unless all are polynomials, and the result is short."""
    known = {name: p for name, value in values.items() if (p := as_polynomial(value))}
    if not (polynomial := as_polynomial(outer)) or len(known) < len(values):
        return None
    degree = outer.degree * max((value.degree for value in known.values()), default=0)
    if outer.degree > 1 and any(len(value.terms) > 1 for value in known.values()):
        variables = {name for value in known.values() for name in value.variables}
        if math.comb(degree + len(variables), degree) > _MOST_TERMS:
            return None
    return polynomial.substitute(known) if degree <= MAX_DEGREE else None


def _is_variable(target: Target) -> bool:
    return any(target == Polynomial.variable(name) for name in target.variables[:1])


def _steps_of(target: Target) -> Sequence[Step]:
    if isinstance(target, Composition):
        return target.steps
    names = {name: input_name(index) for index, name in enumerate(target.variables)}
    return [Step(target.rename(names), tuple(map(Feed, names)))]


def _named(values: Iterable[T]) -> dict[str, T]:
    return {input_name(index): value for index, value in enumerate(values)}


def _read_feed(text: str) -> Feed:
    pattern = rf"(?:(\$[0-9]+)|([0-9]{{1,9}}))(?: in {INTERVAL})?"
    name, number, lo, hi = read_form(pattern, text, "$INPUT or STEP in [LO, HI]")
    return Feed(name or int(number), Interval(read_rational(lo), read_rational(hi)) if lo else None)
