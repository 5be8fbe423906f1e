"""From a pandas frame to a ScoreTable."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.limits import check_group_count, check_query_sizes
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rows.coin import cluster_hash, draw
from spark_fairrank.core.rows.query_sample import sample_queries
from spark_fairrank.core.rows.sampling import generator_seed, quotas, take_lowest
from spark_fairrank.core.rows.screening import (
    MAX_STRATA,
    Fault,
    Screened,
    Stratum,
    screen,
    weight_unit,
)
from spark_fairrank.core.rows.tabulation import (
    SPLIT_QUERY,
    Cells,
    Tabulation,
    decision_terms,
    moving_rules,
    places_to_count,
    query_rows,
    tabulate,
)
from spark_fairrank.core.scores.clusters import split_hashes
from spark_fairrank.core.scores.queries import Ranked, Tally
from spark_fairrank.core.scores.table import Floats, Ints
from spark_fairrank.core.settings import AuditSettings, DataSettings, FitSettings
from spark_fairrank.local.columns import (
    column,
    combine,
    id_texts,
    keys_of,
    lacks_id,
    numbers,
    texts,
)

Coded = tuple[Ints, list[Any]]


def sample(frame: pd.DataFrame, settings: FitSettings) -> Tabulation:
    cells, screened = _read(frame, settings)
    if settings.queries:
        codes, keys = keys_of(frame, settings.queries, "queryCols")
        draws = np.array([0 if None in key else draw("sample", settings.seed, key) for key in keys])
        usable = np.flatnonzero(screened.group_of[cells.stratum] >= 0)
        totals = np.bincount(cells.stratum, weights=cells.weight).astype(float)
        return sample_queries(cells.at(usable), draws[codes[usable]], screened, totals, settings)
    quota = quotas(screened, settings.sample_size)
    sampled = quota < screened.usable_rows
    if not sampled.any():
        return tabulate(cells, screened)
    draws = np.random.default_rng(generator_seed(settings.seed)).random(len(frame))
    if settings.id_cols:
        drawn = np.flatnonzero(sampled[cells.stratum])
        ids = id_texts(frame, settings.id_cols, drawn)
        draws[drawn] = [draw("sample", settings.seed, row) for row in ids]
    totals = np.bincount(cells.stratum, weights=cells.weight).astype(float)
    return tabulate(take_lowest(cells, draws, quota, totals), screened, sampled=True)


def count_every_row(
    frame: pd.DataFrame, settings: AuditSettings, model: FittedModel | None = None
) -> Tabulation:
    chances = decisions = None
    if settings.probability_col:
        chances = numbers(column(frame, settings.probability_col, "probabilityCol"))
    if settings.decision_col:
        values = column(frame, settings.decision_col, "decisionCol")
        try:
            decisions = texts(values, MAX_STRATA)
        except FairRankError:
            # A pair of probabilities has no text, and is read as a score would be.
            decisions = texts(pd.Series(numbers(values)), MAX_STRATA)
    cells, screened = _read(frame, settings, decisions, chances)
    if decisions is not None:
        chances = screened.selected[cells.stratum]
    decided = None if chances is None else decision_terms(cells, chances)
    data = tabulate(cells, screened, decided=decided)
    if not settings.queries:
        return data
    return replace(data, tallies=_tallies(frame, cells, screened, settings, model))


def _tallies(
    frame: pd.DataFrame,
    cells: Cells,
    screened: Screened,
    settings: AuditSettings,
    model: FittedModel | None,
) -> list[Tally]:
    usable = np.flatnonzero(screened.group_of[cells.stratum] >= 0)
    query = pd.factorize(keys_of(frame, settings.queries, "queryCols")[0][usable])[0]
    check_query_sizes(np.bincount(query), settings.queries)
    if settings.cluster_cols:
        cluster = pd.Series(keys_of(frame, settings.cluster_cols, "clusterCols")[0][usable])
        if cluster.groupby(query).nunique().max() > 1:
            raise FairRankError(SPLIT_QUERY)
    stages = [rows := query_rows(cells.at(usable), query, screened)]
    if rules := moving_rules(model, screened.keys):
        # In the user's own scores, so that ties fall as they do in a transform.
        moved = rows._replace(score=settings.sign * rows.score).mapped(rules)
        stages.append(rows._replace(score=settings.sign * moved.score))
    places = places_to_count(settings)
    return [Ranked(stage, len(screened.keys)).tally(settings.top_k, places) for stage in stages]


def _read(
    frame: pd.DataFrame,
    settings: DataSettings,
    decisions: Coded | None = None,
    chances: Floats | None = None,
) -> tuple[Cells, Screened]:
    scores, faults, weight = np.zeros(len(frame)), np.zeros(len(frame), dtype=np.int64), None
    if settings.score_col:
        scores = settings.sign * numbers(column(frame, settings.score_col, "scoreCol")) + 0.0
    if chances is not None:
        faults[~(np.abs(chances - 0.5) <= 0.5)] = Fault.SELECTION
    key_setting, key_cols = settings.key_cols
    faults[lacks_id(frame, key_cols, key_setting)] = Fault.ID
    faults[lacks_id(frame, settings.queries, "queryCols")] = Fault.QUERY
    faults[np.isnan(scores)] = Fault.SCORE
    if settings.weight_col:
        weight = numbers(column(frame, settings.weight_col, "weightCol"))
        faults[weight == 0] = Fault.ZERO_WEIGHT
        faults[~(weight >= 0)] = Fault.WEIGHT

    group_columns = [column(frame, name, "groupCols") for name in settings.group_cols]
    groups = combine([texts(values, MAX_STRATA) for values in group_columns])
    check_group_count(sum(None not in key for key in set(groups[1])), settings.group_cols)
    labels = None
    if settings.label_col:
        labels = texts(column(frame, settings.label_col, "labelCol"), MAX_STRATA)
    absent = np.zeros(1, dtype=np.int64), [None]
    stratum, kinds = combine([groups, labels or absent, decisions or absent, (faults, list(Fault))])
    sizes = zip(
        kinds, np.bincount(stratum).tolist(), np.bincount(stratum, weight).tolist(), strict=True
    )
    screened = screen([Stratum._make((*kind, *size)) for kind, *size in sizes], settings)

    kept = screened.group_of >= 0
    if weight is not None:
        weight = np.where(kept[stratum], weight, 0.0)
        largest = pd.Series(weight).groupby(stratum).max().to_numpy()
        weight = weight / weight_unit(largest[kept], settings)
    cells = Cells(stratum, scores, weight)
    if settings.clustered:
        codes, keys = keys_of(frame, key_cols, key_setting)
        hashes = np.array([0 if None in key else cluster_hash(key) for key in keys])
        bucket, masks = split_hashes(hashes[codes])
        cells = cells._replace(bucket=bucket, masks=masks)
    return cells, screened
