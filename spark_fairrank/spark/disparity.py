"""The disparity on Spark."""

from collections.abc import Mapping, Sequence
from typing import Any

from pyspark import __version__ as pyspark_version
from pyspark import cloudpickle
from pyspark.sql import DataFrame

from spark_fairrank.analyses.disparity.census import Chances
from spark_fairrank.analyses.disparity.controls import Kind
from spark_fairrank.analyses.disparity.disparity import Disparity
from spark_fairrank.analyses.disparity.findings import find
from spark_fairrank.analyses.disparity.rowwise.plan import Plan
from spark_fairrank.analyses.disparity.rowwise.rows import Coding, Columns
from spark_fairrank.analyses.disparity.rowwise.sums import Totals
from spark_fairrank.analyses.disparity.settings import DisparitySettings
from spark_fairrank.core.declarations import camel_case
from spark_fairrank.core.notices import Notice, recorded
from spark_fairrank.core.signatures import arguments_of, from_camel_case, takes
from spark_fairrank.spark import disparity_tasks
from spark_fairrank.spark.disparity_source import DisparitySource
from spark_fairrank.spark.disparity_sums import summed_in_sql
from spark_fairrank.spark.queries import by_query
from spark_fairrank.spark.query_batches import SIZE
from spark_fairrank.spark.session import collect, require_arrow, row_errors

cloudpickle.register_pickle_by_value(disparity_tasks)

# However many partitions there are, the driver fetches this many sets of sums.
_FETCHED = 2


@takes(arguments_of(DisparitySettings, camel_case), others=False)
def disparity(dataset: DataFrame, **settings: Any) -> Disparity:
    """Compare a price or a decision across groups, before and after legitimate factors.

    Each group's mean is compared with the reference group's. With ``controlCols``, it also
    gives how much more a group gets than the reference group would with the same controls. Groups
    may be known, or given as probabilities. The table is read at most three times.

    Parameters
    ----------
    dataset : pyspark.sql.DataFrame
        The rows.
    {settings}

    Returns
    -------
    Disparity
        Each group's differences and the notices, with a gate and a report.

    Examples
    --------
    >>> from pyspark.sql import SparkSession
    >>> spark = SparkSession.builder.getOrCreate()
    >>> from spark_fairrank import datasets, disparity
    >>> loans = spark.createDataFrame(datasets.lending().head(4000))
    >>> prices = disparity(
    ...     loans, outcomeCol="apr", groupCols=["group"], referenceGroup="A",
    ...     controlCols=["ltv", "dti", "product"],
    ... )
    >>> prices.gate(fail_above={"adjusted_gap": 0.1}).verdict
    'fail'
    """
    return disparity_with(
        dataset, DisparitySettings.of(from_camel_case("disparity", settings, DisparitySettings))
    )


def disparity_with(
    dataset: DataFrame,
    settings: DisparitySettings,
    read_notices: Sequence[Notice] = (),
    of_texts: Mapping[str, Kind] | None = None,
) -> Disparity:
    """``read_notices`` are about the files that the rows were read from.

    ``of_texts`` says what the controls hold that such a file stores as text.
    """
    with recorded(settings.accept) as notices, row_errors():
        found = find(_Passes(dataset, settings, of_texts), settings)
    return Disparity(*found, {"pyspark": pyspark_version}, [*read_notices, *notices])


class _Passes(DisparitySource):
    def columns(self, coding: Coding, chances: Chances | None) -> Columns:
        rows = collect(
            self.rows(coding, chances), "draw the sample" if chances else "fetch the rows"
        )
        return {name: rows[name].to_numpy() for name in rows.columns}

    def summed(self, plan: Plan) -> list[Totals]:
        rows = self.rows(plan.coding)
        if (totals := summed_in_sql(rows, plan)) is not None:
            return [totals]
        require_arrow(self.inputs.spark, "This disparity of so many rows")
        if self.settings.clustered:
            rows = by_query(rows, ["cluster"], ["cluster"], [], SIZE)
        parts = rows.mapInArrow(
            lambda batches: disparity_tasks.summed(batches, plan), "state binary"
        )
        count = len(plan.parts)
        few = parts.repartition(_FETCHED).mapInArrow(
            lambda batches: disparity_tasks.merged(batches, count), "state binary"
        )
        return disparity_tasks.unpacked(collect(few, "sum every row")["state"], count)
