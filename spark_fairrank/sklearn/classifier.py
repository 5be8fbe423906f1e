"""A classifier's scores and fair thresholds on them, as one estimator."""

import copy
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.metrics import accuracy_score
from sklearn.model_selection import (
    StratifiedGroupKFold,
    StratifiedKFold,
    check_cv,
    cross_val_predict,
)
from sklearn.utils import _safe_indexing, column_or_1d, indexable
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from spark_fairrank import local
from spark_fairrank.core import validate
from spark_fairrank.core.declarations import camel_case
from spark_fairrank.core.errors import FairRankError, FairRankWarning, count_of, listing
from spark_fairrank.core.rows.canonical import unused_name
from spark_fairrank.methods.registry import METHODS
from spark_fairrank.sklearn.columns import Columns, places_in, table_of, under_names, without
from spark_fairrank.sklearn.tolerance import with_tolerance

_RESPONSES = ("predict_proba", "decision_function", "predict")
_OWN = {"estimator", "prefit", "cv", "response_method", "n_jobs", "group_cols", "id_cols"}
_NO_GROUPS = (
    "FairClassifier needs each row's group. Pass sensitive_features, or name a column of X in "
    "group_cols. In GridSearchCV and cross_validate, sensitive_features reaches the scoring only "
    "with sklearn.set_config(enable_metadata_routing=True) and scoring=None. With scikit-learn 1.5 "
    "to 1.7, a Pipeline must also be inside FairClassifier, and not round it. In cross_val_predict "
    "it never reaches predict."
)


class _Inputs(NamedTuple):
    groups: pd.DataFrame | None
    ids: pd.DataFrame | None


class FairClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Train a binary classifier, and decide by thresholds that are fair across groups.

    The thresholds are fitted on out-of-fold scores, since a classifier's scores of its own
    training rows flatter it. With ``ids`` a repeatable coin may decide in a band of scores, and
    the rates match exactly. Without them each group gets one plain threshold.

    Parameters
    ----------
    estimator : classifier
        Any scikit-learn classifier or Pipeline.
    constraint : str, default='equalized_odds'
        The rates that must match, as in ``FairThresholds``.
    tolerance : float, default=None
        The largest gap to allow. Unset, it is 0 with a coin. With plain thresholds it is the first
        of 0.01, 0.02, 0.03 and 0.05 that costs at most 2% more loss than the coin would, or else
        0.05. ``model_.settings`` has the one that was used.
    prefit : bool, default=False
        Whether ``estimator`` is fitted already. Give ``fit`` rows that it was not trained on.
    cv : int or splitter, default=5
        The folds. A number gives shuffled, stratified folds that keep an id's rows together.
    response_method : {'auto', 'predict_proba', 'decision_function', 'predict'}, default='auto'
        The method that gives the score. With "auto" it is the first that the estimator has.
    n_jobs : int, default=None
        The number of folds to train at once.
    group_cols, id_cols : str, int or list, default=None
        Columns of ``X`` that stand for ``sensitive_features`` and ``ids``. Any scorer then works.
        They are kept from the estimator, unless it was fitted with them.
    positive_label : value, default=None
        The class that is selected. Unset, it is the greater of the two.
    handle_invalid : {'error', 'null', 'keep'}, default='error'
        Unless it is "error", the thresholds are fitted without the rows that lack a group or an id.
        With "keep", ``predict`` gives a null or unseen group the group-blind threshold.
    false_positive_cost, false_negative_cost : float, default=1.0
        As in ``FairThresholds``, and so are the rest.
    min_tpr, min_selection_rate, max_selection_rate, min_impact_ratio : float, default=None
        Floors, and a budget.
    adverse : bool, default=None
        Whether being selected is bad for the person.
    randomize : bool, default=True
        Whether a coin may decide, where there are ids.
    confidence : float, default=None
        The chance with which the limits must hold on unseen rows.
    pool_below : int, default=0
        Groups with fewer rows are fitted as one.
    min_group_rows : int, default=11
        A group with fewer rows gets no rule of its own.
    seed : int, default=0
        The seed of the folds and of the coin.
    accept : str or list of str, default=None
        The codes of checks that you have looked at and accept.

    Attributes
    ----------
    estimator_ : classifier
        The classifier, trained on all the rows.
    model_ : local.Model
        The thresholds, which Spark can load. Its column ``score`` is the positive class's score.
    classes_ : numpy.ndarray
        The two labels.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn.linear_model import LogisticRegression
    >>> from spark_fairrank import datasets
    >>> from spark_fairrank.sklearn import FairClassifier
    >>> loans = datasets.lending()
    >>> X, y, group = loans[["score", "ltv", "dti"]], loans["repaid"], loans["group"]
    >>> fair = FairClassifier(LogisticRegression(max_iter=1000), constraint="equal_opportunity")
    >>> fair = fair.fit(X, y, sensitive_features=group)
    >>> selected = pd.Series(fair.predict(X, sensitive_features=group))
    >>> print(f"{selected[y == 1].groupby(group).mean().diff().abs().max():.2f}")
    0.01
    """

    # Without these it cannot work, so they need not be asked for.
    __metadata_request__fit: ClassVar = {"sensitive_features": True, "ids": True, "groups": False}
    __metadata_request__predict: ClassVar = {"sensitive_features": True, "ids": True}
    __metadata_request__score: ClassVar = {"sensitive_features": True, "ids": True}

    def __init__(
        self,
        estimator: Any,
        *,
        constraint: str = "equalized_odds",
        tolerance: float | None = None,
        prefit: bool = False,
        cv: Any = 5,
        response_method: str = "auto",
        n_jobs: int | None = None,
        group_cols: Columns = None,
        id_cols: Columns = None,
        positive_label: Any = None,
        handle_invalid: str = "error",
        false_positive_cost: float = 1.0,
        false_negative_cost: float = 1.0,
        min_tpr: float | None = None,
        min_selection_rate: float | None = None,
        max_selection_rate: float | None = None,
        min_impact_ratio: float | None = None,
        adverse: bool | None = None,
        randomize: bool = True,
        confidence: float | None = None,
        pool_below: int = 0,
        min_group_rows: int = 11,
        seed: int = 0,
        accept: str | Sequence[str] | None = None,
    ) -> None:
        self.estimator, self.prefit, self.cv, self.n_jobs = estimator, prefit, cv, n_jobs
        self.response_method, self.positive_label = response_method, positive_label
        self.group_cols, self.id_cols, self.handle_invalid = group_cols, id_cols, handle_invalid
        self.constraint, self.tolerance, self.confidence = constraint, tolerance, confidence
        self.false_positive_cost = false_positive_cost
        self.false_negative_cost = false_negative_cost
        self.min_tpr, self.min_impact_ratio, self.adverse = min_tpr, min_impact_ratio, adverse
        self.min_selection_rate, self.max_selection_rate = min_selection_rate, max_selection_rate
        self.pool_below, self.min_group_rows = pool_below, min_group_rows
        self.randomize, self.seed, self.accept = randomize, seed, accept

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        sensitive_features: Any = None,
        ids: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        **params: Any,
    ) -> Self:
        """Train the classifier, and fit the thresholds.

        Parameters
        ----------
        X : array or DataFrame
            The features.
        y : array
            The labels, of two classes.
        sensitive_features : array, Series or DataFrame, default=None
            Each row's group. Several columns make intersectional groups.
        ids : array, Series or DataFrame, default=None
            What identifies a row, for the coin. ``predict`` then needs ids too.
        sample_weight : array, default=None
            Row weights, for the thresholds and for a classifier that takes them.
        groups : array, default=None
            For ``cv``: the rows that must share a fold. These are not the sensitive groups.
        **params
            More arguments for the classifier's ``fit``.

        Returns
        -------
        FairClassifier
        """
        # A fit that fails must not leave the earlier thresholds beside a new classifier.
        for name in ("model_", "n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        [X], label_name, labels = indexable(X), getattr(y, "name", None), self._labels(y)
        given = self._inputs(X, len(labels), sensitive_features, ids)
        if given.groups is None:
            raise FairRankError(_NO_GROUPS)
        rows = pd.concat([given.groups, given.ids], axis=1)
        if rows.columns.has_duplicates:
            raise FairRankError(f"The groups and ids share a name: {list(rows)}. Rename one.")
        settings = self._settings(given, rows, label_name)
        rows[settings["label_col"]] = labels
        if sample_weight is not None:
            settings["weight_col"] = unused_name("weight", rows)
            rows[settings["weight_col"]] = weights = column_or_1d(sample_weight)
            params["sample_weight"] = weights
            if len(np.unique(labels[weights != 0])) < 2:
                raise FairRankError("sample_weight is zero for a whole class, and a fit needs two.")
        # Training may take hours, so a wrong setting is refused first.
        with self._in_own_words():
            METHODS["thresholds"].settings.from_mapping(settings)
        if self.prefit:
            check_is_fitted(self.estimator)
            self.estimator_ = self.estimator
            scores = self._scores(self._features(X))
        else:
            if groups is None and given.ids is not None and given.ids.duplicated().any():
                groups = given.ids.groupby(list(given.ids), dropna=False).ngroup()
            scores = self._train(self._features(X), labels, groups, params)
        rows[settings["score_col"]] = scores
        with self._in_own_words():
            self.model_ = local.fit_thresholds(rows, **with_tolerance(rows, settings))
        if len(shape := getattr(X, "shape", None) or np.shape(X[:1])) == 2:
            self.n_features_in_ = shape[1]
        if all(isinstance(name, str) for name in getattr(X, "columns", [0])):
            self.feature_names_in_ = np.array(X.columns, dtype=object)
        return self

    def predict(self, X: Any, *, sensitive_features: Any = None, ids: Any = None) -> np.ndarray:
        """Decide each row by its group's rule.

        Parameters
        ----------
        X : array or DataFrame
            The features.
        sensitive_features : array, Series or DataFrame, default=None
            Each row's group. A ``group_blind`` rule needs none.
        ids : array, Series or DataFrame, default=None
            Each row's id, if the fit had ids. The same id always gets the same coin.

        Returns
        -------
        numpy.ndarray
            The positive class for each row that is selected, and else the other.
        """
        check_is_fitted(self, "model_")
        [X] = indexable(X)
        scores = self._scores(self._features(X))
        given, settings = (
            self._inputs(X, len(scores), sensitive_features, ids),
            self.model_._fitted.settings,
        )
        parts = [pd.DataFrame({settings.score_col: scores})]
        if names := settings.group_cols_read:
            if given.groups is None:
                raise FairRankError(_NO_GROUPS)
            parts.append(under_names(given.groups, names, "sensitive_features", "group"))
        if names := settings.coin_cols:
            if given.ids is None:
                raise FairRankError(
                    "The fit had ids, so a coin that is keyed on them may decide. Pass ids here "
                    "too, or fit with randomize=False."
                )
            parts.append(under_names(given.ids, names, "ids", "id"))
        with self._in_own_words():
            decisions = self.model_.transform(pd.concat(parts, axis=1))[settings.output_cols[-1]]
        if undecided := decisions.isna().sum():
            raise FairRankError(
                f"Found {count_of(undecided)} with no usable group, id or score, and predict must "
                "decide each. With handle_invalid='keep', a group may be null or unseen."
            )
        return self.classes_[np.where(decisions == 1, self._positive, 1 - self._positive)]

    def score(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        sensitive_features: Any = None,
        ids: Any = None,
    ) -> float:
        """Return the share of rows that ``predict`` gets right.

        Parameters
        ----------
        X, y, sample_weight, sensitive_features, ids : array
            As in ``fit``.

        Returns
        -------
        float
        """
        decided = self.predict(X, sensitive_features=sensitive_features, ids=ids)
        return float(accuracy_score(y, decided, sample_weight=sample_weight))

    @contextmanager
    def _in_own_words(self) -> Iterator[None]:
        """Have an error name the settings as this class takes them."""
        try:
            yield
        except FairRankError as error:
            text = str(error).replace("allow randomize=True", "pass ids for a coin")
            text = text.replace("'null' for null outputs or ", "")
            names = {camel_case(name): name for name in self.get_params(deep=False)}
            error.args = (re.sub(r"\w+", lambda word: names.get(word[0], word[0]), text),)
            raise

    def _labels(self, y: Any) -> np.ndarray:
        labels = column_or_1d(y, warn=True)
        if (kind := type_of_target(labels, "y")) != "binary":
            unknown = "Unknown label type. " * (kind != "multiclass")
            raise FairRankError(
                f"{unknown}Only binary classification is supported. The type of the target is "
                f"{kind}. Set one class against the rest, as with y == 'approved'."
            )
        self.classes_ = classes = np.unique(labels)
        if len(classes) < 2:
            raise FairRankError("y holds only one class, or none, and a fit needs two.")
        wanted = classes[1] if self.positive_label is None else self.positive_label
        if wanted not in classes.tolist():
            found = listing(classes.tolist())
            raise FairRankError(f"positive_label={wanted!r} is not among the classes {found}.")
        self._positive = classes.tolist().index(wanted)
        return labels

    def _inputs(self, X: Any, rows: int, sensitive_features: Any, ids: Any) -> _Inputs:
        tables = []
        for argument, values, kind in (
            ("sensitive_features", sensitive_features, "group"),
            ("ids", ids, "id"),
        ):
            if places := places_in(X, getattr(self, f"{kind}_cols"), f"{kind}_cols"):
                if values is not None:
                    raise FairRankError(f"{argument} and {kind}_cols are both given. Keep one.")
                values = _safe_indexing(X, places, axis=1)
            tables.append(None if values is None else table_of(values, argument, kind, rows))
        return _Inputs(*tables)

    def _features(self, X: Any) -> Any:
        places = [at for n in ("group_cols", "id_cols") for at in places_in(X, getattr(self, n), n)]
        if places and (self.prefit or type(self.estimator).__name__ == "FrozenEstimator"):
            trained_on = getattr(self.estimator, "feature_names_in_", None)
            if trained_on is not None and hasattr(X, "columns"):
                places = [at for at in places if X.columns[at] not in trained_on]
            elif getattr(self.estimator, "n_features_in_", None) == X.shape[1]:
                places = []
        return without(X, places) if places else X

    def _settings(self, given: _Inputs, rows: pd.DataFrame, label_name: object) -> dict[str, Any]:
        """The model's columns keep the user's names, so that it runs on the user's own tables."""
        assert given.groups is not None
        settings = {n: v for n, v in self.get_params(deep=False).items() if n not in _OWN}
        positive = self.classes_.tolist()[self._positive]
        label = unused_name(label_name if isinstance(label_name, str) else "label", rows)
        return settings | {
            "label_col": label,
            "score_col": unused_name("score", [*rows, label]),
            "group_cols": list(given.groups),
            "id_cols": [] if given.ids is None else list(given.ids),
            "randomize": self.randomize and given.ids is not None,
            "positive_label": None if self.classes_.tolist() == [0, 1] and positive else positive,
        }

    def _train(self, X: Any, y: np.ndarray, groups: Any, params: dict[str, Any]) -> np.ndarray:
        """Train the classifier on all rows, and return each row's score from the other folds."""
        folds = self.cv
        if isinstance(folds, int | np.integer):
            kind = StratifiedKFold if groups is None else StratifiedGroupKFold
            folds = kind(folds, shuffle=True, random_state=(self.seed or 0) % 2**32)
        splits = list(check_cv(folds, y, classifier=True).split(X, y, groups))
        routed = params
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **params).estimator.fit
            taken = get_routing_for_object(self.estimator).consumes("fit", params)
            params = {name: params[name] for name in taken}
        elif "sample_weight" in params and not has_fit_parameter(self.estimator, "sample_weight"):
            del params["sample_weight"]
            warnings.warn(
                f"{type(self.estimator).__name__}.fit takes no sample_weight, so only the "
                "thresholds are weighted.",
                FairRankWarning,
                stacklevel=3,
            )
        self.estimator_ = clone(self.estimator).fit(X, y, **routed)
        found = cross_val_predict(
            self.estimator, X, y, cv=splits, n_jobs=self.n_jobs, params=params, method=self._method
        )
        return self._of_positive(found)

    @property
    def _method(self) -> str:
        asked = validate.one_of("auto", *_RESPONSES)("response_method", self.response_method)
        for name in _RESPONSES if asked == "auto" else [asked]:
            if hasattr(self.estimator_, name):
                return name
        raise FairRankError(f"{type(self.estimator_).__name__} has no method {name}.")

    def _scores(self, X: Any) -> np.ndarray:
        known = np.asarray(getattr(self.estimator_, "classes_", self.classes_)).tolist()
        if known != self.classes_.tolist():
            raise FairRankError(
                f"The estimator has the classes {listing(known)}, and y has "
                f"{listing(self.classes_.tolist())}. Code y as it was for the estimator."
            )
        return self._of_positive(getattr(self.estimator_, self._method)(X))

    def _of_positive(self, response: Any) -> np.ndarray:
        response = np.asarray(response)
        # A regressor's predictions are scores, and a classifier's are classes.
        is_class = hasattr(self.estimator_, "classes_") or response.dtype.kind not in "biuf"
        if self._method == "predict" and is_class:
            return (response == self.classes_[self._positive]).astype(float)
        if response.shape[1:] == (2,):
            return response[:, self._positive].astype(float)
        return column_or_1d(response).astype(float) * (1 if self._positive else -1)

    def get_metadata_routing(self) -> MetadataRouter:
        """Say which of ``fit``'s arguments go on to the classifier.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRouter
        """
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        if self.prefit:
            return router
        mapping = MethodMapping().add(caller="fit", callee="fit")
        return router.add(estimator=self.estimator, method_mapping=mapping)

    def __sklearn_clone__(self) -> Self:
        # A search would otherwise get copies of a fitted classifier that are not fitted.
        cloned = super().__sklearn_clone__()
        cloned.estimator = copy.deepcopy(self.estimator) if self.prefit else cloned.estimator
        return cloned

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import get_tags

        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags = copy.copy(get_tags(self.estimator).input_tags)
        return tags
