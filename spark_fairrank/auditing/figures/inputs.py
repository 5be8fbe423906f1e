"""What figures are computed from: scores, decisions and a model's effects. Each part is lazy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Flag, auto
from functools import cached_property, reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from spark_fairrank.auditing.statistics import intervals
from spark_fairrank.auditing.statistics.distances import Distances
from spark_fairrank.auditing.statistics.drift import Drift
from spark_fairrank.auditing.statistics.in_queries import Exposure, ranking_in_queries
from spark_fairrank.auditing.statistics.intervals import (
    Differences,
    Estimate,
    Level,
    Normals,
    Rates,
    Ratios,
)
from spark_fairrank.auditing.statistics.paired import Paired
from spark_fairrank.auditing.statistics.ranking import RankingNormals, ranking_normals
from spark_fairrank.auditing.statistics.selection import Selection
from spark_fairrank.core.rules import Rule
from spark_fairrank.core.scores.queries import QueryCounts
from spark_fairrank.core.scores.rates import RATES
from spark_fairrank.core.scores.table import AMONG, Bools, Floats, GroupScores, running_total
from spark_fairrank.core.settings import AuditSettings


class Needs(Flag):
    """What a figure needs in order to be computed."""

    SCORES = auto()
    LABELS = auto()
    DECISIONS = auto()
    MODEL = auto()
    COIN = auto()
    SOME_UNLABELLED = auto()
    QUERIES = auto()
    REFERENCE = auto()
    # A column of earlier decisions, beside those of a model.
    EARLIER = auto()


@dataclass(frozen=True, eq=False)
class Scores:
    """Each group's scores. Gaps and ratios compare only the groups that ``known`` marks."""

    groups: Sequence[GroupScores]
    known: Bools
    # Where rows compete only inside their queries.
    queries: QueryCounts | None = None
    # Where each group is several tables joined: those tables.
    parts: Sequence[Sequence[GroupScores]] = ()

    @cached_property
    def ranking(self) -> RankingNormals:
        if self.queries:
            return ranking_in_queries(self.queries, self.known, self._cluster_counts)
        return ranking_normals(self.groups, self.known, self.parts)

    def distances(self, among: str) -> Distances:
        if among not in self._distances:
            labels, known = AMONG[among], np.flatnonzero(self.known).tolist()
            groups = [self.groups[i].part(labels) for i in known]
            bins = [[p.part(labels) for p in self.parts[i]] for i in known if self.parts]
            rows = np.full(len(known), np.inf)
            if self.clusters:
                rate = next(name for name, own in RATES.items() if list(own) == labels)
                rows = self.above_median.rate(rate).rows[known]
            self._distances[among] = Distances.of(groups, bins or [[g] for g in groups], rows)
        return self._distances[among]

    @cached_property
    def _distances(self) -> dict[str, Distances]:
        return {}

    @property
    def query_counts(self) -> QueryCounts:
        assert self.queries, "only a figure that needs queries may ask"
        return self.queries

    @cached_property
    def exposure(self) -> Exposure:
        return Exposure(self.query_counts, self._cluster_counts)

    @property
    def _cluster_counts(self) -> Floats:
        assert self.clusters
        return self.clusters["selection_rate"]

    @cached_property
    def first_k(self) -> Selection:
        return Selection(self.query_counts.selected, self.clusters)

    @cached_property
    def pooled(self) -> tuple[Floats, Floats]:
        """All groups' scores in order, and the share of the weight before each."""
        scores = np.concatenate([group.middle for group in self.groups])
        order = np.argsort(scores, kind="stable")
        before = running_total(np.concatenate([group.weight for group in self.groups])[order])
        return scores[order], before / before[-1]

    @cached_property
    def deciles(self) -> Floats:
        scores, before = self.pooled
        return scores[np.searchsorted(before[1:-1], np.arange(1, 10) / 10 - 1e-12)]

    @cached_property
    def everyone(self) -> Selection:
        return self.select([np.ones(len(group)) for group in self.groups])

    @cached_property
    def above_median(self) -> Selection:
        return self.above(self.deciles[4])

    @cached_property
    def clusters(self) -> dict[str, Floats] | None:
        members = [group.members for group in self.groups if group.members]
        counts = {n: np.array([m.clusters(labels) for m in members]) for n, labels in RATES.items()}
        return counts if members else None

    def above(self, score: float) -> Selection:
        return self.select([group.middle > score for group in self.groups])

    def select(self, chances: Sequence[Floats | Bools]) -> Selection:
        sums = map(Selection.sum_over, self.groups, [np.asarray(d, dtype=float) for d in chances])
        return Selection(np.stack(list(sums), axis=2), self.clusters)


class Adjustment(NamedTuple):
    """The shares of each group that gain and lose by a model, and the drift since its fit."""

    gains: Floats
    losses: Floats
    drift: Drift
    paired: Paired | None


@dataclass(frozen=True, eq=False)
class FigureInputs:
    """One set of scores and decisions, with the settings and confidence level to measure by."""

    settings: AuditSettings
    level: Level
    scores: Scores
    # Decisions that a column holds, or that a place in the first k makes.
    counted: Selection | None = None
    # For each cell, the chance of selection that a model's rule gives.
    chances: Sequence[Floats] | None = None
    adjusted: Adjustment | None = None
    # The position of referenceGroup, if it has rows here.
    reference: int | None = None

    def has(self, needs: Needs) -> bool:
        return needs in self._present

    @cached_property
    def _present(self) -> Needs:
        present = {
            Needs.SCORES: self.settings.score_col,
            Needs.LABELS: self.settings.label_col,
            Needs.DECISIONS: self.counted or self.cell_decisions,
            Needs.MODEL: self.adjusted,
            Needs.SOME_UNLABELLED: any(group.unlabelled for group in self.groups),
            Needs.QUERIES: self.scores.queries,
            Needs.COIN: self.chances,
            Needs.REFERENCE: self.settings.reference_group,
            Needs.EARLIER: self.adjusted and self.adjusted.paired,
        }
        return reduce(or_, (need for need, there in present.items() if there), Needs(0))

    def under(self, rules: Sequence[Rule], counts: QueryCounts | None = None) -> "FigureInputs":
        """Return the same rows after each group's rule. In ``rules``, high scores are positive.

        With queries, ``counts`` must be those of the scores that the rules give.
        """
        effects = [rule.effect(group) for rule, group in zip(rules, self.groups, strict=True)]
        result, moved = self, [effect.scores for effect in effects]
        if moved != list(self.groups):
            scores = Scores(moved, self.scores.known, counts)
            counted = scores.first_k if self.settings.top_k else self.counted
            result = replace(result, scores=scores, counted=counted)
        if chances := [effect.chances for effect in effects if effect.chances is not None]:
            result = replace(result, chances=chances)
        return result

    @property
    def groups(self) -> Sequence[GroupScores]:
        return self.scores.groups

    @property
    def adjustment(self) -> Adjustment:
        assert self.adjusted, "only a figure that needs a model may ask"
        return self.adjusted

    @property
    def paired(self) -> Paired:
        assert self.adjustment.paired, "only a figure that needs earlier decisions may ask"
        return self.adjustment.paired

    @cached_property
    def cell_decisions(self) -> Sequence[Floats]:
        """Each cell's chance of selection, where a model or a threshold makes the decisions."""
        cuts = self.settings.sign * np.array(self.settings.thresholds)
        if self.chances is not None or not len(cuts):
            return self.chances or ()
        return [
            np.where((g.middle >= cuts[0]) | (g.middle == cuts[-1]), 1.0, 0.0) for g in self.groups
        ]

    @cached_property
    def selection(self) -> Selection:
        if self.counted and self.chances is None:
            return self.counted
        return self.scores.select(self.cell_decisions)

    @cached_property
    def tossed(self) -> Selection:
        return self.scores.select([(d > 0) & (d < 1) for d in self.cell_decisions])

    def each(self, values: Normals | Rates) -> list[Estimate]:
        return intervals.each(values, self.level)

    def largest(self, differences: Normals | Differences) -> Estimate:
        return intervals.largest_gap(differences, self.level)

    def rate_gap(self, *names: str) -> Estimate:
        known = self.scores.known
        return self.largest(Differences(tuple(self.selection.rate(n)[known] for n in names)))

    def ratios(self, selection: Selection) -> Ratios:
        """Compare the groups' shares of the favourable result."""
        shares = (selection.opposite if self.settings.adverse else selection).rate()
        compared, lowest = intervals.ratios_of(shares[self.scores.known], self.level)
        remaining = iter(compared)
        return Ratios([next(remaining) if k else Estimate() for k in self.scores.known], lowest)
