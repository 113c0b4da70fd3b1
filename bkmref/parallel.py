"""Spreads kernel calls over threads. The C kernels release the GIL."""

import os
import threading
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

    After an error or Ctrl-C no further item starts, so keep each item well under a second.
    """
    todo = list(items)
    if threads == 1 or len(todo) < 2:
        return [function(item) for item in todo]
    results: dict[int, Result] = {}
    errors: dict[int, BaseException] = {}
    queue = iter(range(len(todo)))

    def work() -> None:
        index = -1
        try:
            while not errors and (index := next(queue, -1)) >= 0:
                results[index] = function(todo[index])
        except BaseException as error:
            errors[index if isinstance(error, Exception) else -1] = error

    workers = [threading.Thread(target=work) for _ in range(min(threads, len(todo)) - 1)]
    for worker in workers:
        worker.start()
    work()
    for worker in workers:
        worker.join()
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in range(len(todo))]


def spans(count: int, size: int) -> list[tuple[int, int]]:
    """Cuts range(count) into (start, stop) pairs of at most `size`."""
    return [(start, min(start + size, count)) for start in range(0, count, size)]
