"""The commands that make or write a network: compile, approximate, opt and export."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import rnnir
from rnnir.backends.export.formats import FORMATS
from rnnir.cli import terminal
from rnnir.cli.flags import Net, argument, option, output_option, switch
from rnnir.cli.options import CompileOptions, is_saved, with_compile_options
from rnnir.ir.errors import listed, require_choice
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


@with_compile_options
def opt(
    options: CompileOptions,
    source: Net,
    print_after_each: Annotated[
        bool, switch("--print-after-each", "Print the IR after each pass.")
    ] = False,
    output: Saved = None,
) -> None:
    """Run passes on a network, and show what each removed."""
    from rnnir.support.text_tables import table

    def print_ir(graph: rnnir.ir.Graph, record: rnnir.ir.PassRecord) -> None:
        print(f"# after {record.name}: {record.before} -> {record.after} neurons\n{graph}")

    net = replace(options, passes="none").network(source)
    passes = "default" if options.passes is None else options.passes
    result = net.optimize(passes, after_each=print_ir if print_after_each else None)
    records = result.pass_records[len(net.pass_records) :]
    rows = [(r.name, r.before, r.after, len(r.removed), len(r.added)) for r in records]
    if not print_after_each:
        terminal.show(table(["pass", "before", "after", "removed", "added"], rows))
    _write(result, output)


@with_compile_options
def export(
    options: CompileOptions,
    source: Net,
    output: Annotated[Path, output_option(f"A {listed(FORMATS)} file.")],
) -> None:
    """Write a network's weights for other tools."""
    if is_saved(source):
        replace(options, dtype=None).network(source).export(output, options.dtype)
    else:
        options.network(source).export(output)
    terminal.tell(f"wrote {output}")


def _finish(net: rnnir.Network, output: Path | None) -> None:
    from rnnir.analysis.describing import rounded_up

    with progress.task("measuring the rounding floor"):
        steps, floor = net.default_steps(), net.rounding_floor()
    built = net.pass_records[0].before if net.pass_records else net.hidden_size
    before = f" ({built} before the passes)" if built != net.hidden_size else ""
    facts = {
        "strategy": net.strategy,
        "neurons": f"{net.hidden_size}{before}",
        "non-zeros": net.nonzeros,
        "steps": steps,
        "error bound": f"{rounded_up(net.error_bound(steps))} (proved, in exact arithmetic)",
        "rounding floor": f"{floor:.2g} (sampled, in {net.dtype})",
    }
    if net.fit_error is not None:
        facts["fit error"] = f"{net.fit_error:.2g} (sampled, polynomial against function)"
    _write(net, output)
    print(*terminal.echo_of(net), sep="\n")
    print(*(f"{name:<16}{value}" for name, value in facts.items()), sep="\n")


def _write(net: BaseNetwork, output: Path | None) -> None:
    if output is not None:
        (net.save if output.suffix.lower() == ".rnnir" else net.export)(output)
        terminal.tell(f"wrote {output}")
