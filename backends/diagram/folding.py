"""Fold a graph's blocks into few enough parts to read.

Block names are paths. A *depth* cuts each path short, so that `level3/mul1/plus` at depth 2 joins
`level3/mul1`. *Repeats* are names that differ only in a final number, such as `layer7` and
`layer8`, and can fold into one part too.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from propcache.api import cached_property

from rnnir.ir import Block, Graph

Path = tuple[str, ...]

_FEW_PARTS = 6
"""By default, blocks unfold below their first word only while the parts stay this few."""

_PAGE_OF_PARTS, _PAGE_OF_LAYERS, _CROWD_OF_PARTS = 24, 10, 150
"""Repeats fold past a page by default, and past a crowd at a depth that the user chose."""

_ANY_NUMBER = "*"


@dataclass(frozen=True)
class Part:
    """Blocks drawn as one. In `path`, a star stands for the numbers of folded repeats."""

    path: Path
    blocks: tuple[Block, ...]

    @cached_property
    def kinds(self) -> Counter[str]:
        """The number of neurons of each kind."""
        counts: Counter[str] = Counter()
        for block in self.blocks:
            counts[block.kind] += len(block.neurons)
        return counts

    @cached_property
    def names(self) -> list[str]:
        return [neuron.name for block in self.blocks for neuron in block.neurons]

    @cached_property
    def repeats(self) -> list[str]:
        """The names that the last word of the path stands for."""
        level = len(self.path) - 1
        return list(dict.fromkeys(_path(block)[level] for block in self.blocks))

    @property
    def words(self) -> Path:
        """The path as people read it: `layer1…40` for repeats."""
        first, last = self.repeats[0], self.repeats[-1]
        word = first if first == last else f"{first}…{last[len(self.path[-1]) - 1 :]}"
        return (*self.path[:-1], word)

    def contents(self, most: int) -> list["Part"]:
        """The parts one word deeper, or none if they are all alike. Repeats fold past `most`."""
        cut = len(self.path) + 1
        paths = [(*self.path, *_path(block)[cut - 1 : cut]) for block in self.blocks]
        parts = _parts(self.blocks, _fewer(paths, cut, most))
        return parts if most and len(set(paths)) > 1 else []


def fold(graph: Graph, depth: int | None = None, usual: int | None = None) -> list[Part]:
    """The parts at this depth. For None, a page of them at the `usual` depth, or the best one."""
    paths = [_path(block) for block in graph.blocks]
    if depth is not None:
        return _parts(graph.blocks, _fewer(paths, depth, _CROWD_OF_PARTS))
    page = _PAGE_OF_PARTS if graph.is_elman else _PAGE_OF_LAYERS
    return _parts(graph.blocks, _fewer(paths, usual or _best_depth(paths), page))


def _best_depth(paths: Sequence[Path]) -> int:
    depth, deepest = 1, max(map(len, paths), default=1)
    while depth < deepest and not _more_than(_FEW_PARTS, _folded(paths, depth + 1, depth + 1)):
        depth += 1
    return depth


def _path(block: Block) -> Path:
    return tuple(block.name.split("/"))


def _parts(blocks: Iterable[Block], paths: Iterable[Path]) -> list[Part]:
    members = defaultdict(list)
    for block, path in zip(blocks, paths, strict=True):
        members[path].append(block)
    return [Part(path, tuple(blocks)) for path, blocks in members.items()]


def _fewer(paths: Sequence[Path], cut: int, most: int) -> Iterator[Path]:
    """Cut the paths, and fold repeats from the last word back until at most `most` differ."""
    kept = min(cut, max(map(len, paths), default=0))
    while kept and _more_than(most, _folded(paths, cut, kept)):
        kept -= 1
    return _folded(paths, cut, kept)


def _folded(paths: Iterable[Path], cut: int, kept: int) -> Iterator[Path]:
    """Each path's first `cut` words, of which the first `kept` keep their numbers."""
    for path in paths:
        yield (*path[:kept], *map(_without_number, path[kept:cut]))


def _without_number(word: str) -> str:
    stem = word.rstrip("0123456789")
    return word if stem == word else stem + _ANY_NUMBER


def _more_than(most: int, paths: Iterable[Path]) -> bool:
    seen = set()
    for path in paths:
        seen.add(path)
        if len(seen) > most:
            return True
    return False
