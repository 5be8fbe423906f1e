"""Faults in the rows that no interval allows for. A figure in doubt cannot pass a gate."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from spark_fairrank.auditing.evidence import Evidence, Needs
from spark_fairrank.auditing.figures.declaration import Figure
from spark_fairrank.auditing.intervals import Level, Rates
from spark_fairrank.auditing.selection import Selection
from spark_fairrank.core.errors import listing
from spark_fairrank.core.rows.canonical import GroupKey, group_name
from spark_fairrank.core.rows.tabulation import Tabulation
from spark_fairrank.core.scores.table import LABELLED, LABELS

_FEWEST_CLUSTERS = 30
# Shares differ materially when the lower is under this much of the higher, and not by chance.
_LABELLED_RATIO, _KEPT_RATIO = 0.9, 0.98
_MOST_WITHOUT_SCORES = 0.02


class Doubt(NamedTuple):
    """One ``of_labels`` distorts just the figures that need them, so far that they cannot fail."""

    cause: str
    of_labels: bool = False

    def touches(self, figure: Figure) -> bool:
        return Needs.LABELS in figure.needs or not self.of_labels

    def __str__(self) -> str:
        which = "Figures that need labels describe the labelled rows alone, and"
        return f"{self.cause} {which if self.of_labels else 'The figures'} cannot pass a gate."


def about_groups(evidence: Evidence, names: Sequence[str]) -> Iterator[Doubt]:
    known = np.flatnonzero(evidence.scores.known).tolist()
    if clusters := evidence.scores.clusters:
        counts = np.round(clusters["selection_rate"])
        if few := [names[i] for i in known if counts[i] < _FEWEST_CLUSTERS]:
            yield Doubt(
                f"The group {listing(few)} has under {_FEWEST_CLUSTERS} clusters, too few for an "
                "interval to be trusted."
            )
    if not evidence.has(Needs.LABELS | Needs.SOME_UNLABELLED):
        return
    by_group = _labelled(evidence.scores.above(-np.inf))[known]
    if uneven := _uneven(Rates(by_group.values[:, None], by_group.rows[:, None]), _LABELLED_RATIO):
        low, high = (f"{by_group.values[i]:.1%} of group {names[known[i]]!r}" for i in uneven[:2])
        yield Doubt(f"Labels are missing much more in one group: {low} has one, and {high}.", True)
    for what, other, selection in _divisions(evidence):
        sides = _labelled(selection), _labelled(selection.opposite)
        shares = Rates(*np.array([(side.values, side.rows) for side in sides]).swapaxes(0, 1))
        if uneven := _uneven(shares, _LABELLED_RATIO):
            yes, no = shares.values[:, uneven[2]]
            yield Doubt(
                f"Labels are missing much more on one side of the {what}: in group "
                f"{names[uneven[2]]!r}, {yes:.1%} of {other} have one, and {no:.1%} of the rest.",
                of_labels=True,
            )
            return


def about_rows_left_out(data: Tabulation, decision_col: str | None) -> Iterator[Doubt]:
    kept = Counter({key: group.rows for key, group in data.table.groups.items()})
    given = kept + data.left_out_by_group
    keys: list[GroupKey] = [key for key in given if key]
    rows = np.array([[given[key]] for key in keys], dtype=float)
    shares = np.array([[kept[key]] for key in keys]) / rows
    gone = [group_name(key) for key in keys if not kept[key]]
    if gone:
        yield Doubt(f"Every row of the group {listing(gone)} is invalid, and was left out.")
    elif keys and (uneven := _uneven(Rates(shares, rows), _KEPT_RATIO)):
        most, least = (f"{1 - shares[i, 0]:.1%} of {group_name(keys[i])!r}" for i in uneven[:2])
        yield Doubt(f"More invalid rows were left out of one group: {most}, against {least}.")
    elif decision_col and data.left_out.get("score", 0) > _MOST_WITHOUT_SCORES * given.total():
        yield Doubt(
            f"The decisions of {data.left_out['score']:,} rows with no score were left out. Drop "
            "the score column to audit them all."
        )


def _divisions(evidence: Evidence) -> Iterator[tuple[str, str, Selection]]:
    """Ways to part each group. Labels that follow the score come from some earlier decision."""
    if evidence.counted:
        yield "decision", "those selected", evidence.counted
    if evidence.cell_decisions:
        yield "decision", "those selected", evidence.selection
    if evidence.has(Needs.SCORES):
        for tenths in (5, 1, 9):
            upper = evidence.scores.above(evidence.scores.deciles[tenths - 1])
            yield "scores", f"the top {100 - 10 * tenths}% of all scores", upper


def _labelled(selection: Selection) -> Rates:
    return selection.share_of(LABELLED, among=list(LABELS))


def _uneven(shares: Rates, ratio: float) -> tuple[int, int, int] | None:
    """The rows of a low share and a high one that differ materially, and their column."""
    low, high = shares.ends(Level(0.95).critical(shares.values.size // 2))
    apart = (high[:, None] < low) & (shares.values[:, None] < ratio * shares.values)
    if not apart.any():
        return None
    widest = np.argmax(np.where(apart, shares.values - shares.values[:, None], 0))
    lower, higher, column = map(int, np.unravel_index(widest, apart.shape))
    return lower, higher, column
