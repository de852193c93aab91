"""Named arrays' facts as one JSON text, with a checksum that ties the two together."""

import hashlib
import json
from typing import Any

import numpy as np

from rnnir.ir import InputError
from rnnir.support.files import PathLike


def sealed(arrays: dict[str, Any], facts: dict[str, Any]) -> str:
    return json.dumps(facts | {"sha256": _checksum(arrays, facts)}, sort_keys=True)


def unsealed(
    path: PathLike, arrays: dict[str, Any], facts: dict[str, Any], place: str
) -> dict[str, Any]:
    """The facts without their checksum, which must match. `place` is where the file keeps them."""
    rest = {key: fact for key, fact in facts.items() if key != "sha256"}
    if facts.get("sha256") != _checksum(arrays, rest):
        raise InputError(
            f"{path} is damaged or was edited: its checksum does not match. "
            f"Save edited arrays without {place}"
        )
    return rest


def _checksum(arrays: dict[str, Any], facts: dict[str, Any]) -> str:
    layout = {name: (array.dtype.name, array.shape) for name, array in arrays.items()}
    digest = hashlib.sha256(json.dumps([layout, facts], sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(np.ascontiguousarray(arrays[name]).reshape(-1).data)
    return digest.hexdigest()
