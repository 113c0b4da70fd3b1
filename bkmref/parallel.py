"""Spreads kernel calls over threads. The C kernels release the GIL."""

import _thread
import os
from collections import deque
from collections.abc import Callable, Iterable
from typing import TypeVar

from bkmref.arguments import check_integer

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(threads: int | None) -> int:
    """The number of threads to use. None means every core that this process may use."""
    if threads is not None:
        return check_integer("threads", threads, 1, 1024)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_threads(function: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """`map` on up to `threads` threads, the caller's among them. The earliest item's error is raised.

    After Ctrl-C no further item starts, so keep each item well under a second.
    """
    todo = list(items)
    if threads == 1 or len(todo) < 2:
        return [function(item) for item in todo]
    results: dict[int, Result] = {}
    errors: dict[int, BaseException] = {}
    # Items that run together lie far apart, or their threads would each clear the same fresh page of memory.
    share = -(-len(todo) // threads)
    queue = iter(sorted(range(len(todo)), key=lambda index: index % share))

    def work(busy: _thread.LockType) -> None:
        with busy:
            for index in queue:
                try:
                    if index < min(errors, default=len(todo)):
                        results[index] = function(todo[index])
                except BaseException as error:
                    errors[index if isinstance(error, Exception) else -1] = error

    # Unlike threading.Thread, this waits for no thread to start or to end, which can take as long as an item.
    locks = [_thread.allocate_lock() for _ in range(min(threads, len(todo)))]
    try:
        for lock in locks[1:]:
            _thread.start_new_thread(work, (lock,))
        work(locks[0])
    finally:
        deque(queue, 0)
        for lock in locks:
            with lock:
                pass
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in range(len(todo))]


def spans(count: int, size: int) -> list[tuple[int, int]]:
    """Cuts range(count) into (start, stop) pairs of at most `size`."""
    return [(start, min(start + size, count)) for start in range(0, count, size)]
