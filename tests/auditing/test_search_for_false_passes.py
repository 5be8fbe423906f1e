"""Unfair systems with values knocked out in patterns. None passes without a word on the cause."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from spark_fairrank import local
from tests.marks import slow

pytestmark = pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")

ROWS = 8000
LIMITS = {
    "impact_ratio": 0.8,
    "reference_ratio": 0.8,
    "above_median_ratio": 0.8,
    "selection_rate_gap": 0.12,
    "equalized_odds_gap": 0.2,
    "xauc_gap": 0.12,
    "prf_gap": 0.1,
    "ks_gap": 0.15,
}
# A notice names a cause if it has one of these codes and phrases.
CAUSES = {
    "group": {"unknown_group_rows": "No group", "unknown_rows_differ": "no group"},
    "label": {"unlabelled_rows": "No outcome"},
    "score": {"unscored_rows": "No score", "rows_left_out": "invalid score"},
    "decided": {"rows_left_out": "invalid decision"},
    "day": {"rows_left_out": "invalid segment"},
}


def unfair_rows(rng):
    """C scores far lower, on every day."""
    share = rng.choice([0.015, 0.04, 0.2])
    group = rng.choice(list("ABC"), ROWS, p=[0.6 - share, 0.4, share])
    label = rng.integers(2, size=ROWS)
    score = rng.normal(label - 1.5 * (group == "C"))
    day = pd.date_range("2026-01-01", periods=3).astype(str)[rng.integers(3, size=ROWS)]
    columns = {"group": group, "label": label, "score": score, "decided": (score > 0.3) * 1}
    return pd.DataFrame(columns | {"day": day})


def pattern(rows, rng):
    in_c, rejected, noise = rows["group"] == "C", rows["decided"] == 0, rng.random(ROWS)
    # What must go for the rest of C to look like the others.
    evidence = in_c & (noise > np.exp(np.minimum(1.5 * (rows["score"] - 1.2), 0)))
    in_others_too = ~in_c & (noise < evidence.sum() / in_c.sum())
    patterns = [in_c, in_c & rejected, evidence, evidence | in_others_too, rejected, noise < 0.3]
    patterns += [in_c & (rows["label"] == 1), in_c & (rows["day"] > "2026-01-01")]
    return patterns[rng.integers(len(patterns))]


@pytest.mark.parametrize("seeds", [range(80), slow(range(80, 600))])
def test_no_unfair_system_passes_without_a_notice_of_the_cause(seeds):
    verdicts = Counter()
    for seed in seeds:
        rng = np.random.default_rng(seed)
        whole = unfair_rows(rng)
        rows, way = whole.copy(), rng.choice([None, "each", "together"])
        given = {"decision_col": "decided"} if rng.random() < 0.6 else {"threshold": 0.3}
        used = ["group", "label", "score", *["decided"] * ("threshold" not in given)]
        knocked = rng.choice([*used, *["day"] * bool(way)], rng.integers(1, 3), replace=False)
        for column in knocked:
            rows[column] = rows[column].mask(pattern(whole, rng))
        given |= {"segment_cols": ["day"] if way else [], "reference_group": "A", "adverse": False}
        result = local.audit(rows, group_cols=["group"], handle_invalid="null", **given)
        terms = {"segments": way or "each", "min_group_share": rng.choice([0, 0.02])}
        for name, bound in LIMITS.items():
            if name == "ks_gap" and way == "together":
                continue
            gate = result.gate(
                **{f"fail_{'below' if 'ratio' in name else 'above'}": {name: bound}}, **terms
            )
            verdicts[gate.verdict] += 1
            if not gate.passed:
                continue
            said = {each["code"]: each["text"] for each in gate.notices}
            causes = [cause for column in knocked for cause in CAUSES[column].items()]
            texts = [(each["code"], each["text"]) for each in gate.notices]
            named = any(
                c == code and phrase in text for code, phrase in causes for c, text in texts
            )
            assert named, (seed, name, str(gate))
            # Only rows with no group can be hidden from every doubt, or a sliver be let through.
            excused = "group" in knocked or "small_groups_unproven" in said
            assert excused or evenly_missing(rows, knocked), (seed, name, str(gate))
    assert min(verdicts[verdict] for verdict in ("pass", "fail", "too little data")) > 10


def evenly_missing(rows, columns):
    """Whether the groups lack values about as often, so that no count can show what is lost."""
    shares = rows[list(columns)].isna().groupby(rows["group"]).mean()
    return (shares.max() - shares.min() < 0.15).all()
