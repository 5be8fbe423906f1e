"""DuckDB's SQL."""

from collections.abc import Sequence

import numpy as np

from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rows.canonical import FLOAT_PLACES, NUMBER_PATTERN
from spark_fairrank.dialects import cases
from spark_fairrank.dialects.warehouse import SCORE, TIME_ZEROS, VALUE, Layer, Warehouse, listed

_RULE = "_fairrank_rule"
_PIECE = [f"_fairrank_{part}" for part in ("of_rule", "from", "anchor", "level", "slope")]


class DuckDB(Warehouse):
    title = "DuckDB"

    def double(self, value: float) -> str:
        # Without an exponent it would be a decimal, which is not always rounded to the nearest.
        text = repr(float(value))
        return text if "e" in text else f"{text}e0"

    def raised(self, opening: str, shown: Sequence[str], closing: str) -> str:
        return f"error(concat({', '.join(self.message(opening, shown, closing))}))"

    def number(self, column: str) -> str:
        text, pattern = f"CAST({column} AS TEXT)", self.string(NUMBER_PATTERN)
        is_text = f"regexp_matches(typeof({column}), '^(VARCHAR|ENUM.*[)]|DECIMAL.*[)])$')"
        branches = [
            (f"NOT {is_text}", f"CAST({column} AS DOUBLE)"),
            (f"regexp_full_match({text}, {pattern})", f"TRY_CAST({text} AS DOUBLE)"),
        ]
        truth = f"CASE lower(trim({text}, ' ')) WHEN 'true' THEN 1 WHEN 'false' THEN 0 END"
        return cases.case(branches, truth)

    def has_text(self, column: str) -> str:
        in_range = f"abs(TRY_CAST({column} AS DOUBLE)) < {self.double(2.0**63)}"
        return f"{column} IS NOT NULL AND (NOT {_is_float(column)} OR {in_range})"

    def number_texts(self, column: str) -> list[tuple[str, str]]:
        text, number = f"CAST({column} AS TEXT)", f"TRY_CAST({column} AS DOUBLE)"
        digits = f"CAST(TRY_CAST({text} AS DECIMAL(38, {FLOAT_PLACES})) AS TEXT)"
        with_a_unit = rf"regexp_replace({text}, '^(-?)[.]', '\10.')"
        whole = f"CAST(TRY_CAST({number} AS BIGINT) AS TEXT)"
        return [
            (f"{_is_float(column)} AND {number} = round({number})", whole),
            (_is_float(column), f"regexp_replace({digits}, '[.]?0*$', '')"),
            (
                f"typeof({column}) LIKE 'DECIMAL%' AND contains({text}, '.')",
                f"regexp_replace({with_a_unit}, '[.]?0*$', '')",
            ),
        ]

    def time_texts(self, column: str) -> list[tuple[str, str]]:
        # A cast to text has the offset of a zoned time, and a cast from text goes by it.
        utc = f"make_timestamp(epoch_us(TRY_CAST({column} AS TIMESTAMPTZ)))"
        times = {"TIMESTAMP WITH TIME ZONE": utc, "TIMESTAMP%": f"TRY_CAST({column} AS TIMESTAMP)"}
        return [
            (
                f"typeof({column}) LIKE '{kind}'",
                f"regexp_replace(strftime({time}, '%Y-%m-%d %H:%M:%S.%f'), '{TIME_ZEROS}', '')",
            )
            for kind, time in times.items()
        ]

    def mapped(self, model: FittedModel, row: cases.Prepared) -> list[Layer]:
        _, _, anchor, level, slope = _PIECE
        rule = cases.by_rule(model, self, row, str)
        return [{_RULE: rule}, {VALUE: f"{level} + ({SCORE} - {anchor}) * {slope}"}]

    def assembled(self, model: FittedModel, table: str, layers: list[Layer], outputs: Layer) -> str:
        stages, source, working = {}, table, [name for layer in layers for name in layer]
        for index, layer in enumerate(layers):
            stages[f"_fairrank_{index}"] = f"SELECT *,\n{listed(layer)}\nFROM {source}"
            source = f"_fairrank_{index}"
            if _RULE in layer:
                stages[f"_fairrank_pieces({', '.join(_PIECE)})"] = self._pieces(model)
                source += (
                    "\nASOF LEFT JOIN _fairrank_pieces "
                    f"ON {_RULE} = {_PIECE[0]} AND {SCORE} >= {_PIECE[1]}"
                )
                working += _PIECE
        return (
            "WITH "
            + ",\n".join(f"{name} AS ({stage})" for name, stage in stages.items())
            + f"\nSELECT * EXCLUDE ({', '.join(working)}),\n{listed(outputs)}\nFROM {source}"
        )

    def _pieces(self, model: FittedModel) -> str:
        rows = []
        for index, pieces in enumerate(rule.pieces for rule in model.all_rules):
            starts = np.append(np.finfo(float).min, pieces.edges)
            for piece in zip(starts, pieces.anchors, pieces.levels, pieces.slopes, strict=True):
                rows.append(f"({index}, {', '.join(map(self.double, piece))})")
        return "VALUES\n" + ",\n".join(rows)


def _is_float(column: str) -> str:
    return f"typeof({column}) IN ('FLOAT', 'DOUBLE')"
