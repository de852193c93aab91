"""A program as JSON: its rows, and what its codes stand for."""

import json
from dataclasses import asdict
from pathlib import Path

from rnnir.backends.integers.deployment import IntegerDeployment
from rnnir.support.files import write_bytes

FORMAT = "rnnir integers 1"


def write(net: IntegerDeployment, path: Path) -> None:
    """A neuron takes one line."""
    program = net.program
    facts = {
        "format": FORMAT,
        "equation": net.equation,
        "variable": net.variable,
        "domain": [str(net.domain.lo), str(net.domain.hi)],
        "strategy": net.strategy,
        "bits": program.bits,
        "width": net.width,
        "steps": net.steps,
        "error": net.error,
        "output": {"point": program.output_point, **asdict(program.output)},
    }
    neurons = ",".join(
        f"\n  {json.dumps({'name': name, **asdict(scale), **asdict(row)})}"
        for name, scale, row in zip(program.names, program.scales, program.rows, strict=True)
    )
    entries = "".join(f' "{key}": {json.dumps(value)},\n' for key, value in facts.items())
    write_bytes(path, f'{{\n{entries} "neurons": [{neurons}\n ]\n}}\n'.encode())
