"""From the groups' ROC curves to their rules, with coins or without."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import repeat

import numpy as np

from spark_fairrank.checks.fits import SEARCH_STOPPED
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.rows.canonical import as_float32, float32_twin
from spark_fairrank.core.scores.rates import Outcomes
from spark_fairrank.core.scores.roc import corners, roc_of, roc_through
from spark_fairrank.core.scores.table import Floats, GroupScores, Ints
from spark_fairrank.methods.thresholds.band import narrowest_mixture
from spark_fairrank.methods.thresholds.plain import Choice, PlainSearch
from spark_fairrank.methods.thresholds.programme import best_mixtures
from spark_fairrank.methods.thresholds.rule import ThresholdRule
from spark_fairrank.methods.thresholds.settings import ThresholdSettings
from spark_fairrank.methods.thresholds.unlabelled import corners_in_space, narrowest_in_space


class OnlyTrivialError(FairRankError):
    """No plain thresholds within the tolerance beat treating everyone alike."""


class ThresholdSolver:
    """The ROC curves of some groups, kept for solving at any tolerance."""

    def __init__(self, groups: Sequence[GroupScores], settings: ThresholdSettings) -> None:
        self._groups, self._settings = groups, settings
        self._rocs = [
            _four_classifiers(group, settings.sign) if settings.allow_flip else roc_of(group)
            for group in groups
        ]

    @cached_property
    def _corners(self) -> list[Ints]:
        if self._settings.allow_flip:
            return [np.arange(4)] * len(self._rocs)
        return list(map(_corners_of, self._groups, self._rocs, repeat(self._settings)))

    def _mixtures(self, tolerance: float, one_each: bool = False) -> tuple[list[Floats], float]:
        hulls = [roc.at(points) for roc, points in zip(self._rocs, self._corners, strict=True)]
        return best_mixtures(hulls, replace(self._settings, tolerance=tolerance), one_each=one_each)

    def solve(self, tolerance: float) -> list[ThresholdRule]:
        settings = self._settings
        if not settings.randomize:
            mixtures = [(np.array([point]), np.ones(1)) for point in self._plain_points(tolerance)]
        elif settings.allow_flip:
            mixtures = list(zip(self._corners, self._mixtures(tolerance)[0], strict=True))
        else:
            weights = self._mixtures(tolerance)[0]
            mixtures = list(
                map(_narrowest, self._groups, self._rocs, self._corners, weights, repeat(settings))
            )
        if settings.allow_flip:
            return [_flipping_rule(*mixture, settings.sign) for mixture in mixtures]
        return [
            mixture_rule(g, *mixture) for g, mixture in zip(self._groups, mixtures, strict=True)
        ]

    def _plain_points(self, tolerance: float) -> Ints:
        settings, search = self._settings, self._plain_search(tolerance)
        options = [np.zeros(len(self._rocs), dtype=np.int64)]
        if settings.budget == 1 and not any(group.unlabelled for group in self._groups):
            options.append(np.array([roc.size - 1 for roc in self._rocs]))
        trivial = min(options, key=self._loss)
        better = self._loss(trivial) * (1 - 1e-9)
        choice = search(tolerance, better, False)
        if choice.points is not None:
            if not choice.proven:
                SEARCH_STOPPED.announce(
                    "The search for plain thresholds stopped at its limit. The rule meets the "
                    "tolerance, but one with a slightly lower loss may exist.",
                )
            return choice.points
        verb = "do" if choice.proven else "were found, within the search's limit, to do"
        points = search(1.0, better, True).points
        if points is None:
            return trivial
        too_tight, enough = tolerance, self._gap(points)
        while enough - too_tight > 2e-6:
            middle = (too_tight + enough) / 2
            points = search(middle, better, True).points
            too_tight, enough = (
                (middle, enough) if points is None else (too_tight, self._gap(points))
            )
        smallest = f"{math.ceil(enough * 1e6 - 1e-7) / 1e6:.6f}".rstrip("0").rstrip(".")
        or_ratio = " Or lower minImpactRatio." if settings.min_impact_ratio else ""
        raise OnlyTrivialError(
            f"With randomize=False, no thresholds within the tolerance {verb} better than "
            f"accepting or rejecting everyone. The smallest tolerance that does better is "
            f"{smallest}. Set that or more, or allow randomize=True.{or_ratio}"
        )

    def _plain_search(self, tolerance: float) -> Callable[[float, float, bool], Choice]:
        if not self._settings.allow_flip:
            return PlainSearch(self._rocs, self._settings, self._mixtures(tolerance)[1]).best

        def search(tolerance: float, below: float, any_will_do: bool) -> Choice:
            points = np.array([w.argmax() for w in self._mixtures(tolerance, one_each=True)[0]])
            return Choice(points if self._loss(points) < below else None, proven=True)

        return search

    def _outcomes(self, points: Ints) -> Outcomes:
        return Outcomes.joined([roc.at([i]) for roc, i in zip(self._rocs, points, strict=True)])

    def _loss(self, points: Ints) -> float:
        return self._outcomes(points).loss_per_row(*self._settings.costs)

    def _gap(self, points: Ints) -> float:
        return self._outcomes(points).gap(self._settings.held_rates)


def _corners_of(group: GroupScores, roc: Outcomes, settings: ThresholdSettings) -> Ints:
    if not group.unlabelled:
        return corners(roc)
    if settings.counts_selected:
        return corners_in_space(roc)
    steps = _labelled_steps(group)
    return steps[corners(roc.at(steps))]


def _narrowest(
    group: GroupScores, roc: Outcomes, points: Ints, weights: Floats, settings: ThresholdSettings
) -> tuple[Ints, Floats]:
    if not group.unlabelled:
        return narrowest_mixture(roc, points, weights)
    if settings.counts_selected:
        return narrowest_in_space(roc, points, weights)
    steps = _labelled_steps(group)
    points, weights = narrowest_mixture(roc.at(steps), np.searchsorted(steps, points), weights)
    return steps[points], weights


def _labelled_steps(group: GroupScores) -> Ints:
    """The ROC points at which FPR or TPR moves. The others add only rows without a label."""
    return np.flatnonzero(np.append(1, (group.positive + group.negative)[::-1]))


def best_plain_rule(group: GroupScores, settings: ThresholdSettings) -> ThresholdRule:
    """One group's best single threshold within the selection budget."""
    roc = roc_of(group)
    losses = roc.losses(*settings.costs) / group.total
    if settings.budget < 1:
        losses[roc.rate("selection_rate") > settings.budget + 1e-12] = np.inf
    return mixture_rule(group, np.array([np.argmin(losses)]), np.ones(1))


def mixture_rule(group: GroupScores, points: Ints, weights: Floats) -> ThresholdRule:
    """The rule that uses each ROC point's threshold with its weight. Points are ascending."""
    points, weights = points[::-1][weights[::-1] > 0], weights[::-1][weights[::-1] > 0]
    # Selecting everyone or no one needs no cut, and so holds for scores outside the fitted range.
    chances = np.minimum(np.cumsum(weights), 1)
    chances[-1] = 1
    floor = chances[0] if points[0] == len(group) else 0.0
    cut = (points > 0) & (points < len(group))
    cuts = [_cut_at(group, cell) for cell in len(group) - points[cut]]
    return ThresholdRule(np.array(cuts), np.append(floor, chances[cut]))


def _cut_at(group: GroupScores, cell: int) -> float:
    """A score must still meet its own cut once it has been a float32, and is read from text."""
    cut = float(group.low[cell])
    with np.errstate(over="ignore"):
        narrow = float(np.float32(cut))
    # The rule itself lets most float32s meet their cut.
    lowest = min(float32_twin(narrow), cut if as_float32(cut) == narrow else narrow)
    return lowest if group.high[cell - 1] < lowest < cut else cut


def _four_classifiers(group: GroupScores, sign: float) -> Outcomes:
    """For 0/1 predictions: reject everyone, follow the prediction, invert it, accept everyone."""
    says_yes = group.low == max(sign, 0)
    chosen = np.array([np.zeros_like(says_yes), says_yes, ~says_yes, np.ones_like(says_yes)])
    return roc_through(group.weights @ chosen.T)


def _flipping_rule(points: Ints, weights: Floats, sign: float) -> ThresholdRule:
    _, follow, invert, accept = np.bincount(points, weights=weights, minlength=4)
    chances = np.clip(np.round([invert + accept, follow + accept], 14), 0, 1)
    return ThresholdRule(np.array([max(sign, 0.0)]), chances)
