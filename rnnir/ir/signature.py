"""The kind of a deep stack: its cell, its activation and the sequences that it reads."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rnnir.ir.activations import ACTIVATIONS, ActivationFunction
from rnnir.ir.errors import InputError, require_choice

if TYPE_CHECKING:
    from rnnir.ir.parts import Block

CELLS = ("rnn", "lstm", "gru", "brnn")
GATED_CELLS = ("lstm", "gru")


@dataclass(frozen=True)
class Signature:
    """What kind of stack this is. With `vector`, only the output at the last token counts."""

    cell: str
    activation: str
    length: int
    vector: bool

    @property
    def sigma(self) -> ActivationFunction:
        return ACTIVATIONS[self.activation]

    @property
    def output(self) -> str:
        return "vector" if self.vector else "sequence"

    def as_text(self) -> dict[str, str]:
        kind = {"cell": self.cell, "activation": self.activation, "output": self.output}
        return {"family": "narrow", "length": str(self.length), **kind}

    @staticmethod
    def taken_from(texts: dict[str, str], layers: Sequence[Block]) -> Signature | None:
        """Remove what `as_text` wrote from these texts, and read it."""
        if texts.get("family") != "narrow":
            return None
        keys = "family", "activation", "cell", "length", "output"
        _, activation, cell, length, output = (texts.pop(key, "") for key in keys)
        require_choice("kind of output", output, ("sequence", "vector"))
        if not re.fullmatch("[0-9]{1,9}", length) or not int(length):
            raise InputError(f"a stack's length must be a positive whole number, not {length!r}")
        activation = layers[0].activation if layers else activation
        return Signature(cell, activation, int(length), output == "vector")
