"""The draw command."""

from pathlib import Path
from typing import Annotated

from rnnir.cli import terminal
from rnnir.cli.flags import Net, option, output_option
from rnnir.cli.options import CompileOptions, with_compile_options


@with_compile_options
def draw(
    options: CompileOptions,
    source: Net,
    output: Annotated[Path, output_option("A .dot, .svg, .png or .pdf file.")],
    detail: Annotated[str, option("VIEW", "blocks (default) or neurons.")] = "blocks",
    depth: Annotated[
        int | None, option("N", "Levels of nested blocks to open. Default: as many as fit.")
    ] = None,
    direction: Annotated[str, option("WAY", "TB (default) or LR.")] = "TB",
) -> None:
    """Draw a network."""
    options.network(source).draw(output, detail=detail, depth=depth, direction=direction)
    terminal.tell(f"wrote {output}")
