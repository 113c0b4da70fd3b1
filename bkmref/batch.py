"""Runs one function over many items: on this machine's cores, or on any concurrent.futures executor."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

from bkmref import __version__
from bkmref.errors import Error, describe, optional_module
from bkmref.parallel import thread_count

Item = TypeVar("Item")
Value = TypeVar("Value")

Progress = Callable[[int, int], None]
"""Called with the number of items done and the number in all."""

# Items handed to the caller's executor and not yet collected. It bounds both memory and the cores kept busy.
AHEAD = 256


@dataclass(frozen=True)
class Outcome(Generic[Item, Value]):
    """What became of one item: a value, or the error that its input caused."""

    item: Item
    value: Value | None = None
    error: Error | OSError | None = None

    def result(self) -> Value:
        """The value. Raises the error, if there was one."""
        if self.error:
            raise self.error
        return cast(Value, self.value)


def map_items(
    function: Callable[[Item], Value],
    items: Iterable[Item],
    *,
    executor: Executor | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    total: int | None = None,
) -> Iterator[Outcome[Item, Value]]:
    """Yields each item's outcome, in order. A bkmref.Error or an OSError stops only its own item.

    Without an executor the work runs on `threads` threads. With one, the function and the items must
    pickle, and should carry bytes, not paths: a worker may not see these disks. Items are drawn only a
    little ahead of the results; `total` is their number, for `progress`, where they have no length.
    """
    threads = thread_count(threads)
    total = len(items) if isinstance(items, Sized) else total or 0
    pool = executor or ThreadPoolExecutor(threads)
    pending: deque[tuple[Item, Future[Value]]] = deque()

    def outcomes() -> Iterator[Outcome[Item, Value]]:
        for item in items:
            pending.append((item, pool.submit(function, item)))
            while pending and (len(pending) >= (AHEAD if executor else 8 * threads) or pending[0][1].done()):
                yield _collect(*pending.popleft())
        while pending:
            yield _collect(*pending.popleft())

    try:
        if progress:
            progress(0, total)
        for done, outcome in enumerate(outcomes(), 1):
            yield outcome
            if progress:
                progress(done, total)
    finally:
        for _, future in pending:
            future.cancel()
        if not executor:
            pool.shutdown(wait=False)  # Ctrl-C does not wait for a large picture


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """An executor on the Dask scheduler at `address`. Dask reruns the work of a worker that is lost."""
    distributed = optional_module("distributed", "dask", "running on a Dask cluster")
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Error(f"cannot reach a Dask scheduler at {address}: {describe(error)}") from None
    with client:
        try:
            _check_installed(client)
            yield _DaskExecutor(client)
        except Exception as error:
            if client.status != "running" or isinstance(error, CancelledError):
                raise Error(f"lost the Dask scheduler at {address}") from None
            if isinstance(error, distributed.KilledWorker):
                raise Error(
                    "one item ended every Dask worker that tried it; it may need more memory"
                ) from None
            raise


def _check_installed(client: Any) -> None:
    """Work that a worker cannot import ends that worker, and another release might give other bytes."""
    from pkgutil import resolve_name

    question = (resolve_name, "bkmref:__version__")
    try:
        versions = {client.run_on_scheduler(*question), *client.run(*question, on_error="return").values()}
    except ImportError:
        versions = set()
    if versions != {__version__}:
        raise Error(f"the Dask scheduler and each of its workers need bkmref {__version__} installed")


class _DaskExecutor(Executor):
    """Dask's own `get_executor` can leave a future unfinished for ever when the scheduler is lost."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def submit(self, function: Callable[..., Value], /, *arguments: Any, **keywords: Any) -> Future[Value]:
        future: Future[Value] = Future()

        def finish(remote: Any) -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(remote.result())
                except BaseException as error:
                    future.set_exception(error)

        self._client.submit(function, *arguments, pure=False, **keywords).add_done_callback(finish)
        return future


def _collect(item: Item, future: Future[Value]) -> Outcome[Item, Value]:
    try:
        return Outcome(item, future.result())
    except (Error, OSError) as error:
        # A traceback would keep the item's pixels alive for as long as the caller keeps the error.
        error.__context__ = None
        return Outcome(item, error=error.with_traceback(None))
