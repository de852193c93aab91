"""Write a stack as modified cells, and get plain cells (Lemma 3).

A modified cell activates some registers and leaves the rest linear. A plain cell has to activate
every neuron, so a linear register is stored where the activation is a straight line:

    h = σ(z₀ + e·v) ≈ σ(z₀) + σ'(z₀)·e·v    with e·|v| within the reach that σ's row gives
    h = σ(v + C)    = v + C                 if σ passes positive numbers as ReLU does;
                                            C ≥ |v|, or C = 0 if v is never negative

Whoever reads h undoes that. The next layer can remove the σ(z₀) or the C with its bias. A cell that
reads its own past cannot, since the past is 0 at the first token, so it gets one more neuron that
holds a constant and is likewise 0 before the first token (Remark 4).
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from rnnir.ir import Activation, Affine, Block, Graph, Input, Neuron, Q, input_name
from rnnir.ir.activations import ACTIVATIONS
from rnnir.ir.rational import ONE, ZERO, power_of_two_above

CONSTANT = "constant"


def past(register: str) -> Affine:
    """The register in the layer being written, one token earlier."""
    return Affine.read(register, 1)


def future(register: str) -> Affine:
    """The register in the layer being written, one token later. The layer then runs backward."""
    return Affine.read(register, -1)


@dataclass(frozen=True, slots=True)
class _Storage:
    """A neuron whose update is scale·v + shift holds gain·v + rest."""

    scale: Q = ONE
    shift: Q = ZERO
    gain: Q = ONE
    rest: Q = ZERO


_ACTIVATED = _Storage()


class Machine:
    """Named registers, each holding a sequence, and the layers that have rewritten them so far.

    `machine[name]` is a register's value, as an expression over the latest layer. Assigning to it
    costs no layer: the next layer's weights do the work. Every layer carries all the registers
    that have a value, so the width is the most that ever have one together.
    """

    def __init__(self, activation: Activation, inputs: Sequence[Input]) -> None:
        self.activation, self.sigma = activation, ACTIVATIONS[activation]
        self.inputs = [Affine.read(input_name(index), 0) for index in range(len(inputs))]
        self._inputs = tuple(inputs)
        self._values: dict[str, Affine] = {}
        self._storage: dict[str, _Storage] = {}
        self._blocks: list[Block] = []
        self._path, self._count = "stack", 0
        self._constant = ONE if self.sigma.passes_positives else self.sigma.tangent.point
        self._constant_value = ONE if self.sigma.passes_positives else self.sigma.tangent.value

    def declare(self, register: str, bound: Q | int = 1, signed: bool = False) -> None:
        """Promise that |register| ≤ bound from here on.

        If σ passes positive numbers, also promise that it is never negative, unless `signed`.
        """
        limit = power_of_two_above(Q(bound))
        if self.sigma.passes_positives:
            shift = limit if signed else ZERO
            self._storage[register] = _Storage(shift=shift, rest=shift)
        else:
            scale, (point, value, slope) = self.sigma.reach / limit, self.sigma.tangent
            self._storage[register] = _Storage(scale, point, slope * scale, value)

    def __getitem__(self, register: str) -> Affine:
        return self._values[register]

    def __setitem__(self, register: str, value: Affine | Q | int) -> None:
        self._values[register] = Affine.of(value)

    def take(self, register: str) -> Affine:
        """Give a register's value, and free its neuron."""
        return self._values.pop(register)

    def drop(self, *registers: str) -> None:
        for register in registers:
            self._values.pop(register, None)

    def enter(self, path: str) -> None:
        """Name the layers that follow path/layer1, path/layer2 and so on."""
        self._path, self._count = path, 0

    def layer(
        self, kind: str, rules: Mapping[str, Affine | Q | int], activate: Collection[str] = ()
    ) -> None:
        """Add one cell, which rewrites these registers all at once and copies the others."""
        self._count += 1
        block = f"{self._path}/layer{self._count}"
        storage = {
            register: _ACTIVATED if register in activate else linear
            for register, linear in self._storage.items()
            if register in rules or register in self._values
        }
        neurons, needs_constant = [], False
        for register, stored in storage.items():
            if register in rules:
                rule = self._with_own_states(Affine.of(rules[register]), block, storage)
                needs_constant |= any(ref.name == f"{block}/{CONSTANT}" for ref in rule.terms)
            else:
                rule = self._values[register]
            update = Affine.combine([(stored.scale, rule)], stored.shift)
            neurons.append(Neuron(f"{block}/{register}", update))
        for (register, stored), neuron in zip(storage.items(), neurons, strict=True):
            self._values[register] = (Affine.read(neuron.name, 0) - stored.rest) / stored.gain
        if needs_constant:
            neurons.append(Neuron(f"{block}/{CONSTANT}", Affine.of(self._constant)))
        self._blocks.append(Block(block, kind, tuple(neurons), self.activation))

    def finish(self, outputs: Iterable[Affine]) -> Graph:
        return Graph(self._inputs, tuple(self._blocks), tuple(outputs))

    def _with_own_states(self, rule: Affine, block: str, storage: Mapping[str, _Storage]) -> Affine:
        """Put the block's own neurons in the place of each `past` and `future`."""
        values = {}
        for register, delay in rule.terms:
            if delay:
                stored, held = storage[register], Affine.read(f"{block}/{register}", delay)
                if stored.rest:
                    one = Affine.read(f"{block}/{CONSTANT}", delay) / self._constant_value
                    held -= one * stored.rest
                values[register] = held / stored.gain
        return rule.substitute(values)
