"""Genomes as points, so that a model of the objective can tell how alike two solutions are."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from edacore import (
    Array,
    Context,
    Discrete,
    Genomes,
    Mixed,
    Permutation,
    Real,
    Space,
    Subset,
    Unfit,
)

# Prior deviations of the logarithm of a feature's weight.
_NUMBER_LATITUDE = 0.6
_VALUE_LATITUDE = 0.6
_VIEW_LATITUDE = 2.0
# How far one more item moves the feature that counts them.
_COUNT = 0.5
# With more, a step would take seconds.
_MOST_FEATURES, _MOST_NUMBERS = 20_000, 500


class _Block(NamedTuple):
    """The features of a member without order. Those with one of the `groups` share a weight."""

    columns: slice
    encode: Callable[[Array], Array]
    groups: Array
    latitudes: Array


@dataclass(frozen=True)
class Features:
    """An ordered variable is a number from 0 to 1. All else is symbols, which one move shifts by
    about 1.

    Attributes:
        ordered: the genome's columns that are numbers.
        steps: for each number, the gap between two of its values; 0 if it is continuous.
    """

    space: Space
    ordered: Array
    steps: Array
    blocks: tuple[_Block, ...]

    @classmethod
    def of(cls, space: Space) -> "Features":
        whole, blocks = np.ones(space.width, bool), []
        for member, columns in _members(space):
            whole[columns] = not isinstance(member, Real) or bool(member.step)
            if not isinstance(member, Real) and not member.spans.any():
                blocks.append(_block(member, columns))
        ordered = np.flatnonzero(space.spans)
        return cls(space, ordered, whole[ordered] / space.spans[ordered], tuple(blocks))

    @cached_property
    def bounds(self) -> tuple[Array, Array]:
        """Each number's least value and range, in a genome."""
        return self.space.lows[self.ordered], self.space.spans[self.ordered]

    @cached_property
    def groups(self) -> Array:
        """For each feature, numbers first, the index of its weight."""
        groups, count = [np.arange(len(self.ordered))], len(self.ordered)
        for block in self.blocks:
            groups.append(count + block.groups)
            count += block.groups[-1] + 1
        return np.concatenate(groups)

    @cached_property
    def latitudes(self) -> Array:
        """For each weight, the prior deviation of its logarithm."""
        shared = [block.latitudes for block in self.blocks]
        return np.concatenate([np.full(len(self.ordered), _NUMBER_LATITUDE), *shared])

    @property
    def continuous(self) -> bool:
        return not self.blocks and not self.steps.any()

    def numbers(self, genomes: Genomes) -> Array:
        low, span = self.bounds
        return np.asarray((genomes[:, self.ordered] - low) / span)

    def symbols(self, genomes: Genomes) -> Array:
        parts = [block.encode(genomes[:, block.columns].astype(int)) for block in self.blocks]
        return np.hstack([np.empty((len(genomes), 0)), *parts])

    def with_numbers(self, genomes: Genomes, numbers: Array) -> Genomes:
        """Copies of `genomes`, or of its only row, with the nearest numbers that are allowed."""
        low, span = self.bounds
        values = low + numbers.clip(0, 1) * span
        changed = np.broadcast_to(genomes, (len(numbers), self.space.width)).copy()
        changed[:, self.ordered] = np.where(self.steps > 0, np.rint(values), values)
        return changed


def features_of(context: Context) -> Features:
    """Those of the context's space."""
    return context.derived("features", lambda: Features.of(context.space))


def require_features(space: Space) -> None:
    """Raises `Unfit` if no surrogate can be fitted on this space."""
    if (count := feature_count(space)) == np.inf:
        raise Unfit(f"it has no model of a {space.family} space")
    if not count:
        raise Unfit("no variable of this space can vary")
    if count > _MOST_FEATURES or np.count_nonzero(space.spans) > _MOST_NUMBERS:
        raise Unfit(
            f"it models at most {_MOST_NUMBERS} ordered variables and {_MOST_FEATURES:,} features, "
            f"and this space has {count:,.0f} features"
        )


def feature_count(space: Space) -> float:
    """The number of features, without making them. Infinite for a space that has none."""
    count = 0.0
    for member, _ in _members(space):
        if isinstance(member, Permutation):
            count += member.width * (member.size + 1) + member.size * (member.size + 1) // 2
        elif isinstance(member, Subset):
            count += member.items + 1
        elif not isinstance(member, Real | Discrete):
            return np.inf
        elif isinstance(member, Real) or member.spans.any():
            count += np.count_nonzero(member.spans)
        elif member.largest_alphabet <= 2:
            count += member.width + 1
        else:
            count += member.alphabet.sum(dtype=float)
    return count


def _members(space: Space, start: int = 0) -> Iterator[tuple[Space, slice]]:
    if isinstance(space, Mixed):
        for _, member, columns in space.columns():
            yield from _members(member, start + columns.start)
    else:
        yield space, slice(start, start + space.width)


def _block(member: Space, columns: slice) -> _Block:
    if isinstance(member, Permutation):
        size, width = member.size, member.width
        views = np.repeat(np.arange(3), [width, width * size, size * (size + 1) // 2])
        return _Block(columns, partial(_ordering, size), views, np.full(3, _VIEW_LATITUDE))
    if isinstance(member, Subset):
        return _inclusions(columns, member.items, partial(_counts, member.items))
    assert isinstance(member, Discrete)
    if member.largest_alphabet <= 2:
        return _inclusions(columns, member.width, np.asarray)
    groups = np.arange(member.width).repeat(member.alphabet)
    latitudes = np.full(member.width, _VALUE_LATITUDE)
    return _Block(columns, partial(_one_hot, member.alphabet), groups, latitudes)


def _inclusions(columns: slice, items: int, included: Callable[[Array], Array]) -> _Block:
    """A feature for each item or bit, and one for how many are in."""

    def encode(genomes: Array) -> Array:
        bits = included(genomes)
        return np.hstack([bits, bits.sum(axis=1, keepdims=True) * _COUNT])

    latitudes = np.append(np.full(items, _VALUE_LATITUDE), _VIEW_LATITUDE)
    return _Block(columns, encode, np.arange(items + 1), latitudes)


def _counts(size: int, items: Array) -> Array:
    """How often each row holds each number below `size`. `size` itself stands for none."""
    cells = items + (size + 1) * np.arange(len(items))[:, None]
    counts = np.bincount(cells.ravel(), minlength=len(items) * (size + 1))
    return counts.reshape(-1, size + 1)[:, :size]


def _one_hot(alphabet: Array, codes: Array) -> Array:
    return _counts(alphabet.sum(), codes + alphabet.cumsum() - alphabet) * float(0.5**0.5)


def _ordering(size: int, orders: Array) -> Array:
    """Three views: how early each item comes, which item is where, and which are adjacent.

    They suit schedules, assignments and tours. The likelihood weighs them.
    """
    width = orders.shape[1]
    earliness = np.argsort(orders, axis=1, kind="stable") * (1.5 / width)
    placed = _counts(width * size, orders + size * np.arange(width))
    following = np.roll(orders, -1, axis=1)
    low, high = np.minimum(orders, following), np.maximum(orders, following)
    adjacent = _counts(size * (size + 1) // 2, high * (high + 1) // 2 + low)
    return np.hstack([earliness, placed * 0.25, adjacent * 0.35])
