"""Fold a graph's blocks into few enough parts to read.

Block names are paths. A *depth* cuts each path short, so that `level3/mul1/plus` at depth 2 joins
`level3/mul1`. *Repeats* are names that differ only in a final number, such as `layer7` and
`layer8`, and fold into one part too.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rnnir.ir import Block, Graph

Path = tuple[str, ...]

READABLE_PARTS = 28
"""The most parts that are legible on one page."""

CROWDED_PARTS = 150
"""At a depth that the user chose, repeats fold only past this many parts."""

ANY_NUMBER = "*"


@dataclass(frozen=True)
class Part:
    """Blocks drawn as one. In `path`, the number of a folded repeat is `ANY_NUMBER`."""

    path: Path
    blocks: tuple[Block, ...]

    @property
    def kinds(self) -> Counter[str]:
        """The number of neurons of each kind."""
        counts: Counter[str] = Counter()
        for block in self.blocks:
            counts[block.kind] += len(block.neurons)
        return counts

    @property
    def repeats(self) -> list[str]:
        """The names that the last word of the path stands for."""
        level = len(self.path) - 1
        return list(dict.fromkeys(block.name.split("/")[level] for block in self.blocks))

    @property
    def words(self) -> Path:
        """The path as people read it: `layer1…40` for a repeat."""
        *parents, last = self.path
        names = self.repeats
        if last.endswith(ANY_NUMBER):
            last = names[0] if len(names) == 1 else f"{names[0]}…{names[-1][len(last) - 1 :]}"
        return (*parents, last)


def fold(graph: Graph, depth: int | None = None, most: int = READABLE_PARTS) -> list[Part]:
    """The parts at this depth or, for None, the finest folding that has at most `most` parts."""
    paths = [tuple(block.name.split("/")) for block in graph.blocks]
    deepest = max(map(len, paths), default=1)
    if depth is None:
        ladder = [(cut, kept) for cut in range(1, deepest + 1) for kept in (cut - 1, cut)]
    else:
        cut, most = min(depth, deepest), CROWDED_PARTS
        ladder = [(cut, kept) for kept in range(cut + 1)]
    chosen = ladder[0]
    for finer in ladder[1:]:
        if _more_than(most, _folded(paths, *finer)):
            break
        chosen = finer
    members = defaultdict(list)
    for path, block in zip(_folded(paths, *chosen), graph.blocks, strict=True):
        members[path].append(block)
    return [Part(path, tuple(blocks)) for path, blocks in members.items()]


def timing_neurons(graph: Graph) -> set[str]:
    """The neurons of a single-layer network that no input reaches: clocks and thresholds."""
    if not graph.is_elman:
        return set()
    readers = defaultdict(list)
    for neuron in graph.neurons:
        for ref in neuron.update.terms:
            readers[ref.name].append(neuron.name)
    unreached = {neuron.name for neuron in graph.neurons}
    pending = list(graph.input_names)
    while pending:
        reached = unreached.intersection(readers[pending.pop()])
        unreached -= reached
        pending.extend(reached)
    return unreached


def _folded(paths: Sequence[Path], cut: int, kept: int) -> Iterator[Path]:
    """Each path's first `cut` words, of which the first `kept` keep their numbers."""
    for path in paths:
        yield (*path[:kept], *map(_without_number, path[kept:cut]))


def _without_number(word: str) -> str:
    stem = word.rstrip("0123456789")
    return word if stem == word else stem + ANY_NUMBER


def _more_than(most: int, paths: Iterator[Path]) -> bool:
    seen = set()
    for path in paths:
        seen.add(path)
        if len(seen) > most:
            return True
    return False
