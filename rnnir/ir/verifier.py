"""Check that a graph is well formed, so that it has exactly one meaning."""

import re
from typing import get_args

from rnnir.ir.activations import ACTIVATIONS, LINEAR
from rnnir.ir.contract import Contract
from rnnir.ir.errors import InputError, require_choice
from rnnir.ir.graph import Assumed, Graph
from rnnir.ir.stack import verify_stack

_WORD = r"[A-Za-z_][A-Za-z0-9_-]*"
_PATH = re.compile(rf"{_WORD}(?:/{_WORD})*")
_SINGLE = re.compile(_WORD)


def verify(graph: Graph) -> None:
    """Raise an InputError that names the first fault."""
    if not graph.inputs or not graph.outputs:
        raise InputError("a graph needs at least one input and one output")
    for entry in graph.inputs:
        if entry.domain and entry.domain.lo >= entry.domain.hi:
            raise InputError(f"the domain {entry.domain} of {entry.label} is empty or reversed")
    for key, _ in graph.attributes:
        if not _SINGLE.fullmatch(key):
            raise InputError(f"{key!r} is not a valid attribute name")
    if graph.assumption is not None:
        require_choice("assumption", graph.assumption, get_args(Assumed))
    if graph.tolerance is not None and not (graph.tolerance > 0 and graph.contract):
        raise InputError("a tolerance must be positive, and needs a contract")
    homes = _check_names(graph)
    _check_edges(graph, homes)
    for index, output in enumerate(graph.outputs):
        for ref in output.terms:
            if ref.name not in homes or ref.delay != 0:
                raise InputError(f"output {index} reads {ref.name}, not a neuron's current value")
    if graph.signature:
        verify_stack(graph)
    if graph.contract:
        _check_contract(graph, graph.contract)
    if graph.fit and graph.fit.function:
        graph.fit.function.verify(dict.fromkeys(graph.input_names))


def _check_names(graph: Graph) -> dict[str, int]:
    """Return the position of each neuron's block."""
    homes: dict[str, int] = {}
    seen: set[str] = set()
    activations = {*ACTIVATIONS, LINEAR}
    for position, block in enumerate(graph.blocks):
        if not _PATH.fullmatch(block.name) or not _SINGLE.fullmatch(block.kind):
            raise InputError(f"{block.name!r} of kind {block.kind!r} is not a valid block name")
        if block.name in seen:
            raise InputError(f"two blocks are named {block.name}")
        if block.activation not in activations:
            raise InputError(f"block {block.name} has the unknown activation {block.activation!r}")
        if not block.neurons:
            raise InputError(f"block {block.name} has no neurons")
        seen.add(block.name)
        for neuron in block.neurons:
            home, _, role = neuron.name.rpartition("/")
            if home != block.name or not _SINGLE.fullmatch(role):
                raise InputError(f"{neuron.name!r} is not a valid name in block {block.name}")
            if neuron.name in homes:
                raise InputError(f"two neurons are named {neuron.name}")
            homes[neuron.name] = position
    return homes


def _check_edges(graph: Graph, homes: dict[str, int]) -> None:
    """The graph must run either step by step, or, with backward cells, block by block."""
    inputs = set(graph.input_names)
    backward = crossing = None
    for position, block in enumerate(graph.blocks):
        delays = set()
        for neuron in block.neurons:
            for name, delay in neuron.update.terms:
                if name in inputs and delay == 0:
                    continue
                if name not in homes or delay not in (1, 0, -1):
                    raise InputError(
                        f"{neuron.name} reads {name} at delay {delay}, which does not exist"
                    )
                if delay == 0 and homes[name] >= position:
                    raise InputError(f"{neuron.name} reads {name} before it is computed")
                if delay != 0 and homes[name] != position:
                    crossing = neuron.name
                delays.add(delay)
        if -1 in delays:
            backward = block.name
            if 1 in delays:
                raise InputError(f"block {block.name} reads both its past and its future")
    if backward and crossing:
        raise InputError(
            f"{crossing} has a delayed edge from another block, "
            f"which cannot run beside the backward block {backward}"
        )


def _check_contract(graph: Graph, contract: Contract) -> None:
    if len(contract.promises) != len(graph.outputs):
        raise InputError(
            f"the contract covers {len(contract.promises)} of {len(graph.outputs)} outputs"
        )
    box = dict(zip(graph.input_names, graph.domain, strict=True))
    for index, promise in enumerate(contract.promises):
        if not {ref.name for ref in promise.carried.terms} <= box.keys():
            raise InputError(f"the promise for output {index} names an unknown input")
        bounds = [contract.state or 0, contract.gain, promise.lipschitz, promise.span.radius]
        if law := promise.error:
            bounds += [law.residual, *(coefficient for _, coefficient in law.terms)]
        if min(bounds) < 0:
            raise InputError(f"the promise for output {index} has a negative bound")
        if promise.target:
            promise.target.verify(box)
