"""Time native `net(x)` in today's code and in the last release, each in a process of its own."""

import multiprocessing
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from simulation_parts.common import Case, by_turns, cpu_seconds, pulses, warmed

RELEASE = "2168bbc"
ROOT = Path(__file__).parents[2]


class Rivals(ExitStack):
    def __enter__(self) -> "Rivals":
        folder = self.enter_context(TemporaryDirectory())
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        self._workers = []
        for source in (str(ROOT), folder):
            sys.path.insert(0, source)  # a spawned process starts with this path
            worker = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
            self._workers.append(self.enter_context(worker))
            assert worker.submit(_source).result().is_relative_to(source)
            del sys.path[0]
        return self

    def ratio(self, timing: partial, budget: float) -> float:
        """Today's time over the release's."""
        turns = [lambda worker=worker: worker.submit(timing).result() for worker in self._workers]
        today, before = by_turns(turns, budget)
        return today / before


def _source() -> Path:
    return Path(sys.modules["rnnir"].__file__)


def first_call(case: Case, steps: int, batch: int) -> float:
    net = case.build()
    net(0, steps, backend="csr")  # lowering the weights is no part of the native backend
    return cpu_seconds(net, pulses(batch), steps, backend="native", threads=1)


def later_call(case: Case, steps: int) -> float:
    return cpu_seconds(warmed(case, steps), pulses())
