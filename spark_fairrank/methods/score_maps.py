"""What the methods that move scores have in common."""

from collections.abc import Iterator, Mapping

from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.notices import Notice
from spark_fairrank.core.rows.screening import about_direction
from spark_fairrank.core.rules import UNCHANGED, ScoreMap
from spark_fairrank.core.scores.rates import Outcomes
from spark_fairrank.core.scores.table import GroupScores
from spark_fairrank.methods import protocol
from spark_fairrank.methods.groups import FitGroups


class MovesScores(protocol.Method[protocol.Settings, protocol.Summary]):
    rule = ScoreMap
    cost = protocol.Cost("auc", "AUC", "AUC", sign=-1)

    def accuracy(self, settings: protocol.Settings, auc: float, outcomes: Outcomes | None) -> float:
        return auc

    def notices(self, model: FittedModel, groups: FitGroups | None) -> Iterator[Notice]:
        """For a summary that has ``tolerance_met``, and an ``auc`` in ``before``."""
        # Every fit has checked the direction already.
        if groups is None and model.summary.before.auc is not None:
            yield from about_direction(model.summary.before.auc, model.settings)
        if model.summary.tolerance_met is False:
            bound = (model.basis.assured or {}).get("tolerance")
            aim = bound.inner if bound else model.settings.allowed_gap
            text = f"tolerance={aim:g} was not met: {self.shortfall(model)}"
            yield Notice("tolerance_not_met", text)

    def shortfall(self, model: FittedModel) -> str:
        """Say what gap the fit reached, why it got no further, and what to change."""
        raise NotImplementedError

    def wording(self, settings: protocol.Settings, adverse: bool) -> protocol.Wording:
        better = "negative" if adverse else "positive"
        return protocol.Wording(
            moves=f"The scores of {{gain}} of rows move towards {better}, and those of {{lose}} "
            "away. The order within each group stays.",
            gain_and_lose=f"The share of each group whose score moves towards {better} (gain) or "
            "away (lose).",
            alternative="A map that treats all groups alike and keeps the order changes no "
            "ranking, so the group-blind alternative is the scores as they were.",
        )

    def plot(
        self, rules: Mapping[int, ScoreMap], groups: Mapping[int, GroupScores], sign: float
    ) -> protocol.Drawing:
        return protocol.Drawing(
            "Score maps",
            "The adjusted score for each original score. A group on the diagonal keeps its scores.",
            ("Score", "Adjusted score"),
            {i: rules.get(i, UNCHANGED).line(group, sign) for i, group in groups.items()},
            diagonal=True,
        )
