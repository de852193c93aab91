"""The checker's enclosures hold every run, the worst ones too."""

import random
from dataclasses import replace

import numpy as np
import pytest
from certify_cases import shuffled_run
from support import random_chebyshev

import rnnir
from rnnir.backends.native.sharing import OCTAVES
from rnnir.certifier.boxes import PLAIN, Bounder, Effort, centred, cut
from rnnir.certifier.claim import Claim
from rnnir.certifier.model import HEADROOM
from rnnir.certifier.taylor import Expansion
from rnnir.certifier.workers import Workers
from rnnir.frontend import read_source
from rnnir.ir import Interval, Polynomial, Q
from rnnir.ir.number_types import FLOAT32, FLOAT64
from rnnir.ir.rational import UNIT

NUMBERS = pytest.mark.parametrize("number", [FLOAT32, FLOAT64], ids=str)
EFFORTS = (PLAIN, Effort(1, 2), Effort(3, 100))


def claim_of(arrays, number, steps, domain=UNIT):
    arrays = {name: np.array(array, number.name) for name, array in arrays.items()}
    return Claim(arrays, number, domain, steps, (Polynomial({}),) * len(arrays["b_o"]), Q(1))


def random_boxes(claim, count, generator):
    """Of all widths down to points, on both sides of 0."""
    x = np.array([generator.random() for _ in range(count)])
    widths = np.array([generator.choice([0, 10 ** -generator.uniform(0, 12)]) for _ in x])
    signs = np.array([[generator.choice([-1, 1])] for _ in x])
    return np.sort(claim.nearest(signs * np.stack([x, np.minimum(x + widths, 1)], axis=1)))


def closeness(claim, boxes, run, efforts=EFFORTS):
    """For a number of each box, each output's distance from its enclosure's centre, in radii."""
    generator, ratios = random.Random(0), []
    with Workers(1, 60) as workers:
        bounder = Bounder(claim, workers)
        enclosures = [bounder.outputs(boxes, effort) for effort in efforts]
    for k, (box, mid, half) in enumerate(zip(boxes, *centred(claim, boxes), strict=True)):
        x = float(claim.nearest(generator.choice([*box, generator.uniform(*box)])))
        xi = (Q(x) - Q(mid)) / Q(half) if half else 0
        for output, y in enumerate(run(x, generator)):
            for c, s, r in ([Q(part[k, output]) for part in parts] for parts in enclosures):
                ratios.append(float(abs(y - c - s * xi) / r))
    return np.array(ratios)


def in_any_order(claim, number=None):
    return lambda x, generator: shuffled_run(
        claim.arrays, x, claim.steps, number or claim.number, generator
    )


def compiled(strategy, number, degree=3):
    net = rnnir.compile(random_chebyshev(degree), strategy=strategy, dtype=number.name)
    return net, claim_of(net.to_dense().to_dict(), number, net.default_steps())


@NUMBERS
@pytest.mark.parametrize("strategy", ["staged", "paper", "subdivision", "serial", "fold"])
def test_every_summation_tree_stays_in_the_enclosure(strategy, number):
    _, claim = compiled(strategy, number)
    boxes = random_boxes(claim, 20, random.Random(1))
    assert closeness(claim, boxes, in_any_order(claim)).max() <= 1


def test_the_control_with_too_small_a_roundoff_is_caught():
    _, claim = compiled("staged", FLOAT32)
    boxes = random_boxes(claim, 20, random.Random(1))
    deluded = replace(claim, number=FLOAT64)
    assert (closeness(deluded, boxes, in_any_order(claim)) > 1).mean() > 0.25


def random_arrays(generator, scales):
    """Few neurons, so that bounds are nearly reached, with weights of every kind."""
    m = generator.randrange(1, 5)

    def weights(*shape):
        kinds = [0, 1, 0.5, 3, generator.random(), generator.random()]
        draw = generator.choice
        values = [draw(kinds) * draw([1, 1, -1]) * draw(scales) for _ in range(np.prod(shape))]
        return np.reshape(values, shape)

    shapes = {"A_h": (m, m), "A_x": (m, 1), "b_h": (m,), "A_o": (2, m), "b_o": (2,)}
    return {name: weights(*shape) for name, shape in shapes.items()}


@NUMBERS
@pytest.mark.parametrize("scales", ["ordinary", "cancelling", "subnormal"])
def test_random_networks_stay_in_the_enclosure(number, scales):
    generator, normal = random.Random(2), float(number.least_normal)
    choices = {
        "ordinary": [1],
        "cancelling": [1, 1, float(number.epsilon), 2**10],
        "subnormal": [1, 2**10, normal / 8, normal, normal**0.5],
    }
    ratios = []
    for _ in range(40):
        claim = claim_of(random_arrays(generator, choices[scales]), number, generator.randrange(5))
        ratios += [*closeness(claim, random_boxes(claim, 12, generator), in_any_order(claim))]
    assert 0.9 < max(ratios) <= 1


@NUMBERS
@pytest.mark.parametrize("backend", ["csr", "dense", "native"])
def test_the_real_backends_stay_in_the_enclosure(backend, number):
    net, claim = compiled("staged", number, degree=6)
    boxes = random_boxes(claim, 48, random.Random(3))
    assert closeness(claim, boxes, lambda x, _: [Q(float(net(x, backend=backend)))]).max() <= 1


@NUMBERS
def test_shared_sums_of_the_native_backend_stay_in_the_enclosure(number):
    generator, ratios = random.Random(6), []
    for _ in range(6):
        arrays = random_arrays(generator, [1])
        twin = generator.choice([1, -1]) * 2.0 ** generator.randrange(-4, 5)
        arrays["A_h"] = np.kron([[1, twin], [2, 2 * twin]], arrays["A_h"])
        arrays["A_o"] = np.kron([[1, twin]], arrays["A_o"])
        arrays["A_x"] = np.kron([[1], [2]], arrays["A_x"])
        arrays["b_h"] = np.kron([1, 0.3], arrays["b_h"])
        claim = claim_of(arrays, number, 2)
        net = rnnir.from_weights(**claim.arrays)

        def run(x, _, net=net):
            return map(Q, net(x, 2, backend="native").tolist())

        ratios += [*closeness(claim, random_boxes(claim, 32, generator), run)]
    assert 0.5 < max(ratios) <= 1


def test_the_native_backend_scales_shared_sums_no_further_than_the_model_allows():
    assert 2**OCTAVES <= HEADROOM


def one_row(values, weights, bias=0.0):
    """Constant neurons with these values, and an output that weighs them."""
    m = len(values)
    zeros = np.zeros((m, m))
    return {"A_h": zeros, "A_x": zeros[:, :1], "b_h": values, "A_o": [weights], "b_o": [bias]}


U = 2.0**-24


@pytest.mark.parametrize("octaves", [1, 32, 64])
def test_a_weight_that_may_share_the_product_of_a_subnormal_one_may_be_lost_with_it(octaves):
    """w·(a + 2^k·b) is 0 on a CPU that reads w as 0, although 2^k·w is a normal number."""
    claim = claim_of(one_row([0, 2**60], [2**-127, 2 ** (octaves - 127)]), FLOAT32, 0)
    assert closeness(claim, np.zeros((1, 2)), lambda *_: [Q(0)], [PLAIN]).max() <= 1


@pytest.mark.parametrize(
    ("arrays", "reached"),
    [
        pytest.param(one_row([1, U, U, U], [1, 1, 1, 1]), 0.99, id="every addition is a tie"),
        pytest.param(one_row([1 + 2**-12], [1 + 2**-12]), 0.99, id="a product is a tie"),
        pytest.param(one_row([2**24, 1], [1, 1]), 0.99, id="the first integer that is inexact"),
        pytest.param(one_row([2**24, 1, 2**24], [1, 1, -1]), 0.49, id="a small exact total"),
        pytest.param(one_row([2**60], [2**-130]), 0.99, id="a subnormal weight is read as 0"),
        pytest.param(one_row([2**-130], [2**60]), 0.1, id="a subnormal value is read as 0"),
    ],
)
def test_the_worst_cases_come_close_to_the_bound(arrays, reached):
    claim = claim_of(arrays, FLOAT32, 0)
    assert reached < closeness(claim, np.zeros((200, 2)), in_any_order(claim), [PLAIN]).max() <= 1


@pytest.mark.parametrize(
    ("values", "weights"),
    [([2**24, 1], [1, 1]), ([2**24, 1, 2**24], [1, 1, -1]), ([2**-100], [2**-30])],
)
def test_a_neuron_is_exact_only_if_every_order_gives_one_value(values, weights):
    m = len(values)
    A_h = np.zeros((m + 1, m + 1))
    A_h[m, :m] = weights
    arrays = one_row([*values, 0], [0] * m + [2**40]) | {"A_h": A_h}
    claim = claim_of(arrays, FLOAT32, 1)
    assert 0 < closeness(claim, np.zeros((50, 2)), in_any_order(claim)).max() <= 1


def one_neuron(values, weights, gate=None):
    """At step 2 the output is h = relu(Σ weight·value), or else relu(gate - h)."""
    m = len(values)
    arrays = one_row([*values, 0, gate or 0], [0] * m + [gate is None, gate is not None])
    A_h = np.zeros((m + 2, m + 2))
    A_h[m, :m], A_h[m + 1, m] = weights, -1
    return arrays | {"A_h": A_h}


@pytest.mark.parametrize(
    ("arrays", "number", "y"),
    [
        pytest.param(
            one_neuron([1 + 2 * U, U] * 2, [1, 1, -1, -1]), FLOAT32, U, id="rounding opens a gate"
        ),
        pytest.param(
            one_neuron([1, U, 1], [1, 1, -1], gate=U / 2), FLOAT32, U / 2, id="a lost term does"
        ),
        pytest.param(
            one_neuron([2**60], [2**-130], gate=2**-71), FLOAT32, 2**-71, id="a lost weight does"
        ),
        pytest.param(
            one_neuron([2**53, 1, 1, 2**53], [1, 1, 1, -1]), FLOAT64, 2, id="the checker loses both"
        ),
    ],
)
def test_a_value_that_only_some_runs_give_is_enclosed(arrays, number, y):
    claim, generator = claim_of(arrays, number, 2), random.Random(7)
    assert [Q(y)] in (in_any_order(claim)(0, generator) for _ in range(200))
    assert closeness(claim, np.zeros((1, 2)), lambda *_: [Q(y)]).max() <= 1


def test_a_row_may_be_flushed_with_a_smaller_one_whose_sum_it_shares():
    """2^-100 is a normal number, but the neuron may be 2^32 times one that is not."""
    arrays = one_neuron([2**-50], [2**-50]) | {"A_o": [[0, 2**40, 0]]}
    assert closeness(claim_of(arrays, FLOAT32, 2), np.zeros((1, 2)), lambda *_: [Q(0)]).max() <= 1


def test_a_subnormal_input_may_be_read_as_0_by_a_large_weight():
    claim = claim_of(one_row([0], [1]) | {"A_x": [[2**60]]}, FLOAT32, 0)
    assert closeness(claim, np.full((1, 2), 2.0**-130), lambda *_: [Q(0)]).max() <= 1


@pytest.mark.parametrize(
    ("arrays", "x"),
    [
        pytest.param(one_row([2**100], [2**-100]), 0, id="a neuron"),
        pytest.param(one_row([0], [1]) | {"A_x": [[2**-100]]}, 2**100, id="the input"),
    ],
)
def test_a_source_that_a_shared_sum_could_scale_to_overflow_gives_no_bound(arrays, x):
    claim = claim_of(arrays, FLOAT32, 0, Interval(Q(0), Q(2**100)))
    claim.prepare(lambda: None)
    with Workers(1, 60) as workers:
        assert Bounder(claim, workers).bounds(np.full((1, 2), float(x)), PLAIN) == [np.inf]


@pytest.mark.parametrize("target", ["x", "(x - 1/2)^2", "(x - 1/2)^3", "(x - 1/2)^6", "1e-330"])
def test_the_errors_of_a_box_hold_the_true_ones(target):
    """The output is 0. A box's midpoint says nothing of a power of x - 1/2."""
    claim = claim_of(one_row([0], [0]), FLOAT64, 0, Interval(Q(0), Q(1)))
    claim = replace(claim, targets=tuple(read_source(target).polynomials))
    claim.prepare(lambda: None)
    with Workers(1, 60) as workers:
        lower, upper = Bounder(claim, workers).errors(claim.segments, PLAIN).ravel()
    assert lower <= abs(claim.exact_value(0, 0.5))
    assert upper >= abs(claim.exact_value(0, 1.0))
    (value,), (error,) = claim.expansions[0][0].at(np.ones(1))
    assert abs(claim.exact_value(0, 1.0) - Q(value)) <= Q(error)


def test_half_a_box_reaches_an_end_whose_distance_rounds_down():
    box = np.array([[11 * 2.0**-56, 1]])
    (mid,), (half,) = centred(claim_of(one_row([], []), FLOAT64, 0), box)
    assert all(abs(Q(end) - Q(mid)) <= Q(half) for end in box[0])


@pytest.mark.parametrize("domain", [(-1, 1), (0.1, 0.7), (1000, 1000.001), (-3e-200, -1e-200)])
@pytest.mark.parametrize("degree", [0, 1, 2, 7, 40])
def test_the_polynomial_stays_in_its_enclosure(degree, domain):
    (p,) = read_source(np.polynomial.Chebyshev(random_chebyshev(degree).coef, domain)).polynomials
    expansion, generator = Expansion(p, *domain, lambda: None), np.random.default_rng(4)
    first = np.array([*domain, *generator.uniform(*domain, 30)])
    widths = (domain[1] - first) * 10 ** -generator.uniform(0, 16, len(first))
    boxes = np.stack([first, np.minimum(first + widths, domain[1])], axis=1)
    mid, half = centred(claim_of(one_row([], []), FLOAT64, 0), boxes)
    for x in boxes.T:
        for row in zip(x, mid, half, *expansion.on(mid, half), *expansion.at(x), strict=True):
            point, centre, reach, c, s, r, value, error = map(Q, row)
            exact = p.value_at(dict.fromkeys(p.variables, point))
            assert abs(exact - c - (s * (point - centre) / reach if reach else 0)) <= r
            assert abs(exact - value) <= error


@pytest.mark.parametrize("start", [0.0, 2.0**-126, 1 - 20 * U, -1 - 40 * U])
def test_cutting_loses_no_number_and_ends_at_points(start):
    numbers = [np.float32(start)]
    for _ in range(99):
        numbers.append(np.nextafter(numbers[-1], np.float32(9)))
    claim = claim_of(one_row([], []), FLOAT32, 0)
    boxes, generator = np.array([[numbers[0], numbers[-1]]], float), np.random.default_rng(5)
    for _ in range(12):
        boxes = cut(claim, boxes, generator.integers(2, 17, len(boxes)))
    assert boxes[:, 0].tolist() == boxes[:, 1].tolist() == numbers


@NUMBERS
@pytest.mark.parametrize("ends", [("1/10", "7/10"), ("-1/3", "1/3"), ("-1e400", "1e-400")])
def test_the_segments_are_exactly_the_numbers_of_the_domain(number, ends):
    domain = Interval(*map(Q, ends))
    claim = claim_of(one_row([], []), number, 0, domain)
    first, last = claim.ends
    before, after = float(claim.neighbour(first, -np.inf)), float(claim.neighbour(last, np.inf))
    assert first in domain and last in domain
    assert (before < domain.lo or before == -np.inf) and after > domain.hi
    assert (claim.neighbour(claim.segments[:-1, 1], np.inf) == claim.segments[1:, 0]).all()
    assert all(a >= 0 or b < 0 for a, b in claim.segments)
