"""Run passes in order, verifying the graph after each."""

from collections.abc import Iterable, Iterator
from importlib import import_module

from rnnir.ir import Graph, InputError, PassRecord, RnnirError, verify
from rnnir.ir.errors import require_choice
from rnnir.passes.base import Pass

_NAMES = (
    "remove-dead",
    "prune-zero-rows",
    "merge-clocks",
    "merge-equal",
    "repair-clocks",
    "fuse-layers",
)
PASSES: dict[str, Pass] = {
    name: import_module(f"rnnir.passes.{name.replace('-', '_')}").PASS for name in _NAMES
}

MAX_ROUNDS = 100
"""The default passes settle in a few rounds. Past this many, some undo each other's work."""

Selection = str | Iterable[str]
"""Either "default", "none", or pass names, as a list or as one text with commas."""


def each_pass(graph: Graph, passes: Selection = "default") -> Iterator[tuple[Graph, PassRecord]]:
    """Yield the graph after each pass, with the record of that pass.

    Named passes run once each. The default is every pass that applies, repeated until nothing
    changes; after the first round, only the runs that change something are reported.
    """
    if (passes := checked(passes)) != "default":
        for name in passes:
            graph, record = _run(PASSES[name], graph)
            yield graph, record
        return
    chosen = [entry for entry in PASSES.values() if entry.applies(graph)]
    runs = idle = 0
    while idle < len(chosen):
        result, record = _run(chosen[runs % len(chosen)], graph)
        idle = idle + 1 if result is graph else 0
        if not idle and runs >= MAX_ROUNDS * len(chosen):
            raise RnnirError(
                f"the passes did not settle: after {MAX_ROUNDS} rounds, {record.name} still "
                "changes the graph"
            )
        if runs < len(chosen) or result is not graph:
            yield result, record
        graph, runs = result, runs + 1


def checked(passes: Selection) -> Selection:
    """The selection as "default" or as a list of known names."""
    if isinstance(passes, str):
        if passes == "default":
            return passes
        passes = [] if passes == "none" else passes.replace(",", " ").split() or [passes]
    if not isinstance(passes, Iterable):
        raise InputError(f'passes must be "default", "none" or a list of names, not {passes!r}')
    names = list(passes)
    for name in names:
        require_choice("pass", name, PASSES)
    return names


def _run(entry: Pass, graph: Graph) -> tuple[Graph, PassRecord]:
    if not entry.applies(graph):
        raise InputError(f"the pass {entry.name} applies only to {entry.scope}")
    try:
        result = entry.rewrite(graph)
    except (RnnirError, MemoryError):
        raise
    except Exception as error:
        raise RnnirError(f"the pass {entry.name} crashed: {error!r}") from error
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
