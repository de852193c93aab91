"""A run in 1,024 bits, which stands in for the exact values where a network has no target."""

from typing import Any

import gmpy2
import numpy as np

from rnnir.ir import Graph, Q, evaluator
from rnnir.ir.reachability import control_neurons
from rnnir.support.array_types import Floats, Rationals

_BITS = 1024

Terms = list[tuple[str, Any]]
"""Each source's name and weight."""


def products(graph: Graph, steps: int) -> int:
    """The work for one point, at most."""
    return sum(len(neuron.update.terms) + 2 for neuron in graph.neurons) * (steps + 1) + 1


def final(graph: Graph, x: Floats, steps: int) -> Rationals:
    """y[steps] for each row of x, in a single-layer ReLU network.

    What does not depend on x is worked out once for all rows, and exactly, so that no clock stalls.
    The rest is rounded, or it would grow at every step. A state lists only its nonzero values.
    """
    control = control_neurons(graph)
    with gmpy2.context(precision=_BITS):
        offsets: list[tuple[str, Q, Terms]] = []
        rows: list[tuple[str, Terms]] = []
        for neuron in graph.neurons:
            terms = [(ref.name, weight) for ref, weight in neuron.update.terms.items()]
            offsets.append((neuron.name, neuron.update.bias, [t for t in terms if t[0] in control]))
            if varying := [(name, gmpy2.mpfr(w)) for name, w in terms if name not in control]:
                rows.append((neuron.name, varying))

        common: dict[str, Any] = {}
        pulses = (map(gmpy2.mpfr, row) for row in x.tolist())
        states = [dict(zip(graph.input_names, pulse, strict=True)) for pulse in pulses]
        for _ in range(steps + 1):
            sums = {name: _sum(bias, terms, common) for name, bias, terms in offsets}
            common = {name: sums[name] for name in control if sums[name] > 0}
            ready = [(name, gmpy2.mpfr(sums[name]), terms) for name, terms in rows]
            states = [
                {name: z for name, offset, terms in ready if (z := _sum(offset, terms, state)) > 0}
                for state in states
            ]
    exact = (common | {name: Q(value) for name, value in state.items()} for state in states)
    return np.array([evaluator.outputs(graph, state) for state in exact], object)


def _sum(total: Any, terms: Terms, state: dict[str, Any]) -> Any:
    for name, weight in terms:
        if name in state:
            total += weight * state[name]
    return total
