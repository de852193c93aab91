"""The facts that a combination of networks inherits from them, beside its contract."""

from collections.abc import Sequence

from rnnir.constructions.paper.operands import has_jumps
from rnnir.ir import Graph
from rnnir.ir.number_types import NUMBER_TYPES


def inherit(result: Graph, operands: Sequence[Graph], fit_error: float) -> Graph:
    """`fit_error` is the operands' sampled error of fit, as the combination magnifies it."""

    def among(*keys: str) -> list[str]:
        found = (graph.attribute(key) for graph in operands for key in keys)
        return list(dict.fromkeys(filter(None, found)))

    facts = {}
    if tuned := [NUMBER_TYPES[name] for name in among("dtype") if name in NUMBER_TYPES]:
        facts["dtype"] = max(tuned, key=lambda number: number.bits).name
    if assumed := among("assume"):
        facts["assume"] = "pulse" if "pulse" in assumed else "domain"
    if functions := among("function", "operands_fitted_to"):
        facts |= {"operands_fitted_to": " and ".join(functions), "fit_error": repr(fit_error)}
    if any(map(has_jumps, operands)):
        facts["jumps"] = "yes"
    return result.with_attributes(**facts)
