"""A single-layer network's size against the paper's bounds, 40·2^L and 80N + 11."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from rnnir.analysis.audit import Audit, Bound
from rnnir.analysis.describing import nonzeros
from rnnir.analysis.measure import targets_of
from rnnir.constructions.paper.powers import HOLD_NEURONS, levels_for
from rnnir.ir import Graph, PassRecord
from rnnir.support.text_tables import table


@dataclass(frozen=True)
class SizeAudit(Audit):
    """`degree` and `levels` are None where the target is not known."""

    measure = "size"
    degree: int | None
    levels: int | None
    strategy: str | None
    hidden_size: int
    neurons_by_kind: dict[str, int]

    @property
    def size_before_passes(self) -> int:
        return self.passes[0].before if self.passes else self.hidden_size

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"size_before_passes": self.size_before_passes}

    def _sizes(self) -> list[RenderableType]:
        facts = [f"{self.strategy} strategy"] if self.strategy else []
        facts += [] if self.degree is None else [f"degree N = {self.degree}, L = {self.levels}"]
        facts += [f"{self.hidden_size} neurons", f"{self.nonzeros} non-zeros"]
        sizes = [("as built", self.size_before_passes, "")]
        sizes += [(p.name, p.after, f"{p.after - p.before:+}") for p in self.passes]
        return [
            Text(", ".join(facts)),
            table(["pass", "neurons", "change"], sizes),
            table(["kind", "neurons"], self.neurons_by_kind.items()),
        ]


def audit_size(graph: Graph, passes: tuple[PassRecord, ...]) -> SizeAudit:
    targets = targets_of(graph)
    degree = max(target.degree for target in targets) if targets else None
    kinds = Counter(block.kind for block in graph.blocks for _ in block.neurons)
    return SizeAudit(
        nonzeros(graph),
        passes,
        *_bounds(graph, degree),
        degree=degree,
        levels=None if degree is None else levels_for(degree),
        strategy=graph.attribute("strategy"),
        hidden_size=len(graph.neurons),
        neurons_by_kind=dict(kinds.most_common()),
    )


def sweep_table(audits: Iterable[SizeAudit]) -> RenderableType:
    def row(entry: SizeAudit) -> list[object]:
        limits = [str(bound.limit) for bound in entry.bounds] or ["", ""]
        verdict = "do not apply" if not entry.bounds else "hold" if entry.holds else "BROKEN"
        sizes = entry.size_before_passes, entry.hidden_size, entry.nonzeros
        return [entry.degree, entry.levels, *sizes, *limits, verdict]

    headings = ["N", "L", "as built", "neurons", "non-zeros", "40*2^L", "80N+11", "bounds"]
    return table(headings, map(row, audits))


def _bounds(graph: Graph, degree: int | None) -> tuple[tuple[Bound, ...], str | None]:
    size, strategy = len(graph.neurons), graph.attribute("strategy")
    if degree is None:
        origin = "a network with no known polynomial" if graph.contract else "imported weights"
        return (), f"The bounds do not apply to {origin}."
    if len(graph.inputs) > 1:
        return (), "The bounds do not apply to several variables."
    if degree < 2:
        return (), "The bounds do not apply below degree 2."
    powers_limit = 40 * 2 ** levels_for(degree)
    if strategy == "powers":
        return (Bound("40*2^L", powers_limit, size),), "80N+11 does not apply to the powers alone."
    if len(graph.outputs) > 1:
        return (), "The bounds do not apply to several outputs."
    powers_size = size - HOLD_NEURONS if strategy == "paper" else size
    return (
        Bound("40*2^L", powers_limit, powers_size),
        Bound("80N+11", 80 * degree + 11, size),
    ), None
