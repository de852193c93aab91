"""Shallow networks, targets and plain reference loops for the deep narrow tests."""

import numpy as np
from scipy.special import erf

from rnnir import narrow
from rnnir.constructions.narrow.grid import MAX_CODE_BITS
from rnnir.ir.activations import ACTIVATIONS
from rnnir.ir.signature import GATED_CELLS

SIGMA = {
    "relu": lambda z: np.maximum(z, 0),
    "tanh": np.tanh,
    "sigmoid": lambda z: np.exp(-np.logaddexp(0, -z)),
    "gelu": lambda z: z / 2 * (1 + erf(z / np.sqrt(2))),
    "silu": lambda z: z * SIGMA["sigmoid"](z),
    "elu": lambda z: np.where(z > 0, z, np.exp(np.minimum(z, 0)) - 1),
    "softplus": lambda z: np.log(1 + np.exp(z)),
    "leaky-relu": lambda z: np.where(z > 0, z, 0.01 * z),
    "sin": np.sin,
}
"""The textbook formulas, written apart from the table's."""

KINDS = [(cell, activation) for cell in ("rnn", "brnn") for activation in ACTIVATIONS]
KINDS += [(cell, "tanh") for cell in GATED_CELLS]
LP_KINDS = [(cell, activation) for cell, activation in KINDS if activation in MAX_CODE_BITS]


def extra_width(activation, vector=False):
    """A constant for values that are stored away from 0, or a mirror for a leak."""
    sigma = ACTIVATIONS[activation]
    if sigma.passes_positives:
        return int(bool(sigma.leak) and not vector)
    return int(sigma.tangent.value != 0)


def random_mlps(dx, dy, length, cell="rnn", neurons=3, seed=0, vector=False):
    rng = np.random.default_rng(seed)

    def one(tokens):
        W = rng.normal(size=(neurons, tokens * dx)) / np.sqrt(tokens * dx)
        V = rng.normal(size=(dy, neurons))
        return narrow.MLP(W, rng.normal(size=neurons), V, rng.normal(size=dy))

    if vector:
        return one(length)
    return [one(length if cell == "brnn" else time) for time in range(1, length + 1)]


def mlp_outputs(mlps, activation, x):
    def one(mlp):
        u = x.reshape(len(x), -1)[:, : mlp.W.shape[1]]
        return SIGMA[activation](u @ mlp.W.T + mlp.b) @ mlp.V.T + mlp.c

    return np.stack([one(mlp) for mlp in mlps], 1) if isinstance(mlps, list) else one(mlps)


def sequences(length, dx, domain=(-1, 1), count=40, seed=99):
    """Uniform sequences, then as many corners, then the two extreme ones."""
    uniform = np.random.default_rng(seed).random((count, length, dx))
    unit = np.concatenate([uniform, uniform.round(), 0 * uniform[:1], 0 * uniform[:1] + 1])
    lo, hi = np.array(domain, float).T
    return np.clip(lo + (hi - lo) * unit, lo, hi)


def rerun(stack, x):
    """Run exported layers, dense or CSR, by the textbook equations."""
    sigmoid = SIGMA["sigmoid"]

    def plain(cell, tokens):
        h, states = np.zeros_like(tokens[0]), []
        for u in tokens:
            h = SIGMA[stack.activation](cell.A @ h + cell.B @ u + cell.bias[:, None])
            states.append(h)
        return states

    def gated(cell, tokens):
        h, c, states = np.zeros_like(tokens[0]), 0, []
        for u in tokens:
            fed = cell.weight_ih @ u + cell.bias_ih[:, None]
            own = cell.weight_hh @ h + cell.bias_hh[:, None]
            if stack.cell == "lstm":
                i, f, g, o = np.split(fed + own, 4)
                c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
                h = sigmoid(o) * np.tanh(c)
            else:
                r, z, _ = np.split(sigmoid(fed + own), 3)
                h = (1 - z) * np.tanh(np.split(fed, 3)[2] + r * np.split(own, 3)[2]) + z * h
            states.append(h)
        return states

    def both(layer, tokens):
        pairs = zip(
            plain(layer.forward, tokens), plain(layer.backward, tokens[::-1])[::-1], strict=True
        )
        return [layer.mix_forward @ f + layer.mix_backward @ b for f, b in pairs]

    tokens = [stack.lift @ token for token in x.transpose(1, 2, 0)]
    for layer in stack.layers:
        tokens = {"rnn": plain, "brnn": both}.get(stack.cell, gated)(layer, tokens)
    y = np.stack([(stack.projection @ u).T + stack.output_bias for u in tokens], 1)
    return y[:, -1] if stack.vector else y


def echo(x):
    """y[t] = sin(0.8 y[t-1] + x[t])."""
    y = np.zeros((len(x), x.shape[1] + 1, x.shape[2]))
    for t in range(x.shape[1]):
        y[:, t + 1] = np.sin(0.8 * y[:, t] + x[:, t])
    return y[:, 1:]


def around_mean(x):
    return np.sin(x + x.mean(axis=1, keepdims=True))
