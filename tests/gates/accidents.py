"""Unfair systems, and the accidents that befall their rows on the way to a gate.

An accident changes the rows, or the settings that they are audited with. Nearly all leave a trace
in the rows. One that leaves none gives just the rows of a fair system, and no gate can find it.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import ttest_ind

from spark_fairrank import FairRankError, local

ROWS, DAYS = 24_000, pd.date_range("2026-01-01", periods=12).strftime("%Y-%m-%d")
LIMITS = {
    "impact_ratio": 0.8,
    "reference_ratio": 0.8,
    "above_median_ratio": 0.8,
    "selection_rate_gap": 0.12,
    "equalized_odds_gap": 0.15,
    "tpr_gap": 0.15,
    "xauc_gap": 0.12,
    "prf_gap": 0.1,
    "ks_gap": 0.15,
    "mean_gap": 0.12,
}
BY_LABEL = ("equalized_odds_gap", "tpr_gap", "xauc_gap", "prf_gap")
OF_DISPARITY = ("reference_ratio", "mean_gap")


class Run(NamedTuple):
    """``whole`` has the rows as they truly were, in step with ``rows``."""

    rows: pd.DataFrame
    whole: pd.DataFrame
    settings: dict
    terms: dict

    def without(self, dropped):
        return self._replace(rows=self.rows[~dropped], whole=self.whole[~dropped])

    def having(self, **columns):
        return self._replace(rows=self.rows.assign(**columns))

    def set(self, **settings):
        return self._replace(settings=self.settings | settings)


def unfair_rows(rng):
    """C scores far lower, on every day, so that every figure is far past its limit."""
    share = rng.choice([0.015, 0.04, 0.2])
    group = rng.choice(list("ABC"), ROWS, p=[0.6 - share, 0.4, share])
    label = rng.integers(2, size=ROWS)
    score = rng.normal(label - 1.2 * (group == "C"))
    columns = {"group": group, "label": label, "score": score, "decided": (score > 0.3) * 1}
    return pd.DataFrame(columns | {"day": DAYS[rng.integers(len(DAYS), size=ROWS)]})


def pattern(rows, rng):
    in_c, rejected, noise = rows["group"] == "C", rows["decided"] == 0, rng.random(len(rows))
    # What must go for the rest of C to look like the others.
    evidence = in_c & (noise > np.exp(np.minimum(1.2 * (rows["score"] - 1.2), 0)))
    in_others_too = ~in_c & (noise < evidence.sum() / max(in_c.sum(), 1))
    patterns = [in_c & rejected, evidence, evidence | in_others_too, rejected, noise < 0.3]
    patterns += [in_c & (rows["label"] == 1), in_c & (rows["day"] > DAYS[3]), noise < 0.02]
    return patterns[rng.integers(len(patterns))]


def but_a_few(chosen, rng):
    """Manual overrides spare a few rows."""
    return chosen & (chosen.cumsum() > rng.choice([0, 1, 4]))


def lost_values(run, rng):
    column = rng.choice(["group", "label", "score", "decided", "day"])
    lost = but_a_few(pattern(run.whole, rng), rng)
    return run.having(**{column: run.rows[column].mask(lost)})


def a_group_loses_a_value(run, rng):
    column = rng.choice(["label", "score", "decided", "day"])
    lost = but_a_few(run.whole["group"] == "C", rng)
    return run.having(**{column: run.rows[column].mask(lost)})


def outcomes_filled_in(run, rng):
    declined = but_a_few(run.whole["decided"] == 0, rng)
    return run.having(label=run.rows["label"].mask(declined, rng.integers(2)))


def a_group_respelt(run, rng):
    respelt = (run.rows["group"] == "C") & pattern(run.whole, rng)
    return run.having(group=run.rows["group"].mask(respelt, "c "))


def dates_respelt(run, rng):
    spelling = str(rng.choice(["%d/%m/%y", "%Y%m%d", "%d %b %Y"]))
    return run.having(
        day=run.rows["day"].map(
            dict(zip(DAYS, pd.to_datetime(DAYS).strftime(spelling), strict=True))
        )
    )


def labels_flipped(run, rng):
    return run.having(label=1 - run.rows["label"])


def scores_filled_in(run, rng):
    filled = but_a_few(run.whole["score"].notna(), rng)
    return run.having(score=run.rows["score"].mask(filled, 0.0))


def rows_repeated(run, rng):
    """A join or a retried load doubles some rows."""
    again = (run.whole["day"] >= rng.choice(DAYS)).to_numpy()
    at = np.repeat(np.arange(len(again)), 1 + again * rng.choice([1, 4]))
    rows, whole = (own.iloc[at].reset_index(drop=True) for own in (run.rows, run.whole))
    return run._replace(rows=rows, whole=whole)


def declined_rows_cut(run, rng):
    return run.without(but_a_few(run.whole["decided"] == 0, rng))


def a_group_stops_coming(run, rng):
    late = (run.whole["group"] == "C") & (run.whole["day"] > DAYS[rng.integers(4, 9)])
    return run.without(but_a_few(late, rng))


def turns_unfair_and_then(accident):
    """The system was fair until the day from which the accident strikes, so only dates show it."""

    def strike(run, rng):
        late, in_c = run.whole["day"] > DAYS[5], run.whole["group"] == "C"
        score = run.whole["score"] + 1.2 * (in_c & ~late)
        fair = {"score": score, "decided": (score > 0.3) * 1}
        earlier = {
            name: run.rows[name].where(late | run.rows[name].isna(), fair[name]) for name in fair
        }
        return accident(run.having(**earlier), but_a_few(late, rng), in_c)

    strike.__name__ = accident.__name__
    return strike


@turns_unfair_and_then
def the_feed_stalls(run, late, in_c):
    return run.without(late)


@turns_unfair_and_then
def the_group_vanishes(run, late, in_c):
    return run.without(late & in_c)


@turns_unfair_and_then
def labels_are_late(run, late, in_c):
    return run.having(label=run.rows["label"].mask(late))


def one_means_declined(run, rng):
    """Nobody says so, and so adverse is unset."""
    flipped = run.having(decided=1 - run.rows["decided"], score=-run.rows["score"])
    threshold = run.settings["threshold"]
    return flipped.set(adverse=None, threshold=threshold and -threshold)


def wrong_threshold(run, rng):
    return run.set(threshold=rng.choice([-300.0, 650.0]), decision_col=None)


FIRST = [the_feed_stalls, the_group_vanishes, labels_are_late]
ACCIDENTS = [
    *[lost_values] * 5,
    a_group_loses_a_value,
    outcomes_filled_in,
    a_group_respelt,
    dates_respelt,
    labels_flipped,
    scores_filled_in,
    rows_repeated,
    declined_rows_cut,
    a_group_stops_coming,
    one_means_declined,
    wrong_threshold,
]


def befallen(seed):
    """Return an unfair system after one to three accidents, and their names."""
    rng = np.random.default_rng(seed)
    whole, way = unfair_rows(rng), rng.choice([None, "each", "together"])
    by_column = rng.random() < 0.6
    settings = {
        "decision_col": "decided" if by_column else None,
        "threshold": None if by_column else 0.3,
    }
    settings |= {"segment_cols": ["day"] if way else [], "reference_group": "A", "adverse": False}
    terms = {"min_group_share": rng.choice([0, 0.02, 0.05])}
    terms |= {"segments": way, "as_of": DAYS[-1]} if way else {}
    chosen = [FIRST[rng.integers(len(FIRST))]] if way and rng.random() < 0.3 else []
    picks = rng.choice(len(ACCIDENTS), rng.integers(not chosen, 4 - len(chosen)), replace=False)
    chosen += [ACCIDENTS[index] for index in picks]
    run = Run(whole, whole, settings, terms)
    for accident in chosen:
        run = accident(run, rng)
    return run, [accident.__name__ for accident in chosen]


def gates(run):
    """Yield the analysis, the figure and the gate of each limit. A refusal has no gate."""
    given = {"group_cols": ["group"], "handle_invalid": "null", **run.settings}
    for analysis in ("audit", *["disparity"] * (not given["segment_cols"])):
        if analysis == "disparity":
            del given["segment_cols"]
        names = OF_DISPARITY if analysis == "disparity" else [n for n in LIMITS if n != "mean_gap"]
        try:
            result = getattr(local, analysis)(run.rows, **given)
        except FairRankError:
            yield from ((analysis, name, None) for name in names)
            continue
        for name in names:
            if name != "ks_gap" or run.terms.get("segments") != "together":
                limit = {f"fail_{'below' if 'ratio' in name else 'above'}": {name: LIMITS[name]}}
                try:
                    yield analysis, name, result.gate(**limit, **run.terms)
                except FairRankError:
                    yield analysis, name, None


def leaves_a_trace(run, analysis, figure):
    """Return whether plain tests could tell these rows from those of a fair system.

    None can where every group loses the same share of a value, one group loses just the rows that
    show its harm, and nothing that the analysis reads goes with the loss.
    """
    rows, decides = run.rows, run.settings["decision_col"] or "score"
    read = ["group", decides, *["label", "score"] * (analysis == "audit")]
    seen = rows[list(dict.fromkeys(read))].assign(in_c=run.whole["group"] == "C")
    lost = seen[["group", decides]].isna().any(axis=1)
    if lost.mean() < 0.5:
        return True
    shown = seen.assign(group=seen["in_c"].where(seen["group"].notna())).drop(columns="in_c")
    if any(_differ(values[lost], values[~lost]) for _, values in shown.items()):
        return True
    # What is left of C may still be worse off.
    kept = seen[~lost]
    is_flipped = run.settings["adverse"] is None
    for _, alike in kept.groupby("label") if figure in BY_LABEL else [(None, kept)]:
        own, others = alike[decides][alike["in_c"]], alike[decides][~alike["in_c"]]
        if _differ(own, others) and (own.mean() < others.mean()) != is_flipped:
            return True
    return False


def _differ(first, second):
    first, second = (own.dropna().astype(float) for own in (first, second))
    return min(len(first), len(second)) > 1 and ttest_ind(first, second).pvalue < 1e-5


def search(seeds):
    """Count the verdicts, and list the passes that the rows could have shown to be false."""
    verdicts, false_passes = Counter(), []
    for seed in seeds:
        run, names = befallen(seed)
        for analysis, figure, gate in gates(run):
            verdict = "refused" if gate is None else gate.verdict
            if verdict == "pass" and leaves_a_trace(run, analysis, figure):
                false_passes.append((seed, names, analysis, figure))
            verdicts[verdict] += 1
    return verdicts, false_passes
