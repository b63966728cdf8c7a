"""Orders the variables first, so that each tree grows alone: in the cache, and on any thread."""

import numpy as np

from edacore import Array
from edacore.kernels import Word, inline, jit, parallel_for
from edacore_bn.models.decision_trees.leaves import (
    Leaves,
    Task,
    biased_gain,
    choose_split,
    score_splits,
)
from edacore_bn.models.decision_trees.splitting import LEAST_GAIN, Growth, plant_leaf, split_leaf
from edacore_bn.models.decision_trees.trees import LEAF, Trees, resized
from edacore_shared.kernels.spanning import Adjacency, heaviest_forest

_USUAL_NODES = 24


def grow_in_order(task: Task, priors: Array) -> tuple[Trees, Array]:
    """The trees, and the order. A tree tests only variables that come before its own."""
    roots, size, width = Trees.bare(task.alphabet), len(task.alphabet), task.widths.max()
    above, ranks = roots.above(), _ranks(task, roots, priors)
    priors, stands = priors.copy(), {}

    def grow_stand(start: int, stop: int) -> None:
        count, shortlist = stop - start, np.empty(width, np.uint32)
        trees = resized(
            Trees(*(array[start:stop] for array in roots)), _USUAL_NODES * count + 2 * task.rows
        )
        leaves, grown, nodes = Leaves.empty(task.cell.shape[1] + 1, task), 0, count
        while True:
            arguments = Growth(task, trees, leaves, priors), above, ranks, shortlist
            grown, nodes = _grow_trees(grown, count, nodes, *arguments)
            if grown == count:
                break
            trees = resized(trees, 2 * len(trees.test))
        stands[start] = count, Trees(*(array[:nodes] for array in trees))

    parallel_for(grow_stand, size, item_ns=_USUAL_NODES / 4 * task.leaf_ns())
    return _joined([stands[start] for start in sorted(stands)], size), np.argsort(ranks)


def _ranks(task: Task, roots: Trees, priors: Array) -> Array:
    """The order in which Prim's algorithm reaches the variables, by the gains of first splits."""
    size, above = len(task.alphabet), roots.above()
    gains = np.zeros((size, task.widths.max()), np.float32)
    entries = np.arange(gains.shape[1], dtype=np.uint32)

    def score(start: int, stop: int) -> None:
        growth = Growth(task, roots, Leaves.empty(1, task), priors)
        _score_roots(start, stop, growth, above, entries, gains)

    parallel_for(score, size, item_ns=task.leaf_ns())
    variables, partners = np.arange(size), task.owners[task.candidates]
    graph = Adjacency(partners, task.widths, task.first_candidate, variables * gains.shape[1])
    return np.argsort(heaviest_forest(graph, gains.ravel(), variables)[0])


def _joined(stands: list[tuple[int, Trees]], size: int) -> Trees:
    """From stands that each have their roots first, the trees with all roots first."""
    roots, branches = [], []
    for count, trees in stands:
        trees.child[trees.test != LEAF] += size - count
        roots.append([array[:count] for array in trees])
        branches.append([array[count:] for array in trees])
        size += len(trees.test) - count
    return Trees(*map(np.concatenate, zip(*roots, *branches, strict=True)))


@jit(_nrt=False)
def _score_roots(
    start: int, stop: int, growth: Growth, above: Array, entries: Array, gains: Array
) -> None:
    """Fill in how strongly each variable's first splits pull their variables."""
    task, _, leaves, priors = growth
    for variable in range(start, stop):
        shortlist = entries[: task.last_candidate[variable] - task.first_candidate[variable]]
        if plant_leaf(growth, above, variable, 0, shortlist):
            for entry in shortlist:
                gains[variable, entry] = _pull(biased_gain(leaves, 0, priors, entry))


@inline
def _pull(gain: Word) -> Word:
    """Positive, and in the order of the gains, since even a split that does not pay is a hint."""
    return 1 + gain if gain > 0 else (gain != 0) / (1 - gain)


@jit(_nrt=False)
def _grow_trees(
    start: int, stop: int, nodes: int, growth: Growth, above: Array, ranks: Array, entries: Array
) -> tuple[int, int]:
    """Returns the first root that there may be no room for, or `stop`, and the nodes in use."""
    task, trees, leaves, priors = growth
    for root in range(start, stop):
        # A leaf holds at least one row.
        if nodes + 2 * task.rows > len(trees.test):
            return root, nodes
        shortlist = entries[: _list_earlier(task, trees.variable[root], ranks, entries)]
        top, splittable = 0, plant_leaf(growth, above, root, 0, shortlist)
        while True:
            if splittable and choose_split(leaves, top, shortlist, priors) > LEAST_GAIN:
                split_leaf(growth, nodes, top, top + 1, shortlist)
                top, nodes = top + 1, nodes + 2
            elif top:
                top -= 1
            else:
                break
            splittable = score_splits(task, leaves, top, shortlist)
    return stop, nodes


@inline
def _list_earlier(task: Task, variable: Word, ranks: Array, entries: Array) -> int:
    """Note the indices of the candidates that come before the variable. Returns their number."""
    features = task.candidates[task.first_candidate[variable] : task.last_candidate[variable]]
    count = 0
    for entry in range(len(features)):
        entries[count] = entry
        count += ranks[task.owners[features[entry]]] < ranks[variable]
    return count
