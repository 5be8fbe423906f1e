"""Rates of a decision by group, with their gaps and impact ratios."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from spark_fairrank.auditing.intervals import (
    UNDEFINED,
    Differences,
    Figure,
    Rates,
    figures,
    impact_ratios,
    largest_gap,
    rates,
)
from spark_fairrank.core.metrics import meets_four_fifths
from spark_fairrank.core.table import Bools, Floats, GroupScores


def selection_sums(groups: Sequence[GroupScores], chances: Sequence[Floats]) -> Floats:
    """The sums of wd, w²d and w²d² by [group, negative or positive], given d for each cell."""
    return np.array(
        [
            [
                (weight @ d, squares @ d, squares @ d**2)
                for weight, squares in (
                    (g.negative, g.negative_squares),
                    (g.positive, g.positive_squares),
                )
            ]
            for g, d in zip(groups, chances, strict=True)
        ]
    )


def totals_of(groups: Sequence[GroupScores]) -> Floats:
    """The sums of w and w² by [group, negative or positive]."""
    return selection_sums(groups, [np.ones(len(group)) for group in groups])[:, :, :2]


def selection_rates(groups: Sequence[GroupScores], sums: Floats) -> Rates:
    return rates(*np.dstack((totals_of(groups), sums)).sum(axis=1).T)


def overall_share(groups: Sequence[GroupScores], sums: Floats, confidence: float) -> Figure:
    everyone = np.dstack((totals_of(groups), sums)).sum(axis=(0, 1))
    return figures(rates(*everyone[:, None]), confidence)[0]


def ratios_by_group(
    selection: Rates, known: Bools, confidence: float
) -> tuple[list[Figure], Figure]:
    each, lowest = impact_ratios(selection[known], confidence)
    remaining = iter(each)
    return [next(remaining) if compared else UNDEFINED for compared in known], lowest


def decision_figures(
    groups: Sequence[GroupScores], sums: Floats, known: Bools, labelled: bool, confidence: float
) -> dict[str, Any]:
    """Where decisions are chances, counts and rates are their expected values."""
    negative, positive = np.dstack((totals_of(groups), sums)).transpose(1, 2, 0)
    both = negative + positive
    selection = rates(*both)
    ratios, lowest_ratio = ratios_by_group(selection, known, confidence)
    overall = {
        "selection_rate": overall_share(groups, sums, confidence),
        "selection_rate_gap": largest_gap(Differences((selection[known],)), confidence),
        "impact_ratio": lowest_ratio,
    }
    by_group: dict[str, Any] = {
        "selected": both[2],
        "selection_rate": figures(selection, confidence),
        "impact_ratio": ratios,
        "meets_four_fifths": [
            None if np.isnan(ratio["value"]) else meets_four_fifths(ratio["value"])
            for ratio in ratios
        ],
    }
    if labelled:
        tpr, fpr = rates(*positive), rates(*negative)
        weight, squares, wd, wwd, wwdd = positive
        missed = np.array([weight, squares, weight - wd, squares - wwd, squares - 2 * wwd + wwdd])
        overall |= {
            "tpr_gap": largest_gap(Differences((tpr[known],)), confidence),
            "fpr_gap": largest_gap(Differences((fpr[known],)), confidence),
            "equalized_odds_gap": largest_gap(Differences((tpr[known], fpr[known])), confidence),
            "error_rate": figures(
                rates(*(missed + negative).sum(axis=1, keepdims=True)), confidence
            )[0],
        }
        by_group |= {
            "true_positives": wd,
            "false_positives": negative[2],
            "false_negatives": np.maximum(weight - wd, 0),
            "true_negatives": np.maximum(negative[0] - negative[2], 0),
            "tpr": figures(tpr, confidence),
            "fpr": figures(fpr, confidence),
            "precision": figures(rates(both[2], both[4], wd, wwdd, wwdd), confidence),
        }
    return {"figures": overall, "by_group": by_group}
