"""The adjusted difference of known groups, which is right if either of two models is.

One model gives the reference group's outcome from the controls. The other weighs the reference
group's rows so that their controls are like a group's.
"""

import numpy as np

from spark_fairrank.analyses.disparity.bending import bent
from spark_fairrank.analyses.disparity.least_squares import reciprocals
from spark_fairrank.analyses.disparity.overlapping import overlap_of
from spark_fairrank.analyses.disparity.reference_rows import NEVER, ReferenceRows
from spark_fairrank.analyses.disparity.rowwise.bases import Bent, Beside
from spark_fairrank.analyses.disparity.rowwise.estimators import LikeRows
from spark_fairrank.analyses.disparity.rowwise.expected import Expectation, smearing_of
from spark_fairrank.analyses.disparity.rowwise.rows import SEGMENT, Rows
from spark_fairrank.analyses.disparity.rowwise.sums import Spread, Totals
from spark_fairrank.analyses.disparity.settings import DisparitySettings
from spark_fairrank.analyses.disparity.shared import Shared
from spark_fairrank.core.scores.table import Floats, sums_by
from spark_fairrank.evidence.likeness import Likeness
from spark_fairrank.stats.means import Means
from spark_fairrank.stats.tails import Tails


class Adjustment:
    """Making one fits both models to ``rows``, which are a review's own or a sample of them."""

    def __init__(
        self,
        rows: Rows,
        sizes: tuple[int, int],
        reference: int,
        settings: DisparitySettings,
        shared: Shared | None,
    ) -> None:
        """``sizes`` counts the groups, without and with that of the rows that have none."""
        (groups, size), self._settings, self._reference = sizes, settings, reference
        grouped = rows.at(rows.group < groups)
        theirs = grouped.group == reference
        basis: Bent | Beside
        if shared and (segment := rows.levels[SEGMENT, 0]) in shared.bases:
            basis, overlap = shared.bases[segment], shared.overlap_in(grouped, theirs)
        else:
            shared, basis = None, bent(grouped, theirs, rows.category_places)
            overlap = overlap_of(basis, grouped, theirs)
        unlike = [sums_by(rows.group, rows.mass * own, size) for own in overlap.unlike(rows)]
        # By group: the positions, among the numbers and then the categories, of the controls that
        # most often leave it no like rows.
        count = len(rows.numbers)
        controls = [[place] for place in range(count)]
        controls += [
            [count + at for at in own.places if at != SEGMENT] for own, _ in overlap.categories
        ]
        self._causes = [controls[own] for own in np.round(unlike, 6).argmax(axis=0)]
        self.estimator: LikeRows | None = None
        self.expectation: Expectation | None = None
        rows = rows.at(overlap(rows))
        parts = list(rows.split(rows.group, size))
        if not parts[reference].size:
            return
        fit = ReferenceRows(basis, parts[reference], settings.of_decisions)
        tilts, imbalances = np.zeros((2, size, len(fit.model.coefficients)))
        highest, residuals, self._shared_variances = np.zeros((3, size))
        tilts[:, 0], weights = NEVER, np.full(size, np.inf)
        self._sample = None if rows.chance is None else fit
        of_theirs = shared.mean_columns(parts[reference]) if shared else 0
        for at, own in enumerate(parts):
            if not own.size or at == reference:
                continue
            tilts[at], highest[at], imbalances[at], residuals[at] = fit.weighed_for(own)
            weights[at] = own.mass.sum()
            if shared:
                imbalance = shared.mean_columns(own) - of_theirs
                self._shared_variances[at] = shared.variance_of(imbalance)
        models = fit.model, overlap, fit.leverage(), tilts, fit.solver.solve(imbalances)
        is_sample, is_log = rows.chance is not None, settings.log_outcome
        self.estimator = LikeRows(
            reference, *models, highest, weights, residuals, is_sample, is_log
        )
        smearing = smearing_of(parts[reference], fit.means) if is_log else None
        self.expectation = Expectation(fit.model, overlap, smearing)

    def finish(
        self, totals: Totals, raw: Means, weights: Floats, names: list[str]
    ) -> tuple[Means, Likeness]:
        """``weights`` are the groups' whole weights, and ``names`` are those of the ``causes``."""
        causes = [" with ".join(repr(names[at]) for at in own) for own in self._causes]
        size = len(weights)
        if self.estimator is None or "adjusted powers" not in totals:
            return no_differences(raw), Likeness.none(weights, causes)
        own, like = totals["own moments"], totals["like moments"]
        spread, (rows, amounts) = Spread.of(totals, "adjusted"), totals["own sizes"]
        per_own, per_like = reciprocals(own[0]), reciprocals(like[0])
        differences = self.estimator.residuals + own[1] * per_own - like[1] * per_like
        if self._sample:
            ours = totals["own columns"] * per_own[:, None]
            theirs = totals["like columns"] * per_like[:, None]
            differences -= self._sample.shifts(
                self.estimator.tilts, ours, theirs, totals["gradient"]
            )
        reach, unclustered, unseen = totals["like spread"]
        unseen = unseen + self._shared_variances
        own_shares = own[4] * per_own**2
        tails = Tails.of(
            np.array([own[2] * per_own, like[2] * per_like]),
            np.array([own[3] * per_own, like[3] * per_like]),
            np.array([own_shares, reach]),
            np.diag(spread.covariance) * reciprocals(own[5] * per_own**2 + unclustered),
            self._settings.of_decisions,
        )
        is_reference = np.arange(size) == self._reference
        comparable = raw.comparable & (is_reference | ((own[0] > 0) & (like[0] > 0)))
        # A group of one draw leaves no residual, whatever the controls.
        alone = (np.minimum(raw.draws, raw.draws[self._reference]) < 1.5) | (rows < 1.5)
        draws = np.where(alone, 1, spread.draws)
        means = Means(
            np.where(comparable & ~is_reference, differences, 0),
            spread.covariance + np.diag(unseen),
            np.where(is_reference, np.inf, draws),
            self._reference,
            comparable,
            comparable,
            clustered=raw.clustered,
            cubes=spread.cubes,
            tails=tails,
            noise=raw.noise,
        )
        like_weights = np.where(is_reference, weights, own[0] * comparable)
        return means, Likeness(weights, like_weights, rows, reciprocals(reach), amounts, causes)


def no_differences(raw: Means) -> Means:
    """Return differences that are all undefined."""
    size = len(raw.means)
    nobody = np.zeros(size, dtype=bool)
    return Means(
        np.zeros(size), np.zeros((size, size)), np.ones(size), raw.reference, nobody, nobody
    )
