"""The settings of XOrder."""

from dataclasses import dataclass

from spark_fairrank.core import validate
from spark_fairrank.core.declarations import setting, settings_of
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.json_values import Json
from spark_fairrank.core.settings import FitSettings, query_setting


@settings_of("an xOrder fit")
@dataclass(frozen=True, kw_only=True)
class XOrderSettings(FitSettings):
    method = "xorder"

    metric: str = setting(
        "xauc",
        validate.one_of("xauc", "prf"),
        "The gap to close. With xauc, a positive is as likely to outrank another group's "
        "negative, whichever group it is in. With prf, every group's positives rank equally high "
        "among all negatives.",
    )
    lam: float | None = setting(
        None,
        validate.number(0),
        "The price of the gap. The fit then maximises AUC - lam * gap, and takes no {tolerance}.",
    )
    solver: str = setting(
        "auto",
        validate.one_of("auto", "dp", "hull", "smooth"),
        "The search for the maps. The solver smooth takes any number of groups, and dp and hull "
        "take two. With auto, the fit tries those that suit and keeps the best.",
    )
    reference_group: tuple[str, ...] | None = setting(
        None,
        validate.group,
        "The group whose scores stay as they are. Unset, it is the largest group.",
    )
    max_bins: int = setting(
        8192,
        validate.whole(2, or_zero=True),
        "The most steps that the dp solver takes through a group's scores. 0 is no limit.",
    )
    max_knots: int = setting(
        1024,
        validate.whole(4, or_zero=True),
        "The most points that a group's score map keeps. 0 is no limit.",
    )
    output_col: str = setting(
        "fair_score", validate.column, "The column to add for the adjusted score.", at_apply=True
    )
    query_cols: tuple[str, ...] = query_setting()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.lam is not None and self.tolerance is not None:
            raise FairRankError(
                "lam and tolerance are both set. Set tolerance to cap the gap, or lam to price it."
            )
        if self.lam is not None and self.confidence is not None:
            raise FairRankError(
                "confidence holds a tolerance on unseen rows, and lam sets none. Set tolerance in "
                "place of lam, or unset confidence."
            )
        if self.query_cols and self.solver in ("dp", "hull"):
            raise FairRankError(
                f"solver={self.solver!r} orders all rows as one list, and cannot work inside "
                "queryCols. Use solver='smooth', or leave it at 'auto'."
            )

    @property
    def queries(self) -> tuple[str, ...]:
        return self.query_cols

    @property
    def for_audits(self) -> Json:
        return super().for_audits | {"query_cols": self.query_cols}

    @property
    def output_cols(self) -> tuple[str, ...]:
        return (self.output_col,)
