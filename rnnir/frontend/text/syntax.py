"""The syntax tree that text and sympy expressions share."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from rnnir.frontend.text.spelling import refusal
from rnnir.ir import InputError, Q
from rnnir.ir.rational import ZERO

T = TypeVar("T")
Tree = TypeVar("Tree")
Kind = Literal["number", "variable", "sum", "product", "reciprocal", "power", "call"]


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Node:
    """One operation. A constant such as pi is a call without operands."""

    kind: Kind
    operands: tuple[Node, ...] = ()
    value: Q = ZERO  # of a number
    name: str = ""  # of a variable or a call
    start: int = 0  # the node was written as text[start:end]
    end: int = 0

    @property
    def has_variable(self) -> bool:
        return any(node.kind == "variable" for node in self.walk())

    def fold(self, combine: Callable[[Node, list[T]], T]) -> T:
        return fold(self, lambda node: node.operands, combine)

    def walk(self) -> Iterator[Node]:
        return (node for node, _ in operands_first(self, lambda node: node.operands))


@dataclass(frozen=True)
class Expression:
    root: Node
    variables: tuple[str, ...]
    text: str = ""
    notes: tuple[str, ...] = ()

    def refusal(self, message: str, node: Node) -> InputError:
        return refusal(message, self.text, node.start, node.end)


def operands_first(
    root: Tree, operands: Callable[[Tree], Sequence[Tree]]
) -> Iterator[tuple[Tree, int]]:
    """Each node after its operands, with their number. No recursion, so any depth is safe."""
    pending: list[tuple[Tree, int | None]] = [(root, None)]
    while pending:
        node, count = pending.pop()
        if count is None:
            below = operands(node)
            pending.append((node, len(below)))
            pending.extend((operand, None) for operand in reversed(below))
        else:
            yield node, count


def fold(
    root: Tree, operands: Callable[[Tree], Sequence[Tree]], combine: Callable[[Tree, list[T]], T]
) -> T:
    """Combine each node with the results of its operands, from the leaves to the root."""
    results: list[T] = []
    for node, count in operands_first(root, operands):
        first = len(results) - count
        results[first:] = [combine(node, results[first:])]
    return results[0]
