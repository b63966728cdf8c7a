"""A learned distribution in the user's terms."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from edacore.arrays import Array, Genomes
from edacore.components.capability import implements
from edacore.contracts.analyst import analyst_for
from edacore.contracts.capabilities import ExactSampling
from edacore.contracts.distribution import Distribution, Law, SavedStructure
from edacore.errors import EdaError, InputError
from edacore.result import model_file, queries
from edacore.spaces.base import Space
from edacore.spaces.mixed import Mixed
from edacore.spaces.real import Real
from edacore.spaces.variables import Variables

if TYPE_CHECKING:
    import networkx

# With no good solutions at hand, a law is fitted to this many of the distribution's own draws.
_STAND_INS = 1000


class Table(NamedTuple):
    """`probabilities[i, j, ..., k]` is that of `values[k]` given its parents' values i, j, ..."""

    parents: list[Any]
    values: list[Any]
    probabilities: Array


class FittedModel:
    """A distribution over a space, to sample, score, question and save.

    Args:
        distribution: the search's own, if it has one.
        variables: the names of what its graph joins.
        space: None in a result read from a file, which has only the graph.
        good: genomes, best first, to fit a law to if the distribution cannot be one.
        refit: do so in any case.
    """

    def __init__(
        self,
        distribution: Distribution | None,
        variables: Sequence[Any],
        space: Space | None = None,
        *,
        good: Genomes | None = None,
        refit: bool = False,
    ) -> None:
        self.variables, self.space = variables, space
        self._own, self._good, self._refit = distribution, good, refit

    @classmethod
    def of(
        cls,
        distribution: Distribution | None,
        space: Space,
        good: Genomes | None = None,
        refit: bool = False,
    ) -> FittedModel:
        """A distribution over this space, under the usual names."""
        names = (distribution and distribution.names()) or space.variables
        return cls(distribution, names, space, good=good, refit=refit)

    def renamed(self, variables: Sequence[Any]) -> FittedModel:
        """The same model with other names for its variables."""
        copy = FittedModel(self._own, variables, self.space, good=self._good, refit=self._refit)
        if "_answers" in vars(self):
            copy._answers = self._answers
        return copy

    @property
    def distribution(self) -> Distribution:
        """The search's own distribution, or the fitted one if it kept none."""
        return self._own or self._answers[0]

    @property
    def structure(self) -> Distribution:
        """What `graph` shows: the search's own distribution, or one without edges."""
        return self._own or Distribution()

    @property
    def is_refitted(self) -> bool:
        """Whether answers come from a fit to good solutions, and not from the search's model."""
        return self._answers[1]

    def sample(
        self, count: int, seed: int | None = None, given: Mapping[Any, Any] | None = None
    ) -> Any:
        """Solutions, as an objective would get them. `given` fixes the values of some variables.

        The draws are exact. If they cannot be, a `UserWarning` says so.
        """
        if isinstance(count, bool) or not isinstance(count, int | np.integer) or count < 0:
            raise InputError(f"count must be a whole number from 0 on, not {count!r}")
        terms, rng = self._terms, np.random.default_rng(seed)
        fixed = (self._vector("given") if given else terms).fixed({} if given is None else given)
        own = self._own if self._good is None and given is None else None
        if own and implements(type(own), ExactSampling):
            genomes = own.sample(count, rng)  # whoever has fitted a model wants that one's draws
        else:
            genomes = terms.genomes(queries.draw(self._answers[0], fixed, count, rng))
        if terms.space.has_invariant:
            terms.space.repair(genomes, rng)
        return terms.space.decode(genomes)

    def log_prob(self, solutions: Any) -> Any:
        """The natural logarithm of each solution's probability, or density; for one, a number."""
        terms, space = self._terms, self._terms.space
        solutions = unframed(solutions, space, terms.names)
        one = space.is_one(solutions)
        rows = terms.rows(space.encode([solutions] if one else solutions))
        with np.errstate(divide="ignore", over="ignore"):
            logs = self._answers[0].log_prob(rows) if len(rows) else np.empty(0)
        for member in terms.members:
            if member.is_logarithmic and isinstance(member.space, Real):  # d log x = dx / x
                free = rows[:, member.variables][:, member.space.spans > 0]
                logs = logs - member.active(rows) * free.sum(axis=1)
        return float(logs[0]) if one else logs

    def marginals(self) -> queries.Marginals:
        """For each variable, its values' probabilities; for a real one, its "mean" and "std".

        The dict's attribute `exact` is False if any were estimated from draws.
        """
        return queries.marginals(self._answers[0], self._vector("marginals"))

    def conditional_tables(self) -> dict[Any, Table]:
        """Each variable's `parents`, `values` and `probabilities`, with parents first."""
        if (network := self._answers[0].tables()) is None:
            raise EdaError("only a network over discrete variables has conditional tables")
        (order, parents, tables), names = network, self._terms.names
        values = queries.listed_values(self._terms)
        return {
            names[v]: Table([names[p] for p in parents[v]], values[v], tables[v].copy())
            for v in order.tolist()
        }

    @property
    def mean(self) -> Array:
        """A normal distribution's mean: of the logarithm on a log scale, and NaN for a category."""
        return self._normal()[0]

    @property
    def covariance(self) -> Array:
        """A normal distribution's covariance matrix, in the terms of `mean`."""
        return self._normal()[1]

    def graph(self) -> networkx.Graph[Any]:
        """The edges of the search's own model: a DiGraph if they have a direction.

        Some arise by chance. `result.dependencies()` gives those that the evaluations bear out.
        """
        import networkx

        graph: networkx.Graph[Any]
        graph = networkx.DiGraph() if self.structure.directed else networkx.Graph()
        names = self.variables
        graph.add_nodes_from(names)
        graph.add_edges_from((names[a], names[b]) for a, b in self.structure.edges().tolist())
        return graph

    def to_pgmpy(self) -> Any:
        """A pgmpy `DiscreteBayesianNetwork`, or else a `LinearGaussianBayesianNetwork`."""
        from edacore.result import pgmpy_export

        if self._answers[0].tables() is not None:
            return pgmpy_export.discrete(self.conditional_tables())
        if self._answers[0].normal() is None or np.isnan(self.mean).any():
            raise EdaError("pgmpy holds a discrete network or one normal distribution, not this")
        return pgmpy_export.gaussian(self._terms.names, *self._normal())

    def save(self, path: str | PathLike[str]) -> None:
        """Write it as JSON, for `load_model`."""
        structure = SavedStructure(self.structure.edges(), self.structure.directed)
        parts = self._terms.space, self.variables, structure, *self._answers
        model_file.write(path, model_file.Contents(*parts))

    def __repr__(self) -> str:
        source = type(self._own).__name__ if self._own else "good solutions"
        return f"<FittedModel of {source}>"

    @cached_property
    def _terms(self) -> Variables:
        if self.space is None:
            raise EdaError(
                "a result file keeps the model's graph, which cannot be sampled or scored; "
                "use model.save and load_model"
            )
        return Variables(self.space, None if self.structure.names() else self.variables)

    def _vector(self, what: str) -> Variables:
        if not self._terms.is_vector:
            raise EdaError(f"{what}: a {self._terms.space.family} space has no fixed variables")
        return self._terms

    @cached_property
    def _answers(self) -> tuple[Law, bool]:
        """The law that answers, and whether it was fitted here."""
        terms, own, good = self._terms, self._own, self._good
        analyst = analyst_for(terms.space)
        if own and not (self._refit and terms.is_vector) and (law := analyst.law_of(own, terms)):
            return law, False
        if good is None:
            if own is None or not implements(type(own), ExactSampling):
                raise EdaError("this model has neither probabilities nor solutions to fit")
            good = own.sample(_STAND_INS, np.random.default_rng(0))
        return analyst.fit(terms.rows(good), terms), True

    def _normal(self) -> tuple[Array, Array]:
        if (normal := self._answers[0].normal()) is None:
            raise EdaError("this model is not one normal distribution; see marginals()")
        origins, units = np.empty((2, self._terms.size))
        for member in self._terms.members:
            origins[member.variables], units[member.variables] = member.scale()
        return origins + units * normal[0], normal[1] * np.outer(units, units)


def load_model(path: str | PathLike[str], space: Space | None = None) -> FittedModel:
    """Read what `model.save` wrote. It runs no code from the file.

    `space` is needed only if it holds what JSON cannot, such as your own functions.
    """
    saved = model_file.read(path, space)
    model = FittedModel(saved.structure, saved.variables, saved.space)
    model._answers = saved.law, saved.is_refitted
    return model


def unframed(solutions: Any, space: Space, names: Sequence[Any] | None) -> Any:
    """A data frame's rows as solutions, by its columns' names if they are `names`."""
    if not hasattr(solutions, "columns"):
        return solutions
    if isinstance(space, Mixed):
        records = solutions.to_dict("records")
        # A frame has NaN for a member that is inactive.
        return [{k: v for k, v in row.items() if not _is_nan(v)} for row in records]
    if names is not None and not isinstance(names, range):
        if missing := [name for name in names if name not in solutions.columns]:
            raise InputError(f"the data frame lacks the column {missing[0]!r}")
        solutions = solutions[list(names)]
    return solutions.to_numpy()


def _is_nan(value: Any) -> bool:
    return isinstance(value, float) and bool(np.isnan(value))
