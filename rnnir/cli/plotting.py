"""The report command."""

from pathlib import Path
from typing import Annotated

import rnnir
from rnnir.cli import terminal
from rnnir.cli.flags import Net, output_option
from rnnir.cli.options import CompileOptions, with_compile_options


@with_compile_options
def report(
    options: CompileOptions, source: Net, output: Annotated[Path, output_option("An .html file.")]
) -> None:
    """Write one offline HTML page about a network."""
    if not isinstance(net := options.network(source), rnnir.Network):
        raise rnnir.InputError(
            "a report covers a single-layer network: draw or audit a deep narrow one"
        )
    net.report(output)
    terminal.tell(f"wrote {output}")
