"""Jobs with small budgets: scikit-learn's models to tune, features to choose, two objectives."""

import warnings
from functools import cache

import numpy as np

import edacore as eda

# Few rows and one split keep an evaluation to milliseconds.
TRAINED, TESTED = 150, 250


@cache
def _split(name):
    from sklearn import datasets, preprocessing

    if name == "friedman":
        table, labels = datasets.make_friedman1(400, 8, noise=0.5, random_state=0)
    else:
        table, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
    table = preprocessing.scale(table)
    labels = preprocessing.scale(labels) if name in ("friedman", "diabetes") else labels
    rows = np.random.default_rng(0).permutation(len(table))
    train, test = rows[:TRAINED], rows[TRAINED : TRAINED + TESTED]
    return table[train], labels[train], table[test], labels[test]


def _error(model, name, columns=slice(None)):
    """The mean squared error, or for classes the Brier score, on rows that it was not fitted to."""
    import sklearn

    table, labels, unseen, truth = _split(name)
    quick = sklearn.config_context(assume_finite=True, skip_parameter_validation=True)
    with warnings.catch_warnings(action="ignore"), quick:
        model.fit(table[:, columns], labels)
        if labels.dtype.kind == "f":
            return float(np.mean((model.predict(unseen[:, columns]) - truth) ** 2))
        if not hasattr(model, "predict_proba"):
            return float(np.mean(model.predict(unseen[:, columns]) != truth))
        misses = model.predict_proba(unseen[:, columns]) - (truth[:, None] == model.classes_)
        return float((misses**2).sum(axis=1).mean())


def _log(low, high):
    return eda.Real(low, high, log=True)


def tuning_jobs():
    """By name, an objective and its space."""
    from sklearn import ensemble, kernel_ridge, linear_model, neighbors, neural_network, svm, tree

    def job(model, data, members, when=None, **fixed):
        return lambda x: _error(model(**x, **fixed), data), eda.Mixed(members, when=when)

    return {
        "SVR": job(
            svm.SVR,
            "friedman",
            {"C": _log(1e-2, 1e3), "gamma": _log(1e-5, 10), "epsilon": _log(1e-3, 1)},
        ),
        "SVC, three kernels": job(
            svm.SVC,
            "digits",
            {
                "kernel": eda.Choice(["rbf", "poly", "sigmoid"]),
                "C": _log(1e-3, 1e3),
                "gamma": _log(1e-5, 10),
                "degree": eda.Integer(2, 5),
                "coef0": eda.Real(-1, 2),
            },
            {"degree": {"kernel": ["poly"]}, "coef0": {"kernel": ["poly", "sigmoid"]}},
        ),
        "decision tree": job(
            tree.DecisionTreeRegressor,
            "diabetes",
            {
                "max_depth": eda.Integer(1, 12),
                "min_samples_leaf": eda.Integer(1, 40, log=True),
                "max_features": eda.Real(0.1, 1),
                "ccp_alpha": _log(1e-5, 0.3),
                "splitter": eda.Choice(["best", "random"]),
            },
            random_state=0,
        ),
        "gradient boosting": job(
            ensemble.GradientBoostingRegressor,
            "friedman",
            {
                "learning_rate": _log(0.01, 1),
                "max_depth": eda.Integer(1, 6),
                "subsample": eda.Real(0.3, 1),
                "min_samples_leaf": eda.Integer(1, 30, log=True),
                "max_features": eda.Real(0.1, 1),
            },
            n_estimators=15,
            random_state=0,
        ),
        "neural network": job(
            neural_network.MLPClassifier,
            "breast_cancer",
            {
                "hidden_layer_sizes": eda.Integer(2, 48, log=True),
                "activation": eda.Choice(["relu", "tanh", "logistic"]),
                "alpha": _log(1e-6, 10),
                "learning_rate_init": _log(1e-4, 1),
                "beta_1": eda.Real(0, 0.99),
            },
            max_iter=12,
            random_state=0,
        ),
        "kernel ridge": job(
            kernel_ridge.KernelRidge,
            "friedman",
            {
                "kernel": eda.Choice(["rbf", "laplacian", "poly"]),
                "alpha": _log(1e-6, 100),
                "gamma": _log(1e-4, 10),
                "degree": eda.Integer(2, 5),
            },
            {"degree": {"kernel": ["poly"]}},
        ),
        "features for ridge regression": (
            lambda x: _error(linear_model.RidgeClassifier(), "digits", x > 0) if x.any() else 1.0,
            eda.Binary(64),
        ),
        "features for nearest neighbours": (
            lambda x: (
                _error(neighbors.KNeighborsClassifier(algorithm="brute"), "breast_cancer", x > 0)
                if x.any()
                else 1.0
            ),
            eda.Binary(30),
        ),
    }


def two_objective_jobs():
    """By name: the objectives, their space, and the reference point of the hypervolume."""
    from pymoo.problems import get_problem

    def job(name, size, reference, **options):
        problem = get_problem(name, n_var=size, **options)
        return problem.evaluate, eda.Real(problem.xl, problem.xu), reference

    return {
        "ZDT1": job("zdt1", 8, (1.1, 1.1)),
        "ZDT3": job("zdt3", 6, (1.1, 1.1)),
        "DTLZ2": job("dtlz2", 6, (1.1, 1.1), n_obj=2),
        "WFG4": job("wfg4", 6, (2.2, 4.4), n_obj=2),
    }
