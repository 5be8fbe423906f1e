"""What an audit is asked for, with the defaults that a model and the data supply."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from spark_fairrank.core.errors import FairRankError, warn
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rows.columns import is_present
from spark_fairrank.core.rules import UNCHANGED
from spark_fairrank.core.settings import AuditSettings
from spark_fairrank.methods.interface import ModelInterface
from spark_fairrank.methods.registry import METHODS


def audit_settings(given: Mapping[str, Any], model: FittedModel | None) -> AuditSettings:
    """The given settings, and the model's where they are unset."""
    inherited = model.settings.for_audits if model else {}
    # For these two, None says that there is no such column.
    chosen = {n: v for n, v in given.items() if v is not None or n in ("label_col", "weight_col")}
    settings = AuditSettings.from_mapping(inherited | chosen)
    if model is not None:
        if settings.score_direction != model.settings.score_direction:
            raise FairRankError(
                f"The model has scoreDirection={model.settings.score_direction!r}. "
                "Audit it with the same, or leave scoreDirection unset."
            )
        model.with_settings(group_cols=settings.group_cols)
    return settings


@dataclass(frozen=True)
class Request:
    settings: AuditSettings
    model: FittedModel | None
    # The rows have the model's group columns, and are audited by others.
    regrouped: bool = False

    @classmethod
    def of(
        cls,
        given: Mapping[str, Any],
        model: object,
        columns: Sequence[str],
        default_score_col: str = "score",
    ) -> "Request":
        if not (model is None or isinstance(model, ModelInterface)):
            stages = " or ".join(method.stage for method in METHODS.values())
            raise FairRankError(
                f"model must be a fitted {stages} model, not {type(model).__name__}. "
                "For a model file, load() it first."
            )
        fitted = None if model is None else model._fitted
        settings = audit_settings(given, fitted)
        if fitted is None and given.get("score_col") is None:
            alone = settings.selection_col and not settings.queries
            alone = alone and not is_present(default_score_col, columns)
            settings = replace(settings, score_col=None if alone else default_score_col)  # type: ignore[arg-type]
        label = settings.label_col or ""
        if "label_col" not in given and not is_present(label, columns):
            warn(f"There is no column {label!r}, so the audit gives only what needs no labels.")
            settings = replace(settings, label_col=None)
        own = fitted.settings.group_cols if fitted else settings.group_cols
        renamed = [name.casefold() for name in own] != [n.casefold() for n in settings.group_cols]
        return cls(settings, fitted, renamed and all(is_present(name, columns) for name in own))

    @property
    def cuts(self) -> list[float]:
        """Every score, turned so that high is positive, at which an audited decision changes."""
        rules = (UNCHANGED, *(self.model.all_rules if self.model else ()))
        thresholds = (None, *self.settings.thresholds)
        cuts = (cut for rule in rules for at in thresholds for cut in rule.decision_cuts(at))
        return [self.settings.sign * cut for cut in cuts]
