"""An expression as it was typed, brackets and all. A strategy may follow it to save neurons."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

from rnnir.ir.rational import ZERO, Q

T = TypeVar("T")


class Operation(NamedTuple):
    """It takes the latest `arity` results, and leaves its own."""

    kind: Literal["number", "variable", "sum", "product", "power"]
    arity: int = 0
    value: Q = ZERO  # of a number, or of a power's exponent: a whole number, but not 0
    name: str = ""  # of a variable


@dataclass(frozen=True)
class Formula:
    """Operations in postfix order, so that any depth needs no recursion."""

    operations: tuple[Operation, ...]

    def fold(self, combine: Callable[[Operation, list[T]], T]) -> T:
        """Combine each operation with the results of its operands."""
        results: list[T] = []
        for operation in self.operations:
            first = len(results) - operation.arity
            results[first:] = [combine(operation, results[first:])]
        return results[0]

    def rename(self, names: Mapping[str, str]) -> Formula:
        """Give the variables other names. One that gets no name is set to 0."""

        def renamed(step: Operation) -> Operation:
            if step.kind != "variable":
                return step
            return (
                step._replace(name=names[step.name]) if step.name in names else Operation("number")
            )

        return Formula(tuple(map(renamed, self.operations)))
