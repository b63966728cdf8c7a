"""What a problem can tell a search beyond its values. Each is listed in `Problem.facts`."""

from dataclasses import dataclass

from edacore import Array, capability


@capability
@dataclass(frozen=True)
class TravelCosts:
    """The value is the length of a tour. `travel_cost(table, rule, a, b)` gives one leg's."""

    table: Array
    rule: int


@capability
@dataclass(frozen=True)
class FacilityFlows:
    """The value is the sum of `flows[i, j] * distances[x[i], x[j]]`, plus a constant."""

    flows: Array
    distances: Array


@capability
@dataclass(frozen=True)
class ProcessingTimes:
    """The value is the makespan of a flow shop with `times[job, machine]`."""

    times: Array


@capability
@dataclass(frozen=True)
class Clauses:
    """Clause `c` has `literals[starts[c]:starts[c + 1]]`. A hard clause's weight is infinite.

    Literals are signed and count from 1. Where whole weights sum to 2**53 or more, `exact_weights`
    holds them as int64, with 0 for a hard clause, and the problem's values are int64 too.
    """

    starts: Array
    literals: Array
    weights: Array
    exact_weights: Array | None = None


@capability
@dataclass(frozen=True)
class KnapsackItems:
    """The profit of each item, `weights[resource, item]`, and each resource's capacity."""

    profits: Array
    weights: Array
    capacities: Array


@capability
@dataclass(frozen=True)
class CoverEdges:
    """The fewest vertices are wanted that touch each of these pairs."""

    edges: Array


@capability
@dataclass(frozen=True)
class ExclusivePairs:
    """The most vertices are wanted of which no two form one of these pairs."""

    edges: Array


@capability
@dataclass(frozen=True)
class ConflictEdges:
    """The value counts the pairs whose two vertices have the same colour."""

    edges: Array


@capability
@dataclass(frozen=True)
class ColoringEdges:
    """The fewest colours are wanted with which the two vertices of each pair differ."""

    edges: Array


@capability
@dataclass(frozen=True)
class PartitionEdges:
    """Two equal halves are wanted that the fewest of these pairs join."""

    edges: Array
