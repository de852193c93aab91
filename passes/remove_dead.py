"""Drop the neurons that no output needs, dummy networks among them."""

from rnnir.ir import Graph
from rnnir.ir.reachability import reachable
from rnnir.ir.stack import ROUNDING
from rnnir.passes.base import Pass, Preserves, keep_only


def remove_dead(graph: Graph) -> Graph:
    read = [ref.name for output in graph.outputs for ref in output.terms]
    if graph.signature:  # it keeps the layers that round on purpose, and at least one layer
        read += (n.name for block in graph.blocks if block.kind == ROUNDING for n in block.neurons)
        read = read or [graph.neurons[0].name]
    needs = {n.name: [ref.name for ref in n.update.terms] for n in graph.neurons}
    return keep_only(graph, reachable(read, lambda name: needs.get(name, ())))


PASS = Pass(
    "remove-dead",
    remove_dead,
    Preserves("any"),
    applies=lambda graph: graph.is_elman or graph.signature is not None,
    scope="single-layer ReLU networks and deep narrow stacks",
)
