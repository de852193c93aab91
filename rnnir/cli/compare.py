"""The compare command."""

from pathlib import Path
from typing import Annotated

import rnnir
from rnnir.cli import terminal
from rnnir.cli.flags import AsJson, AsLatex, argument, option
from rnnir.cli.options import CompileOptions, is_saved, with_compile_options


@with_compile_options
def compare(
    options: CompileOptions,
    source: Annotated[str, argument("SOURCE", "An expression, coefficients, or their file.")],
    plot: Annotated[
        Path | None, option("FILE", "Plot the cost of each tolerance: .svg, .png or .pdf.")
    ] = None,
    as_json: AsJson = False,
    as_latex: AsLatex = False,
) -> None:
    """Show each strategy's size, steps and errors for a polynomial."""
    from rnnir import reporting

    present = terminal.presenter(as_json, as_latex)
    options.refuse("strategy max_steps no_rescale", "to a comparison of all strategies")
    if is_saved(source):
        raise rnnir.InputError(f"{source} is already a network: compare takes a polynomial")
    if plot:
        reporting.check_plot(plot)
    comparison = rnnir.compare(options.sources(source), **options.keywords())
    present(comparison)
    if plot:
        reporting.plot_comparison(comparison, plot)
        terminal.tell(f"wrote {plot}")
