"""A DataFrame's rows as SQL expressions for a fit or an audit."""

from collections.abc import Mapping

from pyspark.sql import Column, DataFrame, functions, types

from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.limits import MAX_COUNT
from spark_fairrank.core.rows.coin import CLUSTER_PREFIX
from spark_fairrank.core.rows.faults import Fault
from spark_fairrank.core.settings import AuditSettings, DataSettings, FitSettings
from spark_fairrank.dialects.spark import sql
from spark_fairrank.dialects.spark.sql import Input
from spark_fairrank.spark.columns import Inputs


class Source:
    """Making one checks the schema and runs no job. In ``score``, high is positive."""

    def __init__(
        self,
        frame: DataFrame,
        settings: DataSettings,
        keeps_unscored: bool = False,
        inputs: Inputs | None = None,
    ) -> None:
        self.settings, self.inputs = settings, inputs or Inputs(frame)
        if frame.isStreaming:
            raise FairRankError("A fit or an audit needs a batch DataFrame, not a stream.")
        inputs, steps = self.inputs, self.inputs.steps
        score = "0D"
        if settings.score_col:
            score = sql.number(inputs.number(settings.score_col, settings.score_name))
        self.score = as_read = steps.add("score", score if settings.sign > 0 else f"-({score})")
        self.groups = [inputs.key(n, "groupCols", settings) for n in settings.group_cols]
        self.segments = [inputs.key(n, "segmentCols", settings) for n in settings.segment_cols]
        # What a stratum has besides its group, by the name of its field.
        self.coded: dict[str, Input] = {}
        if keeps_unscored:
            scored = steps.add("scored", f"coalesce({sql.is_finite(self.score)}, false)")
            self.score = steps.add("score", f"IF({scored}, {self.score}, 0D)")
            marked = steps.add("unscored", f"IF({scored}, NULL, 1)")
            self.coded["unscored"] = Input(marked, types.IntegerType())
        # With positiveFrom: the label as a finite number, or null.
        self.grade: str | None = None
        if settings.label_col:
            self.coded["label"] = self._label(settings.label_col)
        key_setting, key_cols = settings.key_cols
        self.ids = inputs.texts(key_cols, key_setting)
        has_coin = isinstance(settings, FitSettings) and settings.coin_cols
        self.coin_ids = self.ids if has_coin else []
        self.queries = inputs.texts(settings.queries, "queryCols")
        self.weight = self.count = self.copies = self.chance = None

        sound: dict[Fault, str] = {}
        if settings.weight_col:
            self.weight = self.number(settings.weight_col, "weightCol")
            sound[Fault.WEIGHT] = f"{self.weight} >= 0D AND {sql.is_finite(self.weight)}"
            sound[Fault.ZERO_WEIGHT] = f"{self.weight} > 0D"
        sound[Fault.SCORE] = sql.is_finite(self.score)
        if self.queries:
            sound[Fault.QUERY] = " AND ".join(map(sql.has_text, self.queries))
        if self.ids:
            sound[Fault.ID] = " AND ".join(map(sql.has_text, self.ids))
        if settings.count_col:
            n = self.number(settings.count_col, "countCol")
            in_range = f"{n} BETWEEN 0D AND {sql.double(MAX_COUNT)}"
            sound[Fault.COUNT] = f"{in_range} AND {n} = rint({n})"
            counted = f"{sound[Fault.COUNT]} AND {n} > 0D"
            sound[Fault.ZERO_WEIGHT] = f"{sound.get(Fault.ZERO_WEIGHT, 'true')} AND {n} > 0D"
            # A row whose count is refused is one row in the message.
            self.count = steps.add("count", f"IF({counted}, {n}, 1D)")
        if isinstance(settings, AuditSettings):
            if settings.query_weight_col:
                self.copies = q = self.number(settings.query_weight_col, "queryWeightCol")
                sound[Fault.QUERY_WEIGHT] = f"{q} >= 0D AND {sql.is_finite(q)}"
                sound[Fault.ZERO_WEIGHT] = f"{sound.get(Fault.ZERO_WEIGHT, 'true')} AND {q} > 0D"
                self.weight = steps.add("weight", f"{self.weight} * {q}") if self.weight else q
            if settings.rank_col:
                whole = f"{as_read} <= -1D AND {as_read} = rint({as_read})"
                sound[Fault.PLACE] = f"IF({sql.is_finite(as_read)}, {whole}, true)"
            if settings.decision_col:
                self.coded["decision"] = self._decision(settings.decision_col)
            if settings.probability_col:
                self.chance = self.number(settings.probability_col, "probabilityCol")
                sound[Fault.SELECTION] = f"{self.chance} BETWEEN 0D AND 1D"
        fault = "0"
        for kind, condition in sorted(sound.items(), reverse=True):
            fault = f"IF({condition}, {fault}, {int(kind)})"
        self.fault = steps.add("fault", fault)

    def number(self, name: str, setting: str) -> str:
        """Add a step that reads a column as a double."""
        return self.inputs.steps.add("number", sql.number(self.inputs.number(name, setting)))

    def _label(self, name: str) -> Input:
        if (lowest := self.settings.lowest_positive) is None:
            return self.inputs.texts([name], "labelCol")[0]
        # Grades are coded as 0 and 1 here, since there may be any number of them.
        add, number = self.inputs.steps.add, self.number(name, "labelCol")
        self.grade = add("grade", f"IF({sql.is_finite(number)}, {number}, NULL)")
        label = add("label", f"CAST({self.grade} >= {sql.double(lowest)} AS INT)")
        return Input(label, types.IntegerType())

    def _decision(self, name: str) -> Input:
        try:
            return self.inputs.texts([name], "decisionCol")[0]
        except FairRankError:
            # A pair of probabilities has no text, and is read as a score would be.
            return Input(self.number(name, "decisionCol"), types.DoubleType())

    def total(self, term: str) -> str:
        """Return SQL for the sum of a term over the rows that these rows stand for."""
        return f"sum({self.count} * {term})" if self.count else f"sum({term})"

    def cluster_hash(self) -> str:
        parts = ", ".join([sql.binary(CLUSTER_PREFIX), *map(sql.text_bytes, self.ids)])
        return self.inputs.steps.add("cluster", f"xxhash64({parts})")

    def aggregate(self, keys: Mapping[str, str], measures: Mapping[str, str]) -> DataFrame:
        def named(expressions: Mapping[str, str]) -> list[Column]:
            return [functions.expr(text).alias(name) for name, text in expressions.items()]

        return self.inputs.frame().groupBy(*named(keys)).agg(*named(measures))
