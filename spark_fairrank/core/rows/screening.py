"""Every check on the data. Spark and pandas both come through here.

Either sorts its rows into strata (same group, label and fault), so the checks read a few counts.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from spark_fairrank.core.errors import FairRankError, count_of, listing, logger, warn
from spark_fairrank.core.limits import MAX_GROUPS, check_group_count
from spark_fairrank.core.rows.canonical import GroupKey, canonical_text, group_name, parse_number
from spark_fairrank.core.scores.table import Ints
from spark_fairrank.core.settings import AuditSettings, DataSettings, FitSettings

# Where an audit counts the rows that have no group.
UNKNOWN_GROUP: GroupKey = ()
# More strata than this can only come from too many groups or label values.
MAX_STRATA = 32 * MAX_GROUPS


class Fault(IntEnum):
    """What is wrong with a row. Where several apply, the first in this order counts."""

    NONE = 0
    WEIGHT = 1
    ZERO_WEIGHT = 2
    SCORE = 3
    ID = 4
    SELECTION = 5
    LABEL = 6
    GROUP = 7


class Stratum(NamedTuple):
    group: tuple[str | None, ...]
    label: str | None
    fault: int
    rows: int


@dataclass(frozen=True)
class Screened:
    """For each stratum, its index in ``keys`` (-1: left out) and its label's in the table."""

    keys: list[GroupKey]
    group_of: Ints
    label_of: Ints
    rows: Ints
    left_out: dict[str, int]

    @property
    def usable_rows(self) -> Ints:
        return np.where(self.group_of >= 0, self.rows, 0)


def describe_fault(fault: Fault, settings: DataSettings) -> str:
    """The column and the cause, worded to follow a count of rows."""
    if fault == Fault.WEIGHT:
        return f"a negative, null or non-finite weight in column {settings.weight_col!r}"
    if fault == Fault.SCORE:
        return f"a null, NaN, infinite or unparsable score in column {settings.score_col!r}"
    if fault == Fault.ID and isinstance(settings, FitSettings):
        return f"a null or unusable id in {_columns(settings.id_cols)}"
    if fault == Fault.SELECTION and isinstance(settings, AuditSettings):
        wanted = "0/1 or true/false" if settings.decision_col else "between 0 and 1"
        return f"a value that is not {wanted} in column {settings.selection_col!r}"
    if fault == Fault.LABEL:
        return f"a null label in column {settings.label_col!r}"
    return f"a null group in {_columns(settings.group_cols)}"


def _columns(names: Sequence[str]) -> str:
    return f"column{'s' if len(names) > 1 else ''} {listing(names)}"


def screen(strata: Sequence[Stratum], settings: DataSettings) -> Screened:
    """Refuse what must be refused, and say which strata stay."""
    check_group_count(len({s.group for s in strata if None not in s.group}), settings.group_cols)
    faults = [_fault_of(stratum, settings) for stratum in strata]
    counts: Counter[Fault] = Counter()
    for stratum, fault in zip(strata, faults, strict=True):
        counts[fault] += stratum.rows
    left_out = _refuse_or_count(counts, settings)

    kept = [s for s, fault in zip(strata, faults, strict=True) if fault == Fault.NONE]
    positive_label = _positive_label({_label_text(s.label) for s in kept}, settings)
    keys = sorted({_key_of(stratum) for stratum in kept})
    _warn_of_lookalikes(keys)
    index = {key: position for position, key in enumerate(keys)}
    group_of = [
        index[_key_of(stratum)] if fault == Fault.NONE else -1
        for stratum, fault in zip(strata, faults, strict=True)
    ]
    positive = [_label_text(stratum.label) == positive_label for stratum in strata]
    rows = np.array([stratum.rows for stratum in strata], dtype=np.int64)
    return Screened(keys, np.array(group_of), np.array(positive, dtype=int), rows, left_out)


def _key_of(stratum: Stratum) -> GroupKey:
    return UNKNOWN_GROUP if None in stratum.group else tuple(map(str, stratum.group))


def _fault_of(stratum: Stratum, settings: DataSettings) -> Fault:
    if stratum.fault:
        return Fault(stratum.fault)
    if settings.label_col is not None and not _label_text(stratum.label):
        return Fault.LABEL
    if None in stratum.group and not isinstance(settings, AuditSettings):
        return Fault.GROUP
    return Fault.NONE


def _refuse_or_count(counts: Counter[Fault], settings: DataSettings) -> dict[str, int]:
    left_out = {}
    for fault in sorted(counts.keys() - {Fault.NONE, Fault.ZERO_WEIGHT}):
        found = f"{count_of(counts[fault])} with {describe_fault(fault, settings)}"
        if fault == Fault.WEIGHT:
            raise FairRankError(f"Found {found}. Mend them, or unset weightCol.")
        if settings.handle_invalid == "error":
            raise FairRankError(
                f"Found {found}. Mend them, or set handleInvalid='null' to leave them out."
            )
        logger.warning("Left out %s.", found)
        left_out[fault.name.lower()] = counts[fault]
    if not counts[Fault.NONE]:
        if total := counts.total():
            raise FairRankError(
                f"None of the {count_of(total)} can be used: each is invalid or has weight 0."
            )
        raise FairRankError("The input has no rows. Check the path and any filter on it.")
    return left_out


def _label_text(text: str | None) -> str:
    """One spelling for 1, 1.0, " 1" and TRUE. Empty for a missing label."""
    text = (text or "").strip()
    if text.lower() in ("true", "false"):
        return "1" if text.lower() == "true" else "0"
    return canonical_text(parse_number(text)) or text


def _positive_label(labels: set[str], settings: DataSettings) -> str | None:
    if settings.label_col is None:
        return None
    holds = f"Column {settings.label_col!r} holds the labels {listing(sorted(labels))}"
    if len(labels) > 2:
        raise FairRankError(f"{holds}, but a label takes two values. Recode it to 0 and 1.")
    if settings.positive_label is None:
        if not labels <= {"0", "1"}:
            raise FairRankError(
                f"{holds}, not 0/1 or true/false. Set positiveLabel to one of them."
            )
        return "1"
    wanted = _label_text(settings.positive_label)
    if wanted not in labels:
        raise FairRankError(
            f"{holds}, and positiveLabel={settings.positive_label!r} is not among them."
        )
    return wanted


def _warn_of_lookalikes(keys: list[GroupKey]) -> None:
    alike = defaultdict(list)
    for key in keys:
        alike[tuple(" ".join(part.casefold().split()) for part in key)].append(group_name(key))
    for names in alike.values():
        if len(names) > 1:
            warn(
                f"The groups {listing(names)} look alike, and are kept apart. "
                "If they are one group, clean up their letter case and spaces."
            )


def warn_if_reversed(auc: float, settings: DataSettings) -> None:
    if auc < 0.5 - 1e-9:
        other = "low" if settings.score_direction == "high" else "high"
        warn(
            f"The AUC of column {settings.score_col!r} is {auc:.2f}, under 0.5. If a {other} "
            f"score means the positive label, set scoreDirection={other!r}."
        )
