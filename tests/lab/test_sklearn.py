import pickle

import numpy as np
import pandas as pd
import pytest

import edacore_lab as lab

pytest.importorskip("sklearn")
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(200, 10)), columns=list("abcdefghij"))


@pytest.mark.filterwarnings("ignore")
def test_it_passes_check_estimator():
    selector = lab.EdaFeatureSelector(LinearRegression(), max_evaluations=3, cv=2)
    statuses = [check["status"] for check in check_estimator(selector)]
    assert statuses.count("passed") > 40


def test_it_finds_features_that_help_only_together():
    signs = np.sign(X)
    selector = lab.EdaFeatureSelector(
        DecisionTreeClassifier(random_state=0), cv=2, max_evaluations=150, penalty=0.01
    )
    selector.set_params(random_state=0).fit(signs, signs["c"] == signs["h"])
    assert list(selector.get_feature_names_out()) == ["c", "h"]
    assert selector.best_score_ == pytest.approx(1)


@pytest.mark.parametrize(("algorithm", "family"), [("auto", "subset"), ("umda", "binary")])
def test_it_keeps_to_max_features_in_a_pipeline(algorithm, family):
    y = 3 * X["a"] + 2 * X["e"] + X["j"]
    selector = lab.EdaFeatureSelector(LinearRegression(), max_features=2, cv=2, random_state=0)
    selector.set_params(algorithm=algorithm)
    pipeline = make_pipeline(selector, LinearRegression()).fit(X, y)
    assert list(selector.get_feature_names_out()) == ["a", "e"]
    assert selector.result_.space.family == family
    assert pipeline.score(X, y) > 0.9
    assert X["a"].to_numpy()[:2].tobytes() not in pickle.dumps(selector)
    assert list(lab.dependency_graph(selector.result_)) == list(X)
