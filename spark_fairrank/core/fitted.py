"""What a fitted model offers, the same in Spark and pandas."""

import copy
from typing import Any

from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.explain import explain_model, explain_row, summary_text
from spark_fairrank.core.model import FittedModel


class HasFittedModel:
    @property
    def _fitted(self) -> FittedModel:
        raise NotImplementedError

    @property
    def settings(self) -> dict[str, Any]:
        """The settings in force, by their snake_case names. None is unset."""
        return self._fitted.settings.to_mapping()

    @property
    def summary(self) -> dict[str, Any]:
        """Figures before and after on the calibration data, computed from the saved rule."""
        return copy.deepcopy(self._fitted.summary)

    def to_text(self) -> str:
        """The summary as a few lines of text."""
        return summary_text(self._fitted)

    def explain(self, score: float | None = None, group: Any = None, id: Any = None) -> str:
        """The rule in sentences or, given a row's score, group and id, why it gets its result."""
        if score is None and group is None and id is None:
            return explain_model(self._fitted)
        return explain_row(self._fitted, score, group, id)


def fitted_model_of(model: object) -> FittedModel | None:
    if model is None:
        return None
    if not isinstance(model, HasFittedModel):
        raise FairRankError(
            f"model must be a fitted XOrder or FairThresholds model, not {type(model).__name__}. "
            "For a model file, load() it first."
        )
    return model._fitted
