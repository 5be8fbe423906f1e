"""The last pass of a disparity with no controls, in Spark SQL: the twin of ``RawMeans.add``.

Handing rows to Python costs three times what these few sums do.
"""

from itertools import combinations
from typing import Any

import numpy as np
from pyspark.sql import DataFrame, functions

from spark_fairrank.analyses.disparity.rowwise.estimators import RawMeans
from spark_fairrank.analyses.disparity.rowwise.plan import Plan
from spark_fairrank.analyses.disparity.rowwise.sums import Totals
from spark_fairrank.dialects.spark import sql
from spark_fairrank.spark.session import collect

# With more groups that share rows or clusters, numpy is quicker.
_MOST_GROUPS = 25


def summed_in_sql(rows: DataFrame, plan: Plan) -> Totals | None:
    """Return None for a plan that needs Python."""
    [(places, [raw, *others]), *segments], names = plan.parts, rows.columns
    assert isinstance(raw, RawMeans)
    clustered, size = "cluster" in names, len(raw.means)
    apart = not (clustered or raw.regression)
    if others or segments or (size > _MOST_GROUPS and not apart):
        return None
    if (clustered and raw.are_shares) or (places.are_known and len(places.probabilities)):
        return None
    coding, outcome = plan.coding, "outcome"
    if coding.decisions is not None:
        outcome = _item(np.nan_to_num(coding.decisions), "DOUBLE", "stratum")
    rows = rows.selectExpr(
        "*",
        f"{_item(coding.groups, 'INT', 'stratum')} AS g",
        f"{outcome} AS y",
        f"weight / {sql.double(coding.unit)} AS w" if "weight" in names else "1D AS w",
        "copies AS c" if "copies" in names else "1D AS c",
    )
    # Where no two groups share a draw, each is summed on its own, and so is one line of terms.
    members = ["1D"] if apart else [f"IF(g = {g}, 1D, 0D)" for g in range(size)]
    if raw.regression:
        members[: raw.groups] = (f"IF(g = 0, probability_{g}, 0D)" for g in coding.probabilities)
    plain, draws = _terms(raw, members, apart)
    columns = _Columns()
    sums = {
        name: [[f"sum({columns.name(f'c * {t}')})" for t in line] for line in lines]
        for name, lines in plain.items()
    }
    each, copies = ("c * ", "") if clustered else ("", "c * ")
    for name, lines in draws.items():
        influences, reaches = ([columns.name(each + t) for t in line] for line in lines)
        powers = [
            *(
                [f"{copies}{' * '.join([t] * power)}" for t in line]
                for line, power in ((influences, 2), (influences, 3), (reaches, 2), (reaches, 4))
            ),
            [f"{copies}sign({t})" for t in reaches],
        ]
        sums[f"{name} powers"] = [[f"sum({t})" for t in line] for line in powers]
        if len(influences) > 1:
            sums[f"{name} products"] = [
                [f"sum({copies}({a} * {b}))" for a, b in combinations(influences, 2)]
            ]
    key = "cluster" if clustered else "g" if apart else "0"
    rows = rows.selectExpr(
        f"{key} AS key", "c", *(f"{text} AS {name}" for text, name in columns.items())
    )
    if clustered:
        rows = rows.groupBy("key").agg(
            *(functions.sum(name).alias(name) for name in columns.values())
        )
    return _fetched(rows.groupBy("key") if apart else rows.groupBy(), sums, size)


class _Columns(dict[str, str]):
    def name(self, term: str) -> str:
        return self.setdefault(term, f"term_{len(self)}")


def _item(values: Any, of: str, index: str) -> str:
    return f"get({sql.array(values, of)}, {index})"


def _terms(
    raw: RawMeans, members: list[str], apart: bool
) -> tuple[dict[str, list[list[str]]], dict[str, list[list[str]]]]:
    """Return what is summed over rows, and each estimator's influences and reaches."""

    def by_group(values: Any) -> list[str]:
        return [_item(values, "DOUBLE", "g")] if apart else list(map(sql.double, values))

    def linear(factors: Any) -> str:
        terms = zip(map(sql.double, factors), members, strict=True)
        return f"({' + '.join(map(' * '.join, terms))})"

    residuals = [f"(y - {mean})" for mean in by_group(raw.means)]
    reaches = [
        f"{m} * w * {own}" for m, own in zip(members, by_group(1 / raw.weights), strict=True)
    ]
    sides = [f"IF(g < {raw.groups}, 1D, 0D)"]
    plain = {"rows": [["1D"], sides]}
    draws = {
        "weighted": [[f"{a} * {r}" for a, r in zip(reaches, residuals, strict=True)], reaches],
        "draws": [sides, sides],
    }
    if raw.regression:
        means, inverse = raw.regression
        reaches = [f"w * {linear(line)}" for line in inverse]
        draws["regression"] = [
            [f"{a} * (y - {linear(means)})" for a in reaches],
            [f"abs({a})" for a in reaches],
        ]
        return plain, draws
    plain["raw moments"] = [
        [
            " * ".join([m, *["w"] * weights, *[r] * power])
            for m, r in zip(members, residuals, strict=True)
        ]
        for weights, power in ((1, 0), (1, 1), (1, 2), (1, 4), (2, 0), (2, 2))
    ]
    if raw.are_shares:
        plain["decisions"] = [["w"], ["w * w"], ["w * y"], ["w * w * y"]]
    return plain, draws


def _fetched(grouped: Any, sums: dict[str, list[list[str]]], size: int) -> Totals:
    texts = list(dict.fromkeys(text for lines in sums.values() for line in lines for text in line))
    measures = (functions.expr(text).alias(f"sum_{at}") for at, text in enumerate(texts))
    found = collect(grouped.agg(*measures), "sum every row")
    if "key" in found:
        found = found.set_index("key").reindex(range(size))
    values = dict(zip(texts, found.fillna(0).to_numpy(dtype=float).T, strict=True))
    totals = {
        name: np.array([np.concatenate([values[t] for t in line]) for line in lines])
        for name, lines in sums.items()
    }
    totals["rows"] = totals["rows"].sum(axis=1)
    for name in (name for name in totals if name.endswith("products")):
        pairs = np.zeros((size, size))
        pairs[np.triu_indices(size, 1)] = totals[name][0]
        totals[name] = pairs + pairs.T
    return totals
