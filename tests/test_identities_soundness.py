"""What the square rule and the fold rule assert holds in real runs, whatever the hint."""

import random
from dataclasses import replace

import numpy as np
import pytest
from identity_cases import SOURCES, Machine, RealRun, compiled, exact_sum, hard_point, system_of
from support import random_chebyshev, recur

import rnnir
from rnnir import paper
from rnnir.certifier.identities.centres import Centres
from rnnir.certifier.identities.fold_level import FoldRule
from rnnir.certifier.identities.fold_start import first_level
from rnnir.certifier.identities.fold_state import Roles, offset
from rnnir.certifier.identities.forms import Symbol
from rnnir.certifier.identities.proofs import least_errors, prove, prove_rate
from rnnir.certifier.identities.ranges import least_of, range_of
from rnnir.certifier.identities.rounding import Rounding, roundings_of
from rnnir.certifier.identities.runs import Run
from rnnir.certifier.identities.segments import segments_of
from rnnir.certifier.identities.series import series_of, shortened, times
from rnnir.certifier.identities.spans import above
from rnnir.certifier.identities.system import System
from rnnir.certifier.identities.work import NoProof, Work
from rnnir.constructions.fold_hint import hint
from rnnir.ir import Polynomial, Q
from rnnir.ir.number_types import FLOAT32, FLOAT64
from rnnir.ir.proof_hint import Coefficient, Hint
from rnnir.ir.targets.polynomial import parts_of

ARITHMETICS = pytest.mark.parametrize("number", [FLOAT32, FLOAT64, None], ids=str)
DELUDED = FLOAT32._replace(bits=42, precision=34)
"""float32 with a roundoff that is 1,024 times too small."""
UNIT = [(Q(-1), Q(1))]
X = Polynomial.variable("$0")


def target_of(net):
    return net.graph.contract.promises[0].target


def value_of(target, x):
    return target.value_at({f"${i}": v for i, v in enumerate(x)})


def chebyshev(k, z):
    last, now = z, Q(1)
    for _ in range(k):
        last, now = now, 2 * z * now - last
    return now


def series_at(series, xi):
    return sum(c * np.prod([*map(chebyshev, key, xi)]) for key, c in series.items())


def real_runs(system, box, steps, count, seed=0):
    generator = random.Random(seed)
    points = [hard_point(box, system.number, generator) for _ in range(count)]
    return [RealRun(system, x, steps, generator.random()) for x in points]


def check_square_rule(system, box, target, steps, runs):
    """Every form, radius and interval at every step, and now and then the error."""
    work = Work()
    series = [series_of(part, box, work) for part in parts_of(target)]
    run = Run(system, roundings_of(system, work), box, work, divides=len(series) > 1)
    error_of = run.quotient_error if len(series) > 1 else run.error
    for t in range(steps + 1):
        run.step()
        error = error_of(0, *series) if (steps - t) % 8 == 0 else None
        for real in runs:
            for h, (form, radius, (lo, hi)) in zip(real.sources[t + 1], run.neurons, strict=False):
                assert lo <= h <= hi and abs(h - real.value(form)) <= radius
            if error:
                assert error[0] <= real.outputs[t][0] - value_of(target, real.x) <= error[1]


def check_fold_rule(system, box, target, given, steps, runs):
    """The whole invariant at every level, each move of V, and each step's bound."""
    work, roles = Work(), Roles.of(given.foldings[0], system)
    segments = segments_of(box, [target], given.cuts, system.number, work)
    roundings = roundings_of(system, work)
    level, misses = first_level(system, roundings, roles, [(b, p) for b, (p,), _ in segments], work)
    rule, starts, moves = FoldRule(system, roundings, roles, work), {}, {}
    for t in range(roles.start, steps + 1):
        spans, (bound, after) = level.reach.spans(), rule.step(level)
        for real in runs:
            h, n = real.sources[t], level.n
            u = [exact_sum(system.rows[i], h) - offset(k, n) for k, i in enumerate(roles.cells)]
            pos, neg = h[roles.pos], h[roles.neg]
            assert all(lo <= v <= hi for v, (lo, hi) in zip(h, level.neurons, strict=False))
            assert all(lo <= v <= hi for v, (lo, hi) in zip(u, spans, strict=True))
            assert pos + neg <= level.top and min(pos, neg) <= level.kappa

            z, a = min(max((pos - neg) * 2**n, Q(-1)), Q(1)), np.multiply(roles.scales, u)
            V = roles.middle + sum(a_k * chebyshev(k, z) for k, a_k in enumerate(a))
            if not n:
                place = max(i for i, s in enumerate(segments) if s.box[0][0] <= real.x[0])
                assert abs(V - value_of(target, real.x)) <= misses[place]
            V_0, (V_before, drift_before) = starts.setdefault(real, V), moves.get(real, (V, 0))
            assert abs(V - V_before) <= level.drift - drift_before
            assert level.settled is None or abs(roles.middle + a[0] - V_0) <= level.settled
            assert abs(real.outputs[t][0] - V_0) <= bound
            moves[real] = V, level.drift
        level = after


@ARITHMETICS
@pytest.mark.parametrize("name", [name for name in SOURCES if not name.startswith("fold")])
def test_the_square_rule_holds_in_real_runs(name, number):
    net, system, box = compiled(name, number)
    steps = net.default_steps() + 5
    check_square_rule(system, box, target_of(net), steps, real_runs(system, box, steps, 3))


@ARITHMETICS
@pytest.mark.parametrize("name", ["fold", "fold of a spline", "fold with jumps"])
def test_the_fold_rule_holds_in_real_runs(name, number):
    net, system, box = compiled(name, number)
    steps, given = net.default_steps() + 3, hint(net.graph, number)
    runs = real_runs(system, box, steps, 6)
    gain = max(abs(w) for row in system.rows for w in row.values())
    unsure = [
        -1 / (2 * gain),
        -1 / (5 * gain),
    ]  # the gate of the first fold, or of the jump, is half open
    if name == "fold of a spline":
        unsure = [1, 1 - Q(2) ** -24, 2 + Q(2) ** -22]
    points = [Q((number or FLOAT64).rounded(x)) for x in unsure]
    runs += [RealRun(system, [x], steps, seed) for seed, x in enumerate(points)]
    check_fold_rule(system, box, target_of(net), given, steps, runs)


def with_gain(system, gain):
    """Every gate of a fold network with this gain, so that many folds are unsure."""
    rows = [{j: -gain if w < -(2**50) else w for j, w in row.items()} for row in system.rows]
    return replace(system, rows=rows)


@ARITHMETICS
@pytest.mark.parametrize("gain", [Q(16), Q(2**16)], ids=str)
def test_the_fold_rule_holds_where_folds_are_unsure(gain, number):
    net, system, box = compiled("fold", number)
    system = with_gain(system, gain)
    places = (Q(k, 8) + side / (3 * gain) for k in range(-4, 5, 2) for side in (-1, Q(1, 8)))
    runs = [RealRun(system, [Q(FLOAT32.rounded(x))], 16, 0) for x in places]
    check_fold_rule(system, box, target_of(net), hint(net.graph, number), 16, runs)


@pytest.mark.parametrize("name", ["staged", "fold"])
def test_the_control_with_too_small_a_roundoff_is_caught(name):
    net, system, box = compiled(name, FLOAT32)
    steps, deluded = net.default_steps(), replace(system, number=DELUDED)
    runs = real_runs(system, box, steps, 3)
    with pytest.raises(AssertionError):
        if name == "fold":
            check_fold_rule(deluded, box, target_of(net), hint(net.graph, FLOAT32), steps, runs)
        else:
            check_square_rule(deluded, box, target_of(net), steps, runs)


@pytest.mark.parametrize("scales", ["ordinary", "cancelling", "underflowing"])
def test_a_row_stays_within_its_rounding(scales):
    """Few terms, so that the bound is nearly reached."""
    generator, closest = random.Random(1), 0
    sizes = {"ordinary": [1], "cancelling": [1, 2**-24, 2**-26], "underflowing": [2**-100, 2**-20]}

    def draw(signs):
        kind = generator.choice([1, 1, 3, 1 + 2**-23, 1 + generator.random()])
        return Q(FLOAT32.rounded(kind * generator.choice(signs) * generator.choice(sizes[scales])))

    for _ in range(400):
        count = generator.randint(1, 4)
        row = {j: draw([1, -1, 2**20]) for j in range(count + generator.randrange(2))}
        values = [draw([1, 1, 1, 0]) for _ in range(count)] + [Q(1)]
        box = [(v * generator.choice([1, 1, 0]), v) for v in values[:-1]] + [(Q(1), Q(1))]
        rounded = Rounding(row, System([], [{}] * count, [], 0, FLOAT32), Work())(box)
        for _ in range(6):
            computed = Machine(FLOAT32, generator).sum(row, values)
            error = abs(computed - exact_sum(row, values))
            assert error <= rounded.error and rounded.span[0] <= computed <= rounded.span[1]
            closest = max(closest, error / (rounded.error or 1))
    assert closest > (0.01 if scales == "underflowing" else 0.9)


@ARITHMETICS
def test_the_square_rule_holds_for_random_networks(number):
    """With pairs of opposite rows, so that twins, links and roots all occur."""
    generator = random.Random(2)

    def row(sources):
        weights = [0, 0, 1, -1, 0.5, -0.5, -0.25, generator.uniform(-1, 1)]
        return {
            j: w for j in range(sources) if (w := Q(FLOAT32.rounded(generator.choice(weights))))
        }

    for seed in range(25):
        first, second = row(7), row(7)
        rows = [first, {j: -w for j, w in first.items()}, second, row(7), row(7)]
        system = System([], rows, [row(6)], 1, number)
        check_square_rule(system, UNIT, X, 4, real_runs(system, UNIT, 4, 6, seed))


@pytest.mark.parametrize("strategy", ["staged", "fold", "serial"])
def test_the_bound_stays_above_the_error_whichever_weight_is_changed(strategy):
    net = rnnir.compile(random_chebyshev(3), strategy=strategy, dtype="float32")
    steps, names = net.default_steps(), [neuron.name for neuron in net.graph.neurons]
    steps, given = (12, hint(net.graph, FLOAT32)) if strategy == "fold" else (steps, Hint())
    x = np.linspace(-1, 1, 129, dtype="float32")
    wanted, generator, telling = random_chebyshev(3)(x.astype(float)), random.Random(3), 0
    weights = net.to_dense()
    places = [(name, at) for name, w in weights.to_dict().items() for at in np.argwhere(w)]
    for name, at in places:
        array = getattr(weights, name).copy()
        array[tuple(at)] *= 1 + generator.choice([-1, 1]) * 2.0 ** -generator.choice([3, 7, 11])
        changed = replace(weights, **{name: array})
        system = System.of_arrays(changed.to_dict(), names, FLOAT32)
        try:
            bound = prove(system, UNIT, [target_of(net)], steps, given, Work(0.1)).everywhere
        except NoProof:
            continue
        *_, y = recur(changed, x, steps)
        error = abs(y[:, 0] - wanted).max()
        assert error <= bound, (name, at)
        telling += bound < 10 * error
    assert telling > len(places) / 5


def each_weight_changed(system, *factors):
    rows = [*system.rows, *system.outputs]
    for i, j, factor in ((i, j, f) for i, r in enumerate(rows) for j in r for f in factors):
        *updates, output = [*rows[:i], rows[i] | {j: rows[i][j] * Q(factor)}, *rows[i + 1 :]]
        yield replace(system, rows=updates, outputs=[output])


def exact_runs(system, steps, *points):
    return [RealRun(system, [Q(x)], steps, 0) for x in points]


def test_the_square_rule_charges_for_each_changed_weight():
    """With no rounding to hide behind, a link's or a twin's radius is all that covers it."""
    for system in each_weight_changed(System.of_graph(rnnir.compile("x^2").graph), 1.001, 0.999):
        check_square_rule(system, UNIT, X * X, 5, exact_runs(system, 5, -1, -0.5, 0, 0.3, 1))


def test_the_fold_rule_charges_for_each_changed_weight():
    given, points = hint(CUBE.graph, None), (-1, -0.51, 0, 0.9, 1)
    for system in each_weight_changed(System.of_graph(CUBE.graph), 1.001):
        check_fold_rule(system, UNIT, X * X * X, given, 4, exact_runs(system, 4, *points))


def test_the_distance_through_two_roots_is_reached():
    """((x + error)²)² is farthest from x⁴ where x and the error are both largest."""
    centres, most = Centres(UNIT, 100, Work()), Q(1, 64)
    form = {centres.inputs[0]: Q(1), Symbol((-most, most)): Q(1)}
    for power in (2, 4):
        centres.add_square(q := Symbol((Q(0), Q(2))), centres.root(form))
        form = {q: Q(1)}
        assert 1 <= centres.distance(form) / ((1 + most) ** power - 1) < 1.0001


def test_a_point_that_is_no_number_of_the_type_refutes_nothing():
    system = System([], [{2: Q(1)}], [{0: Q(1)}], 1, FLOAT32)
    with pytest.raises(NoProof, match="float32"):
        least_errors(system, [Q(0.1)], [(Q(0), Q(0))], 0, Work())


def test_a_malformed_graph_is_refused():
    """The output reads x itself, so that at step 0 it is 2x."""
    builder = rnnir.ir.Builder([rnnir.ir.Input("x")])
    (x,), (held,) = builder.inputs, builder.block("shifted", "hold", "x")
    held.update(x + 1)
    for take in (System.of_graph, rnnir.Network):
        with pytest.raises(rnnir.InputError, match="output 0 reads"):
            take(builder.finish([held - 1 + x]))


def test_a_term_that_is_0_can_scale_the_underflow_of_a_shared_sum():
    """2^110·(h + 2^-30·x) flushes to 0, so the output is 0 where the target is 1."""
    row, box = {0: Q(2**110), 3: Q(2**80)}, [(Q(0), Q(1, 2**120))]
    system = System([], [row, row], [{1: Q(2**40)}], 1, FLOAT32)
    assert [Q(0)] in (RealRun(system, [box[0][1]], 0, seed).outputs[0] for seed in range(50))
    target = Polynomial.combine([(Q(2**120), X)])
    assert prove(system, box, [target], 0, Hint(), Work()).everywhere >= 1


CUBE = rnnir.compile("x^3", strategy="fold")
FOLDING = hint(CUBE.graph, FLOAT64).foldings[0]


def cube_bound(folding, box=UNIT, system=None):
    system = system or system_of(CUBE, FLOAT64)
    return prove(system, box, [X * X * X], 10, Hint([], {0: folding}), Work()).everywhere


@pytest.mark.parametrize(
    "change",
    [
        {"start": 0},
        {"start": -20},
        {"start": 1.5},
        {"pos": -1},
        {"pos": FOLDING.neg},
        {"middle": float("nan")},
        {"coefficients": []},
        {"coefficients": [*FOLDING.coefficients, Coefficient(Q(1), "nobody")]},
    ],
    ids=lambda change: str(change)[:24],
)
def test_a_hint_that_does_not_fit_is_refused(change):
    with pytest.raises(NoProof, match="hint"):
        cube_bound(FOLDING._replace(**change))


def test_a_wrong_hint_only_loosens_the_bound():
    x, first, c = np.linspace(-1, 1, 1025), FOLDING.coefficients[0], FOLDING.coefficients[1:]
    error = abs(CUBE(x, 10) - x**3).max()
    assert error <= cube_bound(FOLDING) < 2 * error
    for change in (
        {"start": 2},
        {"start": 10},
        {"pos": FOLDING.neg, "neg": FOLDING.pos},
        {"middle": Q(1)},
        {"coefficients": [first]},
        {"coefficients": [first, *reversed(c)]},
        {"coefficients": [first, *(each._replace(scale=Q(0)) for each in c)]},
        {"coefficients": [first, *(each._replace(scale=-each.scale) for each in c)]},
        {"coefficients": [first, *(each._replace(copies=()) for each in c)]},
        {"coefficients": [first._replace(copies=[each.cell for each in c]), *c]},
    ):
        try:
            assert cube_bound(FOLDING._replace(**change)) >= error, change
        except NoProof:
            assert "pos" in change


def test_a_coefficient_with_a_tiny_scale_cannot_hide_a_neuron():
    """One more neuron holds 999, which the output gains. The hint scales it by 2^-1100."""
    graph = CUBE.graph
    builder = rnnir.ir.Builder(graph.inputs)
    (extra,) = builder.block("planted", "hold", "extra")
    extra.update(999)
    planted = builder.finish([extra])
    outputs = (graph.outputs[0] + planted.outputs[0],)
    net = rnnir.Network(replace(graph, blocks=graph.blocks + planted.blocks, outputs=outputs))
    more = [*FOLDING.coefficients, Coefficient(Q(1, 2**1100), "planted/extra")]
    assert cube_bound(FOLDING._replace(coefficients=more), UNIT, system_of(net, FLOAT64)) >= 999


def test_a_fold_network_is_not_proved_beyond_its_domain():
    error = abs(CUBE(1.5, 10, check_domain=False) - 1.5**3)
    assert cube_bound(FOLDING, [(Q(-1), Q(3, 2))]) >= error > 2
    # Nor is it taken for the polynomial that it would give if z were scaled, and not clamped.
    wide, scaled = [(Q(-2), Q(2))], Polynomial.combine([(Q(1, 8), X * X * X)])
    proof = prove(system_of(CUBE, FLOAT64), wide, [scaled], 10, Hint([], {0: FOLDING}), Work())
    assert proof.everywhere >= CUBE(1, 10) - 1 / 8


def test_the_fold_rule_charges_for_the_rounding_of_the_output():
    net = rnnir.compile("x^3 + 10000", strategy="fold", dtype="float32")
    system, given = system_of(net, FLOAT32), hint(net.graph, FLOAT32)
    check_fold_rule(system, UNIT, target_of(net), given, 20, real_runs(system, UNIT, 20, 4))


def test_the_fold_rule_follows_a_constant_term_that_creeps():
    """`sum` gains 1/1024 at every step, long after the other coefficients have faded."""
    system = System.of_graph(CUBE.graph)
    rows, at = list(system.rows), system.names.index(FOLDING.coefficients[0].cell)
    rows[at] = rows[at] | {system.one: Q(1, 1024)}
    system = replace(system, rows=rows)
    check_fold_rule(system, UNIT, X * X * X, hint(CUBE.graph, None), 20, exact_runs(system, 20, 1))


def test_the_hint_cannot_widen_what_is_left_out():
    """The target is wrong by 99 on a stretch that lies between the hint's cuts."""
    net = rnnir.compile(rnnir.Piecewise([-1, 0, 1], ["x^3", "1 + x"]))
    wrong = rnnir.compile(rnnir.Piecewise([-1, 0, "1/4", 1], ["x^3", "100 + x", "1 + x"]))
    given = hint(net.graph, FLOAT64)
    for cuts in ([Q(-1, 2), Q(1, 2)], [Q(-1, 2), *given.cuts, Q(1, 2)]):
        far = given._replace(cuts=cuts)
        proof = prove(system_of(net, FLOAT64), UNIT, [target_of(wrong)], 20, far, Work())
        assert proof.bound >= 99 and all(hi - lo < 1e-14 for lo, hi in proof.left_out)


def square_with(update, output):
    """The paper's squarer, and one more neuron that the output gains."""
    system = System.of_graph(paper.square(1).graph)
    index = {name.partition("/")[2]: i for i, name in enumerate(system.names)}
    index |= {"extra": (m := system.one), "1": m + 1}
    *rows, y = ({j + (j >= m): w for j, w in r.items()} for r in (*system.rows, *system.outputs))
    extra = dict(sorted((index[name], Q(w)) for name, w in update.items()))
    return replace(system, rows=[*rows, extra], outputs=[y | {m: Q(output)}])


@pytest.mark.parametrize(
    "update",
    [
        pytest.param({"extra": 1, "1": 1}, id="a counter"),
        pytest.param({"extra": 2, "threshold": 1}, id="growth"),
        pytest.param({"extra": 1, "threshold": -1, "1": "1e-9"}, id="a gate that opens late"),
        pytest.param({"extra": 1, "fold": -1, "threshold": "1.999"}, id="a small overshoot"),
    ],
)
def test_no_rate_is_proved_that_a_late_step_breaks(update):
    system = square_with(update, 1)
    runs = real_runs(system, UNIT, 40, 8)
    try:
        start, constant, ratio, residual = prove_rate(system, UNIT, [X * X], Work())
    except NoProof:
        return
    for real in runs:
        for t in range(start, 41):
            error = abs(real.outputs[t][0] - real.x[0] ** 2)
            assert error <= constant * ratio ** (t - start) + residual


def test_a_rate_holds_or_is_refused_whichever_weight_is_changed():
    proved = 0
    for changed in each_weight_changed(System.of_graph(paper.square(1).graph), 1.001, 0.999, 0.5):
        try:
            start, constant, ratio, residual = prove_rate(changed, UNIT, [X * X], Work())
        except NoProof:
            continue
        proved += 1
        for real in real_runs(changed, UNIT, 30, 6):
            errors = (abs(y - real.x[0] ** 2) for (y,) in real.outputs[start:])
            assert all(e <= constant * ratio**n + residual for n, e in enumerate(errors))
    assert proved >= 4


def random_series(generator, variables, degree, terms):
    keys = (tuple(generator.randint(0, degree) for _ in range(variables)) for _ in range(terms))
    return {key: Q(generator.uniform(-1, 1)) / 3 for key in keys}


@pytest.mark.parametrize("variables", [1, 2, 3])
def test_products_and_ranges_of_series(variables):
    generator, work = random.Random(4), Work()
    for degree in (0, 1, 2, 7):
        p, q = (random_series(generator, variables, degree, 6) for _ in range(2))
        product, (lo, hi), (short, lost) = times(p, q, work), range_of(p, work), shortened(p, 9)
        lo = max(lo, least_of(p, Q(1, 2**30), work)) if variables == 1 else lo
        for _ in range(40):
            xi = hard_point(UNIT * variables, None, generator)
            value = series_at(p, xi)
            assert series_at(product, xi) == value * series_at(q, xi)
            assert lo <= value <= hi and abs(series_at(short, xi) - value) <= lost


def test_a_range_reaches_a_peak_that_no_sample_meets():
    """The samples avoid the ends, where this series is largest."""
    lo, hi = range_of({(k,): Q(1, 8) for k in range(1, 9)} | {(9,): Q(-1, 1000)}, Work())
    assert Q(999, 1000) <= hi < 1.001 and lo > -0.4


def test_rounding_a_bound_never_lowers_it():
    generator = random.Random(5)
    for _ in range(300):
        value = Q(generator.randint(-(3**90), 3**90), 7) * Q(2) ** generator.randint(-5000, 500)
        assert value <= above(value) <= value + abs(value) / 2**58 + Q(1, 2**4096)
