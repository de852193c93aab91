"""Read the arrays of an `.npz` file, within a size limit and without pickle."""

import io
import zipfile
from typing import Any

import numpy as np

from rnnir.ir import InputError
from rnnir.support.files import PathLike, read_bytes


def read_npz(path: PathLike, limit: int) -> dict[str, Any]:
    """Every array by its name. The limit, in bytes, holds both packed and unpacked."""
    stream = io.BytesIO(read_bytes(path, limit))
    try:
        with zipfile.ZipFile(stream) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > limit:
                raise ValueError(f"it unpacks past the limit of {limit // 2**20:,} MiB")
            return {
                entry.filename.removesuffix(".npy"): _member(archive, entry)
                for entry in archive.infolist()
                if entry.filename.endswith(".npy")
            }
    except zipfile.BadZipFile:
        raise InputError(f"{path} is truncated, damaged or not an .npz file") from None
    except Exception as error:  # damaged bytes fail in zlib, in numpy or in Python's tokenizer
        raise InputError(f"cannot read the arrays in {path}: {error}") from None


def _member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Any:
    """The checksum is tested at a member's end, and a damaged header makes numpy stop short."""
    with archive.open(entry) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):
            raise zipfile.BadZipFile
    return array
