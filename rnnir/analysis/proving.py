"""Hand a graph to the certifier's identities, with its strategy's hint."""

import math
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.polynomial.chebyshev import chebinterpolate

from rnnir.analysis.describing import named_targets
from rnnir.analysis.lowered import Lowered
from rnnir.analysis.sampling import measure
from rnnir.certifier.answering import answer, refutation_at
from rnnir.certifier.certificate import Certificate, rounded, slivers
from rnnir.certifier.identities.system import System
from rnnir.certifier.identities.work import NoProof, Work
from rnnir.certifier.question import Finding, Question, Refutation
from rnnir.constructions.strategies import proof_hint
from rnnir.frontend.text.spelling import shortened
from rnnir.ir import Graph, Input, InputError, Interval, Polynomial, Q, Target, input_name
from rnnir.ir.bases import from_chebyshev, substitute_affine
from rnnir.ir.rational import ONE, show
from rnnir.ir.targets.base import Notation
from rnnir.ir.targets.function import Function
from rnnir.support import progress
from rnnir.support.array_types import Floats

QUICK_SECONDS = 2
_LONGEST_NAME = 60
_SAMPLES, _TRIED = 256, 3
_STAND_IN_DEGREES = 16, 32, 64, 128

_quick: WeakKeyDictionary[Lowered, dict[int, Certificate]] = WeakKeyDictionary()


def own_targets(graph: Graph) -> tuple[Sequence[Target], str] | None:
    """What a network is meant to compute, with its name: for a fit, the function if it is known."""
    if graph.fit and graph.fit.function and len(graph.inputs) == len(graph.outputs) == 1:
        return [graph.fit.function], shortened(graph.fit.name)
    if not (targets := measure.targets_of(graph)):
        return None
    if graph.fit:
        return targets, f"its fit, and not {shortened(graph.fit.name)} itself"
    return targets, name_of(named_targets(graph)) or "the formula that it was built from"


def name_of(targets: Sequence[Target]) -> str | None:
    """Their formulas, if those are short. A bound can be smaller than the last digit shown."""
    if sum(1 + len(target.breakpoints) for target in targets) > _LONGEST_NAME // 10:
        return None
    if len(text := ", ".join(map(str, targets))) > _LONGEST_NAME:
        return None
    shown, exact = (
        [clause for target in targets for clause in target.clauses(Notation(number))]
        for number in (lambda c: str(Q(show(c))), str)
    )
    return text if shown == exact else f"{text} (shown rounded)"


def quick_certificate(floats: Lowered, steps: int | None = None) -> Certificate | None:
    """The bound against the network's own targets, from about two seconds' worth of work.

    The work is counted and not timed, so the answer is the same everywhere. It is "proved", or else
    "undecided" with the reason. None means that the network lacks a domain, a target or a step.
    """
    graph, start = floats.graph, time.perf_counter()
    domain, own = [side for side in graph.domain if side], own_targets(graph)
    steps = floats.answering_step if steps is None else steps
    if len(domain) < len(graph.inputs) or not own or steps is None:
        return None
    if steps not in (known := _quick.setdefault(floats, {})):
        labels = [entry.label for entry in graph.inputs]
        question = Question(labels, domain, tuple(own[0]), own[1], floats.number, steps)
        # The domain may hold no number of the type.
        with progress.task("proving") as advance, suppress(InputError):
            found = by_identities(floats, question, Work(QUICK_SECONDS, lambda: advance(0)))
            known[steps] = Certificate.of(question, found, time.perf_counter() - start)
    return known.get(steps)


def in_full(result: Certificate | None) -> str:
    """A quick certificate as a paragraph."""
    if result:
        return f"Certified from the weights, rounding included: {result.reason}."
    return f"No bound is certified from the weights, as {_obstacle(result)}."


def in_brief(result: Certificate | None) -> str:
    """Its bound with the terms, or "none" with the cause."""
    if not result:
        return f"none, as {_obstacle(result)}"
    terms = f"at step {result.steps:,} in {result.dtype}, against {result.against}"
    if spans := [(Q(lo), Q(hi)) for lo, hi in result.left_out]:
        terms += f", except {slivers(spans)}"
    return f"{rounded(result.bound)} (proved from the weights, {terms})"


def _obstacle(result: Certificate | None) -> str | None:
    if result is None:
        return "the network lacks a target, a domain or a step"
    if result.bound < math.inf:
        return f"the identities reach only {rounded(result.bound)}, too loose to be of use"
    return result.obstacle


def by_identities(floats: Lowered, question: Question, work: Work) -> Finding:
    """On the arrays of `floats`, or for exact arithmetic on the weights of its graph."""
    if sys.float_info.min / 2 == 0:
        return Finding("identities", "this thread flushes subnormal numbers to 0")
    try:
        system = _system(floats, question, work)
        hint = proof_hint(floats.graph, question.number)
        return answer(system, question, hint, _stand_ins(floats.graph, question, work), work)
    except NoProof as reason:
        return Finding("identities", str(reason))


def sampled_refutation(floats: Lowered, question: Question, work: Work) -> Refutation | None:
    """Sampling in floats proposes the worst points, and the certifier judges them."""
    assert question.steps is not None
    inputs = tuple(map(Input, question.labels, question.domain))
    graph = replace(floats.graph, inputs=inputs, contract=None)
    with suppress(NoProof, InputError), np.errstate(all="ignore"):  # floats may not hold the graph
        system = _system(floats, question, work)
        work.require(_SAMPLES * question.steps * len(graph.neurons) // 100)
        x = measure.sample_points(graph, _SAMPLES, floats.number)
        ends = np.array([side.floats for side in question.domain], x.dtype).T
        x = np.clip(x, *np.nextafter(ends, ends[::-1]))  # an end's nearest float may lie outside
        y = floats.simulator.final(x, question.steps, "csr", check=lambda: work.spend(1))
        errors = measure.errors(y, measure.exact_values(graph, question.targets, x)).max(axis=1)
        for point in x[np.argsort(-errors)[:_TRIED]].tolist():
            if refutation := refutation_at(point, system, question, work):
                return refutation
    return None


def _stand_ins(graph: Graph, question: Question, work: Work) -> dict[int, Target]:
    """For each function, the network's own polynomial, or else one that interpolates it."""
    own = measure.targets_of(graph)
    return {
        i: own[i] if own and own[i].is_expanded else _interpolant(f, question.domain[0], work)
        for i, f in question.functions.items()
    }


def _interpolant(f: Function, side: Interval, work: Work) -> Polynomial:
    def values(u: Floats) -> Any:
        work.spend(len(u) * (20 + 10 * len(f.program)))
        points = ({input_name(0): side.centre + side.radius * Q(v)} for v in u.tolist())
        return np.array([float(f.ball_at(point)) for point in points])

    for degree in _STAND_IN_DEGREES:
        with np.errstate(all="ignore"):
            series: Floats = chebinterpolate(values, degree + 1)
        if not np.all(np.isfinite(series)):
            raise NoProof("the function is not finite on the whole domain")
        if abs(series[-4:]).max() <= degree * np.spacing(abs(series).max()):
            break
    powers, scale = from_chebyshev([*map(Q, series.tolist())]), 1 / (side.radius or ONE)
    return Polynomial.from_coefficients(
        substitute_affine(powers, scale, -scale * side.centre), input_name(0)
    )


def _system(floats: Lowered, question: Question, work: Work) -> System:
    neurons = floats.graph.neurons
    work.spend(3 * sum(1 + len(neuron.update.terms) for neuron in neurons))
    if not question.number:
        return System.of_graph(floats.graph)
    assert question.number == floats.number
    names = [neuron.name for neuron in neurons]
    return System.of_arrays(floats.weights.to_dict(), names, floats.number)
