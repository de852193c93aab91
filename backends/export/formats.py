"""The table of export formats. Each is a module with `write(deployment, path)`."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rnnir.ir import InputError
from rnnir.ir.errors import listed, require_choice
from rnnir.support.files import PathLike, as_path
from rnnir.support.optional import importing

if TYPE_CHECKING:  # the help text reads this table, and loads no numerical library
    from rnnir.backends.export.deployment import Deployment


class Format(NamedTuple):
    """Its module, the optional package that it needs, and whether it takes deep stacks too.

    `forms` are what its `write` takes as a third argument. `beside` is the suffix of a second file
    that it writes beside the one named. An `exact` format rounds no weight.
    """

    module: str
    package: str = "rnnir"
    stacks: bool = False
    forms: tuple[str, ...] = ()
    beside: str | None = None
    exact: bool = False


FORMATS = {
    ".npz": Format("npz", stacks=True),
    ".safetensors": Format("safetensors", "safetensors", stacks=True),
    ".onnx": Format("onnx", "onnx", forms=("loop", "step")),
    ".c": Format("c", beside=".h"),
    ".json": Format("json", exact=True),
    ".tex": Format("tex", forms=("matrices", "equations"), exact=True),
}

FORMS = "; ".join(f"{listed(row.forms)} for {key}" for key, row in FORMATS.items() if row.forms)


def files_of(path: Path) -> list[Path]:
    """Every file that an export to this path writes."""
    beside = FORMATS[path.suffix.lower()].beside
    return [path, path.with_suffix(beside)] if beside else [path]


def export(deployment: "Deployment", path: PathLike, form: str | None = None) -> None:
    suffix = as_path(path).suffix.lower()
    require_choice("export format", suffix, FORMATS)
    row = FORMATS[suffix]
    if deployment.graph.signature and not row.stacks:
        others = listed((name for name in FORMATS if FORMATS[name].stacks), "and")
        raise InputError(f"a deep narrow network exports to {others}, not to {suffix}")
    if form is not None and form not in row.forms:
        raise InputError(f"{suffix} has no form {form!r}. The forms are {FORMS}")
    with importing(row.package, f"export to {suffix}"):
        writer = import_module(f"rnnir.backends.export.{row.module}")
    writer.write(deployment, as_path(path), *filter(None, [form]))
