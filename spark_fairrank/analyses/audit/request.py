"""What an audit was asked for, with the defaults that its model and its table supply."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from spark_fairrank.checks.method import NO_LABEL_COLUMN
from spark_fairrank.checks.rows import about_cluster_cols
from spark_fairrank.core import validate
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.notices import Notice, announce
from spark_fairrank.core.rows.canonical import GroupKey
from spark_fairrank.core.rows.columns import find_column, has_column, is_present
from spark_fairrank.core.rules import UNCHANGED, Rule
from spark_fairrank.core.scores.table import Bools
from spark_fairrank.core.settings import AuditSettings
from spark_fairrank.evidence.missing import ALONE, Testing
from spark_fairrank.evidence.scored import Repeats
from spark_fairrank.methods.interface import ModelInterface
from spark_fairrank.methods.registry import METHODS

Kind = TypeVar("Kind", bound=AuditSettings)

_POSITIVES = {"positive_label", "positive_from"}


def audit_settings(given: Mapping[str, Any], model: FittedModel | None) -> AuditSettings:
    """Check the given settings, taking the model's where they are unset."""
    inherited = model.settings.for_audits if model else {}
    # A model that needed no labels says nothing of the audit's.
    inherited = {name: value for name, value in inherited.items() if value is not None}
    # For these two, None says that there is no such column.
    chosen = {n: v for n, v in given.items() if v is not None or n in ("label_col", "weight_col")}
    # Either of these replaces the model's way of telling positives.
    if chosen.keys() & _POSITIVES:
        inherited = {name: value for name, value in inherited.items() if name not in _POSITIVES}
    if "rank_col" in chosen:
        _check_nothing_scored(chosen, model)
    settings = AuditSettings.from_mapping(inherited | chosen)
    if model is not None:
        if settings.score_direction != model.settings.score_direction:
            raise FairRankError(
                f"The model has scoreDirection={model.settings.score_direction!r}. "
                "Audit it with the same, or leave scoreDirection unset."
            )
        if settings.top_k and model.fallback.decides:
            raise FairRankError(
                "topK and this model both make decisions. Unset topK to audit the model's, or "
                "audit the first places without the model."
            )
        if model.fallback.calibrates and not 0 <= (settings.threshold or 0) <= 1:
            raise FairRankError(
                f"threshold={settings.threshold:g} applies to the model's output, which is a "
                "chance from 0 to 1. Give the chance from which a row is selected."
            )
        model.with_settings(group_cols=settings.group_cols)
        own = model.settings.segment_cols
        if cut := [name for name in (*model.settings.group_cols, *own) if settings.edges_of(name)]:
            raise FairRankError(
                f"The model has a rule for each value of {cut[0]!r}, so bands cannot cut it. Audit "
                "the model's output as scoreCol or decisionCol, without the model."
            )
        if not all(has_column(name, settings.segment_cols) for name in own):
            raise FairRankError(
                f"The model has a rule for each segment of {list(own)}, so segmentCols must hold "
                "those columns. Add them, or leave segmentCols unset."
            )
    return settings


def _check_nothing_scored(chosen: Mapping[str, Any], model: FittedModel | None) -> None:
    if model is not None:
        raise FairRankError(
            "A model adjusts scores, and rankCol holds the places that were shown. Audit the log "
            "without the model, or the model with scoreCol."
        )
    if chosen.get("score_col", chosen["rank_col"]) != chosen["rank_col"]:
        raise FairRankError(
            "rankCol and scoreCol are both set. Keep rankCol to audit the order that was shown, "
            "or scoreCol to audit the order of the scores."
        )
    if chosen.get("score_direction") == "high":
        raise FairRankError("With rankCol, place 1 is always the first. Unset scoreDirection.")


def without_absent_label(settings: Kind, columns: Sequence[str]) -> Kind:
    """Do without the default label column, if the table lacks it."""
    if is_present(label := settings.label_col or "", columns):
        return settings
    NO_LABEL_COLUMN.announce(
        f"There is no column {label!r}, so the audit gives only what needs no labels.",
    )
    return replace(settings, label_col=None)


@dataclass(frozen=True)
class Request:
    settings: AuditSettings
    model: FittedModel | None
    # The rows have the model's group columns, and are audited by others.
    regrouped: bool = False
    # The key of referenceGroup, once the rows are read.
    reference: GroupKey | None = None
    # In a segment that the model has not seen, its fallback stands in for it.
    stand_in: Rule | None = None
    model_notices: Sequence[Notice] = ()
    testing: Testing = ALONE
    # Whether these are all the audited rows that the model applies to.
    is_whole: bool = True
    # Where the model's pooled groups are one group here: the model that has them apart.
    model_as_fitted: FittedModel | None = None
    # The model's idCols, where the rows have them and are taken as independent, and their repeats.
    id_cols: tuple[str, ...] = ()
    repeats: Repeats | None = None
    # The groups that were taken out of the rows, to give the figures that may be shown.
    hidden: Collection[GroupKey] = ()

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
        given = {name: value for name, value in given.items() if value is not ...}
        settings = audit_settings(given, fitted)
        if fitted is None and given.get("score_col") is None:
            alone = settings.selection_col and not settings.queries
            alone = alone and not is_present(default_score_col, columns)
            settings = replace(settings, score_col=None if alone else default_score_col)  # type: ignore[arg-type]
        if given.get("count_col") is None and not is_present(settings.count_col or "", columns):
            # The model was fitted on counts, and these are plain rows.
            settings = replace(settings, count_col=None)
        if "label_col" not in given:
            settings = without_absent_label(settings, columns)
        own = fitted.settings.group_cols if fitted else settings.group_cols
        renamed = [name.casefold() for name in own] != [n.casefold() for n in settings.group_cols]
        regrouped = renamed and all(is_present(name, columns) for name in own)
        ids = fitted.settings.id_cols if fitted else ()
        announce(about_cluster_cols(settings, ids))
        if settings.clustered or not all(is_present(name, columns) for name in ids):
            ids = ()
        notices = model._notices if model else ()
        return cls(settings, fitted, regrouped, model_notices=notices, id_cols=ids)

    @property
    def moving_model(self) -> FittedModel | None:
        return self.model if self.model and not self.model.fallback.decides else None

    @property
    def keeps_unscored(self) -> bool:
        """Whether a row with a decision and no score counts in the figures of decisions.

        A model that decides gives such a row no decision, so there it is left out.
        """
        settings, lenient = self.settings, self.settings.handle_invalid != "error"
        return bool(settings.selection_col and settings.score_col and lenient and not self.decides)

    @property
    def decides(self) -> bool:
        """Whether a model makes the audited decisions."""
        rule = self.model.fallback if self.model else self.stand_in
        return bool(rule and rule.decides)

    def with_reference_among(self, keys: Iterable[GroupKey]) -> "Request":
        if not (wanted := self.settings.reference_group):
            return self
        known = list(filter(self.settings.is_known, keys))
        return replace(self, reference=validate.group_among(known, "referenceGroup", wanted))

    def known_among(self, keys: Iterable[GroupKey]) -> Bools:
        return np.array(list(map(self.settings.is_known, keys)))

    def reference_among(self, keys: Sequence[GroupKey]) -> int | None:
        return keys.index(self.reference) if self.reference in keys else None

    def has_rule_for(self, group: GroupKey) -> bool:
        models = (self.model, *self.model.segments.values()) if self.model else ()
        return any(group in model.rule_of for model in models)

    def _of_model(self, segment: Sequence[Any]) -> GroupKey:
        """Return the model's segment for one of the audit's, which may have more columns."""
        own, audited = (
            self.model.settings.segment_cols if self.model else (),
            self.settings.segment_cols,
        )
        return tuple(segment[find_column(name, audited, "segmentCols")] for name in own)

    def rule_index(self, segment: Sequence[str | None], group: GroupKey) -> int:
        assert self.model
        return self.model.rule_index(self._of_model(segment), group)

    def in_segment(self, segment: GroupKey) -> "Request":
        own = self._of_model(segment)
        notices = [each for each in self.model_notices if own in (each.segments or [own])]
        repeats = self.repeats and self.repeats._replace(overall=self.repeats.in_segments)
        alone = replace(self, settings=self._settings_alone, model_notices=notices, repeats=repeats)
        if not (self.model and self.model.segments):
            return replace(alone, is_whole=False)
        model = self.model.segments.get(own)
        return replace(alone, model=model, stand_in=None if model else self.model.fallback)

    @cached_property
    def _settings_alone(self) -> AuditSettings:
        return replace(self.settings, segment_cols=())

    def cuts(self, segment: GroupKey) -> list[float]:
        """List the scores at which an audited decision changes, signed so that high is positive."""
        own = self.in_segment(segment)
        rules = (UNCHANGED, *(own.model.all_rules if own.model else filter(None, [own.stand_in])))
        thresholds = (None, *self.settings.threshold_cuts)
        cuts = (cut for rule in rules for at in thresholds for cut in rule.decision_cuts(at))
        return [self.settings.sign * cut for cut in cuts]
