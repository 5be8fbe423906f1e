"""How often the gate on segments together passes, and how often its intervals hold the truth."""

from benchmarks.measure import show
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
            covered = daily.coverage(setting, trials, kind)
            worst = min(covered, key=covered.__getitem__)
            show(f"{name}, {kind}: least covered", covered[worst], worst)
    verdicts = daily.verdicts(daily.SETTINGS["a large year"], 40, ratio=0.5, last_days=30)
    show("a large year, a ratio of 0.5 in its last 30 days: failed", verdicts["fail"] / 40)
