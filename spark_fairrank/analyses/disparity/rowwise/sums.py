"""Named sums over rows, which add up across batches and executors.

A row's influence on an estimate is its reach, which is its weight times its leverage, times its
residual. The sums of products of the draws' influences are the sandwich covariance. A draw is a
cluster or, if there are none, a row.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spark_fairrank.analyses.disparity.rowwise.design import Factor
from spark_fairrank.analyses.disparity.rowwise.rows import Floats, Ints, Rows

# All add up but "masks", whose bits are joined.
Totals = dict[str, NDArray[Any]]


class Influences(NamedTuple):
    """Of the rows at these positions. Each moves its own group's estimate or, in 2-D, every one."""

    at: Ints
    influence: Floats
    reach: Floats


class Spread(NamedTuple):
    """Some estimates' sums over the draws."""

    covariance: Floats
    cubes: Floats
    # Of the square and the fourth power of a draw's reach, and the draws that have any.
    squares: Floats
    fourths: Floats
    reached: Floats

    @classmethod
    def of(cls, totals: Totals, name: str) -> "Spread":
        variances, *others = totals[f"{name} powers"]
        covariance = totals.get(f"{name} products", np.zeros((len(variances),) * 2)).copy()
        np.fill_diagonal(covariance, variances)
        return cls(covariance, *others)

    @property
    def draws(self) -> Floats:
        """The number of equal draws that each estimate's variance rests on, and at least 1."""
        return np.fmax(self.squares**2 / np.where(self.fourths > 0, self.fourths, np.inf), 1)


def _powers(influence: Floats, reach: Floats) -> Sequence[Floats]:
    variances, squares = influence * influence, reach * reach
    return variances, variances * influence, squares, squares * squares, np.sign(squares)


def runs_of(cluster: Ints) -> tuple[Factor, Ints]:
    """Number the clusters of sorted rows, and list them."""
    starts = np.append(True, cluster[1:] != cluster[:-1])
    return Factor(np.cumsum(starts) - 1, int(starts.sum())), cluster[starts]


class Sums:
    def __init__(self) -> None:
        self._totals: Totals = {}
        # The last cluster of a chunk may go on in the next.
        self._held: dict[str, tuple[int, Floats]] = {}

    def add(self, name: str, values: Any) -> None:
        if name not in self._totals:
            self._totals[name] = np.array(values, dtype=np.int64 if name == "masks" else float)
        elif name == "masks":
            self._totals[name] |= values
        else:
            self._totals[name] += values

    def add_influences(self, name: str, size: int, rows: Rows, parts: Iterable[Influences]) -> None:
        if rows.cluster is None:
            for at, influence, reach in parts:
                if influence.ndim > 1:
                    self._add_draws(name, [influence, reach], rows.copies[at])
                else:
                    own, powers = Factor(rows.group[at], size), np.array(_powers(influence, reach))
                    self.add(f"{name} powers", own.sums(powers, rows.copies[at]))
            return
        (run, count), clusters = runs_of(rows.cluster)
        terms = np.zeros((2, size, count))
        for at, influence, reach in (own for own in parts if len(own.at)):
            values = np.array([influence, abs(reach)]) * rows.copies[at]
            if influence.ndim > 1:
                starts = np.flatnonzero(np.diff(run[at], prepend=-1))
                terms[..., run[at][starts]] += np.add.reduceat(values, starts, axis=2)
            else:
                cell = rows.group[at] * count + run[at]
                terms += np.reshape(
                    [np.bincount(cell, v, size * count) for v in values], terms.shape
                )
        self.add_clusters(name, clusters, terms)

    def add_clusters(self, name: str, clusters: Ints, terms: Floats) -> None:
        """``terms`` are by [influence and any reach, estimate, cluster]."""
        last, held = self._held.get(name, (None, None))
        if held is not None and last == clusters[0]:
            terms[..., :1] += held
        elif held is not None:
            terms = np.concatenate([held, terms], axis=2)
        self._held[name] = int(clusters[-1]), terms[..., -1:].copy()
        self._add_draws(name, terms[..., :-1], np.ones(terms.shape[2] - 1))

    def _add_draws(self, name: str, terms: Sequence[Floats] | Floats, copies: Floats) -> None:
        scaled = terms[0] * np.sqrt(copies)
        self.add(f"{name} products", scaled @ scaled.T)
        if len(terms) > 1:
            self.add(f"{name} powers", [own @ copies for own in _powers(*terms)])

    def closed(self) -> Totals:
        while self._held:
            name, (_, held) = self._held.popitem()
            self._add_draws(name, held, np.ones(1))
        return self._totals
