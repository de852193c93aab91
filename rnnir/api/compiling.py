"""From a polynomial to a network: read, construct, verify, shrink, lower."""

import warnings
from typing import Any

from numpy.typing import DTypeLike

from rnnir.constructions.problem import Problem
from rnnir.constructions.strategies import STRATEGIES, construct
from rnnir.frontend import Source, limits, read_source
from rnnir.ir import input_name, verify
from rnnir.ir.errors import require_choice
from rnnir.ir.number_types import NumberType, number_type
from rnnir.network import Network
from rnnir.passes import Selection, checked
from rnnir.support import progress


def compile(
    source: Any,
    domain: Any = None,
    *,
    strategy: str = "staged",
    passes: Selection = "default",
    dtype: DTypeLike = "float64",
    rescale: bool = True,
    order: str = "lowest-first",
) -> Network:
    """One ReLU RNN whose output tends to the polynomial as it runs.

    source: an expression; coefficients in the given `order`; the `Path` of a coefficient file; a
        numpy or sympy polynomial; or a list of polynomials, for several outputs.
    domain: (lo, hi), or {name: (lo, hi)} for several variables. The default is [-1, 1], or a numpy
        polynomial's own domain.
    strategy: "staged" for the fewest neurons, "subdivision" for the fewest steps, or "paper".
    passes: "default", "none", or a list of pass names.
    dtype: the number type to tune for and to run in, "float64" or "float32".
    rescale: False keeps the paper's printed scales on [-D, D].
    """
    require_choice("strategy", strategy, STRATEGIES)
    number, passes = number_type(dtype), checked(passes)

    read = read_source(source, domain, order)
    for note in read.notes:
        warnings.warn(note, stacklevel=2)
    with progress.task("compiling"):
        graph = construct(strategy, _problem(read, number, rescale))
        verify(graph)
        net = Network(graph).optimize(passes)
        net.to_csr()  # refuses weights that the number type cannot hold
        if passes == "default":  # whoever leaves the clocks unrepaired hears at the first net(x)
            net._lowered().warn_once_if_inaccurate(stacklevel=2)
    return net


def _problem(source: Source, number: NumberType, rescale: bool) -> Problem:
    for label, interval in zip(source.variables, source.domain, strict=True):
        terms = (term for polynomial in source.polynomials for term in polynomial.terms)
        degree = max((dict(term).get(label, 0) for term in terms), default=0)
        digits = degree * max(map(limits.digits_of, (interval.centre, interval.radius)))
        what = "moving the domain onto [-1, 1] needs numbers of {} digits"
        limits.require_within(limits.MAX_DIGITS, digits, what)
    names = {label: input_name(index) for index, label in enumerate(source.variables)}
    targets = tuple(polynomial.rename(names) for polynomial in source.polynomials)
    return Problem(targets, source.variables, source.domain, number, rescale)
