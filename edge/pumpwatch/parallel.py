"""Spreading a long run of pure work over the cores."""

import gc
import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_ALONE = 64  # items done before processes are worth starting
_BATCH = 32
_MOST_WORKERS = 16  # one process feeds them all, and cannot keep more busy

_in_worker = False


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_on_cores(
    work: Callable[[T], R], items: Iterable[T], *, slow: bool = False, size: int = 1
) -> Iterator[R]:
    """`map`, in order and in bounded memory. `work`, its items and its results must pickle.

    The first items run here, so that forked workers inherit the loaded kernels. `slow`
    items, of a tenth of a second or more, go to the workers at once and one by one. An item
    may hold the work of `size` windows.
    """
    rest = iter(items)
    workers = 1 if _in_worker else min(cores(), _MOST_WORKERS)
    alone, size = (0, 1) if slow else (_ALONE // size, -(-_BATCH // size))
    yield from map(work, islice(rest, alone if workers > 1 else None))
    if not (batch := list(islice(rest, size))):
        return
    from concurrent.futures import Future, ProcessPoolExecutor
    from multiprocessing import active_children

    others = active_children()
    with ProcessPoolExecutor(workers, initializer=_start_worker) as pool:
        pending: deque[Future[list[R]]] = deque()
        try:
            while batch or pending:
                if batch:
                    pending.append(pool.submit(_work_through, work, batch))
                    batch = list(islice(rest, size))
                if not batch or len(pending) > 3 * workers:
                    yield from pending.popleft().result()
        except KeyboardInterrupt:  # otherwise the pool would finish all that is queued first
            for worker in set(active_children()).difference(others):
                worker.terminate()
            raise


def _work_through(work: Callable[[T], R], batch: list[T]) -> list[R]:
    return [work(item) for item in batch]


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    from multiprocessing import parent_process
    from threading import Thread

    def follow() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    global _in_worker
    _in_worker = True
    gc.freeze()  # or each collection would copy the pages that it shares with the parent
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=follow, daemon=True).start()
