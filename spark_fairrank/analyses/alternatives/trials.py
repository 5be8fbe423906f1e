"""One score's figures at one rate or threshold, and the verdicts on it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from spark_fairrank.analyses.alternatives.changes import Round
from spark_fairrank.analyses.alternatives.effects import Effects
from spark_fairrank.analyses.alternatives.estimates import Change, Estimator
from spark_fairrank.analyses.alternatives.paired import Paired
from spark_fairrank.analyses.alternatives.settings import AlternativesSettings
from spark_fairrank.analyses.disparity.comparisons import Comparisons
from spark_fairrank.analyses.disparity.group_figures import Record, raw_figures
from spark_fairrank.analyses.disparity.grouping import Grouping
from spark_fairrank.core.scores.table import Floats, Ints
from spark_fairrank.figures import CHANGE_FIGURES
from spark_fairrank.figures.reference import REFERENCE_RATIO
from spark_fairrank.stats.intervals import FOUR_FIFTHS, Estimate, Level
from spark_fairrank.stats.means import estimates

# In a group of fewer rows, a gain that does not show may still be there.
FEW_ROWS = 30


@dataclass(frozen=True)
class Trial:
    """Changes are from the first score, at the same rate or at its own threshold."""

    score_col: str
    selection_rate: float
    threshold: float
    auc: Estimate
    loss: Estimate
    loss_change: Estimate
    reference_ratio: Estimate
    ratio_change: Estimate
    fairer: bool | None
    less_accurate: bool | None
    # The groups whose ratio falls beyond chance.
    falling_groups: list[str]
    # The weight that newly gets the favourable decision, and that no longer does.
    gained: float
    lost: float
    # The group that is worst off under the first score, which ``ratio_change`` is of.
    worst_group: str | None
    # The share of all rows that are selected here, and not by the first score.
    newly_selected: float
    groups: list[Record]
    # Where ties make its threshold, or the first score's, select more than the rate.
    at_threshold: "Trial | None"

    @property
    def changed_rows_lack_labels(self) -> bool:
        """Whether the loss is known, but cannot be compared with the first score's."""
        return self.loss.defined and not self.loss_change.defined

    def group(self, name: str) -> Record:
        return next(own for own in self.groups if own["name"] == name)


class _Start(NamedTuple):
    """The groups under the first score."""

    ratios: Floats
    worst: int | None
    # The number of groups that could be the worst off, but for chance.
    contenders: int


@dataclass(frozen=True, eq=False)
class Judge:
    grouping: Grouping
    settings: AlternativesSettings
    # Groups that are known by their probabilities stay in the grouping, though they are hidden.
    hidden: Collection[str] = ()

    def trials(
        self, rounds: Sequence[Sequence[Round]], aucs: Sequence[Estimate]
    ) -> Iterator[Trial]:
        """``rounds`` is by [score, rate]."""
        starts = [self._start(own.paired) for own in rounds[0]]
        for own, auc in zip(rounds, aucs, strict=True):
            yield from (self._trial(*each, auc) for each in zip(own, starts, strict=True))

    @property
    def _level(self) -> Level:
        return Level(self.settings.confidence)

    @property
    def _others(self) -> Ints:
        others = np.flatnonzero([name not in self.hidden for name in self.grouping.names])
        return others[others != self.grouping.reference]

    def _start(self, paired: Paired) -> _Start:
        favoured = 1 - paired.before if self.settings.adverse else paired.before
        means = Estimator(paired).ratios(favoured, favoured)[0]
        others = self._others[~np.isnan(means.ratios[self._others])]
        if not len(others):
            return _Start(means.ratios, None, 1)
        worst = int(others[np.argmin(means.ratios[others].round(12))])
        # With the worst as the reference, those that are clearly ahead of it drop out.
        against_it = Estimator(paired, worst).ratios(favoured, favoured)[0]
        against_it = replace(against_it, rival=None)
        ahead = against_it.difference_ends(self._level.critical(len(others)))[0][others] > 0
        return _Start(means.ratios, worst, int(np.count_nonzero(~ahead)))

    def _trial(self, own: Round, start: _Start, auc: Estimate) -> Trial:
        settings, paired, names = self.settings, own.paired, self.grouping.names
        favoured, effects = own.measured(settings)
        is_first = own.score_col == settings.score_cols[0]
        known = np.append(self.grouping.compared, False)[: len(favoured.means)]
        raw = favoured.opposite if settings.adverse else favoured
        inputs = Comparisons(settings, self._level, known, raw, None, None)

        def changed(name: str, comparisons: int = 1) -> list[Estimate]:
            change = effects.changes[name]
            most, ends = CHANGE_FIGURES[name].most, change.ends(self._level.critical(comparisons))
            fixed = is_first | (name == "ratio_change") & (np.arange(len(ends[0])) == raw.reference)
            low, high = np.where(fixed, 0, np.clip(ends, -most, most))
            return estimates(change.values, (low, high))

        ratio_change, fairer = Estimate(), None
        if start.worst is not None:
            ratio_change = changed("ratio_change", start.contenders)[start.worst]
            tried = (len(settings.score_cols) - 1) * settings.rounds
            rise = changed("ratio_change", start.contenders * tried)[start.worst]
            widens = effects.ratios.pulling_away(self._others, self._level.critical()) is not None
            fairer = False if is_first or widens else self._is_fairer(start, rise, favoured.ratios)
        together = changed("ratio_change", len(self._others))
        changes = {name: changed(name) for name in effects.changes}
        [loss_change] = changes.pop("loss_change", [Estimate()])
        tied = own.with_ties
        return Trial(
            own.score_col,
            own.rate or paired.share_of(paired.now),
            settings.sign * own.threshold + 0.0,
            auc,
            self._loss(effects.loss),
            loss_change,
            REFERENCE_RATIO.compute(inputs),
            ratio_change,
            fairer,
            loss_change.low > 0 if loss_change.defined else None,
            [names[group] for group in self._others if together[group].high < 0],
            float(effects.gained.sum()),
            float(effects.lost.sum()),
            None if start.worst is None else names[start.worst],
            paired.share_of(np.maximum(paired.now - paired.before, 0)),
            self._records(inputs, effects, changes),
            self._trial(tied, self._start(tied.paired), auc) if tied else None,
        )

    def _loss(self, loss: Change | None) -> Estimate:
        if loss is None:
            return Estimate()
        low, high = loss.ends(self._level.critical())
        return estimates(loss.values, (np.maximum(low, 0), high))[0]

    def _is_fairer(self, first: _Start, rise: Estimate, ratios: Floats) -> bool | None:
        assert first.worst is not None
        if not rise.low > 0:
            is_clear = rise.defined and self.grouping.groups[first.worst].rows >= FEW_ROWS
            return False if is_clear or rise.high < 0 else None
        start = first.ratios[first.worst]
        # A gain that overshoots leaves the reference group as the one that is worse off.
        overshoots = ratios[first.worst] * min(start, FOUR_FIFTHS) > 1
        return bool(np.nanmin(ratios[self._others]) >= start and not overshoots)

    def _records(
        self, inputs: Comparisons, effects: Effects, changes: dict[str, list[Estimate]]
    ) -> list[Record]:
        def figures(own: Comparisons) -> list[Record]:
            found = raw_figures(own)
            both = zip(found["mean"], found["reference_ratio"], strict=True)
            return [{"selection_rate": rate, "reference_ratio": ratio} for rate, ratio in both]

        own, others = figures(inputs), {n: figures(e) for n, e in inputs.by_estimator().items()}
        columns = changes | {"gained": effects.gained.tolist(), "lost": effects.lost.tolist()}
        return [
            {"name": name, **own[i], **{n: column[i] for n, column in (columns | others).items()}}
            for i, name in enumerate(self.grouping.names)
            if name not in self.hidden
        ]
