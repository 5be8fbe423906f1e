"""An audit's document, with answers to the questions that every part of the report asks of it."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from spark_fairrank.core.settings import HELD_RATES
from spark_fairrank.report import words

View = dict[str, Any]
_MOST_PLOTTED = 12
_SCORE_FIGURES = ("auc", "xauc_gap", "prf_gap", "above_median_ratio")
_RATES_BEHIND = {
    "equalized_odds_gap": ("tpr", "fpr"),
    "tpr_gap": ("tpr",),
    "fpr_gap": ("fpr",),
    "prf_gap": ("prf",),
    "selection_rate_gap": ("selection_rate",),
    "impact_ratio": ("selection_rate",),
    "above_median_ratio": ("above_median",),
}


class Pair(NamedTuple):
    """The two groups, by position, that a gap lies between, and the rate of each."""

    rate: str
    ahead: int
    behind: int
    high: float
    low: float


def _visible(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _visible(item) for key, item in value.items()}
    if isinstance(value, list):
        return [item if isinstance(item, float) else _visible(item) for item in value]
    return words.visible(value) if isinstance(value, str) else value


class Document:
    """``now`` is the top level: what holds after the model, if there is one."""

    def __init__(self, content: dict[str, Any]) -> None:
        self.now: View = _visible(content)
        self.before: View | None = self.now["before"]
        self.model: dict[str, Any] | None = self.now["model"]
        self.settings: dict[str, Any] = self.now["settings"]
        self.groups: list[dict[str, Any]] = self.now["groups"]
        self.compared = [i for i, group in enumerate(self.groups) if group["key"] is not None]
        self.labelled = self.settings["label_col"] is not None
        self.has_decisions = "selection_rate" in self.now["figures"]
        self.method = self.model["method"] if self.model else None
        self.decision_column = self.settings["decision_col"] or self.settings["probability_col"]
        self.scores_change = self.method == "xorder"
        self.decisions_change = self.method == "thresholds" or (
            self.scores_change and self.settings["threshold"] is not None
        )
        self.level = f"{100 * self.settings['confidence']:g}%"

    def stages(self, changed: bool) -> list[tuple[str, View]]:
        """Before and after where the model changes something; otherwise one nameless stage."""
        if changed and self.before:
            return [("before", self.before), ("after", self.now)]
        return [("", self.now)]

    def changes(self, figure_name: str) -> bool:
        if self.before is None or figure_name not in self.before["figures"]:
            return False
        return self.scores_change if figure_name in _SCORE_FIGURES else self.decisions_change

    def label(self, position: int) -> str:
        """A name short enough for a sentence. Its number tells it from others cut alike."""
        name = self.groups[position]["name"]
        short = words.shortened(name)
        return name if short == name else f"{short} #{position + 1}"

    @property
    def ranking_gap(self) -> str:
        if not self.labelled:
            return "above_median_ratio"
        parameters = self.model["parameters"] if self.model else {}
        return f"{parameters.get('metric', 'xauc')}_gap"

    @property
    def decision_gap(self) -> str:
        if not self.labelled:
            return "selection_rate_gap"
        parameters = self.model["parameters"] if self.model else {}
        held = HELD_RATES[parameters.get("constraint", "equalized_odds")]
        return f"{held[0]}_gap" if len(held) == 1 else "equalized_odds_gap"

    @property
    def main_gap(self) -> str:
        """What the model was fitted to close or, with no model, the gap nearest to people."""
        decided = self.has_decisions and not self.scores_change
        return self.decision_gap if decided else self.ranking_gap

    def pair_behind(self, figure_name: str, view: View) -> Pair | None:
        if view["figures"][figure_name]["value"] is None:
            return None
        if figure_name == "xauc_gap":
            xauc = np.array(view["xauc"], dtype=float)[np.ix_(self.compared, self.compared)]
            lead = xauc - xauc.T
            np.fill_diagonal(lead, np.nan)
            g, h = divmod(int(np.nanargmax(lead)), len(lead))
            return Pair("xauc", self.compared[g], self.compared[h], xauc[g, h], xauc[h, g])
        pairs = []
        for rate in _RATES_BEHIND[figure_name]:
            values = ((view["groups"][i][rate]["value"], i) for i in self.compared)
            ranked = sorted(item for item in values if item[0] is not None)
            if len(ranked) > 1:
                (low, behind), (high, ahead) = ranked[0], ranked[-1]
                pairs.append(Pair(rate, ahead, behind, high, low))
        return max(pairs, key=lambda pair: pair.high - pair.low, default=None)

    @cached_property
    def plotted(self) -> list[int]:
        """The groups that the main gap lies between, then the largest, in the tables' order."""
        pairs = (self.pair_behind(self.main_gap, view) for _, view in self.stages(changed=True))
        named = [position for pair in pairs if pair for position in (pair.ahead, pair.behind)]
        by_size = sorted(self.compared, key=lambda i: -self.groups[i]["weight"])
        return sorted(
            list(dict.fromkeys([*named, *by_size, *range(len(self.groups))]))[:_MOST_PLOTTED]
        )

    @property
    def decisions_before(self) -> str:
        """Where the audited decisions, or those before the model, come from."""
        if self.decision_column:
            return f"the column {words.quoted(words.shortened(self.decision_column))}"
        if self.settings["threshold"] is not None:
            return f"selecting {self.scores_from(self.settings['threshold'])}"
        return "the group-blind threshold"

    def scores_from(self, threshold: float) -> str:
        side = "more" if self.settings["score_direction"] == "high" else "less"
        return f"scores of {threshold:.6g} or {side}"
