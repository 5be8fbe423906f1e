"""The report of a disparity."""

from collections.abc import Iterator, Sequence
from math import expm1

from spark_fairrank.analyses.disparity import drawings, page_tables
from spark_fairrank.analyses.disparity.group_figures import Record
from spark_fairrank.analyses.disparity.page_parts import name, plain_label, render_page
from spark_fairrank.analyses.disparity.review import Findings
from spark_fairrank.analyses.disparity.segments import Segment
from spark_fairrank.analyses.disparity.text import segments_found, subject
from spark_fairrank.core.notices import Notice
from spark_fairrank.figures import words
from spark_fairrank.gate.verdict import Gate
from spark_fairrank.report.canvas import Panel, Plot, image_of, new_axes
from spark_fairrank.report.ruling import ruling
from spark_fairrank.stats.intervals import Estimate


def render(
    found: Findings,
    records: Sequence[Record],
    segments: Sequence[Segment],
    notices: Sequence[Notice],
    versions: dict[str, str],
    gate: Gate | None,
) -> str:
    shown = drawings.drawn_groups(found, records)
    compared = [records[i] for i in shown]
    return render_page(
        "disparity",
        found.grouping,
        notices,
        versions,
        subject=subject(found.settings, name),
        gate=gate,
        ruling=None if gate is None else ruling(gate, found.settings.adverse),
        found=found.evidence.figures,
        headline=" ".join([*_findings(found, compared), *_in_segments(segments)]),
        segments=page_tables.of_segments(found, segments) if segments else None,
        adjusted=list(page_tables.adjusted(found, records)),
        coefficients=page_tables.coefficients(found),
        plot=_plot(found, records, shown) if shown else None,
        differences=list(page_tables.raw(found, records)),
        explained=list(page_tables.explained(found, compared)) if found.controls and shown else [],
    )


def _findings(found: Findings, compared: Sequence[Record]) -> Iterator[str]:
    """Speak of the group that most surely differs, so that a few rows cannot lead the report."""

    def surely(key: str) -> Record | None:
        defined = (own for own in compared if own[key].defined)
        return max(defined, key=lambda own: max(own[key].low, -own[key].high), default=None)

    def size(difference: Estimate) -> str:
        amount = abs(difference.value)
        spelt = f"{100 * amount:.1f} points" if settings.of_decisions else words.quantity(amount)
        if settings.log_outcome:
            spelt = words.percent(abs(expm1(min(difference.value, 100))))
        return f"{spelt} {'higher' if difference.value > 0 else 'lower'}"

    settings, reference = found.settings, name(found.grouping.names[found.grouping.reference])
    what = "selection rate" if settings.of_decisions else f"mean {subject(settings, name)}"
    if not (group := surely("difference")):
        yield "No group can be compared with the reference group."
        return
    # The gaps allow for the number of groups, which their own intervals do not.
    raw = group["difference"]
    shown = {name: gap.low > 0 for name, gap in found.evidence.figures.items()}
    if not shown["mean_gap"]:
        yield f"No group's {what} is shown to differ from that of {reference}."
    else:
        who, is_worse = name(group["name"]), (raw.value > 0) == settings.adverse
        side = f", and so {'worse' if is_worse else 'better'}" * (settings.adverse is not None)
        yield f"The {what} of {who} is {size(raw)} than that of {reference}{side}."
        if weighted := group.get("weighted"):
            yield f"That is by regression. By weighting, it is {size(weighted['difference'])}."
        risk = (1 - settings.confidence) / (len(found.grouping.groups) - 1)
        defined = (own for own in compared if own["difference"].defined)
        apart = (own for own in defined if not page_tables.could_be_zero(own["difference"]))
        clear = (own for own in apart if own["p_value"] < risk)
        largest = max(clear, key=lambda own: abs(own["difference"].value), default=group)
        if largest is not group:
            amount = size(largest["difference"])
            yield f"That of {name(largest['name'])} is {amount}, but less certain."
            group = largest
    if not found.controls:
        return
    lacking = (own for own in compared if not own["adjusted_difference"].defined)
    if names := [words.shortened(own["name"]) for own in lacking if own["difference"].defined]:
        yield f"After the controls, the difference of {words.some_of(names)} is undefined."
    if not (left := surely("adjusted_difference")):
        return
    opening = "Among the others" if names else "After the controls"
    if not shown["adjusted_gap"]:
        yield f"{opening}, no difference is shown, though the rows may not rule one out."
    else:
        whose = (
            "it"
            if left is group and shown["mean_gap"] and not names
            else f"that of {name(left['name'])}"
        )
        yield f"{opening}, {whose} is {size(left['adjusted_difference'])}."
    if (least := min(compared, key=lambda own: own["comparable_share"]))["comparable_share"] < 0.95:
        share = words.percent(least["comparable_share"])
        yield f"Only {share} of {name(least['name'])} have like rows."


def _in_segments(segments: Sequence[Segment]) -> Iterator[str]:
    if segments:
        names = [words.shortened(own.name) for own in segments if own.differs]
        yield f"{segments_found(segments)}{f': {words.some_of(names)}' if names else ''}."


def _plot(found: Findings, records: Sequence[Record], shown: Sequence[int]) -> Plot:
    axes = new_axes("Difference from the reference group", "", wide=True, named_rows=len(shown))
    labels = [plain_label(i, records[i]["name"]) for i in shown]
    marks = drawings.draw_differences(
        axes, [records[i] for i in shown], labels, found.settings.log_outcome
    )
    others = len(found.grouping.groups) - 1
    caption = "Each line is an interval. Where one crosses 0, the difference could be chance."
    if len(shown) < others:
        caption += f" These are the {len(shown)} of {others:,} groups that differ most."
    return Plot(
        "Each group's difference",
        caption,
        [Panel(image_of(axes), list(drawings.DIFFERENCES.values())[: len(marks)])],
    )
