"""Tells the user, on standard error, what a run is doing."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event

from edacore.engine.loop import Engine


class _CompileNotice(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, _: Any) -> None:
        if not self.said:
            self.said = True
            print("Compiling kernels; later runs start faster.", file=sys.stderr)

    def on_end(self, _: Any) -> None:
        pass


_notice = _CompileNotice()


@contextmanager
def announcing_compilation() -> Iterator[None]:
    with event.install_listener("numba:compile", _notice):
        yield


@contextmanager
def showing_progress(engine: Engine) -> Iterator[None]:
    """A bar that rich's own thread redraws, so the loop does nothing for it."""
    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table

    stop = engine.plan.config.stop

    def draw() -> Table:
        generations, seconds = engine.ledger.generations, engine.clock.seconds
        evaluations = engine.ledger.evaluations + engine.batch.filled
        spent = [evaluations, seconds, generations]
        limits = [stop.max_evaluations, stop.max_seconds, stop.max_generations]
        shares = [used / limit for used, limit in zip(spent, limits, strict=True) if limit]
        line = Table.grid(padding=(0, 2))
        line.add_row(
            ProgressBar(1 if shares else None, max(shares, default=0), width=24),
            f"best {engine.door.archive.best_value:.10g}".replace("nan", "-"),
            f"{evaluations:,} evaluations",
            f"{seconds:.0f} s",
        )
        return line

    console = Console(stderr=True)
    live = Live(
        console=console, get_renderable=draw, transient=console.is_terminal, redirect_stdout=False
    )
    try:
        with announcing_compilation(), live:
            yield
    finally:
        if not console.is_terminal:  # rich leaves its last line open
            console.line()
