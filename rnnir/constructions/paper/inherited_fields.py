"""The facts that a combination of networks inherits from them, beside its contract."""

from collections.abc import Sequence
from dataclasses import replace

from rnnir.constructions.paper.operands import has_jumps
from rnnir.ir import Graph
from rnnir.ir.fitted import Fitted


def inherit(result: Graph, operands: Sequence[Graph], fit_error: float) -> Graph:
    """`fit_error` is the operands' sampled error of fit, as the combination magnifies it.

    A tolerance was asked of an operand's outputs, and says nothing about the result's.
    """
    result = replace(result, tolerance=None)
    if tuned := [graph.number for graph in operands if graph.number]:
        result = replace(result, number=max(tuned, key=lambda number: number.bits))
    if assumed := {graph.assumption for graph in operands if graph.assumption}:
        result = replace(result, assumption="pulse" if "pulse" in assumed else "domain")
    if names := dict.fromkeys(graph.fit.name for graph in operands if graph.fit):
        result = replace(result, fit=Fitted(" and ".join(names), fit_error))
    lacks_a_target = not result.contract or any(not p.target for p in result.contract.promises)
    if lacks_a_target and any(map(has_jumps, operands)):
        return result.with_attributes(jumps="yes")
    return result
