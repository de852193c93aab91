"""The paper's strategy: every power of x (Theorem 30), and a polynomial from them (Theorem 33)."""

from collections.abc import Iterable
from dataclasses import replace

from rnnir.constructions.paper.clocked import chain
from rnnir.constructions.paper.holding import hold
from rnnir.constructions.paper.linear_maps import map_input, map_output, parallel, selection
from rnnir.constructions.paper.primitives import identity, multiply, square
from rnnir.constructions.problem import Problem, on_unit_interval, unit_pulse
from rnnir.constructions.strategy import Cost, Strategy
from rnnir.ir import Affine, Builder, Contract, Graph, Interval, Polynomial, Q
from rnnir.ir.rational import ONE, UNIT, power_of_two_above, total


def levels_for(degree: int) -> int:
    """L = ⌈log₂N⌉."""
    return max(degree - 1, 0).bit_length()


def level(number: int, D: Q) -> Graph:
    """Lemmas 23 and 24: from (x^(n/2+1), …, x^n, x) to (x^(n+1), …, x^2n, x), n = 2^(number-1)."""
    n = 2 ** (number - 1)
    bound, prefix = D**n, f"level{number}/"
    position = {power: power - n // 2 - 1 for power in range(n // 2 + 1, n + 1)} | {1: n // 2}
    product = multiply(bound)
    operands, picks = [], []
    for power in range(n + 1, 2 * n + 1):
        if power % 2:
            operands.append((f"{prefix}mul{power}/", product))
        else:
            operands.append((prefix, square(bound, f"square{power}")))
        picks += [position[factor] for factor in _factors(power)]
    side_by_side = parallel([*operands, (prefix, identity())])
    box = [Interval.symmetric(bound)] * len(position)
    return map_input(side_by_side, selection([*picks, position[1]]), box)


def powers(L: int, D: Q) -> Graph:
    """Theorem 30: (x, x², …, x^(2^L)) on [-D, D] at the ticks, from at most 40·2^L neurons."""
    levels = chain([level(number, D) for number in range(1, L + 1)])
    picks = [levels.taps[0][-1], *(index for tap in levels.taps[:L] for index in tap[:-1])]
    return map_output(levels.graph, selection(picks))


def build(problem: Problem) -> Graph:
    """Theorem 33: Σ aₙ·xⁿ from the powers network, held between the ticks."""
    (domain,), rescale = problem.box, problem.rescale
    if problem.degree <= 1:
        line = _weighted(identity(domain), [target.dense() for target in problem.targets])
        return replace(line, inputs=tuple(problem.inputs))
    D = ONE if rescale else max(ONE, domain.magnitude)
    series = [on_unit_interval(p, domain) if rescale else p.dense() for p in problem.targets]
    B = [total(abs(a) * D**n for n, a in enumerate(coefficients)) for coefficients in series]
    held = hold(
        _weighted(powers(levels_for(problem.degree), D), series), [*map(power_of_two_above, B)]
    )
    return _on_domain(held, problem) if rescale else replace(held, inputs=tuple(problem.inputs))


def holding_neurons(graph: Graph) -> int:
    """How many neurons this strategy added around the powers network, if it built the graph."""
    held = (block for block in graph.blocks if block.name.startswith("hold/"))
    return (
        sum(len(block.neurons) for block in held) if graph.attribute("strategy") == "paper" else 0
    )


def least_size(targets: Iterable[Polynomial]) -> int:
    """A floor under the size after passes, for these polynomials in u, without building anything.

    It counts five neurons for each squarer, two for each gate, one clock and the hold.
    """
    needed = {n for target in targets for term in target.terms for _, n in term}
    gated: set[int] = set()
    for power in range(max(needed, default=0), 1, -1):
        if power in needed or power in gated:
            gated.update(_factors(power))
    squarers = sum(len(_factors(power)) for power in (needed | gated) - {1})
    return 5 * squarers + 2 * len(gated - {1}) + 7 + 6


def _factors(power: int) -> tuple[int, ...]:
    """Definition 18: the one power that is squared to give this one, or the two multiplied."""
    if power % 2 == 0:
        return (power // 2,)
    return (power - 1, 1) if (power - 1).bit_count() == 1 else (power // 2, power // 2 + 1)


def _weighted(graph: Graph, series: list[list[Q]]) -> Graph:
    rows = [{n - 1: a for n, a in enumerate(coefficients) if n and a} for coefficients in series]
    return map_output(graph, rows, [coefficients[0] for coefficients in series])


def _on_domain(graph: Graph, problem: Problem) -> Graph:
    """Move a network from [-1, 1] to the problem's domain. The hold's clock lends its `one`."""
    assert graph.contract
    (domain,) = problem.box
    builder = Builder(problem.inputs)
    u = unit_pulse(builder.inputs[0], domain, first=1 - Affine.read("hold/clock/one", 1))
    promises = tuple(
        replace(promise, target=target, lipschitz=promise.lipschitz / domain.radius)
        for promise, target in zip(graph.contract.promises, problem.targets, strict=True)
    )
    state = graph.contract.state_on([UNIT])
    return builder.finish(builder.include(graph, "", [u]), Contract(promises, state))


def _least_cost(problem: Problem) -> Cost:
    series = (on_unit_interval(p, problem.box[0]) for p in problem.targets)
    return Cost(least_size(map(Polynomial.from_coefficients, series)))


_SUMMARY = (
    "This is the construction of the paper. It computes every power of x, in levels: each "
    "level squares and multiplies the results of the one before, which doubles the highest "
    "power. Clocks hand the results on at ticks that come ever further apart, so each answer "
    "is closer than the last. The output is the powers' weighted sum, held from one tick to "
    "the next. A straight line only needs its input to be stored."
)

STRATEGY = Strategy(build, _least_cost, unscaled=True, summary=_SUMMARY)
