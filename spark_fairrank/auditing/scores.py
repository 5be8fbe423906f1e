"""How each group's scores lie: against the pooled median, against outcomes, and as a ROC curve."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from spark_fairrank.auditing.decisions import ratios_by_group, selection_rates, selection_sums
from spark_fairrank.auditing.intervals import figures
from spark_fairrank.core.table import Bools, Floats, GroupScores, running_total
from spark_fairrank.solvers.roc import Roc

_ROC_POINTS = 100


class Pooled:
    """All groups' scores as one distribution."""

    def __init__(self, groups: Sequence[GroupScores]) -> None:
        scores = np.concatenate([group.middle for group in groups])
        order = np.argsort(scores, kind="stable")
        self._scores = scores[order]
        before = running_total(np.concatenate([group.weight for group in groups])[order])
        self._before = before / before[-1]

    def quantiles(self, levels: Floats) -> Floats:
        return self._scores[np.searchsorted(self._before[1:-1], levels - 1e-12)]

    def percentiles(self, scores: Floats) -> Floats:
        sides = (np.searchsorted(self._scores, scores, side) for side in ("left", "right"))  # type: ignore[call-overload]
        return 50 * sum(self._before[side] for side in sides)  # type: ignore[return-value]


def score_figures(
    groups: Sequence[GroupScores], known: Bools, sign: float, labelled: bool, confidence: float
) -> dict[str, Any]:
    pooled = Pooled(groups)
    deciles = pooled.quantiles(np.arange(1, 10) / 10)
    above = [(group.middle > deciles[4]).astype(float) for group in groups]
    above_median = selection_rates(groups, selection_sums(groups, above))
    ratios, lowest_ratio = ratios_by_group(above_median, known, confidence)
    by_group: dict[str, Any] = {
        "mean_score": [sign * (group.weight / group.total) @ group.middle for group in groups],
        "mean_percentile": [g.weight / g.total @ pooled.percentiles(g.middle) for g in groups],
        "above_median": figures(above_median, confidence),
        "above_median_ratio": ratios,
    }
    if labelled:
        probabilities = sign > 0 and all(g.low[0] >= 0 and g.high[-1] <= 1 for g in groups)
        tables = [_calibration(group, deciles, sign) for group in groups]
        by_group |= {
            "calibration": tables,
            "calibration_error": [
                t["share"] @ np.abs(t["mean_score"] - t["positive_rate"]) if probabilities else None
                for t in tables
            ],
            "roc": [_roc(group) for group in groups],
        }
    return {"figures": {"above_median_ratio": lowest_ratio}, "by_group": by_group}


def _calibration(group: GroupScores, deciles: Floats, sign: float) -> dict[str, Floats]:
    """The mean score and the observed rate of positives in each pooled decile that has rows."""
    starts = np.flatnonzero(np.diff(np.searchsorted(deciles, group.middle), prepend=-1))
    weight = np.add.reduceat(group.weight, starts)
    return {
        "share": weight / group.total,
        "mean_score": sign * np.add.reduceat(group.weight * group.middle, starts) / weight,
        "positive_rate": np.add.reduceat(group.positive, starts) / weight,
    }


def _roc(group: GroupScores) -> dict[str, Floats] | None:
    if not (group.positives and group.negatives):
        return None
    roc = Roc.of(group.binned(_ROC_POINTS))
    return {name: np.round(roc.rate(name), 5) for name in ("fpr", "tpr")}
