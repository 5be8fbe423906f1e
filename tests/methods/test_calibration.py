"""GroupCalibration, against true chances and against scikit-learn."""

import html
import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

import spark_fairrank
from spark_fairrank import FairRankError, GroupCalibration, local
from spark_fairrank.cli.main import main
from spark_fairrank.core import model_file
from spark_fairrank.dialects.spark.expressions import lookup_of
from spark_fairrank.methods.calibration.regression import designs_of, fit_each, terms_of
from tests import risks

pytestmark = pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")

KEYS = {"group_cols": ["group"]}
# Each turns a probability into another kind of score, with its direction.
SCALES = {
    "probability": (lambda p: p, "high"),
    "chance of the other label": (lambda p: 1 - p, "low"),
    "credit score": (lambda p: np.round(600 - 50 * logit(p)), "low"),
    "amount": (lambda p: np.exp(3 * logit(p)), "high"),
    "far too sure": (lambda p: expit(6 * logit(p)), "high"),
    "huge": (lambda p: -1e299 * (2 - p), "high"),
    "tiny": (lambda p: 1e-200 * p, "high"),
}


def patients(rows, *truths, seed=0, **more):
    return risks.patients(
        np.random.default_rng(seed), rows, truths or list(risks.TRUTHS)[:4], **more
    )


def fit(rows, **settings):
    return local.fit_calibration(rows, **KEYS | settings)


def chances(model, rows):
    return model.transform(rows)["fair_score"].to_numpy()


def on_scale(rows, scale):
    change, direction = SCALES[scale]
    return rows.assign(score=change(rows["score"])), {"score_direction": direction}


@pytest.mark.parametrize("scale", SCALES)
def test_it_finds_the_true_chances_on_any_scale_and_keeps_the_order(scale):
    (rows, settings), (unseen, _) = (on_scale(patients(20_000, seed=s), scale) for s in (0, 1))
    model = local.loads(fit(rows, **settings).to_json())
    found = unseen.assign(found=chances(model, unseen))
    assert (found["found"] - found["chance"]).abs().groupby(found["group"]).mean().max() < 0.008
    assert local.audit(unseen, model=model).gate(fail_above={"calibration_gap": 0.08}).passed
    sign = 1 if settings["score_direction"] == "high" else -1
    for _, own in found.groupby("group"):
        steps = sign * np.diff(own.drop_duplicates("score").sort_values("score")["found"])
        assert (steps >= 0).all() and np.mean(steps > 0) > 0.999
    largest = np.finfo(float).max
    far = np.sort([-largest, -1e300, -1e6, -1, 0, 5e-324, 0.5, 1, 2, 1e6, 1e300, largest])
    beyond = chances(model, pd.DataFrame({"score": far, "group": 0}))
    assert ((beyond > 0) & (beyond < 1)).all() and (sign * np.diff(beyond) >= 0).all()


def test_scores_beyond_the_fitted_range_keep_their_order():
    rows, settings = on_scale(patients(500), "credit score")
    beyond = pd.DataFrame({"score": [-5000, 0, 300, 1000, 1001, 9000], "group": 1})
    assert (np.diff(chances(fit(rows, **settings), beyond)) < 0).all()


def test_it_follows_a_step_and_levels_a_fall():
    rows = patients(100_000, "off in the middle", "calibrated")
    found = chances(fit(rows), rows)
    own = (rows["group"] == 0).to_numpy()
    # No rising curve has a lower loss on these rows than isotonic regression's.
    best = IsotonicRegression().fit_transform(rows["score"][own], rows["label"][own])
    assert log_loss(rows["label"][own], found[own]) - log_loss(rows["label"][own], best) < 0.0015
    assert found[own].sum() == pytest.approx(rows["label"][own].sum(), rel=0.002)


@pytest.mark.parametrize("shape", ["scales apart", "a sharp step", "a code for missing"])
def test_many_rows_are_followed_where_a_smooth_shared_curve_cannot(shape):
    def drawn(seed):
        rows = patients(10_000, *["calibrated"] * (20 if shape == "scales apart" else 2), seed=seed)
        if shape == "scales apart":
            return rows.assign(score=100 * rows["group"] + logit(rows["score"]))
        if shape == "a code for missing":
            missing = rows["id"] % 5 == 0
            return rows.assign(
                score=rows["score"].mask(missing, -999), label=rows["label"] * ~missing
            )
        chance = np.where(rows["score"] > 0.3, 0.98, 0.02)
        return rows.assign(label=np.random.default_rng(seed).random(len(rows)) < chance)

    rows, unseen = drawn(0), drawn(1)
    isotonic = np.hstack(
        [
            IsotonicRegression(y_min=1e-4, y_max=1 - 1e-4, out_of_bounds="clip")
            .fit(own["score"], own["label"])
            .predict(unseen["score"][unseen["group"] == name])
            for name, own in rows.groupby("group")
        ]
    )
    found = chances(fit(rows), unseen)
    # A step is a ramp between two knots, which costs 0.003 where it is from 2% to 98%.
    assert log_loss(unseen["label"], found) < log_loss(unseen["label"], isotonic) + 0.004


def test_small_groups_are_not_made_worse():
    rows, unseen = (patients(n, *["calibrated"] * 60, seed=n) for n in (25, 500))
    assert (rows.groupby("group")["label"].sum() < 4).any()
    assert np.abs(chances(fit(rows), unseen) - unseen["chance"]).mean() < 0.015


def test_a_group_with_one_label_or_none_borrows_the_common_curve():
    rows = patients(5000, "too sure", "too sure")
    few = [rows[:3].assign(group=2, label=0), rows[:30].assign(group=3, label=np.nan)]
    model = fit(pd.concat([rows, *few]), handle_invalid="keep")
    found = [chances(model, rows.assign(group=group)) for group in (2, 3, "new")]
    # Its own rate of 0 would be ten times as far off.
    assert np.abs(found[0] - rows["chance"]).mean() < rows["chance"].mean() / 10
    assert np.array_equal(found[1], found[2]) and np.abs(found[2] - rows["chance"]).mean() < 0.02
    assert found[2].sum() == pytest.approx(rows["label"].sum(), rel=0.002)
    with pytest.raises(FairRankError, match="fewer than two label values"):
        fit(rows.assign(label=1))


def test_unlabelled_rows_count_only_where_no_label_is_needed():
    rows, _ = on_scale(patients(2000, "calibrated", "too sure"), "amount")

    def without_labels(lost):
        kept = fit(rows.assign(label=rows["label"].mask(lost)), handle_invalid="null")
        return chances(kept, rows), chances(fit(rows[~lost]), rows)

    kept, dropped = without_labels(rows.index % 2000 == 0)
    assert np.abs(kept - dropped).mean() < 0.0005
    # Rejected applicants have no label, and the curve is carried on to their scores.
    rejected = rows["score"] < rows["score"].quantile(0.3)
    carried_on, cut_off = (
        np.abs(each - rows["chance"])[rejected].mean() for each in without_labels(rejected)
    )
    assert carried_on < cut_off


def test_weights_count_as_copies_and_undo_downsampling():
    rows = patients(20_000).assign(weight=lambda rows: 1 + rows["id"] % 2 * (1 + rows["label"]))
    copies = fit(rows.loc[rows.index.repeat(rows["weight"])])
    assert (
        np.abs(chances(fit(rows, weight_col="weight"), rows) - chances(copies, rows)).mean() < 0.004
    )
    rows = patients(100_000, centre=risks.RARE)
    sampled = fit(rows, sample_size=20_000)
    totals = rows.assign(found=chances(sampled, rows)).groupby("group")[["found", "chance"]].sum()
    assert sampled.summary["sampled_rows"] and np.allclose(
        totals["found"], totals["chance"], rtol=0.07
    )


@pytest.mark.parametrize("rows_per_knot", [1, 100, 10**6])
def test_the_last_bit_of_a_count_does_not_move_a_curve(rows_per_knot):
    # Processors and units of weight round differently, and must give the same curves.
    rng, position = np.random.default_rng(0), np.linspace(-2, 2, 60)
    chances = expit(position + np.sin(2 * position))
    rows = rng.poisson(rows_per_knot * np.array([1 - chances, chances])).astype(float)
    priors = [(spread, spread / 2, spread / 4) for spread in np.geomspace(1e-4, 4, 20)]
    designs, offsets = designs_of(terms_of(position), priors), np.zeros((1, len(position)))
    expected, _ = fit_each(offsets, designs, rows)
    for _ in range(20):
        rounded = rows * (1 + np.finfo(float).eps * rng.integers(-1, 2, rows.shape))
        assert fit_each(offsets, designs, rounded)[0] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    "scores",
    [
        [0.5] * 4,
        [0, 0, 1, 1],
        [1, 1, 0, 0],
        [-3, -3, -3, 7],
        [0, 5e-324, 1e-323, 1],
        [0] * 4,
        [9] * 4,
    ],
)
def test_few_distinct_scores(scores):
    rows = pd.DataFrame(
        {"score": scores * 50, "label": [0, 0, 1, 1] * 50, "group": [0] * 120 + [1] * 80}
    )
    model = local.loads(fit(rows, accept="reversed_score").to_json())
    best = IsotonicRegression().fit_transform(rows["score"].rank(), rows["label"])
    assert np.abs(chances(model, rows) - best).max() < 0.07
    assert (
        model.explain() and model.plot() and local.audit(rows, model=model, threshold=0.5).to_html()
    )


def test_the_summary_is_of_the_saved_maps():
    rows = patients(2000)
    model = fit(rows)
    adjusted = model.transform(rows)
    for stage, score in (("before", "score"), ("after", "fair_score")):
        assert model.summary[stage] == pytest.approx(
            {
                "calibration_gap": max(
                    risks.counted(own, score)[0] for _, own in adjusted.groupby("group")
                ),
                "log_loss": log_loss(rows["label"], adjusted[score]),
                "auc": roc_auc_score(rows["label"], adjusted[score]),
            }
        )
    assert "On the fitting rows:" in model.to_text()
    assert "one for all" in fit(on_scale(rows, "amount")[0]).to_text()
    assert not lookup_of(model._fitted).strides, "the knots are off the grid"


@pytest.mark.parametrize("scale", ["probability", "credit score"])
@pytest.mark.parametrize(
    "audited",
    [{"threshold": 0.3}, {"query_cols": ["query"], "top_k": 2}, {"decision_col": "earlier"}],
)
def test_an_audit_with_the_model_is_the_audit_of_its_output(scale, audited):
    rows, settings = on_scale(patients(1000), scale)
    rows = rows.assign(query=rows["id"] % 500, at=rows["id"] % 500 % 3, earlier=rows["id"] % 2)
    for segments in ([], ["at"]):
        model = fit(rows[rows["at"] < 2], segment_cols=segments, handle_invalid="keep", **settings)
        result = local.audit(rows, model=model, **audited)
        output = local.audit(model.transform(rows), score_col="fair_score", **KEYS, **audited)
        for name, figure in output.figures.items():
            assert result.figures[name] == pytest.approx(figure, abs=1e-4), name
        assert np.allclose(result.to_pandas()["mean_score"].mean(), 0.33, atol=0.03)
        before = result.to_dict()["before"]["figures"]
        plain = local.audit(rows, **KEYS, **settings, **audited).figures
        assert before["xauc_gap"]["value"] == pytest.approx(plain["xauc_gap"]["value"])
        assert before["calibration_gap"] == pytest.approx(plain["calibration_gap"])
        assert "GroupCalibration model" in result.to_html()


def test_before_the_model_a_threshold_applies_to_the_common_curve():
    rows, settings = on_scale(patients(1000), "credit score")
    model = fit(rows, handle_invalid="keep", **settings)
    result = local.audit(rows, model=model, threshold=0.3)
    document, common = result.to_dict(), chances(model, rows.assign(group="new"))
    assert document["before"]["figures"]["selection_rate"]["value"] == pytest.approx(
        np.mean(common >= 0.3)
    )
    gains = pd.Series(chances(model, rows) > common).groupby(rows["group"]).mean()
    assert [group["gain"] for group in document["model"]["groups"]] == pytest.approx(list(gains))
    page = html.unescape(result.to_html())
    assert "selecting chances of 0.3 or more" in page and "The xAUC gap goes from" in page
    assert "the threshold applies to the curve common" in page and "frontier" not in page
    with pytest.raises(FairRankError, match="threshold=650 applies to the model's output"):
        local.audit(rows, model=model, threshold=650)


def test_it_explains_itself():
    rows, settings = on_scale(patients(1000), "credit score")
    model = fit(rows, handle_invalid="keep", **settings)
    chance = model.transform_row({"score": 640, "group": 1})["fair_score"]
    assert f"becomes {chance!r}: it lies between the knots" in model.explain(640, 1)
    assert "has the chance of the outermost knot" in model.explain(1e9, 1)
    assert "any other group: scores become chances along" in model.explain()


def test_settings_that_mean_nothing_are_refused(tmp_path, capsys):
    for name, value in (("tolerance", 0.01), ("confidence", 0.95), ("query_cols", ["id"])):
        with pytest.raises(FairRankError, match=f"no setting '{name}'"):
            fit(patients(50), **{name: value})
    with pytest.raises(TypeError, match="tolerance"):
        GroupCalibration(tolerance=0.01)
    assert not {"tolerance", "confidence"} & set(fit(patients(50)).settings)
    flags = ["--method", "calibration", "--group-cols", "group", "--tolerance", "0.1"]
    assert main(["fit", "--input", str(tmp_path), "--model", str(tmp_path / "m"), *flags]) == 2
    assert "--tolerance has no meaning for --method calibration" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda chances: chances[::-1], "out of order"),
        (lambda chances: [*chances[:-1], 1.5], "not between 0 and 1"),
        (lambda chances: chances[1:], "as many fair_scores"),
    ],
)
def test_a_file_with_an_impossible_map_is_refused(change, cause):
    document = json.loads(fit(patients(50)).to_json())
    del document["checksum"]
    document["fallback"]["fair_scores"] = change(document["fallback"]["fair_scores"])
    with pytest.raises(FairRankError, match=cause):
        local.loads(json.dumps(document | {"checksum": model_file._checksum(document)}))


def test_spark_fits_on_every_row_and_audits_inside_queries(spark, monkeypatch):
    monkeypatch.setattr("spark_fairrank.spark.histogram.EXACT_ROWS", 0)
    rows = patients(3000).eval("score = 1 - score").eval("query = id % 1000")
    frame, low = spark.createDataFrame(rows), {"scoreDirection": "low"}
    model = GroupCalibration(groupCols=["group"], sampleSize=0, **low).fit(frame)
    found = local.loads(model.to_json())
    assert model.summary["binned"]
    assert (
        np.abs(chances(found, rows) - chances(fit(rows, score_direction="low"), rows)).mean()
        < 0.001
    )
    on_spark = spark_fairrank.audit(frame, model=model, queryCols=["query"])
    assert on_spark.auc == pytest.approx(local.audit(rows, model=found, query_cols=["query"]).auc)


@pytest.mark.parametrize("name", ["german", "compas"])
def test_it_is_as_good_as_a_sigmoid_for_each_group_on_public_data(dataset, name):
    rows, excess = dataset(name), []
    rows["odds"] = logit(rows["score"]) + np.log(2) * (rows["group"] == rows["group"][0])
    rows["score"] = expit(rows["odds"])
    for seed in range(10):
        fitting = rows.sample(frac=0.7, random_state=seed)
        unseen = rows.drop(fitting.index).assign(sigmoid=0.0)
        for group, own in fitting.groupby("group"):
            chosen, line = unseen["group"] == group, LogisticRegression(C=1e6)
            line.fit(own[["odds"]], own["label"])
            unseen.loc[chosen, "sigmoid"] = line.predict_proba(unseen[chosen][["odds"]])[:, 1]
        ours, theirs = chances(fit(fitting), unseen), unseen["sigmoid"]
        excess.append(log_loss(unseen["label"], ours) - log_loss(unseen["label"], theirs))
    assert np.mean(excess) <= 0.003
