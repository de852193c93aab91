"""A single-layer network's size against the paper's bounds and the least possible one."""

import math
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from rnnir.analysis import describing
from rnnir.analysis.audit import rate
from rnnir.analysis.audit.activity import never_fired_and_rank
from rnnir.analysis.audit.exact_runs import try_contract
from rnnir.analysis.audit.record import Audit, Bound
from rnnir.analysis.audit.suspect_points import suspect_points
from rnnir.analysis.lowered import Lowered
from rnnir.analysis.sampling.measure import targets_of
from rnnir.constructions.paper.powers import holding_neurons, levels_for
from rnnir.ir import Graph, InputError, PassRecord
from rnnir.ir.rational import ZERO
from rnnir.ir.targets.polynomial import as_polynomial
from rnnir.support import progress
from rnnir.support.text_tables import Sheet, Tabular


@dataclass(frozen=True)
class SizeAudit(Audit):
    """A figure is None where it does not apply. Those with defaults come from running."""

    measure = "size"
    degree: int | None
    levels: int | None
    strategy: str | None
    hidden_size: int
    largest_weight: float
    neurons_by_kind: dict[str, int]
    lower_bound: int | None
    rate: bool | None
    """Whether the proved error meets Theorem 33's at every step."""
    first_slower_step: int | None
    caveats: list[str]
    contradiction: str | None = None
    checked_to_step: int | None = None
    answering_step: int | None = None
    never_fired: int | None = None
    state_rank: int | None = None

    @property
    def holds(self) -> bool:
        return super().holds and self.contradiction is None

    @property
    def size_before_passes(self) -> int:
        return self.passes[0].before if self.passes else self.hidden_size

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"size_before_passes": self.size_before_passes}

    def _sizes(self) -> list[str | Sheet]:
        facts = [f"{self.strategy} strategy"] if self.strategy else []
        facts += [] if self.degree is None else [f"degree N = {self.degree}, L = {self.levels}"]
        facts += [f"{self.hidden_size} neurons", f"{self.nonzeros} non-zeros"]
        facts += [f"largest weight {self.largest_weight:.3g}"]
        facts += [] if self.answering_step is None else [f"answers at step {self.answering_step}"]
        sizes = [("as built", self.size_before_passes, "")]
        sizes += [(p.name, p.after, f"{p.after - p.before:+}") for p in self.passes]
        return [
            ", ".join(facts),
            Sheet(["pass", "neurons", "change"], sizes),
            Sheet(["kind", "neurons"], self.neurons_by_kind.items()),
        ]

    def remarks(self) -> list[str]:
        lines = super().remarks()
        if self.lower_bound:
            lines.append(
                f"Lower bound: a method for every polynomial of degree {self.degree}, with weights "
                "that vary continuously with the coefficients, needs at least "
                f"{self.lower_bound} neuron{'s' * (self.lower_bound > 1)}."
            )
        if self.rate is not None:
            paper = "the bound of the paper's own network (Theorem 33)"
            lines.append(
                f"Rate: at every step, this network's error bound is within {paper}."
                if self.rate
                else f"Rate: at step {self.first_slower_step}, {paper} first falls below this "
                "network's error bound."
            )
        lines += self.caveats
        if self.never_fired is not None:
            rank = (
                "" if self.state_rank is None else f", and the states have rank {self.state_rank}"
            )
            lines.append(
                f"Sampled: {self.never_fired} of {self.hidden_size} neurons never fired{rank}."
            )
        if self.contradiction:
            lines.append(f"CONTRADICTED: the weights break the contract: {self.contradiction}.")
        elif self.checked_to_step is not None:
            early = self.checked_to_step < (self.answering_step or 0)
            lines.append(
                f"Sampled: exact runs at a few points keep the contract up to step "
                f"{self.checked_to_step}{', where the budget ended before the answer' * early}."
            )
        return lines


class Sweep(Tabular, list[SizeAudit]):
    """A list of audits, which shows as one table."""

    def sections(self) -> list[str | Sheet]:
        def row(entry: SizeAudit) -> list[object]:
            limits = [str(bound.limit) for bound in entry.bounds] or ["", ""]
            verdict = "do not apply" if not entry.bounds else "hold" if entry.holds else "BROKEN"
            sizes = entry.size_before_passes, entry.hidden_size, entry.nonzeros, entry.lower_bound
            return [entry.degree, entry.levels, *sizes, *limits, verdict]

        sizes = ["as built", "neurons", "non-zeros", "lower bound"]
        return [Sheet(["N", "L", *sizes, "40*2^L", "80N+11", "bounds"], [*map(row, self)])]


def lower_bound(degree: int) -> int:
    """m neurons have (m + 1)² free weights, and these must determine N + 1 coefficients."""
    return math.isqrt(degree)


def audit_size(graph: Graph, passes: tuple[PassRecord, ...]) -> SizeAudit:
    """All that can be said without running the network."""
    targets = targets_of(graph)
    has_degree = targets and all(as_polynomial(t.piece_at(ZERO)) for t in targets)
    degree = max(target.degree for target in targets or ()) if has_degree else None
    kinds = Counter(block.kind for block in graph.blocks for _ in block.neurons)
    slower = rate.first_slower_step(graph) if (has_rate := rate.theorem_applies(graph)) else None
    return SizeAudit(
        describing.nonzeros(graph),
        passes,
        *_bounds(graph, degree),
        degree=degree,
        levels=None if degree is None else levels_for(degree),
        strategy=graph.attribute("strategy"),
        hidden_size=len(graph.neurons),
        largest_weight=describing.largest_weight(graph),
        neurons_by_kind=dict(kinds.most_common()),
        lower_bound=None if degree is None or len(graph.inputs) > 1 else lower_bound(degree),
        rate=slower is None if has_rate else None,
        first_slower_step=slower,
        caveats=describing.caveats(graph),
    )


def audit_with_runs(net: Lowered, passes: tuple[PassRecord, ...]) -> SizeAudit:
    record = audit_size(net.graph, passes)
    with progress.task("checking the weights"):
        with suppress(InputError):  # the number type may not hold them, and the sizes still stand
            record = replace(record, answering_step=net.answering_step)
            never_fired, rank = never_fired_and_rank(net)
            record = replace(record, never_fired=never_fired, state_rank=rank)
        if not net.graph.contract:
            return record
        suspects = []
        with suppress(InputError):
            suspects = suspect_points(net)
        runs = try_contract(net.graph, 4 * (record.answering_step or 0) + 64, suspects)
    return replace(record, contradiction=runs.contradiction, checked_to_step=runs.last_step)


def _bounds(graph: Graph, degree: int | None) -> tuple[tuple[Bound, ...], str | None]:
    size, strategy = len(graph.neurons), graph.attribute("strategy")
    written = [target for target in targets_of(graph) or () if target.is_expanded]
    if others := [target for target in written if not as_polynomial(target)]:
        return (), f"The paper's size bounds do not apply to {others[0].keyword}s."
    if degree is None:
        origin = "a network with no known polynomial" if graph.contract else "imported weights"
        return (), f"The paper's size bounds do not apply to {origin}."
    if len(graph.inputs) > 1:
        return (), "The paper's size bounds do not apply to several variables."
    if degree < 2:
        return (), "The paper's size bounds do not apply below degree 2."
    powers_limit = 40 * 2 ** levels_for(degree)
    if strategy == "powers":
        return (Bound("40*2^L", powers_limit, size),), "80N+11 does not apply to the powers alone."
    if len(graph.outputs) > 1:
        return (), "The paper's size bounds do not apply to several outputs."
    return (
        Bound("40*2^L", powers_limit, size - holding_neurons(graph)),
        Bound("80N+11", 80 * degree + 11, size),
    ), None
