"""Lemma 3: plain cells follow modified ones."""

import numpy as np
import pytest
from narrow_cases import SIGMA, sequences

from rnnir import narrow
from rnnir.constructions.narrow.machine import Machine, future, past
from rnnir.ir import Affine, Q
from rnnir.ir.activations import ACTIVATIONS
from rnnir.narrow.arguments import read_task

REGISTERS = ["a", "b", "c"]


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_random_modified_cells(activation):
    sigma = ACTIVATIONS[activation]
    width = 3 + (sigma.passes_positives or sigma.tangent.value != 0)
    error = 1e-7 if activation == "sigmoid" else 1e-12 if width == 4 else 1e-13
    rng = np.random.default_rng(0)
    task = read_task(3, 3, 5, (-1, 1), "brnn", activation)
    machine = Machine(activation, task.inputs)
    for register, value in zip(REGISTERS, machine.inputs, strict=True):
        machine.declare(register, 8, signed=True)
        machine[register] = value
    x = sequences(5, 3)
    wanted = x.copy()

    for _ in range(12):
        A = rng.uniform(-0.1, 0.1, (3, 3))
        B = 0.8 * np.eye(3) + rng.uniform(-0.1, 0.1, (3, 3))
        bias, active, backward = rng.uniform(-0.3, 0.3, 3), rng.random(3) < 0.2, rng.random() < 0.5
        sources = [*map(future if backward else past, REGISTERS), *(machine[r] for r in REGISTERS)]
        rules = {
            register: Affine.combine(zip(map(Q, row), sources, strict=True), Q(constant))
            for register, row, constant in zip(REGISTERS, np.hstack([A, B]), bias, strict=True)
        }
        machine.layer("random", rules, np.array(REGISTERS)[active].tolist())
        h = np.zeros((len(x), 3))
        for t in range(5)[:: -1 if backward else 1]:
            z = h @ A.T + wanted[:, t] @ B.T + bias
            h = wanted[:, t] = np.where(active, SIGMA[activation](z), z)

    net = narrow.NarrowNetwork(
        machine.finish(machine[r] for r in REGISTERS).with_attributes(**task.as_text())
    )
    assert (net.width, net.depth) == (width, 12)
    assert np.ptp(wanted, axis=0).max() > 1e-3
    assert np.abs(net.run(x) - wanted).max() < error
