"""The yes-or-no questions that a tree may ask about a variable, and every solution's answers.

One asks whether an unordered variable equals a cut, or whether an ordered one is below it.
"""

from typing import NamedTuple

import numpy as np

from edacore import Array
from edacore.kernels import jit, parallel_for
from edacore_realvalued.layout import Layout

# An ordered variable is cut at this many quantiles, and predicted in this many classes.
_LEVELS, _CLASSES = 16, 4


class Questions(NamedTuple):
    """Those about variable `v` are from `starts[v]` to `starts[v + 1]`, with ascending cuts.

    Bit `i % 64` of `answers[i // 64, q]` is solution `i`'s answer to question `q`.
    `classes[v, i]` is what the tree of `v` tries to predict, one of `class_counts[v]`.
    """

    starts: Array
    subjects: Array
    cuts: Array
    answers: Array
    classes: Array
    class_counts: Array


def questions_about(columns: Array, layout: Layout) -> Questions:
    """The questions about `columns`, which has a row of values for each variable."""
    size, rows = columns.shape
    at_quantile = np.zeros(rows, bool)
    at_quantile[np.arange(_LEVELS) * rows // _LEVELS] = True
    exact = layout.nominal | (layout.discrete & (layout.high < _LEVELS))
    subjects, ranks = np.nonzero(exact[:, None] | at_quantile)
    cuts, fresh = np.sort(columns)[subjects, ranks], np.ones(len(subjects), bool)
    fresh[1:] = (subjects[1:] != subjects[:-1]) | (cuts[1:] != cuts[:-1])
    subjects, cuts = subjects[fresh], cuts[fresh]
    starts = subjects.searchsorted(np.arange(size + 1))
    levels = starts[1:] - starts[:-1]
    class_counts = np.where(layout.nominal, levels, np.minimum(levels, _CLASSES))
    answers, classes = (
        np.empty((-(-rows // 64), len(cuts)), np.uint64),
        np.zeros((size, rows), np.uint8),
    )
    questions = Questions(starts, subjects, cuts, answers, classes, class_counts)
    parallel_for(_answer, size, columns, layout.nominal, questions, item_ns=4 * rows)
    return questions


@jit
def _answer(start: int, stop: int, columns: Array, nominal: Array, questions: Questions) -> None:
    """Fill in the answers and classes of these variables."""
    rows = columns.shape[1]
    for v in range(start, stop):
        column, classes, unordered = columns[v], questions.classes[v], nominal[v]
        first, levels = questions.starts[v], questions.starts[v + 1] - questions.starts[v]
        own = 0
        for level in range(levels):
            cut = questions.cuts[first + level]
            for word in range(len(questions.answers)):
                bits, offset = np.uint64(0), np.uint64(64 * word)
                for bit in range(np.uint64(min(64, rows - 64 * word))):
                    value = column[offset + bit]
                    bits |= np.uint64(value == cut if unordered else value < cut) << bit
                questions.answers[word, first + level] = bits
            if level * questions.class_counts[v] // levels > own:
                own += 1
                for row in range(rows):
                    classes[row] += column[row] >= cut
