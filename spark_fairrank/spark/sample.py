"""A stratified sample on the driver, in two passes: count the strata, then draw from each."""

import re

import numpy as np

from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.limits import check_sample_fits
from spark_fairrank.core.rows.sampling import (
    MOST_OVERFILL,
    generator_seed,
    quotas,
    take_lowest,
    uneven_ids_error,
)
from spark_fairrank.core.rows.tabulation import Cells, Tabulation, tabulate
from spark_fairrank.core.scores.clusters import split_hashes
from spark_fairrank.core.settings import FitSettings
from spark_fairrank.spark import sql
from spark_fairrank.spark.census import take_census
from spark_fairrank.spark.session import collect, spark_context
from spark_fairrank.spark.source import Source

_BYTES_PER_FETCHED_ROW = 32


def sample(source: Source, settings: FitSettings) -> Tabulation:
    check_sample_fits(settings.sample_size, _result_limit(source) / _BYTES_PER_FETCHED_ROW)
    census = take_census(source)
    screened = census.screened
    quota = quotas(screened, settings.sample_size)
    sampled = bool((quota < screened.usable_rows).any())

    # Draw a few standard deviations more than each quota; the driver keeps the lowest draws.
    rates = np.minimum((quota + 6 * np.sqrt(quota) + 20) / screened.rows, 1)
    draw = f"rand({generator_seed(settings.seed)}L)"
    if source.ids:
        draw = sql.draw("sample", settings.seed, source.ids)
    draw = source.inputs.steps.add("draw", draw if sampled else "0D")
    columns = {
        "stratum": census.stratum_sql,
        "score": source.score,
        "draw": draw,
        "weight": source.weight,
        "cluster": source.cluster_hash() if settings.clustered else None,
    }
    fetching = (
        source.inputs.frame()
        .where(f"{draw} < {sql.array(rates, 'DOUBLE')}[{census.stratum_sql}]")
        .selectExpr(*(f"{column} AS {name}" for name, column in columns.items() if column))
    )
    # Rows that share an id are drawn together, which must not flood the driver.
    most = int(MOST_OVERFILL * rates @ screened.usable_rows)
    limited = fetching.limit(most) if sampled and source.ids else fetching
    rows = collect(limited, "draw the sample (pass 2 of 2)")

    scores = rows["score"].to_numpy(dtype=float) + 0.0
    weight = rows["weight"].to_numpy(dtype=float) / census.unit if source.weight else None
    cells = Cells(rows["stratum"].to_numpy(dtype=np.int64), scores, weight)
    if settings.clustered:
        bucket, masks = split_hashes(rows["cluster"].to_numpy(dtype=np.int64))
        cells = cells._replace(bucket=bucket, masks=masks)
    if not sampled:
        census.check_read_again(cells.stratum)
        return tabulate(cells, screened)
    if len(rows) >= most:
        raise uneven_ids_error()
    weights = np.bincount(census.totals["stratum"], census.totals["weight"] / census.unit)
    if not np.isfinite(weights).all():
        raise FairRankError(
            f"The weights in column {settings.weight_col!r} are too large to add up. Divide them "
            "all by one number, which changes nothing."
        )
    cells = take_lowest(cells, rows["draw"].to_numpy(dtype=float), quota, weights.astype(float))
    return tabulate(cells, screened, sampled=True)


def _result_limit(source: Source) -> float:
    """Bytes that Spark lets one job send to the driver."""
    context = spark_context(source.inputs.spark)
    setting = context.getConf().get("spark.driver.maxResultSize", "1g") if context else "0"
    size = re.fullmatch(r"(\d+)\s*([kmgtp]?)b?", setting.strip().lower())
    limit = int(size[1]) * 1024 ** " kmgtp".index(size[2] or " ") if size else 0
    return limit or np.inf
