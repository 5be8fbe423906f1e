"""A DataFrame's rows as SQL expressions for a fit or an audit."""

from collections.abc import Mapping

from pyspark.sql import Column, DataFrame, functions, types

from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.rows.screening import Fault
from spark_fairrank.core.settings import AuditSettings, DataSettings, FitSettings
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

    def aggregate(self, keys: Mapping[str, str], measures: Mapping[str, str]) -> DataFrame:
        def named(expressions: Mapping[str, str]) -> list[Column]:
            return [functions.expr(text).alias(name) for name, text in expressions.items()]

        return self.inputs.frame().groupBy(*named(keys)).agg(*named(measures))
