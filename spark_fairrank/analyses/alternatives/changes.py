"""Every rival's changes, as the figures, the checks and the gate read them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from spark_fairrank.analyses.alternatives.effects import Effects, effects_of
from spark_fairrank.analyses.alternatives.paired import Paired
from spark_fairrank.analyses.alternatives.settings import AlternativesSettings
from spark_fairrank.analyses.disparity.grouping import Grouping
from spark_fairrank.core.scores.table import UNLABELLED, Bools, Floats, Ints
from spark_fairrank.evidence.evidence import Evidence, Share
from spark_fairrank.evidence.missing import Missing
from spark_fairrank.figures import CHANGE_FIGURES
from spark_fairrank.figures.changes import RATIO_CHANGE, fall_is_harm
from spark_fairrank.figures.declaration import Figure
from spark_fairrank.figures.inputs import Needs
from spark_fairrank.figures.lazy import Figures
from spark_fairrank.figures.words import percent
from spark_fairrank.stats.extremes import Extremes
from spark_fairrank.stats.intervals import Estimate, Level
from spark_fairrank.stats.means import Ends, Means


@dataclass(frozen=True, eq=False)
class Round:
    """One score at one rate, or at its threshold."""

    score_col: str
    # None where the thresholds were given, or are taken as they are.
    rate: float | None
    threshold: float
    paired: Paired
    # The same round with the thresholds as they are, where ties make either select more.
    with_ties: "Round | None" = None
    _effects: dict[bool, Effects] = field(default_factory=dict, init=False)

    def measured(self, settings: AlternativesSettings) -> tuple[Means, Effects]:
        favoured, effects = effects_of(self.paired, settings)
        self._effects[bool(settings.adverse)] = effects
        return favoured, effects

    def effects(self, settings: AlternativesSettings) -> Effects:
        return self._effects.get(bool(settings.adverse)) or self.measured(settings)[1]

    def regrouped(self, targets: Sequence[int]) -> Self:
        with_ties = self.with_ties and self.with_ties.regrouped(targets)
        return replace(self, paired=self.paired.regrouped(targets), with_ties=with_ties)


class _Gated(NamedTuple):
    """One figure's values of some groups in each round, one round after another."""

    inputs: "Changes"
    name: str
    groups: Ints

    @property
    def values(self) -> Floats:
        return self._stacked(None)[0]

    def ends(self, z: float) -> Ends:
        low, high = self._stacked(z)
        return low, high

    def _stacked(self, z: float | None) -> Floats:
        inputs, found = self.inputs, []
        for effects in (own.effects(inputs.settings) for own in inputs.rivals):
            change, now = (
                np.array([own.values] if z is None else own.ends(z, inputs.lost))
                for own in (effects.changes[self.name], effects.ratios.now)
            )
            if self.name == RATIO_CHANGE.name:
                # A group that was ahead of the reference comes nearer to even as it falls to 1.
                # A pass needs proof that it was ahead, and a failure proof that it ends behind.
                seems_ahead = effects.ratios.before.values > 1
                ahead = np.array([inputs.clearly_ahead(effects), seems_ahead])[: len(change)]
                change = np.where(ahead, np.maximum(change, np.minimum(now - 1, 0)), change)
            found.append(change[:, self.groups])
        return np.hstack(found)


@dataclass(frozen=True, eq=False)
class Changes:
    settings: AlternativesSettings
    level: Level
    known: Bools
    rivals: Sequence[Round]
    # For the worst case: the largest share of a group that was left out.
    lost: float = 0.0

    @property
    def reference(self) -> int:
        return self.rivals[0].paired.reference

    @property
    def others(self) -> Ints:
        return np.flatnonzero(self.known & (np.arange(len(self.known)) != self.reference))

    def has(self, needs: Needs) -> bool:
        present = Needs.DECISIONS | Needs.REFERENCE
        return needs in (present | Needs.LABELS if self.settings.label_col else present)

    def at(self, level: Level) -> Self:
        return replace(self, level=level)

    def comparing(self, known: Bools) -> Self:
        return replace(self, known=known)

    def clearly_ahead(self, effects: Effects) -> Bools:
        """Mark the groups that are ahead of the reference group under the first score."""
        z = Level(self.settings.confidence).critical(len(self.known) - 1)
        return effects.ratios.before.ends(z)[0] > 1

    def changes(self, name: str) -> Extremes:
        figure, settings = CHANGE_FIGURES[name], self.settings
        groups = self.others if figure is RATIO_CHANGE else np.flatnonzero(self.known)
        groups = np.array([-1]) if figure.of_all_rows else groups
        sources = []
        for own in self.rivals:
            rate = f" with {percent(own.rate)} selected" if own.rate else ""
            ahead = self.clearly_ahead(own.effects(settings))[groups] & (figure is RATIO_CHANGE)
            remarks = (rate + ", counting only a fall below 1" * bool(each) for each in ahead)
            sources += [(own.score_col, remark) for remark in remarks]
        return Extremes(
            _Gated(self, name, groups),
            np.tile(groups, len(self.rivals)),
            fall_is_harm(figure, settings.adverse),
            (-figure.most, figure.most),
            sources,
        )


class ChangesEvidence(Evidence[Changes]):
    """The evidence of a search for alternatives."""

    @classmethod
    def of(
        cls, rivals: Sequence[Round], grouping: Grouping, settings: AlternativesSettings
    ) -> Self:
        screened, groups = grouping.screened, grouping.listed
        known = np.append(grouping.compared, False)[: len(groups)]
        inputs = Changes(settings, Level(settings.confidence), known, rivals)
        unlabelled = int(screened.usable_rows[screened.label_of == UNLABELLED].sum())
        missing = Missing.of(
            grouping.lost,
            groups,
            False,
            left_out=screened.left_out,
            unlabelled_rows=unlabelled if settings.label_col else 0,
        )
        figures = (own for own in CHANGE_FIGURES.values() if inputs.has(own.needs))
        return cls(inputs, Figures(inputs, figures), groups, missing)

    @property
    def has_probabilities(self) -> bool:
        return bool(self.inputs.settings.group_probability_cols)

    def at_worst(self, figure: Figure) -> Estimate | None:
        lost = self.missing.unknown_results(of_decisions=True).sum(axis=0)
        shares = (lost / [group.weight or np.inf for group in self.groups])[self.inputs.known]
        return figure.compute(replace(self.inputs, lost=shares.max())) if shares.any() else None

    def _regrouped(self, targets: Sequence[int], known: Bools) -> Changes:
        rivals = [own.regrouped(targets) for own in self.inputs.rivals]
        return replace(self.inputs, known=known, rivals=rivals)

    def clusters(self) -> None:
        """An interval takes Student's t by the clusters' buckets, and so needs no count of them."""

    def selected(self) -> Share:
        """Return the share of the score that is nearest to giving all rows one decision."""
        every = (own.paired for own in self.inputs.rivals)
        shares = (own.share_of(side) for own in every for side in (own.before, own.now))
        return Share(max(shares, key=lambda share: abs(share - 0.5)), self.rows)
