"""Ends processes, and ends this one in good order."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

# A closed terminal sends two signals, and the second must not break off the saving.
_SAVING_SECONDS = 10.0


def kill_tree(pid: int) -> None:
    """Kill a process, its descendants, and the process group that it leads, if any."""
    with suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                child.kill()
    if hasattr(os, "killpg"):
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)
    with suppress(psutil.Error):
        psutil.Process(pid).kill()


def kill_marked(variable: str) -> None:
    """Kill the processes that have inherited this environment variable, even orphans.

    One that has started a session of its own, as a daemon does, is meant to stay.
    """
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            detached = hasattr(os, "getsid") and os.getsid(process.pid) != os.getsid(0)
            if not detached and variable in process.environ():
                kill_tree(process.pid)


@contextmanager
def interrupting_on_signals() -> Iterator[None]:
    """Inside, SIGTERM and SIGHUP raise KeyboardInterrupt, as Ctrl-C does.

    A signal that is ignored, as under nohup, or that has a handler, is left as it is. So are all
    outside the main thread.
    """
    names = ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    taken = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    owner, deaf_until = os.getpid(), 0.0

    def interrupt(number: int, _: object) -> None:
        nonlocal deaf_until
        if os.getpid() != owner:  # a forked child, which `Pool.terminate` must be able to end
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        if time.monotonic() > deaf_until:
            deaf_until = time.monotonic() + _SAVING_SECONDS
            raise KeyboardInterrupt

    for number in taken:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
