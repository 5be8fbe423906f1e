"""The settings of GroupCalibration."""

from dataclasses import dataclass
from typing import ClassVar

from spark_fairrank.core import validate
from spark_fairrank.core.declarations import setting, settings_of
from spark_fairrank.core.settings import FitSettings


@settings_of("a calibration fit")
@dataclass(frozen=True, kw_only=True)
class CalibrationSettings(FitSettings):
    method, since = "calibration", 3
    needs_labels_in_each_group = False

    # The fit trades nothing. A ClassVar is no field, so no interface offers these two.
    tolerance: ClassVar[None] = None  # type: ignore[misc]
    confidence: ClassVar[None] = None  # type: ignore[misc]

    output_col: str = setting(
        "fair_score",
        validate.column,
        "The column to add for the chance of being positive.",
        at_apply=True,
    )

    @property
    def output_cols(self) -> tuple[str, ...]:
        return (self.output_col,)
