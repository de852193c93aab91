"""Tell the certifier which neuron of a fold network plays which part.

The cuts come from the targets. The scales are read from the ratios of the weights, so the hint also
fits a network that was built with other scales, another gain or a longer start.
"""

from rnnir.ir import Affine, Graph, Q, Ref
from rnnir.ir.number_types import NumberType
from rnnir.ir.proof_hint import Coefficient, Folding, Hint
from rnnir.ir.rational import ZERO, power_of_two_above
from rnnir.ir.reachability import reachable, readers

_SHARP_GAIN = 2**56
"""Below this, the blend in a gap counts, so the gap's end gets a cut too."""


def hint(graph: Graph, number: NumberType | None) -> Hint:
    """For a run in this number type, or in exact arithmetic."""
    rules, delays = {neuron.name: neuron.update for neuron in graph.neurons}, _delays(graph)
    found = (_folding(output, rules, delays) for output in graph.outputs)
    return Hint(_cuts(graph, number), {i: folding for i, folding in enumerate(found) if folding})


def _cuts(graph: Graph, number: NumberType | None) -> list[Q]:
    """Each breakpoint as the weights hold it, and beyond the gap to either side."""
    promises = graph.contract.promises if graph.contract else ()
    ends = sorted({x for p in promises if p.target for x in p.target.breakpoints})
    gates = (neuron for block in graph.blocks if block.kind == "gate" for neuron in block.neurons)
    gain = -min((w for gate in gates for w in gate.update.terms.values()), default=ZERO)
    if len(ends) < 3 or gain <= 0:
        return []
    gap = power_of_two_above(ends[-1] - ends[0]) / gain
    switches = (Q(number.rounded(x)) if number else x for x in ends[1:-1])
    sides = (-2, -1, 0, 1, 2) if gain < _SHARP_GAIN else (-2, 0, 2)
    return [x + side * gap for x in switches for side in sides]


def _folding(output: Affine, rules: dict[str, Affine], delays: dict[str, int]) -> Folding | None:
    """None for an output that folds nothing, such as one of constant pieces."""

    def sources(rule: Affine) -> list[str]:
        return [ref.name for ref in rule.terms if not ref.is_input]

    # The passes may have merged a neuron with its like in another output, so go by last names.
    own = reachable(sources(output), lambda name: sources(rules[name]))
    named = {name.rpartition("/")[2]: name for name in sorted(own)}
    if not {"pos", "neg", "sum", "c1"} <= named.keys():
        return None
    C = output.terms.get(Ref(named["sum"], 0), ZERO)
    coefficients = [Coefficient(C, named["sum"])]
    while cell := named.get(f"c{(k := len(coefficients))}"):
        # Cell k - 1 reads cell k with the weight ±M·β_k/β_(k-1), for this M of the halving matrix.
        M, below = Q(2 * k, 2**k) if k > 1 else Q(1, 2), coefficients[-1]
        beta = below.scale * abs(rules[below.cell].terms.get(Ref(cell, 1), ZERO)) / M
        kept = named.get(f"kept{k}")
        coefficients.append(Coefficient(beta, cell, [kept] if kept else []))
    start = delays.get(named["pos"], 0)
    return Folding(start, named["pos"], named["neg"], output.bias + C, coefficients)


def _delays(graph: Graph) -> dict[str, int]:
    """For each neuron that an input reaches, the first step that can read its effect there."""
    read_by, delays = readers(graph), dict.fromkeys(graph.input_names, 0)
    for source in (queue := list(delays)):
        for reader in read_by[source].keys() - delays.keys():
            delays[reader] = delays[source] + 1
            queue.append(reader)
    return delays
