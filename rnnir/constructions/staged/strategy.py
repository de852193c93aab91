"""The staged strategy: plan a circuit of about 3√N squarings, then schedule it as neurons."""

from rnnir.constructions.paper import powers
from rnnir.constructions.problem import Problem
from rnnir.constructions.series import Series
from rnnir.constructions.staged import clock_free, scheduler
from rnnir.constructions.staged.circuit import Plan
from rnnir.constructions.staged.planner import best_plan
from rnnir.constructions.strategy import Strategy
from rnnir.ir import Graph


def build(problem: Problem) -> Graph:
    box = dict(zip(problem.names, problem.box, strict=True))
    series = [Series(target, box) for target in problem.targets]
    plan = best_plan(series, _size, powers.least_size, problem.number.epsilon)

    realise = clock_free.quadratic if plan.stages <= 1 else scheduler.schedule
    graphs = [clock_free.linear(problem)] if problem.degree <= 1 else []
    graphs.append(realise(plan, problem, [entry.lipschitz for entry in series]))
    return min(graphs, key=lambda graph: len(graph.neurons))


def _size(plan: Plan) -> int:
    return clock_free.size(plan) if plan.stages <= 1 else scheduler.size(plan)


STRATEGY = Strategy(build, several_variables=True)
