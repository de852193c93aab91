"""The table of export formats. Each is a module with `write(deployment, path)`."""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from rnnir.ir import InputError
from rnnir.ir.errors import listed, require_choice
from rnnir.ir.signature import is_stack
from rnnir.support.files import PathLike, as_path
from rnnir.support.optional import importing

if TYPE_CHECKING:  # the help text reads this table, and loads no numerical library
    from rnnir.backends.export.deployment import Deployment


class Format(NamedTuple):
    """Its module, the optional package that it needs, and whether it takes deep stacks too."""

    module: str
    package: str = "rnnir"
    stacks: bool = False


FORMATS = {
    ".npz": Format("npz", stacks=True),
    ".safetensors": Format("safetensors", "safetensors", stacks=True),
    ".onnx": Format("onnx", "onnx"),
    ".c": Format("c"),
}


def export(deployment: "Deployment", path: PathLike) -> None:
    suffix = as_path(path).suffix.lower()
    require_choice("export format", suffix, FORMATS)
    row = FORMATS[suffix]
    if is_stack(deployment.graph) and not row.stacks:
        others = listed((name for name in FORMATS if FORMATS[name].stacks), "and")
        raise InputError(f"a deep narrow network exports to {others}, not to {suffix}")
    with importing(row.package, f"export to {suffix}"):
        writer = import_module(f"rnnir.backends.export.{row.module}")
    writer.write(deployment, as_path(path))
