"""The first pass of a disparity: sums of products of centred columns, and each stratum's size.

Executors get this module by value, so it may import only numpy and modules that are sent likewise.
"""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from spark_fairrank.analyses.disparity.coded_rows import (
    ONE,
    Columns,
    Floats,
    Name,
    Rows,
    missing_of,
)
from spark_fairrank.core.limits import MAX_CODED_CONTROLS, MAX_DECISIONS, MAX_GROUPS, MAX_STRATA


class Products(NamedTuple):
    """The weighted sum of the product of every two columns. The first column is ``ONE``."""

    names: list[Name]
    # What each number is measured from. One that no row has yet has no centre.
    centres: dict[Name, float]
    sums: Floats

    @classmethod
    def of(cls, rows: Rows) -> "Products":
        present = {name: own[~np.isnan(own)] for name, own in rows.measured().items()}
        # A value of the column itself leaves a constant exactly 0.
        centres = {
            n: float(np.sort(own[:99])[len(own[:99]) // 2])
            for n, own in present.items()
            if len(own)
        }
        names, dense, factors = Columns.of(rows, centres)
        weight, ends = (
            rows.weight * rows.copies,
            np.cumsum([len(names), *(len(f[1]) for f in factors)]),
        )
        sums, weighted = np.zeros((ends[-1], ends[-1])), dense * weight
        sums[: ends[0], : ends[0]] = weighted @ dense.T
        for index, (codes, levels) in enumerate(factors):
            own, count = slice(ends[index], ends[index + 1]), len(levels)
            earlier = [np.array([np.bincount(codes, column, count) for column in weighted])]
            for others, theirs in factors[:index]:
                both = np.bincount(others * count + codes, weight, len(theirs) * count)
                earlier.append(both.reshape(-1, count))
            sums[: ends[index], own] = np.vstack(earlier)
            sums[own, : ends[index]] = sums[: ends[index], own].T
            sums[own, own] = np.diag(earlier[0][0])
        return cls([*names, *(level for _, levels in factors for level in levels)], centres, sums)

    def places(self, names: Collection[Name]) -> list[int]:
        place = {name: index for index, name in enumerate(self.names)}
        return [place[name] for name in names]

    def about(self, centres: Mapping[Name, float]) -> "Products":
        """Return the same sums with the numbers measured from other centres."""
        place, sums = {name: index for index, name in enumerate(self.names)}, self.sums.copy()
        for side in (sums, sums.T):
            for name, centre in self.centres.items():
                flag = place.get(missing_of(name))
                present = side[0] if flag is None else side[0] - side[flag]
                side[place[name]] += (centre - centres[name]) * present
        return Products(self.names, {name: centres[name] for name in self.centres}, sums)

    def centred(self) -> "Products":
        """Return the same sums with each number measured from its mean."""
        totals = dict(zip(self.names, self.sums[0].tolist(), strict=True))
        present = {name: totals[ONE] - totals.get(missing_of(name), 0) for name in self.centres}
        return self.about({n: c + totals[n] / (present[n] or 1) for n, c in self.centres.items()})

    def plus(self, other: "Products") -> "Products":
        centres, names = other.centres | self.centres, list(dict.fromkeys(self.names + other.names))
        total = Products(names, centres, np.pad(self.sums, (0, len(names) - len(self.names))))
        places = total.places(other.names)
        total.sums[np.ix_(places, places)] += other.about(centres).sums
        return total


class Inside(NamedTuple):
    """Where each row is the mean of a cell of rows: what that mean does not show."""

    names: list[Name]
    # By [column, column, cell]: the products of the rows' distances from the cell's means.
    scatter: Floats
    # By [probability, cell]: the sum of each probability, without weights.
    probability_rows: Floats

    def products(self, cells: Any) -> Products:
        return Products(
            [ONE, *self.names], {}, np.pad(self.scatter[..., cells].sum(axis=-1), (1, 0))
        )


class Tally:
    """All that the first pass finds. Its size depends on the columns, and never on the rows.

    Only the driver can tell which decisions are valid, so each has products of its own.
    """

    def __init__(self, unknown_groups: Collection[str]) -> None:
        self._unknown = {None, *unknown_groups}
        # By stratum: rows, weight and weighted outcome, then each probability's rows and weight.
        self.strata: dict[tuple[Any, ...], Floats] = {}
        self.products: dict[str | None, Products] = {}
        # The controls' columns, which are counted before any sums are made of them.
        self.controls: set[Name] = set()

    @property
    def coded_controls(self) -> int:
        """One level of each control is its base, and needs no column."""
        return len(self.controls) - len({name[1] for name in self.controls if name[0] == "level"})

    @property
    def is_past_a_limit(self) -> bool:
        """Once it is, nothing more is summed, and the driver refuses the input."""
        groups = {group for group, _, _ in self.strata if None not in group}
        decisions = {decision for _, decision, fault in self.strata if not fault}
        return (
            self.coded_controls > MAX_CODED_CONTROLS
            or len(groups) > MAX_GROUPS
            or len(decisions - {None}) > MAX_DECISIONS
            or len(self.strata) > MAX_STRATA
        )

    def add(self, rows: Rows, inside: Inside | None = None) -> None:
        codes, strata = rows.strata
        self._add_strata(
            rows, inside.probability_rows if inside else rows.probabilities.T * rows.copies
        )
        known = np.array(
            [not f and self._unknown.isdisjoint(group) for group, _, f in strata], bool
        )
        compared = rows.at(known[codes])
        self.controls.update(
            level for _, levels in list(compared.factors())[1:] for level in levels
        )
        for control, values in compared.numbers.items():
            kinds = ("number", "missing") if np.isnan(values).any() else ("number",)
            self.controls.update((kind, control) for kind in kinds)
        if self.is_past_a_limit:
            return
        for decision in dict.fromkeys(stratum[1] for stratum in strata):
            chosen = (known & np.array([own == decision for _, own, _ in strata]))[codes]
            for chunk in rows.at(chosen).chunks():
                self._add_products(decision, Products.of(chunk))
            if inside and chosen.any():
                self._add_products(decision, inside.products(chosen))

    def _add_strata(self, rows: Rows, probability_rows: Floats) -> None:
        (codes, strata), weight, shares = (
            rows.strata,
            rows.weight * rows.copies,
            rows.probabilities.T,
        )
        terms = rows.copies, weight, weight * rows.outcome, *probability_rows, *(shares * weight)
        totals = np.array([np.bincount(codes, term, len(strata)) for term in terms]).T
        for stratum, own in zip(strata, totals, strict=True):
            if own[0]:
                self.strata[stratum] = self.strata.get(stratum, 0) + own

    def _add_products(self, decision: str | None, products: Products) -> None:
        earlier = self.products.get(decision)
        self.products[decision] = earlier.plus(products) if earlier else products

    def state(self) -> tuple[Any, ...]:
        """Return the tally in built-in types, which any process can unpickle."""
        return self.strata, {d: tuple(own) for d, own in self.products.items()}, self.controls

    def add_state(self, state: tuple[Any, ...]) -> None:
        strata, products, controls = state
        if self.is_past_a_limit:
            return
        self.strata |= {key: self.strata.get(key, 0) + own for key, own in strata.items()}
        self.controls |= controls
        for decision, own in () if self.is_past_a_limit else products.items():
            self._add_products(decision, Products(*own))
