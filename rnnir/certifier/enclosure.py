"""Enclose all that a network can return on a box of inputs, x = mid + half·ξ with |ξ| ≤ 1.

In every run, a source's value is c + s·ξ + z with |z| ≤ r, and lies in [low, high]. Each neuron's
deviation z obeys z = λ·Σ w·(its sources' z) + δ with |δ| ≤ d. The forward pass finds these numbers
and puts λ and d on a tape. The backward pass then adds up the δ with the signs that they really
have, which the radii r ignore. docs/certify.md derives each term, under the same names.

The functions here write the code, for LANES boxes at a time. `kernel` compiles it once.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from rnnir.certifier.model import EPSILON, FLOOR, ROOM
from rnnir.certifier.rows import FALLING, FIRST_NEURON, RISING, ROW, TERM
from rnnir.certifier.vectors import Fields, Routine, Value, greatest, layout, least, where

SOURCE = layout("c s r low high size grain", wholes="live")
"""`size` is |c| + |s| + r. `grain` is the lowest bit of a source that is the same in every run, and
0 for any other. A source that is not `live` is 0 in every lane, and its fields are stale."""

GRAIN_OF_ZERO = 2.0**600

ENTRY = layout("slope d r", wholes="neuron")
MARK = layout(wholes="entry")
PULL = layout("g")
RESULT = layout("c s r")
SETTINGS = layout(
    reals="roundoff ceiling readers", wholes="neurons outputs steps groups stride depth"
)
SIGNAL = layout(wholes="stop")


class _Sum(NamedTuple):
    """A row's computed sum is c + s·ξ + Σ w·z within e, where |Σ w·z| ≤ r, and is in [low, high].

    Where `exact` holds, it is c in every run.
    """

    c: Value
    s: Value
    r: Value
    e: Value
    low: Value
    high: Value
    exact: Value


@cache
def kernel() -> Callable[..., None]:
    """For each group of boxes, fill in one result for each output. Overflow gives r = ∞.

    `sources` and `pulls` hold two steps, and step t reads half t % 2. `pulses` has max(x, 0) and
    max(-x, 0) for each group. At every `stride`th step the neurons' radii come from a backward
    pass too, over `depth` steps.
    """
    code = Routine(
        settings=SETTINGS,
        signal=SIGNAL,
        rows=ROW,
        terms=TERM,
        pulses=SOURCE,
        sources=SOURCE,
        tape=ENTRY,
        marks=MARK,
        pulls=PULL,
        results=RESULT,
    )
    with code.loop(0, code.at("settings").groups) as group:
        _Run(code).write(group)
    return code.compiled()


class _Run:
    def __init__(self, code: Routine) -> None:
        self.code, self.settings = code, code.at("settings")
        self.width = self.settings.neurons + FIRST_NEURON
        self.state = code.variables(taped=0, overflow=0.0)

    def write(self, group: Value) -> None:
        code, settings = self.code, self.settings
        self._start(group)
        end = settings.steps + 1
        with code.loop(0, end) as t:
            tightening = ((t + 1) % settings.stride).equals(0)
            with code.loop(0, settings.neurons) as neuron:
                total = self._sum(neuron, t)
                self._activate(neuron, t, total, tightening)
            code.at("marks", t + 1).entry = self.state.taped
            for source in (RISING, FALLING):  # the pulse is over
                code.at("sources", source).live = 0
        with code.loop(0, settings.outputs) as output:
            row = settings.neurons + output
            total = self._sum(row, end)
            r = (least(total.r, self._backward(row, end, end)) + total.e) * ROOM
            result = code.at("results", group * settings.outputs + output)
            result.c, result.s = total.c, total.s
            result.r = where(self.state.overflow > 0.0, float("inf"), r)

    def _start(self, group: Value) -> None:
        with self.code.loop(FIRST_NEURON, self.width) as neuron:
            self.code.at("sources", neuron).live = 0
        for side, source in enumerate((RISING, FALLING)):
            given, pulse = self.code.at("pulses", 2 * group + side), self.code.at("sources", source)
            for name in ("c", "s", "r", "low", "high", "size", "grain", "live"):
                setattr(pulse, name, getattr(given, name))

    def _half(self, t: Value) -> Value:
        return (t & 1) * self.width

    def _sum(self, index: Value, t: Value) -> _Sum:
        code, row, u = self.code, self.code.at("rows", index), self.settings.roundoff
        code.return_if(code.at("signal").stop > 0)
        sums = code.variables(n=0.0, c=0.0, s=0.0, r=0.0, size=0.0, slack=0.0, grain=GRAIN_OF_ZERO)
        plus, minus = (code.variables(low=0.0, high=0.0) for _ in range(2))
        half = self._half(t)
        for side, *span in ((plus, row.first, row.negatives), (minus, row.negatives, row.end)):
            with code.loop(*span) as place:
                term = code.at("terms", place)
                source = code.at("sources", half + term.source)
                with code.when(source.live > 0):
                    _add_term(sums, side, term, source)

        n, c, s, r = sums.n, sums.c, sums.s, sums.r
        largest = greatest(plus.high, minus.high)  # no partial sum is larger
        network = u * (n - 1.0) * largest + sums.slack + row.flushed
        own = n * sums.size + 4.0 * (abs(c) + abs(s)) + (self.settings.readers + 8.0) * r
        e = (network + EPSILON * own) * ROOM

        relative = (n * u + (n + 6.0) * EPSILON) * ROOM  # what one term can gain or lose
        high = (plus.high - minus.low) + (relative * (plus.high + minus.low) + row.flushed)
        low = (plus.low - minus.high) - (relative * (plus.low + minus.high) + row.flushed)
        high = where(plus.high.equals(0.0), 0.0, high)

        exact = (u * largest < sums.grain) & (row.finest <= sums.grain)
        fits = sums.size + plus.high + minus.high <= self.settings.ceiling
        self.state.overflow = where(~fits, 1.0, self.state.overflow)
        return _Sum(c, s, r, e, low, high, exact)

    def _activate(self, neuron: Value, t: Value, total: _Sum, tightening: Value) -> None:
        """Write the neuron's next source, and put it on the tape unless it is a constant."""
        code, (c, s, r, e, low, high, exact) = self.code, total
        source = code.at("sources", self._half(t + 1) + FIRST_NEURON + neuron)
        constant = where(exact, greatest(c, 0.0), c.like(0.0))
        source.c = source.low = source.high = source.size = constant
        source.s = source.r = 0.0
        source.grain = where(constant.equals(0.0), GRAIN_OF_ZERO, constant.lowest_bit())
        source.live = where((constant > 0.0).any(), 1, t.like(0))

        with code.when((~exact & (high > 0.0)).any()):
            tight = code.variables(r=r)
            with code.when(tightening):
                tight.r = least(r, self._backward(neuron, t, self.settings.depth))
            spread = abs(s) + tight.r + e
            low, high = greatest(low, c - spread), least(high, c + spread)
            varying = ~exact & (high > 0.0)
            with code.when(varying.any()):
                tightened = total._replace(r=tight.r, low=low, high=greatest(high, FLOOR))
                form, slope, d = _relu(tightened)
                for name, value in form.items():
                    setattr(source, name, where(varying, value, getattr(source, name)))
                source.live = 1
                entry, zero = code.at("tape", self.state.taped), c.like(0.0)
                entry.slope, entry.d = where(varying, slope, zero), where(varying, d, zero)
                entry.r = source.r
                entry.neuron = neuron
                self.state.taped += 1

    def _backward(self, row: Value, t: Value, depth: Value) -> Value:
        """A bound on |Σ w·z| for this row of step t: Σ|g|·d, where g[t-1] = Wᵀ(λ[t]∘g[t]).

        At the earliest step that it visits, r stands in for d and for all that came before.
        """
        code, earliest = self.code, greatest(t - depth, 0)
        bound = code.variables(total=0.0)
        self._clear(t)
        self._pull(row, t, bound.total.like(1.0))
        with code.loop(0, t - earliest) as back:
            code.return_if(code.at("signal").stop > 0)
            step = t - back - 1
            self._clear(step)
            first, end = (code.at("marks", step + later).entry for later in (0, 1))
            with code.loop(first, end) as place:
                entry = code.at("tape", place)
                g = code.at("pulls", self._half(step + 1) + FIRST_NEURON + entry.neuron).g
                with code.when((~g.equals(0.0)).any()):
                    bound.total += abs(g) * where(step.equals(earliest), entry.r, entry.d)
                    self._pull(entry.neuron, step, g * entry.slope)
        return (bound.total + FLOOR) * ROOM

    def _clear(self, t: Value) -> None:
        with self.code.loop(self._half(t), self._half(t) + self.width) as source:
            self.code.at("pulls", source).g = 0.0

    def _pull(self, index: Value, t: Value, factor: Value) -> None:
        row, half = self.code.at("rows", index), self._half(t)
        with self.code.loop(row.first, row.end) as place:
            term = self.code.at("terms", place)
            self.code.at("pulls", half + term.source).g += term.weight * factor


def _add_term(sums: Fields, side: Fields, term: Fields, source: Fields) -> None:
    weight, most, high = term.weight, term.most, source.high
    sums.n = where(high > 0.0, sums.n + 1.0, sums.n)
    sums.c += weight * source.c
    sums.s += weight * source.s
    sums.r += most * source.r
    sums.size += most * source.size
    sums.slack += term.slack * high
    sums.grain = least(sums.grain, term.grain * source.grain)
    side.low += term.least * source.low
    side.high += most * high


def _relu(total: _Sum) -> tuple[dict[str, Value], Value, Value]:
    """A source's fields, λ and d. For any λ in [0, 1], relu(v) - λ·v lies in [0, 2μ]."""
    below, high = greatest(0.0 - total.low, 0.0), total.high
    slope = high / (high + below)
    mu = 0.5 * greatest(slope * below, (1.0 - slope) * high)
    c, s, low = slope * total.c + mu, slope * total.s, greatest(total.low, 0.0)
    d = (mu + slope * total.e + FLOOR) * ROOM
    r = least(slope * total.r + d, (greatest(high - c, c - low) + abs(s) + FLOOR) * ROOM)
    form = {"c": c, "s": s, "r": r, "low": low, "high": high, "size": abs(c) + abs(s) + r}
    return form | {"grain": c.like(0.0)}, slope, d
