"""Checks of the rows' design: whether they are independent, and what their scores can show."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from spark_fairrank.checks.finding import (
    Case,
    Reach,
    in_case,
    in_rows,
    in_study,
    reaching,
    reads_scores,
)
from spark_fairrank.checks.stuck import where_stuck
from spark_fairrank.core.errors import listing
from spark_fairrank.core.notices import Check, Notice
from spark_fairrank.core.scores.table import Bools, Floats
from spark_fairrank.core.settings import AuditSettings, DataSettings
from spark_fairrank.evidence.evidence import AnyEvidence, Share
from spark_fairrank.evidence.scored import Scored
from spark_fairrank.evidence.study import Study
from spark_fairrank.figures.inputs import FigureInputs, Needs
from spark_fairrank.figures.ranking import AUC
from spark_fairrank.figures.words import percent
from spark_fairrank.stats.contrasts import pairs_among
from spark_fairrank.stats.intervals import FOUR_FIFTHS, Estimate, RatePairs

_FEWEST_CLUSTERS, _FEWEST_EVEN_CLUSTERS = 30, 10
# An interval widens by the square root of the rows that share a row's id.
_MOST_WIDENING = 1.1
# An interval that ends under this much of its limit holds nothing but rounding.
_NO_SPREAD = 1e-6
_NEARLY_CONSTANT = 0.998
# A plain shift that leaves the top-half ratio at four-fifths gives a tenth's ratio of about this.
_VERY_UNEVEN = 0.6

FEW_CLUSTERS = Check(
    "few_clusters",
    "doubt",
    f"A group has under {_FEWEST_CLUSTERS} clusters, too few for an interval.",
    "Audit more clusters.",
)
HEAVY_CLUSTERS = Check(
    "heavy_clusters",
    "doubt",
    "A few clusters hold most of a group's weight: it is worth under "
    f"{_FEWEST_EVEN_CLUSTERS} equal ones.",
    "Audit more clusters, or leave out one that is no person, such as a test account.",
)


def about_clusters(
    sizes: tuple[Floats, Floats] | None, known: Bools, names: Sequence[str]
) -> Iterator[Notice]:
    if sizes is None:
        return
    (counts, even), too_few = sizes, "too few for an interval to be trusted"
    if few := list(compress(names, known & (counts < _FEWEST_CLUSTERS))):
        yield FEW_CLUSTERS.notice(
            f"There are under {_FEWEST_CLUSTERS} clusters in {listing(few)}, {too_few}."
        )
    elif few := list(compress(names, known & (even < _FEWEST_EVEN_CLUSTERS))):
        yield HEAVY_CLUSTERS.notice(
            f"A few clusters hold most of the weight of {listing(few)}, {too_few}."
        )


reaching(Reach.COMPARED, HEAVY_CLUSTERS)


@in_rows(reaching(Reach.COMPARED, FEW_CLUSTERS))
def too_few_clusters(rows: AnyEvidence) -> Iterator[Notice]:
    return about_clusters(rows.clusters(), rows.inputs.known, rows.names)


SEVERAL_CLUSTER_COLS = Check(
    "several_cluster_cols",
    "refusal",
    "`clusterCols` names several columns, which make one key. Dealer and month then give tiny "
    "clusters, and intervals that are too narrow. The model's `idCols` and the `queryCols` are "
    "known to be one key.",
    "Keep the one column whose rows depend on each other most. Accept it if they are one key.",
)


def about_cluster_cols(settings: AuditSettings, id_cols: Sequence[str] = ()) -> Iterator[Notice]:
    own, *keys = (
        {name.casefold() for name in names}
        for names in (settings.cluster_cols, id_cols, settings.query_cols)
    )
    if len(own) > 1 and own not in keys:
        yield SEVERAL_CLUSTER_COLS.notice(
            f"clusterCols {list(settings.cluster_cols)} make one key, so only rows that share them "
            "all count as one draw. That is not clustering by each, and it narrows the intervals. "
            "Keep the one column whose rows depend on each other most, unless they are one key."
        )


@in_rows(
    reaching(
        Reach.JUDGED,
        Check(
            "repeated_ids",
            "doubt",
            "The rows have the model's `idCols`, and there are no `clusterCols`. In some group the "
            "ids repeat enough to widen an interval by a tenth.",
            "Set `clusterCols` to those columns.",
        ),
    )
)
def repeated_ids(rows: AnyEvidence) -> Iterator[str]:
    applied = rows.applied if isinstance(rows, Scored) else None
    if applied and applied.model and applied.repeats:
        widening, ids = applied.repeats.overall**0.5, list(applied.model.settings.id_cols)
        if widening >= _MOST_WIDENING:
            yield (
                f"The ids in {listing(ids)} repeat, and the intervals take every row as another "
                f"person. They may need to be {widening:,.1f} times as wide. Set clusterCols to "
                "the model's idCols."
            )


REVERSED_SCORE = Check(
    "reversed_score",
    "doubt",
    "The AUC's whole interval is under 0.5, so the score runs the other way. It holds back every "
    "figure that reads the score. `alternatives`, and a fit with `allowFlip`, only warn.",
    "Set `scoreDirection`, or `positiveLabel`.",
    in_fit="refusal",
    undermines=reads_scores,
    if_hidden="The AUC is under 0.5. Check scoreDirection and positiveLabel.",
)


def about_direction(auc: Estimate, settings: DataSettings) -> Iterator[str]:
    if auc.high < 0.5:
        other = "low" if settings.score_direction == "high" else "high"
        advice = f"If a {other} score means the positive label, set scoreDirection={other!r}."
        if other == "high":
            advice += " If low is right, name the label that it predicts as positiveLabel."
        if isinstance(settings, AuditSettings) and settings.rank_col:
            advice = "Check that place 1 is the first, and which labels are positive."
        yield f"The AUC of column {settings.score_col!r} is {auc.value:.2f}, under 0.5. {advice}"


@in_study(REVERSED_SCORE)
def reversed_score(study: Study) -> Iterator[str]:
    if (rows := study.scored) and rows.inputs.has(AUC.needs):
        is_moved = rows.applied and rows.applied.before.scores is not rows.plain.scores
        auc = AUC.compute(rows.applied.before) if rows.applied and is_moved else rows.figures["auc"]
        yield from about_direction(auc, study.settings)


CONSTANT_SCORE = Check(
    "constant_score",
    "doubt",
    f"One score is that of {_NEARLY_CONSTANT:.1%} of the rows, so no gap in the scores can show. "
    "With the segments together, some of them or the latest dates are enough.",
    "Check `scoreCol`, and what fills it in.",
    in_fit="warning",
    undermines=lambda figure, settings: bool(figure.contrasts) and not figure.of_decisions,
)


@in_case(CONSTANT_SCORE)
def constant_score(case: Case) -> Iterator[str]:
    rows = case.study.scored if case.average else case.apart
    if not (isinstance(rows, Scored) and rows.table and rows.settings.score_col):
        return
    column, where = rows.settings.score_col, None
    if _untied(rows).value <= 1 - _NEARLY_CONSTANT:
        where = "in all rows"
    elif case.average:
        where = where_stuck(case.study, _untied)
    if where:
        yield (
            f"Column {column!r} has one score {where}, or nearly so, and no gap can show. Check "
            "scoreCol."
        )


def _untied(rows: Scored) -> Share:
    """Return the share of the rows that do not have the commonest score."""
    tied, groups = defaultdict[float, float](float), rows.table.parts if rows.table else ()
    for group in groups:
        cell = group.weight.argmax()
        tied[group.low[cell]] += group.weight[cell] * (group.low[cell] == group.high[cell])
    return Share(1 - max(tied.values()) / sum(group.total for group in groups), rows.rows)


@in_case(
    Check(
        "constant_outcome",
        "doubt",
        "An `outcomeCol` has one value in all rows, so no gap can show.",
        "Check `outcomeCol`, and any filter on the input.",
    )
)
def constant_outcome(case: Case) -> Iterator[str]:
    is_of_outcome = case.figure.has_units and not case.evidence.settings.of_decisions
    # The raw gap, since an exact pay scale leaves no spread after the controls either.
    if is_of_outcome and case.evidence.figures["mean_gap"].high < _NO_SPREAD * case.bound.limit:
        yield "The outcome has one value in all rows, so no gap can show. Check outcomeCol."


UNEVEN_TAILS = Check(
    "uneven_tails",
    "note",
    "Two groups share the top half of scores within four-fifths. Of the top or bottom tenth, one "
    f"has at most {_VERY_UNEVEN} of the other's share, beyond chance. A gate on scores warns of "
    "it.",
    "Audit the `threshold` that is in use.",
    if_hidden="",
)


@in_study(UNEVEN_TAILS)
def uneven_tails(study: Study) -> Iterator[str]:
    if study.scored:
        yield from about_uneven_tails(study.scored.plain, study.scored.names)


@in_case(UNEVEN_TAILS)
def gated_uneven_tails(case: Case) -> Iterator[Notice]:
    rows = case.study.scored if case.average else case.apart
    # It takes a sort of each segment's scores, and matters only where the limit passes.
    if not (isinstance(rows, Scored) and case.figure.contrasts) or (
        case.tests > 1 and not case.holds
    ):
        return
    if not (case.figure.of_decisions and rows.inputs.has(Needs.DECISIONS)):
        for text in about_uneven_tails(rows.plain, rows.names, case.tests):
            yield UNEVEN_TAILS.notice(text, "warning")


def about_uneven_tails(inputs: FigureInputs, names: Sequence[str], tests: int = 1) -> Iterator[str]:
    """Say where groups share the middle of the scores evenly, and not the top or the bottom."""
    if not inputs.has(Needs.SCORES) or inputs.has(Needs.QUERIES):
        return
    scores, (a, b) = inputs.scores, pairs_among(inputs.known)
    a, b = np.append(a, b), np.append(b, a)
    half = scores.above_median.rate().values
    even = np.minimum(half[a], half[b]) >= FOUR_FIFTHS * np.maximum(half[a], half[b])
    top, bottom = scores.above(scores.deciles[8]), scores.above(scores.deciles[0]).opposite
    for end, tenth in (("top", top), ("bottom", bottom)):
        shares = replace(tenth.rate(), exact=True)
        low, high = shares.values[a], shares.values[b]
        if not (uneven := even & (low <= _VERY_UNEVEN * high)).any():
            continue
        most = RatePairs(shares, a, b).ratio_ends(inputs.level.critical(len(a) * tests))[1]
        if (uneven := uneven & (most < FOUR_FIFTHS)).any():
            i = np.argmin(np.where(uneven, most, np.inf))
            yield (
                f"{names[b[i]]!r} and {names[a[i]]!r} share the top half of scores nearly evenly, "
                f"but not the {end} tenth: it holds {percent(high[i])} of the first, against "
                f"{percent(low[i])} of the second. Audit the threshold that is in use."
            )
