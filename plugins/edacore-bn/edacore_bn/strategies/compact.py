"""The compact genetic algorithm (Harik, Lobo and Goldberg, 1997)."""

import math
from dataclasses import dataclass

import numpy as np

from edacore import (
    Algorithm,
    Array,
    Context,
    Distribution,
    Genomes,
    Law,
    Problem,
    State,
    Steps,
    Strategy,
    Unfit,
    Variables,
)
from edacore.kernels import Word, inline, jit, pack_rows, parallel_for, random_bits, random_key
from edacore_bn.alphabets import PACKED, SPACES, alphabet_of
from edacore_bn.models.tables import Factorization, Tables, first_frequencies
from edacore_shared.laws.network import Network

# Twice this fits an int32.
_LARGEST_POPULATION = 2**29
_STEPS_BETWEEN_CHECKS = 16
_WORD_NS = 20
_ONE, _HALF, _LOW_HALF = np.uint64(1), np.uint64(32), np.uint64(2**32 - 1)


@dataclass
class BitFrequencies(Distribution):
    """Bit `i` is 1 with probability `ones[i] / scale`. A step is 2, so that any N starts at 1/2."""

    ones: Array
    scale: int
    packed: bool

    @property
    def collapsed(self) -> bool:
        return bool(self.ones.sum(dtype=np.int64) == self.scale * np.count_nonzero(self.ones))

    @property
    def changes_in_place(self) -> bool:
        return True

    def as_law(self, variables: Variables) -> Law | None:
        if self.packed:
            return None
        ones = self.ones / self.scale
        return Network.independent(list(np.column_stack([1 - ones, ones])))

    def room(self, count: int) -> Array:
        """Words for so many samples, which are drawn in pairs."""
        return np.empty((count + count % 2, (len(self.ones) + 63) // 64), np.uint64)

    def sample(self, count: int, rng: np.random.Generator, room: Array | None = None) -> Genomes:
        words = self.room(count) if room is None else room
        for row in range(0, count, 2):
            arguments = self.ones, self.scale, random_key(rng), words[row : row + 2]
            parallel_for(_draw_pair, words.shape[1], *arguments, item_ns=_WORD_NS)
        if self.packed:
            return words[:count]
        return np.unpackbits(words[:count].view(np.uint8), 1, len(self.ones), "little")

    def contenders(self, context: Context) -> Genomes:
        """Two samples."""
        # Fresh memory for each pair of very long strings would cost as much as drawing them.
        return self.sample(2, context.rng, context.derived("contenders", lambda: self.room(2)))

    def shift(self, pair: Genomes, winner: int) -> None:
        """Move the frequencies from the loser's values to the winner's."""
        words = pair if self.packed else pack_rows(pair)
        arguments = words, winner, self.scale, self.ones
        parallel_for(_shift_bits, words.shape[1], *arguments, item_ns=_WORD_NS)


@dataclass
class ValueFrequencies(Factorization):
    """A variable with k values has a weight of k * N in all, so that a step of 1 / N is k."""

    @property
    def changes_in_place(self) -> bool:
        return True

    def contenders(self, context: Context) -> Genomes:
        """Two samples."""
        return self.sample(2, context.rng)

    def shift(self, pair: Genomes, winner: int) -> None:
        """Move the frequencies from the loser's values to the winner's."""
        tables = self.tables
        won, lost = tables.starts[:-1] + pair[winner], tables.starts[:-1] + pair[1 - winner]
        moved = np.minimum(tables.alphabet, tables.weights[lost])
        tables.weights[lost] -= moved
        tables.weights[won] += moved


@dataclass
class Contest(State):
    """The state of a run: N, the model, and the contests so far."""

    population: int
    frequencies: BitFrequencies | ValueFrequencies
    steps: int = 0


class Compact(Strategy):
    """Two samples compete, and where they differ the probabilities move 1 / N towards the winner.

    `population` is N. With "auto", each collapse of the model starts it afresh with twice the N.
    """

    spaces = (*SPACES, PACKED)
    uses = {"population": "auto", "local_search": "none"}

    def first_population(self, problem: Problem, algorithm: Algorithm) -> int:
        if algorithm.population == "auto":
            # Below about sqrt(n) log(n), drift fixes wrong bits even on OneMax.
            size = len(problem.space.variables)
            return max(16, math.ceil(math.sqrt(size) * math.log(size)))
        if algorithm.population > _LARGEST_POPULATION:
            raise Unfit(f"algorithm.population: the limit is {_LARGEST_POPULATION:,}")
        return int(algorithm.population)

    def memory(self, problem: Problem, population: int) -> float:
        space = problem.space
        samples = 8 * space.width * space.dtype.itemsize
        if _is_bits(problem):
            return 4 * len(space.variables) + samples
        return 16 * float(alphabet_of(problem).sum(dtype=float)) + samples

    def start(self, context: Context) -> Contest:
        population = self.first_population(context.problem, context.algorithm)
        frequencies, draws = _uniform(context.problem, population), context.initial_draws
        if len(draws) and context.space.family != PACKED:
            first = first_frequencies(alphabet_of(context.problem), draws)
            if isinstance(frequencies, BitFrequencies):
                frequencies.ones[:] = 2 * np.rint(population * first.weights[1::2])
            else:
                totals = population * first.alphabet.repeat(first.alphabet)
                frequencies.tables.weights[:] = np.ceil(totals * first.weights)
        return Contest(population, frequencies)

    def step(self, state: Contest, context: Context) -> Steps[None]:
        context.phase("sample")
        context.distribution = frequencies = state.frequencies
        pair = yield from context.develop(frequencies.contenders(context))
        context.phase("learn")
        frequencies.shift(pair.genomes, int(pair.costs[1] < pair.costs[0]))
        state.steps += 1
        if state.steps % _STEPS_BETWEEN_CHECKS:
            return
        context.take_arrivals()  # the model learns from its own samples only
        if np.array_equal(*pair.genomes) and frequencies.collapsed:
            if context.algorithm.population != "auto":
                context.stop("collapsed")
            state.population = min(2 * state.population, _LARGEST_POPULATION)
            state.frequencies = _uniform(context.problem, state.population)


def _is_bits(problem: Problem) -> bool:
    return problem.space.family in ("binary", PACKED)


def _uniform(problem: Problem, population: int) -> BitFrequencies | ValueFrequencies:
    size = len(problem.space.variables)
    if _is_bits(problem):
        ones = np.empty(size, np.int32)
        # The first touch of gigabytes takes seconds, so it too is shared out and interruptible.
        parallel_for(lambda start, stop: ones[start:stop].fill(population), size, item_ns=2)
        return BitFrequencies(ones, 2 * population, problem.space.family == PACKED)
    return ValueFrequencies(Tables.empty(alphabet_of(problem)).smooth(population), np.arange(size))


@jit(_nrt=False)
def _draw_pair(start: int, stop: int, ones: Array, scale: int, key: Word, pair: Array) -> None:
    """Draw these words of two solutions."""
    whole = min(stop, len(ones) // 64)
    # A constant number of bits lets the compiler unroll the vector loop.
    for word in range(start, whole):
        pair[0, word], pair[1, word] = _draw_words(ones, scale, key, word, 64)
    for word in range(max(start, whole), stop):
        pair[0, word], pair[1, word] = _draw_words(ones, scale, key, word, len(ones) % 64)


@inline
def _draw_words(ones: Array, scale: int, key: Word, word: int, bits: int) -> tuple[Word, Word]:
    """Each half of one random word decides a bit of one solution."""
    first = second = np.uint64(0)
    factor = np.uint64(scale) & _LOW_HALF
    for bit in range(bits):
        chance = random_bits(key, 64 * word + bit)
        bound = np.uint64(ones[np.uint64(64 * word + bit)]) << _HALF
        first |= np.uint64((chance & _LOW_HALF) * factor < bound) << np.uint64(bit)
        second |= np.uint64((chance >> _HALF) * factor < bound) << np.uint64(bit)
    return first, second


@jit(_nrt=False)
def _shift_bits(start: int, stop: int, pair: Array, winner: int, scale: int, ones: Array) -> None:
    """In these words, move each count a step towards the winner, within 0 and `scale`."""
    whole = min(stop, len(ones) // 64)
    for word in range(start, whole):
        _shift_word(pair[winner, word], pair[1 - winner, word], scale, ones, word, 64)
    for word in range(max(start, whole), stop):
        _shift_word(pair[winner, word], pair[1 - winner, word], scale, ones, word, len(ones) % 64)


@inline
def _shift_word(won: Word, lost: Word, scale: int, ones: Array, word: int, bits: int) -> None:
    for bit in range(bits):
        step = np.int64(won >> np.uint64(bit) & _ONE) - np.int64(lost >> np.uint64(bit) & _ONE)
        position = np.uint64(64 * word + bit)
        ones[position] = min(max(ones[position] + 2 * step, 0), scale)
