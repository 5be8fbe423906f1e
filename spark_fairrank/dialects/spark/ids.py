"""The spelling of ids in Spark SQL, as ``core.rows.id_kinds`` has it."""

from collections.abc import Sequence

from spark_fairrank.core.rows import id_kinds
from spark_fairrank.dialects.spark import sql
from spark_fairrank.dialects.spark.sql import Input


def kind_by_type(column: Input) -> str | None:
    """None for a column of text, whose kind only its values show."""
    if column.is_a(*sql.NUMBERS):
        return "number"
    return "time" if column.is_a(*sql.TIMES) else None


def spelling_bits(column: Input) -> str:
    text = _text(column)
    tests = [f"WHEN {_matches(text, id_kinds.RESPELT, _marks(text))} THEN {id_kinds.IS_RESPELT}L"]
    for bit, (low, high) in id_kinds.STARTS.items():
        tests.append(f"WHEN {text} >= '{low}' AND {text} < '{high}' THEN {bit}L")
    length = f"coalesce(least(length({text}), {id_kinds.LONGEST}), 0)"
    return (
        f"CASE {' '.join(tests)} ELSE {id_kinds.OTHER}L END"
        f" | shiftleft({2**id_kinds.LENGTH_SHIFT}L, {length})"
    )


def is_changed(column: Input, kind: str) -> str | None:
    """None where no value of the column could be."""
    pattern = id_kinds.changed_pattern(kind)
    if pattern is None or kind == kind_by_type(column):
        return None
    text = _text(column)
    if kind in ("respelt", "time"):
        return _matches(text, pattern.pattern)
    signs = _marks(text)
    if width := id_kinds.width_of(kind):
        signs.append(f"octet_length({text}) < {width}")
    return _matches(text, pattern.pattern, signs)


def _marks(text: str) -> list[str]:
    return [f"contains({text}, '{mark}')" for mark in id_kinds.RESPELT_MARKS]


def _text(column: Input) -> str:
    return f"CAST({sql.text_bytes(column)} AS STRING)"


def _matches(text: str, pattern: str, signs: Sequence[str] = ("true",)) -> str:
    """A pattern costs more than all else in a row, so it is tried only on a text with a sign."""
    # Java's $ would also match before a last line break.
    whole = sql.string(f"^(?:{pattern})" + r"\z")
    return f"IF({' OR '.join(signs)}, {text} RLIKE {whole}, false)"
