"""Drop the neurons that are proved never to fire."""

from rnnir.ir import Affine, Graph
from rnnir.passes.base import ProvingPass, Rewrite, substituted
from rnnir.passes.facts.prover import Facts


def drop_silent(graph: Graph, facts: Facts) -> Rewrite:
    silent = {n.name: Affine() for n in graph.neurons if facts.ranges[n.name].hi == 0}
    reasons = dict.fromkeys(silent, "never fires")
    return Rewrite(substituted(graph, silent), reasons, facts.after(silent))


PASS = ProvingPass("drop-silent", drop_silent)
