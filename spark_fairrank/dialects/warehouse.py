"""What the queries for DuckDB and PostgreSQL share. Neither is told the table's column types."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from spark_fairrank.checks.calls import NO_COIN_IN_SQL
from spark_fairrank.core.model import FittedModel
from spark_fairrank.dialects import cases
from spark_fairrank.dialects.cases import NUMBER_KEY, TIME_KEY, Prepared

ROW, SCORE, VALUE = "_fairrank_row", "_fairrank_score", "_fairrank_value"
# What canonical text leaves off a time that is spelt to the microsecond.
TIME_ZEROS = "( 00:00:00)?[.]?0*$"

# Expressions by the names that they get. Each layer may use those before it.
Layer = dict[str, str]


class Warehouse(ABC):
    title: str

    def query(self, model: FittedModel, table: str) -> str:
        inputs, row = self._inputs(model)
        if model.fallback.decides:
            rules = model.all_rules
            chance = cases.by_rule(model, self, row, lambda i: cases.chance(rules[i], self, SCORE))
            layers = [{VALUE: f"CAST({chance} AS DOUBLE PRECISION)"}]
        else:
            layers = self.mapped(model, row)
        settings, comment = model.settings, ""
        settings.warn_of_missing_outputs()
        values = [VALUE, f"CAST({VALUE} AS INTEGER)"]
        if model.tosses_coins:
            why = f"{self.title} cannot compute the coin, so the query gives the probability alone."
            NO_COIN_IN_SQL.announce(
                f"{why} For {settings.output_cols[1]!r}, use transform or transform_row.",
            )
            values, comment = values[:1], f"-- {why}\n"
        outputs = dict(zip(map(identifier, settings.output_cols), values, strict=False))
        rows = _without(list(outputs), table)
        return comment + self.assembled(model, rows, [*inputs, *layers], outputs)

    def _inputs(self, model: FittedModel) -> tuple[list[Layer], Prepared]:
        settings, groups = model.settings, model.settings.group_cols_read
        # Only the first layer names the user's columns, so a line break in one is never indented.
        read = dict.fromkeys([settings.score_col, *settings.key_cols_read])
        copies = {name: f"_fairrank_input_{index}" for index, name in enumerate(read)}
        names = [*settings.segment_cols, *groups]
        kinds = ["segment"] * len(settings.segment_cols) + ["group"] * len(groups)
        texts = {
            f"_fairrank_{kind}_{position}": self._text(copies[name], model, position)
            for position, (kind, name) in enumerate(zip(kinds, names, strict=True))
        }
        inputs = {SCORE: self.number(copies[settings.score_col]), **texts}
        has_id = "_fairrank_has_id" if settings.coin_cols else None
        if has_id:
            inputs[has_id] = " AND ".join(self.has_text(copies[n]) for n in settings.coin_cols)
        keys, split = list(texts), len(settings.segment_cols)
        layers = [{copy: self.copied(identifier(name)) for name, copy in copies.items()}, inputs]
        return layers, Prepared(SCORE, keys[:split], keys[split:], has_id)

    def _text(self, column: str, model: FittedModel, position: int) -> str:
        padded = sorted(text for text in model.known_texts[position] if text.endswith(" "))
        branches = self.padded_texts(column, padded) if padded else []
        for pattern, respelt in ((NUMBER_KEY, self.number_texts), (TIME_KEY, self.time_texts)):
            if cases.has_key(model, position, pattern):
                branches += respelt(column)
        return cases.case(branches, f"CAST({column} AS TEXT)") + ' COLLATE "C"'

    def copied(self, column: str) -> str:
        return column

    def padded_texts(self, column: str, known: Sequence[str]) -> list[tuple[str, str]]:
        """For a type whose cast to text drops the spaces that the ``known`` keys end in."""
        return []

    def string(self, text: str) -> str:
        """What a setting could read as an escape, or a reader overlook, goes by its code."""
        parts = []
        whole = text.encode("utf-8", "replace").decode()
        for plain, run in groupby(whole, lambda letter: letter.isprintable() and letter != "\\"):
            if plain:
                parts.append("'" + "".join(run).replace("'", "''") + "'")
            else:
                parts += [f"chr({ord(letter)})" for letter in run]
        return f"({' || '.join(parts)})" if len(parts) > 1 else "".join(parts) or "''"

    def is_finite(self, number: str) -> str:
        # As in Spark, NaN is larger than everything.
        return f"abs({number}) <= {self.double(np.finfo(float).max)}"

    def message(self, opening: str, shown: Sequence[str], closing: str) -> Iterator[str]:
        yield self.string(opening)
        for index, column in enumerate(shown):
            yield f"'{',' if index else ':'} ', coalesce('''' || {column} || '''', 'null')"
        yield self.string(closing)

    @abstractmethod
    def double(self, value: float) -> str: ...

    @abstractmethod
    def raised(self, opening: str, shown: Sequence[str], closing: str) -> str: ...

    @abstractmethod
    def number(self, column: str) -> str:
        """The column as a double, or null."""

    @abstractmethod
    def has_text(self, column: str) -> str: ...

    @abstractmethod
    def number_texts(self, column: str) -> list[tuple[str, str]]:
        """Tests of the column's type, each with the canonical text for that type."""

    @abstractmethod
    def time_texts(self, column: str) -> list[tuple[str, str]]: ...

    @abstractmethod
    def mapped(self, model: FittedModel, row: Prepared) -> list[Layer]:
        """The layers that end in the VALUE of a score map, found by binary search."""

    @abstractmethod
    def assembled(self, model: FittedModel, table: str, layers: list[Layer], outputs: Layer) -> str:
        """The table's own columns, and the outputs. The table is named ROW."""


def _without(names: Sequence[str], table: str) -> str:
    """The table, or an error if it has one of these columns: a reader would get the old one."""
    return (
        f"(SELECT given.* FROM (SELECT * FROM {table}) AS given,\n"
        f"(SELECT {', '.join(f'0 AS {name}' for name in names)}) AS outputs_must_be_new\n"
        f"WHERE {' + '.join(names)} = 0) AS {ROW}"
    )


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def listed(layer: Layer) -> str:
    return ",\n".join(f"{expression} AS {name}" for name, expression in layer.items())
