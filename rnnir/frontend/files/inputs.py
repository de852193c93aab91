"""The contents of a file, as bytes and as text."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import webencodings

from rnnir.frontend import limits
from rnnir.ir import InputError
from rnnir.support.files import PathLike, read_bytes

_SAVE_AS_UTF8 = '; the file is not UTF-8 text: save it as such, which Excel calls "CSV UTF-8"'


def decode(contents: bytes) -> str:
    """UTF-8, or UTF-16 with its byte order mark. Any other byte becomes U+FFFD."""
    return io.StringIO(webencodings.decode(contents, "utf-8")[0], newline=None).read()


@contextmanager
def in_file(name: PathLike) -> Iterator[None]:
    """Put the file's name before an error, and explain characters in it that were lost."""
    try:
        yield
    except InputError as error:
        is_garbled = "\ufffd" in str(error) or r"\x00" in str(error)
        raise InputError(f"{name}: {error}{_SAVE_AS_UTF8 * is_garbled}") from None


def read_input(path: PathLike) -> tuple[str, bytes]:
    """The name and contents of the file that a network is to run on. "-" is standard input."""
    if str(path) != "-":
        return str(path), read_bytes(path, limits.MAX_POINTS_BYTES)
    contents = sys.stdin.buffer.read(limits.MAX_POINTS_BYTES + 1)
    limits.require_within(limits.MAX_POINTS_BYTES, len(contents), "the input has at least {} bytes")
    return "standard input", contents
