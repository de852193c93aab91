"""What a graph is made of: inputs, and blocks of neurons."""

from dataclasses import dataclass

from rnnir.ir.affine import Affine
from rnnir.ir.rational import Interval

Activation = str
"""A name in the table of activations, or "linear"."""


@dataclass(frozen=True, slots=True)
class Input:
    """One input. Expressions read input i as `$i`; `label` is the user's own text.

    The domain may be given as a pair, such as (0, 1).
    """

    label: str
    domain: Interval | None = None

    def __post_init__(self) -> None:
        if self.domain is not None:
            object.__setattr__(self, "domain", Interval.of(self.domain))


@dataclass(frozen=True, slots=True)
class Neuron:
    """value[t] = activation(update). The name is the block's, a slash, and the role."""

    name: str
    update: Affine

    @property
    def role(self) -> str:
        return self.name.rpartition("/")[2]


@dataclass(frozen=True, slots=True)
class Block:
    """Neurons with one job. `name` is a path such as `level2/mul1/square`."""

    name: str
    kind: str
    neurons: tuple[Neuron, ...]
    activation: Activation = "relu"

    @property
    def runs_backward(self) -> bool:
        return any(ref.delay < 0 for neuron in self.neurons for ref in neuron.update.terms)
