"""Which segments of a disparity differ, once their number is allowed for."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from spark_fairrank.analyses.disparity.group_figures import Record
from spark_fairrank.analyses.disparity.review import Findings
from spark_fairrank.core.rows.canonical import GroupKey, group_name
from spark_fairrank.figures.means import ADJUSTED_GAP, MEAN_GAP


class Segment(NamedTuple):
    key: GroupKey
    rows: int
    # The group that most surely differs from the reference group, if any can be compared.
    group: Record | None = None
    differs: bool = False
    # How far that group's interval lies from 0, in its own widths.
    sureness: float = -1.0

    @property
    def name(self) -> str:
        return group_name(self.key)


def main_difference(found: Findings) -> str:
    return "adjusted_difference" if found.settings.control_cols else "difference"


def segments_of(found: Findings, records: Mapping[GroupKey, Sequence[Record]]) -> list[Segment]:
    """List the segments, with those that most surely differ first."""
    figure = ADJUSTED_GAP if found.settings.control_cols else MEAN_GAP
    level = found.inputs.level.among(len(found.segments))._replace(exact=True)
    name = main_difference(found)

    def sureness(group: Record) -> float:
        own = group[name]
        return (
            max(own.low, -own.high) / (own.high - own.low)
            if 0 < own.high - own.low < float("inf")
            else -0.5
        )

    def segment(key: GroupKey, part: Findings | None) -> Segment:
        if part is None:
            return Segment(key, 0)
        others = (own for at, own in enumerate(records[key]) if at != part.grouping.reference)
        if not (
            group := max((own for own in others if own[name].defined), key=sureness, default=None)
        ):
            return Segment(key, part.grouping.rows)
        differs = sureness(group) > 0 and part.evidence.at(figure, level).low > 0
        return Segment(key, part.grouping.rows, group, differs, sureness(group))

    each = (segment(*own) for own in found.segments.items())
    return sorted(each, key=lambda own: (not own.differs, -round(own.sureness, 6)))
