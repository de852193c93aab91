"""What a construction promises, in exact arithmetic, for one input pulse inside the domain."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field

from rnnir.ir.affine import Affine
from rnnir.ir.error_law import ErrorLaw, next_tick
from rnnir.ir.errors import InputError, RoundingError
from rnnir.ir.ranges import affine_range, if_bounded
from rnnir.ir.rational import ZERO, Interval, Q, float_above, show, to_exact
from rnnir.ir.targets.base import Target

Box = Sequence[Interval | None]
"""One interval for each input; None where any value is allowed."""

_LONGEST_SEARCH = 2**40


def peak(*bounds: Q | None) -> Q | None:
    """The largest of these bounds, where None stands for no bound."""
    known = [bound for bound in bounds if bound is not None]
    return max(known) if len(known) == len(bounds) else None


@dataclass(frozen=True, slots=True)
class Promise:
    """What holds for one output.

    At every step the output lies in `carried` + `span`, where `carried` is a linear form in the
    inputs. It is zero except for Lemma 22's identity, whose domain need not be bounded.

    The output tends to a function with this Lipschitz constant in the maximum norm, as fast as
    `error` says. `error` is None for an output with no limit, such as a clock's. `target` is that
    function, with the inputs' names as variables, or None where the contract does not say.
    """

    span: Interval
    error: ErrorLaw | None
    lipschitz: Q
    target: Target | None
    carried: Affine = field(default_factory=Affine)

    def __post_init__(self) -> None:  # a construction of one's own may give a pair and a float
        object.__setattr__(self, "span", Interval.of(self.span))
        object.__setattr__(self, "lipschitz", to_exact(self.lipschitz))

    def range_on(self, box: Box) -> Interval | None:
        """Where the output lies for inputs in the box, or None if that is unbounded."""
        carried = affine_range(self.carried, lambda ref: box[int(ref.name[1:])])
        return if_bounded(self.span + carried)


@dataclass(frozen=True, slots=True)
class Contract:
    """One promise for each output. No neuron ever exceeds max(state, gain·‖input‖∞).

    `state` is None where some neuron grows without bound, as a counter of steps does.
    The domain stands with the graph's inputs, since a graph without a contract may have one too.
    """

    promises: tuple[Promise, ...]
    state: Q | None
    gain: Q = ZERO

    @property
    def laws(self) -> list[ErrorLaw]:
        laws = [promise.error for promise in self.promises if promise.error is not None]
        if len(laws) < len(self.promises):
            raise InputError("this network has no error bound: an output tends to no limit")
        return laws

    @property
    def ticks_only(self) -> bool:
        return any(law.ticks_only for law in self.laws)

    @property
    def residual(self) -> Q:
        """What the proved bound never gets below. Most networks have none."""
        return max((p.error.residual for p in self.promises if p.error), default=ZERO)

    def require_above_residual(self, tolerance: Q) -> None:
        if self.residual and tolerance <= self.residual:
            raise RoundingError(
                f"the tolerance {show(tolerance)} is below this network's residual of "
                f"{float_above(self.residual):.2g}, which its proved bound never gets under. "
                "Compile it for that tolerance, or choose a strategy that has no residual"
            )

    def state_on(self, box: Sequence[Interval]) -> Q | None:
        return peak(self.state, *(self.gain * interval.magnitude for interval in box))

    def error_bound(self, t: int, box: Box) -> Q | None:
        """The largest error of any output from step t on, or None if it is unbounded.

        Where the law says nothing, the output and its limit still lie in the same range.
        """
        bound = ZERO
        for promise, law in zip(self.promises, self.laws, strict=True):
            by_law = None if law.ticks_only and t != next_tick(t) else law(t)
            by_range = 2 * span.radius if (span := promise.range_on(box)) else None
            known = [candidate for candidate in (by_law, by_range) if candidate is not None]
            if not known:
                return None
            bound = max(bound, min(known))
        return bound

    def steps_for(self, tolerance: Q, box: Box) -> int:
        """The first step at which `error_bound` meets the tolerance."""
        self.require_above_residual(tolerance)
        readable = next_tick if self.ticks_only else int

        def met(t: int) -> bool:
            bound = self.error_bound(readable(t), box)
            return bound is not None and bound <= tolerance

        limit = 1
        while not met(limit):
            limit *= 2
            if limit > _LONGEST_SEARCH:
                raise InputError(f"no proved bound reaches the tolerance {show(tolerance)}")
        return readable(bisect_left(range(limit), True, key=met))
