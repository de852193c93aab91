"""The bytes that a network is to run on: a file's, or those of standard input for "-"."""

import sys

from rnnir.frontend import limits
from rnnir.support.files import PathLike, read_bytes


def read_input(path: PathLike) -> tuple[str, bytes]:
    """Its name for messages, and its contents."""
    if str(path) != "-":
        return str(path), read_bytes(path, limits.MAX_POINTS_BYTES)
    name, contents = "standard input", sys.stdin.buffer.read(limits.MAX_POINTS_BYTES + 1)
    limits.require_within(
        limits.MAX_POINTS_BYTES, len(contents), f"{name}: it has at least {{}} bytes"
    )
    return name, contents
