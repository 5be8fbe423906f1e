"""Counts whole queries into their segments. Spark's tasks and pandas both come through here.

This module is sent to the executors by value, so it may import only numpy and others that are.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, NoReturn

import numpy as np

from spark_fairrank.core.scores.queries import (
    QueryRows,
    Ranked,
    blocks_of,
    members_of,
    stable_order,
)
from spark_fairrank.core.scores.query_counts import Places, QueryCounts, Recounted

# In place of a stratum's segment. The first kind takes a place in its query, and the second none.
NO_SEGMENT, NO_PLACE = -1, -2
# With more groups, the sums by pair of groups outgrow a block of rows.
_FEW_GROUPS = 20


class QueryCounter(NamedTuple):
    """Counts go into slots: one for each segment, and with ``across_segments`` one for all rows."""

    # By stratum: its segment, its group there, its group among all, and its label.
    segment: np.ndarray
    group: np.ndarray
    overall_group: np.ndarray
    label: np.ndarray
    # By slot.
    group_counts: list[int]
    across_segments: bool
    top_k: int | None
    depth: int
    logged: bool
    # The refusals of a query whose rows differ in their copies, or in their cluster.
    uneven_copies: str
    split_query: str

    def run(
        self,
        query: np.ndarray,
        scores: Sequence[np.ndarray],
        columns: Mapping[str, np.ndarray],
        refuse: Callable[[str], NoReturn],
        keeps_pairs: bool = True,
    ) -> Iterator[tuple[int, int, QueryCounts]]:
        """Yield a slot, an index into ``scores``, and the counts of the order by those scores.

        ``columns`` has ``stratum``, ``bucket``, and any ``weight``, ``copies``, ``gain`` and
        ``cluster``. Unless ``across_segments``, each segment has query numbers of its own.
        Unless it ``keeps_pairs``, the sums by pair of many groups are counted anew when read.
        """
        if _varies(query, columns.get("copies")):
            refuse(self.uneven_copies)
        if (unplaced := self.segment[columns["stratum"]] == NO_PLACE).any():
            query, scores = query[~unplaced], [score[~unplaced] for score in scores]
            columns = {name: values[~unplaced] for name, values in columns.items()}
        if _varies(query, columns.get("cluster")):
            refuse(self.split_query)
        stratum = columns["stratum"]
        group = (self.overall_group if self.across_segments else self.group)[stratum]
        weight = columns["weight"] if "weight" in columns else np.ones(len(query))
        rest = weight, columns["bucket"], columns.get("copies"), columns.get("gain")
        parts = self._across_segments if self.across_segments else self._within_segments
        for stage, score in enumerate(scores):
            rows = QueryRows(query, score, group, self.label[stratum], *rest)
            for slot, part, counts in parts(rows, stratum):
                if part and part.groups > _FEW_GROUPS and not keeps_pairs:
                    counts = replace(counts, wins=Recounted(part, 0), pairs=Recounted(part, 1))
                yield slot, stage, counts

    def of_no_rows(self, groups: int) -> QueryCounts:
        nothing = QueryRows(*np.zeros((6, 0), dtype=np.int64))
        return Places(Ranked(nothing, groups)).counts(self.depth)

    def _within_segments(
        self, rows: QueryRows, stratum: np.ndarray
    ) -> Iterator[tuple[int, Ranked | None, QueryCounts]]:
        segment = self.segment[stratum]
        is_one = len(segment) and not np.ptp(segment)
        for at in [slice(None)] if is_one else members_of(segment):
            slot, own = int(segment[at][0]), rows.at(at)
            groups = self.group_counts[slot]
            if groups > _FEW_GROUPS:
                yield slot, (part := Ranked(own, groups)), self._counts(part)
                continue
            if (own.query[1:] < own.query[:-1]).any():
                own = own.at(stable_order(own.query))
            parts = (Ranked(own.at(block), groups) for block in blocks_of(own.query))
            yield slot, None, QueryCounts.union(map(self._counts, parts))

    def _counts(self, part: Ranked) -> QueryCounts:
        return Places(part, self.top_k, self.logged).counts(self.depth)

    def _across_segments(
        self, rows: QueryRows, stratum: np.ndarray
    ) -> Iterator[tuple[int, Ranked, QueryCounts]]:
        whole = Ranked(rows, self.group_counts[-1])
        places, stratum = Places(whole, self.top_k, self.logged), stratum[whole.order]
        segment, regrouped = self.segment[stratum], whole.rows._replace(group=self.group[stratum])
        slots = [(int(segment[at[0]]), regrouped, at) for at in members_of(segment)]
        slots.append((len(self.group_counts) - 1, whole.rows, np.flatnonzero(segment >= 0)))
        for slot, own, at in slots:
            if slot != NO_SEGMENT:
                part = Ranked(own.at(at), self.group_counts[slot], in_order=True)
                yield slot, part, places.counts(self.depth, part, at)


def _varies(query: np.ndarray, values: np.ndarray | None) -> bool:
    if values is None:
        return False
    any_row = np.zeros(query.max(initial=0) + 1, dtype=values.dtype)
    any_row[query] = values
    return bool((any_row[query] != values).any())
