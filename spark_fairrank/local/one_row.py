"""A model for one row at a time, in plain Python: a call into numpy costs more than a row."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from math import isfinite
from typing import Any

import numpy as np

from spark_fairrank.core.errors import FairRankError, kind_of, listing
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rows.canonical import known_spelling
from spark_fairrank.core.rows.coin import draw
from spark_fairrank.core.rows.columns import find_column
from spark_fairrank.core.rows.faults import Fault
from spark_fairrank.local.values import number, text

# Canonical texts, of which any may be None.
Key = tuple[Any, ...]


class OneRow:
    """Threads may share one: all that a call changes is a cache that any of them fills alike."""

    def __init__(self, model: FittedModel) -> None:
        self._model, self._settings = model, model.settings
        self._outputs, self._sign = model.settings.output_cols, model.fallback.sign
        self._indices, self._group_cols = model.known_rules, model.settings.group_cols_read
        changed = enumerate(map(model.changed_ids.get, model.settings.coin_cols))
        self._id_tests = [(place, pattern.fullmatch) for place, pattern in changed if pattern]
        self._lists: dict[int, list[list[float]]] = {}
        model.settings.warn_of_missing_outputs()

    def __call__(self, row: Mapping[str, Any]) -> dict[str, Any]:
        settings = self._settings
        row = row if type(row) is dict else _as_dict(row, settings.coin_cols)
        given = _value(row, settings.score_col, "scoreCol")
        score = given if type(given) is float else number(given)
        ids = _texts(row, settings.coin_cols, "idCols")
        segment = _texts(row, settings.segment_cols, "segmentCols")
        group = _texts(row, self._group_cols, "groupCols")
        if not isfinite(score):
            return self._invalid(Fault.SCORE)
        if None in ids:
            return self._invalid(Fault.ID)
        for place, is_changed in self._id_tests:
            if is_changed(ids[place]):
                return self._invalid(Fault.CHANGED_ID)
        index = self._indices.get(segment + group)
        if index is None:
            segment, group = self._respelt(row, segment, group)
            index = self._indices.get(segment + group)
        if index is None:
            if settings.handle_invalid != "keep":
                unseen = segment and segment not in self._model.segments
                return self._invalid(*(Fault.SEGMENT, segment) if unseen else (Fault.GROUP, group))
            index = self._model.rule_index(segment, group)

        value = self._value_of(index, self._sign * score)
        if len(self._outputs) == 1:
            return {self._outputs[0]: value}
        selected = draw("coin", settings.seed, ids) < value if 0 < value < 1 else value
        return {self._outputs[0]: value, self._outputs[1]: int(selected)}

    def _respelt(self, row: Mapping[str, Any], segment: Key, group: Key) -> tuple[Key, Key]:
        names = (*self._settings.segment_cols, *self._group_cols)
        parts = zip(segment + group, names, self._model.known_texts, strict=True)
        key = tuple(
            spelt and known_spelling(spelt, _value(row, name, "groupCols"), known)
            for spelt, name, known in parts
        )
        return key[: len(segment)], key[len(segment) :]

    def _value_of(self, index: int, x: float) -> float:
        """The formula of ``Pieces``."""
        if index not in self._lists:
            pieces = self._model.all_rules[index].pieces
            self._lists[index] = [part.tolist() for part in (*pieces, pieces.anchors)]
        edges, levels, slopes, anchors = self._lists[index]
        piece = bisect_right(edges, x)
        slope = slopes[piece]
        return levels[piece] + (x - anchors[piece]) * slope if slope else levels[piece]

    def _invalid(self, fault: Fault, shown: Sequence[str | None] = ()) -> dict[str, Any]:
        if self._settings.handle_invalid != "error":
            return dict.fromkeys(self._outputs)
        cause, fix = self._model.refusal(fault)
        raise FairRankError(f"The row has {cause}{f': {listing(shown)}' if shown else ''}. {fix}")


def _as_dict(row: Any, id_cols: Sequence[str]) -> dict[str, Any]:
    if hasattr(row, "asDict"):
        return row.asDict()
    if not hasattr(row, "keys") or hasattr(row, "columns"):
        raise FairRankError(
            f"transform_row takes a dict of one row's values, not {kind_of(row)}. "
            "For a table, use transform."
        )
    values = dict(row)
    if getattr(row, "dtype", None) == np.float64:
        for name in id_cols:
            if abs(_value(values, name, "idCols")) >= 2**53:
                raise FairRankError(
                    f"The row is a Series of floats, which has rounded its id {name!r}, so it "
                    "would get another coin. Take rows from frame.to_dict('records')."
                )
    return values


def _value(row: Mapping[str, Any], name: str, setting: str) -> Any:
    if name in row:
        return row[name]
    return list(row.values())[find_column(name, [*map(str, row)], setting)]


def _texts(row: Mapping[str, Any], names: Sequence[str], setting: str) -> Key:
    texts = []
    for name in names:
        value = _value(row, name, setting)
        texts.append(value if type(value) is str else text(value, name))
    return tuple(texts)
