"""A deep narrow network's width against the paper's bound for its cell, activation and norm."""

from collections import Counter
from dataclasses import dataclass

from rnnir.analysis.audit.record import Audit, Bound
from rnnir.analysis.describing import recorded
from rnnir.ir import Graph, PassRecord
from rnnir.ir.stack import signature_of, stack_width
from rnnir.support.text_tables import Sheet

_GATED = {"lstm": "Corollary 16", "gru": "Corollary 17"}


@dataclass(frozen=True)
class WidthAudit(Audit):
    measure = "width"
    cell: str
    activation: str
    norm: str | None
    method: str | None
    output: str
    dx: int
    dy: int
    length: int
    width: int
    depth: int
    neurons: int
    sampled_error: float | None
    layers_by_kind: dict[str, int]

    def _sizes(self) -> list[str | Sheet]:
        method = f" by {self.method}" if self.method else ""
        lines = [
            f"{self.activation} {self.cell.upper()}{method}, {self.output} output, "
            f"dx = {self.dx}, dy = {self.dy}, length {self.length}",
            f"width {self.width}, depth {self.depth:,}, {self.nonzeros:,} non-zeros",
        ]
        if self.sampled_error is not None:
            norm = "sup" if self.norm == "sup" else f"L^{self.norm}"
            lines.append(f"sampled {norm} error {self.sampled_error:.3g}")
        parts: list[str | Sheet] = ["\n".join(lines)]
        if sizes := [(p.name, p.before, p.after) for p in self.passes]:
            parts.append(Sheet(["pass", "neurons before", "after"], sizes))
        return [*parts, Sheet(["kind", "layers"], list(self.layers_by_kind.items()))]


def audit_width(graph: Graph, passes: tuple[PassRecord, ...]) -> WidthAudit:
    signature = signature_of(graph)
    return WidthAudit(
        sum(len(neuron.update.terms) for neuron in graph.neurons),
        passes,
        *_bounds(graph),
        cell=signature.cell,
        activation=signature.activation,
        norm=graph.attribute("norm"),
        method=graph.attribute("method"),
        output=signature.output,
        dx=len(graph.inputs),
        dy=len(graph.outputs),
        length=signature.length,
        width=stack_width(graph),
        depth=len(graph.blocks),
        neurons=len(graph.neurons),
        sampled_error=recorded(graph, "sampled_error"),
        layers_by_kind=dict(Counter(block.kind for block in graph.blocks).most_common()),
    )


def _bounds(graph: Graph) -> tuple[tuple[Bound, ...], str | None]:
    kind, dx, dy = signature_of(graph), len(graph.inputs), len(graph.outputs)

    def bound(source: str, formula: str, limit: int) -> tuple[Bound]:
        return (Bound(f"{_GATED.get(kind.cell, source)}: {formula}", limit, stack_width(graph)),)

    norm, method, output = map(graph.attribute, ("norm", "method", "output"))
    both_ways = kind.cell == "brnn"
    if norm is None:
        return (), "The bounds do not apply to a stack that names no norm."
    if norm != "sup":
        extra = int(kind.activation != "relu")
        formula = "max(dx+1, dy)" + "+1" * extra
        limit = max(dx + 1, dy) + extra
        return bound("Theorem 23" if both_ways else "Theorem 15", formula, limit), None
    beta = int(kind.sigma.tangent.value != 0)
    alpha = 0 if kind.activation == "relu" else beta
    if output == "vector" and method in ("borrowed", "linear-sum") and kind.cell not in _GATED:
        extra = 1 + beta
        return bound("Theorem 9", f"dx+dy+{extra}", dx + dy + extra), None
    extra = 3 + alpha
    source = "Theorem 22" if both_ways else "Theorem 5"
    note = None
    if output == "vector" and kind.cell not in _GATED:
        note = "Theorem 9's tighter bound for vectors needs the method borrowed or linear-sum."
    return bound(source, f"dx+dy+{extra}", dx + dy + extra), note
