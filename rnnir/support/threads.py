"""Spread a batch over threads in blocks, with progress, and so that Ctrl-C stops it at once."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache

from rnnir.ir.errors import require_integer
from rnnir.support import progress

Job = Callable[[slice], Iterator[int]]
"""Computes one block of the batch in short stretches, and yields the steps that each one took."""

Check = Callable[[], None]
"""Called after each stretch. It cancels the run by raising, and the caller gets its exception."""

PROGRESS_REPORTS = 1000
MAX_POOL_THREADS = 1024
BLOCKS_A_THREAD = 4
LEAST_SPLIT_BLOCK = 512

SECONDS_A_THREAD = 5e-4
"""Waking a thread pays when it gets at least this much to do."""

COMPILING = threading.RLock()
"""Held while a backend is built. A fork waits for it, since LLVM's locks would stay taken."""


def checked_threads(threads: int | None) -> int | None:
    return None if threads is None else require_integer("threads", threads, 1, MAX_POOL_THREADS)


def threads_for(seconds: float, most: int) -> int:
    """How many threads to give a job that would take one thread this long."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, min(cores or 1, most, int(seconds / SECONDS_A_THREAD)))


def run_blocks(
    job: Job, batch: int, steps: int, block_size: int, threads: int, check: Check | None = None
) -> None:
    """Do the job for `batch` inputs of `steps` steps each. The calling thread takes a share."""
    if not batch:
        return
    blocks = -(-batch // block_size)
    threads = min(threads, batch)
    if threads > 1:  # smaller blocks let a quicker core take more of them
        blocks = max(blocks, min(BLOCKS_A_THREAD * threads, batch // LEAST_SPLIT_BLOCK))
    blocks = min(batch, blocks + -blocks % threads)  # equal shares
    waiting = iter(range(blocks))
    taking, stop = threading.Lock(), threading.Event()

    def next_block() -> int | None:
        with taking:
            return next(waiting, None)

    def work(advance: progress.Advance) -> None:
        unreported, report_at = 0, batch * steps // PROGRESS_REPORTS
        try:
            for block in iter(next_block, None):
                start, end = block * batch // blocks, (block + 1) * batch // blocks
                for taken in job(slice(start, end)):
                    if stop.is_set():
                        return
                    if check:
                        check()
                    unreported += taken * (end - start)
                    if unreported > report_at:
                        advance(unreported)
                        unreported = 0
            advance(unreported)
        except BaseException:
            stop.set()
            raise

    with progress.task("running", batch * steps) as advance:
        pool = _pool(flushing=sys.float_info.min / 2 == 0)
        try:
            others = []
            with suppress(RuntimeError):  # once Python is exiting, this thread does it all
                for _ in range(threads - 1):
                    others.append(pool.submit(work, advance))
            work(advance)
            for other in others:
                other.result()
        finally:
            stop.set()


@cache
def _pool(flushing: bool) -> ThreadPoolExecutor:
    """Threads start on demand and then stay, since starting one takes as long as a small job.

    A thread keeps its starter's way with subnormals, so callers who flush them have their own.
    """
    return ThreadPoolExecutor(MAX_POOL_THREADS, "rnnir")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # threads do not survive a fork
    os.register_at_fork(
        before=COMPILING.acquire,
        after_in_parent=COMPILING.release,
        after_in_child=COMPILING.release,
    )
