"""The table of strategies. Each is a module with `build(problem) -> Graph`."""

from importlib import import_module
from typing import NamedTuple

from rnnir.constructions.problem import Problem
from rnnir.ir import Graph, InputError


class Strategy(NamedTuple):
    """Its module, which loads on use since the help text reads this table, and what it takes."""

    module: str
    several_variables: bool = False
    max_degree: int | None = None
    unscaled: bool = False


STRATEGIES = {
    "staged": Strategy("staged.strategy", several_variables=True),
    # Its rows are dense, about 35·N² non-zeros in all, and rounding grows quickly past degree 40.
    "subdivision": Strategy("subdivision", max_degree=40),
    "paper": Strategy("paper.powers", unscaled=True),
}


def construct(name: str, problem: Problem) -> Graph:
    strategy = STRATEGIES[name]
    if not problem.rescale and not strategy.unscaled:
        raise InputError(f"only the paper strategy can do without rescaling, not {name}")
    if len(problem.box) > 1 and not strategy.several_variables:
        raise InputError(
            f"the {name} strategy takes one variable: for several, use the staged strategy"
        )
    if strategy.max_degree and problem.degree > strategy.max_degree:
        raise InputError(
            f"the {name} strategy goes up to degree {strategy.max_degree}, and this is degree "
            f"{problem.degree}: use the staged strategy"
        )
    graph: Graph = import_module(f"rnnir.constructions.{strategy.module}").build(problem)
    return graph.with_attributes(strategy=name, dtype=problem.number.name)
