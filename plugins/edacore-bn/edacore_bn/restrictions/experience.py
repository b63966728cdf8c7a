"""Learning from experience: earlier runs' models limit or bias those of later runs.

Hauschild, Pelikan, Sastry and Goldberg (2008), and Hauschild and Pelikan (2009).
"""

import hashlib
import os
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from edacore import (
    Array,
    ConfigPath,
    Context,
    Demes,
    Distances,
    Graph,
    InputFile,
    Need,
    PairBias,
    Population,
    Problem,
    Restriction,
    State,
    Unfit,
    require_memory,
)
from edacore_bn.models.families import dependencies
from edacore_bn.restrictions.experience_file import (
    MOST_SPLITS,
    By,
    Record,
    add_record,
    existing_runs,
    read_records,
)
from edacore_bn.restrictions.widening import Widening

_MOST_DISTANCES = 64
# A chance dependency can last a whole run, so one in ten runs must not be enough.
_PAIR_SHARE = 0.15
# Most distances are too far to matter, so the median share is that of chance.
_OVER_CHANCE = 2.0


@dataclass
class Tally(State):
    """`counts` of the models in which a pair has over `k` splits, by `pair * MOST_SPLITS + k`."""

    id: str
    keys: Array
    counts: Array
    models: int = 0


class RecordExperience(Restriction):
    """Restricts nothing, but adds the run's models to an experience file when the run ends."""

    needs = (Demes,)

    file: ConfigPath = Field(description="A JSON file, which is made if there is none.")
    by: By = Field("distance", description="Only distances carry over to other sizes and graphs.")

    def check(self, problem: Problem) -> None:
        if self.file.is_dir() or not os.access(self.file.resolve().parent, os.W_OK):
            raise Unfit(f"{self.file} must be a file in a folder that exists and is writable")
        _require_fit(self.by, existing_runs(self.file, self.by), problem)
        require_memory(40 * problem.space.width**2 * (self.by == "distance"), "all distances")

    def review(self, selected: Population, context: Context) -> None:
        if self._key not in context.saved:
            known = repr(context.algorithm.restriction).encode() + selected.costs.tobytes()
            digest = hashlib.sha256(known + selected.genomes.tobytes()).hexdigest()
            context.saved[self._key] = Tally(digest[:16], np.empty(0, np.int64), np.empty(0))
        else:
            self._note(context)

    def finish(self, context: Context) -> None:
        if self._key in context.saved:
            self._note(context)
            if (tally := context.saved[self._key]).models:
                add_record(self.file, self.by, _record(tally, self.by, context.problem))

    @property
    def _key(self) -> str:
        return f"record {self.file}"

    def _note(self, context: Context) -> None:
        if context.distribution is None:
            return
        tally, pairs = context.saved[self._key], dependencies(context.distribution)
        keys = np.sort(_pair_keys(pairs, context.space.width))
        earlier = np.arange(len(keys)) - np.searchsorted(keys, keys)
        keys = (keys * MOST_SPLITS + earlier)[earlier < MOST_SPLITS]
        tally.keys, inverse = np.unique(np.append(tally.keys, keys), return_inverse=True)
        tally.counts = np.bincount(inverse, np.append(tally.counts, np.ones(len(keys))))
        tally.models += 1


@dataclass
class Shares(State):
    """`shares[c, k]`: how often a pair of class `c` had over `k` splits. The last row is for any
    pair that never had one.
    """

    by: str
    classes: Array
    shares: Array
    # What stands for never, in a logarithm.
    floor: float


class Experience(Widening):
    """Allows the pairs that earlier runs' models often connected, and favours the commonest."""

    file: InputFile = Field(description="Written by record-experience.")
    min_share: float | None = Field(
        None,
        ge=0,
        le=1,
        description="Allow a pair that this part of the models connected. "
        "By default 0.15 by pair, and by distance twice the share of the median distance.",
    )
    widen: bool = Field(True, description='Widen that limit as threshold = "auto" does.')
    weight: float = Field(
        0.0, ge=0, le=1e3, description="A split's score gains weight * log(its earlier chance)."
    )

    @model_validator(mode="after")
    def _check_effect(self) -> Self:
        if self.min_share == 0 == self.weight:
            raise ValueError("with min_share and weight both 0 it would have no effect")
        if self.min_share == 0 and not self.widen:
            raise ValueError("with min_share = 0 there is no limit, so widen has no effect")
        return self

    def needed(self) -> tuple[Need, ...]:
        return (PairBias,) * bool(self.weight) + (Demes,) * self._widens

    def check(self, problem: Problem) -> None:
        records = read_records(self.file)
        _require_fit(records.by, records.runs, problem)

    def allowed_now(self, context: Context) -> Graph | None:
        return None if self.min_share == 0 else self.current_limit(context)

    def first_limit(self, context: Context) -> tuple[Graph | None, Distances]:
        known, size = self._shares(context), context.space.width
        common = self._common(known)
        if known.by == "pair":
            keys = known.classes[common].astype(np.int64)
            graph = Graph.from_edges(size, np.column_stack(np.divmod(keys, size)))
            return graph, graph
        # Up to the farthest common distance, so that no matrix of all distances is needed.
        beyond = np.append(known.classes, np.inf)[np.flatnonzero(common).max(initial=-1) + 1]
        distances = context.problem.distances
        assert distances is not None
        return distances.within(np.nextafter(beyond, 0)) if beyond < np.inf else None, distances

    def _common(self, known: Shares) -> Array:
        shares = known.shares[:-1, 0]
        if self.min_share or known.by == "pair" or not len(shares):
            return shares >= (self.min_share or _PAIR_SHARE)
        chance = np.quantile(shares, 0.5, method="lower")
        nearest = np.logical_and.accumulate(shares > _OVER_CHANCE * chance)
        # If not even the nearest pairs stand out, distance tells nothing.
        return nearest if nearest[0] else ~nearest

    def review(self, selected: Population, context: Context) -> None:
        if self._widens:
            self.widen_if_due(selected, context)

    @property
    def _widens(self) -> bool:
        return self.widen and self.min_share != 0

    def bias(self, pairs: Array, context: Context) -> Array | None:
        if not self.weight:
            return None
        known = self._shares(context)
        shares = known.shares + known.floor * 0.5 ** np.arange(MOST_SPLITS)
        priors = self.weight * np.minimum(0, np.diff(np.log(shares), axis=1, prepend=0))
        if known.by == "pair":
            keys = _pair_keys(pairs, context.space.width)
            rows = np.searchsorted(known.classes, keys)
            return np.asarray(
                priors[np.where(np.append(known.classes, -1)[rows] == keys, rows, -1)]
            )
        distances = context.derived("distances", lambda: _matrix(context.problem))
        return np.asarray(priors[_class_of(known.classes, distances[pairs[:, 0], pairs[:, 1]])])

    def _shares(self, context: Context) -> Shares:
        """Saved with the run, as other runs may add to the file meanwhile."""
        depth = MOST_SPLITS if self.weight else 1
        if (key := f"experience {self.file} {depth}") not in context.saved:
            records = read_records(self.file)
            context.saved[key] = _pooled(records.by, records.runs, depth)
        known: Shares = context.saved[key]
        return known


def _pooled(by: By, runs: list[Record], depth: int) -> Shares:
    """Up to `depth` splits. Every run weighs the same, however many models it built."""
    listed = [np.array(run.classes, float) for run in runs]
    classes = np.unique(np.concatenate(listed))
    shares = np.zeros((len(classes) + 1, depth))
    for run, own in zip(runs, listed, strict=True):
        splits = np.array(run.splits[:depth], float).T / run.models / len(runs)
        if by == "pair":
            shares[np.searchsorted(classes, own)] += splits
        elif len(own):
            shares[:-1] += (splits / np.array(run.pairs)[:, None])[_class_of(own, classes)]
    chances = sum(float(run.models) * max(run.pairs, default=1) for run in runs)
    return Shares(by, classes, shares, 0.5 / chances)


def _record(tally: Tally, by: By, problem: Problem) -> Record:
    size, (keys, earlier) = problem.space.width, np.divmod(tally.keys, MOST_SPLITS)
    if by == "pair":
        classes, rows = np.unique(keys, return_inverse=True)
        pairs = np.ones(len(classes), int)
    else:
        matrix = _matrix(problem)
        distances = matrix[~np.tri(size, dtype=bool)]
        classes = np.unique(distances)
        if len(classes) > _MOST_DISTANCES:  # finest among the nearest
            levels = np.linspace(0, 1, _MOST_DISTANCES, endpoint=False) ** 2
            classes = np.unique(np.quantile(distances, levels, method="lower"))
        pairs = np.bincount(_class_of(classes, distances))
        rows = _class_of(classes, matrix.flat[keys])
    splits = np.zeros((MOST_SPLITS, len(classes)), np.int64)
    np.add.at(splits, (earlier, rows), tally.counts.astype(np.int64))
    lists = {"classes": classes.tolist(), "pairs": pairs.tolist(), "splits": splits.tolist()}
    return Record(id=tally.id, variables=size, models=tally.models, **lists)


def _matrix(problem: Problem) -> Array:
    """Infinity, which JSON lacks, becomes the largest number."""
    assert problem.distances is not None
    return np.nan_to_num(problem.distances.matrix())


def _class_of(classes: Array, distances: Array) -> Array:
    return np.maximum(np.searchsorted(classes, distances, side="right") - 1, 0)


def _pair_keys(pairs: Array, size: int) -> Array:
    first, second = pairs.astype(np.int64).T
    return np.asarray(np.minimum(first, second) * size + np.maximum(first, second))


def _require_fit(by: By, runs: list[Record], problem: Problem) -> None:
    size = problem.space.width
    if by == "distance" and problem.distances is None:
        raise Unfit('the problem shows no distances between its variables; gather by = "pair"')
    for run in runs if by == "pair" else []:
        if run.variables != size:
            raise Unfit(
                f"the file has pairs of {run.variables:,} variables, and the problem has {size:,}; "
                'only by = "distance" carries over to other sizes'
            )
        if run.classes and run.classes[-1] >= size**2:
            raise Unfit(f"run {run.id} in the file has a pair beyond its {size:,} variables")
