"""The facts that a combination of networks inherits from them, beside its contract."""

from collections.abc import Sequence
from dataclasses import replace

from rnnir.constructions.paper.operands import has_jumps
from rnnir.ir import Graph


def inherit(result: Graph, operands: Sequence[Graph], fit_error: float) -> Graph:
    """`fit_error` is the operands' sampled error of fit, as the combination magnifies it."""

    def among(*keys: str) -> list[str]:
        found = (graph.attribute(key) for graph in operands for key in keys)
        return list(dict.fromkeys(filter(None, found)))

    if tuned := [graph.number for graph in operands if graph.number]:
        result = replace(result, number=max(tuned, key=lambda number: number.bits))
    if assumed := {graph.assumption for graph in operands if graph.assumption}:
        result = replace(result, assumption="pulse" if "pulse" in assumed else "domain")
    facts: dict[str, str] = {}
    if functions := among("function", "operands_fitted_to"):
        facts |= {"operands_fitted_to": " and ".join(functions), "fit_error": repr(fit_error)}
    if any(map(has_jumps, operands)):
        facts["jumps"] = "yes"
    return result.with_attributes(**facts)
