"""The draw command."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import rnnir
from rnnir.cli import terminal
from rnnir.cli.flags import Net, option, output_option
from rnnir.cli.options import CompileOptions, is_saved, with_compile_options


@with_compile_options
def draw(
    options: CompileOptions,
    source: Net,
    output: Annotated[Path, output_option("A .dot, .svg, .png, .pdf or .tex (TikZ) file.")],
    detail: Annotated[str, option("VIEW", "blocks (default) or neurons.")] = "blocks",
    depth: Annotated[
        int | None, option("N", "Levels of nested blocks to open. Default: as many as fit.")
    ] = None,
    direction: Annotated[str, option("WAY", "TB (default) or LR.")] = "TB",
    only: Annotated[
        list[str] | None, option("BLOCK", "Draw this block, with its neighbours as ports.")
    ] = None,
    hide: Annotated[
        list[str] | None,
        option("KIND", "Leave out a kind of block, such as clock; or timing, reset or legend."),
    ] = None,
    labels: Annotated[
        list[str] | None, option("NAME=TEXT", "Rename; repeat it for each. LaTeX in a .tex file.")
    ] = None,
    before: Annotated[
        str | None, option("NET", "The network before its passes: what they removed is grey.")
    ] = None,
) -> None:
    """Draw a network."""
    renamed = _labels(labels or [])
    net = options.network(source)
    net.draw(
        output,
        detail=detail,
        depth=depth,
        direction=direction,
        only=only,
        hide=hide,
        labels=renamed,
        before=None if before is None else _unoptimized(options, before),
    )
    terminal.tell(f"wrote {output}")


def _labels(pairs: list[str]) -> dict[str, str]:
    labels = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals or name.strip() in labels:
            raise rnnir.InputError(f"--labels takes NAME=TEXT, once for each name, not {pair!r}")
        labels[name.strip()] = text
    return labels


def _unoptimized(options: CompileOptions, source: str) -> "rnnir.ir.Graph":
    """A saved network as it is, or a polynomial compiled with no passes."""
    if is_saved(source):
        return rnnir.load(source.removeprefix(" ")).graph
    return replace(options, passes="none").compile(source).graph
