"""Doubts: faults in the rows that no interval allows for. A figure in doubt cannot pass a gate."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import compress

import numpy as np

from spark_fairrank.auditing.analysis.groups import Group
from spark_fairrank.auditing.analysis.request import Request
from spark_fairrank.auditing.analysis.unevenness import ALONE, Split, Testing, uneven_in
from spark_fairrank.auditing.figures.declaration import Figure
from spark_fairrank.auditing.figures.inputs import FigureInputs, Needs
from spark_fairrank.auditing.figures.queries import NDCG
from spark_fairrank.auditing.statistics.intervals import Rates, even_clusters
from spark_fairrank.auditing.statistics.selection import Selection, W
from spark_fairrank.core.errors import listing
from spark_fairrank.core.notices import Code, Notice, doubt
from spark_fairrank.core.rows.canonical import GroupKey, group_name
from spark_fairrank.core.rows.faults import describe_fault
from spark_fairrank.core.rows.ordering import in_order
from spark_fairrank.core.rows.screening import Lost
from spark_fairrank.core.rows.tabulation import Tabulation
from spark_fairrank.core.scores.table import LABELLED, LABELS, Bools, Floats
from spark_fairrank.core.settings import AuditSettings

_FEWEST_CLUSTERS, _FEWEST_EVEN_CLUSTERS = 30, 10
# Shares differ materially when the lower is under this much of the higher, and not by chance.
_LABELLED_RATIO, _KEPT_RATIO = 0.9, 0.98
_OF_NDCG = ("most_queries_left_out", "positives_without_place")
_HELD_BACK = {
    "scores_uneven_by_group": "Figures of scores",
    "one_row_queries": "Exposure, nDCG and the figures of the first k",
    **dict.fromkeys(_OF_NDCG, "nDCG"),
}


def is_about_labels(found: Notice) -> bool:
    """Such a doubt distorts only the figures that need labels, so far that they cannot fail."""
    return found.code in ("labels_uneven_by_group", "labels_uneven_by_decision")


def is_about_clusters(found: Notice) -> bool:
    return found.code in ("few_clusters", "heavy_clusters")


def is_about_missing_values(found: Notice) -> bool:
    codes = ("group_left_out", "invalid_rows_uneven", "scores_uneven_by_group")
    return is_about_labels(found) or found.code in codes


def is_about_queries(found: Notice) -> bool:
    return found.code in ("one_row_queries", *_OF_NDCG)


def touches(found: Notice, figure: Figure, settings: AuditSettings) -> bool:
    if found.code == "one_row_queries":
        return figure.of_places(settings)
    if found.code in _OF_NDCG:
        return figure is NDCG
    if found.code == "scores_uneven_by_group":
        return not figure.of_decisions
    return Needs.LABELS in figure.needs or not is_about_labels(found)


def with_consequence(found: Notice, in_segment: bool = False) -> Notice:
    """Add which figures the doubt holds back. A gate needs only the cause."""
    if in_segment and (is_about_clusters(found) or found.code == "group_left_out"):
        return found._replace(text=f"{found.text} The segment cannot pass a gate on its own.")
    which = _HELD_BACK.get(found.code, "The figures")
    if is_about_labels(found):
        which = "Figures that need labels describe the labelled rows alone, and"
    return found._replace(text=f"{found.text} {which} cannot pass a gate.")


def about_groups(inputs: FigureInputs, names: Sequence[str]) -> Iterator[Notice]:
    """Yield the doubts that bear on a fit."""
    yield from about_clusters(inputs.everyone, inputs.known, names)
    if inputs.has(Needs.LABELS | Needs.SOME_UNLABELLED):
        yield from uneven_in(list(label_splits(inputs, names)))


def about_missing_values(
    inputs: FigureInputs,
    groups: Sequence[Group],
    lost: Sequence[Lost],
    testing: Testing,
    excused: Collection[str] = (),
) -> Iterator[Notice]:
    """Yield the doubts that missing values raise, in any group but the ``excused``."""

    def uneven(splits: Iterable[Split]) -> Iterator[Notice]:
        return uneven_in([split.without(excused) for split in splits], testing)

    names, settings = [group.name for group in groups], inputs.settings
    if inputs.has(Needs.LABELS | Needs.SOME_UNLABELLED):
        yield from uneven(label_splits(inputs, names))
    yield from about_lost_rows(groups, lost, settings, testing, excused)
    yield from uneven(score_splits(inputs, names))


def about_lost_rows(
    groups: Sequence[Group],
    lost: Sequence[Lost],
    settings: AuditSettings,
    testing: Testing = ALONE,
    excused: Collection[str] = (),
) -> Iterator[Notice]:
    if lost:
        yield from about_groups_left_out(groups, lost, settings, excused)
        split = kept_split(groups, lost, settings).without_empty_sides()
        yield from uneven_in([split.without(excused)], testing)


def about_clusters(everyone: Selection, known: Bools, names: Sequence[str]) -> Iterator[Notice]:
    if everyone.clusters:
        counts, even = (
            everyone.clusters["selection_rate"],
            even_clusters(everyone.sums[W].sum(axis=0)),
        )
        yield from about_cluster_counts(np.round(counts), even, known, names)


def about_cluster_counts(
    counts: Floats, even: Floats, known: Bools, names: Sequence[str]
) -> Iterator[Notice]:
    """``even`` is the number of equal clusters that each group's are worth."""
    compared = np.flatnonzero(known).tolist()
    if few := [names[i] for i in compared if counts[i] < _FEWEST_CLUSTERS]:
        yield doubt(
            "few_clusters",
            f"There are under {_FEWEST_CLUSTERS} clusters in {listing(few)}, too few for an "
            "interval to be trusted.",
        )
    elif few := [names[i] for i in compared if even[i] < _FEWEST_EVEN_CLUSTERS]:
        yield doubt(
            "heavy_clusters",
            f"A few clusters hold most of the weight of {listing(few)}, too few for an "
            "interval to be trusted.",
        )


def label_splits(inputs: FigureInputs, names: Sequence[str]) -> Iterator[Split]:
    yield _by_group(
        "labels_uneven_by_group",
        _labelled(inputs.everyone)[inputs.known],
        list(compress(names, inputs.known)),
        _LABELLED_RATIO,
        "Labels are missing much more in one group: {low} of group {lower} has one, and {high} of "
        "group {higher}.",
    )
    for what, other, selection in _divisions(inputs):
        sides = _labelled(selection), _labelled(selection.opposite)
        yield Split(
            "labels_uneven_by_decision",
            Rates(*np.array([(side.values, side.rows) for side in sides]).swapaxes(0, 1)),
            [other, "the rest"],
            names,
            _LABELLED_RATIO,
            f"Labels are missing much more on one side of the {what}: in group {{column}}, "
            f"{{first}} of {other} have one, and {{second}} of the rest.",
        )


def score_splits(inputs: FigureInputs, names: Sequence[str]) -> Iterator[Split]:
    if inputs.with_unscored:
        both = zip(inputs.groups, inputs.with_unscored.groups, strict=True)
        shares = np.array([(min(own.total / all_.total, 1), all_.rows) for own, all_ in both])
        yield _by_group(
            "scores_uneven_by_group",
            Rates(*shares[inputs.known].T),
            list(compress(names, inputs.known)),
            _KEPT_RATIO,
            "Scores are missing more in one group: from {low_missing} of {lower}, against "
            "{high_missing} of {higher}.",
        )


def kept_split(
    groups: Sequence[Group],
    lost: Sequence[Lost],
    settings: AuditSettings,
    code: Code = "invalid_rows_uneven",
    finding: str = "More invalid rows were left out of one group",
) -> Split:
    """Return the share that was kept of each group, with 0 for one that was wholly left out."""
    kept = {group.key: group for group in groups if group.key}
    shares, rows = defaultdict[GroupKey, float](float), Counter[GroupKey]()
    for each in (each for each in lost if settings.is_known(each.key)):
        shares[each.key] += each.share
        rows[each.key] += each.rows
    found = {key: (0.0, float(rows[key])) for key in shares}
    for key, group in kept.items():
        share = group.share / (group.share + shares[key])
        found[key] = share, group.rows / share
    keys = in_order(found)
    return _by_group(
        code,
        Rates(*np.reshape([found[key] for key in keys], (-1, 2)).T),
        list(map(group_name, keys)),
        _KEPT_RATIO,
        finding + ": {low_missing} of {lower}, against {high_missing} of {higher}.",
    )


def _by_group(code: Code, shares: Rates, names: Sequence[str], ratio: float, text: str) -> Split:
    return Split(
        code, Rates(shares.values[:, None], shares.rows[:, None]), names, [""], ratio, text
    )


def about_groups_left_out(
    groups: Sequence[Group], lost: Sequence[Lost], settings: AuditSettings, excused: Collection[str]
) -> Iterator[Notice]:
    kept = {group.key for group in groups}
    lost = [each for each in lost if group_name(each.key) not in excused]
    if gone := [each for each in lost if settings.is_known(each.key) and each.key not in kept]:
        names = listing(sorted({group_name(each.key) for each in gone}))
        cause = describe_fault(max(gone, key=lambda each: each.rows).fault, settings)
        yield doubt(
            "group_left_out",
            f"Every row of the group {names} is invalid, and was left out. The cause is {cause}.",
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
