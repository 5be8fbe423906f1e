"""All that one candidate changes, at one rate or threshold. The results and the gate read this."""

from typing import NamedTuple

import numpy as np

from spark_fairrank.analyses.alternatives.estimates import Change, Estimator, Ratios, overall_mean
from spark_fairrank.analyses.alternatives.paired import Paired
from spark_fairrank.analyses.alternatives.settings import AlternativesSettings
from spark_fairrank.checks.reviews import CHANGED_ROWS_UNLABELLED
from spark_fairrank.checks.unevenness import Split, uneven_in
from spark_fairrank.core.scores.table import NEGATIVE, POSITIVE, UNLABELLED, Floats
from spark_fairrank.stats.intervals import Rates
from spark_fairrank.stats.means import Means

# The labelled shares of changed rows differ materially when one is under this much of the other.
_BOTH_WAYS_RATIO, _CHANGED_RATIO = 0.98, 0.9


class Effects(NamedTuple):
    ratios: Ratios
    # By the name of the figure. Without labels, those that need them are absent.
    changes: dict[str, Change]
    loss: Change | None
    # By group: the weight that newly gets the favourable decision, and that no longer does.
    gained: Floats
    lost: Floats


def effects_of(paired: Paired, settings: AlternativesSettings) -> tuple[Means, Effects]:
    """Also return each group's share with the favourable decision, which is too large to keep."""
    estimator, before, now, labels = Estimator(paired), paired.before, paired.now, paired.labels
    was, is_now = (1 - before, 1 - now) if settings.adverse else (before, now)
    favoured, ratios = estimator.ratios(was, is_now)
    changes = {
        "selection_rate_change": estimator.change_among(np.ones(len(now))),
        "ratio_change": ratios.change,
    }
    gained, lost = (estimator.total(np.maximum(d, 0)) for d in (is_now - was, was - is_now))
    if not settings.label_col:
        return favoured, Effects(ratios, changes, None, gained, lost)

    costs = settings.false_positive_cost, settings.false_negative_cost
    earlier, own = (
        np.where(labels == POSITIVE, costs[1] * (1 - d), costs[0] * d) for d in (before, now)
    )
    loss, loss_change = (
        overall_mean(paired, values, labels != UNLABELLED, max(costs))
        for values in (own, own - earlier)
    )
    tpr, fpr = (estimator.change_among((labels == label) * 1.0) for label in (POSITIVE, NEGATIVE))
    if (labels == UNLABELLED).any():
        change = now - before
        parts = np.array([change.clip(0), (-change).clip(0), abs(change), 1 - abs(change)])
        overall = _labelled_shares(paired, parts)
        if (overall.values[:2] == 0).any() or _are_uneven(overall):
            loss_change = loss_change.unknown()
        if np.isnan(loss_change.values[0]) or _are_uneven(estimator.labelled_shares(parts)):
            tpr, fpr = tpr.unknown(), fpr.unknown()
    changes |= {"tpr_change": tpr, "fpr_change": fpr, "loss_change": loss_change}
    return favoured, Effects(ratios, changes, loss, gained, lost)


def _labelled_shares(paired: Paired, parts: Floats) -> Rates:
    weights, squares = paired.totals[..., None]
    with np.errstate(all="ignore"):
        shares = (parts * (paired.labels != UNLABELLED)) @ weights / (parts @ weights)
        return Rates(shares, (parts @ weights) ** 2 / (parts @ squares))


def _are_uneven(shares: Rates) -> bool:
    """Return whether the labelled rows cannot stand for all the rows whose decision changes.

    The shares are of those newly selected, newly rejected, changed and unchanged, by group.
    """

    def uneven(own: Rates, ratio: float) -> bool:
        columns = [""] * own.values.shape[1]
        return any(uneven_in([Split(CHANGED_ROWS_UNLABELLED, own, ["a", "b"], columns, ratio, "")]))

    less_seen = np.where(shares.values[2] < shares.values[3], shares.values[2:], np.nan)
    return uneven(shares[[0, 1]], _BOTH_WAYS_RATIO) or uneven(
        Rates(less_seen, shares.rows[2:]), _CHANGED_RATIO
    )
