"""The `rnnir` command. Exit status: 0 done, 1 broken or refuted, 2 bad input, 3 undecided.

Its modules import the numerical libraries only inside a command, so that `--help` answers at once.
"""

import io
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

import rnnir
from rnnir.cli import (
    audit,
    certify,
    compare,
    compile,
    draw,
    evaluate,
    export,
    narrow,
    opt,
    quantize,
    report,
    terminal,
)
from rnnir.cli.options import shielded
from rnnir.support import progress

app = typer.Typer(
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    compile.compile,
    compare.compare,
    evaluate.eval,
    audit.audit,
    certify.certify,
    draw.draw,
    export.export,
    opt.opt,
    report.plot,
    report.report,
    compile.approximate,
    quantize.quantize,
    narrow.narrow,
):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"rnnir {rnnir.__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Compile polynomials to small ReLU recurrent networks."""


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:
        arguments = sys.argv[1:]
        _set_up_process()
    with warnings.catch_warnings(), progress.shown_by(terminal.ProgressBars()):
        warnings.showwarning = lambda message, *_, **__: terminal.tell(f"note: {message}")
        try:
            app(shielded(arguments), prog_name="rnnir")
        except (rnnir.RnnirError, OSError) as error:
            terminal.tell(f"error: {error}")
            sys.exit(2)
        except MemoryError:
            terminal.tell("error: there is not enough memory for this job")
            sys.exit(2)


def _set_up_process() -> None:
    if hasattr(signal, "SIGPIPE"):  # a closed pipe must not look like a broken bound
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
