"""Average-linkage clustering of variables by nearest-neighbour chains, over all pairs or some.

Nodes below the number of variables are leaves, and merge `m` is the node that many further.
Similarities are whole numbers, so that sums are exact and ties are ties.
"""

import numpy as np

from edacore import Array, Graph
from edacore.kernels import Word, inline, jit
from edacore_bn.kernels.entropies import Entropies
from edacore_bn.kernels.sets import IS_PERFECT, LEFT, RIGHT

# Variables that determine each other rank above all others, hinted or not.
_ONE, _PERFECT = 2**23, 2**24
_BLOCK_CELLS = 2**17
# Along a graph, a mean counts less by this power of the merged size. That keeps trees shallow.
_DISCOUNT = 0.5
# A larger cluster takes in any that choose it, since reading its links for each would be quadratic.
_LARGE = 512


def merge_all_pairs(entropies: Entropies, hints: Array | None = None) -> Array:
    """A row for each merge: its two nodes, and whether they determine each other.

    `hints` are pairs, in both directions, whose similarity is raised by one.
    """
    size = entropies.size
    similar = np.empty((size, size), np.int32)
    for start, stop in _row_blocks(size):
        _fill_similar(start, entropies.matrix(start, stop), entropies.single, similar[start:stop])
    if hints is not None:
        _favour(similar, tuple(hints.T))
    merges = np.empty((size - 1, 3), np.int64)
    _chain_dense(similar, np.empty((4, size), np.int64), merges)
    return merges


def merge_along(graph: Graph, entropies: Entropies, hints: Array | None = None) -> Array:
    """The same, where only the graph's edges count. Clusters that no edge joins stay apart."""
    size, sources, targets = graph.size, graph.sources, graph.neighbours.astype(np.int64)
    links = np.empty((len(targets), 4), np.int64)
    joint = entropies.of_pairs(sources, targets)
    _fill_links(sources, targets, joint, entropies.single, links)
    if hints is not None:
        _favour(links[:, _SUM], np.isin(sources * size + targets, hints @ [size, 1]))
    merges = np.empty((size - 1, 3), np.int64)
    discounts, scratch = np.arange(1.0, size + 2) ** -_DISCOUNT, np.empty((7, size), np.int64)
    return merges[: _chain_sparse(graph.starts, links, _LARGE, discounts, scratch, merges)]


def nearest_pairs(entropies: Entropies, count: int) -> Graph:
    """Joins each variable to the `count` most similar others, without holding all pairs."""
    size = entropies.size
    nearest = np.full((size, count), -1)
    for start, stop in _row_blocks(size):
        similar = np.empty((stop - start, size), np.int32)
        _fill_similar(start, entropies.matrix(start, stop), entropies.single, similar)
        _keep_nearest(start, similar, nearest[start:stop])
    others = (np.arange(size)[:, None] + size - (nearest & 0xFFFFFFFF)) % size
    pairs = np.column_stack([np.arange(size).repeat(count), others.ravel()])
    return Graph.from_edges(size, pairs[nearest.ravel() >= 0])


def _favour(similar: Array, chosen: Array | tuple[Array, ...]) -> None:
    similar[chosen] = np.minimum(similar[chosen] + _ONE, _PERFECT)


def _row_blocks(size: int) -> list[tuple[int, int]]:
    step = max(1, _BLOCK_CELLS // size)
    return [(start, min(size, start + step)) for start in range(0, size, step)]


@inline
def _similarity(joint: float, first: float, second: float) -> Word:
    """Mutual information over joint entropy. Two constants count as determining each other."""
    similarity = np.int32(_ONE * ((first + second + 2e-12) / (joint + 1e-12) - 1) + 0.5)
    return similarity if similarity < _ONE else np.int32(_PERFECT)


@jit(_nrt=False)
def _fill_similar(start: int, joint: Array, single: Array, similar: Array) -> None:
    for row in range(len(joint)):
        own = single[start + row]
        for other in range(np.uint64(len(single))):
            similar[row, other] = _similarity(joint[row, other], own, single[other])


@jit(_nrt=False)
def _keep_nearest(start: int, similar: Array, nearest: Array) -> None:
    """Keys, descending. Ties go to the variables that follow, so that equals form a ring."""
    size = similar.shape[1]
    for row in range(len(similar)):
        kept, other = nearest[row], start + row
        for ahead in range(1, size):
            other = other + 1 if other + 1 < size else 0
            key = np.int64(similar[row, np.uint64(other)]) << 32 | (size - ahead)
            position = len(kept) - 1
            if key > kept[position]:
                while position > 0 and kept[position - 1] < key:
                    kept[position] = kept[position - 1]
                    position -= 1
                kept[position] = key


@jit(_nrt=False)
def _chain_dense(similar: Array, scratch: Array, merges: Array) -> None:
    """Follow nearest neighbours until two choose each other, merge them, and go on from there."""
    size = len(similar)
    chain, nodes, sizes, labels = scratch[0], scratch[1], scratch[2], scratch[3]
    for slot in range(size):
        # A merged slot's label is so low that it is nobody's nearest.
        nodes[slot], sizes[slot], labels[slot], similar[slot, slot] = slot, 1, slot, -1
    length, kept = 0, 0
    for merge in range(size - 1):
        if length == 0:
            chain[0], length = kept, 1
        while True:
            row, best = similar[chain[length - 1]], -1
            for other in range(np.uint64(size)):
                best = max(best, (np.int64(row[other]) << 32) + labels[other])
            if length > 1 and row[chain[length - 2]] == best >> 32:
                break
            chain[length], length = best & 0xFFFFFFFF, length + 1
        kept, gone, length = chain[length - 2], chain[length - 1], length - 2
        _note(merges, merge, nodes, sizes, kept, gone, similar[kept, gone] == _PERFECT)
        labels[gone] = -(2**62)
        _average(similar, kept, gone, sizes[gone] / sizes[kept])


@inline
def _note(
    merges: Array, merge: int, nodes: Array, sizes: Array, kept: int, gone: int, perfect: bool
) -> None:
    merges[merge, LEFT], merges[merge, RIGHT] = nodes[kept], nodes[gone]
    merges[merge, IS_PERFECT] = perfect
    nodes[kept] = len(nodes) + merge
    sizes[kept] += sizes[gone]


@inline
def _average(similar: Array, kept: int, gone: int, share: float) -> None:
    row, other_row = similar[kept], similar[gone]
    for other in range(np.uint64(len(row))):
        row[other] = np.int32(row[other] + share * (other_row[other] - row[other]) + 0.5)
    row[kept] = -1
    for other in range(np.uint64(len(row))):
        similar[other, np.uint64(kept)] = row[other]


# A cluster's links form a list: the neighbour, the similarities' sum and number, the next link.
_TARGET, _SUM, _COUNT, _NEXT = range(4)


@jit(_nrt=False)
def _fill_links(sources: Array, targets: Array, joint: Array, single: Array, links: Array) -> None:
    for link in range(len(links)):
        source, target = sources[link], targets[link]
        links[link, _TARGET], links[link, _COUNT] = target, 1
        links[link, _SUM] = _similarity(joint[link], single[source], single[target])
        continues = link + 1 < len(links) and sources[link + 1] == source
        links[link, _NEXT] = link + 1 if continues else -1


@jit(_nrt=False)
def _chain_sparse(
    starts: Array, links: Array, large: int, discounts: Array, scratch: Array, merges: Array
) -> int:
    """As `_chain_dense`, over lists of links. Returns the number of merges."""
    chain, nodes, sizes, owners = scratch[0], scratch[1], scratch[2], scratch[3]
    heads, tails, seen = scratch[4], scratch[5], scratch[6]
    for slot in range(len(nodes)):
        nodes[slot], sizes[slot], owners[slot], seen[slot] = slot, 1, slot, -1
        heads[slot] = starts[slot] if starts[slot] < starts[slot + 1] else -1
    merge = 0
    for limit in (large, len(nodes)):
        length, origin = 0, 0
        while origin < len(nodes):
            if length == 0:
                chain[0], length = origin, 1
            last, previous = chain[length - 1], chain[length - 2] if length > 1 else -1
            idle = owners[last] != last or sizes[last] > limit
            if idle or not _gather(links, last, owners, heads, tails, seen):
                length, origin = length - 1, origin + (length == 1)
                continue
            best = _closest(links, heads[last], previous, sizes[last], sizes, seen, discounts)
            target = links[best, _TARGET]
            if target != previous and sizes[target] <= limit:
                chain[length], length = target, length + 1
                continue
            # The later slot survives, so the origins still come to it.
            kept, gone = max(last, target), min(last, target)
            perfect = links[best, _SUM] == _PERFECT * links[best, _COUNT]
            _note(merges, merge, nodes, sizes, kept, gone, perfect)
            links[tails[kept], _NEXT], tails[kept], owners[gone] = heads[gone], tails[gone], kept
            merge, length = merge + 1, length - 1 - (target == previous)
    return merge


@inline
def _gather(
    links: Array, slot: int, owners: Array, heads: Array, tails: Array, seen: Array
) -> bool:
    """Leave one link to each neighbouring cluster. Returns whether there is any."""
    link, tail = heads[slot], -1
    heads[slot] = -1
    while link >= 0:
        target, following = links[link, _TARGET], links[link, _NEXT]
        while owners[target] != target:
            owners[target] = owners[owners[target]]
            target = owners[target]
        if target != slot and seen[target] >= 0:
            links[seen[target], _SUM] += links[link, _SUM]
            links[seen[target], _COUNT] += links[link, _COUNT]
        elif target != slot:
            if tail < 0:
                heads[slot] = link
            else:
                links[tail, _NEXT] = link
            links[link, _TARGET], links[link, _NEXT], seen[target], tail = target, -1, link, link
        link = following
    tails[slot] = tail
    return tail >= 0


@inline
def _closest(
    links: Array, link: int, previous: int, size: int, sizes: Array, seen: Array, discounts: Array
) -> int:
    """A perfect link, or else that of the highest discounted mean. It also clears `seen`."""
    best, highest = link, -1
    while link >= 0:
        target = links[link, _TARGET]
        mean = links[link, _SUM] / links[link, _COUNT]
        discounted = (mean + 1) * discounts[size + sizes[target]] + _PERFECT * (mean == _PERFECT)
        score = np.int64(discounted * 2**32) << 1 | (target == previous)
        if score > highest:
            best, highest = link, score
        seen[target], link = -1, links[link, _NEXT]
    return best
