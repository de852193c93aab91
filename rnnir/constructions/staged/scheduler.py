"""Turn a plan into neurons: three for each squaring, two for each stage, and a few besides.

For |z| ≤ 1, put w₀ = z and w_(s+1) = |w_s|/2 - 4^-(s+1). Then z² = Σ|w_s| - 1/3. A squaring keeps
only w, as `pos` and `neg`; whoever reads it adds the terms up as they go by. An epoch runs the
stages in turn for T steps each, and the next epoch doubles T.

To divide by d, the thresholds `tau` are d·4^-(s+1) instead, and z²/d = Σ(|w_s| - tau). So a divisor
costs its own `tau`, and an accumulator. docs/constructions.md has the proofs.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from rnnir.constructions.problem import Problem
from rnnir.constructions.staged.circuit import Plan, Squaring, form_range
from rnnir.ir import Affine, Builder, Contract, Graph, Interval, Promise, Q, Unit
from rnnir.ir.error_law import Epochs, ErrorLaw
from rnnir.ir.rational import ONE, ZERO, coarsened, power_of_two_above, total

_OWN_ERROR = 9
"""On an exact argument, a squaring errs by at most 9·4^-T."""
_GATE_MARGIN = Q(1, 128)
"""The gates hold while no argument errs by more."""
_TERM_SUM = Q(11, 8)
"""Within that margin, Σ|w_s| stays below this."""
_THRESHOLD_SUM = Q(3, 8)
"""And a divisor's thresholds add up to less than this."""

Streams = Mapping[str, Affine]
"""For each variable its pulse u + 1, and for each squaring the terms that add up to it."""


def size(plan: Plan) -> int:
    """The number of neurons that `schedule` builds."""
    squarings = sum(2 + _is_stored(s.argument, s.stage) for s in plan.squarings.values())
    divisors = sum(1 + _is_stored(d, stage) for stage, d in plan.divisors)
    outputs = sum(3 for output in plan.outputs if output.terms)
    return squarings + divisors + 2 * _period(plan) + 5 + 2 * len(plan.variables) + outputs


def schedule(plan: Plan, problem: Problem, slopes: Sequence[Q]) -> Graph:
    T, promises = _promises(plan, problem, slopes)
    builder = Builder(problem.inputs)
    clock = _add_clock(builder, T, plan.stages, _period(plan), repeats=True)
    outputs = _add_plan(builder, clock, plan, problem)
    return builder.finish(outputs, Contract(tuple(promises), state=None))


def single_epoch(plan: Plan, problem: Problem, T: int) -> Graph:
    """A network that comes to rest after one epoch, so that no counter grows without bound."""
    builder = Builder(problem.inputs)
    clock = _add_clock(builder, T, plan.stages, plan.stages, repeats=False)
    return builder.finish(_add_plan(builder, clock, plan, problem), None)


def _add_plan(builder: Builder, clock: "_Clock", plan: Plan, problem: Problem) -> list[Affine]:
    streams = {name: _add_input(builder, clock, problem, name) for name in plan.variables}

    numbers: Counter[int] = Counter()
    thresholds: dict[tuple[int, Affine], Affine] = {}
    for name, squaring in sorted(plan.squarings.items(), key=lambda entry: entry[1].stage):
        stage, d = squaring.stage, squaring.divisor
        numbers[stage] += 1
        if d is not None and (stage, d) not in thresholds:
            block = f"stage{stage}/divisor{numbers[stage]}"
            thresholds[stage, d] = _add_divisor(builder, block, clock, plan, d, stage, streams)
        tau = clock.tau if d is None else thresholds[stage, d]
        block = f"stage{stage}/square{numbers[stage]}"
        terms = _add_squaring(builder, block, clock, plan, squaring, streams, tau)
        streams[name] = terms if d is None else terms - tau
    return [
        _add_output(builder, f"output/y{number}", clock, plan, y, streams)
        for number, y in enumerate(plan.outputs)
    ]


@dataclass(frozen=True)
class _Clock:
    """`end[ℓ]` pulses as stage ℓ ends and stage ℓ + 1 begins. `off[ℓ]` is 0 only during stage ℓ."""

    one: Affine
    tau: Affine
    end: Sequence[Affine]
    off: Mapping[int, Affine]
    repeats: bool


@dataclass(frozen=True)
class _Accumulator:
    """The constants for collecting a form within [-1, 1] in one neuron, which is never negative.

    It starts at `base`, stays below `gate`, and ends at the form's value + `offset`. Rounding grows
    with its value, so the base is as low as it may be, and the offset is a short binary fraction.
    """

    base: Q
    offset: Q
    gate: Q

    @staticmethod
    def of(form: Affine, plan: Plan) -> "_Accumulator":
        rises, falls = ([ZERO] * (plan.stages + 1) for _ in range(2))  # the most, in each stage
        surplus = -form.bias  # all that arrives, less the form's value
        thresholds: dict[tuple[int, Affine], Q] = defaultdict(Q)  # the weight on each divisor's
        for ref, weight in form.terms.items():
            swing, excess = (Q(2), ONE) if ref.is_input else (_TERM_SUM, Q(1, 3))
            (rises if weight > 0 else falls)[plan.stage_of(ref)] += swing * abs(weight)
            if ref.is_input or (d := plan.squarings[ref.name].divisor) is None:
                surplus += excess * weight
            else:
                thresholds[plan.stage_of(ref), d] -= weight
        for (stage, _), weight in thresholds.items():
            (rises if weight > 0 else falls)[stage] += _THRESHOLD_SUM * abs(weight)
        least_final = surplus - 1 - _GATE_MARGIN
        base = max(  # the neuron is the base and what has come, or the end less what is to come
            min(total(falls[: stage + 1]), total(rises[stage:]) - least_final)
            for stage in range(plan.stages + 1)
        )
        base = max(base, ZERO)
        base += -(base + surplus) % _GATE_MARGIN
        gate = power_of_two_above(base + total(rises) + Q(1, 8))
        return _Accumulator(base, base + surplus, gate)

    def collect(self, unit: Unit, inflow: Affine, start: Affine, stop: Affine) -> None:
        unit.update(unit + self.base * start + inflow - self.gate * stop)


def _add_clock(builder: Builder, T: int, L: int, P: int, repeats: bool) -> _Clock:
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
    restart, doubling = (end[P], active[P]) if repeats else (0, 0)

    one.update(1)
    start.update(first + restart)
    A.update(A + (T - 2) * first - odd + even + doubling - 2 * Affine.sum(end[2::2]))
    B.update(B + odd - even - 2 * Affine.sum(end[1::2]))
    tau.update((tau + Affine.sum(end[:L])) / 4 - end[P])
    return _Clock(one, tau, end, off, repeats)


def _add_input(builder: Builder, clock: _Clock, problem: Problem, name: str) -> Affine:
    """Store u + 1, and pulse it as each epoch starts."""
    index = problem.names.index(name)
    x, domain = builder.inputs[index], problem.box[index]
    keep, feed = builder.block(f"input/x{index}", "input", "keep feed")
    v = (x - domain.lo * (1 - clock.one)) / domain.radius
    keep.update(keep + v)
    feed.update(keep + v - 4 * (clock.one - clock.end[-1]) if clock.repeats else v)
    return feed


def _add_squaring(
    builder: Builder,
    name: str,
    clock: _Clock,
    plan: Plan,
    squaring: Squaring,
    streams: Streams,
    tau: Affine,
) -> Affine:
    """Returns the stream |w_s|."""
    z, stage = squaring.argument, squaring.stage
    if total(w for ref, w in z.terms.items() if plan.stage_of(ref) == stage - 1) > 0:
        z = -z  # the same square, but an accumulator that ends by falling can lie lower
    pos, neg, *stored = builder.block(name, "square", "pos neg" + " acc" * _is_stored(z, stage))
    arrival, gate = _deliver(z, stage, stored, clock, plan, streams)

    w = arrival + (pos + neg) / 2 - tau
    pos.update(w - gate * clock.off[stage])
    neg.update(-w - 2 * clock.off[stage])
    return pos + neg


def _add_divisor(
    builder: Builder, name: str, clock: _Clock, plan: Plan, d: Affine, stage: int, streams: Streams
) -> Affine:
    """Returns the thresholds d·4^-(s+1), which are 0 outside this stage."""
    tau, *stored = builder.block(name, "square", "tau" + " acc" * _is_stored(d, stage))
    arrival, gate = _deliver(d, stage, stored, clock, plan, streams)
    tau.update((tau + arrival - gate * clock.off[stage]) / 4)
    return tau


def _is_stored(form: Affine, stage: int) -> bool:
    """Stage 1 reads only the pulsed inputs, and needs no accumulator. Nor does a constant."""
    return stage > 1 and bool(form.terms)


def _deliver(
    form: Affine, stage: int, stored: Sequence[Unit], clock: _Clock, plan: Plan, streams: Streams
) -> tuple[Affine, Q]:
    """What pulses the form's value as the stage begins, and a gate that outweighs it until then."""
    sums, begin = _Accumulator.of(form, plan), clock.end[stage - 1]
    inflow = (form - form.bias).substitute(streams)
    if stored:
        sums.collect(stored[0], inflow, clock.end[0], begin)
    collected = stored[0] if stored else inflow + sums.base * begin
    return collected - sums.offset * begin, sums.gate


def _add_output(
    builder: Builder, name: str, clock: _Clock, plan: Plan, y: Affine, streams: Streams
) -> Affine:
    """Collect the output like an argument of stage L + 1, and hold it until the next epoch's."""
    if not y.terms:
        return y
    R = power_of_two_above(y.weight_sum)
    sums, done = _Accumulator.of((y - y.bias) / R, plan), clock.end[plan.stages]
    inflow = ((y - y.bias) / R).substitute(streams)
    if not clock.repeats:
        (running,) = builder.block(name, "sum", "sum")
        sums.collect(running, inflow, clock.end[0], stop=Affine())
        return R * (running - sums.offset) + y.bias
    running, latch, held = builder.block(name, "hold", "sum latch held")
    sums.collect(running, inflow, clock.end[0], done)
    latch.update(running - sums.gate * (clock.one - done))
    held.update(held + latch - sums.gate * done)
    return R * (held + latch - sums.offset) + y.bias


def _promises(plan: Plan, problem: Problem, slopes: Sequence[Q]) -> tuple[int, list[Promise]]:
    """The first epoch's T is the least that is proved to reach the tolerance, or the rounding."""
    errors: dict[str, Q] = {}  # in units of 4^-T

    def error(form: Affine) -> Q:
        read = ((ref.name, w) for ref, w in form.terms.items() if not ref.is_input)
        return total(coarsened(abs(w)) * errors[name] for name, w in read)

    for name, squaring in plan.squarings.items():
        of_divisor = ZERO if squaring.divisor is None else error(squaring.divisor)
        errors[name] = coarsened(_OWN_ERROR + 2 * error(squaring.argument) + of_divisor)
    spans = [form_range(y) | Interval.point(_before_first_answer(y, plan)) for y in plan.outputs]
    demands = [max(errors.values()) / _GATE_MARGIN]
    demands += (
        error(y) / max(problem.tolerance, problem.number.epsilon * span.magnitude)
        for y, span in zip(plan.outputs, spans, strict=True)
        if y.terms
    )
    T = next(length for length in count(3) if 4**length >= max(demands))

    epochs = Epochs(T, plan.stages, _period(plan))
    promises = []
    for y, span, slope, target in zip(plan.outputs, spans, slopes, problem.functions, strict=True):
        slack = Interval.symmetric(error(y) / 4**T)
        promises.append(Promise(span + slack, ErrorLaw.geometric(error(y), epochs), slope, target))
    return T, promises


def _before_first_answer(y: Affine, plan: Plan) -> Q:
    R = power_of_two_above(y.weight_sum)
    return y.bias - R * _Accumulator.of((y - y.bias) / R, plan).offset


def _period(plan: Plan) -> int:
    """The counters trade places at every stage, so an epoch has an even number of them."""
    return plan.stages + plan.stages % 2
