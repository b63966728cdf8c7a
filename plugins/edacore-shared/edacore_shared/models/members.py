"""A model for each member of a composite space."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from pydantic import Field

from edacore import (
    Algorithm,
    Array,
    Context,
    Distribution,
    ExactSampling,
    Genomes,
    Mixed,
    Model,
    Population,
    Problem,
    Unfit,
    at,
    compose,
    implements,
)
from edacore_shared.auto import MEMBER_MODELS


@dataclass
class Seen(Distribution):
    """Draws from these rows as they are."""

    rows: Genomes

    def sample(self, count: int, rng: np.random.Generator) -> Genomes:
        return self.rows[rng.integers(len(self.rows), size=count)]


@dataclass
class MemberDistributions(Distribution):
    """Independent members, whose columns begin at `starts`."""

    members: list[Distribution]
    starts: list[int]

    @property
    def directed(self) -> bool:
        return all(member.directed for member in self.members)

    def sample(self, count: int, rng: np.random.Generator) -> Genomes:
        return np.hstack([member.sample(count, rng) for member in self.members], dtype=np.float64)

    def edges(self) -> Array:
        """Those of the members whose graphs join variables."""
        pairs = zip(self.members, self.starts, strict=True)
        found = [member.edges() + start for member, start in pairs if member.names() is None]
        return np.concatenate([super().edges(), *found])


class MemberModels(Model[MemberDistributions]):
    """Learns each member of a `Mixed` space with its own model, from the rows where it is active.

    A member of a family without a usual model gets the selected values again.
    """

    spaces = ("composite", "mixed")

    models: dict[str, Model] = Field(
        {}, description="A model for each member that is not to have its family's usual one."
    )

    def check(self, problem: Problem) -> None:
        assert isinstance(problem.space, Mixed)
        for name in self.models.keys() - problem.space.members.keys():
            raise Unfit(f'models: "{name}" is not one of {list(problem.space.members)}')
        self._borrowed(problem)

    def population(self, problem: Problem) -> int:
        borrowed = self._borrowed(problem).values()
        return max([32, *(parts.model.population(inner) for inner, parts in borrowed)])

    def memory(self, problem: Problem, population: int) -> float:
        return sum(
            parts.memory(inner, population) for inner, parts in self._borrowed(problem).values()
        )

    def learn(
        self, selected: Population, previous: MemberDistributions | None, context: Context
    ) -> MemberDistributions:
        space = context.space
        assert isinstance(space, Mixed)
        borrowed = context.derived("member models", partial(self._borrowed, context.problem))
        active = space.active_members(selected.genomes)
        learned: list[Distribution] = []
        for index, (name, member) in enumerate(space.members.items()):
            rows = selected.take(np.flatnonzero(active[name]))
            genomes = member.imputed(space.part(rows.genomes, name), context.rng)
            if not len(rows) or name not in borrowed:
                learned.append(Seen(genomes if len(rows) else member.random(32, context.rng)))
                continue
            child = context.child(*borrowed[name], name=f"member {name}")
            model, last = child.algorithm.model, previous and previous.members[index]
            last = model.prior(child) if last is None or isinstance(last, Seen) else last
            learned.append(model.learn(Population(genomes, rows.costs), last, child))
        return MemberDistributions(learned, [columns.start for _, _, columns in space.columns()])

    def _borrowed(self, problem: Problem) -> dict[str, tuple[Problem, Algorithm]]:
        """For each member that has a model, its problem, and the model with what that uses."""
        assert isinstance(problem.space, Mixed)
        found = {}
        for name, member in problem.space.members.items():
            if model := self.models.get(name, MEMBER_MODELS.get(member.family)):
                with at(f"models.{name}"):
                    inner = Problem(member)
                    parts = compose({"model": model}, inner, root="model")
                    if not any(implements(t, ExactSampling) for t in parts.model.offering_types()):
                        raise Unfit("it must be a model that can be sampled exactly")
                found[name] = inner, parts
        return found
