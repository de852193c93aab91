"""The eval command."""

import sys
from typing import Annotated, Any

import typer

import rnnir
from rnnir.cli.options import CompileOptions, Net, with_compile_options


@with_compile_options
def eval(
    options: CompileOptions,
    source: Net,
    x: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="X...", help="Points. Join the values of several variables by commas."
        ),
    ] = None,
    steps: Annotated[int | None, typer.Option(metavar="T", help="Print y[T].")] = None,
    tol: Annotated[str | None, typer.Option(metavar="E", help="Run until within this.")] = None,
    backend: Annotated[
        str, typer.Option(metavar="NAME", help="auto, csr, dense, native or exact.")
    ] = "auto",
    threads: Annotated[int | None, typer.Option(metavar="N", help="How many to use.")] = None,
    input: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Read the points from a file, or - for a pipe."),
    ] = None,
    no_domain_check: Annotated[
        bool, typer.Option("--no-domain-check", help="Run even on points outside the domain.")
    ] = False,
) -> None:
    """Run a network, and print one line of outputs for each point."""
    from rnnir.frontend import read_number, read_points

    if bool(x) == (input is not None):
        raise rnnir.InputError("give the points either as arguments or with --input")
    net = options.network(source)
    if not isinstance(net, rnnir.Network):
        raise rnnir.InputError("a deep narrow network takes sequences: use net.run(x) in Python")

    points: Any
    if input is not None:
        points = read_points(input, net.variables, exact=backend == "exact")
    else:
        points = [_point(text.strip(), net.variables) for text in x or ()]
    y = net(
        points, steps, tol=tol, backend=backend, threads=threads, check_domain=not no_domain_check
    )
    as_text = (lambda value: str(read_number(value))) if backend == "exact" else str
    rows = y.reshape(-1, len(net.graph.outputs))
    sys.stdout.writelines(" ".join(map(as_text, row)) + "\n" for row in rows)


def _point(text: str, variables: tuple[str, ...]) -> list[str]:
    values = text.split(",") if len(variables) > 1 else [text]
    if len(values) != len(variables):
        raise rnnir.InputError(
            f"the point {text!r} needs one value for each of {', '.join(variables)}, "
            "joined by commas"
        )
    return values
