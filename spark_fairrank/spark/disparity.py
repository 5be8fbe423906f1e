"""The disparity on Spark."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pyspark import __version__ as pyspark_version
from pyspark import cloudpickle
from pyspark.sql import DataFrame, functions

from spark_fairrank.analyses.audit.request import Request
from spark_fairrank.analyses.disparity import coded_rows, influences, products
from spark_fairrank.analyses.disparity.coded_rows import Name
from spark_fairrank.analyses.disparity.disparity import Disparity
from spark_fairrank.analyses.disparity.findings import check_limits, find
from spark_fairrank.analyses.disparity.influences import Plan
from spark_fairrank.analyses.disparity.products import Tally
from spark_fairrank.analyses.disparity.settings import DisparitySettings
from spark_fairrank.core.declarations import camel_case
from spark_fairrank.core.limits import MAX_CODED_CONTROLS
from spark_fairrank.core.notices import Notice, recorded
from spark_fairrank.core.rows.tabulation import Tabulation
from spark_fairrank.core.scores.table import Floats, sums_by
from spark_fairrank.core.signatures import arguments_of, from_camel_case, takes
from spark_fairrank.spark import disparity_tasks
from spark_fairrank.spark.disparity_source import DisparitySource
from spark_fairrank.spark.disparity_sums import Cells, Influences
from spark_fairrank.spark.histogram import Histogram
from spark_fairrank.spark.queries import by_query
from spark_fairrank.spark.query_batches import SIZE
from spark_fairrank.spark.session import collect, is_plain_scan, require_arrow, row_errors
from spark_fairrank.spark.source import Source

# The executors then need numpy, pandas and pyarrow, but not this package.
for module in (coded_rows, products, influences, disparity_tasks):
    cloudpickle.register_pickle_by_value(module)

# Beyond these, numpy on the executors is quicker than SQL. The last is of the second pass.
_FEW_NUMBERS, _FEW_CATEGORIES, _FEW_SUMS = 24, 6, 800
_FIRST_ROWS = 2 * MAX_CODED_CONTROLS
# However many partitions there are, the driver fetches this many tallies.
_TALLIES = 4


@takes(arguments_of(DisparitySettings, camel_case), others=False)
def disparity(dataset: DataFrame, **settings: Any) -> Disparity:
    """Compare a price or a decision across groups, before and after legitimate factors.

    Each group's mean is compared with the reference group's. With ``controlCols``, a regression
    also gives the difference among rows with the same controls. Groups may be known, or given as
    probabilities. The table is read twice.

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
    dataset: DataFrame, settings: DisparitySettings, read_notices: Sequence[Notice] = ()
) -> Disparity:
    """``read_notices`` are about the files that the rows were read from."""
    with recorded(settings.accept) as notices:
        found = find(_Passes(dataset, settings), settings)
    return Disparity(found, {"pyspark": pyspark_version}, [*read_notices, *notices])


class _Passes:
    def __init__(self, dataset: DataFrame, settings: DisparitySettings) -> None:
        source = DisparitySource(dataset, settings)
        self._dataset, self._source, self._settings = dataset, source, settings
        self._in_sql = (
            len(source.dense) <= _FEW_NUMBERS and len(source.categories) <= _FEW_CATEGORIES
        )

    def tabulation(self, request: Request) -> Tabulation:
        source = Source(self._dataset, request.settings)
        return Histogram(source, request.cuts(())).tabulation(request.cuts)

    def tally(self) -> Tally:
        centres = self._look_at_first_rows()
        if self._in_sql:
            cells = Cells(self._source, centres)
            check_limits(tally := cells.tally(), self._settings)
            if cells.is_whole or tally.is_past_a_limit:
                better = None if tally.is_past_a_limit else cells.better_centres(tally)
                return Cells(self._source, better).tally() if better else tally
            self._in_sql = False
        layout = self._source.layout
        tallies = self._rows().mapInArrow(lambda batches: layout.tallied(batches), "state binary")
        merged = tallies.repartition(_TALLIES).mapInArrow(
            lambda batches: layout.merged(batches), "state binary"
        )
        return layout.unpacked(collect(merged, "sum the products of every row")["state"])

    def influences(self, plan: Plan) -> Floats:
        sizes = ((len(block.offsets), block.apart) for block in plan.blocks)
        if (
            self._in_sql
            and sum(n * (5 if apart else n // 2 + 5) for n, apart in sizes) <= _FEW_SUMS
        ):
            return Influences(self._source, plan).summed()
        rows, layout = self._rows(self._settings.clustered), self._source.layout
        if self._settings.clustered:
            rows = by_query(rows, ["cluster"], ["cluster"], [], SIZE)
        parts = rows.mapInArrow(
            lambda batches: layout.influences(batches, plan), "position long, total double"
        )
        summed = parts.groupBy("position").agg(functions.sum("total").alias("total"))
        with row_errors():
            found = collect(summed, "sum each row's influence")
        return sums_by(found["position"].to_numpy(dtype=np.int64), found["total"], plan.size)

    def _rows(self, with_cluster: bool = False) -> DataFrame:
        require_arrow(self._source.inputs.spark, "A disparity with so many controls or groups")
        return self._source.rows(with_cluster)

    def _look_at_first_rows(self) -> dict[Name, float]:
        """Where the first rows come cheaply, refuse an id by them, and take centres from them."""
        rows, layout = self._source.rows(), self._source.layout
        if not is_plain_scan(rows):
            return {}
        first, tally = (
            collect(rows.limit(_FIRST_ROWS), "look at the first rows"),
            Tally(layout.unknown_groups),
        )
        tally.add(layout.rows(first))
        check_limits(tally, self._settings)
        keys = first[[f"control_{control}" for control in layout.categories]]
        # Rows that mostly differ in their categories would each make a cell.
        self._in_sql &= keys.shape[1] < 2 or len(keys.drop_duplicates()) < 0.75 * _FIRST_ROWS
        return {
            name: centre for own in tally.products.values() for name, centre in own.centres.items()
        }
