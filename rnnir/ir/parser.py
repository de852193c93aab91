"""Read the text that `printer` writes."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from rnnir.ir.affine import Affine, Ref, input_name
from rnnir.ir.contract import Contract, Promise
from rnnir.ir.error_law import Decay, Epochs, ErrorLaw, Piece, Steady, Ticks
from rnnir.ir.errors import InputError
from rnnir.ir.fitted import Fitted
from rnnir.ir.graph import Graph
from rnnir.ir.notation import INTERVAL, STRING, read_form, read_rational, read_sum
from rnnir.ir.parts import Block, Input, Neuron
from rnnir.ir.printer import TIMES
from rnnir.ir.rational import ZERO, Interval, Q
from rnnir.ir.targets.base import read_target
from rnnir.ir.verifier import verify

_DELAYS = {time: delay for delay, time in TIMES.items()}
_PIECES: dict[str, Callable[..., Piece]] = {
    "steady": Steady,
    "ticks": Ticks,
    "epochs": Epochs,
    # Formats 1 and 2 had a word for each schedule.
    "from": Steady,
    "delayed": lambda: Steady(1, lag=1),
    "pairs": lambda start: Steady(start, lag=start, stride=2),
    "held": Ticks,
    "composed": lambda: Ticks(only=True),
    "rounds": lambda T, R: Epochs(T, R, R, factor=1, increment=T, pause=2, lag=1),
}


def parse(text: str, first_line: int = 1) -> Graph:
    """The verified graph that the text describes. Blank lines and `#` lines are skipped."""
    reader, number = _Reader(), first_line

    def statements() -> Iterator[str]:
        nonlocal number
        for place, line in enumerate(map(str.strip, text.split("\n")), first_line):
            if line and not line.startswith("#"):
                number = place
                yield line

    for line in (following := statements()):
        try:
            reader.read(line, following)
        except (InputError, json.JSONDecodeError) as error:
            raise InputError(f"line {number}: {error}") from None
    graph = reader.finish()
    verify(graph)
    return graph


@dataclass
class _Reader:
    attributes: dict[str, str] = field(default_factory=dict)
    inputs: list[Input] = field(default_factory=list)
    blocks: list[tuple[Block, list[Neuron]]] = field(default_factory=list)
    outputs: list[Affine] = field(default_factory=list)
    contract: Contract | None = None
    promises: list[Promise] = field(default_factory=list)
    fit: Fitted | None = None
    ended: bool = False

    def read(self, line: str, following: Iterator[str]) -> None:
        """A target may take some of the following lines too."""
        if self.ended:
            raise InputError("text follows `end`")
        word, _, rest = line.partition(" ")
        if rest.startswith("= ") and self.blocks:
            block, neurons = self.blocks[-1]
            neurons.append(Neuron(f"{block.name}/{word}", _affine(rest[2:], block.name)))
        elif word == "attribute":
            key, value = read_form(rf"(\S+) {STRING}", rest, 'attribute KEY "TEXT"')
            self.attributes[key] = json.loads(value)
        elif word == "fit":
            self.fit = Fitted.read(rest)
        elif word == "input":
            name = input_name(len(self.inputs))
            pattern = rf"{re.escape(name)} {STRING}(?: in {INTERVAL})?"
            label, lo, hi = read_form(pattern, rest, f'input {name} "LABEL" in [LO, HI]')
            domain = Interval(read_rational(lo), read_rational(hi)) if lo else None
            self.inputs.append(Input(json.loads(label), domain))
        elif word == "block":
            name, kind, activation = read_form(r"(\S+) (\S+) (\S+)", rest, "block NAME KIND relu")
            self.blocks.append((Block(name, kind, (), activation), []))
        elif word == "output":
            self.outputs.append(_affine(rest))
        elif line == "end":
            self.ended = True
        else:
            self._read_contract(word, rest, following)

    def _read_contract(self, word: str, rest: str, following: Iterator[str]) -> None:
        if word == "contract" and not self.contract:
            state, gain = read_form(r"state (\S+) gain (\S+)", rest, "contract state N gain N")
            bound = None if state == "unbounded" else read_rational(state)
            self.contract = Contract((), bound, read_rational(gain))
        elif word == "promise" and self.contract:
            form = "promise span [LO, HI] lipschitz N"
            lo, hi, slope = map(
                read_rational, read_form(rf"span {INTERVAL} lipschitz (\S+)", rest, form)
            )
            self.promises.append(Promise(Interval(lo, hi), None, slope, None))
        elif word == "carries" and self.promises:
            self.promises[-1] = replace(self.promises[-1], carried=_affine(rest))
        elif word == "error" and self.promises:
            self.promises[-1] = replace(self.promises[-1], error=_law(rest))
        elif self.promises:
            target = read_target(f"{word} {rest}", following)
            self.promises[-1] = replace(self.promises[-1], target=target)
        else:
            raise InputError(f"unexpected {word[:40]!r}")

    def finish(self) -> Graph:
        if not self.ended:
            raise InputError("the text is truncated: it stops before `end`")
        return Graph(
            tuple(self.inputs),
            tuple(replace(block, neurons=tuple(neurons)) for block, neurons in self.blocks),
            tuple(self.outputs),
            replace(self.contract, promises=tuple(self.promises)) if self.contract else None,
            fit=Fitted.taken_from(self.attributes) or self.fit,
        ).with_attributes(**self.attributes)


def _affine(text: str, block: str = "") -> Affine:
    terms: dict[Ref, Q] = {}
    bias = ZERO
    for weight, symbol in read_sum(text):
        if not symbol:
            bias += weight
            continue
        name, bracket, time = symbol.partition("[")
        if bracket + time not in _DELAYS:
            raise InputError(f"expected [t-1], [t] or [t+1] after {name[:40]!r}")
        if block and "/" not in name and not name.startswith("$"):
            name = f"{block}/{name}"
        ref = Ref(name, _DELAYS[bracket + time])
        terms[ref] = terms[ref] + weight if ref in terms else weight
    return Affine(terms, bias)


def _law(text: str) -> ErrorLaw:
    terms, residual = [], ZERO
    for coefficient, symbol in read_sum(text):
        if not symbol or symbol.endswith("residual)"):  # as format 2 wrote a constant
            residual += coefficient
            continue
        base, pieces = read_form(r"decay\((?:([0-9/]+),)?(\S+)\)", symbol, "decay(BASE,PIECE,...)")
        decay = Decay(read_rational(base or "4"), tuple(map(_piece, pieces.split(","))))
        if decay.base <= 1:
            raise InputError(f"a decay needs a base above 1, not {decay.base}")
        terms.append((decay, coefficient))
    return ErrorLaw(tuple(terms), residual)


def _piece(text: str) -> Piece:
    name, numbers = read_form(r"([a-z]+)((?::[0-9]{1,9})*)", text, "PIECE:N:...")
    try:
        return _PIECES[name](*map(int, numbers.split(":")[1:]))
    except (KeyError, TypeError):
        raise InputError(f"{text[:40]!r} is not a piece of a pace") from None
