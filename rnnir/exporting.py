"""Hand a network to other tools: as a file, chosen by its suffix, or as a torch module."""

from dataclasses import fields, is_dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from rnnir.backends import layers
from rnnir.backends.arrays import Floats, FloatType, float_type
from rnnir.backends.c import to_c
from rnnir.backends.deployment import Usage
from rnnir.backends.npz import to_npz
from rnnir.describing import answering_step, equations
from rnnir.files import PathLike, as_path, replacing, write_bytes
from rnnir.ir import InputError
from rnnir.ir.errors import require_choice
from rnnir.model import Model
from rnnir.network import Network
from rnnir.optional import importing

SUFFIXES = (".npz", ".safetensors", ".onnx", ".c")


def export(net: Model, path: PathLike, dtype: DTypeLike | None = None) -> None:
    target, number = as_path(path), _number_type(net, dtype)
    suffix = target.suffix.lower()
    require_choice("export format", suffix, SUFFIXES)
    if suffix == ".npz":
        _write_npz(net, target, number)
    elif suffix == ".safetensors":
        _write_safetensors(net, target, number)
    elif not isinstance(net, Network):
        raise InputError(f"a deep narrow network exports to .npz and .safetensors, not to {suffix}")
    elif suffix == ".onnx":
        _write_onnx(net, target, number)
    else:
        _write_c(net, target, number)


def to_torch(net: Model, dtype: DTypeLike | None = None) -> Any:
    number = _number_type(net, dtype)
    with importing("torch", "to_torch()"):
        from rnnir.backends.torch import RecurrentModule, StackModule
    if isinstance(net, Network):
        return RecurrentModule(net.to_dense(number), _usage(net, number))
    return StackModule(layers.pack(net.graph, number))


def _write_npz(net: Model, path: Path, number: FloatType) -> None:
    arrays = _arrays(net, number)
    write_bytes(path, to_npz(arrays if isinstance(net, Network) else arrays | _facts(net, number)))


def _write_safetensors(net: Model, path: Path, number: FloatType) -> None:
    with importing("safetensors", "export to .safetensors"):
        from rnnir.backends.safetensors import to_safetensors
    write_bytes(path, to_safetensors(_arrays(net, number), _facts(net, number)))


def _write_onnx(net: Network, path: Path, number: FloatType) -> None:
    with importing("onnx", "export to .onnx"):
        from rnnir.backends.onnx import require_fit, to_onnx
    require_fit(net.hidden_size, len(net.variables), len(net.graph.outputs), number.itemsize)
    write_bytes(path, to_onnx(net.to_dense(number), _usage(net, number)))


def _write_c(net: Network, path: Path, number: FloatType) -> None:
    source, header = to_c(net.to_csr(number), _usage(net, number), path.stem)
    with replacing(path) as scratch:  # the old source stays if the header cannot be written
        scratch.write_bytes(source.encode())
        write_bytes(path.with_suffix(".h"), header.encode())


def _number_type(net: Model, dtype: DTypeLike | None) -> FloatType:
    if isinstance(net, Network):
        floats = net._in_floats(dtype)
        floats.warn_once_if_inaccurate(stacklevel=4)
        return floats.dtype
    return float_type("float64" if dtype is None else dtype)


def _usage(net: Network, number: FloatType) -> Usage:
    largest = float(np.finfo(number).max)
    ends = [d.floats if d else (-np.inf, np.inf) for d in net.graph.domain]
    lower, upper = np.clip(ends, -largest, largest).astype(number).T
    summary = "\n".join([str(net), *equations(net)])
    return Usage(summary, answering_step(net, number.name), lower, upper)


def _facts(net: Model, number: FloatType) -> dict[str, Any]:
    """What a reader needs to know beside the arrays."""
    if not isinstance(net, Network):
        return vars(layers.signature(net.graph))
    return {
        "activation": "relu",
        "equations": equations(net),
        "steps": answering_step(net, number.name),
        "variables": net.variables,
    }


def _arrays(net: Model, number: FloatType) -> dict[str, Floats]:
    """The dense arrays under their own names. A stack's layers lie along each first axis."""
    if isinstance(net, Network):
        return net.to_dense(number).to_dict()
    stack = layers.to_dense(net.graph, number)
    names = _array_names(stack.layers[0])
    stacked = {name: np.stack(list(map(attrgetter(name), stack.layers))) for name in names}
    return {
        "lift": stack.lift,
        **stacked,
        "projection": stack.projection,
        "output_bias": stack.output_bias,
    }


def _array_names(layer: Any) -> list[str]:
    """Such as "A", or "forward.A" in a bidirectional layer."""
    names = []
    for entry in fields(layer):
        if is_dataclass(cell := getattr(layer, entry.name)):
            names += [f"{entry.name}.{name}" for name in _array_names(cell)]
        else:
            names.append(entry.name)
    return names
