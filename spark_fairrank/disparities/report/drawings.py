"""The plots of a disparity and of a search, for a notebook or a report."""

from collections.abc import Sequence
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from spark_fairrank.auditing import words
from spark_fairrank.auditing.output.report.canvas import FAINT, INK, STYLES, Style, styled
from spark_fairrank.auditing.output.report.for_notebooks import NotebookFigure
from spark_fairrank.auditing.statistics.intervals import Estimate
from spark_fairrank.disparities.findings import Findings
from spark_fairrank.disparities.group_figures import Record
from spark_fairrank.disparities.search import Search, Trial

MOST_DRAWN = 20
_SOLID = [style._replace(dashes=()) for style in STYLES]
DIFFERENCES = {
    "difference": ("raw", _SOLID[1]),
    "adjusted_difference": ("after the controls", _SOLID[0]),
}
VERDICTS = {"in use": _SOLID[0], "fairer": _SOLID[2], "not shown to be fairer": _SOLID[1]}


def drawn_groups(found: Findings, records: Sequence[Record]) -> list[int]:
    """Choose the groups that differ most from the reference, and keep their order."""
    others = [i for i in range(len(found.grouping.groups)) if i != found.grouping.reference]
    sizes = np.nan_to_num([abs(records[i]["difference"].value) for i in others])
    return sorted(others[i] for i in np.argsort(-sizes, kind="stable")[:MOST_DRAWN])


def draw_differences(
    axes: Axes, records: Sequence[Record], labels: Sequence[str]
) -> list[tuple[str, Line2D]]:
    names, marks = [name for name in DIFFERENCES if records and name in records[0]], []
    axes.axvline(0, color=INK, linewidth=0.7)
    for turn, name in enumerate(names):
        title, style = DIFFERENCES[name]
        found, places = (
            [own[name] for own in records],
            np.arange(len(records)) + 0.3 * turn - 0.15 * (len(names) - 1),
        )
        axes.hlines(places, *_ends(found), color=style.colour, linewidth=1.4)
        [mark] = axes.plot(
            [own.value for own in found], places, style.marker, color=style.colour, ms=4
        )
        marks.append((title, mark))
    axes.set_yticks(range(len(records)), labels, parse_math=False)
    axes.set_ylim(max(len(records), 1) - 0.5, -0.5)
    return marks


def _ends(found: Sequence[Estimate]) -> np.ndarray:
    """An end that is infinite is drawn well past all the others."""
    numbers = np.array([(own.low, own.high, own.value) for own in found]).reshape(-1, 3).T
    far = 1.5 * np.abs(numbers[np.isfinite(numbers)]).max(initial=1e-9)
    return np.clip(numbers[:2], -far, far)


def differences_figure(found: Findings, records: Sequence[Record]) -> Figure:
    shown = [records[i] for i in drawn_groups(found, records)]
    figure, reference = (
        NotebookFigure(7.2, 0.45 * len(shown) + 1.4),
        found.grouping.names[found.grouping.reference],
    )
    axes = styled(figure.add_subplot(), "", "")
    marks = draw_differences(axes, shown, [words.shortened(own["name"]) for own in shown])
    if len(marks) > 1:
        figure.name_lines(marks)
    level = f"{100 * found.settings.confidence:g}%"
    title = f"Difference from {words.shortened(reference)}, with {level} intervals"
    figure.suptitle(title, fontsize=11, color=INK, parse_math=False)
    return figure


def verdict_of(place: int, trial: Trial) -> tuple[str, Style]:
    return list(VERDICTS.items())[0 if not place else 1 if trial.fairer else 2]


def accuracy_of(trials: Sequence[Trial]) -> tuple[str, list[Estimate]]:
    """Choose the best measure of accuracy that every candidate has, and its axis's title."""
    if all(trial.loss_change.defined for trial in trials):
        return "Change in loss (less accurate →)", [trial.loss_change for trial in trials]
    return "Share of rows newly selected", [
        Estimate(*[trial.newly_selected] * 3) for trial in trials
    ]


def draw_trade_off(axes: Axes, trials: Sequence[Trial], labels: Sequence[str]) -> dict[str, Line2D]:
    (title, across), marks = accuracy_of(trials), {}
    styled(axes, title, "Change in ratio (fairer ↑)")
    axes.axhline(0, color=FAINT, linewidth=0.9)
    axes.axvline(0, color=FAINT, linewidth=0.9)
    up = [trial.ratio_change for trial in trials]
    for place, (x, y, x_ends, y_ends) in enumerate(
        zip(across, up, _ends(across).T, _ends(up).T, strict=True)
    ):
        name, style = verdict_of(place, trials[place])
        for line in ((x_ends, [y.value] * 2), ([x.value] * 2, y_ends)):
            axes.plot(*line, color=style.colour, linewidth=0.8)
        [marks[name]] = axes.plot(x.value, y.value, style.marker, color=style.colour, ms=4.5)
        if y.defined and (len(trials) <= MOST_DRAWN or not place or trials[place].fairer):
            axes.annotate(
                labels[place],
                (x.value, y.value),
                (4, 4 if y.value >= 0 else -11),
                textcoords="offset points",
                fontsize=8,
                parse_math=False,
            )
    axes.margins(0.15)
    return marks


def trade_off_figure(search: Search) -> Figure:
    rates = search.by_rate
    across = min(len(rates), 3)
    down, marks = ceil(len(rates) / across), dict[str, Line2D]()
    figure = NotebookFigure(3.8 * across + 2, 3.2 * down + 0.4)
    for position, (rate, trials) in enumerate(rates.items(), 1):
        axes = figure.add_subplot(down, across, position)
        marks |= draw_trade_off(axes, trials, [words.shortened(own.score_col) for own in trials])
        axes.set_title(f"Selecting {words.percent(rate)}", fontsize=9)
    figure.name_lines(list(marks.items()))
    figure.suptitle("Each score against the one in use", fontsize=11, color=INK)
    return figure
