"""The terms of an affine expression, kept as float64 arrays: a twelfth of the rationals' memory."""

from array import array
from bisect import bisect_left
from collections.abc import ItemsView, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from rnnir.ir.affine import Affine, Ref
from rnnir.ir.rational import Q


@dataclass(frozen=True, eq=False, repr=False)
class FloatTerms(Mapping[Ref, Q]):
    """One row of a matrix. Its rows share `sources`, and `places`, which inverts that list.

    `columns` rise, and `weights` are finite and not zero. Each becomes a rational when it is read.
    """

    sources: Sequence[Ref]
    places: Mapping[Ref, int]
    columns: "array[int]"
    weights: "array[float]"

    def __len__(self) -> int:
        return len(self.columns)

    def __iter__(self) -> Iterator[Ref]:
        return map(self.sources.__getitem__, self.columns)

    def __getitem__(self, ref: Ref) -> Q:
        at = bisect_left(self.columns, column := self.places[ref])
        if at == len(self) or self.columns[at] != column:
            raise KeyError(ref)
        return Q(self.weights[at])

    def items(self) -> ItemsView[Ref, Q]:
        """Without a search for each term."""
        return dict(zip(self, map(Q, self.weights), strict=True)).items()


class FloatAffine(Affine):
    __slots__ = ()
    _terms: FloatTerms

    def __init__(self, terms: FloatTerms, bias: Q) -> None:
        self._terms, self._bias = terms, bias

    @property
    def stored_weights(self) -> Iterable[float]:
        return self._terms.weights
