"""Drop the neurons that no output needs, dummy networks among them."""

from rnnir.ir import Graph
from rnnir.ir.reachability import reachable
from rnnir.passes.base import Pass, Preserves, keep_only


def remove_dead(graph: Graph) -> Graph:
    read = (ref.name for output in graph.outputs for ref in output.terms)
    needs = {n.name: [ref.name for ref in n.update.terms] for n in graph.neurons}
    return keep_only(graph, reachable(read, lambda name: needs.get(name, ())))


PASS = Pass("remove-dead", remove_dead, Preserves("any"))
