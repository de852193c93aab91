"""Write a problem in fewer variables, each of which is a linear form in its inputs.

If the gradients of the targets span only r directions, the targets are functions of r linear
forms. A form costs no neuron: whatever would read it reads the inputs, with its weights.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from flint import fmpq, fmpq_mat

from rnnir.constructions.problem import Problem
from rnnir.ir import Affine, Graph, Polynomial, Q, Target, input_name
from rnnir.ir.algebra import from_fmpq, to_fmpq
from rnnir.ir.ranges import affine_range
from rnnir.ir.rational import ONE, ZERO
from rnnir.ir.targets.polynomial import Monomial, parts_of
from rnnir.ir.targets.quotient import Quotient


@dataclass(frozen=True)
class Reduction:
    """`problem` is `original` with these forms for its inputs."""

    original: Problem
    problem: Problem
    forms: tuple[Affine, ...]

    @property
    def stretch(self) -> Q:
        """No form moves by more than this, if no input moves by more than 1."""
        return max(form.weight_sum for form in self.forms)

    @property
    def unit_forms(self) -> dict[str, Affine]:
        """The forms, where each of them and each input has been moved onto [-1, 1]."""
        inputs = {
            x: s.radius * Affine.read(x, 0) + s.centre for x, s in self.original.sides.items()
        }
        return {
            name: (form.substitute(inputs) - side.centre) / side.radius
            for form, (name, side) in zip(self.forms, self.problem.sides.items(), strict=True)
        }

    def restored(self, graph: Graph) -> Graph:
        """Turn a network for the reduced problem into one for the original."""
        assert graph.contract
        feeds = dict(zip(graph.input_names, self.forms, strict=True))
        stretch, blocks = self.stretch, []
        for block in graph.blocks:
            fed = (replace(n, update=n.update.substitute(feeds)) for n in block.neurons)
            blocks.append(replace(block, neurons=tuple(fed)))
        promises = tuple(
            replace(
                p, target=f, lipschitz=p.lipschitz * stretch, carried=p.carried.substitute(feeds)
            )
            for p, f in zip(graph.contract.promises, self.original.functions, strict=True)
        )
        contract = replace(graph.contract, promises=promises, gain=graph.contract.gain * stretch)
        inputs = tuple(self.original.inputs)
        return replace(graph, inputs=inputs, blocks=tuple(blocks), contract=contract)


def reduced(problem: Problem, most: int) -> Reduction | None:
    """The problem in the fewest linear forms, or None if it needs more than `most`.

    Each form has a *leading* input, with weight 1, that is in no other form. Setting the remaining
    inputs to 0 turns the forms into the leading inputs, and so gives the targets in the forms.
    """
    polynomials = [p for function in problem.functions for p in parts_of(function)]
    if (rows := _gradient_basis(polynomials, problem.names, most)) is None:
        return None
    rows = rows or [{problem.names[0]: ONE}]  # constants still need an input
    forms = tuple(Affine.combine((c, Affine.read(x, 0)) for x, c in row.items()) for row in rows)
    leading = {next(iter(row)): input_name(index) for index, row in enumerate(rows)}
    box, labels = problem.sides, dict(zip(problem.names, problem.labels, strict=True))

    def in_forms(function: Target) -> Target:
        kept = [
            Polynomial({t: c for t, c in p.terms.items() if all(x in leading for x, _ in t)})
            for p in parts_of(function)
        ]
        return (Quotient(*kept) if len(kept) > 1 else kept[0]).rename(leading)

    smaller = replace(
        problem,
        functions=tuple(map(in_forms, problem.functions)),
        labels=tuple(labels[name] for name in leading),
        box=tuple(affine_range(form, lambda ref: box[ref.name]) for form in forms),
        formulas=tuple(formula and formula.rename(leading) for formula in problem.formulas),
    )
    return Reduction(problem, smaller, forms)


def _gradient_basis(
    polynomials: Sequence[Polynomial], names: Sequence[str], most: int
) -> list[dict[str, Q]] | None:
    """In reduced echelon form. Most polynomials pass `most` rows within the first few vectors."""
    basis: list[list[fmpq]] = []
    vectors = (vector for p in polynomials for vector in _gradient(p))
    while batch := list(islice(vectors, len(names) + 8)):
        added = [[to_fmpq(vector.get(x, ZERO)) for x in names] for vector in batch]
        echelon, rank = fmpq_mat([*basis, *added]).rref()
        if rank > most:
            return None
        basis = echelon.tolist()[:rank]
    return [{x: from_fmpq(c) for x, c in zip(names, row, strict=True) if c} for row in basis]


def _gradient(p: Polynomial) -> Iterator[dict[str, Q]]:
    """For each monomial, its coefficient in each partial derivative."""
    vectors: dict[Monomial, dict[str, Q]] = defaultdict(dict)
    for term, c in p.terms.items():
        for name, n in term:
            lowered = tuple((x, k - (x == name)) for x, k in term if (x, k) != (name, 1))
            vectors[lowered][name] = n * c
    return iter(vectors.values())
