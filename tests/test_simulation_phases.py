"""The code for a run's phases gives the general kernel's bits, whatever the sample suggested."""

import re

import numpy as np
import pytest
from simulation_cases import weights_from

import rnnir
from rnnir.backends.native.cpu import Cpu, host
from rnnir.backends.native.engine import NativeEngine
from rnnir.backends.native.kernel import KernelSource
from rnnir.backends.native.phase_engine import PhaseEngine
from rnnir.backends.native.phase_kernel import PhaseSource
from rnnir.backends.native.phases import Sample, find_phases
from rnnir.backends.run.costs import Costs
from rnnir.backends.run.simulator import Simulator

SERIES = np.polynomial.Chebyshev(np.random.default_rng(16).uniform(-1, 1, 17) / 8)
STAGES, STAGE_STEPS = 4, 12
UNIT = np.array([[-1.0, 1.0]])


class WideCpu(Cpu):
    """The tiles and register counts of AVX-512. LLVM splits its vectors to fit this CPU."""

    registers, vector_bytes = 32, 64


CPUS = host(), WideCpu(host().triple, host().cpu, host().features), Cpu(host().triple)


def final(engine, x, steps, outputs=1):
    y = np.empty((len(x), outputs), x.dtype)
    assert sum(engine.final(x, steps, y)) == steps + 1
    return y


@pytest.fixture
def general_runs(monkeypatch):
    """The inputs that reach the general kernel. Any job repays its phases meanwhile."""
    seen, original = [], NativeEngine.final

    def recording(self, x, steps, y):
        seen.extend(x[:, 0].tolist())
        return original(self, x, steps, y)

    monkeypatch.setattr(NativeEngine, "final", recording)
    monkeypatch.setattr(Costs, "building_phases", lambda self, steps: 0)
    return seen


def gated_weights(seed, dtype):
    """Two inputs and outputs. Each stage opens the gates of a few neurons, and sums collect them.

    The weights round, some rows and columns repeat, and some sums are long enough for panels.
    """
    random = np.random.default_rng(seed)
    width, sums = random.integers(1, 13), random.integers(1, 7)
    time, keeps = 0, [1, 2]
    ramps = 3 + np.arange(2 * STAGES).reshape(STAGES, 2)
    gated = ramps.max() + 1 + np.arange(STAGES * width).reshape(STAGES, width)
    totals = gated.max() + 1 + np.arange(sums)
    size = totals.max() + 1
    A_h, A_x, b_h = np.zeros((size, size)), np.zeros((size, 2)), np.zeros(size)

    def some(*shape):
        values = random.choice([1, -1, 0.5, -0.25, 0.3, -0.7, 1 / 3], shape)
        return values * (random.random(shape) < random.choice([0.4, 1]))

    A_h[time, time] = b_h[time] = 1
    A_h[keeps, keeps], A_x[keeps], A_h[totals, totals] = 1, np.eye(2), 1
    for stage, ((early, late), rows) in enumerate(zip(ramps, gated, strict=True)):
        A_h[early, time], b_h[early] = -1, stage * STAGE_STEPS
        A_h[late, time], b_h[late] = 1, 1 - (stage + 1) * STAGE_STEPS
        A_h[np.ix_(rows, rows)] = some(width, width) / 2 ** np.ceil(np.log2(width))
        A_h[np.ix_(rows, keeps)], A_h[np.ix_(rows, totals)] = some(width, 2), some(width, sums) / 64
        A_h[np.ix_(totals, rows)] = some(sums, width) / 4 + random.choice([0, 0.25])
        A_h[rows[0]] = random.choice([-1, 0.5, 2]) * A_h[rows[-1]]
        A_h[:, rows[width // 2]] = random.choice([1, -1, 0.5]) * A_h[:, rows[-1]]
        A_h[np.ix_(rows, [early, late])], b_h[rows] = -random.choice([16, 100]), some(width) / 8
    return weights_from(A_h, A_x, b_h, some(2, size), some(2), dtype)


def hard_inputs(random, dtype, lanes):
    """Tiles within [0, 1], then tiles ever further outside, then a tile for each odd value."""
    floats = np.finfo(dtype)
    x = [random.random((8 * lanes, 2))]
    x += [random.uniform(-0.2, 1, (lanes, 2)) * 1.5**power for power in range(24)]
    for odd in (0.0, -0.0, floats.smallest_subnormal, floats.tiny, floats.max, np.inf, np.nan):
        x += [random.choice([odd, -odd, 0.5], (lanes, 2))]
    return np.concatenate(x)[:-3].astype(dtype)


def compare_bits(seed, general_runs):
    """Returns the shares of the inputs that the phases answered, and that ran again."""
    random, dtype = np.random.default_rng(seed), ("float64", "float32")[seed % 2]
    general = NativeEngine(gated_weights(seed, dtype), CPUS[seed % 3], may_flush=seed % 4 < 2)
    longest = (STAGES + 1) * STAGE_STEPS
    if not (phased := PhaseEngine.find(general, np.array([[0.0, 1.0]] * 2), longest)):
        return 0, 0
    x = hard_inputs(random, dtype, general.kernel.source.lanes)
    for steps in (0, 1, *random.integers(longest, size=4).tolist(), longest):
        expected = final(general, x, steps, 2)
        general_runs.clear()
        assert final(phased, x, steps, 2).tobytes() == expected.tobytes()
    return 1 - len(general_runs) / len(x), len(general_runs) / len(x)


def test_random_gated_networks_get_the_general_kernels_bits(general_runs):
    shares = np.array([compare_bits(seed, general_runs) for seed in range(12)])
    assert np.sum(shares.min(axis=1) > 0.1) >= 9


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("strategy", ["staged", "serial"])
def test_compiled_networks_stay_within_their_limits(strategy, dtype, general_runs):
    net = rnnir.compile(SERIES, strategy=strategy, dtype=dtype)
    x = np.random.default_rng(0).uniform(-1, 1, 4099).astype(dtype)
    x[:5] = -1, -0.0, 0, np.finfo(dtype).smallest_subnormal, 1
    general_runs.clear()
    y = net(x, backend="native", threads=2)
    assert not general_runs
    general = NativeEngine(net.to_csr(), host(), may_flush=True)
    assert y.tobytes() == final(general, x[:, None], net.lowered(None).useful_steps).tobytes()


def test_inputs_outside_the_domain_run_again(general_runs):
    net, outside = rnnir.compile(SERIES), [-7.0, 5.0, 40.0]
    x = np.linspace(-1, 1, 1024)
    x[[100, 500, 900]] = outside
    y = net(x, backend="native", check_domain=False)
    expected = net(x, backend="csr", check_domain=False)
    np.testing.assert_allclose(y, expected, rtol=1e-13, atol=1e-13)
    assert {5.0, 40.0} <= set(general_runs)
    assert len(general_runs) <= 3 * 32


def test_a_narrow_spike_inside_the_domain_runs_again(general_runs):
    """Three more neurons make a tent 2^-29 wide, which opens a fourth. No sample meets it."""
    net, centre = rnnir.compile(SERIES), 0.3125
    weights, size = net.to_csr(), net.hidden_size
    keep = [neuron.name for neuron in net.graph.neurons].index("input/x0/keep")  # x + 1
    A_h, A_x, A_o = (
        np.pad(matrix.toarray(), ((0, rows), (0, columns)))
        for matrix, rows, columns in ((weights.A_h, 4, 4), (weights.A_x, 4, 0), (weights.A_o, 0, 4))
    )
    above, below, tent, total = range(size, size + 4)
    A_h[[above, below], keep] = 1, -1
    A_h[tent, [above, below]], A_h[total, [tent, total]], A_o[0, total] = -(2.0**30), 1, 1
    one = [neuron.name for neuron in net.graph.neurons].index("clock/epoch/one")
    A_h[tent, one] = 1
    b_h = np.append(weights.b_h, [-1 - centre, 1 + centre, 0, -0.5])
    spiked = rnnir.from_weights(A_h, A_x, b_h, A_o, weights.b_o, domain=(-1, 1))

    x = np.linspace(-1, 1, 1000)
    x[700] = centre
    y = spiked(x, 125, backend="native")
    np.testing.assert_allclose(y, spiked(x, 125, backend="csr"), rtol=0, atol=1e-12)
    assert y[700] > SERIES(centre) + 50
    assert centre in general_runs
    assert len(general_runs) <= 32


def test_a_limit_is_watched_at_every_step_of_a_phase(general_runs):
    """x·t passes 40 only late in the run, and the output adds up the excess."""
    A_h = np.diag([1.0, 1, 0, 1] + [0] * 4) + np.diag([1.0] * 3 + [0] * 4, -1)
    A_h[4:, 1] = 1, 3, 5, 7  # more shut rows, so that the phase is worth its code
    weights = weights_from(A_h, np.eye(8, 1), [0, 0, -40, 0] + [-1e4] * 4, np.eye(8)[3:4], [0])
    general = NativeEngine(weights, host())
    phased = PhaseEngine.find(general, np.array([[0.0, 1.0]]), 30)
    assert final(phased, np.array([[1.25]]), 30) == 0
    assert not general_runs
    assert final(phased, np.array([[2.0]]), 30) == sum(2 * t - 40 for t in range(21, 29))


def test_an_overflow_within_a_phase_reaches_the_shut_rows_as_nan():
    """Two neurons amplify x - y, which is 0 on the sample. Shut rows read their difference."""
    A_h = np.diag([1, 1, 2.0**60, 2.0**61] + [0] * 13)
    A_h[2:5, :2], A_h[4, 2:4], A_h[5:, 4] = [1, -1], [1, -1], -np.arange(3, 27, 2)
    weights = weights_from(A_h, np.eye(17, 2), [0] * 5 + [-1] * 12, np.eye(17)[5:6], [0])
    general, x = NativeEngine(weights, host()), np.array([[1.5, 1.0]])
    assert np.isnan(Simulator(weights).final(x, 30, "csr"))
    assert np.isnan(final(PhaseEngine.find(general, np.ones((2, 2)), 30), x, 30))


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_shut_row_stays_shut_in_floats_at_its_very_limits(dtype):
    """The row is Σ w·x - 50 of five kept inputs, and the output shows its least positive value."""
    random, box = np.random.default_rng(1), np.array([[0.0, 1.0]] * 5)
    for _ in range(6):
        A_h = np.diag([1.0] * 5 + [0])
        A_h[5, :5] = random.uniform(0.5, 2, 5)
        weights = weights_from(A_h, np.eye(6, 5), [0] * 5 + [-50], np.eye(6)[5:], [0], dtype)
        general = NativeEngine(weights, host())
        (phase,), _ = find_phases(general.kernel, Sample.of(general.kernel, box, 20))
        x = phase.limits[None, :5].astype(dtype)
        assert weights.A_h[[5], :5] @ x[0] > 49.99
        assert final(general, x, 3) == Simulator(weights).final(x, 3, "csr") == 0


def test_imported_weights_gain_without_a_domain_and_for_longer_runs(general_runs):
    net, x = rnnir.compile(SERIES), np.linspace(-1, 1, 500)
    imported = rnnir.from_weights(**net.to_csr().to_dict())
    for steps in (125, 70, 400):
        y = imported(x, steps, backend="native")
        np.testing.assert_allclose(y, net(x, steps, backend="csr"), rtol=0, atol=1e-13)
    assert not general_runs


def test_phases_are_sought_only_once_jobs_repay_it(monkeypatch):
    searches = []
    monkeypatch.setattr(PhaseEngine, "find", lambda general, box, steps, _: searches.append(steps))
    simulator, x = Simulator(rnnir.compile(SERIES).to_csr()), np.zeros((20_000, 1))
    simulator.final(x, 125, "native", threads=1)
    assert not searches
    for _ in range(12):
        simulator.final(x, 125, "native", threads=1)
    assert searches == [125]


def test_a_check_that_raises_cancels_the_search_for_phases(monkeypatch):
    """The sample of a long run takes seconds, which `certify` may not have left."""
    monkeypatch.setattr(Costs, "building_phases", lambda self, steps: 0)
    monkeypatch.setattr(PhaseEngine, "__init__", lambda *_: pytest.fail("the search went on"))

    def check():
        raise TimeoutError

    with pytest.raises(TimeoutError):
        Simulator(rnnir.compile(SERIES).to_csr()).final(UNIT.T, 125, "native", check=check)


@pytest.mark.parametrize("strategy", ["fold", "subdivision"])
def test_networks_with_little_to_skip_get_no_more_code(strategy):
    net = rnnir.compile([0.5, -1, 0.25, 0.75, -0.5, 1], strategy=strategy)
    general = NativeEngine(net.to_csr(), host())
    assert PhaseEngine.find(general, UNIT, net.lowered(None).useful_steps) is None


@pytest.mark.parametrize(
    ("machine", "instructions"),
    [
        (Cpu("x86_64-unknown-linux-gnu"), [r"mulpd\s.*%xmm"]),
        (
            Cpu("x86_64-unknown-linux-gnu", "skylake-avx512", ("+avx", "+avx512f")),
            [r"vfmadd\w+pd\s.*%zmm", r"vpmaxud\s.*%zmm"],
        ),
        (Cpu("aarch64-unknown-linux-gnu"), [r"fmla\s+v\d+\.2d", r"umax\s+v\d+\.4s"]),
    ],
)
def test_code_for_other_cpus_uses_their_vectors(machine, instructions):
    kernel = NativeEngine(rnnir.compile("x^4 - x^3").to_csr(), host()).kernel
    phases, _ = find_phases(kernel, Sample.of(kernel, UNIT, 60))
    general = KernelSource(kernel.split, machine, flush=True)
    module, target = machine.prepare(PhaseSource(general, phases, machine).function.module)
    assembly = target.emit_assembly(module)
    assert all(re.search(instruction, assembly) for instruction in instructions)
