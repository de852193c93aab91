"""Keep, of the neurons that act linearly, only the combinations that are ever read.

An atom is a neuron, or the difference of a pair, with h' = e·v. So any combination F of the atoms
of one gate e has F' = e·v for some v, and one neuron u can carry it:

    u' = relu(v + K - M·s)        F = u - K·carrier        carrier' = relu(1 - s)

where s counts the ticks that shut the gate, K ≥ -min F and M ≥ max v + K. A walk back from the
outputs finds a basis of the combinations that matter. Every other neuron is called ordinary.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from rnnir.ir import Affine, Graph, Q, Ref
from rnnir.ir.clocks import find_clocks
from rnnir.ir.contract import peak
from rnnir.ir.ranges import ORIGIN, if_bounded, sum_range
from rnnir.ir.rational import ENDLESS, ONE, ZERO, power_of_two_above
from rnnir.passes.base import ProvingPass, Rewrite, substituted, unused_name, with_neurons
from rnnir.passes.facts.claims import Ranges, range_of
from rnnir.passes.facts.echelon import Echelon, NumbersTooLong, most_bits
from rnnir.passes.facts.gating import Drive, Gate, unfavourable
from rnnir.passes.facts.prover import Atom, Facts

Form = dict[Atom, Q]

_LUMPED = "acts linearly, and is read only within combinations that fewer neurons now carry"


class _Unfit(Exception):
    """These atoms must stay ordinary."""

    def __init__(self, atoms: Iterable[Atom]) -> None:
        self.atoms = set(atoms)


def _refuse(atoms: Iterable[Atom]) -> None:
    if (unfit := _Unfit(atoms)).atoms:
        raise unfit


def lump(graph: Graph, facts: Facts) -> Rewrite:
    clocked = {name for clock in find_clocks(graph) for name in clock.members.values()}
    carriers: dict[Gate, Affine] = {}
    atoms = {}
    for atom, (gate, v) in sorted(facts.atoms.items(), key=lambda item: item[0][0] not in clocked):
        if len(atom) == 1 and not v.terms and v.bias and gate not in carriers:
            carriers[gate] = Affine.read(atom[0], 1) / v.bias
        elif clocked.isdisjoint(atom):
            atoms[atom] = Drive(gate, v)
    while atoms:
        try:
            return _lumped(graph, facts.ranges, atoms, carriers)
        except _Unfit as unfit:
            atoms = {atom: drive for atom, drive in atoms.items() if atom not in unfit.atoms}
    return Rewrite(graph, {})


def _lumped(
    graph: Graph, ranges: Ranges, atoms: Mapping[Atom, Drive], known: Mapping[Gate, Affine]
) -> Rewrite:
    """The graph with all these atoms lumped, or _Unfit. `known` has the carriers that exist."""
    forms, ordinary = _read_by_outputs(graph, atoms)
    taken = {neuron.name for neuron in graph.neurons}
    values = {name: Affine() for atom in atoms for name in atom}
    carriers, new, offset, peaks = dict(known), {}, {}, []
    saved = Counter(_ticks(drive.gate) for atom, drive in atoms.items() for _ in atom)
    for number, (pivot, form) in enumerate(forms.items(), 1):
        gate, u = atoms[pivot].gate, unused_name(pivot[0], f"lump{number}", taken)
        K, M, most = _constants(form, atoms, ranges, needs_peak=bool(graph.contract))
        new[u] = _drive(form, atoms) + K - M * unfavourable(gate)
        values[pivot[0]] = Affine.read(u, 1)
        saved[_ticks(gate)] -= 1
        peaks.append(most)
        if K:
            if not (carrier := _carrier(gate, carriers)):
                name = unused_name(pivot[0], "carrier", taken)
                new[name] = 1 - unfavourable(gate)
                carrier = carriers[gate] = Affine.read(name, 1)
                saved[_ticks(gate)] -= 1
                peaks.append(ONE)
            values[pivot[0]] -= K * carrier
            ordinary.update(ref.name for ref in carrier.terms)
            offset[u] = form
    _refuse(atom for atom, drive in atoms.items() if saved[_ticks(drive.gate)] <= 0)

    unread = {n.name: Affine() for n in graph.neurons if n.name not in ordinary}
    result = substituted(with_neurons(graph, new), unread | values)
    _refuse(atom for u in _accumulated_inexactly(result) for atom in offset.get(u, ()))
    if graph.contract:
        contract = replace(graph.contract, state=peak(graph.contract.state, *peaks))
        result = replace(result, contract=contract)
    lumped = (name for form in forms.values() for atom in form for name in atom)
    reasons = dict.fromkeys(unread, "can be observed by no output")
    return Rewrite(result, reasons | dict.fromkeys(lumped, _LUMPED))


def _read_by_outputs(
    graph: Graph, atoms: Mapping[Atom, Drive]
) -> tuple[dict[Atom, Form], set[str]]:
    """The combinations that are read, as a reduced basis by pivot, and the ordinary neurons."""
    updates = {neuron.name: neuron.update for neuron in graph.neurons}
    atom_of = {name: atom for atom in atoms for name in atom}
    limit = most_bits(graph)
    bases = {gate: Echelon(_largest, limit) for gate, _ in atoms.values()}
    pending, torn = [output.at(1) for output in graph.outputs], []
    while pending:
        weights = {ref.name: weight for ref, weight in pending.pop().terms.items()}
        forms: dict[Gate, Form] = defaultdict(dict)
        for name in weights:
            if not (atom := atom_of.get(name)):
                pending += [updates.pop(name)] if name in updates else []
            elif len(atom) == 2 and weights.get(atom[0], ZERO) != -weights.get(atom[1], ZERO):
                torn.append(atom)
            else:
                forms[atoms[atom].gate][atom] = weights[atom[0]]
        for gate, form in forms.items():
            try:
                if new := bases[gate].add(form):
                    pending += [_drive(new, atoms), unfavourable(gate)]
            except NumbersTooLong:
                _refuse(atom for atom, drive in atoms.items() if drive.gate == gate)
    _refuse(torn)
    rows = {pivot: form for basis in bases.values() for pivot, form in basis.rows.items()}
    _refuse(pivot for pivot, form in rows.items() if len(form) == len(pivot) == 1)  # as it stands
    return rows, {n.name for n in graph.neurons if n.name not in updates}


def _constants(
    form: Form, atoms: Mapping[Atom, Drive], ranges: Ranges, needs_peak: bool
) -> tuple[Q, Q, Q]:
    """K, M and the most that u can be. Refuses the atoms that make a needed bound infinite."""
    v = range_of(_drive(form, atoms), ranges) | ORIGIN
    F = v & sum_range(
        (c, ranges[name])
        for atom, a in form.items()
        for name, c in zip(atom, (a, -a), strict=False)
    )
    gate = atoms[next(iter(form))].gate
    if F.lo == -ENDLESS or (gate and v.hi == ENDLESS) or (needs_peak and F.hi == ENDLESS):
        raise _Unfit(atom for atom in form if not if_bounded(range_of(atoms[atom].value, ranges)))
    K = power_of_two_above(-F.lo) if F.lo < 0 else ZERO
    return K, power_of_two_above(v.hi + K) if gate else ZERO, F.hi + K


def _ticks(gate: Gate) -> frozenset[str]:
    """Gates on the same ticks can share a carrier, so their savings are counted together."""
    return frozenset(tick for tick, _ in gate)


def _carrier(gate: Gate, carriers: Mapping[Gate, Affine]) -> Affine | None:
    """What equals the gate one step later: a neuron, or the difference of two."""
    if gate in carriers:
        return carriers[gate]
    for tick, on in gate:
        wider = tuple(entry for entry in gate if entry[0] != tick)
        opposite = tuple(sorted([*wider, (tick, not on)]))
        if wider in carriers and opposite in carriers:
            return carriers[wider] - carriers[opposite]
    return None


def _accumulated_inexactly(graph: Graph) -> Iterator[str]:
    """The neurons that an accumulator reads by a weight that is no power of two.

    If one is a lump, w·u - w·K·carrier may round to something where F is 0, and that builds up.
    """
    for neuron in graph.neurons:
        terms = neuron.update.terms
        if terms.get(Ref(neuron.name, 1), ZERO) >= 1:
            yield from (r.name for r, w in terms.items() if power_of_two_above(abs(w)) != abs(w))


def _largest(form: Form) -> Atom:
    return max(form, key=lambda atom: abs(form[atom]))


def _drive(form: Form, atoms: Mapping[Atom, Drive]) -> Affine:
    return Affine.combine((c, atoms[atom].value) for atom, c in form.items())


PASS = ProvingPass("lump", lump)
