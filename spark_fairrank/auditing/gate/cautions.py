"""A gate's warnings: the ways in which a pass may not mean what the user meant."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from spark_fairrank.auditing.analysis.results import Results
from spark_fairrank.auditing.analysis.segments import Segments
from spark_fairrank.auditing.figures import FIGURES
from spark_fairrank.auditing.gate.limits import Limit, about_unknown_rows, contested_shares
from spark_fairrank.core.errors import listing
from spark_fairrank.core.notices import Notice
from spark_fairrank.core.rows.canonical import GroupKey


def cautions(
    limits: Sequence[Limit], overall: Results, segments: Segments
) -> Iterator[tuple[GroupKey, Notice]]:
    """Yield each warning with the key of the segment that it is about."""
    if not limits:
        yield (
            (),
            Notice(
                "no_limit",
                "This gate has no limit, so it passes anything. Set fail_above or fail_below.",
            ),
        )
    for limit in limits:
        yield from (((), notice) for notice in _about_the_limit(limit))
        results = segments[limit.segment] if limit.segment else None if segments else overall
        if results and limit.verdict != "fail" and limit.name in results.now.figures:
            for about in (_about_the_direction, _about_the_rows):
                yield from ((limit.segment, notice) for notice in about(limit, results))


def _about_the_limit(limit: Limit) -> Iterator[Notice]:
    fails_high = limit.side == "above"
    if limit.allows(0) and limit.allows(1):
        yield Notice(
            "limit_cannot_fail",
            f"{limit.name} lies from 0 to 1, so it is never {limit.side} {limit.limit:g}.",
        )
    elif (
        limit.name.endswith(("_gap", "_ratio"))
        and FIGURES[limit.name].higher_is_better == fails_high
    ):
        yield Notice(
            "limit_reversed",
            f"This limit fails when {limit.name} is {limit.side} {limit.limit:g}, which is the "
            "fair side. Did you mean to swap fail_above and fail_below?",
        )


def _about_the_direction(limit: Limit, results: Results) -> Iterator[Notice]:
    other, adverse = results.sensitivity.reversed.get(limit.name), results.settings.adverse
    if not (other and other.defined) or limit.allows(other.value):
        return
    if adverse is None:
        yield Notice(
            "adverse_unset",
            f"{limit.name} takes being selected as good. If it is bad for the person, as a decline "
            f"or a fraud hold is, the ratio is {other}, {limit.side} {limit.limit:g}. Set "
            "adverse=True, or adverse=False to confirm that it is good.",
        )
    elif adverse and replace(limit, found=other).verdict == "fail" and other.value < 0.5:
        yield Notice(
            "adverse_hides_gap",
            f"{limit.name} is of those not selected, and so stays near 1 where few are selected. "
            f"The lowest selection rate is only {other} of the highest: gate selection_rate_gap "
            "or fpr_gap as well.",
        )


def _about_the_rows(limit: Limit, results: Results) -> Iterator[Notice]:
    if FIGURES[limit.name].of_decisions:
        rate = results.now.figures["selection_rate"].value
        if min(rate, 1 - rate) < 1e-12:
            yield Notice(
                "same_decision",
                f"{'Every' if rate > 0.5 else 'No'} row is selected, so no gap can show. Check the "
                "threshold against the scores, positiveDecision, and that declined rows are there.",
            )
    if not limit.doubts:
        yield from about_unknown_rows(limit, results, "warning")
    shares = contested_shares(limit, results)
    if diluted := [name for name, share in shares.items() if 0 < share < 0.5]:
        yield Notice(
            "diluted_queries",
            f"Most rows of {listing(diluted)} are in queries of one group, where no order is "
            f"unfair. They dilute {limit.name}: also audit the queries of several groups alone.",
        )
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
