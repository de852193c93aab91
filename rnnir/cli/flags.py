"""Short ways to declare arguments and options."""

from collections.abc import Callable
from typing import Annotated, Any

import typer


def argument(metavar: str, help: str) -> Any:
    return typer.Argument(metavar=metavar, help=help, show_default=False)


def switch(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


def output_option(help: str, check: Callable[..., Any] | None = None) -> Any:
    return typer.Option(
        "--output", "-o", metavar="FILE", help=help, callback=check, show_default=False
    )


def option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, show_default=False)


NET = argument("NET", "A saved network, or a polynomial: an expression or a coefficient file.")
Net = Annotated[str, NET]
AsJson = Annotated[bool, switch("--json", "Print JSON, not a table.")]
AsLatex = Annotated[bool, switch("--latex", "Print LaTeX tables.")]
