"""The quantize command."""

from pathlib import Path
from typing import Annotated

import rnnir
from rnnir.backends.export.formats import files_of
from rnnir.backends.integers.formats import INTEGER_FORMATS, require_exportable
from rnnir.backends.integers.limits import MAX_BITS, MAX_WIDTH, MIN_BITS, MIN_WIDTH
from rnnir.cli import terminal
from rnnir.cli.flags import argument, option, output_option
from rnnir.cli.options import is_saved, text_or_file
from rnnir.ir.errors import listed


def quantize(
    source: Annotated[
        str, argument("SOURCE", "An expression in one variable, coefficients, or their file.")
    ],
    output: Annotated[Path | None, output_option(f"A {listed(INTEGER_FORMATS)} file.")] = None,
    bits: Annotated[
        int, option("N", f"Of the input and the output: {MIN_BITS} to {MAX_BITS}. Default: 16.")
    ] = 16,
    width: Annotated[
        int | None,
        option(
            "W",
            f"The most bits of a neuron: {MIN_WIDTH} to {MAX_WIDTH}. "
            "Default: the least that errs by less than one last place.",
        ),
    ] = None,
    strategy: Annotated[
        str | None, option("NAME", "Default: the one with the fewest bits of state.")
    ] = None,
    domain: Annotated[
        tuple[str, str] | None, option("LO HI", "The interval of x. Default: -1 1.")
    ] = None,
    order: Annotated[
        str | None, option("ORDER", "Of coefficients: lowest-first or highest-first.")
    ] = None,
) -> None:
    """Compile a polynomial to integers, and prove it on every input."""
    if is_saved(source):
        raise rnnir.InputError(
            f"{source} is a network, but quantize builds its own: give it the polynomial"
        )
    if output is not None:
        require_exportable(output)  # before any work is spent on the network
    small = rnnir.quantize(
        text_or_file(source), domain, bits=bits, width=width, strategy=strategy, order=order
    )
    if output is not None:
        small.export(output)
        terminal.tell(f"wrote {listed(map(str, files_of(output)), 'and')}")
    facts = {
        "strategy": small.strategy,
        "neurons": f"{small.hidden_size}, with {small.state_bits} bits in all",
        "width": small.width,
        "steps": small.steps,
        "error": f"{small.deployment.shown_error} last places (proved on all {2**bits:,} inputs)",
    }
    print(*map(terminal.abridged, small.deployment.meaning), sep="\n")
    print(*(f"{name:<16}{value}" for name, value in facts.items()), sep="\n")
