"""FairClassifier inside scikit-learn's own tools and checks, and its model on Spark."""

import doctest
import inspect
import pickle
import re

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from spark_fairrank import FairRankError, FairRankWarning, local
from spark_fairrank.methods.thresholds.settings import ThresholdSettings
from spark_fairrank.sklearn import FairClassifier


def people(rows, seed):
    """Group B's features understate its merit, and are noisier."""
    rng = np.random.default_rng(seed)
    in_b, label = rng.random(rows) < 0.4, rng.random(rows) < 0.45
    noise = rng.normal(size=(rows, 2)) * np.where(in_b, 1.1, 1)[:, None]
    frame = pd.DataFrame(noise + (label - 0.6 * in_b)[:, None], columns=["x1", "x2"])
    frame = frame.assign(race=np.where(in_b, "B", "A"), repaid=label * 1)
    return frame.assign(person=np.arange(rows) + seed * 10**6).set_axis(rng.permutation(rows))


OLD, NEW = people(6000, 0), people(40_000, 1)
FEATURES = ["x1", "x2"]
X, Y, RACE = OLD[FEATURES], OLD["repaid"], OLD["race"]


def fair(**settings):
    return FairClassifier(LogisticRegression(), **{"constraint": "equal_opportunity"} | settings)


def gap(decisions, label=1):
    rows = NEW.assign(d=decisions).query("repaid == @label")
    return np.ptp(rows.groupby("race")["d"].mean().to_numpy())


def decide(model, **more):
    return model.predict(NEW[FEATURES], sensitive_features=NEW["race"], **more)


@pytest.mark.parametrize(
    "estimator",
    [LogisticRegression(), LinearSVC(dual=False), KNeighborsClassifier(60), LinearRegression()],
)
@pytest.mark.parametrize("constraint", ["equal_opportunity", "equalized_odds"])
def test_plain_thresholds_close_the_gap_on_new_rows_and_stay_accurate(estimator, constraint):
    plain = clone(estimator).fit(X, Y).predict(NEW[FEATURES]) > 0.5
    model = FairClassifier(estimator, constraint=constraint).fit(X, Y, sensitive_features=RACE)
    assert gap(plain) > 0.25 and gap(decide(model)) < 0.07
    assert np.mean(decide(model) == NEW["repaid"]) > np.mean(plain == NEW["repaid"]) - 0.01
    assert not model.model_.settings["randomize"] and model.model_.settings["tolerance"] <= 0.05


def test_the_thresholds_are_not_fitted_on_scores_that_were_learnt_by_heart():
    forest = RandomForestClassifier(40, random_state=0)
    model = FairClassifier(forest, constraint="equal_opportunity")
    assert gap(decide(model.fit(X, Y, sensitive_features=RACE))) < 0.07
    # Copies of one person in other folds would be learnt by heart too.
    thrice = pd.concat([OLD] * 3)
    given = {"sensitive_features": thrice["race"], "ids": thrice["person"]}
    model.fit(thrice[FEATURES], thrice["repaid"], **given)
    assert gap(decide(model, ids=NEW["person"])) < 0.07


def test_a_fitted_classifier_gets_the_thresholds_of_its_scores_and_survives_a_clone():
    trained = LogisticRegression().fit(NEW[FEATURES], NEW["repaid"])
    model = clone(FairClassifier(trained, prefit=True, min_tpr=0.85))
    model.fit(X, Y, sensitive_features=RACE, ids=OLD["person"])
    settings = {"label_col": "repaid", "group_cols": "race", "id_cols": "person", "min_tpr": 0.85}
    scored = OLD.assign(score=trained.predict_proba(X)[:, 1])
    assert model.model_.to_json() == local.fit_thresholds(scored, **settings).to_json()
    by_columns = FairClassifier(trained, prefit=True, min_tpr=0.85, group_cols="race", id_cols=-1)
    table = OLD[[*FEATURES, "race", "person"]]
    assert by_columns.fit(table, Y).model_.to_json() == model.model_.to_json()


@pytest.mark.parametrize("with_ids", [False, True])
def test_spark_makes_the_same_decisions(spark, tmp_path, with_ids):
    from spark_fairrank import load

    ids = [{"ids": own["person"]} if with_ids else {} for own in (OLD, NEW)]
    model = fair(constraint="equalized_odds").fit(X, Y, sensitive_features=RACE, **ids[0])
    model.model_.to_json(tmp_path / "model.json")
    scored = NEW.assign(score=model.estimator_.predict_proba(NEW[FEATURES])[:, 1])
    rows = load(str(tmp_path / "model.json")).transform(spark.createDataFrame(scored))
    found = rows.toPandas().sort_values("person")
    assert found["fair_decision"].tolist() == decide(model, **ids[1]).tolist()
    assert found["fair_probability"].between(0, 1, inclusive="neither").any() == with_ids


def test_any_form_of_input_gives_the_same_decisions():
    expected = decide(fair().fit(X, Y, sensitive_features=RACE))
    for race in (RACE.tolist(), RACE.to_numpy()[:, None], OLD[["race"]], RACE.astype("category")):
        assert np.array_equal(decide(fair().fit(X, Y, sensitive_features=race)), expected)
    model = fair().fit(sparse.csr_matrix(X), Y.tolist(), sensitive_features=RACE)
    found = model.predict(sparse.csr_matrix(NEW[FEATURES]), sensitive_features=NEW["race"])
    assert np.mean(found != expected) < 0.002
    words = np.array(["unpaid", "repaid"])
    for method in ("predict_proba", "decision_function"):
        model = fair(positive_label="repaid", response_method=method)
        found = decide(model.fit(X, words[Y], sensitive_features=RACE))
        assert np.mean(found != words[expected]) < 0.01
    two = OLD.assign(odd=OLD["person"] % 2)[["race", "odd"]]
    stored = pickle.dumps(fair().fit(X, Y, sensitive_features=two), protocol=0)
    modules = set(re.findall(rb"c(spark_fairrank[\w.]*)\n", stored))
    assert modules == {b"spark_fairrank.sklearn", b"spark_fairrank.local"}
    model = pickle.loads(stored)
    both = (model.predict(X, sensitive_features=own) for own in (two[["odd", "race"]], two.values))
    assert np.array_equal(*both) and len(model.model_.summary["after"]["groups"]) == 4


def test_a_frozen_classifier_keeps_a_group_column_that_it_was_trained_with():
    from sklearn.frozen import FrozenEstimator

    old, new = (own[FEATURES].assign(in_b=own["race"] == "B") for own in (OLD, NEW))
    trained = LogisticRegression().fit(new, NEW["repaid"])
    frozen = FairClassifier(FrozenEstimator(trained), group_cols=np.int64(2)).fit(old, Y)
    prefit = FairClassifier(trained, prefit=True, group_cols=old.columns[2:]).fit(old, Y)
    assert np.array_equal(frozen.predict(new), prefit.predict(new))


def test_weights_reach_the_classifier_and_the_thresholds():
    weight = np.where(Y == 1, 4.0, 1.0)
    model = fair().fit(X, Y, sensitive_features=RACE, sample_weight=weight)
    assert model.estimator_.coef_ == pytest.approx(LogisticRegression().fit(X, Y, weight).coef_)
    assert model.model_.summary["after"]["groups"]["B"]["tpr"] > 0.9
    with pytest.warns(FairRankWarning, match="only the thresholds are weighted"):
        model.set_params(estimator=KNeighborsClassifier(60))
        model.fit(X, Y, sensitive_features=RACE, sample_weight=weight)


def test_a_pipeline_and_any_scorer_work_without_routing():
    pipeline = make_pipeline(StandardScaler(), fair())
    pipeline.fit(X, Y, fairclassifier__sensitive_features=RACE)
    assert gap(decide(pipeline)) < 0.07
    table, grid = OLD[["race", *FEATURES]], {"min_tpr": [None, 0.95], "estimator__C": [0.1, 1]}
    search = GridSearchCV(
        fair(group_cols="race", cv=3), grid, scoring="recall", error_score="raise"
    )
    assert search.fit(table, Y).best_params_["min_tpr"] == 0.95
    assert gap(search.predict(NEW[table.columns])) < 0.05


def test_routing_carries_groups_ids_and_weights_through_a_search():
    given = {"sensitive_features": RACE, "ids": OLD["person"]}
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), fair(cv=3))
        grid = {"fairclassifier__min_tpr": [0.99, None]}
        search = GridSearchCV(pipeline, grid, cv=GroupKFold(3), error_score="raise")
        if sklearn.__version__.startswith(("1.5.", "1.6.", "1.7.")):
            # These route nothing to a Pipeline's score, so the message's remedy must work.
            with pytest.raises(FairRankError, match="Pipeline must also be inside"):
                search.fit(X, Y, groups=OLD["person"] % 9, **given)
            inside = fair(cv=3).set_params(
                estimator=make_pipeline(StandardScaler(), LogisticRegression())
            )
            search.set_params(estimator=inside, param_grid={"min_tpr": [0.99, None]})
        search.fit(X, Y, groups=OLD["person"] % 9, **given)
        assert list(search.best_params_.values()) == [None]
        assert gap(decide(search.best_estimator_, ids=NEW["person"])) < 0.05
        inner = LogisticRegression().set_fit_request(sample_weight=True)
        model = FairClassifier(inner, cv=3).set_score_request(sample_weight=True)
        model.set_fit_request(sample_weight=True)
        params = given | {"sample_weight": np.where(Y == 1, 4.0, 1.0)}
        found = cross_validate(
            model, X, Y, params=params, return_estimator=True, error_score="raise"
        )
    assert found["test_score"].min() > 0.78
    assert found["estimator"][0].estimator_.intercept_ > 0.5


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: fair().fit(X, Y), "Pass sensitive_features"),
        (lambda: fair().fit(X, Y, sensitive_features="race"), "give group_cols"),
        (lambda: fair().fit(X, Y, sensitive_features=RACE[:9]), "has 9 rows, and X has 6,000"),
        (lambda: fair(group_cols="rase").fit(OLD, Y), "Did you mean 'race'"),
        (lambda: fair().fit(X, OLD["person"] % 3, sensitive_features=RACE), "Only binary"),
        (lambda: fair(positive_label="yes").fit(X, Y, sensitive_features=RACE), "not among"),
        (
            lambda: fair(constraint="true_positive_rate_parity").fit(X, Y, sensitive_features=RACE),
            "Did you mean 'equal_opportunity'",
        ),
        (lambda: decide(fair().fit(X, Y, sensitive_features=RACE, ids=X.index)), "Pass ids here"),
        (lambda: decide(fair().fit(X, Y, sensitive_features=RACE.str.lower())), "not seen at fit"),
        (lambda: decide(fair().fit(X, Y, sensitive_features=RACE.rename("sex"))), "now has"),
        (lambda: fair(min_tpr=2).fit(X, Y, sensitive_features=RACE), "min_tpr must be"),
        (
            lambda: fair(response_method="predict").fit(X, Y, sensitive_features=RACE),
            "pass ids",
        ),
    ],
)
def test_a_mistake_gets_its_remedy(call, message):
    with pytest.raises(FairRankError, match=message):
        call()


def test_a_group_blind_rule_needs_no_groups_and_keep_takes_unseen_ones():
    blind = fair(constraint="group_blind").fit(X, Y, sensitive_features=RACE)
    lenient = fair(handle_invalid="keep").fit(X, Y, sensitive_features=RACE)
    assert np.array_equal(blind.predict(X), lenient.predict(X, sensitive_features=["C"] * len(X)))


def test_the_example_in_its_docstring_runs():
    example = doctest.DocTestParser().get_doctest(FairClassifier.__doc__, {}, "", None, 0)
    assert example.examples and not doctest.DocTestRunner().run(example).failed


def test_its_defaults_are_those_of_the_fit():
    own = inspect.signature(FairClassifier).parameters
    for declared in ThresholdSettings.offered():
        if declared.name in own:
            assert (own[declared.name].default or None) == (declared.default or None)


class WithGroups(FairClassifier):
    """The checks pass no groups. These are of the rows' places at fit, and all alike later."""

    def fit(self, X, y, sample_weight=None):
        labels = np.ravel(np.asarray(y)) if y is not None else []
        halves = (
            pd.Series(labels).groupby(labels, dropna=False).cumcount() % 2 if len(labels) else []
        )
        return super().fit(X, y, sensitive_features=halves, sample_weight=sample_weight)

    def predict(self, X, **ignored):
        rows = X.shape[0] if hasattr(X, "shape") else len(np.asarray(X))
        return super().predict(X, sensitive_features=np.zeros(rows, dtype=int))


CHECKED = WithGroups(
    LogisticRegression(),
    tolerance=1,
    cv=2,
    min_group_rows=0,
    accept=["trivial_rule", "reversed_score", "constant_score"],
)


@pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")
@parametrize_with_checks([CHECKED])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)
