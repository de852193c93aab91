"""The commands that make a network: compile and approximate."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import rnnir
from rnnir.backends.export.formats import FORMATS
from rnnir.cli import terminal
from rnnir.cli.flags import argument, option, output_option
from rnnir.cli.options import CompileOptions, is_saved, with_compile_options
from rnnir.ir.errors import require_choice
from rnnir.support import progress

if TYPE_CHECKING:
    from rnnir.network import BaseNetwork


def _checked_output(output: Path | None) -> Path | None:
    """Refuse an unknown format before any work is spent on the network."""
    if output is not None:
        require_choice("file type", output.suffix.lower(), (".rnnir", *FORMATS))
    return output


Saved = Annotated[
    Path | None, output_option("Write the network: .rnnir or an export format.", _checked_output)
]


@with_compile_options
def compile(
    options: CompileOptions,
    source: Annotated[
        str,
        argument(
            "SOURCE",
            'An expression such as "1 - 2x + 3x^4", a list of coefficients, or their file.',
        ),
    ],
    output: Saved = None,
) -> None:
    """Compile a polynomial to a ReLU RNN."""
    if is_saved(source):
        raise rnnir.InputError(f"{source} is already a network: to run passes on it, use opt")
    _finish(options.compile(source), output)


@with_compile_options
def approximate(
    options: CompileOptions,
    function: Annotated[str, argument("EXPR", 'A function of one variable, such as "exp(-x^2)".')],
    tol: Annotated[str, option("E", "The largest absolute error.")],
    output: Saved = None,
) -> None:
    """Fit a polynomial to a function, and compile it."""
    options.refuse("also order", "to a function")
    _finish(rnnir.approximate(function.removeprefix(" "), tol=tol, **options.keywords()), output)


def _finish(net: rnnir.Network, output: Path | None) -> None:
    from rnnir.analysis.describing import caveats, rounded_up
    from rnnir.analysis.proving import in_brief, quick_certificate

    with progress.task("measuring the rounding floor"):
        steps, floor = net.default_steps(), net.rounding_floor()
    built = net.pass_records[0].before if net.pass_records else net.hidden_size
    before = f" ({built} before the passes)" if built != net.hidden_size else ""
    bound = rounded_up(net.error_bound(steps))
    facts = {
        "strategy": f"{net.strategy}{', the smallest' if net.graph.attribute('chosen_by') else ''}",
        "neurons": f"{net.hidden_size}{before}",
        "non-zeros": net.nonzeros,
        "largest weight": f"{net.largest_weight:.3g}",
        "steps": steps,
        "error bound": f"{bound} (proved by the construction, in exact arithmetic)",
        "rounding floor": f"{floor:.2g} (sampled, in {net.dtype})",
    }
    if net.fit_error is not None:
        facts["fit error"] = f"{net.fit_error:.2g} (sampled, polynomial against function)"
    write_network(net, output)
    facts["certified"] = in_brief(quick_certificate(net.lowered()))
    print(*terminal.echo_of(net), sep="\n")
    print(*(f"{name:<16}{value}" for name, value in facts.items()), sep="\n")
    for line in caveats(net.graph):
        print(line)
    if refusal := net.lowered().refusal:
        terminal.tell(f"note: eval and the float exports will be refused: {refusal}")


def write_network(net: BaseNetwork, output: Path | None) -> None:
    if output is not None:
        (net.save if output.suffix.lower() == ".rnnir" else net.export)(output)
        terminal.tell(f"wrote {output}")
