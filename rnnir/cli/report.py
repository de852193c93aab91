"""The report and plot commands."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import rnnir
from rnnir.cli import terminal
from rnnir.cli.flags import Net, option, output_option
from rnnir.cli.options import CompileOptions, with_compile_options


@with_compile_options
def report(
    options: CompileOptions,
    source: Net,
    output: Annotated[Path, output_option("An .html file.")],
    steps: Annotated[
        int | None, option("T", "The step to read. Default: where the network answers.")
    ] = None,
) -> None:
    """Write one offline HTML page about a network."""
    _single_layer(options, source, "a report").report(output, steps)
    terminal.tell(f"wrote {output}")


@with_compile_options
def plot(
    options: CompileOptions,
    source: Net,
    output: Annotated[Path, output_option("A .pdf, .svg or .png file.")],
    kind: Annotated[str, option("KIND", "error (default), states or weights.")] = "error",
    steps: Annotated[int | None, option("T", "The last step to draw.")] = None,
    at: Annotated[
        str | None, option("X", "The point for states. Join several variables by commas.")
    ] = None,
    neurons: Annotated[
        str | None, option("NAMES", "For states: neurons, blocks or patterns, joined by commas.")
    ] = None,
    size: Annotated[tuple[float, float] | None, option("WIDTH HEIGHT", "In inches.")] = None,
) -> None:
    """Plot a network's error, its neurons over time, or its weights."""
    from rnnir.reporting import check_plot

    check_plot(output)
    net = _single_layer(options, source, "a plot")
    net.plot(output, kind, steps=steps, x=_parts(at), neurons=_parts(neurons), size=size)
    terminal.tell(f"wrote {output}")


def _single_layer(options: CompileOptions, source: str, what: str) -> rnnir.Network:
    if not isinstance(net := options.network(source), rnnir.Network):
        raise rnnir.InputError(
            f"{what} covers a single-layer network: draw or audit a deep narrow one"
        )
    return net


def _parts(text: str | None) -> list[str] | None:
    return None if text is None else [part.strip() for part in text.split(",")]
