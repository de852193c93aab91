"""From one level of the fold rule to the next, in each of three cases.

    plus      neg = 0
    minus     neg ≥ θ, which is meant to shut the gated rows
    unsure    0 < neg < θ, so that z is about 0, and z' about -1

A sure fold should give z' = 2|z| - 1, and the coefficients of the same polynomial in z'. Whatever
the weights do beyond that is added to the drift.
"""

from collections.abc import Sequence
from typing import NamedTuple

from rnnir.certifier.identities.fold_reach import MINUS, PLUS, UNSURE, Map, reals
from rnnir.certifier.identities.fold_state import Level, Roles, offset
from rnnir.certifier.identities.forms import (
    NOTHING,
    UNIT,
    Form,
    Symbol,
    Value,
    cost_of_reading,
    read,
    size_of,
)
from rnnir.certifier.identities.rounding import Rounded, Rounding
from rnnir.certifier.identities.series import chebyshev_of
from rnnir.certifier.identities.spans import Span, above, hull, magnitude, outward, rectified
from rnnir.certifier.identities.system import Box, Row, System, add_to, minus, span_of_row
from rnnir.certifier.identities.work import Work
from rnnir.ir.rational import ONE, ZERO, Q, total

HALF = Q(1, 2)


class FoldRule:
    """What all levels share, for a system of one output."""

    def __init__(
        self, system: System, roundings: Sequence[Rounding], roles: Roles, work: Work
    ) -> None:
        self.system, self.roundings, self.roles, self.work = system, roundings, roles, work
        self.output = Rounding(system.outputs[0], system, work)
        rows = system.rows
        self.rests = {i: minus(rows[i], rows[roles.cells[k]]) for i, k in roles.holders.items()}
        """What a holder's row has beyond its cell's."""
        self.halved = chebyshev_of({(0,): HALF, (1,): HALF}, len(roles.cells) - 1, 1, work)
        """The series of each T_j((1 + z)/2)."""

    def step(self, level: Level) -> tuple[Q, Level]:
        """How far the output of this level's step lies from V at level 0, and the next level."""
        return _Fold(self, level).result()


class _Case(NamedTuple):
    """After the step, in one case: all sources, and the next u, in the symbols of this level."""

    sources: list[Value]
    u: list[Value]


class _Fold:
    def __init__(self, rule: FoldRule, level: Level) -> None:
        self.rule, self.level, self.roles, self.system = rule, level, rule.roles, rule.system
        self.r = r = Q(1, 2**level.n)
        self.u = [Symbol(span) for span in level.reach.spans()]
        self.wobbles: dict[Symbol, int] = {}

        plus = self._box((ZERO, level.top), (ZERO, ZERO))
        self.sums = {PLUS: self._round(plus)}
        weights = {i: self.system.rows[i][self.roles.neg] for i in self.roles.gated}
        shutting = (max(self.sums[PLUS][i].span[1], ZERO) / -w for i, w in weights.items())
        theta, nearly_0 = above(max(shutting) * Q(17, 16)), (ZERO, level.kappa)
        self.boxes = {
            PLUS: plus,
            MINUS: self._box(nearly_0, (theta, max(level.top, theta))),
            UNSURE: self._box(nearly_0, (ZERO, theta)),
        }
        self.sums |= {case: self._round(self.boxes[case]) for case in (MINUS, UNSURE)}

        self.E = above(self._departure(self.roles.pos, ONE) + self._departure(self.roles.neg, -ONE))
        self.top = above(max(level.top - r / 2, r / 2) + self.E)
        self.delta = above(min((self.E + 2 * level.kappa) / r, Q(2)))
        """In a sure case, sign·z is (1 + z')/2 to within δ."""
        self.zeta = max(theta, level.kappa) / r
        """In the unsure case, |z| ≤ ζ and 1 + z' ≤ 2·(ζ + δ)."""

    def result(self) -> tuple[Q, Level]:
        level, scales = self.level, self.roles.scales
        cases = {case: self._follow(case) for case in self.boxes}
        moves = [self._sure_move(sign, cases[sign].u) for sign in (PLUS, MINUS)]
        moves.append(self._unsure_move(cases[UNSURE].u))

        sizes = (abs(scale) * u_k.size for scale, u_k in zip(scales[1:], self.u[1:], strict=True))
        settled = level.drift + total(sizes)
        settled = settled if level.settled is None else min(settled, level.settled)
        bound = settled + max(self._output_from_a0(case.sources) for case in cases.values())
        creep = max(_gap(case.u[0], {self.u[0]: ONE}) for case in cases.values()) * abs(scales[0])

        maps = {case: self._map(after.u) for case, after in cases.items()}
        states = ([x.span for x in case.sources[: self.system.one]] for case in cases.values())
        return above(bound), Level(
            n=level.n + 1,
            neurons=[hull(spans) for spans in zip(*states, strict=True)],
            reach=level.reach.after(maps, self.zeta, self.delta, self.rule.work),
            top=self.top,
            kappa=self.E,
            drift=above(level.drift + max(moves)),
            settled=above(settled + creep),
        )

    def _box(self, pos: Span, neg: Span) -> Box:
        box = self.system.box(self.level.neurons)
        box[self.roles.pos], box[self.roles.neg] = pos, neg
        return box

    def _round(self, box: Box) -> list[Rounded]:
        return [rounding(box) for rounding in self.rule.roundings]

    def _departure(self, i: int, sign: Q) -> Q:
        """How far the computed sum of row i lies from sign·(pos + neg - r/2), in any case."""
        ideal = {self.roles.pos: ONE, self.roles.neg: ONE, self.system.one: -self.r / 2}
        anywhere = self._box((ZERO, self.level.top), (ZERO, self.level.top))
        exact = magnitude(span_of_row(minus(self.system.rows[i], ideal, sign), anywhere))
        return exact + max(sums[i].error for sums in self.sums.values())

    def _follow(self, case: int) -> _Case:
        roles, box, sums = self.roles, self.boxes[case], self.sums[case]
        keep = Symbol(rectified(sums[roles.keep].exact))
        sources = []
        for i, rounded in enumerate(sums):
            if i in (roles.pos, roles.neg):
                sources.append(Value.within(ZERO, self.top))
            elif rounded.span[1] <= 0:
                sources.append(NOTHING)
            elif case == UNSURE and i == roles.keep:
                sources.append(_computed(Value.near({keep: ONE}), rounded))
            elif i not in roles.holders:
                sources.append(Value.within(*rounded.neuron(rounded.exact)))
            elif case == UNSURE and i in roles.gated:
                sources.append(_computed(self._half_open(i, keep, box), rounded))
            else:
                sources.append(
                    _computed(self._sum(i, self.rule.rests[i], box).rectified(), rounded)
                )
        sources += [Value.within(ONE, ONE), *[NOTHING] * self.system.inputs]

        u = []
        for k, cell in enumerate(roles.cells):
            self.rule.work.spend(cost_of_reading(row := self.system.rows[cell], sources))
            form, radius = read(row, sources)
            u.append(Value.near(minus(form, {UNIT: offset(k, self.level.n + 1)}), radius))
        self.rule.work.spend(20 * len(sources))
        return _Case(sources, u)

    def _sum(self, i: int, rest: Row, box: Box) -> Value:
        """The exact sum of holder i's cell, and of the rest."""
        k, (lo, hi) = self.roles.holders[i], span_of_row(rest, box)
        constant = offset(k, self.level.n) + (lo + hi) / 2
        return Value.near(add_to({self.u[k]: ONE}, constant, {UNIT: ONE}), (hi - lo) / 2)

    def _half_open(self, i: int, keep: Symbol, box: Box) -> Value:
        """A row that exceeds keep's by v has the ReLU keep + λ·v, for some λ in [0, 1].

        With v = u_k + small, that is keep + u_k/2 + wobble/2 ± |small|, where |wobble| ≤ |u_k|.
        """
        k, rest = (
            self.roles.holders[i],
            minus(self.rule.rests[i], self.system.rows[self.roles.keep]),
        )
        v, u_k = self._sum(i, rest, box), self.u[k]
        self.wobbles[wobble := Symbol((-u_k.size, u_k.size))] = k
        form = {keep: ONE, u_k: HALF, wobble: HALF}
        return Value(form, _gap(v, {u_k: ONE}), (ZERO, keep.hi + max(v.span[1], ZERO)))

    def _sure_move(self, sign: int, after: Sequence[Value]) -> Q:
        """V = Σ a_j·sign^j·T_j(sign·z), and T_j((1 + z')/2) is a known series in z'."""
        scales = self.roles.scales
        misses = [add_to({}, scale, u_k.form) for scale, u_k in zip(scales, after, strict=True)]
        for j, (scale, u_j, series) in enumerate(
            zip(scales, self.u, self.rule.halved, strict=True)
        ):
            for (k,), c in series.items():
                add_to(misses[k], -c, {u_j: sign**j * scale})
        self.rule.work.spend(2 * len(scales) ** 2)
        return total(map(size_of, misses)) + self._radius(after) + self.delta * self._steepness

    def _unsure_move(self, after: Sequence[Value]) -> Q:
        """V is about Σ a_k·T_k(0), and V' about Σ a'_k·T_k(-1)."""
        miss: Form = {}
        for k, (scale, old, new) in enumerate(zip(self.roles.scales, self.u, after, strict=True)):
            add_to(miss, (-1) ** k * scale, new.form)
            add_to(miss, -scale, {old: Q((1, 0, -1, 0)[k % 4])})
        self.rule.work.spend(3 * len(after) ** 2 // 2)
        return size_of(miss) + self._radius(after) + self._off_centre + self._off_end(after)

    @property
    def _off_centre(self) -> Q:
        """How far V lies from its value at 0. For |z| ≤ ½, |T_k'| is below 2k as well as k²."""
        terms = enumerate(zip(self.roles.scales, self.u, strict=True))
        slope = total(k * min(k, 2) * abs(scale) * u_k.size for k, (scale, u_k) in terms)
        return self.zeta * (slope if self.zeta <= HALF else self._steepness)

    def _off_end(self, after: Sequence[Value]) -> Q:
        """How far V' lies from its value at -1. There the slopes ±k² cancel, and |T_k"| ≤ k⁴/3."""
        slope: Form = {}
        radius, bend, reach = ZERO, ZERO, 2 * (self.zeta + self.delta)
        for k, (scale, u_k) in enumerate(zip(self.roles.scales, after, strict=True)):
            add_to(slope, (-1) ** k * k**2 * scale, u_k.form)
            radius += k**2 * abs(scale) * u_k.radius
            bend += k**4 * abs(scale) * magnitude(u_k.span) / 3
        steepness = self.roles.steepness([magnitude(u_k.span) for u_k in after])
        return reach * min(steepness, size_of(slope) + radius + reach * bend / 2)

    @property
    def _steepness(self) -> Q:
        return self.roles.steepness([u_k.size for u_k in self.u])

    def _radius(self, after: Sequence[Value]) -> Q:
        return total(abs(s) * u_k.radius for s, u_k in zip(self.roles.scales, after, strict=True))

    def _output_from_a0(self, sources: Sequence[Value]) -> Q:
        """How far the computed output lies from middle + a_0."""
        output = Value.near(*read(self.rule.output.row, sources))
        error = self.rule.output([source.span for source in sources]).error
        return _gap(output, {UNIT: self.roles.middle, self.u[0]: self.roles.scales[0]}) + error

    def _map(self, after: Sequence[Value]) -> Map:
        """The same forms in floats. The symbol for `keep` cancels, or else joins the radius."""
        known = {*self.u, *self.wobbles, UNIT}
        others = ({y: c for y, c in u_k.form.items() if y not in known} for u_k in after)
        self.rule.work.spend(50 + len(after) * len(known))
        return Map(
            matrix=reals([[u_k.form.get(y, ZERO) for y in self.u] for u_k in after]),
            shift=reals([u_k.form.get(UNIT, ZERO) for u_k in after]),
            radius=reals([u_k.radius + size_of(f) for u_k, f in zip(after, others, strict=True)]),
            wobble=reals([[u_k.form.get(y, ZERO) for y in self.wobbles] for u_k in after]),
            wobbling=list(self.wobbles.values()),
        )


def _computed(exact: Value, rounded: Rounded) -> Value:
    """A neuron, from the ReLU of its exact sum."""
    lo, hi = rectified(rounded.span)
    least, most = exact.span
    span = outward(max(lo, least - rounded.error), min(hi, most + rounded.error))
    return Value(exact.form, above(exact.radius + rounded.error), span)


def _gap(value: Value, form: Form) -> Q:
    """The farthest that a value lies from a form."""
    return size_of(minus(value.form, form)) + value.radius
