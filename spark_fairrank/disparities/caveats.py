"""What a reader must know before relying on a disparity, or on a search for alternatives."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import numpy as np

from spark_fairrank.auditing.analysis import caveats
from spark_fairrank.auditing.analysis.doubts import about_lost_rows, with_consequence
from spark_fairrank.auditing.statistics.intervals import FOUR_FIFTHS
from spark_fairrank.auditing.words import named, percent
from spark_fairrank.core.errors import count_of
from spark_fairrank.core.notices import Notice, note
from spark_fairrank.core.rows.screening import about_direction, about_rows_used
from spark_fairrank.disparities.controls import about_controls
from spark_fairrank.disparities.findings import Findings
from spark_fairrank.disparities.grouping import Grouping
from spark_fairrank.disparities.least_squares import Memberships
from spark_fairrank.disparities.search import FEW_ROWS, Search

_WITH_PROBABILITIES = note(
    "group_probabilities",
    "Groups are known only as probabilities, which are assumed to be calibrated. Each value is "
    "from a regression on them, which is right if the outcome depends on the group alone. "
    "Weighting rows by them is right if it depends on what they were estimated from, such as "
    "surname and address. Each interval spans both. If the group and the address act in opposite "
    "ways, the truth can lie outside it. Keeping only some rows, such as the approved, can have "
    "that effect.",
)
_CONTROLS_ASSUMED = note(
    "controls_assumed",
    "The adjusted differences assume that the controls are legitimate, and that each adds to the "
    "outcome in the same straight line in every group. A control that carries bias hides it. A "
    "factor that is left out can make a gap, or hide one.",
)
_ADJUSTED_WITH_PROBABILITIES = note(
    "adjusted_with_probabilities",
    "With group probabilities, an adjusted difference is too small where the controls predict the "
    "group. It can be far too large where they leave out an effect of the neighbourhood. Its "
    "interval covers sampling noise alone, so a gate cannot limit adjusted_gap.",
)


def about_groups(grouping: Grouping, memberships: Memberships) -> Iterator[Notice]:
    settings = grouping.settings
    columns = "groupCols" if settings.group_cols else "groupProbabilityCols"
    yield from caveats.about_one_group(
        grouping.groups, columns, settings.group_cols or settings.probability_cols
    )
    if vague := list(compress(grouping.names, grouping.compared & ~memberships.defined)):
        yield Notice(
            "probabilities_hardly_vary",
            f"The probabilities of {named(vague)} hardly vary, apart from one another, so the "
            "rows cannot tell those groups from the others. Figures that need their means are "
            "undefined. Use sharper probabilities, or add up the columns of such groups.",
        )
    if not memberships.are_known:
        yield _WITH_PROBABILITIES
    yield from caveats.about_small_groups(list(compress(grouping.groups, grouping.compared)))
    yield from caveats.about_clustering(settings)
    yield from caveats.about_weights(settings)


def about_missing(grouping: Grouping, unlabelled_rows: int = 0) -> Iterator[Notice]:
    yield from caveats.about_unknown_groups(grouping.listed)
    yield from about_rows_used(grouping.screened.left_out, unlabelled_rows)


def about_disparity(found: Findings) -> Iterator[Notice]:
    grouping, view = found.grouping, found.view
    doubts = (
        *view.cluster_doubts(),
        *about_lost_rows(grouping.groups, grouping.lost, found.settings),
    )
    yield from map(with_consequence, doubts)
    yield from (*about_controls(found.controls), *found.notices)
    rates = found.inputs.raw.values[: len(grouping.groups)]
    if (
        found.settings.of_decisions
        and (beyond := np.flatnonzero(abs(rates - 0.5) > 0.5 + 1e-9)).size
    ):
        yield Notice(
            "rate_out_of_range",
            f"The regression puts the rate of {named(grouping.names[i] for i in beyond)} outside 0 "
            "to 1. Either its rows are few, or more than the group is at work, and the regression "
            "overstates the gap. Go by the interval.",
        )
    yield from about_missing(grouping)
    if found.settings.of_decisions:
        yield from caveats.about_the_reference(view)
    yield from about_groups(grouping, found.memberships)
    if found.controls:
        yield _CONTROLS_ASSUMED
        yield from [] if found.memberships.are_known else [_ADJUSTED_WITH_PROBABILITIES]


def about_search(found: Search) -> Iterator[Notice]:
    settings, grouping = found.settings, found.grouping
    for doubt in found.doubts:
        yield doubt._replace(text=f"{doubt.text} No candidate can be called fairer.")
    yield from (*_about_verdicts(found), *_about_the_direction(found))
    for name, auc in {trial.score_col: trial.auc for trial in found.trials}.items():
        yield from about_direction(auc.value, replace(settings, score_col=name))
    if blind := [t for t in found.trials if t.changed_rows_lack_labels]:
        yield Notice(
            "changed_rows_unlabelled",
            f"Labels are missing unevenly among the rows whose decision changes under "
            f"{named(dict.fromkeys(trial.score_col for trial in blind))}. A lender has no outcome "
            "for those it declined, who are just the rows that a candidate newly approves. So "
            "loss_change and less_accurate are unknown there, and AUC and loss describe the "
            "labelled rows alone. The ratios use every row.",
        )
    yield from about_missing(grouping, found.unlabelled_rows)
    if ahead := [rate for rate, own in found.by_rate.items() if own[0].reference_ratio.low > 1]:
        yield Notice(
            "reference_worst_off",
            f"The reference group {grouping.names[grouping.reference]!r} is itself the worst off "
            f"when {percent(ahead[0])} are selected, so a higher ratio widens the gap. Set "
            "referenceGroup to the group that is best off.",
        )
    yield from about_groups(grouping, found.memberships)
    if not settings.label_col:
        yield note("no_labels", "There are no outcomes, so AUC and loss are unknown.")
    elif found.sampled_rows:
        yield note(
            "auc_from_sample",
            f"Each AUC is from the same random sample of {count_of(found.sampled_rows)}, and its "
            "interval allows for that. The loss and the ratios are from every row.",
        )


def _about_the_direction(found: Search) -> Iterator[Notice]:
    """Warn where the score in use looks fair only if its selected rows are the favoured ones."""
    ratios = []
    for first, *_ in found.by_rate.values():
        if first.reference_ratio.value >= FOUR_FIFTHS:
            rates = [own["selection_rate"] for own in first.groups]
            rest = 1 - rates[found.grouping.reference].value
            clear = (rate for rate in rates if max(1 - rate.low, 0) < FOUR_FIFTHS * rest)
            ratios += [max(1 - rate.value, 0) / rest for rate in clear]
    if ratios and found.settings.adverse is None:
        ratio = f"{min(ratios):.2f}, below {FOUR_FIFTHS}"
        yield caveats.about_unset_adverse("reference_ratio", ratio, found.settings, by_score=True)


def _about_verdicts(found: Search) -> Iterator[Notice]:
    rows = {group.name: group.rows for group in found.grouping.groups}
    unsure = (trial.worst_group for trial in found.trials if trial.fairer is None)
    if tiny := [name for name in dict.fromkeys(unsure) if name and rows[name] < FEW_ROWS]:
        yield Notice(
            "worst_group_too_small",
            f"The group that is worst off, {named(tiny)}, has under {FEW_ROWS} rows. That is too "
            "few to show a gain, so fairer is unknown. To judge by the other groups, list it in "
            "unknownGroups, or join it to another.",
        )
    for trial in (trial for trial in found.trials if trial.fairer):
        fallen = (own for own in trial.groups if own["ratio_change"].high < 0)
        if low := [own["name"] for own in fallen if own["reference_ratio"].value < FOUR_FIFTHS]:
            yield Notice(
                "another_group_falls",
                f"{trial.score_col!r} is fairer to the group that is worst off, but it lowers the "
                f"ratio of {named(low)}, which ends under {FOUR_FIFTHS}.",
            )
