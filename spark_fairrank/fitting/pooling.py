"""Pools small groups into one, and checks that every group can be fitted."""

import numpy as np

from spark_fairrank.checks.fits import LARGE_GROUP_POOLED, NOTHING_TO_POOL
from spark_fairrank.core.errors import FairRankError, count_of, listing
from spark_fairrank.core.rows.canonical import group_name, pooled_name
from spark_fairrank.core.scores.queries import QueryRows
from spark_fairrank.core.scores.table import LABELLED, LABELS, GroupScores, ScoreTable
from spark_fairrank.core.settings import FitSettings
from spark_fairrank.methods.groups import FitGroups


def pool(table: ScoreTable, settings: FitSettings, queries: QueryRows | None = None) -> FitGroups:
    counted = LABELLED if settings.needed_labels else list(LABELS)
    sizes = {key: group.label_rows[counted].sum() for key, group in table.groups.items()}
    small = [key for key, size in sizes.items() if size < settings.pool_below]
    if len(small) == 1:
        NOTHING_TO_POOL.announce(
            f"Only group {group_name(small.pop())!r} has fewer rows than poolBelow="
            f"{settings.pool_below:,}, so it is fitted alone. Raise poolBelow to pool it with the "
            "next smallest.",
        )
    if large := [group_name(key) for key in small if table.groups[key].rows >= settings.pool_below]:
        LARGE_GROUP_POOLED.announce(
            f"poolBelow goes by labelled rows, so it pools {listing(large)} despite many more rows "
            "without a label. The fit levels the pooled groups only as one: audit them apart.",
        )
    members = [[key] for key in table.groups if key not in small] + ([small] if small else [])
    names = [group_name(keys[0]) for keys in members]
    if small:
        names[-1] = pooled_name(table.groups)
    scores = [GroupScores.union(table.groups[key] for key in keys) for keys in members]
    if len(members) < 2:
        if small:
            raise FairRankError(
                f"poolBelow={settings.pool_below:,} pools every group into one. Lower it."
            )
        raise FairRankError(
            f"groupCols {list(settings.group_cols)} hold only the group {names[0]!r}, and "
            "fairness needs two or more to compare. Check groupCols and any filter on the input."
        )
    _check_labels(names, scores, settings)
    index_of = {key: index for index, keys in enumerate(members) for key in keys}
    if queries:
        pooled = np.array([index_of[key] for key in table.groups])
        queries = queries._replace(group=pooled[queries.group])
    return FitGroups(names, scores, index_of, queries)


def _check_labels(names: list[str], scores: list[GroupScores], settings: FitSettings) -> None:
    held = np.array([group.label_rows[settings.needed_labels] > 0 for group in scores])
    if not held.any(axis=0).all():
        raise FairRankError(
            f"Column {settings.label_col!r} holds fewer than two label values, and a fit needs "
            "both. Check labelCol and any filter on the input."
        )
    lacking = {names[i]: scores[i] for i in np.flatnonzero(~held.all(axis=1))}
    if lacking and settings.needs_labels_in_each_group:
        found = "Only one value" if any(g.labelled for g in lacking.values()) else "No value"
        rows = count_of(sum(group.rows for group in lacking.values()))
        raise FairRankError(
            f"{found} of the label {settings.label_col!r} occurs in the group "
            f"{listing(lacking)} ({rows}), so its rates are undefined. Set poolBelow high enough "
            "to fit it together with other small groups, or filter it out."
        )
