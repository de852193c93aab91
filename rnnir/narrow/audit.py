"""A deep narrow network's width against the paper's bound for its cell, activation and norm."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from rnnir.auditing import Bound
from rnnir.ir import PassRecord
from rnnir.narrow.network import NarrowNetwork
from rnnir.tables import as_text, table

_GATED = {"lstm": "Corollary 16", "gru": "Corollary 17"}


@dataclass(frozen=True)
class NarrowAudit:
    """The sizes of one stack. A pass's `before` and `after` count neurons."""

    cell: str
    activation: str
    norm: str | None
    method: str | None
    output: str | None
    dx: int
    dy: int
    length: int
    width: int
    depth: int
    neurons: int
    nonzeros: int
    sampled_error: float | None
    passes: tuple[PassRecord, ...]
    bounds: tuple[Bound, ...]
    layers_by_kind: dict[str, int]
    note: str | None
    """Why a bound is left out."""

    @property
    def holds(self) -> bool:
        return all(bound.holds for bound in self.bounds)

    def to_dict(self) -> dict[str, Any]:
        return {
            **vars(self),
            "passes": [{"name": p.name, "before": p.before, "after": p.after} for p in self.passes],
            "bounds": [bound.to_dict() for bound in self.bounds],
            "layers_by_kind": dict(self.layers_by_kind),
        }

    def __rich__(self) -> RenderableType:
        method = f" by {self.method}" if self.method else ""
        lines = [
            f"{self.activation} {self.cell.upper()}{method}, {self.output} output, "
            f"dx = {self.dx}, dy = {self.dy}, length {self.length}",
            f"width {self.width}, depth {self.depth:,}, {self.nonzeros:,} non-zeros",
        ]
        if self.sampled_error is not None:
            norm = "sup" if self.norm == "sup" else f"L^{self.norm}"
            lines.append(f"sampled {norm} error {self.sampled_error:.3g}")
        parts: list[RenderableType] = [Text("\n".join(lines))]
        if self.passes:
            sizes = [(p.name, p.before, p.after) for p in self.passes]
            parts += ["", table(["pass", "neurons before", "after"], sizes)]
        parts += ["", table(["kind", "layers"], self.layers_by_kind.items())]
        if self.bounds:
            rows = [(bound.name, bound.limit, bound.size, bound.verdict) for bound in self.bounds]
            parts += ["", table(["bound", "limit", "width", ""], rows)]
        if self.note:
            parts += ["", Text(self.note)]
        return Group(*parts)

    def __str__(self) -> str:
        return as_text(self)


def audit(net: NarrowNetwork) -> NarrowAudit:
    graph = net.graph
    bounds, note = _bounds(net)
    return NarrowAudit(
        cell=net.cell,
        activation=net.activation,
        norm=graph.attribute("norm"),
        method=graph.attribute("method"),
        output=graph.attribute("output"),
        dx=net.dx,
        dy=net.dy,
        length=net.length,
        width=net.width,
        depth=net.depth,
        neurons=len(graph.neurons),
        nonzeros=sum(len(neuron.update.terms) for neuron in graph.neurons),
        sampled_error=net.sampled_error,
        passes=net.pass_records,
        bounds=bounds,
        layers_by_kind=dict(Counter(block.kind for block in graph.blocks).most_common()),
        note=note,
    )


def _bounds(net: NarrowNetwork) -> tuple[tuple[Bound, ...], str | None]:
    def bound(source: str, formula: str, limit: int) -> tuple[Bound]:
        return (Bound(f"{_GATED.get(net.cell, source)}: {formula}", limit, net.width),)

    norm, method, output = map(net.graph.attribute, ("norm", "method", "output"))
    both_ways = net.cell == "brnn"
    if norm is None:
        return (), "The bounds do not apply to a stack that names no norm."
    if norm != "sup":
        extra = int(net.activation != "relu")
        formula = "max(dx+1, dy)" + "+1" * extra
        limit = max(net.dx + 1, net.dy) + extra
        return bound("Theorem 23" if both_ways else "Theorem 15", formula, limit), None
    if output == "vector" and method in ("borrowed", "linear-sum") and net.cell not in _GATED:
        extra = 1 + (net.activation != "tanh")
        return bound("Theorem 9", f"dx+dy+{extra}", net.dx + net.dy + extra), None
    extra = 3 + (net.activation == "sigmoid")
    source = "Theorem 22" if both_ways else "Theorem 5"
    note = None
    if output == "vector" and net.cell not in _GATED:
        note = "Theorem 9's tighter bound for vectors needs the method borrowed or linear-sum."
    return bound(source, f"dx+dy+{extra}", net.dx + net.dy + extra), note
