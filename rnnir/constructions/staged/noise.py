"""Estimate how much rounding a plan suffers. It only ranks plans, and is never reported."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from rnnir.constructions.staged.circuit import Plan
from rnnir.ir import Affine, Q
from rnnir.ir.rational import ONE, ZERO, coarsened, to_float

Samples = NDArray[np.float64]

_TINY, _HUGE = 1e-300, 1e300


@np.errstate(over="ignore", invalid="ignore")
def noise(plan: Plan, degree: int) -> list[Q]:
    """For each output, its worst sampled rounding error, in units of the number type's precision.

    Each form is taken to round independently, in proportion to the sum of its weights. That error
    reaches the output multiplied by the output's derivative in the form.
    """
    count = 4 * min(degree, 1024) + 257
    grid, generator = np.cos(np.linspace(0, np.pi, count)), np.random.default_rng(0)
    values = {name: generator.permutation(grid) for name in plan.variables}

    def sampled(form: Affine) -> Samples:
        terms = (to_float(weight) * values[ref.name] for ref, weight in form.terms.items())
        return sum(terms, np.full(count, to_float(form.bias)))

    ratios = {}  # z/d, where d is 1 unless the squaring divides
    for name, squaring in plan.squarings.items():
        ratios[name] = z = sampled(squaring.argument)
        if squaring.divisor is not None:
            ratios[name] = z / np.maximum(sampled(squaring.divisor), abs(z) + _TINY)
        values[name] = z * ratios[name]

    def of_output(y: Affine) -> Q:
        derivatives: dict[str, Samples] = defaultdict(lambda: np.zeros(count))
        variance = np.zeros(count)

        def account(form: Affine, unit: Q, derivative: Samples) -> None:
            weights = {ref.name: to_float(coarsened(w) / unit) for ref, w in form.terms.items()}
            variance[:] += (derivative * sum(map(abs, weights.values()))) ** 2
            for name, weight in weights.items():
                derivatives[name] += derivative * weight

        unit = max(abs(coarsened(weight)) for weight in y.terms.values())
        account(y, unit, np.ones(count))
        for name, squaring in reversed(plan.squarings.items()):
            account(squaring.argument, ONE, 2 * ratios[name] * derivatives[name])
            if squaring.divisor is not None:
                account(squaring.divisor, ONE, -(ratios[name] ** 2) * derivatives[name])
        return unit * Q(float(np.fmin(np.sqrt(variance.max()), _HUGE)))

    return [of_output(y) if y.terms else ZERO for y in plan.outputs]
