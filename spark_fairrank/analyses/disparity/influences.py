"""The second pass of a disparity: how much each row, or cluster, moves each estimate.

A row's influence on an estimate is its weight, times its leverage, times its residual. The sums of
products of the influences are the sandwich covariance.

Executors get this module by value, so it may import only numpy and modules that are sent likewise.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spark_fairrank.analyses.disparity.coded_rows import Columns, Floats, Name, Rows


class Block(NamedTuple):
    """Estimates that come from one regression. Leverages and residual are linear in the columns."""

    # By [estimate, column], and by column.
    leverages: Floats
    residual: Floats
    # What each estimate takes from the residual: its own mean, where rows count towards several.
    offsets: Floats
    # Whether it is of the rows with no usable group, and not of the others.
    ungrouped: bool = False
    # Whether no two of the estimates share a row or a cluster.
    apart: bool = False


class Spread(NamedTuple):
    """A block's sums over its draws, which are rows or clusters."""

    # Of the products of two influences, and of each influence and its cube.
    products: Floats
    totals: Floats
    cubes: Floats
    # A draw's reach is the sum of its rows' weighted leverages, in size. Of its square and fourth
    # power, and the number of draws that have any.
    squares: Floats
    fourths: Floats
    reached: Floats
    # Of a row's squared reach, times its share of the weight of its categories.
    crowded: Floats


_OTHER_SUMS = len(Spread._fields) - 1


class Plan(NamedTuple):
    names: list[Name]
    centres: dict[Name, float]
    blocks: list[Block]
    # The keys of the compared groups.
    groups: list[tuple[str, ...]]
    # With a decision column: the outcome of each valid decision.
    outcomes: dict[str, float] | None
    # The faults of rows that lack nothing but a group.
    faults_of_groups: tuple[int, ...]
    # By column: 1 over the weight of a control's category, and else 0.
    rarities: Floats

    def filled(self, sums: Floats) -> tuple[Floats, list[Spread]]:
        """Name the parts of a flat array: the compared rows and draws, then each block's sums."""
        spreads, start = [], 2
        for block in self.blocks:
            size = len(block.offsets)
            own = sums[start : start + size * (size + _OTHER_SUMS)].reshape(-1, size)
            spreads.append(Spread(own[:size], *own[size:]))
            start += own.size
        return sums[:2], spreads

    @property
    def size(self) -> int:
        return 2 + sum(
            len(block.offsets) * (len(block.offsets) + _OTHER_SUMS) for block in self.blocks
        )

    def summed(self, batches: Iterable[Rows]) -> Floats:
        """Sum batches of rows, which must be sorted by any cluster."""
        sums, held, last = np.zeros(self.size), None, None
        width = 2 * sum(len(block.offsets) for block in self.blocks)
        for rows in (chunk for batch in batches for chunk in self._usable(batch).chunks(width)):
            terms = self._terms(rows)
            if rows.cluster is None:
                self._add(sums, terms, rows.copies)
                continue
            starts = np.flatnonzero(np.append(True, rows.cluster[1:] != rows.cluster[:-1]))
            terms = np.add.reduceat(terms * rows.copies, starts, axis=1)
            # The last cluster of a chunk may go on in the next.
            if held is not None and last == rows.cluster[0]:
                terms[:, :1] += held
            elif held is not None:
                terms = np.hstack([held, terms])
            held, last = terms[:, -1:], rows.cluster[-1]
            self._add(sums, terms[:, :-1], np.ones(terms.shape[1] - 1))
        if held is not None:
            self._add(sums, held, np.ones(1))
        return sums

    def _usable(self, rows: Rows) -> Rows:
        codes, strata = rows.strata
        outcomes = np.array(
            [self.outcomes.get(s[1], np.nan) if self.outcomes else 0 for s in strata]
        )
        sound = np.array([fault in (0, *self.faults_of_groups) for _, _, fault in strata], bool)
        rows = rows._replace(outcome=rows.outcome + outcomes[codes])
        return rows.at((sound & ~np.isnan(outcomes))[codes])

    def _terms(self, rows: Rows) -> Floats:
        """Return, by [term, row], if it is compared, its share of categories, and each block's."""
        (codes, strata), groups = rows.strata, set(self.groups)
        compared = np.array([not fault and group in groups for group, _, fault in strata])[codes]
        columns = Columns.of(rows, self.centres)
        terms = [compared[None], self._values(self.rarities[None], columns) * rows.weight]
        for block in self.blocks:
            values = self._values(np.vstack([block.residual, block.leverages]), columns)
            leverages = values[1:] * (rows.weight * (compared != block.ungrouped))
            terms += [leverages * (values[0] - block.offsets[:, None]), np.abs(leverages)]
        return np.vstack(terms)

    def _values(self, forms: Floats, columns: Columns) -> Floats:
        # A level that no compared row has gets the last column, of zeros.
        forms, place = np.pad(forms, ((0, 0), (0, 1))), {n: i for i, n in enumerate(self.names)}
        values = forms[:, [place.get(name, -1) for name in columns.names]] @ columns.dense
        for codes, levels in columns.factors:
            values += forms[:, np.array([place.get(level, -1) for level in levels])[codes]]
        return values

    def _add(self, sums: Floats, terms: Floats, copies: Floats) -> None:
        counts, spreads = self.filled(sums)
        counts += terms[0] @ copies, (terms[0] > 0) @ copies
        for block, spread, (influence, reach) in zip(
            self.blocks, spreads, self._parts(terms), strict=True
        ):
            if block.apart:
                spread.products[np.diag_indices(len(reach))] += influence**2 @ copies
            else:
                spread.products[:] += (influence * copies) @ influence.T
            squares = reach**2
            for total, term in zip(
                spread[1:],
                (
                    influence,
                    influence**2 * influence,
                    squares,
                    squares**2,
                    reach > 0,
                    squares * terms[1],
                ),
                strict=True,
            ):
                total += np.dot(term, copies)

    def _parts(self, terms: Floats) -> Iterator[list[Floats]]:
        ends = np.cumsum([2, *(2 * len(block.offsets) for block in self.blocks)])
        return (np.split(terms[start:end], 2) for start, end in pairwise(ends))
