"""Finds rows that sum up a table, and so must not be read as data."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np

from edacore import Array

SUMMARY = "this row is a total or an average of the others; remove it, or rename it if it is data"
# "Max" is left out, as it is also a name and seldom comes without "Min".
_LABEL = re.compile(
    r"((grand|overall) )?((\w+ |sub-?)?totals?|sum|average|avg|mean|median|min|minimum|maximum|std)"
    r"( (of .*|values?|all|\(.*\)))? ?[:.]?",
    re.IGNORECASE,
)
# With fewer rows above it, the last one can be their sum or mean by chance.
_LEAST_SUMMED = 5
_ROUNDING = 1e-3  # in standard deviations


def is_summary_label(text: str) -> bool:
    """Whether this is a word such as "Total" or "Average:"."""
    return _LABEL.fullmatch(text) is not None


def labelled_summary(labels: Iterable[tuple[int, str]]) -> int | None:
    """The first position whose label marks a summary. One that recurs is a category instead."""
    found = [(at, label.lower()) for at, label in labels if is_summary_label(label)]
    counts = Counter(label for _, label in found)
    return next((at for at, label in found if counts[label] == 1 or "total" in label), None)


def ends_in_summary(numbers: Array) -> bool:
    """Whether the last row is the sum or the mean of the others, in every column."""
    above, last = numbers[:-1], numbers[-1]
    if len(above) < _LEAST_SUMMED:
        return False
    with np.errstate(all="ignore"):
        tolerance = _ROUNDING * above.std(axis=0)
        total, mean, middle = (
            bool((np.abs(each - last) <= tolerance).all() and np.isfinite(tolerance).all())
            for each in (above.sum(0), above.mean(0), (above.min(0) + above.max(0)) / 2)
        )
    # A designed experiment may end with its centre, and small whole numbers hit a mean by chance.
    return not middle and (total or (mean and bool((last % 1).any())))
