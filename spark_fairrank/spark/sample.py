"""A stratified sample on the driver, in two passes: count the strata, then draw from each."""

import re
from dataclasses import replace

import numpy as np

from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.limits import check_sample_fits, most_sampled_rows
from spark_fairrank.core.rows.sampling import (
    MOST_OVERFILL,
    generator_seed,
    quotas,
    sampled_table,
    uneven_ids_error,
)
from spark_fairrank.core.rows.tabulation import Cells, Tabulation
from spark_fairrank.core.scores.table import Floats
from spark_fairrank.core.settings import FitSettings
from spark_fairrank.dialects.spark import sql
from spark_fairrank.spark.first_pass import FirstPass, run_first_pass
from spark_fairrank.spark.session import collect, spark_context
from spark_fairrank.spark.source import Source

_BYTES_PER_FETCHED_ROW = 32
# Queries are counted in bands of their draw, each about an eighth narrower than the one before.
_BANDS_PER_LOG, _LAST_BAND = 8, 200


def sample(source: Source, settings: FitSettings) -> Tabulation:
    check_sample_fits(settings.sample_size, _most_rows(source))
    first_pass = run_first_pass(source)
    screened = first_pass.screened
    quota = quotas(screened, settings.sample_size)
    _check_room(int(quota.sum()), source)
    sampled = bool((quota < screened.usable_rows).any())

    # Draw a few standard deviations more than each quota; the driver keeps the lowest draws.
    rates = np.minimum((quota + 6 * np.sqrt(quota) + 20) / screened.rows, 1)
    draw = f"rand({generator_seed(settings.seed)}L)"
    if source.ids:
        draw = sql.draw("sample", settings.seed, source.ids)
    draw = source.inputs.steps.add("draw", draw if sampled else "0D")
    taken = f"{draw} < {sql.array(rates, 'DOUBLE')}[{first_pass.stratum_sql}]"
    # Rows that share an id are drawn together, which must not flood the driver.
    most = int(MOST_OVERFILL * rates @ screened.usable_rows)
    cells, draws = _fetch(source, first_pass, draw, taken, most if sampled and source.ids else None)
    if not sampled:
        first_pass.check_read_again(cells.stratum)
    elif len(draws) >= most:
        raise uneven_ids_error()
    weights = _stratum_weights(first_pass, settings) if sampled else np.zeros(0)
    data = sampled_table(cells, draws, screened, weights, settings)
    return replace(data, id_kinds=first_pass.id_kinds)


def _check_room(rows: int, source: Source) -> None:
    if rows > (most := _most_rows(source)):
        raise FairRankError(
            f"This fit would bring {rows:,} rows to the driver, which has room for about "
            f"{int(most):,}. Set a lower sampleSize: it counts for each segment, and with "
            "queryCols 0 is every row."
        )


def sample_whole_queries(source: Source, settings: FitSettings) -> Tabulation:
    steps = source.inputs.steps
    draw = steps.add("draw", sql.draw("sample", settings.seed, source.queries))
    band = f"CAST(-{_BANDS_PER_LOG} * ln({draw}) AS INT)"
    band = steps.add("band", f"least({band}, {_LAST_BAND})")
    first_pass = run_first_pass(source, band)
    segment_of = first_pass.screened.segment_of
    totals = first_pass.totals.assign(segment=segment_of[first_pass.totals["stratum"]])
    # From the lowest draws up, the bands that hold each segment's sample and little more.
    counts = totals.groupby(["segment", "part"])["count"].sum().iloc[::-1]
    earlier = counts.groupby("segment").cumsum() - counts
    needed = counts[earlier < (settings.sample_size or np.inf)]
    _check_room(int(needed.sum()), source)
    widest = needed.reset_index().groupby("segment")["part"].min()
    by_stratum = sql.array(widest.reindex(segment_of, fill_value=0).to_numpy(), "INT")
    cells, draws = _fetch(
        source, first_pass, draw, f"{band} >= {by_stratum}[{first_pass.stratum_sql}]", None
    )
    first_pass.check_total(len(draws) + counts.sum() - needed.sum())
    return sampled_table(
        cells, draws, first_pass.screened, _stratum_weights(first_pass, settings), settings
    )


def _fetch(
    source: Source, first_pass: FirstPass, draw: str, taken: str, most: int | None
) -> tuple[Cells, Floats]:
    """The rows that meet the condition ``taken``, and their draws."""
    clustered = source.settings.clustered
    columns = {
        "stratum": first_pass.stratum_sql,
        "score": source.score,
        "draw": draw,
        "weight": source.weight,
        "cluster": source.cluster_hash() if clustered else None,
    }
    named = (f"{column} AS {name}" for name, column in columns.items() if column)
    fetching = source.inputs.frame().where(taken).selectExpr(*named)
    rows = collect(fetching.limit(most) if most else fetching, "draw the sample")
    scores = rows["score"].to_numpy(dtype=float) + 0.0
    weight = rows["weight"].to_numpy(dtype=float) / first_pass.unit if source.weight else None
    cells = Cells(rows["stratum"].to_numpy(dtype=np.int64), scores, weight)
    if clustered:
        cells = cells.in_clusters(rows["cluster"].to_numpy(dtype=np.int64))
    return cells, rows["draw"].to_numpy(dtype=float)


def _stratum_weights(first_pass: FirstPass, settings: FitSettings) -> Floats:
    weights = np.bincount(
        first_pass.totals["stratum"], first_pass.totals["weight"] / first_pass.unit
    )
    if not np.isfinite(weights).all():
        raise FairRankError(
            f"The weights in column {settings.weight_col!r} are too large to add up. Divide them "
            "all by one number, which changes nothing."
        )
    return weights.astype(float)


def _most_rows(source: Source) -> float:
    """By the driver's memory, and by the bytes that Spark lets one job send to it."""
    context = spark_context(source.inputs.spark)
    setting = context.getConf().get("spark.driver.maxResultSize", "1g") if context else "0"
    size = re.fullmatch(r"(\d+)\s*([kmgtp]?)b?", setting.strip().lower())
    limit = int(size[1]) * 1024 ** " kmgtp".index(size[2] or " ") if size else 0
    return most_sampled_rows((limit or np.inf) / _BYTES_PER_FETCHED_ROW)
