"""The one interface for what an output tends to.

A new kind of target is one file in this folder, with a subclass of `Target`. Nothing lists the
kinds: the parser finds each by the keyword that starts its text. A kind that equals a polynomial, a
quotient or an elementary function says so in its own file, with `parts_of` or `function_of`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import ClassVar, NamedTuple, Self

from rnnir.ir.errors import InputError
from rnnir.ir.rational import Interval, Q, show

Point = Mapping[str, Q]
Sides = Mapping[str, Interval]
"""A box: an interval for each variable."""

_MOST_BOXES = 256


class Notation(NamedTuple):
    """How to spell the parts of a formula. The defaults are for people, and LaTeX has its own."""

    number: Callable[[Q], str] = show
    variable: Callable[[str], str] = str
    function: str = "{}"
    raised: str = "^{}"
    lowered: str = "{}"
    times: str = "*"
    within: str = "in"


class Clause(NamedTuple):
    """One formula of a target: for its value, or for the auxiliary variable that it `defines`."""

    formula: str
    on: str = ""
    defines: str = ""


class Jump(NamedTuple):
    """The target jumps where `argument` reaches `at`. Its bound leaves out the `gap` below that.

    Where the gap is 0, the bound covers the jump too.
    """

    argument: Target
    at: Q
    gap: Q
    height: Q
    """How far it jumps, or ENDLESS where that is not known."""


class Target(ABC):
    """An immutable function of named variables. The defaults describe one with a single piece."""

    __slots__ = ()
    keyword: ClassVar[str]
    """The first word of its IR text."""
    is_expanded: ClassVar[bool] = True
    """Whether it is written out in coefficients, so that `net.polynomial` shows it."""

    @property
    @abstractmethod
    def variables(self) -> tuple[str, ...]:
        """In sorted order."""

    @property
    @abstractmethod
    def degree(self) -> int:
        """It turns no more sharply than a polynomial of about this degree. Sampling goes by it."""

    @abstractmethod
    def value_at(self, point: Point) -> Q:
        """The yardstick for a network's error. It is exact, unless the kind says otherwise."""

    @abstractmethod
    def range_on(self, box: Sides) -> Interval | None:
        """An interval that is proved to hold every value on the box, or None if none is found."""

    @abstractmethod
    def rename(self, names: Mapping[str, str]) -> Self:
        """Give every variable another name. The new names must be distinct."""

    @abstractmethod
    def clauses(self, notation: Notation) -> Iterator[Clause]:
        """Its formulas, for people or for LaTeX."""

    @abstractmethod
    def lines(self) -> Iterator[str]:
        """Its IR text."""

    @classmethod
    @abstractmethod
    def read(cls, rest: str, lines: Iterator[str]) -> Self:
        """From what follows the keyword on its first line, and as many more lines as it needs."""

    @property
    def breakpoints(self) -> tuple[Q, ...]:
        """In one variable: the known ends of its pieces, in rising order."""
        return ()

    @property
    def discontinuities(self) -> tuple[Jump, ...]:
        return ()

    @property
    def inner_pieces(self) -> tuple[tuple[Target, Target], ...]:
        """Each target with pieces that is a part of it, after what that part is applied to."""
        return ()

    @property
    def denominators(self) -> tuple[Target, ...]:
        """Polynomials that it divides by. Where one is small, it may have a narrow peak."""
        return ()

    def piece_at(self, x: Q) -> Target:
        """What it equals from x up to the next breakpoint."""
        return self

    def pieces_on(self, box: Sides) -> Iterator[tuple[Sides, Target]]:
        """Each piece that meets the box, with its part of the box."""
        yield box, self

    def with_gap(self, gap: Q) -> Self:
        """The same function, for a bound that leaves out this much before each jump."""
        return self

    def verify(self, box: Mapping[str, Interval | None]) -> None:
        """Raise an InputError unless it can be the target of a graph with these inputs."""
        if not set(self.variables) <= box.keys():
            raise InputError("a target names an unknown input")

    def surely_within(self, box: Sides, span: Interval) -> bool:
        return (enclosure := self.range_on(box)) is not None and span.covers(enclosure)

    def stays_within(self, box: Sides, span: Interval) -> bool | None:
        """Ends included, or None if that is undecided. The box is halved along its longest side."""
        pending = deque([{name: box[name] for name in self.variables}])
        for _ in range(_MOST_BOXES):
            if not self.surely_within(part := pending.popleft(), span):
                if self.value_at({name: side.centre for name, side in part.items()}) not in span:
                    return False
                if not part:
                    return None
                name, side = max(part.items(), key=lambda s: s[1].radius / (box[s[0]].radius or 1))
                halves = Interval(side.lo, side.centre), Interval(side.centre, side.hi)
                pending += (part | {name: half} for half in halves)
            if not pending:
                return True
        return None

    def __str__(self) -> str:
        return "; ".join(
            f"{defines} = " * bool(defines) + formula + f" on {on}" * bool(on)
            for formula, on, defines in self.clauses(Notation())
        )

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self}>"


@cache
def kinds() -> dict[str, type[Target]]:
    """Every kind of target in this folder, by its keyword."""
    for module in iter_modules(import_module(__package__).__path__, f"{__package__}."):
        import_module(module.name)
    return {kind.keyword: kind for kind in Target.__subclasses__()}


def read_target(line: str, lines: Iterator[str]) -> Target:
    """The target whose text starts with this line."""
    word, _, rest = line.partition(" ")
    if word not in kinds():
        raise InputError(f"unexpected {word[:40]!r}")
    return kinds()[word].read(rest, lines)


def all_breakpoints(targets: Iterable[Target]) -> list[Q]:
    return sorted({x for target in targets for x in target.breakpoints})
