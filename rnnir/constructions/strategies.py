"""The table of strategies. No other file outside a strategy's own may name one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING

from rnnir.ir.errors import InputError, listed, require_choice

if TYPE_CHECKING:
    from rnnir.constructions.linear_forms import Reduction
    from rnnir.constructions.problem import Problem
    from rnnir.constructions.strategy import Cost, Strategy
    from rnnir.ir import Graph
    from rnnir.ir.number_types import NumberType
    from rnnir.ir.proof_hint import Hint

STRATEGIES = {
    "staged": "staged.strategy",
    "fold": "fold",
    "serial": "serial",
    "subdivision": "subdivision",
    "paper": "paper.powers",
}
"""Each name's module. It loads on first use, since the help text reads this table."""
DEFAULT = next(iter(STRATEGIES))
SMALLEST = "smallest"
STRATEGY_NAMES = (*STRATEGIES, SMALLEST)
STRATEGY_HELP = f"{listed(STRATEGY_NAMES)}. Default: {DEFAULT}, or fold for pieces."


def row(name: str) -> Strategy:
    strategy: Strategy = import_module(f"rnnir.constructions.{STRATEGIES[name]}").STRATEGY
    return strategy


def first_that(takes: Callable[[Strategy], object]) -> str:
    return next(name for name in STRATEGIES if takes(row(name)))


def usual_strategy(problem: Problem) -> str:
    return first_that(lambda strategy: strategy.pieces) if problem.has_pieces else DEFAULT


def proof_hint(graph: Graph, number: NumberType | None) -> Hint:
    """From the strategy that built the graph. The default strategy needs none."""
    name = graph.attribute("strategy") or DEFAULT
    return row(name if name in STRATEGIES else DEFAULT).hint(graph, number)


def obstacle(name: str, problem: Problem) -> str | None:
    """Why the strategy does not take this problem, and what does. None if it takes it."""
    if not (lack := _lack(row(name), problem)):
        return None
    if others := [other for other in STRATEGIES if not _lack(row(other), problem)]:
        return f"the {name} strategy {lack}: use the {listed(others)} strategy"
    if problem.has_pieces and problem.has_quotient:
        return "no strategy takes both pieces and a quotient: compile those outputs apart"
    too_high = problem.has_pieces and row(name).pieces and problem.rescale
    return f"the {name} strategy {lack}" + (": use more pieces of lower degree" if too_high else "")


def _lack(strategy: Strategy, problem: Problem) -> str | None:
    if problem.has_pieces and not strategy.pieces:
        return "takes no piecewise polynomial"
    if problem.has_quotient and not strategy.quotients:
        return "takes no quotient"
    if not problem.rescale and not strategy.unscaled:
        return "cannot do without rescaling"
    if (
        len(problem.box) > 1
        and not strategy.several_variables
        and not _reduction(strategy, problem)
    ):
        return "takes one variable, or one linear form of several"
    if len(problem.functions) > 1 and not strategy.several_outputs:
        return "takes one output"
    if strategy.max_degree and problem.degree > strategy.max_degree:
        return f"goes up to degree {strategy.max_degree}, and this is degree {problem.degree}"
    return None


def integer_tunings(problem: Problem, name: str | None) -> dict[str, Callable[[int], Graph]]:
    """The graph at any width: of this strategy, or else of each that takes the problem."""
    if name is not None:
        require_choice("strategy", name, STRATEGIES)
    offered = {other: tuning for other in STRATEGIES if (tuning := row(other).integers)}
    able = [other for other in offered if not _lack(row(other), problem)]
    if name is None and able:
        return {other: offered[other](problem) for other in able}
    if (name := name or usual_strategy(problem)) in able:
        return {name: offered[name](problem)}
    lack = _lack(row(name), problem) if name in offered else "has no form in integers"
    advice = f": use the {listed(able)} strategy" if able else ""
    raise InputError(f"the {name} strategy {lack}{advice}")


def construct(name: str, problem: Problem) -> Graph:
    if reason := obstacle(name, problem):
        raise InputError(reason)
    if reduction := _reduction(strategy := row(name), problem):
        graph = reduction.restored(strategy.build(reduction.problem))
    else:
        graph = strategy.build(problem)
    return replace(graph, number=problem.number).with_attributes(strategy=name)


def least_cost(name: str, problem: Problem) -> Cost:
    reduction = _reduction(strategy := row(name), problem)
    return strategy.least_cost(reduction.problem if reduction else problem)


def _reduction(strategy: Strategy, problem: Problem) -> Reduction | None:
    """The problem in one linear form, if it has one and the strategy needs that."""
    from rnnir.constructions.linear_forms import reduced  # the help text must not wait for it

    return None if strategy.several_variables or len(problem.box) == 1 else reduced(problem, 1)
