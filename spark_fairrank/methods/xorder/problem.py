"""What the xOrder solvers are asked, and how their answers are judged."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spark_fairrank.core.rules import UNCHANGED, ScoreMap
from spark_fairrank.core.scores.queries import QueryRows
from spark_fairrank.core.scores.ranking import Ranking, rank
from spark_fairrank.core.scores.table import Floats, GroupScores, running_total
from spark_fairrank.methods.xorder.settings import XOrderSettings

# No map reaches a gap of exactly 0, so a gap this near to the tolerance meets it.
GAP_SLACK = 0.0005
# The most AUC that a solver gives for a unit of gap when the tolerance is out of its reach.
MAX_PRICE = 4.0


@dataclass(frozen=True, eq=False)
class Candidate:
    """A map for each group, with the figures that the maps really give."""

    maps: tuple[ScoreMap, ...]
    ranking: Ranking
    gap: float

    @property
    def auc(self) -> float:
        return self.ranking.auc


@dataclass(frozen=True, eq=False)
class Problem:
    """``bounds`` is the range that scores must stay in: that of probabilities, or none."""

    groups: Sequence[GroupScores]
    reference: int
    settings: XOrderSettings
    bounds: tuple[float, float] | None
    # Where only the pairs inside queries count.
    queries: QueryRows | None = None

    @property
    def price(self) -> float:
        return MAX_PRICE if self.settings.lam is None else self.settings.lam

    def judge(self, maps: Sequence[ScoreMap]) -> Candidate:
        if self.queries:
            ranking = Ranking.in_queries(self.queries.mapped(maps), len(maps))
        else:
            ranking = rank([group.mapped(m) for group, m in zip(self.groups, maps, strict=True)])
        return Candidate(tuple(maps), ranking, ranking.gap(self.settings.metric))

    @cached_property
    def unchanged(self) -> Candidate:
        return self.judge([UNCHANGED] * len(self.groups))

    def meets(self, gap: float) -> bool:
        return self.settings.lam is not None or gap <= self.settings.allowed_gap + GAP_SLACK

    def standing(self, auc: float, gap: float, slack_price: float = 1.0) -> tuple[bool, float]:
        """Higher is better. ``slack_price`` keeps a solver from spending the slack for a trifle."""
        if self.settings.lam is not None:
            return True, auc - self.settings.lam * gap
        if self.meets(gap):
            return True, auc - slack_price * max(gap - self.settings.allowed_gap, 0)
        return False, -gap + 1e-6 * auc

    def best(self, candidates: Iterable[Candidate]) -> Candidate:
        return max(candidates, key=lambda candidate: self.standing(candidate.auc, candidate.gap))

    @cached_property
    def pair(self) -> "Pair":
        a, b = self.groups[self.reference], self.groups[1 - self.reference]
        return Pair(a, b, self.settings.metric)

    def judge_pair(self, other_map: ScoreMap) -> Candidate:
        return self.judge([UNCHANGED, other_map][:: 1 if self.reference == 0 else -1])

    def signed_gap(self, candidate: Candidate) -> float:
        """With two groups, how far the reference is ahead."""
        differences = candidate.ranking.differences(self.settings.metric)
        return float(differences[self.reference, 1 - self.reference])


class Pair:
    """Two groups: the reference a, and b. AUC and the gap are linear in two cross-group terms.

    These are X_ab = xAUC(a, b) and X_ba = xAUC(b, a); all else is fixed by each group's own order.
    """

    def __init__(self, a: GroupScores, b: GroupScores, metric: str) -> None:
        self.a, self.b, self.metric = a, b, metric
        positives = np.array([a.positives, b.positives]) / (a.positives + b.positives)
        negatives = np.array([a.negatives, b.negatives]) / (a.negatives + b.negatives)
        own_a, own_b = (
            g.positive
            / g.positives
            * (running_total(g.negative)[1:] - g.negative / 2)
            / g.negatives
            for g in (a, b)
        )
        self.auc_weights = positives * negatives[::-1]
        self.own_auc = float((positives * negatives) @ [own_a.sum(), own_b.sum()])
        self.gap_weights = np.ones(2) if metric == "xauc" else negatives[::-1]
        # What each cell of a, and of b, adds to its side of the gap in any interleaving.
        own_weights = np.zeros(2) if metric == "xauc" else negatives
        self.own_gap_terms = own_a * own_weights[0], own_b * own_weights[1]
        self.own_gap = float(self.own_gap_terms[0].sum() - self.own_gap_terms[1].sum())

    def auc(self, x_ab: Floats, x_ba: Floats) -> Floats:
        return self.own_auc + self.auc_weights[0] * x_ab + self.auc_weights[1] * x_ba

    def gap(self, x_ab: Floats, x_ba: Floats) -> Floats:
        return self.own_gap + self.gap_weights[0] * x_ab - self.gap_weights[1] * x_ba
