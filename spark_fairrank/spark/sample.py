"""A stratified sample on the driver, in two passes: count the strata, then draw from each."""

import re

import numpy as np
from pyspark.sql import functions

from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.limits import check_group_count, check_sample_fits
from spark_fairrank.core.sampling import quotas, take_lowest, uneven_ids_error
from spark_fairrank.core.screening import MAX_STRATA, Calibration, Cells, screen, tabulate
from spark_fairrank.core.settings import FitSettings
from spark_fairrank.spark import sql
from spark_fairrank.spark.session import collect, spark_context
from spark_fairrank.spark.source import Source, strata_of

_PROBE_ROWS = 20_000
_BYTES_PER_FETCHED_ROW = 32


def sample(source: Source, settings: FitSettings) -> Calibration:
    check_sample_fits(settings.sample_size, _result_limit(source) / _BYTES_PER_FETCHED_ROW)
    _probe_groups(source)
    stratum_hash = source.hash_of([*source.groups, source.label])
    measures = {"weight": f"sum({source.weight})" if source.weight else "count(1)"}
    counting = source.aggregate(source.groups, [stratum_hash], **measures).limit(MAX_STRATA + 1)
    totals = collect(counting, "count groups and labels (pass 1 of 2)")
    strata, index = strata_of(totals)
    screened = screen(strata, settings)
    quota = quotas(screened, settings.sample_size)

    # Draw a few standard deviations more than each quota; the driver keeps the lowest draws.
    rates = np.minimum((quota + 6 * np.sqrt(quota) + 20) / screened.rows, 1)
    wanted = {int(h): int(i) for h, i in zip(totals["bin_0"], index, strict=True) if quota[i]}
    steps = source.inputs.steps
    stratum = steps.add("stratum", sql.value_by_hash(steps, stratum_hash, wanted, "NULL"))
    sampled = bool((quota < screened.rows)[quota > 0].any())
    draw = (
        f"rand({settings.seed}L)"
        if not source.ids
        else sql.draw("sample", settings.seed, source.ids)
    )
    draw = steps.add("draw", draw if sampled else "0D")
    most = int(2 * (rates * screened.rows)[quota > 0].sum())
    fetching = (
        source.inputs.frame()
        .where(f"{source.fault} = 0 AND {draw} < {sql.array(rates, 'DOUBLE')}[{stratum}]")
        .selectExpr(
            f"{stratum} AS stratum",
            f"{source.score} AS score",
            f"{draw} AS draw",
            *([f"{source.weight} AS weight"] if source.weight else []),
        )
    )
    rows = collect(
        fetching.limit(most) if sampled and source.ids else fetching,
        "draw the sample (pass 2 of 2)",
    )
    if sampled and len(rows) >= most:
        raise uneven_ids_error()

    scores = rows["score"].to_numpy(dtype=float) + 0.0
    weight = rows["weight"].to_numpy(dtype=float) if source.weight else None
    cells = Cells(rows["stratum"].to_numpy(dtype=np.int64), scores, scores, weight)
    if not sampled:
        _check_same_rows(np.bincount(cells.stratum, minlength=len(quota)), quota)
        return Calibration(tabulate(cells, screened), screened.left_out)
    stratum_weights = np.bincount(index, weights=totals["weight"].to_numpy(dtype=float)).astype(
        float
    )
    cells = take_lowest(cells, rows["draw"].to_numpy(dtype=float), quota, stratum_weights)
    return Calibration(tabulate(cells, screened), screened.left_out, len(cells.low))


def _probe_groups(source: Source) -> None:
    """An id passed as the group shows in the first rows, before a whole table is shuffled by it."""
    whole = " AND ".join(map(sql.has_text, source.groups))
    hashed = functions.expr(f"IF({whole}, shiftright({source.hash_of(source.groups)}, 12), NULL)")
    first = collect(
        source.inputs.frame().select(hashed.alias("group")).limit(_PROBE_ROWS),
        "look at the first rows",
    )
    check_group_count(first["group"].nunique(), source.settings.group_cols)


def _result_limit(source: Source) -> float:
    """Bytes that Spark lets one job send to the driver."""
    context = spark_context(source.inputs.spark)
    setting = context.getConf().get("spark.driver.maxResultSize", "1g") if context else "0"
    size = re.fullmatch(r"(\d+)\s*([kmgtp]?)b?", setting.strip().lower())
    limit = int(size[1]) * 1024 ** " kmgtp".index(size[2] or " ") if size else 0
    return limit or np.inf


def _check_same_rows(fetched: np.ndarray, counted: np.ndarray) -> None:
    if not np.array_equal(fetched, counted):
        raise FairRankError(
            "The input gave different rows when it was read again. If it is random or still being "
            "written, save it to a table first and fit on that."
        )
