"""How simulations run: threads, processes, memory, Ctrl-C, and the automatic choice."""

import gc
import multiprocessing
import signal
import subprocess
import sys
import threading
import tracemalloc
import weakref
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest
from simulation_cases import FLOAT_BACKENDS, random_weights, weights_from

import rnnir
from rnnir.backends.native.cpu import host
from rnnir.backends.run.simulator import Simulator
from rnnir.support import progress
from rnnir.support.threads import run_blocks

X = np.linspace(-1, 1, 3001)


@pytest.fixture
def net():
    return rnnir.compile("1 - 2x + 3x^4")


@pytest.fixture
def builds(monkeypatch):
    """The backends that get built, in order."""
    built, build = [], Simulator._build

    def counted(simulator, backend):
        built.append(backend)
        return build(simulator, backend)

    monkeypatch.setattr(Simulator, "_build", counted)
    return built


def reporting_to(advance):
    @contextmanager
    def display(description, total):
        yield lambda done: advance(done, total)

    return progress.shown_by(display)


@pytest.mark.parametrize("backend", ["csr", "native"])
def test_threads_do_not_change_a_single_bit(net, backend):
    alone = net(X, backend=backend, threads=1)
    for threads in (2, 7, None):
        np.testing.assert_array_equal(net(X, backend=backend, threads=threads), alone)
    np.testing.assert_array_equal(net(X[:3], backend=backend, threads=7), alone[:3])


def test_threads_share_one_network_and_one_kernel(net, builds):
    together = threading.Barrier(4)

    def call(start):
        together.wait()
        return net(X[start::4], backend="native")

    with ThreadPoolExecutor(4) as pool:
        for start, y in enumerate(pool.map(call, range(4))):
            x = X[start::4]
            np.testing.assert_allclose(y, 1 - 2 * x + 3 * x**4, rtol=0, atol=1e-13)
    assert builds == ["native"]


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_a_network_with_a_kernel_goes_through_a_process_pool(net, method):
    run = partial(net, backend="native", threads=2)
    expected = run(X)
    with ProcessPoolExecutor(2, multiprocessing.get_context(method)) as pool:
        parts = [pool.submit(run, part) for part in np.array_split(X, 4)]
        np.testing.assert_array_equal(np.concatenate([part.result() for part in parts]), expected)


def test_a_kernel_in_a_cycle_of_garbage_is_freed_without_a_crash():
    cycle = [Simulator(random_weights(0, 8, 0.4))]
    cycle[0].final(np.ones((2, 2)), 4, "native")
    cycle.append(cycle)
    alive = weakref.ref(cycle[0])
    del cycle
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("backend", FLOAT_BACKENDS)
def test_memory_beyond_the_result_is_constant(net, backend):
    def extra_bytes(batch, steps):
        x = np.linspace(-1, 1, batch)
        tracemalloc.start()
        try:
            net(x, steps=steps, backend=backend, threads=1)
            return tracemalloc.get_traced_memory()[1] - x.nbytes
        finally:
            tracemalloc.stop()

    extra_bytes(1, 1)
    assert extra_bytes(1_000_000, 1) < extra_bytes(100_000, 1) + 200_000
    assert extra_bytes(1, 20_000) < extra_bytes(1, 5_000) + 100_000
    if backend == "native":  # at the default step, the answers are also checked
        extra_bytes(1_000_000, None)
        assert extra_bytes(1_000_000, None) < extra_bytes(100_000, None) + 200_000


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("backend", FLOAT_BACKENDS)
def test_ctrl_c_ends_a_run_of_hours(backend, threads):
    simulator, x = Simulator(random_weights(0, 8, 0.4)), np.zeros((300, 2))
    expected = simulator.final(x, 3, backend)
    key = threading.Timer(0.05, signal.raise_signal, [signal.SIGINT])
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            key.start()
            simulator.final(x, 10**11, backend, threads)
    finally:
        key.join()
        signal.signal(signal.SIGINT, handler)
    np.testing.assert_array_equal(simulator.final(x, 3, backend), expected)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("backend", FLOAT_BACKENDS)
def test_a_check_that_raises_cancels_a_run_of_hours(backend, threads):
    simulator, x, calls = Simulator(random_weights(0, 8, 0.4)), np.zeros((300, 2)), []

    def check():
        calls.append(None)
        if len(calls) > 2:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        simulator.final(x, 10**11, backend, threads, check)
    assert len(calls) <= 2 + threads


def test_ctrl_c_stops_the_other_threads_too():
    started, ended = threading.Event(), threading.Event()

    def job(block):
        if threading.current_thread() is threading.main_thread():
            started.wait()
            raise KeyboardInterrupt
        started.set()
        try:
            while True:
                yield 1
        finally:
            ended.set()

    with pytest.raises(KeyboardInterrupt):
        run_blocks(job, batch=2, steps=1, block_size=1, threads=2)
    assert ended.wait(60)


def test_a_failure_in_another_thread_stops_the_rest():
    def job(block):
        if threading.current_thread() is not threading.main_thread():
            raise MemoryError
        while True:
            yield 1

    with pytest.raises(MemoryError):
        run_blocks(job, batch=2, steps=1, block_size=1, threads=2)


@pytest.mark.parametrize("backend", FLOAT_BACKENDS)
def test_progress_adds_up_to_its_total(net, backend):
    for job in (
        lambda: net(X, steps=9, backend=backend, threads=2),
        lambda: net.run(np.zeros((3001, 10, 1)), backend=backend, threads=2),
    ):
        reports = []
        with reporting_to(lambda *report, reports=reports: reports.append(report)):
            job()
        assert {total for _, total in reports} == {sum(done for done, _ in reports)} == {30_010}


def test_the_callers_floating_point_mode_is_left_alone():
    halving = Simulator(weights_from([[0.5]], [[1]], [0], [[1]], [0]), may_flush=True)
    flushed = halving.final(np.ones((1, 1)), 1030, "native", threads=1) == 0
    assert flushed == host().is_x86
    assert halving.final(np.ones((1, 1)), 1030, "csr", threads=1)[0, 0].hex() == (2.0**-1030).hex()
    assert (np.float64(2.0**-1022) / 4).view(np.int64) == 2**50


def test_a_callers_flush_mode_is_left_alone_too(net):
    torch = pytest.importorskip("torch")
    net(0.5, backend="native")
    flushing = torch.set_flush_denormal(True)
    try:
        net(0.5, backend="native", threads=1)
        assert ((np.float64(2.0**-1022) / 4).view(np.int64) == 0) == flushing
    finally:
        torch.set_flush_denormal(False)


def test_auto_compiles_only_for_a_job_that_repays_it(net, builds):
    net(X[:10])
    assert "native" not in builds
    net(np.linspace(-1, 1, 1_000_000))
    assert "native" in builds


def test_auto_compiles_once_small_jobs_have_added_up(net, builds):
    for x in X[:1000]:
        net(x)
    assert builds.count("native") == 1


def test_a_thread_can_run_a_network_after_the_main_thread_has_ended():
    script = """
import threading, rnnir
net = rnnir.compile("x^3")
def work():
    threading.main_thread().join()
    print(round(net([0.5] * 64, backend="csr", threads=2)[-1], 9))
threading.Thread(target=work).start()
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "0.125\n"
