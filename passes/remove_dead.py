"""Drop the neurons that no output needs, dummy networks among them.

Preserves the outputs, for any input sequence.
"""

from rnnir.ir import Graph
from rnnir.passes.base import Pass, keep_reachable


def remove_dead(graph: Graph) -> Graph:
    read = (ref.name for output in graph.outputs for ref in output.terms)
    needs = {n.name: [ref.name for ref in n.update.terms] for n in graph.neurons}
    return keep_reachable(graph, read, needs)


PASS = Pass("remove-dead", remove_dead)
