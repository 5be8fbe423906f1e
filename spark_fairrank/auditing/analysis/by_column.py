"""With several groupCols, the figures for the groups of each column alone."""

from typing import NamedTuple

from spark_fairrank.auditing.analysis.joining import joined
from spark_fairrank.auditing.analysis.request import Request
from spark_fairrank.auditing.analysis.results import Group, groups_of
from spark_fairrank.auditing.analysis.scenarios import Scenario, scenarios_of
from spark_fairrank.auditing.figures import decisions, reference, scores
from spark_fairrank.core.rows.canonical import GroupKey
from spark_fairrank.core.rows.ordering import in_order
from spark_fairrank.core.rows.screening import UNKNOWN_GROUP
from spark_fairrank.core.rows.tabulation import Tabulation
from spark_fairrank.core.scores.counts import Regrouping

# Those that are sums over rows, and so stay exact when groups with different rules are joined.
OWN_FIGURES = (
    decisions.SELECTED,
    decisions.OWN_SELECTION_RATE,
    decisions.OWN_IMPACT_RATIO,
    decisions.MEETS_FOUR_FIFTHS,
    scores.ABOVE_MEDIAN,
    scores.OWN_ABOVE_MEDIAN_RATIO,
    reference.REFERENCE_RATIO,
    reference.P_VALUE,
    reference.SMD,
)


class Column(NamedTuple):
    name: str
    groups: list[Group]
    scenario: Scenario

    @property
    def unknown_group_rows(self) -> int:
        return sum(group.rows for group in self.groups if group.key is None)


def by_column(data: Tabulation, request: Request) -> list[Column]:
    """Audit by each column. A row that lacks one group column still counts in the others."""
    names, columns = request.settings.group_cols, []
    if len(names) < 2:
        return []
    inputs = scenarios_of(data, request)[0].inputs
    for position, name in enumerate(names):
        own = [_part(key, position) for key in data.table.groups]
        keys, wanted = in_order(own), request.reference and _part(request.reference, position)
        alone = joined([inputs], Regrouping(keys, [own]), wanted)
        columns.append(
            Column(name, groups_of(dict(zip(keys, alone.groups, strict=True))), Scenario(alone))
        )
    return columns


def _part(key: GroupKey, position: int) -> GroupKey:
    return (key[position],) if key and key[position] is not None else UNKNOWN_GROUP
