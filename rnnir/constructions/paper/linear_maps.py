"""Lemmas 9, 10 and 11: networks side by side, and maps folded into their inputs and outputs."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count

from rnnir.ir import (
    Affine,
    Builder,
    Contract,
    Graph,
    Input,
    InputError,
    Interval,
    Polynomial,
    Q,
    input_name,
)
from rnnir.ir.contract import Box, Promise, peak
from rnnir.ir.error_law import ErrorLaw
from rnnir.ir.ranges import if_bounded, sum_range
from rnnir.ir.rational import ONE, ZERO, total
from rnnir.ir.targets.composition import substituted

Row = Mapping[int, Q]
"""The nonzero entries of one row of a matrix, by column."""


def parallel(operands: Sequence[tuple[str, Graph]]) -> Graph:
    """Lemma 9. Each graph comes with a prefix for its names, and keeps its own inputs."""
    builder = Builder(_told_apart([x for _, graph in operands for x in graph.inputs]))
    outputs: list[Affine] = []
    promises: list[Promise] = []
    unread = iter(builder.inputs)
    for prefix, graph in operands:
        feeds = {name: next(unread) for name in graph.input_names}
        outputs += builder.include(graph, prefix, list(feeds.values()))
        if graph.contract:
            promises += (_fed(promise, feeds) for promise in graph.contract.promises)
    contracts = [graph.contract for _, graph in operands if graph.contract]
    if len(contracts) < len(operands):
        return builder.finish(outputs)
    state, gain = peak(*(c.state for c in contracts)), max(c.gain for c in contracts)
    return builder.finish(outputs, Contract(tuple(promises), state, gain))


def map_input(
    graph: Graph, rows: Sequence[Row], domain: Box, offsets: Sequence[Q] | None = None
) -> Graph:
    """Lemma 10: the network that runs `graph` on A·x + b, for x in `domain`.

    A bias would act at every step, so b rides on a pulse, which takes a neuron that is always 1.
    """
    maps = list(zip(rows, offsets or [ZERO] * len(rows), strict=True))
    for (row, b), entry in zip(maps, graph.inputs, strict=True):
        image = if_bounded(sum_range(((a, domain[j]) for j, a in row.items()), b))
        if entry.domain and not (image and entry.domain.covers(image)):
            raise InputError(
                f"the map sends {entry.label} over {image or 'all numbers'}, "
                f"outside its domain {entry.domain}"
            )
    inputs = numbered_inputs(domain)
    if [list(row) for row in rows] == [[j] for j in range(len(domain))]:  # each is only rescaled
        inputs = [replace(x, domain=side) for x, side in zip(graph.inputs, domain, strict=True)]
    builder = Builder(inputs)
    forms = [Affine.combine(((a, builder.inputs[j]) for j, a in row.items()), b) for row, b in maps]
    shift = max(abs(form.bias) for form in forms)
    first = 1 - _constant_one(builder, graph) if shift else Affine()
    outputs = builder.include(graph, "", [form + form.bias * (first - 1) for form in forms])
    if not (contract := graph.contract):
        return builder.finish(outputs)
    feeds = dict(zip(graph.input_names, forms, strict=True))
    norm = max(form.weight_sum for form in forms)
    promises = tuple(
        replace(_fed(p, feeds), lipschitz=p.lipschitz * norm) for p in contract.promises
    )
    state, gain = contract.state, contract.gain * norm
    if shift:  # |A·x + b| is at most twice the larger of the two
        state, gain = peak(state, ONE, 2 * contract.gain * shift), 2 * gain
    return builder.finish(outputs, Contract(promises, state, gain))


def _constant_one(builder: Builder, graph: Graph) -> Affine:
    for neuron in graph.neurons:
        if neuron.update == Affine.of(1):
            return Affine.read(neuron.name, 1)
    taken = {block.name for block in graph.blocks}
    name = next(name for n in count() if (name := f"offset{n or ''}") not in taken)
    (one,) = builder.block(name, "clock", "one")
    one.update(1)
    return one


def map_output(graph: Graph, rows: Sequence[Row], biases: Sequence[Q] | None = None) -> Graph:
    """Lemma 11: the same neurons, with the output A·y + b."""
    maps = list(zip(rows, biases or [ZERO] * len(rows), strict=True))
    outputs = (
        Affine.combine(((a, graph.outputs[j]) for j, a in row.items()), b) for row, b in maps
    )
    if contract := graph.contract:
        old = contract.promises
        mixed = (_mixed([(a, old[j]) for j, a in row.items()], b) for row, b in maps)
        contract = replace(contract, promises=tuple(mixed))
    return Graph(graph.inputs, graph.blocks, tuple(outputs), contract)


def selection(indices: Sequence[int]) -> list[Row]:
    """The matrix that picks these entries of a vector."""
    return [{index: ONE} for index in indices]


def preimage(
    graph: Graph, rows: Sequence[Row], columns: int, offsets: Sequence[Q]
) -> list[Interval | None]:
    """A box that the map sends into the graph's domain. A row's columns share it equally."""
    box: list[Interval | None] = [None] * columns
    for row, b, entry in zip(rows, offsets, graph.inputs, strict=True):
        if entry.domain:
            room = entry.domain + Interval.point(-b)
            for j, a in row.items():
                share = room * (abs(a) / a / total(map(abs, row.values())))
                box[j] = share & (box[j] or share)
    if any(interval and interval.lo >= interval.hi for interval in box):
        raise InputError("no domain was found that the map sends into the network's: give one")
    return box


def numbered_inputs(domain: Sequence[Interval | None]) -> list[Input]:
    if len(domain) == 1:
        return [Input("x", domain[0])]
    return [Input(f"x{number}", interval) for number, interval in enumerate(domain, 1)]


def _told_apart(inputs: Sequence[Input]) -> list[Input]:
    """Users' names stay, with their positions where they clash. Mere x's are numbered afresh."""
    uses = Counter(x.label for x in inputs)
    named = [
        replace(x, label=f"{x.label}{number}") if uses[x.label] > 1 else x
        for number, x in enumerate(inputs, 1)
    ]
    is_plain = len(inputs) > 1 and all(re.fullmatch("x[0-9]*", label) for label in uses)
    if is_plain or len({x.label for x in named}) < len(named):
        return numbered_inputs([x.domain for x in inputs])
    return named


def _fed(promise: Promise, feeds: Mapping[str, Affine]) -> Promise:
    """The promise in terms of new inputs, of which the old ones are linear forms."""
    read = promise.target.variables if promise.target else ()
    target = promise.target and substituted(promise.target, {x: _linear(feeds[x]) for x in read})
    carried = promise.carried.substitute(feeds)
    span = promise.span + Interval.point(carried.bias)
    return replace(promise, span=span, target=target, carried=carried - carried.bias)


def _linear(form: Affine) -> Polynomial:
    return Polynomial({((ref.name, 1),): a for ref, a in form.terms.items()} | {(): form.bias})


def _mixed(weighted: Sequence[tuple[Q, Promise]], bias: Q) -> Promise:
    """The promise of Σ weight·output + bias."""
    laws = [(a, p.error) for a, p in weighted if p.error is not None]
    targets = {input_name(j): p.target for j, (_, p) in enumerate(weighted) if p.target}
    mix = Polynomial({(): bias} | {((input_name(j), 1),): a for j, (a, _) in enumerate(weighted)})
    return Promise(
        span=sum_range(((a, p.span) for a, p in weighted), bias),
        error=ErrorLaw.combine(laws) if len(laws) == len(weighted) else None,
        lipschitz=total(abs(a) * p.lipschitz for a, p in weighted),
        target=substituted(mix, targets) if len(targets) == len(weighted) else None,
        carried=Affine.combine((a, p.carried) for a, p in weighted),
    )
