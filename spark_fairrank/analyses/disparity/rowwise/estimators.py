"""What each estimator sums over the rows, once the driver has fitted it."""

from typing import NamedTuple

import numpy as np

from spark_fairrank.analyses.disparity.rowwise.bases import Bent, OutcomeModel, Straight, logistic
from spark_fairrank.analyses.disparity.rowwise.design import Design, Factor
from spark_fairrank.analyses.disparity.rowwise.overlap import Overlap
from spark_fairrank.analyses.disparity.rowwise.rows import Floats, Rows
from spark_fairrank.analyses.disparity.rowwise.sums import Influences, Sums, runs_of
from spark_fairrank.core.scores.clusters import BUCKETS, MASKS, split_hashes


def _moments(weights: Floats, residuals: Floats) -> Floats:
    """Return w, wr, wr², wr⁴, w² and w²r²."""
    squares = residuals * residuals
    second = weights * squares
    rest = second * squares, weights * weights, weights * second
    return np.array([weights, weights * residuals, second, *rest])


class RawMeans(NamedTuple):
    """The groups' means before any controls. The arrays end with any rows that have no group."""

    groups: int
    means: Floats
    weights: Floats
    # With probabilities: the regression's means, and the inverse of its sums of products.
    regression: tuple[Floats, Floats] | None
    # Whether to count decisions as an audit does.
    are_shares: bool

    def add(self, rows: Rows, sums: Sums) -> None:
        size = len(self.means)
        for chunk in rows.chunks(
            20 + 4 * size * (rows.cluster is not None or bool(self.regression))
        ):
            every, grouped = np.arange(chunk.size), chunk.group < self.groups
            sums.add("rows", [chunk.copies.sum(), chunk.copies @ grouped])
            if chunk.cluster is not None:
                counted = chunk._replace(group=1 - grouped)
                sums.add_influences(
                    "draws", 2, counted, [Influences(every, *np.ones((2, len(every))))]
                )
            for name, (reach, residuals) in self._terms(chunk).items():
                sums.add_influences(
                    name, size, chunk, [Influences(every, reach * residuals, reach)]
                )
            if not self.regression:
                moments = _moments(chunk.weight, chunk.outcome - self.means[chunk.group])
                sums.add("raw moments", Factor(chunk.group, size).sums(moments, chunk.copies))
            if self.are_shares:
                self._add_decisions(chunk, sums)

    def _terms(self, rows: Rows) -> dict[str, tuple[Floats, Floats]]:
        if not self.regression:
            reach = rows.weight / self.weights[rows.group]
            return {"weighted": (reach, rows.outcome - self.means[rows.group])}
        (means, inverse), ungrouped = self.regression, rows.group == self.groups
        members = np.vstack([rows.probabilities * ~ungrouped, ungrouped])[: len(means)]
        weighted = members * rows.weight
        return {
            "weighted": (weighted / self.weights[:, None], rows.outcome - self.means[:, None]),
            "regression": (inverse @ weighted, rows.outcome - means @ members),
        }

    def _add_decisions(self, rows: Rows, sums: Sums) -> None:
        cell = Factor(rows.group, len(self.means))
        if rows.cluster is not None:
            bucket, bits = split_hashes(rows.cluster)
            cell = Factor(cell.codes * BUCKETS + bucket, cell.levels * BUCKETS)
            masks = np.zeros((MASKS, cell.levels), dtype=np.int64)
            for own, bit in zip(masks, bits, strict=True):
                np.bitwise_or.at(own, cell.codes, bit)
            sums.add("masks", masks)
        weights = np.array([rows.weight, rows.weight**2])
        sums.add("decisions", cell.sums(np.vstack([weights, weights * rows.outcome]), rows.copies))


class PlainFit(NamedTuple):
    coefficients: Floats
    # By [level of the wide factor, narrow column], if there is such a factor.
    means: Floats | None
    is_robust: bool


class PlainRegressions(NamedTuple):
    """One more step of Newton's method on all rows, and the middle of its sandwich."""

    groups: int
    basis: Straight
    centre: float
    # The fit named "linear" and, for a decision, the one named "logistic".
    fits: dict[str, PlainFit]

    def add(self, rows: Rows, sums: Sums) -> None:
        size = len(self.fits["linear"].coefficients)
        width = 20 + 2 * len(self.basis.centres) + size * (rows.cluster is not None)
        for chunk in rows.at(rows.group < self.groups).chunks(width, size):
            design, mass = self.basis.design(chunk), chunk.mass
            for name, fit in self.fits.items():
                linear = design.times(fit.coefficients)
                means = logistic(linear) if name == "logistic" else linear + self.centre
                slopes = means * (1 - means) if name == "logistic" else 1
                residuals = chunk.outcome - means
                sums.add(f"{name} curvature", design.products(mass * slopes))
                sums.add(f"{name} gradient", design.summed(mass * residuals))
                if fit.is_robust and chunk.cluster is None:
                    sums.add(f"{name} middle", design.products(mass * chunk.weight * residuals**2))
                elif fit.is_robust and chunk.cluster is not None:
                    run, clusters = runs_of(chunk.cluster)
                    scores = design.narrow_by(run, mass * residuals, fit.means)
                    sums.add_clusters(name, clusters, scores[None])


class Leverage(NamedTuple):
    """How much of a reference row's residual the outcome model took up by fitting it."""

    # By column: 1 over the weight of a category.
    rarities: Floats
    # By [line, column], where rows are few: the lines whose squares add the dense columns' part.
    roots: Floats
    # The residuals' variance, which stands in for what was taken up.
    variance: float

    def of(self, design: Design, weights: Floats) -> Floats:
        found = design.times(self.rarities) + np.square(design.times(self.roots)).sum(axis=0)
        return np.minimum(weights * found, 1)


class LikeRows(NamedTuple):
    """The doubly robust estimate: a group's residuals, minus those of reference rows like it."""

    reference: int
    model: OutcomeModel
    overlap: Overlap
    leverage: Leverage
    # By [group, column]: the logarithm of a reference row's share of the group, and what the
    # outcome model adds to that share where it makes up for the imbalance that is left.
    tilts: Floats
    corrections: Floats
    # By group: the highest such logarithm in the fit, its weight, and its mean residual.
    highest: Floats
    weights: Floats
    residuals: Floats
    # Whether the models were fitted on only some of the rows.
    is_sample: bool
    is_log: bool

    def add(self, rows: Rows, sums: Sums) -> None:
        size, columns = self.tilts.shape
        rows, dense = rows.at(self.overlap(rows)), self.model.basis.mains
        for chunk in rows.chunks(4 * (dense + size), columns):
            theirs = chunk.group == self.reference
            own, other = np.flatnonzero(~theirs), np.flatnonzero(theirs)
            parts = [
                Influences(own, *self._add_own(chunk.at(own), sums)),
                Influences(other, *self._add_reference(chunk.at(other), sums)),
            ]
            sums.add_influences("adjusted", size, chunk, parts)

    def _add_own(self, rows: Rows, sums: Sums) -> tuple[Floats, Floats]:
        design, group = self.model.basis.design(rows), Factor(rows.group, len(self.weights))
        means = self.model.means(design.times(self.model.coefficients))
        residuals = rows.outcome - means - self.residuals[rows.group]
        sums.add("own moments", group.sums(_moments(rows.weight, residuals), rows.copies))
        amounts = rows.weight * np.exp(rows.outcome * self.is_log)
        sums.add("own sizes", group.sums(np.array([np.ones(rows.size), amounts]), rows.copies))
        if self.is_sample:
            members = (rows.group == np.arange(group.levels)[:, None]) * rows.mass
            lines = np.vstack([members * self.model.slopes(means), members])
            sums.add("own columns", design.summed(lines).reshape(2, group.levels, -1))
        reach = rows.weight / self.weights[rows.group]
        return reach * residuals, reach

    def _add_reference(self, rows: Rows, sums: Sums) -> tuple[Floats, Floats]:
        design, size = self.model.basis.design(rows), len(self.weights)
        lines = design.times(np.vstack([self.model.coefficients, self.tilts, self.corrections]))
        means = self.model.means(lines[0])
        residuals, slopes = rows.outcome - means, self.model.slopes(means)
        shares = np.exp(np.minimum(lines[1 : size + 1], self.highest[:, None])) * rows.weight
        reach = shares + lines[size + 1 :] * rows.weight
        taken = self.leverage.of(design, rows.weight * slopes)
        whole = residuals * np.sqrt(1 + taken)
        unseen = taken * taken * self.leverage.variance
        squares = whole * whole + unseen
        powers = np.array([np.ones(rows.size), residuals, squares, squares * squares])
        sums.add("like moments", (powers * rows.copies) @ shares.T)
        sums.add(
            "like spread", (np.array([powers[0], squares, unseen]) * rows.copies) @ (reach**2).T
        )
        if self.is_sample:
            lines = np.vstack(
                [shares * slopes, shares, shares * residuals, rows.weight * residuals]
            )
            columns = design.summed(lines * rows.copies)
            sums.add("like columns", columns[:-1].reshape(3, size, -1))
            sums.add("gradient", columns[-1])
        return -reach * whole, reach


class Partialled(NamedTuple):
    """With probabilities: the regression on them, once the bent controls are taken out of both."""

    basis: Bent
    centre: float
    # By [line, column]: what the controls predict of the outcome, and of each probability.
    predicted: Floats
    coefficients: Floats
    inverse: Floats
    # The weight and the mean residual of any rows with no group.
    ungrouped: tuple[float, float] | None
    is_log: bool

    def add(self, rows: Rows, sums: Sums) -> None:
        groups = len(self.coefficients)
        for chunk in rows.chunks(4 * (self.basis.mains + groups), self.predicted.shape[1]):
            predicted = self.basis.design(chunk).times(self.predicted)
            grouped = chunk.group < groups
            left = (chunk.probabilities * grouped) - predicted[1:]
            residuals = chunk.outcome - self.centre - predicted[0] - self.coefficients @ left
            weighted = left * (chunk.weight * grouped)
            sums.add("partial curvature", (weighted * chunk.copies) @ left.T)
            sums.add("partial gradient", weighted @ (chunk.copies * residuals))
            amounts = chunk.mass * grouped * np.exp(chunk.outcome * self.is_log)
            sums.add("partial amounts", chunk.probabilities @ amounts)
            reach = self.inverse @ weighted
            if self.ungrouped:
                weight, mean = self.ungrouped
                residuals -= mean * ~grouped
                reach = np.vstack([reach, chunk.weight * ~grouped / weight])
            every = np.arange(chunk.size)
            sums.add_influences(
                "adjusted", len(reach), chunk, [Influences(every, reach * residuals, reach)]
            )
