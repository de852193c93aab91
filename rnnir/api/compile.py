"""From a polynomial to a network: read, construct, verify, shrink, lower."""

import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any

from numpy.typing import DTypeLike

from rnnir.analysis.magnitudes import require_holdable
from rnnir.api.smallest import smallest
from rnnir.constructions.problem import Problem
from rnnir.constructions.strategies import SMALLEST, STRATEGY_NAMES, construct, usual_strategy
from rnnir.frontend import Source, limits, read_source
from rnnir.ir import InputError, Interval, Polynomial, Target, input_name, verify
from rnnir.ir.errors import require_choice, require_integer
from rnnir.ir.number_types import NumberType, number_type
from rnnir.ir.targets.piecewise import PiecewisePolynomial
from rnnir.ir.targets.quotient import Quotient
from rnnir.network import Network
from rnnir.passes import Selection, checked
from rnnir.support import progress


def compile(
    source: Any,
    domain: Any = None,
    *,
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
    strategy: "smallest" for the fewest neurons, which chooses among "staged", "fold", "serial",
        "subdivision" and "paper". The default is "staged", or "fold" for pieces.
    max_steps: with "smallest", the most that `default_steps()` may be.
    passes: "default", "full", "none", or a list of pass names.
    dtype: the number type to tune for and to run in, "float64" or "float32".
    rescale: False keeps the paper's printed scales on [-D, D].
    order: "lowest-first" or "highest-first". None means lowest first, or as a file says.
    """
    check_strategy(strategy, max_steps)
    number, passes = number_type(dtype), checked(passes)

    problem = read_problem(source, domain, order, number, rescale)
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
    source: Any, domain: Any, order: str | None, number: NumberType, rescale: bool = True
) -> Problem:
    """Read the source, and refuse it at once if its numbers are out of reach."""
    read = read_source(source, domain, order)
    for note in read.notes:
        warnings.warn(note, stacklevel=3)
    _require_in_reach(read, number)
    names = {label: input_name(index) for index, label in enumerate(read.variables)}
    functions = tuple(_simplest(function).rename(names) for function in read.polynomials)
    formulas = tuple(formula and formula.rename(names) for formula in read.formulas)
    return Problem(functions, read.variables, read.domain, number, rescale, formulas)


def _simplest(function: Target) -> Target:
    """A single piece is a polynomial, which every strategy takes."""
    if isinstance(function, PiecewisePolynomial) and len(function.pieces) == 1:
        return function.pieces[0]
    return function


def network_for(problem: Problem, passes: Selection, strategy: str, **attributes: str) -> Network:
    graph = construct(strategy, problem).with_attributes(**attributes)
    verify(graph)
    net = Network(graph).optimize(passes)
    net.to_csr()  # refuses weights that the number type cannot hold
    return net


def _require_in_reach(source: Source, number: NumberType) -> None:
    box = dict(zip(source.variables, source.domain, strict=True))
    for function in source.polynomials:
        for part, piece in function.pieces_on(box):
            if isinstance(piece, Polynomial):
                _require_few_digits(piece, part)
                if piece is function:  # one piece of several may well underflow
                    require_holdable(piece, part, number)
        if isinstance(function, Quotient):
            _require_few_digits(function.numerator, box)
            _require_few_digits(function.denominator, box)
            function.denominator_on(box)  # refuses a zero, by the user's names


def _require_few_digits(polynomial: Polynomial, box: Mapping[str, Interval]) -> None:
    degrees = dict(sorted(factor for term in polynomial.terms for factor in term))  # the highest
    for label, degree in degrees.items():
        digits = degree * max(map(limits.digits_of, (box[label].centre, box[label].radius)))
        what = "moving the domain onto [-1, 1] needs numbers of {} digits"
        limits.require_within(limits.MAX_DIGITS, digits, what)
