"""What a method is. Code outside a method's folder asks it, and never tests which one it has."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.notices import Notice
from spark_fairrank.core.rules import UNCHANGED, Rule
from spark_fairrank.core.scores.rates import Outcomes
from spark_fairrank.core.scores.table import Floats, GroupScores
from spark_fairrank.core.settings import FitSettings
from spark_fairrank.methods.groups import FitGroups

Settings = TypeVar("Settings", bound=FitSettings)
Summary = TypeVar("Summary")
Line = tuple[Floats, Floats]
# A row of the frontier, with at least ``tolerance``, ``gap`` and the name of the method's cost.
FrontierPoint = dict[str, Any]

_FRONTIER_POINTS = 11


class Cost(NamedTuple):
    """The measure of accuracy that a method gives up. ``sign`` is 1 if more of it costs more."""

    name: str
    title: str
    # As it opens a sentence.
    term: str
    sign: float


class Target(NamedTuple):
    """A setting that bounds a figure of the audit, and the hardest value that it can take."""

    setting: str
    figure: str
    asked: float
    strictest: float
    # Under 1 for a fit that follows its rows' noise, and so flatters the figure on them.
    share_of_risk: float = 1.0


class SummaryText(NamedTuple):
    """A summary as text. ``figures`` has each one's value before and after, by its title."""

    fitted: str
    before: str
    figures: dict[str, tuple[float, float]]
    remarks: Sequence[str] = ()


class Wording(NamedTuple):
    """The report's sentences about a model, as format strings. The audit fills them in."""

    # Given the ``source`` of the audited decisions.
    source: str = "The decisions come from {source}."
    # Given the shares that ``gain`` and ``lose``, and what that is ``against``.
    moves: str = ""
    # Given the ``baseline`` decision.
    gain_and_lose: str = ""
    # Given what the group-blind rule ``does``.
    alternative: str = ""


class Drawing(NamedTuple):
    """A line for each group, by the group's position."""

    title: str
    caption: str
    labels: tuple[str, str]
    lines: Mapping[int, Line]
    diagonal: bool = False


class Method(Protocol[Settings, Summary]):
    # The public Spark estimator, whose model has the same name and then "Model".
    stage: str
    # Follows the method's name in --help.
    purpose: str
    settings: type[Settings]
    # A dataclass of figures on the fitting rows.
    summary: type[Summary]
    rule: type[Rule]
    cost: Cost
    # Whether it has a tolerance to trade against that cost.
    has_frontier: bool = True

    def fit(self, groups: FitGroups, settings: Settings) -> tuple[Sequence[Rule], Rule, Summary]:
        """Each group's rule, the fallback and the summary. In a table, high scores are positive."""

    def fallback(self, everyone: GroupScores, settings: Settings) -> Rule:
        """The rule for a row whose group or segment the fit has not seen."""
        return UNCHANGED

    def frontier(
        self, groups: FitGroups, settings: Settings, tolerances: Sequence[float] | None
    ) -> Iterable[FrontierPoint]:
        """What a fit gives at each tolerance or, with none, from 0 to where it stops mattering."""
        return ()

    def for_sketch(self, settings: Settings, group_count: int) -> Settings:
        """The settings for the frontier that an audit draws on its own rows."""
        return settings

    def gap(self, settings: Settings) -> str:
        """The name of the audit's figure that the method closes."""

    def limits(self, settings: Settings) -> list[Target]:
        """What ``confidence`` must hold on unseen rows."""
        return [Target("tolerance", self.gap(settings), settings.allowed_gap, 0.0)]

    def accuracy(self, settings: Settings, auc: float, outcomes: Outcomes | None) -> float:
        """The measure that ``cost`` names, on labelled rows."""

    def summary_text(self, settings: Settings, summary: Summary) -> SummaryText: ...

    def notices(self, model: FittedModel, groups: FitGroups | None) -> Iterable[Notice]:
        """Warn of what the model's file shows. ``groups`` is None unless it was just fitted."""
        return ()

    def wording(self, settings: Settings, adverse: bool) -> Wording: ...

    def plot(
        self, rules: Mapping[int, Any], groups: Mapping[int, GroupScores], sign: float
    ) -> Drawing:
        """``rules`` has the rule of each of these groups that has its own."""


def tolerances_up_to(gap: float) -> list[float]:
    steps = np.linspace(0, min(gap, 1), _FRONTIER_POINTS)
    return sorted(set((np.ceil(steps * 1e4) / 1e4).tolist()))
