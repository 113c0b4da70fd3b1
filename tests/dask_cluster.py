"""A Dask scheduler and two worker processes on 127.0.0.1, for the `cluster` fixture."""

import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack

from files import environment

WORKER = """
import asyncio, sys
from distributed import Worker

async def serve():
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    async with Worker(sys.argv[1], name=sys.argv[2], nthreads=1, **local) as worker:
        await worker.finished()

asyncio.run(serve())
"""


class LoopbackCluster:
    """`address` goes to --scheduler or to `batch.dask_executor`.

    The workers start in an empty folder, so a relative path means nothing to them, as on another machine.
    """

    def __enter__(self):
        from distributed import LocalCluster

        with ExitStack() as stack:
            local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
            cluster = LocalCluster(
                n_workers=0, protocol="tcp://", scheduler_kwargs={"dashboard": False}, **local
            )
            self.scheduler = stack.enter_context(cluster).scheduler
            self.address = self.scheduler.address
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            self.workers = {}
            for name in ("first", "second"):
                command = [sys.executable, "-c", WORKER, self.address, name]
                worker = subprocess.Popen(command, cwd=folder, env=environment(), stderr=subprocess.DEVNULL)
                self.workers[name] = stack.enter_context(worker)
                stack.callback(worker.kill)
            self._wait(lambda: len(self.scheduler.workers) == 2, "the workers did not start")
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._stack.close()

    def stop_a_busy_worker(self):
        """Kills a worker that has unfinished tasks. Call it while work is being submitted or awaited."""
        name = self._wait(
            lambda: next((w.name for w in list(self.scheduler.workers.values()) if w.processing), None),
            "no worker had anything to do",
        )
        self.workers[name].kill()
        self.workers[name].wait()

    @staticmethod
    def _wait(condition, failure):
        for _ in range(60_000):
            if result := condition():
                return result
            time.sleep(0.002)
        raise TimeoutError(failure)
