"""With several groupCols, the figures for the groups of each column alone."""

from typing import NamedTuple

from spark_fairrank.analyses.audit.request import Request
from spark_fairrank.analyses.audit.scenarios import Scenario, scenarios_of
from spark_fairrank.core.rows.ordering import in_order
from spark_fairrank.core.rows.screening import UNKNOWN_GROUP
from spark_fairrank.core.rows.tabulation import Tabulation
from spark_fairrank.evidence.groups import Group, groups_of
from spark_fairrank.evidence.joining import regrouped
from spark_fairrank.figures import decisions, reference, scores

# Those that are sums over rows, and so stay exact when groups with different rules are joined.
OWN_FIGURES = (
    decisions.SELECTED,
    decisions.OWN_SELECTION_RATE,
    decisions.OWN_IMPACT_RATIO,
    decisions.MEETS_FOUR_FIFTHS,
    scores.ABOVE_MEDIAN,
    scores.OWN_ABOVE_MEDIAN_RATIO,
    reference.OWN_REFERENCE_RATIO,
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
        values = (key[position : position + 1] for key in data.table.groups)
        own = [value if request.settings.is_known(value) else UNKNOWN_GROUP for value in values]
        keys = in_order(own)
        alone = regrouped(inputs, list(map(keys.index, own)), request.known_among(keys))
        sizes = dict(zip(keys, alone.all_rows.groups, strict=True))
        columns.append(Column(name, groups_of(sizes, alone.known), Scenario(alone)))
    return columns
