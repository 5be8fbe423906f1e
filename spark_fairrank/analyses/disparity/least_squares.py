"""Least squares from sums of products, where some columns may repeat others."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from spark_fairrank.core.scores.table import Bools, Floats

# A column repeats those before it if they leave under this share of its sum of squares.
REPEATED = 1e-10
# A coefficient under this many standard deviations of a repeated column is rounding.
_ROUNDING = 1e-4
# Probabilities hardly vary if they tell under this share of what known groups would.
_LEAST_INFORMATION = 0.01


def reciprocals(values: Floats) -> Floats:
    """With 0 for 0."""
    return np.divide(1, values, out=np.zeros(np.shape(values)), where=values > 0)


def sandwich_correction(rows: float, draws: float, rank: int) -> float:
    """Return HC1's factor or, where the draws are clusters, theirs. NaN if nothing is left over."""
    free = rows - rank
    return draws / (draws - 1) * (rows - 1) / free if min(free, draws - 1) > 0 else np.nan


def independent(sums: Floats) -> Bools:
    """Mark the columns that do not repeat earlier ones: Cholesky's method, which skips the rest."""
    with suppress(np.linalg.LinAlgError):
        if (kept := np.diag(np.linalg.cholesky(sums)) ** 2 > REPEATED * np.diag(sums)).all():
            return kept
    factor, kept = np.zeros_like(sums), np.zeros(len(sums), dtype=bool)
    for column, own in enumerate(np.diag(sums)):
        rest = sums[column, column:] - factor[:column, column] @ factor[:column, column:]
        if own > 0 and rest[0] > REPEATED * own:
            kept[column], factor[column, column:] = True, rest / np.sqrt(rest[0])
    return kept


class Inverse(NamedTuple):
    """The inverse of sums of products, with zeros for the columns that repeat others."""

    matrix: Floats
    kept: Bools
    # By [repeated column, column]: a combination of columns that is 0 in every row.
    ties: Floats

    @classmethod
    def of(cls, sums: Floats) -> "Inverse":
        kept, matrix = independent(sums), np.zeros_like(sums)
        both, sizes = np.ix_(kept, kept), np.sqrt(np.diag(sums))
        scales = np.outer(sizes[kept], sizes[kept])
        matrix[both] = np.linalg.inv(sums[both] / scales) / scales
        ties = np.eye(len(sums))[~kept] - sums[~kept] @ matrix
        return cls(
            matrix,
            kept,
            ties * reciprocals(sizes[~kept, None]) * sizes.max(initial=0)
            + (sizes[~kept, None] == 0) * ties,
        )

    def undetermined_by(self, contrasts: Floats) -> Bools:
        """Mark, by [contrast, repeated column], what leaves a sum of coefficients undetermined."""
        return np.abs(contrasts @ self.ties.T) > _ROUNDING

    def variances(self, contrasts: Floats) -> Floats:
        """Return each contrast's variance, if every residual had a variance of 1."""
        found = np.sum(contrasts @ self.matrix * contrasts, axis=1)
        return np.where(self.undetermined_by(contrasts).any(axis=1), np.inf, found)


def from_reference(groups: int, reference: int) -> Floats:
    """Return the contrast of each group with the reference."""
    contrasts = np.eye(groups)
    contrasts[:, reference] -= 1
    return contrasts


class Memberships(NamedTuple):
    """What the rows' groups, or their probabilities, can tell about each group."""

    weights: Floats
    inverse: Inverse
    # Whether every row is wholly in one group.
    are_known: bool
    # Whether each group's mean, and its difference from the reference, can be estimated.
    defined: Bools
    comparable: Bools

    @classmethod
    def of(cls, sums: Floats, reference: int, compared: Bools) -> "Memberships":
        """``sums`` are those of the products of two groups' probabilities."""
        weights = sums.sum(axis=1)
        are_known = bool(np.all(weights - np.diag(sums) <= 1e-12 * weights))
        if are_known:
            defined = compared & (weights > 0)
            inverse = Inverse(np.diag(reciprocals(weights)), weights > 0, sums[:0])
            return cls(weights, inverse, True, defined, defined & defined[reference])
        inverse = Inverse.of(sums)
        defined, comparable = (
            _LEAST_INFORMATION * inverse.variances(contrasts) <= contrasts**2 @ reciprocals(weights)
            for contrasts in (np.eye(len(sums)), from_reference(len(sums), reference))
        )
        return cls(weights, inverse, False, defined & compared, comparable & compared)
