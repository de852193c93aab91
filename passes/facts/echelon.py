"""Exact Gaussian elimination on sparse rows."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from typing import Generic, TypeVar

from rnnir.ir import Graph, Q
from rnnir.ir.rational import ZERO

Key = TypeVar("Key", bound=Hashable)

_SPARE_BITS = 2048


class NumbersTooLong(Exception):
    """Elimination on dense rows of floats makes numbers that take hours to work with."""


def most_bits(graph: Graph) -> int:
    """How long the numbers may grow in an elimination on this graph's weights."""
    forms = (*(neuron.update for neuron in graph.neurons), *graph.outputs)
    weights = (weight for form in forms for weight in (form.bias, *form.terms.values()))
    return _SPARE_BITS + 4 * max(map(_bits, weights))


class Echelon(Generic[Key]):
    """A reduced basis: each row has 1 at its own pivot, and nothing at any other row's."""

    def __init__(self, choose_pivot: Callable[[dict[Key, Q]], Key], most_bits: int) -> None:
        self.rows: dict[Key, dict[Key, Q]] = {}
        self._choose_pivot, self._most_bits = choose_pivot, most_bits
        self._holders: dict[Key, set[Key]] = defaultdict(set)

    def add(self, row: Mapping[Key, Q]) -> dict[Key, Q]:
        """Take the row into the span. Returns a copy of the new basis row, empty if none is."""
        rest = dict(row)
        for pivot in [key for key in row if key in self.rows]:
            _subtract(rest, rest[pivot], self.rows[pivot])
        if not rest:
            return rest
        pivot = self._choose_pivot(rest)
        new = {key: value / rest[pivot] for key, value in rest.items()}
        if max(map(_bits, new.values())) > self._most_bits:
            raise NumbersTooLong
        changed = [other for other in self._holders.pop(pivot, ()) if pivot in self.rows[other]]
        for other in changed:
            _subtract(self.rows[other], self.rows[other][pivot], new)
        for key in new:
            self._holders[key].update([pivot, *changed])
        self.rows[pivot] = new
        return dict(new)


def _subtract(row: dict[Key, Q], factor: Q, other: Mapping[Key, Q]) -> None:
    for key, value in other.items():
        if difference := row.get(key, ZERO) - factor * value:
            row[key] = difference
        else:
            del row[key]


def _bits(value: Q) -> int:
    return value.numerator.bit_length() + value.denominator.bit_length()
