"""Print a graph as deterministic text. docs/ir.md gives the grammar."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import astuple

from rnnir.ir.affine import Affine, input_name
from rnnir.ir.contract import Contract
from rnnir.ir.error_law import Decay, ErrorLaw
from rnnir.ir.fitted import Fitted
from rnnir.ir.notation import write_interval, write_sum
from rnnir.ir.parts import Block, Input

TIMES = {1: "[t-1]", 0: "[t]", -1: "[t+1]"}


def to_text(
    inputs: Iterable[Input],
    blocks: Iterable[Block],
    outputs: Iterable[Affine],
    contract: Contract | None,
    attributes: Iterable[tuple[str, str]],
    fit: Fitted | None,
) -> str:
    lines = [f"attribute {key} {json.dumps(value)}" for key, value in attributes]
    lines += [str(fit)] if fit else []
    for index, entry in enumerate(inputs):
        domain = f" in {write_interval(entry.domain)}" if entry.domain else ""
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
        yield f"promise span {write_interval(promise.span)} lipschitz {promise.lipschitz}"
        if promise.carried.terms:
            yield f"  carries {_affine(promise.carried)}"
        if promise.error is not None:
            yield f"  error {_law(promise.error)}"
        if promise.target is not None:
            yield from (f"  {line}" for line in promise.target.lines())


def _affine(expression: Affine, block: str = "") -> str:
    def source(name: str) -> str:
        home, _, role = name.rpartition("/")
        return role if home == block else name

    terms = [(w, source(ref.name) + TIMES[ref.delay]) for ref, w in expression.terms.items()]
    return write_sum([*terms, (expression.bias, "")] if expression.bias else terms)


def _law(law: ErrorLaw) -> str:
    terms = [(coefficient, _decay(decay)) for decay, coefficient in law.terms]
    return write_sum([*terms, (law.residual, "")] if law.residual else terms)


def _decay(decay: Decay) -> str:
    pieces = (
        ":".join([type(piece).__name__.lower(), *(f"{n:d}" for n in astuple(piece))])
        for piece in decay.pace
    )
    return f"decay({decay.base},{','.join(pieces)})"
