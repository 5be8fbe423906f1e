"""The sums behind a decision's rates. Where decisions are chances, these are expected values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spark_fairrank.auditing.intervals import Rates, rates
from spark_fairrank.core.scores.rates import RATES, Outcomes
from spark_fairrank.core.scores.table import NEGATIVE, POSITIVE, Floats, GroupScores


class Selection(NamedTuple):
    """For weights w and decisions d, the sums of w, w², wd, w²d and w²d², by [label, group]."""

    w: Floats
    ww: Floats
    wd: Floats
    wwd: Floats
    wwdd: Floats

    @classmethod
    def counted(cls, groups: Sequence[GroupScores], sums: Floats) -> "Selection":
        """From the last three sums."""
        totals = [(group.weights.sum(axis=1), group.squares.sum(axis=1)) for group in groups]
        return cls(*np.stack(totals, axis=-1), *sums)

    @classmethod
    def of(cls, groups: Sequence[GroupScores], chances: Sequence[Floats]) -> "Selection":
        """From d for each cell."""
        pairs = zip(groups, chances, strict=True)
        sums = [(g.weights @ d, g.squares @ d, g.squares @ d**2) for g, d in pairs]
        return cls.counted(groups, np.stack(sums, axis=-1))

    @property
    def opposite(self) -> "Selection":
        """The sums for 1 - d."""
        w, ww, wd, wwd, wwdd = self
        return Selection(w, ww, np.maximum(w - wd, 0), ww - wwd, ww - 2 * wwd + wwdd)

    @property
    def outcomes(self) -> Outcomes:
        return Outcomes(self.wd, self.w)

    def rate(self, name: str = "selection_rate") -> Rates:
        return rates(*np.array(self)[:, RATES[name]].sum(axis=1))

    @property
    def overall(self) -> Rates:
        return rates(*np.array(self).sum(axis=(1, 2))[:, None])

    @property
    def error_rate(self) -> Rates:
        wrong = np.array(self)[:, NEGATIVE] + np.array(self.opposite)[:, POSITIVE]
        return rates(*wrong.sum(axis=1, keepdims=True))

    @property
    def precision(self) -> Rates:
        right = self.wwdd[POSITIVE]
        return rates(self.wd.sum(axis=0), self.wwdd.sum(axis=0), self.wd[POSITIVE], right, right)
