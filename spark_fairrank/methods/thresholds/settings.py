"""The settings of FairThresholds."""

from dataclasses import dataclass

from spark_fairrank.core import checks
from spark_fairrank.core.errors import FairRankError, warn
from spark_fairrank.core.settings import FitSettings, setting

# The rates that each constraint holds together across groups.
HELD_RATES: dict[str, tuple[str, ...]] = {
    "equalized_odds": ("tpr", "fpr"),
    "equal_opportunity": ("tpr",),
    "predictive_equality": ("fpr",),
    "demographic_parity": ("selection_rate",),
    "none": (),
    "group_blind": (),
}


@dataclass(frozen=True, kw_only=True)
class ThresholdSettings(FitSettings):
    method = "thresholds"

    constraint: str = setting("equalized_odds", checks.one_of(*HELD_RATES), ", ".join(HELD_RATES))
    false_positive_cost: float = setting(1.0, checks.number(0), "cost of selecting a negative")
    false_negative_cost: float = setting(1.0, checks.number(0), "cost of rejecting a positive")
    max_selection_rate: float | None = setting(
        None, checks.number(0, 1), "the largest share of rows to select"
    )
    randomize: bool = setting(
        True, checks.flag, "allow a coin toss in a band of scores; false gives plain thresholds"
    )
    allow_flip: bool = setting(
        False, checks.flag, "for 0/1 predictions only: the rule may also invert them"
    )
    probability_col: str = setting(
        "fair_probability", checks.column, "column for the chance of selection", at_apply=True
    )
    prediction_col: str = setting(
        "fair_decision", checks.column, "column for the 0/1 decision", at_apply=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.false_positive_cost == self.false_negative_cost == 0:
            raise FairRankError(
                "falsePositiveCost and falseNegativeCost are both 0, so every rule is as good as "
                "any other. Make one of them positive."
            )
        if self.probability_col.casefold() == self.prediction_col.casefold():
            raise FairRankError(
                f"probabilityCol and predictionCol are both {self.prediction_col!r}. Rename one."
            )

    @property
    def coin_cols(self) -> tuple[str, ...]:
        return self.id_cols if self.randomize else ()

    @property
    def output_cols(self) -> tuple[str, ...]:
        if self.randomize and not self.id_cols:
            return (self.probability_col,)
        return (self.probability_col, self.prediction_col)

    @property
    def held_rates(self) -> tuple[str, ...]:
        return HELD_RATES[self.constraint]

    @property
    def costs(self) -> tuple[float, float]:
        return self.false_positive_cost, self.false_negative_cost

    @property
    def budget(self) -> float:
        """The share of rows that may be selected."""
        return 1.0 if self.max_selection_rate is None else self.max_selection_rate

    def warn_of_missing_outputs(self) -> None:
        if self.prediction_col not in self.output_cols:
            warn(
                f"Only {self.probability_col!r} is written, not {self.prediction_col!r}: "
                "a repeatable coin toss needs a row id. Set idCols, or fit with randomize=False."
            )
