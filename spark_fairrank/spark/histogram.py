"""Every row counted into bins, in two passes: outline the scores, then count.

Nothing is drawn at random, so the bins do not depend on partitioning or row order.
"""

from collections.abc import Sequence

import numpy as np

from spark_fairrank.core.rows.binning import Ranges
from spark_fairrank.core.rows.tabulation import Cells, Tabulation, decision_terms, tabulate
from spark_fairrank.core.rules.lookup_plan import plan_lookup
from spark_fairrank.core.scores.clusters import BUCKET_BITS, BUCKETS, MASK_BITS, MASKS
from spark_fairrank.core.scores.table import Floats
from spark_fairrank.core.settings import AuditSettings
from spark_fairrank.spark import sql
from spark_fairrank.spark.census import Census, take_census
from spark_fairrank.spark.expressions import grid_cell, looked_up
from spark_fairrank.spark.session import collect
from spark_fairrank.spark.source import Source

# Up to this many rows, each distinct score gets a cell of its own.
EXACT_ROWS = 500_000
# An audit needs this many for its bound on the error. Half keep a fit's counts in the cache.
_BINS = 4000
# Pairs are then counted in a pass of their own, and bins serve only deciles and curves.
_BINS_BESIDE_QUERIES = 500
_MOST_CELLS = 2_000_000
_RANGES_PER_LOG = 4
_FEW_CUTS = 2
# Added to a scaled logarithm, which is over -745 a unit, so that casting it rounds down.
_RANGE_OFFSET = 1000 * _RANGES_PER_LOG


def outline_scores(source: Source) -> Census:
    return take_census(source, _range_of(source.score, source.settings.sign), **_extremes(source))


def _extremes(source: Source) -> dict[str, str]:
    return {"low": f"min({source.score})", "high": f"max({source.score})"}


def count_into_bins(source: Source, census: Census, cuts: Sequence[float] = ()) -> Tabulation:
    """No bin straddles one of ``cuts``, so a decision made at them is counted exactly."""
    x, d, clustered = source.score, source.chance, source.settings.clustered
    keys, size = {"key": census.stratum_sql, "score": f"IF({source.fault} = 0, {x}, NULL)"}, 1
    if source.settings.score_col and census.screened.usable_rows.sum() > EXACT_ROWS:
        position, size = _bin_of(source, census, np.unique(cuts))
        # One dense integer is the key that Spark aggregates fastest, by far.
        keys = {"key": f"{census.stratum_sql} * {size} + {position}"}

    w = source.weight or "1D"
    if census.unit != 1:
        w = f"({w} / {sql.double(census.unit)})"
    measures = {"count": "count(1)", **_extremes(source)}
    if source.weight:
        measures |= {"weight": f"sum({w})", "squares": f"sum({w} * {w})"}
    terms = {"wd": f"{w} * {d}", "wwd": f"{w} * {w} * {d}", "wwdd": f"{w} * {w} * {d} * {d}"}
    if d:
        measures |= {name: f"sum({term})" for name, term in terms.items()}
    masks = [f"mask_{index}" for index in range(MASKS)]
    if clustered:
        hashed = source.cluster_hash()
        keys["bucket"] = f"{hashed} & {BUCKETS - 1}"
        for index, name in enumerate(masks):
            bit = f"CAST(shiftright({hashed}, {BUCKET_BITS + MASK_BITS * index}) & 63 AS INT)"
            measures[name] = f"bit_or(shiftleft(1L, {bit}))"
    totals = collect(source.aggregate(keys, measures), "count every row (pass 2 of 2)")
    totals = totals.dropna(subset=["key"])

    def values(name: str) -> Floats:
        return totals[name].to_numpy(dtype=float) + 0.0

    stratum, screened = totals["key"].to_numpy(dtype=np.int64) // size, census.screened
    census.check_read_again(stratum, values("count"))
    weight, squares = (values(name if source.weight else "count") for name in ("weight", "squares"))
    cells = Cells(stratum, values("low"), weight, values("high"), squares)
    if clustered:
        bucket, *bits = totals[["bucket", *masks]].to_numpy(dtype=np.int64).T
        cells = cells._replace(bucket=bucket, masks=np.array(bits))
    decided = np.array(list(map(values, terms))) if d else None
    if "decision" in source.coded:
        decided = decision_terms(cells, screened.selected[stratum])
    return tabulate(cells, screened, decided=decided)


def _range_of(x: str, sign: float) -> str:
    """Ranges that narrow towards 0 and 1, where probabilities crowd, and widen without bound."""
    p = x if sign > 0 else f"(-{x})"
    log = f"ln(CASE WHEN {p} <= 0D THEN -{p} WHEN {p} < 1D THEN {p} / (1D - {p}) ELSE {p} - 1D END)"
    side = f"CASE WHEN {p} <= 0D THEN 1 WHEN {p} < 1D THEN 2 ELSE 3 END"
    return f"coalesce(CAST({_RANGES_PER_LOG}D * {log} + {_RANGE_OFFSET}D AS INT), 0) * 4 + {side}"


def _ranges(census: Census, most_bins: int, buckets: int) -> Ranges:
    """A range deserves bins half by its share of the rows, and half by its shares of the strata."""
    totals, rows = census.totals, census.screened.usable_rows
    strata = np.count_nonzero(rows)
    shares = totals["count"] * (1 / rows.sum() + 1 / rows[totals["stratum"]] / strata) / 2
    ranges = (
        totals.assign(bins=shares * min(most_bins, max(_MOST_CELLS // strata // buckets, 2)))
        .groupby("part")
        .agg(low=("low", "min"), high=("high", "max"), bins=("bins", "sum"))
        .sort_values("low")
    )
    return Ranges(*ranges.round({"bins": 6}).to_numpy().T)


def _bin_of(source: Source, census: Census, cuts: Floats) -> tuple[str, int]:
    """SQL for a row's bin, and a bound on it."""
    x, steps = source.score, source.inputs.steps
    bins = _BINS if isinstance(source.settings, AuditSettings) else _BINS // 2
    if source.settings.queries:
        bins = _BINS_BESIDE_QUERIES
    ranges = _ranges(census, bins, BUCKETS if source.settings.clustered else 1)
    if len(cuts) <= _FEW_CUTS and (grid := ranges.grid()):
        passed = (f"CAST({x} >= {sql.double(cut)} AS INT)" for cut in cuts)
        return " + ".join([grid_cell(steps, grid, x), *passed]), grid.cells + len(cuts)
    scale, size = ranges.scale(cuts)
    position = looked_up(steps, plan_lookup([scale]), x, rule="0")
    return f"CAST(least(greatest({position}, 0D), {size - 1}D) AS INT)", size
