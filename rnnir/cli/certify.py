"""The certify command."""

import json
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Annotated

import typer

import rnnir
from rnnir.cli import terminal
from rnnir.cli.flags import AsJson, Net, option, switch
from rnnir.cli.options import CompileOptions, is_saved, text_or_file, with_compile_options
from rnnir.support import progress

STATUSES = {"proved": 0, "refuted": 1, "undecided": 3}


@with_compile_options
def certify(
    options: CompileOptions,
    source: Net,
    tol: Annotated[
        str | None, option("E", "The largest error to allow. Default: prove the least bound.")
    ] = None,
    target: Annotated[
        list[str] | None, option("SOURCE", "The formula or function to meet; one for each output.")
    ] = None,
    steps: Annotated[
        str | None, option("T", "Certify y[T]. With --dtype exact, `all` proves a rate.")
    ] = None,
    seconds: Annotated[
        str | None, option("S", "The time limit. Default: 60, and none with --exhaustive.")
    ] = None,
    exhaustive: Annotated[
        bool, switch("--exhaustive", "Run every float32 of the domain on one backend.")
    ] = False,
    backend: Annotated[
        str | None, option("NAME", "With --exhaustive: native (default), csr or dense.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Prove an error bound from the weights. Exits with 1 if refuted, and 3 if undecided.

    --dtype exact takes the exact weights, with no rounding.
    """
    domain, order = options.keywords().get("domain"), options.order
    if is_exact := options.dtype == "exact":
        options = replace(options, dtype=None)
    if is_saved(source):  # these then belong to the claim, which may cover part of a domain
        options = replace(options, domain=None, order=None if target else options.order)
        if source.lower().endswith(".rnnir"):  # other files need --var to name their inputs
            options = replace(options, var=None)
    net = options.network(source)
    targets = [text_or_file(text) for text in target or ()]
    if len(targets) > (outputs := len(net.graph.outputs)):  # or numbers would be coefficients
        raise rnnir.InputError(f"give one target for each output: {outputs}, not {len(targets)}")
    bars = terminal.ProgressBars()

    def display(description: str, total: int | None) -> AbstractContextManager[progress.Advance]:
        if exhaustive:
            terminal.tell(description)  # how long it will take, which a log needs too
        return bars(description, total)

    with progress.shown_by(display):
        result = rnnir.certify(
            net,  # type: ignore[arg-type]
            tol,
            steps=int(steps) if steps and steps.strip().lstrip("+-").isdecimal() else steps,
            target=targets[0] if len(targets) == 1 else targets or None,
            domain=domain,
            dtype="exact" if is_exact else None,
            seconds=seconds,
            exhaustive=exhaustive,
            backend=backend,
            order=order,
        )
    print(json.dumps(result.to_dict(), indent=2) if as_json else result)
    raise typer.Exit(STATUSES[result.verdict])
