"""A directed graph that grows edge by edge and stays acyclic, for use inside kernels.

Every vertex has a level above those of its parents. An edge that points upwards is therefore safe
at once, and for any other only the levels in between are searched. Unlike a table of
reachability, this costs no more for each edge as a sparse graph gets larger.
"""

from typing import NamedTuple

import numpy as np

from edacore import Array
from edacore.kernels import inline

_EDGES, _SEARCHES = range(2)
_WIDEST_GAP = 2**40
_WAITING = -1


class Dag(NamedTuple):
    """The graph, for `closes_cycle` and `add_edge`."""

    levels: Array
    # Each vertex's edges are a linked list. Edges count from 1, and 0 ends a list.
    first_edge: Array
    next_edge: Array
    children: Array
    # Scratch for searches.
    marks: Array
    queue: Array
    tallies: Array

    @classmethod
    def empty(cls, size: int, most_edges: int) -> "Dag":
        """So many vertices without edges."""
        first, children, queue = (np.zeros(n, np.uint32) for n in (size, most_edges + 1, size + 1))
        levels, marks, tallies = (np.zeros(n, np.int64) for n in (size, size, 2))
        return cls(levels, first, children.copy(), children, marks, queue, tallies)

    def with_room(self, most_edges: int) -> "Dag":
        """The same graph, with room for more edges."""
        return self._replace(
            next_edge=np.resize(self.next_edge, most_edges + 1),
            children=np.resize(self.children, most_edges + 1),
        )

    def order(self) -> Array:
        """The vertices, parents first."""
        return np.argsort(self.levels, kind="stable")


@inline
def closes_cycle(dag: Dag, parent: int, child: int) -> bool:
    """Whether `parent` can be reached from `child`."""
    ceiling = dag.levels[parent]
    if dag.levels[child] >= ceiling:
        return parent == child
    dag.tallies[_SEARCHES] += 1
    mark = dag.tallies[_SEARCHES]
    dag.queue[0] = child
    head, tail = np.uint64(0), np.uint64(1)
    while head < tail:
        edge = dag.first_edge[dag.queue[head]]
        head += np.uint64(1)
        while edge:
            vertex = dag.children[edge]
            if vertex == parent:
                return True
            dag.queue[tail] = vertex
            tail += np.uint64((dag.levels[vertex] < ceiling) & (dag.marks[vertex] != mark))
            dag.marks[vertex] = mark
            edge = dag.next_edge[edge]
    return False


@inline
def add_edge(dag: Dag, parent: int, child: int) -> None:
    """Add an edge that closes no cycle. One that is there already is ignored."""
    edge = dag.first_edge[parent]
    while edge:
        if dag.children[edge] == child:
            return
        edge = dag.next_edge[edge]
    dag.tallies[_EDGES] += 1
    added = dag.tallies[_EDGES]
    dag.children[added], dag.next_edge[added] = child, dag.first_edge[parent]
    dag.first_edge[parent] = added
    if dag.levels[child] <= dag.levels[parent]:
        # Each lift leaves narrower gaps than the last, so the earlier gaps soon absorb it.
        _lift_children(dag, parent, _WIDEST_GAP // (added * added) + 1)


@inline
def _lift_children(dag: Dag, parent: int, gap: int) -> None:
    dag.queue[0] = parent
    head, tail = 0, 1
    while head != tail:
        vertex = dag.queue[np.uint64(head)]
        head = head + 1 if head + 1 < len(dag.queue) else 0
        dag.marks[vertex], level, edge = 0, dag.levels[vertex], dag.first_edge[vertex]
        while edge:
            child = dag.children[edge]
            if dag.levels[child] <= level:
                dag.levels[child] = level + gap
                if dag.marks[child] != _WAITING:
                    dag.marks[child], dag.queue[np.uint64(tail)] = _WAITING, child
                    tail = tail + 1 if tail + 1 < len(dag.queue) else 0
            edge = dag.next_edge[edge]
