"""A request's ids, groups and segments, after MLflow has parsed it and guessed their types.

CSV turns 007 into 7 and NA into null, JSON has no dates, and a null turns long ids into floats.
What can be put back is put back. What is known to be lost is refused. A warning is left only
where the request that was sent, and one that would be right, arrive alike.
"""

import datetime as dt
import io
import re
from collections import defaultdict
from collections.abc import Collection
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api import types

from spark_fairrank.checks.calls import (
    REQUEST_KEYS_AS_NULLS,
    REQUEST_KEYS_AS_NUMBERS,
    REQUEST_KEYS_AS_TEXT,
    REQUEST_LOST_ZONE,
)
from spark_fairrank.core.errors import FairRankError, listing
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rows.canonical import NUMBER_PATTERN, known_spelling
from spark_fairrank.dialects.cases import TIME_KEY
from spark_fairrank.local.columns import factorized
from spark_fairrank.local.values import text

# What a column held where the model's signature was made. None without that signature.
Kind = Literal["text", "number", "float32", "time", "zoned time"] | None
# The signature's parameter for them. Logged models hold it and its kinds, so neither may change.
KINDS_PARAMETER = "column_kinds"

# Usual spellings of times, floats, decimals and booleans, which differ from their canonical text.
_MAY_BE_NO_TEXT = r"\d{4}-\d\d-\d\d[T ]\d\d[-+:.\dZ]*|-?\d+\.\d*0|True|False"
_SIGN_IT = "Log the model with signature=model.mlflow_signature(frame)"
_REFIT = f"Refit, so that the model knows how its ids are spelt. Or: {_SIGN_IT}."
# pandas writes JSON with 10 decimals, and reads CSV exactly up to 15 digits.
_MAY_BE_ROUNDED = re.compile(r"-?(\d+\.\d{10,}|(?=.*\.)[\d.]{17,})")
_SEND_JSON = "Send JSON, with the column's values as strings."


class KeyColumn:
    """``known`` has the values that the fit saw in a group or segment column.

    ``id_kind`` says how an id column was spelt at the fit. Files before format 4 do not say.
    """

    def __init__(
        self, name: str, setting: str, known: Collection[str] = (), id_kind: str | None = None
    ) -> None:
        self.name, self.setting, self._known, self._id_kind = name, setting, known, id_kind
        # What is known of the column even without a signature.
        self._kind: Kind = "time" if id_kind == "time" else None

    def restored(self, values: pd.Series, kind: Kind, may_be_csv: bool, strict: bool) -> pd.Series:
        """The column as it was sent. ``strict`` says that the model refuses a null."""
        held, kind = types.infer_dtype(values), kind or self._kind
        if may_be_csv:
            self._check_nulls(values, kind, held, strict)
            self._check_numbers(values, kind, held)
        if not self._known and (held == "integer" or (held == "string" and kind in (None, "text"))):
            # These ids stay as they are, and any one of them shows whether that is right.
            shown = values.dropna()
            if kind is None and held == "string":
                shown = shown[shown.str.fullmatch(_MAY_BE_NO_TEXT)]
            self.one(next(iter(shown), None), kind)
            return values
        codes, distinct = factorized(values)
        texts = [self.one(value, kind, may_be_csv) for value in distinct]
        return pd.Series(np.array([*texts, None], dtype=object)[codes], name=self.name)

    def one(self, value: Any, kind: Kind, may_be_csv: bool = False) -> str | None:
        """The canonical text of the value that was sent."""
        kind = kind or self._kind
        if kind == "float32" and isinstance(value, Real):
            return text(np.float32(float(value)), self.name)
        if isinstance(value, float) and 2**53 <= abs(value) < np.inf:
            raise FairRankError(
                f"Column {self.name!r} ({self.setting}) arrived as floats, which round a number as "
                f"large as {value:.0f}. One null beside long integers does that. {_SEND_JSON} "
                "On Spark, cast the column to string."
            )
        if (spelt := text(value, self.name)) is None:
            return None
        if isinstance(value, str):
            return self._of_string(spelt, kind)
        if isinstance(value, dt.datetime):
            self._warn_if_naive(value, kind)
        if isinstance(value, Real | np.bool_):
            return self._of_number(spelt, value, kind, may_be_csv)
        return spelt

    def _of_string(self, spelt: str, kind: Kind) -> str | None:
        if kind == "text" or spelt in self._known:
            return spelt
        if kind is None:
            return self._of_undeclared_string(spelt)
        value = _time_in(spelt) if kind.endswith("time") else _number_in(spelt)
        if value is None:
            wanted = "times in ISO 8601" if kind.endswith("time") else "numbers or booleans"
            raise FairRankError(
                f"Column {self.name!r} ({self.setting}) holds {wanted} by the model's signature, "
                f"but the request has {spelt!r}. Mend it, or send a missing value as null."
            )
        if isinstance(value, dt.datetime):
            self._warn_if_naive(value, kind)
        return text(value, self.name)

    def _of_undeclared_string(self, spelt: str) -> str | None:
        if not re.fullmatch(_MAY_BE_NO_TEXT, spelt):
            return spelt
        time = _time_in(spelt)
        canonical = text(time or _number_in(spelt), self.name)
        if time and canonical in self._known:
            return canonical
        if canonical != spelt and canonical in self._known:
            raise FairRankError(
                f"Column {self.name!r} ({self.setting}) has the text {spelt!r}, and the model "
                f"knows {canonical!r}. Send that. Or: {_SIGN_IT}."
            )
        # A model that knows the kind of its ids refuses those that have changed.
        if canonical != spelt and not (self._known or self._id_kind):
            REQUEST_KEYS_AS_TEXT.announce(
                f"Column {self.name!r} ({self.setting}) has text that looks like times, numbers or "
                "booleans, and is read as text. If the column held those, a row can get another "
                f"coin than on Spark. {_REFIT}",
            )
        return spelt

    def _of_number(self, spelt: str, value: Any, kind: Kind, may_be_csv: bool) -> str:
        if kind in ("time", "zoned time") or (kind is None and self._holds_times):
            raise FairRankError(
                f"Column {self.name!r} ({self.setting}) holds dates or times, but arrived as "
                f"numbers such as {spelt}. Send ISO 8601 text: in pandas, date_format='iso'."
            )
        # A declared number needs this only for a last digit that the CSV reader has changed.
        if may_be_csv and (kind is None or (kind == "number" and "." in spelt)):
            first, *others = self.from_csv.get(spelt, [spelt])
            if not others:
                spelt = first
            elif kind is None:
                raise FairRankError(
                    f"Column {self.name!r} ({self.setting}) arrived as numbers, so {spelt} could "
                    f"be any of {listing([first, *others])}. {_SIGN_IT}. Or: {_SEND_JSON}"
                )
        spelt = known_spelling(spelt, value, self._known)
        if may_be_csv and spelt not in self._known and _MAY_BE_ROUNDED.fullmatch(spelt):
            raise FairRankError(
                f"Column {self.name!r} ({self.setting}) holds long fractions. A request can change "
                f"their last digits, and so a row's rule or coin. {_SEND_JSON}"
            )
        return spelt

    @cached_property
    def _holds_times(self) -> bool:
        return bool(self._known) and all(map(TIME_KEY.fullmatch, self._known))

    @cached_property
    def from_csv(self) -> dict[str | None, list[str]]:
        """The known values that pandas may turn into another type, by their text afterwards."""
        plain = sorted(key for key in self._known if key.isascii() and "\0" not in key)
        line = pd.DataFrame([["row", *plain]]).to_csv(index=False, header=False, quoting=1)
        parsed = pd.read_csv(io.StringIO(line), header=None).astype(object).iloc[0, 1:]
        sources = defaultdict(list)
        for key, value in zip(plain, parsed, strict=True):
            if not isinstance(value, str):
                sources[text(value, self.name)].append(key)
        return dict(sources)

    def _check_nulls(self, values: pd.Series, kind: Kind, held: str, strict: bool) -> None:
        if self._known:
            lost = listing(self.from_csv.get(None, ()))
        else:
            lost = "an id such as 'NA'" if kind == "text" or held == "string" else ""
        # The CSV reader gives NaN, so None is a true null.
        if lost and kind in (None, "text") and any(v is not None for v in values[values.isna()]):
            doubt = (
                f"Column {self.name!r} ({self.setting}) has nulls. If the request was CSV, they "
                f"may be {lost}, which MLflow reads as null even with a signature."
            )
            if strict:
                raise FairRankError(f"{doubt} Mend any true nulls. {_SEND_JSON}")
            REQUEST_KEYS_AS_NULLS.announce(f"{doubt} They are treated as nulls. {_SEND_JSON}")

    def _check_numbers(self, values: pd.Series, kind: Kind, held: str) -> None:
        """Only for ids: a group's own spelling is found among those that the fit saw."""
        are_numbers = held in ("integer", "floating", "boolean") or held.startswith("mixed-integer")
        if kind or self._known or not (are_numbers and values.notna().any()):
            return
        arrival = (
            f"Column {self.name!r} ({self.setting}) arrived as numbers or booleans. If the request "
            "was CSV, MLflow has read text such as '007' as 7, which has another coin."
        )
        if self._id_kind is None:
            REQUEST_KEYS_AS_NUMBERS.announce(f"{arrival} {_REFIT}")
        elif self._id_kind != "number":
            raise FairRankError(f"{arrival} The fit saw text there. {_SEND_JSON} Or: {_SIGN_IT}.")

    def _warn_if_naive(self, time: dt.datetime, kind: Kind) -> None:
        if kind == "zoned time" and time.tzinfo is None:
            REQUEST_LOST_ZONE.announce(
                f"Column {self.name!r} ({self.setting}) has lost its time zone, and is read as "
                "UTC. Send each time with its offset. For spark_udf, set "
                "spark.sql.session.timeZone to UTC.",
            )


def key_columns(model: FittedModel) -> list[KeyColumn]:
    """Those whose values choose a row's rule or its coin."""
    settings = model.settings
    named = [(name, "segmentCols") for name in settings.segment_cols]
    named += [(name, "groupCols") for name in settings.group_cols_read]
    keys = [KeyColumn(*each, known) for each, known in zip(named, model.known_texts, strict=True)]
    ids = settings.coin_cols if model.tosses_coins else ()
    return keys + [KeyColumn(name, "idCols", id_kind=model.kinds_of_ids.get(name)) for name in ids]


def _time_in(spelt: str) -> dt.datetime | None:
    try:
        return dt.datetime.fromisoformat(spelt)
    except ValueError:
        return None


def _number_in(spelt: str) -> Decimal | bool | None:
    # No Spark type has a longer exponent, and a huge one would take long to spell out.
    if re.fullmatch(NUMBER_PATTERN, spelt) and not re.search(r"[eE][-+]?\d{4}", spelt):
        return Decimal(spelt)
    return {"true": True, "false": False}.get(spelt.lower())
