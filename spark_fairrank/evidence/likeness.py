"""How much of each group has like rows in the reference group."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spark_fairrank.core.scores.table import Floats, sums_by


class Likeness(NamedTuple):
    """Each is by group."""

    weights: Floats
    # The weight and the number of the rows that have like rows.
    like_weights: Floats
    rows: Floats
    # The number of equal reference rows that those like rows are worth.
    reference_rows: Floats
    # With an outcome in logarithms: the weighted sum of those rows' amounts.
    amounts: Floats
    # The controls, in quotes, that most often leave a row of the group no like rows.
    causes: Sequence[str]

    @classmethod
    def none(cls, weights: Floats, causes: Sequence[str]) -> "Likeness":
        nothing = np.zeros(len(weights))
        return cls(weights, nothing, nothing, nothing, nothing, causes)

    @property
    def shares(self) -> Floats:
        with np.errstate(invalid="ignore"):
            return np.minimum((self.like_weights / self.weights).round(12), 1)

    @property
    def unlike_shares(self) -> Floats:
        """The share that has no like rows, with 0 for an empty group."""
        return np.nan_to_num(1 - self.shares)

    def joined(self, targets: Sequence[int]) -> "Likeness":
        weights, like, rows, reference_rows, amounts = (sums_by(targets, o) for o in self[:5])
        worst = np.argsort(self.weights - self.like_weights, kind="stable")
        causes = {targets[group]: self.causes[group] for group in worst}
        return Likeness(
            weights, like, rows, reference_rows, amounts, [causes[i] for i in range(len(rows))]
        )
