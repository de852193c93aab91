"""Plans for rational functions: compute each numerator and denominator, and divide in one stage."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from rnnir.constructions.series import Series
from rnnir.constructions.staged.circuit import Circuit, Plan
from rnnir.ir import Affine, Interval, Polynomial, Q, Target
from rnnir.ir.rational import coarsened
from rnnir.ir.targets.polynomial import divides, parts_of
from rnnir.ir.targets.quotient import Quotient, denominator_on

Planner = Callable[[Sequence[Polynomial]], Plan]
_Parts = tuple[Polynomial, Quotient | None]
"""A function, as the sum of these."""

_NOTHING = Polynomial({})


def fraction_plans(
    functions: Sequence[Target], box: Mapping[str, Interval], planner: Planner
) -> Iterator[Plan]:
    """As the fractions stand, and after long division, which may leave a constant numerator."""
    standing: list[_Parts] = [
        (_NOTHING, Quotient(*parts_of(f))) if divides(f) else (parts_of(f)[0], None)
        for f in functions
    ]
    divided: list[_Parts] = [rest.split() if rest else (whole, None) for whole, rest in standing]
    for parts in [standing] if divided == standing else [standing, divided]:
        needed = [whole for whole, _ in parts]
        needed += (p for _, rest in parts if rest for p in (rest.numerator, rest.denominator))
        distinct, circuit = [p for p in dict.fromkeys(needed) if p != _NOTHING], Circuit()
        forms = dict(zip(distinct, circuit.include(planner(distinct)), strict=True))
        outputs = [forms.get(whole, Affine()) for whole, _ in parts]
        for number, (_, rest) in enumerate(parts):
            if rest:
                p, q = forms[rest.numerator], forms[rest.denominator]
                span, height = denominator_on(rest, box), _height(rest, box)
                outputs[number] += circuit.quotient(p, q, span, height)
        yield circuit.plan(outputs)


def lipschitz(f: Target, box: Mapping[str, Interval]) -> Q:
    """For a quotient, from (p/q)' = (p' - (p/q)·q')/q."""
    slopes = [Series(p, box).lipschitz for p in parts_of(f)]
    if not divides(f):
        return slopes[0]
    top, bottom = slopes
    span = denominator_on(f, box)
    return coarsened((top + _height(f, box) * bottom) / min(abs(span.lo), abs(span.hi)))


def _height(f: Target, box: Mapping[str, Interval]) -> Q:
    span = f.range_on(box)
    assert span  # the denominator's sign has been proved
    return span.magnitude
