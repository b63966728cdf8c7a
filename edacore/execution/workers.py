"""Local processes that each call one function, and that end with their parent."""

from __future__ import annotations

import os
import pickle
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterable
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

import cloudpickle
import loky.backend
import psutil

from edacore.errors import ConfigError, ObjectiveError

# A process's own children can hold its pipe open after its death.
_LOOK_FOR_DEATHS_SECONDS = 0.05
# For idle workers to flush their files and exit: after finished work, and after broken-off work.
_LEAVING_SECONDS, _HURRIED_SECONDS = 5.0, 0.5

Function = Callable[[Any], Any]


class Worker:
    """One process for one task at a time, so that a death is pinned on that task alone.

    Tasks go straight down a pipe. An executor's queues and threads would add half a millisecond.
    """

    @classmethod
    def team(
        cls, count: int, function: Function, threads: int, prepare: Callable[[], Any] = tuple
    ) -> list[Worker]:
        """Start `count` workers side by side. Each one's libraries may use `threads` threads."""
        packed, workers = _pack((function, prepare)), []
        try:
            for _ in range(count):
                workers.append(cls(packed, threads))
        except OSError as error:
            cls.dismiss(workers)
            raise ConfigError(f"workers: only {len(workers)} could be started: {error}") from None
        return workers

    def __init__(self, packed: bytes, threads: int) -> None:
        self._packed, self._threads = packed, threads
        self._start()

    def _start(self) -> None:
        # Workers share the cores, unless the user has said otherwise.
        names = [f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")]
        environment = {name: os.environ.get(name, str(self._threads)) for name in names}
        context = loky.backend.get_context("loky")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end, os.getpid()), env=environment)
        self._process.start()
        far_end.close()
        self._starting, self._killed, self._task = True, False, Future[Any]()
        # Sending a large function blocks until the process is up.
        threading.Thread(target=_send, args=(self._pipe, self._packed), daemon=True).start()

    def get_ready(self) -> None:
        """Wait until the process is up. One that has died or was killed is replaced."""
        if not self._starting and not self._process.is_alive():
            self.kill()
            self._start()
        if self._starting:
            self.wait([self])
            self._starting = False
            if error := self._task.exception():
                raise _unsendable(error) from error

    def submit(self, argument: Any) -> Future[Any]:
        self.get_ready()
        self._task = Future()
        _send(self._pipe, _pack(argument))
        return self._task

    @staticmethod
    def wait(busy: Iterable[Worker], seconds: float = float("inf")) -> set[Future[Any]]:
        """Settle the tasks that have ended, and return them; after `seconds`, maybe none."""
        workers, deadline = {worker._pipe: worker for worker in busy}, time.monotonic() + seconds
        while True:
            ended = [workers[pipe] for pipe in wait(workers, _LOOK_FOR_DEATHS_SECONDS)]
            ended = ended or [each for each in workers.values() if not each._process.is_alive()]
            if ended or time.monotonic() >= deadline:
                return {worker._settle() for worker in ended}

    def _settle(self) -> Future[Any]:
        try:
            if not self._process.is_alive() and not self._pipe.poll():
                raise EOFError
            result, error = pickle.loads(self._pipe.recv_bytes())
        except (EOFError, OSError):
            self._process.join(1)
            status = self._process.exitcode
            self.kill()
            result, error = None, BrokenExecutor(f"the worker terminated with status {status}")
        if error is None:
            self._task.set_result(result)
        else:
            self._task.set_exception(error)
        return self._task

    def kill(self) -> None:
        """End the process and its children at once. A further task would start another."""
        if not self._killed:
            _kill_offspring(self._process.pid)
            with suppress(psutil.Error):
                psutil.Process(self._process.pid).kill()
            self._process.join()
            self._pipe.close()
            self._killed = True

    @staticmethod
    def dismiss(workers: list[Worker]) -> None:
        """Let the idle ones exit in good order, and kill the rest."""
        idle = [worker for worker in workers if worker._task.done()]
        patience = _LEAVING_SECONDS if len(idle) == len(workers) else _HURRIED_SECONDS
        deadline = time.monotonic() + patience
        try:
            for worker in idle:
                worker._pipe.close()
            for worker in idle:
                worker._process.join(max(0, deadline - time.monotonic()))
        finally:
            for worker in workers:
                worker.kill()


def sendable(error: BaseException) -> BaseException:
    """The error in a form that can travel to another process, with its traceback as a note."""
    text = "".join(traceback.format_exception(error))
    try:
        copy: BaseException = pickle.loads(cloudpickle.dumps(error))
    except Exception:
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    copy.add_note(f"In the worker:\n{text}")
    return copy


def _pack(value: Any) -> bytes:
    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:
        raise _unsendable(error) from error


def _unsendable(error: BaseException) -> ObjectiveError:
    return ObjectiveError(f"the objective cannot be sent to a worker: {error}")


def _send(pipe: Connection, message: bytes) -> None:
    with suppress(OSError):  # whoever waits for the answer reports the death
        pipe.send_bytes(message)


def _serve(pipe: Connection, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    if hasattr(os, "setpgid"):
        os.setpgid(0, 0)  # so that its children can be found after its death
    threading.Thread(target=_exit_after, args=(parent,), daemon=True).start()
    function = None
    with suppress(EOFError, OSError):
        while message := pipe.recv_bytes():
            try:
                if function is None:
                    function, prepare = pickle.loads(message)
                    prepare()
                    answer = cloudpickle.dumps((None, None))
                else:
                    answer = cloudpickle.dumps((function(pickle.loads(message)), None))
            except BaseException as error:
                answer = cloudpickle.dumps((None, sendable(error)))
            with suppress(ValueError, OSError):  # the task may have closed the stream
                print(end="", flush=True)  # a busy worker ends by being killed
            pipe.send_bytes(answer)


def _exit_after(pid: int) -> None:
    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    _kill_offspring(os.getpid())
    os._exit(1)


def _kill_offspring(pid: int) -> None:
    with suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                child.kill()
    if hasattr(os, "killpg"):
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)
