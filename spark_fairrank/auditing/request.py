"""What an audit is asked for, with the defaults that a model and the data supply."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from spark_fairrank.core.columns import has_column
from spark_fairrank.core.errors import FairRankError, warn
from spark_fairrank.core.fitted import fitted_model_of
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rules import ScoreMap
from spark_fairrank.core.settings import AuditSettings, DataSettings


@dataclass(frozen=True)
class Request:
    settings: AuditSettings
    model: FittedModel | None

    @classmethod
    def of(cls, given: Mapping[str, Any], model: object, columns: Sequence[str]) -> "Request":
        fitted = fitted_model_of(model)
        values = {
            name: v
            for name, v in given.items()
            if v is not None or name in ("label_col", "weight_col")
        }
        if fitted is not None:
            values = {
                f.name: getattr(fitted.settings, f.name) for f in fields(DataSettings)
            } | values
        label = values.get("label_col", "label")
        if "label_col" not in given and not (
            has_column(label, columns) or has_column(label.partition(".")[0], columns)
        ):
            warn(f"There is no column {label!r}, so the audit gives only what needs no labels.")
            values["label_col"] = None
        settings = AuditSettings.from_mapping(values)
        if fitted is not None:
            if settings.score_direction != fitted.settings.score_direction:
                raise FairRankError(
                    f"The model has scoreDirection={fitted.settings.score_direction!r}. "
                    "Audit it with the same, or leave scoreDirection unset."
                )
            fitted.with_settings(group_cols=settings.group_cols)
        return cls(settings, fitted)

    @property
    def cuts(self) -> list[float]:
        """Every score, turned so that high is positive, at which an audited decision changes."""
        sign, threshold = self.settings.sign, self.settings.threshold
        cuts = [] if threshold is None else [sign * threshold]
        for rule in self.model.all_rules if self.model else ():
            if not isinstance(rule, ScoreMap):
                cuts += (sign * rule.cuts).tolist()
            elif threshold is not None:
                inverse = ScoreMap(rule.fair_scores, rule.scores)
                cuts += (sign * inverse(np.array([threshold]))).tolist()
        return cuts
