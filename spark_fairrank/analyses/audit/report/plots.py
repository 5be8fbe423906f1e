"""The plots: a line for each group, a few groups to a panel, and the frontier."""

from collections.abc import Callable, Iterator
from math import ceil, isnan
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from spark_fairrank.analyses.audit.report.subject import Subject
from spark_fairrank.analyses.audit.scenarios import Comparison, Scenario
from spark_fairrank.figures import words
from spark_fairrank.figures.decisions import (
    FPR,
    IMPACT_RATIO,
    TPR,
)
from spark_fairrank.figures.queries import FIRST_PLACES
from spark_fairrank.figures.ranking import AUC
from spark_fairrank.figures.scores import CALIBRATION, ROC
from spark_fairrank.methods.protocol import Drawing, FrontierPoint
from spark_fairrank.report.canvas import (
    FAINT,
    INK,
    STYLES,
    Panel,
    Plot,
    Style,
    image_of,
    new_axes,
)

Marks = Callable[[Axes, int, Style], None]


def plots(audit: Subject, frontier: list[FrontierPoint] | None) -> list[Plot]:
    found: list[Plot] = []
    if audit.settings.queries:
        for stage, scenario in audit.stages(AUC):
            found += _first_places(audit, stage, scenario)
    if audit.comparison:
        found += _rules(audit, audit.comparison)
    if audit.labelled and audit.scored:
        found += _roc(audit)
        for stage, scenario in audit.stages(AUC):
            found += _calibration(audit, stage, scenario)
    if audit.comparison and frontier:
        found.append(_frontier(audit, audit.comparison, frontier))
    return found


def _by_group(audit: Subject, drawing: Drawing, marks: Marks | None = None) -> Iterator[Plot]:
    """A group has the same panel and style in every plot, with the other panels' lines in grey."""
    title, caption, labels, lines, diagonal = drawing
    if not lines:
        return
    count = ceil(len(audit.plotted) / len(STYLES))
    size = ceil(len(audit.plotted) / count)
    panels = []
    for start in range(0, len(audit.plotted), size):
        styled = zip(audit.plotted[start : start + size], STYLES, strict=False)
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
        panels.append(Panel(image_of(axes), [(audit.label(i), s) for i, s in styles.items()]))
    if len(panels) > 1:
        caption += " Grey lines are the groups of the other panels."
    if missing := [audit.label(i) for i in audit.plotted if i not in lines]:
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


def _first_places(audit: Subject, stage: str, scenario: Scenario) -> Iterator[Plot]:
    shares = scenario[FIRST_PLACES]
    k = np.arange(1.0, len(shares[0]) + 1)

    def overall_share(axes: Axes, position: int, style: Style) -> None:
        _mark(axes, k[-1], audit.groups[position].share, style, 6, hollow=True)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.set_ylim(0, min(1.1 * np.nanmax([audit.before[FIRST_PLACES], shares]), 1.02))
        if audit.settings.top_k and audit.settings.top_k <= k[-1]:
            axes.axvline(audit.settings.top_k, color=INK, linewidth=0.5)

    caption = (
        "Each group's share of the first k places of all queries. Hollow marks are its share of "
        "all rows: a line that starts under its mark is a group that is shown late."
    )
    title, labels = f"Share of the first places {stage}".strip(), ("k", "Share of the first k")
    lines = {i: (k, shares[i]) for i in audit.plotted if len(k)}
    return _by_group(audit, Drawing(title, caption, labels, lines), overall_share)


def _roc(audit: Subject) -> Iterator[Plot]:
    def operating_points(axes: Axes, position: int, style: Style) -> None:
        for stage, scenario in audit.stages(IMPACT_RATIO):
            fpr, tpr = (scenario[rate][position].value for rate in (FPR, TPR))
            _mark(axes, fpr, tpr, style, 6, hollow=stage == "before")

    caption = "What each threshold would select of a group's positives and of its negatives."
    if audit.changes(IMPACT_RATIO):
        caption += " Hollow marks are the decisions before, filled marks those after."
    elif audit.has_decisions:
        caption += " Marks are the audited decisions."
    if audit.has_decisions:
        caption += " Marks that coincide mean equalized odds."
    curves = {i: audit.now[ROC][i] for i in audit.plotted}
    lines = {i: (curve.fpr, curve.tpr) for i, curve in curves.items() if curve}
    labels = ("False positive rate", "True positive rate")
    drawing = Drawing("ROC curves", caption, labels, lines, diagonal=True)
    return _by_group(audit, drawing, operating_points if audit.has_decisions else None)


def _calibration(audit: Subject, stage: str, scenario: Scenario) -> Iterator[Plot]:
    tables = scenario[CALIBRATION]
    lines = {i: (tables[i].mean_score, tables[i].positive_rate) for i in audit.plotted}
    lines = {i: line for i, line in lines.items() if len(line[0])}
    caption = (
        "The share of positive outcomes in each tenth of the pooled scores, with a band for its "
        "interval. Where bands part, one score means different things in different groups."
    )
    if stage == "after" and audit.main_gap.miscounts:
        caption = "The same for the model's chances. A calibrated group's band holds the diagonal."
    elif stage == "after":
        caption = "The same for the adjusted scores. Closing a ranking gap can part the lines."
    along = "Mean place" if audit.settings.rank_col else "Mean score"
    title, labels = f"Calibration {stage}".strip(), (along, "Share of positives")

    def points_and_band(axes: Axes, i: int, style: Style) -> None:
        _mark(axes, *lines[i], style, 3)
        ends = tables[i].low, tables[i].high
        axes.fill_between(lines[i][0], *ends, color=style.colour, alpha=0.14, linewidth=0)

    drawing = Drawing(title, caption, labels, lines, scenario.inputs.scores_are_chances)
    return _by_group(audit, drawing, points_and_band)


def _rules(audit: Subject, comparison: Comparison) -> Iterator[Plot]:
    model, parts = comparison.model, audit.results.table.parts
    keys = {i: audit.groups[i].key or () for i in audit.plotted}
    rules = {i: model.rule_for(key) for i, key in keys.items() if key in model.groups}
    groups = {i: parts[i] for i in audit.plotted}
    return _by_group(audit, comparison.method.plot(rules, groups, model.settings.sign))


def _frontier(audit: Subject, comparison: Comparison, points: list[FrontierPoint]) -> Plot:
    cost, gap = comparison.method.cost, audit.main_gap
    axes = new_axes(gap.title, f"{cost.title} ({'lower' if cost.sign > 0 else 'higher'} is better)")
    gaps, values = zip(*sorted((point["gap"], point[cost.name]) for point in points), strict=True)
    axes.plot(gaps, values, color=INK, linewidth=1.2, marker=".", markersize=4)
    for option, hollow in ((comparison.before, True), (comparison.after, False)):
        found, accuracy = option.scenario.figures[gap.name], option.accuracy
        if found.defined and not isnan(accuracy):
            axes.plot([found.low, found.high], [accuracy] * 2, **STYLES[0].line)
            _mark(axes, found.value, accuracy, STYLES[0], 7, hollow)
    caption = (
        "The black line is what a refit on the audited rows could reach at each tolerance; a model "
        "fitted on other rows usually falls a little short. The filled mark is this model and the "
        "hollow mark is before it, each with the interval of its gap."
    )
    return Plot("Trade-off frontier", caption, [Panel(image_of(axes), [])])
