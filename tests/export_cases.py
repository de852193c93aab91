"""The networks that every export is tried on, and yardsticks that share no code with rnnir."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from hypothesis import strategies as st

import rnnir

HOSTILE = '<b>"a:b\\'
"""Markup to HTML, a port and an escape to Graphviz, and no identifier to C."""

_SERIES = np.random.default_rng(7).uniform(-1, 1, 17)


@dataclass(frozen=True)
class Case:
    source: object
    domain: object
    function: object
    strategy: str = "staged"


CASES = {
    "staged": Case(tuple(_SERIES), (-1, 1), np.polynomial.Polynomial(_SERIES)),
    "paper": Case("1 - 2x + 3x^4", ("0.1", "1.3"), lambda x: 1 - 2 * x + 3 * x**4, "paper"),
    "subdivision": Case("x^3 - x/3", (-2, 1), lambda x: x**3 - x / 3, "subdivision"),
    "fold": Case("x^5 - x/3", ("0.1", "1.3"), lambda x: x**5 - x / 3, "fold"),
    "serial": Case("x^5 - x/3", (-1, 1), lambda x: x**5 - x / 3, "serial"),
    "pieces": Case(
        rnnir.Piecewise([-1, "0.1", 2], ["-x", "x^2 + 1"]),
        (-1, 2),
        lambda x: np.where(x < 0.1, -x, x**2 + 1),
        "fold",
    ),
    "line": Case("3x - 1", (-1, 1), lambda x: 3 * x - 1),
    "constant": Case("7", (-1, 1), lambda x: 7 + 0 * x),
    "several": Case(
        ("a*b - c^2", "a + b^3"),
        {"a": (0, 1), "b": (-1, 1), "c": (1, 2)},
        lambda a, b, c: np.hstack([a * b - c**2, a + b**3]),
    ),
}
TOLERANCES = {"float64": 1e-12, "float32": 2e-4}


@cache
def compiled(name, dtype="float64"):
    """A network to export in this type. Only fold's gain has to be chosen for it."""
    case = CASES[name]
    source = list(case.source) if isinstance(case.source, tuple) else case.source
    tuned = dtype if case.strategy == "fold" else "float64"
    return rnnir.compile(source, case.domain, strategy=case.strategy, dtype=tuned)


def points_and_values(name, dtype):
    """Points (count, inputs) from end to end of the domain, and the target there."""
    case = CASES[name]
    box = list(case.domain.values()) if isinstance(case.domain, dict) else [case.domain]
    x = np.linspace(*np.array(box, float).T, 9).astype(dtype)
    return x, case.function(*np.hsplit(x.astype(float), len(box)))


def recurrence(arrays, sequences):
    """The outputs (batch, time, outputs) of the five arrays."""
    h, outputs = np.zeros((len(sequences), len(arrays["b_h"]))), []
    for x in sequences.transpose(1, 0, 2):
        h = np.maximum(h @ arrays["A_h"].T + x @ arrays["A_x"].T + arrays["b_h"], 0)
        outputs.append(h @ arrays["A_o"].T + arrays["b_o"])
    return np.stack(outputs, axis=1)


def pulses(x, steps):
    return np.pad(x[:, None], ((0, 0), (0, steps), (0, 0)))


@st.composite
def random_weights(draw):
    """Five arrays, about half zeros, with no symmetry that could hide a transposition."""
    m, d, outputs = draw(st.integers(0, 6)), draw(st.integers(1, 3)), draw(st.integers(1, 3))
    generator = np.random.default_rng(draw(st.integers(0, 2**16)))
    shapes = {"A_h": (m, m), "A_x": (m, d), "b_h": (m,), "A_o": (outputs, m), "b_o": (outputs,)}
    return {
        name: generator.uniform(-1, 1, shape) * generator.integers(0, 2, shape)
        for name, shape in shapes.items()
    }


def one_neuron(label="x"):
    """h = relu(h/2 + x + 1/4), whose states for the inputs 2, 0, -3 are 2.25, 1.375, 0."""
    return rnnir.from_weights([[0.5]], [[1]], [0.25], [[1]], [0], domain={label: (-3, 3)})
