"""The report of a disparity."""

from collections.abc import Iterator, Sequence

from spark_fairrank.analyses.disparity import drawings
from spark_fairrank.analyses.disparity.findings import Findings
from spark_fairrank.analyses.disparity.group_figures import Record
from spark_fairrank.analyses.disparity.page_parts import cell, name, plain_label, render_page, table
from spark_fairrank.analyses.disparity.text import subject
from spark_fairrank.core.notices import Notice
from spark_fairrank.figures import words
from spark_fairrank.gate.verdict import Gate
from spark_fairrank.report.canvas import Panel, Plot, image_of, new_axes
from spark_fairrank.report.ruling import ruling
from spark_fairrank.report.tables import Cell, Table
from spark_fairrank.stats.intervals import Estimate

_MOST_EXPLAINED = 6


def render(
    found: Findings,
    records: Sequence[Record],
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
        headline=" ".join(_findings(found, compared)),
        plot=_plot(found, records, shown) if shown else None,
        differences=list(_differences(found, records)),
        explained=list(_explained(found, compared)) if found.controls and shown else [],
    )


def _findings(found: Findings, compared: Sequence[Record]) -> Iterator[str]:
    """Speak of the group that most surely differs, so that a few rows cannot lead the report."""

    def surely(key: str) -> Record | None:
        defined = (own for own in compared if own[key].defined)
        return max(defined, key=lambda own: max(own[key].low, -own[key].high), default=None)

    def size(difference: Estimate) -> str:
        amount = abs(difference.value)
        spelt = f"{100 * amount:.1f} points" if settings.of_decisions else words.quantity(amount)
        return f"{spelt} {'higher' if difference.value > 0 else 'lower'}"

    settings, reference = found.settings, name(found.grouping.names[found.grouping.reference])
    what = "selection rate" if settings.of_decisions else f"mean {subject(settings, name)}"
    if not (group := surely("difference")):
        yield "No group can be compared with the reference group."
        return
    # The gaps allow for the number of groups, which their own intervals do not.
    raw, shown = (
        group["difference"],
        {name: gap.low > 0 for name, gap in found.evidence.figures.items()},
    )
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
        apart = (own for own in defined if not _could_be_zero(own["difference"]))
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


def _could_be_zero(found: Estimate) -> bool:
    return found.low <= 0 <= found.high


def _plot(found: Findings, records: Sequence[Record], shown: Sequence[int]) -> Plot:
    axes = new_axes("Difference from the reference group", "", wide=True, named_rows=len(shown))
    labels = [plain_label(i, records[i]["name"]) for i in shown]
    marks = drawings.draw_differences(axes, [records[i] for i in shown], labels)
    others = len(found.grouping.groups) - 1
    caption = "Each line is an interval. Where one crosses 0, the difference could be chance."
    if len(shown) < others:
        caption += f" These are the {len(shown)} of {others:,} groups that differ most."
    return Plot(
        "Each group's difference",
        caption,
        [Panel(image_of(axes), list(drawings.DIFFERENCES.values())[: len(marks)])],
    )


def _raw_cells(own: Record, of_decisions: bool) -> dict[str, Cell]:
    cells = {
        "Selection rate" if of_decisions else "Mean": cell(own["mean"]),
        "Difference": cell(own["difference"]),
    }
    return cells | (
        {"Reference ratio": cell(own["reference_ratio"], words.number)} if of_decisions else {}
    )


def _differences(found: Findings, records: Sequence[Record]) -> Iterator[Table]:
    def tested(own: Record, prefix: str = "") -> dict[str, Cell]:
        error, p_value = own[f"{prefix}standard_error"], own[f"{prefix}p_value"]
        return {
            "Standard error": Cell(words.quantity(error)),
            "p-value": Cell(words.p_value(p_value)),
        }

    def row(own: Record, cells: dict[str, Cell]) -> tuple[str, dict[str, Cell]]:
        if own is not records[found.grouping.reference]:
            return own["name"], cells
        kept = ("Mean", "Selection rate")
        return f"{own['name']} (reference)", {
            t: c if t in kept else Cell("") for t, c in cells.items()
        }

    decided = found.settings.of_decisions
    note = "No p-value is corrected for the number of groups."
    if decided and found.settings.adverse:
        note += " Being selected is adverse, so the ratio is of those not selected."
    yield table("Raw", note, (row(own, _raw_cells(own, decided) | tested(own)) for own in records))
    if found.controls and len(found.grouping.groups) > 1:
        cells = (
            row(
                own,
                {"Adjusted difference": cell(own["adjusted_difference"])}
                | tested(own, "adjusted_"),
            )
            for own in records
            if own["key"] and own is not records[found.grouping.reference]
        )
        yield table(
            "After the controls", "The group's coefficient in a least-squares regression.", cells
        )
    if "weighted" in records[0]:
        note = "The values above are the regression's, and their intervals span both of these."
        both = [
            (
                words.visible(own["name"]),
                [
                    (way, row(own, _raw_cells(own[way], decided))[1])
                    for way in ("regression", "weighted")
                ],
            )
            for own in records
        ]
        yield Table("By each estimator", note, both)


def _explained(found: Findings, compared: Sequence[Record]) -> Iterator[Table]:
    def share(part: float, whole: Estimate) -> str:
        # A share of a difference that could be 0 could be anything.
        return (
            "" if not whole.defined or _could_be_zero(whole) else words.percent(part / whole.value)
        )

    def like(whole: float, part: float) -> str:
        """Spell a part with the decimals of its whole."""
        decimals = words.quantity(whole).partition(".")[2]
        return (
            f"{part:z,.{len(decimals)}f}"
            if decimals.isdigit() and part == part
            else words.quantity(part)
        )

    def split(own: Record) -> dict[str, Cell]:
        raw, left = own["difference"], own["adjusted_difference"].value
        return {
            "Raw difference": Cell(words.quantity(raw.value)),
            "The controls account for": Cell(
                words.quantity(own["explained"]), share(own["explained"], raw)
            ),
            "Left": Cell(words.quantity(left), share(left, raw)),
        }

    note = (
        "A share is given only where the raw difference is clearly not 0. A negative share "
        "means that the controls widen the gap."
    )
    yield table("All controls together", note, ((own["name"], split(own)) for own in compared))
    most = sorted(compared, key=lambda own: -own["weight"])[:_MOST_EXPLAINED]
    rows = []
    for control in found.controls:
        entered = (
            "left out"
            if not control.columns
            else "a number"
            if control.categories is None
            else f"{control.categories:,} categories"
        )
        cells = {
            "Entered as": Cell(
                entered,
                f"{words.percent(control.missing_share)} missing" if control.missing_share else "",
            )
        }
        for own in most:
            part = own["explained_by"][control.name]
            cells[name(own["name"])] = Cell(
                like(own["difference"].value, part), share(part, own["difference"])
            )
        rows.append((control.name, cells))
    note = (
        "A control's part is the group's difference in it, times its effect on the outcome. The "
        "parts add up, and do not depend on the order of the controls."
    )
    yield table(
        "Each control",
        note + (f" These are the {len(most)} largest groups." if len(most) < len(compared) else ""),
        rows,
    )
