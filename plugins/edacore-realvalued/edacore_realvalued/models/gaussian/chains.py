"""Which variables of a normal distribution depend on which."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edacore import Array, State
from edacore.kernels import jit


class Slots(NamedTuple):
    """The fields of `Chains`, as kernels take them."""

    members: Array
    firsts: Array
    drawn: Array


@dataclass
class Chains(State):
    """Lists of variables, in which each depends on all before it in its list.

    Slot `s` holds the variable `members[s]`, and its list begins at slot `firsts[s]`. A variable
    is drawn at the one slot of its own that is in `drawn`; elsewhere it is only a parent.
    """

    members: Array
    firsts: Array
    drawn: Array

    @classmethod
    def of_groups(cls, groups: list[Array]) -> "Chains":
        """One list for each of these disjoint groups."""
        sizes = np.array([len(group) for group in groups])
        firsts = np.repeat(sizes.cumsum() - sizes, sizes)
        return cls(np.concatenate(groups), firsts, np.arange(len(firsts)))

    @classmethod
    def of_network(cls, order: Array, parents: Array) -> "Chains":
        """`parents` has a row for each variable, padded with -1."""
        families = np.column_stack([parents[order], order])
        sizes = (families >= 0).sum(axis=1)
        ends = sizes.cumsum()
        return cls(families[families >= 0], np.repeat(ends - sizes, sizes), ends - 1)

    def edges(self) -> Array:
        """Rows of (parent, child)."""
        counts = self.drawn - self.firsts[self.drawn]
        children = np.repeat(self.drawn, counts)
        parents = children - np.repeat(counts.cumsum(), counts) + np.arange(len(children))
        return np.column_stack([self.members[parents], self.members[children]])

    def labels(self) -> Array:
        """The number of each variable's connected set, from 0."""
        return components(self.members, self.members[self.firsts], len(self.drawn))

    @property
    def slots(self) -> Slots:
        return Slots(self.members, self.firsts, self.drawn)

    @property
    def longest(self) -> int:
        """The length of the longest list."""
        return int((self.drawn - self.firsts[self.drawn]).max()) + 1


def components(ones: Array, others: Array, size: int) -> Array:
    """The number, from 0, of each variable's connected set, when these pairs are joined."""
    labels = np.arange(size)
    _connect(ones, others, labels)
    return labels


def partition(labels: Array) -> list[Array]:
    """The ascending indices that share each label."""
    order = labels.argsort(kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


@jit
def _connect(ones: Array, others: Array, labels: Array) -> None:
    """Join the sets of each pair, and then number the sets."""
    for pair in range(len(ones)):
        one, other = ones[pair], others[pair]
        while labels[one] != one:
            one = labels[one]
        while labels[other] != other:
            other = labels[other]
        labels[max(one, other)] = min(one, other)
    count = 0
    for variable in range(len(labels)):
        leads = labels[variable] == variable
        labels[variable] = count if leads else labels[labels[variable]]
        count += leads
