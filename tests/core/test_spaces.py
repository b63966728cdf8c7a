import json
import math
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edacore as eda

TUNING = eda.Mixed(
    {
        "nesterov": eda.Choice([True, False]),
        "kind": eda.Choice(["adam", "sgd"]),
        "beta": eda.Real(0, 1, step=0.25),
        "momentum": eda.Integer(0, 2),
    },
    when={
        "nesterov": {"momentum": [1, 2]},
        "beta": {"kind": ["adam"]},
        "momentum": {"kind": "sgd"},
    },
)
SMALL = [
    eda.Categorical(3, size=2),
    eda.Integer(16, 70, step=16),
    eda.Integer([1, 3], [9, 3], log=True),
    eda.Real(-1, [0, 0.1], step=0.25),
    eda.Choice(["S", "M", "L"], ordered=True),
    eda.Subset(5, 2),
    eda.Subset(4, (0, 4)),
    eda.Permutation(3, repeats=[2, 0, 3]),
    eda.Mixed({"set": eda.Subset(3, (1, 2)), "order": eda.Permutation(3)}),
    TUNING,
]
SPACES = [
    *SMALL,
    eda.Binary(70),
    eda.Categorical([1, 3, 300]),
    eda.Integer([-5, 7], [5, 7]),
    eda.Integer(1, 10**12, log=True),
    eda.Real(-1, [2, 3]),
    eda.Real(1e-4, 1, size=2, log=True),
    eda.Real(0, 1, step=1 / 3),
    eda.Permutation(5),
    eda.Subset(10_000, 100),
    eda.Choice([1, True, "a", None, (1, 2), [1, 2], {"a": (1,)}, np.eye(2), math.inf, math.sin]),
    eda.Mixed(
        {"r": eda.Real(0, 1), "k": eda.Choice(["a", math.cos]), "n": eda.Integer(1, 4, size=2)}
    ),
    eda.Mixed(
        {"n": eda.Integer(1, 4, log=True), "inner": TUNING, "set": eda.Subset(9, 1)},
        when={"set": {"n": [1, 2]}},
    ),
]
seeds = st.integers(0, 2**32)


@st.composite
def vector_spaces(draw):
    low, size = draw(st.integers(1, 40)), draw(st.integers(1, 6))
    high = low + draw(st.integers(1, 300))
    least = draw(st.integers(0, size))
    repeats = draw(st.lists(st.integers(1, 4), min_size=2, max_size=5))
    return draw(
        st.sampled_from(
            [
                eda.Integer(low, high, size, log=True),
                eda.Integer(-low, high, size, step=low),
                eda.Real(-low / 10, high / 10, size, step=low / 100),
                eda.Subset(size + low, (least, size)),
                eda.Permutation(len(repeats), repeats=repeats),
            ]
        )
    )


members = st.dictionaries(st.sampled_from("abc"), vector_spaces(), min_size=1)
spaces = st.sampled_from(SPACES) | vector_spaces() | members.map(eda.Mixed)


def plains(space, genomes):
    return [json.dumps(space.plain(x)) for x in space.decode(genomes)]


def genomes_of(space, count, seed=0):
    return space.random(count, np.random.default_rng(seed))


@settings(max_examples=100, deadline=None)
@given(spaces, seeds)
def test_solutions_survive_decoding_and_json(space, seed):
    genomes = genomes_of(space, 9, seed)
    solutions, canonical = space.decode(genomes), space.canonical(genomes)
    assert genomes.dtype == canonical.dtype == space.dtype
    assert space.encode(solutions) == pytest.approx(canonical)
    assert space.encode([*map(json.loads, plains(space, genomes))]) == pytest.approx(canonical)
    assert plains(space, canonical) == plains(space, genomes)
    if isinstance(solutions, np.ndarray):
        assert solutions.dtype in (np.int64, np.float64)
        assert not np.shares_memory(solutions, genomes)


@settings(max_examples=100, deadline=None)
@given(spaces, seeds, st.sampled_from([0, 0.01, 1]))
def test_a_neighbour_is_another_valid_solution(space, seed, reach):
    rng = np.random.default_rng(seed)
    genomes = space.random(9, rng)
    moved = space.neighbours(genomes, rng, reach=reach)
    assert np.array_equal(genomes, genomes_of(space, 9, seed))
    assert space.encode(space.decode(moved)) == pytest.approx(space.canonical(moved))
    assert (space.canonical(moved) != space.canonical(genomes)).any(axis=1).all()


@pytest.mark.parametrize("space", SMALL)
def test_draws_and_moves_reach_every_solution_and_the_cache_tells_them_apart(space):
    rng = np.random.default_rng(0)
    walked = space.random(1, rng).repeat(1500, axis=0)
    for step in range(20):  # an odd and an even number of moves
        walked[step % 2 :: 1 + step % 2] = space.neighbours(walked[step % 2 :: 1 + step % 2], rng)
    for genomes in (space.random(1500, rng), walked):
        assert len(set(plains(space, genomes))) == space.volume
        assert len({row.tobytes() for row in space.canonical(genomes)}) == space.volume


@pytest.mark.parametrize("move", ["swap", "add", "drop"])
def test_entries_go_along_with_the_items_of_a_subset(move):
    like, unlike = eda.Real(0, 1, size=5), eda.Real(0, [1, 2, 3, 4, 5])
    space = eda.Mixed({"held": eda.Subset(9, (0, 5)), "like": like, "unlike": unlike})
    rng = np.random.default_rng(0)
    genomes = space.random(200, rng)
    moved = space.neighbours(genomes, rng, f"held.{move}-along")
    for old, new in zip(space.decode(genomes), space.decode(moved), strict=True):
        before, after = (dict(zip(x["held"], x["like"], strict=False)) for x in (old, new))
        assert before.keys() != after.keys()
        assert all(before[item] == after[item] for item in before.keys() & after.keys())
        assert sorted(old["like"]) == sorted(new["like"]) and (old["unlike"] == new["unlike"]).all()
    assert space.move_weights(genomes).shape[1] == len(space.move_kinds)


@pytest.mark.parametrize("move", ["swap", "insert", "reverse"])
def test_moves_of_an_ordering_are_their_plain_twins(move):
    def twin(first, second):
        order, (low, high) = list(range(5)), sorted((first, second))
        if move == "swap":
            order[first], order[second] = second, first
        elif move == "insert":
            order.insert(second, order.pop(first))
        else:
            order[low : high + 1] = order[low : high + 1][::-1]
        return tuple(order)

    start, rng = np.tile(np.arange(5, dtype=np.int32), (400, 1)), np.random.default_rng(0)
    for reach, distance in [(0, 4), (0.4, 2)]:
        pairs = [(i, j) for i in range(5) for j in range(5) if 0 < abs(i - j) <= distance]
        found = eda.Permutation(5).neighbours(start, rng, move, reach)
        assert set(map(tuple, found.tolist())) == {twin(*pair) for pair in pairs}


def test_moves_of_subsets_and_numbers_do_what_they_are_named():
    rng, space = np.random.default_rng(0), eda.Subset(6, (1, 3))
    start = space.encode([[1, 4]] * 99)
    for move, expected in [
        ("add", {frozenset({1, 4, new}) for new in (0, 2, 3, 5)}),
        ("drop", {frozenset({1}), frozenset({4})}),
        ("swap", {frozenset({old, new}) for old in (1, 4) for new in (0, 2, 3, 5)}),
    ]:
        assert set(map(frozenset, space.decode(space.neighbours(start, rng, move)))) == expected
    codes = np.array([[0, 1, 1]] * 99, np.uint8)
    swapped = eda.Categorical(4, size=3).neighbours(codes, rng, "swap")
    assert set(map(tuple, swapped.tolist())) == {(1, 0, 1), (1, 1, 0)}
    steps = eda.Real(-5, 5, size=3).neighbours(np.zeros((999, 3)), rng, reach=0.01)
    assert (np.count_nonzero(steps, axis=1) == 1).all()
    assert np.abs(steps).sum(axis=1).mean() == pytest.approx(0.1, rel=0.1)


@settings(deadline=None)
@given(st.sampled_from([eda.Subset(7, (3, 5)), eda.Permutation(3, repeats=[2, 1, 2])]), st.data())
def test_repair_mends_any_row_and_keeps_what_it_can(space, data):
    row = data.draw(st.lists(st.integers(-1, 8), min_size=5, max_size=5))
    genomes = np.array([row], space.dtype)
    space.repair(genomes, np.random.default_rng(0))
    (mended,) = space.decode(space.encode(space.decode(genomes)))
    if isinstance(space, eda.Subset):
        kept = set(row) & set(range(7))
        assert kept <= set(mended) and len(mended) == max(3, len(kept))
    else:
        assert (mended == row).sum() == (Counter(row) & Counter(mended.tolist())).total()


def test_steps_and_scales_give_the_values_that_a_user_expects():
    def drawn(space):
        return space.decode(genomes_of(space, 4000)).ravel()

    assert set(drawn(eda.Integer(-1, 1))) == {-1, 0, 1}
    assert set(drawn(eda.Integer(16, 70, step=16))) == {16, 32, 48, 64}
    assert set(drawn(eda.Real(0, 1, step=0.05))) == {n / 20 for n in range(21)}
    assert np.mean(drawn(eda.Integer(1, 4096, log=True)) <= 45) == pytest.approx(0.5, abs=0.03)
    space = eda.Integer(1, 4096, log=True)
    every_code = np.arange(space.largest_alphabet)[:, None]
    assert np.array_equal(np.unique(space.decode(every_code)), np.arange(1, 4097))


def test_conditions_nest_and_inactive_members_are_absent():
    genomes = genomes_of(TUNING, 99)
    for x, mask in zip(TUNING.decode(genomes), TUNING.active_columns(genomes), strict=True):
        assert ("beta" in x) == (x["kind"] == "adam") != ("momentum" in x)
        assert ("nesterov" in x) == (x.get("momentum", 0) > 0)
        assert mask.tolist() == [name in x for name in TUNING.members]


@pytest.mark.parametrize(
    ("short", "space"),
    [
        ([(0, 1), (-5, 5)], eda.Real([0, -5], [1, 5])),
        (np.array([[0, 1]]), eda.Real([0], [1])),
        (SimpleNamespace(lb=[0, 1], ub=2), eda.Real([0, 1], [2, 2])),
        ({"name": eda.Binary(2)}, eda.Mixed({"name": eda.Binary(2)})),
        ({"a": {"name": "subset", "items": 3, "size": 2}}, eda.Mixed({"a": eda.Subset(3, 2)})),
    ],
)
def test_bounds_and_dicts_are_spaces(short, space):
    config = eda.load_config({"problem": {"space": short, "direction": "minimize"}})
    assert config.problem.space == space


def test_a_choice_is_its_value_in_json_and_reads_the_indices_of_old_journals():
    space = eda.Mixed({"k": eda.Choice([(64, 64), {"a": None}, math.sin])})
    found = [space.upgraded({"k": {"choice": index}}) for index in range(3)]
    assert found == [{"k": [64, 64]}, {"k": {"a": None}}, {"k": {"choice": 2}}]


class FiveOfTwenty(eda.Binary):
    """A stranger's space, which says what it holds only in `encode`."""

    def random(self, count, rng):
        return rng.permuted(np.tile(np.arange(20) < 5, (count, 1)), axis=1).astype(np.uint8)

    def encode(self, solutions):
        genomes = super().encode(solutions)
        if (genomes.sum(axis=1) != 5).any():
            raise eda.InputError("it must have five ones")
        return genomes


def test_a_space_that_refuses_strays_gets_a_repair_that_keeps_valid_rows():
    space, rng = FiveOfTwenty(20), np.random.default_rng(0)
    valid = space.random(5, rng)
    genomes = np.vstack([valid, eda.Binary(20).random(50, rng)])
    space.repair(genomes, rng)
    assert np.array_equal(genomes[:5], valid) and (genomes.sum(axis=1) == 5).all()
    assert (space.neighbours(genomes, rng).sum(axis=1) == 5).all()
    assert space.has_invariant and not eda.Mixed({"a": eda.Integer(0, 3)}).has_invariant


def conditional(when):
    return eda.Mixed({"a": eda.Binary(1), "b": eda.Choice(["x"]), "r": eda.Real(0, 1)}, when=when)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: eda.Binary(0), "Binary.size"),
        (lambda: eda.Real(1, 0), "low is above high"),
        (lambda: eda.Real(math.nan, 1), "Real.low: should be a finite number"),
        (lambda: eda.Real(0, 1, log=True), "log scale"),
        (lambda: eda.Real(0, 1, step=0), "Real.step"),
        (lambda: eda.Real(1, 2, step=0.5, log=True), "not both"),
        (lambda: eda.Real(0, 1, step=0.5).encode([[0.3]]), "a multiple of 0.5"),
        (lambda: eda.Integer([0, 0], [1, 1], size=3), "one length"),
        (lambda: eda.Integer(0, 9, log=True), "log scale"),
        (lambda: eda.Integer(0, 9, step=2).encode([[3]]), "3 is not one of its values"),
        (lambda: eda.Categorical([2, 3], size=3), "size is 3"),
        (lambda: eda.Subset(3, 4), r"from 1 to items \(3\)"),
        (lambda: eda.Subset(9, (4, 3)), "above the most"),
        (lambda: eda.Subset(9, 2).encode([[1, 1]]), "repeats item 1"),
        (lambda: eda.Subset(9, (2, 3)).encode([{1}]), "has 1 items, and must have 2 to 3"),
        (lambda: eda.Subset(9, 2).encode([[1, 9]]), "9 is not a whole number from 0 to 8"),
        (lambda: eda.Permutation(3, repeats=[1, 2]), "2 numbers for 3 items"),
        (lambda: eda.Permutation(2).encode([[1, 1]]), "repeats item 1"),
        (lambda: conditional({"a": {"b": "x"}, "b": {"a": 1}}), "cycle: a -> b -> a"),
        (lambda: conditional({"a": {"c": 1}}), 'unknown member "c"'),
        (lambda: conditional({"a": {"b": "y"}}), "when.a.b: 'y' is not one of"),
        (lambda: conditional({"a": {"b": []}}), "at least one value"),
        (lambda: conditional({"a": {"r": 0.5}}), '"r" must be one variable with a list'),
        (lambda: TUNING.encode([{"kind": "adam"}]), 'lacks "beta"'),
        (lambda: eda.minimize(sum, (0, 1)), "problem.space: bounds are a list with a pair"),
        (lambda: eda.minimize(sum, [(0, None)]), "variable 0 needs finite bounds"),
        (lambda: eda.minimize(sum, {"a": (0, 1)}), r"one variable is Real\(low, high\)"),
        (lambda: eda.Binary(2).encode([[0, 2]]), "solution 0, variable 1"),
        (lambda: eda.Binary(2).encode([[0, 0.5]]), "solution 0, variable 1"),
        (lambda: eda.Binary(2).encode([[0]]), "2 numbers"),
    ],
)
def test_bad_spaces_and_solutions_are_named(make, message):
    with pytest.raises(eda.EdaError, match=message):
        make()
