"""A tour under improvement, with the queue of cities at which to look for a gain."""

from typing import NamedTuple

from edacore import Array
from edacore.kernels import Word, inline
from edacore_shared.kernels.moves import signed, wrapped

# The entries of `Tour.tallies`.
HEAD, WAITING, LOOK_UPS = range(3)


class Tour(NamedTuple):
    order: Array
    places: Array
    awake: Array
    queue: Array
    tallies: Array


@inline
def beside(tour: Tour, city: int, direction: int) -> Word:
    return signed(tour.order[wrapped(tour.places[city] + direction, len(tour.order))])


@inline
def steps_between(tour: Tour, origin: int, destination: int, direction: int) -> int:
    return wrapped((tour.places[destination] - tour.places[origin]) * direction, len(tour.order))


@inline
def wake(tour: Tour, city: int) -> None:
    if not tour.awake[city]:
        tour.awake[city] = True
        tour.queue[wrapped(tour.tallies[HEAD] + tour.tallies[WAITING], len(tour.queue))] = city
        tour.tallies[WAITING] += 1


@inline
def next_awake(tour: Tour) -> Word:
    city = signed(tour.queue[tour.tallies[HEAD]])
    tour.tallies[HEAD] = wrapped(tour.tallies[HEAD] + 1, len(tour.queue))
    tour.tallies[WAITING] -= 1
    tour.awake[city] = False
    return city


@inline
def turn(tour: Tour, first: int, length: int) -> None:
    """Reverse the stretch that starts at place `first`, and may pass the end."""
    order, places, size = tour.order, tour.places, len(tour.order)
    low, high = first, wrapped(first + length - 1, size)
    for _ in range(length // 2):
        a, b = order[high], order[low]
        order[low], order[high], places[a], places[b] = a, b, low, high
        low, high = wrapped(low + 1, size), wrapped(high - 1, size)
