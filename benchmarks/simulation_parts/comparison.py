"""Time our backends and the peers on one network, once they are seen to agree."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from rnnir.backends.native.cpu import host
from rnnir.backends.run.simulator import Simulator

from publishing import Check, side_by_side
from simulation_parts.common import BATCH, STEPS, Case, pulses, seconds, weights_of
from simulation_parts.peers import PEERS, Runner

BACKENDS = ("native", "csr", "dense")

AGREEMENT_STEPS = 600
"""By now every network's output depends on its input. At step 127, staged 256's does not yet."""


@dataclass(frozen=True)
class Result:
    case: Case
    seconds: dict[str, float]
    """For the whole batch, by backend or peer."""
    float32_seconds: float
    compile_seconds: float
    difference: float
    """The furthest that any runner's output is from CSR's, as a share of that output's range."""

    def speedup(self, name: str) -> float:
        return self.seconds[name] / self.seconds["native"]


def compare(case: Case) -> Result:
    print(f"comparing on {case.name}", file=sys.stderr)
    weights, x = weights_of(case), pulses()
    simulator = Simulator(weights)
    runners = {name: partial(simulator.final, backend=name, threads=1) for name in BACKENDS}
    for name, peer in PEERS.items():
        if settings := list(peer(weights)):
            runners[name] = _fastest(settings)

    steps = AGREEMENT_STEPS if case.strategy != "dense" else 4  # it soon forgets its input
    outputs = {name: runner(pulses(64), steps) for name, runner in runners.items()}
    furthest = np.max([abs(y - outputs["csr"]) for y in outputs.values()])

    single = Simulator(weights_of(case, "float32"))
    runners["float32"] = partial(single.final, backend="native", threads=1)
    jobs = {name: partial(runner, x, STEPS) for name, runner in runners.items()}
    times = {}
    for name, runner in runners.items():
        runner(x[:64], STEPS)
        times[name] = seconds(jobs[name])
    # The quick ones are those that the targets compare, and they get more tries, in turns.
    quick = [name for name in jobs if times[name] < 1.5]
    for name, time in zip(quick, side_by_side([jobs[name] for name in quick], 4), strict=True):
        times[name] = min(times[name], time)

    compiling = seconds(lambda: Simulator(weights).final(x[:1], 0, "native"))
    float32 = times.pop("float32")
    return Result(case, times, float32, compiling, furthest / np.ptp(outputs["csr"]))


def _fastest(settings: list[Runner]) -> Runner:
    if len(settings) == 1:
        return settings[0]
    trials = [partial(runner, pulses(BATCH // 2), 15) for runner in settings]
    first, second = side_by_side(trials, budget=0), side_by_side(trials, budget=0.5)
    return settings[np.argmin(np.minimum(first, second))]


def checks(results: list[Result]) -> Iterator[Check]:
    scipy_share = 1 if host().vector_bytes == 64 else 0.5
    targeted = [result for result in results if result.case.scipy_target]
    for result in targeted:
        case = result.case
        for peer, target in (
            ("scipy, blocks", case.scipy_target * scipy_share),
            ("numba", case.numba_target),
        ):
            yield Check(f"{case.name}: speed over {peer}", result.speedup(peer), at_least=target)
    closest = min(result.speedup(peer) for result in targeted for peer in PEERS)
    yield Check("speed over the closest peer on any of the five", closest, at_least=1)
    difference = np.max([result.difference for result in results])
    yield Check("largest difference from CSR, over the output's range", difference, at_most=1e-10)
