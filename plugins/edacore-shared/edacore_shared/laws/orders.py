"""Laws of orders, which fill one position after another with an element that is still free."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edacore import Array, Law, Proposal
from edacore_shared.laws.network import pick

# All orders are listed, for exact answers, if that takes no more numbers than this.
_MOST_LISTED = 2**19


@dataclass
class Placing(Law):
    """Fills the positions in this `order`. Element `e` is placed `stock[e]` times."""

    order: Array
    stock: Array

    @abstractmethod
    def weights(self, orders: Array, position: int, left: Array) -> Array:
        """For each row, a weight for each element, given the positions filled before.

        `left` says how many of each element each row has still to place.
        """

    def log_prob(self, rows: Array) -> Array:
        orders, each = rows.astype(np.int64), np.arange(len(rows))
        logs, left = np.zeros(len(rows)), np.tile(self.stock, (len(rows), 1))
        for position in self.order.tolist():
            logs += np.log(self._chances(orders, position, left)[each, orders[:, position]])
            left[each, orders[:, position]] -= 1
        return logs

    def propose(self, fixed: Array, count: int, rng: np.random.Generator) -> Proposal:
        """Free positions leave alone what the fixed ones will need, and are weighted for that."""
        orders, each = np.zeros((count, len(fixed)), np.int64), np.arange(count)
        if (self._reserved(fixed, 0) > self.stock).any():
            return Proposal.exact(orders.astype(float), -np.inf)
        if not np.isnan(fixed).all() and (listed := self._listed(fixed)):
            if not (total := listed[1].sum()):
                return Proposal.exact(orders.astype(float), -np.inf)
            return Proposal.exact(listed[0][pick(listed[1], count, rng)] + 0.0, np.log(total))
        logs, left = np.zeros(count), np.tile(self.stock, (count, 1))
        for step, position in enumerate(self.order.tolist()):
            allowed = self._allowed(fixed, step, left)
            chances = self._chances(orders, position, left) * allowed
            totals = chances.sum(axis=1, keepdims=True)
            logs += np.log(totals[:, 0])
            orders[:, position] = pick(np.where(totals > 0, chances, allowed), count, rng)
            left[each, orders[:, position]] -= 1
        return Proposal(orders.astype(float), logs, 0.0)

    def marginals(self) -> dict[int, Array]:
        if not (listed := self._listed(np.full(len(self.order), np.nan))):
            return {}
        columns, size = listed[0].T, len(self.stock)
        return {v: np.bincount(column, listed[1], size) for v, column in enumerate(columns)}

    def _chances(self, orders: Array, position: int, left: Array) -> Array:
        """Where no free element has any weight, all are equally likely."""
        shares = left / np.maximum(self.stock, 1)
        weights = self.weights(orders, position, left) * shares
        weights = np.where(weights.any(axis=1, keepdims=True), weights, shares)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def _reserved(self, fixed: Array, step: int) -> Array:
        """How many of each element the fixed positions need, from this step on."""
        needed = fixed[self.order[step:]]
        return np.bincount(needed[~np.isnan(needed)].astype(np.int64), minlength=len(self.stock))

    def _allowed(self, fixed: Array, step: int, left: Array) -> Array:
        if np.isnan(element := fixed[self.order[step]]):
            return np.asarray(left > self._reserved(fixed, step))
        return np.asarray((np.arange(len(self.stock)) == element) & (left > 0))

    def _listed(self, fixed: Array) -> tuple[Array, Array] | None:
        """All orders that agree with `fixed`, and their probabilities; unless they are too many."""
        orders, left = np.zeros((1, len(fixed)), np.int64), self.stock[None].copy()
        chances = np.ones(1)
        for step, position in enumerate(self.order.tolist()):
            rows, elements = np.nonzero(self._allowed(fixed, step, left))
            if len(rows) * len(fixed) > _MOST_LISTED:
                return None
            chances = chances[rows] * self._chances(orders, position, left)[rows, elements]
            orders, left = orders[rows], left[rows]
            orders[:, position] = elements
            left[np.arange(len(rows)), elements] -= 1
        return orders, chances


@dataclass
class Histogram(Placing):
    """Weights from a sparse table of counts, with `bias` added to every cell.

    Position `p` reads row `offsets[p]`, plus the element at `parents[p]` unless that is -1.
    Row `rows[i]`, which ascends, has `counts[i]` for `elements[i]`.
    """

    offsets: Array
    parents: Array
    rows: Array
    elements: Array
    counts: Array
    bias: float

    def weights(self, orders: Array, position: int, left: Array) -> Array:
        parent = self.parents[position]
        keys = self.offsets[position] + (orders[:, parent] if parent >= 0 else np.zeros(1, int))
        distinct, which = np.unique(keys, return_inverse=True)
        starts, stops = np.searchsorted(self.rows, [distinct, distinct + 1])
        owners = np.arange(len(distinct)).repeat(stops - starts)
        cells = np.arange(len(owners)) + (stops - (stops - starts).cumsum())[owners]
        table = np.full((len(distinct), len(self.stock)), self.bias)
        np.add.at(table, (owners, self.elements[cells]), self.counts[cells])
        return np.asarray(table[which])


def by_position(width: int) -> tuple[Array, Array]:
    """The `offsets` and `parents` of a histogram with a row for each position."""
    return np.arange(width), np.full(width, -1)


def by_predecessor(width: int, elements: int) -> tuple[Array, Array]:
    """Those of one with a row for each element before, and then one for the first position."""
    return np.where(np.arange(width), 0, elements), np.arange(width) - 1


@dataclass
class MallowsStages(Placing):
    """Each stage weighs a free element by exp(-concentration * its cost, by the distance)."""

    centre: Array
    concentrations: Array
    kendall: bool

    def weights(self, orders: Array, position: int, left: Array) -> Array:
        if self.kendall:  # the free elements before it in the centre
            costs = (left[:, self.centre].cumsum(axis=1) - 1).clip(0)[:, self._ranks]
        else:
            costs = np.arange(len(self.centre)) != self._at_hand(orders, position)[:, None]
        return np.asarray(np.exp(-np.append(self.concentrations, 0)[position] * costs))

    def _at_hand(self, orders: Array, position: int) -> Array:
        """The element that earlier swaps have left at this position of the centre."""
        each, places = np.arange(len(orders)), np.full(orders.shape, -1)
        np.put_along_axis(places, orders[:, :position], np.arange(position), axis=1)
        elements = np.full(len(orders), self.centre[position])
        for _ in range(position):
            if not len(each := each[places[each, elements[each]] >= 0]):
                break
            elements[each] = self.centre[places[each, elements[each]]]
        return elements

    @cached_property
    def _ranks(self) -> Array:
        return np.argsort(self.centre)


@dataclass
class MaskedTables(Placing):
    """A network's tables, in which `codes[position, element]` stands for an element.

    `shares` holds the element's part of that code's probability.
    """

    parents: list[Array]
    chances: list[Array]
    codes: Array
    shares: Array

    def weights(self, orders: Array, position: int, left: Array) -> Array:
        setting = tuple(self.codes[parent, orders[:, parent]] for parent in self.parents[position])
        chances = self.chances[position][setting]
        return np.asarray(chances[..., self.codes[position]] * self.shares[position])
