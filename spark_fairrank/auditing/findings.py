"""All that an audit finds, as typed values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from spark_fairrank.auditing import doubts
from spark_fairrank.auditing.doubts import Doubt
from spark_fairrank.auditing.drift import Drift
from spark_fairrank.auditing.evidence import Adjustment, Evidence, Needs, Scores
from spark_fairrank.auditing.figures import FIGURES, GROUP_FIGURES
from spark_fairrank.auditing.figures.declaration import Figure, GroupFigure, Value
from spark_fairrank.auditing.intervals import Estimate, Level
from spark_fairrank.auditing.request import Request
from spark_fairrank.auditing.selection import Selection
from spark_fairrank.core.errors import warn
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.model_file import checksum
from spark_fairrank.core.rows.canonical import GroupKey, group_name, unused_name
from spark_fairrank.core.rows.screening import UNKNOWN_GROUP, warn_if_reversed
from spark_fairrank.core.rows.tabulation import Tabulation
from spark_fairrank.core.scores.queries import Tally
from spark_fairrank.core.scores.rates import Outcomes
from spark_fairrank.core.scores.table import Floats, ScoreTable
from spark_fairrank.core.settings import AuditSettings
from spark_fairrank.methods.protocol import Method
from spark_fairrank.methods.registry import METHODS


@dataclass(frozen=True)
class Group:
    name: str
    # None for the rows that have no group.
    key: GroupKey | None
    rows: int
    weight: float
    share: float
    positive_rate: float


@dataclass(frozen=True, eq=False)
class View:
    """The figures for one set of scores and decisions: before a model, after it, or without one."""

    figures: dict[str, Estimate]
    by_group: dict[str, Any]
    xauc: Floats | None
    binning_error: dict[str, float] | None
    # Where there are labels and decisions.
    outcomes: Outcomes | None

    @classmethod
    def of(cls, evidence: Evidence) -> "View":
        ranking = evidence.scores.ranking if evidence.has(Needs.SCORES | Needs.LABELS) else None
        figures = {
            name: figure.compute(evidence) if evidence.has(figure.needs) else Estimate()
            for name, figure in FIGURES.items()
            if figure.always_listed or evidence.has(figure.needs)
        }
        by_group = {f.name: f.compute(evidence) for f in GROUP_FIGURES if evidence.has(f.needs)}
        judged = evidence.has(Needs.LABELS | Needs.DECISIONS)
        outcomes = evidence.selection.outcomes if judged else None
        if ranking is None:
            return cls(figures, by_group, None, None, outcomes)
        return cls(figures, by_group, ranking.xauc, ranking.binning_errors, outcomes)

    def __getitem__(self, figure: GroupFigure[Value]) -> Sequence[Value]:
        return self.by_group[figure.name]


class Option(NamedTuple):
    """A way to treat the rows, with the measure of accuracy that the model's method trades."""

    view: View
    accuracy: float


@dataclass(frozen=True)
class Comparison:
    """A model against what came before it, and against its group-blind fallback."""

    model: FittedModel
    before: Option
    after: Option
    blind: Option
    blind_threshold: float | None

    @property
    def method(self) -> Method[Any, Any]:
        return METHODS[self.model.settings.method]

    @property
    def cost(self) -> float:
        return self.method.cost.sign * (self.after.accuracy - self.before.accuracy) + 0.0


class Readings(NamedTuple):
    """Figures by name as they would be if the rows were read otherwise. A gate looks at these."""

    # Ratios, if being selected were bad where it is taken as good, or the other way round.
    reversed: dict[str, Estimate]
    # Figures of decisions, with the rows that have no group as one more group.
    with_unknown: dict[str, Estimate]
    # The same, with intervals that allow for rows left out, and for a few heavy rows.
    at_worst: dict[str, Estimate]


@dataclass(frozen=True)
class Findings:
    """``now`` is what holds after the model, if there is one. ``table`` is from before it."""

    settings: AuditSettings
    table: ScoreTable
    left_out: dict[str, int]
    groups: list[Group]
    now: View
    comparison: Comparison | None
    doubts: list[Doubt]
    readings: Readings
    # The model as it was fitted, where its pooled groups are one group here.
    levelled_from: FittedModel | None = None

    @property
    def unknown_group_rows(self) -> int:
        return sum(group.rows for group in self.groups if group.key is None)

    @property
    def unlabelled_rows(self) -> int:
        return self.table.unlabelled_rows if self.settings.label_col else 0

    @property
    def sha256(self) -> str | None:
        return checksum(self.levelled_from or self.comparison.model) if self.comparison else None

    @property
    def absent_groups(self) -> list[str]:
        fitted = self.comparison.model.groups if self.comparison else ()
        return [group_name(key) for key in fitted if key not in self.table.groups]


def find(data: Tabulation, request: Request) -> Findings:
    table, settings = data.table, request.settings
    before, after = next(iter(data.tallies), None), data.tallies[1:]
    scores = Scores(table.parts, np.array([key != UNKNOWN_GROUP for key in table.groups]), before)
    counted = scores.first_k if settings.top_k else None
    if data.selection is not None:
        counted = Selection(data.selection, scores.clusters)
    evidence = Evidence(settings, Level(settings.confidence, settings.clustered), scores, counted)
    comparison = None
    if request.model:
        evidence, comparison = _compare(evidence, table, request.model, *after)
    now, groups = comparison.after.view if comparison else View.of(evidence), _groups(table)
    in_doubt = [
        *doubts.about_groups(evidence, [group.name for group in groups]),
        *doubts.about_rows_left_out(data),
        *doubts.about_model(data, request),
    ]
    readings = _readings(evidence, data, [FIGURES[name] for name in now.figures])
    return Findings(settings, table, data.left_out, groups, now, comparison, in_doubt, readings)


def _readings(evidence: Evidence, data: Tabulation, figures: list[Figure]) -> Readings:
    settings, known = evidence.settings, evidence.scores.known
    other = replace(evidence, settings=replace(settings, adverse=not settings.adverse))
    readings = Readings({f.name: f.compute(other) for f in figures if f.adverse_meaning}, {}, {})
    if not evidence.has(Needs.DECISIONS):
        return readings
    gaps = [figure for figure in figures if figure.of_decisions and figure.between]
    decided = replace(evidence, counted=evidence.selection, chances=None)
    if not known.all():
        everyone = replace(decided, scores=replace(evidence.scores, known=np.ones_like(known)))
        readings.with_unknown.update((gap.name, gap.compute(everyone)) for gap in gaps)
    # A row without a score gets no decision from a threshold or a model. Any other may have one.
    undecided = {"score"} if evidence.selection is not evidence.counted else set()
    lost = doubts.lost_weights(data) if data.left_out.keys() - undecided else None
    if lost is not None or settings.weight_col:
        worst = replace(evidence.selection, lost=lost, weighted=bool(settings.weight_col))
        readings.at_worst.update(
            (gap.name, gap.compute(replace(decided, counted=worst))) for gap in gaps
        )
    return readings


def warn_about(findings: Findings) -> None:
    settings, comparison = findings.settings, findings.comparison
    warn_if_reversed(
        (comparison.before.view if comparison else findings.now).figures["auc"].value, settings
    )
    if sum(group.key is not None for group in findings.groups) < 2:
        warn(
            f"groupCols {list(settings.group_cols)} hold fewer than two groups, "
            "so every gap is undefined. Check groupCols and any filter on the input."
        )
    for doubt in findings.doubts:
        warn(str(doubt))


def _groups(table: ScoreTable) -> list[Group]:
    unknown = unused_name("(unknown)", map(group_name, table.groups))
    total = sum(group.total for group in table.parts)
    return [
        Group(
            group_name(key) if key else unknown,
            key or None,
            group.rows,
            group.total,
            group.total / total,
            group.positives / (group.labelled or np.nan),
        )
        for key, group in table.groups.items()
    ]


def _compare(
    given: Evidence, table: ScoreTable, model: FittedModel, tally: Tally | None = None
) -> tuple[Evidence, Comparison]:
    """The evidence after the model, and how it compares."""
    settings, method = given.settings, METHODS[model.settings.method]
    rules = [model.rule_for(key).oriented(settings.sign) for key in table.groups]
    blind = given.under([model.fallback.oriented(settings.sign)] * len(rules))
    earlier = given.cell_decisions or blind.cell_decisions or [np.zeros(1)] * len(rules)
    moves = []
    for rule, group, chances in zip(rules, table.parts, earlier, strict=True):
        change = rule.change(group.middle, chances) * (-1 if settings.adverse else 1)
        moves.append(np.maximum([change, -change], 0) @ (group.weight / group.total))
    gains, losses = np.transpose(moves)
    after = replace(
        given.under(rules, tally), adjusted=Adjustment(gains, losses, Drift.of(table, model))
    )

    def option(evidence: Evidence) -> Option:
        view = View.of(evidence)
        return Option(
            view, method.accuracy(model.settings, view.figures["auc"].value, view.outcomes)
        )

    fallback = option(blind)
    before = option(given) if given.has(Needs.DECISIONS) and given != blind else fallback
    threshold = next(iter(model.fallback.decision_cuts(settings.threshold)), None)
    return after, Comparison(model, before, option(after), fallback, threshold)
