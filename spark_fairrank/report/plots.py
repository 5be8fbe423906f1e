"""The plots: a line for each group, a few groups to a panel, and the frontier."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes

from spark_fairrank.report import words
from spark_fairrank.report.canvas import FAINT, INK, STYLES, Style, image_of, new_axes
from spark_fairrank.report.document import Document, View

Line = tuple[Sequence[float], Sequence[float]]
Marks = Callable[[Axes, int, Style], None]


class Panel(NamedTuple):
    image: str
    legend: list[tuple[str, Style]]


class Plot(NamedTuple):
    title: str
    caption: str
    panels: list[Panel]


def plots(doc: Document) -> list[Plot]:
    found: list[Plot] = []
    if doc.model:
        draw_rules = _score_maps if doc.scores_change else _threshold_bands
        found += draw_rules(doc, doc.model)
    if doc.labelled:
        found += _roc(doc)
        for stage, view in doc.stages(doc.scores_change):
            found += _calibration(doc, stage, view)
    if doc.model and doc.now["frontier"]:
        found.append(_frontier(doc, doc.model, doc.now["frontier"]))
    return found


def _by_group(
    doc: Document,
    title: str,
    caption: str,
    labels: tuple[str, str],
    lines: dict[int, Line],
    diagonal: bool = False,
    marks: Marks | None = None,
) -> Iterator[Plot]:
    """A group has the same panel and style in every plot, with the other panels' lines in grey."""
    if not lines:
        return
    count = math.ceil(len(doc.plotted) / len(STYLES))
    size = math.ceil(len(doc.plotted) / count)
    panels = []
    for start in range(0, len(doc.plotted), size):
        styled = zip(doc.plotted[start : start + size], STYLES, strict=False)
        styles = {i: style for i, style in styled if i in lines}
        if not styles:
            continue
        axes = new_axes(*labels, narrow=count > 2)
        for i, line in lines.items():
            if i not in styles:
                axes.plot(*line, color=FAINT, linewidth=0.6, zorder=1)
        for i, style in styles.items():
            axes.plot(*lines[i], **style.line)
            if marks:
                marks(axes, i, style)
        if diagonal:
            ends = [end(end(xs) for xs, _ in lines.values()) for end in (min, max)]
            axes.plot(ends, ends, color=INK, linewidth=0.5, zorder=1)
        panels.append(Panel(image_of(axes), [(doc.label(i), s) for i, s in styles.items()]))
    if len(panels) > 1:
        caption += " Grey lines are the groups of the other panels."
    if missing := [doc.label(i) for i in doc.plotted if i not in lines]:
        caption += f" No line is defined for {words.some_of(missing)}."
    yield Plot(title, caption, panels)


def _mark(axes: Axes, x: Any, y: Any, style: Style, size: float, hollow: bool = False) -> None:
    axes.plot(
        x,
        y,
        linestyle="none",
        marker=style.marker,
        markersize=size,
        color=style.colour,
        markerfacecolor="white" if hollow else style.colour,
        zorder=3 if hollow else 4,
    )


def _roc(doc: Document) -> Iterator[Plot]:
    def operating_points(axes: Axes, position: int, style: Style) -> None:
        for stage, view in doc.stages(doc.decisions_change):
            fpr, tpr = (view["groups"][position][rate]["value"] for rate in ("fpr", "tpr"))
            _mark(axes, fpr, tpr, style, 6, hollow=stage == "before")

    caption = "What each threshold would select of a group's positives and of its negatives."
    if doc.decisions_change:
        caption += " Hollow marks are the decisions before, filled marks those after."
    elif doc.has_decisions:
        caption += " Marks are the audited decisions."
    if doc.has_decisions:
        caption += " Marks that coincide mean equalized odds."
    curves = {i: doc.groups[i]["roc"] for i in doc.plotted}
    return _by_group(
        doc,
        "ROC curves",
        caption,
        ("False positive rate", "True positive rate"),
        {i: (curve["fpr"], curve["tpr"]) for i, curve in curves.items() if curve},
        diagonal=True,
        marks=operating_points if doc.has_decisions else None,
    )


def _calibration(doc: Document, stage: str, view: View) -> Iterator[Plot]:
    tables = {i: view["groups"][i]["calibration"] for i in doc.plotted}
    lines: dict[int, Line] = {i: (t["mean_score"], t["positive_rate"]) for i, t in tables.items()}
    caption = (
        "The share of positive outcomes in each tenth of the pooled scores. Where lines part, "
        "one score means different things in different groups."
    )
    if stage == "after":
        caption = "The same for the adjusted scores. Closing a ranking gap can part the lines."
    return _by_group(
        doc,
        f"Calibration {stage}".strip(),
        caption,
        ("Mean score", "Share of positives"),
        lines,
        diagonal=view["groups"][0]["calibration_error"] is not None,
        marks=lambda axes, i, style: _mark(axes, *lines[i], style, 3),
    )


def _score_maps(doc: Document, model: dict[str, Any]) -> Iterator[Plot]:
    maps = {i: model["groups"][i]["map"] for i in doc.plotted}
    return _by_group(
        doc,
        "Score maps",
        "The adjusted score for each original score. A group on the diagonal keeps its scores.",
        ("Score", "Adjusted score"),
        {i: (points["scores"], points["fair_scores"]) for i, points in maps.items()},
        diagonal=True,
    )


def _threshold_bands(doc: Document, model: dict[str, Any]) -> Iterator[Plot]:
    rules = {i: model["groups"][i]["bands"] for i in doc.plotted if model["groups"][i]["rule"]}
    cuts = [cut for bands in rules.values() for cut in bands["cuts"]]
    spanned = cuts + [doc.groups[i]["mean_score"] for i in doc.plotted]
    margin = (max(spanned) - min(spanned)) / 6 or 0.5
    left, right = min(spanned) - margin, max(spanned) + margin
    lines: dict[int, Line] = {
        i: (
            [left, *(cut for cut in bands["cuts"] for _ in range(2)), right],
            [chance for chance in bands["chances"] for _ in range(2)],
        )
        for i, bands in rules.items()
    }
    return _by_group(
        doc,
        "Threshold bands",
        "Each group's chance of selection at each score. Between 0 and 1, a coin decides.",
        ("Score", "Chance of selection"),
        lines,
    )


def _frontier(doc: Document, model: dict[str, Any], points: list[dict[str, Any]]) -> Plot:
    cost, gap = model["cost"], doc.main_gap
    measure = cost["measure"]
    better = "AUC (higher is better)" if measure == "auc" else "Loss per row (lower is better)"
    axes = new_axes(words.title(gap), better)
    gaps, values = zip(*sorted((point["gap"], point[measure]) for point in points), strict=True)
    axes.plot(gaps, values, color=INK, linewidth=1.2, marker=".", markersize=4)
    for stage, view in doc.stages(changed=True):
        figure = view["figures"][gap]
        if figure["value"] is not None and cost[stage] is not None:
            axes.plot([figure["low"], figure["high"]], [cost[stage]] * 2, **STYLES[0].line)
            _mark(axes, figure["value"], cost[stage], STYLES[0], 7, hollow=stage == "before")
    caption = (
        "The black line is what a refit on the audited rows could reach at each tolerance; a model "
        "fitted on other rows usually falls a little short. The filled mark is this model and the "
        "hollow mark is before it, each with the interval of its gap."
    )
    return Plot("Trade-off frontier", caption, [Panel(image_of(axes), [])])
