"""Finding the columns of a Spark schema and checking their types, before any job runs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rows.columns import check_outputs_are_new, find_column, has_column
from spark_fairrank.dialects.spark import sql
from spark_fairrank.dialects.spark.ids import is_changed
from spark_fairrank.dialects.spark.sql import Input, Steps, identifier

VECTOR = "vectorudt"
# Spark evaluates a DataFrame of local rows before it folds constants, which would parse or copy
# our arrays again for every row. A subquery puts that off, and is then pruned as unused.
BARRIER = "(SELECT 1)"
_NUMBERS = (*sql.NUMBERS, "string", "char", "varchar", "void")
_TEXTS = (*_NUMBERS, *sql.TIMES)


def locate(schema: Any, name: str, setting: str) -> Input:
    """A column by its name or, failing that, a field of a struct by its dotted path."""
    head, dot, rest = name.partition(".")
    if dot and not has_column(name, schema.names) and has_column(head, schema.names):
        parent = locate(schema, head, setting)
        if parent.is_a("struct"):
            child = locate(parent.type, rest, setting)
            return Input(f"{parent.sql}.{child.sql}", child.type)
    column = schema.fields[find_column(name, schema.names, setting)]
    return Input(identifier(column.name), column.dataType)


class Row(NamedTuple):
    """What a model reads. The score is a step."""

    score: str
    segments: list[Input]
    groups: list[Input]
    ids: list[Input]
    # SQL for whether an id is not spelt as at the fit. Empty if none could be.
    has_changed_id: str


class Columns:
    """A table's columns for SQL text. With no schema, their types are found when it is planned."""

    def __init__(self, schema: Any) -> None:
        self._schema, self.steps = schema, Steps()
        self.names = schema.names if schema is not None else []
        while any(name.lower().startswith(self.steps.prefix) for name in self.names):
            self.steps.prefix += "x"
        self.steps.add("barrier", BARRIER)

    def row(self, model: FittedModel, fenced: bool) -> Row:
        settings, steps = model.settings, self.steps
        check_outputs_are_new(settings.output_cols, self.names)
        given = self.number(settings.score_col, "scoreCol")
        score = (steps.fence if fenced else steps.add)("score", sql.number(given))
        groups = self.texts(settings.group_cols_read, "groupCols")
        segments = self.texts(settings.segment_cols, "segmentCols")
        ids = self.texts(settings.coin_cols, "idCols")
        settings.warn_of_missing_outputs()
        kinds = zip(ids, model.kinds_of_ids.values(), strict=False)
        changed = " OR ".join(filter(None, (is_changed(*each) for each in kinds)))
        return Row(score, segments, groups, ids, changed)

    def number(self, name: str, setting: str) -> Input:
        column = self._find(name, setting)
        item = Input(column.sql, column.type.elementType) if column.is_a("array") else column
        if not (item.type is None or item.is_a(*_NUMBERS) or column.is_a(VECTOR)):
            raise _wrong_type(name, setting, column, "numbers, or the probabilities of two classes")
        return self._use(column, name, setting)

    def texts(self, names: Sequence[str], setting: str) -> list[Input]:
        columns = {name: self._find(name, setting) for name in names}
        for name, column in columns.items():
            if not (column.type is None or column.is_a(*_TEXTS)):
                raise _wrong_type(name, setting, column, "strings, numbers, booleans or dates")
        return [self._use(column, name, setting) for name, column in columns.items()]

    def amount(self, name: str, setting: str) -> str:
        """Return SQL for an outcome or a control as a number, which a duration is too."""
        if (column := self._find(name, setting)).is_a(*sql.DURATIONS):
            return sql.duration(self._use(column, name, setting))
        return sql.number(self.number(name, setting))

    def stored(self, name: str, setting: str) -> Input:
        """Return a column as the table has it, to tell its type."""
        return self._find(name, setting)

    def _find(self, name: str, setting: str) -> Input:
        if self._schema is None:
            return Input(identifier(name))
        return locate(self._schema, name, setting)

    def _use(self, column: Input, name: str, setting: str) -> Input:
        if column.is_a(VECTOR):
            raise FairRankError(
                f"Spark SQL cannot read the ML vector {name!r}. "
                "Convert it with pyspark.ml.functions.vector_to_array first."
            )
        return column


def _wrong_type(name: str, setting: str, column: Input, wanted: str) -> FairRankError:
    return FairRankError(
        f"Column {name!r} ({setting}) has type {column.type.simpleString()}, and must hold "
        f"{wanted}. Convert it, or name another column."
    )
