"""Local processes that each call one function, and that end with their parent."""

import multiprocessing
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

import loky.backend
import psutil

from edacore.errors import ConfigError
from edacore.execution.packing import (
    Answer,
    Function,
    WorkerDied,
    answer,
    pack,
    sendable,
    unsendable,
)
from edacore.execution.reseeding import GLOBAL_GENERATORS, reseed
from edacore.processes import kill_tree

# A process's own children can hold its pipe open after its death.
_LOOK_FOR_DEATHS_SECONDS = 0.05
# For idle workers to flush their files and exit: after finished work, and after broken-off work.
_LEAVING_SECONDS, _HURRIED_SECONDS = 5.0, 0.5

_starting = threading.Lock()


class _Worker:
    """One process for one task at a time, so that a death is pinned on that task alone.

    Tasks go straight down a pipe. An executor's queues and threads would add half a millisecond.
    """

    def __init__(self, packed: bytes, threads: int, reseeds: bool) -> None:
        # Workers share the cores, unless the user has said otherwise.
        names = [f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")]
        environment = {name: os.environ.get(name, str(threads)) for name in names}
        context = loky.backend.get_context("loky")
        self.pipe, far_end = context.Pipe()
        arguments = far_end, os.getpid(), reseeds
        self.process = context.Process(target=_serve, args=arguments, env=environment)
        # A daemon, such as a Dask worker, may have no children lest they outlive it. Ours do not.
        with _starting:
            this = multiprocessing.current_process()
            daemon, this.daemon = this.daemon, False
            try:
                self.process.start()
            finally:
                this.daemon = daemon
        far_end.close()
        # Sending a large function blocks until the process is up.
        threading.Thread(target=self.send, args=(packed,), daemon=True).start()

    def send(self, message: bytes) -> None:
        with suppress(OSError):  # whoever waits for the answer reports the death
            self.pipe.send_bytes(message)

    def receive(self) -> Answer:
        with suppress(EOFError, OSError):
            if self.pipe.poll():
                received: Answer = pickle.loads(self.pipe.recv_bytes())
                return received
        self.process.join(1)
        return Answer(
            error=WorkerDied(f"the worker terminated with status {self.process.exitcode}")
        )

    def kill(self) -> None:
        kill_tree(self.process.pid)
        self.process.join()
        self.pipe.close()


class LocalWorkers:
    """A `TaskPool`'s own processes. One that dies is replaced while the others work on."""

    spare = 0

    def __init__(
        self, function: Function, count: int, threads: int, prepare: Callable[[], Any]
    ) -> None:
        self.size, self._threads, self._packed = count, threads, pack((function, prepare))
        self._idle: list[_Worker] = []
        # Each with its task, or with None while it starts.
        self._busy: dict[_Worker, Any] = {}
        self._looked = time.monotonic()
        try:
            for _ in range(count):
                self._add(reseeds=count > 1)
        except OSError as error:
            self.close()
            started = len(self._busy)
            raise ConfigError(f"workers: only {started} could be started: {error}") from None

    @property
    def starting(self) -> bool:
        return None in self._busy.values()

    def has_room(self) -> bool:
        while self._idle and not self._idle[-1].process.is_alive():
            self._idle.pop().kill()
        if not self._idle and len(self._busy) < self.size:
            self._add(reseeds=True)
        return bool(self._idle)

    def start(self, task: Any, items: Any) -> None:
        self._idle[-1].send(pack(items))
        self._busy[self._idle.pop()] = task

    def ended(self, seconds: float) -> list[tuple[Any, Answer]]:
        workers = {worker.pipe: worker for worker in self._busy}
        ready: list[Any] = wait(list(workers), seconds)
        ended = [workers.pop(pipe) for pipe in ready]
        if time.monotonic() > self._looked + _LOOK_FOR_DEATHS_SECONDS:
            self._looked = time.monotonic()
            ended += [worker for worker in workers.values() if not worker.process.is_alive()]
        answers = [self._settle(worker) for worker in ended]
        return [(task, received) for task, received in answers if task is not None]

    def give_up(self, task: Any) -> None:
        worker = next(worker for worker, held in self._busy.items() if held is task)
        del self._busy[worker]
        worker.kill()

    def close(self) -> None:
        """Let the idle ones exit in good order, and kill the rest."""
        deadline = time.monotonic() + (_HURRIED_SECONDS if self._busy else _LEAVING_SECONDS)
        try:
            for worker in self._idle:
                worker.pipe.close()
            for worker in self._idle:
                worker.process.join(max(0, deadline - time.monotonic()))
        finally:
            for worker in [*self._idle, *self._busy]:
                worker.kill()

    def _add(self, reseeds: bool) -> None:
        self._busy[_Worker(self._packed, self._threads, reseeds)] = None

    def _settle(self, worker: _Worker) -> tuple[Any, Answer]:
        received, task = worker.receive(), self._busy[worker]
        if task is None and received.error is not None:
            raise unsendable(received.error) from received.error
        del self._busy[worker]
        if isinstance(received.error, WorkerDied):
            worker.kill()
        else:
            self._idle.append(worker)
        return task, received


def _serve(pipe: Connection, parent: int, reseeds: bool) -> None:
    # The parent handles these, also when a job scheduler sends them to every process. Unlike
    # SIG_IGN, a handler is not passed on to the objective's own children.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    if hasattr(os, "setpgid"):
        os.setpgid(0, 0)  # so that its children can be found after its death
    threading.Thread(target=_exit_after, args=(parent,), daemon=True).start()
    with suppress(EOFError, OSError):
        packed = pipe.recv_bytes()
        try:
            function, prepare = pickle.loads(packed)
            if reseeds:
                reseed((function, GLOBAL_GENERATORS))
            prepare()
        except BaseException as error:
            return pipe.send_bytes(pack(Answer(error=sendable(error))))
        del packed
        pipe.send_bytes(pack(Answer()))
        while True:
            pipe.send_bytes(answer(function, pipe.recv_bytes()))


def _exit_after(pid: int) -> None:
    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    kill_tree(os.getpid())
