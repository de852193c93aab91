"""Replace each neuron that always equals a linear combination of others.

The relations are found by induction. Before step 0 every neuron is 0, so every relation holds.
Given the relations of one step, write each neuron's next value in symbols: e·h, e·x, e, and
e·relu(p) for a normalised p, with relu(-p) = relu(p) - p. Eliminating the symbols leaves relations
for the next step, fewer or the same. When they are the same, they hold for ever.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping

from rnnir.ir import Affine, Graph, Q, Ref
from rnnir.ir.clocks import find_clocks
from rnnir.ir.rational import ONE, ZERO, show
from rnnir.ir.reachability import reachable, readers
from rnnir.passes.base import Pass, Preserves, ProvingPass, Rewrite, substituted
from rnnir.passes.facts.echelon import Echelon, NumbersTooLong, most_bits
from rnnir.passes.facts.gating import Gate
from rnnir.passes.facts.prover import Facts
from rnnir.support import progress

_MOST_TERMS_SHOWN = 4

Row = dict[str | int, Q]
"""A sum that is zero, of neurons by their names and symbols by their numbers."""


def remove_dependent(graph: Graph, facts: Facts) -> Rewrite:
    try:
        values = _solved(graph, facts)
    except NumbersTooLong:
        return remove_dependent(graph, Facts()) if facts.atoms else Rewrite(graph, {})
    reasons = {name: _reason(value) for name, value in values.items()}
    return Rewrite(substituted(graph, values), reasons, facts.after(values))


def _solved(graph: Graph, facts: Facts) -> dict[str, Affine]:
    """The neurons that go, each as an expression in those that stay."""
    clocked = {name for clock in find_clocks(graph) for name in clock.members.values()}
    rank, limit = _order_of_going(graph, facts, clocked), most_bits(graph)

    def steadiest(row: dict[str, Q]) -> str:
        """The first to go, unless its small weight would magnify the others' rounding."""
        names = [name for name in row if name not in clocked] or list(row)
        least = max(abs(row[name]) for name in names) / 4 if len(row) > 2 else ZERO
        return max((name for name in names if abs(row[name]) >= least), key=rank.__getitem__)

    values = {neuron.name: Affine() for neuron in graph.neurons}
    with progress.task("finding relations between neurons"):
        while values:
            relations = Echelon(steadiest, limit)
            for row in _without_symbols(list(_equations(graph, facts, values)), limit):
                relations.add(row)
            is_settled = len(relations.rows) == len(values)
            values = {
                pivot: Affine({Ref(name, 1): -c for name, c in row.items() if name != pivot})
                for pivot, row in relations.rows.items()
            }
            if is_settled:
                break
    return {name: value for name, value in values.items() if name not in clocked}


def _order_of_going(graph: Graph, facts: Facts, clocked: set[str]) -> dict[str, tuple[int, ...]]:
    """The higher, the sooner. What hangs together with a known clock stays, and so do atoms."""
    read_by = readers(graph)
    reads = {n.name: [r.name for r in n.update.terms if not r.is_input] for n in graph.neurons}
    timed = reachable(clocked, lambda name: [*read_by[name], *reads[name]])
    return {n: (n not in timed, (n,) not in facts.atoms, i) for i, n in enumerate(reads)}


def _equations(graph: Graph, facts: Facts, values: Mapping[str, Affine]) -> Iterator[Row]:
    """All that is known of the next state, where the present one meets the relations."""
    numbers: dict[Hashable, int] = {}

    def symbol(gate: Gate, factor: Hashable) -> int:
        return numbers.setdefault((gate, factor), len(numbers))

    def linear(gate: Gate, v: Affine) -> Row:
        row: Row = {symbol(gate, ref): weight for ref, weight in v.terms.items()}
        return row | {symbol(gate, None): v.bias} if v.bias else row

    def relu(gate: Gate, v: Affine) -> Row:
        if not v.terms:
            return linear(gate, Affine.of(max(v.bias, ZERO)))
        c = v.terms[min(v.terms)]
        return {symbol(gate, v / c): abs(c)} | (linear(gate, v) if c < 0 else {})

    for neuron in graph.neurons:
        yield {neuron.name: -ONE, **relu((), neuron.update.substitute(values))}
    for name, (gate, v) in facts.gated.items():
        yield {name: -ONE, **relu(gate, v.substitute(values))}
    for atom, (gate, v) in facts.atoms.items():
        yield {**dict(zip(atom, (-ONE, ONE), strict=False)), **linear(gate, v.substitute(values))}


def _without_symbols(rows: list[Row], limit: int) -> list[dict[str, Q]]:
    """Rows of neurons alone, which span all that follows from these."""
    while True:  # a row with a symbol of its own cannot take part
        uses = Counter[str | int](key for row in rows for key in row if isinstance(key, int))
        shared = [row for row in rows if all(uses.get(key) != 1 for key in row)]
        if len(shared) == len(rows):
            break
        rows = shared

    def rarest_symbol(row: Row) -> str | int:
        return min(row, key=lambda key: (key not in uses, uses[key]))

    basis = Echelon(rarest_symbol, limit)
    for row in sorted(rows, key=len):
        basis.add(row)
    left = (row for pivot, row in basis.rows.items() if pivot not in uses)
    return [{str(name): c for name, c in row.items()} for row in left]


def _reason(value: Affine) -> str:
    if not value.terms:
        return "never fires"
    if len(value.terms) > _MOST_TERMS_SHOWN:
        return f"always equals a combination of {len(value.terms)} other neurons"
    terms = (
        f"{'-' if c < 0 else '+'} {'' if abs(c) == 1 else show(abs(c)) + '*'}{ref.name}"
        for ref, c in sorted(value.terms.items(), key=lambda term: term[1] < 0)
    )
    return f"always equals {' '.join(terms).removeprefix('+ ')}"


PASS = ProvingPass("remove-dependent", remove_dependent)

WITHOUT_FACTS = Pass(PASS.name, lambda graph: remove_dependent(graph, Facts()), Preserves("any"))
"""It finds a scaled copy of a network, which the other passes would first make unlike the rest."""
