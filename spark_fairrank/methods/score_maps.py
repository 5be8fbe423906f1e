"""What the methods that move scores have in common."""

from collections.abc import Mapping

from spark_fairrank.core.rules import UNCHANGED, ScoreMap
from spark_fairrank.core.scores.rates import Outcomes
from spark_fairrank.core.scores.table import GroupScores
from spark_fairrank.methods import protocol


class MovesScores(protocol.Method[protocol.Settings, protocol.Summary]):
    rule = ScoreMap
    cost = protocol.Cost("auc", "AUC", "AUC", sign=-1)

    def accuracy(self, settings: protocol.Settings, auc: float, outcomes: Outcomes | None) -> float:
        return auc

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
