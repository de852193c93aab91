"""Read the text that `printer` writes."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache

from rnnir.ir.affine import Affine, Ref, input_name
from rnnir.ir.contract import Contract, Promise
from rnnir.ir.error_law import Decay, Epochs, ErrorLaw, Piece, Steady, Ticks
from rnnir.ir.errors import InputError
from rnnir.ir.graph import Graph
from rnnir.ir.parts import Block, Input, Neuron
from rnnir.ir.piecewise import PiecewisePolynomial
from rnnir.ir.polynomial import Monomial, Polynomial
from rnnir.ir.printer import TIMES
from rnnir.ir.rational import ONE, ZERO, Interval, Q
from rnnir.ir.verifier import verify

MAX_TARGET_DEGREE = 100_000
"""A contract writes out no target of a higher degree."""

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
_NUMBER = re.compile(r"-?[0-9]+(?:/0*[1-9][0-9]*)?")
_STRING = r'("[^"\\]*(?:\\.[^"\\]*)*")'
_INTERVAL = r"\[([^\s,]+), ?([^\s,]+)\]"


def parse(text: str, first_line: int = 1) -> Graph:
    """The verified graph that the text describes. Blank lines and `#` lines are skipped."""
    reader = _Reader()
    for number, line in enumerate(text.split("\n"), first_line):
        line = line.strip()
        if line and not line.startswith("#"):
            try:
                reader.read(line)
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
    pieces: list[tuple[Q, Q, Polynomial]] = field(default_factory=list)
    ended: bool = False

    def read(self, line: str) -> None:
        if self.ended:
            raise InputError("text follows `end`")
        word, _, rest = line.partition(" ")
        if self.pieces and word not in ("piece", "gap"):
            raise InputError("pieces end with `gap N`")
        if rest.startswith("= ") and self.blocks:
            block, neurons = self.blocks[-1]
            neurons.append(Neuron(f"{block.name}/{word}", _affine(rest[2:], block.name)))
        elif word == "attribute":
            key, value = _match(rf"(\S+) {_STRING}", rest, 'attribute KEY "TEXT"')
            self.attributes[key] = json.loads(value)
        elif word == "input":
            name = input_name(len(self.inputs))
            pattern = rf"{re.escape(name)} {_STRING}(?: in {_INTERVAL})?"
            label, lo, hi = _match(pattern, rest, f'input {name} "LABEL" in [LO, HI]')
            domain = Interval(_number(lo), _number(hi)) if lo else None
            self.inputs.append(Input(json.loads(label), domain))
        elif word == "block":
            name, kind, activation = _match(r"(\S+) (\S+) (\S+)", rest, "block NAME KIND relu")
            self.blocks.append((Block(name, kind, (), activation), []))
        elif word == "output":
            self.outputs.append(_affine(rest))
        elif line == "end":
            self.ended = True
        else:
            self._read_contract(word, rest)

    def _read_contract(self, word: str, rest: str) -> None:
        if word == "contract" and not self.contract:
            state, gain = _match(r"state (\S+) gain (\S+)", rest, "contract state N gain N")
            bound = None if state == "unbounded" else _number(state)
            self.contract = Contract((), bound, _number(gain))
        elif word == "promise" and self.contract:
            form = "promise span [LO, HI] lipschitz N"
            lo, hi, slope = map(_number, _match(rf"span {_INTERVAL} lipschitz (\S+)", rest, form))
            self.promises.append(Promise(Interval(lo, hi), None, slope, None))
        elif word == "carries" and self.promises:
            self.promises[-1] = replace(self.promises[-1], carried=_affine(rest))
        elif word == "error" and self.promises:
            self.promises[-1] = replace(self.promises[-1], error=_law(rest))
        elif word == "target" and self.promises:
            self.promises[-1] = replace(self.promises[-1], target=_polynomial(rest))
        elif word == "piece" and self.promises:
            *side, terms = _match(rf"{_INTERVAL} (.+)", rest, "piece [LO, HI] POLYNOMIAL")
            lo, hi = map(_number, side)
            if self.pieces and self.pieces[-1][1] != lo:
                raise InputError("a piece must start where the one before it ends")
            self.pieces.append((lo, hi, _polynomial(terms)))
        elif word == "gap" and self.pieces:
            starts, ends, pieces = zip(*self.pieces, strict=True)
            target = PiecewisePolynomial((starts[0], *ends), pieces, _number(rest))
            self.promises[-1], self.pieces = replace(self.promises[-1], target=target), []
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
        ).with_attributes(**self.attributes)


def _match(pattern: str, text: str, form: str) -> tuple[str, ...]:
    if not (match := re.fullmatch(pattern, text)):
        raise InputError(f"expected `{form}`, found {text[:60]!r}")
    return match.groups()


@lru_cache(maxsize=1024)  # few distinct weights recur often
def _number(text: str) -> Q:
    if not _NUMBER.fullmatch(text):
        raise InputError(f"expected a number such as -3/4, found {text[:40]!r}")
    return Q(text)


def _terms(text: str) -> Iterator[tuple[Q, str]]:
    """The (weight, symbol) pairs of a sum. A constant's symbol is empty."""
    words = ("- " + text[1:] if text.startswith("-") else "+ " + text).split()
    signs, terms = words[::2], words[1::2]
    if len(signs) != len(terms) or not set(signs) <= {"+", "-"}:
        raise InputError("expected terms joined by ` + ` or ` - `")
    for sign, term in zip(signs, terms, strict=True):
        weight, symbol = ONE, term
        if term[0].isdigit():
            number, star, symbol = term.partition("*")
            weight = _number(number if symbol or not star else term)
        yield (-weight if sign == "-" else weight), symbol


def _affine(text: str, block: str = "") -> Affine:
    terms: dict[Ref, Q] = {}
    bias = ZERO
    for weight, symbol in _terms(text):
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


def _polynomial(text: str) -> Polynomial:
    polynomial = Polynomial.combine(
        (c, Polynomial({_monomial(symbol): ONE})) for c, symbol in _terms(text)
    )
    if polynomial.degree > MAX_TARGET_DEGREE:
        raise InputError(f"the target's degree is past the limit of {MAX_TARGET_DEGREE:,}")
    return polynomial


def _monomial(symbol: str) -> Monomial:
    exponents: dict[str, int] = {}
    for factor in symbol.split("*") if symbol else ():
        name, exponent = _match(r"(\$[0-9]+)\^([1-9][0-9]{0,8})", factor, "$INPUT^POWER")
        exponents[name] = exponents.get(name, 0) + int(exponent)
    return tuple(sorted(exponents.items()))


def _law(text: str) -> ErrorLaw:
    terms, residual = [], ZERO
    for coefficient, symbol in _terms(text):
        if not symbol or symbol.endswith("residual)"):  # as format 2 wrote a constant
            residual += coefficient
            continue
        base, pieces = _match(r"decay\((?:([0-9/]+),)?(\S+)\)", symbol, "decay(BASE,PIECE,...)")
        decay = Decay(_number(base or "4"), tuple(map(_piece, pieces.split(","))))
        if decay.base <= 1:
            raise InputError(f"a decay needs a base above 1, not {decay.base}")
        terms.append((decay, coefficient))
    return ErrorLaw(tuple(terms), residual)


def _piece(text: str) -> Piece:
    name, numbers = _match(r"([a-z]+)((?::[0-9]{1,9})*)", text, "PIECE:N:...")
    try:
        return _PIECES[name](*map(int, numbers.split(":")[1:]))
    except (KeyError, TypeError):
        raise InputError(f"{text[:40]!r} is not a piece of a pace") from None
