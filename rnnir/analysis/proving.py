"""Hand a graph to the certifier's identities, with its strategy's hint."""

import time
from contextlib import suppress
from dataclasses import replace

import numpy as np

from rnnir.analysis.lowered import Lowered
from rnnir.analysis.sampling import measure
from rnnir.certifier.answering import answer, refutation_at
from rnnir.certifier.certificate import Certificate
from rnnir.certifier.identities.system import System
from rnnir.certifier.identities.work import NoProof, Work
from rnnir.certifier.question import Finding, Question, Refutation
from rnnir.constructions.strategies import proof_hint
from rnnir.ir import Input, InputError

QUICK_SECONDS = 2
_SAMPLES, _TRIED = 256, 3


def quick_certificate(floats: Lowered, steps: int | None = None) -> Certificate | None:
    """The bound against the network's own targets, from about two seconds' worth of work.

    The work is counted and not timed, so the answer is the same everywhere. It is "proved", or else
    "undecided" with the reason. None means that the network lacks a domain, a target or a step.
    """
    graph, start = floats.graph, time.perf_counter()
    domain, targets = [side for side in graph.domain if side], measure.targets_of(graph)
    steps = floats.answering_step if steps is None else steps
    if len(domain) < len(graph.inputs) or not targets or steps is None:
        return None
    labels = [entry.label for entry in graph.inputs]
    question = Question(labels, domain, tuple(targets), floats.number, steps)
    found = by_identities(floats, question, Work(QUICK_SECONDS))
    return Certificate.of(question, found, time.perf_counter() - start)


def by_identities(floats: Lowered, question: Question, work: Work) -> Finding:
    """On the arrays of `floats`, or for exact arithmetic on the weights of its graph."""
    try:
        system = _system(floats, question, work)
        return answer(system, question, proof_hint(floats.graph, question.number), work)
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


def _system(floats: Lowered, question: Question, work: Work) -> System:
    neurons = floats.graph.neurons
    work.spend(3 * sum(1 + len(neuron.update.terms) for neuron in neurons))
    if not question.number:
        return System.of_graph(floats.graph)
    assert question.number == floats.number
    names = [neuron.name for neuron in neurons]
    return System.of_arrays(floats.weights.to_dict(), names, floats.number)
