"""A bound on a figure, and the verdict that an interval gets against it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from spark_fairrank.core.errors import FairRankError
from spark_fairrank.figures import EVERY_FIGURE, FIGURES
from spark_fairrank.figures.declaration import Figure
from spark_fairrank.figures.inputs import Needs
from spark_fairrank.stats.intervals import Estimate

Verdict = Literal["pass", "fail", "too little data"]

_NEEDED = {
    Needs.SCORES: "scores",
    Needs.LABELS: "labels",
    Needs.DECISIONS: "decisions (decisionCol, probabilityCol, threshold, topK or thresholds model)",
    Needs.QUERIES: "queryCols",
    Needs.MODEL: "a model",
    Needs.COIN: "a thresholds model",
    Needs.REFERENCE: "referenceGroup",
}


@dataclass(frozen=True)
class Bound:
    """``side`` is where the figure must not be: "above" or "below" the limit."""

    name: str
    side: str
    limit: float

    @property
    def figure(self) -> Figure:
        return EVERY_FIGURE[self.name]

    @property
    def room(self) -> float:
        """How far from even a gap or a ratio may be."""
        return 1 - self.limit if self.figure.higher_is_better else self.limit

    def allows(self, value: float) -> bool:
        return value <= self.limit if self.side == "above" else value >= self.limit

    def is_broken_by(self, found: Estimate | None) -> bool:
        """Return whether the value itself is past the limit, whatever its interval."""
        return bool(found and found.defined and not self.allows(found.value))

    def verdict_at(self, found: Estimate) -> Verdict:
        ends = {self.allows(found.low), self.allows(found.high)}
        if not found.defined or len(ends) > 1:
            return "too little data"
        return "pass" if ends == {True} else "fail"


def figure_named(figures: Mapping[str, Estimate], name: str) -> Estimate:
    if name not in figures:
        needs = Needs.COIN if Needs.COIN in FIGURES[name].needs else FIGURES[name].needs
        needed = " and ".join(_NEEDED[need] for need in needs)
        raise FairRankError(f"This audit has no figure {name!r}, which needs {needed}.")
    return figures[name]
