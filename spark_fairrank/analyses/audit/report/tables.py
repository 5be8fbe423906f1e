"""The report's tables, as text ready for the template."""

from collections.abc import Iterable, Iterator
from math import isnan
from typing import Any, NamedTuple

from spark_fairrank.analyses.audit.report.subject import Subject
from spark_fairrank.analyses.audit.scenarios import Scenario
from spark_fairrank.core.rows.canonical import group_name
from spark_fairrank.core.scores.table import Floats
from spark_fairrank.figures import GROUP_FIGURES, words
from spark_fairrank.figures.calibration import CALIBRATION_GAP, WORST_BAND
from spark_fairrank.figures.decisions import (
    IMPACT_RATIO,
    LABELLED_SHARE,
)
from spark_fairrank.figures.declaration import GroupFigure
from spark_fairrank.figures.model import GAIN, NEWLY_SELECTED
from spark_fairrank.figures.ranking import AUC
from spark_fairrank.figures.reference import OWN_REFERENCE_RATIO
from spark_fairrank.report.tables import Cell, Table, estimate_cell

Stages = list[tuple[str, Scenario]]


class Matrix(NamedTuple):
    """Each row has a heading, and each cell its text and a shade."""

    stage: str
    headings: list[str]
    rows: list[tuple[str, list[tuple[str, str]]]]


_NAMED_COLUMNS = 4
_LEADS = (0.02, 0.05, 0.1, 0.2)


def _cells(
    figures: Iterable[GroupFigure[Any]], scenario: Scenario, position: int, is_small: bool = False
) -> dict[str, Cell]:
    row = {}
    for figure in figures:
        value = scenario[figure][position]
        if figure.spell:
            row[figure.title] = Cell(figure.spell(value))
        elif is_small and figure.compares and not value.defined:
            row[figure.title] = Cell("left out")
        else:
            row[figure.title] = estimate_cell(value)
    return row


def _table(audit: Subject, title: str, note: str, stages: Stages) -> Table:
    """The group figures that name this table. Those with intervals come first."""
    figures = [f for f in GROUP_FIGURES if f.table == title and f.name in audit.now.by_group]
    figures.sort(key=lambda figure: figure.spell is not None)
    groups = [
        (audit.name(i), [(s, _cells(figures, own, i, g.name in audit.small)) for s, own in stages])
        for i, g in enumerate(audit.groups)
    ]
    return Table(title, note, groups)


def _sizes(audit: Subject, position: int) -> dict[str, Cell]:
    group = audit.groups[position]
    row = {"Rows": words.amount(group.rows)}
    if audit.settings.weighted:
        row["Weight"] = words.amount(group.weight)
    row["Share"] = words.percent(group.share)
    if audit.labelled:
        row["Positive outcomes"] = words.percent(group.positive_rate)
    if LABELLED_SHARE.name in audit.now.by_group:
        row[LABELLED_SHARE.title] = words.percent(audit.now[LABELLED_SHARE][position])
    return {title: Cell(text) for title, text in row.items()}


def group_tables(audit: Subject) -> Iterator[Table]:
    sizes = [
        (f"#{i + 1} {words.visible(group.name)}", [("", _sizes(audit, i))])
        for i, group in enumerate(audit.groups)
    ]
    yield Table("Size", "", sizes)
    if audit.has_decisions and audit.labelled:
        yield _table(audit, "Decisions", "", audit.stages(IMPACT_RATIO))
        note = "Weighted where rows have weights. A row decided by chance counts as its chance."
        yield _table(audit, "Counts", note, audit.stages(IMPACT_RATIO))
    note = "Calibration error is defined only for scores that are probabilities."
    if audit.scored:
        yield _table(audit, "Scores", note if audit.labelled else "", audit.stages(AUC))
    stages = audit.stages(CALIBRATION_GAP)
    if audit.labelled and audit.scored and any(s.inputs.scores_are_chances for _, s in stages):
        note = (
            "A small group shows a large gap by chance, so go by the interval. The ratio is of "
            "the positives seen to those that the scores expect."
        )
        yield _table(audit, WORST_BAND.table, note, stages)
    if wanted := audit.settings.reference_group:
        share = "share selected" if audit.has_decisions else "share in the top half"
        share = share.replace("share", "share not") if audit.settings.adverse else share
        note = (
            f"Each group's {share} over that of {words.quoted(words.visible(group_name(wanted)))}, "
            "with a two-sided test of the difference that does not allow for the number of groups."
        )
        stages = audit.stages(IMPACT_RATIO if audit.has_decisions else AUC)
        yield _table(audit, OWN_REFERENCE_RATIO.table, note, stages)


def effect_tables(audit: Subject) -> Iterator[Table]:
    if NEWLY_SELECTED.name in audit.now.by_group:
        note = (
            f"The shares of each group whose decision differs from {audit.decisions_before}. Each "
            "change is measured on the same rows, and has a paired interval."
        )
        yield _table(audit, NEWLY_SELECTED.table, note, [("", audit.now)])
    note = audit.wording.gain_and_lose.format(baseline=audit.baseline)
    if audit.settings.adverse is None:
        note += " Where positive is the unwelcome outcome, the two swap meaning."
    yield _table(audit, GAIN.table, note, [("", audit.now)])


def xauc_matrices(audit: Subject) -> list[Matrix]:
    shown = audit.plotted
    named = len(shown) <= _NAMED_COLUMNS
    headings = [audit.name(i) if named else f"#{i + 1}" for i in shown]
    sides = {i: audit.name(i) if named else f"#{i + 1} {audit.name(i)}" for i in shown}
    return [
        Matrix(
            stage,
            headings,
            [(sides[g], [_xauc_cell(scenario.xauc, g, h) for h in shown]) for g in shown],
        )
        for stage, scenario in audit.stages(AUC)
        if scenario.xauc is not None and len(audit.groups) > 1
    ]


def _xauc_cell(xauc: Floats, g: int, h: int) -> tuple[str, str]:
    value, mirror = xauc[g][h], xauc[h][g]
    if isnan(value - mirror):
        return words.number(value), ""
    depth = sum(abs(value - mirror) >= lead for lead in _LEADS)
    return words.number(value), f"{'ahead' if value > mirror else 'behind'}-{depth}"
