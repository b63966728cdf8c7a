"""The model and the population at a few dozen evenly spread generations.

A run only keeps references and a few rows. What users see is computed when they ask for it.
"""

import copy
from dataclasses import dataclass, field

import numpy as np

from edacore.arrays import Array, Genomes
from edacore.contracts.distribution import Distribution, SavedStructure
from edacore.result.model import FittedModel
from edacore.spaces.base import Space
from edacore.state import State, bytes_of

_MOST_MOMENTS = 32
_MOST_BYTES = 2**24
_LARGEST_MODEL = 2**21
_MOST_EDGES = 20_000
_MOST_COLUMNS = 4096
_MOST_ROWS = 256
_SAMPLE_BYTES = 2**18


@dataclass(frozen=True)
class Snapshot:
    """One generation of `result.trace`. Its arrays cover the first 4,096 variables.

    Attributes:
        population: its size; 0 if the strategy keeps none, and the best so far stand in for it.
        marginals: from 0 to 1. A bit's share of ones, an ordered variable's mean within its
            bounds, and any other variable's share of its commonest value.
        spreads: the mean distance between two solutions in each variable, from 0 to 1. For
            orders it is that in each item's neighbours, if they agree more on those, as tours do.
        edges: the model's (parent, child) pairs; an even choice of them if there are over 20,000.
        edge_count: how many the model has.
        model: that generation's, or else one fitted to its population. None if read from a file.
    """

    generation: int
    evaluations: int
    population: int
    marginals: Array
    spreads: Array
    edges: Array
    edge_count: int
    model: FittedModel | None = None

    @property
    def diversity(self) -> float:
        """The mean of `spreads`."""
        return float(self.spreads.mean())


@dataclass(slots=True)
class Moment(State):
    """What a run keeps of one generation: some of its rows, and its model."""

    generation: int
    evaluations: int
    population: int
    rows: Genomes
    model: Distribution | None
    edges_left_out: int
    size: int


@dataclass(slots=True)
class Trace(State):
    """One moment for each `stride` generations: the first of its largest population."""

    moments: list[Moment] = field(default_factory=list)
    stride: int = 1
    # The first generation of the next slot.
    _next: int = 0
    _bytes: int = 0

    def wants(self, generation: int, population: int) -> bool:
        return generation >= self._next or population > self.moments[-1].population

    def note(
        self,
        generation: int,
        evaluations: int,
        population: int,
        genomes: Genomes,
        model: Distribution | None,
    ) -> None:
        if not len(genomes):
            return
        row_bytes = min(genomes.shape[1], _MOST_COLUMNS) * genomes.itemsize
        step = -(-len(genomes) // min(_MOST_ROWS, _SAMPLE_BYTES // row_bytes))
        rows, size, left_out = genomes[::step, :_MOST_COLUMNS].copy(), bytes_of(model), 0
        if model is not None and size > _LARGEST_MODEL:
            edges, left_out = _some_edges(model)
            model, size = SavedStructure(edges, model.directed), edges.nbytes
        elif model is not None and model.changes_in_place:
            model = copy.deepcopy(model)
        size += rows.nbytes
        self._add(Moment(generation, evaluations, population, rows, model, left_out, size))
        while len(self.moments) > _MOST_MOMENTS or self._bytes > _MOST_BYTES:
            moments, self.moments, self.stride = self.moments, [], 2 * self.stride
            self._next = self._bytes = 0
            for moment in moments:
                if self.wants(moment.generation, moment.population):
                    self._add(moment)

    def _add(self, moment: Moment) -> None:
        if moment.generation < self._next:
            self._bytes -= self.moments.pop().size
        self.moments.append(moment)
        self._bytes += moment.size
        # Slots count from 2, so that the first generation, which has no model yet, keeps its own.
        self._next = moment.generation + self.stride - (moment.generation - 2) % self.stride


def snapshots(moments: list[Moment], space: Space, refit: bool = False) -> list[Snapshot]:
    """The moments as users see them. `refit` is as in `FittedModel`."""
    spans, lows = space.spans[:_MOST_COLUMNS], space.lows[:_MOST_COLUMNS]
    if space.family == "binary":
        spans = np.ones_like(spans)
    whole = space.width <= _MOST_COLUMNS
    models = [FittedModel.of(m.model, space, m.rows if whole else None, refit) for m in moments]
    return [_snapshot(*pair, lows, spans) for pair in zip(moments, models, strict=True)]


def _snapshot(moment: Moment, model: FittedModel, lows: Array, spans: Array) -> Snapshot:
    rows, ordered = np.sort(moment.rows, axis=0), spans > 0
    count, rank = len(rows), np.arange(len(rows))[:, None]
    scaled = (rows - lows) / np.where(ordered, spans, 1)
    fresh = np.ones(rows.shape, bool)
    fresh[1:] = rows[1:] != rows[:-1]
    # In a sorted column, an entry differs from all those before its run of equal values.
    differing = np.maximum.accumulate(fresh * rank, axis=0)
    distances = np.where(ordered, (2 * rank - count + 1) * scaled, differing).sum(axis=0)
    commonest = (rank - differing).max(axis=0) + 1
    spreads = np.maximum(distances, 0) / max(1, count * (count - 1) // 2)
    if model.space and model.space.family == "permutation" and len(lows) == model.space.width:
        spreads = min(spreads, _neighbour_spreads(moment.rows), key=np.sum)
    edges, left_out = _some_edges(moment.model or Distribution())
    return Snapshot(
        moment.generation,
        moment.evaluations,
        moment.population,
        marginals=np.where(ordered, scaled.mean(axis=0), commonest / count),
        spreads=spreads,
        edges=edges,
        edge_count=len(edges) + left_out + moment.edges_left_out,
        model=model,
    )


def _neighbour_spreads(orders: Genomes) -> Array:
    """For each item, the part of its two neighbours around the cycle on which two orders differ."""
    count, size = orders.shape
    pairs = [size * orders.astype(np.int64) + np.roll(orders, side, axis=1) for side in (1, -1)]
    cells, seen = np.unique(pairs, return_counts=True)
    shared = np.bincount(cells // size, seen * (seen - 1), size)
    return np.asarray(np.maximum(1 - shared / max(1, 2 * count * (count - 1)), 0))


def _some_edges(model: Distribution) -> tuple[Array, int]:
    # A model's own names mean other things in each generation.
    edges = (Distribution() if model.names() else model).edges()
    kept = edges[:: max(1, -(-len(edges) // _MOST_EDGES))].astype(np.int64)
    return kept, len(edges) - len(kept)
