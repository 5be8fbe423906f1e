"""What a refit on the audited rows could reach."""

from dataclasses import replace
from math import isnan

from spark_fairrank.auditing.findings import Findings
from spark_fairrank.core.errors import FairRankError, warnings_held
from spark_fairrank.core.scores.table import ScoreTable
from spark_fairrank.methods.pooling import pool
from spark_fairrank.methods.protocol import FrontierPoint

_MOST_CELLS = 2048
_MOST_GROUPS = 30


def frontier_of(findings: Findings) -> list[FrontierPoint] | None:
    """None where these rows cannot be fitted."""
    table = ScoreTable({key: group for key, group in findings.table.groups.items() if key})
    if not (findings.comparison and findings.settings.label_col and len(table.groups) > 1):
        return None
    if findings.settings.queries:
        # A refit inside queries needs their rows, and an audit keeps only sums.
        return None
    model, method = findings.comparison.model, findings.comparison.method
    then, now = (of.rows - of.unlabelled_rows for of in (model.basis, table))
    pool_below = round(model.settings.pool_below * now / max(then, 1))
    settings = replace(model.settings, pool_below=pool_below)
    try:
        with warnings_held():
            groups = pool(table, settings)
            if len(groups.scores) > _MOST_GROUPS:
                return None
            # Only after pooling: the bins of different groups overlap, and would merge in a chain.
            coarse = replace(groups, scores=[g.binned(_MOST_CELLS) for g in groups.scores])
            points = method.frontier(coarse, method.for_sketch(settings, len(groups.scores)), None)
            return [point for point in points if not isnan(point["gap"])]
    except FairRankError:
        return None
