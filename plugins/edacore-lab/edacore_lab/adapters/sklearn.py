"""A scikit-learn feature selector."""

from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Self
from zlib import crc32

import numpy as np

import edacore as eda
from edacore import Array
from edacore_lab.extras import needing

with needing("sklearn"):
    from joblib import effective_n_jobs  # type: ignore[import-untyped]
    from sklearn.base import BaseEstimator, MetaEstimatorMixin, is_classifier
    from sklearn.feature_selection import SelectorMixin
    from sklearn.model_selection import check_cv, cross_val_score
    from sklearn.utils import check_random_state, check_scalar, get_tags
    from sklearn.utils.validation import check_is_fitted, validate_data


class EdaFeatureSelector(SelectorMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Selects the features with which `estimator` has the best cross-validated score.

    Args:
        max_features: the most to select.
        penalty: what each selected feature takes off the score.
        max_evaluations: the most subsets to score. None is scored twice.
        algorithm: a preset's name, or a table of parts.
        cv, scoring, n_jobs, random_state: as in scikit-learn. All subsets share their folds.

    Attributes:
        support_: the mask of selected features.
        best_score_: their mean score, without the penalty.
        result_: the run, for `edacore_lab.report`.
    """

    def __init__(
        self,
        estimator: Any,
        *,
        max_features: int | None = None,
        penalty: float = 0.0,
        max_evaluations: int = 500,
        algorithm: Any = "auto",
        cv: Any = 5,
        scoring: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.max_features = max_features
        self.penalty = penalty
        self.max_evaluations = max_evaluations
        self.algorithm = algorithm
        self.cv = cv
        self.scoring = scoring
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Search for the subset. `groups` goes to the splitter `cv`."""
        check_scalar(self.penalty, "penalty", Real, min_val=0)
        if self.max_features is not None:
            check_scalar(self.max_features, "max_features", Integral, min_val=1)
        finite = not get_tags(self).input_tags.allow_nan
        X = validate_data(self, X, accept_sparse="csc", ensure_all_finite=finite)
        folds = list(
            check_cv(self.cv, y, classifier=is_classifier(self.estimator)).split(X, y, groups)
        )
        size = X.shape[1]
        subsets = _Subsets(self.estimator, X, y, folds, self.scoring, self.penalty)
        space = self._space(size)
        result = self._search(replace(subsets, by_mask=isinstance(space, eda.Binary)), space)
        tied = [each.x for each in result.solutions if each.value == result.value]
        chosen = map(np.flatnonzero, tied) if isinstance(space, eda.Binary) else tied
        self.support_ = np.isin(np.arange(size), min(chosen, key=len))
        self.best_score_ = result.value + self.penalty * self.support_.sum()
        self.result_ = _detached(result, getattr(self, "feature_names_in_", None))
        return self

    def _space(self, size: int) -> eda.Space:
        """Subsets within `max_features`; or masks, without a limit or for a model of bits."""
        if self.max_features is not None and self.max_features < size:
            subsets = eda.Subset(size, (1, int(self.max_features)))
            with suppress(eda.ConfigError):
                eda.compose(self.algorithm, eda.Problem(subsets))
                return subsets
        return eda.Binary(size)

    def _search(self, subsets: "_Subsets", space: eda.Space) -> eda.Result:
        trim = _Trim(self.max_features or space.width)
        try:
            result = eda.maximize(
                subsets,
                space,
                algorithm=self.algorithm,
                repair=trim if subsets.by_mask else None,
                initial=np.ones(space.width, np.int64) if subsets.by_mask else None,
                cache=True,
                max_evaluations=self.max_evaluations,
                workers=effective_n_jobs(self.n_jobs),
                seed=int(check_random_state(self.random_state).randint(2**31)),
            )
        except eda.ObjectiveError as error:
            raise (error.__cause__ or error) from None  # callers expect the estimator's own
        if result.stop_reason == "interrupted":
            raise KeyboardInterrupt
        return result

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return np.asarray(self.support_)

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags.allow_nan = inner.input_tags.allow_nan
        tags.input_tags.sparse = inner.input_tags.sparse
        return tags


@dataclass
class _Subsets:
    estimator: Any
    X: Any
    y: Any
    folds: list[Any]
    scoring: Any
    penalty: float
    by_mask: bool = True

    def __call__(self, solution: Array) -> float:
        chosen = np.flatnonzero(solution) if self.by_mask else solution
        columns = self.X[:, chosen]
        options = {"cv": self.folds, "scoring": self.scoring, "error_score": "raise"}
        scores = cross_val_score(self.estimator, columns, self.y, **options)
        return float(scores.mean() - self.penalty * len(chosen))


@dataclass
class _Trim:
    """Leaves from one to `most` features, chosen at random but always alike for one mask."""

    most: int

    def __call__(self, mask: Array) -> Array:
        chosen = np.flatnonzero(mask)
        if not 1 <= len(chosen) <= self.most:
            rng = np.random.default_rng(crc32(mask.tobytes()))
            kept = rng.permutation(chosen)[: self.most] if len(chosen) else rng.integers(len(mask))
            mask[:] = 0
            mask[kept] = 1
        return mask


def _detached(result: eda.Result, names: Array | None) -> eda.Result:
    """With the features' names, and without the training data, which must not be pickled."""
    problem = result.config["problem"] | {"objective": "<cross-validation>", "repair": None}
    result.config = result.config | {"problem": problem}
    if result.model is not None and names is not None:
        result.model = result.model.renamed(names.tolist())
        result.final_model = result.final_model and result.final_model.renamed(names.tolist())
        result.evidence.names = names.tolist()
    return result
