"""Every check on the data. Spark and pandas both come through here.

Either sorts its rows into strata (same group, label, decision and fault), so that the checks
read a few counts.
"""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from spark_fairrank.core.errors import FairRankError, count_of, listing, logger, warn
from spark_fairrank.core.limits import MAX_GROUPS, check_group_count
from spark_fairrank.core.rows.canonical import GroupKey, group_name
from spark_fairrank.core.rows.coding import code_of, decision_codes, positive_label
from spark_fairrank.core.scores.table import NEGATIVE, POSITIVE, UNLABELLED, Floats, Ints
from spark_fairrank.core.settings import AuditSettings, DataSettings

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
    QUERY = 4
    ID = 5
    SELECTION = 6
    LABEL = 7
    GROUP = 8


class Stratum(NamedTuple):
    group: tuple[str | None, ...]
    label: str | None
    decision: str | None
    fault: int
    rows: int
    weight: float


class Lost(NamedTuple):
    """A stratum that was left out as invalid. ``share`` is its weight over all that is kept."""

    key: GroupKey
    label: int
    rows: int
    share: float


@dataclass(frozen=True)
class Screened:
    """For each stratum, its index in ``keys`` (-1: left out) and its label's in the table."""

    keys: list[GroupKey]
    group_of: Ints
    label_of: Ints
    # 1 or 0, where there is a decision column.
    selected: Floats
    rows: Ints
    left_out: dict[str, int]
    lost: list[Lost]

    @property
    def usable_rows(self) -> Ints:
        return np.where(self.group_of >= 0, self.rows, 0)


def describe_fault(fault: Fault, settings: Any) -> str:
    """The column and the cause, worded to follow a count of rows."""
    if fault == Fault.WEIGHT:
        return f"a negative, null or non-finite weight in column {settings.weight_col!r}"
    if fault == Fault.SCORE:
        return f"a null, NaN, infinite or unparsable score in column {settings.score_col!r}"
    if fault == Fault.QUERY:
        return f"a null or unusable query in {_columns(settings.queries)}"
    if fault == Fault.ID:
        return f"a null or unusable id in {_columns(settings.key_cols[1])}"
    if fault == Fault.SELECTION and isinstance(settings, AuditSettings):
        wanted = (
            "0/1 or true/false, or its own two codes,"
            if settings.decision_col
            else "between 0 and 1"
        )
        return f"a value that is not {wanted} in column {settings.selection_col!r}"
    if fault == Fault.LABEL:
        return f"a null label in column {settings.label_col!r}"
    return f"a null group in {_columns(settings.group_cols)}"


def _columns(names: Sequence[str]) -> str:
    return f"column{'s' if len(names) > 1 else ''} {listing(names)}"


def screen(strata: Sequence[Stratum], settings: DataSettings) -> Screened:
    """Refuse what must be refused, and say which strata stay."""
    groups = {stratum.group for stratum in strata if None not in stratum.group}
    check_group_count(len(groups), settings.group_cols, bool(settings.queries))
    decisions = None
    if isinstance(settings, AuditSettings) and settings.decision_col:
        sound = [stratum for stratum in strata if not stratum.fault]
        found, labels = _codes(s.decision for s in sound), _codes(s.label for s in sound)
        decisions = decision_codes(found, labels, settings)
    faults = [_fault_of(stratum, settings, decisions) for stratum in strata]
    counts: Counter[Fault] = Counter()
    for stratum, fault in zip(strata, faults, strict=True):
        counts[fault] += stratum.rows
    left_out = _refuse_or_count(counts, settings)

    kept = [s for s, fault in zip(strata, faults, strict=True) if fault == Fault.NONE]
    label_index = {
        "": UNLABELLED,
        positive_label(_codes(s.label for s in kept), settings): POSITIVE,
    }
    keys = sorted({_key_of(stratum) for stratum in kept})
    _warn_of_lookalikes(keys)
    index = {key: position for position, key in enumerate(keys)}
    group_of = [
        index[_key_of(stratum)] if fault == Fault.NONE else -1
        for stratum, fault in zip(strata, faults, strict=True)
    ]
    label_of = [label_index.get(code_of(stratum.label), NEGATIVE) for stratum in strata]
    kept_weight = sum(stratum.weight for stratum in kept)
    lost = [
        Lost(_key_of(stratum), label, stratum.rows, stratum.weight / kept_weight)
        for stratum, label, fault in zip(strata, label_of, faults, strict=True)
        if fault not in (Fault.NONE, Fault.ZERO_WEIGHT)
    ]
    return Screened(
        keys,
        np.array(group_of),
        np.array(label_of),
        np.array([(decisions or {}).get(code_of(stratum.decision), 0.0) for stratum in strata]),
        np.array([stratum.rows for stratum in strata], dtype=np.int64),
        left_out,
        lost,
    )


def _codes(texts: Iterable[str | None]) -> set[str]:
    return set(map(code_of, set(texts))) - {""}


def _key_of(stratum: Stratum) -> GroupKey:
    return UNKNOWN_GROUP if None in stratum.group else tuple(map(str, stratum.group))


def _fault_of(
    stratum: Stratum, settings: DataSettings, decisions: Mapping[str, float] | None
) -> Fault:
    if stratum.fault:
        return Fault(stratum.fault)
    if decisions is not None and code_of(stratum.decision) not in decisions:
        return Fault.SELECTION
    if settings.handle_invalid == "error" and settings.label_col and not code_of(stratum.label):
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
            way = (
                "count them where no label is needed" if fault == Fault.LABEL else "leave them out"
            )
            raise FairRankError(f"Found {found}. Mend them, or set handleInvalid='null' to {way}.")
        logger.warning("Left out %s.", found)
        left_out[fault.name.lower()] = counts[fault]
    if not counts[Fault.NONE]:
        if total := counts.total():
            worst = counts.most_common(1)[0][0]
            most = "weight 0" if worst == Fault.ZERO_WEIGHT else describe_fault(worst, settings)
            raise FairRankError(
                f"None of the {count_of(total)} can be used: each is invalid or has weight 0, "
                f"most with {most}."
            )
        raise FairRankError("The input has no rows. Check the path and any filter on it.")
    return left_out


def _looks(text: str) -> str:
    """Without what a reader would not notice: case, spaces, width, and how an accent is stored."""
    plain = unicodedata.normalize("NFKC", text).casefold()
    return " ".join("".join(c for c in plain if unicodedata.category(c) != "Cf").split())


def _warn_of_lookalikes(keys: list[GroupKey]) -> None:
    alike = defaultdict(list)
    for key in keys:
        alike[tuple(map(_looks, key))].append(group_name(key))
    for names in alike.values():
        if len(names) > 1:
            spelt = "" if "".join(names).isascii() else f" (spelt {names!a})"
            warn(
                f"The groups {listing(names)}{spelt} look alike, and are kept apart. "
                "If they are one group, clean up their letter case, spaces and Unicode form."
            )


def warn_if_reversed(auc: float, settings: DataSettings) -> None:
    if auc < 0.5 - 1e-9:
        other = "low" if settings.score_direction == "high" else "high"
        warn(
            f"The AUC of column {settings.score_col!r} is {auc:.2f}, under 0.5. If a {other} "
            f"score means the positive label, set scoreDirection={other!r}."
        )


def weight_unit(largest: Floats, settings: DataSettings) -> float:
    """What to divide weights by, so that their squares stay finite. ``largest`` is by stratum."""
    most = float(largest.max())
    if largest.min() / most < 1e-100:
        raise FairRankError(
            f"Column {settings.weight_col!r} holds weights of {most:g}, and none over "
            f"{largest.min():g} for some group and label. Bring them within a factor of 1e100."
        )
    return 1.0 if 1e-15 <= most <= 1e15 else most
