"""The strategies that run one population after another, on every kind of space."""

import numpy as np
import pytest

import edacore as eda
from edacore.operators.replacement import Full

for plugin in ("edacore_bn", "edacore_perm", "edacore_realvalued"):
    pytest.importorskip(plugin)

CASES = {
    "umda": (eda.Binary(12), lambda x: np.abs(np.diff(x.astype(int))).sum()),
    "cma": (eda.Real(-1, 2, size=2), lambda x: np.round(x @ x, 2)),
    "mallows": (eda.Permutation(6), lambda x: np.abs(np.diff(x.astype(int))).sum()),
}


def sizes_of(preset, **table):
    """The sizes of the run's populations, in order."""
    space, objective = CASES[preset]
    sizes = []

    class Watching(Full):
        """Notes the size of each population that breeds for the first time."""

        def replace(self, population, offspring, context):
            sizes.extend([context.deme.size] * (context.deme.age == 1))
            if len(sizes) == 3:
                context.stop("callback")
            return offspring

    algorithm = {"preset": preset, "replacement": Watching(), **table}
    keywords = {"cache": False, "max_evaluations": 100_000, "seed": 0}
    eda.minimize(objective, space, algorithm=algorithm, **keywords)
    return sizes


@pytest.mark.parametrize("preset", CASES)
@pytest.mark.parametrize("strategy", ["restarts", {"name": "growing", "patience": 5}])
def test_each_population_is_twice_the_last(preset, strategy):
    first, second, third = sizes_of(preset, strategy=strategy)
    assert (second, third) == (2 * first, 4 * first)


def test_growing_keeps_a_given_size_and_does_not_wait_for_a_converged_population():
    strategy = {"name": "growing", "patience": 10**9}
    assert sizes_of("umda", strategy=strategy, population=10) == [10] * 3
