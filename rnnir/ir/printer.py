"""Print a graph as deterministic text. docs/ir.md gives the grammar."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import astuple

from rnnir.ir.affine import Affine
from rnnir.ir.contract import Contract
from rnnir.ir.error_law import ErrorLaw, Pace
from rnnir.ir.graph import Graph
from rnnir.ir.polynomial import Polynomial
from rnnir.ir.rational import Interval, Q

TIMES = {1: "[t-1]", 0: "[t]", -1: "[t+1]"}


def to_text(graph: Graph) -> str:
    return "".join(line + "\n" for line in _lines(graph))


def _lines(graph: Graph) -> Iterator[str]:
    for key, value in graph.attributes:
        yield f"attribute {key} {json.dumps(value)}"
    for name, entry in zip(graph.input_names, graph.inputs, strict=True):
        domain = f" in {_interval(entry.domain)}" if entry.domain else ""
        yield f"input {name} {json.dumps(entry.label)}{domain}"
    for block in graph.blocks:
        yield f"block {block.name} {block.kind} {block.activation}"
        for neuron in block.neurons:
            yield f"  {neuron.role} = {_affine(neuron.update, block.name)}"
    for output in graph.outputs:
        yield f"output {_affine(output)}"
    if graph.contract:
        yield from _contract(graph.contract)
    yield "end"


def _contract(contract: Contract) -> Iterator[str]:
    state = "unbounded" if contract.state is None else contract.state
    yield f"contract state {state} gain {contract.gain}"
    for promise in contract.promises:
        yield f"promise span {_interval(promise.span)} lipschitz {promise.lipschitz}"
        if promise.carried.terms:
            yield f"  carries {_affine(promise.carried)}"
        if promise.error is not None:
            yield f"  error {_law(promise.error)}"
        if promise.target is not None:
            yield f"  target {_polynomial(promise.target)}"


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
    return _sum((coefficient, _pace(pace)) for pace, coefficient in law.terms)


def _pace(pace: Pace) -> str:
    rules = (":".join([type(rule).__name__.lower(), *map(str, astuple(rule))]) for rule in pace)
    return f"decay({','.join(rules)})"


def _sum(terms: Iterable[tuple[Q, str]]) -> str:
    parts = []
    for weight, symbol in terms:
        size = abs(weight)
        term = str(size) if not symbol else symbol if size == 1 else f"{size}*{symbol}"
        parts.append(f"{'-' if weight < 0 else '+'} {term}")
    text = " ".join(parts).removeprefix("+ ")
    return "-" + text[2:] if text.startswith("- ") else text or "0"
