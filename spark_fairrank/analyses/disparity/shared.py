"""The model of the outcome that small segments share, and how far each may depart from it."""

import numpy as np

from spark_fairrank.analyses.disparity.bending import bent, strengths_of
from spark_fairrank.analyses.disparity.overlapping import overlap_of
from spark_fairrank.analyses.disparity.reference_rows import ReferenceRows
from spark_fairrank.analyses.disparity.rowwise.bases import Beside
from spark_fairrank.analyses.disparity.rowwise.overlap import Overlap, Range
from spark_fairrank.analyses.disparity.rowwise.rows import SEGMENT, Rows
from spark_fairrank.core.scores.table import Bools, Floats

# A segment with so many reference rows has models of its own.
_ROWS_FOR_OWN_MODEL, _ROWS_PER_COLUMN = 1000, 10
# The penalty on a segment's own slopes: where it may have another rule, and where it has not.
_LOOSE, _FIXED = 2.0, 1e9
# So many segments can show that they share one rule, as a lender's officers do.
_MANY_SEGMENTS, _FALSE_DEPARTURE = 10, 0.01
# Where more of its groups lie beyond a segment's own reference rows, its rule there is unknown.
_MOST_BORROWING, _FEW_BORROWING = 0.2, 10


def small_segments(rows: Rows, reference: int) -> list[int]:
    counts = np.bincount(rows.levels[SEGMENT], rows.copies * (rows.group == reference))
    return np.flatnonzero((counts > 0) & (counts < _ROWS_FOR_OWN_MODEL)).tolist()


class Shared:
    """Making one fits the reference group's outcome in all segments, each with its own level."""

    def __init__(self, rows: Rows, reference: int, is_logistic: bool) -> None:
        from scipy.special import chdtrc

        theirs = rows.group == reference
        basis = bent(rows, theirs, [*rows.category_places, SEGMENT])
        self._basis, self._overlap = basis, overlap_of(basis, rows, theirs)
        fit = ReferenceRows(basis, rows.at(theirs), is_logistic)
        self._model, self._solver, self._middle = fit.model, fit.solver, fit.middle()
        parts = list(rows.split(rows.levels[SEGMENT], rows.levels[SEGMENT].max() + 1))
        found = {
            own: self._beside(parts[own], reference) for own in small_segments(rows, reference)
        }
        shifts = np.array([shift for _, shift in found.values()])
        count = np.count_nonzero(shifts)
        # Their own slopes would shift the segments' estimates all one way, or every way.
        p_values = chdtrc(1, shifts.sum() ** 2 / max(count, 1)), chdtrc(count, shifts @ shifts)
        agree = count >= _MANY_SEGMENTS and min(p_values) > _FALSE_DEPARTURE
        self.bases = {
            segment: own._replace(pull=_FIXED)
            if agree and chdtrc(1, shift**2) > _FALSE_DEPARTURE
            else own
            for segment, (own, shift) in found.items()
        }

    def _beside(self, rows: Rows, reference: int) -> tuple[Beside, float]:
        """Return a segment's columns, and by how many standard errors they shift its estimate."""
        model, theirs, mass = self._model, rows.group == reference, rows.mass
        whole = model.basis.design(rows)
        linear = whole.times(model.coefficients)
        centre = np.average(linear, weights=mass)
        scale = np.sqrt(np.average((linear - centre) ** 2, weights=mass))
        scale = scale if scale > 1e-9 * (abs(centre) + abs(model.centre)) else 1.0
        strengths = strengths_of(whole.dense[1 : model.basis.mains], rows, theirs)[1].round(9)
        columns = (
            1
            + np.argsort(-strengths, kind="stable")[: int(rows.copies @ theirs / _ROWS_PER_COLUMN)]
        )
        basis = Beside(model, columns, float(centre), float(scale), _LOOSE)
        if theirs.all():
            return basis, 0.0
        dense, means = basis.beside(whole).dense[1:], model.means(linear)
        curved = mass * (model.slopes(means) + 1e-9)
        dense -= np.average(dense, axis=1, weights=curved * theirs)[:, None]
        products = (dense * curved * theirs) @ dense.T + _LOOSE * np.eye(len(dense))
        reach = np.linalg.solve(products, dense @ (curved * ~theirs)) @ dense * mass * theirs
        influence = reach * (rows.outcome - means)
        error = np.sqrt(influence**2 @ (1 / rows.copies))
        return basis, float(influence.sum() / error) if error > 0 else 0.0

    def overlap_in(self, rows: Rows, theirs: Bools) -> Overlap:
        """A segment borrows the others' like rows, unless much of it lies beyond its own ranges."""
        ranges = overlap_of(self._basis._replace(needed=()), rows, theirs).ranges
        own = self._overlap._replace(
            ranges=[
                Range(each.holes, shared.lacks_missing)
                for each, shared in zip(ranges, self._overlap.ranges, strict=True)
            ]
        )
        beyond = float(rows.copies @ (~own(rows) & self._overlap(rows)))
        return (
            own
            if beyond > max(_MOST_BORROWING * float(rows.copies @ ~theirs), _FEW_BORROWING)
            else self._overlap
        )

    def mean_columns(self, rows: Rows) -> Floats:
        """Return how the mean of these rows' expected outcomes goes with each coefficient."""
        design, mass = self._model.basis.design(rows), rows.mass
        slopes = self._model.slopes(self._model.means(design.times(self._model.coefficients)))
        return design.summed(mass * slopes / mass.sum())

    def variance_of(self, imbalance: Floats) -> float:
        """Return what this model's own noise adds to a difference of two sets' mean residuals."""
        reach, middle = self._solver.solve(imbalance), self._middle
        narrow, wide = np.split(reach, [middle.shape[1] - 1])
        cross = np.append(narrow, 2 * wide) @ middle[:, :-1] @ narrow
        return max(float(cross + wide**2 @ middle[len(narrow) :, -1]), 0)
