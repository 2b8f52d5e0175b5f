"""Running work that releases the GIL in several threads."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from itertools import islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Below this many cells, handing work to a thread costs more than it saves.
THREADED_CELLS = 100_000

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(work: Callable[[int, int], object], count: int, cells: int) -> None:
    """Call `work(start, stop)` on ranges that together cover `range(count)`."""
    shares = min(CORES, count, cells // THREADED_CELLS + 1)
    if shares <= 1:
        work(0, count)
        return
    bounds = [count * share // shares for share in range(shares + 1)]
    others = [_pool(os.getpid()).submit(work, *bounds[share : share + 2]) for share in range(1, shares)]
    work(*bounds[:2])
    for other in others:
        other.result()


def map_in_parallel(work: Callable[[T], R], items: Sequence[T], cells: int) -> list[R]:
    """`map` in threads, if there are enough `cells` of work. Where several items fail, the first one's error wins."""
    if cells < THREADED_CELLS or CORES == 1:
        return list(map(work, items))
    context = copy_context()  # It has the language of messages.
    return list(_pool(os.getpid()).map(lambda item: context.copy().run(work, item), items))


def prefetch(items: Iterable[T]) -> Iterator[T]:
    """Makes the next item in another thread, while the caller works on this one."""
    source, context = iter(items), copy_context()

    def take_one() -> list[T]:
        return context.run(list, islice(source, 1))

    with ThreadPoolExecutor(1, thread_name_prefix="treerules-prefetch") as thread:
        coming = thread.submit(take_one)
        while ready := coming.result():
            coming = thread.submit(take_one)
            yield ready.pop()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(CORES, thread_name_prefix=f"treerules-{process}")
