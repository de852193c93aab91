"""The file of sequences on which to run a deep narrow network: `.npy`, or nested JSON lists."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rnnir.frontend import limits
from rnnir.frontend.files.coefficient_json import load_json
from rnnir.frontend.files.inputs import decode, in_file, read_input
from rnnir.frontend.text.numerals import read_number
from rnnir.ir import InputError
from rnnir.support.files import PathLike

_SHAPE = "(batch, length, dx)"


def read_sequences(path: PathLike) -> NDArray[Any]:
    """An array (batch, length, dx): of the file's own type, or of exact rationals for JSON."""
    name, contents = read_input(path)
    with in_file(name):
        is_npy = contents.startswith(np.lib.format.MAGIC_PREFIX)
        array = _from_npy(contents) if is_npy else _from_json(contents)
        if array.ndim != 3:
            raise InputError(f"its shape is {array.shape}, and must be {_SHAPE}")
    return array


def _from_npy(contents: bytes) -> NDArray[Any]:
    stream = io.BytesIO(contents)
    try:
        array: NDArray[Any] = np.load(stream)
    except Exception as error:  # damaged bytes fail in numpy or in Python's tokenizer
        raise InputError(f"cannot read the array: {error}") from None
    if stream.read(1):
        raise InputError("it goes on past its array: it is damaged, or holds several")
    if array.dtype.kind not in "fiu":
        raise InputError(f"it must hold real numbers, not {array.dtype} values")
    return array


def _from_json(contents: bytes) -> NDArray[Any]:
    limits.require_within(limits.MAX_SOURCE_BYTES, len(contents), "as JSON it has {} bytes")
    if not (text := decode(contents)).lstrip().startswith("["):
        raise InputError(f"it must be a .npy or JSON array {_SHAPE}")
    array = np.array(load_json(text), object)
    if any(isinstance(entry, list) for entry in array.ravel()):
        raise InputError(f"its lists differ in length, so it is no array {_SHAPE}")
    numbers = map(limits.DigitCount().add, map(read_number, array.ravel()))
    return np.array(list(numbers), object).reshape(array.shape)
