"""The settings of a disparity and of a search for alternatives.

Both read and screen rows as an audit does, so they extend its settings and offer only some.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import Field, dataclass
from typing import Any, ClassVar, Self

from spark_fairrank.auditing.analysis.request import without_absent_label
from spark_fairrank.core import checks
from spark_fairrank.core.declarations import same_as, setting
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.limits import (
    MAX_CANDIDATES,
    MAX_CODED_CONTROLS,
    MAX_PROBABILITY_COLUMNS,
    MAX_SELECTION_RATES,
)
from spark_fairrank.core.rows.columns import has_column
from spark_fairrank.core.settings import AuditSettings, check_costs, cost_setting
from spark_fairrank.core.signatures import Argument, arguments_of

_OF_GROUPS = ("group_cols", "group_probability_cols", "reference_group", "unknown_groups")
_OF_ROWS = ("adverse", "weight_col", "count_col", "cluster_cols", "handle_invalid", "confidence")


@dataclass(frozen=True, kw_only=True)
class GroupSettings(AuditSettings):
    """Groups are given by columns, or by each row's probability of being in each."""

    _OFFERED: ClassVar[tuple[str, ...]]

    group_probability_cols: Mapping[str, str] | None = setting(
        None,
        checks.column_of_each_group,
        "In place of {group_cols}: each group's name, and the column with a row's probability of "
        "being in it.",
    )
    reference_group: tuple[str, ...] | None = setting(
        None,
        checks.group,
        "The group that each other group is compared with. Give a value for each of {group_cols}. "
        "Unset, it is the largest group.",
    )
    handle_invalid: str = same_as(
        AuditSettings,
        "handle_invalid",
        "What happens to an invalid row, such as one with a null score or probability. With error "
        "it is refused. With null or keep it is left out and counted.",
    )

    @classmethod
    def offered(cls) -> list[Field[Any]]:
        return [cls.__dataclass_fields__[name] for name in cls._OFFERED]

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        return cls.from_mapping({name: value for name, value in given.items() if value is not ...})

    @property
    def _written(self) -> list[Field[Any]]:
        return self.offered()

    @property
    def probability_cols(self) -> list[str]:
        return list((self.group_probability_cols or {}).values())

    @property
    def of_decisions(self) -> bool:
        return True

    def _check_groups(self) -> None:
        if bool(self.group_cols) == bool(self.group_probability_cols):
            raise FairRankError(
                "Set either groupCols, the columns that hold the group, or groupProbabilityCols, "
                f"the columns of its probabilities{', but not both' if self.group_cols else ''}."
            )
        if self.group_probability_cols and self.unknown_groups:
            raise FairRankError(
                "unknownGroups lists values of groupCols, and has no meaning with "
                "groupProbabilityCols. Unset it."
            )
        _check_count("groupProbabilityCols", self.probability_cols, MAX_PROBABILITY_COLUMNS)


def _check_count(setting: str, values: Iterable[object], most: int) -> None:
    if (count := len(list(values))) > most:
        raise FairRankError(f"{setting} lists {count:,}, and the limit is {most:,}. List fewer.")


@dataclass(frozen=True, kw_only=True)
class DisparitySettings(GroupSettings):
    _OFFERED = (
        *("outcome_col", "decision_col", "positive_decision"),
        *("score_col", "threshold", "score_direction"),
        *_OF_GROUPS,
        "control_cols",
        *_OF_ROWS,
    )
    FOR_CHANCES = "outcomeCol"

    outcome_col: str | None = setting(
        None, checks.column, "The column of numbers to compare, such as a price, a limit or a wage."
    )
    decision_col: str | None = setting(
        None, checks.column, "In place of {outcome_col}: the column of decisions to compare."
    )
    score_col: str = setting(
        None, checks.column, "The column of scores that {threshold} applies to. Unset, it is score."
    )
    threshold: float | None = setting(
        None,
        checks.number(),
        "In place of {outcome_col}: compare the decision to select every row from this score on.",
    )
    score_direction: str = setting(
        "high",
        checks.one_of("high", "low"),
        "The side of {threshold} that is selected: high or low.",
    )
    control_cols: tuple[str, ...] = setting(
        (),
        checks.columns,
        "The legitimate factors to hold equal. Numbers, dates and times enter as they are. Text "
        "and booleans enter as categories.",
    )
    adverse: bool | None = setting(
        None,
        checks.flag,
        "Whether more is worse for the person: a higher price, or being selected for a decline.",
    )
    label_col: str | None = setting(None, checks.column, "")

    def __post_init__(self) -> None:
        given = (self.outcome_col, self.decision_col, self.threshold)
        if sum(each is not None for each in given) != 1:
            raise FairRankError(
                "Set exactly one of outcomeCol (a number), decisionCol (a decision) and "
                "threshold (with scoreCol). To compare the scores themselves, name them as "
                "outcomeCol."
            )
        if self.threshold is None and self.score_col is not None:
            raise FairRankError("scoreCol is read only with a threshold. Unset it.")
        if self.threshold is not None and self.score_col is None:
            object.__setattr__(self, "score_col", "score")
        super().__post_init__()
        _check_count("controlCols", self.control_cols, MAX_CODED_CONTROLS)
        if has_column(outcome := self.outcome_col or self.decision_col or "", self.control_cols):
            raise FairRankError(
                f"{outcome!r} is the outcome and also in controlCols, so it would explain itself. "
                "Take it out of controlCols."
            )

    @property
    def of_decisions(self) -> bool:
        return self.outcome_col is None


@dataclass(frozen=True, kw_only=True)
class AlternativesSettings(GroupSettings):
    _OFFERED = (
        *("score_cols", "selection_rates", "label_col", "positive_label", "positive_from"),
        *("score_direction", "false_positive_cost", "false_negative_cost"),
        *_OF_GROUPS,
        *_OF_ROWS,
    )

    score_cols: tuple[str, ...] = setting(
        (),
        checks.columns,
        "The columns of scores. The first is the one in use, and each other is compared with it.",
    )
    selection_rates: tuple[float, ...] = setting(
        (0.5,), checks.rates, "The shares of all rows to select. Every score is compared at each."
    )
    false_positive_cost: float = cost_setting("selecting a negative")
    false_negative_cost: float = cost_setting("rejecting a positive")
    score_col: str = setting(None, checks.column, "")
    # Found while reading, for the error that names them.
    invalid_score_cols: tuple[str, ...] = setting((), checks.columns, "")

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.score_cols) < 2:
            raise FairRankError(
                "scoreCols needs at least two columns: first the score in use, then its rivals."
            )
        _check_count("scoreCols", self.score_cols, MAX_CANDIDATES)
        _check_count("selectionRates", self.selection_rates, MAX_SELECTION_RATES)
        check_costs(self.false_positive_cost, self.false_negative_cost)
        for name in self.score_cols:
            if has_column(name, [*self.group_cols, *self.probability_cols]):
                raise FairRankError(
                    f"{name!r} gives the group, and no candidate may use that. Take it out of "
                    "scoreCols."
                )

    @classmethod
    def arguments(cls, spell: Callable[[str], str] = str) -> list[Argument]:
        """A label column that is left out may be absent, so the signature shows no default."""
        label = spell("label_col")
        return [
            a._replace(placeholder=...) if a.name == label else a for a in arguments_of(cls, spell)
        ]

    @classmethod
    def for_table(cls, given: Mapping[str, Any], columns: Sequence[str]) -> Self:
        settings = cls.of(given)
        return (
            without_absent_label(settings, columns)
            if given.get("label_col", ...) is ...
            else settings
        )

    @property
    def scores_at_fault(self) -> tuple[str, ...]:
        return self.invalid_score_cols
