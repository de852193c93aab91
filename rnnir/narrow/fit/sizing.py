"""How many neurons a fit may have, and what to advise when they are not enough."""

from bisect import bisect_right
from dataclasses import dataclass

from propcache.api import cached_property

from rnnir.constructions.narrow.task import MAX_DEPTH, Task, depth_limit
from rnnir.ir import InputError
from rnnir.ir.errors import require_integer
from rnnir.narrow import copying

MAX_PARAMETERS = 1_600
MAX_NEURONS = 256


@dataclass(frozen=True)
class Sizing:
    """The limits on the neurons of each output time, when this method copies them."""

    task: Task
    method: str

    @cached_property
    def copyable(self) -> int:
        def depth(neurons: int) -> int:
            return copying.depth(self.task, [neurons] * len(self.task.times), self.method)

        return bisect_right(range(1, MAX_DEPTH), depth_limit(copying.widest(self.task)), key=depth)

    @property
    def trainable(self) -> int:
        per_neuron = self.task.length * self.task.dx + 1 + self.task.dy
        return min(MAX_NEURONS, (MAX_PARAMETERS - self.task.dy) // per_neuron)

    @property
    def most(self) -> int:
        return min(self.copyable, self.trainable)

    def sizes(self, neurons: int | None) -> list[int]:
        """The numbers of neurons to try: the one given, or doublings up to the limit."""
        least = 2 if neurons is None else require_integer("neurons", neurons, 1)
        copying.require_room(self.task, [least] * len(self.task.times), self.method)
        if least > self.trainable:
            raise InputError(
                f"the fitter trains at most {MAX_PARAMETERS:,} weights and {MAX_NEURONS} neurons, "
                f"which is {self.trainable} neurons for these shapes: train larger MLPs elsewhere, "
                "and copy them with from_mlps"
            )
        if neurons is not None:
            return [least]
        return sorted({min(2**power, self.most) for power in range(1, self.most.bit_length() + 1)})

    def advice(self, tried: int, chosen: bool) -> str:
        """Why no more than `tried` neurons were trained, and what the user can do."""
        if chosen and tried < self.most:
            return "give more neurons, or leave their number to the fitter"
        length, cure = self.task.length, "loosen tol or shorten the sequence"
        if self.copyable < self.trainable:
            cause = (
                f"at the length {length}, the limit on depth leaves room for {self.most} neurons"
            )
            cure += ', or use method="delay-line"' * (self.method != "delay-line")
        else:
            cause = f"at the length {length}, the fitter trains at most {self.most} neurons"
            cure += ", or train larger MLPs elsewhere and copy them with from_mlps"
        if tried < self.most:
            cause += ", and at its present rate the error would not fall far enough by then"
            if not self.task.sigma.passes_positives:  # whose own neurons would fit worse
                cause += f" (neurons={self.most} tries anyway)"
        return f"{cause}: {cure}"
