"""Runs a study, or what is left of it."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import edacore as eda
from edacore_lab.study.audit import Audit
from edacore_lab.study.design import Cell, Design
from edacore_lab.study.dispatch import Pooled, Serial
from edacore_lab.study.identity import digest
from edacore_lab.study.jobs import Asking, Rows, jobs
from edacore_lab.study.results import Results
from edacore_lab.study.runs import Outcome, Run
from edacore_lab.study.spec import Source, load_study
from edacore_lab.study.store import Store, writing

# Is told how many more jobs have finished, and how many more runs.
Tick = Callable[[int, int], None]

_MOST_WORKERS = 4096


def run_study(
    study: Source,
    store: str | PathLike[str] | None = None,
    *,
    workers: int | None = None,
    executor: Any = None,
    quick: bool = False,
    instances: int | None = None,
    retry_failed: bool = False,
    progress: bool = False,
) -> Results:
    """Run a study file or dict. Runs that `store` already holds are not repeated.

    Args:
        store: a SQLite file. By default it is beside a study file, and in memory for a dict.
        workers: local processes; with an executor, the most runs handed to it at once.
        executor: a concurrent.futures executor or a Dask client.
        quick: apply the study's `[quick]` table.
        instances: only so many of each problem's instances, whatever `[quick]` says.
    """
    if workers is not None and not 1 <= workers <= _MOST_WORKERS:
        raise eda.ConfigError(f"workers: should be from 1 to {_MOST_WORKERS:,}, not {workers}")
    if instances is not None and instances < 1:
        raise eda.ConfigError(f"instances: should be at least 1, not {instances}")
    design = Design(*load_study(study, quick, instances is not None), instances)
    if store is None and isinstance(study, str | PathLike):
        store = default_store(Path(study))
    runner = Serial()
    if workers or executor is not None:
        runner = Pooled(workers=workers, executor=executor, threads=design.study.threads)
    with eda.interrupting_on_signals(), ExitStack() as stack:
        opened = stack.enter_context(writing(None if store is None else Path(store)))
        stack.callback(runner.close)
        cells = _audited(list(design.cells()), opened, runner)
        opened.begin(_facts(design), _signature(design, cells), retry_failed)
        tick = stack.enter_context(_progress_bar(design.jobs)) if progress else lambda *_: None
        _Schedule(opened, runner, tick).finish(jobs(design, cells))
        return Results(*opened.contents())


def default_store(study: Path) -> Path:
    """The SQLite file beside a study file."""
    return study.with_suffix(".sqlite")


def _audited(cells: list[Cell], store: Store, runner: Serial) -> list[Cell]:
    """The cells, each with the version of its objective that fresh values show."""
    runs = {cell.run.problem: cell.run for cell in cells if cell.run.version is not None}
    waiting, started = list(runs.values()), 0
    versions: dict[str, int] = {}
    while len(versions) < len(runs):
        while waiting and runner.has_room(started - len(versions)):
            runner.start(Audit(run := waiting.pop(), store.versions(run.problem)))
            started += 1
        for audit, found in runner.finished():
            versions[audit.key] = found["version"]
            store.add_witnesses(audit.key, found["version"], found["probes"], probe=True)
    return [replace(c, run=replace(c.run, version=versions.get(c.run.problem))) for c in cells]


def _signature(design: Design, cells: list[Cell]) -> str:
    """A hash of all that decides the study's rows."""
    sizing, reference = design.study.bisection, design.study.reference
    targets = [design.reference_run(c).key for c in cells if reference and not c.has_goal]
    keys = [(cell.labels, cell.run.key) for cell in cells]
    return digest([keys, design.seeds, repr(sizing), reference and reference.runs, targets])


def _facts(design: Design) -> dict[str, Any]:
    study = design.study
    return {
        "title": study.title,
        "baseline": design.baseline,
        "jobs": design.jobs,
        "bisection": study.bisection and study.bisection.runs,
        "reference": study.reference and study.reference.runs,
    }


class _Schedule:
    def __init__(self, store: Store, runner: Serial, tick: Tick) -> None:
        self._store, self._runner, self._tick = store, runner, tick
        # By the key of a run that has been started: the jobs that wait for it.
        self._waiting: dict[str, list[tuple[int, Asking[Rows]]]] = {}
        self._answered: deque[tuple[int, Asking[Rows], Outcome]] = deque()

    def finish(self, all_jobs: Iterator[Asking[Rows]]) -> None:
        fresh = ((number, job, None) for number, job in enumerate(all_jobs))
        while True:
            while self._runner.has_room(len(self._waiting)):
                turn = self._answered.popleft() if self._answered else next(fresh, None)
                if turn is None:
                    break
                self._advance(*turn)
            self._store.commit()
            if not self._waiting:
                return
            for run, outcome in self._runner.finished():
                self._store.add_run(run, outcome)
                self._tick(0, 1)
                self._answered += [(*job, outcome) for job in self._waiting.pop(run.key)]

    def _advance(self, number: int, job: Asking[Rows], outcome: Outcome | None) -> None:
        """Take a job to its end, or to a run that the store does not hold."""
        try:
            run: Run = next(job) if outcome is None else job.send(outcome)
            while (outcome := self._store.outcome(run.key)) is not None:
                run = job.send(outcome)
        except StopIteration as end:
            self._store.add_rows(number, end.value)
            self._tick(1, 0)
            return
        if run.key not in self._waiting:
            self._runner.start(run)
        self._waiting.setdefault(run.key, []).append((number, job))


@contextmanager
def _progress_bar(total: int) -> Iterator[Tick]:
    """On standard error. Where that is no terminal, a line for each tenth."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    bar = progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        "{task.fields[runs]:,} new runs",
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        refresh_per_second=2,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )
    task = bar.add_task("", total=total, runs=0)
    done = runs = 0

    def tick(more_done: int, more_runs: int) -> None:
        nonlocal done, runs
        tenth = 10 * done // total
        done, runs = done + more_done, runs + more_runs
        bar.update(task, completed=done, runs=runs)
        if bar.disable and 10 * done // total > tenth:
            console.print(f"{done:,} of {total:,} done; {runs:,} new runs", highlight=False)

    with bar:
        yield tick
