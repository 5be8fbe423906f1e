"""The report's tables, as text ready for the template."""

import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from spark_fairrank.core.settings import camel_case
from spark_fairrank.report import words
from spark_fairrank.report.document import Document, View
from spark_fairrank.report.finding import four_fifths_result

Stages = list[tuple[str, View]]


class Cell(NamedTuple):
    text: str
    interval: str = ""


class Column(NamedTuple):
    field: str
    title: str
    spell: Callable[[Any], str] | None = None

    def cell(self, group: dict[str, Any]) -> Cell:
        value = group[self.field]
        if self.spell:
            return Cell(self.spell(value))
        return Cell(words.number(value["value"]), words.interval(value))


class Table(NamedTuple):
    """``groups`` holds each group's name and a row of cells for each stage."""

    title: str
    note: str
    headings: list[str]
    groups: list[tuple[str, list[tuple[str, list[Cell]]]]]


class Matrix(NamedTuple):
    """Each row has a heading, and each cell its text and a shade."""

    stage: str
    headings: list[str]
    rows: list[tuple[str, list[tuple[str, str]]]]


def _points(change: float) -> str:
    return f"{100 * change:+z.1f} points"


_SIZES = (
    Column("rows", "Rows", words.amount),
    Column("weight", "Weight", words.amount),
    Column("share", "Share", words.percent),
    Column("positive_rate", "Positive outcomes", words.percent),
)
_SCORES = (
    Column("auc", "AUC within"),
    Column("prf", "PRF"),
    Column("above_median", "In top half"),
    Column("above_median_ratio", "Top-half ratio"),
    Column("mean_score", "Mean score", words.score),
    Column("mean_percentile", "Mean percentile", "{:.1f}".format),
    Column("calibration_error", "Calibration error", words.number),
)
_RATES = (
    Column("selection_rate", "Selection rate"),
    Column("impact_ratio", "Impact ratio"),
    Column("impact_ratio", "Four-fifths", four_fifths_result),
    Column("tpr", "TPR"),
    Column("fpr", "FPR"),
    Column("precision", "Precision"),
)
_COUNTS = tuple(
    Column(field, field.replace("_", " ").capitalize(), words.amount)
    for field in (
        "selected",
        "true_positives",
        "false_positives",
        "false_negatives",
        "true_negatives",
    )
)
_EFFECTS = (
    Column("gain", "Gain", words.percent),
    Column("lose", "Lose", words.percent),
    Column("coin_share", "Decided by coin", words.percent),
    Column("share_at_fit", "Share at fit", words.percent),
    Column("share_change", "Change in share", _points),
    Column("score_drift", "Score drift", words.number),
)
_NAMED_COLUMNS = 4
_LEADS = (0.02, 0.05, 0.1, 0.2)


def _table(
    title: str, note: str, names: list[str], stages: Stages, columns: tuple[Column, ...]
) -> Table:
    present = [column for column in columns if column.field in stages[0][1]["groups"][0]]
    groups = [
        (name, [(stage, [c.cell(view["groups"][i]) for c in present]) for stage, view in stages])
        for i, name in enumerate(names)
    ]
    return Table(title, note, [column.title for column in present], groups)


def _labels(doc: Document) -> list[str]:
    return [doc.label(i) for i in range(len(doc.groups))]


def group_tables(doc: Document) -> Iterator[Table]:
    unused = {"weight": not doc.settings["weight_col"], "positive_rate": not doc.labelled}
    sizes = tuple(column for column in _SIZES if not unused.get(column.field))
    full_names = [f"#{i + 1} {group['name']}" for i, group in enumerate(doc.groups)]
    yield _table("Size", "", full_names, doc.stages(changed=False), sizes)
    names = _labels(doc)
    if doc.has_decisions:
        stages = doc.stages(doc.decisions_change)
        note = "“Within doubt” means that the ratio's interval reaches both sides of 0.8."
        yield _table("Decisions", note, names, stages, _RATES)
        note = "Weighted where rows have weights. A row decided by chance counts as its chance."
        yield _table("Counts", note, names, stages, _COUNTS)
    note = "Calibration error is defined only for scores that are probabilities." * doc.labelled
    yield _table("Scores", note, names, doc.stages(doc.scores_change), _SCORES)


def effects_table(doc: Document, model: dict[str, Any]) -> Table:
    note = "The share of each group whose score moves towards positive (gain) or away (lose)."
    if not doc.scores_change:
        baseline = "the group-blind threshold" if doc.decision_column else doc.decisions_before
        note = (
            "The share of each group newly selected (gain) or newly rejected (lose), "
            f"compared with {baseline}."
        )
    note += " Where positive is the unwelcome outcome, the two swap meaning."
    return _table("Who gains, who loses, and drift", note, _labels(doc), [("", model)], _EFFECTS)


def xauc_matrices(doc: Document) -> list[Matrix]:
    if not doc.labelled or len(doc.groups) < 2:
        return []
    shown = doc.plotted
    named = len(shown) <= _NAMED_COLUMNS
    headings = [doc.label(i) if named else f"#{i + 1}" for i in shown]
    sides = [doc.label(i) if named else f"#{i + 1} {doc.label(i)}" for i in shown]
    return [
        Matrix(
            stage,
            headings,
            [
                (side, [_xauc_cell(view["xauc"], g, h) for h in shown])
                for side, g in zip(sides, shown, strict=True)
            ],
        )
        for stage, view in doc.stages(doc.scores_change)
    ]


def _xauc_cell(xauc: list[list[float | None]], g: int, h: int) -> tuple[str, str]:
    value, mirror = xauc[g][h], xauc[h][g]
    if value is None or mirror is None:
        return words.number(value), ""
    depth = sum(abs(value - mirror) >= lead for lead in _LEADS)
    return words.number(value), f"{'ahead' if value > mirror else 'behind'}-{depth}"


def parameter_rows(parameters: dict[str, Any]) -> list[tuple[str, str]]:
    return [
        (camel_case(name), json.dumps(value, ensure_ascii=False))
        for name, value in parameters.items()
        if value not in (None, [])
    ]
