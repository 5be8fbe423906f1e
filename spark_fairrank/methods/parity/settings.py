"""The settings of ScoreParity."""

from dataclasses import dataclass

from spark_fairrank.core import checks
from spark_fairrank.core.scores.table import AMONG, UNLABELLED
from spark_fairrank.core.settings import FitSettings, setting


@dataclass(frozen=True, kw_only=True)
class ParitySettings(FitSettings):
    method, since = "parity", 2

    label_col: str | None = setting(None, checks.column, "column of true outcomes")
    among: str = setting(
        "all",
        checks.one_of(*AMONG),
        "whose scores are to match: all, positives or negatives",
    )
    reference_group: tuple[str, ...] | None = setting(
        None, checks.group, "the group whose scores the others are moved to (default their mean)"
    )
    max_knots: int = setting(
        512, checks.whole(4, or_zero=True), "knots per group that a map keeps; 0 is no limit"
    )
    output_col: str = setting(
        "fair_score", checks.column, "column for the adjusted score", at_apply=True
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
