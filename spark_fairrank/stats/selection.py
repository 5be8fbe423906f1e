"""The sums behind a decision's rates. Where decisions are chances, the sums are expected values."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from spark_fairrank.core.rows.tabulation import sum_by_label
from spark_fairrank.core.scores.counts import Sums, summed_by
from spark_fairrank.core.scores.rates import CONFUSION_RATES, RATES, Outcomes, Rate
from spark_fairrank.core.scores.table import (
    LABELLED,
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
    def sum_over(group: GroupScores, d: Floats | Bools) -> Floats:
        """Return one group's sums, given the decision d for each of its cells."""
        is_plain, is_even = d.dtype == bool, group.weight_squares is None
        if members := group.members:
            w, d = members.weight, d[group.member_cells]
            ww, wd = w if is_even else members.squares, w * d
            wwd = wd if is_even else ww * d
            terms = w, ww, wd, wwd, wwd if is_plain else wwd * d
            return sum_by_label(terms, members.label, members.bucket)
        d = np.asarray(d, dtype=float)
        totals, chosen = [group.negatives, group.positives, group.unlabelled], group.weights @ d
        squares = (totals, chosen) if is_even else (group.squares.sum(axis=1), group.squares @ d)
        last = squares[1] if is_plain else group.squares @ d**2
        return np.array([totals, squares[0], chosen, squares[1], last])[..., None]

    @classmethod
    def sum_above(cls, group: GroupScores, score: float) -> Floats:
        """Return one group's sums, where the cells over this score are selected."""
        first = int(np.searchsorted(group.middle, score, "right"))
        if group.members or not 0 < first < len(group):
            return cls.sum_over(group, group.middle > score)
        weights, squares = group.sums_from(np.array([0, first]))
        squares = weights if squares is None else squares
        totals = weights.sum(axis=1), squares.sum(axis=1)
        return np.array([*totals, weights[:, 1], squares[:, 1], squares[:, 1]])[..., None]

    @cached_property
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

    def terms(self, rate: Rate) -> Floats:
        """Return the five sums of a rate, by [term, group, bucket]."""
        sides, found = {True: self.sums, False: self.opposite.sums}, np.zeros_like(self.sums[:, 0])
        if rate.side is None:
            found[:WD] = self.sums[:WD, rate.labels].sum(axis=1)
            for label, selected in rate.counted:
                found[WD:] += sides[selected][WD:, label]
            return found
        # Among one side, a row's weight is w·d, and its label says whether it counts.
        weights = sides[rate.side][[WD, WWDD]]
        found[[W, WW]] = weights[:, rate.labels].sum(axis=1)
        found[WD:] = weights[[0, 1, 1]][:, [label for label, _ in rate.counted]].sum(axis=1)
        return found

    def rate(self, name: str = "selection_rate") -> Rates:
        """Return each group's value of one of the CONFUSION_RATES."""
        if name not in self._found:
            self._found[name] = self._rate(CONFUSION_RATES[name])
        return self._found[name]

    @cached_property
    def _found(self) -> dict[str, Rates]:
        return {}

    def _rate(self, rate: Rate) -> Rates:
        sums = self.terms(rate)
        found = _rates(sums, self._clusters_behind(rate, sums[W]))
        weight, squares = sums[[W, WW]].sum(axis=-1)
        with np.errstate(all="ignore"):
            if self.weighted:
                rows = allowing_for_heavy(found.rows, found.values, weight**2 / squares)
                found = replace(found, rows=rows)
            if self.row_weights is not None:
                most = np.fmin(weight**2 / squares, weight / self.row_weights)
                found = replace(found, rows=np.fmin(found.rows, most))
            if self.lost is not None:
                lost = self.lost[rate.labels].sum(axis=0)
                found = replace(found, missing=lost / (lost + weight))
        if UNLABELLED in rate.labels:
            return replace(found, bounds=self.bounds)
        if rate.side is not None:
            return found
        return replace(found, values=np.where(self._labels_on_one_side, np.nan, found.values))

    def _clusters_behind(self, rate: Rate, weights: Floats) -> Floats | None:
        """Count each group's clusters with rows in a rate, or at least so many."""
        if self.clusters is None:
            return None
        if counted := [name for name, labels in RATES.items() if labels == rate.labels]:
            return self.clusters[counted[0]]
        with np.errstate(all="ignore"):
            share = weights.sum(axis=1) / self.sums[W].sum(axis=(0, 2))
        return np.fmax(share * self.clusters["selection_rate"], (weights > 0).sum(axis=1))

    @cached_property
    def _labels_on_one_side(self) -> Bools:
        """Mark the groups whose labels are all on one side of the decision.

        A rate among both sides, such as their TPR, then says nothing, and so is undefined.
        """
        sides = np.array([self.outcomes.selected, self.opposite.outcomes.selected])
        return ((sides[:, LABELLED].sum(axis=1) == 0) & (sides[:, UNLABELLED] > 0)).any(axis=0)

    @property
    def overall(self) -> Rates:
        return self.overall_rate("selection_rate")

    def overall_rate(self, name: str) -> Rates:
        """Return the rate of all groups together."""
        sums = self.terms(rate := CONFUSION_RATES[name])
        clusters = self._clusters_behind(rate, sums[W])
        # Groups can share clusters, so all of them together surely have only as many as one has.
        most = None if clusters is None else clusters.max(keepdims=True)
        return _rates(sums.sum(axis=1, keepdims=True), most)

    @property
    def labelled(self) -> Rates:
        """The share of each group's selected rows that has a label."""
        selected = CONFUSION_RATES["selection_rate"].counted
        sums = self.terms(Rate(CONFUSION_RATES["precision"].among, selected))
        return _rates(sums, self.clusters["selection_rate"] if self.clusters else None)


def _rates(sums: Floats, clusters: Floats | None) -> Rates:
    plain = rates(*sums.sum(axis=-1))
    return plain if clusters is None else clustered_rates(plain, sums[W], sums[WD], clusters)
