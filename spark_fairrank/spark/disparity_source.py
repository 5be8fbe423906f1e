"""A DataFrame's outcome and controls as SQL, and as rows for Python."""

from pyspark.sql import DataFrame

from spark_fairrank.analyses.disparity.coded_rows import OUTCOME, Name
from spark_fairrank.analyses.disparity.settings import DisparitySettings
from spark_fairrank.core.rows.faults import Fault
from spark_fairrank.dialects.spark import sql
from spark_fairrank.dialects.spark.sql import Input
from spark_fairrank.spark.disparity_tasks import Layout
from spark_fairrank.spark.grouped_source import GroupedSource


class DisparitySource(GroupedSource):
    """``numbers`` are finite or null. A column of decisions gives an ``outcome`` of 0."""

    def __init__(self, frame: DataFrame, settings: DisparitySettings) -> None:
        super().__init__(frame, settings)
        outcome, valid = "0D", "true"
        if settings.outcome_col:
            given = self.add("number", self.inputs.amount(settings.outcome_col, "outcomeCol"))
            valid = sql.is_finite(given)
            outcome = f"IF({valid}, {given}, 0D)"
        if cuts := [sql.double(settings.sign * cut) for cut in settings.thresholds]:
            outcome = f"IF({self.score} >= {cuts[0]} OR {self.score} = {cuts[-1]}, 1D, 0D)"
        self.outcome = self.add("outcome", outcome)
        self.complete(valid, Fault.OUTCOME)
        self.numbers: dict[int, str] = {}
        self.categories: dict[int, Input] = {}
        for control, name in enumerate(settings.control_cols):
            column, is_number = self.inputs.number_or_text(name, "controlCols")
            if is_number:
                finite = f"IF({sql.is_finite(column.sql)}, {column.sql}, NULL)"
                self.numbers[control] = self.add("control", finite)
            else:
                self.categories[control] = self.coded[f"control_{control}"] = column
        counts = len(self.groups), len(self.probabilities)
        self.layout = Layout(
            *counts, list(self.numbers), list(self.categories), settings.unknown_groups
        )

    @property
    def dense(self) -> dict[Name, str]:
        """Every column of numbers, by its name in the products."""
        shares: dict[Name, str] = {
            ("probability", g): own for g, own in enumerate(self.probabilities)
        }
        return (
            shares
            | {OUTCOME: self.outcome}
            | {("number", k): own for k, own in self.numbers.items()}
        )

    def centred(self, number: str, centre: float) -> str:
        return self.add("centred", f"coalesce({number} - {sql.double(centre)}, 0D)")

    def rows(self, with_cluster: bool = False) -> DataFrame:
        """Return the rows in the columns of the layout."""
        texts = {f"group_{i}": column for i, column in enumerate(self.groups)} | self.coded
        columns = {name: sql.canonical_text(column) for name, column in texts.items()}
        columns |= {column_of(name): number for name, number in self.dense.items()}
        others = {"fault": self.fault, "weight": self.weight, "copies": self.count}
        others["cluster"] = self.cluster_hash() if with_cluster else None
        named = (f"{text} AS {name}" for name, text in (columns | others).items() if text)
        return self.inputs.frame().selectExpr(*named)


def column_of(name: Name) -> str:
    """Return the layout's column for one of ``dense``."""
    return "_".join(map(str, name)).replace("number", "control")
