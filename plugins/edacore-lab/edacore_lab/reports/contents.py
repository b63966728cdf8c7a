"""The report of a run or a study."""

import edacore as eda
from edacore_lab.reports.page import Report
from edacore_lab.reports.run import run_report
from edacore_lab.reports.study import study_report
from edacore_lab.study.results import Results


def report(found: eda.Result | Results) -> Report:
    """The page of a run or a study."""
    if isinstance(found, Results):
        return study_report(found)
    if not isinstance(found, eda.Result):
        raise eda.InputError(f"expected a run's Result or a study's Results, not {found!r}")
    return run_report(found)
