"""The five arrays as exact fractions in JSON, beside the IR text that gives them their bound."""

from pathlib import Path

from rnnir.backends.arrays import to_text
from rnnir.backends.export.deployment import LayerDeployment
from rnnir.ir.errors import require_integer
from rnnir.support import json_file

MAX_JSON_NEURONS = 4096
"""The zeros of a dense A_h of this order take 80 MiB."""


def write(net: LayerDeployment, path: Path) -> None:
    require_integer("for JSON, the number of neurons", len(net.graph.neurons), 0, MAX_JSON_NEURONS)
    facts = net.facts() | {"graph": str(net.graph).splitlines()}
    json_file.write(path, to_text(net.graph, str), facts)
