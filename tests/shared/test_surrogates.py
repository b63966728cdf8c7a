"""The Gaussian process, against plain twins, and the features of each space."""

import copy
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from moocore import hypervolume

import edacore as eda
from edacore_shared.surrogates.acquisition import Hypervolume
from edacore_shared.surrogates.covariance import Tuning
from edacore_shared.surrogates.features import Features, feature_count
from edacore_shared.surrogates.gaussian_process import Forecast, GaussianProcess

SEEDS = st.integers(0, 2**32)
GROUPS = np.arange(3)


def fitted(function, count=40, fits=20, seed=0):
    points = np.random.default_rng(seed).normal(size=(count, 3)) / 3**0.5
    values, tuning = function(points), Tuning.new(np.full(3, 0.6))
    for _ in range(fits):
        process = GaussianProcess.fit(points, values, GROUPS, tuning)
    return process, points, values


def wavy(points):
    return np.sin(3 * points[:, 0]) + points[:, 1] * points[:, 2]


def plain_matrix(covariance, first, second):
    def one(a, b):
        r = covariance.roughness * math.dist(a, b)
        square = covariance.quadratic * ((a @ b) ** 2 + 6 * (a @ a) * (b @ b))
        matern = covariance.matern * (1 + r + r * r / 3) * math.exp(-r)
        return covariance.constant + covariance.linear * (a @ b) + square + matern

    return np.array([[one(a, b) for b in second] for a in first])


def plain_posterior(covariance, points, at):
    matrix = plain_matrix(covariance, points, points) + covariance.noise * np.eye(len(points))
    across = plain_matrix(covariance, at, points)
    return (
        plain_matrix(covariance, at, at) - across @ np.linalg.solve(matrix, across.T)
    ).diagonal()


@given(SEEDS)
def test_the_slopes_are_those_of_the_covariance_matrix(seed):
    rng, tuning = np.random.default_rng(seed), Tuning.new(np.ones(3))
    tuning.logs = rng.normal(size=9) / 2
    points, heights, pull = rng.normal(size=(5, 3)), rng.random(5), rng.normal(size=(5, 5))
    pull += pull.T

    def total(shift):
        moved = copy.deepcopy(tuning)
        moved.logs += shift
        each = moved.covariance(GROUPS)
        matrix = plain_matrix(each, points * each.weights, points * each.weights) - each.constant
        return np.sum(pull * (matrix + np.diag(each.noise + each.rising_noise * heights))) / 2

    covariance = tuning.covariance(GROUPS)
    weighted = points * covariance.weights
    slopes = covariance.slopes(weighted, covariance.pairs(weighted, weighted), pull, heights)
    expected = [(total(step) - total(-step)) / 2e-5 for step in 1e-5 * np.eye(9)]
    assert slopes == pytest.approx(expected, rel=1e-4, abs=1e-4)


def test_the_derivatives_are_those_of_the_mean():
    process, at, steps = fitted(wavy, fits=2)[0], np.array([0.2, -0.1]), 1e-4 * np.eye(2)
    gradient, hessian = process.derivatives(at)
    ends = [Forecast(process, np.pad(at + s * steps, ((0, 0), (0, 1)))).levels for s in (1, -1)]
    assert gradient == pytest.approx((ends[0] - ends[1]) / 2e-4, rel=1e-4)
    changes = [process.derivatives(at + s)[0] - process.derivatives(at - s)[0] for s in steps]
    assert hessian == pytest.approx(np.array(changes) / 2e-4, rel=1e-4)


def test_expecting_a_point_is_conditioning_on_it():
    process = fitted(wavy, fits=1)[0]
    covariance = process.covariance._replace(rising_noise=0.0)
    matrix = plain_matrix(covariance, process.points, process.points)
    process.whitener = np.linalg.inv(np.linalg.cholesky(matrix + covariance.noise * np.eye(40)))
    at = np.random.default_rng(1).normal(size=(6, 3))
    forecast = Forecast(process, at)
    forecast.expect(0)
    forecast.expect(3)
    weighted = at * covariance.weights
    variances = plain_posterior(covariance, np.vstack([process.points, weighted[[0, 3]]]), weighted)
    levels = forecast.levels + np.sqrt(process.variance * variances)
    assert forecast.bound(1) == pytest.approx(process.warp.values(levels), rel=1e-3)


def test_a_quadratic_is_recovered_and_noise_is_measured():
    def bowl(points):
        return 7 + (points**2).sum(axis=1) + points[:, 0] * points[:, 1] - points[:, 2]

    at = np.random.default_rng(1).normal(size=(20, 3))
    exact = fitted(bowl)[0]
    assert Forecast(exact, at).bound(0) == pytest.approx(bowl(at), abs=1e-4)
    assert exact.noise < 1e-4
    errors = np.random.default_rng(2).normal(0, 0.1, 120)
    assert 0.06 < fitted(lambda points: bowl(points) + errors, count=120)[0].noise < 0.14


def test_values_over_many_magnitudes_are_modelled_on_a_logarithmic_scale():
    process, _, values = fitted(lambda points: np.exp(4 * (points**2).sum(axis=1)))
    assert process.warp.knee < np.median(values)


@pytest.mark.parametrize("values", [[3, 3, 3, 3], [0, 1e-300, 0, 0], [-1e100, 1e100, 0, 1e-90]])
def test_odd_values_give_finite_forecasts(values):
    process, points, _ = fitted(lambda _: np.array(values, float), count=4)
    assert np.isfinite(Forecast(process, 100 * points).bound(2)).all()


def test_rays_measure_the_hypervolume_that_a_point_adds():
    front, rng = np.array([[0.0, 1], [0.5, 0.5], [1, 0]]), np.random.default_rng(0)
    added = np.array([[0.1, 0.1], [0.2, 0.6], [0.45, 0.45], [0.6, 0.6], [0.9, 0.9]])
    gains = Hypervolume(front, np.ones(2), rng).gains(added)
    true = [hypervolume([*front, each], 1.3) - hypervolume(front, 1.3) for each in added[:3]]
    assert gains[:3] / gains[0] == pytest.approx(np.array(true) / true[0], abs=0.05)
    assert gains[4] < gains[3] < 0


@pytest.mark.parametrize(
    "space",
    [
        eda.Binary(9),
        eda.Categorical([3, 5, 2]),
        eda.Subset(9, (2, 4)),
        eda.Permutation(5, repeats=2),
        eda.Mixed({"n": eda.Integer(1, 99, log=True), "order": eda.Permutation(4)}),
        eda.Mixed({"kind": eda.Choice([*"abc"]), "x": eda.Real(0, 1)}, when={"x": {"kind": ["a"]}}),
    ],
    ids=lambda space: space.family,
)
def test_features_differ_exactly_where_solutions_do(space):
    features, genomes = Features.of(space), space.random(60, np.random.default_rng(0))
    canonical = space.canonical(genomes)
    points = np.hstack([features.numbers(canonical), features.symbols(canonical)])
    assert points.shape[1] == len(features.groups) == feature_count(space)
    solutions = np.array([repr(space.plain(x)) for x in space.decode(genomes)])
    assert ((points[:, None] == points).all(axis=2) == (solutions[:, None] == solutions)).all()
