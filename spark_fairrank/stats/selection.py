"""The sums behind a decision's rates. Where decisions are chances, the sums are expected values."""

from dataclasses import dataclass, replace

import numpy as np

from spark_fairrank.core.rows.tabulation import sum_by_label
from spark_fairrank.core.scores.counts import Sums, summed_by
from spark_fairrank.core.scores.rates import RATES, Outcomes
from spark_fairrank.core.scores.table import (
    LABELLED,
    NEGATIVE,
    POSITIVE,
    UNLABELLED,
    Bools,
    Floats,
    GroupScores,
)
from spark_fairrank.stats.intervals import (
    Rates,
    allowing_for_heavy,
    clustered_rates,
    rates,
)

W, WW, WD, WWD, WWDD = range(5)


@dataclass(frozen=True, eq=False)
class Selection(Sums):
    """The sums of w, w², wd, w²d and w²d², for row weights w and decisions d.

    For each of the RATES, ``clusters`` has the number of clusters behind it in each group.
    """

    sums: Floats = summed_by("term", "label", "group", "bucket")
    clusters: dict[str, Floats] | None = None
    # Where bins straddle the cut: the least and most share selected, by [group, end].
    bounds: Floats | None = None
    # Only for the worst case: the weight left out, by [label, group]; and that rows have weights.
    lost: Floats | None = None
    weighted: bool = False
    # Only for a test of a few weighted rows: what a row of each group may weigh. See ``heaviest``.
    row_weights: Floats | None = None

    @staticmethod
    def sum_over(group: GroupScores, d: Floats) -> Floats:
        """Return one group's sums, given the decision d for each of its cells."""
        if members := group.members:
            w, ww, d = members.weight, members.squares, d[group.member_cells]
            return sum_by_label([w, ww, w * d, ww * d, ww * d**2], members.label, members.bucket)
        w, ww = group.weights, group.squares
        return np.array([w.sum(axis=1), ww.sum(axis=1), w @ d, ww @ d, ww @ d**2])[..., None]

    @property
    def opposite(self) -> "Selection":
        """The sums for the opposite decision, 1 - d."""
        w, ww, wd, wwd, wwdd = self.sums
        # Where all are selected, rounding must leave none over.
        rest = np.array([w - wd, ww - wwd, ww - 2 * wwd + wwdd]) * (w - wd > 1e-12 * w)
        bounds = None if self.bounds is None else 1 - self.bounds[:, ::-1]
        return replace(self, sums=np.array([w, ww, *rest]), bounds=bounds)

    @property
    def heaviest(self) -> Floats:
        """Each group's typical weight, Σw²/Σw, on the side of the decision where that is larger.

        A few rows may miss the heavy ones by chance, and then seem to be worth more than they are.
        """
        sides = np.array([own.sums[[WWD, WD]].sum(axis=(1, 3)) for own in (self, self.opposite)])
        with np.errstate(all="ignore"):
            return np.fmax(*(sides[:, 0] / sides[:, 1]))

    @property
    def outcomes(self) -> Outcomes:
        return Outcomes(self.sums[WD].sum(axis=-1), self.sums[W].sum(axis=-1))

    def rate(self, name: str = "selection_rate") -> Rates:
        sums = self.sums[:, RATES[name]].sum(axis=1)
        found, (weight, squares) = self._rates(sums, name), sums[[W, WW]].sum(axis=-1)
        with np.errstate(all="ignore"):
            if self.weighted:
                rows = allowing_for_heavy(found.rows, found.values, weight**2 / squares)
                found = replace(found, rows=rows)
            if self.row_weights is not None:
                most = np.fmin(weight**2 / squares, weight / self.row_weights)
                found = replace(found, rows=np.fmin(found.rows, most))
            if self.lost is not None:
                lost = self.lost[RATES[name]].sum(axis=0)
                found = replace(found, missing=lost / (lost + weight))
        if UNLABELLED in RATES[name]:
            return replace(found, bounds=self.bounds)
        return replace(found, values=np.where(self._labels_on_one_side, np.nan, found.values))

    @property
    def _labels_on_one_side(self) -> Bools:
        """Mark the groups whose labels are all on one side of the decision.

        Their TPR and FPR are 1 or 0 by construction, and so are undefined.
        """
        sides = np.array([self.outcomes.selected, self.opposite.outcomes.selected])
        return ((sides[:, LABELLED].sum(axis=1) == 0) & (sides[:, UNLABELLED] > 0)).any(axis=0)

    @property
    def overall(self) -> Rates:
        return self.overall_rate("selection_rate")

    def overall_rate(self, name: str) -> Rates:
        """Return the rate of all groups together."""
        return self._rates(self.sums[:, RATES[name]].sum(axis=(1, 2))[:, None], name)

    @property
    def error_rate(self) -> Rates:
        wrong = self.sums[:, NEGATIVE] + self.opposite.sums[:, POSITIVE]
        return self._rates(wrong.sum(axis=1, keepdims=True))

    @property
    def precision(self) -> Rates:
        return self.share_of([POSITIVE], among=LABELLED)

    def share_of(self, labels: list[int], among: list[int]) -> Rates:
        """Among each group's selected rows with a label in ``among``, the share in ``labels``."""
        weight, squares = self.sums[[WD, WWDD]]
        part = squares[labels].sum(axis=0)
        whole = weight[among].sum(axis=0), squares[among].sum(axis=0)
        return self._rates(np.array([*whole, weight[labels].sum(axis=0), part, part]))

    def _rates(self, sums: Floats, behind: str = "selection_rate") -> Rates:
        plain = rates(*sums.sum(axis=-1))
        if self.clusters is None:
            return plain
        clusters = self.clusters[behind]
        # Groups can share clusters, so all of them together surely have only as many as one has.
        known = clusters if len(clusters) == len(plain.values) else clusters.max(keepdims=True)
        return clustered_rates(plain, sums[W], sums[WD], known)
