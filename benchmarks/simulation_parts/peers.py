"""Other ways to run the same weights, each on one thread.

A peer yields one runner for each of its settings, and the benchmark keeps the fastest.
A runner maps (x, steps) to y[steps].
"""

import ctypes
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import gimmik
import numba
import numpy as np
import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper

from rnnir.backends.arrays import SparseWeights, densify
from rnnir.backends.native.cpu import aligned_zeros, host

Runner = Callable[[np.ndarray, int], np.ndarray]
FLOAT = np.dtype(np.float64)

GIMMIK_MAX_TERMS = 30_000
"""GiMMiK writes out every term, and past this many the C compiler takes minutes."""


def in_blocks(runner: Runner, size: int) -> Runner:
    def run(x: np.ndarray, steps: int) -> np.ndarray:
        return np.concatenate([runner(x[i : i + size], steps) for i in range(0, len(x), size)])

    return run


def scipy_csr(w: SparseWeights) -> Iterator[Runner]:
    def run(x: np.ndarray, steps: int) -> np.ndarray:
        bias = w.b_h[:, None]
        h = np.maximum(w.A_x @ x.T + bias, 0)
        for _ in range(steps):
            h = w.A_h @ h
            h += bias
            np.maximum(h, 0, out=h)
        return (w.A_o @ h).T + w.b_o

    return (in_blocks(run, size) for size in (256, 2048))


@numba.njit(fastmath={"contract"})
def _numba_steps(starts, columns, weights, bias, old, new, steps):
    # With the width as a constant, or with signed indices, numba's code is slower.
    width = old.shape[1]
    total = np.empty(width)
    for _ in range(steps):
        for row in range(len(bias)):
            for i in range(width):
                total[i] = bias[row]
            for entry in range(starts[row], starts[row + 1]):
                weight, column = weights[entry], columns[entry]
                for i in range(width):
                    total[i] += weight * old[column, i]
            for i in range(width):
                new[row, i] = max(total[i], 0.0)
        old, new = new, old
    return old


def numba_kernel(w: SparseWeights) -> Iterator[Runner]:
    parts = w.A_h.indptr.astype(np.uint32), w.A_h.indices.astype(np.uint32), w.A_h.data, w.b_h

    def run(x: np.ndarray, steps: int) -> np.ndarray:
        old, new = aligned_zeros((2, len(w.b_h), len(x)), FLOAT)
        old[:] = np.maximum(w.A_x @ x.T + w.b_h[:, None], 0)
        return (w.A_o @ _numba_steps(*parts, old, new, steps)).T + w.b_o

    return (in_blocks(run, size) for size in (64, 128, 256))


def torch_rnn(w: SparseWeights) -> Iterator[Runner]:
    torch.set_num_threads(1)
    dense = densify(w)
    rnn = torch.nn.RNN(1, len(w.b_h), nonlinearity="relu", dtype=torch.float64).eval()
    arrays = dense.A_x, dense.A_h, dense.b_h, np.zeros_like(dense.b_h)
    rnn.load_state_dict(dict(zip(rnn.state_dict(), map(torch.tensor, arrays), strict=True)))

    @torch.inference_mode()
    def run(x: np.ndarray, steps: int) -> np.ndarray:
        # The module returns every state, so a few steps at a time stay in the cache.
        tokens = torch.zeros(steps + 1, len(x), 1, dtype=torch.float64)
        tokens[0] = torch.from_numpy(x)
        state = None
        for piece in tokens.split(8):
            _, state = rnn(piece, state)
        return state[0].numpy() @ dense.A_o.T + dense.b_o

    return (in_blocks(run, size) for size in (64, 256, 1024))


def onnx_runtime(w: SparseWeights) -> Iterator[Runner]:
    """Unrolled Gemm and Relu nodes: onnxruntime has no RNN operator for float64."""
    dense = densify(w)
    constants = {"A_x": dense.A_x.T, "A_h": dense.A_h.T, "b_h": dense.b_h}
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    sessions = {}

    def session(steps: int) -> onnxruntime.InferenceSession:
        nodes, source, matrix = [], "x", "A_x"
        for step in range(steps + 1):
            nodes.append(helper.make_node("Gemm", [source, matrix, "b_h"], [f"sum{step}"]))
            source, matrix = f"h{step}", "A_h"
            nodes.append(helper.make_node("Relu", [f"sum{step}"], [source]))
        ends = ([helper.make_tensor_value_info(n, TensorProto.DOUBLE, None)] for n in ("x", source))
        arrays = [numpy_helper.from_array(array, name) for name, array in constants.items()]
        graph = helper.make_graph(nodes, "unrolled", *ends, arrays)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        return onnxruntime.InferenceSession(model.SerializeToString(), options)

    def run(x: np.ndarray, steps: int) -> np.ndarray:
        if steps not in sessions:
            sessions[steps] = session(steps)
        return sessions[steps].run(None, {"x": x})[0] @ dense.A_o.T + dense.b_o

    return (in_blocks(run, size) for size in (64, 256, 1024))


_GIMMIK_DRIVER = """
void run(const double *x, double *h, long batch, long steps) {
    _Alignas(64) static double state[2][M + 2][N];
    for (long start = 0; start < batch; start += N) {
        for (int i = 0; i < N; i++) {
            for (int row = 0; row < M; row++) state[0][row][i] = 0;
            state[0][M][i] = x[start + i];
            state[0][M + 1][i] = state[1][M + 1][i] = 1;
        }
        for (long t = 0; t <= steps; t++) {
            gimmik_mm(state[t % 2][0], state[1 - t % 2][0]);
            for (int i = 0; i < N; i++) state[0][M][i] = 0;
        }
        for (int row = 0; row < M; row++)
            for (int i = 0; i < N; i++) h[row * batch + start + i] = state[1 - steps % 2][row][i];
    }
}
"""


def gimmik_c(w: SparseWeights) -> Iterator[Runner]:
    """GiMMiK's kernel with the bias as a column, ReLU fused into its stores, and a loop in C."""
    if w.A_h.nnz > GIMMIK_MAX_TERMS:
        return iter(())
    lanes = host().lanes(FLOAT)
    with ThreadPoolExecutor() as compilers:
        return iter(list(compilers.map(partial(_gimmik_runner, w), (lanes, 4 * lanes))))


def _gimmik_runner(w: SparseWeights, width: int) -> Runner:
    update = np.hstack([w.A_h.toarray(), w.A_x.toarray(), w.b_h[:, None]])
    product = gimmik.CMatMul(update, n=width, ldb=width, ldc=width)
    kernel, _ = next(product.kernels(np.float64))
    fused = re.sub(r"(c\[.*?\]) = (.*);", r"\1 = relu(\2);", kernel)
    relu = "static inline double relu(double v) { return v > 0 ? v : 0; }\n"
    flags = ["-O3", "-march=native", "-fopenmp-simd", "-ffp-contract=fast", "-shared", "-fPIC"]
    flags += ["-ffinite-math-only", "-fno-signed-zeros", "-fno-trapping-math"]
    flags += ["-mprefer-vector-width=512"] if host().vector_bytes == 64 else []
    flags += ["--param=loop-max-datarefs-for-datadeps=1000000"]  # or gcc leaves large loops scalar
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(folder, "kernel.c"), Path(folder, "kernel.so")
        source.write_text(f"{relu}static {fused}{_GIMMIK_DRIVER}")
        sizes = [f"-DM={len(w.b_h)}", f"-DN={width}"]
        subprocess.run(["cc", *flags, *sizes, source, "-o", library], check=True)
        function = ctypes.CDLL(str(library)).run

    def run(x: np.ndarray, steps: int) -> np.ndarray:
        h = np.empty((len(w.b_h), len(x)))
        function(x.ctypes, h.ctypes, ctypes.c_long(len(x)), ctypes.c_long(steps))
        return (w.A_o @ h).T + w.b_o

    return run


PEERS: dict[str, Callable[[SparseWeights], Iterator[Runner]]] = {
    "GiMMiK": gimmik_c,
    "numba": numba_kernel,
    "scipy": scipy_csr,
    "onnxruntime": onnx_runtime,
    "torch.nn.RNN": torch_rnn,
}
