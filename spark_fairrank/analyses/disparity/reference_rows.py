"""Two models of the reference group's rows: of their outcome, and of their weight for a group."""

from typing import NamedTuple

import numpy as np

from spark_fairrank.analyses.disparity.bending import FOR_DECISIONS, FOR_NUMBERS, Ridge, thinned
from spark_fairrank.analyses.disparity.least_squares import reciprocals
from spark_fairrank.analyses.disparity.newton import EXPONENTIAL, LINEAR, LOGISTIC, Solver, fitted
from spark_fairrank.analyses.disparity.rowwise.bases import Bent, Beside, OutcomeModel
from spark_fairrank.analyses.disparity.rowwise.design import Design
from spark_fairrank.analyses.disparity.rowwise.estimators import Leverage
from spark_fairrank.analyses.disparity.rowwise.rows import Rows
from spark_fairrank.core.scores.table import Floats, sums_by

_FOR_WEIGHTS = Ridge(0.5, 10.0, 30.0, 1.0, 2.0, (0.0, 0.0))
# A smaller group's weights go by the main columns alone.
_ROWS_FOR_BENT_WEIGHTS = 300
# With more rows for each column, fitting takes up too little of a residual to matter.
_ROWS_FOR_LEVERAGE, _COLUMNS_FOR_LEVERAGE = 100, 600
# A step from a sample's fit overshoots where the table has rows of a kind that the sample lacks. So
# the outcome's step allows for so many, and the weights' is damped by their columns per row.
_UNSEEN_ROWS, _ROWS_FOR_STEP = 20, 850
# The logarithm of a share that is 0.
NEVER = -1e4


class Weighed(NamedTuple):
    # By column: the logarithm of a reference row's share of the group, for a weight of 1.
    tilt: Floats
    highest: float
    # By column: the group's mean less the weighted reference rows', where the outcome can move.
    imbalance: Floats
    residual: float


def _effective_rows(rows: Rows) -> float:
    mass = rows.mass
    return float(mass.sum() ** 2 / (mass**2 / rows.copies).sum())


class ReferenceRows:
    """Making one fits the model of the outcome."""

    def __init__(self, basis: Bent | Beside, rows: Rows, is_logistic: bool) -> None:
        self._rows, self._mass, self._design = rows, rows.mass, basis.design(rows)
        design, mass, start = self._design, self._mass, np.zeros(self._design.size)
        if isinstance(basis, Beside):
            centre, start[:2] = basis.shared.centre, (basis.centre, basis.scale)
            penalty = np.append(np.full(design.narrow, basis.pull), 0.2 if is_logistic else 1e-6)
            penalty *= mass.sum() / (rows.weight @ rows.copies)
        else:
            centre = 0.0 if is_logistic else float(np.average(rows.outcome, weights=mass))
            penalty = (FOR_DECISIONS if is_logistic else FOR_NUMBERS).of(basis, design, rows)
        target = design.summed(mass * (rows.outcome - centre))
        family = LOGISTIC if is_logistic else LINEAR
        coefficients, self.solver = fitted(family, design, mass, target, penalty, start)
        self.model = OutcomeModel(basis, coefficients, is_logistic, centre)
        self._penalty, self._pull = penalty, penalty * (coefficients - start)
        self.means = self.model.means(design.times(coefficients))
        self._slopes, self._effective = self.model.slopes(self.means), _effective_rows(rows)
        self._variance = float(np.average((rows.outcome - self.means) ** 2, weights=mass))
        self._of_levels = sums_by(design.factors[-1].codes, mass, design.factors[-1].levels)

    def middle(self) -> Floats:
        """Return the middle of the coefficients' sandwich, as ``Design.products`` lays it out."""
        noise = self._slopes if self.model.is_logistic else self._variance
        return self._design.products(self._mass**2 / self._rows.copies * noise)

    def leverage(self) -> Leverage:
        design, solver, rows = self._design, self.solver, self._rows
        rarities, roots = np.zeros(design.size), np.zeros((0, design.size))
        rarities[design.narrow :] = solver.rarities
        few = rows.copies.sum() < _ROWS_FOR_LEVERAGE * design.narrow
        if few and rows.chance is None and design.narrow <= _COLUMNS_FOR_LEVERAGE:
            root = np.linalg.inv(np.linalg.cholesky(solver.left))
            roots = np.hstack([root, -root @ solver.means.T])
        else:
            levels = slice(len(design.dense), design.narrow)
            rarities[levels] = reciprocals(design.summed(self._mass * self._slopes)[levels])
        return Leverage(rarities, roots, self._variance)

    def weighed_for(self, group: Rows) -> Weighed:
        """Weigh the rows so that their columns' means are near the group's (entropy balancing)."""
        model, whole, basis = self.model, self._design, self.model.basis
        design, shares = basis.design(group), group.mass / group.mass.sum()
        part, columns, mass = whole, np.arange(whole.size), self._mass
        if isinstance(basis, Beside):
            penalty = np.append(np.full(whole.narrow, basis.pull / 2), 0)
        else:
            penalty = _FOR_WEIGHTS.by_column(basis, whole)
        if group.copies.sum() < _ROWS_FOR_BENT_WEIGHTS:
            part = whole._replace(dense=whole.dense[: basis.mains])
            columns = np.delete(columns, np.s_[basis.mains : len(whole.dense)])
        # In each category of the widest control, the reference rows get just the group's share.
        (codes, count), wide = design.factors[-1], slice(whole.narrow, None)
        wanted, start = sums_by(codes, shares, count), np.zeros(whole.size)
        met = (wanted > 0) & (self._of_levels > 0)
        if not (needed := met[whole.factors[-1].codes]).all():
            part, mass = part.at(np.flatnonzero(needed)), mass[needed]
        start[wide][met] = np.log(wanted[met] / self._of_levels[met])
        # The fewer rows the two sides have, the less a difference between them is believed.
        trust = 1 / (1 / _effective_rows(group) + 1 / self._effective)
        target, tilt = trust * design.summed(shares * met[codes]), np.zeros(whole.size)
        given = target[columns], penalty[columns], start[columns]
        tilt[columns] = fitted(EXPONENTIAL, part, trust * mass, *given)[0]
        tilt[wide][~met] = NEVER
        logarithms, means = whole.times(tilt), model.means(design.times(model.coefficients))
        weights = np.exp(logarithms) * self._mass
        balance = whole.summed(weights * self._slopes)
        imbalance = design.summed(shares * model.slopes(means)) - balance
        residual = float(shares @ (group.outcome - means))
        return Weighed(tilt, float(logarithms.max()), imbalance, residual)

    def shifts(self, tilts: Floats, own: Floats, theirs: Floats, gradient: Floats) -> Floats:
        """Where these rows are a sample: return what fits on all rows would take off each estimate.

        ``own`` and ``theirs`` are a group's means and the weighted reference rows', over all rows,
        by [factor, group, column]. The factors are the outcome's slope, 1 and, for ``theirs``, the
        residual. ``gradient`` is the outcome model's.
        """
        design, count, curved = self._design, len(self._design.dense), self._mass * self._slopes
        unseen = _UNSEEN_ROWS * (curved @ self._mass) / self._mass.sum() / self._rows.copies.mean()
        basis, lacking = self.model.basis, np.arange(design.size) < count
        penalty = self._penalty + unseen * (
            thinned(basis, design) if isinstance(basis, Bent) else lacking
        )
        step = Solver.of(design.products(curved), penalty).solve(gradient - self._pull)
        found, moved = (own[0] - theirs[0]) @ step, self._slopes * design.times(step)
        for group in np.flatnonzero(theirs[1, :, 0]):
            # What is left of the residuals may go with columns in which the weights are off.
            weights = np.exp(design.times(tilts[group])) * self._mass
            products = Design.of(design.dense, [], None).products(weights)[:-1, :-1]
            per_row = (weights**2 / self._rows.copies).sum()
            products += (_ROWS_FOR_STEP * count * per_row) ** 2 * per_row * np.eye(count)
            left = theirs[2, group, :count] - design.dense @ (weights * moved)
            found[group] += (own[1] - theirs[1])[group, :count] @ np.linalg.solve(products, left)
        return found
