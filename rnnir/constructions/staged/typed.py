"""A circuit that follows the expression as it was typed.

Sums are free, a power is repeated squaring, and a product or a quotient is two squarings. Each
argument is moved onto [-1, 1] by a proved range. To find it, the domain is cut into cells, and the
whole expression is evaluated on each in interval arithmetic, rounded outward.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from rnnir.constructions.staged.circuit import Circuit, OverBudgetError, Plan, form_range
from rnnir.ir import Affine, Interval, Q
from rnnir.ir.formula import Formula, Operation
from rnnir.ir.rational import ONE, power_of_two_above, to_float
from rnnir.support.array_types import Floats

_CELLS = 4096
_GRID = 64
"""A range is widened to multiples of about this share of its width, which keeps weights short."""


def typed_plan(
    formulas: Sequence[Formula | None], box: Mapping[str, Interval], usual: Plan, budget: int
) -> Plan | None:
    """Outputs that have no formula are taken from the usual plan.

    None if it needs more squarings than the budget, or a range that cannot be proved.
    """
    with suppress(OverBudgetError, _NoRangeError), np.errstate(all="ignore"):
        circuit = Circuit(budget if all(formulas) else budget + len(usual.squarings))
        outputs = usual.outputs if all(formulas) else circuit.include(usual)
        evaluate = _Evaluator(circuit, box)
        pairs = zip(formulas, outputs, strict=True)
        return circuit.plan([f.fold(evaluate).form if f else form for f, form in pairs])
    return None


class _NoRangeError(Exception):
    """Some part of the expression may overflow, or divide by zero."""


class _Cells(NamedTuple):
    """A lower and an upper bound on each cell. Each variable has an axis of its own."""

    lo: Floats
    hi: Floats

    @staticmethod
    def around(*values: Floats | float) -> _Cells:
        """The hull of results that have each been rounded once."""
        lo, hi = np.asarray(reduce(np.minimum, values)), np.asarray(reduce(np.maximum, values))
        return _Cells(np.nextafter(lo, -np.inf), np.nextafter(hi, np.inf))

    @property
    def span(self) -> Interval:
        lo, hi = float(self.lo.min()), float(self.hi.max())
        if not math.isfinite(hi - lo):
            raise _NoRangeError
        return Interval(Q(lo), Q(hi))

    def plus(self, other: _Cells) -> _Cells:
        return _Cells.around(self.lo + other.lo, self.hi + other.hi)

    def times(self, other: _Cells) -> _Cells:
        return _Cells.around(*(a * b for a in self for b in other))

    def squared(self) -> _Cells:
        return _Cells.around(np.clip(0, *self) ** 2, self.lo**2, self.hi**2)

    def inverted(self) -> _Cells:
        if Q(0) in self.span:
            raise _NoRangeError
        return _Cells.around(1 / self.lo, 1 / self.hi)


@dataclass(frozen=True)
class _Value:
    form: Affine
    cells: _Cells
    inverse: _Value | None = None
    """If this is 1/q, then q. A product divides by it, which is cheaper than multiplying by 1/q."""

    @staticmethod
    def constant(value: Q) -> _Value:
        return _Value(Affine.of(value), _Cells.around(to_float(value)))

    @property
    def span(self) -> Interval:
        return self.cells.span & form_range(self.form)


class _Evaluator:
    """Adds one operation to the circuit. Equal parts get equal forms, which the circuit shares."""

    def __init__(self, circuit: Circuit, box: Mapping[str, Interval]) -> None:
        self._circuit = circuit
        self._spans: dict[Affine, Interval] = {}
        self._variables: dict[str, _Value] = {}
        count = int(_CELLS ** (1 / len(box)) + 1e-9)  # along each variable
        for axis, (name, side) in enumerate(box.items()):
            ends = _Cells.around(*side.floats)
            edges = np.linspace(ends.lo, ends.hi, count + 1)
            edges = edges.reshape(-1, *[1] * (axis if count > 1 else 0))
            form = side.radius * Affine.read(name, 0) + side.centre
            self._variables[name] = _Value(form, _Cells.around(edges[:-1], edges[1:]))

    def __call__(self, operation: Operation, operands: list[_Value]) -> _Value:
        match operation.kind:
            case "number":
                return _Value.constant(operation.value)
            case "variable":
                return self._variables[operation.name]
            case "sum":
                cells = reduce(_Cells.plus, (value.cells for value in operands))
                return _Value(Affine.sum(value.form for value in operands), cells)
            case "product":
                return self._product(operands)
        (base,), n = operands, int(operation.value)
        if n < 0:
            base = replace(self._divided(_Value.constant(ONE), base), inverse=base)
        return self._power(base, abs(n))

    def _power(self, base: _Value, n: int) -> _Value:
        result = base
        for bit in f"{n:b}"[1:]:
            result = self._squared(result)
            if bit == "1":
                result = self._times(result, base)
        return result

    def _product(self, factors: list[_Value]) -> _Value:
        """In pairs, so that there are few stages, and with the last division at the end."""
        divisors = [(place, f.inverse) for place, f in enumerate(factors) if f.inverse]
        if divisors:
            del factors[divisors[-1][0]]
        numbers = [factor for factor in factors if not factor.form.terms]
        factors = [factor for factor in factors if factor.form.terms]
        while len(factors) > 1:
            pairs = zip(factors[::2], factors[1::2], strict=False)
            factors = [self._times(*pair) for pair in pairs] + factors[len(factors) // 2 * 2 :]
        result = reduce(self._times, [*numbers, *factors])
        return self._divided(result, divisors[-1][1]) if divisors else result

    def _squared(self, a: _Value) -> _Value:
        u, radius, centre = self._centred(a)
        form = radius**2 * self._circuit.square(u) + 2 * centre * radius * u + centre**2
        return _Value(form, a.cells.squared())

    def _times(self, a: _Value, b: _Value) -> _Value:
        circuit, cells = self._circuit, a.cells.times(b.cells)
        if not a.form.terms or not b.form.terms:
            return _Value(circuit.product(a.form, ONE, b.form), cells)
        (u, r, c), (v, s, d) = self._centred(a), self._centred(b)
        is_cheap = u != v and circuit.has_square(u) and circuit.has_square(v)
        uv = circuit.neighbours(u, v) if is_cheap else circuit.product(u, ONE, v)
        return _Value(r * s * uv + r * d * u + c * s * v + c * d, cells)

    def _divided(self, p: _Value, q: _Value) -> _Value:
        cells = p.cells.times(q.cells.inverted())
        if not q.form.terms:
            return _Value(p.form / q.form.bias, cells)
        return _Value(self._circuit.quotient(p.form, q.form, q.span, cells.span.magnitude), cells)

    def _centred(self, a: _Value) -> tuple[Affine, Q, Q]:
        """u within [-1, 1], r and c, with a = r·u + c. Any α·a + β gets the same u."""
        if not a.form.terms:
            return Affine(), ONE, a.form.bias
        lead = a.form.terms[min(a.form.terms)]
        direction = (a.form - a.form.bias) / lead
        if direction not in self._spans:
            lo, hi = sorted((end - a.form.bias) / lead for end in (a.span.lo, a.span.hi))
            step = power_of_two_above(hi - lo) / _GRID
            self._spans[direction] = Interval(lo - lo % step, hi + -hi % step)
        span = self._spans[direction]
        u = (direction - span.centre) / span.radius
        return u, lead * span.radius, lead * span.centre + a.form.bias
