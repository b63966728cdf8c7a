"""What a proposer has sent out, and which results have come back since it last looked."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from hashlib import blake2b
from itertools import islice
from typing import Any

import numpy as np

from edacore import Context, Genomes, Population, State

# Gets a count and the number of the attempt. Gives genomes, and a note to keep for each.
Draw = Callable[[int, int], tuple[Genomes, Sequence[Any]]]

_MOST_KNOWN = 2**15
# Entries of the genomes in flight.
_MOST_COMPARED = 2**15
# Each attempt draws this many times as many spare rows as the one before.
ATTEMPTS, _GROWTH, _MOST_SPARE = 4, 3, 512


@dataclass
class Tracker(State):
    """
    Attributes:
        seen: how many of the run's evaluations `news` has given.
        known: by fingerprint, the latest solutions: the note of one that is out, or else None.
    """

    seen: int = 0
    known: dict[str, Any] = field(default_factory=dict)

    def news(self, context: Context) -> tuple[Population, list[Any]]:
        """All results since the last call, each with its note, or None if another sent it."""
        history, known = context.history, self.known
        results, self.seen = history.latest(history.total - self.seen), history.total
        # Other parts may have the same idea, most likely at the same time.
        out = history.in_flight[-max(1, _MOST_COMPARED // context.space.width) :]
        keys = list(fingerprints(context.space.canonical(np.concatenate([results.genomes, out]))))
        notes = [known.pop(key, None) for key in keys[: len(results)]]
        for key in keys:
            known.setdefault(key, None)
        if len(known) > _MOST_KNOWN:
            self.known = dict(islice(known.items(), len(known) - _MOST_KNOWN // 2, None))
        return results, notes

    def admit(self, genomes: Genomes, notes: Sequence[Any], most: int, context: Context) -> Genomes:
        """Up to `most` rows, as they will be evaluated, that are valid, unknown and not out."""
        problem, space = context.problem, context.space
        space.repair(genomes, context.rng)
        if problem.repair is not None:
            problem.repair(genomes, context.rng)
        valid = None if problem.valid is None else problem.valid(genomes)
        rows: list[int] = []
        for row, key in enumerate(fingerprints(space.canonical(genomes))):
            if key not in self.known and (valid is None or valid[row]):
                self.known[key] = notes[row]
                rows.append(row)
                if len(rows) == most:
                    break
        return genomes[rows]

    def collect(self, draw: Draw, count: int, context: Context) -> Genomes:
        """`count` new genomes from `draw`, or where it finds too few, random ones.

        They are fewer if hardly any new one is left, unless noise makes a repeat worth its cost.
        """
        parts = [context.space.empty()]
        for attempt, source in enumerate([draw] * ATTEMPTS + [at_random(context)]):
            if count:
                spare = min(_MOST_SPARE, (count // 2 + 1) * _GROWTH**attempt)
                parts.append(self.admit(*source(count + spare, attempt), count, context))
                count -= len(parts[-1])
        if count and context.problem.noisy:
            parts.append(draw(count, 0)[0])
        return np.concatenate(parts)


def at_random(context: Context) -> Draw:
    """For a proposer that knows nothing yet."""
    draw = partial(context.space.random, rng=context.rng)
    return lambda count, _: (context.draw_valid(draw, count), [None] * count)


def fingerprints(rows: Genomes) -> Iterator[str]:
    """A short text for each row that is the same in every process."""
    return (blake2b(row.tobytes(), digest_size=8).hexdigest() for row in rows)
