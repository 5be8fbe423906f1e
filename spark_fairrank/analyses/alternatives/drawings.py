"""The plot of a search, for a notebook or a report."""

from collections.abc import Sequence
from math import ceil

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from spark_fairrank.analyses.alternatives.search import Search
from spark_fairrank.analyses.alternatives.trials import Trial
from spark_fairrank.analyses.disparity.drawings import MOST_DRAWN, SOLID, drawn_ends
from spark_fairrank.figures import words
from spark_fairrank.report.canvas import FAINT, INK, NotebookFigure, Style, styled
from spark_fairrank.stats.intervals import Estimate

VERDICTS = {
    "in use": SOLID[0],
    "fairer": SOLID[2],
    "not shown to be fairer": SOLID[1],
    "fairer, but another group falls": SOLID[3],
}


def verdict_of(place: int, trial: Trial) -> tuple[str, Style]:
    if_fairer = 3 if trial.falling_groups else 1
    return list(VERDICTS.items())[0 if not place else if_fairer if trial.fairer else 2]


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
        zip(across, up, drawn_ends(across).T, drawn_ends(up).T, strict=True)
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
    rates = search.rounds
    across = min(len(rates), 3)
    down, marks = ceil(len(rates) / across), dict[str, Line2D]()
    figure = NotebookFigure(3.8 * across + 2, 3.2 * down + 0.4)
    for position, trials in enumerate(rates, 1):
        axes = figure.add_subplot(down, across, position)
        marks |= draw_trade_off(axes, trials, [words.for_a_plot(own.score_col) for own in trials])
        axes.set_title(search.heading(trials), fontsize=9)
    figure.name_lines(list(marks.items()))
    figure.suptitle("Each score against the one in use", fontsize=11, color=INK)
    return figure
