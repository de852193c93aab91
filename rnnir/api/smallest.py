"""The strategy `smallest`: build those that could win, and keep the fewest neurons."""

from collections.abc import Callable

from rnnir.constructions.problem import Problem
from rnnir.constructions.strategies import STRATEGIES, least_cost, obstacle, usual_strategy
from rnnir.ir import InputError
from rnnir.network import Network

_SHARE_OF_DIGITS = 3 / 4


def smallest(problem: Problem, build: Callable[[str], Network], max_steps: int | None) -> Network:
    """Return the network with the fewest neurons, and the default one in a tie.

    A rival must keep three quarters of the default's digits.
    """
    if not problem.rescale:
        raise InputError("the strategy smallest cannot do without rescaling")

    def is_late(steps: int) -> bool:
        return max_steps is not None and steps > max_steps

    usual = build(usual_strategy(problem))
    best = None if is_late(usual.default_steps()) else usual
    failures = [f"{usual.strategy} takes {usual.default_steps():,}"]
    rivals = (name for name in STRATEGIES if name != usual.strategy and not obstacle(name, problem))
    for (neurons, steps), name in sorted((least_cost(name, problem), name) for name in rivals):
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
            enough = _SHARE_OF_DIGITS * usual.lowered().digits
            if net.lowered().digits >= enough and not net.lowered().refusal:
                best = net
            else:
                failures.append(f"{name} loses too many digits")
    if not best:
        raise InputError(f"no strategy answers within {max_steps:,} steps: {', '.join(failures)}")
    return best
