"""Compile one polynomial by every strategy, and set the results side by side."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from numpy.typing import DTypeLike

from rnnir.analysis.audit.size import audit_size
from rnnir.analysis.comparison import Comparison, StrategyFigures
from rnnir.analysis.trade_off import Curve, curve, tolerances_for
from rnnir.api.compile import network_for, read_problem
from rnnir.constructions.problem import Problem
from rnnir.constructions.strategies import STRATEGIES, construct, row, usual_strategy
from rnnir.ir import Graph, InputError, Q
from rnnir.ir.errors import RoundingError
from rnnir.ir.number_types import number_type
from rnnir.ir.rational import ZERO
from rnnir.network import Network
from rnnir.passes import Selection, checked
from rnnir.support import progress


def compare(
    source: Any,
    domain: Any = None,
    *,
    tol: Any = None,
    passes: Selection = "default",
    dtype: DTypeLike = "float64",
    order: str | None = None,
) -> Comparison:
    """Each strategy's size, steps, largest weight and errors, as a record that prints as a table.

    The arguments are those of `compile`. The record has `to_dict()` and `to_latex()`.
    """
    number, passes = number_type(dtype), checked(passes)
    problem = read_problem(source, domain, order, number, tol=tol)
    usual, nets, figures = usual_strategy(problem), {}, {}
    for name in progress.track(STRATEGIES, "comparing", len(STRATEGIES)):
        try:
            nets[name] = network_for(problem, passes, name)
            figures[name] = StrategyFigures.of(name, nets[name].lowered())
        except InputError as refusal:
            if name == usual and not isinstance(refusal, RoundingError):
                raise
            figures[name] = StrategyFigures(name, note=str(refusal))
    if not nets:
        raise RoundingError(figures[usual].note)

    net = next(iter(nets.values()))
    audit = audit_size(net.graph, net.pass_records)
    upper = max((bound.limit for bound in audit.bounds if bound.name == "80N+11"), default=None)
    curves = partial(_curves, problem, passes, {} if problem.tolerance else nets)
    return Comparison(audit.lower_bound, upper, number.name, (*figures.values(),), curves)


def _curves(problem: Problem, passes: Selection, known: Mapping[str, Network]) -> dict[str, Curve]:
    """For each strategy that takes the problem. `known` has networks built with no tolerance."""

    def tuned(name: str, room: Q) -> Graph:
        return Network(construct(name, replace(problem, tolerance=room))).optimize(passes).graph

    curves: dict[str, Curve] = {}
    tolerances: list[Q] = []
    for name in progress.track(STRATEGIES, "trying tolerances", len(STRATEGIES)):
        with suppress(InputError):
            net = known.get(name) or network_for(replace(problem, tolerance=ZERO), passes, name)
            tolerances = tolerances or tolerances_for(net.lowered(), problem.tolerance)
            tuning = partial(tuned, name) if row(name).tuned else None
            curves[name] = curve(net.lowered(), tolerances, tuning)
    return curves
