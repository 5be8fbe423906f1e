"""How often the gate on segments together passes, and how often its intervals hold the truth."""

import numpy as np

from benchmarks.measure import show
from spark_fairrank.stats.intervals import Level
from spark_fairrank.stats.stratified import AveragedRates, Meetings
from tests import daily

# A trial of a million rows takes several seconds.
_TRIALS = {"a month": 500, "a large year": 80, "a small year": 600}


def daily_gate() -> None:
    for name, setting in daily.SETTINGS.items():
        trials = _TRIALS[name]
        for title, ratio in (("fair", 1.0), ("at the limit", 0.8)):
            passes = daily.verdicts(setting, trials, ratio=ratio)["pass"]
            show(f"{name}, {title}: passed", passes / trials)
        for kind in ("plain", "weights", "clusters"):
            covered = daily.coverage(
                setting, min(trials, 300) if kind == "clusters" else trials, kind
            )
            worst = min(covered, key=covered.__getitem__)
            show(f"{name}, {kind}: least covered", covered[worst], worst)
    verdicts = daily.verdicts(daily.SETTINGS["a large year"], 20, ratio=0.5, last_days=30)
    show("a large year, a ratio of 0.5 in its last 30 days: failed", verdicts["fail"] / 20)
    for kind, covered in zip(("plain", "weights"), _ratio_coverage(6000), strict=True):
        show(f"a small year, {kind}: impact_ratio covered in 6,000 trials", covered)


def _ratio_coverage(trials: int) -> np.ndarray:
    """Go straight from sums to the interval, which is quick enough to tell 93% from 95%."""
    setting, held = daily.SETTINGS["a small year"], []
    days, groups = np.divmod(np.arange(2 * setting.days), 2)
    meetings = Meetings.of(days, groups, np.ones(2, dtype=bool))
    for seed in range(trials):
        own = daily.system(setting, seed, 0.8 if seed % 2 else 1)
        day, group = (own.rows[name].cat.codes.to_numpy(int) for name in ("day", "group"))
        d = own.rows["decided"].to_numpy()
        for w in (np.ones(len(d)), own.rows["weight"].to_numpy()):
            terms = (w, w * w, w * d, w * w * d, w * w * d)
            sums = np.array([np.bincount(2 * day + group, term, len(days)) for term in terms])
            pairs = AveragedRates.of_sums(meetings, sums, None).pairs(as_ratio=True)
            [low], [high] = pairs.ratio_ends(Level(0.95).critical())
            held.append(low <= 1 / own.truth["impact_ratio"] <= high)
    return np.reshape(held, (trials, 2)).mean(axis=0)
