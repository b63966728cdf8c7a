"""The soft restrictions of a run, added up."""

import numpy as np

from edacore import Array, Context


def log_priors(parents: Array, children: Array, context: Context) -> Array | None:
    """A row for each pair, as `Restriction.bias` gives it. None if nothing is biased."""
    pairs = np.column_stack([parents, children])
    given = (each.bias(pairs, context) for each in context.algorithm.restriction)
    biases = [bias for bias in given if bias is not None]
    if not biases:
        return None
    uses = np.arange(max(bias.shape[1] for bias in biases))
    return np.asarray(sum(bias.take(uses, axis=1, mode="clip") for bias in biases))


def is_biased(context: Context) -> bool:
    """Whether any of the run's restrictions is soft."""
    return log_priors(np.empty(0, int), np.empty(0, int), context) is not None
