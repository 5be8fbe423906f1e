"""A gate's warnings: the ways in which a pass may not mean what the user meant."""

from collections.abc import Iterator, Sequence
from itertools import chain

from spark_fairrank.auditing.analysis.caveats import (
    about_the_reference,
    about_uneven_tails,
    about_unset_adverse,
)
from spark_fairrank.auditing.analysis.results import Results
from spark_fairrank.auditing.analysis.segments import Segments
from spark_fairrank.auditing.analysis.views import AnyView
from spark_fairrank.auditing.figures.decisions import EQUALIZED_ODDS_GAP, FPR_GAP, TPR_GAP
from spark_fairrank.auditing.figures.inputs import Needs
from spark_fairrank.auditing.figures.queries import EXPOSURE_RATIO
from spark_fairrank.auditing.figures.reference import REFERENCE_RATIO
from spark_fairrank.auditing.gate.latest_dates import about_vanished_groups
from spark_fairrank.auditing.gate.limits import Judged, Limit, about_unknown_rows, contested_shares
from spark_fairrank.auditing.statistics.intervals import Estimate
from spark_fairrank.core.errors import listing
from spark_fairrank.core.notices import Level, Notice, note
from spark_fairrank.core.rows.canonical import GroupKey

_MANY_SEGMENTS = 7
_NEARLY_ALL = 0.95
# The rows behind each kind of rate that the figure has.
_RATES_OF = {
    TPR_GAP.name: ["positive"],
    FPR_GAP.name: ["negative"],
    EQUALIZED_ODDS_GAP.name: ["positive", "negative"],
}
_NO_LIMIT = Notice(
    "no_limit", "This gate has no limit, so it passes anything. Set fail_above or fail_below."
)


def cautions(
    judged: Sequence[Judged], overall: Results, segments: Segments
) -> Iterator[tuple[GroupKey, Notice]]:
    """Yield each warning with the key of the segment that it is about."""
    if not judged:
        yield (), _NO_LIMIT
    yield from (((), notice) for notice in _about_small_segments(judged, len(segments)))
    yield from (((), notice) for notice in about_vanished_groups(segments))
    # It takes a sort of each segment's scores, and matters only if the gate passes.
    tails = not segments or all(limit.verdict == "pass" for limit, *_ in judged)
    for limit, view, notices in judged:
        yield from (((), notice) for notice in _about_the_limit(limit))
        yield from ((limit.segment, notice) for notice in notices)
        if not view or limit.verdict == "fail":
            continue
        results = segments.get(limit.segment) or overall
        found = chain(
            _about_the_direction(limit, view),
            _about_the_figure(
                limit, view, results.now.figures.get("selection_rate", Estimate()).value
            ),
            _about_the_tails(limit, results, len(segments) if limit.segment else 1)
            if tails
            else (),
            _about_the_rows(limit, view),
            _about_the_model(results),
        )
        yield from ((limit.segment, notice) for notice in found)
        if not limit.segment and overall.model and overall.model.segments:
            parts = ((key, part) for key, part in segments.items() if part)
            yield from ((key, notice) for key, part in parts for notice in _about_the_model(part))


def cautions_of_means(judged: Sequence[Judged], selection_rate: float) -> Iterator[Notice]:
    """Yield the warnings of a gate that has no scores, segments or model to speak of."""
    if not judged:
        yield _NO_LIMIT
    for limit, view, notices in judged:
        yield from (*_about_the_limit(limit), *notices)
        if view and limit.verdict != "fail":
            yield from _about_the_direction(limit, view)
            yield from _about_the_figure(limit, view, selection_rate)
            yield from _about_the_rows(limit, view)


def _about_small_segments(judged: Sequence[Judged], segments: int) -> Iterator[Notice]:
    unsettled = (limit for limit, *_ in judged if limit.verdict == "too little data")
    small = {limit.segment for limit in unsettled if limit.segment and limit.figure.averaged}
    if segments >= _MANY_SEGMENTS and len(small) > segments / 2:
        yield note(
            "segments_too_small",
            "Most segments have too little data to prove themselves. To judge their average, set "
            "segments='together', or --gate-segments together.",
        )


def _about_the_limit(limit: Limit) -> Iterator[Notice]:
    fails_high = limit.side == "above"
    if not limit.figure.can_be(limit.side, limit.limit):
        span = "lies from 0 to 1" if limit.figure.most == 1 else "is at least 0"
        yield Notice(
            "limit_cannot_fail",
            f"{limit.name} {span}, so it is never {limit.side} {limit.limit:g}.",
        )
    elif limit.figure.is_worst_of_groups and limit.figure.higher_is_better == fails_high:
        yield Notice(
            "limit_reversed",
            f"This limit fails when {limit.name} is {limit.side} {limit.limit:g}, which is the "
            "fair side. Did you mean to swap fail_above and fail_below?",
        )


def _about_the_direction(limit: Limit, view: AnyView) -> Iterator[Notice]:
    other, settings = view.reversed(limit.figure), view.inputs.settings
    if not (other and other.defined) or limit.allows(other.value):
        return
    if settings.adverse is None:
        found = f"{other}, {limit.side} {limit.limit:g}"
        yield about_unset_adverse(limit.name, found, settings, settings.threshold is not None)
    elif settings.adverse and limit.verdict_at(other) == "fail" and other.value < 0.5:
        yield Notice(
            "adverse_hides_gap",
            f"{limit.name} is of those not selected, and so stays near 1 where few are selected. "
            f"The lowest selection rate is only {other} of the highest: gate selection_rate_gap "
            "or fpr_gap as well, with a limit well under the selection rate.",
        )


def _about_the_figure(limit: Limit, view: AnyView, rate: float) -> Iterator[Notice]:
    """``rate`` is the share of all rows that is selected, or NaN without decisions."""
    if limit.figure is REFERENCE_RATIO:
        level: Level = "warning" if limit.found.low > 1 else "note"
        yield from (notice._replace(level=level) for notice in about_the_reference(view))
    top_k = view.inputs.settings.top_k
    if top_k and rate > _NEARLY_ALL:
        if limit.figure.of_decisions or limit.figure is EXPOSURE_RATIO:
            yield Notice(
                "same_decision",
                f"{'Every' if 1 - rate < 1e-12 else 'Nearly every'} row is selected, being in the "
                f"first {top_k} places. So the gate cannot see who is kept out of them. "
                "Lower topK, or add the candidates that were not shown.",
            )
    elif limit.figure.of_decisions and min(rate, 1 - rate) < 1e-12:
        yield Notice(
            "same_decision",
            f"{'Every' if rate > 0.5 else 'No'} row is selected, so no gap can show. Check the "
            "threshold against the scores, positiveDecision, and that declined rows are there.",
        )
    elif limit.name in _RATES_OF and limit.verdict == "pass":
        yield from _about_the_labels(limit, view)


def _about_the_labels(limit: Limit, view: AnyView) -> Iterator[Notice]:
    """Warn where one label has one decision throughout, which leaves no room for a gap."""
    assert limit.figure.contrasts
    if not (pair := limit.figure.contrasts(view.inputs).worst_pair(view.inputs.level)):
        return
    if pair.high < 1e-12:
        which = "No"
    elif pair.low > 1 - 1e-12:
        which = "Every"
    elif view.inputs.settings.top_k and pair.low > _NEARLY_ALL:
        which = "Nearly every"
    else:
        return
    yield Notice(
        "labels_follow_decision",
        f"{which} {_RATES_OF[limit.name][pair.kind]} is selected, so {limit.name} has no room to "
        "show a gap. The labels may follow from the decision, as when only shown results can be "
        "clicked, or unknown outcomes are filled in. If so, gate impact_ratio instead.",
    )


def _about_the_tails(limit: Limit, results: Results, tests: int) -> Iterator[Notice]:
    of_decisions = limit.figure.of_decisions and results.now.inputs.has(Needs.DECISIONS)
    if limit.figure.contrasts and not of_decisions:
        tails = about_uneven_tails(results.now.inputs, results.view.names, tests)
        yield from (notice._replace(level="warning") for notice in tails)


def _about_the_rows(limit: Limit, view: AnyView) -> Iterator[Notice]:
    if not limit.doubts:
        yield from about_unknown_rows(limit, view, "warning")
    shares = contested_shares(limit, view)
    if diluted := [name for name, share in shares.items() if 0 < share < 0.5]:
        yield Notice(
            "diluted_queries",
            f"Most rows of {listing(diluted)} are in queries of one group, where no order is "
            f"unfair. They dilute {limit.name}: also audit the queries of several groups alone.",
        )


def _about_the_model(results: Results) -> Iterator[Notice]:
    if absent := results.absent_groups:
        yield Notice(
            "absent_groups",
            f"The model also has the group {listing(absent)}, of which this gate saw no row.",
        )
    model = results.comparison.model if results.comparison else None
    if not model or model.settings.handle_invalid == "keep" or model.settings.ignores_groups:
        return
    if unseen := results.unseen_groups:
        yield Notice(
            "unseen_groups",
            f"The group {listing(unseen)} is audited with {model.fallback.as_fallback}, but the "
            "model has not seen it and gives it no result. Refit, or set handleInvalid='keep'.",
        )
