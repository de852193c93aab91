"""From a function to a network: fit a polynomial or pieces, compile, and check both together."""

import math
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.typing import DTypeLike

from rnnir.analysis.sampling.measure import targets_of
from rnnir.api.compile import check_strategy, compile
from rnnir.constructions.strategies import DEFAULT, SMALLEST, STRATEGIES, first_that, row
from rnnir.fitting.chebyshev import Fitter, is_at_rounding_level
from rnnir.fitting.splitting import Impasse, Splitter, as_piecewise
from rnnir.fitting.tabulation import Fit, FloatSpan, Tabulation
from rnnir.frontend import read_interval, read_number
from rnnir.frontend.domains import read_named_intervals
from rnnir.frontend.limits import MAX_FIT_DEGREE, MAX_FIT_PIECES
from rnnir.frontend.targets import read_target
from rnnir.frontend.text.expansion import expand
from rnnir.frontend.text.spelling import shortened
from rnnir.ir import InputError, Interval, Q, input_name
from rnnir.ir.errors import RoundingError
from rnnir.ir.fitted import FIT_MARGIN, Fitted
from rnnir.ir.number_types import NumberType, number_type
from rnnir.ir.rational import UNIT, show, to_float
from rnnir.ir.targets.base import all_breakpoints
from rnnir.ir.targets.polynomial import divides
from rnnir.network import Network
from rnnir.passes import Selection, checked

_DEFAULT_TOLERANCE = 1e-6
_PIECES_ROUNDING = 128  # in last places of the function's height: a first guess, with its margin
_SPARSE = 32  # every so many samples show what rounding a constant to 40 digits does
_LARGE_NETWORK = 55  # neurons: its degree is high enough for pieces to round less


def approximate(
    f: Any,
    domain: Any = None,
    tol: Any = None,
    *,
    strategy: str = DEFAULT,
    max_steps: int | None = None,
    passes: Selection = "default",
    dtype: DTypeLike = "float64",
    rescale: bool = True,
) -> Network:
    """A network whose output `net(x)` is within `tol` of a function of one variable.

    f: text such as "log(1+x)*cos(2x)", a sympy expression, or a callable on floats or arrays.
    domain: (lo, hi), or {name: (lo, hi)}. The default is [-1, 1].
    tol: the largest absolute error, of the fit and the network together. The default
        is 1e-6, or that share of the largest |f| if that is less.
    strategy: one that takes pieces may split the domain, and so can follow kinks and singular ends.
        So may "smallest", which also tries a quotient of polynomials as it stands, with no fit.

    The other options are those of `compile`. `net.fit_error` is the polynomial's sampled distance
    from f, and `net.error_bound` the network's proved distance from the polynomial.
    """
    check_strategy(strategy, max_steps)
    number = number_type(dtype)
    options = {"max_steps": max_steps, "passes": checked(passes), "rescale": rescale}
    tolerance = _DEFAULT_TOLERANCE if tol is None else to_float(read_number(tol))
    if not 0 < tolerance < np.inf:
        raise InputError(f"the tolerance must be a positive float64, not {show(read_number(tol))}")
    declared, interval = _read_domain(domain)
    span = FloatSpan(interval)
    target = read_target(f, declared, probe=span.from_unit(np.array([-0.7, 0.1, 0.6])))
    for note in target.notes:
        warnings.warn(note, stacklevel=2)
    samples = Tabulation.survey(target, span)
    if tol is None:
        tolerance = tolerance * min(float(np.abs(samples.y).max()), 1) or tolerance
    job = _Job(Fitter(samples), tolerance, number, strategy, options)
    if strategy == SMALLEST:
        return _smallest(job)
    return _in_pieces(job, strategy) if row(strategy).pieces else _whole(job)


@dataclass(frozen=True)
class _Job:
    fitter: Fitter
    tolerance: float
    number: NumberType
    strategy: str
    options: Mapping[str, Any]
    to_beat: float = math.inf
    """The neurons of a network that is already there."""

    def build(self, fits: Sequence[Fit]) -> tuple[Network, float]:
        """The network, and the error to allow for its rounding and that of x."""
        target, interval = self.fitter.samples.target, self.fitter.samples.span.domain
        source: Any = Chebyshev(fits[0].series, np.array([interval.lo, interval.hi], dtype=object))
        if len(fits) > 1:
            source = as_piecewise(fits, target.variable)
        return self.compiled(source, float(max(fit.error for fit in fits)))

    def compiled(self, source: Any, error: float) -> tuple[Network, float]:
        """The same for any source, which is this far from the function.

        The network gets what that leaves of the tolerance. If it is too little, the network keeps
        every digit, so that the caller learns the least that rounding needs.
        """
        target, interval = self.fitter.samples.target, self.fitter.samples.span.domain
        options = {"strategy": self.strategy, "dtype": self.number.name, **self.options}
        build = partial(compile, source, {target.variable: interval}, **options)
        left = self.tolerance - error * FIT_MARGIN
        with warnings.catch_warnings(action="ignore"):  # its notes have been given
            try:
                net = build(tol=left if left > 0 else None)
            except RoundingError:
                net = build()
        graph = replace(net.graph, fit=Fitted(target.name, error, self.tolerance, target.function))
        fitted = Network(graph, net.pass_records)
        vars(fitted.lowered()).update(sample=net.lowered().sample)  # the fit does not change it
        return fitted, net.lowered().least_tolerance

    def refusal(self, cause: str) -> InputError:
        samples = self.fitter.samples
        return InputError(
            f"cannot approximate {shortened(samples.target.name)} on {samples.span.domain} to "
            f"{self.tolerance:g}: {cause}"
        )

    def place(self, x: float) -> str:
        samples = self.fitter.samples
        return f"{samples.target.variable} = {x if abs(x) > samples.span.radius / 1e15 else 0:.6g}"


def _whole(job: _Job, most_degree: int = MAX_FIT_DEGREE) -> Network:
    """One polynomial. If fit and rounding together miss the tolerance, fit again more tightly."""
    net, rounding = None, 0.0
    while True:
        fit = job.fitter.least_degree((job.tolerance - rounding) / FIT_MARGIN, most_degree)
        if _accuracy([fit], rounding) > job.tolerance:
            cause = _network_cause(net, rounding) if net else _fit_cause(job, fit, most_degree)
            raise job.refusal(_best_reached([fit], rounding) + cause)
        net, rounding = job.build([fit])
        if _accuracy([fit], rounding) <= job.tolerance:
            return net
        if not rounding < job.tolerance:
            raise job.refusal(_best_reached([fit], rounding) + _network_cause(net, rounding))


def _in_pieces(job: _Job, strategy: str) -> Network:
    """Pieces, chosen for this strategy.

    If fit and rounding together miss the tolerance, fit again more tightly. If the rounding alone
    misses it, fit again with a lower degree.
    """
    samples = job.fitter.samples
    last_place = float(job.number.epsilon) * np.abs(samples.y).max()
    if job.tolerance < last_place:
        raise job.refusal(
            f"it reaches {np.abs(samples.y).max():.2g} near "
            f"{job.place(samples.x[np.abs(samples.y).argmax()])}, which gives {job.number} a "
            f"rounding floor of {last_place:.2g}. Loosen the tolerance, or avoid any pole"
        )
    most_degree, worst = row(strategy).max_degree or MAX_FIT_DEGREE, math.inf
    room = max(job.tolerance - _PIECES_ROUNDING * last_place, job.tolerance / 2)
    while True:
        fits = _fewest_neurons(job, strategy, room / FIT_MARGIN, most_degree)
        net, rounding = job.build(fits)
        if _accuracy(fits, rounding) <= job.tolerance:
            return net
        most_degree = max(fit.degree for fit in fits)
        if rounding < 0.9 * job.tolerance:
            room = 0.9 * (job.tolerance - rounding)
        elif most_degree > 2 and rounding < 0.9 * worst:
            most_degree, worst = 2 * most_degree // 3, rounding
        else:
            raise job.refusal(_best_reached(fits, rounding) + _network_cause(net, rounding))


def _fewest_neurons(job: _Job, strategy: str, room: float, most_degree: int) -> list[Fit]:
    pieces = row(strategy).pieces
    assert pieces
    whole = job.fitter.least_degree(room, most_degree)
    to_beat = min(pieces.size(whole.degree, 1) if whole.error <= room else math.inf, job.to_beat)
    splitter = Splitter(job.fitter.samples, job.number, float(pieces.narrowest(job.number)))
    try:
        fits = splitter.smallest(room, most_degree, pieces.size, to_beat)
    except Impasse as impasse:
        raise job.refusal(
            f"no piece that {job.number} can resolve follows it near {job.place(impasse.point)}. "
            "Loosen the tolerance, or choose a domain without poles and jumps. To keep a jump, "
            "compile an rnnir.Piecewise"
        ) from None
    if fits is None and whole.error > room:
        raise job.refusal(
            f"it needs more than {MAX_FIT_PIECES} pieces of degree {most_degree}. "
            "Loosen the tolerance, or choose a shorter domain"
        )
    return fits or [whole]


def _smallest(job: _Job) -> Network:
    """The smallest of the function itself, if it is a quotient, pieces and one polynomial."""
    if not (net := _as_quotient(job)):
        return _smallest_fit(job)
    with suppress(InputError):
        pieces = _in_pieces(replace(job, to_beat=net.hidden_size), _splitting_strategy())
        net = min(net, pieces, key=lambda net: net.hidden_size)
    return _whole_if_smaller(job, net)


def _as_quotient(job: _Job) -> Network | None:
    """None unless the function is a quotient that compiles and meets the tolerance."""
    samples = job.fitter.samples
    expression, function = samples.target.expression, samples.target.function
    if not expression or not function:
        return None
    with suppress(InputError):
        quotient, notes, _ = expand(expression)
        if not divides(quotient):
            return None
        error = 0.0
        if notes != expression.notes:  # a constant such as pi has been rounded
            named = quotient.rename(dict.fromkeys(quotient.variables, input_name(0)))
            points = ({input_name(0): Q(x)} for x in samples.x[::_SPARSE].tolist())
            error = to_float(max(abs(named.value_at(x) - function.value_at(x)) for x in points))
        net, rounding = job.compiled(expression, error)
        if error * FIT_MARGIN + rounding <= job.tolerance:
            return net
    return None


def _smallest_fit(job: _Job) -> Network:
    """Pieces, unless one polynomial is smaller. If both round too much, try the default."""
    try:
        net = _in_pieces(job, _splitting_strategy())
    except InputError as refusal:
        with suppress(InputError):
            return _whole(job)
        with suppress(InputError):
            net = _whole(replace(job, strategy=DEFAULT, options={**job.options, "max_steps": None}))
            if job.options["max_steps"] is None or net.default_steps() <= job.options["max_steps"]:
                return Network(net.graph.with_attributes(chosen_by=SMALLEST), net.pass_records)
        raise refusal from None
    return _whole_if_smaller(job, net)


def _whole_if_smaller(job: _Job, net: Network) -> Network:
    sizes = [size for name in STRATEGIES if (size := row(name).size)]
    degrees = range(3, MAX_FIT_DEGREE + 1)
    if smaller := [n for size in sizes for n in degrees if size(n) < net.hidden_size]:
        with suppress(InputError):
            return min(net, _whole(job, max(smaller)), key=lambda net: net.hidden_size)
    return net


def _splitting_strategy() -> str:
    return first_that(lambda strategy: strategy.pieces)


def _advice_to_split() -> str:
    return f"use the strategy {_splitting_strategy()} or {SMALLEST}, which splits the domain"


def _read_domain(domain: Any) -> tuple[list[str], Interval]:
    """The variable's name, if the domain gives it, and the interval."""
    if not isinstance(domain, Mapping):
        return [], UNIT if domain is None else read_interval(domain)
    named = read_named_intervals(domain)
    if len(named) > 1:
        raise InputError("only a function of one variable can be fitted: give one interval")
    return list(named), named.popitem()[1]


def _accuracy(fits: Sequence[Fit], rounding: float) -> float:
    return max(fit.error for fit in fits) * FIT_MARGIN + rounding


def _best_reached(fits: Sequence[Fit], rounding: float) -> str:
    count = f" in {len(fits)} pieces" if len(fits) > 1 else ""
    return (
        f"the best accuracy reached is {_accuracy(fits, rounding):.2g}, "
        f"at degree {max(fit.degree for fit in fits)}{count}. "
    )


def _fit_cause(job: _Job, fit: Fit, most_degree: int) -> str:
    if is_at_rounding_level(fit):
        return (
            f"That is the rounding floor of float64 for {job.fitter.samples.target.variable} and "
            "the function's values. Loosen the tolerance"
        )
    return (
        f"The error is largest near {job.place(fit.worst_point)}, and degrees up to "
        f"{most_degree:,} were tried. For kinks and singular ends, {_advice_to_split()}. "
        "Otherwise loosen the tolerance, or choose a domain without poles and jumps"
    )


def _network_cause(net: Network, rounding: float) -> str:
    is_default = net.strategy == DEFAULT
    remedies = {
        "use float64": net.dtype != "float64",
        f"use the {DEFAULT} strategy": not is_default
        and not all_breakpoints(targets_of(net.graph) or ()),
        _advice_to_split(): is_default and net.hidden_size > _LARGE_NETWORK,
    }
    return (
        f"That allows {rounding:.2g} for rounding {net.variables[0]} and for a margin over the "
        f"network's sampled rounding floor of {net.rounding_floor():.2g}. Loosen the tolerance"
        + "".join(f", or {remedy}" for remedy, helps in remedies.items() if helps)
    )
