"""Every row counted into bins, in two passes: outline the scores, then count.

Nothing is drawn at random, so the bins do not depend on partitioning or row order.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spark_fairrank.core.rows.binning import Ranges
from spark_fairrank.core.rows.canonical import GroupKey
from spark_fairrank.core.rows.screening import Screened
from spark_fairrank.core.rows.tabulation import (
    Cells,
    Tabulation,
    by_segment,
    decision_terms,
    tabulate,
)
from spark_fairrank.core.rules import Pieces
from spark_fairrank.core.rules.lookup_plan import plan_lookup
from spark_fairrank.core.scores.clusters import BUCKET_BITS, BUCKETS, MASK_BITS, MASKS
from spark_fairrank.core.scores.queries import Tally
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
# Segments share these cells, since Spark slows as they outgrow the cache.
_CELLS_OF_SEGMENTS, _FEWEST_BINS = 400_000, 128
_RANGES_PER_LOG = 4
_FEW_CUTS = 2
# Added to a scaled logarithm, which is over -745 a unit, so that casting it rounds down.
_RANGE_OFFSET = 1000 * _RANGES_PER_LOG


def outline_scores(source: Source) -> Census:
    # Segments multiply the counts, and their few bins need no fine outline.
    per_log = 1 if source.segments else _RANGES_PER_LOG
    part = _range_of(source.score, source.settings.sign, per_log)
    return take_census(source, part, **_extremes(source))


def _extremes(source: Source) -> dict[str, str]:
    return {"low": f"min({source.score})", "high": f"max({source.score})"}


def count_into_bins(
    source: Source,
    census: Census,
    cuts: Callable[[GroupKey], Sequence[float]] = lambda segment: (),
    tallies: Mapping[GroupKey, Sequence[Tally]] | None = None,
) -> Tabulation:
    """No bin straddles one of a segment's ``cuts``, so a decision made there is counted exactly."""
    x, d, clustered = source.score, source.chance, source.settings.clustered
    keys, size = {"key": census.stratum_sql, "score": f"IF({source.fault} = 0, {x}, NULL)"}, 1
    if source.settings.score_col and census.screened.usable_rows.sum() > EXACT_ROWS:
        position, size = _bin_of(
            source, census, [np.unique(cuts(k)) for k in census.screened.segments]
        )
        # One dense integer is the key that Spark aggregates fastest, by far.
        keys = {"key": f"{census.stratum_sql} * {size}{'L' if size > 2**14 else ''} + {position}"}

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

    def read(segment: GroupKey, own: Screened, rows: Any) -> Tabulation:
        data = tabulate(cells.at(rows), own, decided=None if decided is None else decided[:, rows])
        return replace(data, tallies=tallies[segment]) if tallies else data

    return by_segment(stratum, screened, read)


def _range_of(x: str, sign: float, per_log: int) -> str:
    """Ranges that narrow towards 0 and 1, where probabilities crowd, and widen without bound."""
    p = x if sign > 0 else f"(-{x})"
    log = f"ln(CASE WHEN {p} <= 0D THEN -{p} WHEN {p} < 1D THEN {p} / (1D - {p}) ELSE {p} - 1D END)"
    side = f"CASE WHEN {p} <= 0D THEN 1 WHEN {p} < 1D THEN 2 ELSE 3 END"
    return f"coalesce(CAST({per_log}D * {log} + {_RANGE_OFFSET}D AS INT), 0) * 4 + {side}"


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


def _bin_of(source: Source, census: Census, cuts: list[Floats]) -> tuple[str, int]:
    """SQL for a row's bin, and a bound on it. ``cuts`` are by segment."""
    if all(np.array_equal(own, cuts[0]) for own in cuts):
        return _shared_bin_of(source, census, cuts[0])
    position, size = _shared_bin_of(source, census, np.zeros(0))
    steps, segment_of = source.inputs.steps, sql.array(census.screened.segment_of, "INT")
    segment = steps.add("segment", f"{segment_of}[{census.stratum_sql}]")
    counts = [Pieces(own, np.arange(len(own) + 1.0), np.zeros(len(own) + 1)) for own in cuts]
    passed = looked_up(steps, plan_lookup(counts), source.score, segment)
    return f"{position} + CAST({passed} AS INT)", size + max(map(len, cuts))


def _shared_bin_of(source: Source, census: Census, cuts: Floats) -> tuple[str, int]:
    x, steps = source.score, source.inputs.steps
    bins = _BINS if isinstance(source.settings, AuditSettings) else _BINS // 2
    if source.settings.queries:
        bins = _BINS_BESIDE_QUERIES
    if source.segments:
        strata = int(np.count_nonzero(census.screened.usable_rows))
        bins = min(bins, max(_CELLS_OF_SEGMENTS // strata, _FEWEST_BINS))
    ranges = _ranges(census, bins, BUCKETS if source.settings.clustered else 1)
    if len(cuts) <= _FEW_CUTS and (grid := ranges.grid()):
        passed = (f"CAST({x} >= {sql.double(cut)} AS INT)" for cut in cuts)
        return " + ".join([grid_cell(steps, grid, x), *passed]), grid.cells + len(cuts)
    scale, size = ranges.scale(cuts)
    position = looked_up(steps, plan_lookup([scale]), x, rule="0")
    return f"CAST(least(greatest({position}, 0D), {size - 1}D) AS INT)", size
