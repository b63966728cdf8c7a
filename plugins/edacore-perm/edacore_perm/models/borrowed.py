"""The common form of models that borrow one from another space."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TypeVar

from edacore import Array, Context, Distribution, Genomes, Model, Population, Problem, Unfit

D = TypeVar("D", bound=Distribution)


@dataclass
class Borrowed(Distribution):
    """Permutations that are read from the samples of an `inner` distribution."""

    inner: Distribution

    @property
    def directed(self) -> bool:
        return self.inner.directed

    def edges(self) -> Array:
        return self.inner.edges()


class Borrowing(Model[D]):
    """A model that hands the selected permutations, recoded, to a `model` of another space."""

    spaces = ("permutation",)

    model: Model

    @abstractmethod
    def inner_problem(self, problem: Problem) -> Problem:
        """The problem that the borrowed model sees."""

    def check(self, problem: Problem) -> None:
        inner = self.inner_problem(problem)
        if self.model.spaces is not None and inner.space.family not in self.model.spaces:
            raise Unfit(f"its model must be one that works on a {inner.space.family} space")
        self.model.check(inner)

    def population(self, problem: Problem) -> int:
        return max(self.model.population(self.inner_problem(problem)), 4 * problem.space.width)

    def memory(self, problem: Problem, population: int) -> float:
        own = 40 * population * problem.space.width
        return own + self.model.memory(self.inner_problem(problem), population)

    def inner_context(self, context: Context) -> Context:
        inner = context.derived("borrowed", lambda: self.inner_problem(context.problem))
        return context.child(inner, name="borrowed")

    def learn_inner(
        self, rows: Genomes, selected: Population, previous: Distribution | None, context: Context
    ) -> Distribution:
        """The borrowed model's distribution of `rows`, which stand for the selected."""
        inner = self.inner_context(context)
        before = previous.inner if isinstance(previous, Borrowed) else self.model.prior(inner)
        learned: Distribution = self.model.learn(Population(rows, selected.costs), before, inner)
        return learned
