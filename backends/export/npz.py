"""The arrays as numpy's compressed `.npz`. A single-layer network has its five and no more."""

from pathlib import Path
from typing import Any

import numpy as np

from rnnir.backends.export.deployment import Deployment, StackDeployment
from rnnir.support.files import replacing


def write(net: Deployment, path: Path) -> None:
    contents: dict[str, Any] = net.arrays() | (
        net.facts() if isinstance(net, StackDeployment) else {}
    )
    with replacing(path) as scratch, scratch.open("wb") as stream:
        np.savez_compressed(stream, **contents)
