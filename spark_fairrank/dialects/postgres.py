"""PostgreSQL's SQL, from version 13 on."""

from collections.abc import Iterable, Sequence

import numpy as np

from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rows.canonical import NUMBER_PATTERN
from spark_fairrank.dialects import cases
from spark_fairrank.dialects.warehouse import (
    ROW,
    SCORE,
    TIME_ZEROS,
    VALUE,
    Layer,
    Warehouse,
    listed,
)

_PIECE = "_fairrank_piece"
_FLOATS = "('real', 'double precision')"


class Postgres(Warehouse):
    title = "PostgreSQL"

    def string(self, text: str) -> str:
        # No text here can hold a zero byte, so none is equal to this one.
        return "NULL" if "\0" in text else super().string(text)

    def double(self, value: float) -> str:
        return repr(float(value))

    def raised(self, opening: str, shown: Sequence[str], closing: str) -> str:
        # Plain SQL can raise only by a bad cast. The column keeps the planner from trying it.
        parts = [*self.message(opening, shown, closing), f"left({SCORE}::text, 0)"]
        return f"concat({', '.join(parts)})::integer"

    def copied(self, column: str) -> str:
        # The planner would try every cast on a constant, even those that are meant for other types.
        return f"CASE WHEN now() IS NOT NULL THEN {column} END"

    def number(self, column: str) -> str:
        text, exact = f"{column}::text", f"abs({column}::text::numeric)"
        # A cast raises an error for what is too large or too small for a double.
        pattern = "^" + NUMBER_PATTERN.replace("[0-9]+)?", "[0-9]{1,4})?") + "$"
        in_range = [
            (f"{exact} < 2.4703282292062328e-324", "0"),
            (f"{exact} <= 1.7976931348623158e308", f"{text}::float8"),
        ]
        branches = [
            (f"{_type_of(column)} IN {_FLOATS}", f"{column}::float8"),
            (f"{_bytewise(text)} ~ {self.string(pattern)}", cases.case(in_range, "NULL")),
        ]
        truth = f"CASE lower(trim({text})) WHEN 'true' THEN 1 WHEN 'false' THEN 0 END"
        return cases.case(branches, truth)

    def has_text(self, column: str) -> str:
        in_range = f"abs({column}::text::float8) < {2**63}"
        is_float = f"{_type_of(column)} IN {_FLOATS}"
        return f"{column} IS NOT NULL AND CASE WHEN {is_float} THEN {in_range} ELSE true END"

    def number_texts(self, column: str) -> list[tuple[str, str]]:
        digits, branches = f"trim_scale({column}::text::numeric)::text", []
        # From there on a float is whole, and its text lacks its last digits.
        for kind, exact_below in (("real", 2**24), ("float8", 2**53)):
            value = f"{column}::text::{kind}"
            large = f"abs({value}) >= {exact_below} AND abs({value}) < {2**63}"
            text = cases.case([(large, f"{value}::bigint::text")], digits)
            branches.append((f"{_type_of(column)} = '{kind}'::regtype", text))
        return [*branches, (f"{_type_of(column)} = 'numeric'::regtype", digits)]

    def padded_texts(self, column: str, known: Sequence[str]) -> list[tuple[str, str]]:
        # A client gets a char(n) with its padding, as concat does.
        fetched = _bytewise(f"concat({column})")
        return [(f"{fetched} IN ({', '.join(map(self.string, known))})", fetched)]

    def time_texts(self, column: str) -> list[tuple[str, str]]:
        # A cast to text follows DateStyle, and may not read back. JSON is always ISO 8601.
        iso = f"(to_json({column}) #>> '{{}}')"
        times = {
            "('timestamptz'::regtype)": f"{iso}::timestamptz AT TIME ZONE 'UTC'",
            "('timestamp', 'date')": f"{iso}::timestamp",
        }
        return [
            (
                f"{_type_of(column)} IN {kinds}",
                f"regexp_replace(to_char({time}, 'YYYY-MM-DD HH24:MI:SS.US'), '{TIME_ZEROS}', '')",
            )
            for kinds, time in times.items()
        ]

    def mapped(self, model: FittedModel, row: cases.Prepared) -> list[Layer]:
        pieces = [rule.pieces for rule in model.all_rules]
        first = np.cumsum([1, *(len(each.levels) for each in pieces)])

        def piece(index: int) -> str:
            return f"{first[index]} + width_bucket({SCORE}, {_array(pieces[index].edges)})"

        def of_piece(part: str) -> str:
            return f"({_array(np.hstack([getattr(each, part) for each in pieces]))})[{_PIECE}]"

        step, level, slope = "_fairrank_step", "_fairrank_level", "_fairrank_slope"
        # A product that rounds to 0 raises an error.
        vanishes = (
            f"least(abs({step}), 1) * 2.0::float8 ^ 1000 * least(abs({slope}), 1) <= {2.0**-75}"
        )
        return [
            {_PIECE: cases.by_rule(model, self, row, piece)},
            {
                step: f"{SCORE} - {of_piece('anchors')}",
                level: of_piece("levels"),
                slope: of_piece("slopes"),
            },
            {VALUE: cases.case([(vanishes, level)], f"{level} + {step} * {slope}")},
        ]

    def assembled(self, model: FittedModel, table: str, layers: list[Layer], outputs: Layer) -> str:
        # OFFSET 0 has each layer computed once. A filter on the table's columns still goes first.
        # The copies in the first layer cost less where they are used.
        fences = ["", *["\nOFFSET 0"] * (len(layers) - 1)]
        joins = (
            f",\nLATERAL (SELECT\n{listed(layer)}{fences[index]}) AS _fairrank_{index}"
            for index, layer in enumerate(layers)
        )
        return f"SELECT {ROW}.*,\n{listed(outputs)}\nFROM {table}{''.join(joins)}"


def _type_of(column: str) -> str:
    """For a domain, the type beneath it."""
    return f"pg_typeof(coalesce({column}, NULL))"


def _bytewise(text: str) -> str:
    return f'{text} COLLATE "C"'


def _array(values: Iterable[float]) -> str:
    return "'{" + ",".join(repr(float(value)) for value in values) + "}'::float8[]"
