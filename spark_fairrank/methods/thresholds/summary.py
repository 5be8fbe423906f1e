"""What threshold rules achieve on the fitting rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from spark_fairrank.core.json_values import optional
from spark_fairrank.core.scores.rates import RATES, Outcomes
from spark_fairrank.core.scores.table import Floats, GroupScores
from spark_fairrank.methods.groups import FitGroups
from spark_fairrank.methods.thresholds.rule import ThresholdRule
from spark_fairrank.methods.thresholds.settings import ThresholdSettings


@dataclass(frozen=True)
class GroupRates:
    tpr: float
    fpr: float
    selection_rate: float
    coin_share: float


@dataclass(frozen=True)
class Achieved:
    loss: float
    gap: float
    tpr_gap: float
    fpr_gap: float
    selection_rate_gap: float
    selection_rate: float
    coin_share: float
    groups: dict[str, GroupRates]
    impact_ratio: float | None = optional()


@dataclass(frozen=True)
class ThresholdSummary:
    constraint: str
    before: Achieved
    after: Achieved


def achieved(
    groups: FitGroups, rules: Sequence[ThresholdRule], settings: ThresholdSettings
) -> Achieved:
    selected, tossed = map(np.array, zip(*map(_selected, groups.scores, rules), strict=True))
    outcomes = Outcomes(selected.T, np.array([g.weights.sum(axis=1) for g in groups.scores]).T)
    totals = outcomes.totals.sum(axis=0)
    by_group = map(GroupRates, *map(outcomes.rate, RATES), tossed / totals)
    favoured = outcomes.rate("selection_rate")
    favoured = 1 - favoured if settings.adverse else favoured
    has_ratio = settings.min_impact_ratio is not None and favoured.max() > 0
    return Achieved(
        loss=outcomes.loss_per_row(*settings.costs),
        gap=outcomes.gap(settings.held_rates or ("tpr", "fpr")),
        **{f"{name}_gap": outcomes.gap([name]) for name in RATES},
        selection_rate=outcomes.all_selected.sum() / totals.sum(),
        coin_share=tossed.sum() / totals.sum(),
        groups=dict(zip(groups.names, by_group, strict=True)),
        impact_ratio=favoured.min() / favoured.max() if has_ratio else None,
    )


def _selected(group: GroupScores, rule: ThresholdRule) -> tuple[Floats, float]:
    """The expected weight selected of each label, and the weight that is left to the coin."""
    bounds = np.concatenate(([0], np.searchsorted(group.middle, rule.cuts), [len(group)]))
    steps = np.array([group.weights[:, first:last].sum(axis=1) for first, last in pairwise(bounds)])
    chances = rule.probabilities
    return chances @ steps, steps[(chances > 0) & (chances < 1)].sum()
