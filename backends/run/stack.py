"""Run a packed stack with numpy, one layer at a time over the whole sequence."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from rnnir.backends.layers import PackedStack
from rnnir.support import progress
from rnnir.support.array_types import Floats

CHUNK_VALUES = 2**16
"""Sequences run in groups whose states have about this many values, so that they stay in cache."""


def run(packed: PackedStack, x: Floats) -> Floats:
    """Map x (batch, length, dx) to (batch, length, dy), or to (batch, dy) for a vector output."""
    batch, length, _ = x.shape
    depth, rows = packed.bias.shape
    chunk = max(1, CHUNK_VALUES // (length * rows))
    y = np.empty((batch, length, len(packed.output_bias)), packed.bias.dtype)
    with progress.task("running", depth * batch) as advance:
        for start in range(0, batch, chunk):
            tokens = x[start : start + chunk].astype(y.dtype)
            states: Floats = packed.lift @ tokens.transpose(1, 2, 0)  # (time, width, batch)
            for A, B, bias, backward in zip(
                packed.A, packed.B, packed.bias, packed.backward, strict=True
            ):
                order = slice(None, None, -1 if backward else 1)
                drive = B @ states + bias[:, None]
                states = _layer(packed, A, drive[order])[order]
                advance(len(tokens))
            y[start : start + chunk] = states.transpose(2, 0, 1) @ packed.projection.T
    y += packed.output_bias
    return y[:, -1] if packed.vector else y


def _layer(packed: PackedStack, A: Floats, drive: Floats) -> Floats:
    if packed.cell == "lstm":
        return _lstm(A, drive)
    if packed.cell == "gru":
        return _gru(A, drive)
    activate: Callable[[Floats], Floats] = packed.sigma.on_arrays
    if not A.any():
        return activate(drive)
    drive[0] = activate(drive[0])
    for t in range(1, len(drive)):
        drive[t] = activate(A @ drive[t - 1] + drive[t])
    return drive


def _lstm(A: Floats, drive: Floats) -> Floats:
    length, _, batch = drive.shape
    states = np.zeros((length + 1, A.shape[1], batch), drive.dtype)
    memory = states[0]
    for t in range(length):
        enter, forget, candidate, show = (A @ states[t] + drive[t]).reshape(4, -1, batch)
        memory = expit(forget) * memory + expit(enter) * np.tanh(candidate)
        states[t + 1] = expit(show) * np.tanh(memory)
    return states[1:]


def _gru(A: Floats, drive: Floats) -> Floats:
    length, _, batch = drive.shape
    states = np.zeros((length + 1, A.shape[1], batch), drive.dtype)
    for t in range(length):
        incoming, recurrent = drive[t].reshape(3, -1, batch), (A @ states[t]).reshape(3, -1, batch)
        reset, keep = expit(incoming[:2] + recurrent[:2])
        candidate = np.tanh(incoming[2] + reset * recurrent[2])
        states[t + 1] = (1 - keep) * candidate + keep * states[t]
    return states[1:]
