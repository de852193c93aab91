"""Affine expressions: the right-hand side of every neuron and every output."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from types import MappingProxyType
from typing import NamedTuple, NoReturn

from rnnir.ir.errors import InputError
from rnnir.ir.rational import ONE, ZERO, Q, magnitude_sum, to_exact

_NOT_AFFINE = (
    "a product, quotient or power of neurons or inputs is not affine: multiply and divide them by "
    "numbers only, and get a product from a network, such as rnnir.compile's of x*y"
)


class Ref(NamedTuple):
    """A neuron or an input, as it was `delay` steps ago."""

    name: str
    delay: int

    @property
    def is_input(self) -> bool:
        return self.name.startswith("$")


def input_name(index: int) -> str:
    return f"${index}"


class Affine:
    """Σ weight·source + bias, immutable. Weights that cancel leave no term."""

    __slots__ = ("_bias", "_terms")

    def __init__(self, terms: Mapping[Ref, Q] | None = None, bias: Q = ZERO) -> None:
        self._terms: Mapping[Ref, Q] = {ref: w for ref, w in (terms or {}).items() if w}
        self._bias = bias

    @staticmethod
    def of(value: Affine | Q | int) -> Affine:
        return value if isinstance(value, Affine) else Affine(bias=to_exact(value))

    @staticmethod
    def read(name: str, delay: int) -> Affine:
        return Affine({Ref(name, delay): ONE})

    @staticmethod
    def combine(weighted: Iterable[tuple[Q, Affine]], bias: Q = ZERO) -> Affine:
        """Σ weight·expression + bias, in time linear in the number of terms."""
        terms: dict[Ref, Q] = {}
        for factor, expression in weighted:
            if factor:
                bias += factor * expression._bias
                for ref, weight in expression._terms.items():
                    terms[ref] = terms.get(ref, ZERO) + factor * weight
        return Affine(terms, bias)

    @staticmethod
    def sum(expressions: Iterable[Affine]) -> Affine:
        return Affine.combine((ONE, expression) for expression in expressions)

    @property
    def terms(self) -> Mapping[Ref, Q]:
        return MappingProxyType(self._terms)

    @property
    def stored_weights(self) -> Iterable[Q | float]:
        """In the order of `terms`, for rounding: a weight that is kept as a float comes as one."""
        return self._terms.values()

    @property
    def bias(self) -> Q:
        return self._bias

    @property
    def weight_sum(self) -> Q:
        """Σ|weight|, without the bias."""
        return magnitude_sum(self._terms.values())

    def at(self, delay: int) -> Affine:
        """The same expression with every neuron read at this delay."""
        return self.redirect(lambda ref: ref if ref.is_input else Ref(ref.name, delay))

    def redirect(self, replacement: Callable[[Ref], Ref | None]) -> Affine:
        """Read other sources. Those that map to None are dropped."""
        terms: dict[Ref, Q] = {}
        for old, weight in self._terms.items():
            if (new := replacement(old)) is not None:
                terms[new] = terms[new] + weight if new in terms else weight
        return Affine(terms, self._bias)

    def substitute(self, values: Mapping[str, Affine]) -> Affine:
        """Put expressions in the place of the named sources."""
        replaced = [(w, values[ref.name]) for ref, w in self._terms.items() if ref.name in values]
        if not replaced:
            return self
        kept = Affine({ref: w for ref, w in self._terms.items() if ref.name not in values})
        return Affine.combine([(ONE, kept), *replaced], self._bias)

    def __add__(self, other: Affine | Q | int) -> Affine:
        return Affine.combine([(ONE, self), (ONE, Affine.of(other))])

    __radd__ = __add__

    def __sub__(self, other: Affine | Q | int) -> Affine:
        return Affine.combine([(ONE, self), (-ONE, Affine.of(other))])

    def __rsub__(self, other: Q | int) -> Affine:
        return -self + other

    def __mul__(self, factor: Q | int) -> Affine:
        return Affine.combine([(_constant(factor), self)])

    __rmul__ = __mul__

    def __neg__(self) -> Affine:
        return self * -1

    def __truediv__(self, divisor: Q | int) -> Affine:
        if not (number := _constant(divisor)):
            raise InputError("an expression is divided by zero")
        return self * (1 / number)

    def __pow__(self, other: object) -> NoReturn:
        raise InputError(_NOT_AFFINE)

    __rpow__ = __rtruediv__ = __pow__

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Affine) and self._bias == other._bias and self._terms == other._terms
        )

    def __hash__(self) -> int:
        return hash((frozenset(self._terms.items()), self._bias))

    def __repr__(self) -> str:
        return f"Affine({self._terms!r}, {self._bias!r})"


def _constant(factor: object) -> Q:
    if isinstance(factor, Affine):
        raise InputError(_NOT_AFFINE)
    return factor if isinstance(factor, Q) else to_exact(factor)
