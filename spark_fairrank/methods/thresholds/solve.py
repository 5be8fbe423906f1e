"""From the groups' ROC curves to their rules, with coins or without."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import repeat, starmap

import numpy as np

from spark_fairrank.checks.fits import SEARCH_STOPPED
from spark_fairrank.core.rows.canonical import as_float32, float32_twin
from spark_fairrank.core.scores.rates import Outcomes
from spark_fairrank.core.scores.roc import corners, roc_of, roc_through
from spark_fairrank.core.scores.table import Floats, GroupScores, Ints, running_total
from spark_fairrank.methods.thresholds.band import narrowest_mixture
from spark_fairrank.methods.thresholds.plain import Choice, PlainSearch
from spark_fairrank.methods.thresholds.programme import ROUNDING, NoRuleError, best_mixtures
from spark_fairrank.methods.thresholds.rule import ThresholdRule
from spark_fairrank.methods.thresholds.settings import ThresholdSettings
from spark_fairrank.methods.thresholds.unlabelled import corners_in_space, narrowest_in_space

# One rule for all groups, under minTpr, is sought among about so many thresholds.
_MOST_BLIND_POINTS = 4000


class ThresholdSolver:
    """The ROC curves of some groups, kept for solving at any tolerance."""

    def __init__(
        self,
        groups: Sequence[GroupScores],
        settings: ThresholdSettings,
        members: Sequence[GroupScores] = (),
    ) -> None:
        """Where the one group is everyone, ``members`` are the groups that minTpr is about."""
        self._groups, self._settings = groups, settings
        self._members = members if settings.min_tpr else ()
        self._rocs = [self._roc(group) for group in groups]

    def _roc(self, group: GroupScores) -> Outcomes:
        settings = self._settings
        return _four_classifiers(group, settings.sign) if settings.allow_flip else roc_of(group)

    @cached_property
    def _corners(self) -> list[Ints]:
        if self._settings.allow_flip:
            return [np.arange(4)] * len(self._rocs)
        found = list(map(_corners_of, self._groups, self._rocs, repeat(self._settings)))
        if not self._members:
            return found
        # Everyone's hull says nothing of one member's TPR.
        [roc], [first] = self._rocs, self._firsts
        even = np.linspace(0, roc.size - 1, _MOST_BLIND_POINTS).round().astype(np.int64)
        best = first + np.argmin(roc.losses(*self._settings.costs)[first:])
        return [np.unique([*found[0], *even, first - 1, first, best])]

    def _tprs(self, index: int, points: Ints) -> Floats:
        """Return the TPRs that minTpr holds up at these points of a group, by [TPR, point]."""
        if not self._members:
            return self._rocs[index].at(points).rate("tpr")[None]
        if self._settings.allow_flip:
            return np.array([self._roc(member).rate("tpr") for member in self._members])
        cuts = np.append(np.inf, self._groups[index].low[::-1])[points]
        below = (running_total(m.positive)[np.searchsorted(m.low, cuts)] for m in self._members)
        return 1 - np.array(list(below)) / [[member.positives] for member in self._members]

    @cached_property
    def _firsts(self) -> Ints:
        """Each group's first point that meets minTpr."""

        floor = self._settings.min_tpr
        return np.array([_first_point(own, self._members or [own], floor) for own in self._groups])

    def _mixtures(self, tolerance: float, one_each: bool = False) -> tuple[list[Floats], float]:
        hulls = [roc.at(points) for roc, points in zip(self._rocs, self._corners, strict=True)]
        tprs = list(starmap(self._tprs, enumerate(self._corners))) if self._settings.min_tpr else []
        settings = replace(self._settings, tolerance=tolerance)
        return best_mixtures(hulls, tprs, settings, one_each=one_each)

    def solve(self, tolerance: float) -> list[ThresholdRule]:
        settings = self._settings
        if not settings.randomize:
            mixtures = [(np.array([point]), np.ones(1)) for point in self._plain_points(tolerance)]
        elif settings.allow_flip or self._members:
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
        options = [] if settings.has_floor else [np.zeros(len(self._rocs), dtype=np.int64)]
        if settings.budget == 1 and not (options and any(g.unlabelled for g in self._groups)):
            options.append(np.array([roc.size - 1 for roc in self._rocs]))
        better = min(map(self._loss, options), default=np.inf) * (1 - 1e-9)
        choice = search(tolerance, better, False)
        if choice.points is not None:
            if not choice.proven:
                SEARCH_STOPPED.announce(
                    "The search for plain thresholds stopped at its limit. The rule meets the "
                    "tolerance, but one with a slightly lower loss may exist.",
                )
            return choice.points
        found = "" if choice.proven else "were found, within the search's limit, to "
        points = search(1.0, better, True).points
        if points is None and options:
            return min(options, key=self._loss)
        if points is None:
            raise NoRuleError(
                f"With randomize=False, no thresholds {found}meet {settings.limits_on_volume} "
                "together. Leave more room between them, or allow randomize=True."
            )
        too_tight, enough = tolerance, self._gap(points)
        while enough - too_tight > 2e-6:
            middle = (too_tight + enough) / 2
            points = search(middle, better, True).points
            too_tight, enough = (
                (middle, enough) if points is None else (too_tight, self._gap(points))
            )
        smallest = f"{math.ceil(enough * 1e6 - 1e-7) / 1e6:.6f}".rstrip("0").rstrip(".")
        or_ratio = " Or lower minImpactRatio." if settings.min_impact_ratio else ""
        aim = (
            "do better than accepting or rejecting everyone. The smallest tolerance that does "
            "better"
        )
        if not options:
            aim = f"meet {settings.limits_on_volume}. The smallest tolerance that does"
        raise NoRuleError(
            f"With randomize=False, no thresholds within the tolerance {found}{aim} is {smallest}. "
            f"Set that or more, or allow randomize=True.{or_ratio}"
        )

    def _plain_search(self, tolerance: float) -> Callable[[float, float, bool], Choice]:
        if not self._settings.allow_flip:
            price = self._mixtures(tolerance)[1]
            return PlainSearch(self._rocs, self._settings, price, self._firsts).best

        def search(tolerance: float, below: float, any_will_do: bool) -> Choice:
            try:
                points = np.array([w.argmax() for w in self._mixtures(tolerance, one_each=True)[0]])
            except NoRuleError:
                return Choice(None, proven=True)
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


def _first_point(group: GroupScores, members: Sequence[GroupScores], min_tpr: float | None) -> int:
    """Return the group's first ROC point at which each of its members has that TPR."""
    if not min_tpr:
        return 0
    cuts = []
    for member in members:
        missed = running_total(member.positive)[:-1] / member.positives
        cuts.append(member.low[np.searchsorted(missed, 1 - min_tpr + ROUNDING, "right") - 1])
    return len(group) + 1 - int(np.searchsorted(group.low, min(cuts), "right"))


def best_plain_rule(
    group: GroupScores, settings: ThresholdSettings, members: Sequence[GroupScores] = ()
) -> ThresholdRule:
    """One threshold for all ``members``: the best within the budget and, if it can, the floors."""
    roc, last = roc_of(group), len(group)
    first = _first_point(group, members or [group], settings.min_tpr)
    if settings.budget < 1 or settings.least_selected:
        selected = roc.rate("selection_rate")
        last = int(np.searchsorted(selected, settings.budget + ROUNDING, "right")) - 1
        first = max(first, int(np.searchsorted(selected, settings.least_selected - ROUNDING)))
    first, losses = min(first, last), roc.losses(*settings.costs) / group.total
    return mixture_rule(group, np.array([first + np.argmin(losses[first : last + 1])]), np.ones(1))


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
