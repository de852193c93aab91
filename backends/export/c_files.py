"""What C exports share: names, comments, and writing a source with its header."""

import re
import textwrap
import zlib
from pathlib import Path

from rnnir.ir import InputError
from rnnir.support.files import read_bytes, replacing, write_bytes

_SYSTEM_HEADERS = """
    assert complex ctype errno fenv float inttypes iso646 limits locale math setjmp signal stdalign
    stdarg stdatomic stdbit stdbool stdckdint stddef stdint stdio stdlib stdnoreturn string tgmath
    threads time uchar wchar wctype
    alloca endian features features-time64 stdc-predef stdint-gcc strings syslimits unistd
"""
"""C's standard headers, then those that they include with gcc and glibc."""

_MAX_BYTES = 2**28

_OPENING = re.compile(rb"(\xef\xbb\xbf)?/\*\s+\* [^\n]*, written by rnnir\.\s")
_CHECKSUM = re.compile(rb"/\* rnnir replaces this file unless it is edited: ([0-9a-f]{8}) \*/")


def identifier(name: str) -> str:
    """The ASCII letters and digits of `name`, joined by underscores, starting with a letter."""
    joined = "_".join(re.findall(r"[A-Za-z0-9]+", name))
    return joined if joined[:1].isalpha() else f"net_{joined}".rstrip("_")


def comment(text: str) -> str:
    """Any text as one ASCII comment, which nothing in it can close, nest or turn to a trigraph."""
    printable = re.sub(r"[^ -~\n]", lambda match: ascii(match[0])[1:-1], text)
    inert = re.sub(r"(?<=[*/?])(?=[*/?])", " ", printable)
    lines = [part for line in inert.split("\n") for part in textwrap.wrap(line, 97) or [""]]
    return "\n".join(["/*", *(f" * {line}".rstrip() for line in lines), " */"])


def write_pair(path: Path, source: str, header: str) -> None:
    """The header must open with a comment whose first line ends in ", written by rnnir."."""
    require_room_for_header(path)
    seal = f"/* rnnir replaces this file unless it is edited: {_checksum(header.encode())} */\n"
    with replacing(path) as scratch:  # the old source stays if the header cannot be written
        scratch.write_bytes(source.encode())
        write_bytes(path.with_suffix(".h"), (header + seal).encode())


def require_room_for_header(source: Path) -> None:
    """Refuse a source whose header would hide the system's, or replace one that is not rnnir's."""
    header = source.with_suffix(".h")
    if source.stem.lower() in _SYSTEM_HEADERS.split():
        raise InputError(
            f"the header of {source.name} would hide the system's <{header.name.lower()}>: "
            "choose another name"
        )
    if not header.is_file() or not (old := read_bytes(header, _MAX_BYTES)):
        return
    if not _OPENING.match(old):
        cause = "which rnnir did not write"
    elif not _is_as_written(old, source):
        cause = "which may have been edited since rnnir wrote it"
    else:
        return
    raise InputError(
        f"exporting {source} would also replace {header}, {cause}: "
        "choose another name, or move that header away"
    )


def _is_as_written(header: bytes, source: Path) -> bool:
    """By its checksum or, if it has none, by the copy that its source opens with."""
    if sealed := _CHECKSUM.search(header):
        return sealed[1].decode() == _checksum(header.replace(sealed[0], b""))
    return source.is_file() and _ink(read_bytes(source, _MAX_BYTES)).startswith(_ink(header))


def _checksum(text: bytes) -> str:
    return f"{zlib.crc32(_ink(text)):08x}"


def _ink(text: bytes) -> bytes:
    """The printable ASCII alone, so that other line ends or indentation count as no edit."""
    return re.sub(rb"[^!-~]", b"", text)
