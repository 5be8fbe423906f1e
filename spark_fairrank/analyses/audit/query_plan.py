"""How an audit counts inside queries: which rows take part, and which of them compete."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from spark_fairrank.analyses.audit.request import Request
from spark_fairrank.checks.queries import QUERIES_SPAN_SEGMENTS
from spark_fairrank.core.rows.canonical import GroupKey
from spark_fairrank.core.rows.faults import Fault
from spark_fairrank.core.rows.screening import Screened
from spark_fairrank.core.scores.query_counter import NO_PLACE, NO_SEGMENT, QueryCounter
from spark_fairrank.core.scores.query_counts import QueryCounts
from spark_fairrank.core.scores.table import Ints
from spark_fairrank.evidence.dates import date_columns
from spark_fairrank.figures.words import named

_DEPTH, _MOST_DEPTH = 100, 1000
_SPLIT_QUERY = (
    "The rows of one query lie in several clusters of clusterCols, and a cluster must hold whole "
    "queries. Name a column such as the user who searched, or unset clusterCols."
)


class QueryPlan:
    """Its arrays are by stratum.

    A query's rows compete if they share a ``scope``: a segment, or else all of them. A ``run`` is
    the same, but with rankWithinSegments unset it goes by the segment's dates alone. Rows that
    share a run and no scope were perhaps shown in one list, and yet are ranked apart.
    """

    def __init__(self, screened: Screened, request: Request) -> None:
        self._settings = settings = request.settings
        self._segments, across = list(screened.segments), settings.ranks_across_segments
        position = {key: index for index, key in enumerate(self._segments)}
        segment = np.array([position.get(s.segment, NO_SEGMENT) for s in screened.strata])  # type: ignore[arg-type]
        faults, scored = np.array(screened.faults), ~np.array([s.unscored for s in screened.strata])
        # A row that lacks only its segment was shown too, and so pushes the later ones down.
        self.placed = scored & ((faults == Fault.NONE) | (across & (faults == Fault.SEGMENT)))
        # The other rows that are read take no place, but must have their query's weight.
        self.weightless = faults == Fault.ZERO_WEIGHT
        checked = (self.weightless | (faults == Fault.NONE)) & (across | (segment >= 0))
        self.read = self.placed | (checked & bool(settings.query_weight_col))
        self.scope: Ints = segment * (not across)
        self.run: Ints = self.scope
        if settings.rank_within_segments is None:
            self.run = _dates_of(self._segments)[segment]

        self.rule = np.zeros(len(segment), dtype=np.int64)
        for index in np.flatnonzero(self.placed).tolist() if request.moving_model else ():
            stratum = screened.strata[index]
            self.rule[index] = request.rule_index(stratum.segment, stratum.key)

        group, group_counts = np.zeros(len(segment), dtype=np.int64), []
        for _, own in screened.by_segment():
            group = np.maximum(group, own.group_of)
            group_counts.append(max(len(own.keys), 1))
        among_all = {key: index for index, key in enumerate(screened.keys)}
        self.counter = QueryCounter(
            np.where(self.placed, segment, NO_PLACE),
            group,
            np.array([among_all.get(stratum.key, -1) for stratum in screened.strata]),
            screened.label_of,
            [*group_counts, *[len(screened.keys)] * across],
            across,
            settings.top_k,
            min(max(settings.top_k or 0, _DEPTH), _MOST_DEPTH),
            bool(settings.rank_col),
            f"Column {settings.query_weight_col!r} (queryWeightCol) varies inside a query. Give "
            "every row of a query the same weight. For weights of single rows, use weightCol.",
            _SPLIT_QUERY,
        )

    @property
    def may_span(self) -> bool:
        """Whether some run has several scopes."""
        return self._most_in_a_run(self.scope) > 1

    @property
    def interleaved(self) -> int:
        """The most segments that one run has."""
        return self._most_in_a_run(self.counter.segment)

    def _most_in_a_run(self, values: Ints) -> int:
        runs = np.unique([self.run[self.read], values[self.read]], axis=1)[0]
        return int(np.bincount(runs).max(initial=0))

    def by_segment(self, slots: Sequence[list[QueryCounts]]) -> dict[GroupKey, list[QueryCounts]]:
        """Name the slots. Any for all rows has the key ()."""
        return dict(zip([*self._segments, ()], slots, strict=False))

    def warn_of_spanning(self) -> None:
        effect = "are ranked afresh, from place 1, in each"
        if self._settings.rank_col:
            effect = "are compared only with those of the same segment"
        QUERIES_SPAN_SEGMENTS.announce(
            f"Some queries have rows in several segments of {named(self._settings.segment_cols)}. "
            f"Their rows {effect}, which can hide a gap. If a query's rows were shown in one "
            "list, set rankWithinSegments=False. If each segment had a list of its own, set "
            "rankWithinSegments=True.",
        )


def _dates_of(segments: Sequence[GroupKey]) -> Ints:
    """Number the segments so that those which agree in every column of dates have one number."""
    is_date = [
        bool(dates.instants or dates.ambiguous or dates.order)
        for dates in date_columns(segments)
        for _ in dates.columns
    ]
    numbers: dict[GroupKey, int] = {}
    dates = (tuple(compress(key, is_date)) for key in segments)
    return np.array([numbers.setdefault(own, len(numbers)) for own in dates])
