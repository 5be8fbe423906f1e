"""An audit's results as typed values. The gate and every output read these."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from spark_fairrank.auditing.analysis import doubts
from spark_fairrank.auditing.analysis.request import Request
from spark_fairrank.auditing.analysis.scenarios import Comparison, Figures, Scenario, scenarios_of
from spark_fairrank.auditing.figures.declaration import Figure
from spark_fairrank.auditing.figures.inputs import FigureInputs, Needs
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.model_file import checksum
from spark_fairrank.core.notices import Notice
from spark_fairrank.core.rows.canonical import GroupKey, group_name, unused_name
from spark_fairrank.core.rows.tabulation import Tabulation
from spark_fairrank.core.scores.table import GroupScores, ScoreTable
from spark_fairrank.core.settings import AuditSettings


@dataclass(frozen=True)
class Group:
    name: str
    # None for the rows that have no group.
    key: GroupKey | None
    rows: int
    weight: float
    share: float
    positive_rate: float


class Sensitivity(NamedTuple):
    """Figures computed again under other assumptions, so that a gate can check its verdict."""

    # Ratios, if being selected were bad where it is taken as good, or the other way round.
    reversed: Figures
    # Figures of decisions, with the rows that have no group as one more group.
    with_unknown: Figures
    # The same, with intervals that allow for rows left out, and for a few heavy rows.
    at_worst: Figures


@dataclass(frozen=True)
class Results:
    """The results of one audit or one segment.

    ``now`` has the figures after the model, if there is one. ``table`` has the scores before it.
    """

    settings: AuditSettings
    table: ScoreTable
    left_out: dict[str, int]
    groups: list[Group]
    now: Scenario
    comparison: Comparison | None
    doubts: list[Notice]
    sensitivity: Sensitivity
    # The scenario before a model. One with segments has a comparison only in each of them.
    before: Scenario | None
    model: FittedModel | None
    # The model as it was fitted, where its pooled groups are one group here.
    model_as_fitted: FittedModel | None = None

    @property
    def unknown_group_rows(self) -> int:
        return sum(group.rows for group in self.groups if group.key is None)

    @property
    def unlabelled_rows(self) -> int:
        return self.table.unlabelled_rows if self.settings.label_col else 0

    @property
    def sha256(self) -> str | None:
        return checksum(self.model_as_fitted or self.model) if self.model else None

    @property
    def unseen_groups(self) -> list[str]:
        """The names of the audited groups that the model has no rule for."""
        if not self.comparison:
            return []
        fitted = self.comparison.model.groups
        return [group.name for group in self.groups if group.key and group.key not in fitted]

    @property
    def absent_groups(self) -> list[str]:
        fitted = self.comparison.model.groups if self.comparison else ()
        return [group_name(key) for key in fitted if key not in self.table.groups]


def find(data: Tabulation, request: Request) -> Results:
    table, settings = data.table, request.settings
    now, before, comparison = scenarios_of(data, request)
    inputs, groups = now.inputs, groups_of(table.groups)
    in_doubt = [
        *doubts.about_groups(inputs, [group.name for group in groups]),
        *doubts.about_rows_left_out(data),
        *doubts.about_model(data, request),
    ]
    sensitivity = _sensitivity(inputs, data, now.listed)
    found = groups, now, comparison, in_doubt, sensitivity, before, request.model
    return Results(settings, table, data.left_out, *found)


def _sensitivity(inputs: FigureInputs, data: Tabulation, figures: list[Figure]) -> Sensitivity:
    settings, known = inputs.settings, inputs.scores.known
    other = replace(inputs, settings=replace(settings, adverse=not settings.adverse))
    none = Figures(inputs)
    sensitivity = Sensitivity(Figures(other, (f for f in figures if f.adverse_meaning)), none, none)
    if not inputs.has(Needs.DECISIONS):
        return sensitivity
    gaps = [figure for figure in figures if figure.of_decisions and figure.between]
    decided = replace(inputs, counted=inputs.selection, chances=None)
    if not known.all():
        everyone = replace(decided, scores=replace(inputs.scores, known=np.ones_like(known)))
        sensitivity = sensitivity._replace(with_unknown=Figures(everyone, gaps))
    # A row without a score gets no decision from a threshold or a model. Any other may have one.
    undecided = {"score"} if inputs.selection is not inputs.counted else set()
    lost = doubts.lost_weights(data) if data.left_out.keys() - undecided else None
    if lost is not None or settings.weight_col:
        worst = replace(inputs.selection, lost=lost, weighted=bool(settings.weight_col))
        sensitivity = sensitivity._replace(at_worst=Figures(replace(decided, counted=worst), gaps))
    return sensitivity


def groups_of(groups: Mapping[GroupKey, GroupScores]) -> list[Group]:
    unknown = unused_name("(unknown)", map(group_name, groups))
    total = sum(group.total for group in groups.values())
    return [
        Group(
            group_name(key) if key else unknown,
            key or None,
            group.rows,
            group.total,
            group.total / total,
            group.positives / (group.labelled or np.nan),
        )
        for key, group in groups.items()
    ]
