"""Copy a neuron with the paper's running sums (Lemmas 6, 24 and 25). Registers x, y and s.

Layer i of N computes s[t] = λᵢ·s[t-1] + s_in[t] + bᵢ·x[t]. With z for a delay of one token, bᵢ·x
reaches the top multiplied by the series Π_{m≥i} 1/(1 - λₘz), and these N series span all filters
of N taps. The paper has λ = 1 throughout; signs that alternate cancel far less.
"""

from collections.abc import Sequence

import numpy as np

from rnnir.constructions.narrow.machine import Machine, past
from rnnir.constructions.narrow.ridge import Ridge, dot
from rnnir.constructions.narrow.task import Task
from rnnir.ir import Q
from rnnir.ir.rational import ZERO, magnitude_sum, power_of_two_above
from rnnir.support.array_types import Rationals


def copy(machine: Machine, ridge: Ridge, output_bound: Q) -> None:
    length, tokens = ridge.task.length, len(ridge.W)
    signs = [(-1) ** layer for layer in range(length)]
    # The last column acts on the constant 1, where G·(z^(T-1) - z^T) gives G at time T alone.
    taps = np.full((length + 1, ridge.task.dx + 1), ZERO, object)
    taps[:tokens, :-1] = ridge.W[::-1]
    taps[tokens - 1 : tokens + 1, -1] = ridge.pulse, -ridge.pulse
    weights = solve(taps[:length], signs)

    offset = ridge.pulse
    lifted = machine.sigma.passes_positives and ridge.task.vector
    if lifted:  # a bias under λ = +1 lifts its own layer and the next by at least itself
        bounds = [magnitude_sum(response.ravel()) for response in _responses(weights, signs)]
        for layer in range(0, length, 2):
            weights[layer, -1] = power_of_two_above(max(bounds[layer : layer + 2]))
        offset = _responses(weights, signs)[-1][:, -1].sum()

    machine["s"] = 0
    for sign, row, response in zip(signs, weights, _responses(weights, signs), strict=True):
        machine.declare("s", magnitude_sum(response.ravel()), signed=not lifted)
        term = dot(machine, row[:-1]) + row[-1]
        machine.layer("sum", {"s": sign * past("s") + machine["s"] + term})
    ridge.fire(machine, machine["s"] + ridge.b - offset)


def layers(task: Task, tokens: int) -> int:
    return task.length + 1


def solve(taps: Rationals, signs: Sequence[int]) -> Rationals:
    """The exact b with Σᵢ bᵢ·Π_{m≥i} 1/(1 - λₘz) = Σₖ taps[k]·zᵏ, up to the last tap.

    Multiplied by every (1 - λₘz), the i-th term becomes bᵢ times a polynomial of degree i - 1.
    The system is then triangular, which also shows that it has a solution (Lemma 25).
    """
    remainder = taps.copy()
    polynomials = np.zeros((len(taps) + 1, len(taps)), object)
    polynomials[0, 0] = 1
    for layer, sign in enumerate(signs):
        remainder[1:] = remainder[1:] - sign * remainder[:-1]
        polynomials[layer + 1] = polynomials[layer]
        polynomials[layer + 1, 1:] -= sign * polynomials[layer, :-1]
    weights = np.empty_like(taps)
    for layer in reversed(range(len(taps))):
        weights[layer] = remainder[layer] / polynomials[layer, layer]
        remainder -= np.outer(polynomials[layer], weights[layer])
    return weights


def _responses(weights: Rationals, signs: Sequence[int]) -> list[Rationals]:
    """The taps of s after each layer."""
    taps = np.full_like(weights, ZERO)
    responses = []
    for row, sign in zip(weights, signs, strict=True):
        taps[0] += row
        for delay in range(1, len(taps)):
            taps[delay] += sign * taps[delay - 1]
        responses.append(taps.copy())
    return responses
