"""Every row counted into bins, in two passes: outline the scores, then count.

Nothing is drawn at random, so the bins do not depend on partitioning or row order.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from pyspark.sql import types

from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.lookup_plan import plan_lookup
from spark_fairrank.core.rules import ScoreMap
from spark_fairrank.core.screening import Calibration, Cells, screen, sum_selection, tabulate
from spark_fairrank.core.table import Ints
from spark_fairrank.spark import sql
from spark_fairrank.spark.expressions import looked_up, step_function
from spark_fairrank.spark.session import collect
from spark_fairrank.spark.source import Source, strata_of
from spark_fairrank.spark.sql import Input

# Up to this many rows, each distinct score gets a cell of its own.
EXACT_ROWS = 500_000
_BINS = 6000
_MOST_CELLS = 2_000_000
# The outline hashes groups into this many buckets, so an id passed as the group cannot blow it up.
_BUCKETS = 2048
_RANGES_PER_LOG = 4


def count_into_bins(source: Source, cuts: Sequence[float] = ()) -> Calibration:
    """No bin straddles one of ``cuts``, so a decision made at them is counted exactly."""
    outline, strata_count = _outline(source)
    x, steps = source.score, source.inputs.steps
    if outline["rows"].sum() > EXACT_ROWS:
        lookup = plan_lookup([_bin_scale(outline, min(_BINS, _MOST_CELLS // strata_count)).pieces])
        sound = steps.add("sound", f"IF({source.fault} = 0, 0, NULL)")
        bins = [f"CAST({looked_up(steps, lookup, x, sound)} AS INT)"]
        if len(cuts):
            bins.append(step_function(steps, np.unique(cuts), x, sound))
    else:
        bins = [f"IF({source.fault} = 0, {x}, NULL)"]

    measures = {"low": f"min({x})", "high": f"max({x})"}
    w = source.weight or "1D"
    if source.weight:
        measures |= {"weight": f"sum({w})", "squares": f"sum({w} * {w})"}
    terms = {}
    if d := source.selection:
        terms = {
            "wd": f"sum({w} * {d})",
            "wwd": f"sum({w} * {w} * {d})",
            "wwdd": f"sum({w} * {w} * {d} * {d})",
        }
    totals = collect(
        source.aggregate(source.groups, bins, **measures, **terms), "count every row (pass 2 of 2)"
    )

    strata, index = strata_of(totals)
    screened = screen(strata, source.settings)

    def values(name: str) -> np.ndarray:
        return totals[name].to_numpy(dtype=float) + 0.0

    weight, squares = (values(name if source.weight else "rows") for name in ("weight", "squares"))
    cells = Cells(index, values("low"), values("high"), weight, squares)
    selection = sum_selection(screened, index, [values(name) for name in terms]) if terms else None
    return Calibration(tabulate(cells, screened), screened.left_out, selection=selection)


def _outline(source: Source) -> tuple[pd.DataFrame, int]:
    """Usable rows by stratum and coarse range of score, and the number of strata."""
    x = source.score
    whole = " AND ".join(map(sql.has_text, source.groups))
    bucket = f"IF({whole}, CAST(pmod({source.hash_of(source.groups)}, {_BUCKETS}L) AS INT), NULL)"
    ranges = f"IF({source.fault} = 0, {_range_of(x, source.settings.sign)}, NULL)"
    outlining = source.aggregate(
        [Input(bucket, types.IntegerType())], [ranges], low=f"min({x})", high=f"max({x})"
    )
    totals = collect(outlining.limit(2 * _MOST_CELLS), "outline the scores (pass 1 of 2)")
    strata, index = strata_of(totals)
    screened = screen(strata, source.settings, quiet=True)
    if len(totals) == 2 * _MOST_CELLS:
        raise FairRankError(
            f"The scores in column {source.settings.score_col!r} span too many orders of magnitude "
            "to bin for so many groups. Use their logarithm, or fewer groups."
        )
    usable = screened.group_of[index] >= 0
    return totals.assign(stratum=index)[usable], int(np.count_nonzero(screened.group_of >= 0))


def _range_of(x: str, sign: float) -> str:
    """Ranges that narrow towards 0 and 1, where probabilities crowd, and widen without bound."""
    p = x if sign > 0 else f"(-{x})"
    log = f"ln(CASE WHEN {p} <= 0D THEN -{p} WHEN {p} < 1D THEN {p} / (1D - {p}) ELSE {p} - 1D END)"
    side = f"CASE WHEN {p} <= 0D THEN 1 WHEN {p} < 1D THEN 2 ELSE 3 END"
    return f"coalesce(CAST({_RANGES_PER_LOG}D * {log} + 4000D AS INT), 0) * 4 + {side}"


def _bin_scale(outline: pd.DataFrame, bins: int) -> ScoreMap:
    """A rising map whose whole part is the bin. Half the bins follow the rows, half the strata."""
    rows = outline["rows"].to_numpy(dtype=float)
    stratum: Ints = outline["stratum"].to_numpy()
    stratum_rows = np.bincount(stratum, weights=rows)
    shares = rows / rows.sum() + rows / stratum_rows[stratum] / np.count_nonzero(stratum_rows)
    ranges = (
        outline.assign(share=shares / 2)
        .groupby("bin_0")
        .agg(low=("low", "min"), high=("high", "max"), share=("share", "sum"))
        .sort_values("low")
    )
    low, high = ranges["low"].to_numpy(), ranges["high"].to_numpy()
    counts = np.ceil(np.round(bins * ranges["share"].to_numpy(), 6)).clip(1)
    ends = np.cumsum(counts)
    x = np.column_stack((low, high)).ravel()
    y = np.column_stack((ends - counts, ends - 1e-6)).ravel()
    rising = np.append(True, x[1:] > np.maximum.accumulate(x)[:-1])
    return ScoreMap(x[rising], y[rising])
