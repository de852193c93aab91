"""From a polynomial to a network: read, construct, verify, shrink, lower."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from numpy.typing import DTypeLike

from rnnir.analysis.lowered import contract_of
from rnnir.analysis.magnitudes import require_holdable
from rnnir.api.smallest import smallest
from rnnir.constructions.problem import Problem
from rnnir.constructions.strategies import SMALLEST, STRATEGY_NAMES, construct, row, usual_strategy
from rnnir.frontend import Source, limits, read_positive, read_source
from rnnir.ir import InputError, Interval, Polynomial, Q, Target, input_name, verify
from rnnir.ir.errors import require_choice, require_integer
from rnnir.ir.number_types import NumberType, number_type
from rnnir.ir.rational import ZERO
from rnnir.ir.targets.polynomial import as_polynomial, divides, parts_of
from rnnir.ir.targets.quotient import denominator_on
from rnnir.network import Network
from rnnir.passes import Selection, checked
from rnnir.support import progress


def compile(
    source: Any,
    domain: Any = None,
    *,
    tol: Any = None,
    strategy: str | None = None,
    max_steps: int | None = None,
    passes: Selection = "default",
    dtype: DTypeLike = "float64",
    rescale: bool = True,
    order: str | None = None,
) -> Network:
    """One ReLU RNN whose output tends to the polynomial, or the quotient of two, as it runs.

    source: an expression; coefficients in the given `order`; the `Path` of a coefficient file; a
        numpy or sympy polynomial; a `Piecewise` or a scipy spline; or a list, for several outputs.
    domain: (lo, hi), or {name: (lo, hi)} for several variables. The default is [-1, 1], or the
        source's own domain.
    tol: the largest absolute error of `net(x)`, rounding included. A looser one takes fewer steps
        and smaller weights. The default is as little as the number type allows.
    strategy: one that `compare` lists, or "smallest" for the one with the fewest neurons. The
        default is the first that takes the source.
    max_steps: with "smallest", the most that `default_steps()` may be.
    passes: "default", "full", "none", or a list of pass names.
    dtype: the number type to tune for and to run in, "float64" or "float32".
    rescale: False keeps the paper's printed scales on [-D, D].
    order: "lowest-first" or "highest-first". None means lowest first, or as a file says.
    """
    check_strategy(strategy, max_steps)
    number, passes = number_type(dtype), checked(passes)

    problem = read_problem(source, domain, order, number, rescale, tol)
    with progress.task("compiling"):
        if strategy == SMALLEST:
            quick = "default" if passes == "full" else passes
            build = partial(network_for, problem, quick, chosen_by=SMALLEST)
            net = smallest(problem, build, max_steps)
            net = net.optimize(passes) if passes == "full" else net
        else:
            net = network_for(problem, passes, strategy or usual_strategy(problem))
    return net


def check_strategy(strategy: str | None, max_steps: int | None) -> None:
    if strategy is not None:
        require_choice("strategy", strategy, STRATEGY_NAMES)
    if max_steps is not None:
        require_integer("max_steps", max_steps, 0)
        if strategy != SMALLEST:
            raise InputError("a limit on the steps applies only to the strategy smallest")


def read_problem(
    source: Any,
    domain: Any,
    order: str | None,
    number: NumberType,
    rescale: bool = True,
    tol: Any = None,
) -> Problem:
    """Read the source, and refuse it at once if its numbers are out of reach."""
    tolerance = ZERO if tol is None else read_positive("the tolerance", tol)
    read = read_source(source, domain, order)
    for note in read.notes:
        warnings.warn(note, stacklevel=3)
    _require_in_reach(read, number)
    names = {label: input_name(index) for index, label in enumerate(read.variables)}
    functions = tuple(_simplest(function).rename(names) for function in read.polynomials)
    formulas = tuple(formula and formula.rename(names) for formula in read.formulas)
    return Problem(functions, read.variables, read.domain, number, rescale, formulas, tolerance)


def _simplest(function: Target) -> Target:
    """A single piece is a polynomial, which every strategy takes."""
    ends = function.breakpoints
    return function.piece_at(ends[0]) if len(ends) == 2 else function


def network_for(problem: Problem, passes: Selection, strategy: str, **attributes: str) -> Network:
    """Tuned for the problem's tolerance, less the rounding's share, which only a network shows."""
    asked = room = problem.tolerance
    built = None
    while True:
        graph = construct(strategy, replace(problem, tolerance=room)).with_attributes(**attributes)
        if graph != built:
            verify(built := graph)
            net = Network(replace(graph, tolerance=asked or None)).optimize(passes)
            net.to_csr()  # refuses weights that the number type cannot hold
        if not room or not row(strategy).tuned or (less := _less_room(net, asked, room)) is None:
            break
        room = less
    if asked:
        net.default_steps()  # refuses a tolerance that the rounding uses up
    return net


def _less_room(net: Network, asked: Q, room: Q) -> Q | None:
    """What to tune for next, or None if this tuning leaves enough for the rounding."""
    floats, contract, box = net.lowered(), contract_of(net.graph), net.graph.domain
    if room <= contract.residual:
        return ZERO
    if floats.rounding >= asked:  # the sample may have met the residual, and not the rounding
        return room / 16 if floats.floor <= 2 * contract.residual else ZERO
    left = asked - Q(floats.rounding)
    return None if net.error_bound(contract.steps_for(room, box)) <= left else left * 15 / 16


def _require_in_reach(source: Source, number: NumberType) -> None:
    box = dict(zip(source.variables, source.domain, strict=True))
    for function in source.polynomials:
        for sides, piece in function.pieces_on(box):
            for polynomial in parts_of(piece):
                _require_few_digits(polynomial, sides)
        if whole := as_polynomial(function):  # one piece of several may well underflow
            require_holdable(whole, box, number)
        if divides(function):
            denominator_on(function, box)  # refuses a zero, by the user's names


def _require_few_digits(polynomial: Polynomial, box: Mapping[str, Interval]) -> None:
    degrees = dict(sorted(factor for term in polynomial.terms for factor in term))  # the highest
    for label, degree in degrees.items():
        digits = degree * max(map(limits.digits_of, (box[label].centre, box[label].radius)))
        what = "moving the domain onto [-1, 1] needs numbers of {} digits"
        limits.require_within(limits.MAX_DIGITS, digits, what)
