"""What a statistic must exceed so as not to be put down to chance."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np

# The chance that any of all the tests passes when nothing is there.
_LEVEL = 0.01


def chance_bar(tests: float, freedom: Any = 1) -> Any:
    """The chi-square quantile for one of so many tests, by Bonferroni and Wilson and Hilferty."""
    deviations, spread = -NormalDist().inv_cdf(_LEVEL / math.ceil(tests)), 2 / (9 * freedom)
    return freedom * (1 - spread + deviations * np.sqrt(spread)) ** 3
