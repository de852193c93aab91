"""Named arrays as a safetensors file."""

import json
from pathlib import Path

import numpy as np
from safetensors.numpy import save

from rnnir.backends.export.deployment import Deployment
from rnnir.support.files import write_bytes


def write(net: Deployment, path: Path) -> None:
    """The facts become one JSON text under the key "rnnir", as the order of several keys varies."""
    # safetensors copies an array's memory as it lies, whatever its strides say.
    contiguous = {name: np.ascontiguousarray(array) for name, array in net.arrays().items()}
    write_bytes(path, save(contiguous, {"rnnir": json.dumps(net.facts(), sort_keys=True)}))
