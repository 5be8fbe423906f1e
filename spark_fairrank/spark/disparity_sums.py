"""Both passes of a disparity in Spark SQL, which needs no Python on the executors."""

from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import combinations_with_replacement

import numpy as np
from pyspark.sql import functions

from spark_fairrank.analyses.disparity.coded_rows import ONE, OUTCOME, Name, missing_of
from spark_fairrank.analyses.disparity.controls import CONSTANT
from spark_fairrank.analyses.disparity.influences import Plan
from spark_fairrank.analyses.disparity.products import Inside, Products, Tally
from spark_fairrank.core.rows.coin import spark_hash
from spark_fairrank.core.scores.table import Floats, sums_by
from spark_fairrank.dialects.spark import sql
from spark_fairrank.dialects.spark.sql import Input
from spark_fairrank.spark.disparity_source import DisparitySource, column_of
from spark_fairrank.spark.first_pass import count_strata
from spark_fairrank.spark.session import collect

# The driver fetches at most this many sums.
_MOST_SUMS = 10_000_000
# A product of two numbers keeps 9 digits while their distances from their centres, in standard
# deviations, multiply to less than this.
_FARTHEST = 1e7


class Cells:
    """The first pass: sums of products for each combination of categories and missing numbers.

    A number with no known centre gets its own squares by Welford's method, which needs none.
    """

    def __init__(self, source: DisparitySource, centres: Mapping[Name, float]) -> None:
        self._source, self._names = source, list(source.dense)
        self._centres = np.array([centres.get(name, 0.0) for name in self._names])
        self._steady = [
            i for i, n in enumerate(self._names) if n not in centres and n[0] != "probability"
        ]
        numbers = list(map(source.centred, source.dense.values(), self._centres))
        mass = source.add("mass", source.mass)
        weighted = (
            numbers
            if source.mass == "1D"
            else [source.add("weighted", f"{mass} * {x}") for x in numbers]
        )
        measures = source.rows_by_probability() | {
            f"sum_{a}": f"sum({x})" for a, x in enumerate(weighted)
        }
        for a, b in combinations_with_replacement(range(len(numbers)), 2):
            measures[f"sum_{a}_{b}"] = f"sum({weighted[a]} * {numbers[b]})"
        for a in self._steady:
            # With weights w, the sum of w(x - mean)² is n cov(wx, x) - n mean cov(w, x).
            measures[f"sum_{a}_{a}"] = f"covar_pop({weighted[a]}, {numbers[a]})"
            measures[f"lean_{a}"] = (
                "min(0D)" if source.mass == "1D" else f"covar_pop({mass}, {numbers[a]})"
            )
        flags = (
            f"IF({x} IS NULL, {2**place}, 0)" for place, x in enumerate(source.numbers.values())
        )
        most = _MOST_SUMS // (len(measures) + 10)
        self._totals = count_strata(
            source, {"part": "0", "missing": " | ".join(flags) or "0"}, measures, most
        )
        self.is_whole = len(self._totals) < most
        self._weights, self._means, self._scatter = self._moments()

    def _sums(self, name: str) -> Floats:
        return self._totals[name].to_numpy(dtype=float)

    def _moments(self) -> tuple[Floats, Floats, Floats]:
        weights, size = self._sums("weight"), len(self._names)
        sums = np.array([self._sums(f"sum_{a}") for a in range(size)])
        means, scatter = (
            sums / np.where(weights > 0, weights, 1),
            np.zeros((size, size, len(weights))),
        )
        for a, b in combinations_with_replacement(range(size), 2):
            scatter[a, b] = scatter[b, a] = self._sums(f"sum_{a}_{b}") - sums[a] * means[b]
        for a in self._steady:
            scatter[a, a] = self._sums("count") * (
                self._sums(f"sum_{a}_{a}") - means[a] * self._sums(f"lean_{a}")
            )
        return weights, means, scatter

    def tally(self) -> Tally:
        source, totals = self._source, self._totals
        values = dict(
            zip(map(column_of, self._names), self._means + self._centres[:, None], strict=True)
        )
        for place, control in enumerate(source.numbers):
            is_missing = (totals["missing"].to_numpy(dtype=np.int64) & 2**place) > 0
            values[f"control_{control}"][is_missing] = np.nan
        copies = self._sums("rows")
        table = totals.assign(**values, weight=self._weights / copies, copies=copies)
        shares = np.reshape(
            list(map(self._sums, source.rows_by_probability())),
            (len(source.probabilities), len(totals)),
        )
        tally = Tally(source.layout.unknown_groups)
        tally.add(source.layout.rows(table), Inside(self._names, self._scatter, shares))
        return tally

    def better_centres(self, tally: Tally) -> dict[Name, float] | None:
        """Return each number's mean, if the sums lost too many digits without it."""
        if not tally.products:
            return None
        products = reduce(Products.plus, tally.products.values()).centred()
        names = list(products.centres)
        at = list(map(self._names.index, names))
        means = np.array(list(products.centres.values()))
        spreads = np.sqrt(
            np.maximum(np.diag(products.sums)[products.places(names)], 0) / products.sums[0, 0]
        )
        steady, distances = np.isin(at, self._steady), np.abs(means - self._centres[at])
        # A constant is left out, whatever its products are.
        far = np.where(
            (distances == 0) | (steady & (spreads <= CONSTANT * abs(means))), 0, distances / spreads
        )
        lost = np.outer(*[np.maximum(far, 1)] * 2)
        lost[np.flatnonzero(steady), np.flatnonzero(steady)] = far[steady]
        return products.centres if (lost > _FARTHEST).any() else None


class Influences:
    """The second pass: the twin of ``Plan.summed``."""

    def __init__(self, source: DisparitySource, plan: Plan) -> None:
        self._source, self._plan, add = source, plan, source.add
        self._place = {name: place for place, name in enumerate(plan.names)}
        outcome, usable = source.outcome, f"{source.fault} IN {(0, *plan.faults_of_groups)}"
        if plan.outcomes is not None:
            decision = self._index([source.coded["decision"]], [(text,) for text in plan.outcomes])
            outcome = self._item([*plan.outcomes.values(), 0], decision)
            usable += f" AND {decision} < {len(plan.outcomes)}"
        group = self._index(source.groups, plan.groups) if source.groups else "0"
        compared = add(
            "compared", f"{usable} AND {source.fault} = 0 AND {group} < {len(plan.groups)}"
        )
        self._columns: dict[Name, str] = {}
        for name, number in (source.dense | {OUTCOME: outcome}).items():
            self._columns[name] = source.centred(number, plan.centres.get(name, 0.0))
            if missing_of(name) in self._place and name[0] == "number":
                self._columns[missing_of(name)] = f"IF({number} IS NULL, 1D, 0D)"
        self._factors: list[tuple[str, list[Name]]] = [
            (group, [("group", key) for key in plan.groups])
        ]
        for control, column in source.categories.items():
            levels = [name for name in plan.names if name[:2] == ("level", control)]
            self._factors.append((self._index([column], [name[2:] for name in levels]), levels))
        weights = [
            add("weight", f"IF({own}, {source.weight or '1D'}, 0D)")
            for own in (compared, f"{usable} AND NOT {compared}")
        ]
        self._terms = {"compared": f"IF({compared}, 1D, 0D)"}
        if plan.rarities.any():
            self._terms["share"] = f"{weights[0]} * ({self._linear(plan.rarities)})"
        for index, block in enumerate(plan.blocks):
            residual = add("residual", self._linear(block.residual))
            for j in np.flatnonzero(block.leverages.any(axis=1)).tolist():
                leverage = add(
                    "leverage", f"{weights[block.ungrouped]} * ({self._linear(block.leverages[j])})"
                )
                self._terms[f"influence_{index}_{j}"] = (
                    f"{leverage} * ({residual} - {sql.double(block.offsets[j])})"
                )
                self._terms[f"reach_{index}_{j}"] = f"abs({leverage})"

    def _index(self, columns: Sequence[Input], keys: Sequence[Sequence[str | None]]) -> str:
        """Return SQL for the position of a row's values among the keys, or one past the last."""
        places = {
            spark_hash(text for text in key if text is not None): i for i, key in enumerate(keys)
        }
        hashed = f"xxhash64({', '.join(map(sql.text_bytes, columns))})"
        return self._source.add(
            "index", sql.value_by_hash(self._source.inputs.steps, hashed, places, str(len(keys)))
        )

    def _item(self, values: Sequence[float], index: str) -> str:
        return self._source.inputs.steps.item(np.array(values, dtype=float), "DOUBLE", index)

    def _linear(self, form: Floats) -> str:
        factors = dict(zip(self._plan.names, form.tolist(), strict=True))
        terms = [
            f"{sql.double(factors[n])} * {x}" for n, x in self._columns.items() if factors.get(n)
        ]
        for index, levels in self._factors:
            if any(values := [factors[level] for level in levels]):
                terms.append(self._item([*values, 0], index))
        return " + ".join([*terms, *[sql.double(factors[ONE])] * bool(factors[ONE] or not terms)])

    def summed(self) -> Floats:
        source, plan = self._source, self._plan
        copies = f"{source.count} * " if source.count else ""
        if source.settings.clustered:
            totals = {name: f"sum({copies}{term})" for name, term in self._terms.items()}
            draws, copies = source.aggregate({"cluster": source.cluster_hash()}, totals), ""
        else:
            named = [f"{term} AS {name}" for name, term in self._terms.items()]
            draws = source.inputs.frame().selectExpr(*named, *filter(None, [source.count]))
        sums = self._sums()
        measures = (
            functions.expr(f"sum({copies}{term})").alias(f"sum_{at}") for at, term in sums.items()
        )
        found = collect(draws.agg(*measures), "sum each row's influence")
        return sums_by(list(sums), np.nan_to_num(found.to_numpy(dtype=float)[0]), plan.size)

    def _sums(self) -> dict[int, str]:
        """Return the term to sum over draws, for each position of the plan's flat array."""
        (rows, draws), spreads = self._plan.filled(np.arange(self._plan.size, dtype=float))
        terms = {rows: "compared", draws: "sign(compared)"}
        for index, (block, at) in enumerate(zip(self._plan.blocks, spreads, strict=True)):
            own = np.flatnonzero(block.leverages.any(axis=1)).tolist()
            for j in own:
                influence, reach = f"influence_{index}_{j}", f"reach_{index}_{j}"
                terms[at.squares[j]] = f"{reach} * {reach}"
                terms[at.fourths[j]] = " * ".join([reach] * 4)
                terms[at.cubes[j]] = " * ".join([influence] * 3)
                # The rest are read only in these cases.
                if block.ungrouped:
                    terms[at.totals[j]] = influence
                if self._plan.rarities.any():
                    terms[at.crowded[j]] = f"{reach} * {reach} * share"
                if self._source.settings.clustered:
                    terms[at.reached[j]] = f"sign({reach})"
                for k in [j] if block.apart else own:
                    # Spark sums an expression that is listed twice only once.
                    pair = (f"influence_{index}_{each}" for each in sorted((j, k)))
                    terms[at.products[j, k]] = f"({' * '.join(pair)})"
        return {int(position): term for position, term in terms.items()}
