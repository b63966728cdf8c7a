"""Models as pgmpy's networks."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

import numpy as np

from edacore.arrays import Array
from edacore.errors import EdaError

# A smaller coefficient, in standard units, is rounding and no edge.
_NEGLIGIBLE = 1e-9


def discrete(tables: Mapping[Any, Any]) -> Any:
    """From `FittedModel.conditional_tables`."""
    network = _pgmpy("models").DiscreteBayesianNetwork()
    network.add_nodes_from(tables)
    for name, (parents, values, probabilities) in tables.items():
        network.add_edges_from((parent, name) for parent in parents)
        table = _pgmpy("factors.discrete").TabularCPD(
            name,
            len(values),
            probabilities.reshape(-1, len(values)).T,
            evidence=parents or None,
            evidence_card=list(probabilities.shape[:-1]) or None,
            state_names={each: tables[each].values for each in (name, *parents)},
        )
        network.add_cpds(table)
    return network


def gaussian(names: Sequence[Any], mean: Array, covariance: Array) -> Any:
    """Each variable as a regression on those before it."""
    network = _pgmpy("models").LinearGaussianBayesianNetwork()
    network.add_nodes_from(names)
    deviations = np.sqrt(covariance.diagonal())
    factor = np.linalg.cholesky(covariance / np.outer(deviations, deviations))
    weights = np.tril(-np.linalg.inv(factor) * factor.diagonal()[:, None], -1)
    for child, name in enumerate(names):
        own = np.flatnonzero(np.abs(weights[child]) > _NEGLIGIBLE)
        slopes = weights[child, own] * deviations[child] / deviations[own]
        parents = [names[parent] for parent in own.tolist()]
        network.add_edges_from((parent, name) for parent in parents)
        beta = [mean[child] - slopes @ mean[own], *slopes]
        spread = float(factor[child, child] * deviations[child])
        network.add_cpds(
            _pgmpy("factors.continuous").LinearGaussianCPD(name, beta, spread, parents)
        )
    return network


def _pgmpy(module: str) -> Any:
    try:
        return import_module(f"pgmpy.{module}")
    except ModuleNotFoundError:
        raise EdaError("to_pgmpy needs pgmpy 1.0 or later: pip install pgmpy") from None
