"""The evidence of scores and decisions: in one set of rows, or in segments together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rules import Rule
from spark_fairrank.core.scores.table import LABELS, Bools, Floats, ScoreTable
from spark_fairrank.core.settings import AuditSettings
from spark_fairrank.evidence.evidence import Evidence, Share
from spark_fairrank.evidence.groups import Group
from spark_fairrank.evidence.joining import regrouped
from spark_fairrank.evidence.missing import CHOSEN, NOT_CHOSEN, UNDECIDED, Missing
from spark_fairrank.evidence.together import Together
from spark_fairrank.figures import FIGURES
from spark_fairrank.figures.declaration import Decision, Figure
from spark_fairrank.figures.inputs import FigureInputs, Needs
from spark_fairrank.figures.lazy import Figures
from spark_fairrank.figures.scores import ABOVE_MEDIAN_RATIO
from spark_fairrank.stats.drift import draws_of
from spark_fairrank.stats.intervals import Estimate, even_clusters
from spark_fairrank.stats.selection import WW, Selection, W

# With fewer of a group's rows in queries of several groups, those cannot be judged alone.
_FEW_CONTESTED_ROWS = 100
# In a smaller group, a repeated id or two says nothing of the rest.
_FEW_ROWS_FOR_IDS = 30


class Repeats(NamedTuple):
    """The rows that share a row's id, itself included: on average, in the group that has most."""

    overall: float
    in_segments: float

    @classmethod
    def of(cls, counts: Floats, fraction: float = 1.0) -> "Repeats":
        """``counts`` is of that fraction of the rows, drawn at random. It has, for each group, its
        rows, its pairs of rows with one id, and those pairs that also share a segment."""
        rows, *pairs = counts[counts[:, 0] >= _FEW_ROWS_FOR_IDS].T
        # In a sample, a pair or two may be chance.
        surely = np.array(pairs) - 2 * np.sqrt(np.array(pairs) * (1 - fraction))
        return cls(*(1 + (2 * surely / rows / fraction).max(axis=1, initial=0)).tolist())


class Applied(NamedTuple):
    """The model that the rows went through. In a segment that it has not seen there is none."""

    model: FittedModel | None
    stand_in: Rule | None
    settings: AuditSettings
    before: FigureInputs
    # The rows have the model's group columns, and are audited by others.
    regrouped: bool
    # Whether its pooled groups are one group here.
    levelled: bool
    # Whether these are all the audited rows that the model applies to, and not one part of them.
    is_whole: bool
    repeats: Repeats | None


@dataclass(frozen=True, eq=False)
class Scored(Evidence[FigureInputs | Together]):
    # Only for rows as they were read: their scores before any model, and that model.
    table: ScoreTable | None = None
    applied: Applied | None = None

    @classmethod
    def of(cls, inputs: FigureInputs | Together, groups: Sequence[Group], missing: Missing) -> Self:
        return cls(inputs, Figures(inputs, FIGURES.values()), groups, missing)

    @property
    def plain(self) -> FigureInputs:
        assert isinstance(self.inputs, FigureInputs), "segments together have no one set of scores"
        return self.inputs

    @property
    def together(self) -> Together:
        assert isinstance(self.inputs, Together)
        return self.inputs

    @property
    def decision(self) -> Decision:
        inputs = self.inputs.cells.parts[0] if isinstance(self.inputs, Together) else self.inputs
        return Decision() if inputs.decided_by_model else super().decision

    def clusters(self) -> tuple[Floats, Floats] | None:
        return cluster_sizes(self.inputs.everyone) if self.settings.clustered else None

    @property
    def unknown_share(self) -> float:
        weights = self.inputs.everyone.sums[W].sum(axis=(0, 2))
        return float(weights[self.unknown].sum() / weights.sum())

    def selected(self) -> Share | None:
        if not self.inputs.has(Needs.DECISIONS):
            return None
        selection = self.inputs.selection
        weight, squares = selection.sums[[W, WW]].sum(axis=(1, 2, 3))
        return Share(float(selection.outcomes.all_selected.sum() / weight), weight**2 / squares)

    def _cells(self) -> tuple[Floats, Floats]:
        inputs, cells = self.plain, np.zeros((len(self.groups), len(LABELS), 3))
        if inputs.counted and self.settings.decision_col:
            cells[..., CHOSEN] = inputs.counted.outcomes.selected.T
            cells[..., NOT_CHOSEN] = inputs.counted.opposite.outcomes.selected.T
        else:
            cells[..., UNDECIDED] = inputs.everyone.outcomes.totals.T
        return cells, np.array(list(map(draws_of, inputs.all_rows.groups)))

    def unsettled_by_rows(self, figure: Figure, allows: Callable[[float], bool]) -> str:
        parts = self.inputs.cells.parts if isinstance(self.inputs, Together) else [self.inputs]
        text = super().unsettled_by_rows(figure, allows)
        if all(table.exact for part in parts for own in part.scores.tables for table in own):
            return text
        return f"{text.removesuffix('.')}, given the error from binning."

    def at_worst(self, figure: Figure) -> Estimate | None:
        if figure.miscounts:
            lost = self.missing.weights.sum(axis=0)
            return figure.miscounts(self.inputs).at_worst(self.inputs.level, lost)
        if not (
            figure.is_worst_of_groups and (figure.of_decisions or figure is ABOVE_MEDIAN_RATIO)
        ):
            return None
        lost = self.missing.unknown_results(
            figure.of_decisions and self.inputs.has(Needs.DECISIONS)
        )
        if not (lost.any() or self.settings.weighted):
            return None
        return figure.compute(replace(self.inputs, lost=lost))

    def contested_shares(self, figure: Figure) -> Floats | None:
        """For a gap or ratio of places: the share of each group whose query holds another."""
        if not (figure.of_places(self.settings) and figure.contrasts):
            return None
        counts = self.inputs.query_counts
        return counts.contested / np.where(counts.rows, counts.weight, 1) if counts else None

    def among_rivals(self, figure: Figure) -> Self | None:
        shares, counts = self.contested_shares(figure), self.inputs.query_counts
        if shares is None or not counts or (shares > 0.999).all():
            return None
        known = self.inputs.known & (shares * counts.rows >= _FEW_CONTESTED_ROWS)
        return self._with(self.inputs.among_rivals()).comparing(known)

    def only(self, segments: Sequence[int]) -> Self:
        """Return the evidence of some of the segments that this one has together."""
        return self._with(self.together.only(segments))

    def segment(self, index: int) -> Self:
        """Return that of one of those segments. Its groups keep their sizes in all of them."""
        positions = self.together.cells.positions[index]
        missing = replace(self.missing, weights=self.missing.weights[..., positions])
        return self.of(self.together.segment(index), [self.groups[i] for i in positions], missing)

    def _regrouped(self, targets: Sequence[int], known: Bools) -> FigureInputs | Together:
        if isinstance(self.inputs, Together):
            return self.inputs.regrouped(targets, known)
        return regrouped(self.inputs, targets, known)


def cluster_sizes(everyone: Selection) -> tuple[Floats, Floats] | None:
    if not everyone.clusters:
        return None
    even = even_clusters(everyone.sums[W].sum(axis=0))
    return np.round(everyone.clusters["selection_rate"]), even
