"""What a reader must know before relying on a search, beyond what every analysis checks."""

from collections.abc import Iterator
from dataclasses import replace

from spark_fairrank.analyses.alternatives.search import Search
from spark_fairrank.analyses.alternatives.trials import FEW_ROWS, Trial
from spark_fairrank.analyses.disparity.notices import about_probabilities
from spark_fairrank.checks.decisions import ADVERSE_UNSET, about_unset_adverse
from spark_fairrank.checks.groups import REFERENCE_WORST_OFF
from spark_fairrank.checks.method import NO_LABELS
from spark_fairrank.checks.reviews import (
    ANOTHER_GROUP_FALLS,
    AUC_FROM_SAMPLE,
    CHANGED_ROWS_UNLABELLED,
    TIES_AT_THRESHOLD,
    WORST_GROUP_TOO_SMALL,
)
from spark_fairrank.checks.rows import REVERSED_SCORE, about_direction
from spark_fairrank.core.errors import count_of
from spark_fairrank.core.notices import Notice
from spark_fairrank.figures.words import named, percent
from spark_fairrank.stats.intervals import FOUR_FIFTHS


def about_search(found: Search) -> Iterator[Notice]:
    settings, grouping = found.settings, found.grouping
    yield from (*_about_verdicts(found), *_about_ties(found), *_about_the_direction(found))
    for name, auc in {trial.score_col: trial.auc for trial in found.trials}.items():
        for text in about_direction(auc, replace(settings, score_col=name)):
            yield REVERSED_SCORE.notice(text, "warning")
    if blind := [t for t in found.trials if t.changed_rows_lack_labels or _lacks_rates(t)]:
        yield CHANGED_ROWS_UNLABELLED.notice(
            f"Labels are missing unevenly among the rows whose decision changes under "
            f"{named(dict.fromkeys(trial.score_col for trial in blind))}. A lender has no outcome "
            "for those it declined, who are just the rows that a candidate newly approves. So "
            "the changes that need labels are unknown there, and AUC and loss describe the "
            "labelled rows alone. The ratios use every row.",
        )
    if ahead := [first for first, *_ in found.rounds if first.reference_ratio.low > 1]:
        yield REFERENCE_WORST_OFF.notice(
            f"The reference group {found.reference_name!r} is itself the worst off "
            f"when {percent(ahead[0].selection_rate)} are selected, so a higher ratio widens the "
            "gap. Set referenceGroup to the group that is best off.",
            "warning",
        )
    if found.memberships:
        yield from about_probabilities(grouping, found.memberships)
    if not settings.label_col:
        yield NO_LABELS.notice("There are no outcomes, so AUC and loss are unknown.")
    elif found.sampled_rows:
        yield AUC_FROM_SAMPLE.notice(
            f"Each AUC is from the same random sample of {count_of(found.sampled_rows)}, and its "
            "interval allows for that. The loss and the ratios are from every row.",
        )


def _lacks_rates(trial: Trial) -> bool:
    changes = (own[name] for own in trial.groups for name in ("tpr_change", "fpr_change"))
    return trial.loss.defined and not any(change.defined for change in changes)


def _about_ties(found: Search) -> Iterator[Notice]:
    """Name the score whose threshold selects furthest past its rate."""
    tied = [(own, own.at_threshold) for own in found.trials if own.at_threshold]
    if tied:
        asked, own = max(tied, key=lambda both: both[1].selection_rate - both[0].selection_rate)
        yield TIES_AT_THRESHOLD.notice(
            f"Rows tie on the threshold {own.threshold:g} of {own.score_col!r}, so it selects "
            f"{percent(own.selection_rate)} and not {percent(asked.selection_rate)}. Its "
            f"reference_ratio is then {own.reference_ratio.value:.2f}, against "
            f"{asked.reference_ratio.value:.2f} where tied rows share the last places. A score "
            "that selects more tends to look fairer.",
            "warning",
        )


def _about_the_direction(found: Search) -> Iterator[Notice]:
    """Warn where the score in use looks fair only if its selected rows are the favoured ones."""
    ratios = []
    for first, *_ in found.rounds:
        if first.reference_ratio.value >= FOUR_FIFTHS:
            rates = {own["name"]: own["selection_rate"] for own in first.groups}
            rest = 1 - rates[found.reference_name].value
            clear = (rate for rate in rates.values() if max(1 - rate.low, 0) < FOUR_FIFTHS * rest)
            ratios += [max(1 - rate.value, 0) / rest for rate in clear]
    if ratios and found.settings.adverse is None:
        ratio = f"{min(ratios):.2f}, below {FOUR_FIFTHS}"
        text = about_unset_adverse("reference_ratio", ratio, found.settings, by_score=True)
        yield ADVERSE_UNSET.notice(text, "warning")


def _about_verdicts(found: Search) -> Iterator[Notice]:
    rows = {group.name: group.rows for group in found.grouping.groups}
    unsure = (trial.worst_group for trial in found.trials if trial.fairer is None)
    if tiny := [name for name in dict.fromkeys(unsure) if name and rows[name] < FEW_ROWS]:
        yield WORST_GROUP_TOO_SMALL.notice(
            f"The group that is worst off, {named(tiny)}, has under {FEW_ROWS} rows. That is too "
            "few to show a gain, so fairer is unknown. To judge by the other groups, list it in "
            "unknownGroups, or join it to another.",
        )
    for first, *rivals in found.rounds:
        for trial in (own for own in rivals if own.fairer and own.falling_groups):
            yield ANOTHER_GROUP_FALLS.notice(
                f"{trial.score_col!r} is fairer to the group that is worst off, but it lowers "
                f"{falls(first, trial)}."
            )


def falls(first: Trial, trial: Trial) -> str:
    """Say which groups' ratios fall, and how far the worst of them does."""
    names = sorted(trial.falling_groups, key=lambda name: trial.group(name)["ratio_change"].value)
    was, now = (own.group(names[0])["reference_ratio"].value for own in (first, trial))
    others = f", and that of {named(names[1:])}" if names[1:] else ""
    return f"the ratio of {named(names[:1])} from {was:.2f} to {now:.2f}{others}"
