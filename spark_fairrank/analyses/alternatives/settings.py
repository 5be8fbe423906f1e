"""The settings of a search for alternatives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import Field, dataclass
from typing import Any, Self

from spark_fairrank.analyses.audit.request import without_absent_label
from spark_fairrank.analyses.disparity.settings import (
    OF_GROUPS,
    OF_ROWS,
    GroupSettings,
    check_count,
)
from spark_fairrank.core import validate
from spark_fairrank.core.declarations import setting, settings_of
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.limits import MAX_CANDIDATES, MAX_SELECTION_RATES
from spark_fairrank.core.rows.columns import has_column
from spark_fairrank.core.settings import check_costs, cost_setting
from spark_fairrank.core.signatures import Argument, arguments_of

_HALF = (0.5,)


@settings_of("alternatives")
@dataclass(frozen=True, kw_only=True)
class AlternativesSettings(GroupSettings):
    _OFFERED = (
        *("score_cols", "selection_rates", "thresholds"),
        *("label_col", "positive_label", "positive_from"),
        *("score_direction", "false_positive_cost", "false_negative_cost"),
        *OF_GROUPS,
        *OF_ROWS,
    )

    score_cols: tuple[str, ...] = setting(
        (),
        validate.columns,
        "The columns of scores. The first is the one in use, and each other is compared with it.",
    )
    selection_rates: tuple[float, ...] = setting(
        _HALF, validate.rates, "The shares of all rows to select. Every score is compared at each."
    )
    thresholds: tuple[float, ...] | None = setting(
        None,
        validate.numbers,
        "In place of {selection_rates}: the threshold that each of {score_cols} has in production.",
    )
    false_positive_cost: float = cost_setting("selecting a negative")
    false_negative_cost: float = cost_setting("rejecting a positive")
    score_col: str = setting(None, validate.column, "")
    # Found while reading, for the error that names them.
    invalid_score_cols: tuple[str, ...] = setting((), validate.columns, "")

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.score_cols) < 2:
            raise FairRankError(
                "scoreCols needs at least two columns: first the score in use, then its rivals."
            )
        check_count("scoreCols", self.score_cols, MAX_CANDIDATES)
        check_count("selectionRates", self.selection_rates, MAX_SELECTION_RATES)
        if self.thresholds is not None and len(self.thresholds) != len(self.score_cols):
            raise FairRankError(
                f"thresholds needs one number for each of the {len(self.score_cols)} scoreCols, in "
                f"their order, and has {len(self.thresholds)}."
            )
        check_costs(self.false_positive_cost, self.false_negative_cost)
        for name in self.score_cols:
            if has_column(name, [*self.group_cols, *self.probability_cols]):
                raise FairRankError(
                    f"{name!r} gives the group, and no candidate may use that. Take it out of "
                    "scoreCols."
                )

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> Self:
        found, rates = super().from_mapping(values), values.get("selection_rates")
        if found.thresholds and not (rates is None or rates is _HALF):
            raise FairRankError("selectionRates and thresholds are both set. Keep one.")
        return found

    @property
    def _written(self) -> list[Field[Any]]:
        idle = "selection_rates" if self.thresholds else "thresholds"
        return [declared for declared in self.offered() if declared.name != idle]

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
    def rates(self) -> Sequence[float | None]:
        """The rates at which the scores are compared. None stands for their own thresholds."""
        return [None] if self.thresholds else self.selection_rates

    @property
    def rounds(self) -> int:
        return len(self.rates)

    @property
    def scores_at_fault(self) -> tuple[str, ...]:
        return self.invalid_score_cols
