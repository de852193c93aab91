"""Threads that work to a deadline. The caller's thread only waits, so Ctrl-C reaches it at once."""

import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Self, TypeVar

import numpy as np

from rnnir.certifier.enclosure import SIGNAL
from rnnir.certifier.vectors import records

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]
"""Opens a task of this name and total, and gives a function to call with each amount done."""

TURN = 0.05
"""The seconds of work that a thread should get at a time."""


class Workers:
    """Leaving the block sets `signal`, at which compiled code returns with its work undone."""

    def __init__(self, count: int, seconds: float, start: float | None = None) -> None:
        self.count, self.signal = count, records(1, SIGNAL)
        self._start, self._seconds = time.perf_counter() if start is None else start, seconds
        self._pool = ThreadPoolExecutor(count, "rnnir-check")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.signal["stop"] = 1
        self._pool.shutdown(cancel_futures=True)

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._start

    @property
    def remaining(self) -> float:
        return self._seconds - self.elapsed

    def require_time(self) -> None:
        """A job may call this too, to end once nobody waits for it."""
        if self.remaining <= 0 or self.signal["stop"][0]:
            raise TimeoutError

    def map(self, job: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Raises TimeoutError at the deadline. Jobs look for overflow themselves, in silence."""
        self.require_time()
        timeout = min(self.remaining, threading.TIMEOUT_MAX / 2)
        return list(self._pool.map(np.errstate(all="ignore")(job), items, timeout=timeout))
