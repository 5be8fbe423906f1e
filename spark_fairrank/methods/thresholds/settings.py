"""The settings of FairThresholds."""

from dataclasses import dataclass
from typing import NamedTuple

from spark_fairrank.checks.calls import NO_DECISION_COLUMN
from spark_fairrank.core import validate
from spark_fairrank.core.declarations import camel_case, setting, settings_of
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.json_values import Json
from spark_fairrank.core.settings import FitSettings, adverse_setting, check_costs, cost_setting

# The rates that each constraint holds together across groups.
HELD_RATES: dict[str, tuple[str, ...]] = {
    "equalized_odds": ("tpr", "fpr"),
    "equal_opportunity": ("tpr",),
    "predictive_equality": ("fpr",),
    "demographic_parity": ("selection_rate",),
    "none": (),
    "group_blind": (),
}


class Hold(NamedTuple):
    """Across groups, the highest of a rate may be at most ``slope * lowest + offset``."""

    rate: str
    slope: float
    offset: float


@settings_of("a thresholds fit")
@dataclass(frozen=True, kw_only=True)
class ThresholdSettings(FitSettings):
    method = "thresholds"

    constraint: str = setting(
        "equalized_odds",
        validate.one_of(*HELD_RATES),
        "The rates that must match across groups. They are the true positive rate for "
        "equal_opportunity, the false positive rate for predictive_equality, both for "
        "equalized_odds, and the selection rate for demographic_parity. With none, each group "
        "gets its own best threshold. With group_blind, all groups get one rule.",
    )
    false_positive_cost: float = cost_setting("selecting a negative")
    false_negative_cost: float = cost_setting("rejecting a positive")
    max_selection_rate: float | None = setting(
        None,
        validate.number(0, 1),
        "The largest expected share of the fitting rows to select. New rows can exceed it.",
    )
    randomize: bool = setting(
        True,
        validate.flag,
        "Whether a coin toss may decide in a band of scores. The coin needs {id_cols}. Without "
        "it, each group gets one plain threshold.",
    )
    allow_flip: bool = setting(
        False,
        validate.flag,
        "Whether the rule may also invert a prediction. It is for 0/1 predictions only.",
    )
    probability_col: str = setting(
        "fair_probability",
        validate.column,
        "The column to add for the chance of selection.",
        at_apply=True,
    )
    prediction_col: str = setting(
        "fair_decision",
        validate.column,
        "The column to add for the decision, 0 or 1.",
        at_apply=True,
    )
    adverse: bool | None = adverse_setting()
    min_impact_ratio: float | None = setting(
        None,
        validate.number(0, 1),
        "The least that a group's rate of favourable decisions may be, as a share of the highest "
        "group's. The four-fifths rule asks for 0.8.",
        since=2,
    )
    min_tpr: float | None = setting(
        None,
        validate.number(0, 1),
        "The least that any group's true positive rate may be. With it, a fit lifts the worst "
        "group and does not just lower the best.",
        since=4,
    )
    min_selection_rate: float | None = setting(
        None,
        validate.number(0, 1),
        "The smallest expected share of the fitting rows to select, such as today's. With "
        "{segment_cols}, it holds in each segment.",
        since=4,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_costs(self.false_positive_cost, self.false_negative_cost)
        if self.probability_col.casefold() == self.prediction_col.casefold():
            raise FairRankError(
                f"probabilityCol and predictionCol are both {self.prediction_col!r}. Rename one."
            )
        if self.min_impact_ratio and self.ignores_groups:
            raise FairRankError(
                "minImpactRatio needs a threshold for each group, which constraint='group_blind' "
                "forbids. Set constraint='none'."
            )
        if self.least_selected > self.budget:
            raise FairRankError(
                f"minSelectionRate={self.least_selected:g} is over maxSelectionRate="
                f"{self.budget:g}. Change one."
            )
        if self.confidence and not (self.holds(0) or self.min_tpr):
            raise FairRankError(
                f"constraint={self.constraint!r} has no tolerance for confidence to hold. Choose "
                "another, set minImpactRatio or minTpr, or unset confidence."
            )

    def holds(self, tolerance: float, margin: float = 0.0) -> list[Hold]:
        """``margin`` is added to minImpactRatio."""
        held = [Hold(rate, 1.0, tolerance) for rate in self.held_rates]
        if self.min_impact_ratio:
            ratio = min(self.min_impact_ratio + margin, 1)
            slope, offset = (ratio, 1 - ratio) if self.adverse else (1 / ratio, 0.0)
            held.append(Hold("selection_rate", slope, offset))
        return held

    @property
    def counts_selected(self) -> bool:
        """Whether it matters how many are selected, and not just which labels they have."""
        is_held = any(hold.rate == "selection_rate" for hold in self.holds(0))
        return is_held or self.budget < 1 or self.least_selected > 0

    @property
    def for_audits(self) -> Json:
        return super().for_audits | {"adverse": self.adverse}

    @property
    def ignores_groups(self) -> bool:
        return self.constraint == "group_blind"

    @property
    def may_invert(self) -> bool:
        return self.allow_flip

    @property
    def sets_volume(self) -> bool:
        return self.costs != (1, 1) or self.max_selection_rate is not None or self.has_floor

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

    @property
    def least_selected(self) -> float:
        return self.min_selection_rate or 0.0

    @property
    def has_floor(self) -> bool:
        """Whether a rule that selects nobody is ruled out."""
        return bool(self.min_tpr or self.min_selection_rate)

    @property
    def limits_on_volume(self) -> str:
        """The floors and the budget that are set, for a message."""
        names = ("min_tpr", "min_selection_rate", "max_selection_rate")
        given = {name: value for name in names if (value := getattr(self, name)) is not None}
        return " and ".join(f"{camel_case(name)}={value:g}" for name, value in given.items())

    def warn_of_missing_outputs(self) -> None:
        if self.prediction_col not in self.output_cols:
            NO_DECISION_COLUMN.announce(
                f"Only {self.probability_col!r} is written, not {self.prediction_col!r}: "
                "a repeatable coin toss needs a row id. Set idCols, or fit with randomize=False.",
            )
