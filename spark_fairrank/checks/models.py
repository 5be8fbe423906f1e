"""Checks of an audited model: whether these rows can show what it does, and what it costs."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from spark_fairrank.checks.dates import MISSED_ROWS, is_gone
from spark_fairrank.checks.finding import (
    Question,
    compares_groups,
    in_gate,
    in_method,
    in_rows,
    in_study,
)
from spark_fairrank.core.errors import listing
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.notices import ACCEPTED, Check, Notice, across_segments
from spark_fairrank.core.rows.canonical import GroupKey, group_name
from spark_fairrank.evidence.evidence import AnyEvidence
from spark_fairrank.evidence.scored import Applied, Scored
from spark_fairrank.evidence.study import Study
from spark_fairrank.figures.decisions import TPR_GAP
from spark_fairrank.figures.words import named, percent

# Times the square root of the rows, the drift of a fresh sample is seldom under twice this.
_NO_DRIFT = 0.3
# With fewer deciles in all, a fresh sample can match them by chance.
_FEW_MARKS = 12
_NEARLY_AS_MANY = 0.02
_HALF, _FEW_POSITIVES = 0.5, 20


def _of_each_model(
    study: Study, find: Callable[[Scored, Applied, FittedModel], Iterable[Notice]]
) -> list[Notice]:
    found = ((key, find(rows, own, own.model)) for key, rows, own in study.modelled if own.model)
    return across_segments((key, notice) for key, notices in found for notice in notices)


def _applied(rows: AnyEvidence) -> Applied | None:
    return rows.applied if isinstance(rows, Scored) else None


def _keys(rows: Scored) -> list[GroupKey]:
    return [key for key in rows.table.groups if key] if rows.table else []


@in_rows(
    Check(
        "unseen_segment",
        "doubt",
        "The model has no rules for a segment.",
        "Refit with that segment, or filter it out.",
    )
)
def unseen_segment(rows: AnyEvidence) -> Iterator[str]:
    if (applied := _applied(rows)) and applied.stand_in:
        yield f"The model has not seen this segment, audited with {applied.stand_in.as_fallback}."


def _goes_by_others(rows: Scored, applied: Applied, model: FittedModel) -> bool:
    keys = set(_keys(rows))
    return applied.regrouped or bool(keys and keys.isdisjoint(model.rule_of))


@in_rows(
    Check(
        "other_groups",
        "doubt",
        "The model knows none of the audited groups. Or its own group columns are there, and "
        "others are audited.",
        "Transform the rows, and audit the output without the model.",
    )
)
def other_groups(rows: AnyEvidence) -> Iterator[str]:
    if not (isinstance(rows, Scored) and (applied := rows.applied) and (model := applied.model)):
        return
    if not (model.segments or model.settings.ignores_groups) and _goes_by_others(
        rows, applied, model
    ):
        yield (
            f"The model goes by other groups, in {list(model.settings.group_cols)}, so this is not "
            "what it would do to these rows. To audit it by another attribute, transform the rows "
            "and audit the output without the model."
        )


FITTED_ROWS = Check(
    "fitted_rows",
    "doubt",
    "These look like the rows that the model was fitted on, or nearly all of them: their scores "
    "are nearer to the fit's than a fresh sample's would be. A smaller part of those rows, or a "
    "mix with others, is not recognised.",
    "Audit held-out rows.",
)


@in_study(FITTED_ROWS)
def fitted_rows(study: Study) -> list[Notice]:
    found = FITTED_ROWS.notice(
        "These look like the rows that the model was fitted on, which flatter it. Audit held-out "
        "rows."
    )
    if _are_the_fitted_rows(study.scored):
        return [found]
    return across_segments(
        (k, found) for k, p in study.scored_parts.items() if _are_the_fitted_rows(p)
    )


def _are_the_fitted_rows(rows: Scored | None) -> bool:
    if not (rows and rows.table and rows.applied and (model := rows.applied.model)):
        return False
    # A fit leaves out the rows that have no group, and an audit counts them.
    both = [(own, model.groups[k]) for k, own in rows.table.groups.items() if k in model.groups]
    now, then = np.reshape([(own.rows, fitted.rows) for own, fitted in both], (-1, 2)).T
    if not 2 * now.sum() > then.sum():
        return False
    drift, noise = rows.figures["score_drift"], _NO_DRIFT / np.sqrt(now.sum())
    if not model.basis.sampled_rows and sum(len(own.marks) for _, own in both) >= _FEW_MARKS:
        return bool(drift.value < noise)
    # A sample's deciles are off by chance, and a few can agree by chance. So the groups' sizes
    # and outcomes must bear it out.
    sizes = np.abs(now / now.sum() - then / then.sum())
    outcomes = [
        abs(own.positives / own.total - fitted.positive_weight / fitted.total)
        for own, fitted in both
        if own.labelled and fitted.positive_weight
    ]
    if abs(now.sum() / then.sum() - 1) > _NEARLY_AS_MANY:
        return False
    if model.basis.sampled_rows:
        return bool(drift.low < noise and max([*sizes, *outcomes]) < max(noise / 10, 2 / now.min()))
    return bool(max([drift.value, *sizes, *outcomes]) < noise)


ABSENT_GROUPS = Check(
    "absent_groups",
    "doubt",
    f"A group of the model has no rows, or a trickle, where {MISSED_ROWS} or more were to be "
    "expected. Where fewer were, this is a note.",
    "Check whether its rows were dropped or renamed.",
    undermines=compares_groups,
    in_gates=True,
)


@in_study(ABSENT_GROUPS)
def absent_groups(study: Study) -> list[Notice]:
    return _of_each_model(study, _about_absent_groups)


def _about_absent_groups(rows: Scored, applied: Applied, model: FittedModel) -> Iterator[Notice]:
    seen = Counter({group.key: group.rows for group in rows.groups})
    for each in rows.missing.lost:
        seen[each.key] += each.rows
    fitted = {key: own.rows for key, own in model.groups.items() if rows.settings.is_known(key)}
    gone = {}
    if fitted and applied.is_whole and not _goes_by_others(rows, applied, model):
        times = sum(seen[key] for key in fitted) / sum(fitted.values())
        gone = {key: n * times for key, n in fitted.items() if is_gone(seen[key], n * times)}
        # A group that still has some rows can be judged by those.
        gone = {key: expected for key, expected in gone.items() if seen[key] < MISSED_ROWS}
    if gone:
        yield ABSENT_GROUPS.notice(
            f"The model also has the group {listing(map(group_name, gone))}, with "
            f"{'hardly a' if any(map(seen.get, gone)) else 'no'} row here, where about "
            f"{sum(gone.values()):,.0f} were to be expected. Check whether its rows were dropped "
            "or renamed."
        )
    elif absent := [group_name(key) for key in model.groups if key not in _keys(rows)]:
        text = f"The model also has a rule for {named(absent)}, with no rows here."
        yield ABSENT_GROUPS.notice(text, "note")


UNSEEN_GROUPS = Check(
    "unseen_groups",
    "note",
    "The model has no rule for an audited group. A gate warns if the model would give that group "
    "no result.",
    "Refit, or set `handleInvalid='keep'`.",
)


def _unseen(rows: Scored, model: FittedModel) -> list[str]:
    return [group.name for group in rows.groups if group.key and group.key not in model.rule_of]


@in_study(UNSEEN_GROUPS)
def unseen_groups(study: Study) -> list[Notice]:
    def find(rows: Scored, applied: Applied, model: FittedModel) -> Iterator[Notice]:
        if unseen := _unseen(rows, model):
            yield UNSEEN_GROUPS.notice(
                f"The model has not seen {named(unseen)}, audited here with "
                f"{model.for_unseen_groups}."
            )

    return _of_each_model(study, find)


@in_gate(UNSEEN_GROUPS)
def unseen_groups_get_no_result(question: Question) -> list[Notice]:
    def find(rows: Scored, applied: Applied, model: FittedModel) -> Iterator[Notice]:
        gets_one = model.settings.handle_invalid == "keep" or model.settings.ignores_groups
        if not gets_one and (unseen := _unseen(rows, model)):
            yield UNSEEN_GROUPS.notice(
                f"The group {listing(unseen)} is audited with {model.fallback.as_fallback}, but "
                "the model has not seen it and gives it no result. Refit, or set "
                "handleInvalid='keep'.",
                "warning",
            )

    return _of_each_model(question.study, find)


EVERY_GROUP_LOSES = Check(
    "every_group_loses",
    "doubt",
    "Under the model, every group's TPR is under half of what it was, and clearly so for all "
    "together. The fit was given no costs, floor or budget. A rule that selects hardly anyone has "
    "small gaps, so this holds back the figures of decisions.",
    "Fit with `minTpr`, `minSelectionRate` or `falseNegativeCost`.",
    undermines=lambda figure, settings: figure.of_decisions,
)


@in_study(EVERY_GROUP_LOSES)
def every_group_loses(study: Study) -> list[Notice]:
    return _of_each_model(study, _about_lost_positives)


def _about_lost_positives(rows: Scored, applied: Applied, model: FittedModel) -> Iterator[Notice]:
    if model.settings.sets_volume or not _every_group_loses(rows, applied):
        return
    found = (
        "The model selects under half of the positives that were selected before, in every group."
    )
    if (shown := rows.shown) and shown.applied:
        stages = shown.applied.before, shown.plain
        was, now = (percent(own.selection.overall_rate("tpr").values[0]) for own in stages)
        found = (
            f"The model selects {now} of the positives, where {was} were selected before, and "
            "every group loses over half."
        )
    yield EVERY_GROUP_LOSES.notice(
        f"{found} Unless that is meant, fit with minTpr, a floor for every group, or with "
        "falseNegativeCost, which says what a missed positive costs."
    )


def _every_group_loses(rows: Scored, applied: Applied) -> bool:
    stages = applied.before, rows.plain
    if not all(own.has(TPR_GAP.needs) for own in stages):
        return False
    before, after = (own.selection.rate("tpr") for own in stages)
    telling = rows.inputs.known & (np.fmin(before.rows, after.rows) >= _FEW_POSITIVES)
    if (after.values >= _HALF * before.values)[telling].any():
        return False
    was, now = (own.selection.overall_rate("tpr") for own in stages)
    critical = rows.inputs.level.critical()
    return bool(now.ends(critical)[1] < _HALF * was.ends(critical)[0])


@in_study(
    Check(
        "pooled_as_one",
        "note",
        "The model's pooled groups [count as one](audit.md#pooled-groups).",
        in_gates=True,
    )
)
def pooled_as_one(study: Study) -> Iterator[str]:
    if study.is_levelled:
        yield "The groups that the model pooled count as one here, which hides gaps among them."


@in_method(
    Check("model_uses_group", "note", "The model reads the group, which the law may forbid.")
)
def model_uses_group(study: Study) -> Iterator[str]:
    model = applied.model if (applied := _applied(study.overall)) else None
    if model and not model.settings.ignores_groups:
        yield (
            f"The model reads each person's group, in {named(model.settings.group_cols)}, to set "
            "their result. The law may forbid that, as US law generally does in lending and "
            "hiring, whatever the aim. Take legal advice before it is used on people."
        )


def from_the_fit(notices: Iterable[Notice]) -> Iterator[Notice]:
    """Yield what a model's fit warned of, or was told to accept, worded for its audit."""
    for notice in notices:
        if notice.level != "note" or notice.accepted or notice.check is ACCEPTED:
            yield notice._replace(finding=f"From the model's fit: {notice.finding}")
