"""Try many circuits of squarings for the targets, and keep the smallest that is accurate.

Plans in the Chebyshev basis are accurate for every polynomial. Plans in any other basis may lose
every digit, so they must show by their estimated noise that they do not.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, permutations
from operator import itemgetter

from rnnir.constructions.series import MAX_SERIES_TERMS, Series
from rnnir.constructions.staged import recipes
from rnnir.constructions.staged.circuit import Circuit, OverBudgetError, Plan
from rnnir.constructions.staged.noise import noise
from rnnir.constructions.staged.recipes import Powers, Recipe, series_bound
from rnnir.ir import Affine, Interval, Polynomial, Q
from rnnir.ir.bases import substitute_affine, to_chebyshev
from rnnir.ir.rational import ONE, UNIT, ZERO, coarsened, magnitude_sum

Chooser = Callable[[Iterable[Plan]], Plan]
Coefficients = Sequence[Sequence[Q]]
"""One Chebyshev series for each output."""

ALLOWED_LOSS = 2
"""A plan counts as accurate with up to this many times the noise of the best Chebyshev plan."""
_SEARCH_ALL_UP_TO = 64
"""Past this degree, the plans that cannot win are not built."""


def best_plan(
    targets: Sequence[Series],
    size: Callable[[Plan], int],
    ceiling_for: Callable[[list[Polynomial]], float],
    epsilon: Q,
) -> Plan:
    """The accurate plan of least size, and among those the one with the least noise.

    In one variable, a plan may give up as much as a quarter of the number type's digits to get
    under the ceiling for the targets in u.
    """
    degree = max(series.target.degree for series in targets)

    def smallest(plans: Iterable[Plan]) -> Plan:
        listed = list(plans)
        least = min(map(size, listed))
        tied = [plan for plan in listed if size(plan) == least]
        if len(tied) == 1:
            return tied[0]
        return min(tied, key=lambda plan: (max(noise(plan, degree)), plan.stages))

    names = sorted({name for series in targets for name in series.variables})
    monomial = smallest(_monomial_plans(targets))
    others: Iterable[Plan] = [monomial]
    if len(names) == 1:
        (name,) = names
        is_sparse = degree > _SEARCH_ALL_UP_TO and _is_clearly_best(monomial, targets)
        trusted = monomial if is_sparse else smallest(_chebyshev_plans(targets, name, smallest))
        others = chain(
            others, _quartic_plans(targets, name), _factored_plans(targets, name, smallest)
        )
    else:
        is_sparse = _is_sparse_and_accurate(monomial, targets, names, degree)
        budget = size(monomial) // 2 if is_sparse else None  # a squaring takes two neurons or more
        trusted = _nested_plan(targets, names, smallest, budget) or monomial
    yardstick = noise(trusted, degree)

    def loss(plan: Plan) -> Q:
        pairs = zip(noise(plan, degree), yardstick, strict=True)
        return max((own / usual for own, usual in pairs if usual), default=Q(0))

    rivals = [(loss(plan), plan) for plan in others if size(plan) < size(trusted)]
    best = smallest([trusted, *(plan for lost, plan in rivals if lost <= ALLOWED_LOSS)])
    if len(targets[0].box) > 1:
        return best
    if size(best) > (ceiling := ceiling_for([series.monomials.polynomial for series in targets])):
        for lost, plan in sorted(rivals, key=itemgetter(0)):
            if size(plan) <= ceiling and lost**4 * epsilon <= 1:
                return plan
    return best


def _is_clearly_best(monomial: Plan, targets: Sequence[Series]) -> bool:
    """No cancellation, and fewer squarings than the 2√n that n Chebyshev terms need."""
    terms = max(
        t.target.degree // 2 + 1 if t.sparse else sum(map(bool, t.chebyshev)) for t in targets
    )
    return len(monomial.squarings) ** 2 <= 4 * terms and not any(map(_cancels, targets))


def _is_sparse_and_accurate(
    monomial: Plan, targets: Sequence[Series], names: Sequence[str], degree: int
) -> bool:
    """If so, no larger Chebyshev plan need be built.

    Powers of x/max|x| lose more than those of u. So they are held against one plain Chebyshev plan,
    unless its terms would be past the limit.
    """
    sparse = [series.sparse for series in targets if series.sparse]
    if not sparse or any(map(_cancels, targets)):
        return False
    is_centred = not any(form.bias for entry in sparse for form in entry.forms.values())
    if is_centred or any(series.spread > MAX_SERIES_TERMS for series in targets):
        return True
    plain = _nested(targets, names, Circuit.series)
    pairs = zip(noise(monomial, degree), noise(plain, degree), strict=True)
    return all(own <= ALLOWED_LOSS * usual for own, usual in pairs)


def _cancels(series: Series) -> bool:
    """Whether the monomials add up to much more than the Chebyshev terms."""
    if series.sparse and not series.sparse.cancels:
        return False  # known without the expansion
    monomials = series.sparse or series.monomials
    return magnitude_sum(monomials.polynomial.terms.values()) > ALLOWED_LOSS * series.norm


def _recipes(degree: int) -> Iterator[Recipe]:
    """Term by term, and in blocks of size k. The best k is near √3N, or √2N when folded.

    Every k is tried while that is cheap. Past 16, an odd k needs the squarings of k + 1 anyway.
    """
    root = math.isqrt(degree)
    yield Circuit.series
    for k in range(2 if degree <= _SEARCH_ALL_UP_TO else root, min(degree, 2 * root + 9)):
        if k <= 16 or k % 2 == 0:
            yield partial(recipes.blocks, k=k)
            if root <= k <= 2 * root and degree > 3 * k:
                yield partial(recipes.folded_blocks, k=k)


def _search(
    build: Callable[[Coefficients, Recipe], Plan], series: Coefficients, smallest: Chooser
) -> Plan:
    """The plan by the best recipe. Cheap drafts, on rounded coefficients, choose it."""
    choices = list(_recipes(max(map(len, series)) - 1))
    rough = [[coarsened(value) for value in c] for c in series]
    drafts = [build(rough, recipe) for recipe in choices]
    return build(series, choices[drafts.index(smallest(drafts))])


def _chebyshev_plans(targets: Sequence[Series], name: str, smallest: Chooser) -> Iterator[Plan]:
    """If only every g-th coefficient is nonzero, as in an even polynomial, use T_g as u."""

    def build(stride: int, series: Coefficients, recipe: Recipe) -> Plan:
        circuit = Circuit()
        u = circuit.chebyshev(stride, Affine.read(name, 0))
        return circuit.plan([recipe(circuit, c, u) for c in series])

    dense = [target.chebyshev for target in targets]
    common = math.gcd(*(n for c in dense for n in range(len(c)) if c[n]))
    for stride in sorted({math.gcd(common, 2), common}):
        yield _search(partial(build, stride), [c[::stride] for c in dense], smallest)


def _factored_plans(targets: Sequence[Series], name: str, smallest: Chooser) -> Iterator[Plan]:
    """p = p(0) + u^a·q(u^g), with q in the Chebyshev basis on the range of u^g."""
    dense = [target.monomials.polynomial.dense() for target in targets]

    def range_of_power(g: int) -> Interval:
        return UNIT if g % 2 else Interval(ZERO, ONE)

    def build(a: int, g: int, balanced: bool, series: Coefficients, recipe: Recipe) -> Plan:
        circuit, span, u = Circuit(), range_of_power(g), Affine.read(name, 0)
        powers = Powers(circuit, balanced)
        w, factor = (powers.power(u, g) - span.centre) / span.radius, powers.power(u, a)
        products = (circuit.product(recipe(circuit, q, w), series_bound(q), factor) for q in series)
        return circuit.plan([c[0] + rest for c, rest in zip(dense, products, strict=True)])

    exponents = {n for c in dense for n in range(1, len(c)) if c[n]}
    for a in (0, min(exponents)):
        g = math.gcd(*(n - a for n in exponents))
        if g == 0 or (a, g) == (0, 2) or (g == 1 and 2 * a < max(exponents)):
            continue  # no better than the other plans
        span = range_of_power(g)
        cofactors = [[ZERO, *c[1:]][a::g] or [ZERO] for c in dense]
        series = [to_chebyshev(substitute_affine(q, span.radius, span.centre)) for q in cofactors]
        for balanced in (False, True):
            yield _search(partial(build, a, g, balanced), series, smallest)


def _monomial_plans(targets: Sequence[Series]) -> Iterator[Plan]:
    for balanced in (False, True):
        circuit = Circuit()
        powers = Powers(circuit, balanced)
        yield circuit.plan([powers.polynomial(t.sparse or t.monomials) for t in targets])


def _quartic_plans(targets: Sequence[Series], name: str) -> Iterator[Plan]:
    if max(series.target.degree for series in targets) == 4:
        circuit, u = Circuit(), Affine.read(name, 0)
        series = (target.chebyshev for target in targets)
        yield circuit.plan([recipes.completed_square(circuit, c, u) for c in series])


def _nested_plan(
    targets: Sequence[Series], names: Sequence[str], smallest: Chooser, budget: int | None
) -> Plan | None:
    """First choose the order of the variables, then the recipe for each single variable.

    None if every such plan has more squarings than the budget.
    """

    def plans(order: Sequence[str], choices: Iterable[Recipe]) -> Iterator[Plan]:
        for recipe in choices:
            with suppress(OverBudgetError):
                yield _nested(targets, order, recipe, budget)

    orders = list(permutations(names)) if len(names) <= 4 else [tuple(names), tuple(names[::-1])]
    drafts = [(plan, order) for order in orders for plan in plans(order, [Circuit.series])]
    best = smallest(plan for plan, _ in drafts) if drafts else None
    order = next((order for plan, order in drafts if plan == best), orders[0])
    degree = max((n for t in targets for term in t.target.terms for _, n in term), default=0)
    finished = list(plans(order, _recipes(degree)))
    return smallest(finished) if finished else None


def _nested(
    targets: Sequence[Series], order: Sequence[str], recipe: Recipe, budget: int | None = None
) -> Plan:
    circuit = Circuit(budget)
    return circuit.plan([recipes.nested(circuit, series, order, recipe) for series in targets])
