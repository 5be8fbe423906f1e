"""An audit's notices: what a reader must know before relying on its figures."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from spark_fairrank.auditing.analysis import query_notices
from spark_fairrank.auditing.analysis.dates import date_columns
from spark_fairrank.auditing.analysis.doubts import with_consequence
from spark_fairrank.auditing.analysis.groups import Group
from spark_fairrank.auditing.analysis.results import Results
from spark_fairrank.auditing.analysis.segments import Segments
from spark_fairrank.auditing.analysis.views import AnyView
from spark_fairrank.auditing.figures import FIGURES
from spark_fairrank.auditing.figures.inputs import FigureInputs, Needs
from spark_fairrank.auditing.statistics.contrasts import pairs_among
from spark_fairrank.auditing.statistics.intervals import FOUR_FIFTHS, RatePairs
from spark_fairrank.auditing.words import named, percent
from spark_fairrank.core.errors import count_of, listing
from spark_fairrank.core.notices import Notice, across_segments, note
from spark_fairrank.core.rows.canonical import GroupKey
from spark_fairrank.core.rows.screening import about_direction, about_rows_used
from spark_fairrank.core.settings import AuditSettings

# With fewer rows, the interval of a rate near one half is wider than 0.1 either way.
_FEW_ROWS = 100
# Under this much drift, the scores are those of the fit but for binning and rounding.
_NO_DRIFT = 1e-3
# A plain shift that leaves the top-half ratio at four-fifths gives a tenth's ratio of about this.
_VERY_UNEVEN = 0.6

POOLED_AS_ONE = note(
    "pooled_as_one",
    "The groups that the model pooled count as one here, which hides gaps among them.",
)


def warnings_about(results: Results, segments: Segments) -> Iterator[Notice]:
    """Yield the doubts and warnings, with those of the segments merged."""
    settings = results.settings
    yield from about_direction((results.before or results.now).figures["auc"].value, settings)
    yield from about_one_group(results.groups, "groupCols", settings.group_cols)
    yield from (notice for dates in date_columns(list(segments)) for notice in dates.notices)
    yield from _doubts_and_fitted_rows(results)
    parts = ((key, part) for key, part in segments.items() if part)
    yield from across_segments(
        (key, each) for key, own in parts for each in _doubts_and_fitted_rows(own, in_segment=True)
    )


def about_one_group(
    groups: Sequence[Group], setting: str, columns: Sequence[str]
) -> Iterator[Notice]:
    if sum(group.key is not None for group in groups) < 2:
        yield Notice(
            "one_group",
            f"{setting} {list(columns)} hold fewer than two groups, so every gap between groups "
            f"is undefined. Check {setting} and any filter on the input.",
        )


def _doubts_and_fitted_rows(results: Results, in_segment: bool = False) -> Iterator[Notice]:
    yield from (with_consequence(each, in_segment) for each in results.doubts)
    if _are_the_fitted_rows(results):
        yield Notice(
            "fitted_rows",
            "These look like the rows that the model was fitted on, which flatter it. "
            "Audit held-out rows too.",
        )


def _are_the_fitted_rows(results: Results) -> bool:
    if not results.comparison:
        return False
    model = results.comparison.model
    # A fit leaves out the rows that have no group, and an audit counts them.
    if sum(own.rows for key, own in results.table.groups.items() if key) != model.basis.rows:
        return False
    drift = results.now.figures["score_drift"]
    if not model.basis.sampled_rows:
        return drift.value < _NO_DRIFT
    # A sample's deciles are off by chance, so the groups' sizes must bear it out.
    sizes = {key: group.rows for key, group in results.table.groups.items()}
    return drift.low < _NO_DRIFT and all(sizes.get(k) == g.rows for k, g in model.groups.items())


def from_the_fit(notices: Iterable[Notice]) -> Iterator[Notice]:
    """Yield the warnings among a model's notices, worded for its audit."""
    for notice in notices:
        if notice.level != "note":
            yield notice._replace(text=f"From the model's fit: {notice.text}")


def notes_about_missing(results: Results) -> Iterator[Notice]:
    """Account for the rows that count in some figures only, or in none."""
    yield from about_unknown_groups(results.groups)
    yield from about_rows_used(results.left_out, results.unlabelled_rows)
    if results.unscored_rows:
        yield note(
            "unscored_rows",
            f"No score is known for {count_of(results.unscored_rows)}: counted in the figures of "
            "decisions, but in none of scores.",
        )


def about_unknown_groups(groups: Sequence[Group]) -> Iterator[Notice]:
    if unknown := sum(group.rows for group in groups if group.key is None):
        share = percent(unknown / sum(group.rows for group in groups))
        yield note(
            "unknown_group_rows",
            f"No group is known for {count_of(unknown)} ({share}): "
            "counted in the totals and the tables, but in no gap or ratio.",
        )


def about_unset_adverse(figure: str, found: str, settings: AuditSettings, by_score: bool) -> Notice:
    """``found`` is the ratio of those not selected. ``by_score``: a cut of the score selects."""
    text = (
        f"{figure} takes being selected as good. If it is bad for the person, as a decline or a "
        f"fraud hold is, the ratio is {found}. Set adverse=True, or adverse=False to confirm that "
        "it is good."
    )
    if by_score and settings.sign > 0:
        text += " The highest scores are selected. To select the lowest, set scoreDirection='low'."
    return Notice("adverse_unset", text)


def about_small_groups(groups: Sequence[Group]) -> Iterator[Notice]:
    if tiny := [group.name for group in groups if group.key is not None and group.rows < _FEW_ROWS]:
        yield note(
            "small_groups",
            f"Fewer than {_FEW_ROWS} rows in {named(tiny)}. Small groups have wide "
            "intervals, and can set the largest gap by chance.",
        )


def notes_about_rows(results: Results, segments: Segments) -> Iterator[Notice]:
    yield from notes_about_missing(results)
    yield from query_notices.about_queries_left_out(results.now.inputs)
    yield from about_the_reference(results.view)
    yield from about_uneven_tails(results.now.inputs, results.view.names)
    yield from about_small_groups(results.groups)
    compared = [group for group in results.groups if group.key is not None]
    if one_sided := [group.name for group in compared if group.positive_rate in (0, 1)]:
        yield note(
            "one_outcome",
            f"Only one outcome occurs in {named(one_sided)}. Figures that need the "
            "other are undefined there, so a gap may be larger than shown.",
        )
    yield from _notes_about_model(results)
    if results.model and results.model.segments:
        parts = ((key, part) for key, part in segments.items() if part)
        yield from across_segments((key, n) for key, own in parts for n in _notes_about_model(own))


def about_the_reference(view: AnyView) -> Iterator[Notice]:
    if view.inputs.reference is None or not (ratio := view.figures["reference_ratio"]).value > 1:
        return
    yield note(
        "reference_worst_off",
        f"The reference group {view.names[view.inputs.reference]!r} is itself the worst off"
        f"{'' if ratio.low > 1 else ', perhaps by chance'}: reference_ratio is {ratio}. It cannot "
        "show a gap against that group, as impact_ratio can.",
    )


def about_uneven_tails(
    inputs: FigureInputs, names: Sequence[str], tests: int = 1
) -> Iterator[Notice]:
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
        most = RatePairs(shares, a, b).ratio_ends(inputs.level.critical(len(a) * tests))[1]
        low, high = shares.values[a], shares.values[b]
        if (uneven := even & (low <= _VERY_UNEVEN * high) & (most < FOUR_FIFTHS)).any():
            i = np.argmin(np.where(uneven, most, np.inf))
            yield note(
                "uneven_tails",
                f"{names[b[i]]!r} and {names[a[i]]!r} share the top half of scores nearly evenly, "
                f"but not the {end} tenth: it holds {percent(high[i])} of the first, against "
                f"{percent(low[i])} of the second. Audit the threshold that is in use.",
            )


def about_unknown_values(keys: Iterable[GroupKey], settings: AuditSettings) -> Iterator[Notice]:
    found = {part for key in keys for part in key}
    if absent := [value for value in settings.unknown_groups if value not in found]:
        yield Notice(
            "absent_unknown_group",
            f"unknownGroups lists {listing(absent)}, which no group column holds. Check the "
            "spelling and the letter case.",
        )


def _notes_about_model(results: Results) -> Iterator[Notice]:
    if not results.comparison:
        return
    if unseen := results.unseen_groups:
        yield note(
            "unseen_groups",
            f"The model has not seen {named(unseen)}, audited here with "
            f"{results.comparison.model.for_unseen_groups}.",
        )
    if absent := results.absent_groups:
        names = named(absent)
        yield note("absent_groups", f"The model also has a rule for {names}, with no rows here.")
    if results.model_as_fitted:
        yield POOLED_AS_ONE


def notes_about_method(results: Results) -> Iterator[Notice]:
    """Say how the figures were computed, where that is not the usual way."""
    settings = results.settings
    if results.model and not results.model.settings.ignores_groups:
        yield note(
            "model_uses_group",
            f"The model reads each person's group, in {named(results.model.settings.group_cols)}, "
            "to set their result. The law may forbid that, as US law generally does in lending "
            "and hiring, whatever the aim. Take legal advice before it is used on people.",
        )
    if not settings.label_col:
        yield note(
            "no_labels",
            "There are no outcomes, so AUC, xAUC, PRF, error rates and calibration are unknown.",
        )
    if not settings.score_col:
        yield note("no_scores", "There are no scores, so the decisions are audited alone.")
    yield from query_notices.about_the_method(settings)
    yield from about_calibration(results)
    yield from about_clustering(settings)
    if "selection_rate" not in results.now.figures:
        yield note(
            "no_decisions", "No decisions were audited, so the four-fifths rule was not tested."
        )
    yield from about_weights(settings)
    if settings.score_direction == "low" and not settings.rank_col:
        until = " before the model" if results.now.inputs.settings.sign > 0 else ""
        yield note(
            "low_is_positive",
            f"A low score means positive: “outranks” and “top half” refer to lower scores{until}.",
        )
    if not results.table.exact:
        yield note("binned", f"Scores were counted into bins.{_binning_bounds(results)}")


def about_calibration(results: Results) -> Iterator[Notice]:
    inputs, rule = (results.before or results.now).inputs, results.model and results.model.fallback
    if not inputs.has(Needs.SCORES) or results.settings.rank_col:
        return
    calibrates, cause = bool(rule and rule.calibrates), why_not_chances(results.settings)
    labelled, scored = inputs.has(Needs.LABELS), [g for g in results.table.parts if g.rows]
    if scored and results.settings.sign > 0:
        low, high = min(g.low[0] for g in scored), max(g.high[-1] for g in scored)
        cause += f" They run from {low:.12g} to {high:.12g}."
    if calibrates and not inputs.scores_are_chances:
        said = ["calibration_gap and observed_ratio are undefined before the model."] * labelled
        if results.settings.threshold is not None:
            said.append(
                "Before the model, the threshold applies to the curve common to all groups."
            )
        if said:
            yield note("scores_not_chances", " ".join([cause, *said]))
    elif labelled and not results.now.inputs.scores_are_chances:
        yield note(
            "scores_not_chances",
            f"{cause} So calibration_gap and observed_ratio are undefined. GroupCalibration turns "
            "any score into a chance.",
        )
    elif labelled and rule and not (calibrates or rule.decides):
        yield note(
            "output_is_rank",
            "The model's output is a rank, and no chance. Its calibration_gap shows what taking it "
            "for one would cost. Keep the original score wherever a chance is needed.",
        )


def why_not_chances(settings: AuditSettings) -> str:
    if settings.rank_col:
        return "The rows have places, and no chances of being positive."
    cause = "some lie outside 0 to 1" if settings.sign > 0 else "a low score means positive"
    return f"The scores are not chances of being positive, since {cause}."


def about_clustering(settings: AuditSettings) -> Iterator[Notice]:
    if columns := settings.key_cols[1]:
        yield note("clustered", f"Intervals take the rows that share {named(columns)} as one draw.")


def about_weights(settings: AuditSettings) -> Iterator[Notice]:
    if settings.weight_col:
        yield note("weighted", f"Rates and shares are weighted by {named([settings.weight_col])}.")
    if settings.query_weight_col:
        frequency = named([settings.query_weight_col])
        yield note("weighted", f"Each query counts as the number of copies in {frequency}.")
    if settings.count_col:
        yield note(
            "counted",
            f"Each row counts as the number of independent rows in {named([settings.count_col])}.",
        )


def _binning_bounds(results: Results) -> str:
    errors = [each.binning_error or {} for each in (results.now, results.before) if each]
    bounds = {name: max(error.get(name, 0) for error in errors) for name in errors[0]}
    listed = ", ".join(f"{FIGURES[n].term} {most:.2g}" for n, most in bounds.items() if most > 0)
    return f" The error from that is at most: {listed}. The intervals include it." if listed else ""
