"""The `.rnnir` file: a version line, the pass records, the IR text and a checksum."""

import hashlib
import re
from collections.abc import Iterable

from rnnir.ir import Graph, InputError, PassRecord, parse
from rnnir.support.files import PathLike, read_bytes, write_bytes

FORMAT_VERSION = 3
MAX_FILE_BYTES = 2**29

_RECORD = re.compile(r"pass (\S+) ([0-9]{1,9}) -> ([0-9]{1,9})((?: [-+]\S+)*)\n")


def save(path: PathLike, graph: Graph, records: Iterable[PassRecord]) -> None:
    body = f"rnnir format {FORMAT_VERSION}\n{''.join(map(_record_line, records))}{graph}"
    if len(body) > MAX_FILE_BYTES - 100:
        raise InputError(f"{path} would be larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")
    write_bytes(path, f"{body}sha256 {_checksum(body)}\n".encode())


def load(path: PathLike) -> tuple[Graph, list[PassRecord]]:
    text = read_bytes(path, MAX_FILE_BYTES).decode("utf-8-sig", errors="replace")
    try:
        return _decode(text.replace("\r\n", "\n"))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _decode(text: str) -> tuple[Graph, list[PassRecord]]:
    if not (header := re.match(r"rnnir format ([0-9]{1,9})\n", text)):
        raise InputError("this is not a .rnnir file, or it is truncated within its first line")
    if (version := int(header[1])) > FORMAT_VERSION:
        raise InputError(
            f"the file has format version {version}, which is newer than the version "
            f"{FORMAT_VERSION} that this rnnir reads: upgrade rnnir"
        )
    body, marker, checksum = text.rstrip().rpartition("\nsha256 ")
    if not marker or len(checksum) < 64:
        raise InputError("the file is truncated: its closing checksum is missing")
    if checksum != _checksum(body + "\n"):
        raise InputError("the file is damaged or was edited: its checksum does not match")
    records, position = [], header.end()
    while line := _RECORD.match(body, position):
        changes = line[4].split()
        removed, added = (tuple(c[1:] for c in changes if c[0] == sign) for sign in "-+")
        records.append(PassRecord(line[1], int(line[2]), int(line[3]), removed, added))
        position = line.end()
    return parse(body[position:], first_line=2 + len(records)), records


def _record_line(record: PassRecord) -> str:
    changes = [f" -{name}" for name in record.removed] + [f" +{name}" for name in record.added]
    return f"pass {record.name} {record.before} -> {record.after}{''.join(changes)}\n"


def _checksum(body: str) -> str:
    return hashlib.sha256(body.encode()).hexdigest()
