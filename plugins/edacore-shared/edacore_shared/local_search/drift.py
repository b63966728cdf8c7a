"""Walks over level ground without heat, which is how smooth lattices and plateaus are crossed."""

from edacore import Context, Steps
from edacore_shared.local_search.annealer import Annealer
from edacore_shared.local_search.new_chain import sweep_length

# A walk ends after so many sweeps without a gain, and this part of those that its gains took.
_PATIENCE, _PATIENCE_OF_SPENT = 3, 0.5
_RATE, _WEIGHT_FACTOR = 1e-9, 1.01
# Walks start for so many sweeps, and none lasts longer than this, or this part of the budget.
_SWEEPS, _LONGEST, _OF_LEFT = 10, 16, 1 / 8
# Ground is level if as many solutions tie for best as this part of the variables.
_LEVEL_SHARE = 0.05


def best_has_equals(context: Context) -> bool:
    """Whether the run's history shows level ground around the best solution."""
    latest = context.history.latest()
    equals = {genome.tobytes() for genome in latest.genomes[latest.costs == context.best.costs[0]]}
    return len(equals) > max(1, _LEVEL_SHARE * context.space.width)


def drift(annealer: Annealer, context: Context) -> Steps[None]:
    """Walk from the best solution while that gains; if that ends soon, from random ones too."""
    sweep, budget = sweep_length(context.space), context.budget
    longest = min(_LONGEST * sweep, _OF_LEFT * (budget.planned - budget.spent))
    done, best = (yield from _walk(annealer, longest, context)), annealer.best
    while done < min(_SWEEPS * sweep, longest):
        drawn = context.draw_valid(lambda count: context.space.random(count, context.rng), 1)
        annealer.best = yield from context.measure(drawn)
        annealer.jump(annealer.best, context)
        done += yield from _walk(annealer, longest, context)
        best = min(best, annealer.best, key=lambda each: each.costs[0])
    annealer.best = best


def _walk(annealer: Annealer, longest: float, context: Context) -> Steps[int]:
    sweep, done, gained_at = sweep_length(context.space), 0, 0
    while done < min((1 + _PATIENCE_OF_SPENT) * gained_at + _PATIENCE * sweep, longest):
        record = annealer.best.costs[0]
        done += yield from annealer.walk(sweep // 4 + 1, _RATE, _WEIGHT_FACTOR, context)
        gained_at = done if annealer.best.costs[0] < record else gained_at
    return done
