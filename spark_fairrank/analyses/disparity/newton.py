"""Fits a regression by Newton's method: least squares, a logistic one, or weights that balance."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from spark_fairrank.analyses.disparity.least_squares import REPEATED, Inverse, reciprocals
from spark_fairrank.analyses.disparity.rowwise.bases import logistic
from spark_fairrank.analyses.disparity.rowwise.design import Design
from spark_fairrank.core.scores.table import Bools, Floats, Ints

# A fit ends with a step that gains less than this, and takes whole any that gains under the next.
_LEAST_GAIN, _SAFE_GAIN = 1e-8, 1e-3
_MOST_STEPS, _MOST_HALVINGS = 60, 40


class Family(NamedTuple):
    """A row's part of the loss, as a function of its linear value, and its two derivatives."""

    loss: Callable[[Floats], Floats]
    mean: Callable[[Floats], Floats]
    # Of the mean.
    slope: Callable[[Floats], Floats]


def _capped_exp(linear: Floats) -> Floats:
    return np.exp(np.minimum(linear, 300))


LINEAR = Family(lambda linear: linear**2 / 2, lambda linear: linear, np.ones_like)
LOGISTIC = Family(lambda linear: np.logaddexp(0, linear), logistic, lambda mean: mean * (1 - mean))
EXPONENTIAL = Family(_capped_exp, _capped_exp, lambda mean: mean)


class Solver(NamedTuple):
    """The inverse of ``Design.products`` plus a penalty, with the wide factor solved apart."""

    # Of the narrow columns, once the wide factor is taken out of them.
    left: Floats
    inverse: Floats
    # By [level, narrow column], and by level.
    means: Floats
    rarities: Floats
    # Which narrow columns have a coefficient, and whether the rows determine it.
    kept: Bools
    determined: Bools

    @classmethod
    def of(cls, products: Floats, penalty: Floats, order: Ints | None = None) -> "Solver":
        """With ``order``, only those columns count, and of two that repeat each other the first."""
        narrow = products.shape[1] - 1
        own, cross = products[:narrow, :-1], products[narrow:, :-1]
        rarities = reciprocals(products[narrow:, -1] + penalty[narrow:])
        means = cross * rarities[:, None]
        left = own - cross.T @ means + np.diag(penalty[:narrow])
        kept, determined = np.full((2, narrow), order is None)
        if order is None:
            return cls(left, np.linalg.inv(left).astype(float), means, rarities, kept, determined)
        order = order[np.diag(left)[order] > REPEATED * np.diag(own)[order]]
        found, inverse = Inverse.of(left[np.ix_(order, order)]), np.zeros_like(left)
        inverse[np.ix_(order, order)], kept[order] = found.matrix, found.kept
        determined[order] = ~found.undetermined_by(np.eye(len(order))).any(axis=1)
        return cls(left, inverse, means, rarities, kept, determined)

    def solve(self, sums: Floats) -> Floats:
        """``sums`` are by column, or by [line, column]."""
        narrow, wide = sums[..., : len(self.left)], sums[..., len(self.left) :]
        found = (narrow - wide @ self.means) @ self.inverse
        return np.concatenate([found, wide * self.rarities - found @ self.means.T], axis=-1)


def fitted(
    family: Family,
    design: Design,
    mass: Floats,
    target: Floats,
    penalty: Floats,
    start: Floats,
    order: Ints | None = None,
) -> tuple[Floats, Solver]:
    """Find the coefficients with which each column's sum of mass times mean meets its ``target``.

    The ``penalty`` pulls each coefficient towards its ``start``, and an infinite one holds it.
    """
    pull, coefficients, linear = np.nan_to_num(penalty, posinf=0), start, design.times(start)

    def loss(own: Floats, values: Floats) -> float:
        return float(mass @ family.loss(values) - target @ own + pull @ (own - start) ** 2 / 2)

    for _ in range(_MOST_STEPS):
        means = family.mean(linear)
        gradient = target - design.summed(mass * means) - pull * (coefficients - start)
        solver = Solver.of(design.products(mass * family.slope(means)), penalty, order)
        step = solver.solve(gradient)
        if family is LINEAR or not (gain := step @ gradient) > _LEAST_GAIN:
            return coefficients + step, solver
        moved, before = design.times(step), loss(coefficients, linear)
        for _ in range(_MOST_HALVINGS if gain > _SAFE_GAIN else 0):
            if loss(coefficients + step, linear + moved) <= before:
                break
            step, moved = step / 2, moved / 2
        coefficients, linear = coefficients + step, linear + moved
    return coefficients, solver
