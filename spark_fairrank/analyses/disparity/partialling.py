"""The adjusted difference with group probabilities: a regression on them and the bent controls."""

import numpy as np

from spark_fairrank.analyses.disparity.bending import FOR_NUMBERS, bent
from spark_fairrank.analyses.disparity.least_squares import Inverse
from spark_fairrank.analyses.disparity.newton import Solver
from spark_fairrank.analyses.disparity.overlapping import overlap_of
from spark_fairrank.analyses.disparity.rowwise.bases import OutcomeModel
from spark_fairrank.analyses.disparity.rowwise.estimators import Partialled
from spark_fairrank.analyses.disparity.rowwise.expected import Expectation, smearing_of
from spark_fairrank.analyses.disparity.rowwise.rows import Rows
from spark_fairrank.analyses.disparity.rowwise.sums import Spread, Totals
from spark_fairrank.core.scores.table import Floats
from spark_fairrank.stats.means import Means


class Partialling:
    """Making one takes the controls out of the outcome and out of each probability."""

    def __init__(self, rows: Rows, reference: int, ungrouped_weight: float, is_log: bool) -> None:
        groups = len(rows.probabilities)
        own, strays = rows.at(rows.group < groups), rows.at(rows.group == groups)
        everyone, mass = np.ones(own.size, dtype=bool), own.mass
        basis = bent(own, everyone, own.category_places)
        design, centre = basis.design(own), float(np.average(own.outcome, weights=mass))
        solver = Solver.of(design.products(mass), FOR_NUMBERS.of(basis, design, own))
        given = np.vstack([own.outcome - centre, own.probabilities])
        predicted = solver.solve(design.summed(given * mass))
        outcome, *_ = left = given - design.times(predicted)
        self._others = np.arange(groups) != reference
        self._columns = len(basis.ends) + basis.ends[-1] + design.size - len(design.dense)
        inverse = self._inverse((left[1:] * mass) @ left[1:].T)
        coefficients = inverse @ (left[1:] @ (mass * outcome))
        model = OutcomeModel(basis, predicted[0] - coefficients @ predicted[1:], False, centre)
        mean = np.average(strays.outcome - model(strays), weights=strays.mass) if strays.size else 0
        ungrouped = (ungrouped_weight, float(mean)) if ungrouped_weight else None
        self.estimator = Partialled(
            basis, centre, predicted, coefficients, inverse, ungrouped, is_log
        )
        explained = own.outcome - outcome + coefficients @ left[1:]
        smearing = smearing_of(own, explained) if is_log else None
        self.expectation = Expectation(model, overlap_of(basis, own, everyone), smearing)

    def _inverse(self, products: Floats) -> Floats:
        return Inverse.of(products * np.outer(self._others, self._others)).matrix

    def finish(self, totals: Totals, raw: Means) -> Means:
        spread, estimator = Spread.of(totals, "adjusted"), self.estimator
        step = self._inverse(totals["partial curvature"]) @ totals["partial gradient"]
        last = [estimator.ungrouped[1]] if estimator.ungrouped else []
        rows = totals["rows"][1]
        draws = spread.draws
        free = rows - self._columns - len(step)
        draws = draws if free > 0 and raw.draws[raw.reference] > 1.5 else np.ones(len(draws))
        draws[raw.reference] = np.inf
        return Means(
            np.append(estimator.coefficients + step, last),
            spread.covariance,
            draws,
            raw.reference,
            raw.comparable,
            raw.comparable,
            raw.correction * (rows - len(step)) / max(free, 1),
            raw.clustered,
            cubes=None if raw.cubes is None else spread.cubes,
            noise=raw.noise,
        )
