"""Ends processes, and ends this one in good order."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil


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


@contextmanager
def interrupting_on_signals() -> Iterator[None]:
    """Inside, SIGTERM and SIGHUP raise KeyboardInterrupt, as Ctrl-C does.

    A signal that is ignored, as under nohup, or that has a handler, is left as it is. So are all
    outside the main thread.
    """
    names = ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    taken = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    owner, stopping = os.getpid(), False

    def interrupt(number: int, _: object) -> None:
        nonlocal stopping
        if os.getpid() != owner:  # a forked child, which `Pool.terminate` must be able to end
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        if not stopping:  # a closed terminal sends two, and the second would end the saving
            stopping = True
            raise KeyboardInterrupt

    for number in taken:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
