"""Drop the neurons that no output needs, dummy networks among them.

Preserves the outputs, for any input sequence.
"""

from rnnir.ir import Graph
from rnnir.passes.base import Pass, keep_reachable


def remove_dead(graph: Graph) -> Graph:
    read = (ref.name for output in graph.outputs for ref in output.terms)
    return keep_reachable(graph, read, ((edge.target, edge.source) for edge in graph.edges))


PASS = Pass("remove-dead", remove_dead)
