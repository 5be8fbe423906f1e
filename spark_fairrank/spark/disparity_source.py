"""A DataFrame's rows for a disparity: their count in SQL, and their columns for Python."""

from collections.abc import Mapping
from functools import partial
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame, functions

from spark_fairrank.analyses.disparity.census import Census, Chances, Level, levels_in_order
from spark_fairrank.analyses.disparity.controls import Kind, too_many_categories
from spark_fairrank.analyses.disparity.grouping import Sizes
from spark_fairrank.analyses.disparity.rowwise.design import Factor
from spark_fairrank.analyses.disparity.rowwise.rows import Coding
from spark_fairrank.analyses.disparity.settings import DisparitySettings
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.limits import MAX_CATEGORIES, MAX_STRATA, MAX_TOTALS
from spark_fairrank.core.rows.canonical import GroupKey
from spark_fairrank.core.rows.faults import Fault
from spark_fairrank.core.rows.sampling import generator_seed
from spark_fairrank.core.rows.screening import Stratum, screen
from spark_fairrank.core.scores.table import Floats, sums_by
from spark_fairrank.dialects.spark import sql
from spark_fairrank.dialects.spark.sql import Input
from spark_fairrank.spark.controls import ControlInputs
from spark_fairrank.spark.first_pass import (
    groups_in_first_rows,
    strata_of,
    stratum_among,
    totals_by_stratum,
    with_sizes,
)
from spark_fairrank.spark.grouped_source import GroupedSource
from spark_fairrank.spark.session import collect, is_plain_scan


class DisparitySource(GroupedSource):
    def __init__(
        self, frame: DataFrame, settings: DisparitySettings, of_texts: Mapping[str, Kind] | None
    ) -> None:
        self._reader = reader = ControlInputs(frame, settings)
        super().__init__(frame, settings, reader)
        given = reader.outcome()
        if settings.log_outcome:
            given = self.add("logarithm", f"IF({given} > 0D, ln({given}), NULL)")
        self.complete(f"{given} IS NOT NULL", Fault.OUTCOME)
        self._outcome = self.add("outcome", f"coalesce({given}, 0D)")
        self._names = settings.control_cols
        self.kinds = reader.kinds(of_texts)
        self._controls = [
            reader.control(name, self.kinds[at]) for at, name in enumerate(self._names)
        ]
        self._categories = {
            at: own for at, own in enumerate(self._controls) if self.kinds[at] == "categories"
        }
        self._hashes, self._levels = pd.DataFrame(), dict[int, list[Level]]()

    def census(self) -> Census:
        self._refuse_ids()
        shares = self.probabilities
        pairs = list(combinations_with_replacement(range(len(self.probabilities)), 2))
        measures = self.rows_by_probability() | {"outcome": f"sum({self.mass} * {self._outcome})"}
        for g, share in enumerate(shares):
            measures[f"weight_{g}"] = f"sum({self.mass} * {share})"
            measures[f"outcome_{g}"] = f"sum({self.mass} * {share} * {self._outcome})"
        measures |= {
            f"both_{g}_{h}": f"sum({self.mass} * {shares[g]} * {shares[h]})" for g, h in pairs
        }
        counted = with_sizes(
            self, collect(self._counting(measures).limit(MAX_TOTALS), "count every row")
        )
        by_level = {at: counted[counted["control"] == at] for at in self._categories}
        self._levels = {
            at: levels_in_order(_texts(own["level"].unique())) for at, own in by_level.items()
        }
        totals = counted[counted["control"] < 0]
        strata, index = strata_of(self, totals)
        if len(counted) == MAX_TOTALS or len(strata) > MAX_STRATA:
            raise self._too_much(strata)
        self._hashes = totals.assign(stratum=index)[["hash", "stratum"]].drop_duplicates()
        self._faults = np.array([own.fault for own in strata])

        def sums(*names: str) -> Floats:
            return Factor(index, len(strata)).sums(totals[list(names)].to_numpy(dtype=float).T).T

        def of_each(kind: str) -> Floats:
            return sums(*(f"{kind}_{g}" for g in range(len(shares))))

        products = np.zeros((len(strata), len(shares), len(shares)))
        for g, h in pairs:
            products[:, g, h] = products[:, h, g] = sums(f"both_{g}_{h}")[:, 0]
        return Census(
            Sizes(strata, of_each("rows"), of_each("weight")),
            sums("count")[:, 0],
            sums("outcome")[:, 0],
            of_each("outcome"),
            products,
            self._levels,
            partial(self._level_rows, by_level),
        )

    def _counting(self, measures: dict[str, str]) -> DataFrame:
        """Total each stratum, where ``control`` is -1, and each group in each control's levels."""
        keys = {f"control_{at}": sql.stored_key(own) for at, own in self._categories.items()}
        totals = totals_by_stratum(self, {"part": "0", **keys}, measures)
        if not keys:
            return totals.selectExpr("*", "-1 AS control")
        spelt = (
            f"WHEN {at} THEN CAST({sql.canonical_text(Input(f'control_{at}', own.type))} AS BINARY)"
            for at, own in self._categories.items()
        )
        controls = ", ".join(map(str, [-1, *self._categories]))
        each = totals.selectExpr("*", f"explode(array({controls})) AS control")
        names = totals.columns
        summed = [name for name in names[names.index("hash") + 1 :] if name != "heaviest"]
        by = {"control": "control", "level": f"CASE control {' '.join(spelt)} END"}
        for name in (*names[: names.index("part")], "fault", "hash"):
            by[name] = f"CAST({name} AS BINARY)" if name not in ("fault", "hash") else name
            if not name.startswith("group"):
                by[name] = (
                    f"IF(control < 0, {by[name]}, {'0' if name in ('fault', 'hash') else 'NULL'})"
                )
        grouped = each.groupBy(*(functions.expr(text).alias(name) for name, text in by.items()))
        found = grouped.agg(*(functions.sum(name).alias(name) for name in summed))
        texts = [name for name in by if name not in ("control", "fault", "hash")]
        return found.selectExpr(
            "control", "fault", "hash", *summed, *(f"CAST({n} AS STRING) AS {n}" for n in texts)
        )

    def _level_rows(
        self, by_level: Mapping[int, pd.DataFrame], control: int, group: GroupKey
    ) -> Floats:
        own, levels = by_level[control], self._levels[control]
        place = {text: index for index, text in enumerate(levels)}
        side = np.zeros(len(own), dtype=bool)
        for column, text in enumerate(group):
            side |= (own[f"group_{column}"] != text).to_numpy()
        cell = side * len(levels) + np.array([place[text] for text in _texts(own["level"])])
        return sums_by(cell, own["rows"].to_numpy(dtype=float), 2 * len(levels)).reshape(2, -1)

    def _refuse_ids(self) -> None:
        """Where the first rows come cheaply, they spare a shuffle by an id."""
        groups_in_first_rows(self)
        hashes = [
            f"xxhash64({sql.stored_key(own)}) AS control_{at}"
            for at, own in self._categories.items()
        ]
        if hashes and is_plain_scan(probing := self.inputs.frame().selectExpr(*hashes)):
            counts = collect(
                probing.limit(MAX_CATEGORIES + 1000), "look at the first rows"
            ).nunique()
            for at in self._categories:
                if counts[f"control_{at}"] > MAX_CATEGORIES:
                    raise too_many_categories(self._names[at])

    def _too_much(self, strata: list[Stratum]) -> FairRankError:
        if self._levels and len(strata) <= MAX_STRATA:
            widest = max(self._levels, key=lambda at: len(self._levels[at]))
            return too_many_categories(
                self._names[widest], min(len(self._levels[widest]) - 1, MAX_CATEGORIES)
            )
        screen(strata, self.settings)
        return FairRankError(
            f"There are over {MAX_STRATA:,} combinations of segment, group and decision. Check "
            "segmentCols, groupCols and decisionCol."
        )

    def rows(self, coding: Coding, chances: Chances | None = None) -> DataFrame:
        """Return the usable rows, or a sample of them, in the columns that ``coding`` reads."""
        usable, steps = coding.groups >= 0, self.inputs.steps
        found = (
            stratum_among(self, self._hashes, usable & (self._faults == own), Fault(own))
            for own in np.unique(self._faults[usable])
        )
        stratum = self.add("stratum", f"coalesce({', '.join(found)}, NULL)")
        columns = {"stratum": stratum, "weight": self.weight, "copies": self.count}
        columns["outcome"] = self._outcome if coding.decisions is None else None
        columns |= {f"probability_{g}": self.probabilities[g] for g in coding.probabilities}
        for at, own in enumerate(self._controls):
            columns[f"control_{at}"] = self._reader.as_number(own, self._levels.get(at))
        taken = f"{stratum} IS NOT NULL"
        if chances:
            rates = [steps.item(chances.of_strata, "DOUBLE", stratum)]
            side = steps.item(chances.sides, "INT", stratum)
            for at, table in chances.of_levels.items():
                rates.append(
                    steps.item(
                        table.ravel(),
                        "DOUBLE",
                        f"{side} * {table.shape[1]} + {columns[f'control_{at}']}",
                    )
                )
            chance = f"least(greatest({', '.join(rates)}, 0D) * {self.count or '1D'}, 1D)"
            columns["chance"] = self.add("chance", chance)
            taken += f" AND rand({generator_seed(0)}L) < {columns['chance']}"
        elif self.settings.clustered:
            columns["cluster"] = self.cluster_hash()
        return (
            self.inputs.frame()
            .where(taken)
            .selectExpr(*(f"{text} AS {name}" for name, text in columns.items() if text))
        )


def _texts(values: Any) -> list[Level]:
    return [own if isinstance(own, str) else None for own in values]
