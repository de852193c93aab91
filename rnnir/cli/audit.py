"""The audit command."""

import re
from pathlib import Path
from typing import Annotated

import typer

import rnnir
from rnnir.cli import terminal
from rnnir.cli.flags import NET, AsJson, AsLatex, option
from rnnir.cli.options import CompileOptions, with_compile_options


@with_compile_options
def audit(
    options: CompileOptions,
    source: Annotated[str | None, NET] = None,
    sweep: Annotated[
        str | None,
        option(
            "FIRST:LAST",
            "Build 1 + x + ... + x^N at each of these degrees, by the paper's strategy "
            "unless --strategy says otherwise.",
        ),
    ] = None,
    plot: Annotated[Path | None, option("FILE", "Plot the sweep as .svg, .png or .pdf.")] = None,
    as_json: AsJson = False,
    as_latex: AsLatex = False,
) -> None:
    """Check a network's size and its contract. Exits with 1 if either is broken."""
    present = terminal.presenter(as_json, as_latex)
    if source is not None and sweep is None and plot is None:
        records = [record := rnnir.audit(options.network(source))]
        present(record)
    elif source is None and sweep is not None:
        from rnnir import reporting

        options.refuse("domain var also order tol max_steps dtype no_rescale", "to a sweep")
        if plot:
            reporting.check_plot(plot)
        records = [*(swept := rnnir.sweep(_degrees(sweep), **options.keywords()))]
        present(swept)
        if plot:
            reporting.plot_sweep(swept, plot)
            terminal.tell(f"wrote {plot}")
    else:
        raise rnnir.InputError("give either a network, or --sweep and perhaps --plot")
    if not all(record.holds for record in records):
        raise typer.Exit(1)


def _degrees(text: str) -> range:
    ends = re.fullmatch(r"\s*([0-9]{1,9}):([0-9]{1,9})\s*", text)
    if not ends or int(ends[1]) > int(ends[2]):
        raise rnnir.InputError(f"--sweep takes FIRST:LAST in rising order, as 2:256, not {text!r}")
    return range(int(ends[1]), int(ends[2]) + 1)
