"""Run passes in order, verifying the graph after each."""

from collections.abc import Iterable, Iterator

from rnnir.ir import Graph, InputError, PassRecord, RnnirError, verify
from rnnir.ir.errors import require_choice
from rnnir.passes.base import Pass

PASSES: dict[str, Pass] = {entry.name: entry for entry in ()}

Selection = str | Iterable[str]
""""default", "none", or pass names, as a list or as one text with commas."""


def run_passes(graph: Graph, passes: Selection = "default") -> tuple[Graph, list[PassRecord]]:
    records = []
    for graph, record in each_pass(graph, passes):  # noqa: B007, B020
        records.append(record)
    return graph, records


def each_pass(graph: Graph, passes: Selection = "default") -> Iterator[tuple[Graph, PassRecord]]:
    """Yield the graph after each pass, with the record of that pass.

    Named passes run once each. The default is every pass that applies, repeated until nothing
    changes; after the first round, only the runs that change something are reported.
    """
    if not (isinstance(passes, str) and passes == "default"):
        for entry in named_passes(passes):
            graph, record = _run(entry, graph)
            yield graph, record
        return
    chosen = [entry for entry in PASSES.values() if entry.applies(graph)]
    runs = idle = 0
    while idle < len(chosen):
        result, record = _run(chosen[runs % len(chosen)], graph)
        idle = idle + 1 if result is graph else 0
        if runs < len(chosen) or result is not graph:
            yield result, record
        graph, runs = result, runs + 1


def named_passes(passes: Selection) -> list[Pass]:
    """The passes that a selection names, once each."""
    if isinstance(passes, str):
        if passes in ("default", "none"):
            return list(PASSES.values()) if passes == "default" else []
        passes = passes.replace(",", " ").split() or [passes]
    if not isinstance(passes, Iterable):
        raise InputError(f'passes must be "default", "none" or a list of names, not {passes!r}')
    chosen = []
    for name in passes:
        require_choice("pass", name, PASSES)
        chosen.append(PASSES[name])
    return chosen


def _run(entry: Pass, graph: Graph) -> tuple[Graph, PassRecord]:
    if not entry.applies(graph):
        raise InputError(f"the pass {entry.name} applies only to {entry.scope}")
    result = entry.rewrite(graph)
    if result is graph:
        return graph, PassRecord(entry.name, len(graph.neurons), len(graph.neurons))
    try:
        verify(result)
    except InputError as error:
        raise RnnirError(f"the pass {entry.name} left a broken graph: {error}") from error
    before, after = (dict.fromkeys(neuron.name for neuron in g.neurons) for g in (graph, result))
    removed = tuple(name for name in before if name not in after)
    added = tuple(name for name in after if name not in before)
    return result, PassRecord(entry.name, len(before), len(after), removed, added)
