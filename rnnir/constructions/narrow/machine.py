"""Write a stack as modified cells, and get plain cells (Lemma 3).

A modified cell activates some registers and leaves the rest linear. A plain cell has to activate
every neuron, so a linear register is stored where the activation is a straight line:

    tanh      h = tanh(e·v)   ≈ e·v           with e·|v| ≤ 2⁻³⁰
    sigmoid   h = σ(e·v)      ≈ 1/2 + e·v/4   with e·|v| ≤ 2⁻¹⁸
    relu      h = relu(v + C) = v + C         with C ≥ |v|, or C = 0 if v is never negative

Whoever reads h undoes that. The next layer can remove the 1/2 or the C with its bias. A cell that
reads its own past cannot, since the past is 0 at the first token, so it gets one more neuron that
holds a constant and is likewise 0 before the first token (Remark 4).
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from rnnir.ir import Activation, Affine, Block, Graph, Input, Neuron, Q, input_name
from rnnir.ir.rational import ONE, ZERO, power_of_two_above

TANH_REACH = Q(1, 2**30)
SIGMOID_REACH = Q(1, 2**18)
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


_ACTIVATIONSD = _Storage()


class Machine:
    """Named registers, each holding a sequence, and the layers that have rewritten them so far.

    `machine[name]` is a register's value, as an expression over the latest layer. Assigning to it
    costs no layer: the next layer's weights do the work. Every layer carries all the registers
    that have a value, so the width is the most that ever have one together.
    """

    def __init__(self, activation: Activation, inputs: Sequence[Input]) -> None:
        self.activation = activation
        self.inputs = [Affine.read(input_name(index), 0) for index in range(len(inputs))]
        self._inputs = tuple(inputs)
        self._values: dict[str, Affine] = {}
        self._storage: dict[str, _Storage] = {}
        self._blocks: list[Block] = []
        self._path, self._count = "stack", 0

    def declare(self, register: str, bound: Q | int = 1, signed: bool = False) -> None:
        """Promise that |register| ≤ bound from here on.

        With ReLU, also promise that it is never negative, unless it is `signed`.
        """
        limit = power_of_two_above(Q(bound))
        if self.activation == "relu":
            shift = limit if signed else ZERO
            self._storage[register] = _Storage(shift=shift, rest=shift)
        elif self.activation == "tanh":
            scale = TANH_REACH / limit
            self._storage[register] = _Storage(scale=scale, gain=scale)
        else:
            scale = SIGMOID_REACH / limit
            self._storage[register] = _Storage(scale=scale, gain=scale / 4, rest=ONE / 2)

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
            register: _ACTIVATIONSD if register in activate else linear
            for register, linear in self._storage.items()
            if register in rules or register in self._values
        }
        neurons, needs_constant = [], False
        for register, stored in storage.items():
            if register in rules:
                rule = _with_own_states(Affine.of(rules[register]), block, storage, self.activation)
                needs_constant |= any(ref.name == f"{block}/{CONSTANT}" for ref in rule.terms)
            else:
                rule = self._values[register]
            update = Affine.combine([(stored.scale, rule)], stored.shift)
            neurons.append(Neuron(f"{block}/{register}", update))
        for (register, stored), neuron in zip(storage.items(), neurons, strict=True):
            self._values[register] = (Affine.read(neuron.name, 0) - stored.rest) / stored.gain
        if needs_constant:  # relu(1) = 1, or σ(0) = 1/2
            neurons.append(Neuron(f"{block}/{CONSTANT}", Affine.of(int(self.activation == "relu"))))
        self._blocks.append(Block(block, kind, tuple(neurons), self.activation))

    def finish(self, outputs: Iterable[Affine]) -> Graph:
        return Graph(self._inputs, tuple(self._blocks), tuple(outputs))


def _with_own_states(
    rule: Affine, block: str, storage: Mapping[str, _Storage], activation: Activation
) -> Affine:
    """Put the block's own neurons in the place of each `past` and `future`."""
    constant = ONE if activation == "relu" else ONE / 2
    values = {}
    for register, delay in rule.terms:
        if delay:
            stored = storage[register]
            rest = Affine.read(f"{block}/{CONSTANT}", delay) * (stored.rest / constant)
            values[register] = (Affine.read(f"{block}/{register}", delay) - rest) / stored.gain
    return rule.substitute(values)
