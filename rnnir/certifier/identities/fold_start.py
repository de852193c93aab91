"""Level 0 of the fold rule: run the first steps on each segment, and compare V with the target."""

from collections.abc import Sequence
from typing import NamedTuple

from rnnir.certifier.identities.fold_reach import Reach
from rnnir.certifier.identities.fold_state import Level, Roles, offset
from rnnir.certifier.identities.forms import UNIT, Symbol, Value, read
from rnnir.certifier.identities.rounding import Rounding
from rnnir.certifier.identities.runs import Run
from rnnir.certifier.identities.series import Series, chebyshev_of, constant, norm, times
from rnnir.certifier.identities.spans import Span, above, hull, magnitude
from rnnir.certifier.identities.system import System, add_to, minus, span_of_row
from rnnir.certifier.identities.work import Work
from rnnir.ir.rational import ONE, ZERO, Q, total


class _Pair(NamedTuple):
    """At level 0, z is within `error` of the polynomial `z`, which stays in [-1, 1]."""

    z: Series
    error: Q
    top: Q
    kappa: Q


def first_level(
    system: System,
    roundings: Sequence[Rounding],
    roles: Roles,
    segments: Sequence[tuple[Sequence[Span], Series]],
    work: Work,
) -> tuple[Level, list[Q]]:
    """Level 0, and for each box a bound on how far V lies from its polynomial there."""
    pairs, states, misses, points, radii = [], [], [], [], []
    for box, piece in segments:
        run = Run(system, roundings, box, work, squares=False)
        run.advance_to(roles.start - 2)
        pairs.append(pair := _pair(run, roundings, roles))
        run.step()
        states.append([neuron.span for neuron in run.neurons])
        u = [_coefficient(run, cell, k) for k, cell in enumerate(roles.cells)]
        work.spend(sum(3 * len(system.rows[cell]) for cell in roles.cells))
        misses.append(_miss(run, roles, pair, u, piece, work))
        ends, radius = _line_through(u)
        points += ends
        radii.append(radius)
    neurons = [hull(spans) for spans in zip(*states, strict=True)]
    reach = Reach.around(points, [max(column) for column in zip(*radii, strict=True)])
    top, kappa = max(pair.top for pair in pairs), max(pair.kappa for pair in pairs)
    return Level(0, neurons, reach, top, kappa, drift=ZERO, settled=None), misses


def _pair(run: Run, roundings: Sequence[Rounding], roles: Roles) -> _Pair:
    """If pos's exact sum is w, the next step makes pos - neg = w and pos + neg = |w|, within κ."""
    sources, rows = run.sources, run.system.rows
    box = [source.span for source in sources]
    mismatch = magnitude(span_of_row(minus(rows[roles.pos], rows[roles.neg], -ONE), box))
    kappa = above(roundings[roles.pos](box).error + roundings[roles.neg](box).error + mismatch)
    form, radius = read(rows[roles.pos], sources)
    Z, error = run.centres.centre(form), run.centres.distance(form) + radius + kappa
    size = max(norm(Z), ONE)
    return _Pair(add_to({}, 1 / size, Z), size - 1 + error, above(norm(Z) + error), kappa)


def _coefficient(run: Run, cell: int, k: int) -> Value:
    form, radius = read(run.system.rows[cell], run.sources)
    return Value.near(minus(form, {UNIT: offset(k, 0)}), radius)


def _miss(run: Run, roles: Roles, pair: _Pair, u: Sequence[Value], p: Series, work: Work) -> Q:
    """V is Σ gain·symbol, where the gains are polynomials. Next to a breakpoint one is a gate's."""
    variables = run.system.inputs
    gains: dict[Symbol, Series] = {}
    T = chebyshev_of(pair.z, len(u) - 1, variables, work)
    for scale, u_k, T_k in zip(roles.scales, u, T, strict=True):
        work.spend(3 * len(u_k.form) * len(T_k))
        for y, c in u_k.form.items():
            add_to(gains.setdefault(y, {}), scale * c, T_k)

    V = constant(roles.middle, variables)
    error = roles.steepness([magnitude(u_k.span) for u_k in u]) * pair.error
    error += total(abs(scale) * u_k.radius for scale, u_k in zip(roles.scales, u, strict=True))
    for y, gain in gains.items():
        add_to(V, ONE, times(gain, run.centres.centre({y: ONE}), work))
        error += norm(gain) * run.centres.deviation(y)
    return above(norm(minus(V, p)) + error)


def _line_through(u: Sequence[Value]) -> tuple[list[list[Q]], list[Q]]:
    """Two points, and a radius around the line between them that holds u.

    The line follows the symbol that moves u most. For a gate, its ends are the two pieces' series.
    """
    symbols = {y: None for u_k in u for y in u_k.form} or {UNIT: None}
    moves = ([u_k.form.get(y, ZERO) * (y.hi - y.lo) / 2 for u_k in u] for y in symbols)
    line = max(moves, key=lambda move: total(map(abs, move)))
    spans = [u_k.span for u_k in u]
    ends = [
        [(lo + hi) / 2 + sign * move for (lo, hi), move in zip(spans, line, strict=True)]
        for sign in (1, -1)
    ]
    return ends, [(hi - lo) / 2 - abs(move) for (lo, hi), move in zip(spans, line, strict=True)]
