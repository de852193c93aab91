"""What a pass did to a graph."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class PassRecord:
    """One run of one pass: the neuron counts around it, and the neurons that went and came.

    `reasons` says why each of `removed` went. A saved file does not keep them.
    """

    name: str
    before: int
    after: int
    removed: tuple[str, ...] = field(default=(), repr=False)
    added: tuple[str, ...] = field(default=(), repr=False)
    reasons: tuple[str, ...] = field(default=(), repr=False, compare=False)
