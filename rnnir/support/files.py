"""Read files within a size limit, and write them whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rnnir.ir import FileError, InputError

PathLike = str | os.PathLike[str]


def as_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"{path!r} is not a file name")
    return Path(path)


def read_bytes(path: PathLike, limit: int) -> bytes:
    """The contents of a file or pipe of at most `limit` bytes."""
    too_large = InputError(f"{path} is larger than the limit of {limit // 2**20:,} MiB")
    try:
        with as_path(path).open("rb") as stream:
            if os.fstat(stream.fileno()).st_size > limit:
                raise too_large
            contents = bytearray()
            while chunk := stream.read(2**20):  # a pipe states no size
                contents += chunk
                if len(contents) > limit:
                    raise too_large
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror or error}") from None
    return bytes(contents)


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` only if the block succeeds."""
    target = Path(os.path.realpath(as_path(path)))
    scratch = target.parent / f".rnnir-{os.urandom(8).hex()}{target.suffix}"
    try:
        if target.exists() and not target.is_file():
            raise OSError("it is not a regular file")
        scratch.touch(exist_ok=False)
        try:
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, scratch)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except FileError:
        raise
    except OSError as error:
        raise FileError(f"cannot write {path}: {error.strerror or error}") from None


def write_bytes(path: PathLike, contents: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(contents)
