"""From the first pass to coefficients and a plan for the second, and from that to their errors."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spark_fairrank.analyses.disparity.coded_rows import OUTCOME, Name
from spark_fairrank.analyses.disparity.comparisons import Clusters
from spark_fairrank.analyses.disparity.controls import controls_in
from spark_fairrank.analyses.disparity.grouping import Grouping
from spark_fairrank.analyses.disparity.influences import Block, Plan, Spread
from spark_fairrank.analyses.disparity.least_squares import Inverse, Memberships, from_reference
from spark_fairrank.analyses.disparity.products import Products
from spark_fairrank.analyses.disparity.settings import DisparitySettings
from spark_fairrank.checks.reviews import CONTROL_PREDICTS_GROUP, CONTROL_REVEALS_GROUP
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.notices import Notice
from spark_fairrank.core.rows.faults import Fault
from spark_fairrank.core.scores.table import Floats
from spark_fairrank.figures.words import named
from spark_fairrank.stats.means import Means

# The controls nearly give a group away if they multiply its difference's variance by this much.
_NEAR_MISS = 5.0
# The shares of several controls' categories can add up to over 1.
_MOST_TAKEN = 0.75


class Ungrouped(NamedTuple):
    """The rows that have an outcome and no usable group."""

    rows: int
    weight: float
    mean: float


class Estimator(NamedTuple):
    means: Floats
    block: Block
    # The number of coefficients that its regression has.
    rank: int


class Regression:
    """Making one solves for the coefficients. ``products`` are those of the compared rows."""

    def __init__(
        self,
        products: Products,
        grouping: Grouping,
        settings: DisparitySettings,
        ungrouped: Ungrouped | None,
    ) -> None:
        self._products, self._grouping, self._settings = products.centred(), grouping, settings
        self._sums, self._ungrouped = self._products.sums, ungrouped
        if not np.isfinite(self._sums).all():
            raise FairRankError(
                "The outcome, a control or the weights are too large to be squared and summed. "
                "Divide them by a constant."
            )
        members: list[Name] = [("probability", column) for column in grouping.probabilities]
        members = members or [("group", group.key) for group in grouping.groups]
        *self._members, self._outcome = self._products.places([*members, OUTCOME])
        self.memberships = Memberships.of(
            self._among(self._members), grouping.reference, grouping.compared
        )
        self.controls = controls_in(self._products, settings.control_cols)
        self._columns = [*self._members, *(c for own in self.controls for c in own.columns)]
        self._inverse = Inverse.of(self._among(self._columns))
        self._contrasts = from_reference(len(members), grouping.reference, len(self._columns))
        self._estimators = self._solved()

    def _among(self, columns: list[int]) -> Floats:
        return self._sums[np.ix_(columns, columns)]

    def _coefficients(self, columns: list[int], inverse: Inverse) -> Floats:
        return inverse.matrix @ self._sums[columns, self._outcome]

    def _form(self, columns: list[int], factors: Floats) -> Floats:
        """Spread factors of some columns over all of them."""
        form = np.zeros((*factors.shape[:-1], len(self._sums)))
        form[..., columns] = factors
        return form

    def _fit(self, columns: list[int], inverse: Inverse, contrasts: Floats) -> Estimator:
        coefficients = self._coefficients(columns, inverse)
        residual = self._form([self._outcome, *columns], np.append(1, -coefficients))
        leverages = self._form(columns, contrasts @ inverse.matrix)
        block = Block(leverages, residual, np.zeros(len(contrasts)))
        return Estimator(contrasts @ coefficients, block, int(inverse.kept.sum()))

    def _solved(self) -> dict[str, Estimator]:
        members, memberships = self._members, self.memberships
        outcome = self._form([self._outcome], np.ones(1))
        means = self._sums[members, self._outcome] / memberships.weights
        apart = memberships.are_known and not self._settings.clustered
        block = Block(
            self._form(members, np.diag(1 / memberships.weights)), outcome, means, apart=apart
        )
        found = {"weighted": Estimator(means, block, len(members))}
        if not memberships.are_known:
            found["regression"] = self._fit(members, memberships.inverse, np.eye(len(members)))
        if self.controls:
            found["adjusted"] = self._fit(self._columns, self._inverse, self._contrasts)
        if not self._ungrouped:
            return found
        # They take no part in any regression, and are only compared with what it predicts.
        share = self._form([0], np.array([[1 / self._ungrouped.weight]]))
        mean = np.array([self._ungrouped.mean - self._products.centres[OUTCOME]])
        found["ungrouped"] = Estimator(mean, Block(share, outcome, mean, ungrouped=True), 0)
        if self.controls:
            residual = found["adjusted"].block.residual.copy()
            base, residual[members] = -residual[[members[self._grouping.reference]]], 0
            found["ungrouped adjusted"] = Estimator(
                0 * base, Block(share, residual, base, ungrouped=True), 0
            )
        return found

    def plan(self, outcomes: dict[str, float] | None) -> Plan:
        keys = [group.key or () for group in self._grouping.groups]
        keys = [()] if self._grouping.probabilities else keys
        blocks = [estimator.block for estimator in self._estimators.values()]
        faults = Fault.PROBABILITY.value, Fault.PERCENTAGE.value
        names, rarities = self._products.names, np.zeros(len(self._sums))
        # A cluster usually holds its small categories whole, and so loses nothing to them.
        if not self._settings.clustered:
            used = {("level", place) for place, own in enumerate(self.controls) if own.columns}
            levels = np.array([name[:2] in used for name in names])
            rarities[levels] = 1 / self._sums[0, levels]
        return Plan(names, self._products.centres, blocks, keys, outcomes, faults, rarities)

    def means(
        self, rows: float, draws: float, found: list[Spread]
    ) -> tuple[Means, Means | None, Clusters | None]:
        """Return the means before and after the controls. Any ungrouped rows come last."""
        spreads = dict(zip(self._estimators, found, strict=True))
        raw = self._means("weighted", spreads, rows, draws)
        reach = self._with_ungrouped("weighted", spreads)
        clusters = None
        if self._settings.clustered:
            apart = draws / spreads["weighted"].reached.sum()
            clusters = Clusters(reach.reached, 1 / reach.squares, apart)
        if self._settings.of_decisions:
            raw = replace(raw, even_draws=1 / reach.squares)
        if "regression" in spreads:
            raw = replace(self._means("regression", spreads, rows, draws), rival=raw)
        raw = self._where_defined(raw)
        if not self.controls:
            return raw, None, clusters
        adjusted = self._means("adjusted", spreads, rows, draws)
        comparable = raw.comparable.copy()
        comparable[: len(self._members)] &= np.isfinite(self._inverse.variances(self._contrasts))
        # A group of one draw leaves no residual, whatever the controls.
        alone = np.minimum(raw.draws, raw.draws[raw.reference]) < 1.5
        own_draws = np.where(alone, 1, adjusted.draws)
        own_draws[raw.reference] = np.inf
        adjusted = replace(
            adjusted, draws=own_draws, defined=comparable, comparable=comparable, raw=raw
        )
        return raw, adjusted, clusters

    def _where_defined(self, means: Means) -> Means:
        more = np.ones(1 if self._ungrouped else 0, dtype=bool)
        defined = np.append(self.memberships.defined, more)
        comparable = np.append(self.memberships.comparable, more & defined[means.reference])
        rival = means.rival and self._where_defined(means.rival)
        return replace(means, defined=defined, comparable=comparable, rival=rival)

    def _with_ungrouped(self, name: str, spreads: dict[str, Spread]) -> Spread:
        own = spreads[name]
        if not (more := spreads.get("ungrouped adjusted" if name == "adjusted" else "ungrouped")):
            return own
        products = np.pad(own.products, (0, 1))
        products[-1, -1] = more.products[0, 0]
        return Spread(products, *map(np.append, own[1:], more[1:]))

    def _means(self, name: str, spreads: dict[str, Spread], rows: float, draws: float) -> Means:
        estimator, spread = self._estimators[name], self._with_ungrouped(name, spreads)
        means, groups = estimator.means, self._estimators["weighted"].rank
        if self._ungrouped:
            last = spread.totals[-1:] if name == "adjusted" else self._estimators["ungrouped"].means
            means = np.append(means, last)
        with np.errstate(all="ignore"):
            free = np.float64(max(rows - estimator.rank, 0))
            correction = draws / np.float64(draws - 1) * (rows - 1) / free
            even = np.fmax(spread.squares**2 / spread.fourths, 1)
            for_controls = np.full(len(means), max((rows - groups) / free, 1))
            if name == "adjusted":
                # A small category's own coefficient takes up much of its rows' residuals.
                taken = np.minimum(spread.crowded / spread.squares, _MOST_TAKEN)
                for_controls = np.fmax(for_controls, 1 / (1 - taken))
        everyone = np.ones(len(means), dtype=bool)
        return Means(
            means + (0 if name == "adjusted" else self._products.centres[OUTCOME]),
            spread.products,
            even if np.isfinite(correction) else np.ones(len(means)),
            self._grouping.reference,
            everyone,
            everyone,
            correction if np.isfinite(correction) else np.nan,
            for_controls,
            self._settings.clustered,
            cubes=None if self._settings.of_decisions else spread.cubes,
            noise=1e-20 * self._sums[self._outcome, self._outcome] / self._sums[0, 0],
        )

    def explained(self) -> Floats:
        """Return, by [group, control], how much of a group's difference a control accounts for.

        It is the group's difference in the control, times the control's coefficient (Gelbach).
        """
        groups = len(self._members)
        coefficients = self._coefficients(self._columns, self._inverse)[groups:]
        return self._by_control(self._differences_in_controls() * coefficients)

    def _differences_in_controls(self) -> Floats:
        groups = len(self._members)
        cross = self._sums[np.ix_(self._members, self._columns[groups:])]
        return self._contrasts[:, :groups] @ self.memberships.inverse.matrix @ cross

    def _by_control(self, values: Floats) -> Floats:
        owners = np.repeat(np.arange(len(self.controls)), [len(c.columns) for c in self.controls])
        return values @ np.eye(len(self.controls))[owners]

    def notices(self) -> Iterator[Notice]:
        """Name each control that gives a group away, or nearly does."""
        if not self.controls:
            return
        groups, inverse = len(self._members), self._inverse
        with np.errstate(all="ignore"):
            before = self.memberships.inverse.variances(self._contrasts[:, :groups])
            inflation = np.where(
                self.memberships.comparable, inverse.variances(self._contrasts) / before, 1
            )
        tied = np.zeros(self._contrasts.shape)
        tied[:, ~inverse.kept] = inverse.undetermined_by(self._contrasts)
        added = -(self._contrasts @ inverse.matrix)[:, groups:] * self._differences_in_controls()
        blame = self._by_control(np.where(np.isinf(inflation)[:, None], tied[:, groups:], added))
        for index, control in enumerate(self.controls):
            own = blame.argmax(axis=1) == index
            alone = " alone or with other controls," if len(self.controls) > 1 else ""
            if (chosen := own & np.isinf(inflation)).any():
                yield CONTROL_REVEALS_GROUP.notice(
                    f"The control {control.name!r} gives the group away,{alone} so the adjusted "
                    f"difference of {self._named(chosen)} is undefined. Leave it out, or use "
                    "fewer categories.",
                )
            if (chosen := own & np.isfinite(inflation) & (inflation >= _NEAR_MISS)).any():
                yield CONTROL_PREDICTS_GROUP.notice(
                    f"The control {control.name!r} nearly gives the group away,{alone} so few rows "
                    f"can be compared. That makes the standard error of {self._named(chosen)} up "
                    f"to {np.sqrt(inflation[chosen].max()):,.1f} times as large. If the control "
                    "stands in for the group, it hides the gap: leave it out.",
                )

    def _named(self, chosen: Floats) -> str:
        return named(self._grouping.names[index] for index in np.flatnonzero(chosen))
