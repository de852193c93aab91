"""The strategy `smallest`: build those that could win, and keep the fewest neurons."""

from collections.abc import Callable

from rnnir.analysis.lowered import Lowered
from rnnir.constructions.problem import Problem
from rnnir.constructions.strategies import STRATEGIES, least_cost, obstacle, usual_strategy
from rnnir.constructions.strategy import Cost
from rnnir.ir import InputError
from rnnir.ir.errors import RoundingError
from rnnir.network import Network

_SHARE_OF_DIGITS = 3 / 4


def smallest(problem: Problem, build: Callable[[str], Network], max_steps: int | None) -> Network:
    """Return the network with the fewest neurons, and the default one in a tie.

    A rival must meet the tolerance, or without one keep three quarters of the default's digits.
    """
    if not problem.rescale:
        raise InputError("the strategy smallest cannot do without rescaling")

    def is_late(steps: int) -> bool:
        return max_steps is not None and steps > max_steps

    usual = usual_strategy(problem)
    rivals = (name for name in STRATEGIES if name != usual and not obstacle(name, problem))
    costs = sorted((least_cost(name, problem), name) for name in rivals)
    best: Network | None = None
    failures, too_tight = [], []
    for (neurons, steps), name in [(Cost(), usual), *costs]:
        if best and neurons >= best.hidden_size:
            break
        if is_late(steps):
            failures.append(f"{name} takes at least {steps:,}")
            continue
        try:
            net = build(name)
        except RoundingError as refusal:
            failures.append(f"{name} rounds too much")
            too_tight.append(refusal)
            continue
        except InputError:
            if name == usual:
                raise
            failures.append(f"{name} does not fit in {problem.number}")
            continue
        if name == usual:
            yardstick = net.lowered()
        if is_late(net.default_steps()):
            failures.append(f"{name} takes {net.default_steps():,}")
        elif not best or net.hidden_size < best.hidden_size:
            if name == usual or problem.tolerance or _keeps_digits(net.lowered(), yardstick):
                best = net
            else:
                failures.append(f"{name} loses too many digits")
    if best:
        return best
    if max_steps is None:
        raise too_tight[0]
    kind = RoundingError if too_tight else InputError
    raise kind(f"no strategy answers within {max_steps:,} steps: {', '.join(failures)}")


def _keeps_digits(rival: Lowered, usual: Lowered) -> bool:
    return rival.digits >= _SHARE_OF_DIGITS * usual.digits and not rival.refusal
