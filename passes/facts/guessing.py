"""Guess invariants from sampled runs. A guess counts for nothing until it is proved."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from rnnir.ir import Affine, Graph, Q, Ref
from rnnir.ir.rational import power_of_two_above, to_float
from rnnir.passes.facts.assumption import Assumption
from rnnir.passes.facts.gating import Drive, Gate
from rnnir.passes.facts.in_floats import sampled_states
from rnnir.support.array_types import Floats

_RUNS, _STEPS = 16, 260
_MOST_TERMS = 12
_MOST_CONTROLS = 8
_SLACK = 1e-9

Ladder = list[Affine]
"""Forms that may never be negative, the strongest first. Each stands in if the one before fails."""


@np.errstate(all="ignore")
def guess(
    graph: Graph, assumption: Assumption, drives: Mapping[str, Drive], control: Collection[str]
) -> list[Ladder]:
    """The guesses about the neurons in `drives` that no sample contradicts."""
    states = sampled_states(graph, assumption.sequences(_RUNS, _STEPS))

    def sampled(form: Affine) -> Floats:
        terms = (to_float(weight) * states[ref.name] for ref, weight in form.terms.items())
        return sum(terms, np.full(_RUNS * _STEPS, to_float(form.bias)))

    ladders = []
    for form, limit, multiples in dict.fromkeys(_templates(drives, control)):
        values, limits = sampled(form), sampled(limit)
        if np.isfinite(magnitude := np.abs(values).max()):
            S = power_of_two_above(Q(max(magnitude * (1 - _SLACK), 1)))
            size = to_float(S)
            allowed = [k for k in multiples if (values <= size * (k * limits + _SLACK)).all()]
            ladders += [[k * S * limit - form for k in allowed]] if allowed else []
    return ladders


def _templates(
    drives: Mapping[str, Drive], control: Collection[str]
) -> Iterator[tuple[Affine, Affine, tuple[int, ...]]]:
    """Each (f, g, multiples) stands for f ≤ k·S·g, with S a power of two of f's size.

    The forms f are each neuron, its drive's terms in the neurons that an input reaches, and its
    lead over each of those. The limits g are 1, and c and 1 - c for control neurons of its gate.
    """
    one = Affine.of(1)
    controls: dict[Gate, list[Affine]] = defaultdict(list)
    for name, (gate, value) in drives.items():
        if name in control:
            height = value.bias if value.bias > 0 and not value.terms else 1
            controls[gate].append(c := Affine.read(name, 1) / height)
            yield 1 - c, one, (0,)
    for name, (gate, value) in drives.items():
        h = Affine.read(name, 1)
        yield h, one, (0, 1, 2)
        terms = value.terms.items()
        f = Affine({ref: w for ref, w in terms if ref.name not in control and not ref.is_input})
        if not 0 < len(f.terms) <= _MOST_TERMS:
            continue
        is_latch = f.terms.get(Ref(name, 1)) == 1 and len(f.terms) <= 3  # it adds a signed number
        for signed in (f, -f, h, f - h) if is_latch else (f, -f):
            yield signed, one, (0, 1, 2)
            for c in controls[gate][:_MOST_CONTROLS]:
                yield from ((signed, c, (0, 1, 2)), (signed, 1 - c, (0, 1, 2)))
        yield from ((Affine.read(*ref) - h, one, (0,)) for ref in f.terms if ref.name != name)
