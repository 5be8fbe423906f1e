"""The least that a new method must write. The common checks run on it too."""

from dataclasses import dataclass

import numpy as np

from spark_fairrank.core import validate
from spark_fairrank.core.declarations import setting
from spark_fairrank.core.rules import UNCHANGED, ScoreMap
from spark_fairrank.core.settings import FitSettings
from spark_fairrank.methods import protocol
from spark_fairrank.spark.estimators import FairEstimator
from spark_fairrank.spark.models import FairModel


@dataclass(frozen=True, kw_only=True)
class CentreSettings(FitSettings):
    method, since = "centre", 2

    output_col: str = setting("centred", validate.column, "column for the score", at_apply=True)

    @property
    def output_cols(self):
        return (self.output_col,)


@dataclass(frozen=True)
class CentreSummary:
    spread: float


class CentreMethod(protocol.Method):
    stage, purpose = "Centre", "moves each group's mean score to 0"
    settings, summary, rule = CentreSettings, CentreSummary, ScoreMap
    cost = protocol.Cost("auc", "AUC", "AUC", sign=-1)

    def fit(self, groups, settings):
        means = np.round([group.mean_score for group in groups.scores], 9)
        maps = [ScoreMap(np.array([mean]), np.zeros(1)) for mean in means]
        return maps, UNCHANGED, CentreSummary(np.ptp(means))

    def frontier(self, groups, settings, tolerances):
        return [{"tolerance": t, "gap": t, "auc": 0.5} for t in tolerances or [0.0]]

    def gap(self, settings):
        return "xauc_gap"

    def accuracy(self, settings, auc, outcomes):
        return auc

    def summary_text(self, settings, summary):
        return protocol.SummaryText("centring", "before", {"spread": (summary.spread, 0)})

    def wording(self, settings, adverse):
        return protocol.Wording(moves="{gain} of scores rise.")

    def plot(self, rules, groups, sign):
        lines = {i: rule.line(groups[i], sign) for i, rule in rules.items()}
        return protocol.Drawing("Shifts", "", ("Score", "Centred"), lines)


class Centre(FairEstimator, settings=CentreSettings):
    __module__ = "spark_fairrank"


class CentreModel(FairModel, settings=CentreSettings):
    __module__ = "spark_fairrank"
