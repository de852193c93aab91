"""Degrees 0, 1 and 2: with at most one stage of squarings, nothing needs a clock."""

from collections.abc import Sequence

from rnnir.constructions.problem import Problem, unit_pulse
from rnnir.constructions.staged.circuit import Plan, form_range
from rnnir.ir import Affine, Builder, Contract, Graph, Interval, Promise, Q
from rnnir.ir.error_law import ErrorLaw, Steady
from rnnir.ir.ranges import sum_range
from rnnir.ir.rational import ONE, ZERO, magnitude_sum, power_of_two_above, to_fraction

_GRID = 256


def size(plan: Plan) -> int:
    """The number of neurons that `quadratic` builds."""
    return (
        1
        + bool(plan.squarings)
        + 2 * len(plan.squarings)
        + sum(bool(y.terms) for y in plan.outputs)
    )


def linear(problem: Problem) -> Graph:
    """Degrees 0 and 1, exact from step 0: keep each sign that each variable can take."""
    builder = Builder(problem.inputs)
    used = {name for target in problem.targets for name in target.variables}
    kept: dict[str, Affine] = {}
    for index, (name, x, domain) in enumerate(
        zip(problem.names, builder.inputs, problem.box, strict=True)
    ):
        if name in used:
            signs = {"pos": ONE} if domain.hi > 0 else {}
            signs |= {"neg": -ONE} if domain.lo < 0 else {}
            units = builder.block(f"input/x{index}", "identity", signs)
            for unit, sign in zip(units, signs.values(), strict=True):
                unit.update(unit + sign * x)
            kept[name] = Affine.combine(zip(signs.values(), units, strict=True))

    box = dict(zip(problem.names, problem.box, strict=True))
    outputs, promises = [], []
    for target in problem.targets:
        constant = target.terms.get((), ZERO)
        slopes = {term[0][0]: c for term, c in target.terms.items() if term}
        outputs.append(Affine.combine(((c, kept[name]) for name, c in slopes.items()), constant))
        span = sum_range(((c, box[name]) for name, c in slopes.items()), constant)
        promises.append(Promise(span, ErrorLaw(), magnitude_sum(slopes.values()), target))
    state = max((box[name].magnitude for name in used), default=ZERO)
    return builder.finish(outputs, Contract(tuple(promises), state))


def quadratic(plan: Plan, problem: Problem, slopes: Sequence[Q]) -> Graph:
    """A plan of one stage, run for ever. α·z² errs by at most |α|·4^-t/3 from step 0.

    Each squaring streams the terms of z² = Σ|w_s| - 1/3, and each output adds them to its `sum`.
    """
    builder = Builder(problem.inputs)
    one, *shrinking = builder.block("clock", "clock", "one tau" if plan.squarings else "one")
    first = 1 - one
    one.update(1)
    for tau in shrinking:
        tau.update((tau + first) / 4)
    pulses = {
        name: unit_pulse(x, domain, first)
        for name, x, domain in zip(problem.names, builder.inputs, problem.box, strict=True)
    }

    def pulse(form: Affine) -> Affine:
        return (form - form.bias).substitute(pulses) + form.bias * first

    streams, squares = {}, {}
    for number, (name, squaring) in enumerate(plan.squarings.items(), 1):
        z = squaring.argument
        scale, nudge = _onto_grid(pulse(z).bias)
        pos, neg = builder.block(f"stage1/square{number}", "square", "pos neg")
        w = pulse(scale * z + nudge) + (pos + neg) / 2 - shrinking[0]
        pos.update(w)
        neg.update(-w)
        streams[name] = pos + neg
        squares[name] = (Affine.read(name, 0) - 2 * scale * nudge * z - nudge**2) / scale**2

    outputs, promises = [], []
    for number, (form, slope) in enumerate(zip(plan.outputs, slopes, strict=True)):
        y = form.substitute(squares)
        alphas = {ref.name: alpha for ref, alpha in y.terms.items() if not ref.is_input}
        if y.terms:
            R = power_of_two_above(y.weight_sum)
            (running,) = builder.block(f"output/y{number}", "sum", "sum")
            running.update(running + (y - y.bias).substitute(pulses | streams) / R + 2 * first)
            latest = Affine.combine((a, streams[name] - Q(1, 3)) for name, a in alphas.items())
            outputs.append(R * (running - 2) + latest + y.bias)
        else:
            outputs.append(y)
        error = magnitude_sum(alphas.values()) / 3
        span = form_range(form) + Interval.symmetric(error)
        law = ErrorLaw.geometric(error, Steady(0))
        promises.append(Promise(span, law, slope, problem.targets[number]))
    return builder.finish(outputs, Contract(tuple(promises), state=Q(4)))


def _onto_grid(shift: Q) -> tuple[Q, Q]:
    """A scale and a nudge that keep z within [-1, 1] and make its shift a multiple of 1/256.

    Every step adds the shift to w and takes it away again. If its last bit were set, ties would
    round w up to one unit in that place for ever, and `sum` would drift.
    """
    if (shift * _GRID).denominator == 1:
        return ONE, ZERO
    scale = 1 - Q(1, _GRID)
    return scale, Q(round(to_fraction(scale * shift * _GRID)), _GRID) - scale * shift
