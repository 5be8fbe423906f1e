"""ScoreParity as a Method: its fit, frontier, summary and sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rules import UNCHANGED, ScoreMap
from spark_fairrank.core.rules.grid_knots import MOST_AUC_LOST, on_grids
from spark_fairrank.core.scores.roc import area_under, roc_of
from spark_fairrank.core.scores.table import AMONG, Floats, GroupScores
from spark_fairrank.methods import protocol
from spark_fairrank.methods.groups import FitGroups
from spark_fairrank.methods.parity.quantiles import Matching, Move
from spark_fairrank.methods.parity.settings import ParitySettings
from spark_fairrank.methods.score_maps import MovesScores, rows_by_rule_and_label

# With no tolerance, the straight lines between knots may leave this much.
_GAP_SLACK = 0.005
_MOST_GAP_ADDED = _GAP_SLACK / 10


@dataclass(frozen=True)
class Figures:
    """``ks_gap`` is among the rows that are matched."""

    ks_gap: float
    auc: float | None


@dataclass(frozen=True)
class Tie:
    group: str
    score: float
    share: float


@dataclass(frozen=True)
class ParitySummary:
    among: str
    reference_group: str | None
    before: Figures
    after: Figures
    # Of the way to the common quantiles.
    fraction: float
    mean_move: float
    tolerance_met: bool
    largest_tie: Tie


class ParityMethod(MovesScores[ParitySettings, ParitySummary]):
    stage, purpose = "ScoreParity", "makes scores fair at every threshold"
    settings, summary = ParitySettings, ParitySummary

    def fit(
        self, groups: FitGroups, settings: ParitySettings
    ) -> tuple[Sequence[ScoreMap], ScoreMap, ParitySummary]:
        matching = Matching(groups, settings)
        move, met = _solve(groups, matching, settings, settings.allowed_gap)
        tie = _largest_tie(groups, matching, settings)
        before, after = (Figures(m.gap, _auc(groups, m)) for m in (matching.at(0.0), move))
        reference = None if matching.reference is None else groups.names[matching.reference]
        moved = move.fraction, _mean_move(groups, move)
        summary = ParitySummary(settings.among, reference, before, after, *moved, met, tie)
        return move.maps, UNCHANGED, summary

    def frontier(
        self, groups: FitGroups, settings: ParitySettings, tolerances: Sequence[float] | None
    ) -> Iterator[protocol.FrontierPoint]:
        matching = Matching(groups, settings)
        if tolerances is None:
            tolerances = protocol.tolerances_up_to(matching.at(0.0).gap)
        for tolerance in tolerances:
            move, _ = _solve(groups, matching, settings, tolerance)
            auc = _auc(groups, move)
            yield {
                "tolerance": tolerance,
                "gap": move.gap,
                "auc": np.nan if auc is None else auc,
                "fraction": move.fraction,
                "mean_move": _mean_move(groups, move),
            }

    def for_sketch(self, settings: ParitySettings, group_count: int) -> ParitySettings:
        return replace(settings, reference_group=None)

    def gap(self, settings: ParitySettings) -> str:
        return "ks_gap" if settings.among == "all" else f"{settings.among}_ks_gap"

    def gap_reached(self, model: FittedModel) -> float:
        return model.summary.after.ks_gap

    def one_row(self, model: FittedModel) -> float:
        matched = rows_by_rule_and_label(model)[:, AMONG[model.summary.among]]
        return 1 / max(float(matched.sum(axis=1).min()), 1)

    def shortfall(self, model: FittedModel) -> str:
        assert isinstance(model.settings, ParitySettings)
        gap, tie = model.summary.after.ks_gap, model.summary.largest_tie
        cause = _cause(gap, tie, self.one_row(model))
        return f"the smallest {self.gap(model.settings)} reached is {gap:.4f}. {cause}"

    def summary_text(
        self, settings: ParitySettings, summary: ParitySummary
    ) -> protocol.SummaryText:
        before, after, tie = summary.before, summary.after, summary.largest_tie
        figures = {self.gap(settings): (before.ks_gap, after.ks_gap)}
        if before.auc is not None and after.auc is not None:
            figures["AUC"] = before.auc, after.auc
        remarks = [
            f"Scores go {summary.fraction:.0%} of the way to the common quantiles, a mean move of "
            f"{summary.mean_move:.4g}."
        ]
        if not summary.tolerance_met:
            remarks.append(f"The largest tie is {tie.share:.1%} of group {tie.group!r}.")
        fitted = f"score parity among {settings.among}"
        return protocol.SummaryText(fitted, "before", figures, remarks)


def _solve(
    groups: FitGroups, matching: Matching, settings: ParitySettings, tolerance: float
) -> tuple[Move, bool]:
    """Return the move, on the coarsest grid that is as good, and whether it meets the tolerance."""
    exact = matching.within(tolerance)
    allowed = tolerance or _GAP_SLACK + max(1 / group.rows for group in matching.matched)
    if exact.gap <= allowed:
        for maps in on_grids(exact.maps, groups.scores, settings.sign, settings.max_knots):
            found = matching.judged(exact.fraction, maps)
            is_level = found.gap <= min(allowed, exact.gap + _MOST_GAP_ADDED)
            if is_level and _auc_lost(groups, exact, found) <= MOST_AUC_LOST:
                return found, True
    return exact, exact.gap <= allowed


def _auc_lost(groups: FitGroups, exact: Move, found: Move) -> float:
    """Without labels, return how far the rows move in the ranking on average, as a share of it."""
    before, after = _auc(groups, exact), _auc(groups, found)
    if before is not None and after is not None:
        return before - after
    weights = np.concatenate([group.weight for group in groups.scores])
    shares = weights / weights.sum()

    def ranks(move: Move) -> Floats:
        moved = [rule(group.middle) for group, rule in zip(groups.scores, move.maps, strict=True)]
        distinct, index = np.unique(np.concatenate(moved), return_inverse=True)
        tied = np.bincount(index, shares, len(distinct))
        return (np.cumsum(tied) - tied / 2)[index]

    return float(shares @ np.abs(ranks(found) - ranks(exact)))


def _largest_tie(groups: FitGroups, matching: Matching, settings: ParitySettings) -> Tie:
    ties = []
    for name, group in zip(groups.names, matching.matched, strict=True):
        shares = group.weight * (group.low == group.high) / group.total
        score = settings.sign * group.low[shares.argmax()] + 0.0
        ties.append(Tie(name, float(score), float(shares.max())))
    return max(ties, key=lambda tie: tie.share)


def _cause(gap: float, tie: Tie, one_row: float) -> str:
    if tie.share < gap / 4:
        return "The maps are too coarse for it. Raise maxKnots, or tolerance."
    if tie.share <= one_row * (1 + 1e-9):
        return f"One row is {tie.share:.1%} of group {tie.group!r}. Raise tolerance, or poolBelow."
    return (
        f"A map cannot split a tie, and {tie.share:.1%} of group {tie.group!r} is tied at "
        f"{tie.score:g}. Use a score with more distinct values, or FairThresholds for one cut."
    )


def _auc(groups: FitGroups, move: Move) -> float | None:
    if not (any(g.positives for g in groups.scores) and any(g.negatives for g in groups.scores)):
        return None
    moved = (g.mapped(rule).at_middles() for g, rule in zip(groups.scores, move.maps, strict=True))
    return float(area_under(roc_of(GroupScores.union(moved))))


def _mean_move(groups: FitGroups, move: Move) -> float:
    total, pairs = sum(g.total for g in groups.scores), zip(groups.scores, move.maps, strict=True)
    return float(sum(g.weight / total @ np.abs(rule(g.middle) - g.middle) for g, rule in pairs))
