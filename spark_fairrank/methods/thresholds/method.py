"""FairThresholds as a Method: its fit, frontier, sentences and plot."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict

import numpy as np

from spark_fairrank.checks.fits import TRIVIAL_RULE
from spark_fairrank.core.errors import FairRankError, count_of, listing
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.notices import Notice
from spark_fairrank.core.scores.rates import Outcomes
from spark_fairrank.core.scores.roc import area_under, roc_of, upper_corners
from spark_fairrank.core.scores.table import GroupScores
from spark_fairrank.methods import protocol
from spark_fairrank.methods.groups import FitGroups
from spark_fairrank.methods.progress import progress
from spark_fairrank.methods.thresholds.programme import NoRuleError
from spark_fairrank.methods.thresholds.rule import ThresholdRule
from spark_fairrank.methods.thresholds.settings import ThresholdSettings
from spark_fairrank.methods.thresholds.solve import (
    ThresholdSolver,
    best_plain_rule,
)
from spark_fairrank.methods.thresholds.summary import ThresholdSummary, achieved
from spark_fairrank.methods.thresholds.wording import verb_for

# A rule that keeps less than this share of what the score is worth is all but trivial.
_NEARLY_TRIVIAL = 0.25
# A threshold that saves less than this share of the loss is all but trivial itself, at these costs.
_WORTH_HAVING = 0.05
# A smaller group's ROC curve has so few steps that matching it can spoil every group's rule.
_FEW_ROWS = 100
_FRONTIER_COLUMNS = ("gap", "loss", "selection_rate", "coin_share")
_TITLES = {
    "loss": "loss per row",
    "tpr_gap": "TPR gap",
    "lowest_tpr": "lowest TPR",
    "fpr_gap": "FPR gap",
    "selection_rate_gap": "selection-rate gap",
    "impact_ratio": "impact ratio",
    "selection_rate": "selection rate",
    "coin_share": "share left to the coin",
}


class ThresholdMethod(protocol.Method[ThresholdSettings, ThresholdSummary]):
    stage, purpose = "FairThresholds", "makes decisions"
    settings, summary, rule = ThresholdSettings, ThresholdSummary, ThresholdRule
    cost = protocol.Cost("loss", "Loss per row", "The loss per row", sign=1)

    def fit(
        self, groups: FitGroups, settings: ThresholdSettings
    ) -> tuple[Sequence[ThresholdRule], ThresholdRule, ThresholdSummary]:
        rules = _rules_by_tolerance(groups, settings)(settings.allowed_gap)
        blind = best_plain_rule(groups.everyone, settings, groups.scores)
        before = achieved(groups, [blind] * len(rules), settings)
        after = achieved(groups, rules, settings)
        return rules, blind, ThresholdSummary(settings.constraint, before, after)

    def fallback(self, everyone: GroupScores, settings: ThresholdSettings) -> ThresholdRule:
        return best_plain_rule(everyone, settings)

    def frontier(
        self, groups: FitGroups, settings: ThresholdSettings, tolerances: Sequence[float] | None
    ) -> Iterator[protocol.FrontierPoint]:
        if not settings.held_rates:
            raise FairRankError(
                f"constraint={settings.constraint!r} has no tolerance to trade. Choose another."
            )
        rules_at = _rules_by_tolerance(groups, settings)
        if tolerances is None:
            tolerances = protocol.tolerances_up_to(achieved(groups, rules_at(1.0), settings).gap)
        for tolerance in progress(tolerances, "frontier"):
            try:
                figures = vars(achieved(groups, rules_at(tolerance), settings))
            except NoRuleError:
                figures = dict.fromkeys(_FRONTIER_COLUMNS, np.nan)
            yield {"tolerance": tolerance, **{name: figures[name] for name in _FRONTIER_COLUMNS}}

    def gap(self, settings: ThresholdSettings) -> str:
        held = settings.held_rates
        if settings.min_impact_ratio and not held:
            return "impact_ratio"
        return f"{held[0]}_gap" if len(held) == 1 else "equalized_odds_gap"

    def limits(self, settings: ThresholdSettings) -> list[protocol.Target]:
        limits = super().limits(settings) if settings.held_rates else []
        if ratio := settings.min_impact_ratio:
            limits.append(protocol.Target("min_impact_ratio", "impact_ratio", ratio, 1.0))
        if settings.min_tpr:
            limits.append(protocol.Target("min_tpr", "lowest_tpr", settings.min_tpr, 1.0))
        return limits

    def accuracy(self, settings: ThresholdSettings, auc: float, outcomes: Outcomes | None) -> float:
        return outcomes.loss_per_row(*settings.costs) if outcomes else np.nan

    def summary_text(
        self, settings: ThresholdSettings, summary: ThresholdSummary
    ) -> protocol.SummaryText:
        before, after = asdict(summary.before), asdict(summary.after)
        for stage in (before, after):
            stage["lowest_tpr"] = min(group["tpr"] for group in stage["groups"].values())
        pairs = {title: (before[name], after[name]) for name, title in _TITLES.items()}
        figures = {title: pair for title, pair in pairs.items() if None not in pair}
        return protocol.SummaryText(summary.constraint, "one for all", figures)

    def notices(self, model: FittedModel, groups: FitGroups | None) -> Iterator[Notice]:
        assert isinstance(model.settings, ThresholdSettings)
        positives = sum(group.positive_weight for group in model.records)
        negatives = sum(group.negative_weight for group in model.records)
        return _about_trivial_rule(model.summary, model.settings, positives, negatives, groups)

    def wording(self, settings: ThresholdSettings, adverse: bool) -> protocol.Wording:
        gain, lose = ("cleared", "flagged") if adverse else ("selected", "rejected")
        return protocol.Wording(
            source="“Before” means {source}.",
            moves=f"{{against}}, {{gain}} of rows are newly {gain} and {{lose}} newly {lose}.",
            gain_and_lose=f"The share of each group newly {gain} (gain) or newly {lose} (lose), "
            "compared with {baseline}.",
            alternative="The group-blind alternative has one rule for everyone: {does}.\n"
            f"Loss counts {settings.false_positive_cost:g} for each negative selected and "
            f"{settings.false_negative_cost:g} for each positive {verb_for(False, adverse).done}.",
        )

    def plot(
        self, rules: Mapping[int, ThresholdRule], groups: Mapping[int, GroupScores], sign: float
    ) -> protocol.Drawing:
        means = [sign * group.mean_score for group in groups.values()]
        spanned = np.concatenate([means, *(rule.cuts for rule in rules.values())])
        margin = np.ptp(spanned) / 6 or 0.5
        left, right = spanned.min() - margin, spanned.max() + margin
        bands = {i: rule.bands for i, rule in rules.items()}
        return protocol.Drawing(
            "Threshold bands",
            "Each group's chance of selection at each score. Between 0 and 1, a coin decides.",
            ("Score", "Chance of selection"),
            {
                i: (np.hstack((left, cuts.repeat(2), right)), chances.repeat(2))
                for i, (cuts, chances) in bands.items()
            },
        )


def _rules_by_tolerance(
    groups: FitGroups, settings: ThresholdSettings
) -> Callable[[float], list[ThresholdRule]]:
    if settings.allow_flip and not np.isin(settings.sign * groups.everyone.high, (0, 1)).all():
        raise FairRankError(
            f"allowFlip is for 0/1 predictions, and column {settings.score_col!r} holds other "
            "values. Unset allowFlip."
        )
    if not settings.ignores_groups:
        return ThresholdSolver(groups.scores, settings).solve
    solver = ThresholdSolver([groups.everyone], settings, groups.scores)
    return lambda tolerance: solver.solve(tolerance) * len(groups.scores)


def _about_trivial_rule(
    summary: ThresholdSummary,
    settings: ThresholdSettings,
    positives: float,
    negatives: float,
    groups: FitGroups | None,
) -> Iterator[Notice]:
    """Find a rule that is hardly better than one decision for all. Only a fit has ``groups``."""
    selection_rate, trivial = summary.after.selection_rate, settings.false_negative_cost * positives
    if settings.has_floor:
        # Rejecting everyone is ruled out, and so is no rule to compare with.
        trivial = np.nan
    if settings.budget == 1:
        trivial = np.fmin(trivial, settings.false_positive_cost * negatives)
    trivial /= (positives + negatives) or np.nan
    worth, kept = trivial - summary.before.loss, trivial - summary.after.loss
    verdict = verb_for(selection_rate >= 0.5, settings.adverse).doing
    if worth > 1e-12 and kept < _NEARLY_TRIVIAL * worth:
        rarer, blind = (
            min(rate, 1 - rate) for rate in (selection_rate, summary.before.selection_rate)
        )
        is_made_trivial = worth >= _WORTH_HAVING * trivial and rarer < _NEARLY_TRIVIAL * blind
        yield TRIVIAL_RULE.notice(
            f"The rule selects {selection_rate:.1%} of rows, and does little better than {verdict} "
            f"everyone. {_likely_cause(groups)}{_possible_conflict(settings)}",
            None if is_made_trivial else "warning",
        )
    elif min(selection_rate, 1 - selection_rate) < 1e-12:
        yield TRIVIAL_RULE.notice(
            f"At these costs no threshold does better than {verdict} everyone, so the rule does "
            f"that. Check falsePositiveCost, falseNegativeCost, "
            f"{settings.limits_on_volume or 'maxSelectionRate'} and minImpactRatio.",
            "warning",
        )


def _possible_conflict(settings: ThresholdSettings) -> str:
    if not settings.min_impact_ratio or settings.constraint == "none":
        return ""
    return f" Also, minImpactRatio may conflict with {settings.constraint}: try the fit without it."


def _likely_cause(groups: FitGroups | None) -> str:
    if not groups:
        return "Raise tolerance, or set poolBelow."
    sizes = dict(zip(groups.names, (own.rows for own in groups.scores), strict=True))
    fix = "Raise tolerance, or set poolBelow." if len(sizes) > 2 else "Raise tolerance."
    rocs = map(roc_of, groups.scores)
    weakest = int(np.argmin([area_under(roc.at(upper_corners(roc))) for roc in rocs]))
    tiny = [name for name, rows in sizes.items() if rows < _FEW_ROWS]
    if len(sizes) > 2 and len(tiny) == 1:
        # Alone, it has nothing to be pooled with.
        fix = "Raise tolerance, or join the small group to another, or leave its rows out."
    if len(sizes) > 2 and tiny and groups.names[weakest] not in tiny:
        return (
            f"The noise of a small group can cause that, and there are under {_FEW_ROWS} rows in "
            f"{listing(tiny)}. {fix}"
        )
    return (
        f"Group {groups.names[weakest]!r} ({count_of(groups.scores[weakest].rows)}) holds it back: "
        f"the score ranks that group worst. {fix}"
    )
