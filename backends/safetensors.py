"""Named arrays as a safetensors file."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from safetensors.numpy import save


def to_safetensors(arrays: Mapping[str, Any], facts: Mapping[str, object]) -> bytes:
    """`facts` become one JSON text under the key "rnnir", as the order of several keys varies."""
    # safetensors copies an array's memory as it lies, whatever its strides say.
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    return bytes(save(contiguous, {"rnnir": json.dumps(facts, sort_keys=True)}))
