"""Tables for the report, for plain text and for pandas."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from spark_fairrank.core.declarations import camel_case
from spark_fairrank.core.json_values import Json, jsonable
from spark_fairrank.figures import words
from spark_fairrank.stats.intervals import Estimate


class Cell(NamedTuple):
    text: str
    interval: str = ""


class Table(NamedTuple):
    """``groups`` holds each group's name and for each stage its cells by their headings."""

    title: str
    note: str
    groups: list[tuple[str, list[tuple[str, dict[str, Cell]]]]]


def parameter_rows(parameters: Json) -> list[tuple[str, str]]:
    return [
        (camel_case(name), words.visible(json.dumps(value, ensure_ascii=False)))
        for name, value in parameters.items()
        if value not in (None, [])
    ]


def flattened(values: Mapping[str, Any], prefix: str = "") -> Json:
    """Put each interval's ends under the keys ``*_low`` and ``*_high``."""
    row: Json = {}
    for name, v in values.items():
        ends = {"": v.value, "_low": v.low, "_high": v.high} if isinstance(v, Estimate) else {"": v}
        row |= {f"{prefix}{name}{end}": value for end, value in ends.items()}
    return jsonable(row)


def aligned(rows: list[list[str]]) -> Iterator[str]:
    rows = [list(map(words.visible, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
