"""Prove a program by running every input until a step changes no neuron.

That shows at once that no neuron passes its bits, what the largest error is, and that the output
stays for ever. A neuron that does not fit gets a wider scale, and all the inputs run again.
"""

import math
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from rnnir.backends.integers.kernel import Runner
from rnnir.backends.integers.lowering import lower
from rnnir.backends.integers.program import Integers, Program
from rnnir.backends.integers.reference import Reference
from rnnir.backends.integers.scales import Activity, widened
from rnnir.ir import Graph, InputError

_MAX_ROUNDS = 8
_SAMPLE = 2**16


@dataclass(frozen=True)
class Trial:
    """A graph lowered at one width, and what its latest runs have shown.

    On the codes that ran, nothing overflows and no neuron changes after step `steps`. `error`
    bounds their error in last places. A run that reaches `step_limit` is refused.
    """

    graph: Graph
    width: int
    reference: Reference
    step_limit: int
    program: Program
    steps: int = 0
    error: float = 0.0

    @staticmethod
    def sketch(graph: Graph, activity: Activity, width: int, reference: Reference) -> "Trial":
        """Lower the graph, and run it on the landmarks alone."""
        program = lower(graph, activity.scales(width), reference.bits, reference.point)
        trial = Trial(graph, width, reference, 2 * activity.steps + 16, program)
        return trial._run(reference.landmarks, math.inf)

    def prove(self, goal: float = math.inf) -> "Trial":
        """Run every input. An error that reaches the goal may end this early, with no proof."""
        trial, codes = self, self.reference.codes
        if len(codes) > _SAMPLE:  # most failures show on a sample, and far sooner
            sample = np.random.default_rng(0).integers(codes.start, codes.stop, _SAMPLE)
            trial = trial._run(np.sort(sample), goal)
        return trial if trial.error >= goal else trial._run(codes, goal)

    def _run(self, codes: range | Integers, goal: float) -> "Trial":
        trial, bits = self, self.reference.bits
        for _ in range(_MAX_ROUNDS):
            trial, peaks = trial._run_once(codes, goal)
            pairs = zip(trial.program.scales, peaks.tolist(), strict=True)
            scales = tuple(widened(scale, peak, self.width) for scale, peak in pairs)
            if scales == trial.program.scales:
                return trial
            trial = replace(trial, program=lower(self.graph, scales, bits, self.reference.point))
        raise InputError("its neurons overflow at every scale that was tried")

    def _run_once(self, codes: range | Integers, goal: float) -> tuple["Trial", Integers]:
        """Also returns the neurons' peaks. Once one is too high, only they mean anything."""
        tops = np.array([scale.top for scale in self.program.scales], np.int64)
        steps, error, peaks, allowed = 0, 0.0, np.zeros_like(tops), self.reference.codes
        doing = f"running {len(codes):,} inputs at width {self.width}"
        with closing(Runner(self.program, self.step_limit).blocks(codes, doing)) as blocks:
            for given, (outputs, block_peaks, last_change) in blocks:
                peaks = np.maximum(peaks, block_peaks)
                if np.any(peaks > tops):
                    continue
                if last_change == self.step_limit:
                    raise InputError(f"it does not come to rest by step {last_change:,}")
                steps = max(steps, last_change)
                error = max(error, self.reference.error(given, outputs))
                if error >= goal:
                    break
                if outputs.min() < allowed[0] or outputs.max() > allowed[-1]:
                    raise InputError(
                        f"it errs by {error:,.1f} last places or more, and so its output "
                        f"overflows {self.reference.bits} bits"
                    )
        return replace(self, steps=steps, error=error), peaks
