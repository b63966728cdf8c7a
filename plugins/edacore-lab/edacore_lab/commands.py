"""`edacore study` and `edacore report`. Heavy imports wait inside, so that --help is quick."""

import shlex
import sys
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import edacore
from edacore import InputError

_INTERRUPTED = 130
_MOST_ERRORS_SHOWN = 10
_SQLITE_HEADER = b"SQLite format 3\0"


def study(
    file: Annotated[Path, Argument(help="A TOML or JSON file.")],
    store: Annotated[Path | None, Option(help="The SQLite file; beside FILE by default.")] = None,
    workers: Annotated[int | None, Option(help="Local processes.")] = None,
    scheduler: Annotated[str | None, Option(help="The address of a Dask scheduler.")] = None,
    quick: Annotated[bool, Option("--quick", help="Apply the study's [quick] table.")] = False,
    instances: Annotated[int | None, Option(help="Only so many of each problem.")] = None,
    retry_failed: Annotated[bool, Option("--retry-failed", help="Repeat failed runs.")] = False,
    csv: Annotated[Path | None, Option(help="Write a row for each run here.")] = None,
    ioh: Annotated[Path | None, Option(help="Write IOHanalyzer's files to this folder.")] = None,
) -> None:
    """Run a study, or go on with it."""
    from edacore_lab.extras import needing
    from edacore_lab.folders import check_empty
    from edacore_lab.study.running import default_store, run_study

    store = store or default_store(file)
    edacore.check_outputs([store, csv], [file])
    if ioh is not None:
        with needing("ioh"):
            import_module("ioh")  # now, and not after hours of runs
        check_empty(ioh)
    with ExitStack() as stack:
        client = None
        if scheduler is not None:
            with needing("dask"):
                from distributed import Client
            try:
                client = stack.enter_context(Client(scheduler))
            except (OSError, ValueError) as error:
                raise InputError(f"no Dask scheduler at {scheduler}: {error}") from None
        try:
            results = run_study(
                file,
                store,
                workers=workers,
                executor=client,
                quick=quick,
                instances=instances,
                retry_failed=retry_failed,
                progress=True,
            )
        except KeyboardInterrupt:
            print(f"Finished runs are in {store}; the same command goes on.", file=sys.stderr)
            raise Exit(_INTERRUPTED) from None
    if csv is not None:
        results.to_csv(csv)
    if ioh is not None:
        results.to_ioh(ioh)
    print(results, flush=True)
    errors = results.errors()
    for message, count in errors.most_common(_MOST_ERRORS_SHOWN):
        print(f"warning: {count:,} failed: {message}", file=sys.stderr)
    if errors.total() == len(results.rows):
        raise Exit(1)
    print(f"\nFor figures and tests: edacore report {shlex.quote(str(store))}", file=sys.stderr)


def report(
    file: Annotated[Path, Argument(help="A run's JSON file, or a study's SQLite file.")],
    output: Annotated[Path | None, Option(help="The page; beside FILE by default.")] = None,
    graph: Annotated[
        Path | None, Option(help="Also write a run's model as .graphml or .dot.")
    ] = None,
    paper: Annotated[
        Path | None, Option(help="Also write PDF and SVG figures and LaTeX tables to this folder.")
    ] = None,
) -> None:
    """Make an HTML page from a run or a study."""
    from edacore import Result
    from edacore_lab.reports.contents import report as page
    from edacore_lab.reports.graphs import write_graph
    from edacore_lab.study.results import Results

    if file.is_dir():
        raise InputError(f"{file} is a folder; for a checkpoint, run it again with --output FILE")
    if not file.is_file():
        raise InputError(f"there is no file {file}")
    if file.suffix.lower() == ".toml":
        raise InputError(
            f"{file} describes work to be done; give the file that `edacore run --output` "
            "wrote, or a study's .sqlite file"
        )
    output = output or file.with_suffix(".html")
    edacore.check_outputs([output, graph], [file])
    with file.open("rb") as opened:
        is_study = opened.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
    found = Results.load(file) if is_study else Result.load(file)
    if graph is not None:
        if not isinstance(found, Result):
            raise InputError("--graph needs a run; a study keeps no models")
        write_graph(found, graph)
    made = page(found)
    written = [] if paper is None else made.save_for_paper(paper)
    made.save(output)
    print(output, *written, sep="\n")
