"""Annealing that also tries the samples of a model of its best solutions."""

from dataclasses import dataclass, replace

from pydantic import Field

from edacore import Context, Distribution, Population, Steps
from edacore_shared.strategies.annealing import Annealing, Anneals

# The model is learned at most once in so many evaluations.
_LEAST_PERIOD = 32


@dataclass
class ModelledAnneals(Anneals):
    """`sampled_at` holds the run's evaluations when `distribution` was last sampled."""

    distribution: Distribution | None = None
    sampled_at: int = 0


class ModelledAnnealing(Annealing):
    """Annealing that, between temperatures, learns a model of the run's best and samples it.

    The chain goes on from a sample that beats the best so far.
    """

    uses = {"model": None, "sampler": "ancestral"}

    samples: float = Field(
        0.03, gt=0, le=10, description="The model's samples for each evaluation of the chain."
    )

    def start(self, context: Context) -> ModelledAnneals:
        return ModelledAnneals()

    def step(self, state: ModelledAnneals, context: Context) -> Steps[None]:  # type: ignore[override]
        yield from super().step(state, context)
        since = context.evaluations - state.sampled_at
        if state.annealer is None or (state.distribution and since < _LEAST_PERIOD):
            return
        sampled = yield from self._sample(state, max(1, round(self.samples * since)), context)
        state.annealer.consider(sampled, context)
        state.sampled_at = context.evaluations

    def _sample(self, state: ModelledAnneals, count: int, context: Context) -> Steps[Population]:
        parts, best = context.algorithm, context.history.best
        context.phase("learn")
        selected = replace(best, genomes=context.space.imputed(best.genomes, context.rng))
        previous = state.distribution or parts.model.prior(context)
        context.distribution = state.distribution = parts.model.learn(selected, previous, context)
        context.phase("sample")
        count = -(-count // context.workers) * context.workers
        return (yield from parts.sampler.offspring(state.distribution, count, best, context))
