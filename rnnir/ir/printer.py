"""Print a graph as deterministic text. docs/ir.md gives the grammar."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import astuple

from rnnir.ir.affine import Affine, input_name
from rnnir.ir.contract import Contract
from rnnir.ir.error_law import Decay, ErrorLaw
from rnnir.ir.parts import Block, Input
from rnnir.ir.piecewise import PiecewisePolynomial
from rnnir.ir.polynomial import Polynomial
from rnnir.ir.rational import Interval, Q

TIMES = {1: "[t-1]", 0: "[t]", -1: "[t+1]"}


def to_text(
    inputs: Iterable[Input],
    blocks: Iterable[Block],
    outputs: Iterable[Affine],
    contract: Contract | None,
    attributes: Iterable[tuple[str, str]],
) -> str:
    lines = [f"attribute {key} {json.dumps(value)}" for key, value in attributes]
    for index, entry in enumerate(inputs):
        domain = f" in {_interval(entry.domain)}" if entry.domain else ""
        lines.append(f"input {input_name(index)} {json.dumps(entry.label)}{domain}")
    for block in blocks:
        lines.append(f"block {block.name} {block.kind} {block.activation}")
        lines += (f"  {n.role} = {_affine(n.update, block.name)}" for n in block.neurons)
    lines += (f"output {_affine(output)}" for output in outputs)
    return "\n".join([*lines, *(_contract(contract) if contract else ()), "end\n"])


def _contract(contract: Contract) -> Iterator[str]:
    state = "unbounded" if contract.state is None else contract.state
    yield f"contract state {state} gain {contract.gain}"
    for promise in contract.promises:
        yield f"promise span {_interval(promise.span)} lipschitz {promise.lipschitz}"
        if promise.carried.terms:
            yield f"  carries {_affine(promise.carried)}"
        if promise.error is not None:
            yield f"  error {_law(promise.error)}"
        if isinstance(target := promise.target, PiecewisePolynomial):
            yield from (f"  piece {_interval(side)} {_polynomial(p)}" for side, p in target.items())
            yield f"  gap {target.gap}"
        elif target is not None:
            yield f"  target {_polynomial(target)}"


def _interval(interval: Interval) -> str:
    return f"[{interval.lo}, {interval.hi}]"


def _affine(expression: Affine, block: str = "") -> str:
    def source(name: str) -> str:
        home, _, role = name.rpartition("/")
        return role if home == block else name

    terms = [(w, source(ref.name) + TIMES[ref.delay]) for ref, w in expression.terms.items()]
    return _sum([*terms, (expression.bias, "")] if expression.bias else terms)


def _polynomial(polynomial: Polynomial) -> str:
    return _sum(
        (c, "*".join(f"{name}^{exponent}" for name, exponent in monomial))
        for monomial, c in sorted(polynomial.terms.items())
    )


def _law(law: ErrorLaw) -> str:
    terms = [(coefficient, _decay(decay)) for decay, coefficient in law.terms]
    return _sum([*terms, (law.residual, "")] if law.residual else terms)


def _decay(decay: Decay) -> str:
    pieces = (
        ":".join([type(piece).__name__.lower(), *(f"{n:d}" for n in astuple(piece))])
        for piece in decay.pace
    )
    return f"decay({decay.base},{','.join(pieces)})"


def _sum(terms: Iterable[tuple[Q, str]]) -> str:
    parts = []
    for weight, symbol in terms:
        size = abs(weight)
        term = str(size) if not symbol else symbol if size == 1 else f"{size}*{symbol}"
        parts.append(f"{'-' if weight < 0 else '+'} {term}")
    text = " ".join(parts).removeprefix("+ ")
    return "-" + text[2:] if text.startswith("- ") else text or "0"
