"""Compile one polynomial by every strategy, and set the results side by side."""

from typing import Any

from numpy.typing import DTypeLike

from rnnir.analysis.audit.size import audit_size
from rnnir.analysis.comparison import Comparison, StrategyFigures
from rnnir.api.compile import network_for, read_problem
from rnnir.constructions.strategies import STRATEGIES, usual_strategy
from rnnir.ir import InputError
from rnnir.ir.number_types import number_type
from rnnir.passes import Selection, checked
from rnnir.support import progress


def compare(
    source: Any,
    domain: Any = None,
    *,
    passes: Selection = "default",
    dtype: DTypeLike = "float64",
    order: str | None = None,
) -> Comparison:
    """Each strategy's size, steps and errors, as a record that prints as a table.

    The arguments are those of `compile`. The record has `to_dict()` and `to_latex()`.
    """
    number, passes = number_type(dtype), checked(passes)
    problem = read_problem(source, domain, order, number)
    with progress.task("compiling"):
        usual = network_for(problem, passes, usual_strategy(problem))

    def figures(name: str) -> StrategyFigures:
        try:
            net = usual if name == usual.strategy else network_for(problem, passes, name)
            return StrategyFigures.of(name, net.lowered())
        except InputError as refusal:
            return StrategyFigures(name, note=str(refusal))

    entries = tuple(map(figures, progress.track(STRATEGIES, "comparing", len(STRATEGIES))))
    audit = audit_size(usual.graph, usual.pass_records)
    upper = max((bound.limit for bound in audit.bounds if bound.name == "80N+11"), default=None)
    return Comparison(audit.lower_bound, upper, number.name, entries)
