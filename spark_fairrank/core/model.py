"""A fitted model: the rule of each group, the settings behind them and what they achieved."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

from spark_fairrank.core.errors import FairRankError, listing, warn
from spark_fairrank.core.rules import Rule
from spark_fairrank.core.screening import Fault, describe_fault
from spark_fairrank.core.settings import FitSettings, ThresholdSettings, camel_case
from spark_fairrank.core.text import GroupKey, group_name

FORMAT_VERSION = 1


@dataclass(frozen=True)
class GroupRecord:
    """A group as the calibration data had it. Pooled groups share a ``rule`` index."""

    rule: int
    rows: int
    # Fewer than the rows when they were sampled or weighted.
    effective_rows: float
    positive_weight: float
    negative_weight: float
    # Scores at up to nine deciles with the share of weight ranked below each, to measure drift.
    marks: tuple[float, ...]
    shares_below_marks: tuple[float, ...]

    @property
    def total(self) -> float:
        return self.positive_weight + self.negative_weight


@dataclass(frozen=True, eq=False)
class FittedModel:
    """``fallback`` is what handleInvalid='keep' applies to a row whose group has no rule."""

    settings: FitSettings
    groups: Mapping[GroupKey, GroupRecord]
    rules: tuple[Rule, ...]
    fallback: Rule
    summary: dict[str, Any]
    library_version: str

    def with_settings(self, **changes: Any) -> "FittedModel":
        """The same rules, applied with other columns, engine, seed or handling of bad rows."""
        settings = type(self.settings).from_mapping(self.settings.to_mapping() | changes)
        for setting in fields(settings):
            changed = getattr(settings, setting.name) != getattr(self.settings, setting.name)
            if changed and not setting.metadata["at_apply"]:
                raise fixed_at_fit_error(setting.name)
        if len(settings.group_cols) != len(self.settings.group_cols):
            raise FairRankError(
                f"The model was fitted on the group columns {list(self.settings.group_cols)}, "
                f"but groupCols is {list(settings.group_cols)}. Give as many, in the same order."
            )
        return replace(self, settings=settings)

    def rule_for(self, key: GroupKey) -> Rule:
        return self.rules[self.groups[key].rule] if key in self.groups else self.fallback

    @cached_property
    def all_rules(self) -> tuple[Rule, ...]:
        """The rules by index, with the fallback last."""
        return (*self.rules, self.fallback)

    @property
    def decides(self) -> bool:
        return isinstance(self.settings, ThresholdSettings)

    def warn_if_no_decisions(self) -> None:
        settings = self.settings
        if isinstance(settings, ThresholdSettings) and len(settings.output_cols) == 1:
            warn(
                f"Only {settings.probability_col!r} is written, not {settings.prediction_col!r}: "
                "a repeatable coin toss needs a row id. Set idCols, or fit with randomize=False."
            )

    def refusal(self, fault: Fault) -> tuple[str, str]:
        """What is wrong with a row that cannot be adjusted, and the fix."""
        fix = "set handleInvalid='null' for null outputs"
        if fault != Fault.GROUP:
            return describe_fault(fault, self.settings), f"Mend the data, or {fix}."
        kept = "the group-blind threshold" if self.decides else "unchanged scores"
        known = listing(group_name(key) for key in self.groups)
        return (
            f"a group in {listing(self.settings.group_cols)} that is null or was not seen at fit",
            f"The model knows {known}. Refit, or {fix} or 'keep' for {kept}.",
        )


def fixed_at_fit_error(name: str) -> FairRankError:
    return FairRankError(f"{camel_case(name)} is fixed once a model is fitted. Refit to change it.")
