"""The strategy `smallest`: build those that could win, and keep the fewest neurons."""

from collections.abc import Callable

from rnnir.constructions import fold, serial
from rnnir.constructions.paper import powers
from rnnir.constructions.problem import Problem, on_unit_interval
from rnnir.constructions.strategies import STRATEGIES, obstacle, usual_strategy
from rnnir.ir import InputError, Polynomial
from rnnir.network import Network

_SHARE_OF_DIGITS = 3 / 4


def smallest(problem: Problem, build: Callable[[str], Network], max_steps: int | None) -> Network:
    """The usual strategy sets the digits to keep, and wins a tie."""
    if not problem.rescale:
        raise InputError("only the paper strategy can do without rescaling, not smallest")

    def is_late(steps: int) -> bool:
        return max_steps is not None and steps > max_steps

    usual = build(usual_strategy(problem))
    best = None if is_late(usual.default_steps()) else usual
    failures = [f"{usual.strategy} takes {usual.default_steps():,}"]
    rivals = (name for name in STRATEGIES if name != usual.strategy and not obstacle(name, problem))
    for neurons, steps, name in sorted((*least_cost(name, problem), name) for name in rivals):
        if best and neurons >= best.hidden_size:
            break
        if is_late(steps):
            failures.append(f"{name} takes at least {steps:,}")
            continue
        try:
            net = build(name)
        except InputError:
            failures.append(f"{name} does not fit in {problem.number}")
            continue
        if is_late(net.default_steps()):
            failures.append(f"{name} takes {net.default_steps():,}")
        elif not best or net.hidden_size < best.hidden_size:
            if net.lowered().digits >= _SHARE_OF_DIGITS * usual.lowered().digits:
                best = net
            else:
                failures.append(f"{name} loses too many digits")
    if not best:
        raise InputError(f"no strategy answers within {max_steps:,} steps: {', '.join(failures)}")
    return best


def least_cost(name: str, problem: Problem) -> tuple[int, int]:
    """The fewest neurons after the default passes, and the soonest answer, without building.

    Up to degree 2 these can be too high, but there no rival is smaller than `staged`.
    """
    N = problem.degree
    match name:
        case "fold":
            return fold.size(N), 0
        case "serial":
            return serial.size(N), serial.least_steps(N, problem.number)
        case "subdivision":
            return 6 * N, 0
        case "paper":
            series = (on_unit_interval(p, problem.box[0]) for p in problem.targets)
            return powers.least_size(map(Polynomial.from_coefficients, series)), 0
    return 0, 0
