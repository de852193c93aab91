"""Theorem 33's error, ‖a‖₁·16·N·D^2N·4^(-t/4L) from t = 16·log₂N on, and who keeps up with it.

Errors are compared by their logarithms to base 4, so that no step is too late to check.
"""

import math
from typing import NamedTuple

import numpy as np

from rnnir.analysis.sampling.measure import targets_of
from rnnir.constructions.paper.powers import levels_for
from rnnir.ir import Graph, Q
from rnnir.ir.rational import ONE, magnitude_sum
from rnnir.ir.targets.polynomial import as_polynomial

_LAST_STEP = 2**50
"""A million times the longest run. Every law has settled into its final pace long before."""


class _Theorem(NamedTuple):
    """From step `first` on, the error is at most 4^(height - t/period)."""

    first: int
    height: float
    period: int


def theorem_bound(graph: Graph, t: int) -> float | None:
    """What Theorem 33 promises for this polynomial at step t, or None where it says nothing."""
    theorem = _theorem(graph)
    if theorem is None or t < theorem.first:
        return None
    exponent = theorem.height - t / theorem.period
    return 4**exponent if exponent < 512 else math.inf


def first_slower_step(graph: Graph) -> int | None:
    """The first step at which the proved bound exceeds the theorem's. None if there is none.

    The bound never grows, so from any step it is safe until the theorem's has fallen to it.
    """
    theorem = _theorem(graph)
    assert theorem
    t = theorem.first
    while t < _LAST_STEP:
        safe_until = (theorem.height - _log_bound(graph, t)) * theorem.period
        if safe_until < t:
            return t
        t = int(min(safe_until, _LAST_STEP)) + 1
    return None


def theorem_applies(graph: Graph) -> bool:
    return _theorem(graph) is not None


def _theorem(graph: Graph) -> _Theorem | None:
    """It is about one polynomial of degree 2 or more, on the least [-D, D] with D ≥ 1."""
    match targets_of(graph), graph.domain:
        case [target], [domain] if domain and (p := as_polynomial(target)) and (N := p.degree) >= 2:
            height = _log4(16 * N * magnitude_sum(p.terms.values()))
            height += 2 * N * _log4(max(ONE, domain.magnitude))
            return _Theorem(math.ceil(16 * math.log2(N)), height, 4 * levels_for(N))
    return None


def _log_bound(graph: Graph, t: int) -> float:
    """As `Contract.error_bound`, but with no limit on the exponent."""
    assert graph.contract
    (promise,) = graph.contract.promises
    span = promise.range_on(graph.domain)
    by_range = _log4(2 * span.radius) if span else math.inf
    if promise.error is None or promise.error.ticks_only:
        return by_range
    exponents = [_log4(promise.error.residual)]
    for decay, coefficient in promise.error.terms:
        n = decay.exponent(t)
        exponents.append(math.inf if n is None else _log4(coefficient) - n * _log4(decay.base))
    return min(by_range, float(np.logaddexp2.reduce(2 * np.array(exponents))) / 2)


def _log4(value: Q) -> float:
    return (
        math.log(int(value.numerator), 4) - math.log(int(value.denominator), 4)
        if value
        else -math.inf
    )
