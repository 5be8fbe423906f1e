"""Compares each group with the reference group: a ratio, a significance test, an effect size."""

from collections.abc import Sequence

import numpy as np

from spark_fairrank.core.scores.clusters import BUCKETS
from spark_fairrank.core.scores.table import Floats, GroupScores
from spark_fairrank.stats.intervals import Estimate, Level, RatePairs, Rates

# From so many in every cell of the table, the normal curve is as good as Fisher's exact test.
_MANY = 1000


def ratios_to(reference: int, shares: Rates, level: Level) -> list[Estimate]:
    if not shares.values[reference] > 0:
        return [Estimate()] * len(shares.values)
    values = shares.values / shares.values[reference]
    low, high = (
        ends[:, reference] for ends in RatePairs.square(shares).ratio_ends(level.critical())
    )
    low[reference] = high[reference] = 1
    return list(map(Estimate, values.tolist(), low.tolist(), high.tolist()))


def p_values(reference: int, shares: Rates, level: Level) -> list[float]:
    """Test each rate against the reference's, two-sided, at their effective sample sizes."""
    others = range(len(shares.values))
    return [np.nan if g == reference else _p_value(shares[[g, reference]], level) for g in others]


def _p_value(pair: Rates, level: Level) -> float:
    from scipy import stats

    if np.isnan(pair.values).any():
        return np.nan
    # Clusters that hold both groups can make their rates move apart, or together.
    errors = np.sqrt(pair.values * (1 - pair.values) / pair.rows)
    spread = (
        RatePairs.square(pair).joint(errors, errors)[0, 1] / np.hypot(*errors)
        if errors.any()
        else 1.0
    )
    # Chances that are the same for a whole group are worth endless rows.
    rows = np.minimum(pair.rows, 2.0**62) / max(spread, 1) ** 2
    counts = np.round(np.column_stack((rows * pair.values, rows * (1 - pair.values))))
    by_curve = _by_curve(Rates(pair.values, rows), level)
    if counts.min() >= _MANY or counts.max() >= 2**31:
        return by_curve
    exact = float(stats.fisher_exact(counts.astype(np.int64))[1])
    # A jackknife's variance is itself noisy, which only Student's t allows for.
    return max(exact, by_curve) if level.clustered else exact


def _by_curve(pair: Rates, level: Level) -> float:
    from scipy import stats

    common = np.average(pair.values, weights=pair.rows)
    error = np.sqrt(common * (1 - common) * (1 / pair.rows).sum())
    curve = stats.t(BUCKETS - 1) if level.clustered else stats.norm
    return float(2 * curve.sf(np.ptp(pair.values) / error)) if error else 1.0


def standardised_differences(reference: int, groups: Sequence[GroupScores]) -> Floats:
    """Return Cohen's d: the difference of mean scores over their pooled standard deviation."""
    with np.errstate(all="ignore"):
        means, totals, rows = np.array([(g.mean_score, g.total, g.rows) for g in groups]).T
        squares = np.array([g.weight @ (g.middle - g.mean_score) ** 2 for g in groups])
        both = rows + rows[reference]
        pooled = (squares + squares[reference]) / (totals + totals[reference]) * both / (both - 2)
        return np.where(pooled > 0, (means - means[reference]) / np.sqrt(pooled), np.nan)
