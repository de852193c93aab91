"""The formats that a network in integers is exported to. Each is a module with `write`."""

from importlib import import_module
from typing import TYPE_CHECKING

from rnnir.backends.export.c_files import require_room_for_header
from rnnir.ir.errors import InputError, listed
from rnnir.support.files import PathLike, as_path

if TYPE_CHECKING:  # the help text reads this table, and loads no numerical library
    from rnnir.backends.integers.deployment import IntegerDeployment

INTEGER_FORMATS = {".c": "c", ".json": "json"}


def require_exportable(path: PathLike) -> str:
    """Returns the format's module."""
    if (suffix := as_path(path).suffix.lower()) not in INTEGER_FORMATS:
        raise InputError(
            f"a network in integers exports to {listed(INTEGER_FORMATS)}, and {path} is neither"
        )
    if suffix == ".c":
        require_room_for_header(as_path(path))
    return INTEGER_FORMATS[suffix]


def export(net: "IntegerDeployment", path: PathLike) -> None:
    import_module(f"rnnir.backends.integers.{require_exportable(path)}").write(net, as_path(path))
