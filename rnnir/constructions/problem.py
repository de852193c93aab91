"""What a strategy is asked to build."""

from dataclasses import dataclass

from rnnir.ir import Affine, Input, Interval, Polynomial, Q, input_name
from rnnir.ir.bases import substitute_affine
from rnnir.ir.number_types import NumberType


@dataclass(frozen=True)
class Problem:
    """One target for each output. Their variables are the inputs' names: `$0`, `$1` and so on."""

    targets: tuple[Polynomial, ...]
    labels: tuple[str, ...]
    box: tuple[Interval, ...]
    number: NumberType
    """The number type to tune for."""
    rescale: bool = True

    @property
    def inputs(self) -> list[Input]:
        return [Input(*entry) for entry in zip(self.labels, self.box, strict=True)]

    @property
    def names(self) -> list[str]:
        return [input_name(index) for index in range(len(self.box))]

    @property
    def degree(self) -> int:
        return max(target.degree for target in self.targets)


def on_unit_interval(target: Polynomial, domain: Interval) -> list[Q]:
    """The coefficients in u ∈ [-1, 1], where x = centre + radius·u."""
    return substitute_affine(target.dense(), domain.radius, domain.centre)


def unit_pulse(x: Affine, domain: Interval, first: Affine) -> Affine:
    """u at step 0 and zero afterwards. A bias acts at every step, so the shift rides on `first`."""
    return (x - domain.centre * first) / domain.radius
