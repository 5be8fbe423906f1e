"""GroupCalibration as a Method: its maps, summary and sentences."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.notices import Notice
from spark_fairrank.core.rules import ScoreMap
from spark_fairrank.core.rules.grid_knots import on_grids
from spark_fairrank.core.scores import calibration
from spark_fairrank.core.scores.roc import area_under, roc_of
from spark_fairrank.core.scores.table import Floats, GroupScores
from spark_fairrank.methods import protocol
from spark_fairrank.methods.calibration.curves import Curve, Curves
from spark_fairrank.methods.calibration.rule import ChanceMap
from spark_fairrank.methods.calibration.settings import CalibrationSettings
from spark_fairrank.methods.groups import FitGroups, bounds_of
from spark_fairrank.methods.score_maps import MovesScores, about_stored_direction

# A grid may move the chances of a group's rows by this share of their sum.
_MOST_MOVED = 0.0005
_MOST_KNOTS = _CELLS_TO_JUDGE = 512
# A score that is no probability keeps its order for this many times the fitted range beyond it.
_REACH = 1000


@dataclass(frozen=True)
class Figures:
    calibration_gap: float | None
    log_loss: float
    auc: float


@dataclass(frozen=True)
class CalibrationSummary:
    """Unless the scores were chances already, ``before`` is of the curve common to all groups."""

    scores_were_chances: bool
    before: Figures
    after: Figures


class CalibrationMethod(MovesScores[CalibrationSettings, CalibrationSummary]):
    stage, purpose = "GroupCalibration", "turns scores into each group's chance of being positive"
    settings, summary, rule = CalibrationSettings, CalibrationSummary, ChanceMap
    has_frontier = False

    def fit(
        self, groups: FitGroups, settings: CalibrationSettings
    ) -> tuple[Sequence[ChanceMap], ChanceMap, CalibrationSummary]:
        bounds, curves = groups.bounds(settings), Curves(groups.scores)
        each, scores = [*curves.own(), curves.common], [*groups.scores, groups.everyone]
        *maps, common = _maps(each, scores, bounds, settings.sign)
        were_chances = calibration.are_chances(groups.scores, settings.sign)
        earlier = groups.scores if were_chances else [g.mapped(common) for g in groups.scores]
        later = [group.mapped(own) for group, own in zip(groups.scores, maps, strict=True)]
        together = GroupScores.union(group.at_middles() for group in later)
        figures = _figures(earlier, groups.everyone), _figures(later, together)
        return maps, common, CalibrationSummary(were_chances, *figures)

    def fallback(self, everyone: GroupScores, settings: CalibrationSettings) -> ChanceMap:
        bounds, curves = bounds_of([everyone], settings), Curves([everyone])
        return _maps([curves.common], [everyone], bounds, settings.sign)[0]

    def gap(self, settings: CalibrationSettings) -> str:
        return "calibration_gap"

    def notices(self, model: FittedModel, groups: FitGroups | None) -> Iterator[Notice]:
        # Every fit has checked the direction already.
        if groups is None:
            yield from about_stored_direction(model)

    def summary_text(
        self, settings: CalibrationSettings, summary: CalibrationSummary
    ) -> protocol.SummaryText:
        before, after = summary.before, summary.after
        figures = {"log loss": (before.log_loss, after.log_loss), "AUC": (before.auc, after.auc)}
        if before.calibration_gap is not None and after.calibration_gap is not None:
            figures = {"calibration_gap": (before.calibration_gap, after.calibration_gap)} | figures
        earlier = "before" if summary.scores_were_chances else "one for all"
        return protocol.SummaryText("calibration", earlier, figures)

    def wording(self, settings: CalibrationSettings, adverse: bool) -> protocol.Wording:
        better, worse = ("falls", "rises") if adverse else ("rises", "falls")
        return protocol.Wording(
            moves=f"The chance {better} for {{gain}} of rows, and {worse} for {{lose}}. The order "
            "within each group stays.",
            gain_and_lose=f"The share of each group whose chance {better} (gain) or {worse} "
            "(lose). It is compared with the score or, if that is no chance, with the curve common "
            "to all groups.",
            alternative="The group-blind alternative is one curve for all groups. It changes no "
            "ranking, and needs no group.",
        )

    def plot(
        self, rules: Mapping[int, ScoreMap], groups: Mapping[int, GroupScores], sign: float
    ) -> protocol.Drawing:
        return protocol.Drawing(
            "Chance maps",
            "The chance of being positive that the model gives each score.",
            ("Score", "Chance"),
            {i: rule.line(groups[i], sign) for i, rule in rules.items()},
            diagonal=calibration.are_chances(groups.values(), sign),
        )


def _maps(
    curves: Sequence[Curve],
    groups: Sequence[GroupScores],
    bounds: tuple[float, float] | None,
    sign: float,
) -> list[ChanceMap]:
    """Make each curve a map, on the coarsest grid that is as good."""
    if bounds:
        exact = [ScoreMap(*_closed(*curve, bounds)) for curve in curves]
    else:
        exact = [ScoreMap(*_strictly_rising(*curve)) for curve in curves]
        low, high = min(c.scores[0] for c in curves), max(c.scores[-1] for c in curves)
        reach = _REACH * max(high - low, abs(low) / _REACH, abs(high) / _REACH) or 1.0
        # With an end on each side of 0, no distance from one overflows.
        bounds = min(low - reach, 0), max(high + reach, 0)
    coarse = [group.binned(_CELLS_TO_JUDGE).at_middles() for group in groups]

    def is_as_good(maps: Sequence[ScoreMap]) -> bool:
        for group, before, after in zip(coarse, exact, maps, strict=True):
            was, now = (
                np.interp(group.low, each.scores, each.fair_scores) for each in (before, after)
            )
            rarer = min(group.weight @ was, group.weight @ (1 - was))
            if not group.weight @ np.abs(now - was) <= _MOST_MOVED * rarer:
                return False
        return True

    grids = on_grids(exact, coarse, sign, _MOST_KNOTS)
    maps = next(filter(is_as_good, grids), exact)
    return [ChanceMap(*_closed(each.scores, each.fair_scores, bounds)) for each in maps]


def _closed(scores: Floats, chances: Floats, ends: tuple[float, float]) -> tuple[Floats, Floats]:
    """Carry a curve on to both ends, over which its odds halve and double."""
    if ends[0] < scores[0]:
        scores, chances = (
            np.append(ends[0], scores),
            np.append(chances[0] / (2 - chances[0]), chances),
        )
    if ends[1] > scores[-1]:
        scores, chances = np.append(scores, ends[1]), np.append(chances, 2 / (1 + 1 / chances[-1]))
    return _strictly_rising(scores, chances)


def _strictly_rising(scores: Floats, chances: Floats) -> tuple[Floats, Floats]:
    """Drop the knots that rounding has left level."""
    rising = np.append(True, chances[1:] > np.maximum.accumulate(chances)[:-1])
    return scores[rising], chances[rising]


def _figures(groups: Sequence[GroupScores], everyone: GroupScores) -> Figures:
    rarer = (calibration.by_rarer_outcome([group], group)[0] for group in groups)
    counts = ((group, calibration.expected_positives(group)) for group in rarer)
    gaps = [calibration.worst_band(g).miscount / expected for g, expected in counts if expected]
    gap = max(gaps, default=np.inf)
    auc = float(area_under(roc_of(everyone)))
    return Figures(gap if np.isfinite(gap) else None, calibration.log_loss(groups), auc)
