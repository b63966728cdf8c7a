"""Any model of good solutions, learned again as results arrive and sampled in between."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pydantic import Field

import edacore as eda
from edacore import Context, Distribution, Genomes, Population, Problem, Proposer, State
from edacore_shared.proposers.tracker import ATTEMPTS, Tracker

# A population is at least this part of the workers. One that is kept is renewed in such parts.
_SHARE_OF_WORKERS, _SHARE_REPLACED = 4, 4
# An incremental model starts again after so many generations without gain, and so many a variable.
_PATIENCE, _PATIENCE_PER_VARIABLE = 30, 3
_MOST_DOUBLINGS = 5


@dataclass
class Stream(State):
    """
    Attributes:
        arrived: the results that the next generation will be made of.
        incremental: whether the model started from a prior, and so learns from its own samples.
        best: the least cost since the last start, which was `idle` generations ago.
        spread: how far the last generation's median cost was above its least.
    """

    population: Population
    arrived: Population
    distribution: Distribution | None = None
    incremental: bool = False
    generation: int = 0
    starts: int = 0
    best: float = math.inf
    idle: int = 0
    run_best: float = math.inf
    spread: float = 0.0
    tracker: Tracker = field(default_factory=Tracker)


class SteadyState(Proposer):
    """Samples a model whenever a worker is free. A generation ends once enough results have
    arrived, whichever they are, and an incremental model starts again when it has converged."""

    algorithm: dict[str, Any] = Field(
        description="A table of the model, and of any selection, sampler and replacement."
    )

    def check(self, problem: Problem) -> None:
        if unused := self.algorithm.keys() - {"model", "selection", "sampler", "replacement"}:
            raise eda.Unfit(f"its algorithm cannot have {', '.join(sorted(unused))}")
        if type(eda.compose(self.algorithm, problem).sampler).sample is eda.Sampler.sample:
            raise eda.Unfit("its sampler must make solutions without waiting for values")

    def propose(self, count: int, context: Context) -> Genomes:
        own = context.child(algorithm=self.algorithm, name="model")
        if "stream" not in context.saved:
            nothing = context.history.latest(0)
            context.saved["stream"] = _started(Stream(nothing, nothing), context.history.best, own)
        stream: Stream = context.saved["stream"]
        _gather(stream, own)
        _learn(stream, own)

        def draw(rows: int, attempt: int) -> tuple[Genomes, list[int]]:
            if attempt == ATTEMPTS - 1 and stream.incremental:  # all its samples are known
                _start_elsewhere(stream, own)
            model, notes = stream.distribution, [stream.generation] * rows
            if model is None:
                return own.space.random(rows, own.rng), notes
            return own.algorithm.sampler.sample(model, rows, stream.population, own), notes

        return stream.tracker.collect(draw, count, own)


def _started(stream: Stream, near: Population, context: Context) -> Stream:
    context.offer(Population(near.genomes, near.costs).best(1))
    stream.distribution = context.algorithm.model.prior(context)
    context.take_arrivals()
    stream.incremental = stream.distribution is not None
    stream.population = stream.arrived = stream.arrived.best(0)
    stream.best, stream.idle, stream.generation = math.inf, 0, stream.generation + 1
    return stream


def _start_elsewhere(stream: Stream, context: Context) -> None:
    stream.starts += 1
    _started(stream, Population(context.space.random(1, context.rng), np.zeros(1)), context)


def _gather(stream: Stream, context: Context) -> None:
    results, notes = stream.tracker.news(context)
    if notes and stream.incremental:
        # Its update holds for its present samples. Of all others it gets only a leap of the run's
        # best, since a local search's small gains would draw it to one point again and again.
        wanted = np.array([note == stream.generation for note in notes])
        least = float(results.costs.min())
        if least < stream.run_best - stream.spread and not context.problem.noisy:
            wanted[results.costs.argmin()] = True
        stream.run_best = min(stream.run_best, least)
        results = results.take(np.flatnonzero(wanted))
    stream.arrived = stream.arrived.join(results)


def _learn(stream: Stream, context: Context) -> None:
    """End the generation, if enough results have arrived."""
    parts, arrived = context.algorithm, stream.arrived
    usual = parts.model.population(context.problem) << min(stream.starts, _MOST_DOUBLINGS)
    size = max(usual, context.workers // _SHARE_OF_WORKERS)
    replaces = len(stream.population) and not stream.incremental
    if len(arrived) < (max(1, size // _SHARE_REPLACED) if replaces else size):
        return
    if replaces:
        stream.population = parts.replacement.replace(stream.population, arrived, context)
    else:
        stream.population = arrived if stream.incremental else arrived.best(size)
    costs = sorted(arrived.costs.tolist())
    stream.idle = 0 if costs[0] < stream.best else stream.idle + 1
    stream.best, stream.spread = min(costs[0], stream.best), costs[len(costs) // 2] - costs[0]
    stream.arrived, stream.generation = arrived.best(0), stream.generation + 1
    selected = parts.selection.select(stream.population, context)
    stream.distribution = parts.model.learn(selected, stream.distribution, context)
    stalled = stream.idle > _PATIENCE + _PATIENCE_PER_VARIABLE * context.space.width
    if stream.incremental and (stalled or stream.distribution.collapsed):
        _start_elsewhere(stream, context)
