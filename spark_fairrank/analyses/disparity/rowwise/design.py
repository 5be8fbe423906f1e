"""The columns of a regression, with categories kept as codes so that thousands cost little."""

from typing import NamedTuple

import numpy as np

from spark_fairrank.analyses.disparity.rowwise.rows import Floats, Ints, Rows

# So many levels are quicker as plain columns, and so many numbers stay in the processor's cache.
_FEW_LEVELS, _BLOCK_NUMBERS = 12, 400_000
_OVER_ANY_LEVEL = 65_537


class Factor(NamedTuple):
    codes: Ints
    levels: int

    def sums(self, values: Floats, weights: Floats | None = None) -> Floats:
        """Sum values, which are by [line, row], into [line, level]."""
        if self.levels <= _FEW_LEVELS and len(values) > 1:
            members = self.codes == np.arange(self.levels)[:, None]
            return values @ (members * (1.0 if weights is None else weights)).T
        lines = values if weights is None else (own * weights for own in values)
        sums = [np.bincount(self.codes, own, self.levels) for own in lines]
        return np.array(sums, dtype=float).reshape(len(values), self.levels)


class Categories(NamedTuple):
    """A control, or several crossed, as a factor. What a fit did not see shares the last code."""

    # In ``Rows.levels`` or, for the values of one number, in ``Rows.numbers``.
    places: tuple[int, ...]
    seen: Ints
    of_number: bool = False

    @classmethod
    def of(cls, rows: Rows, *places: int) -> "Categories":
        return cls(places, np.unique(cls(places, rows.group[:0]).keys(rows)))

    def keys(self, rows: Rows) -> Ints:
        if self.of_number:
            return (rows.numbers[self.places[0]] + 0.0).view(np.int64)
        keys = rows.levels[self.places[0]]
        for place in self.places[1:]:
            keys = keys * _OVER_ANY_LEVEL + rows.levels[place]
        return keys

    def factor(self, rows: Rows) -> Factor:
        keys, count = self.keys(rows), len(self.seen)
        if len(self.places) == 1 and not self.of_number and self.seen[-1] == count - 1:
            return Factor(np.minimum(keys, count), count + 1)
        codes = np.searchsorted(self.seen, keys)
        return Factor(np.where(self.seen.take(codes, mode="clip") == keys, codes, count), count + 1)


class Design(NamedTuple):
    """Coefficients are of the dense columns, then of each factor's levels.

    The last factor may be of any width, since no sum is kept for two of its levels. The columns
    before it are the narrow ones.
    """

    # By [column, row].
    dense: Floats
    factors: list[Factor]

    @classmethod
    def of(cls, dense: Floats, factors: list[Factor], wide: Factor | None) -> "Design":
        return cls(dense, [*factors, wide or Factor(np.zeros(dense.shape[1], dtype=np.int64), 1)])

    @property
    def spans(self) -> list[slice]:
        """Each factor's coefficients."""
        ends = np.cumsum([len(self.dense), *(own.levels for own in self.factors)]).tolist()
        return list(map(slice, ends, ends[1:]))

    @property
    def narrow(self) -> int:
        return self.size - self.factors[-1].levels

    @property
    def size(self) -> int:
        return len(self.dense) + sum(own.levels for own in self.factors)

    def at(self, places: Ints) -> "Design":
        factors = [Factor(own.codes[places], own.levels) for own in self.factors]
        return Design(self.dense.take(places, axis=1), factors)

    def times(self, coefficients: Floats) -> Floats:
        """From [line, column] to [line, row], or the same without lines."""
        values = coefficients[..., : len(self.dense)] @ self.dense
        for own, span in zip(self.factors, self.spans, strict=True):
            levels = coefficients[..., span]
            values += levels if own.levels == 1 else levels.take(own.codes, axis=-1)
        return values

    def summed(self, values: Floats) -> Floats:
        """From [line, row] to each column's sum of them, by [line, column]."""
        lines = np.atleast_2d(values)
        sums = np.hstack([lines @ self.dense.T, *(own.sums(lines) for own in self.factors)])
        return sums if values.ndim > 1 else sums[0]

    def products(self, weights: Floats) -> Floats:
        """Sum each column times each narrow one. A last column has the wide factor's weights."""
        count, spans = len(self.dense), self.spans
        sums, step = np.zeros((self.size, self.narrow + 1)), max(_BLOCK_NUMBERS // count, 4000)
        for start in range(0, len(weights), step):
            scaled = self.dense[:, start : start + step] * np.sqrt(weights[start : start + step])
            sums[:count, :count] += scaled @ scaled.T
        for index, (own, span) in enumerate(zip(self.factors, spans, strict=True)):
            sums[span, :count] = own.sums(self.dense, weights).T
            for other, earlier in zip(self.factors[:index], spans, strict=False):
                both, size = own.codes * other.levels + other.codes, own.levels * other.levels
                sums[span, earlier] = np.bincount(both, weights, size).reshape(own.levels, -1)
            totals = np.bincount(own.codes, weights, own.levels)
            if span is spans[-1]:
                sums[span, -1] = totals
            else:
                sums[: span.start, span] = sums[span, : span.start].T
                sums[span, span] = np.diag(totals)
        return sums

    def narrow_by(self, run: Factor, values: Floats, means: Floats | None) -> Floats:
        """Sum each narrow column times the values, by [column, run of rows].

        ``means`` are by [level of the wide factor, column], and are first taken off.
        """
        starts = np.searchsorted(run.codes, np.arange(run.levels))
        parts = [np.add.reduceat(self.dense * values, starts, axis=1)]
        for own in self.factors[:-1]:
            both = np.bincount(own.codes * run.levels + run.codes, values, own.levels * run.levels)
            parts.append(both.reshape(own.levels, -1))
        sums = np.vstack(parts)
        if means is not None:
            sums -= np.add.reduceat(means[self.factors[-1].codes].T * values, starts, axis=1)
        return sums
