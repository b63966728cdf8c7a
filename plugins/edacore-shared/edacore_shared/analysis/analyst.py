"""The analyst of every space that has none of its own."""

from typing import cast

from edacore import (
    Analyst,
    Array,
    ConditionalTables,
    Distribution,
    Effects,
    ExactSampling,
    Law,
    LogProbability,
    Structure,
    Variables,
    implements,
)
from edacore_shared.analysis.effects import effects_of
from edacore_shared.analysis.good_solutions import fitted_law
from edacore_shared.analysis.known import known_effects
from edacore_shared.laws.compound import Listed, Sampled
from edacore_shared.laws.network import Network


class GeneralAnalyst(Analyst):
    """For bits, categories, numbers, orders, subsets, and spaces that are made of those."""

    def law_of(self, distribution: Distribution, variables: Variables) -> Law | None:
        # A search's model also draws the members that are inactive, which a law must not count.
        if any(member.gates for member in variables.members):
            return None
        return law_of(distribution, variables)

    def fit(self, rows: Array, variables: Variables) -> Law:
        if variables.is_vector:
            return fitted_law(rows, variables)
        return Listed(rows)

    def effects(
        self, rows: Array, values: Array, variables: Variables, structure: Structure | None
    ) -> Effects:
        if structure is not None and len(structure.alphabet) == variables.size:
            return known_effects(structure)
        if variables.is_vector:
            return effects_of(rows, values, variables)
        return super().effects(rows, values, variables, structure)


def law_of(distribution: Distribution, variables: Variables) -> Law | None:
    """A distribution's own law, or the one that follows from its capabilities."""
    kind, space = type(distribution), variables.space
    if (law := distribution.as_law(variables)) is not None:
        return law
    if implements(kind, ConditionalTables) and variables.has_plain_codes:
        return Network(*cast(ConditionalTables, distribution).conditional_tables())
    scored = implements(kind, LogProbability) and variables.size == space.width
    if implements(kind, ExactSampling) and (scored or not variables.is_vector):
        return Sampled(distribution, space.dtype.name)
    return None
