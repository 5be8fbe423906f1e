"""A disparity's groups against the reference group, as its figures and its gate read them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from spark_fairrank.auditing.analysis.doubts import about_cluster_counts
from spark_fairrank.auditing.analysis.views import WITHOUT_SCORE, GroupView
from spark_fairrank.auditing.figures.declaration import Figure
from spark_fairrank.auditing.figures.inputs import Needs
from spark_fairrank.auditing.statistics.contrasts import Gaps, Ratios
from spark_fairrank.auditing.statistics.intervals import Estimate, Level
from spark_fairrank.core.notices import Notice
from spark_fairrank.core.scores.table import Bools, Floats, Ints
from spark_fairrank.disparities.means import Ends, Means, joined_draws
from spark_fairrank.disparities.settings import GroupSettings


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
    raw: Means
    # Each group's difference after the controls. The reference group's is 0.
    adjusted: Means | None
    clusters: Clusters | None

    @property
    def reference(self) -> int:
        return self.raw.reference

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
        return {name: replace(self, raw=means) for name, means in alone.items()}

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
        return {"first": first, "second": second, "sides": sides, "kind": np.zeros_like(first)}


class MeansView(GroupView[Comparisons]):
    """The view of a disparity."""

    def at_worst(self, figure: Figure) -> Estimate | None:
        """A number that was left out could be anything, so only a decision has a worst case."""
        inputs, lost = self.inputs, self.losses.weights.sum(axis=1)
        # Under a threshold, a row with no score had no decision.
        if not self.losses.decided_anyway:
            lost[WITHOUT_SCORE] = 0
        if not (inputs.settings.of_decisions and lost.any()):
            return None
        missing = lost.sum(axis=0) / (lost.sum(axis=0) + [group.weight for group in self.groups])
        rates, sides = np.clip(inputs.raw.means, 0, 1), np.arange(len(missing)) == inputs.reference
        found = []
        # The reference group's lost rows were all selected and no other's, or the reverse.
        for selected in (sides, ~sides):
            by = missing * (selected - rates)
            adjusted = inputs.adjusted and inputs.adjusted.shifted(by)
            found.append(
                figure.compute(replace(inputs, raw=inputs.raw.shifted(by), adjusted=adjusted))
            )
        low, high = np.min([own.low for own in found]), np.max([own.high for own in found])
        return Estimate(self.figures[figure.name].value, float(low), float(high))

    def joining(self, small: Bools) -> Self:
        if small.sum() == 1:
            return self
        (targets, groups, losses), inputs = self._joined(small), self.inputs
        weights = np.array([group.weight for group in self.groups])
        clusters, apart = inputs.clusters, inputs.clusters.apart if inputs.clusters else 1.0
        if clusters:
            counts, even = (joined_draws(own, targets, weights, apart) for own in clusters[:2])
            clusters = Clusters(counts, even, apart)
        inputs = replace(
            inputs,
            known=np.append(inputs.known[~small], True),
            raw=inputs.raw.joined(targets, weights, apart),
            adjusted=inputs.adjusted and inputs.adjusted.joined(targets, weights, apart),
            clusters=clusters,
        )
        return type(self)(inputs, self.figures.of(inputs), groups, losses)

    def cluster_doubts(self) -> Iterator[Notice]:
        if clusters := self.inputs.clusters:
            yield from about_cluster_counts(
                clusters.counts, clusters.even, self.inputs.known, self.names
            )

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
