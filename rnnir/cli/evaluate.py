"""The eval command."""

import sys
from typing import Annotated, Any

import rnnir
from rnnir.cli.flags import Net, argument, option, switch
from rnnir.cli.options import CompileOptions, with_compile_options


@with_compile_options
def eval(
    options: CompileOptions,
    source: Net,
    x: Annotated[
        list[str] | None,
        argument("X...", "Points. Join the values of several variables by commas."),
    ] = None,
    steps: Annotated[int | None, option("T", "Print y[T].")] = None,
    tol: Annotated[str | None, option("E", "Run until within this.")] = None,
    backend: Annotated[
        str, option("NAME", "auto (default), csr, dense, native or exact.")
    ] = "auto",
    threads: Annotated[int | None, option("N", "How many to use.")] = None,
    input: Annotated[
        str | None,
        option(
            "FILE",
            "Read the points from a file, or - for a pipe. For a deep narrow network: "
            "sequences, as a .npy or JSON array (batch, length, dx).",
        ),
    ] = None,
    no_domain_check: Annotated[
        bool, switch("--no-domain-check", "Run even on points outside the domain.")
    ] = False,
) -> None:
    """Run a network, and print one line of outputs for each point or sequence."""
    from rnnir.frontend import read_number, read_points
    from rnnir.frontend.files.sequences import read_sequences

    if bool(x) == (input is not None):
        raise rnnir.InputError("give the points either as arguments or with --input")
    net: Any = options.network(source)
    running: dict[str, Any] = {
        "backend": backend,
        "threads": threads,
        "check_domain": not no_domain_check,
    }
    if isinstance(net, rnnir.Network):
        points: Any
        if input is not None:
            points = read_points(input, net.variables, exact=backend == "exact")
        else:
            points = [_point(text.strip(), net.variables) for text in x or ()]
        rows = net(points, steps, tol=tol, **running).reshape(-1, len(net.graph.outputs))
    elif input is None:
        raise rnnir.InputError(
            "a deep narrow network takes sequences: give --input a .npy or JSON array of the "
            f"shape (batch, {net.length}, {net.dx})"
        )
    elif steps is not None or tol is not None:
        raise rnnir.InputError("a deep narrow network takes a step a token: drop --steps and --tol")
    else:
        rows = (y.ravel() for y in net.run(read_sequences(input), **running))
    as_text = (lambda value: str(read_number(value))) if backend == "exact" else str
    sys.stdout.writelines(" ".join(map(as_text, row)) + "\n" for row in rows)


def _point(text: str, variables: tuple[str, ...]) -> list[str]:
    values = text.split(",") if len(variables) > 1 else [text]
    if len(values) != len(variables):
        raise rnnir.InputError(
            f"the point {text!r} needs one value for each of {', '.join(variables)}, "
            "joined by commas"
        )
    return values
