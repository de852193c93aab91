"""Degrees up to 2, and quotients of linear functions: one stage of squarings needs no clock."""

from collections.abc import Sequence

from rnnir.constructions.problem import Problem, unit_pulse
from rnnir.constructions.staged.circuit import Plan, form_range, shortened_up
from rnnir.ir import Affine, Builder, Contract, Graph, Interval, Promise, Q
from rnnir.ir.error_law import ErrorLaw, Steady
from rnnir.ir.ranges import sum_range
from rnnir.ir.rational import ONE, ZERO, magnitude_sum, power_of_two_above, to_fraction

_GRID = 256


def size(plan: Plan) -> int:
    """The number of neurons that `single_stage` builds."""
    reciprocals = _reciprocals(plan)
    others = [squaring for name, squaring in plan.squarings.items() if name not in reciprocals]
    thresholds = {squaring.divisor for squaring in others}
    sums = sum(any(ref.name not in reciprocals for ref in y.terms) for y in plan.outputs)
    return 1 + 4 * len(reciprocals) + 2 * len(others) + len(thresholds) + sums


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


def single_stage(plan: Plan, problem: Problem, slopes: Sequence[Q]) -> Graph:
    """A plan of one stage, run for ever. α·z² and α·z²/d err by at most |α|·4^-t/3 from step 0.

    Each squaring streams the terms of z² = Σ|w_s| - 1/3, or of z²/d = Σ(|w_s| - d·4^-(s+1)), and
    each output adds them to its `sum`. A reciprocal keeps a sum of its own.
    """
    builder, reciprocals = Builder(problem.inputs), _reciprocals(plan)
    is_plain = any(squaring.divisor is None for squaring in plan.squarings.values())
    one, *shrinking = builder.block("clock", "clock", "one tau" if is_plain else "one")
    first = 1 - one
    one.update(1)
    thresholds: dict[Affine | None, Affine] = {}
    for tau in shrinking:
        tau.update((tau + first) / 4)
        thresholds[None] = tau
    pulses = {
        name: unit_pulse(x, domain, first)
        for name, x, domain in zip(problem.names, builder.inputs, problem.box, strict=True)
    }

    def pulse(form: Affine) -> Affine:
        return (form - form.bias).substitute(pulses) + form.bias * first

    streams, surplus, squares, summed = {}, {}, {}, {}
    for number, (name, squaring) in enumerate(plan.squarings.items(), 1):
        z, d, block = squaring.argument, squaring.divisor, f"stage1/square{number}"
        if d is not None and name in reciprocals:
            summed[name] = _add_reciprocal(builder, block, pulse(z), pulse(d))
            continue
        if d is not None and d not in thresholds:
            (tau,) = builder.block(f"stage1/divisor{number}", "square", "tau")
            tau.update((tau + pulse(d)) / 4)
            thresholds[d] = tau
        scale, nudge = _onto_grid(pulse(z).bias) if d is None else (_cut(pulse(z).bias), ZERO)
        pos, neg = builder.block(block, "square", "pos neg")
        w = pulse(scale * z + nudge) + (pos + neg) / 2 - thresholds[d]
        pos.update(w)
        neg.update(-w)
        streams[name] = pos + neg if d is None else pos + neg - thresholds[d]
        surplus[name] = Q(1, 3) if d is None else ZERO
        squares[name] = (Affine.read(name, 0) - 2 * scale * nudge * z - nudge**2) / scale**2

    outputs, promises = [], []
    for number, (form, slope) in enumerate(zip(plan.outputs, slopes, strict=True)):
        betas = {ref.name: beta for ref, beta in form.terms.items() if ref.name in reciprocals}
        streamed = form.redirect(lambda ref: None if ref.name in reciprocals else ref)
        y = streamed.substitute(squares)
        alphas = {ref.name: alpha for ref, alpha in y.terms.items() if not ref.is_input}
        if y.terms:
            R = power_of_two_above(y.weight_sum)
            (running,) = builder.block(f"output/y{number}", "sum", "sum")
            running.update(running + (y - y.bias).substitute(pulses | streams) / R + 2 * first)
            latest = Affine.combine(
                (a, streams[name] - surplus[name]) for name, a in alphas.items()
            )
            y = R * (running - 2) + latest + y.bias
        outputs.append(y + Affine.combine((beta, summed[name]) for name, beta in betas.items()))
        error = magnitude_sum(alphas.values()) / 3
        span = form_range(streamed) + Interval.symmetric(error)
        span += sum_range(((beta, reciprocals[name]) for name, beta in betas.items()), ZERO)
        law = ErrorLaw.geometric(error + magnitude_sum(betas.values()) / 4, Steady(0))
        promises.append(Promise(span, law, slope, problem.functions[number]))
    return builder.finish(outputs, Contract(tuple(promises), state=Q(4)))


def _reciprocals(plan: Plan) -> dict[str, Interval]:
    """The squarings c²/d with a constant c, each with the range of its sum."""
    return {
        name: Interval(s.argument.bias**2 / form_range(s.divisor).hi, s.argument.bias)
        for name, s in plan.squarings.items()
        if s.divisor is not None and not s.argument.terms
    }


def _add_reciprocal(builder: Builder, name: str, c: Affine, d: Affine) -> Affine:
    """c²/d from pulses 0 < c ≤ d ≤ 1. At step t the result is too high by at most 4^-(t+1).

    With w₀ = c and w_(s+1) = min(w_s, d·4^-s - w_s)/2, c²/d = c - w₁ - w₂ - …. No term is larger
    than c, so the rounding does not grow with d/c, as that of a squarer would.
    """
    g, over, tau, running = builder.block(name, "square", "g over tau sum")
    w = g / 2 - over
    g.update(c + w)
    over.update(c + w - d / 2 - tau)
    tau.update(tau / 4 + d / 8)
    running.update(running + c - w)
    return running


def _onto_grid(shift: Q) -> tuple[Q, Q]:
    """A scale and a nudge that keep z within [-1, 1] and make its shift a multiple of 1/256.

    Every step adds the shift to w and takes it away again. If its last bit were set, ties would
    round w up to one unit in that place for ever, and `sum` would drift.
    """
    if (shift * _GRID).denominator == 1:
        return ONE, ZERO
    scale = 1 - Q(1, _GRID)
    return scale, Q(round(to_fraction(scale * shift * _GRID)), _GRID) - scale * shift


def _cut(shift: Q) -> Q:
    """A scale just below 1 that makes the shift short, for z²/d, where a nudge cannot be undone."""
    return shortened_up(-abs(shift)) / -abs(shift) if shift else ONE
