"""The export command."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from rnnir.backends.export.formats import FORMATS, FORMS, files_of
from rnnir.cli import terminal
from rnnir.cli.flags import Net, option, output_option
from rnnir.cli.options import CompileOptions, is_saved, with_compile_options
from rnnir.ir.errors import listed


@with_compile_options
def export(
    options: CompileOptions,
    source: Net,
    output: Annotated[Path, output_option(f"A {listed(FORMATS)} file.")],
    form: Annotated[str | None, option("FORM", f"{FORMS}.")] = None,
) -> None:
    """Write a network's weights for other tools."""
    if is_saved(source):
        replace(options, dtype=None).network(source).export(output, options.dtype, form=form)
    else:
        options.network(source).export(output, form=form)
    terminal.tell(f"wrote {listed(map(str, files_of(output)), 'and')}")
