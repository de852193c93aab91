"""From a function to a network: fit a polynomial, compile it, and check the two together."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.typing import DTypeLike

from rnnir.api.compiling import compile
from rnnir.fitting.chebyshev import Fit, Fitter, Span
from rnnir.frontend import read_interval, read_number
from rnnir.frontend.domains import read_named_intervals
from rnnir.frontend.limits import MAX_FIT_DEGREE
from rnnir.frontend.targets import Target, read_target
from rnnir.frontend.text.spelling import shortened
from rnnir.ir import InputError, Interval
from rnnir.ir.rational import UNIT, show, to_float
from rnnir.network import Network
from rnnir.passes import Selection

# Both errors are sampled, so each gets a margin for the points in between.
_FIT_MARGIN = 1 + 1 / 64
_ROUNDING_MARGIN = 2
_ROUNDING_SAMPLES = 1024


def approximate(
    f: Any,
    domain: Any = None,
    tol: Any = 1e-6,
    *,
    strategy: str = "staged",
    passes: Selection = "default",
    dtype: DTypeLike = "float64",
    rescale: bool = True,
) -> Network:
    """A network whose output `net(x)` is within `tol` of a function of one variable.

    f: text such as "log(1+x)*cos(2x)", a sympy expression, or a callable on floats or arrays.
    domain: (lo, hi), or {name: (lo, hi)}. The default is [-1, 1].
    tol: the largest absolute error, of the fit and the network's rounding together.

    The other options are those of `compile`. `net.fit_error` is the polynomial's sampled distance
    from f, and `net.error_bound` the network's proved distance from the polynomial.
    """
    tolerance = to_float(read_number(tol))
    if not 0 < tolerance < np.inf:
        raise InputError(f"the tolerance must be a positive float64, not {show(read_number(tol))}")
    declared, interval = _read_domain(domain)
    span = Span(interval)
    target = read_target(f, declared, probe=span.from_unit(np.array([-0.7, 0.1, 0.6])))
    for note in target.notes:
        warnings.warn(note, stacklevel=2)
    fitter = Fitter(target, span)
    x = span.grid(_ROUNDING_SAMPLES)

    net: Network | None = None
    rounding = 0.0
    while True:  # each further round has less room, and so a higher degree
        fit = fitter.least_degree((tolerance - rounding) / _FIT_MARGIN)
        if fit.error * _FIT_MARGIN + rounding > tolerance:
            cause = _network_cause(net, rounding) if net else _fit_cause(fitter, fit, target)
            raise _unreachable(target, interval, tolerance, fit, rounding, cause)
        net = compile(
            Chebyshev(fit.series, domain=np.array([interval.lo, interval.hi], dtype=object)),
            {target.variable: interval},
            strategy=strategy,
            passes=passes,
            dtype=dtype,
            rescale=rescale,
        )
        observed = float(np.abs(net(x, backend="csr") - fitter.values_of(fit.series, x)).max())
        rounding = _ROUNDING_MARGIN * max(observed, net.rounding_floor())
        if fit.error * _FIT_MARGIN + rounding <= tolerance:
            break
        if not rounding < tolerance:
            cause = _network_cause(net, rounding)
            raise _unreachable(target, interval, tolerance, fit, rounding, cause)

    graph = net.graph.with_attributes(
        function=target.name, fit_error=repr(fit.error), fit_tolerance=repr(tolerance)
    )
    return Network(graph, net.pass_records)


def _read_domain(domain: Any) -> tuple[list[str], Interval]:
    """The variable's name, if the domain gives it, and the interval."""
    if not isinstance(domain, Mapping):
        return [], UNIT if domain is None else read_interval(domain)
    named = read_named_intervals(domain)
    if len(named) > 1:
        raise InputError("only a function of one variable can be fitted: give one interval")
    return list(named), named.popitem()[1]


def _fit_cause(fitter: Fitter, fit: Fit, target: Target) -> str:
    if fitter.is_at_rounding_level(fit):
        return (
            f"That is the rounding floor of float64 for {target.variable} and the function's "
            "values. Loosen the tolerance"
        )
    return (
        f"The error is largest near {target.variable} = {fit.worst_point:.6g}, and degrees up "
        f"to {MAX_FIT_DEGREE:,} were tried. Loosen the tolerance, or choose a domain without "
        "poles, jumps and kinks"
    )


def _network_cause(net: Network, rounding: float) -> str:
    in_use = {
        "float64": net.dtype == "float64",
        "the staged strategy": net.strategy == "staged",
    }
    remedies = " and ".join(remedy for remedy, is_used in in_use.items() if not is_used)
    return (
        f"That counts {_ROUNDING_MARGIN} times the network's sampled rounding floor of "
        f"{rounding / _ROUNDING_MARGIN:.2g}. Loosen the tolerance"
        + (f", or use {remedies}" if remedies else "")
    )


def _unreachable(
    target: Target, interval: Interval, tolerance: float, fit: Fit, rounding: float, cause: str
) -> InputError:
    return InputError(
        f"cannot approximate {shortened(target.name)} on {interval} to {tolerance:g}: the best "
        f"accuracy reached is {fit.error * _FIT_MARGIN + rounding:.2g}, at degree {fit.degree}. "
        f"{cause}"
    )
