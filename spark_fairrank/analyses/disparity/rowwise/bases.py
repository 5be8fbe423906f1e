"""The ways in which controls become the columns of a regression."""

from typing import NamedTuple

import numpy as np

from spark_fairrank.analyses.disparity.rowwise.design import Categories, Design, Factor
from spark_fairrank.analyses.disparity.rowwise.rows import Bools, Floats, Ints, Rows


def logistic(log_odds: Floats) -> Floats:
    return 1 / (1 + np.exp(-np.maximum(log_odds, -700)))


class Straight(NamedTuple):
    """The plain regression: a constant, numbers, flags of missing ones, groups and categories."""

    centres: Floats
    scales: Floats
    flagged: Ints
    # The number of groups if they are known, and else 0.
    groups: int
    categories: list[Categories]
    wide: Categories | None

    def design(self, rows: Rows) -> Design:
        missing = np.isnan(rows.numbers)
        numbers = (rows.numbers - self.centres[:, None]) / self.scales[:, None]
        numbers[missing] = 0
        dense = np.vstack([np.ones(rows.size), numbers, missing[self.flagged], rows.probabilities])
        factors = [Factor(rows.group, self.groups)] if self.groups else []
        factors += [own.factor(rows) for own in self.categories]
        return Design.of(dense, factors, self.wide and self.wide.factor(rows))


class Bend(NamedTuple):
    """A number as ramps, each of which rises from 0 at one knot to 1 at the next."""

    knots: Floats
    # By [line, knot]: its normal score, and the number itself in standard deviations.
    lines: Floats
    # What a missing number is read as, beside its flag.
    middle: float

    def fill(self, values: Floats, ramps: Floats) -> Floats:
        """Write the ramps, and return the two lines."""
        np.subtract(values, self.knots[:-1, None], out=ramps)
        ramps *= 1 / np.diff(self.knots)[:, None]
        np.clip(ramps, 0, 1, out=ramps)
        return np.diff(self.lines) @ ramps + self.lines[:, :1]


class Terms(NamedTuple):
    """Dense columns of which every two are multiplied. A folded one loses its sign first."""

    columns: Ints
    folded: Bools
    centres: Floats

    def of(self, dense: Floats) -> Floats:
        values = dense[self.columns]
        values[self.folded] = abs(values[self.folded])
        return values - self.centres[:, None]


class Slope(NamedTuple):
    """A dense column whose slope differs by category, in one given pattern."""

    column: int
    categories: Categories
    # By level.
    centres: Floats
    factors: Floats

    def of(self, dense: Floats, rows: Rows) -> Floats:
        codes = self.categories.factor(rows).codes
        return (dense[self.column] - self.centres[codes]) * self.factors[codes]


class Bent(NamedTuple):
    """Controls that may bend, jump and act together.

    The dense columns are a constant, flags of missing numbers, flags of common categories, normal
    scores, straight lines, ramps, products and slopes. Those up to the normal scores are the main
    ones.
    """

    bends: list[Bend]
    flagged: Ints
    # Each common category's place in ``Rows.levels``, and its code.
    common: list[tuple[int, int]]
    terms: Terms
    categories: list[Categories]
    wide: Categories | None
    slopes: tuple[Slope, ...] = ()
    # The crossed categories that clearly matter, so that like rows must share them.
    needed: tuple[Categories, ...] = ()

    @property
    def mains(self) -> int:
        return 1 + len(self.flagged) + len(self.common) + len(self.bends)

    @property
    def ends(self) -> list[int]:
        """Where the straight lines end, and each number's ramps."""
        sizes = (len(own.knots) - 1 for own in self.bends)
        return np.cumsum([self.mains + len(self.bends), *sizes]).tolist()

    def design(self, rows: Rows) -> Design:
        ends, count, mains = self.ends, len(self.terms.columns), self.mains
        dense = np.empty((ends[-1] + count * (count - 1) // 2 + len(self.slopes), rows.size))
        missing, flags = np.isnan(rows.numbers), 1 + len(self.flagged)
        dense[0], dense[1:flags] = 1, missing[self.flagged]
        for at, (place, code) in enumerate(self.common, flags):
            dense[at] = rows.levels[place] == code
        for place, bend in enumerate(self.bends):
            values = np.where(missing[place], bend.middle, rows.numbers[place])
            lines = bend.fill(values, dense[ends[place] : ends[place + 1]])
            dense[mains - len(self.bends) + place], dense[mains + place] = lines
        terms, at = self.terms.of(dense), ends[-1]
        for index in range(1, count):
            np.multiply(terms[:index], terms[index], out=dense[at : at + index])
            at += index
        for place, slope in enumerate(self.slopes, at):
            dense[place] = slope.of(dense, rows)
        factors = [own.factor(rows) for own in self.categories]
        return Design.of(dense, factors, self.wide and self.wide.factor(rows))


class OutcomeModel(NamedTuple):
    """What the reference group gets with given controls."""

    basis: "Bent | Beside"
    coefficients: Floats
    is_logistic: bool
    # What a number is measured from.
    centre: float

    def means(self, linear: Floats) -> Floats:
        return logistic(linear) if self.is_logistic else linear + self.centre

    def slopes(self, means: Floats) -> Floats:
        return means * (1 - means) if self.is_logistic else np.ones(len(means))

    def __call__(self, rows: Rows) -> Floats:
        return self.means(self.basis.design(rows).times(self.coefficients))


class Beside(NamedTuple):
    """A small segment's few columns: a constant, what a shared model says, and a few controls."""

    shared: OutcomeModel
    # The shared model's columns that are kept.
    columns: Ints
    # Of the shared model's linear value in this segment.
    centre: float
    scale: float
    # The penalty that holds the segment's own coefficients to the shared model.
    pull: float

    @property
    def mains(self) -> int:
        return 2 + self.shared.is_logistic + len(self.columns)

    def design(self, rows: Rows) -> Design:
        return self.beside(self.shared.basis.design(rows))

    def beside(self, whole: Design) -> Design:
        linear = whole.times(self.shared.coefficients)
        said = [(linear - self.centre) / self.scale]
        said += [2 * logistic(linear)] if self.shared.is_logistic else []
        return Design.of(np.vstack([whole.dense[0], *said, whole.dense[self.columns]]), [], None)
