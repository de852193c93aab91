"""Names for the kinds of numpy array that pass between the layers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
FloatType = np.dtype[np.floating[Any]]
Rationals = NDArray[Any]
