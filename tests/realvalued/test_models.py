"""Each model recovers a planted distribution that its simpler neighbour cannot."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import edacore as eda
import edacore_realvalued as real


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def skeleton(fitted):
    return {tuple(sorted(edge)) for edge in fitted.graph().edges}


def chain(rng, size=8):
    rows = rng.normal(size=(2000, size))
    for v in range(1, size):
        rows[:, v] += 0.8 * rows[:, v - 1]
    return rows


def two_lumps(rng, count=1000):
    """Pairs that are both near -1 or both near 1."""
    return rng.choice([-1.0, 1.0], (count, 1)) + rng.normal(0, 0.05, (count, 2))


def on_lumps(pairs):
    return np.mean(np.abs(pairs - np.sign(pairs[:, :1])).max(axis=1) < 0.3)


def test_a_full_normal_keeps_the_covariance_that_a_univariate_one_drops(rng):
    rows = chain(rng, 4)
    full, apart = (
        m.fit(rows).sample(20_000, 0) for m in (real.GaussianFull(), real.GaussianUnivariate())
    )
    assert_allclose(np.cov(full.T), np.cov(rows.T), atol=0.1)
    assert_allclose(np.cov(apart.T), np.diag(rows.var(axis=0)), atol=0.1)


@pytest.mark.parametrize("metric", ["bge", "gaussian-bic"])
def test_a_network_finds_a_sparse_chain(rng, metric):
    rows = chain(rng)
    fitted = real.GaussianNetwork().fit(rows, metric=metric)
    links = {(v, v + 1) for v in range(7)}
    assert links <= skeleton(fitted)
    assert len(skeleton(fitted)) <= 9 < len(skeleton(real.GaussianFull().fit(rows)))
    assert_allclose(np.corrcoef(fitted.sample(20_000, 0).T), np.corrcoef(rows.T), atol=0.06)


@pytest.mark.parametrize(
    "model",
    [
        real.GaussianNetwork(),
        real.GaussianProduct(),
        real.GaussianMixture(),
        real.Kernels(),
        real.Rboa(),
        real.Mboa(),
        real.FixedHeight(bins=3, model="bayesian-network"),
    ],
)
def test_restrictions_hold(rng, model):
    restriction = {"name": "edges", "edges": [(0, 1), (2, 4), (6, 7)]}
    assert skeleton(model.fit(chain(rng), restriction=restriction, seed=0)) == {
        (0, 1),
        (2, 4),
        (6, 7),
    }


@pytest.mark.parametrize(
    "model", [real.GaussianFull(), real.GaussianNetwork(), real.GaussianProduct()]
)
def test_a_singular_covariance_is_sampled_within_its_subspace(rng, model):
    a, b = rng.normal(size=(2, 200))
    x = model.fit(np.column_stack([a, 2 * a, b, np.full(200, 0.1), 3 * b - a])).sample(500, 0)
    assert_allclose(x[:, [1, 4]].T, [2 * x[:, 0], 3 * x[:, 2] - x[:, 0]], atol=1e-5)
    assert (x[:, 3] == 0.1).all()
    assert 0.8 < x[:, 0].std() < 1.2


@pytest.mark.parametrize("model", [real.GaussianMixture(), real.Kernels()])
def test_separate_modes_stay_separate(rng, model):
    rows = two_lumps(rng)
    samples = model.fit(rows, seed=0).sample(2000, 0)
    assert on_lumps(samples) > 0.98 > 0.5 > on_lumps(real.GaussianFull().fit(rows).sample(2000, 0))
    assert 0.4 < np.mean(samples[:, 0] > 0) < 0.6


def test_rboa_has_modes_for_each_subproblem_where_one_mixture_has_too_few(rng):
    rows = np.hstack([two_lumps(rng) for _ in range(8)])
    metric = {"name": "gaussian-bic", "penalty": 2}
    rboa, midea = (
        m.fit(rows, seed=0, metric=metric) for m in (real.Rboa(), real.GaussianMixture())
    )
    assert [s.tolist() for s in rboa.distribution.linkage_sets()] == [
        [v, v + 1] for v in range(0, 16, 2)
    ]
    assert on_lumps(rboa.sample(500, 0).reshape(-1, 2)) > 0.98
    assert on_lumps(midea.sample(500, 0).reshape(-1, 2)) < 0.8


def test_mboa_lets_a_category_switch_a_real(rng):
    centres = {"a": -3, "b": 4, "c": 0}
    kinds = rng.choice([*centres], 600).tolist()
    data = [{"x": rng.normal(centres[k], 0.1), "kind": k, "other": rng.random()} for k in kinds]
    space = eda.Mixed(
        {"x": eda.Real(-5, 5), "kind": eda.Choice([*centres]), "other": eda.Real(0, 1)}
    )

    def agreement(fitted):
        return np.mean([abs(s["x"] - centres[s["kind"]]) < 1 for s in fitted.sample(1000, 0)])

    fitted = real.Mboa().fit(data, space, seed=0)
    assert list(fitted.graph().edges) == [("kind", "x")]
    assert agreement(fitted) > 0.98 > 0.4 > agreement(real.Mboa(max_leaves=1).fit(data, space))
    assert not {s["x"] for s in fitted.sample(50, 0)} & {s["x"] for s in data}


@pytest.mark.parametrize(
    "binning", [real.FixedWidth, real.FixedHeight, real.KMeans, real.SplitOnDemand]
)
def test_bins_carry_the_dependencies_of_the_model_inside(rng, binning):
    rows, space = two_lumps(rng), eda.Real(-1.5, 1.5, size=2)

    def agreement(inner):
        x = binning(bins=6, model=inner).fit(rows, space, seed=0).sample(2000, 0)
        return np.mean(x[:, 0] * x[:, 1] > 0)

    assert agreement("marginal-product") > 0.75 > 0.6 > agreement("univariate")


def test_each_binning_cuts_in_its_own_way(rng):
    values = np.sort(np.append(rng.uniform(0, 1, 90), rng.uniform(8, 9, 30)))

    def bins(model, age=0):
        lows, highs = model.intervals(values[None], np.zeros(1), np.full(1, 12.0), age, rng)
        starts, ends = lows[lows < highs], highs[lows < highs]
        return starts, np.array(
            [((a <= values) & (values < b)).sum() for a, b in zip(starts, ends, strict=True)]
        )

    assert bins(real.FixedWidth(bins=4))[0].tolist() == [0, 3, 6, 9]
    assert bins(real.FixedHeight(bins=4))[1].tolist() == [30] * 4
    assert bins(real.KMeans(bins=2))[0][1] == pytest.approx(
        (values[:90].mean() + values[90:].mean()) / 2
    )
    for age, crowd in (0, 60), (2, 15):
        counts = bins(real.SplitOnDemand(split_rate=0.5, decay=0.5), age)[1]
        assert 0 < counts.min() <= counts.max() < crowd
        assert counts.sum() == 120


def test_the_incremental_rules():
    rows, space = np.array([[1.0, 4], [2, 8], [3, 6], [9, 1]]), eda.Real(0, 10, size=2)
    hill = real.Shclvnd(rate=0.5, reduction=0.8).fit(rows, space).distribution.density
    assert_allclose([hill.mean, hill.deviations], [(5 + rows.mean(axis=0)) / 2, [2, 2]])
    pbil = real.Pbilc(rate=0.25, elite=0.5).fit(rows, space).distribution.density
    assert_allclose([pbil.mean, pbil.deviations], [[2.25, 6.5], [2, 2.375]])


def test_reflection_leaves_no_samples_on_the_bounds(rng):
    rows, space = rng.random((100, 2)), eda.Real(0, 1, size=2)
    clipped, mirrored = (
        real.GaussianFull(reflect=r).fit(rows, space).sample(500, 0) for r in (False, True)
    )
    assert np.isin(clipped, [0, 1]).any()
    assert ((mirrored > 0) & (mirrored < 1)).all()


@pytest.mark.parametrize(
    ("algorithm", "space", "message"),
    [
        ({"model": {"name": "k-means", "model": "cma"}}, eda.Real(0, 1), "categorical space"),
        ({"preset": "egna", "metric": "bic"}, eda.Real(0, 1), "gaussian-metric"),
        ({"preset": "auto", "model": "gaussian-full"}, eda.Real(0, 1), "recentring"),
        ("mboa", eda.Mixed({"c": eda.Choice([*range(300)])}), "c has more than 256"),
        ("cma", eda.Real(0, 1, size=10**6), "memory"),
        ("auto", eda.Real(0, 1, size=10**12), "memory"),
        ("histogram", eda.Real(0, 1, size=10**12), "memory"),
    ],
)
def test_what_cannot_work_is_refused(algorithm, space, message):
    with pytest.raises(eda.EdaError, match=message):
        eda.minimize(sum, space, algorithm=algorithm, max_evaluations=1)


def test_multiscale_kernels_leave_a_single_solution_in_every_kind_of_variable():
    space = eda.Mixed({"x": eda.Real(0, 1), "k": eda.Integer(0, 3), "c": eda.Choice([*"abc"])})
    only = {"x": 0.5, "k": 1, "c": "b"}
    samples = real.MultiscaleKernels().fit([only], space).sample(500, 0)
    assert {s["k"] for s in samples} == {0, 1, 2, 3}
    assert {s["c"] for s in samples} == {*"abc"}
    steps = [abs(s["x"] - 0.5) for s in samples if s["x"] != 0.5]
    assert min(steps) < 1e-3 < 0.3 < max(steps)
    assert real.MultiscaleKernels(jumps=0).fit([only], space).sample(5, 0) == [only] * 5


@pytest.mark.parametrize("scaling", [False, True])
def test_a_full_normals_default_population_stops_growing_faster_than_the_variables(scaling):
    def size(width):
        problem = eda.Problem(eda.Real(0, 1, size=width))
        return real.GaussianFull(variance_scaling=scaling).population(problem)

    assert size(100) == 3017 * (1 if scaling else 8)
    assert size(1000) == 10_050


def test_rboa_samples_each_clusters_own_slope(rng):
    side, along = rng.choice([-1.0, 1.0], 2000), rng.normal(0, 0.2, 2000)
    rows = np.column_stack([3 * side + along, 3 * side + side * along + rng.normal(0, 0.02, 2000)])
    samples = real.Rboa().fit(rows, seed=0).sample(4000, 0)
    for sign in -1, 1:
        given, drawn = (each[each[:, 0] * sign > 0] for each in (rows, samples))
        assert_allclose(np.cov(drawn.T), np.cov(given.T), rtol=0.1)
