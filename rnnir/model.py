"""What every network offers, whatever its shape: its graph, a file and a diagram."""

from collections.abc import Callable, Iterable
from typing import Any, Self

from numpy.typing import DTypeLike

from rnnir import storage
from rnnir.files import PathLike, as_path
from rnnir.ir import Graph, InputError, PassRecord
from rnnir.passes import Selection, each_pass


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

    def optimize(
        self,
        passes: Selection = "default",
        after_each: Callable[[Graph, PassRecord], None] | None = None,
    ) -> Self:
        """A new network, after these passes: "default", "none" or a list of names.

        `after_each` is called with the graph and the record that each pass leaves.
        """
        graph, records = self._graph, list(self._pass_records)
        for graph, record in each_pass(self._graph, passes):
            records.append(record)
            if after_each:
                after_each(graph, record)
        return type(self)(graph, records)

    def save(self, path: PathLike) -> None:
        """Write a `.rnnir` file, which `rnnir.load` reads."""
        from rnnir.exporting import SUFFIXES

        if (suffix := as_path(path).suffix.lower()) in SUFFIXES:
            raise InputError(f"save writes .rnnir files: for {suffix}, use export")
        storage.save(path, self._graph, self._pass_records)

    def to_dot(self, **options: Any) -> str:
        """A diagram as DOT text. The options are `detail`, `depth` and `direction`."""
        from rnnir.backends.dot import to_dot

        return to_dot(self._graph, **options)

    def draw(self, path: PathLike, **options: Any) -> None:
        """Write a diagram as .dot, .svg, .png or .pdf, with the options of `to_dot`."""
        from rnnir.drawing import draw

        draw(self._graph, path, **options)

    def export(self, path: PathLike, dtype: DTypeLike | None = None) -> None:
        """Write the weights as .npz, .safetensors, .onnx, or .c with a header."""
        from rnnir.exporting import export

        export(self, path, dtype)

    def to_torch(self, dtype: DTypeLike | None = None) -> Any:
        """The network as a torch module."""
        from rnnir.exporting import to_torch

        return to_torch(self, dtype)

    def _repr_html_(self) -> str:
        from rnnir.drawing import notebook_html

        return notebook_html(self)

    def __reduce__(self) -> tuple[type[Self], tuple[Graph, tuple[PassRecord, ...]]]:
        """Pickle the graph alone: arrays and kernels are made again where they are needed."""
        return type(self), (self._graph, self._pass_records)
