import numpy as np
from scipy import stats

from edacore.kernels import jit, random_bits
from edacore_problems.kernels.shuffle import shuffle


@jit
def _shuffle_rows(orders):
    for row in range(len(orders)):
        shuffle(random_bits(0, row), orders[row])


def test_every_order_is_as_likely():
    _shuffle_rows(orders := np.tile(np.arange(3), (6000, 1)))
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == 6 and stats.chisquare(counts).pvalue > 0.01
