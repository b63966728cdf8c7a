"""Surrogate-guided sampling: alone, as the opening of `auto`, for workers, and as a sampler."""

import numpy as np
import pytest

import edacore as eda
from edacore_shared.proposers.opening import opening_length

WHOLE_OPENING = True
GUIDED = {"strategy": "surrogate-guided"}
# A change to any key of `auto` leaves its opening out.
UNOPENED = {"preset": "auto", "metric": "none"}
BOX = eda.Real(-5, 5, size=4)
_RNG = np.random.default_rng(0)
TURN, WEIGHTS = np.linalg.qr(_RNG.normal(size=(4, 4)))[0], _RNG.normal(size=40)


def valley(x):
    return float((TURN @ (x - 1.3)) ** 2 @ [1, 5, 25, 125])


def erratic(value, x):
    return value * (1 + 0.01 * np.sin(1e7 * x @ np.sqrt(np.arange(len(x)) + 1)))


def solve(objective, space=BOX, budget=100, **keywords):
    return eda.minimize(objective, space, max_evaluations=budget, **{"seed": 0} | keywords)


@pytest.mark.parametrize(
    "shown",
    [lambda value, x: value, erratic, lambda value, x: float(f"{value:.4g}")],
    ids=["smooth", "erratic", "rounded"],
)
def test_a_hundred_evaluations_descend_a_valley(shown):
    assert valley(solve(lambda x: shown(valley(x), x)).x) < 1e-4


def test_maximising_huge_values():
    result = eda.maximize(lambda x: -1e80 * valley(x), BOX, max_evaluations=60, seed=0)
    assert valley(result.x) < 1e-4


def test_the_right_branch_of_a_conditional_space_is_refined():
    members = {
        "kind": eda.Choice([*"abc"]),
        "rate": eda.Real(1e-5, 1, log=True),
        "layers": eda.Integer(1, 20),
        "beta": eda.Real(0, 1),
    }

    def loss(x):
        branch = (x["beta"] - 0.8) ** 2 if x["kind"] == "b" else 0.5
        return branch + (np.log10(x["rate"]) + 3.3) ** 2 + (x["layers"] - 14) ** 2 / 20

    result = solve(loss, eda.Mixed(members, when={"beta": {"kind": ["b"]}}))
    assert (result.x["kind"], result.x["layers"]) == ("b", 14)
    assert result.value < 1e-3


@pytest.mark.parametrize(
    ("space", "objective"),
    [
        (eda.Binary(40), lambda x: WEIGHTS @ x),
        (eda.Subset(40, 8), lambda x: WEIGHTS[x].sum()),
        (eda.Permutation(12), lambda x: WEIGHTS[x] @ np.arange(12)),
    ],
    ids=["bits", "subset", "order"],
)
def test_symbols_are_learned_and_none_is_proposed_twice(space, objective):
    seen = []
    result = solve(lambda x: seen.append(x.tobytes()) or objective(x), space, 80, algorithm=GUIDED)
    drawn = space.decode(space.random(8000, np.random.default_rng(0)))
    assert result.value < min(map(objective, drawn))
    assert len(set(seen)) == 80


def test_an_erratic_constraint_is_followed_to_the_optimum():
    def job(x):
        return x.sum(), [erratic(x @ x - 4, x)]

    result = solve(job)
    assert result.feasible
    assert result.value < -3.99
    assert result.counters["guided_steps"] > 90


def test_constraints_on_categories_go_to_annealing_if_the_budget_covers_every_change():
    def steps(budget):
        space = eda.Categorical(3, size=12)
        return solve(lambda x: (x.sum(), [9 - x.sum()]), space, budget).counters["guided_steps"]

    assert (steps(20) > 15, steps(60)) == (True, 1)


def test_a_child_run_has_no_opening():
    algorithms = []

    class Parent(eda.Strategy):
        def start(self, context):
            algorithms.append(context.child(algorithm="auto").algorithm)

        def step(self, state, context):
            yield context.space.random(1, context.rng)

    solve(valley, budget=1, algorithm={"strategy": Parent()})
    assert algorithms[0].strategy == eda.compose("auto", eda.Problem(BOX)).strategy.then


def test_an_equality_is_met():
    result = solve(lambda x: (x.sum(), [], [x @ x - 4]), algorithm=GUIDED)
    assert result.feasible
    assert result.value < -2


def test_smooth_constraints_are_left_to_a_descent():
    result = solve(lambda x: (x.sum(), [x @ x - 4]), target=-3.9999)
    assert (result.stop_reason, result.counters["guided_steps"]) == ("target", 1)


def test_a_region_of_failures_is_learned():
    result = solve(lambda x: np.nan if x[0] > 1 else ((x - 2) ** 2).sum(), budget=120)
    assert result.value < 1.05  # 1 at the edge of the failures


def test_noise_is_averaged_out():
    noise = np.random.default_rng(0)
    result = solve(lambda x: ((x - 1.3) ** 2).sum() + noise.normal(0, 0.5), budget=150, noisy=True)
    assert ((result.x - 1.3) ** 2).sum() < 0.3


def test_two_objectives_spread_along_their_front():
    result = solve(lambda x: (x @ x, (x - 1) @ (x - 1)), budget=60, directions=["minimize"] * 2)
    roots = np.sqrt([value for _, value in result.front])
    assert len(roots) > 20
    assert np.median(roots.sum(axis=1)) < 2.05  # 2 on the true front
    assert roots.min(axis=0).max() < 0.3


@pytest.mark.parametrize("workers", [8, 256])
def test_solutions_in_flight_are_kept_apart(workers):
    run = eda.Optimizer(BOX, direction="minimize", seed=0, max_evaluations=900, workers=workers)
    out = [*run.ask(workers)]
    for _ in range(workers + 60):
        run.tell([out[0]], [valley(out[0])])
        out = [*out[1:], *run.ask(1)]
    assert len({x.tobytes() for x in out}) == workers
    assert run.result.value < 1


def test_earlier_evaluations_are_built_on():
    first = solve(valley, budget=16, record=True)
    more = solve(valley, budget=12, earlier=first.table(), seed=1)
    assert more.value < min(first.value, solve(valley, budget=12).value) / 10


def test_the_opening_shrinks_as_the_budget_grows():
    def length(planned, has_target=False):
        return opening_length(eda.Budget(0, planned, has_target))

    assert [length(each) for each in (1000, 2000, 10_000, np.inf)] == [1000, 250, 0, 200]
    assert length(np.inf, has_target=True) == 0


@pytest.mark.parametrize("stop", [{"max_evaluations": 8000}, {"target": 1e-6}])
def test_a_cheap_run_is_what_it_would_be_without_an_opening(stop):
    runs = [eda.minimize(valley, BOX, seed=0, algorithm=a, **stop) for a in ("auto", UNOPENED)]
    assert runs[0].x.tolist() == runs[1].x.tolist()
    assert runs[0].evaluations == runs[1].evaluations
    assert "guided_steps" not in runs[0].counters


def test_the_usual_search_goes_on_from_what_the_opening_found():
    seen = []
    result = solve(lambda x: seen.append(x) or valley(x), budget=5000)
    assert 35 <= result.counters["guided_steps"] <= 40
    assert max(map(valley, seen[41:45])) < 0.1


@pytest.mark.parametrize(
    "space",
    [
        eda.Real(1, 1, size=2),
        eda.Real([0, 1], [0, 2]),
        eda.Real(-1e150, 1e150, size=2),
        eda.Integer(0, 3, size=2),
        eda.Permutation(3),
        eda.Mixed({"a": eda.Real(1, 1), "b": eda.Choice([1, 2, 3])}),
    ],
    ids=repr,
)
def test_degenerate_spaces(space):
    def objective(x):
        return float(space.encode([x])[0] @ np.arange(1, space.width + 1))

    result = solve(objective, space, 40)
    drawn = space.decode(space.random(200, np.random.default_rng(0)))
    assert result.value <= min(map(objective, drawn))


def test_a_space_without_a_model_is_refused():
    with pytest.raises(eda.ConfigError, match="at most 500 ordered variables"):
        solve(sum, eda.Real(0, 1, size=501), algorithm=GUIDED)


@pytest.mark.parametrize(
    ("preset", "space", "objective", "budget"),
    [
        ("cma", BOX, valley, 250),
        ("egna", BOX, valley, 800),
        ("hboa", eda.Binary(40), lambda x: WEIGHTS @ x, 250),
    ],
)
def test_the_sampler_speeds_up_a_named_algorithm(preset, space, objective, budget):
    def median(**keys):
        algorithm = {"preset": preset, **keys}
        runs = [solve(objective, space, budget, algorithm=algorithm, seed=s) for s in range(3)]
        return np.median([run.value for run in runs])

    assert median(sampler="surrogate-guided") < median()
