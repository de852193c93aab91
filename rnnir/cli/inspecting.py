"""The audit command."""

import json
import re
from pathlib import Path
from typing import Annotated

import typer

import rnnir
from rnnir.cli import terminal
from rnnir.cli.flags import NET, AsJson, option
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
) -> None:
    """Check a network's size against the paper's bounds. Exits with 1 if one is broken."""
    if source is not None and sweep is None and plot is None:
        record = rnnir.audit(options.network(source))
        terminal.present(record, as_json)
        holds = record.holds
    elif source is None and sweep is not None:
        holds = _sweep(options, sweep, plot, as_json)
    else:
        raise rnnir.InputError("give either a network, or --sweep and perhaps --plot")
    if not holds:
        raise typer.Exit(1)


def _sweep(options: CompileOptions, degrees: str, plot: Path | None, as_json: bool) -> bool:
    from rnnir import reporting
    from rnnir.analysis.size_audit import sweep_table

    options.refuse("domain var also order dtype no_rescale", "to a sweep")
    ends = re.fullmatch(r"\s*([0-9]{1,9}):([0-9]{1,9})\s*", degrees)
    if not ends or int(ends[1]) > int(ends[2]):
        raise rnnir.InputError(
            f"--sweep takes FIRST:LAST in rising order, as 2:256, not {degrees!r}"
        )
    if plot:
        reporting.check_plot(plot)
    records = rnnir.sweep(range(int(ends[1]), int(ends[2]) + 1), **options.keywords())
    if as_json:
        print(json.dumps([record.to_dict() for record in records], indent=2))
    else:
        terminal.show(sweep_table(records))
    if plot:
        reporting.plot_sweep(records, plot)
        terminal.tell(f"wrote {plot}")
    return all(record.holds for record in records)
