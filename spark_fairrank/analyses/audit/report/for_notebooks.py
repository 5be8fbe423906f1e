"""Draws a model or an audit as a matplotlib Figure."""

from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from spark_fairrank.analyses.audit.report.across import draw_across, in_plot_order
from spark_fairrank.analyses.audit.report.subject import Subject
from spark_fairrank.analyses.audit.results import Results
from spark_fairrank.analyses.audit.segments import Segments, main_figures
from spark_fairrank.core.errors import count_of
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rows.canonical import GroupKey, group_name
from spark_fairrank.core.scores.table import LABELS, GroupScores
from spark_fairrank.figures import FIGURES, words
from spark_fairrank.methods.registry import METHODS
from spark_fairrank.report.canvas import FAINT, INK, STYLES, NotebookFigure, styled

_MOST_PANELS, _MOST_NAMED = 9, 8


def model_figure(model: FittedModel) -> Figure:
    """A panel for each of the first segments. The largest groups are named, and others grey."""
    fitted = [item for item in (model.segments or {(): model}).items() if item[1].rules]
    parts = dict(fitted[:_MOST_PANELS])
    rows: dict[GroupKey, int] = {}
    for key, record in (item for part in parts.values() for item in part.groups.items()):
        rows[key] = rows.get(key, 0) + record.rows
    largest = sorted(rows, key=lambda key: -rows[key])[:_MOST_NAMED]
    named = [key for key in rows if key in largest]
    across = min(len(parts), 3)
    down = ceil(len(parts) / across)
    figure = NotebookFigure(
        *((6.4, 3.8) if len(parts) == 1 else (3.0 * across + 1.4, 2.5 * down + 0.4))
    )
    lines: dict[GroupKey, Line2D] = {}
    for position, (segment, part) in enumerate(parts.items(), 1):
        axes = figure.add_subplot(down, across, position)
        title, drawn = _draw_rules(axes, part, named)
        lines |= drawn
        axes.set_title(words.for_a_plot(group_name(segment)), fontsize=9, parse_math=False)
    if len(parts) < len(model.segments):
        title += f", in the first {len(parts)} of {count_of(len(model.segments), 'segment')}"
    figure.suptitle(title, fontsize=11, color=INK)
    figure.name_lines([(group_name(key) if key else "others", line) for key, line in lines.items()])
    return figure


def _draw_rules(
    axes: Axes, model: FittedModel, named: list[GroupKey]
) -> tuple[str, dict[GroupKey, Line2D]]:
    """The plot's title, and the line of each named group, or under () one of the others."""
    keys, sign = list(model.groups), model.settings.sign
    rules = dict(enumerate(map(model.rule_for, keys)))
    # A model keeps no rows, so its deciles and knots stand in for them.
    marks = [record.marks for record in model.groups.values()]
    known = np.hstack([*marks, *(rule.sign * rule.pieces.edges for rule in model.rules)])
    scores = np.unique(sign * known) if len(known) else np.arange(2.0)
    weights = np.ones((len(LABELS), len(scores)))
    span = GroupScores(scores, None, weights, None, np.full(len(LABELS), len(scores)))
    drawing = METHODS[model.settings.method].plot(rules, dict.fromkeys(rules, span), sign)
    styled(axes, *drawing.labels)
    if drawing.diagonal:
        axes.plot(*[sign * scores[[0, -1]]] * 2, color=INK, linewidth=0.5)
    lines = {}
    for position, line in drawing.lines.items():
        if (key := keys[position]) in named:
            turn, colour = divmod(named.index(key), len(STYLES))
            dashes = STYLES[(colour + turn) % len(STYLES)].dashes
            [lines[key]] = axes.plot(*line, **STYLES[colour]._replace(dashes=dashes).line)
        else:
            [lines[()]] = axes.plot(*line, color=FAINT, linewidth=0.6, zorder=1)
    return drawing.title, lines


def audit_figure(results: Results, segments: Segments) -> Figure:
    audit = Subject(results)
    figure = _across_segments(results, segments) if segments else _side_by_side(audit)
    what = "Each segment's figures" if segments else "Figures"
    figure.suptitle(f"{what}, with {audit.level} intervals", fontsize=11, color=INK)
    return figure


def _across_segments(results: Results, segments: Segments) -> Figure:
    shown = main_figures(results)
    figure, keys = NotebookFigure(8, 1.9 * len(shown) + 0.4), in_plot_order(segments, shown[0])
    for position, each in enumerate(shown, 1):
        axes = styled(figure.add_subplot(len(shown), 1, position), "", each.title)
        draw_across(axes, segments, keys, each)
    return figure


def _side_by_side(audit: Subject) -> Figure:
    shown = [FIGURES[name] for name, found in audit.now.figures.items() if found.defined]
    figure = NotebookFigure(6.8, 0.3 * len(shown) + 1.2)
    axes, marks = styled(figure.add_subplot(), "", ""), {}
    for place, each in enumerate(shown):
        for stage, scenario in audit.stages(each):
            found, style = scenario.figures[each.name], STYLES[stage == "before"]
            y = place + {"before": -0.16, "after": 0.16}.get(stage, 0)
            axes.hlines(y, found.low, found.high, color=style.colour, linewidth=1.4)
            [marks[stage]] = axes.plot(found.value, y, style.marker, color=style.colour, ms=4)
    axes.set_yticks(range(len(shown)), [each.title for each in shown])
    most = max(filter(np.isfinite, [1, *(audit.now.figures[each.name].value for each in shown)]))
    axes.set(xlim=(-0.02 * most, 1.02 * most), ylim=(max(len(shown), 1) - 0.5, -0.5))
    if "before" in marks:
        figure.name_lines([(stage, marks[stage]) for stage in ("before", "after")])
    return figure
