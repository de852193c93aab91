"""What every network offers, whatever its shape: its graph, a file and a diagram."""

from collections.abc import Iterable
from typing import Self

from rnnir import storage
from rnnir.files import PathLike
from rnnir.ir import Graph, PassRecord
from rnnir.passes import Selection, run_passes


class Model:
    """The base of `Network` and `narrow.NarrowNetwork`. Instances never change."""

    def __init__(self, graph: Graph, pass_records: Iterable[PassRecord] = ()) -> None:
        self._graph = graph
        self._pass_records = tuple(pass_records)

    @property
    def graph(self) -> Graph:
        """The IR. `str()` of it is the IR text."""
        return self._graph

    @property
    def pass_records(self) -> tuple[PassRecord, ...]:
        """What each pass did, in order."""
        return self._pass_records

    def optimize(self, passes: Selection = "default") -> Self:
        """A new network, after these passes: "default", "none" or a list of names."""
        graph, records = run_passes(self._graph, passes)
        return type(self)(graph, (*self._pass_records, *records))

    def save(self, path: PathLike) -> None:
        """Write a `.rnnir` file, which `rnnir.load` reads."""
        storage.save(path, self._graph, self._pass_records)

    def __reduce__(self) -> tuple[type[Self], tuple[Graph, tuple[PassRecord, ...]]]:
        """Pickle the graph alone: arrays and kernels are made again where they are needed."""
        return type(self), (self._graph, self._pass_records)
