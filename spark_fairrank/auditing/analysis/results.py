"""An audit's results as typed values. The gate and every output read these."""

from dataclasses import dataclass

from spark_fairrank.auditing.analysis import doubts
from spark_fairrank.auditing.analysis.groups import Group, groups_of
from spark_fairrank.auditing.analysis.query_notices import doubts_about_queries
from spark_fairrank.auditing.analysis.request import Request
from spark_fairrank.auditing.analysis.scenarios import Comparison, Scenario, scenarios_of
from spark_fairrank.auditing.analysis.views import Losses, View
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.model_file import checksum
from spark_fairrank.core.notices import Notice
from spark_fairrank.core.rows.canonical import group_name
from spark_fairrank.core.rows.screening import Lost
from spark_fairrank.core.rows.tabulation import Tabulation
from spark_fairrank.core.scores.table import ScoreTable
from spark_fairrank.core.settings import AuditSettings


@dataclass(frozen=True)
class Results:
    """The results of one audit or one segment.

    ``now`` has the figures after the model, if there is one. ``table`` has the scores before it.
    """

    settings: AuditSettings
    table: ScoreTable
    left_out: dict[str, int]
    lost: list[Lost]
    groups: list[Group]
    now: Scenario
    comparison: Comparison | None
    doubts: list[Notice]
    view: View
    # The scenario before a model. One with segments has a comparison only in each of them.
    before: Scenario | None
    model: FittedModel | None
    # The model as it was fitted, where its pooled groups are one group here.
    model_as_fitted: FittedModel | None = None

    @property
    def rows(self) -> int:
        return sum(group.rows for group in self.groups)

    @property
    def unscored_rows(self) -> int:
        """The rows that have a decision and no score."""
        return self.rows - self.table.rows

    @property
    def unknown_group_rows(self) -> int:
        return sum(group.rows for group in self.groups if group.key is None)

    @property
    def unlabelled_rows(self) -> int:
        labelled = sum(group.labelled_rows for group in self.now.inputs.all_rows.groups)
        return self.rows - labelled if self.settings.label_col else 0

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
    now, before, comparison = scenarios_of(data, request)
    inputs, groups = now.inputs, groups_of(data.sizes, now.inputs.known)
    in_doubt = [
        *doubts.about_clusters(inputs.everyone, inputs.known, [group.name for group in groups]),
        *doubts.about_missing_values(inputs, groups, data.lost, request.testing),
        *doubts.about_model(data, request),
        *doubts_about_queries(inputs, data.lost),
    ]
    by_column = (
        bool(request.settings.selection_col or request.settings.top_k) and not request.decides
    )
    view = View(inputs, now.figures, groups, Losses.of(data.lost, groups, by_column))
    found = groups, now, comparison, in_doubt, view, before
    return Results(request.settings, data.table, data.left_out, data.lost, *found, request.model)
