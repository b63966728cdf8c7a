"""Tells the user, on standard error, what a run is doing."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from numba.core import event

from edacore.engine.loop import Engine

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1.0, 60.0


class _CompileNotice(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, _: Any) -> None:
        if not self.said:
            self.said = True
            say("Compiling kernels; later runs start faster.")

    def on_end(self, _: Any) -> None:
        pass


_notice = _CompileNotice()


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Say once that kernels are being compiled, if any are."""
    with event.install_listener("numba:compile", _notice):
        yield


@contextmanager
def showing_progress(engine: Engine) -> Iterator[None]:
    """A bar in a terminal or notebook, or else lines for a log. A thread of its own draws them."""
    from rich.console import Console

    console = Console(stderr=True)
    live = console.is_terminal or console.is_jupyter
    with announcing_compilation(), _bar(engine, console) if live else _log(engine):
        yield


def say(text: str) -> None:
    """Print to standard error. If that has been closed, the run goes on."""
    with suppress(OSError, ValueError):
        print(text, file=sys.stderr, flush=True)


def _figures(engine: Engine) -> tuple[float | None, list[str]]:
    """The share of the nearest limit that is spent, if there is a limit, and what to show."""
    stop = engine.plan.config.stop
    generations, seconds = engine.run.ledger.generations, engine.run.clock.seconds
    evaluations = engine.evaluations
    spent = [evaluations, seconds, generations]
    limits = [stop.max_evaluations, stop.max_seconds, stop.max_generations]
    shares = [used / limit for used, limit in zip(spent, limits, strict=True) if limit]
    best = f"best {engine.run.books.archive.best_value:.10g}".replace("nan", "-")
    return max(shares, default=None), [best, f"{evaluations:,} evaluations", f"{seconds:.0f} s"]


@contextmanager
def _bar(engine: Engine, console: Any) -> Iterator[None]:
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table

    def draw() -> Table:
        share, texts = _figures(engine)
        line = Table.grid(padding=(0, 2))
        line.add_row(ProgressBar(None if share is None else 1, share or 0, width=24), *texts)
        return line

    live = Live(
        console=console, get_renderable=draw, transient=console.is_terminal, redirect_stdout=False
    )
    live.start()
    try:
        yield
    finally:
        with suppress(OSError):  # the terminal has hung up
            live.stop()


@contextmanager
def _log(engine: Engine) -> Iterator[None]:
    ended = threading.Event()

    def write_lines() -> None:
        pause = _FIRST_PAUSE_SECONDS
        while not ended.wait(pause):
            say("  ".join(_figures(engine)[1]))
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        say("  ".join(_figures(engine)[1]))

    writer = threading.Thread(target=write_lines, daemon=True)
    writer.start()
    try:
        yield
    finally:
        ended.set()
        writer.join()
