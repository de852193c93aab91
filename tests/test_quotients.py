"""Rational functions, against exact fractions and a plain recurrence."""

import itertools
import random
from fractions import Fraction as F

import numpy as np
import pytest
from flint import fmpq_mpoly_ctx
from support import assert_bound_holds, grid, recur

import rnnir
from rnnir import InputError, paper
from rnnir.certifier.taylor import expanded
from rnnir.ir import Interval, Polynomial
from rnnir.ir.rational import UNIT
from rnnir.ir.targets.extremes import one_signed_range

XY = {"x": (-1, 1), "y": (1, 2)}
TABLE = [  # the text, the domain, the function, the neurons, and the error over the largest output
    ("1/x", (1, 1000), lambda x: 1 / x, 5, 2e-14),
    ("1/x", ("1e-6", 1), lambda x: 1 / x, 5, 2e-14),
    ("(2x + 1)/(x + 3)", (-1, 1), lambda x: (2 * x + 1) / (x + 3), 5, 2e-14),
    ("x/y", XY, lambda x, y: x / y, 7, 5e-14),
    ("1/(1 + 25x^2)", (-1, 1), lambda x: 1 / (1 + 25 * x**2), 20, 2e-14 * 26),
    ("x/(1 + x^2)", (-3, 3), lambda x: x / (1 + x**2), 24, 2e-14 * 10),
    ("x^4/(1/16 + x^4)", (0, 2), lambda x: x**4 / (F(1, 16) + x**4), 31, 2e-14 * 257),
    ("x(27 + x^2)/(27 + 9x^2)", (-3, 3), lambda x: x * (27 + x**2) / (27 + 9 * x**2), 34, 8e-14),
]
TYPED = [  # on [-1, 1] in each variable
    ("(x + y + z)^8", "xyz", lambda x, y, z: (x + y + z) ** 8, 30),
    ("(x^2 + y^2)^4", "xy", lambda x, y: (x**2 + y**2) ** 4, 30),
    ("(xy + 1)^6", "xy", lambda x, y: (x * y + 1) ** 6, 36),
    ("(1 - x)^2 + 100(y - x^2)^2", "xy", lambda x, y: (1 - x) ** 2 + 100 * (y - x**2) ** 2, 21),
    (
        "(x^2 + y^2 + z^2 + 3)^2 - 16(x^2 + y^2)",
        "xyz",
        lambda x, y, z: (x**2 + y**2 + z**2 + 3) ** 2 - 16 * (x**2 + y**2),
        27,
    ),
    ("(x^2 + x - 1)^16", "x", lambda x: (x**2 + x - 1) ** 16, 36),
]
TABLE += [(text, dict.fromkeys(names, (-1, 1)), f, size, 1e-13) for text, names, f, size in TYPED]
each_row = pytest.mark.parametrize(
    ("text", "domain", "f", "neurons", "error"), TABLE, ids=[row[0] for row in TABLE]
)


def points(net, count=60):
    """Every corner, and seeded points inside."""
    sides = [side.floats for side in net.graph.domain]
    inside = np.random.default_rng(0).uniform(*np.transpose(sides), (count, len(sides)))
    if len(sides) == 1:
        inside = np.vstack([inside, grid(*sides[0], 21)[:, None]])
    return np.vstack([[*itertools.product(*sides)], inside])


def exactly(f, x):
    return np.array([float(f(*map(F, row))) for row in x])


def shuffled_run(weights, x, steps):
    """Yield the outputs, with each row's terms, its bias among them, summed in a random order."""
    generator, inputs = np.random.default_rng(1), x.shape[1]
    rows = np.block(
        [
            [weights.A_h, weights.A_x, weights.b_h[:, None]],
            [weights.A_o, np.zeros((len(weights.b_o), inputs)), weights.b_o[:, None]],
        ]
    )
    order = np.argsort(generator.random(rows.shape) + (rows == 0), axis=1)
    order = order[:, : (rows != 0).sum(axis=1).max()]
    terms, size = np.take_along_axis(rows, order, axis=1), len(weights.b_h)
    state = np.vstack([np.zeros((size, len(x))), x.T, np.ones((1, len(x)))])
    for t in range(steps + 2):
        sums = np.cumsum(terms[:, :, None] * state[order], axis=1)[:, -1]
        if t:
            yield sums[size:].T
        state[:size], state[size:-1] = np.maximum(sums[:size], 0), 0


def worst(outputs, wanted, first):
    errors = [np.abs(y[:, 0] - wanted).max() for t, y in enumerate(outputs) if t >= first]
    return max(errors) / np.abs(wanted).max()


@each_row
def test_size_and_error_up_to_step_2500(text, domain, f, neurons, error):
    net = rnnir.compile(text, domain)
    assert net.hidden_size <= neurons
    x, first = points(net, 30), net.default_steps()
    wanted = exactly(f, x)
    assert worst(recur(net.to_csr(), x, 2500), wanted, first) <= error
    assert worst(shuffled_run(net.to_dense(), x, 2500), wanted, first) <= 4 * error


@pytest.mark.parametrize("backend", ["csr", "dense", "native"])
@pytest.mark.parametrize("row", [1, 3, 5])
def test_every_backend(row, backend):
    text, domain, f, _, error = TABLE[row]
    net = rnnir.compile(text, domain)
    x = points(net)
    wanted, given = exactly(f, x), x if x.shape[1] > 1 else x[:, 0]
    for steps in (net.default_steps(), 2500):
        found = net(given, steps=steps, backend=backend)
        assert np.abs(found - wanted).max() <= error * np.abs(wanted).max()


def exact_points(net):
    shares = [(F(0), F(1), F(0)), (F(1), F(1), F(1)), (F(3, 7), F(1, 5), F(8, 9))]
    sides = [(F(str(side.lo)), F(str(side.hi))) for side in net.graph.domain]
    rows = [[lo + (hi - lo) * s for (lo, hi), s in zip(sides, row, strict=False)] for row in shares]
    return rows if len(sides) > 1 else [row[0] for row in rows]


def holds_exactly(net, f, steps):
    def wanted(x):
        return f(*x) if isinstance(x, list) else f(x)

    return assert_bound_holds(net, wanted, exact_points(net), steps)


@each_row
def test_the_bound_holds_at_every_step(text, domain, f, neurons, error):
    net = rnnir.compile(text, domain)
    if "/" in text:
        assert holds_exactly(net, f, net.steps_for("1e-60")) <= 1e-60
    else:
        holds_exactly(net, f, net.default_steps() + 5)


def random_expression(generator, names, depth):
    """Text that Python reads too, once its numbers are fractions. No denominator has a zero."""
    if not depth:
        return f"({generator.randint(1, 3)}*{generator.choice(names)} + {generator.randint(-2, 2)})"
    a, b = (random_expression(generator, names, generator.randrange(depth)) for _ in range(2))
    shapes = ["{a} - {b}", "{a}*{b}", "{a}**3", "{a}**2 + {b}", "{a}/({b}**2 + 2)"]
    shapes += ["3/(-1 - {a}**2) + {b}", "{a}*(x + 3)**-2", "{a}/(x - 4)"]
    return "(" + generator.choice(shapes).format(a=a, b=b) + ")"


@pytest.mark.parametrize("seed", range(16))
def test_random_expressions(seed):
    generator = random.Random(seed)
    domain = {"x": (-1, 2), "y": ("1/3", 1)} if seed % 2 else {"x": (-2, 1)}
    texts = [random_expression(generator, [*domain], 2) for _ in range(1 + (seed % 4 == 0))]
    net = rnnir.compile(texts, domain)

    def f(*x):
        return [eval(text, dict(zip(domain, x, strict=True))) for text in texts]

    holds_exactly(net, f, net.default_steps() + 3)
    x = points(net, 10)
    wanted = np.array([f(*map(F, row)) for row in x], float)
    found = net(x if len(domain) > 1 else x[:, 0]).reshape(wanted.shape)
    assert np.abs(found - wanted).max() <= 1e-10 * np.abs(wanted).max()


def test_a_domain_far_from_zero_does_not_drift():
    net = rnnir.compile("(x - 100.1)/y", {"x": (99, 101), "y": (1, 2)})
    *_, early = recur(net.to_csr(), points(net), 100)
    *_, late = recur(net.to_csr(), points(net), 2500)
    assert np.array_equal(early, late)


@pytest.mark.parametrize(
    ("text", "neurons", "value"),
    [
        ("x^-1", 5, F(2, 3)),
        ("x⁻¹", 5, F(2, 3)),
        (r"\frac{3}{x}", 5, 2),
        ("-1/(1 - 2x)", 5, F(1, 2)),
        ("1/x + 1/(x + 1)", 9, F(16, 15)),
        ("1/x + x", 6, F(13, 6)),
        ("x^-2", 20, F(4, 9)),
        ("1/(1 + 1/x)", 5, F(3, 5)),
        ("(x^2 - 9/4)/(x - 3/2)", 1, 3),
        ("1/(1/x) + 1/x - x^-1", 1, F(3, 2)),
        ("(x - 3/2)/(x^2 - 9/4)", 5, F(1, 3)),
    ],
)
def test_ways_to_type_a_quotient(text, neurons, value):
    net = rnnir.compile(text, (1, 2))
    assert net.hidden_size <= neurons
    assert net(1.5) == pytest.approx(float(value), abs=1e-13)
    assert rnnir.compile(str(net.polynomial), (1, 2))(1.5) == pytest.approx(float(value))
    assert rnnir.compile(net.polynomial, (1, 2))(1.5) == pytest.approx(float(value))


def test_sympy_keeps_its_brackets_and_its_divisions():
    x, y = pytest.importorskip("sympy").symbols("x y")
    assert rnnir.compile((x**2 + y**2) ** 4, {"x": (-1, 1), "y": (-1, 1)}).hidden_size == 30
    net = rnnir.compile(x / y, XY)
    assert (net.hidden_size, net([0.5, 1.25])) == (7, pytest.approx(0.4))


@pytest.mark.parametrize("text", ["1/2x", "1/x y", "1/x(x + 1)", "1/(x + 2)(x + 3)", "1/xy"])
def test_an_ambiguous_division_is_refused(text):
    with pytest.raises(InputError, match="ambiguous"):
        rnnir.compile(text, {"x": (1, 2), "y": (1, 2)})


@pytest.mark.parametrize(
    ("text", "domain", "message"),
    [
        ("1/x", (-1, 2), "is zero at x = 0:"),
        ("1/x", (0, 1), "is zero at x = 0:"),
        ("1/(t^2 - 2)", (0, 2), "is zero near t = 1.4142136:"),
        ("1/(3x - 1)^2", (0, 1), "is zero at x = 1/3:"),
        ("1/(x^2 - 2)^2", (0, 2), "is zero near x = 1.4142136:"),
        ("1/((x - 0.3)(x - 0.3000001))", (0, 1), "is zero at x = 0.3"),
        ("x/y", {"x": (1, 2), "y": (-1, 2)}, "is zero at y = 0:"),
        ("1/((3x - 1)^2 + y^2)", {"x": (0, 1), "y": (-1, 2)}, "is zero at x = 1/3, y = 0:"),
        ("1/((x^2 - 2)^2 + y^2)", {"x": (0, 2), "y": (-1, 2)}, "cannot be proved.*x = 1.414"),
        ("1/((x - 2y)^2 - 9)", {"x": (0, 1), "y": (-1, 0)}, "is zero at x = 1, y = -1:"),
        ("1/(x - x)", (1, 2), "divides by zero"),
        ("x^-5000", (1, 2), "past the limit"),
        (rnnir.Piecewise([1, 2, 3], ["x", "1/x"]), None, "piece 2.*polynomial"),
    ],
)
def test_refusals_name_the_place(text, domain, message):
    with pytest.raises(InputError, match=message):
        rnnir.compile(text, domain)


@pytest.mark.parametrize(
    ("text", "f"),
    [
        ("1/((16x^5 - 20x^3 + 5x - 0.3)^2 + 1e-7)", lambda x: 16 * x**5 - 20 * x**3 + 5 * x),
        ("1/((x - 0.3)^2 + 1e-7)", lambda x: x),
    ],
)
def test_the_sampled_floor_finds_a_narrow_peak(text, f):
    net, x = rnnir.compile(text), np.linspace(-1, 1, 200_001)
    x = x[np.argsort(abs(f(x) - 0.3))[:100]]
    wanted = exactly(lambda x: 1 / ((f(x) - F(3, 10)) ** 2 + F(1, 10**7)), x[:, None])
    assert np.abs(net(x) - wanted).max() <= 1.5 * net.rounding_floor() < 1e-6 * wanted.max()


def test_the_sampled_floor_finds_a_narrow_peak_in_a_composition():
    x = 0.3 + np.linspace(-4e-4, 4e-4, 101)
    peak = exactly(lambda x: 1 / ((x - F(3, 10)) ** 2 + F(1, 10**7)), x[:, None])
    for outer, domain, inner, wanted in [
        ("1/x", ("1e-7", 2), "(x - 0.3)^2 + 1e-7", peak),
        ("x^2", (0, 2), "1e-7/((x - 0.3)^2 + 1e-7)", (peak / 1e7) ** 2),
    ]:
        net = paper.compose(rnnir.compile(outer, domain), rnnir.compile(inner))
        assert np.abs(net(x) - wanted).max() <= 2 * net.rounding_floor() < 1e-6 * wanted.max()


@pytest.mark.parametrize("text", ["1/(1 + (x - 2*y + z)**2)", "1/(-1 - 10000*(y - x)**2)"])
def test_a_sign_is_proved_along_a_linear_form(text):
    net = rnnir.compile(text, dict.fromkeys("xyz", (-5, 5)))
    holds_exactly(net, eval(f"lambda x, y, z: {text}"), net.default_steps() + 1)


def test_a_sign_is_proved_by_factors():
    p = Polynomial.from_flint(-((fmpq_mpoly_ctx.get(("x", 1)).gen(0) + 2) ** 200), "x")
    assert one_signed_range(p, {"x": UNIT}, "p") == Interval.of((-(3**200), -1))


def test_pieces_beside_a_quotient_are_refused():
    with pytest.raises(InputError, match="both pieces and a quotient"):
        rnnir.compile(["1/x", rnnir.Piecewise([1, 1.5, 2], ["x", "x^2"])], (1, 2))


@pytest.mark.parametrize("row", [0, 4])
def test_quantizes(row):
    text, domain, f, *_ = TABLE[row]
    small = rnnir.quantize(text, domain, bits=8)
    lo, hi = domain
    x = lo + (hi - lo) * np.arange(256) / 256
    error = np.abs(small(x) - f(x)).max() / float(small.last_place)
    assert error == pytest.approx(small.error) and error < 1


def test_only_staged_takes_a_quotient():
    with pytest.raises(InputError, match="takes no quotient: use the staged strategy"):
        rnnir.compile("1/x", (1, 2), strategy="fold")
    comparison = rnnir.compare("1/x", (1, 2))
    sizes = {e["strategy"]: e["hidden_size"] for e in comparison.to_dict()["strategies"]}
    assert (sizes["staged"], sizes["serial"], comparison.lower_bound) == (5, None, None)
    assert rnnir.compile("1/x", (1, 2), strategy="smallest").hidden_size == 5


def test_smallest_folds_one_linear_form_however_it_is_typed():
    domain = dict.fromkeys("xyz", (-1, 1))
    expanded = str(rnnir.compile("(x + y + z)^8", domain).polynomial)
    for text in ("(x + y + z)^8", expanded):
        net = rnnir.compile(text, domain, strategy="smallest")
        x = points(net)
        assert (net.hidden_size, net.strategy) == (19, "fold")
        wanted = exactly(TYPED[0][2], x)
        assert worst(recur(net.to_csr(), x, 2500), wanted, net.default_steps()) <= 1e-13


@pytest.mark.parametrize("strategy", ["staged", "fold", "serial", "subdivision", "paper"])
@pytest.mark.parametrize("degree", [1, 3])
def test_every_strategy_takes_one_linear_form(strategy, degree):
    domain = {"w": (0, 1), "x": (0, 1), "y": (-1, 2)}
    net = rnnir.compile(f"(2x - y/3)^{degree} + 6x - y", domain, strategy=strategy)
    error = holds_exactly(net, lambda w, x, y: (2 * x - y / 3) ** degree + 6 * x - y, 140)
    assert error < 1e-10
    assert rnnir.audit(net).holds


def test_two_linear_forms_need_no_brackets():
    domain = dict.fromkeys("wxyz", (-1, 1))
    expanded = str(rnnir.compile("(w + x)^4 + (y - z)^3", domain).polynomial)
    net = rnnir.compile(expanded, domain)
    assert net.hidden_size == rnnir.compile("x^4 + y^3", dict.fromkeys("xy", (-2, 2))).hidden_size
    assert net([0.5, 0.25, -1, 0.5]) == pytest.approx(0.75**4 - 1.5**3, abs=1e-12)


@pytest.mark.parametrize(
    "text",
    ["(x^4 + 1000)^4 - (x^4 + 999)^4 - 4e9", "(x + 1)^9 - (x - 1)^9", "(x + 2)(x + 3)(x + 4)"],
)
def test_brackets_never_cost_neurons_or_digits(text):
    typed = rnnir.compile(text)
    plain = rnnir.compile(typed.polynomial)
    assert typed.hidden_size <= plain.hidden_size
    assert typed.rounding_floor() <= 2 * plain.rounding_floor()


@pytest.mark.parametrize(
    ("text", "names", "neurons"),
    [("(x + y)^3 + (y + z)^3", "xyz", 34), ("(x+y)^2 (x-y)^2", "xy", 44)],
)
def test_a_few_neurons_are_not_bought_with_rounding(text, names, neurons):
    """The plans with 32 and 26 neurons err 1.6 and 2 times as much as the expanded ones."""
    assert rnnir.compile(text, dict.fromkeys(names, (1, 3))).hidden_size == neurons


@pytest.mark.parametrize(("text", "neurons"), [("(3*x - y)**3", 24), ("1/(1 + (3*x - y)**2)", 22)])
def test_a_linear_form_keeps_its_digits_far_from_zero(text, neurons):
    net = rnnir.compile(text, {"x": (10**6, 10**6 + 1), "y": (3 * 10**6 + 1, 3 * 10**6 + 2)})
    assert net.hidden_size <= neurons
    x, f = points(net), eval(f"lambda x, y: {text}")
    assert np.abs(net(x) - exactly(f, x)).max() < 1e-13
    holds_exactly(net, f, net.default_steps() + 3)


@pytest.mark.parametrize("row", [0, 3, 5])
def test_saves_audits_and_reports(row, tmp_path):
    net = rnnir.compile(*TABLE[row][:2])
    net.save(tmp_path / "q.rnnir")
    assert rnnir.load(tmp_path / "q.rnnir").graph == net.graph
    audit = rnnir.audit(net)
    assert audit.holds
    assert audit.checked_to_step >= net.default_steps()
    assert (audit.bounds, audit.lower_bound, audit.degree) == ((), None, None)


def test_the_audit_finds_a_wrong_denominator():
    text = str(rnnir.compile("1/(1 + 25x^2)").graph)
    assert "25*$0^2" in text
    wrong = rnnir.Network(rnnir.ir.parse(text.replace("25*$0^2", "26*$0^2")))
    assert not rnnir.audit(wrong).holds


def test_composes():
    reciprocal, bump = rnnir.compile("1/x", (1, 2)), rnnir.compile("1 + x^2")
    assert paper.compose(reciprocal, bump)(0.5) == pytest.approx(0.8, abs=1e-12)
    square = rnnir.compile("x^2", (0, 1))
    assert paper.compose(square, rnnir.compile("1/(1 + x^2)"))(0.5) == pytest.approx(0.64)


@pytest.mark.parametrize("row", range(8))
def test_the_identities_prove_a_quotient(row):
    text, domain, f, *_ = TABLE[row]
    net = rnnir.compile(text, domain)
    result, height = rnnir.certify(net), np.abs(exactly(f, points(net))).max()
    assert (result.verdict, result.method) == ("proved", "identities")
    assert net.rounding_floor() / 2 < result.bound < 1e-10 * height


def test_the_identities_prove_no_other_quotient():
    net = rnnir.compile("x/y", XY)
    assert rnnir.certify(net, target="x/(y + 1e-7)").bound >= 0.99e-7
    assert rnnir.certify(net, 1e-8, target="x/(y + 1e-7)").verdict == "refuted"


def test_the_boxes_prove_a_quotient_that_is_squared_again():
    result = rnnir.certify(rnnir.compile("(x + 2)^-4"), 1e-6)
    assert (result.verdict, result.method) == ("proved", "boxes")


@pytest.mark.parametrize("row", [1, 2, 5, 6])
def test_the_boxes_enclose_a_quotient(row):
    text, domain, f, *_ = TABLE[row]
    net, generator = rnnir.compile(text, domain), np.random.default_rng(row)
    lo, hi = net.domain
    half = (hi - lo) * 10 ** generator.uniform(-12, -1, 200)
    mid = generator.uniform(lo + half, hi - half)
    c, s, r = expanded(net.polynomial, lo, hi, lambda: None).on(mid, half)
    assert np.median(r) < 1e-9 * np.median(abs(c))
    for box in np.transpose([mid, half, c, s, r])[np.isfinite(r)]:
        mid, half, c, s, r = map(F, box)
        assert all(abs(f(mid + half * xi) - c - s * xi) <= r for xi in (-1, 0, F(1, 3), 1))


def test_certifies():
    net = rnnir.compile("1/x", (1, 2))
    assert rnnir.certify(net, 1e-8).verdict == "proved"
    assert rnnir.certify(net, 1e-8, target="1/(x + 1e-6)").verdict == "refuted"
    assert rnnir.certify(rnnir.compile("x/(1 + x^2)", (-3, 3)), 1e-6).verdict == "proved"
    with pytest.raises(InputError, match=r"is zero at x = 1\.5"):
        rnnir.certify(net, 1e-8, target="1/(x - 1.5)")


def test_approximate_takes_the_quotient_where_it_is_smaller_and_meets_the_tolerance():
    net = rnnir.approximate("1/x", (1, 1000), 1e-12, strategy="smallest")
    assert (net.hidden_size, net.fit_error) == (5, 0)
    x = grid(1, 1000)
    assert np.abs(net(x) - 1 / x).max() <= 1e-12
    assert rnnir.approximate("1/(100 + x^2)", (-1, 1), 1e-4, strategy="smallest").hidden_size < 5
    rounded = rnnir.approximate("1/(x + pi)", tol=1e-12, strategy="smallest")
    assert rounded.hidden_size == 5
    assert 0 < rounded.fit_error < 1e-39
    with pytest.raises(InputError, match="cannot approximate"):
        rnnir.approximate("1/x", (1, 2), 1e-18, strategy="smallest")
