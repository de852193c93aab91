"""What every network offers, whatever its shape: its graph, a file and a diagram."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, Self

from numpy.typing import DTypeLike

from rnnir.analysis.describing import equations, largest_weight
from rnnir.backends.diagram.dot import to_dot
from rnnir.backends.diagram.rendering import draw, notebook_html
from rnnir.backends.export.deployment import Deployment
from rnnir.backends.export.formats import FORMATS, export
from rnnir.ir import Graph, InputError, PassRecord
from rnnir.passes import Selection, each_pass
from rnnir.support import rnnir_file
from rnnir.support.files import PathLike, as_path
from rnnir.support.optional import importing


class BaseNetwork(ABC):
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

    @property
    def largest_weight(self) -> float:
        """The largest magnitude among all weights and biases."""
        return largest_weight(self._graph)

    def optimize(
        self,
        passes: Selection = "default",
        after_each: Callable[[Graph, PassRecord], None] | None = None,
        *,
        assume: str | None = None,
    ) -> Self:
        """A new network, after these passes: "default", "full", "none" or a list of names.

        after_each: called with the graph and the record that each pass leaves.
        assume: the inputs for which the outputs must stay the same: one "pulse" in the domain, any
            sequence in the "domain", or "any" sequence. By default it is a pulse for a compiled
            network, else the domain if there is one. A result that rests on it records it.
        """
        graph, records = self._graph, list(self._pass_records)
        for graph, record in each_pass(self._graph, passes, assume):
            records.append(record)
            if after_each:
                after_each(graph, record)
        return type(self)(graph, records)

    def save(self, path: PathLike) -> None:
        """Write a `.rnnir` file, which `rnnir.load` reads."""
        if (suffix := as_path(path).suffix.lower()) in FORMATS:
            raise InputError(f"save writes .rnnir files: for {suffix}, use export")
        rnnir_file.save(path, self._graph, self._pass_records)

    def to_dot(self, **options: Any) -> str:
        """A diagram as DOT text.

        The options are `detail`, `depth`, `direction`, `only`, `hide`, `labels` and `before`.
        """
        return to_dot(self._graph, **_with_graphs(options))

    def draw(self, path: PathLike, **options: Any) -> None:
        """Write a diagram as .dot, .svg, .png, .pdf or .tex, with the options of `to_dot`."""
        draw(self._graph, path, **_with_graphs(options))

    def export(
        self, path: PathLike, dtype: DTypeLike | None = None, *, form: str | None = None
    ) -> None:
        """Write the weights in the format that the suffix names, in this form if it has several."""
        if (row := FORMATS.get(as_path(path).suffix.lower())) and not row.exact:
            self._require_exportable(dtype)
        export(self._deployment(dtype), path, form)

    def to_torch(self, dtype: DTypeLike | None = None) -> Any:
        """The network as a torch module."""
        with importing("torch", "to_torch()"):
            from rnnir.backends.export.torch import to_module

        deploy = self._checked_deployment
        return to_module(deploy(dtype), deploy, self._why_no_slope(dtype))

    def _checked_deployment(self, dtype: DTypeLike | None) -> Deployment:
        """A method, since a torch module keeps it and must be able to pickle it."""
        self._require_exportable(dtype)
        return self._deployment(dtype)

    @abstractmethod
    def _require_exportable(self, dtype: DTypeLike | None) -> None:
        """Refuse a number type in which the rounded weights would answer wrongly."""

    @abstractmethod
    def _deployment(self, dtype: DTypeLike | None) -> Deployment: ...

    @abstractmethod
    def _why_no_slope(self, dtype: DTypeLike | None) -> str | None:
        """What to tell whoever asks for a slope in x, if the output is a staircase."""

    def _repr_html_(self) -> str:
        return notebook_html(self._graph, "\n".join([str(self), *equations(self._graph)]))

    def __reduce__(self) -> tuple[type[Self], tuple[Graph, tuple[PassRecord, ...]]]:
        """Pickle the graph alone: arrays and kernels are made again where they are needed."""
        return type(self), (self._graph, self._pass_records)


def _with_graphs(options: dict[str, Any]) -> dict[str, Any]:
    return {k: v.graph if isinstance(v, BaseNetwork) else v for k, v in options.items()}
