"""A DataFrame's rows as SQL expressions for a fit or an audit, and their strata on the driver."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame, functions, types

from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.screening import MAX_STRATA, Fault, Stratum
from spark_fairrank.core.settings import AuditSettings, DataSettings, FitSettings
from spark_fairrank.core.table import Ints
from spark_fairrank.spark import sql
from spark_fairrank.spark.columns import Inputs
from spark_fairrank.spark.sql import Input


class Source:
    """Making one checks the schema and runs no job. In ``score``, high is positive."""

    def __init__(self, frame: DataFrame, settings: DataSettings) -> None:
        self.settings, self.inputs = settings, Inputs(frame)
        if frame.isStreaming:
            raise FairRankError("A fit or an audit needs a batch DataFrame, not a stream.")
        inputs, steps = self.inputs, self.inputs.steps
        score = sql.number(inputs.number(settings.score_col, "scoreCol"))
        self.score = steps.add("score", score if settings.sign > 0 else f"-({score})")
        self.groups = inputs.texts(settings.group_cols, "groupCols")
        self.label = Input("CAST(NULL AS INT)", types.IntegerType())
        if settings.label_col:
            self.label = inputs.texts([settings.label_col], "labelCol")[0]
        self.ids = (
            inputs.texts(settings.id_cols, "idCols") if isinstance(settings, FitSettings) else []
        )
        self.weight = self.selection = None

        sound: dict[Fault, str] = {}
        if settings.weight_col:
            weight = sql.number(inputs.number(settings.weight_col, "weightCol"))
            self.weight = steps.add("weight", weight)
            sound[Fault.WEIGHT] = f"{self.weight} >= 0D AND {sql.is_finite(self.weight)}"
            sound[Fault.ZERO_WEIGHT] = f"{self.weight} > 0D"
        sound[Fault.SCORE] = sql.is_finite(self.score)
        if self.ids:
            sound[Fault.ID] = " AND ".join(map(sql.has_text, self.ids))
        if isinstance(settings, AuditSettings) and settings.selection_col:
            setting = "decisionCol" if settings.decision_col else "probabilityCol"
            value = steps.add(
                "selection", sql.number(inputs.number(settings.selection_col, setting))
            )
            allowed = "IN (0D, 1D)" if settings.decision_col else "BETWEEN 0D AND 1D"
            self.selection, sound[Fault.SELECTION] = value, f"{value} {allowed}"
        fault = "0"
        for kind, condition in reversed(sound.items()):
            fault = f"IF({condition}, {fault}, {int(kind)})"
        self.fault = steps.add("fault", fault)

    def aggregate(self, groups: Sequence[Input], bins: Sequence[str], **measures: str) -> DataFrame:
        """The measures by stratum and bin, with the columns that ``strata_of`` reads.

        Groups and labels are compared as they are stored, and spelt out only once aggregated.
        """
        texts = {f"group_{i}": column for i, column in enumerate(groups)} | {"label": self.label}
        keys = [functions.expr(_key(column)).alias(name) for name, column in texts.items()]
        keys.append(functions.col(self.fault).alias("fault"))
        keys += [functions.expr(key).alias(f"bin_{i}") for i, key in enumerate(bins)]
        measures = {"rows": "count(1)"} | measures
        totals = [functions.expr(measure).alias(name) for name, measure in measures.items()]
        spelt = [
            f"{sql.canonical_text(Input(name, c.type))} AS {name}" for name, c in texts.items()
        ]
        grouped = self.inputs.frame().groupBy(*keys).agg(*totals)
        kept = ["fault", *(f"bin_{i}" for i in range(len(bins))), *map(sql.identifier, measures)]
        return grouped.selectExpr(*spelt, *kept)

    def hash_of(self, columns: Sequence[Input]) -> str:
        return f"xxhash64({', '.join(map(_key, columns))})"


def _key(column: Input) -> str:
    return f"CAST({column.sql} AS BINARY)" if sql.is_collated(column) else column.sql


def strata_of(totals: pd.DataFrame) -> tuple[list[Stratum], Ints]:
    """The strata in the result of ``aggregate``, and each of its rows' index among them."""
    names = [name for name in totals.columns if name.startswith("group_")] + ["label", "fault"]
    index = np.zeros(len(totals), dtype=np.int64)
    for name in names:
        codes, values = pd.factorize(totals[name])
        index = pd.factorize(index * (len(values) + 1) + codes + 1)[0]
    firsts = np.unique(index, return_index=True)[1][: MAX_STRATA + 1]
    rows = np.bincount(index, weights=totals["rows"].to_numpy(dtype=float))
    strata = []
    for values, count in zip(totals[names].iloc[firsts].to_numpy(dtype=object), rows, strict=False):
        *group, label = (value if isinstance(value, str) else None for value in values[:-1])
        strata.append(Stratum(tuple(group), label, int(values[-1]), int(count)))
    return strata, index
