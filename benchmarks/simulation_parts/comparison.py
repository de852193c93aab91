"""Time our backends and the peers on one network, and see that they agree."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from publishing import Check, side_by_side
from simulation_parts import release
from simulation_parts.common import (
    BATCH,
    Case,
    by_turns,
    cpu_seconds,
    default_steps,
    inputs_for,
    network,
    pulses,
    warmed,
)
from simulation_parts.peers import PEERS, Runner

BACKENDS = ("native", "csr", "dense")

SMALL_BATCH = 256
"""For the runners that would take over a second on the whole batch."""
FIRST_CALL_WORK = (1e7, 5e9, 2e10)
"""In terms: a small job, and two near the sizes that just repay code for their phases."""
NOISE = 1.05
"""Two timings of the same code may differ by this factor."""


@dataclass(frozen=True)
class Result:
    case: Case
    seconds: dict[str, float]
    """For one input, by backend or peer."""
    difference: float
    """The furthest that any runner's output is from CSR's, as a share of that output's range."""
    two_threads: float
    later_call: float
    first_call: float
    """Both are times over the last release's. The first call's is the worst of three jobs."""

    def speedup(self, name: str) -> float:
        return self.seconds[name] / self.seconds["native"]

    @property
    def lead(self) -> float:
        """How many times as fast as the closest peer."""
        return min(self.speedup(peer) for peer in PEERS if peer in self.seconds)


def compare(case: Case, rivals: release.Rivals) -> Result:
    print(f"comparing on {case.name}", file=sys.stderr)
    net, steps = network(case), default_steps(case)
    native = warmed(case, steps)
    runners = {name: partial(net, steps=steps, backend=name, threads=1) for name in BACKENDS}
    for name, peer in PEERS.items():
        if settings := list(peer(net.to_csr())):
            runners[name] = partial(_fastest(settings), steps=steps)

    outputs = {name: runner(pulses(SMALL_BATCH)) for name, runner in runners.items()}
    furthest = np.max([abs(y - outputs["csr"]) for y in outputs.values()])

    timings = {name: partial(cpu_seconds, runner) for name, runner in runners.items()}
    seconds = {name: timing(pulses(SMALL_BATCH)) / SMALL_BATCH for name, timing in timings.items()}
    quick = [name for name in runners if seconds[name] * BATCH < 1]
    # Native code and the closest peer decide the targets, so they get more turns.
    closest = min(seconds.keys() - BACKENDS, key=seconds.get)
    for names in (quick, ["native", closest]):
        times = by_turns([partial(timings[name], pulses()) for name in names], budget=1.5)
        seconds |= {n: min(seconds[n], time / BATCH) for n, time in zip(names, times, strict=True)}

    x = pulses(inputs_for(1e9, case, steps))
    one, two = side_by_side([partial(native, x, threads=n) for n in (1, 2)], budget=2)
    later = rivals.ratio(partial(release.later_call, case, steps), budget=1.5)
    batches = [inputs_for(work, case, steps) for work in FIRST_CALL_WORK]
    first = max(rivals.ratio(partial(release.first_call, case, steps, n), 0) for n in batches)
    return Result(case, seconds, furthest / np.ptp(outputs["csr"]), one / two, later, first)


def _fastest(settings: list[Runner]) -> Runner:
    trials = [partial(cpu_seconds, runner, pulses(BATCH // 2), 15) for runner in settings]
    return settings[np.argmin(by_turns(trials, budget=0.2))]


def checks(results: list[Result]) -> Iterator[Check]:
    for result in results:
        name, target = result.case.name, result.case.target
        if target:
            yield Check(f"{name}: speed over the closest peer", result.lead, at_least=target)
        else:
            yield Check(f"{name}: time over the last release's", result.later_call, at_most=NOISE)
        yield Check(f"{name}: first call over the last release's", result.first_call, at_most=3)
    lead = min(result.lead for result in results if result.case.strategy != "dense")
    yield Check("speed over the closest peer on a compiled network, at worst", lead, at_least=1)
    difference = np.max([result.difference for result in results])
    yield Check("largest difference from CSR, over the output's range", difference, at_most=1e-10)
