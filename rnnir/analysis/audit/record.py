"""The record that an audit gives, for either family of networks."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

from rnnir.ir import PassRecord
from rnnir.support.text_tables import Sheet, Tabular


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
class Audit(Tabular):
    """A network's sizes against its bounds. A pass's `before` and `after` count neurons."""

    measure: ClassVar[str]
    """What the bounds limit."""
    nonzeros: int
    passes: tuple[PassRecord, ...]
    bounds: tuple[Bound, ...]
    note: str | None
    """Why a bound is left out."""

    @property
    def holds(self) -> bool:
        return all(bound.holds for bound in self.bounds)

    def to_dict(self) -> dict[str, Any]:
        return {
            **{key: dict(v) if isinstance(v, dict) else v for key, v in vars(self).items()},
            "passes": [{"name": p.name, "before": p.before, "after": p.after} for p in self.passes],
            "bounds": [bound.to_dict() for bound in self.bounds],
        }

    @abstractmethod
    def _sizes(self) -> Sequence[str | Sheet]:
        """The lines and tables that come before the bounds."""

    def remarks(self) -> list[str]:
        """The sentences that come after the bounds."""
        return [self.note] if self.note else []

    def sections(self) -> list[str | Sheet]:
        rows = [(bound.name, bound.limit, bound.size, bound.verdict) for bound in self.bounds]
        bounds = [Sheet(["bound", "limit", self.measure, ""], rows)] if rows else []
        return [*self._sizes(), *bounds, *self.remarks()]
