"""What a small group's rows may fail to show of the spread of its numbers."""

from typing import NamedTuple

import numpy as np

from spark_fairrank.core.scores.table import Floats

# A variance could be the pooled one up to so many standard errors under it, and not past so many.
_COULD_BE, _CANNOT_BE = 3.0, 4.5


class Tails(NamedTuple):
    """The rows on both sides of each difference: a group's, and the reference rows that it meets.

    Thirty rows often miss a fee that one row in twenty pays. Their mean is then too low and their
    variance far too low. So a side borrows the two sides' pooled variance, unless its rows are
    enough to rule that out.
    """

    # By [side, difference]: a row's second and fourth moment, and 1 over the effective rows.
    variances: Floats
    fourths: Floats
    shares: Floats
    # By difference: how many times clusters multiply its variance.
    design_effects: Floats
    # Decisions can agree on both sides, and the group still have had a few others.
    of_decisions: bool

    @classmethod
    def of(
        cls, variances: Floats, fourths: Floats, shares: Floats, effects: Floats, of_decisions: bool
    ) -> "Tails":
        """The moments are about each side's own mean, which uses up one of its rows."""
        used = np.maximum(1 - shares, 0.5)
        return cls(
            variances / used,
            fourths / used,
            shares,
            np.where(effects > 0, effects, 1),
            of_decisions,
        )

    def joined(self, mix: Floats) -> "Tails":
        shares = np.array([mix**2 @ self.shares[0], mix @ self.shares[1]])
        moments = self.variances @ mix.T, self.fourths @ mix.T
        return Tails(*moments, shares, mix @ self.design_effects, self.of_decisions)

    @property
    def borrowed(self) -> Floats:
        """What each side adds to the variance of the difference, by [side, difference]."""
        with np.errstate(all="ignore"):
            parts = self.shares[::-1] / self.shares.sum(axis=0)
            pooled, fourth = ((own * parts).sum(axis=0) for own in (self.variances, self.fourths))
            shares = self.shares * np.maximum(self.design_effects, 1)
            lacking = np.maximum(pooled - self.variances, 0)
            errors = lacking / np.sqrt(np.maximum(fourth - pooled**2, 2 * pooled**2) * shares)
        found = np.nan_to_num(np.interp(errors, [_COULD_BE, _CANNOT_BE], [1, 0]) * lacking * shares)
        # With no other decision among its rows, a group's interval is about as wide as Wilson's.
        floor = 4 * shares[0] ** 2 - np.nan_to_num(pooled) * shares[0]
        found[0] += np.maximum(floor, 0) * self.of_decisions
        return found
