"""Run compiled kernels on as many cores as the process may use."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import cache, partial
from math import ceil
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import ParamSpec, TypeVar, cast

Arguments = ParamSpec("Arguments")
Part = TypeVar("Part")
Returned = TypeVar("Returned")

_WORTH_A_THREAD = 300_000
"""The work that takes about as long as waking a thread, and bringing its share into another core's cache."""
_CGROUP = Path("/sys/fs/cgroup")
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])
"""Those of cgroups version 2, and of version 1."""

_most_threads: int | None = None


def limit_threads(count: int | None) -> None:
    """For the whole process. None leaves it to `OMP_NUM_THREADS`."""
    global _most_threads
    _most_threads = count


@contextmanager
def one_thread_by_default() -> Iterator[None]:
    """For a process that shares the cores with others of its kind, unless the user has said how many."""
    before = _most_threads
    limit_threads(before or (None if "OMP_NUM_THREADS" in os.environ else 1))
    try:
        yield
    finally:
        limit_threads(before)


def core_count() -> int:
    """How many threads may work at once: the least of the cores, the CPU quota and what the user allows."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # OpenMP takes a list, with a number for each level of nesting.
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    allowed = _most_threads or (asked.isdecimal() and int(asked))
    return min(cores, allowed or cores, _cpu_quota(_CGROUP) or cores)


@cache
def _cpu_quota(cgroup: Path) -> int | None:
    """A container's, in cores. The libraries that read it cannot be imported once the main thread is over."""
    for files in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # Where there is no quota, it is "max" or -1.
            quota, period = map(int, " ".join((cgroup / name).read_text() for name in files).split())
            return ceil(quota / period) if quota > 0 else None
    return None


def in_parallel(task: Callable[[Part], Returned], parts: Sequence[Part]) -> list[Returned]:
    """The task's result for each part, in order. No part may read what another writes."""
    if len(parts) < 2 or (cores := core_count()) < 2:
        return [task(part) for part in parts]
    jobs, others = _pool(os.getpid(), cores - 1), [Future[Returned]() for _ in parts[1:]]
    for outcome, part in zip(others, parts[1:], strict=True):
        jobs.put(partial(_settle, outcome, partial(task, part)))
    return [task(parts[0]), *(other.result() for other in others)]


def alongside(task: Callable[[], Returned], other: Callable[[], object]) -> Returned:
    """The task's result, once another core has done the other job too. That one may not use `in_parallel`."""
    return cast(Returned, in_parallel(lambda job: job(), (task, other))[0])


def share_count(work: int) -> int:
    """Among how many threads this much work is best shared."""
    return 1 if work < 2 * _WORTH_A_THREAD else min(core_count(), work // _WORTH_A_THREAD)


def in_shares(task: Callable[[int, int], Returned], count: int, work: int | None = None) -> list[Returned]:
    """Call `task(first, stop)` on equal shares of `range(count)`."""
    if (shares := share_count(count if work is None else work)) == 1:
        return [task(0, count)]
    spans = [(count * share // shares, count * (share + 1) // shares) for share in range(shares)]
    return in_parallel(lambda span: task(*span), spans)


def interruptible(kernel: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Compiled code cannot hear Ctrl-C, so run it aside while the calling thread only waits."""

    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
        outcome: Future[Returned] = Future()
        Thread(target=_settle, args=(outcome, partial(kernel, *arguments, **keywords)), daemon=True).start()
        return outcome.result()

    return call


def _settle(outcome: Future[Returned], job: Callable[[], Returned]) -> None:
    try:
        outcome.set_result(job())
    except BaseException as error:
        outcome.set_exception(error)


@cache
def _pool(process: int, size: int) -> SimpleQueue[Callable[[], None]]:
    """A queue that so many threads serve. Each process has its own, because threads do not survive a fork.

    A `ThreadPoolExecutor` would take no more work once the main thread has ended.
    """
    jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()

    def serve() -> None:
        while True:
            jobs.get()()

    for _ in range(size):
        Thread(target=serve, name="mdp-engine", daemon=True).start()
    return jobs
