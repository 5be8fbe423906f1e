"""Fit threshold rules for a table, and report what they achieve."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from spark_fairrank.core.errors import FairRankError, count_of, warn
from spark_fairrank.core.metrics import spread
from spark_fairrank.core.rules import ThresholdRule
from spark_fairrank.core.settings import HELD_RATES, ThresholdSettings
from spark_fairrank.core.table import Floats, GroupScores
from spark_fairrank.solvers.pooling import FitGroups
from spark_fairrank.solvers.roc import Roc
from spark_fairrank.solvers.thresholds import ThresholdSolver, best_plain_rule

# A rule that keeps less than this share of what the score is worth is all but trivial.
_NEARLY_TRIVIAL = 0.25


def rules_by_tolerance(
    groups: FitGroups, settings: ThresholdSettings
) -> Callable[[float], list[ThresholdRule]]:
    if settings.allow_flip and not np.isin(settings.sign * groups.everyone.high, (0, 1)).all():
        raise FairRankError(
            f"allowFlip is for 0/1 predictions, and column {settings.score_col!r} holds other "
            "values. Unset allowFlip."
        )
    if settings.constraint != "group_blind":
        return ThresholdSolver(groups.scores, settings).solve
    solver = ThresholdSolver([groups.everyone], settings)
    return lambda tolerance: solver.solve(tolerance) * len(groups.scores)


def fit_rules(
    groups: FitGroups, settings: ThresholdSettings
) -> tuple[Sequence[ThresholdRule], ThresholdRule, dict[str, Any]]:
    """Each group's rule, the group-blind threshold, and the summary."""
    rules = rules_by_tolerance(groups, settings)(settings.allowed_gap)
    blind = best_plain_rule(groups.everyone, settings)
    before = outcomes(groups, [blind] * len(rules), settings)
    after = outcomes(groups, rules, settings)
    _warn_if_trivial(groups, settings, before["loss"], after)
    return rules, blind, {"constraint": settings.constraint, "before": before, "after": after}


def _selected(group: GroupScores, rule: ThresholdRule) -> Floats:
    """The expected true and false positives, and the weight that is left to the coin."""
    bounds = np.concatenate(([0], np.searchsorted(group.middle, rule.cuts), [len(group)]))
    steps = [slice(*ends) for ends in pairwise(bounds)]
    weights = np.array([(group.positive[step].sum(), group.negative[step].sum()) for step in steps])
    chances = rule.probabilities
    return np.append(chances @ weights, weights[(chances > 0) & (chances < 1)].sum())


def outcomes(
    groups: FitGroups, rules: Sequence[ThresholdRule], settings: ThresholdSettings
) -> dict[str, Any]:
    true, false, tossed = np.array(list(map(_selected, groups.scores, rules))).T
    positives, negatives = np.array([(g.positives, g.negatives) for g in groups.scores]).T
    totals = positives + negatives
    rates = {
        "tpr": true / positives,
        "fpr": false / negatives,
        "selection_rate": (true + false) / totals,
    }
    losses = settings.false_positive_cost * false + settings.false_negative_cost * (
        positives - true
    )
    gaps = {name: spread(values) for name, values in rates.items()}
    by_group = rates | {"coin_share": tossed / totals}
    return {
        "loss": losses.sum() / totals.sum(),
        "gap": max(gaps[name] for name in HELD_RATES[settings.constraint] or ("tpr", "fpr")),
        **{f"{name}_gap": gap for name, gap in gaps.items()},
        "selection_rate": (true + false).sum() / totals.sum(),
        "coin_share": tossed.sum() / totals.sum(),
        "groups": {
            name: {rate: values[index] for rate, values in by_group.items()}
            for index, name in enumerate(groups.names)
        },
    }


def _warn_if_trivial(
    groups: FitGroups, settings: ThresholdSettings, blind_loss: float, after: dict[str, Any]
) -> None:
    everyone, selection_rate = groups.everyone, after["selection_rate"]
    trivial = settings.false_negative_cost * everyone.positives
    if settings.max_selection_rate in (None, 1):
        trivial = min(trivial, settings.false_positive_cost * everyone.negatives)
    worth, kept = (trivial / everyone.total - loss for loss in (blind_loss, after["loss"]))
    verdict = "rejecting" if selection_rate < 0.5 else "accepting"
    if worth > 1e-12 and kept < _NEARLY_TRIVIAL * worth:
        weakest = int(np.argmin([_hull_area(group) for group in groups.scores]))
        warn(
            f"The rule selects {selection_rate:.1%} of rows, and does little better than {verdict} "
            f"everyone. Group {groups.names[weakest]!r} ({count_of(groups.scores[weakest].rows)}) "
            "holds it back: the score ranks that group worst. Raise tolerance, or set poolBelow."
        )
    elif min(selection_rate, 1 - selection_rate) < 1e-12:
        warn(
            f"At these costs no threshold does better than {verdict} everyone, so the rule does "
            "that. Check falsePositiveCost, falseNegativeCost and maxSelectionRate."
        )


def _hull_area(group: GroupScores) -> float:
    roc = Roc.of(group)
    return roc.at(roc.upper_hull()).area()
