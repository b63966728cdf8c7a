"""The greedy search for a Bayesian network: the best edge at a time, while the score improves."""

from functools import partial
from typing import NamedTuple

import numpy as np

from edacore import Array, Context, Genomes
from edacore.kernels import Word, inline, jit
from edacore_bn.kernels.pairs import NEVER, Pairs, best_of, candidates, partner_span, span
from edacore_bn.kernels.partitions import Partitions, pairs_per_call, planes_of
from edacore_bn.metrics.tables import Scores, kept_tables
from edacore_bn.models.bayesian_network.scores import SPARE_SLOTS, SideBySide, score_family
from edacore_bn.models.tables import NO_PARENT
from edacore_bn.restrictions.bias import is_biased, log_priors
from edacore_shared.kernels.acyclic import Dag, add_edge, closes_cycle
from edacore_shared.kernels.heap import heap_item, heap_key, heap_pop, heap_push

# The entries of `progress`.
_PRUNED, _STARTED, _WAITING, _STALE, _WANTED = range(5)


class _Network(NamedTuple):
    """The network so far, and what scoring its families takes."""

    parents: Array
    degrees: Array
    progress: Array
    # The gains of one family's candidates.
    found: Array
    slots: Partitions
    wide: SideBySide


class _Search(NamedTuple):
    pairs: Pairs
    # By pair: what its variable gains from that partner as a further parent, and the log prior.
    gains: Array
    priors: Array
    # Variables by the gain of their best pair.
    heap: Array
    best: Array
    # Scratch, by variable.
    queue: Array
    reached: Array


def improve_network(parents: Array, genomes: Genomes, alphabet: Array, context: Context) -> Array:
    """Change `parents` in place, and return a topological order."""
    (rows, size), planes = genomes.shape, planes_of(genomes, alphabet)
    pairs, priors = context.derived("network pairs", lambda: _candidates(alphabet, context))
    slots = Partitions.of(genomes, alphabet, planes, SPARE_SLOTS)
    wide = SideBySide.of(planes.take(pairs.partners, 2) if pairs.is_complete else planes[:0], rows)
    degrees, progress = (parents != NO_PARENT).sum(axis=1), np.array([0, 0, 0, -1, 0])
    gains, heap = np.zeros(pairs.starts[-1], np.float32), np.empty(size + 2, np.int64)
    best, queue = np.empty(size, np.int64), np.empty(size + 1, np.uint32)
    search = _Search(pairs, gains, priors, heap, best, queue, np.zeros(size, bool))
    metric, dag = context.algorithm.metric, Dag.empty(size, parents.size)
    known = kept_tables(rows, context)
    scores = known.get(Scores) or Scores.empty(rows)
    network = _Network(parents, degrees, progress, np.empty(size), slots, wide)
    stages = [partial(_prune, pairs.partners[:0])] if degrees.any() else []
    for stage in [*stages, partial(_add_edges, search, dag)]:
        while not stage(network, scores, pairs_per_call(rows)):
            if wanted := int(progress[_WANTED]):
                scores, progress[_WANTED] = scores.with_tables(wanted, metric), 0
    known[Scores] = scores
    return dag.order()


def _candidates(alphabet: Array, context: Context) -> tuple[Pairs, Array]:
    """The pairs, and their log priors if there are any."""
    pairs = candidates(context)
    if pairs.is_complete:  # those of one alphabet share their tables, so they are scored together
        pairs = pairs._replace(partners=np.argsort(alphabet, kind="stable").astype(np.int32))
    if not is_biased(context):
        return pairs, np.empty(0)
    children, parents = (ends.astype(np.int64) for ends in pairs.listed())
    priors, distinct = np.zeros(len(children)), children != parents
    found = log_priors(parents[distinct], children[distinct], context)
    priors[distinct] = 0 if found is None else found[:, 0]
    return pairs, priors


@jit(_nrt=False)
def _prune(nobody: Array, network: _Network, scores: Scores, work: int) -> bool:
    """From each variable drop the parent whose loss gains most, while there is one.

    Returns whether it is done. It pauses when `work` is used up or tables are wanted.
    """
    parents, degrees, progress, found, slots, wide = network
    while work > 0 and progress[_PRUNED] < len(degrees):
        child = progress[_PRUNED]
        own, degree = parents[child], degrees[child]
        most, dropped = -np.inf, -1
        for position in range(-1, degree) if degree else range(0):  # -1 drops none
            last, at = degree - 1, degree - 1 if position < 0 else position
            own[at], own[last] = own[last], own[at]
            kept = own[: degree - (position >= 0)]
            score, wanted = score_family(slots, wide, scores, child, kept, nobody, found)
            own[at], own[last], progress[_WANTED] = own[last], own[at], wanted
            if wanted:
                return False
            if score > most:
                most, dropped = score, position
        if dropped >= 0:
            own[dropped] = own[degree - 1]
            own[degree - 1], degrees[child] = NO_PARENT, degree - 1
        progress[_PRUNED], work = child + (dropped < 0), work - 1 - degree
    return bool(progress[_PRUNED] == len(degrees))


@jit(_nrt=False)
def _add_edges(s: _Search, dag: Dag, network: _Network, scores: Scores, work: int) -> bool:
    """Score each variable, and then add the best edge and score again. It pauses like `_prune`."""
    parents, degrees, progress, found, slots, wide = network
    while work > 0:
        is_stale, is_new = progress[_STALE] >= 0, progress[_STARTED] < len(degrees)
        if not (is_stale or is_new or progress[_WAITING]):
            return True
        child: Word = heap_item(s.heap[0])
        if is_stale or is_new:
            child = progress[_STALE if is_stale else _STARTED]
        partners, own = s.pairs.partners[partner_span(s.pairs, child)], span(s.pairs, child)
        gains, degree = s.gains[own], degrees[child]
        if is_stale:
            kept = parents[child, :degree]
            _, progress[_WANTED] = score_family(slots, wide, scores, child, kept, partners, found)
            if progress[_WANTED]:
                break
            _enter_gains(found, s.priors[own], gains)
            progress[_STALE], work = -1, work - len(gains)
        else:
            if is_new:
                _strike_out(child, parents[child, :degree], partners, gains)
                progress[_STARTED], entered = child + 1, np.int64(0)
            else:
                progress[_WAITING], entered = heap_pop(s.heap, progress[_WAITING]), np.int64(degree)
                parent: Word = np.int64(partners[s.best[child]])
                gains[s.best[child]] = NEVER
                if not closes_cycle(dag, parent, child):
                    parents[child, degree], degrees[child] = parent, degree + 1
                elif s.pairs.is_complete:
                    _rule_out_descendants(dag, child, s.queue, s.reached, partners, gains)
            for parent in parents[child, entered : degrees[child]]:
                add_edge(dag, parent, child)
            if is_new or degrees[child] > degree:
                progress[_STALE] = child if degrees[child] < parents.shape[1] else -1
                continue
        s.best[child], gain = best_of(gains)
        if gain:
            progress[_WAITING] = heap_push(s.heap, progress[_WAITING], heap_key(gain, child))
        work -= 1
    return False


@inline
def _enter_gains(found: Array, priors: Array, gains: Array) -> None:
    for i in range(np.uint64(len(priors))):
        found[i] += priors[i]
    for i in range(np.uint64(len(gains))):
        gains[i] = NEVER if gains[i] == NEVER else np.float32(found[i])


@inline
def _strike_out(child: Word, parents: Array, partners: Array, gains: Array) -> None:
    """Neither the child nor the parents that it has kept are candidates."""
    for position in range(-1, len(parents)):
        other = np.int32(child if position < 0 else parents[position])
        for i in range(np.uint64(len(gains))):
            gains[i] = NEVER if partners[i] == other else gains[i]


@inline
def _rule_out_descendants(
    dag: Dag, child: Word, queue: Array, reached: Array, partners: Array, gains: Array
) -> None:
    """Among variables that are alike, each would otherwise cost a search for a cycle."""
    queue[0], head, tail = child, np.uint64(0), np.uint64(1)
    while head < tail:
        edge = dag.first_edge[queue[head]]
        head += np.uint64(1)
        while edge:
            queue[tail] = dag.children[edge]
            tail += np.uint64(not reached[dag.children[edge]])
            reached[dag.children[edge]], edge = True, dag.next_edge[edge]
    for i in range(np.uint64(len(gains))):
        gains[i] = NEVER if reached[np.uint64(partners[i])] else gains[i]
    for i in range(np.uint64(len(reached))):
        reached[i] = False
