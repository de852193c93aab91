"""Named arrays as an `.npz` file, with their facts in the zip's comment, which numpy ignores."""

import io
import json
import re
import zipfile
from typing import Any

import numpy as np

from rnnir.ir import InputError
from rnnir.support.checksums import sealed, unsealed
from rnnir.support.files import PathLike, read_bytes, replacing

_MAX_COMMENT_BYTES = 2**16 - 1
_END_RECORD, _END_RECORD_BYTES = b"PK\5\6", 22
"""The last record of a zip, which ends in the length of the comment that follows it."""


def write_npz(path: PathLike, arrays: dict[str, Any], facts: dict[str, Any]) -> None:
    """Facts too long for the comment are left out, unless the arrays rest on an assumption."""
    comment = f'{{"rnnir": {sealed(arrays, facts)}}}'.encode() if facts else b""
    fits = len(comment) <= _MAX_COMMENT_BYTES
    if not fits and facts.get("assume"):
        raise InputError(
            "this network rests on an assumption about its inputs, whose names and domain are too "
            "long for an .npz to record: export to .safetensors"
        )
    with replacing(path) as scratch:
        with scratch.open("wb") as stream:
            np.savez_compressed(stream, **arrays)
        if comment and fits:
            with zipfile.ZipFile(scratch, "a") as archive:
                archive.comment = comment


def read_npz(path: PathLike, limit: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arrays, read without pickle, and the facts. The byte limit holds packed and unpacked."""
    contents = read_bytes(path, limit)
    try:
        with zipfile.ZipFile(io.BytesIO(contents)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > limit:
                raise ValueError(f"it unpacks past the limit of {limit // 2**20:,} MiB")
            arrays = {
                entry.filename.removesuffix(".npy"): _member(archive, entry)
                for entry in archive.infolist()
                if entry.filename.endswith(".npy")
            }
        facts = _facts(contents)
    except zipfile.BadZipFile:
        raise InputError(f"{path} is truncated, damaged or not an .npz file") from None
    except Exception as error:  # damaged bytes fail in zlib, in numpy or in Python's tokenizer
        raise InputError(f"cannot read the arrays in {path}: {error}") from None
    return arrays, {} if facts is None else unsealed(path, arrays, facts, "the zip's comment")


def _member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Any:
    """The checksum is tested at a member's end, and a damaged header makes numpy stop short."""
    with archive.open(entry) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):
            raise zipfile.BadZipFile
    return array


def _facts(contents: bytes) -> dict[str, Any] | None:
    """None if the comment is not rnnir's. zipfile would not notice that one has been cut off."""
    start = contents.rindex(_END_RECORD) + _END_RECORD_BYTES
    comment = contents[start:]
    if len(comment) < int.from_bytes(contents[start - 2 : start], "little"):
        raise zipfile.BadZipFile
    if not re.search(rb'"rnnir": \{|"sha256": ".*"variables"', comment):
        return None
    try:
        return dict(json.loads(comment)["rnnir"])
    except (ValueError, KeyError):
        raise zipfile.BadZipFile from None
