"""The network as rows of exact numbers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from propcache.api import cached_property
from scipy import sparse

from rnnir.certifier.identities.spans import Span
from rnnir.ir import Affine, Graph, verify
from rnnir.ir.number_types import NumberType
from rnnir.ir.rational import ONE, ZERO, Q
from rnnir.ir.reachability import reachable

Key = TypeVar("Key")

Row = Mapping[int, Q]
"""The nonzero weights, by source and in rising order."""
Box = Sequence[Span]
"""An interval for each source."""


@dataclass(frozen=True, eq=False)
class System:
    """Rows read *sources*: first the neurons, then the constant 1, and then the inputs."""

    names: Sequence[str]
    rows: Sequence[Row]
    outputs: Sequence[Row]
    inputs: int
    number: NumberType | None
    """None stands for exact arithmetic."""

    @staticmethod
    def of_arrays(arrays: Mapping[str, Any], names: Sequence[str], number: NumberType) -> System:
        """The five arrays, as they are exported."""

        def rows(*blocks: Any) -> list[Row]:
            matrix = sparse.hstack([sparse.csr_array(block) for block in blocks], format="lil")
            pairs = zip(matrix.rows, matrix.data, strict=True)
            return [{j: Q(float(w)) for j, w in zip(*row, strict=True) if w} for row in pairs]

        updates = rows(arrays["A_h"], arrays["b_h"][:, None], arrays["A_x"])
        outputs = rows(arrays["A_o"], arrays["b_o"][:, None])
        return System(names, updates, outputs, arrays["A_x"].shape[1], number)

    @staticmethod
    def of_graph(graph: Graph) -> System:
        """The exact weights."""
        verify(graph)  # a graph that was built by hand may have no meaning, or several
        graph.require_elman("certifying")
        names = [neuron.name for neuron in graph.neurons]
        source = {name: j for j, name in enumerate([*names, None, *graph.input_names])}

        def row(rule: Affine) -> Row:
            weights = {source[ref.name]: Q(w) for ref, w in rule.terms.items()}
            weights[source[None]] = Q(rule.bias)
            return {j: weights[j] for j in sorted(weights) if weights[j]}

        updates = [row(neuron.update) for neuron in graph.neurons]
        return System(names, updates, [*map(row, graph.outputs)], len(graph.inputs), None)

    @property
    def one(self) -> int:
        """The source that is the constant 1."""
        return len(self.rows)

    @cached_property
    def driven(self) -> set[int]:
        """The inputs, and the neurons that they reach."""
        readers: dict[int, list[int]] = {}
        for i, row in enumerate(self.rows):
            for j in row:
                readers.setdefault(j, []).append(i)
        inputs = range(self.one + 1, self.one + 1 + self.inputs)
        return reachable(inputs, lambda j: readers.get(j, ()))

    @cached_property
    def parallel(self) -> dict[int, dict[int, Q]]:
        """`parallel[i][k]` is c if, on the driven sources, row k is c times row i."""
        families: dict[object, dict[int, Q]] = {}
        for i, row in enumerate(self.rows):
            if part := {j: w for j, w in row.items() if j in self.driven}:
                key, lead = direction(part)
                families.setdefault(key, {})[i] = lead
        return {
            i: {k: other / lead for k, other in family.items() if k != i}
            for family in families.values()
            if len(family) <= _LARGEST_FAMILY
            for i, lead in family.items()
        }

    def box(self, neurons: Box) -> list[Span]:
        """The intervals of all sources, once the inputs' pulse is over."""
        return [*neurons, (ONE, ONE), *[(ZERO, ZERO)] * self.inputs]

    def for_output(self, output: int) -> System:
        """Without the neurons that serve only other outputs.

        Those that serve none stay, since a dense product spreads an overflow to every neuron.
        """
        kept = sorted(self._ancestors([*self.outputs[output], *self._unread]))
        others = range(self.one, self.one + 1 + self.inputs)
        source = {old: new for new, old in enumerate([*kept, *others])}
        rows = [self.outputs[output], *(self.rows[i] for i in kept)]
        first, *rest = ({source[j]: w for j, w in row.items()} for row in rows)
        return replace(self, names=[self.names[i] for i in kept], rows=rest, outputs=[first])

    @cached_property
    def _unread(self) -> set[int]:
        return set(range(self.one)) - self._ancestors([j for row in self.outputs for j in row])

    def _ancestors(self, sources: Sequence[int]) -> set[int]:
        found = reachable(sources, lambda j: self.rows[j] if j < self.one else ())
        return {j for j in found if j < self.one}


_LARGEST_FAMILY = 256
"""More parallel rows than this are not compared in pairs, which can only loosen a bound."""


def direction(row: Row) -> tuple[object, Q]:
    """A key that all multiples of the row share, and this one's first weight."""
    lead = next(iter(row.values()))
    return tuple((j, w / lead) for j, w in row.items()), lead


def span_of_row(row: Row, box: Box) -> Span:
    lo = hi = ZERO
    for j, w in row.items():
        least, most = box[j]
        if least or most:
            lo, hi = (lo + w * least, hi + w * most) if w > 0 else (lo + w * most, hi + w * least)
    return lo, hi


def add_to(total: dict[Key, Q], factor: Q, terms: Mapping[Key, Q]) -> dict[Key, Q]:
    """Add factor·terms to a row, a form or a series, in place. What cancels leaves no entry."""
    for key, c in terms.items():
        if value := total[key] + factor * c if key in total else factor * c:
            total[key] = value
        else:
            total.pop(key, None)
    return total


def minus(first: Mapping[Key, Q], second: Mapping[Key, Q], factor: Q = ONE) -> dict[Key, Q]:
    """first - factor·second."""
    return add_to(dict(first), -factor, second)
