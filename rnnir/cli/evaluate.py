"""The eval command."""

import sys
from typing import Annotated, Any

import rnnir
from rnnir.cli import terminal
from rnnir.cli.flags import Net, argument, option, switch
from rnnir.cli.options import CompileOptions, with_compile_options

_UNKNOWN = "unknown, since this network does not record what it should compute"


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
    """Run a network, and print one line of outputs for each point or sequence.

    The answers' absolute error goes to standard error.
    """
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
        error = _error_of_answers(net, points, rows)
    elif input is None:
        raise rnnir.InputError(
            "a deep narrow network takes sequences: give --input a .npy or JSON array of the "
            f"shape (batch, {net.length}, {net.dx})"
        )
    elif steps is not None or tol is not None:
        raise rnnir.InputError("a deep narrow network takes a step a token: drop --steps and --tol")
    else:
        rows = (y.ravel() for y in net.run(read_sequences(input), **running))
        error = _UNKNOWN
        if net.sampled_error is not None:
            error = f"{net.sampled_error:.2g} in this network's norm, sampled when it was built"
    as_text = (lambda value: str(read_number(value))) if backend == "exact" else str
    sys.stdout.writelines(" ".join(map(as_text, row)) + "\n" for row in rows)
    sys.stdout.flush()  # so that the error comes last where both streams go to one place
    terminal.tell(f"absolute error: {error}")


def _error_of_answers(net: "rnnir.Network", points: Any, rows: Any) -> str:
    from rnnir.analysis.describing import rounded_up
    from rnnir.analysis.sampling.answers import answer_error

    if not len(rows):
        return "none, since there are no points"
    if (error := answer_error(net.graph, points, rows)) is None:
        return _UNKNOWN
    fit, largest = net.graph.fit, rounded_up(error.largest)
    against = "the exact values of the fit" if fit else "exact values"
    if error.points == len(rows):
        text = f"at most {largest} in these answers, measured against {against}"
    else:
        text = f"{largest}, sampled at {error.points:,} of these points against {against}"
    return f"{text}; the fit is {fit.error:.2g} from the function (sampled)" if fit else text


def _point(text: str, variables: tuple[str, ...]) -> list[str]:
    values = text.split(",") if len(variables) > 1 else [text]
    if len(values) != len(variables):
        raise rnnir.InputError(
            f"the point {text!r} needs one value for each of {', '.join(variables)}, "
            "joined by commas"
        )
    return values
