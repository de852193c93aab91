"""The square rule: one step of a symbolic run.

A ReLU of unknown sign is a *kink*: relu(v) = (v + a)/2, with the new symbols a = |v| and q = v².
Where the next kink is v' = c·a + d, squaring gives a = (q' - c²·q - d²)/(2cd). Such a *link*
removes a from the other rows. Along a squarer the middle q then cancel, and the first one is a
polynomial in the inputs. Every choice here, such as what counts as small, can only loosen a bound.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rnnir.certifier.identities.centres import Centres
from rnnir.certifier.identities.divisors import Divisors
from rnnir.certifier.identities.forms import (
    NOTHING,
    UNIT,
    Form,
    Meaning,
    Symbol,
    Value,
    cost_of_reading,
    read,
    span_of,
)
from rnnir.certifier.identities.rounding import Rounded, Rounding
from rnnir.certifier.identities.spans import Span, magnitude, overlap, widened
from rnnir.certifier.identities.system import System, add_to, direction, minus, span_of_row
from rnnir.certifier.identities.work import NoProof, Work
from rnnir.ir.rational import ONE, ZERO, Q

SMALL, HALF = Q(1, 256), Q(1, 2)
_MOST_LOOSE_KINKS = 160
"""A root that reads more kinks than this, which no link has removed, ends the run."""


class Kink(NamedTuple):
    """A row's exact sum is the form `v`, with a = |v| and q = v²."""

    row: int
    v: Form
    a: Symbol
    q: Symbol


@dataclass(frozen=True, eq=False)
class Context:
    """What all steps of a run share."""

    system: System
    roundings: Sequence[Rounding]
    centres: Centres
    kinks: dict[Symbol, Kink] | None
    """By their a. None turns the rule off: each undecided neuron is then a symbol of its own."""
    work: Work
    divisors: Divisors | None = None
    """Given where the target is a quotient: a squarer may then divide."""


@dataclass(slots=True)
class _Sum:
    """What is known of a row's exact sum."""

    form: Form
    radius: Q
    lo: Q
    hi: Q
    rounded: Rounded

    def narrow(self, span: Span, radius: Q = ZERO) -> None:
        self.lo, self.hi = overlap((self.lo, self.hi), widened(span, radius))

    @property
    def is_open(self) -> bool:
        return self.lo < 0 < self.hi


class Step:
    """Making one takes the step: `neurons` then holds what is known of each neuron.

    links: the kinks that are links, by row.
    passed: the rows whose exact sum is never negative.
    chained: the neurons that follow a kink. An error in them needs no symbol, as none can cancel.
    roots: how many kinks are no links.
    """

    def __init__(self, context: Context, t: int, sources: Sequence[Value], chained: set[int]):
        self._context, self._t, self._sources = context, t, list(sources)
        self._system, self._work = context.system, context.work
        self._box = [source.span for source in sources]
        self._sums: dict[int, _Sum] = {}
        self._kinks: dict[object, list[tuple[Q, Kink]]] = {}
        self.neurons = [NOTHING] * len(self._system.rows)
        self.links: dict[int, Kink] = {}
        self.passed: set[int] = set()
        self.chained: set[int] = set()
        self.roots = 0

        live = self._settle_constants()
        self._name_shared_errors(live, chained)
        for i, rounded in live.items():
            row = self._system.rows[i]
            self._work.spend(cost_of_reading(row, self._sources))
            self._sums[i] = v = _Sum(*read(row, self._sources), *rounded.exact, rounded)
            v.narrow(span_of(v.form), v.radius)
        self._link()
        for i in list(self._sums):
            self._decide(i)

    def _settle_constants(self) -> dict[int, Rounded]:
        """Intervals alone settle the rows that are shut or constant. Returns the others."""
        live = {}
        for i, rounding in enumerate(self._context.roundings):
            lo, hi = (rounded := rounding(self._box)).span
            if 0 < lo == hi:
                self.neurons[i] = Value({UNIT: lo}, ZERO, (lo, hi)).shortened()
                self.passed.add(i)
            elif hi > 0:
                live[i] = rounded
        return live

    def _name_shared_errors(self, live: dict[int, Rounded], chained: set[int]) -> None:
        """A radius that two rows read becomes a symbol, so that it can cancel."""
        for j, readers in Counter(j for i in live for j in self._system.rows[i]).items():
            form, radius, span = source = self._sources[j]
            if readers > 1 and radius and j not in chained and not source.is_fixed:
                error = Symbol((-radius, radius), Meaning("neuron", self._t - 1, j, form))
                self._sources[j] = Value(form | {error: ONE}, ZERO, span)

    def _link(self) -> None:
        """Make the links, and put each one's identity for its a in all other rows."""
        identities: dict[Symbol, tuple[Form, Q]] = {}
        kinks = self._context.kinks or {}
        for i, v in list(self._sums.items()):
            if not v.is_open or self._finish_twin(i) or -v.lo <= SMALL * v.hi:
                continue
            if not (earlier := [y for y in v.form if y in kinks and y not in identities]):
                continue
            a = max(earlier, key=lambda y: abs(v.form[y]) * y.hi)
            if divided := self._link_by_divisor(i, kinks[a]):
                identities[a] = divided
                continue
            c, d = v.form[a], v.form.get(UNIT, ZERO)
            nu = magnitude(span_of(minus(v.form, {a: c, UNIT: d}))) + v.radius  # v = c·a + d ± nu
            if not d or nu > abs(d) / 8 or nu > SMALL * abs(c) * a.hi:
                continue
            symbol = Symbol((v.lo, v.hi), Meaning("sum", self._t, i))
            self.links[i] = new = self._kink(i, {symbol: ONE}, symbol.size)
            self._write_rows_in(new, self._system.parallel.get(i, {}))
            k = 1 / (2 * c * d)
            identity = {new.q: k, kinks[a].q: -c * c * k, UNIT: -d * d * k}
            identities[a] = identity, abs(k) * nu * (2 * new.a.hi + nu)
        for v in self._sums.values():
            for a in [y for y in v.form if y in identities]:
                c, (identity, radius) = v.form.pop(a), identities[a]
                add_to(v.form, c, identity)
                v.radius += abs(c) * radius

    def _link_by_divisor(self, i: int, earlier: Kink) -> tuple[Form, Q] | None:
        """The identity for the earlier kink's a, if row i goes on with a squarer that divides."""
        divisors, v = self._context.divisors, self._sums[i]
        if not divisors or earlier.row not in (i, *self._system.parallel.get(i, ())):
            return None
        meaning = Meaning("sum", self._t, i)
        if not (link := divisors.link(earlier.a, earlier.v, v.form, v.radius, meaning)):
            return None
        v.narrow((-link.kink.size, link.kink.size))
        symbol = Symbol((v.lo, v.hi), meaning)
        self.links[i] = new = self._kink(i, {symbol: ONE}, symbol.size)
        divisors.add(link.kink, symbol, new.a)
        self._write_rows_in(new, dict.fromkeys(self._companions(i), ONE))
        return link.identity, link.radius

    def _companions(self, i: int) -> list[int]:
        """The rows that feed row i, and are row i without its thresholds, as in a reciprocal."""
        rows, driven = self._system.rows, self._system.driven
        if not self._context.divisors:
            return []
        self._work.spend(2 * len(rows[i]))
        return [
            k
            for k in rows[i]
            if k != i and k < len(rows) and i in rows[k]
            if all(rows[i].get(j) == w for j, w in rows[k].items() if j in driven)
        ]

    def _write_rows_in(self, link: Kink, multiples: Mapping[int, Q]) -> None:
        """A row that is c times the link's, but for its clocks, stays linear in the link's sum."""
        rows = self._system.rows
        for i, c in multiples.items():
            if (v := self._sums.get(i)) and not self._twin_of(i):
                v.form, v.radius = read(minus(rows[i], rows[link.row], c), self._sources)
                add_to(v.form, c, link.v)
                self.chained.add(i)

    def _decide(self, i: int) -> None:
        """A row that is no link passes, is shut, nearly does either, or is a root."""
        v, centres, divisors = self._sums[i], self._context.centres, self._context.divisors
        v.narrow(span_of(v.form), v.radius)
        starts_squarer = False
        if v.is_open:
            if self._finish_twin(i):
                return
            starts_squarer = self._has_opposite(i) or bool(self._companions(i))  # however one-sided
            v.narrow(centres.span(v.form), v.radius)
            if v.is_open and divisors and divisors.knows(v.form):
                v.narrow((divisors.least(v.form), v.hi), v.radius)
            overshoots = 64 * (v.radius + v.rounded.error) < -v.lo <= SMALL * v.hi
            if overshoots and self._system.inputs == 1 and not starts_squarer:
                v.narrow(centres.span(v.form, sharp=True), v.radius)

        noise = number.least_normal * 2**64 if (number := self._system.number) else ZERO
        if v.lo >= 0:
            self.passed.add(i)
        if v.lo >= 0 or (-v.lo <= SMALL * v.hi and not starts_squarer):
            self._finish(i, *Value(v.form, v.radius, (v.lo, v.hi)).rectified()[:2])
        elif self._context.kinks is None:
            neuron = Symbol(v.rounded.neuron((v.lo, v.hi)), Meaning("neuron", self._t, i))
            self._sums.pop(i)
            self.neurons[i] = Value.near({neuron: ONE}) if neuron.hi else NOTHING
        elif v.hi <= max(noise, 0 if starts_squarer else SMALL * -v.lo) or not self._moving_part(i):
            self._finish(i, *Value.within(ZERO, max(v.hi, ZERO))[:2])
        else:
            self._root(i)

    def _root(self, i: int) -> None:
        v, form = self._sums[i], self._sums[i].form
        if len(form.keys() & (self._context.kinks or {}).keys()) > _MOST_LOOSE_KINKS:
            raise NoProof("its ReLUs follow neither the square rule nor the fold rule")
        if v.radius:
            form = form | {Symbol((-v.radius, v.radius), Meaning("sum", self._t, i, form)): ONE}
        root = self._context.centres.root(form)
        v.narrow(root.span)
        self._context.centres.add_square(self._kink(i, form, magnitude((v.lo, v.hi))).q, root)
        self.roots += 1

    def _kink(self, i: int, form: Form, size: Q) -> Kink:
        """Row i's exact sum equals the form, and is at most this large."""
        assert self._context.kinks is not None
        self._work.spend(40)
        a = Symbol((ZERO, size), Meaning("|sum|", self._t, i))
        q = Symbol((ZERO, size * size), Meaning("sum²", self._t, i))
        self._context.kinks[a] = kink = Kink(i, form, a, q)
        if moving := self._moving_part(i):
            key, lead = direction(moving)
            self._kinks.setdefault(key, []).append((lead, kink))
        self.chained.add(i)
        self._finish(i, add_to({a: HALF}, HALF, form), ZERO)
        return kink

    def _twin_of(self, i: int) -> tuple[Kink, Q, Q] | None:
        """If row i is c times a row with a kink, but for a small gap: that kink, c and the gap."""
        if not self._kinks or not (moving := self._moving_part(i)):
            return None
        (key, lead), rows = direction(moving), self._system.rows
        for other_lead, kink in self._kinks.get(key, ()):
            c = lead / other_lead
            self._work.spend(3 * len(rows[i]))
            gap = magnitude(span_of_row(minus(rows[i], rows[kink.row], c), self._box))
            if gap <= SMALL * abs(c) * kink.a.hi:
                return kink, c, gap
        return None

    def _finish_twin(self, i: int) -> bool:
        """relu(c·v) = (c·v + |c|·a)/2, so a twin needs no symbols of its own."""
        if not (twin := self._twin_of(i)):
            return False
        kink, c, gap = twin
        self._sums[i].narrow((-abs(c) * kink.a.hi, abs(c) * kink.a.hi), gap)
        self.chained.add(i)
        self._finish(i, add_to({kink.a: abs(c) / 2}, c / 2, kink.v), gap)
        return True

    def _has_opposite(self, i: int) -> bool:
        if self._context.kinks is None or not self._moving_part(i):
            return False
        return any(c < 0 and k in self._sums for k, c in self._system.parallel.get(i, {}).items())

    def _moving_part(self, i: int) -> dict[int, Q]:
        self._work.spend(len(row := self._system.rows[i]))
        return {j: w for j, w in row.items() if not self._sources[j].is_fixed}

    def _finish(self, i: int, form: Form, radius: Q) -> None:
        """The exact sum's ReLU is within the radius of the form. Rounding adds its error."""
        v = self._sums.pop(i)
        self._work.spend(15 + 3 * len(form))
        if (span := v.rounded.neuron((v.lo, v.hi)))[1] > 0:
            self.neurons[i] = Value(form, radius + v.rounded.error, span).shortened()
