"""The settings of ScoreParity."""

from dataclasses import dataclass

from spark_fairrank.core import validate
from spark_fairrank.core.declarations import setting, settings_of
from spark_fairrank.core.scores.table import AMONG, UNLABELLED
from spark_fairrank.core.settings import FitSettings


@settings_of("a parity fit")
@dataclass(frozen=True, kw_only=True)
class ParitySettings(FitSettings):
    method, since = "parity", 2

    label_col: str | None = setting(
        None,
        validate.column,
        "The column of true outcomes. Where {among} is all, it is read only if it is set, to "
        "report AUC. Otherwise it defaults to 'label'.",
    )
    among: str = setting(
        "all",
        validate.one_of(*AMONG),
        "The rows whose scores must match across groups: all, positives or negatives.",
    )
    reference_group: tuple[str, ...] | None = setting(
        None,
        validate.group,
        "The group whose scores stay as they are. Unset, every group moves to the mean of all "
        "groups' quantiles.",
    )
    max_knots: int = setting(
        512,
        validate.whole(4, or_zero=True),
        "The most points that a group's score map keeps. 0 is no limit.",
    )
    output_col: str = setting(
        "fair_score", validate.column, "The column to add for the adjusted score.", at_apply=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.needed_labels and self.label_col is None:
            object.__setattr__(self, "label_col", "label")

    @property
    def needed_labels(self) -> list[int]:
        return [] if UNLABELLED in AMONG[self.among] else AMONG[self.among]

    @property
    def output_cols(self) -> tuple[str, ...]:
        return (self.output_col,)
