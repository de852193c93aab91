"""The fold rule's invariant.

At level n, let h be the state before step start + n, and r = 2^-n. The hint only *defines*

    u_k = (the row of cell k)·h - offset_k,    a_k = scale_k·u_k,
    z = (pos - neg)/r, clamped to [-1, 1],     V = middle + Σ a_k·T_k(z).

The rule shows from the weights that V starts near the target, and that each level barely moves it.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Rational

from rnnir.certifier.identities.fold_reach import MOST_COEFFICIENTS, Reach
from rnnir.certifier.identities.spans import Span
from rnnir.certifier.identities.system import System
from rnnir.certifier.identities.work import NoProof
from rnnir.ir.proof_hint import Folding
from rnnir.ir.rational import ONE, Q, total


@dataclass(frozen=True)
class Roles:
    """A hint that fits a system, with the neurons' indices for their names.

    holders: k, for each neuron whose row is meant to be that of cell k.
    gated: the rows that `neg` can shut, apart from the pair. `keep` is one that holds no u_k.
    """

    start: int
    pos: int
    neg: int
    middle: Q
    scales: Sequence[Q]
    cells: Sequence[int]
    holders: Mapping[int, int]
    gated: Sequence[int]
    keep: int

    @staticmethod
    def of(hint: Folding, system: System) -> Roles:
        index = {name: i for i, name in enumerate(system.names)}
        held = {name: k for k, c in enumerate(hint.coefficients) for name in (c.cell, *c.copies)}
        numbers = [hint.middle, *(c.scale for c in hint.coefficients)]
        if not (
            isinstance(hint.start, int)
            and hint.start >= 1  # so that no level reads the input
            and hint.pos != hint.neg
            and {hint.pos, hint.neg, *held} <= index.keys()
            and all(isinstance(number, Rational) for number in numbers)
            and 0 < len(hint.coefficients) <= MOST_COEFFICIENTS
            and len(held) <= 3 * MOST_COEFFICIENTS  # so that the float margins suffice
        ):
            raise NoProof("the hint does not fit the network")
        pos, neg, (middle, *scales) = index[hint.pos], index[hint.neg], map(Q, numbers)
        cells = [index[c.cell] for c in hint.coefficients]
        holders = {index[name]: k for name, k in held.items()}
        gated = [i for i, w in enumerate(system.rows) if w.get(neg, 0) < 0 and i not in (pos, neg)]
        if (keep := next((i for i in gated if i not in holders), None)) is None:
            raise NoProof("the network has no gate for the fold's sign")
        return Roles(hint.start, pos, neg, middle, scales, cells, holders, gated, keep)

    def steepness(self, sizes: Sequence[Q]) -> Q:
        """A bound on V's slope in z, from the sizes of the u_k. By Markov, |T_k'| ≤ k²."""
        pairs = enumerate(zip(self.scales, sizes, strict=True))
        return total(k * k * abs(scale) * size for k, (scale, size) in pairs)


def offset(k: int, n: int) -> Q:
    return Q(1, 2**n) if k else ONE


@dataclass(frozen=True)
class Level:
    """What holds at level n in every run.

    neurons, reach: where h and u lie.
    top, kappa: pos + neg ≤ top, and if either of the two is positive, the other is at most κ.
    drift: V is within this of its value at level 0.
    settled: so is middle + a_0, within this. None says nothing.
    """

    n: int
    neurons: Sequence[Span]
    reach: Reach
    top: Q
    kappa: Q
    drift: Q
    settled: Q | None
