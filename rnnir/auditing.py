"""A network's size against the paper's bounds, 40·2^L and 80N + 11."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, overload

from rich.console import Group, RenderableType
from rich.text import Text

from rnnir import progress
from rnnir.compiler import compile
from rnnir.constructions.powers import HOLD_NEURONS, levels_for
from rnnir.frontend.limits import MAX_DEGREE
from rnnir.ir import InputError, PassRecord
from rnnir.ir.errors import require_integer
from rnnir.measure import targets_of
from rnnir.model import Model
from rnnir.network import Network
from rnnir.passes import Selection, checked
from rnnir.tables import as_text, table

if TYPE_CHECKING:
    from rnnir.narrow.audit import NarrowAudit


@dataclass(frozen=True)
class Bound:
    name: str
    limit: int
    size: int

    @property
    def holds(self) -> bool:
        return self.size <= self.limit

    @property
    def verdict(self) -> str:
        return "holds" if self.holds else "BROKEN"

    def to_dict(self) -> dict[str, Any]:
        return {**asdict(self), "holds": self.holds}


@dataclass(frozen=True)
class Audit:
    """The sizes of one network. `degree` and `levels` are None where the target is not known."""

    degree: int | None
    levels: int | None
    strategy: str | None
    hidden_size: int
    nonzeros: int
    passes: tuple[PassRecord, ...]
    bounds: tuple[Bound, ...]
    neurons_by_kind: dict[str, int]
    note: str | None
    """Why a bound is left out."""

    @property
    def holds(self) -> bool:
        return all(bound.holds for bound in self.bounds)

    @property
    def size_before_passes(self) -> int:
        return self.passes[0].before if self.passes else self.hidden_size

    def to_dict(self) -> dict[str, Any]:
        return {
            **vars(self),
            "passes": [{"name": p.name, "before": p.before, "after": p.after} for p in self.passes],
            "bounds": [bound.to_dict() for bound in self.bounds],
            "neurons_by_kind": dict(self.neurons_by_kind),
            "size_before_passes": self.size_before_passes,
        }

    def __rich__(self) -> RenderableType:
        facts = [f"{self.strategy} strategy"] if self.strategy else []
        facts += [] if self.degree is None else [f"degree N = {self.degree}, L = {self.levels}"]
        facts += [f"{self.hidden_size} neurons", f"{self.nonzeros} non-zeros"]
        sizes = [("as built", self.size_before_passes, "")]
        sizes += [(p.name, p.after, f"{p.after - p.before:+}") for p in self.passes]
        parts: list[RenderableType] = [Text(", ".join(facts))]
        parts += ["", table(["pass", "neurons", "change"], sizes)]
        parts += ["", table(["kind", "neurons"], self.neurons_by_kind.items())]
        if self.bounds:
            rows = [(bound.name, bound.limit, bound.size, bound.verdict) for bound in self.bounds]
            parts += ["", table(["bound", "limit", "size", ""], rows)]
        if self.note:
            parts += ["", Text(self.note)]
        return Group(*parts)

    def __str__(self) -> str:
        return as_text(self)


@overload
def audit(net: Network) -> Audit: ...
@overload
def audit(net: Model) -> "Audit | NarrowAudit": ...
def audit(net: Model) -> "Audit | NarrowAudit":
    """The network's sizes and bounds, as a record that prints as a table and has `to_dict()`."""
    if not isinstance(net, Model):
        raise InputError(f"an audit needs a network, not {type(net).__name__}: compile it first")
    if not isinstance(net, Network):
        from rnnir.narrow import NarrowNetwork
        from rnnir.narrow.audit import audit as audit_narrow

        assert isinstance(net, NarrowNetwork)
        return audit_narrow(net)
    targets = targets_of(net.graph)
    degree = max(target.degree for target in targets) if targets else None
    bounds, note = _bounds(net, degree)
    kinds = Counter(block.kind for block in net.graph.blocks for _ in block.neurons)
    return Audit(
        degree=degree,
        levels=None if degree is None else levels_for(degree),
        strategy=net.strategy,
        hidden_size=net.hidden_size,
        nonzeros=net.nonzeros,
        passes=net.pass_records,
        bounds=bounds,
        neurons_by_kind=dict(kinds.most_common()),
        note=note,
    )


def sweep(
    degrees: Iterable[int], strategy: str = "paper", passes: Selection = "default"
) -> list[Audit]:
    """Build and audit 1 + x + … + x^N on [-1, 1] for each degree N."""
    if not isinstance(degrees, Iterable):
        raise InputError(f"a sweep needs a range or a list of degrees, not {degrees!r}")
    listed = [require_integer("a degree of the sweep", n, 0, MAX_DEGREE) for n in degrees]
    passes = checked(passes)
    return [
        audit(compile([1] * (degree + 1), strategy=strategy, passes=passes))
        for degree in progress.track(listed, "sweeping", len(listed))
    ]


def sweep_table(audits: Iterable[Audit]) -> RenderableType:
    def row(entry: Audit) -> list[object]:
        limits = [str(bound.limit) for bound in entry.bounds] or ["", ""]
        verdict = "do not apply" if not entry.bounds else "hold" if entry.holds else "BROKEN"
        sizes = entry.size_before_passes, entry.hidden_size, entry.nonzeros
        return [entry.degree, entry.levels, *sizes, *limits, verdict]

    headings = ["N", "L", "as built", "neurons", "non-zeros", "40*2^L", "80N+11", "bounds"]
    return table(headings, map(row, audits))


def _bounds(net: Network, degree: int | None) -> tuple[tuple[Bound, ...], str | None]:
    size = net.hidden_size
    if degree is None:
        origin = "a network with no known polynomial" if net.graph.contract else "imported weights"
        return (), f"The bounds do not apply to {origin}."
    if len(net.variables) > 1:
        return (), "The bounds do not apply to several variables."
    if degree < 2:
        return (), "The bounds do not apply below degree 2."
    powers_limit = 40 * 2 ** levels_for(degree)
    if net.strategy == "powers":
        return (Bound("40*2^L", powers_limit, size),), "80N+11 does not apply to the powers alone."
    if len(net.graph.outputs) > 1:
        return (), "The bounds do not apply to several outputs."
    powers_size = size - HOLD_NEURONS if net.strategy == "paper" else size
    return (
        Bound("40*2^L", powers_limit, powers_size),
        Bound("80N+11", 80 * degree + 11, size),
    ), None
