"""Dynamic programming along the known links between variables, by comparing evaluations."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import Field

from edacore import Array, Context, Costs, Genomes, Graph, LocalSearch, Population, State, Steps
from edacore.kernels import Word, inline, jit
from edacore_bn.alphabets import SPACES, alphabet_of
from edacore_bn.kernels.sweep import copy_row
from edacore_bn.local_search.black_box.probing import LinkageHints, found_links
from edacore_bn.local_search.start import with_costs
from edacore_shared.local_search.insight import Insight

# A variable with more values is left as it is.
_MOST_VALUES = 16
# What each solution that passes adds to the credit, in evaluations for each variable.
_ALLOWANCE = 3
# A narrower window is charged as this one, for its many small batches.
_LEAST_CHARGE = 16
# With fewer links a variable, most join lone pairs, for which mixing does as well.
_LEAST_LINKS = 1.5
# The columns of a route. A variable of `_LEAVES` goes from the window.
_VARIABLE, _VALUES, _STRIDE, _SETTINGS = range(4)
_LEAVES = -1
# A graph's `starts` and `neighbours`.
_Links = tuple[Array, Array]


class Route(NamedTuple):
    """Variables enter and leave the window. Its settings count up with the oldest fastest.

    A move has the variable's place value in that count, and the number of settings afterwards.
    """

    moves: Array
    # The share of the links whose ends are in the window together.
    coverage: float


@dataclass
class _Effort(State):
    credit: float = 0.0
    failures: int = 0
    sliding: bool = False


class LinkageWindow(LocalSearch, Insight):
    """Moves a window along the known links, and keeps the best solution for each of its settings.

    Where the links form a chain or a band no wider than the window, one pass gives the optimum.
    It works on the best solution of each batch, and rests for longer as passes fail.
    """

    spaces = SPACES
    needs = (LinkageHints,)

    max_settings: int = Field(
        256, ge=2, le=4096, description="The most settings of the window: 2^w for w bits."
    )
    coverage: float = Field(
        0.9, ge=0, le=1, description="The least share of the links that the window must span."
    )

    def improve(self, genomes: Genomes, costs: Costs | None, context: Context) -> Steps[Population]:
        wave = yield from with_costs(genomes, costs, context)
        effort = context.saved.setdefault("linkage-window", _Effort())
        effort.credit += _ALLOWANCE * len(wave)
        if not len(wave) or effort.credit <= 0 or (links := found_links(context)) is None:
            return wave
        graph = Graph.from_edges(context.space.width, links)
        row = wave.costs.argmin(0, keepdims=True)
        if len(graph.neighbours) < _LEAST_LINKS * np.count_nonzero(np.diff(graph.starts)):
            return wave
        leader = wave.take(row)
        while effort.credit > 0 and (route := self._narrowest(graph, effort, context)):
            before, effort.sliding = leader.costs[0], True
            yield from slide(route, leader, context)
            if leader.costs[0] >= before:
                effort.failures += 1
                settings = route.moves[:, _SETTINGS].max(initial=1) / 2
                effort.credit -= max(_LEAST_CHARGE, float(settings)) * math.sqrt(effort.failures)
        effort.sliding = False
        wave.put(row, leader)
        return wave

    def has_insight(self, context: Context) -> bool:
        """While it slides."""
        effort = context.saved.get("linkage-window")
        return effort is not None and effort.sliding

    def _narrowest(self, graph: Graph, effort: _Effort, context: Context) -> Route | None:
        """After every other failure it is a step wider, for the links that are not known."""
        alphabet, order = alphabet_of(context.problem), context.rng.permutation(graph.size)
        most, affordable = 2, min(self.max_settings, effort.credit + _LEAST_CHARGE)
        while most <= affordable:
            if plan_route(graph, alphabet, most, order).coverage >= self.coverage:
                most = min(most << effort.failures % 2, self.max_settings)
                return plan_route(graph, alphabet, most, order)
            most *= 2
        return None


def plan_route(graph: Graph, alphabet: Array, most: int, order: Array) -> Route:
    """For a window of at most `most` settings between moves. `order` decides starts and ties."""
    scratch, moves = np.zeros((4, graph.size), np.int64), np.empty((2 * graph.size, 4), np.int64)
    count, covered = _plan((graph.starts, graph.neighbours), alphabet, most, order, scratch, moves)
    return Route(moves[:count], 2 * covered / max(1, len(graph.neighbours)))


def slide(route: Route, solution: Population, context: Context) -> Steps[None]:
    """Change the one solution in place, never for the worse."""
    rows = context.space.empty(route.moves[:, _SETTINGS].max(initial=1))
    costs, done = np.empty(len(rows)), 0
    rows[0], costs[0] = solution.genomes[0], solution.costs[0]
    for move, (variable, _, known, settings) in enumerate(route.moves.tolist(), 1):
        if variable != _LEAVES:
            _make_moves(route.moves, done, move, rows, costs)
            costs[known:settings] = (yield from context.evaluate(rows[known:settings])).costs
            done = move
    _make_moves(route.moves, done, len(route.moves), rows, costs)
    solution.genomes[0], solution.costs[0] = rows[0], costs[0]


@jit(_nrt=False)
def _make_moves(moves: Array, first: int, last: int, rows: Genomes, costs: Costs) -> None:
    """Copy the rows for each value of a variable that enters, and keep the best as one leaves."""
    for move in moves[first:last]:
        variable, values, stride = move[_VARIABLE], move[_VALUES], move[_STRIDE]
        if variable != _LEAVES:
            for row in range(stride, move[_SETTINGS]):
                copy_row(rows[row - stride], rows[row])
                rows[row, variable] = (rows[row, variable] + 1) % values
            continue
        # Of the rows that agree on the rest of the window the best stays, and in a tie the newest.
        for row in range(move[_SETTINGS]):
            best = top = row + row // stride * stride * (values - 1)
            for rival in range(top + stride, top + values * stride, stride):
                best = rival if costs[rival] <= costs[best] else best
            costs[row] = costs[best]
            copy_row(rows[best], rows[row])


@jit(_nrt=False)
def _plan(
    graph: _Links, alphabet: Array, most: int, order: Array, scratch: Array, moves: Array
) -> tuple[int, int]:
    """Returns the number of moves, and the links covered."""
    starts, neighbours = graph
    # A variable's turn is its index in `order`, or -1 once it has entered, or if it never will.
    turns, ahead, votes, window = scratch[0], scratch[1], scratch[2], scratch[3]
    for turn in range(len(order)):
        variable = order[turn]
        takes_part = (
            1 < alphabet[variable] <= _MOST_VALUES and starts[variable] < starts[variable + 1]
        )
        turns[variable] = turn if takes_part else -1
        for other in neighbours[starts[variable] : starts[variable + 1]]:
            ahead[other] += takes_part
    count, covered, width = 0, 0, 0
    settings: Word = 1
    for origin in order:
        variable = origin if turns[origin] >= 0 else -1
        while variable >= 0 or width:
            if variable >= 0 and settings <= most:
                stride, values = settings, alphabet[variable]
                window[width], turns[variable], width = variable, -1, width + 1
                settings, covered = settings * values, covered + votes[variable]
                for other in neighbours[starts[variable] : starts[variable + 1]]:
                    ahead[other], votes[other] = ahead[other] - 1, votes[other] + 1
            else:
                gone, stride = _take_out(window[:width], ahead, alphabet)
                variable, values, width = _LEAVES, alphabet[gone], width - 1
                settings //= values
                for other in neighbours[starts[gone] : starts[gone + 1]]:
                    votes[other] -= 1
            move, count = moves[count], count + 1
            move[_VARIABLE], move[_VALUES] = variable, values
            move[_STRIDE], move[_SETTINGS] = stride, settings
            variable = _closest(starts, neighbours, window[:width], turns, ahead, votes)
    return count, covered


@inline
def _take_out(window: Array, ahead: Array, alphabet: Array) -> tuple[Word, Word]:
    """The oldest variable with no links ahead, or else the oldest; and its place value."""
    position, stride = 0, 1
    for each in range(len(window) - 1, -1, -1):
        position = each if ahead[window[each]] == 0 else position
    gone = window[position]
    for each in range(len(window) - 1):
        if each < position:
            stride *= alphabet[window[each]]
        else:
            window[each] = window[each + 1]
    return gone, stride


@inline
def _closest(
    starts: Array, neighbours: Array, window: Array, turns: Array, ahead: Array, votes: Array
) -> Word:
    """The variable with the most links into the window, and then the fewest ahead; or else -1."""
    chosen, highest = -1, -1
    for variable in window:
        for other in neighbours[starts[variable] : starts[variable + 1]]:
            rank = (((votes[other] << 24) - ahead[other]) << 32) + turns[other]
            if turns[other] >= 0 and rank > highest:
                chosen, highest = other, rank
    return chosen
