"""One population, and the generation of an EDA."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from edacore.arrays import Steps
from edacore.contracts.distribution import Distribution
from edacore.contracts.kinds import Context
from edacore.contracts.run_view import DemeState
from edacore.errors import ConfigError
from edacore.population import Population


@dataclass
class Deme(DemeState):
    """One population. Each `step` is a generation: select, learn, sample, evaluate, replace."""

    # Whether the model started from a prior, and so remembers more than the population does.
    incremental: bool = False

    # The `uses` of a strategy that steps demes.
    uses: ClassVar[dict[str, Any]] = {
        "population": "auto",
        "model": None,
        "seeding": "none",
        "ranking": "none",
        "selection": "truncation",
        "sampler": "ancestral",
        "local_search": "none",
        "surrogate": "none",
        "replacement": "elitist",
    }

    @classmethod
    def new(cls, size: int, context: Context) -> "Deme":
        """One that its first `step` will fill, from `distribution` if that is set by then."""
        return cls(size, Population(context.space.empty(), np.empty(0)))

    @property
    def ending(self) -> str | None:
        """Why further generations would be of no use, if so."""
        if self.distribution is not None and self.distribution.collapsed:
            return "collapsed"
        genomes, costs = self.population.genomes, self.population.costs
        costs = costs if self.population.vectors is None else self.population.vectors[:, 0]
        if self.incremental or not self.age or costs[0] != costs[-1] or costs.min() < costs.max():
            return None
        return "converged" if (genomes == genomes[0]).all() else None

    def step(self, context: Context) -> Steps[None]:
        """Run one generation."""
        context.deme = self
        self.population = yield from (self._breed if self.age else self._found)(context)
        self.age += 1

    def _found(self, context: Context) -> Steps[Population]:
        context.phase("sample")
        chosen = self.distribution is not None
        context.distribution = self.distribution = (
            self.distribution or context.algorithm.model.prior(context)
        )
        # A strategy that has chosen the start has had its own look at the arrivals.
        seeds = self.population if chosen else context.take_arrivals().best(self.size)
        seeding = context.algorithm.seeding
        if self.distribution is not None:
            if seeding is not None and not chosen:
                raise ConfigError("algorithm.seeding: this model draws its own first population")
            self.incremental = True
            sampler = context.algorithm.sampler
            return (
                yield from sampler.offspring(self.distribution, self.size, self.population, context)
            )
        if len(seeds) == self.size:
            return seeds
        drawn = context.draw_valid(
            lambda rows: context.space.random(rows, context.rng), self.size - len(seeds)
        )
        if seeding is not None:
            seeding.seed(drawn, context)
        developed = yield from context.develop(drawn)
        return seeds.join(developed) if len(seeds) else developed

    def _breed(self, context: Context) -> Steps[Population]:
        parts, population = context.algorithm, self.population
        if parts.ranking is not None and population.outputs is not None:
            parts.ranking.review(population, context)
            population = context.rank(population)
        # An incremental model's update assumes that it sampled the population itself.
        if len(arrivals := context.take_arrivals()) and not self.incremental:
            population = self.population = (
                population.join(arrivals).reranked().best(len(population))
            )
        context.phase("select")
        selected = parts.selection.select(population, context)
        context.phase("learn")
        # In an incremental model's own samples, inactive entries are neutral as they are.
        if not self.incremental:
            imputed = context.space.imputed(selected.genomes, context.rng)
            if imputed is not selected.genomes:
                selected = replace(selected, genomes=imputed)
        for restriction in parts.restriction:
            restriction.review(selected, context)
        learned = parts.model.learn(selected, self.distribution, context)
        if not isinstance(learned, Distribution):
            raise TypeError(f"a model must learn a Distribution, not {type(learned).__name__}")
        context.distribution = self.distribution = learned
        context.phase("sample")
        count = parts.replacement.offspring_count(self.size)
        offspring = yield from parts.sampler.offspring(learned, count, population, context)
        context.phase("replace")
        return parts.replacement.replace(population, offspring, context)
