"""The opt command."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated

import rnnir
from rnnir.cli import terminal
from rnnir.cli.building import Saved, write_network
from rnnir.cli.flags import Net, switch
from rnnir.cli.options import CompileOptions, with_compile_options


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
    write_network(result, output)
