"""Runs a `TaskPool`'s tasks on a Dask cluster."""

import asyncio
import time
from collections import deque
from concurrent.futures import CancelledError, Future, InvalidStateError
from contextlib import suppress
from statistics import fmean
from typing import Any

from edacore.execution.executors import SMALL_BYTES, ExecutorWorkers, broken, deliver, forget
from edacore.execution.packing import Answer, Function

_RECOUNT_SECONDS = 0.5
# About how long a worker would wait between two tasks, were the second sent only after the first.
_ROUND_TRIP_SECONDS = 0.05
_LATEST_TASKS = 64


def is_dask(executor: Any) -> bool:
    """Whether `executor` is a Dask client or a client's executor."""
    return any(kind.__module__.startswith("distributed.") for kind in type(executor).__mro__)


class DaskWorkers(ExecutorWorkers):
    """A Dask client, or the executor that its `get_executor` gives.

    Short tasks are sent a little ahead, unless they are `timed` or `workers` limits their number.
    """

    def __init__(self, function: Function, dask: Any, workers: int | None, timed: bool) -> None:
        super().__init__(function, dask, workers)
        self._client = getattr(dask, "_client", dask)
        self._options = getattr(dask, "_kwargs", {}) | {"pure": False}  # or equal tasks merge
        self._threads, self._counted = 0, -_RECOUNT_SECONDS
        self._unsent: dict[Future[Any], tuple[Any, ...]] = {}
        self._sent: dict[Future[Any], Any] = {}
        self._sends_ahead = not timed and workers is None
        self._durations: deque[float] = deque(maxlen=_LATEST_TASKS)
        self._has_plugin = len(self._packed or b"") >= SMALL_BYTES
        if self._packed and self._has_plugin:
            self._client.register_plugin(_delivery(self._key, self._packed), name=self._key)

    @property
    def starting(self) -> bool:
        """Whether tasks are waiting for workers that have yet to join, or have left."""
        return self._cluster_threads() - len(self._hung) < len(self._running)

    def ended(self, seconds: float) -> list[tuple[Any, Answer]]:
        if self._unsent:
            self._send()
        if self._sends_ahead and (durations := self._durations.copy()):
            self.spare = round(self.size * min(1, _ROUND_TRIP_SECONDS / (fmean(durations) or 1)))
        return super().ended(seconds)

    def close(self) -> None:
        super().close()
        with suppress(Exception):  # the cluster may be gone
            self._client.cancel(list(self._sent.values()))
            if self._has_plugin:
                self._client.unregister_worker_plugin(self._key)

    def _count(self) -> int:
        """An empty cluster gets one task, which makes an adaptive one grow."""
        return self._stated or self._cluster_threads() or 1 + len(self._hung)

    def _cluster_threads(self) -> int:
        if time.monotonic() > self._counted + _RECOUNT_SECONDS:
            with suppress(Exception):  # the tasks report a lost scheduler
                self._threads = sum(self._client.nthreads().values())
            self._counted = time.monotonic()
        return self._threads

    def _submit(self, *call: Any) -> Future[Any]:
        """Tasks go out together, as the scheduler spends far more on a message than on a task."""
        self._unsent[future := Future[Any]()] = call
        return future

    def _send(self) -> None:
        unsent, self._unsent = self._unsent, {}
        functions, *arguments = map(list, zip(*unsent.values(), strict=True))
        try:
            tasks = self._client.map(functions[0], *arguments, **self._options)
        except Exception as error:
            raise broken(error) from error
        for future, task in zip(unsent, tasks, strict=True):
            self._sent[future] = task
            self._client.loop.add_callback(self._relay, task, future)

    async def _relay(self, task: Any, future: Future[Any]) -> None:
        """In the client's own thread, so that a slow or lost result holds up no other."""
        started = time.monotonic()
        with suppress(InvalidStateError):  # the pool has closed
            try:
                future.set_result(await task)
                self._durations.append(time.monotonic() - started)
            except (Exception, asyncio.CancelledError) as error:
                future.set_exception(error if isinstance(error, Exception) else CancelledError())
        del self._sent[future]


def _delivery(key: str, packed: bytes) -> Any:
    """A plugin, since Dask hands those to each worker once, also to one that joins later."""
    from distributed import WorkerPlugin

    class Delivery(WorkerPlugin):  # type: ignore[misc, unused-ignore]
        def setup(self, worker: Any) -> None:
            deliver(key, packed)

        def teardown(self, worker: Any) -> None:
            forget(key)

    return Delivery()
