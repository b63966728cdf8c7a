"""A model of what a swap in a subset costs, by which most hopeless swaps are never evaluated.

A swap takes the item out of a slot and puts another in. It costs the slot's effect plus the item's,
plus a residual that is remembered for each pair that has been tried. A far lower cost than that
sum shows that the item can stand in for the slot's: that slot is its home. An empty slot holds the
number of items, and so does a swap that only drops.
"""

from typing import Any, NamedTuple

import numpy as np

from edacore import Array
from edacore.kernels import inline, jit, random_bits
from edacore_shared.kernels.chain import Record, chance, pick, records

# key, draws: the random stream. cursor: the place in `order`. size: the slots in use. least: the
# least size. made: the swaps made. tenures: those given out. waiting: the swaps to be retried.
# noise: the mean residual. seekers, found: the trials of items without a home, and those with luck.
NUMBERS = records(
    "key draws cursor size least trials made tenures waiting seekers found noted", "noise"
)
# tenure: it changes when the slot gets an item that is no stand-in, and what was known is void.
# shift: the sum of what its swaps have added to its effect. since: the trials that had been noted
# when it last got an item by a jump, which voids its effect.
SLOT = records("item tenure since", "effect count shift")
# order: the item with this place in the cycle. turn: the slot that it was last offered.
# home, tenure: of its home, if that tenure still runs. depth: its residual there.
ITEM = records("inside turn home tenure order", "effect count depth")
# made: the swaps that had been made when it was tried.
PAIR = records("tenure item made", "residual")
# noted: its number among those noted. rise: as measured, less the shift that its slot had then.
SWAP = records("slot item noted", "rise")

# In deviations: the residual that shows a home, and the doubt about untried and tried pairs.
_HOME, _DOUBT_UNTRIED, _DOUBT_TRIED = 3.0, 2.0, 1.5
# A rise counts as at most so many deviations above the model.
_OUTLIER = 6.0
# The chance of a swap that the model rules out.
_AUDITS = 0.002
# Estimates are means of about so many trials.
_SLOT_COUNTS, _ITEM_COUNTS, _NOISE_COUNTS = 20, 6, 50
# Trials for each slot before the model has a say; and the share that are drawn blindly after.
_BLIND_TRIALS, _BLIND_SHARE = 3, 0.05
# An item without a home is tried this often if every item has one. Luck starts at one in so many.
_SEEKING, _FIRST_SEEKERS = 0.6, 20
# A slot's effect keeps so many counts when a stand-in takes it.
_KEPT_COUNTS = 5
# The earlier trials that are fitted again after each, and the parts of an error that are mended.
_REPLAYS, _SLOT_RATE, _ITEM_RATE = 8, 0.08, 0.2
_DROPS, _MOST_DRAWS = 0.05, 1000


class Effects(NamedTuple):
    numbers: Array  # one NUMBERS
    slots: Array  # of SLOT
    items: Array  # of ITEM, and one more for no item
    pairs: Array  # of PAIR: a hash table in which the later replaces the earlier
    swaps: Array  # of SWAP: the batch that is out
    recent: Array  # of SWAP: a ring of the trials that the effects should explain
    waiting: Array  # of SWAP: those that passed while another was taken


@jit(_nrt=False)
def follow(effects: Effects, genome: Array) -> None:
    """Bring the slots in line with `genome`, which a jump or a repair may have changed."""
    numbers, slots, items = effects.numbers[0], effects.slots, effects.items
    none, numbers.size = len(items) - 1, 0
    for item in genome:
        items[item].inside += 2 * (item != none)
        numbers.size += item != none
    for slot in range(len(slots)):
        if items[slots[slot].item].inside == 1:
            _jump(effects, slot, none)
    slot = 0
    for item in genome:
        while items[item].inside == 2 and slots[slot].item != none:
            slot += 1
        if items[item].inside == 2:
            _jump(effects, slot, item)
        items[item].inside = item != none


@inline
def _jump(effects: Effects, index: int, item: int) -> None:
    _seat(effects, index, item, False)
    effects.slots[index].count, effects.slots[index].since = 0, effects.numbers[0].noted


@jit(_nrt=False)
def draw_swaps(effects: Effects, moves: Array, trials: Array) -> None:
    """Fill `trials`, unsorted, with swaps that may pass the thresholds of `moves`."""
    numbers, slots = effects.numbers[0], effects.slots
    for row in range(len(trials)):
        swap = effects.swaps[row]
        blind = numbers.trials < _BLIND_TRIALS * len(slots) or chance(numbers) < _BLIND_SHARE
        retried = _retry(effects, swap)
        moves[row].unbiased = blind and not retried
        for _ in range(0 if retried else _MOST_DRAWS):
            _draw(effects, swap)
            if blind or chance(numbers) < _promise(effects, swap, moves[row].threshold):
                break
        for slot in range(len(slots)):
            trials[row, slot] = swap.item if slot == swap.slot else slots[slot].item


@inline
def _retry(effects: Effects, swap: Record) -> bool:
    numbers = effects.numbers[0]
    while numbers.waiting:
        numbers.waiting -= 1
        kept = effects.waiting[numbers.waiting]
        if not effects.items[kept.item].inside:
            swap.slot, swap.item = kept.slot, kept.item
            return True
    return False


@inline
def _draw(effects: Effects, swap: Record) -> None:
    """The next item in a fixed random order, for the next slot in its turn; or a drop."""
    numbers, slots, items = effects.numbers[0], effects.slots, effects.items
    none = len(items) - 1
    if numbers.size == none or (numbers.size > numbers.least and chance(numbers) < _DROPS):
        swap.slot, swap.item = pick(numbers, len(slots)), none
        while slots[swap.slot].item == none:
            swap.slot = (swap.slot + 1) % len(slots)
        return
    for _ in range(none):
        numbers.cursor = numbers.cursor + 1 if numbers.cursor + 1 < none else 0
        swap.item = items[numbers.cursor].order
        if not items[swap.item].inside:
            break
    item = items[swap.item]
    swap.slot = item.turn = item.turn + 1 if item.turn + 1 < len(slots) else 0


@inline
def _promise(effects: Effects, swap: Record, threshold: float) -> float:
    """The chance with which this swap is to be evaluated."""
    numbers, width = effects.numbers[0], len(effects.slots)
    slot, item, pair = effects.slots[swap.slot], effects.items[swap.item], _pair(effects, swap)
    excess, least = slot.effect + item.effect - threshold, _AUDITS
    if _is_tried(effects, swap):
        excess, age = excess + pair.residual, numbers.made - pair.made
        doubt, least = (
            _DOUBT_TRIED * numbers.noise * np.sqrt(min(1.0, age / width)),
            least * (age > 0),
        )
    else:
        doubt = _DOUBT_UNTRIED * numbers.noise * _spread(slot, item)
        if not _has_home(effects, item):
            luck = (numbers.found + 1) / (numbers.seekers + _FIRST_SEEKERS)
            least = max(least, _SEEKING * width * luck)
    return 1.0 if excess <= 0 else float(max(least, np.exp(-((excess / doubt) ** 2))))


@jit(_nrt=False)
def learn_swaps(effects: Effects, moves: Array, chosen: int) -> None:
    """Learn from the rise of each of `moves`, and make the swap that was `chosen`, if any."""
    numbers, swaps = effects.numbers[0], effects.swaps
    for row in range(len(moves)):
        _observe(effects, swaps[row], moves[row].rise)
        passed = chosen >= 0 and moves[row].rise < 0 and swaps[row].slot != swaps[chosen].slot
        if (
            passed
            and swaps[row].item < len(effects.items) - 1
            and numbers.waiting < len(effects.waiting)
        ):
            effects.waiting[numbers.waiting] = swaps[row]
            numbers.waiting += 1
    if chosen >= 0:
        _make(effects, swaps[chosen], moves[chosen].rise)


@inline
def _observe(effects: Effects, swap: Record, rise: float) -> None:
    numbers, slot, item = effects.numbers[0], effects.slots[swap.slot], effects.items[swap.item]
    numbers.trials += 1
    if not np.isfinite(rise):
        _remember(effects, swap, np.inf)
        return
    error, spread = rise - slot.effect - item.effect, _spread(slot, item)
    settled = numbers.trials > _BLIND_TRIALS * len(effects.slots) and slot.count >= 2
    at_home = settled and error < -_HOME * numbers.noise * spread
    if settled and not _has_home(effects, item) and not _is_tried(effects, swap):
        numbers.seekers += 1
        numbers.found += at_home
    if at_home:
        rival = item.depth if _has_home(effects, item) and item.home != swap.slot else 0.0
        if error < rival:
            item.home, item.tenure, item.depth = swap.slot, slot.tenure, error
        if rival:  # luck in two slots is rather the item's own worth
            item.depth -= max(error, rival) / 2
            item.effect += max(error, rival) / 2
    else:
        item.tenure = 0 if item.home == swap.slot else item.tenure
        if settled and numbers.noise > 0:
            error = min(error, _OUTLIER * numbers.noise * spread)
        swap.rise = error + slot.effect + item.effect - slot.shift
        _adjust(numbers, slot, item, error)
        _replay(effects, swap)
    _remember(effects, swap, rise)


@inline
def _adjust(numbers: Record, slot: Record, item: Record, error: float) -> None:
    """Share an error between the two effects, by how uncertain each is."""
    if slot.count > 1:
        seen = abs(error) / _spread(slot, item)
        numbers.noise += (seen - numbers.noise) / (
            min(numbers.trials, _NOISE_COUNTS) if numbers.noise else 1
        )
    of_slot, of_item = _variances(slot, item)
    slot.effect += error * of_slot / (of_slot + of_item + 1)
    item.effect += error * of_item / (of_slot + of_item + 1)
    slot.count, item.count = min(slot.count + 1, _SLOT_COUNTS), min(item.count + 1, _ITEM_COUNTS)


@inline
def _replay(effects: Effects, swap: Record) -> None:
    """Note a trial, and fit some earlier ones again, which tends to their least squares."""
    numbers, recent = effects.numbers[0], effects.recent
    swap.noted = numbers.noted
    recent[numbers.noted % len(recent)] = swap
    numbers.noted += 1
    for _ in range(_REPLAYS):
        earlier = recent[pick(numbers, min(numbers.noted, len(recent)))]
        slot, item = effects.slots[earlier.slot], effects.items[earlier.item]
        error = earlier.rise + slot.shift - slot.effect - item.effect
        error *= earlier.noted >= slot.since
        slot.effect += _SLOT_RATE * error
        item.effect += _ITEM_RATE * error


@inline
def _make(effects: Effects, swap: Record, rise: float) -> None:
    """Afterwards `swap` is the way back."""
    slot, entering = effects.slots[swap.slot], effects.items[swap.item]
    stands_in = entering.home == swap.slot and _has_home(effects, entering)
    gone, rise = slot.item, rise if np.isfinite(rise) else 0.0
    _seat(effects, swap.slot, swap.item, stands_in)
    slot.effect, slot.shift = slot.effect - rise, slot.shift - rise
    leaving, swap.item = effects.items[gone], gone
    leaving.effect, leaving.count = entering.effect - rise, min(entering.count, 2)
    leaving.home, leaving.tenure = swap.slot, slot.tenure * stands_in
    leaving.depth = entering.depth
    _remember(effects, swap, -rise)


@inline
def _seat(effects: Effects, index: int, item: int, stands_in: bool) -> None:
    numbers, slot, items = effects.numbers[0], effects.slots[index], effects.items
    items[slot.item].inside, items[item].inside = 0, item != len(items) - 1
    slot.item, slot.count = item, min(slot.count, _KEPT_COUNTS if stands_in else 1)
    numbers.made += 1
    if not stands_in:
        numbers.tenures += 1
        slot.tenure = numbers.tenures


@inline
def _remember(effects: Effects, swap: Record, rise: float) -> None:
    slot, pair = effects.slots[swap.slot], _pair(effects, swap)
    pair.tenure, pair.item, pair.made = slot.tenure, swap.item, effects.numbers[0].made
    pair.residual = rise - slot.effect - effects.items[swap.item].effect


@inline
def _pair(effects: Effects, swap: Record) -> Any:
    place = np.uint64(swap.slot * len(effects.items) + swap.item)
    if len(effects.pairs) < len(effects.slots) * len(effects.items):
        place = random_bits(place, 0) % np.uint64(len(effects.pairs))
    return effects.pairs[place]


@inline
def _is_tried(effects: Effects, swap: Record) -> bool:
    pair = _pair(effects, swap)
    return bool(pair.tenure == effects.slots[swap.slot].tenure and pair.item == swap.item)


@inline
def _has_home(effects: Effects, item: Record) -> bool:
    return bool(item.tenure == effects.slots[item.home].tenure)


@inline
def _variances(slot: Record, item: Record) -> tuple[float, float]:
    """Of the two effects, in units of a residual's. Slots differ far more than items."""
    return 1 / (slot.count + 0.01), 1 / (item.count + 0.2)


@inline
def _spread(slot: Record, item: Record) -> float:
    """The usual error of a prediction, in units of `noise`."""
    of_slot, of_item = _variances(slot, item)
    return float(np.sqrt(of_slot + of_item + 0.5))
