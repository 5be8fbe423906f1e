"""A disparity's groups against the reference group, as its figures and its gate read them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from spark_fairrank.analyses.disparity.least_squares import reciprocals
from spark_fairrank.analyses.disparity.settings import GroupSettings
from spark_fairrank.core.scores.table import Bools, Floats, Ints
from spark_fairrank.evidence.evidence import Evidence, Share
from spark_fairrank.evidence.joining import regrouped
from spark_fairrank.evidence.likeness import Likeness
from spark_fairrank.evidence.scored import cluster_sizes
from spark_fairrank.figures.declaration import Figure
from spark_fairrank.figures.inputs import FigureInputs, Needs
from spark_fairrank.figures.means import ADJUSTED_GAP
from spark_fairrank.stats.contrasts import Gaps, Ratios
from spark_fairrank.stats.intervals import Estimate, Level
from spark_fairrank.stats.means import Ends, Means, joined_draws


class _Against(NamedTuple):
    """Some groups' differences from the reference group, and their ratios to it."""

    means: Means
    groups: Ints

    @property
    def values(self) -> Floats:
        return self.means.differences[self.groups]

    @property
    def sides(self) -> tuple[Floats, Floats]:
        return self.means.ratios[self.groups], np.ones(len(self.groups))

    def ends(self, z: float) -> Ends:
        low, high = self.means.difference_ends(z)
        return low[self.groups], high[self.groups]

    def ratio_ends(self, z: float) -> Ends:
        low, high = self.means.ratio_ends(z)
        return low[self.groups], high[self.groups]


class Clusters(NamedTuple):
    """Each group's clusters, and the number of equal ones that they are worth."""

    counts: Floats
    even: Floats
    # 1 where each cluster holds one group, and less the more they are shared.
    apart: float


@dataclass(frozen=True, eq=False)
class Comparisons:
    settings: GroupSettings
    level: Level
    known: Bools
    means: Means
    # Each group's difference after the controls. The reference group's is 0.
    adjusted: Means | None
    clusters: Clusters | None
    # For a decision of known groups: the rows as an audit counts them, so that the two agree.
    shares: FigureInputs | None = None
    likeness: Likeness | None = None
    is_log: bool = False

    @cached_property
    def raw(self) -> Means:
        """The means before any controls."""
        if not self.shares:
            return self.means
        shares = self.shares.at(self.level._replace(clustered=self.settings.clustered))
        rates = shares.rates(shares.selection)
        return replace(self.means, means=rates.values, rates=rates)

    @property
    def reference(self) -> int:
        return self.means.reference

    @property
    def favoured(self) -> Means:
        """The shares with the favourable decision."""
        return self.raw.opposite if self.settings.adverse else self.raw

    def has(self, needs: Needs) -> bool:
        return needs in (
            Needs.REFERENCE | Needs.DECISIONS if self.settings.of_decisions else Needs.REFERENCE
        )

    def at(self, level: Level) -> Self:
        return replace(self, level=level)

    def comparing(self, known: Bools) -> Self:
        return replace(self, known=known)

    def by_estimator(self) -> dict[str, Self]:
        """Return each of the two estimators for group probabilities alone, if there are two."""
        if not (weighted := self.raw.rival):
            return {}
        alone = {"regression": replace(self.raw, rival=None), "weighted": weighted}
        return {name: replace(self, means=means) for name, means in alone.items()}

    def mean_gaps(self, adjusted: bool) -> Gaps:
        means = self.adjusted if adjusted and self.adjusted else self.raw
        others = self._others
        shown = self.raw.values[self.reference] + means.differences
        return Gaps(**self._pairs(shown), differences=_Against(means, others), bound=np.inf)

    def ratios(self, of_decisions: bool, to_reference: bool) -> Ratios:
        shares, pairs = _Against(self.favoured, self._others), self._pairs(self.raw.values)
        return Ratios(
            **pairs, shares=shares, to_reference=True, adverse=bool(self.settings.adverse)
        )

    @property
    def _others(self) -> Ints:
        return np.flatnonzero(self.known & (np.arange(len(self.known)) != self.reference))

    def _pairs(self, shown: Floats) -> dict[str, Any]:
        first = self._others
        second = np.full_like(first, self.reference)
        sides = shown[first], shown[second]
        kind = np.full_like(first, self.is_log)
        return {"first": first, "second": second, "sides": sides, "kind": kind}


class MeansEvidence(Evidence[Comparisons]):
    """The evidence of a disparity."""

    @property
    def has_probabilities(self) -> bool:
        return self.inputs.means.rival is not None

    def at_worst(self, figure: Figure) -> Estimate | None:
        """A number that was left out could be anything, so only a decision has a worst case."""
        inputs, lost = self.inputs, self.missing.unknown_results(of_decisions=True)
        weights = np.array([group.weight for group in self.groups])
        if inputs.shares and figure is not ADJUSTED_GAP and (lost.any() or self.settings.weighted):
            unit = inputs.shares.everyone.outcomes.totals.sum() / weights.sum()
            return figure.compute(replace(inputs, shares=replace(inputs.shares, lost=lost * unit)))
        if not (inputs.settings.of_decisions and lost.any()):
            return None
        missing = lost.sum(axis=0) * reciprocals(lost.sum(axis=0) + weights)
        rates, sides = np.clip(inputs.raw.means, 0, 1), np.arange(len(missing)) == inputs.reference
        found = []
        # The reference group's lost rows were all selected and no other's, or the reverse.
        for selected in (sides, ~sides):
            by = missing * (selected - rates)
            means = inputs.means.shifted(by)
            adjusted = inputs.adjusted and inputs.adjusted.shifted(by)
            found.append(figure.compute(replace(inputs, means=means, adjusted=adjusted)))
        low, high = np.min([own.low for own in found]), np.max([own.high for own in found])
        return Estimate(self.figures[figure.name].value, float(low), float(high))

    def _regrouped(self, targets: Sequence[int], known: Bools) -> Comparisons:
        inputs, weights = self.inputs, np.array([group.weight for group in self.groups])
        clusters, apart = inputs.clusters, inputs.clusters.apart if inputs.clusters else 1.0
        if clusters:
            counts, even = (joined_draws(own, targets, weights, apart) for own in clusters[:2])
            clusters = Clusters(counts, even, apart)
        like = inputs.likeness.like_weights if inputs.likeness else weights
        return replace(
            inputs,
            known=known,
            means=inputs.means.joined(targets, weights, apart),
            adjusted=inputs.adjusted and inputs.adjusted.joined(targets, like, apart),
            likeness=inputs.likeness and inputs.likeness.joined(targets),
            clusters=clusters,
            shares=inputs.shares and regrouped(inputs.shares, targets, known),
        )

    def clusters(self) -> tuple[Floats, Floats] | None:
        if self.inputs.shares:
            return cluster_sizes(self.inputs.shares.everyone)
        return self.inputs.clusters and self.inputs.clusters[:2]

    def likeness(self) -> Likeness | None:
        return self.inputs.likeness

    def selected(self) -> Share | None:
        if not self.inputs.settings.of_decisions:
            return None
        rates, weights = self.inputs.raw.rival or self.inputs.raw, [g.weight for g in self.groups]
        return Share(float(np.average(rates.means, weights=weights)), self.rows)

    def unsettled_by_rows(self, figure: Figure, allows: Callable[[float], bool]) -> str:
        both = [figure.compute(own) for own in self.inputs.by_estimator().values()]
        if len({allows(own.value) for own in both}) < 2:
            return super().unsettled_by_rows(figure, allows)
        regression, weighted = (figure.spell(own.value) for own in both)
        text = (
            "The two estimators for group probabilities lie on either side of the limit: "
            f"{regression} by regression, and {weighted} by weighting."
        )
        if any(allows(own.low) != allows(own.high) for own in both):
            return f"{text} More rows may move one across, but need not bring them together."
        return (
            f"{text} More rows will not bring them together. Sharper probabilities, or known "
            "groups, would."
        )
