"""Self-adaptive mutation of the selected values in a bin."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edacore import Array, Context, Genomes, State
from edacore.kernels import Word, below, jit, parallel_for, random_key
from edacore_realvalued.kernels.matching import match_rows
from edacore_realvalued.kernels.normals import standard_normals
from edacore_realvalued.layout import Layout, layout_of

# The mutation strength of a solution that the model did not make, as a part of each range.
_FIRST_STRENGTH = 0.02


class _Pool(NamedTuple):
    """The fields of `Donors` and each variable's range, as the kernel takes them."""

    genomes: Array
    strengths: Array
    members: Array
    starts: Array
    span: Array


@dataclass
class Donors(State):
    """The selected solutions, then the population and the first sample, with their strengths.

    The selected in bin `b` of variable `v` are `members[v, starts[v, b]:starts[v, b + 1]]`.
    """

    genomes: Array
    strengths: Array
    members: Array
    starts: Array
    sampled: bool = False

    @classmethod
    def of(
        cls, rows: Genomes, codes: Array, bins: int, old: "Donors | None", context: Context
    ) -> "Donors":
        """`codes` has a row for each variable."""
        alive = np.vstack([rows, context.deme.population.genomes]) if context.deme else rows.copy()
        first = _FIRST_STRENGTH * layout_of(context).span
        if old is None:
            strengths = np.tile(first, (len(alive), 1))
        else:
            found = match_rows(alive, old.genomes)
            strengths = old.strengths.take(found, axis=0)
            strengths[found < 0] = first
        cells = codes + (np.arange(len(codes)) * (bins + 1) + 1)[:, None]
        counts = np.bincount(cells.ravel(), minlength=len(codes) * (bins + 1))
        starts = counts.reshape(-1, bins + 1).cumsum(axis=1)
        return cls(alive, strengths, codes.argsort(kind="stable"), starts)

    def mutants(
        self, codes: Array, points: Array, layout: Layout, rng: np.random.Generator
    ) -> Genomes:
        """A random donor's value from each bin, mutated. For an empty bin, that in `points`."""
        count, size = codes.shape
        strengths, steps = standard_normals(count, size, rng), standard_normals(count, size, rng)
        np.exp(min(1.0, 4 / math.sqrt(size)) * strengths, out=strengths)
        pool = _Pool(self.genomes, self.strengths, self.members, self.starts, layout.span)
        draws = codes, random_key(rng), steps, strengths
        parallel_for(_mutate, count, pool, draws, points, item_ns=5 * size)
        genomes = layout.clipped(points)
        if not self.sampled:
            self.genomes = np.vstack([self.genomes, genomes])
            self.strengths, self.sampled = np.vstack([self.strengths, strengths]), True
        return genomes


@jit
def _mutate(
    start: int, stop: int, pool: _Pool, draws: tuple[Array, Word, Array, Array], points: Array
) -> None:
    """Overwrite these rows of `points` with mutants.

    `draws` holds their bins, a key, standard normal steps, and the factors on the inherited
    strengths, which it turns into the new strengths.
    """
    (genomes, inherited, members, starts, span), (codes, key, steps, strengths) = pool, draws
    for row in range(start, stop):
        for v in range(len(span)):
            first, last = starts[v, codes[row, v]], starts[v, codes[row, v] + 1]
            place = first + below(key, row * len(span) + v, last - first)
            donor = np.uint64(members[v, min(place, members.shape[1] - 1)])
            strengths[row, v] = min(strengths[row, v] * inherited[donor, v], span[v])
            if last > first:
                points[row, v] = genomes[donor, v] + strengths[row, v] * steps[row, v]
