"""Run compiled kernels on every core, with no process-wide setting touched."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Part = TypeVar("Part")
Returned = TypeVar("Returned")


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(task: Callable[[Part], Returned], parts: Sequence[Part]) -> list[Returned]:
    """The task's result for each part, in order. No part may read what another writes."""
    if len(parts) < 2 or core_count() < 2:
        return [task(part) for part in parts]
    others = [_pool(os.getpid()).submit(task, part) for part in parts[1:]]
    return [task(parts[0]), *(other.result() for other in others)]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, because threads do not survive a fork."""
    return ThreadPoolExecutor(core_count() - 1, "mdp-engine")
