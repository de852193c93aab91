"""The serial strategy: Clenshaw's loop over a table, in ⌊√N⌋ + 25 neurons and about 36·N steps.

One multiplier is used N + 1 times. The coefficients are the m × m weights among m = ⌊√N⌋ + 1
neurons, and a counter addresses them. With C_k = (c_k + c_(k+1))/2, round N - k does

    b ← b + e + C_k        and then        e ← e + 2·u·b - 2·b

and the last b is the series' value. docs/constructions.md has the proof.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, pairwise

from rnnir.constructions.problem import Problem, chebyshev_series, steepness, unit_pulse
from rnnir.constructions.staged import strategy as staged
from rnnir.constructions.strategy import Cost, Strategy
from rnnir.ir import Affine, Builder, Contract, Graph, Interval, Promise, Q, Unit
from rnnir.ir.error_law import Epochs, ErrorLaw
from rnnir.ir.rational import ONE, ZERO, coarsened, magnitude_sum, power_of_two_above

_ROUND_ERROR = 64
"""An epoch with rounds of T steps errs by at most 64·(N + 1)·(N + 2)·4^-T, in units of B."""
_LARGEST_ERROR = Q(2) ** -23
"""The proof needs every error below this share of the series' height, whatever the tolerance."""
_LOOP_PEAK = 11
"""No neuron outside the address exceeds this."""


def size(degree: int) -> int:
    return math.isqrt(degree) + 25


def _least_cost(problem: Problem) -> Cost:
    if (N := problem.degree) <= 2 or problem.tolerance:  # a loose one may be met at step 0
        return Cost(size(N))
    return Cost(size(N), (N + 1) * _round_length(_error(N), problem.number.epsilon) + 1)


def build(problem: Problem) -> Graph:
    if problem.degree <= 2:
        return staged.build(problem)
    (target,), (domain,), N = problem.targets, problem.box, problem.degree
    c = chebyshev_series(target, domain)
    height = coarsened(magnitude_sum(c[1:]))
    B = power_of_two_above(height * Q(65, 64))
    C = [(a + b) / (2 * B) for a, b in pairwise([ZERO, *c[1:], ZERO])]
    error, m = B * _error(N), math.isqrt(N) + 1
    T = _round_length(error / height, max(problem.tolerance / height, problem.number.epsilon))

    builder = Builder(problem.inputs)
    clock = _add_clock(builder, T)
    a, q = _add_address(builder, clock, N, m)
    table = _add_table(builder, clock.one, a, q, C[::-1], m)
    b = _add_loop(builder, clock, domain, table)

    span = Interval.point(c[0]) + Interval.symmetric(height + error / 4**T)
    law = ErrorLaw.geometric(error, Epochs(T, N + 1, N + 1, factor=1, increment=T, pause=2, lag=1))
    promise = Promise(span, law, coarsened(steepness(c) / domain.radius), target)
    return builder.finish([B * b + c[0]], Contract((promise,), state=Q(max(m**2, _LOOP_PEAK))))


def _error(N: int) -> Q:
    return Q(_ROUND_ERROR * (N + 1) * (N + 2))


def _round_length(error: Q, goal: Q) -> int:
    """The least even T that brings this relative error below the goal.

    It is at least 18. At 28, `theta` would reach 2^-54, which float64 loses in `timer` but not in
    `tick`, and the address would not stay whole.
    """
    return next(T for T in count(2, 2) if T != 28 and error <= min(goal, _LARGEST_ERROR) * 4**T)


@dataclass(frozen=True)
class _Beat:
    """`tick` is a round's last step, `tau` is 4^-s at its step s, and `end` follows an epoch."""

    one: Affine
    tick: Affine
    tau: Affine
    end: Unit


def _add_clock(builder: Builder, T: int) -> _Beat:
    """`timer + theta` doubles until it is 1. Each epoch shrinks `theta` by T doublings."""
    roles = "one timer tick theta shrink tau end"
    one, timer, tick, theta, shrink, tau, end = builder.block("clock", "clock", roles)
    one.update(1)
    timer.update(2 * timer + theta - 8 * tick - end)
    tick.update(4 * (timer + theta) - 3 * one - 8 * tick)
    theta.update(theta + 4 * (1 - one) / 2**T - end + shrink / 2**T)
    shrink.update(theta - one + end)
    tau.update(tau / 4 + tick)
    return _Beat(one, tick, tau, end)


def _add_address(builder: Builder, clock: _Beat, N: int, m: int) -> tuple[Affine, Affine]:
    """Count the rounds as m·i + j. `a` shows i and j by turns, and `q` is its square."""
    a, a2, q, q2, odd, carry = builder.block("address", "address", "a a2 q q2 odd carry")
    one, tick, end = clock.one, clock.tick, clock.end
    H = power_of_two_above(Q(m * (m + 1)))
    a.update(a2 - m * carry - H * end)
    a2.update(a + tick + carry - H * end)
    q.update(q2 + odd - m**2 * carry - H * end)
    q2.update(q - H * end)
    odd.update(2 * a + one - H * (one - tick - carry + end))
    carry.update(a - (m - 2) * one - H * (one - tick))
    end.update(m * a2 + a - (N - 1) * one - H * (one - tick))
    return a, q


def _add_table(
    builder: Builder, one: Affine, a: Affine, q: Affine, entries: Sequence[Q], m: int
) -> Affine:
    """At round r's tick, entry r. Only t_a fires, so t_i and t_j settle at v(i, j) and v(j, i).

    They come after the address, so that a sum in column order cancels its whole numbers first.
    """
    D = power_of_two_above(9 * max(map(abs, entries)))

    def v(i: int, j: int) -> Q:
        return 1 + entries[m * i + j] / D if m * i + j < len(entries) else ONE

    t = builder.block("table", "table", (f"t{i}" for i in range(m)))
    for i in range(m):
        partner = Affine.combine(((v(i, j) - 1) / v(j, i), t[j]) for j in range(m))
        t[i].update(one - 2 * (q - 2 * i * a + i**2 * one) + partner)
    return D * (Affine.sum(t) - one)


def _add_loop(builder: Builder, clock: _Beat, domain: Interval, table: Affine) -> Affine:
    """Returns the last b of the latest epoch. u·b is ((u + b)/2)² - ((u - b)/2)².

    At a tick, `last` is the previous b + 2, and `acc` is e + 3·held.
    """
    one, tick, tau, end = clock.one, clock.tick, clock.tau, clock.end
    first = 1 - one
    (keep,) = builder.block("input", "input", "keep")
    plus, minus, last, acc = builder.block("loop", "loop", "plus minus last acc")
    squarers = [builder.block(f"product/{name}", "square", "pos neg") for name in ("plus", "minus")]
    answer, held = builder.block("output", "hold", "answer held")

    keep.update(keep + unit_pulse(builder.inputs[0], domain, first) + first)
    b = (last - 2 * one) + (acc - 3 * held) + table
    plus.update((keep + one + b) / 2 - 8 * (one - tick))
    minus.update((keep + one - b) / 2 - 8 * (one - tick))
    for pulse, (pos, neg) in zip((plus, minus), squarers, strict=True):
        w = pulse + (pos + neg) / 2 - tau
        pos.update(w - 2 * end)
        neg.update(-w - 2 * end)

    pulsed, product = plus - minus, Affine.sum(squarers[0]) - Affine.sum(squarers[1])
    last.update(last + 2 * first + pulsed + Q(3, 2) * tau - 4 * tick + 8 * (end - answer))
    acc.update(acc + 3 * (first + answer) + 2 * (product - pulsed) - 8 * end)
    answer.update(pulsed / 8 + 2 * end - one)
    held.update(held + first + answer - 2 * end)
    return 8 * (held + answer - 1)


_SUMMARY = (
    "This strategy has one multiplier, and uses it again and again, as a program's loop would. "
    "The coefficients are stored in the weights among a few neurons, the table. Each round "
    "reads the next one, multiplies by the input and adds: this is Clenshaw's recurrence, a "
    "stable relative of Horner's rule. The output means nothing until the last round ends, and "
    "then the answer is held. So the network is tiny, but takes many steps. Up to degree 2 it "
    "needs no loop, and at most one squaring."
)

STRATEGY = Strategy(
    build, _least_cost, size, several_outputs=False, max_degree=4096, tuned=True, summary=_SUMMARY
)
