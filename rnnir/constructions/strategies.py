"""The table of strategies. Each is a module with `build(problem) -> Graph`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from rnnir.ir import InputError

if TYPE_CHECKING:
    from rnnir.constructions.problem import Problem
    from rnnir.ir import Graph


class Strategy(NamedTuple):
    """Its module, which loads on use since the help text reads this table, and what it takes."""

    module: str
    several_variables: bool = False
    several_outputs: bool = True
    pieces: bool = False
    max_degree: int | None = None
    unscaled: bool = False


STRATEGIES = {
    "staged": Strategy("staged.strategy", several_variables=True),
    # Its matrix is triangular and full, and past degree 64 it rounds worse than smaller networks.
    "fold": Strategy("fold", pieces=True, max_degree=64),
    "serial": Strategy("serial", several_outputs=False, max_degree=4096),
    # Its rows are dense, about 35·N² non-zeros in all, and rounding grows quickly past degree 40.
    "subdivision": Strategy("subdivision", max_degree=40),
    "paper": Strategy("paper.powers", unscaled=True),
}
SMALLEST = "smallest"
STRATEGY_NAMES = (*STRATEGIES, SMALLEST)


def usual_strategy(problem: Problem) -> str:
    return "fold" if problem.has_pieces else "staged"


def obstacle(name: str, problem: Problem) -> str | None:
    """Why the strategy does not take this problem, if it does not."""
    strategy = STRATEGIES[name]
    if problem.has_pieces and not strategy.pieces:
        return f"the {name} strategy takes no piecewise polynomial: use the fold strategy"
    if not problem.rescale and not strategy.unscaled:
        return f"only the paper strategy can do without rescaling, not {name}"
    if len(problem.box) > 1 and not strategy.several_variables:
        return f"the {name} strategy takes one variable: for several, use the staged strategy"
    if len(problem.functions) > 1 and not strategy.several_outputs:
        return f"the {name} strategy takes one output: for several, use the staged or fold strategy"
    if strategy.max_degree and problem.degree > strategy.max_degree:
        advice = (
            "use more pieces of lower degree" if problem.has_pieces else "use the staged strategy"
        )
        return (
            f"the {name} strategy goes up to degree {strategy.max_degree}, and this is degree "
            f"{problem.degree}: {advice}"
        )
    return None


def construct(name: str, problem: Problem) -> Graph:
    if reason := obstacle(name, problem):
        raise InputError(reason)
    graph: Graph = import_module(f"rnnir.constructions.{STRATEGIES[name].module}").build(problem)
    return graph.with_attributes(strategy=name, dtype=problem.number.name)
