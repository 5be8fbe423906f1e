"""Doubts: faults in the rows that no interval allows for. A figure in doubt cannot pass a gate."""

from collections.abc import Iterator, Sequence

import numpy as np

from spark_fairrank.auditing.analysis.request import Request
from spark_fairrank.auditing.figures.declaration import Figure
from spark_fairrank.auditing.figures.inputs import FigureInputs, Needs
from spark_fairrank.auditing.statistics.intervals import Level, Rates, even_clusters
from spark_fairrank.auditing.statistics.selection import Selection, W
from spark_fairrank.core.errors import listing
from spark_fairrank.core.notices import Notice, doubt
from spark_fairrank.core.rows.canonical import group_name
from spark_fairrank.core.rows.tabulation import Tabulation
from spark_fairrank.core.scores.table import LABELLED, LABELS, Floats

_FEWEST_CLUSTERS, _FEWEST_EVEN_CLUSTERS = 30, 10
# Shares differ materially when the lower is under this much of the higher, and not by chance.
_LABELLED_RATIO, _KEPT_RATIO = 0.9, 0.98


def is_about_labels(found: Notice) -> bool:
    """Such a doubt distorts only the figures that need labels, so far that they cannot fail."""
    return found.code in ("labels_uneven_by_group", "labels_uneven_by_decision")


def touches(found: Notice, figure: Figure) -> bool:
    return Needs.LABELS in figure.needs or not is_about_labels(found)


def with_consequence(found: Notice) -> Notice:
    """Add which figures the doubt holds back. A gate needs only the cause."""
    which = "The figures"
    if is_about_labels(found):
        which = "Figures that need labels describe the labelled rows alone, and"
    return found._replace(text=f"{found.text} {which} cannot pass a gate.")


def about_groups(inputs: FigureInputs, names: Sequence[str]) -> Iterator[Notice]:
    known = np.flatnonzero(inputs.scores.known).tolist()
    if clusters := inputs.scores.clusters:
        counts = np.round(clusters["selection_rate"])
        even = even_clusters(inputs.scores.everyone.sums[W].sum(axis=0))
        if few := [names[i] for i in known if counts[i] < _FEWEST_CLUSTERS]:
            yield doubt(
                "few_clusters",
                f"There are under {_FEWEST_CLUSTERS} clusters in {listing(few)}, too few for an "
                "interval to be trusted.",
            )
        elif few := [names[i] for i in known if even[i] < _FEWEST_EVEN_CLUSTERS]:
            yield doubt(
                "heavy_clusters",
                f"A few clusters hold most of the weight of {listing(few)}, too few for an "
                "interval to be trusted.",
            )
    if not inputs.has(Needs.LABELS | Needs.SOME_UNLABELLED):
        return
    by_group = _labelled(inputs.scores.everyone)[known]
    if uneven := _uneven(Rates(by_group.values[:, None], by_group.rows[:, None]), _LABELLED_RATIO):
        low, high = (f"{by_group.values[i]:.1%} of group {names[known[i]]!r}" for i in uneven[:2])
        yield doubt(
            "labels_uneven_by_group",
            f"Labels are missing much more in one group: {low} has one, and {high}.",
        )
    for what, other, selection in _divisions(inputs):
        sides = _labelled(selection), _labelled(selection.opposite)
        shares = Rates(*np.array([(side.values, side.rows) for side in sides]).swapaxes(0, 1))
        if uneven := _uneven(shares, _LABELLED_RATIO):
            yes, no = shares.values[:, uneven[2]]
            yield doubt(
                "labels_uneven_by_decision",
                f"Labels are missing much more on one side of the {what}: in group "
                f"{names[uneven[2]]!r}, {yes:.1%} of {other} have one, and {no:.1%} of the rest.",
            )
            return


def lost_weights(data: Tabulation) -> Floats:
    """Return the weight of the invalid rows that were left out, indexed by [label, group]."""
    position = {key: index for index, key in enumerate(data.table.groups)}
    shares = np.zeros((len(LABELS), len(position)))
    for lost in data.lost:
        if lost.key in position:
            shares[lost.label, position[lost.key]] += lost.share
    return shares * sum(group.total for group in data.table.parts)


def about_rows_left_out(data: Tabulation) -> Iterator[Notice]:
    groups = data.table.groups
    if gone := sorted(
        {group_name(lost.key) for lost in data.lost if lost.key and lost.key not in groups}
    ):
        yield doubt(
            "group_left_out",
            f"Every row of the group {listing(gone)} is invalid, and was left out.",
        )
    keys, kept = list(groups), np.array([group.total for group in groups.values()])
    known = [index for index, key in enumerate(keys) if key]
    shares = kept / (kept + lost_weights(data).sum(axis=0))
    rows = np.array([group.rows for group in groups.values()]) / shares
    if uneven := _uneven(Rates(shares[known, None], rows[known, None]), _KEPT_RATIO):
        most, least = (
            f"{1 - shares[known[i]]:.1%} of {group_name(keys[known[i]])!r}" for i in uneven[:2]
        )
        yield doubt(
            "invalid_rows_uneven",
            f"More invalid rows were left out of one group: {most}, against {least}.",
        )


def about_model(data: Tabulation, request: Request) -> Iterator[Notice]:
    if request.stand_in:
        yield doubt(
            "unseen_segment",
            f"The model has not seen this segment, audited with {request.stand_in.as_fallback}.",
        )
    model, keys = request.model, {key for key in data.table.groups if key}
    if model is None or model.segments or model.settings.ignores_groups:
        return
    if not (request.regrouped or (keys and keys.isdisjoint(model.groups))):
        return
    yield doubt(
        "other_groups",
        f"The model goes by other groups, in {list(model.settings.group_cols)}, so this is not "
        "what it would do to these rows. To audit it by another attribute, transform the rows and "
        "audit the output without the model.",
    )


def _divisions(inputs: FigureInputs) -> Iterator[tuple[str, str, Selection]]:
    """Yield ways to split each group in two, across which labels may be missing unevenly.

    The scores are among them, because labels that follow the score come from an earlier decision.
    """
    if inputs.counted:
        yield "decision", "those selected", inputs.counted
    if inputs.cell_decisions:
        yield "decision", "those selected", inputs.selection
    if inputs.has(Needs.SCORES):
        for tenths in (5, 1, 9):
            upper = inputs.scores.above(inputs.scores.deciles[tenths - 1])
            yield "scores", f"the top {100 - 10 * tenths}% of all scores", upper


def _labelled(selection: Selection) -> Rates:
    return selection.share_of(LABELLED, among=list(LABELS))


def _uneven(shares: Rates, ratio: float) -> tuple[int, int, int] | None:
    """Find two shares that differ by more than ``ratio`` and by more than chance.

    Return the row of the lower, the row of the higher and their column, or None.
    """
    low, high = shares.ends(Level(0.95).critical(shares.values.size // 2))
    apart = (high[:, None] < low) & (shares.values[:, None] < ratio * shares.values)
    if not apart.any():
        return None
    widest = np.argmax(np.where(apart, shares.values - shares.values[:, None], 0))
    lower, higher, column = map(int, np.unravel_index(widest, apart.shape))
    return lower, higher, column
