"""Every setting, declared once for Spark Params, local arguments, flags and YAML keys."""

from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any, ClassVar, Self

from spark_fairrank.core import checks
from spark_fairrank.core.errors import FairRankError, suggest
from spark_fairrank.core.limits import MAX_SAMPLE_SIZE

# The rates that each constraint holds together across groups.
HELD_RATES: dict[str, tuple[str, ...]] = {
    "equalized_odds": ("tpr", "fpr"),
    "equal_opportunity": ("tpr",),
    "predictive_equality": ("fpr",),
    "demographic_parity": ("selection_rate",),
    "none": (),
    "group_blind": (),
}


def camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)


def _setting(default: Any, check: checks.Check, meaning: str, *, at_apply: bool = False) -> Any:
    """``at_apply`` marks the settings that may still change on a fitted model."""
    return field(default=default, metadata={"check": check, "help": meaning, "at_apply": at_apply})


def checked_value(setting: Field[Any], value: Any) -> Any:
    """The value in its plain form; None stands for the default."""
    if value is None:
        return setting.default
    return setting.metadata["check"](camel_case(setting.name), value)


@dataclass(frozen=True, kw_only=True)
class DataSettings:
    """How to read scores, labels and groups from a table."""

    score_col: str = _setting("score", checks.column, "column of model scores", at_apply=True)
    label_col: str | None = _setting("label", checks.column, "column of true outcomes")
    group_cols: tuple[str, ...] = _setting(
        (), checks.columns, "columns whose values together name a row's group", at_apply=True
    )
    weight_col: str | None = _setting(None, checks.column, "column of row weights")
    positive_label: str | None = _setting(
        None, checks.data_value, "the positive label, unless labels are 0/1 or true/false"
    )
    score_direction: str = _setting(
        "high", checks.one_of("high", "low"), "which end of the score means positive: high or low"
    )
    handle_invalid: str = _setting(
        "error",
        checks.one_of("error", "null", "keep"),
        "what to do with a row that has no usable score, label, group or id: error, null or keep",
        at_apply=True,
    )

    _MAY_BE_ABSENT: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            if value is not None or setting.name not in self._MAY_BE_ABSENT:
                object.__setattr__(self, setting.name, checked_value(setting, value))
        if not self.group_cols:
            raise FairRankError("groupCols is required: name the column that holds the group.")

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> Self:
        known = [setting.name for setting in fields(cls)]
        for name in values:
            if name not in known:
                raise FairRankError(f"There is no setting {name!r}. {suggest(name, known)}")
        return cls(**values)

    def to_mapping(self) -> dict[str, Any]:
        values = {setting.name: getattr(self, setting.name) for setting in fields(self)}
        return {key: list(v) if isinstance(v, tuple) else v for key, v in values.items()}

    @property
    def sign(self) -> float:
        """The factor that turns a score into one where higher means positive."""
        return 1.0 if self.score_direction == "high" else -1.0


@dataclass(frozen=True, kw_only=True)
class FitSettings(DataSettings):
    """What both methods share."""

    method: ClassVar[str]

    id_cols: tuple[str, ...] = _setting(
        (), checks.columns, "columns that the sample and the coin are keyed on", at_apply=True
    )
    tolerance: float | None = _setting(
        None, checks.number(0, 1), "the largest gap to allow (default 0)"
    )
    sample_size: int = _setting(
        1_000_000,
        checks.whole(100, MAX_SAMPLE_SIZE, or_zero=True),
        "calibration rows brought to the driver; 0 counts every row into bins",
    )
    pool_below: int = _setting(0, checks.whole(), "groups with fewer rows are fitted as one group")
    engine: str = _setting(
        "pandas",
        checks.one_of("pandas", "native"),
        "how Spark applies the rule: pandas (a pandas UDF) or native (Spark expressions)",
        at_apply=True,
    )
    seed: int = _setting(
        0, checks.whole(-(2**63), 2**63 - 1), "seed of the sample and the coin", at_apply=True
    )

    @property
    def allowed_gap(self) -> float:
        return self.tolerance or 0.0

    @property
    def coin_cols(self) -> tuple[str, ...]:
        """The id columns that a transform needs."""
        return ()

    @property
    def output_cols(self) -> tuple[str, ...]:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class XOrderSettings(FitSettings):
    method = "xorder"

    metric: str = _setting("xauc", checks.one_of("xauc", "prf"), "the gap to close: xauc or prf")
    lam: float | None = _setting(
        None, checks.number(0), "maximise AUC - lam * gap in place of meeting a tolerance"
    )
    solver: str = _setting(
        "auto", checks.one_of("auto", "dp", "hull", "smooth"), "auto, dp, hull or smooth"
    )
    reference_group: tuple[str, ...] | None = _setting(
        None, checks.group, "the group whose scores stay as they are (default the largest)"
    )
    max_bins: int = _setting(
        8192, checks.whole(2, or_zero=True), "steps per group that dp walks; 0 is no limit"
    )
    max_knots: int = _setting(
        1024, checks.whole(4, or_zero=True), "knots per group that a map keeps; 0 is no limit"
    )
    output_col: str = _setting(
        "fair_score", checks.column, "column for the adjusted score", at_apply=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.lam is not None and self.tolerance is not None:
            raise FairRankError(
                "lam and tolerance are both set. Set tolerance to cap the gap, or lam to price it."
            )

    @property
    def output_cols(self) -> tuple[str, ...]:
        return (self.output_col,)


@dataclass(frozen=True, kw_only=True)
class ThresholdSettings(FitSettings):
    method = "thresholds"

    constraint: str = _setting("equalized_odds", checks.one_of(*HELD_RATES), ", ".join(HELD_RATES))
    false_positive_cost: float = _setting(1.0, checks.number(0), "cost of selecting a negative")
    false_negative_cost: float = _setting(1.0, checks.number(0), "cost of rejecting a positive")
    max_selection_rate: float | None = _setting(
        None, checks.number(0, 1), "the largest share of rows to select"
    )
    randomize: bool = _setting(
        True, checks.flag, "allow a coin toss in a band of scores; false gives plain thresholds"
    )
    allow_flip: bool = _setting(
        False, checks.flag, "for 0/1 predictions only: the rule may also invert them"
    )
    probability_col: str = _setting(
        "fair_probability", checks.column, "column for the chance of selection", at_apply=True
    )
    prediction_col: str = _setting(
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


@dataclass(frozen=True, kw_only=True)
class AuditSettings(DataSettings):
    decision_col: str | None = _setting(None, checks.column, "column of 0/1 decisions to audit")
    probability_col: str | None = _setting(
        None, checks.column, "column of chances of selection to audit"
    )
    threshold: float | None = _setting(
        None, checks.number(), "audit the decision to select from this score on"
    )
    confidence: float = _setting(0.95, checks.number(0.5, 0.9999), "level of the intervals")

    _MAY_BE_ABSENT = ("label_col",)

    def __post_init__(self) -> None:
        super().__post_init__()
        sources = (self.decision_col, self.probability_col, self.threshold)
        if sum(source is not None for source in sources) > 1:
            raise FairRankError("Set only one of decisionCol, probabilityCol and threshold.")

    @property
    def selection_col(self) -> str | None:
        return self.decision_col or self.probability_col


SETTINGS_BY_METHOD: dict[str, type[FitSettings]] = {
    settings.method: settings for settings in (XOrderSettings, ThresholdSettings)
}
