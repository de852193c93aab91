"""Named arrays and their facts as a safetensors file, with the checksum that the format lacks."""

import json
from typing import Any

import numpy as np
from safetensors.numpy import load, save

from rnnir.ir import InputError
from rnnir.support.checksums import sealed, unsealed
from rnnir.support.files import PathLike, read_bytes, write_bytes


def write_safetensors(path: PathLike, arrays: dict[str, Any], facts: dict[str, Any]) -> None:
    """The facts become one JSON text under the key "rnnir", as the order of several keys varies."""
    # safetensors copies an array's memory as it lies, whatever its strides say.
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    write_bytes(path, save(contiguous, {"rnnir": sealed(contiguous, facts)}))


def read_safetensors(path: PathLike, limit: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arrays and the facts. Other writers, and rnnir 0.1.0, leave no checksum."""
    contents = read_bytes(path, limit)
    try:
        arrays = load(contents)
        header = json.loads(contents[8 : 8 + int.from_bytes(contents[:8], "little")])
        facts = dict(json.loads((header.get("__metadata__") or {}).get("rnnir", "{}")))
    except Exception as error:  # the library has no one class for damage and for unknown types
        raise InputError(
            f"{path} is truncated, damaged or holds no numpy arrays: {error}"
        ) from None
    if "sha256" in facts:
        facts = unsealed(path, arrays, facts, "the metadata key rnnir")
    return arrays, facts
