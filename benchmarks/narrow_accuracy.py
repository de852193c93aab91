"""Widths and sampled errors of the deep narrow constructions, for docs/narrow.md.

Each row has a width to meet and a limit on its error. The exit status is 1 if one is missed.

    python benchmarks/narrow_accuracy.py [copies] [activations] [fits] [lookups]
"""

import sys
from functools import partial

import numpy as np

import rnnir
from rnnir import narrow
from rnnir.ir.activations import ACTIVATIONS

from publishing import Check, publish, table, verdict

POINTS = 10_000
POINTS_FOR_COPIES = 200


def f(x):
    """y[t] = sin(0.8 y[t-1] + x[t])."""
    y = np.zeros((len(x), x.shape[1] + 1, 1))
    for t in range(x.shape[1]):
        y[:, t + 1] = np.sin(0.8 * y[:, t] + x[:, t])
    return y[:, 1:]


def g(x):
    return np.stack([x[:, :, 0] * x[:, :1, 1], np.cos(np.cumsum(x[:, :, 0], axis=1))], axis=2)


def h(x):
    return np.sin(x + x.mean(axis=1, keepdims=True))


def k(x):
    first = np.broadcast_to(x[:, :1], x.shape)
    return np.concatenate([f(x), np.sign(np.cumprod(x, axis=1)), -first], axis=2)


def copy(method, shape, cell, activation, vector=False):
    """Copy random MLPs of eight neurons, with normal weights of variance 1/inputs."""
    dx, dy, length = shape
    rng = np.random.default_rng(0)

    def random_mlp(tokens):
        W = rng.normal(size=(8, tokens * dx)) / np.sqrt(tokens * dx)
        V = rng.normal(size=(dy, 8)) / np.sqrt(8)
        return narrow.MLP(W, rng.normal(size=8), V, rng.normal(size=dy))

    times = [length] if vector else range(1, length + 1)
    mlps = [random_mlp(length if cell == "brnn" else t) for t in times]
    options = {"cell": cell, "activation": activation, "method": method, "length": length}
    net = narrow.from_mlps(mlps[0] if vector else mlps, **options)
    x = rng.uniform(-1, 1, (POINTS_FOR_COPIES, length, dx))
    flat = x.reshape(len(x), -1)
    wanted = np.stack([mlp(flat[:, : mlp.W.shape[1]], activation) for mlp in mlps], axis=1)
    return net, np.abs(net.run(x).reshape(wanted.shape) - wanted).max()


def approximate(target, shape, cell, activation, **options):
    dx, dy, length = shape
    net = narrow.approximate(
        target, dx=dx, dy=dy, length=length, cell=cell, activation=activation, tol=None, **options
    )
    x = np.random.default_rng(1).uniform(-1, 1, (POINTS, length, dx))
    errors = np.abs(net.run(x) - target(x)).max(axis=2)
    return net, np.sqrt((errors**2).mean(axis=0).max()) if "norm" in options else errors.max()


def copies(method, **options):
    label = f"MLP{' vector' if options else ''}, {method}"
    return label, partial(copy, method, **options)


def fits(target, neurons):
    return f"{target.__name__}, {neurons} neurons", partial(approximate, target, neurons=neurons)


def lookups(target, bits):
    return f"{target.__name__}, {bits} bits, L2", partial(approximate, target, norm=2, bits=bits)


# job, (dx, dy, length), cell, activation, width (None for the paper's), limit on the error
GROUPS = {
    "copies": [
        (copies("delay-line"), (2, 2, 32), "rnn", "relu", 6, 9e-14),
        (copies("delay-line"), (2, 2, 32), "rnn", "tanh", 6, 2.4e-13),
        (copies("delay-line"), (2, 2, 32), "gru", "tanh", 6, 2.4e-13),
        (copies("delay-line"), (2, 2, 32), "lstm", "tanh", 6, 6e-11),
        (copies("delay-line"), (2, 2, 32), "rnn", "sigmoid", 7, 6e-7),
        (copies("delay-line"), (2, 2, 8), "brnn", "relu", 6, 6e-14),
        (copies("borrowed", vector=True), (1, 1, 64), "rnn", "relu", 3, 2.4e-11),
        (copies("borrowed", vector=True), (1, 1, 64), "rnn", "tanh", 3, 1.2e-13),
        (copies("borrowed"), (2, 2, 8), "rnn", "relu", 5, 6e-12),
        (copies("borrowed"), (2, 2, 8), "rnn", "sigmoid", 6, 6e-5),
        (copies("borrowed"), (2, 2, 8), "brnn", "tanh", 5, 2.4e-12),
    ],
    "activations": [
        (job, (2, 2, 8), "rnn", activation, None, 1e-5)
        for job in (copies("delay-line"), copies("borrowed", vector=True))
        for activation in ACTIVATIONS
    ],
    "fits": [
        (fits(f, 64), (1, 1, 4), "rnn", "tanh", 4, 1.4e-2),
        (fits(f, 64), (1, 1, 4), "lstm", "tanh", 4, 1.4e-2),
        (fits(f, 64), (1, 1, 4), "gru", "tanh", 4, 1.4e-2),
        (fits(f, 64), (1, 1, 4), "rnn", "sigmoid", 5, 1.4e-2),
        (fits(f, 64), (1, 1, 4), "rnn", "relu", 4, 1e-1),
        (fits(f, 64), (1, 1, 8), "rnn", "tanh", 4, 2.3e-1),
        (fits(g, 32), (2, 2, 3), "rnn", "tanh", 6, 3.3e-3),
        (fits(h, 16), (1, 1, 6), "brnn", "tanh", 4, 1.5e-4),
    ],
    "lookups": [
        (lookups(f, 4), (1, 1, 3), "rnn", "relu", 2, 1.1e-1),
        (lookups(f, 5), (1, 1, 3), "rnn", "relu", 2, 5.7e-2),
        (lookups(f, 2), (1, 1, 8), "rnn", "relu", 2, 4.8e-1),
        (lookups(f, 4), (1, 1, 3), "rnn", "tanh", 3, 1.1e-1),
        (lookups(f, 4), (1, 1, 3), "rnn", "sigmoid", 3, 1.1e-1),
        (lookups(f, 4), (1, 1, 3), "lstm", "tanh", 3, 1.1e-1),
        (lookups(f, 4), (1, 1, 3), "gru", "tanh", 3, 1.1e-1),
        (lookups(g, 3), (2, 2, 2), "rnn", "relu", 3, 2.7e-1),
        (lookups(k, 4), (1, 3, 3), "rnn", "relu", 3, 1.6e-1),
        (lookups(h, 3), (1, 1, 3), "brnn", "relu", 2, 2.3e-1),
    ],
}


def by_activation(rows):
    """One row for each activation, with its two methods side by side."""
    half = len(rows) // 2
    pairs = zip(rows[:half], rows[half:], strict=True)
    header = ["MLP; 2, 2, 8", "delay-line: width", "depth", "error"]
    header += ["vector, borrowed: width", "depth", "error"]
    return table(header, [[*line[2:], *borrowed[3:]] for line, borrowed in pairs])


def main(groups):
    if unknown := set(groups) - set(GROUPS):
        sys.exit(f"unknown group {unknown.pop()}: choose from {', '.join(GROUPS)}")
    checks = []
    for group in groups:
        rows = []
        for (label, job), shape, cell, activation, width, limit in GROUPS[group]:
            net, error = job(shape, cell, activation)
            width = width or rnnir.audit(net).bounds[0].limit
            cells = [label, str(shape)[1:-1], f"{activation} {cell.upper()}"]
            rows.append([*cells, net.width, f"{net.depth:,}", f"{error:.1e}"])
            checks.append(Check(f"{', '.join(cells)}: width", net.width, at_most=width))
            checks.append(Check(f"{', '.join(cells)}: error", error, at_most=limit))
        header = ["target", "dx, dy, N", "cell", "width", "depth", "error"]
        text = by_activation(rows) if group == "activations" else table(header, rows)
        publish(group, text, page="narrow")
    return verdict(checks)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or list(GROUPS)))
