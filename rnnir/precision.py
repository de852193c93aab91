"""What a floating-point type can make of a contract."""

from dataclasses import replace

import numpy as np

from rnnir import measure
from rnnir.backends.arrays import FloatType
from rnnir.ir import Contract, Graph, InputError, Q
from rnnir.ir.error_law import next_tick
from rnnir.ir.rational import ONE, show

_FEWEST_FLOATS = 32
"""A domain must span this many floats, or rounding the input alone would leave it."""


def epsilon(dtype: FloatType) -> Q:
    return Q(float(np.finfo(dtype).eps))


def useful_steps(contract: Contract, graph: Graph, dtype: FloatType) -> int:
    """The first step at which each output's proved bound is below the rounding of its range."""
    steps, box = 0, graph.domain
    for promise in contract.promises:
        size = (promise.range_on(box) or promise.span).magnitude
        alone = replace(contract, promises=(promise,))
        steps = max(steps, alone.steps_for(epsilon(dtype) * size, box))
    return next_tick(steps) if contract.ticks_only else steps


def loses_its_digits(graph: Graph, dtype: FloatType) -> bool:
    """Whether rounding, by a rough estimate, leaves some output fewer than three good digits."""
    if not (targets := measure.targets_of(graph)) or not graph.contract or not graph.neurons:
        return False
    sampled = measure.exact_values(graph, targets, measure.sample_points(graph, 32, dtype))
    distance = max(domain.magnitude / domain.radius for domain in graph.domain if domain)
    return any(
        1000 * epsilon(dtype) * distance * promise.span.magnitude > height
        for promise, height in zip(graph.contract.promises, abs(sampled).max(axis=0), strict=True)
    )


def require_fit(graph: Graph, dtype: FloatType) -> None:
    """Refuse a type that cannot hold the values which the contract says will occur."""
    if not graph.contract or not graph.neurons:
        return
    peaks, box = [graph.contract.state or ONE], graph.domain
    peaks += (span.magnitude for p in graph.contract.promises if (span := p.range_on(box)))
    for entry in graph.inputs:
        if domain := entry.domain:
            peaks.append(domain.magnitude)
            if 2 * domain.radius < _FEWEST_FLOATS * epsilon(dtype) * domain.magnitude:
                raise InputError(
                    f"{dtype} cannot resolve the domain {domain} of {entry.label}: it is too "
                    "narrow for its distance from 0. Shift the variable so that it is nearer 0"
                )
    if 4 * max(peaks) > float(np.finfo(dtype).max):
        raise InputError(
            f"{dtype} cannot hold this network's weights and values, "
            f"which reach {show(max(peaks))}: they would overflow"
        )
