"""The rates, gaps and loss of a decision, for fits and audits alike."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from spark_fairrank.core.scores.table import LABELLED, LABELS, NEGATIVE, POSITIVE, Floats, Ints

# A cell of the confusion matrix is a label, and whether its rows are selected.
Cell = tuple[int, bool]
TP, FP, FN, TN = (POSITIVE, True), (NEGATIVE, True), (POSITIVE, False), (NEGATIVE, False)
_ALL = tuple((label, selected) for label in LABELS for selected in (True, False))


class Rate(NamedTuple):
    """The share that the ``counted`` cells are of the cells ``among`` which they lie."""

    counted: tuple[Cell, ...]
    among: tuple[Cell, ...]

    @property
    def labels(self) -> list[int]:
        return sorted({label for label, _ in self.among})

    @property
    def side(self) -> bool | None:
        """Whether it is among the selected or among the rest, if it is among only one."""
        sides = {selected for _, selected in self.among}
        return sides.pop() if len(sides) == 1 else None


CONFUSION_RATES = {
    "selection_rate": Rate(_ALL[::2], _ALL),
    "tpr": Rate((TP,), (TP, FN)),
    "fpr": Rate((FP,), (FP, TN)),
    "fnr": Rate((FN,), (TP, FN)),
    "precision": Rate((TP,), (TP, FP)),
    "npv": Rate((TN,), (TN, FN)),
    "error_rate": Rate((FP, FN), (TP, FP, FN, TN)),
}
# Those that a fit can hold. Each is the share selected of the rows with these labels.
RATES = {name: CONFUSION_RATES[name].labels for name in ("tpr", "fpr", "selection_rate")}


class Outcomes(NamedTuple):
    """The weight selected, and in all, by [label, column]. A column is a group or a ROC point.

    The points of one curve share one column of totals.
    """

    selected: Floats
    totals: Floats

    @classmethod
    def joined(cls, parts: Sequence["Outcomes"]) -> "Outcomes":
        totals = [np.broadcast_to(part.totals, part.selected.shape) for part in parts]
        return cls(np.hstack([part.selected for part in parts]), np.hstack(totals))

    def at(self, points: Ints | list[int]) -> "Outcomes":
        """Some points of a curve."""
        return Outcomes(self.selected.take(points, axis=1), self.totals)

    @property
    def size(self) -> int:
        return self.selected.shape[1]

    @property
    def all_selected(self) -> Floats:
        return self.selected.sum(axis=0)

    def rate(self, name: str) -> Floats:
        selected, total = (reduce(np.add, (part[i] for i in RATES[name])) for part in self)
        return selected / total

    def gap(self, rates: Iterable[str]) -> float:
        """The widest spread across the columns in any of these rates."""
        return max((float(np.ptp(self.rate(name))) for name in rates), default=0.0)

    def losses(self, false_positive_cost: float, false_negative_cost: float) -> Floats:
        missed = self.totals[POSITIVE] - self.selected[POSITIVE]
        return false_positive_cost * self.selected[NEGATIVE] + false_negative_cost * missed

    def loss_per_row(self, false_positive_cost: float, false_negative_cost: float) -> float:
        """Rows without a label add no loss, and do not count as rows."""
        total = self.totals[LABELLED].sum(axis=0).sum() or np.nan
        return float(self.losses(false_positive_cost, false_negative_cost).sum() / total)
