"""Which blocks a diagram shows: the options `only`, `hide` and `before`."""

import difflib
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from propcache.api import cached_property

from rnnir.ir import Block, Graph, InputError

Names = str | Iterable[str] | None

_MARKS = ("timing", "reset", "shortcut", "legend")
"""What can be hidden besides blocks."""

_MOST_LISTED = 12


@dataclass(frozen=True)
class Scope:
    """`whole` is the graph with the neurons that passes removed put back, if `before` is given.

    Its blocks are `shown`, or `hidden`, or lie `outside` what `only` chose.
    """

    graph: Graph
    before: Graph | None
    whole: Graph
    shown: tuple[Block, ...]
    outside: tuple[Block, ...]
    hidden: tuple[Block, ...]
    hide: tuple[str, ...]
    is_excerpt: bool

    @cached_property
    def removed(self) -> set[str]:
        return _names(self.whole) - _names(self.graph) if self.before else set()

    @cached_property
    def added(self) -> set[str]:
        return _names(self.whole) - _names(self.before) if self.before else set()


def scope_of(graph: Graph, only: Names, hide: Names, before: Graph | None) -> Scope:
    whole = graph if before is None else _with_removed(graph, before)
    chosen, unwanted = _listed("only", only), _listed("hide", hide)
    kinds = dict.fromkeys(block.kind for block in whole.blocks)
    inside, left_out = set(), set()
    for name in chosen:
        if not (found := _called(name, whole) or _of_kind(name, whole)):
            raise unknown("only", name, paths_in(block.name for block in whole.blocks))
        inside |= found
    for name in unwanted:
        if not (found := _of_kind(name, whole) or _called(name, whole)) and name not in _MARKS:
            raise unknown("hide", name, [*kinds, *_MARKS])
        left_out |= found
    shown, outside, hidden = list[Block](), list[Block](), list[Block]()
    for block in whole.blocks:
        is_chosen = block.name in inside or not chosen
        (hidden if block.name in left_out else shown if is_chosen else outside).append(block)
    if hidden and not shown:
        raise InputError("hide leaves no block to draw")
    return Scope(
        graph, before, whole, tuple(shown), tuple(outside), tuple(hidden), unwanted, bool(chosen)
    )


def paths_in(names: Iterable[str]) -> list[str]:
    """The names and their beginnings, such as `a` and `a/b` for `a/b/c`, shallow ones first."""
    paths = {}
    for name in names:
        while name and name not in paths:
            paths[name], name = name.count("/"), name.rpartition("/")[0]
    return sorted(paths, key=paths.__getitem__)


def unknown(option: str, name: str, known: Collection[str]) -> InputError:
    close = difflib.get_close_matches(name, known, 1)
    some = ", ".join(list(known)[:_MOST_LISTED]) + (", …" if len(known) > _MOST_LISTED else "")
    advice = f"did you mean {close[0]}? It has {some}" if close else f"it has {some}"
    return InputError(f"{option} names {name!r}, which this network lacks: {advice}")


def _listed(option: str, names: Names) -> tuple[str, ...]:
    if names is None:
        return ()
    given = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    if not all(isinstance(name, str) for name in given):
        raise InputError(f"{option} takes a name or a list of names, not {names!r}")
    return tuple(dict.fromkeys(name.strip() for text in given for name in text.split(",")))


def _called(name: str, graph: Graph) -> set[str]:
    """The blocks whose paths start with these words or, if there are none, hold them anywhere."""
    found = {block.name for block in graph.blocks if f"/{name}/" in f"/{block.name}/"}
    return {path for path in found if f"{path}/".startswith(f"{name}/")} or found


def _of_kind(kind: str, graph: Graph) -> set[str]:
    return {block.name for block in graph.blocks if block.kind == kind}


def _names(graph: Graph) -> set[str]:
    return {neuron.name for neuron in graph.neurons}


def _with_removed(graph: Graph, before: Graph) -> Graph:
    if not isinstance(before, Graph):
        raise InputError(f"before takes a network, not {before!r}")
    if _identity(before) != _identity(graph):
        raise InputError(
            "before takes this same network as it was before its passes, and this one has other "
            'inputs, outputs or another strategy: compile the same source with passes="none"'
        )
    blocks = {block.name: block for block in before.blocks}
    for block in graph.blocks:
        both = (*blocks.get(block.name, block).neurons, *block.neurons)
        latest = {neuron.name: neuron for neuron in both}
        blocks[block.name] = replace(block, neurons=tuple(latest.values()))
    return replace(graph, blocks=tuple(blocks.values()))


def _identity(graph: Graph) -> object:
    """What no pass changes."""
    targets = graph.contract and [promise.target for promise in graph.contract.promises]
    return graph.inputs, len(graph.outputs), targets, graph.attribute("strategy")
