"""From screened rows, or bins of rows, to the table that a fit or an audit reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rows.canonical import GroupKey
from spark_fairrank.core.rows.screening import Lost, Screened
from spark_fairrank.core.rules import Rule
from spark_fairrank.core.scores.clusters import BUCKETS, Members
from spark_fairrank.core.scores.queries import QueryRows, Tally
from spark_fairrank.core.scores.table import LABELS, Floats, GroupScores, Ints, ScoreTable
from spark_fairrank.core.settings import AuditSettings

SPLIT_QUERY = (
    "The rows of one query lie in several clusters of clusterCols, and a cluster must hold whole "
    "queries. Name a column such as the user who searched, or unset clusterCols."
)
_PLACES, _MOST_PLACES = 100, 1000


class Cells(NamedTuple):
    """Rows, or bins of rows, of known strata. ``weight`` of None means 1 each."""

    stratum: Ints
    low: Floats
    weight: Floats | None = None
    # Only bins need these.
    high: Floats | None = None
    squares: Floats | None = None
    # Only clustered rows need these: see core/scores/clusters.py.
    bucket: Ints | None = None
    masks: Ints | None = None

    def at(self, chosen: Ints) -> "Cells":
        return Cells._make(None if array is None else array[..., chosen] for array in self)

    def sums(self) -> tuple[Floats, Floats]:
        """Of the weights in each cell, and of their squares."""
        weight = np.ones(len(self.low)) if self.weight is None else self.weight
        return weight, weight**2 if self.squares is None else self.squares


@dataclass(frozen=True)
class Tabulation:
    """What a fit or an audit reads. ``sampled_rows`` is None when the table holds every row."""

    table: ScoreTable
    left_out: dict[str, int]
    lost: list[Lost]
    sampled_rows: int | None = None
    # For a column of decisions d: the sums of w, w², wd, w²d and w²d² by [label, group, bucket].
    selection: Floats | None = None
    # With queryCols, for a fit: its rows. For an audit: their tally, and any after its model.
    queries: QueryRows | None = None
    tallies: Sequence[Tally] = ()


def tabulate(
    cells: Cells, screened: Screened, sampled: bool = False, decided: Floats | None = None
) -> Tabulation:
    """``decided`` has each cell's sums of wd, w²d and w²d²."""
    group_of = screened.group_of.astype(np.int16)[cells.stratum]
    order = np.argsort(group_of, kind="stable")
    bounds = np.cumsum(np.bincount(group_of + 1, minlength=len(screened.keys) + 1))
    groups, selection = {}, []
    for index, key in enumerate(screened.keys):
        chosen = order[bounds[index] : bounds[index + 1]]
        own, strata = cells.at(chosen), screened.group_of == index
        label, (weight, squares) = screened.label_of[own.stratum], own.sums()
        rows = np.bincount(screened.label_of[strata], screened.rows[strata], len(LABELS))
        members = None
        if own.bucket is not None and own.masks is not None:
            members = Members(own.low, label, own.bucket, weight, squares, own.masks)
        in_label = np.eye(len(LABELS)).take(label, axis=1)
        weighted = own.weight is not None
        groups[key] = GroupScores(
            own.low,
            own.high,
            in_label * weight if weighted else in_label,
            in_label * squares if weighted else None,
            rows.astype(int),
            members,
        ).sorted()
        if decided is not None:
            selection.append(
                sum_by_label([weight, squares, *decided[:, chosen]], label, own.bucket)
            )
    return Tabulation(
        ScoreTable(groups),
        screened.left_out,
        screened.lost,
        len(cells.low) if sampled else None,
        np.stack(selection, axis=2) if selection else None,
    )


def sum_by_label(terms: list[Floats], label: Ints, bucket: Ints | None) -> Floats:
    """Totals by [term, label, bucket]. Rows without clusters are all in one bucket."""
    count = 1 if bucket is None else BUCKETS
    slot = label if bucket is None else label * BUCKETS + bucket
    sums = [np.bincount(slot, term, len(LABELS) * count) for term in terms]
    return np.reshape(sums, (len(terms), len(LABELS), count))


def decision_terms(cells: Cells, decisions: Floats) -> Floats:
    """wd, w²d and w²d², where all the rows of a cell have one decision d."""
    weight, squares = cells.sums()
    return np.array([weight * decisions, squares * decisions, squares * decisions**2])


def query_rows(cells: Cells, query: Ints, screened: Screened) -> QueryRows:
    """``cells`` are usable rows."""
    group, label = screened.group_of[cells.stratum], screened.label_of[cells.stratum]
    bucket = np.zeros_like(query) if cells.bucket is None else cells.bucket
    return QueryRows(query, cells.low, group, label, cells.sums()[0], bucket)


def places_to_count(settings: AuditSettings) -> int:
    return min(max(settings.top_k or 0, _PLACES), _MOST_PLACES)


def moving_rules(model: FittedModel | None, keys: Sequence[GroupKey]) -> list[Rule]:
    """Each group's rule, if there is a model and it moves scores."""
    return [model.rule_for(key) for key in keys] if model and not model.fallback.decides else []
