"""The staged strategy: plan a circuit of about 3√N squarings, then schedule it as neurons."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from propcache.api import cached_property

from rnnir.constructions.linear_forms import Reduction, reduced
from rnnir.constructions.paper import powers
from rnnir.constructions.problem import Problem
from rnnir.constructions.series import Series
from rnnir.constructions.staged import clock_free, division, scheduler
from rnnir.constructions.staged.circuit import Plan
from rnnir.constructions.staged.noise import noise
from rnnir.constructions.staged.planner import best_plan
from rnnir.constructions.staged.typed import typed_plan
from rnnir.constructions.strategy import Strategy
from rnnir.ir import Graph, Polynomial, Q

_SAME_NOISE = Q(5, 4)
"""Estimates within this factor do not tell which of two networks rounds more."""
_FAR_SMALLER, _LOSS_IF_FAR_SMALLER = 0.55, Q(5, 2)
"""A plan with at most this share of the neurons may have this many times the noise."""
_OFF_CENTRE = 8
"""A domain whose centre is more radii than this from 0 loses digits if a weight on x is rounded."""
_QUOTIENT_LOSS = 8
"""A quotient's plan counts as accurate with up to this many times the noise of the best one."""


def build(problem: Problem) -> Graph:
    if problem.has_quotient:
        return _rational(problem).graph
    if problem.degree <= 1:
        graphs = clock_free.linear(problem), _expanded(problem).graph
        return min(graphs, key=lambda graph: len(graph.neurons))
    return _polynomial(problem).graph


def for_integers(problem: Problem) -> Callable[[int], Graph]:
    """One epoch, just long enough to fill the width at two bits a step."""
    plan = (_rational if problem.has_quotient else _polynomial)(problem).plan
    if plan.stages <= 1:  # it has no counters, and comes to rest as it is
        graph = build(problem)
        return lambda width: graph
    return lambda width: scheduler.single_epoch(plan, problem, T=(width + 1) // 2 + 1)


@dataclass(frozen=True)
class _Design:
    """A plan, and all that turns it into a network. With a reduction, it is in the linear forms."""

    plan: Plan
    problem: Problem
    slopes: Sequence[Q]
    reduction: Reduction | None = None

    @property
    def graph(self) -> Graph:
        realise = clock_free.single_stage if self.plan.stages <= 1 else scheduler.schedule
        graph = realise(self.plan, self.problem, self.slopes)
        return self.reduction.restored(graph) if self.reduction else graph

    @cached_property
    def size(self) -> int:
        return _size(self.plan)

    @cached_property
    def noise(self) -> list[Q]:
        return noise(self.plan, self.problem.degree)

    def rounds_within(self, factor: Q | int, other: "_Design") -> bool:
        return all(a <= factor * b for a, b in zip(self.noise, other.noise, strict=True))

    def placed(self) -> "_Design":
        """Off centre, each input is moved onto [-1, 1] by itself, before any form reads it."""
        if not (reduction := self.reduction):
            return self
        if all(abs(side.centre) <= _OFF_CENTRE * side.radius for side in reduction.original.box):
            return self
        slopes = [slope * reduction.stretch for slope in self.slopes]
        return _Design(self.plan.with_variables(reduction.unit_forms), reduction.original, slopes)

    def as_typed(self, budget: int) -> Iterator["_Design"]:
        """The same by the user's brackets, if there are any, in at most this many squarings."""
        formulas = self.problem.formulas
        if any(formulas) and (plan := typed_plan(formulas, self.problem.sides, self.plan, budget)):
            yield _Design(plan, self.problem, self.slopes, self.reduction)


def _polynomial(problem: Problem) -> _Design:
    """The plan of the expanded polynomials, unless another is smaller and about as accurate."""
    reduction = _in_fewer_variables(problem)
    bases = [] if reduction and len(reduction.forms) == 1 else [_expanded(problem)]
    bases += [_expanded(reduction.problem, reduction)] if reduction else []
    typed = (design for base in bases for design in base.as_typed(bases[0].size // 2))
    usual, *rivals = (design.placed() for design in (*bases, *typed))

    smaller = [rival for rival in rivals if rival.size < usual.size]
    accurate = _smallest([usual, *(d for d in smaller if d.rounds_within(_SAME_NOISE, usual))])
    far_smaller = [d for d in smaller if d.size <= _FAR_SMALLER * accurate.size]
    worth_it = (d for d in far_smaller if d.rounds_within(_LOSS_IF_FAR_SMALLER, usual))
    return _smallest([accurate, *worth_it])


def _smallest(designs: Sequence[_Design]) -> _Design:
    if len(designs) == 1:  # its noise need not be estimated
        return designs[0]
    return min(designs, key=lambda design: (design.size, max(design.noise)))


def _expanded(problem: Problem, reduction: Reduction | None = None) -> _Design:
    """Only a polynomial that the user gave in one variable gives up digits to beat the paper."""
    series = [Series(target, problem.sides) for target in problem.targets]
    ceiling = _no_ceiling if reduction else powers.least_size
    plan = best_plan(series, _size, ceiling, problem.number.epsilon)
    return _Design(plan, problem, [entry.lipschitz for entry in series], reduction)


def _rational(problem: Problem) -> _Design:
    """The smallest plan that rounds about as little as any.

    Several linear forms are not tried: their box is wider than the domain, and may hold a pole.
    """
    reduction = _in_fewer_variables(problem, most=1)
    problem = reduction.problem if reduction else problem
    box = problem.sides

    def planner(polynomials: Sequence[Polynomial]) -> Plan:
        series = [Series(p, box) for p in polynomials]
        return best_plan(series, _size_before_dividing, _no_ceiling, problem.number.epsilon)

    slopes = [division.lipschitz(f, box) for f in problem.functions]
    plans = division.fraction_plans(problem.functions, box, planner)
    designs = [_Design(plan, problem, slopes, reduction) for plan in plans]
    designs += designs[0].as_typed(budget=2 * designs[0].size)
    designs = [design.placed() for design in designs]
    accurate = [a for a in designs if all(a.rounds_within(_QUOTIENT_LOSS, b) for b in designs)]
    return _smallest(accurate or designs[:1])


def _in_fewer_variables(problem: Problem, most: float = math.inf) -> Reduction | None:
    """An input that no target reads costs nothing anyway."""
    used = len({name for function in problem.functions for name in function.variables})
    return reduced(problem, int(min(used - 1, most))) if used > 1 else None


def _size(plan: Plan) -> int:
    return clock_free.size(plan) if plan.stages <= 1 else scheduler.size(plan)


def _size_before_dividing(plan: Plan) -> int:
    """After an odd number of stages the division takes the idle one. Otherwise it adds two."""
    return scheduler.size(plan) + (0 if plan.stages % 2 else 4)


def _no_ceiling(targets: list[Polynomial]) -> float:
    return math.inf


_SUMMARY = (
    "A product can be made from squares, so this strategy writes the formula as a short chain "
    "of squarings. A pair of neurons squares a number by adding up ever finer zigzags. The "
    "squarings run in stages, each on the results of earlier ones, and a clock says whose turn "
    "it is. The output means nothing until the last stage ends. Then the answer is held, and "
    "the work starts again with longer stages, for a closer answer. Up to degree 2 there are "
    "no turns to take, and the output is close from the first steps on."
)

STRATEGY = Strategy(
    build,
    several_variables=True,
    quotients=True,
    tuned=True,
    integers=for_integers,
    summary=_SUMMARY,
)
