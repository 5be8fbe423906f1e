"""XOrder as a Method: its fit, frontier, summary, sentences and plot."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from typing import Annotated

import numpy as np
from msgspec import Meta

from spark_fairrank.core.errors import count_of
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rows.canonical import group_name
from spark_fairrank.core.rules import UNCHANGED, ScoreMap
from spark_fairrank.core.scores.ranking import Ranking
from spark_fairrank.core.scores.table import LABELLED
from spark_fairrank.methods import protocol
from spark_fairrank.methods.groups import FitGroups
from spark_fairrank.methods.progress import progress
from spark_fairrank.methods.score_maps import MovesScores, rows_by_rule_and_label
from spark_fairrank.methods.xorder.settings import XOrderSettings
from spark_fairrank.methods.xorder.solve import hulls_of, on_a_grid, pose, solve

# In simulations dp and hull understate the gap by a third of its standard error. This adds that.
_SHARE_OF_RISK = 0.4


@dataclass(frozen=True)
class RankingFigures:
    auc: float
    xauc_gap: float
    prf_gap: float

    @classmethod
    def of(cls, ranking: Ranking) -> "RankingFigures":
        return cls(ranking.auc, ranking.gap("xauc"), ranking.gap("prf"))


@dataclass(frozen=True)
class Attempt:
    auc: float
    gap: float
    objective: float


@dataclass(frozen=True)
class XOrderSummary:
    metric: Annotated[str, Meta(pattern="^(xauc|prf)$")]
    solver: str
    reference_group: str
    before: RankingFigures
    after: RankingFigures
    objective: float
    upper_bound: float | None
    tolerance_met: bool | None
    solvers: dict[str, Attempt]


class XOrderMethod(MovesScores[XOrderSettings, XOrderSummary]):
    stage, purpose = "XOrder", "adjusts scores"
    settings, summary = XOrderSettings, XOrderSummary

    def fit(
        self, groups: FitGroups, settings: XOrderSettings
    ) -> tuple[Sequence[ScoreMap], ScoreMap, XOrderSummary]:
        problem, lam = pose(groups, settings), settings.lam
        hulls = hulls_of(problem)
        kept, results = solve(problem, hulls)
        best = results[kept] = on_a_grid(problem, results[kept])
        attempts = {
            n: Attempt(r.auc, r.gap, r.auc - (lam or 0) * r.gap) for n, r in results.items()
        }
        allowed = max(settings.allowed_gap, best.gap) if lam is None else 0.0
        summary = XOrderSummary(
            settings.metric,
            kept,
            groups.names[problem.reference],
            before=RankingFigures.of(problem.unchanged.ranking),
            after=RankingFigures.of(best.ranking),
            objective=attempts[kept].objective,
            upper_bound=hulls.upper_bound(allowed, lam) if hulls else None,
            tolerance_met=problem.meets(best.gap) if lam is None else None,
            solvers=attempts,
        )
        return best.maps, UNCHANGED, summary

    def frontier(
        self, groups: FitGroups, settings: XOrderSettings, tolerances: Sequence[float] | None
    ) -> Iterator[protocol.FrontierPoint]:
        problem = pose(groups, replace(settings, lam=None))
        hulls = hulls_of(problem)
        if tolerances is None:
            at_best_auc = abs(hulls.merge(0).gap) if hulls else 0
            tolerances = protocol.tolerances_up_to(max(problem.unchanged.gap, at_best_auc))
        for tolerance in progress(tolerances, "frontier"):
            point = replace(problem, settings=replace(problem.settings, tolerance=tolerance))
            kept, results = solve(point, hulls)
            best = on_a_grid(point, results[kept])
            gap, auc = best.gap, best.auc
            bound = hulls.upper_bound(max(tolerance, gap), None) if hulls else np.nan
            reached = {"tolerance": tolerance, "gap": gap, "auc": auc}
            yield reached | {"upper_bound": bound, "solver": kept}

    def for_sketch(self, settings: XOrderSettings, group_count: int) -> XOrderSettings:
        solver = "hull" if group_count == 2 else "smooth"
        return replace(settings, solver=solver, reference_group=None, query_cols=())

    def gap(self, settings: XOrderSettings) -> str:
        return f"{settings.metric}_gap"

    def limits(self, settings: XOrderSettings) -> list[protocol.Target]:
        share = _SHARE_OF_RISK if settings.solver in ("dp", "hull") else 1.0
        return [limit._replace(share_of_risk=share) for limit in super().limits(settings)]

    def gap_reached(self, model: FittedModel) -> float:
        return getattr(model.summary.after, f"{model.summary.metric}_gap")

    def one_row(self, model: FittedModel) -> float:
        return 1 / max(float(rows_by_rule_and_label(model)[:, LABELLED].min()), 1)

    def shortfall(self, model: FittedModel) -> str:
        metric, smallest = model.summary.metric, min(model.groups.items(), key=lambda g: g[1].rows)
        reached = self.gap_reached(model)
        return (
            f"the smallest {metric} gap reached is {reached:.4f}. Few distinct scores or small "
            f"groups limit it; the smallest group is {group_name(smallest[0])!r}, with "
            f"{count_of(smallest[1].rows)}. Raise tolerance, or set poolBelow."
        )

    def summary_text(
        self, settings: XOrderSettings, summary: XOrderSummary
    ) -> protocol.SummaryText:
        values = zip(astuple(summary.before), astuple(summary.after), strict=True)
        figures = dict(zip(("AUC", "xAUC gap", "PRF gap"), values, strict=True))
        remarks = []
        if summary.upper_bound is not None:
            priced = settings.lam is not None
            remarks.append(
                f"{'AUC - lam * gap' if priced else 'AUC'} is {summary.objective:.4f}; "
                f"no order-keeping adjustment{'' if priced else ' within this gap'} "
                f"exceeds {summary.upper_bound:.4f}."
            )
        fitted = f"xOrder{' inside queries' if settings.queries else ''} (kept: {summary.solver})"
        return protocol.SummaryText(fitted, "before", figures, remarks)
