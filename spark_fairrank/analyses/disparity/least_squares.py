"""Least squares from sums of products, where some columns may repeat others."""

from typing import NamedTuple

import numpy as np

from spark_fairrank.core.scores.table import Bools, Floats

# A column repeats those before it if they leave under this share of its sum of squares.
_REPEATED = 1e-10
# A coefficient under this many standard deviations of a repeated column is rounding.
_ROUNDING = 1e-4
# Probabilities hardly vary if they tell under this share of what known groups would.
_LEAST_INFORMATION = 0.01


def independent(sums: Floats) -> Bools:
    """Mark the columns that do not repeat earlier ones: Cholesky's method, which skips the rest."""
    factor, kept = np.zeros_like(sums), np.zeros(len(sums), dtype=bool)
    for column, own in enumerate(np.diag(sums)):
        rest = sums[column, column:] - factor[:column, column] @ factor[:column, column:]
        if own > 0 and rest[0] > _REPEATED * own:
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
        ties = (np.eye(len(sums)) - sums @ matrix)[~kept]
        return cls(matrix, kept, ties / (sizes[~kept, None] / np.sqrt(sums[0, 0])))

    def undetermined_by(self, contrasts: Floats) -> Bools:
        """Mark, by [contrast, repeated column], what leaves a sum of coefficients undetermined."""
        return np.abs(contrasts @ self.ties.T) > _ROUNDING

    def variances(self, contrasts: Floats) -> Floats:
        """Return each contrast's variance, if every residual had a variance of 1."""
        found = np.sum(contrasts @ self.matrix * contrasts, axis=1)
        return np.where(self.undetermined_by(contrasts).any(axis=1), np.inf, found)


def from_reference(groups: int, reference: int, columns: int = 0) -> Floats:
    """Return the contrast of each group with the reference. The groups are the first columns."""
    contrasts = np.eye(groups, max(columns, groups))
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
        inverse = Inverse.of(np.diag(weights) if are_known else sums)
        defined, comparable = (
            _LEAST_INFORMATION * inverse.variances(contrasts) <= contrasts**2 @ (1 / weights)
            for contrasts in (np.eye(len(sums)), from_reference(len(sums), reference))
        )
        return cls(weights, inverse, are_known, defined & compared, comparable & compared)
