"""What follows from any Bayesian network's edges and conditional probabilities."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from edacore import Array, Distribution, Genomes

# Stands for a probability of 0, so that a chain can leave a solution that cannot occur.
_LEAST_CHANCE = 1e-30


class Network(Distribution):
    """A Bayesian network over discrete variables. `order` lists parents first."""

    order: Array

    @abstractmethod
    def given_parents(self, genomes: Genomes, variable: int) -> Array:
        """For each row, the probabilities of the variable's values given the row's parents."""

    def given_others(self, genomes: Genomes, variable: int) -> Array:
        """The same given all other variables, of which only the Markov blanket matters."""
        logs = np.log(np.maximum(self.given_parents(genomes, variable), _LEAST_CHANCE))
        trials, rows = genomes.copy(), np.arange(len(genomes))
        for value in range(logs.shape[1]):
            trials[:, variable] = value
            for child in self._edges[self._edges[:, 0] == variable, 1]:
                chances = self.given_parents(trials, child)[rows, trials[:, child]]
                logs[:, value] += np.log(np.maximum(chances, _LEAST_CHANCE))
        weights = np.exp(logs - logs.max(axis=1, keepdims=True))
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def linkage_sets(self) -> list[Array]:
        """Each variable with its parents and children. Equal sets are listed once."""
        around = [{variable} for variable in range(len(self.order))]
        for parent, child in self._edges.tolist():
            around[child].add(parent)
            around[parent].add(child)
        return [np.array(each) for each in dict.fromkeys(tuple(sorted(each)) for each in around)]

    @cached_property
    def _edges(self) -> Array:
        return self.edges()
