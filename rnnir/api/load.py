"""Read a network back from a `.rnnir` file or from an export."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from rnnir.analysis.sampling.measure import errors, exact_values, sample_points, targets_of
from rnnir.api.importing import ARRAYS, from_weights, read_inputs
from rnnir.backends.export.recovering import stack_of
from rnnir.frontend import read_interval
from rnnir.frontend.targets import read_target
from rnnir.ir import Graph, Input, InputError, PassRecord, parse, verify
from rnnir.ir.number_types import number_type
from rnnir.network import Network
from rnnir.support import json_file, rnnir_file
from rnnir.support.files import PathLike, as_path
from rnnir.support.npz_file import read_npz
from rnnir.support.optional import importing

if TYPE_CHECKING:
    from rnnir.narrow import NarrowNetwork

MAX_ARRAY_BYTES = 2**31 + 2**27
"""Unpacked. It has room for the largest network that can be exported dense."""

_OWN_DOMAIN = "it holds its own domain, so it takes no other"


def load(path: PathLike, domain: Any = None) -> "Network | NarrowNetwork":
    """The network in a `.rnnir` file, or in a `.json`, `.npz` or `.safetensors` export.

    `domain` is for rounded or foreign weights. A file that keeps the whole graph takes none.
    """
    records: list[PassRecord] = []
    if contents := _read_export(path):
        try:
            graph = _graph_of(*contents, domain)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    elif domain is not None:
        raise InputError(f"{path}: {_OWN_DOMAIN}")
    else:
        graph, records = rnnir_file.load(path)
    if graph.signature:
        from rnnir.narrow import NarrowNetwork  # its constructions would slow every load

        return NarrowNetwork(graph, records)
    return Network(_with_function(graph), records)


def _with_function(graph: Graph) -> Graph:
    """Formats 1 and 2 kept a fitted function as its text, and a callable's name in the same way.

    So the text counts only if it is more than a name, and agrees with the fit at sampled points.
    """
    if not (fit := graph.fit) or not (text := graph.attribute("function")):
        return graph
    graph = replace(graph, attributes=tuple(a for a in graph.attributes if a[0] != "function"))
    with suppress(InputError):
        x = sample_points(graph, 256, number_type("float64"))
        sampled = read_target(text, [entry.label for entry in graph.inputs], x[:, 0])
        exact = exact_values(graph, targets_of(graph) or (), x)
        if exact.shape == x.shape and not text.isidentifier():
            y = sampled.values(x[:, 0])[:, None]
            if np.all(errors(y, exact) <= 2 * fit.error + 2 * np.spacing(abs(y))):
                return replace(graph, fit=replace(fit, function=sampled.function))
    return graph


def _read_export(path: PathLike) -> tuple[dict[str, Any], dict[str, Any]] | None:
    """The arrays and the facts, or None if the suffix is no export's."""
    suffix = as_path(path).suffix.lower()
    if suffix == ".json":
        document, facts = json_file.read(path)
        return ({} if "graph" in facts else _as_arrays(document)), facts
    if suffix == ".safetensors":
        with importing("safetensors", "reading .safetensors"):
            from rnnir.support.safetensors_file import read_safetensors
        return read_safetensors(path, MAX_ARRAY_BYTES)
    if suffix == ".npz":
        arrays, facts = read_npz(path, MAX_ARRAY_BYTES)
        names = [name for name in arrays if arrays[name].dtype.kind != "f" and "lift" in arrays]
        return arrays, facts | {name: arrays.pop(name).tolist() for name in names}
    return None


def _graph_of(arrays: Mapping[str, Any], facts: Mapping[str, Any], domain: Any) -> Graph:
    """Only exact weights keep their contract. Rounded ones keep their inputs and assumption."""
    if "graph" in facts:
        if domain is not None:
            raise InputError(_OWN_DOMAIN)
        return parse("\n".join(facts["graph"]))
    if "lift" in arrays:
        graph = stack_of(arrays, facts)
    elif missing := [name for name in ARRAYS if name not in arrays]:
        raise InputError(f"it lacks {', '.join(missing)}, and must hold the five arrays")
    else:
        graph = from_weights(*(arrays[name] for name in ARRAYS)).graph
    if assumed := facts.get("assume"):
        verify(graph := replace(graph, assumption=assumed))
    count = len(graph.inputs)
    given = read_inputs(domain, count)
    recorded = _inputs(facts, count) if "variables" in facts else read_inputs(None, count)
    if domain is None:
        return replace(graph, inputs=recorded)
    if assumed and not all(map(_lies_within, given, recorded)):
        raise InputError("it holds its own domain, and was shrunk for that: it takes no wider one")
    return replace(graph, inputs=given)


def _lies_within(part: Input, whole: Input) -> bool:
    return not whole.domain or bool(part.domain and part.domain | whole.domain == whole.domain)


def _as_arrays(document: dict[str, Any]) -> dict[str, Any]:
    """Nested lists cannot show the width of a matrix without rows, which a constant has."""
    empty = {"A_h": np.zeros((0, 0)), "A_x": np.zeros((0, 1))}
    return {
        name: empty.get(name, []) if document[name] == [] else np.array(document[name], object)
        for name in ARRAYS
        if name in document
    }


def _inputs(facts: Mapping[str, Any], count: int) -> tuple[Input, ...]:
    labels, box = facts["variables"], facts.get("domain", [None] * count)
    if not all(isinstance(part, list) and len(part) == count for part in (labels, box)):
        raise InputError(f"its variables and their domain do not fit its {count} inputs")
    intervals = (None if ends is None else read_interval(ends) for ends in box)
    return tuple(map(Input, map(str, labels), intervals))
