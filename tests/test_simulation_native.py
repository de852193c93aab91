"""What the native backend finds in a matrix, and its code for other CPUs."""

import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.sparse import csr_array
from simulation_cases import plain_run, pulse, random_weights, weights_from

import rnnir
from rnnir import narrow
from rnnir.backends.layers import pack
from rnnir.backends.native import deep, dependence
from rnnir.backends.native.blocks import BlockLoop
from rnnir.backends.native.cpu import Cpu, host
from rnnir.backends.native.deep import StackWriter
from rnnir.backends.native.engine import NativeEngine
from rnnir.backends.native.kernel import KernelSource
from rnnir.backends.native.plan import plan
from rnnir.backends.native.sharing import factorise
from rnnir.backends.run.simulator import Simulator

X86, ARM = "x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"


def split_of(weights):
    return dependence.split(weights, dependence.driven(weights))


def test_only_what_the_input_reaches_varies_and_only_cycles_keep_a_pulse():
    clock, ramp, relay, total = range(4)
    A_h = np.zeros((4, 4))
    A_h[clock, clock] = A_h[ramp, clock] = A_h[relay, ramp] = 1
    A_h[total, relay] = A_h[total, total] = 1
    weights = weights_from(A_h, [[0], [1], [0], [0]], [1, 0, 0, 0], [[0, 0, 0, 1]], [0])
    varying = dependence.driven(weights)
    assert varying.tolist() == [False, True, True, True]
    steps, lasting = dependence.settled(weights, varying)
    assert (steps, lasting.tolist()) == (3, [False, False, False, True])


@pytest.mark.parametrize("delay", range(1, 7))
def test_a_pulse_passes_down_a_delay_line_of_any_length(delay):
    """Short lines settle fully and long ones in part. Each stage has three neurons and a clock."""
    size = 3 * delay + 2
    random = np.random.default_rng(delay)
    A_h, A_x = np.zeros((size, size)), np.zeros((size, 1))
    A_h[:, 0], A_x[1:4] = 0.25, 1
    for stage in range(1, size - 1, 3):
        A_h[stage + 3 : stage + 6, stage : stage + 3] = random.random(3) / 2
    A_h[-1, -1] = 0.5
    weights = weights_from(A_h, A_x, random.random(size), np.ones((1, size)), [0])
    engine, x, y = NativeEngine(weights, host()), random.random((5, 1)), np.empty((5, 1))
    _, expected = plain_run(weights, pulse(x, 10))
    for steps in range(11):
        list(engine.final(x, steps, y))
        np.testing.assert_allclose(y, expected[:, steps], rtol=1e-14)


@given(seed=st.integers(0, 2**32), neurons=st.integers(0, 30), density=st.floats(0.05, 1))
def test_factors_multiply_back_to_the_very_same_weights(seed, neurons, density):
    matrix = random_weights(seed, neurons, density).A_h
    factors = factorise(matrix)
    product = factors.spread @ factors.core @ factors.gather
    np.testing.assert_array_equal(product.toarray(), matrix.toarray())


def test_proportional_rows_and_columns_are_shared_but_only_by_powers_of_two():
    matrix = np.array([[0.3, 0.15, 1], [-0.6, -0.3, -2], [5, 2.5, 0], [0.9, 0.45, 3]])
    assert factorise(csr_array(matrix)).core.shape == (3, 2)


def test_code_does_not_grow_with_a_network_that_repeats_itself():
    def code_size(degree):
        split = split_of(rnnir.compile([1] * (degree + 1), strategy="paper").to_csr())
        loops = plan(split, panel_height=2).loops
        return sum(loop.code_size for loop in loops if isinstance(loop, BlockLoop))

    assert 100 < code_size(128) < 1.5 * code_size(32)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_the_path_for_any_cpu_runs(dtype):
    coefficients = [0.5, -1, 0.25, 0.75, -0.5, 1]
    x = np.linspace(-1, 1, 37, dtype=dtype)[:, None]
    for strategy in ("paper", "subdivision"):
        weights = rnnir.compile(coefficients, strategy=strategy, dtype=dtype).to_csr()
        y = np.empty_like(x)
        list(NativeEngine(weights, Cpu(host().triple)).final(x, 255, y))
        expected = np.polynomial.polynomial.polyval(x.astype(float), coefficients)
        np.testing.assert_allclose(y, expected, rtol=0, atol=100 * np.finfo(dtype).eps)


@pytest.mark.parametrize(
    ("machine", "instruction"),
    [
        (Cpu(X86), r"mulpd\s.*%xmm"),
        (Cpu(X86, "haswell", ("+avx", "+avx2", "+fma")), r"vfmadd\w+pd\s.*%ymm"),
        (Cpu(X86, "skylake-avx512", ("+avx", "+avx512f")), r"vfmadd\w+pd\s.*%zmm"),
        (Cpu(ARM), r"fmla\s+v\d+\.2d"),
        (Cpu("arm64-apple-darwin", "apple-m1"), r"fmla\.2d"),
    ],
)
def test_code_for_other_cpus_uses_their_vectors_and_no_library(machine, instruction):
    split = split_of(rnnir.compile("x^5 - x^2", strategy="subdivision").to_csr())
    stack = StackWriter("rnn", "tanh", np.dtype(np.float64), machine)
    for function in (KernelSource(split, machine, flush=True).function, stack.code.finish()):
        module, target = machine.prepare(function.module)
        assembly = target.emit_assembly(module)
        assert re.search(instruction, assembly)
        assert not re.search(r"^\s+(callq|bl)\s", assembly, re.MULTILINE)


@pytest.mark.parametrize("backend", ["csr", "dense", "native"])
def test_a_shared_sum_does_not_underflow(backend):
    arrays = [[2.0**110, 0]] * 2, [[2.0**80]] * 2, [0, 0], [[0, 2.0**40]], [0]
    net = rnnir.from_weights(*(np.array(array, np.float32) for array in arrays))
    assert net(2.0**-120, steps=0, backend=backend) == 1


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_shared_sums_keep_to_the_range_of_the_true_ones(dtype):
    """Proportional rows and columns of every scale, on inputs at both ends of the type's range."""
    info, random, checked = np.finfo(dtype), np.random.default_rng(0), 0
    for _ in range(8):
        scales = random.integers(-16, 16, (2, 3)) + random.integers(-1, 2, (2, 1)) * 32
        A_x = np.ldexp([[1.0], [1.0], [1.5]], scales[0][:, None] + scales[1])
        weights = weights_from(np.zeros((3, 3)), A_x, [0] * 3, np.eye(3), [0] * 3, dtype)
        ends = random.choice([info.minexp - info.nmant, info.maxexp - 65], (400, 1))
        x = np.ldexp(1.5, ends + random.integers(0, 65, (400, 3))).astype(dtype)
        simulator = Simulator(weights)
        wanted, found = (simulator.final(x, 0, backend) for backend in ("csr", "native"))
        kept = (wanted < info.max / 2).all(axis=1)
        slack = {"rtol": 4 * info.eps, "atol": 8 * info.smallest_subnormal}
        np.testing.assert_allclose(found[kept], wanted[kept], **slack)
        checked += kept.sum()
    assert checked > 1600


def test_imported_weights_may_amplify_a_subnormal_over_many_steps():
    net = rnnir.from_weights(*(np.array(a, np.float32) for a in ([[2]], [[1]], [0], [[1]], [0])))
    assert net(2.0**-140, steps=140, backend="native") == 1


def test_silu_is_zero_far_to_the_left():
    mlp = narrow.MLP(np.ones((1, 1)), np.zeros(1), np.ones((1, 1)), np.zeros(1))
    packed = pack(narrow.from_mlps([mlp], activation="silu").graph)
    one = np.ones((1, 1))
    layer = {"A": 0 * one[None], "B": one[None], "bias": 0 * one, "backward": np.zeros(1, bool)}
    packed = replace(packed, lift=one, projection=one, output_bias=np.zeros(1), **layer)
    assert deep.run(packed, np.full((1, 1, 1), -1e307)) == 0
