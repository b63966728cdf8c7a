"""The one gate before the objective: repair, validity, the cache, the budget and noise."""

import math
from collections.abc import Callable, Generator
from typing import TypeAlias, TypeVar

import numpy as np

from edacore.arrays import Array, Costs, Genomes, Steps
from edacore.engine.batch import Batch
from edacore.engine.cache import Cache
from edacore.engine.limits import Halt
from edacore.engine.run import Run
from edacore.outputs import VALUE, Outputs

T = TypeVar("T")
# Work that the engine drives. Each batch that it yields is settled before it is resumed.
Task: TypeAlias = Generator[Batch, None, T]
Answer: TypeAlias = tuple[Costs, Outputs]

# A search is exhausted once this many solutions were known or not valid, and as many again for each
# that was evaluated: in a row, or in all.
_LEAST_PATIENCE = 20_000
_REFUSED_IN_A_ROW, _REFUSED_IN_ALL = 10, 50
# `valid` may reject far more than a search that is alive repeats.
_PATIENCE_WITH_VALID = 10
FIRST_PROBE, _PROBE_SPACING = 16, 8
# A budget of this many is probed once more at this share of it, which leaves room for a race.
_LEAST_FOR_LAST_PROBE, _LAST_PROBE_SHARE = 200, 0.85
# Two draws differ by noise if they do by more than these parts of the value and of recent spread.
_ROUNDING, _NEGLIGIBLE = 1e-9, 1e-3
_SPREAD_ROWS = 32
# An objective with only two values often repeats one by chance, so it is drawn this many times.
_DRAWS_OF_A_COIN = 5


class NoiseNoticed(Exception):
    """An objective that was not declared noisy has given one solution two values."""


class Gate:
    """Turns what a strategy yields into batches that have to be paid for.

    Attributes:
        at_once: may give a whole batch's outputs on the spot, which spares a small one most of the
            engine's work. If it gives None, the batch goes out as usual.
    """

    def __init__(self, run: Run, batch_size: int | None) -> None:
        self.at_once: Callable[[Genomes], Outputs | None] | None = None
        self._run = run
        self._batch_size = batch_size or math.inf

    def serve(self, steps: Steps[object], *, probing: bool = False) -> Task[None]:
        """Run `steps` to its end. With `probing`, test now and then whether values repeat."""
        run = self._run
        clock, space, repair = run.clock, run.problem.space, run.problem.repair
        dtype, pay = space.dtype, self._pay_once if run.problem.valid is None else self._pay_valid
        try:
            genomes = next(steps)
            while True:
                if genomes.dtype != dtype:
                    raise TypeError(f"a part made genomes of {genomes.dtype}, not {dtype}")
                phase = clock.switch("evaluate" if repair is None else "repair")
                space.repair(genomes, run.books.rng)
                if repair is not None and len(genomes):
                    repair(genomes, run.books.rng)
                    space.repair(genomes, run.books.rng)
                    clock.switch("evaluate")
                if probing and run.ledger.calls >= run.ledger.next_probe:
                    yield from self._probe()
                answer = yield from pay(np.ascontiguousarray(genomes))
                if probing and run.limits.reached and run.ledger.next_probe == FIRST_PROBE:
                    yield from self._confirm_goal()
                clock.switch(phase)
                run.answer = answer  # only now, as other tasks go on while this one waits
                genomes = steps.send(answer[0])
        except StopIteration:
            return
        except Halt as halt:
            if probing and halt.args[0] == "exhausted" and run.ledger.next_probe < math.inf:
                yield from self._probe()
            raise
        finally:
            steps.close()

    def remember(self, genomes: Genomes, outputs: Outputs) -> None:
        """Put evaluations that did not pass the gate into its cache."""
        if (cache := self._run.books.cache) is not None:
            cache.store(cache.claim(self._run.problem.space.canonical(genomes))[0], outputs)

    def _pay_valid(self, genomes: Genomes) -> Task[Answer]:
        problem = self._run.problem
        assert problem.valid is not None
        valid = np.flatnonzero(problem.valid(genomes))
        self._note_refused(len(genomes) - len(valid), len(valid))
        outputs = Outputs.failures(len(genomes), problem.objectives)
        outputs.put(valid, (yield from self._pay_once(genomes[valid]))[1])
        return self._run.rank(outputs)[0], outputs

    def _pay_once(self, genomes: Genomes) -> Task[Answer]:
        cache = self._run.books.cache
        return self._pay(genomes) if cache is None else self._pay_unknown(genomes, cache)

    def _pay_unknown(self, genomes: Genomes, cache: Cache) -> Task[Answer]:
        run, space = self._run, self._run.problem.space
        if cache.full:
            cache = run.books.cache = Cache.empty(genomes, run.problem.objectives)
        entries, unknown = cache.claim(space.canonical(genomes))
        if len(unknown) == len(genomes):
            run.ledger.refused_in_a_row *= not len(genomes)
            answer = yield from self._pay(genomes)
            cache.store(entries, answer[1])
            return answer
        if len(unknown):
            cache.store(entries[unknown], (yield from self._pay(genomes[unknown]))[1])
        self._note_refused(len(genomes) - len(unknown), len(unknown))
        if not run.batches and cache.count >= run.volume:
            self._exhaust()
        outputs = cache.outputs.take(entries)
        return run.rank(outputs)[0], outputs

    def _pay(self, genomes: Genomes) -> Task[Answer]:
        run = self._run
        parts: list[Answer] = []
        while count := len(genomes):
            size = int(min(count, self._batch_size, run.limits.check()))
            run.ledger.batches += 1
            if size == count and not parts and self.at_once and (outputs := self.at_once(genomes)):
                return self._settle(genomes, outputs)
            batch = Batch(genomes if size == count else genomes[:size], run.ledger.batches - 1)
            yield batch
            if size == count and not parts:
                return batch.answer()
            parts.append(batch.answer())
            genomes = genomes[size:]
        if not parts:
            nothing = Outputs.failures(0, run.problem.objectives)
            return run.rank(nothing)[0], nothing
        costs, pieces = zip(*parts, strict=True)
        return np.concatenate(costs), Outputs.joined(pieces)

    def _settle(self, genomes: Genomes, outputs: Outputs) -> Answer:
        calls = self._run.ledger.calls
        try:
            return self._run.settle(genomes, outputs)
        except KeyboardInterrupt:
            if self._run.ledger.calls == calls:  # these evaluations have been paid for
                self._run.settle(genomes, outputs)
            raise

    def _note_refused(self, refused: int, accepted: int) -> None:
        run, ledger = self._run, self._run.ledger
        ledger.refused += refused
        ledger.refused_in_a_row = 0 if accepted else ledger.refused_in_a_row + refused
        scale = 1 if run.problem.valid is None else _PATIENCE_WITH_VALID
        in_a_row = max(_LEAST_PATIENCE, _REFUSED_IN_A_ROW * ledger.calls)
        in_all = _LEAST_PATIENCE + _REFUSED_IN_ALL * ledger.calls
        if ledger.refused_in_a_row > scale * in_a_row or ledger.refused > scale * in_all:
            self._exhaust()
        if not accepted:
            run.limits.check()

    def _exhaust(self) -> None:
        self._run.limits.check()
        raise Halt("exhausted")

    def _probe(self) -> Task[None]:
        """Evaluate the best solution again. A lucky draw is the likeliest to differ."""
        run = self._run
        calls, planned = run.ledger.calls, run.ledger.settings.planned
        run.ledger.next_probe = _PROBE_SPACING * calls
        if planned >= _LEAST_FOR_LAST_PROBE and calls < (last := _LAST_PROBE_SHARE * planned):
            run.ledger.next_probe = min(run.ledger.next_probe, last)
        if len(best := run.best.best(1)):
            assert best.outputs is not None
            recent = run.books.recent.latest()[1]
            draws = _DRAWS_OF_A_COIN if len(np.unique(recent.values)) == 2 else 1
            _, again = yield from self._pay(best.genomes.repeat(draws, axis=0))
            both = Outputs.joined([recent.take(slice(-_SPREAD_ROWS, None)), best.outputs, again])
            table = both.table[:, VALUE:]
            if _differ(table[-draws - 1 :], table[: -draws - 1]):
                run.limits.reached = None
                raise NoiseNoticed

    def _confirm_goal(self) -> Task[None]:
        """A goal that is met before the first probe may be a lucky draw."""
        limits = self._run.limits
        if self._run.problem.objective is None or limits.remaining < _DRAWS_OF_A_COIN:
            return
        reached, limits.reached = limits.reached, None
        yield from self._probe()
        limits.reached = reached


def _differ(draws: Array, others: Array) -> bool:
    """Whether the draws differ by more than is negligible among the other evaluations."""
    with np.errstate(all="ignore"):
        steps = np.sort(np.nan_to_num(np.abs(np.diff(others, axis=0))), axis=0)
        usual = steps[len(steps) // 4] if len(steps) else 0.0
        least = np.maximum(_ROUNDING * np.abs(draws[0]), _NEGLIGIBLE * usual)
        return bool((np.abs(draws - draws[0]) > least).any())
