"""From a frame to a ScoreTable."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spark_fairrank.auditing.analysis.request import Request
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.limits import (
    MAX_COUNT,
    MAX_STRATA,
    check_group_count,
    check_query_sizes,
    check_segment_count,
)
from spark_fairrank.core.rows.canonical import GroupKey
from spark_fairrank.core.rows.coin import cluster_hash, draw
from spark_fairrank.core.rows.faults import Fault
from spark_fairrank.core.rows.sampling import generator_seed, quotas, sampled_table
from spark_fairrank.core.rows.screening import Screened, Stratum, screen, weight_unit
from spark_fairrank.core.rows.tabulation import (
    SPLIT_QUERY,
    Cells,
    Tabulation,
    by_segment,
    decision_terms,
    places_to_count,
    query_rows,
    tabulate,
)
from spark_fairrank.core.scores.clusters import split_hashes
from spark_fairrank.core.scores.queries import QueryCounts, QueryRows, Ranked, Recounted
from spark_fairrank.core.scores.table import Floats, Ints
from spark_fairrank.core.settings import AuditSettings, DataSettings, FitSettings
from spark_fairrank.local.columns import (
    combine,
    holds_float32,
    id_texts,
    keys_of,
    lacks_id,
    numbers,
    texts,
)
from spark_fairrank.local.frames import Frame, frame_of

Coded = tuple[Ints, list[Any]]
# At the limit on the groups of all segments, their sums by pair then take 200 MB.
_MOST_GROUPS_WITH_KEPT_PAIRS = 20


def sample(rows: Any, settings: FitSettings) -> Tabulation:
    frame = frame_of(rows)
    for name in settings.coin_cols:
        if holds_float32(frame.column(name, "idCols")):
            settings.warn_of_float32_id(name)
    cells, screened = _read(frame, settings)
    if settings.queries:
        codes, keys = keys_of(frame, settings.queries, "queryCols")
        draws = np.array([0 if None in key else draw("sample", settings.seed, key) for key in keys])
        draws = draws[codes]
    else:
        draws = np.random.default_rng(generator_seed(settings.seed)).random(len(frame))
        sampled = quotas(screened, settings.sample_size) < screened.usable_rows
        if settings.id_cols and sampled.any():
            drawn = np.flatnonzero(sampled[cells.stratum])
            ids = id_texts(frame, settings.id_cols, drawn)
            draws[drawn] = [draw("sample", settings.seed, row) for row in ids]
    totals = np.bincount(cells.stratum, weights=cells.weight).astype(float)
    return sampled_table(cells, draws, screened, totals, settings)


def count_every_row(frame: Frame, request: Request) -> Tabulation:
    settings = request.settings
    chances = decisions = None
    if settings.probability_col:
        chances = numbers(frame.column(settings.probability_col, "probabilityCol"))
    if settings.decision_col:
        decisions = decisions_in(frame, settings.decision_col)
    cells, screened = _read(frame, settings, decisions, chances, request.keeps_unscored)
    if decisions is not None:
        chances = screened.selected[cells.stratum]
    decided = None if chances is None else decision_terms(cells, chances)
    # Only inside queries are these needed.
    query, cluster = (
        keys_of(frame, names, setting)[0] if names and settings.queries else None
        for names, setting in (
            (settings.queries, "queryCols"),
            (settings.cluster_cols, "clusterCols"),
        )
    )

    def read(segment: GroupKey, own: Screened, rows: Any) -> Tabulation:
        part = cells.at(rows)
        data = tabulate(part, own, decided=None if decided is None else decided[:, rows])
        if query is None:
            return data
        if own.unscored is not None:
            rows = np.arange(len(frame))[rows][~own.unscored[part.stratum]]
            part = cells.at(rows)
        if (
            cluster is not None
            and pd.Series(cluster[rows]).groupby(query[rows]).nunique().max() > 1
        ):
            raise FairRankError(SPLIT_QUERY)
        ranked = query_rows(part, pd.factorize(query[rows])[0], own)
        return replace(data, query_counts=_query_counts(ranked, own.keys, segment, request))

    return by_segment(cells.stratum, screened, read)


def _query_counts(
    rows: QueryRows, keys: list[GroupKey], segment: GroupKey, request: Request
) -> list[QueryCounts]:
    settings, stages = request.settings, [rows]
    check_query_sizes(np.bincount(rows.query), settings.queries)
    if model := request.moving_model:
        rules = [model.all_rules[request.rule_index(segment, key)] for key in keys]
        # In the user's own scores, so that ties fall as they do in a transform.
        moved = rows._replace(score=settings.sign * rows.score).mapped(rules)
        stages.append(rows._replace(score=model.output_sign * moved.score))
    places = places_to_count(settings)
    query_counts = [Ranked(stage, len(keys)).counts(settings.top_k, places) for stage in stages]
    if not settings.segment_cols or len(keys) <= _MOST_GROUPS_WITH_KEPT_PAIRS:
        return query_counts
    return [
        replace(counts, wins=Recounted(stage, len(keys), 0), pairs=Recounted(stage, len(keys), 1))
        for counts, stage in zip(query_counts, stages, strict=True)
    ]


class Checked(NamedTuple):
    """Each row's score and first fault, and its weight and count where there are any."""

    scores: Floats
    faults: Ints
    weight: Floats | None
    counts: Floats | None
    unscored: Coded


def check_rows(
    frame: Frame,
    settings: DataSettings,
    chances: Floats | None = None,
    keeps_unscored: bool = False,
) -> Checked:
    scores, faults, weight = np.zeros(len(frame)), np.zeros(len(frame), dtype=np.int64), None
    if settings.score_col:
        scores = settings.sign * numbers(frame.column(settings.score_col, "scoreCol")) + 0.0
    if chances is not None:
        faults[~(np.abs(chances - 0.5) <= 0.5)] = Fault.SELECTION
    key_setting, key_cols = settings.key_cols
    faults[lacks_id(frame, key_cols, key_setting)] = Fault.ID
    faults[lacks_id(frame, settings.queries, "queryCols")] = Fault.QUERY
    unscored: Coded = np.zeros(1, dtype=np.int64), [False]
    if keeps_unscored:
        unscored, scores = (np.isnan(scores).astype(np.int64), [False, True]), np.nan_to_num(scores)
    faults[np.isnan(scores)] = Fault.SCORE
    if settings.weight_col:
        weight = numbers(frame.column(settings.weight_col, "weightCol"))
        faults[weight == 0] = Fault.ZERO_WEIGHT
    counts = None
    if isinstance(settings, AuditSettings) and settings.count_col:
        counts = numbers(frame.column(settings.count_col, "countCol"))
        counted = (counts >= 1) & (counts <= MAX_COUNT) & (counts == np.floor(counts))
        faults[~counted] = np.where(counts[~counted] == 0, Fault.ZERO_WEIGHT, Fault.COUNT)
        # A row whose count is refused is one row in the message.
        counts = np.where(counted, counts, 1.0)
    if weight is not None:
        faults[~(weight >= 0)] = Fault.WEIGHT
    return Checked(scores, faults, weight, counts, unscored)


def groups_in(frame: Frame, settings: DataSettings) -> Coded:
    group_columns = [frame.column(name, "groupCols") for name in settings.group_cols]
    groups = combine([texts(values, MAX_STRATA) for values in group_columns])
    check_group_count(sum(None not in key for key in set(groups[1])), settings.group_cols)
    return groups


def buckets_in(frame: Frame, settings: DataSettings) -> tuple[Ints, Ints]:
    """Return each row's bucket of clusters, and its bit in each mask."""
    key_setting, key_cols = settings.key_cols
    codes, keys = keys_of(frame, key_cols, key_setting)
    return split_hashes(np.array([0 if None in key else cluster_hash(key) for key in keys])[codes])


def decisions_in(frame: Frame, column: str) -> Coded:
    values = frame.column(column, "decisionCol")
    try:
        return texts(values, MAX_STRATA)
    except FairRankError:
        # A pair of probabilities has no text, and is read as a score would be.
        return texts(pd.Series(numbers(values)), MAX_STRATA)


def _read(
    frame: Frame,
    settings: DataSettings,
    decisions: Coded | None = None,
    chances: Floats | None = None,
    keeps_unscored: bool = False,
) -> tuple[Cells, Screened]:
    scores, faults, weight, counts, unscored = check_rows(frame, settings, chances, keeps_unscored)
    groups = groups_in(frame, settings)
    labels = None
    if settings.label_col:
        labels = texts(frame.column(settings.label_col, "labelCol"), MAX_STRATA)
    absent = np.zeros(1, dtype=np.int64), [None]
    parts = [frame.column(name, "segmentCols") for name in settings.segment_cols]
    segments = combine([texts(values, MAX_STRATA) for values in parts])
    check_segment_count(len(set(segments[1])), 0, settings.segment_cols)
    coded = labels or absent, decisions or absent, unscored, (faults, list(Fault))
    stratum, kinds = combine([segments, groups, *coded])
    rows = np.bincount(stratum, counts).astype(np.int64)
    totals = rows if weight is None else np.bincount(stratum, _times(weight, counts))
    sizes = zip(kinds, rows.tolist(), totals.tolist(), strict=True)
    screened = screen([Stratum._make((*kind, *size)) for kind, *size in sizes], settings)

    kept = screened.group_of >= 0
    if weight is not None:
        weight = np.where(kept[stratum], weight, 0.0)
        largest = pd.Series(weight).groupby(stratum).max().to_numpy()
        weight = weight / weight_unit(largest[kept], settings)
    cells = Cells(stratum, scores, weight)
    if counts is not None:
        each, squares = cells.sums()
        cells = cells._replace(weight=each * counts, squares=squares * counts)
    if settings.clustered:
        bucket, masks = buckets_in(frame, settings)
        cells = cells._replace(bucket=bucket, masks=masks)
    return cells, screened


def _times(weight: Floats, counts: Floats | None) -> Floats:
    return weight if counts is None else weight * counts
