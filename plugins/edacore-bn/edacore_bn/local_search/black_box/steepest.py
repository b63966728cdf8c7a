"""Steepest ascent through the objective."""

import numpy as np

from edacore import Context, Costs, Genomes, Population, Steps
from edacore_bn.alphabets import alphabet_of
from edacore_bn.local_search.start import with_costs

_BATCH_BYTES = 2**22
# Solutions climb together until they fill a batch of this size; more would only delay each.
_BATCH_ROWS = 1024


def climb_black_box(genomes: Genomes, costs: Costs | None, context: Context) -> Steps[Population]:
    """Give each row its best change of one variable, in place, until none improves it."""
    climbers = yield from with_costs(genomes, costs, context)
    costs, alphabet = climbers.costs, alphabet_of(context.problem)
    variables = np.repeat(np.arange(len(alphabet)), alphabet - 1)
    shifts = np.arange(len(variables)) - np.searchsorted(variables, variables) + 1
    room = max(1, min(_BATCH_ROWS, _BATCH_BYTES // genomes[0].nbytes))
    together = max(1, room // max(1, len(variables)))
    active, joined = np.empty(0, int), 0
    while joined < len(climbers) or len(active):
        joining = np.arange(joined, min(len(climbers), joined + together - len(active)))
        active, joined = np.append(active, joining), joined + len(joining)
        before = climbers.take(active)
        for first in range(0, len(variables), room):
            moved, by = variables[first : first + room], shifts[first : first + room]
            trials = np.repeat(before.genomes[:, None], len(moved), axis=1)
            values = (before.genomes[:, moved] + by) % alphabet[moved]
            trials[:, np.arange(len(moved)), moved] = values
            tried = yield from context.evaluate(trials.reshape(-1, len(alphabet)))
            best = tried.costs.reshape(len(active), -1).argmin(axis=1)
            best += np.arange(len(active)) * len(moved)
            better = tried.costs[best] < costs[active]
            climbers.put(active[better], tried.take(best[better]))
        active = active[costs[active] < before.costs]
    return climbers
