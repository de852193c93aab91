"""Every strategy's size, steps and errors for one problem, beside the bounds on the size."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from rnnir.analysis import describing
from rnnir.analysis.lowered import Lowered, error_bound
from rnnir.analysis.proving import in_brief, quick_certificate
from rnnir.analysis.trade_off import Curve
from rnnir.support.text_tables import Sheet, Tabular


@dataclass(frozen=True)
class StrategyFigures:
    """One strategy's network at its default steps. If it has none, the note says why.

    `certified` is None where there is no proof. The note then says why, and it names any gap.
    """

    strategy: str
    hidden_size: int | None = None
    nonzeros: int | None = None
    largest_weight: float | None = None
    steps: int | None = None
    error_bound: float | None = None
    rounding_floor: float | None = None
    certified: float | None = None
    note: str | None = None
    accurate: bool = False

    @staticmethod
    def of(strategy: str, net: Lowered) -> "StrategyFigures":
        graph, steps, accurate = net.graph, net.useful_steps, not net.refusal
        notes = describing.caveats(graph)
        if net.refusal:
            notes.append(f"Its answers are refused: {net.refusal.partition('. ')[0]}.")
        sizes = len(graph.neurons), describing.nonzeros(graph), describing.largest_weight(graph)
        proof = quick_certificate(net)
        if not proof or proof.left_out:
            notes.append(f"Certified bound: {in_brief(proof)}.")
        errors = error_bound(graph, steps), net.floor, proof.bound if proof else None
        return StrategyFigures(strategy, *sizes, steps, *errors, " ".join(notes) or None, accurate)

    def cells(self) -> list[str]:
        if self.error_bound is None:
            return [self.strategy, *"-------"]
        counts = f"{self.hidden_size:,}", f"{self.nonzeros:,}", f"{self.steps:,}"
        errors = describing.rounded_up(self.error_bound), f"{self.rounding_floor:.2g}"
        certified = "-" if self.certified is None else describing.rounded_up(self.certified)
        return [self.strategy, *counts, f"{self.largest_weight:.3g}", *errors, certified]

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "accurate"}


@dataclass(frozen=True, repr=False)
class Comparison(Tabular):
    """The bounds are on the number of neurons, and are None where they do not apply."""

    lower_bound: int | None
    upper_bound: int | None
    dtype: str
    strategies: Sequence[StrategyFigures]
    curves: Callable[[], Mapping[str, Curve]] = field(compare=False)
    """Builds each strategy for a range of tolerances, which only a plot needs."""

    def sections(self) -> list[str | Sheet]:
        sizes = ["neurons", "non-zeros", "steps", "max weight"]
        headings = ["strategy", *sizes, "theorem", "sampled", "certified"]
        rows = [entry.cells() for entry in self.strategies]
        bounds = {"lower bound": self.lower_bound, "the paper's 80N+11": self.upper_bound}
        rows += [[name, f"{size:,}", *[""] * 6] for name, size in bounds.items() if size]
        legend = (
            "The last three are errors against the source. The theorem is the construction's error "
            "bound, in exact arithmetic, from that step on. The rounding floor is sampled, in "
            f"{self.dtype}. The certified bound is proved from the weights, at that step, with the "
            "rounding included."
        )
        noted = ((entry.strategy, entry.note) for entry in self.strategies if entry.note)
        notes = [f"{name}: {note.removeprefix(f'the {name} strategy ')}" for name, note in noted]
        return [Sheet(headings, rows), legend, *notes]

    def to_dict(self) -> dict[str, Any]:
        entries = [entry.to_dict() for entry in self.strategies]
        return {"lower_bound": self.lower_bound, "strategies": entries}

    def __repr__(self) -> str:
        return str(self)
