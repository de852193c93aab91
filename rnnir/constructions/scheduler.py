"""Turn a plan into neurons: three for each squaring, two for each stage, and a few besides.

For |z| ≤ 1, put w₀ = z and w_(s+1) = |w_s|/2 - 4^-(s+1). Then z² = Σ|w_s| - 1/3. A squaring keeps
only w, as `pos` and `neg`; whoever reads it adds the terms up as they go by. An epoch runs the
stages in turn for T steps each, and the next epoch doubles T. docs/strategies.md has the proof.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from rnnir.constructions.circuit import Plan, form_range
from rnnir.constructions.problem import Problem
from rnnir.ir import Affine, Builder, Contract, Graph, Interval, Promise, Q, Unit
from rnnir.ir.error_law import Epochs, ErrorLaw
from rnnir.ir.rational import power_of_two_above, total

_OWN_ERROR = 9
"""On an exact argument, a squaring errs by at most 9·4^-T."""
_GATE_MARGIN = Q(1, 16)
"""The gates hold while no argument errs by more."""
_TERM_SUM = Q(3, 2)
"""Within that margin, Σ|w_s| stays below this."""


def size(plan: Plan) -> int:
    """The number of neurons that `schedule` builds."""
    squarings = sum(2 if squaring.stage == 1 else 3 for squaring in plan.squarings.values())
    outputs = sum(3 for output in plan.outputs if output.terms)
    return squarings + 2 * _period(plan) + 5 + 2 * len(plan.variables) + outputs


def schedule(plan: Plan, problem: Problem, slopes: Sequence[Q]) -> Graph:
    T, promises = _promises(plan, problem, slopes)
    builder = Builder(problem.inputs)
    clock = _add_clock(builder, T, plan.stages, _period(plan))
    streams = {name: _add_input(builder, clock, problem, name) for name in plan.variables}

    numbers: Counter[int] = Counter()
    for name, squaring in sorted(plan.squarings.items(), key=lambda entry: entry[1].stage):
        numbers[squaring.stage] += 1
        block = f"stage{squaring.stage}/square{numbers[squaring.stage]}"
        streams[name] = _add_squaring(
            builder, block, clock, squaring.stage, squaring.argument, streams
        )
    outputs = [
        _add_output(builder, f"output/y{number}", clock, plan.stages, form, streams)
        for number, form in enumerate(plan.outputs)
    ]
    return builder.finish(outputs, Contract(tuple(promises), state=None))


@dataclass(frozen=True)
class _Clock:
    """`end[ℓ]` pulses as stage ℓ ends and stage ℓ + 1 begins. `off[ℓ]` is 0 only during stage ℓ."""

    one: Affine
    tau: Affine
    end: Sequence[Affine]
    off: Mapping[int, Affine]


@dataclass(frozen=True)
class _Accumulator:
    """The constants for collecting a form in one neuron, which can hold nothing negative.

    It starts at `base`, ends at the form's value + `offset`, and stays below `gate` - 2.
    """

    base: Q
    offset: Q
    gate: Q

    @staticmethod
    def of(form: Affine) -> "_Accumulator":
        a = [weight for ref, weight in form.terms.items() if ref.is_input]
        b = [weight for ref, weight in form.terms.items() if not ref.is_input]
        swings = [2 * weight for weight in a] + [_TERM_SUM * weight for weight in b]
        base = -total(swing for swing in swings if swing < 0)
        offset = base + total(a) + total(b) / 3 - form.bias
        return _Accumulator(base, offset, power_of_two_above(total(map(abs, swings)) + 2))

    def collect(self, unit: Unit, inflow: Affine, start: Affine, stop: Affine) -> None:
        unit.update(unit + self.base * start + inflow - self.gate * stop)


def _add_clock(builder: Builder, T: int, L: int, P: int) -> _Clock:
    """Integer counters keep the time: odd stages count A down and B up, even ones the reverse."""
    one, start, A, B, tau = builder.block("clock/epoch", "clock", "one start A B tau")
    first = 1 - one
    end, off, active = [start], {}, {}
    for stage in range(1, P + 1):
        idle, ending = builder.block(f"clock/stage{stage}", "clock", "idle end")
        end.append(ending)
        off[stage], active[stage] = idle + ending - end[stage - 1], one - idle
        idle.update(off[stage] + first)
        ending.update(active[stage] - ending - (A if stage % 2 else B))
    odd, even = (Affine.sum(active[stage] for stage in range(n, P + 1, 2)) for n in (1, 2))

    one.update(1)
    start.update(first + end[P])
    A.update(A + (T - 2) * first - odd + even + active[P] - 2 * Affine.sum(end[2::2]))
    B.update(B + odd - even - 2 * Affine.sum(end[1::2]))
    tau.update((tau + Affine.sum(end[:L])) / 4 - end[P])
    return _Clock(one, tau, end, off)


def _add_input(builder: Builder, clock: _Clock, problem: Problem, name: str) -> Affine:
    """Store u + 1, and pulse it as each epoch starts."""
    index = problem.names.index(name)
    x, domain = builder.inputs[index], problem.box[index]
    keep, feed = builder.block(f"input/x{index}", "input", "keep feed")
    v = (x - domain.lo * (1 - clock.one)) / domain.radius
    keep.update(keep + v)
    feed.update(keep + v - 4 * (clock.one - clock.end[-1]))
    return feed


def _add_squaring(
    builder: Builder, name: str, clock: _Clock, stage: int, z: Affine, streams: Mapping[str, Affine]
) -> Affine:
    """Returns the stream |w_s|. Stage 1 reads only the pulsed inputs, and needs no accumulator."""
    sums, begin = _Accumulator.of(z), clock.end[stage - 1]
    inflow = (z - z.bias).substitute(streams)
    pos, neg, *stored = builder.block(name, "square", "pos neg" if stage == 1 else "pos neg acc")
    if stored:
        sums.collect(stored[0], inflow, clock.end[0], begin)
    collected = stored[0] if stored else inflow + sums.base * begin

    w = collected - sums.offset * begin + (pos + neg) / 2 - clock.tau
    pos.update(w - sums.gate * clock.off[stage])
    neg.update(-w - 2 * clock.off[stage])
    return pos + neg


def _add_output(
    builder: Builder, name: str, clock: _Clock, L: int, y: Affine, streams: Mapping[str, Affine]
) -> Affine:
    """Collect the output like an argument of stage L + 1, and hold it until the next epoch's."""
    if not y.terms:
        return y
    R = power_of_two_above(y.weight_sum)
    sums, done = _Accumulator.of(y / R), clock.end[L]
    running, latch, held = builder.block(name, "hold", "sum latch held")
    sums.collect(running, ((y - y.bias) / R).substitute(streams), clock.end[0], done)
    latch.update(running - sums.gate * (clock.one - done))
    held.update(held + latch - sums.gate * done)
    return R * (held + latch - sums.offset)


def _promises(plan: Plan, problem: Problem, slopes: Sequence[Q]) -> tuple[int, list[Promise]]:
    """Choose the first stage length T so that the first epoch is proved to reach the rounding."""
    errors: dict[str, Q] = {}  # in units of 4^-T

    def error(form: Affine) -> Q:
        return total(abs(w) * errors[ref.name] for ref, w in form.terms.items() if not ref.is_input)

    for name, squaring in plan.squarings.items():
        errors[name] = _OWN_ERROR + 2 * error(squaring.argument)
    spans = [form_range(y) | Interval.point(_before_first_answer(y)) for y in plan.outputs]
    demands = [max(errors.values()) / _GATE_MARGIN]
    demands += (
        error(y) / (problem.epsilon * span.magnitude)
        for y, span in zip(plan.outputs, spans, strict=True)
        if y.terms
    )
    T = next(length for length in count(3) if 4**length >= max(demands))

    epochs = Epochs(T, plan.stages, _period(plan))
    promises = []
    for y, span, slope, target in zip(plan.outputs, spans, slopes, problem.targets, strict=True):
        slack = Interval.symmetric(error(y) / 4**T)
        promises.append(Promise(span + slack, ErrorLaw.geometric(error(y), epochs), slope, target))
    return T, promises


def _before_first_answer(y: Affine) -> Q:
    return -_Accumulator.of(y).offset


def _period(plan: Plan) -> int:
    """The counters trade places at every stage, so an epoch has an even number of them."""
    return plan.stages + plan.stages % 2
