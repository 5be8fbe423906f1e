"""A disparity from start to end: two passes over the rows, and what they find."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import reduce
from typing import Protocol

import numpy as np

from spark_fairrank.analyses.audit.request import Request
from spark_fairrank.analyses.disparity.as_audited import as_audited
from spark_fairrank.analyses.disparity.coded_rows import OUTCOME
from spark_fairrank.analyses.disparity.comparisons import Comparisons, MeansEvidence
from spark_fairrank.analyses.disparity.controls import Control
from spark_fairrank.analyses.disparity.grouping import Grouping, Sizes, grouping_of
from spark_fairrank.analyses.disparity.influences import Plan
from spark_fairrank.analyses.disparity.least_squares import Memberships
from spark_fairrank.analyses.disparity.products import Products, Tally
from spark_fairrank.analyses.disparity.regression import Regression, Ungrouped
from spark_fairrank.analyses.disparity.settings import DisparitySettings
from spark_fairrank.checks.rows import about_cluster_cols
from spark_fairrank.core.errors import READ_DIFFERENTLY, FairRankError
from spark_fairrank.core.limits import (
    MAX_CODED_CONTROLS,
    MAX_DECISIONS,
    MAX_STRATA,
    check_group_count,
)
from spark_fairrank.core.notices import Notice, announce
from spark_fairrank.core.rows.faults import Fault
from spark_fairrank.core.rows.screening import Stratum
from spark_fairrank.core.rows.tabulation import Tabulation
from spark_fairrank.core.scores.table import Floats
from spark_fairrank.evidence.groups import Group
from spark_fairrank.evidence.missing import Missing
from spark_fairrank.figures.lazy import Figures
from spark_fairrank.figures.means import ADJUSTED_GAP, MEAN_GAP
from spark_fairrank.figures.reference import REFERENCE_RATIO
from spark_fairrank.stats.intervals import Level

# From so many rows on, a control with a category for each is an id.
_FEWEST_IDS = 30


class Passes(Protocol):
    """The two passes over a table, as Spark or pandas makes them."""

    def tally(self) -> Tally: ...

    def influences(self, plan: Plan) -> Floats: ...

    def tabulation(self, request: Request) -> Tabulation:
        """Count the rows as an audit does. Only a decision with weights or clusters needs that."""


@dataclass(frozen=True, eq=False)
class Findings:
    settings: DisparitySettings
    grouping: Grouping
    evidence: MeansEvidence
    memberships: Memberships
    controls: list[Control]
    # By [group, control]: the part of the group's difference that the control accounts for.
    explained: Floats
    # About controls that give a group away.
    notices: list[Notice]
    # Whether the user named the reference group.
    has_reference: bool

    @property
    def inputs(self) -> Comparisons:
        return self.evidence.inputs


def find(passes: Passes, settings: DisparitySettings) -> Findings:
    announce(about_cluster_cols(settings))
    has_reference = bool(settings.reference_group)
    with np.errstate(all="ignore"):
        tally = passes.tally()
    check_limits(tally, settings)
    width = len(settings.probability_cols) + 1 if settings.probability_cols else 0
    totals = np.reshape(list(tally.strata.values()), (-1, 3 + 2 * width))
    strata = [
        Stratum((), group, None, decision, False, fault, round(rows), weight)
        for (group, decision, fault), (rows, weight) in zip(
            tally.strata, totals[:, :2].tolist(), strict=True
        )
    ]
    grouping = grouping_of(Sizes(strata, *np.split(totals[:, 3:], 2, axis=1)), settings)
    settings = replace(settings, reference_group=grouping.settings.reference_group)
    if tally.is_past_a_limit:
        raise FairRankError(
            f"There are over {MAX_DECISIONS} different decisions, or over {MAX_STRATA:,} "
            "combinations of group and decision. Check decisionCol and groupCols."
        )
    screened, outcomes = grouping.screened, None
    compared_rows = int(screened.rows[grouping.position_of >= 0].sum())
    _check_no_id(tally, settings, compared_rows)
    if settings.decision_col:
        usable = np.flatnonzero(screened.group_of >= 0)
        outcomes = {str(strata[i].decision): float(screened.selected[i]) for i in usable}
    ungrouped = _ungrouped(grouping, totals, outcomes)
    with np.errstate(all="ignore"):
        regression = Regression(_products(tally, outcomes), grouping, settings, ungrouped)
    plan = regression.plan(outcomes)
    (rows, draws), spreads = plan.filled(passes.influences(plan))
    if round(rows) != compared_rows:
        raise FairRankError(READ_DIFFERENTLY)
    raw, adjusted, clusters = regression.means(rows, draws, spreads)

    groups = list(grouping.groups)
    if ungrouped:
        share = ungrouped.weight / (ungrouped.weight + sum(group.weight for group in groups))
        invalid = Group("(invalid)", None, ungrouped.rows, ungrouped.weight, share, np.nan)
        groups.append(grouping.unknown or invalid)
    known = np.pad(grouping.compared, (0, len(groups) - len(grouping.groups)))
    level, shares = Level(settings.confidence), None
    if settings.of_decisions and regression.memberships.are_known:
        shares = as_audited(passes.tabulation, grouping, totals[:, 2], known)
    inputs = Comparisons(settings, level, known, raw, adjusted, clusters, shares)
    listed = [
        MEAN_GAP,
        *[ADJUSTED_GAP] * bool(adjusted),
        *[REFERENCE_RATIO] * settings.of_decisions,
    ]
    missing = Missing.of(
        grouping.lost, groups, bool(settings.decision_col), left_out=screened.left_out
    )
    evidence = MeansEvidence(inputs, Figures(inputs, listed), groups, missing)
    about_controls = regression.controls, regression.explained(), list(regression.notices())
    found = evidence, regression.memberships, *about_controls
    return Findings(settings, grouping, *found, has_reference)


def check_limits(tally: Tally, settings: DisparitySettings) -> None:
    """Refuse too many groups or categories, which the first rows may show already."""
    groups = {group for group, _, _ in tally.strata if None not in group}
    check_group_count(len(groups), settings.group_cols)
    if tally.coded_controls > MAX_CODED_CONTROLS:
        [(widest, count)] = Counter(name[1] for name in tally.controls).most_common(1)
        raise too_many_categories(settings.control_cols[widest], count)


def too_many_categories(column: str, count: int) -> FairRankError:
    return FairRankError(
        f"controlCols make more than {MAX_CODED_CONTROLS:,} columns once each category has one, "
        f"which is the limit. Column {column!r} makes the most: at least {count:,}. If it is an "
        "id, leave it out. If it holds numbers as text, convert it to numbers. Otherwise join its "
        "rare categories."
    )


def _check_no_id(tally: Tally, settings: DisparitySettings, rows: int) -> None:
    for control, levels in Counter(name[1] for name in tally.controls).items():
        if levels == rows >= _FEWEST_IDS:
            raise FairRankError(
                f"Column {settings.control_cols[control]!r} (controlCols) has another category in "
                "every row. If it is an id, leave it out. If it holds numbers as text, convert it "
                "to numbers."
            )


def _products(tally: Tally, outcomes: dict[str, float] | None) -> Products:
    if outcomes is None:
        return tally.products[None]
    # The rows of a decision were summed with an outcome of 0.
    return reduce(
        Products.plus,
        (
            own._replace(centres=own.centres | {OUTCOME: outcomes[decision]})
            for decision, own in tally.products.items()
            if decision in outcomes
        ),
    )


def _ungrouped(
    grouping: Grouping, totals: Floats, outcomes: dict[str, float] | None
) -> Ungrouped | None:
    screened = grouping.screened
    decided = np.array(
        [outcomes.get(str(s.decision), np.nan) if outcomes else 0 for s in screened.strata]
    )
    chosen = grouping.is_ungrouped | (np.array(screened.faults) == Fault.PROBABILITY)
    rows, weights, sums = totals[(chosen := chosen & ~np.isnan(decided)), :3].T
    if not chosen.any():
        return None
    mean = (sums.sum() + weights @ decided[chosen]) / weights.sum()
    return Ungrouped(round(rows.sum()), float(weights.sum()), float(mean))
