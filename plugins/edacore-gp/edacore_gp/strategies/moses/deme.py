"""One deme of MOSES: settings of the knobs around an exemplar, which a child run evolves."""

from dataclasses import dataclass

import numpy as np

from edacore import Array, Context, Distribution, Population, State, Steps
from edacore_gp.kernels.trees import best_first
from edacore_gp.models.base import language
from edacore_gp.spaces.programs import programs
from edacore_gp.strategies.moses.model import KnobModel
from edacore_gp.strategies.moses.template import Template


@dataclass
class KnobDeme(State):
    """`programs` holds what each row of `settings` stands for. `name` is that of its child run.

    It ends after `patience` generations without a better best, which `idle` counts.
    """

    name: str
    exemplar: Array
    template: Template
    settings: Array
    patience: int
    programs: Population | None = None
    distribution: Distribution | None = None
    idle: int = 0

    @property
    def ended(self) -> bool:
        return self.idle >= self.patience or not len(self.template.alphabet)

    def found(self, context: Context) -> Steps[None]:
        """Evaluate the first settings."""
        self.programs = yield from self._scored(self.settings, context)

    def breed(self, child: Context, context: Context) -> Steps[None]:
        """One generation by the parts of `child`, which sees settings and their ranks alone."""
        assert self.programs is not None
        parts, size = child.algorithm, len(self.settings)
        context.phase("learn")
        members = Population(self.settings, _ranks(self.programs))
        selected = parts.selection.select(members, child)
        self.distribution = parts.model.learn(selected, self.distribution, child)
        context.distribution = KnobModel(
            *language(context), self.template, self.distribution, self.exemplar
        )
        context.phase("sample")
        count = parts.replacement.offspring_count(size)
        settings = parts.sampler.sample(self.distribution, count, members, child)
        scored = yield from self._scored(settings, context)
        context.phase("replace")
        self.idle = 0 if scored.costs.min() < self.programs.costs.min() else self.idle + 1
        pool = self.programs.join(scored)
        ranks = _ranks(pool)
        members = Population(self.settings, ranks[:size].copy())
        members = parts.replacement.replace(members, Population(settings, ranks[size:]), child)
        # Ranks are distinct, so they tell which programs survived.
        self.settings = members.genomes
        self.programs = pool.take(best_first(pool)[members.costs.astype(int)])

    def _scored(self, settings: Array, context: Context) -> Steps[Population]:
        """Each distinct program is evaluated once. Settings that give none rank worst."""
        context.phase("sample")
        genomes, valid = self.template.programs(settings, programs(context.space).tables)
        first: dict[bytes, int] = {}
        rows = np.flatnonzero(valid)
        twins = [first.setdefault(genomes[row].tobytes(), row) for row in rows.tolist()]
        distinct, twin_of = np.unique(np.array(twins, np.int64), return_inverse=True)
        costs = np.full(len(genomes), np.inf)
        if len(rows):
            developed = yield from context.develop(genomes[distinct])
            genomes[rows], costs[rows] = developed.genomes[twin_of], developed.costs[twin_of]
        return Population(genomes, costs)


def _ranks(population: Population) -> Array:
    return np.argsort(best_first(population)).astype(float)
