"""Prim's algorithm, for the heaviest forest of a weighted graph."""

from typing import NamedTuple

import numpy as np

from edacore import Array
from edacore.kernels import jit
from edacore_shared.kernels.heap import heap_item, heap_key, heap_pop, heap_push


class Adjacency(NamedTuple):
    """Vertex `v` has `degrees[v]` edges. Their other ends lie in `partners` from
    `first_partner[v]` on, and their weights from `first_weight[v]` on.

    Vertices may share their partners, as those of a complete graph do.
    """

    partners: Array
    degrees: Array
    first_partner: Array
    first_weight: Array


def heaviest_forest(
    graph: Adjacency, weights: Array, roots: Array, least: float = 0.0
) -> tuple[Array, Array]:
    """The order in which the vertices join, and each one's parent or -1.

    Only edges heavier than `least`, which is not negative, count. `roots` lists all vertices:
    each tree starts from the first that is left. Weights are ranked in single precision.
    """
    order, parents = np.empty(len(roots), np.int64), np.full(len(roots), -1)
    links, heap = np.full(len(roots), least), np.empty(len(weights) + 2, np.int64)
    _prim(graph, weights, roots, links, heap, (order, parents))
    return order, parents


@jit(_nrt=False)
def _prim(
    graph: Adjacency,
    weights: Array,
    roots: Array,
    links: Array,
    heap: Array,
    forest: tuple[Array, Array],
) -> None:
    """`links` holds each vertex's heaviest edge to the tree, and infinity once it has joined."""
    (order, parents), joined = forest, 0
    for root in roots:
        waiting = heap_push(heap, np.int64(0), heap_key(1.0, root))
        while waiting:
            vertex = heap_item(heap[0])
            waiting = heap_pop(heap, waiting)
            if links[vertex] == np.inf:
                continue
            links[vertex], order[joined] = np.inf, vertex
            joined += 1
            partners = graph.partners[graph.first_partner[vertex] :]
            own = weights[graph.first_weight[vertex] :]
            for i in range(np.uint64(graph.degrees[vertex])):
                other = np.uint64(partners[i])
                if own[i] > links[other]:
                    links[other], parents[other] = own[i], vertex
                    waiting = heap_push(heap, waiting, heap_key(own[i], np.int64(other)))
