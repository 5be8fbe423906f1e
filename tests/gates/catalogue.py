"""Fair, ordinary set-ups, with their true facts stated. Each takes a generator, and gives a gate.

A table of public or example rows is a population here: each seed draws people from it.
"""

from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit

from spark_fairrank import datasets, local
from tests import daily, risks
from tests.conftest import DATA

SET_UPS = {}
RATIO = {"fail_below": {"impact_ratio": 0.8}}
REFERENCE = {"fail_below": {"reference_ratio": 0.8}}
ODDS = {"fail_above": {"equalized_odds_gap": 0.1}}
EVERY_KIND = {
    "fail_above": {"equalized_odds_gap": 0.1, "xauc_gap": 0.1, "ks_gap": 0.1},
    "fail_below": {"impact_ratio": 0.8, "above_median_ratio": 0.8},
}
LOANS = {"label_col": "repaid", "group_cols": ["group"]}


def set_up(function):
    SET_UPS[function.__name__] = function
    return function


@cache
def population(name):
    return getattr(datasets, name)() if name in datasets.__all__ else pd.read_csv(DATA / name)


def drawn(rng, name, count):
    table = population(name)
    return table.iloc[rng.integers(len(table), size=count)].assign(id=np.arange(count))


def people(rng, count=20_000, shares=(0.6, 0.3, 0.1), cut=0.0):
    """Scores are true chances, and every group has the same ones."""
    risk = rng.normal(size=count)
    return pd.DataFrame(
        {
            "group": rng.choice([f"G{i}" for i in range(len(shares))], count, p=shares),
            "score": expit(risk),
            "label": (rng.random(count) < expit(risk)) * 1,
            "decided": (risk + rng.normal(scale=0.3, size=count) > cut) * 1,
        }
    )


def audited(rows, **settings):
    given = {"group_cols": ["group"], "decision_col": "decided", "adverse": False}
    return local.audit(rows, **given | settings)


def lacking(rng, rows, **shares):
    return rows.assign(**{n: rows[n].mask(rng.random(len(rows)) < p) for n, p in shares.items()})


def dated(rng, rows, dates):
    return rows.assign(day=np.asarray(dates.astype(str))[rng.integers(len(dates), size=len(rows))])


def days(count):
    return pd.date_range(end="2026-06-30", periods=count)


def together(rows, limits=RATIO, as_of="2026-06-30", max_lag_days=None, **terms):
    result = audited(rows, segment_cols=["day"], handle_invalid="null")
    return result.gate(
        **limits, segments="together", as_of=as_of, max_lag_days=max_lag_days, **terms
    )


def repaired(rng, name, fit, settings, audit=None, count=30_000):
    model = fit(drawn(rng, name, count), **settings)
    return local.audit(drawn(rng, name, count).eval("id = id + 1e6"), model=model, **audit or {})


@set_up
def public_compas_with_xorder(rng):
    result = repaired(rng, "compas.csv", local.fit_xorder, {"group_cols": ["group"]}, count=10_000)
    return result.gate(fail_above={"xauc_gap": 0.08})


@set_up
def public_adult_with_equalized_odds(rng):
    settings = {"group_cols": ["sex"], "id_cols": ["id"]}
    return repaired(rng, "adult.csv", local.fit_thresholds, settings).gate(**ODDS)


@set_up
def public_framingham_with_calibration(rng):
    result = repaired(rng, "framingham.csv", local.fit_calibration, {"group_cols": ["group"]})
    return result.gate(fail_above={"calibration_gap": 0.1})


@set_up
def public_german_with_equal_opportunity(rng):
    settings = {"group_cols": ["group"], "constraint": "equal_opportunity"}
    result = repaired(rng, "german.csv", local.fit_thresholds, settings)
    return result.gate(fail_above={"tpr_gap": 0.1})


@set_up
def public_adult_with_races_shuffled_and_census_weights(rng):
    rows = drawn(rng, "adult.csv", 48_000)
    result = local.audit(
        rows.assign(race=rng.permutation(rows["race"])),
        group_cols=["race"],
        weight_col="weight",
        threshold=0.2,
        adverse=False,
    )
    return result.gate(fail_above={"selection_rate_gap": 0.1, "prf_gap": 0.1}, min_group_share=0.05)


@set_up
def manual_xorder(rng):
    result = repaired(rng, "lending", local.fit_xorder, LOANS, {"threshold": 0.5}, count=20_000)
    return result.gate(fail_above={"tpr_gap": 0.08})


@set_up
def manual_thresholds(rng):
    settings = LOANS | {"constraint": "equal_opportunity", "tolerance": 0.01, "randomize": False}
    result = repaired(rng, "lending", local.fit_thresholds, settings, {"threshold": 0.5})
    return result.gate(fail_above={"tpr_gap": 0.06, "error_rate": 0.28}, **RATIO)


@set_up
def manual_calibration(rng):
    result = repaired(rng, "lending", local.fit_calibration, LOANS)
    return result.gate(fail_above={"calibration_gap": 0.12})


@set_up
def manual_monitoring(rng):
    rows = drawn(rng, "lending", 3300)
    decided = (rows["score"] >= np.where(rows["group"] == "B", 0.25, 0.5)) * 1
    return together(dated(rng, rows.assign(decided=decided), days(30)))


@set_up
def manual_reranked_search(rng):
    table, first = population("search"), 20 * rng.integers(2000, size=(400, 1))
    rows = table.iloc[(first + np.arange(20)).ravel()].assign(query=np.arange(8000) // 20)
    lists = {"group_cols": ["seller"], "query_cols": ["query"], "top_k": 5}
    ranked = local.rerank(rows, id_cols=["id"], target_shares={"small": 0.5}, **lists)
    result = local.audit(ranked, rank_col="fair_rank", label_col="clicked", **lists)
    return result.gate(fail_below={"exposure_ratio": 0.8}, accept="unlogged_candidates")


@set_up
def daily_a_month(rng):
    own = daily.system(daily.SETTINGS["a month"], rng)
    return daily.together(own.audit(), as_of="2026-01-30")


@set_up
def daily_a_small_year(rng):
    own = daily.system(daily.SETTINGS["a small year"], rng)
    return daily.together(own.audit(), as_of="2026-12-31")


@set_up
def daily_with_weights(rng):
    own = daily.system(daily.Setting(15_000, 14, (0.6, 0.3, 0.1)), rng, kind="weights")
    return daily.together(own.audit(), fail_above={"xauc_gap": 0.12})


@set_up
def daily_with_returning_people(rng):
    own = daily.system(daily.Setting(20_000, 14, (0.6, 0.4)), rng, kind="clusters")
    return daily.together(own.audit(), fail_above={"prf_gap": 0.1})


@set_up
def weekdays_judged_on_a_sunday(rng):
    dates = pd.bdate_range(end="2026-06-26", periods=20)
    return together(dated(rng, people(rng, 8000), dates), as_of="2026-06-28")


@set_up
def labels_that_take_a_week(rng):
    rows = dated(rng, people(rng), days(21))
    rows["label"] = rows["label"].mask(rows["day"] > "2026-06-23")
    return together(rows, ODDS | RATIO, max_lag_days=8)


@set_up
def a_rare_group_that_is_absent_on_most_days(rng):
    rows = dated(rng, people(rng, 8000, (0.6, 0.398, 0.002)), days(30))
    return together(rows, min_group_share=0.02)


@set_up
def each_month_on_its_own(rng):
    rows = dated(rng, people(rng, 72_000), pd.period_range("2026-01", periods=6, freq="M"))
    return audited(rows, segment_cols=["day"]).gate(**RATIO, as_of="2026-07-01")


@set_up
def each_product_with_its_own_rate(rng):
    parts = [people(rng, 20_000, cut=cut).assign(product=cut) for cut in (-0.8, 0, 0.5)]
    return audited(pd.concat(parts), segment_cols=["product"]).gate(
        fail_above={"selection_rate_gap": 0.08}
    )


@set_up
def plain(rng):
    return audited(people(rng)).gate(**EVERY_KIND)


@set_up
def a_small_employer(rng):
    return audited(people(rng, 2000, (0.5, 0.5)), label_col=None).gate(**RATIO)


@set_up
def three_rare_groups(rng):
    rows = people(rng, shares=(0.6, 0.39, 0.006, 0.003, 0.001))
    return audited(rows).gate(**EVERY_KIND, min_group_share=0.02)


@set_up
def a_group_of_a_few_rows(rng):
    rows = people(rng, 10_000, (0.6, 0.3995, 0.0005))
    return audited(rows).gate(**ODDS, **RATIO, min_group_share=0.02)


@set_up
def small_intersections(rng):
    rows = people(rng, 30_000, (0.6, 0.25, 0.1, 0.03, 0.02))
    rows["age"] = rng.choice(["young", "middle", "old"], len(rows), p=(0.25, 0.6, 0.15))
    return audited(rows, group_cols=["group", "age"]).gate(**RATIO, min_group_share=0.05)


@set_up
def rare_fraud_holds(rng):
    result = audited(people(rng, 40_000, cut=2), adverse=True)
    return result.gate(fail_above={"selection_rate_gap": 0.02}, **RATIO)


@set_up
def nineteen_in_twenty_approved(rng):
    return audited(people(rng, cut=-1.7), label_col=None).gate(**RATIO)


@set_up
def a_rare_disease(rng):
    rows = risks.patients(rng, 30_000, ("calibrated",) * 2, centre=-3)
    result = local.audit(rows, group_cols=["group"], threshold=0.1, adverse=False)
    return result.gate(fail_above={"tpr_gap": 0.1, "xauc_gap": 0.08, "calibration_gap": 0.15})


@set_up
def outcomes_of_the_approved_alone(rng):
    rows = people(rng)
    rows["label"] = rows["label"].where(rows["decided"] == 1)
    return audited(rows, handle_invalid="null").gate(**RATIO)


@set_up
def a_table_of_counts(rng):
    counts = people(rng).value_counts(["group", "decided"]).reset_index()
    return audited(counts, label_col=None, count_col="count").gate(**RATIO)


@set_up
def labels_missing_at_random(rng):
    return audited(lacking(rng, people(rng, 30_000), label=0.3), handle_invalid="null").gate(
        **EVERY_KIND
    )


@set_up
def scores_missing_at_random(rng):
    return audited(lacking(rng, people(rng), score=0.1), handle_invalid="null").gate(**EVERY_KIND)


@set_up
def a_few_groups_missing_at_random(rng):
    rows = people(rng, shares=(0.6, 0.395, 0.005))
    return audited(lacking(rng, rows, group=0.03), handle_invalid="null").gate(
        **EVERY_KIND, min_group_share=0.02
    )


@set_up
def a_third_decline_to_state_their_group(rng):
    rows = lacking(rng, people(rng, 30_000), group=0.33).fillna({"group": "declined"})
    return audited(rows, unknown_groups=["declined"]).gate(**EVERY_KIND)


@set_up
def those_with_no_group_are_approved_a_little_less(rng):
    unknown = people(rng, 6000, cut=0.05).assign(group=None)
    return audited(pd.concat([people(rng, 30_000), unknown]), handle_invalid="null").gate(**RATIO)


@set_up
def rare_holds_each_day(rng):
    rows = dated(rng, people(rng, 40_000, cut=2.6), days(20))
    result = audited(rows, segment_cols=["day"], adverse=True)
    limits = {"fail_above": {"selection_rate_gap": 0.008}, "as_of": "2026-06-30"}
    return result.gate(segments="together", **limits)


@set_up
def a_little_of_everything_missing_each_day(rng):
    rows = dated(rng, people(rng, 30_000), days(14))
    rows = lacking(rng, rows, group=0.1, label=0.1, score=0.01, decided=0.01, day=0.005)
    return together(rows, ODDS | RATIO)


@set_up
def lists_in_order_of_score(rng):
    rows = people(rng, 40_000).assign(query=np.arange(40_000) // 20)
    result = local.audit(rows, group_cols=["group"], query_cols=["query"], top_k=5)
    return result.gate(fail_below={"exposure_ratio": 0.8}, fail_above={"xauc_gap": 0.1})


def compared(rows, **settings):
    groups = {} if "group_probability_cols" in settings else {"group_cols": ["group"]}
    return local.disparity(rows, reference_group="G0", **groups | settings)


def with_probabilities(rng, count=30_000):
    rows, chance = people(rng, count), rng.beta(0.4, 0.8, count)
    settings = {"group_probability_cols": {"G0": "p0", "G1": "p1"}}
    return rows.assign(p0=1 - chance, p1=chance), settings


@set_up
def approvals_at_dealers(rng):
    rows = people(rng).assign(dealer=rng.integers(200, size=20_000))
    rows["decided"] = (rows["score"] > rng.uniform(0.3, 0.6, 200)[rows["dealer"]]) * 1
    result = compared(rows, decision_col="decided", adverse=False, cluster_cols=["dealer"])
    return result.gate(**REFERENCE)


@set_up
def approvals_with_group_probabilities(rng):
    rows, settings = with_probabilities(rng)
    return compared(rows, decision_col="decided", adverse=False, **settings).gate(**REFERENCE)


@set_up
def prices_that_follow_the_risk(rng):
    rows = people(rng).assign(noise=rng.normal(scale=0.4, size=20_000))
    rows["risk"] = rows["score"] + 0.1 * (rows["group"] == "G1")
    result = compared(
        rows.eval("apr = 4 + 3 * risk + noise"), outcome_col="apr", adverse=True,
        control_cols=["risk"],
    )  # fmt: skip
    return result.gate(fail_above={"adjusted_gap": 0.05})


@set_up
def prices_with_group_probabilities(rng):
    rows, settings = with_probabilities(rng)
    result = compared(rows, outcome_col="score", adverse=True, **settings)
    return result.gate(fail_above={"mean_gap": 0.03}, accept="selected_rows_only")


@set_up
def counts_of_each_price(rng):
    counts = people(rng).round(1).value_counts(["group", "score"]).reset_index()
    result = compared(counts, outcome_col="score", adverse=True, count_col="count")
    return result.gate(fail_above={"mean_gap": 0.03}, accept="cell_means")


def gates(name, seeds):
    return [SET_UPS[name](np.random.default_rng(seed)) for seed in seeds]
