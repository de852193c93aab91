"""Named arrays as numpy's compressed `.npz`."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np


def to_npz(arrays: Mapping[str, Any]) -> bytes:
    stream = io.BytesIO()
    np.savez_compressed(stream, **arrays)
    return stream.getvalue()
