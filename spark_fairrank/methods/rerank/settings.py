"""The settings of the re-ranker, and its messages."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import ceil
from typing import Any

from spark_fairrank.checks.calls import ABSENT_TARGET_GROUP, TARGET_UNDER_ONE_PLACE
from spark_fairrank.core import validate
from spark_fairrank.core.declarations import Settings, same_as, setting, settings_of
from spark_fairrank.core.errors import FairRankError, listing
from spark_fairrank.core.notices import Notice, announce, recorded
from spark_fairrank.core.rows.canonical import GroupKey, group_name
from spark_fairrank.core.rows.faults import Fault, describe_fault
from spark_fairrank.core.rows.lookalikes import misspelt
from spark_fairrank.core.settings import DataSettings, accept_setting, query_setting

# Sixths and sevenths, written as decimals, can add up to this much over 1. No floor shows it.
_ROUNDING = 1e-12
_PART_OF_NAME = re.compile(r'(?:^| / )("(?:[^"\\]|\\.)*"|[^/"]*?)(?= / |$)')


@validate.accepts(Mapping[Any, float], gives=dict[str, float])
def shares(name: str, value: Any) -> dict[str, float]:
    """By each group's name, which a saved stage can hold as JSON."""
    if not isinstance(value, Mapping) or not value:
        raise FairRankError(f"{name} must be a dict of groups and their shares, not {value!r}.")
    checked = {
        group_name(validate.group(f"A group of {name}", group)): validate.number(0, 1)(
            f"The share of {group!r} in {name}", share
        )
        for group, share in value.items()
    }
    if len(checked) < len(value):
        raise FairRankError(f"{name} names a group twice: {list(value)}. Name each once.")
    if (total := sum(checked.values())) > 1 + _ROUNDING:
        raise FairRankError(f"{name} add up to {total:.12g}, which is over 1. Lower them.")
    return checked


@settings_of("the re-ranker")
@dataclass(frozen=True, kw_only=True)
class RerankSettings(Settings):
    score_col: str = same_as(DataSettings, "score_col")
    group_cols: tuple[str, ...] = same_as(DataSettings, "group_cols")
    query_cols: tuple[str, ...] = query_setting()
    id_cols: tuple[str, ...] = setting(
        (),
        validate.columns,
        "The columns that identify a row in its query. They break ties, lowest first.",
    )
    target_shares: Mapping[str, float] | None = setting(
        None,
        shares,
        "The least share of the first k places that each group gets, for every k. Unset, it is "
        "the group's share of the query's rows.",
    )
    top_k: int | None = setting(
        None,
        validate.whole(1),
        "The last place up to which the shares must hold. Unset, they hold at every place.",
    )
    score_direction: str = same_as(DataSettings, "score_direction")
    handle_invalid: str = same_as(
        DataSettings,
        "handle_invalid",
        "What happens to a row with no usable score, query, id or group. With error it is refused. "
        "With null it gets no rank. With keep it is the same, but a row with no group is ranked, "
        "with no promised share.",
    )
    output_col: str = setting(
        "fair_rank", validate.column, "The column to add for the rank, which starts at 1."
    )
    accept: tuple[str, ...] = accept_setting()

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.query_cols:
            raise FairRankError("queryCols is required: name the column that holds the query.")
        if not self.id_cols:
            raise FairRankError("idCols is required, to break ties: name a column of row ids.")
        for key in self.targets or ():
            validate.key_in(self.group_cols, "Each group of targetShares", key)

    @property
    def queries(self) -> tuple[str, ...]:
        return self.query_cols

    @property
    def key_cols(self) -> tuple[str, tuple[str, ...]]:
        return "idCols", self.id_cols

    @property
    def targets(self) -> dict[GroupKey, Fraction] | None:
        """Each share as its shortest decimal: the double 0.29, times 100, is under 29."""
        if self.target_shares is None:
            return None
        return {self._key(name): Fraction(repr(p)) for name, p in self.target_shares.items()}

    def _key(self, name: str) -> GroupKey:
        parts = _PART_OF_NAME.findall(name) if len(self.group_cols) > 1 else []
        return tuple(json.loads(p) if p.startswith('"') else p for p in parts) or (name,)

    @property
    def faults(self) -> list[Fault]:
        """What leaves a row without a rank. With 'keep', one with no group just has no floor."""
        grouped = [] if self.handle_invalid == "keep" else [Fault.GROUP]
        return [Fault.SCORE, Fault.QUERY, Fault.ID, *grouped]

    def refusal(self, fault: Fault) -> str:
        """Worded to follow a count of rows."""
        fix = "Mend the data, or set handleInvalid='null' for null ranks."
        if fault is Fault.GROUP:
            fix = (
                "Mend the data, or set handleInvalid='keep' to rank such rows with no promised "
                "share. With handleInvalid='null' they get no rank."
            )
        return f"with {describe_fault(fault, self)}. {fix}"

    @property
    def repeated_id(self) -> str:
        """Worded to be followed by the query and the id."""
        return (
            f"idCols {list(self.id_cols)} hold one id twice in a query, so ties have no order. "
            "Remove the copy, or add a column to idCols. The query and the id are"
        )

    def check_targets(self, present: Collection[GroupKey]) -> None:
        """``present`` has every group in the rows, unless it has all the targets."""
        with recorded(self.accept):
            announce(self._about_idle_targets(present))

    def _about_idle_targets(self, present: Collection[GroupKey]) -> Iterator[Notice]:
        targets = self.targets or {}
        absent = [group_name(key) for key in targets if key not in present]
        others = (group_name(key) for key in present if key not in targets and None not in key)
        never = f"which never appears in {listing(self.group_cols)}, so that floor does nothing"
        if alike := misspelt(absent, others):
            yield ABSENT_TARGET_GROUP.notice(
                f"targetShares names {alike[0]!r}, {never}. The rows have {alike[1]!r}. Spell it "
                "as they do."
            )
        elif absent:
            yield ABSENT_TARGET_GROUP.notice(
                f"targetShares names {listing(absent)}, {never}. Check the spelling.", "warning"
            )
        if not self.top_k:
            return
        one_place = Fraction(1, self.top_k)
        if small := [group_name(key) for key, share in targets.items() if 0 < share < one_place]:
            enough = ceil(one_place * 10_000) / 10_000
            yield TARGET_UNDER_ONE_PLACE.notice(
                f"targetShares gives {listing(small)} under one of the first {self.top_k:,} "
                "places. A share is rounded down, so that floor does nothing. Raise the share to "
                f"{enough:g}, or raise topK."
            )
