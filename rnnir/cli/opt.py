"""The opt command."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated

import rnnir
from rnnir.cli import terminal
from rnnir.cli.compile import Saved, write_network
from rnnir.cli.flags import Net, option, switch
from rnnir.cli.options import CompileOptions, with_compile_options

_ASSUME = (
    "The inputs whose outputs --passes full must keep: one pulse in the domain, any sequence in "
    "the domain, or any sequence. Default: the first that the network declares."
)


@with_compile_options
def opt(
    options: CompileOptions,
    source: Net,
    assume: Annotated[str | None, option("pulse|domain|any", _ASSUME)] = None,
    print_after_each: Annotated[
        bool, switch("--print-after-each", "Print the IR after each pass.")
    ] = False,
    output: Saved = None,
) -> None:
    """Run passes on a network, and show what each removed, and why."""
    from rnnir.analysis.describing import caveats
    from rnnir.support.text_tables import Sheet

    def print_ir(graph: rnnir.ir.Graph, record: rnnir.ir.PassRecord) -> None:
        print(f"# after {record.name}: {record.before} -> {record.after} neurons\n{graph}")

    net = replace(options, passes="none").network(source)
    passes = "default" if options.passes is None else options.passes
    result = net.optimize(passes, print_ir if print_after_each else None, assume=assume)
    records = result.pass_records[len(net.pass_records) :]
    if not print_after_each:
        for record in records:
            for name, reason in zip(record.removed, record.reasons, strict=True):
                print(f"{record.name}: {name} {reason}")
        rows = [(r.name, r.before, r.after, len(r.removed), len(r.added)) for r in records]
        terminal.show(Sheet(["pass", "before", "after", "removed", "added"], rows))
    if assume and options.passes is None:
        terminal.tell("note: the passes that can use an assumption run with --passes full")
    for caveat in caveats(result.graph):
        terminal.tell(f"note: {caveat}")
    write_network(result, output)
