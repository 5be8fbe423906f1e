"""A rival at its own threshold: each group's changes, the gate on them, ties and headlines."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, norm

from spark_fairrank import FairRankError, local
from tests.disparities import twins
from tests.disparities.twins import PROBABILITIES, assert_alike, codes

pytestmark = [
    pytest.mark.filterwarnings("error::RuntimeWarning"),
    pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning"),
]

BELOW = {"ratio_change": -0.02, "tpr_change": -0.02, "selection_rate_change": -0.02}
ABOVE = {"fpr_change": 0.02, "loss_change": 0.005}
SHIFTS = np.array([0, -0.4, -0.1])


def versions(rng, rows, moves=(0, 0, 0), shifts=SHIFTS, copies=1):
    """Two scores with one signal and their own noise. The second moves each group."""
    person = np.arange(rows) // copies
    group = rng.choice(3, rows, p=[0.5, 0.3, 0.2])[person]
    label = (rng.random(rows) < 0.5)[person]
    signal = 1.5 * label + np.take(shifts, group) + np.sqrt(0.99) * rng.normal(size=rows)[person]
    v1, v2 = (signal + 0.1 * rng.normal(size=rows)[person] for _ in range(2))
    columns = {"group": np.array(list("ABC"))[group], "label": label, "v1": v1}
    columns |= {"person": person + rng.integers(10**9), "w": rng.lognormal(0, 0.5, rows)}
    return pd.DataFrame(columns | {"v2": v2 + np.take(moves, group)})


def true_changes(moves):
    def rates(shifts):
        tpr, fpr = norm.sf(0.75 - 1.5 - shifts), norm.sf(0.75 - shifts)
        selected = (tpr + fpr) / 2
        return np.array([selected, selected / selected[0], tpr, fpr])

    names = ("selection_rate_change", "ratio_change", "tpr_change", "fpr_change")
    return dict(zip(names, rates(SHIFTS + moves) - rates(SHIFTS), strict=True))


def compare(frame, **settings):
    defaults = {"score_cols": ["v1", "v2"], "thresholds": [0.75, 0.75], "group_cols": "group"}
    return local.alternatives(frame, **defaults | {"reference_group": "A"} | settings)


def drawn(rows=200_000, moves=(0, 0, 0), **more):
    return versions(np.random.default_rng(0), rows, moves, **more)


@pytest.mark.parametrize("adverse, sign", [(None, 1), (True, -1)])
def test_each_groups_changes_are_those_of_plain_counting(adverse, sign):
    frame = drawn(5000, (0.1, 0, -0.2))
    frame["group"] = frame["group"].mask(frame.index < 300)
    was, now, w = frame["v1"] >= 0.75, frame["v2"] >= 0.6, frame["w"]

    def rate(chosen, among=True):
        return (w * chosen * among).groupby(frame["group"]).sum() / (w * among).groupby(
            frame["group"]
        ).sum()

    before, after = (~own if adverse else own for own in (was, now))
    expected = {
        "selection_rate": rate(now),
        "selection_rate_change": rate(now) - rate(was),
        "ratio_change": rate(after) / rate(after)["A"] - rate(before) / rate(before)["A"],
        "tpr_change": rate(now, frame["label"]) - rate(was, frame["label"]),
        "fpr_change": rate(now, ~frame["label"]) - rate(was, ~frame["label"]),
        "gained": (w * (after & ~before)).groupby(frame["group"]).sum(),
        "lost": (w * (before & ~after)).groupby(frame["group"]).sum(),
    }
    result = compare(
        frame.assign(v1=sign * frame["v1"], v2=sign * frame["v2"]),
        thresholds=[sign * 0.75, sign * 0.6],
        score_direction="high" if sign > 0 else "low",
        adverse=adverse,
        weight_col="w",
    )
    found = result.to_pandas(by_group=True).query("score_col == 'v2'")
    assert found[list(expected)].to_numpy() == pytest.approx(pd.DataFrame(expected).to_numpy())
    whole = result.to_pandas().iloc[1]
    assert [whole["threshold"], whole["selection_rate"], whole["gained"]] == pytest.approx(
        [sign * 0.6, np.average(now, weights=w), w @ (after & ~before)]
    )


def test_with_probabilities_a_tpr_is_a_ratio_of_two_regressions():
    frame = twins.loans(20_000)
    settings = {"score_cols": ["s0", "s2"], "thresholds": frame[["s0", "s2"]].median().tolist()}
    result = local.alternatives(frame, group_probability_cols=PROBABILITIES, **settings)
    was, now = (frame[n] >= cut for n, cut in zip(*settings.values(), strict=True))
    outcomes = np.column_stack([(now * 1 - was) * frame["label"], frame["label"]]).astype(float)
    means = np.linalg.lstsq(frame[[*PROBABILITIES.values()]], outcomes, rcond=None)[0]
    found = result.to_pandas(by_group=True).query("score_col == 's2'")["tpr_change"]
    assert found.tolist() == pytest.approx(means[:, 0] / means[:, 1])
    assert result.gate(fail_below={"tpr_change": -0.9}, min_group_share=0.25).passed


def test_a_float32_score_meets_its_threshold():
    frame = drawn(2000).round(1)
    narrow = frame.astype({"v1": "float32", "v2": "float32"})
    found, expected = (compare(own, thresholds=[0.7, 0.9]).to_pandas() for own in (narrow, frame))
    assert found["selection_rate"].tolist() == expected["selection_rate"].tolist()


def test_a_fair_rival_passes_and_a_worse_one_fails_by_name():
    assert compare(drawn()).gate(ABOVE, BELOW).passed
    frame = drawn().assign(v3=drawn(moves=(0, 0, -0.2))["v2"])
    result = compare(frame, score_cols=["v1", "v2", "v3"], thresholds=[0.75] * 3)
    gate = result.gate(fail_below={"ratio_change": -0.02})
    [limit] = json.loads(result.to_json(gate=gate))["gate"]["limits"]
    assert (limit["verdict"], limit["group"], limit["score_col"]) == ("fail", "C", "v3")
    assert limit["value"] == result.to_pandas(by_group=True)["ratio_change"].min()
    assert f"under 'v3', the ratio of 'C' changes by {limit['value']:+.4f}" in str(gate)
    assert "The gate fails: the change in ratio is -0." in result.to_html(gate=gate)
    with pytest.raises(FairRankError, match="judged another search"):
        compare(drawn(1000)).to_json(gate=gate)


def test_an_improvement_passes():
    assert compare(drawn(moves=(0, 0.4, 0.1))).gate(fail_below=BELOW).passed
    # A group that was ahead of the reference comes nearer to it, and then falls behind it.
    ahead = {"shifts": np.array([0, -0.4, 0.5]), "rows": 200_000}
    limit = {"ratio_change": -0.02}
    assert compare(drawn(moves=(0, 0, -0.3), **ahead)).gate(fail_below=limit).passed
    assert compare(drawn(moves=(0, 0, -0.7), **ahead)).gate(fail_below=limit).verdict == "fail"


@pytest.mark.parametrize(
    "frame, settings, code",
    [
        (drawn(moves=(0, 1.2, 0), shifts=np.zeros(3)), {"adverse": False}, "reference_falls"),
        (drawn(moves=(0, 0.15, 0), shifts=-SHIFTS), {"adverse": False}, "reference_falls"),
        (drawn(moves=(0, 0, 0.35)), {}, "adverse_unset"),
        (drawn(), {"thresholds": [0.75, -300], "adverse": False}, "same_decision"),
        (drawn().assign(label=lambda own: ~own["label"]), {}, "reversed_score"),
        (
            drawn().assign(v2=lambda own: own["v2"].mask((own["group"] == "B") & (own["w"] < 0.7))),
            {"handle_invalid": "null"},
            "invalid_rows_uneven",
        ),
        (
            drawn().assign(person=lambda own: own["person"].mask(own["w"] < 0.45)),
            {"handle_invalid": "null", "cluster_cols": "person"},
            "worst_case",
        ),
        (
            drawn().assign(
                group=lambda own: own["group"].mask(own.index < 6000),
                v2=lambda own: own["v2"] - 2 * (own.index < 6000),
            ),
            {},
            "unknown_rows_differ",
        ),
    ],
)
def test_what_only_looks_no_worse_does_not_pass(frame, settings, code):
    result, limit = compare(frame, **settings), {"ratio_change": -0.02}
    gate = result.gate(fail_below=limit)
    doubts = [own["code"] for own in gate.notices if own["level"] == "doubt"]
    assert gate.verdict == "too little data" and code in doubts
    assert result.gate(fail_below=limit, accept=doubts).passed


def moving(**rates):
    """Each group has 20,000 rows, and these selection rates under the two scores."""
    place = (np.arange(20_000) + 0.5) / 20_000
    parts = ({"group": g, "v1": was - place, "v2": now - place} for g, (was, now) in rates.items())
    return compare(pd.concat(map(pd.DataFrame, parts)), thresholds=[0, 0], label_col=None)


@pytest.mark.parametrize(
    "rates, verdict, fairer",
    [
        ({"A": (0.2, 0.2), "B": (0.1, 0.1), "C": (0.21, 0.4)}, "too little data", False),
        ({"A": (0.1, 0.082), "B": (0.1, 0.1)}, "too little data", False),
        ({"A": (0.28, 0.245), "B": (0.3, 0.3)}, "too little data", False),
        ({"A": (0.6, 0.58), "B": (0.4, 0.45), "C": (0.59, 0.59)}, "pass", True),
        ({"A": (0.5, 0.5), "B": (0.45, 0.52)}, "pass", True),
        ({"A": (0.5, 0.5), "B": (0.507, 0.495)}, "too little data", False),
    ],
)
def test_a_rise_counts_only_if_it_narrows_the_gap(rates, verdict, fairer):
    result = moving(**rates)
    assert result.gate(fail_below={"ratio_change": -0.02}).verdict == verdict
    assert result.to_pandas()["fairer"][1] == fairer


def test_a_fall_that_is_not_counted_is_not_called_the_change():
    result = moving(A=(0.5, 0.5), B=(0.7, 0.55))
    page = result.to_html(gate=result.gate(fail_below={"ratio_change": -0.02}))
    assert "The gate passes" in page and "counting only a fall below 1, the ratio of “B”" in page


def test_changes_whose_rows_often_lack_labels_are_unknown():
    frame = drawn(moves=(0, 0, -0.6))
    changed = (frame["v1"] >= 0.75) != (frame["v2"] >= 0.75)
    frame["label"] = frame["label"].mask(changed & (frame["w"] < 0.7))
    result = compare(frame, handle_invalid="null")
    assert result.gate(fail_below={"tpr_change": -0.5}).verdict == "too little data"


def test_a_lender_can_gate_the_ratios_and_not_what_needs_the_outcomes_of_the_declined():
    frame = drawn()
    frame["label"] = frame["label"].where(frame["v1"] >= 0.75)
    result = compare(frame, handle_invalid="null")
    assert result.gate(fail_below={"ratio_change": -0.02}).passed
    for name in ABOVE:
        gate = result.gate({name: 0.5})
        assert gate.verdict == "too little data" and "changed_rows_unlabelled" in str(gate)


def test_small_and_hidden_groups_are_judged_and_not_shown():
    frame = drawn()
    frame.loc[frame.index[frame["v1"] > 1][:5], ["group", "v2"]] = "tiny", -9
    result, limit = compare(frame), {"selection_rate_change": -0.02}
    gate = result.gate(fail_below=limit)
    assert not gate.passed and "withheld" in str(gate) and "-1.0" not in result.to_json(gate=gate)
    assert gate.verdict == compare(frame, min_group_rows=0).gate(fail_below=limit).verdict
    frame = drawn()
    frame.loc[:59, "group"] = "few"
    assert compare(frame).gate(fail_below=limit).verdict == "too little data"
    assert compare(frame).gate(fail_below=limit, min_group_share=0.02).passed
    frame.loc[:59, "v2"] -= 1
    assert not compare(frame).gate(fail_below=limit, min_group_share=0.02).passed


@pytest.mark.parametrize(
    "settings, limits, message",
    [
        ({"thresholds": [0.5]}, {}, "one number for each of the 2 scoreCols"),
        ({"selection_rates": 0.5}, {}, "both set"),
        ({}, {}, "no limit"),
        ({}, {"fail_below": {"tpr_change": 0.02}}, r"in fail_below, as -0\.02"),
        ({}, {"fail_above": {"ratio_change": 0.02}}, "would fail an improvement"),
        ({"adverse": True}, {"fail_below": {"selection_rate_change": -0.1}}, "in fail_above"),
        ({}, {"fail_above": {"fpr_change": 2}}, "would pass nearly anything"),
        ({}, {"fail_above": {"tpr_gap": 0.1}}, "not offered here. Choose from"),
        ({"label_col": None}, {"fail_above": {"loss_change": 0.1}}, "needs labels"),
    ],
)
def test_senseless_settings_and_limits_are_refused(settings, limits, message):
    with pytest.raises(FairRankError, match=message):
        compare(drawn(500), **settings).gate(**limits)


def test_no_output_says_fairer_alone_while_another_group_falls():
    frame = drawn(moves=(0, 0.25, -0.3), shifts=np.array([0, -0.7, 0]))
    result = compare(frame, thresholds=None)
    row, page = result.to_pandas().iloc[1], result.to_html()
    assert row["fairer"] and row["falling_groups"] == "C" and "yes, but 'C' falls" in str(result)
    [headline] = re.findall('<h2 class="headline">(.*?)</h2>', page)
    assert re.search(
        r"is fairer .* But “v2” lowers the ratio of “C” from [01]\.\d\d to 0\.8", headline
    )
    assert "another_group_falls" in codes(result)
    assert "“v2” selects 6" in compare(drawn(), thresholds=[0.75, 0.2]).to_html()


def test_ties_give_the_figures_at_the_threshold_too():
    frame = drawn(100_000).assign(v2=lambda own: np.floor(own["v2"]), v3=lambda own: own["v1"])
    result = compare(frame, score_cols=["v1", "v2", "v3"], thresholds=None, selection_rates=0.42)
    table, cut = result.to_pandas().set_index("score_col"), 0
    audit = local.audit(
        frame, score_col="v2", threshold=cut, group_cols="group", reference_group="A"
    )
    assert table.loc["v2", ["threshold", "selection_rate"]].tolist() == [cut, 0.42]
    for name in ("selection_rate", "reference_ratio"):
        found = table[f"{name}_at_threshold"]
        assert found["v2"] == pytest.approx(audit.figures[name]["value"])
        assert found["v3"] == table.loc["v3", name]
    selected = f"{audit.figures['selection_rate']['value']:.1%}"
    assert "ties_at_threshold" in codes(result)
    assert selected in result.to_text() and f"<td>{selected}</td>" in result.to_html()
    gate = result.gate({"fpr_change": 0.15})
    assert gate.verdict == "too little data" and gate.notices[0]["code"] == "ties_at_threshold"
    assert "ties_at_threshold" not in codes(compare(drawn(101), thresholds=None))


def test_spark_gives_the_same_changes_ties_and_gate(spark, monkeypatch):
    from spark_fairrank import alternatives
    from spark_fairrank.spark import alternatives as on_spark

    frame = drawn(20_000, (0, 0, -0.2)).round({"v2": 1}).astype({"v2": "float32"})
    rows = spark.createDataFrame(frame)
    common = {"scoreCols": ["v1", "v2"], "groupCols": "group", "referenceGroup": "A"}
    found = alternatives(rows, thresholds=[0.75, 0.7], clusterCols="person", **common)
    expected = compare(frame, thresholds=[0.75, 0.7], cluster_cols="person")
    assert_alike(found.to_dict()["candidates"], expected.to_dict()["candidates"])
    assert str(found.gate(ABOVE, BELOW)) == str(expected.gate(ABOVE, BELOW))
    monkeypatch.setattr(on_spark, "WHOLE_SCORES", 10_000)
    monkeypatch.setattr(on_spark, "SAMPLED_SCORES", 10_000)
    row = alternatives(rows, **common).to_pandas().iloc[1]
    selected = (frame["v2"] >= row["threshold"]).mean()
    assert row["selection_rate_at_threshold"] == pytest.approx(selected, abs=0.002)


def is_within_chance(count, draws, rate):
    return binom.cdf(count, draws, rate) > 0.01


@pytest.mark.integration
@pytest.mark.parametrize(
    "rows, copies, settings",
    [
        (600, 1, {}),
        (6000, 1, {"weight_col": "w"}),
        (6000, 5, {"cluster_cols": "person"}),
        (6000, 1, {"thresholds": None}),
    ],
)
def test_a_rival_at_the_limit_seldom_passes_and_intervals_cover(rows, copies, settings):
    rng, moves = np.random.default_rng(1), np.array([0, 0.1, -0.15])
    at_rates, true = "thresholds" in settings, true_changes(moves)
    if at_rates:
        large = compare(versions(rng, 3_000_000, moves), **settings).to_pandas(by_group=True)[3:]
        true = {name: large[name].to_numpy() for name in true}
    passed, failed, covered = (dict.fromkeys(true, 0) for _ in range(3))
    for _ in range(400):
        result = compare(versions(rng, rows, moves, copies=copies), adverse=False, **settings)
        table = result.to_pandas(by_group=True)[3:]
        for name, own in true.items():
            side = ("fail_above", own.max()) if name == "fpr_change" else ("fail_below", own.min())
            verdict = result.gate(**{side[0]: {name: side[1]}}).verdict
            passed[name] += verdict == "pass"
            failed[name] += verdict == "fail"
            covered[name] += (table[f"{name}_low"] <= own) & (own <= table[f"{name}_high"])
    for name in true:
        assert max(passed[name], failed[name]) <= 20, name
        assert is_within_chance(covered[name].min(), 400, 0.94), name


@pytest.mark.integration
def test_a_rival_that_is_as_fair_passes_with_enough_rows():
    rng = np.random.default_rng(2)
    passes = sum(compare(versions(rng, 60_000)).gate(ABOVE, BELOW).passed for _ in range(400))
    assert passes >= 380
