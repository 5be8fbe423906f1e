"""From a pandas frame to a ScoreTable."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from spark_fairrank.core.limits import check_group_count
from spark_fairrank.core.rows.coin import draw
from spark_fairrank.core.rows.sampling import generator_seed, quotas, take_lowest
from spark_fairrank.core.rows.screening import MAX_STRATA, Fault, Screened, Stratum, screen
from spark_fairrank.core.rows.tabulation import Cells, Tabulation, tabulate
from spark_fairrank.core.scores.table import Floats
from spark_fairrank.core.settings import AuditSettings, DataSettings, FitSettings
from spark_fairrank.local.columns import column, combine, id_texts, lacks_id, numbers, texts


@dataclass(frozen=True)
class Rows:
    """``selection`` is each row's decision or chance of selection, where an audit has one."""

    cells: Cells
    screened: Screened
    selection: Floats | None


def read_rows(frame: pd.DataFrame, settings: DataSettings) -> Rows:
    scores = settings.sign * numbers(column(frame, settings.score_col, "scoreCol")) + 0.0
    faults = np.zeros(len(frame), dtype=np.int64)
    selection = weight = None
    if isinstance(settings, AuditSettings) and settings.selection_col:
        setting = "decisionCol" if settings.decision_col else "probabilityCol"
        selection = numbers(column(frame, settings.selection_col, setting))
        valid = (
            np.isin(selection, (0, 1)) if settings.decision_col else np.abs(selection - 0.5) <= 0.5
        )
        faults[~valid] = Fault.SELECTION
    if isinstance(settings, FitSettings):
        faults[lacks_id(frame, settings.id_cols)] = Fault.ID
    faults[np.isnan(scores)] = Fault.SCORE
    if settings.weight_col:
        weight = numbers(column(frame, settings.weight_col, "weightCol"))
        faults[weight == 0] = Fault.ZERO_WEIGHT
        faults[~(weight >= 0)] = Fault.WEIGHT

    group_columns = [column(frame, name, "groupCols") for name in settings.group_cols]
    groups = combine([texts(values, MAX_STRATA) for values in group_columns])
    check_group_count(sum(None not in key for key in set(groups[1])), settings.group_cols)
    labels = (np.zeros_like(faults), [None])
    if settings.label_col:
        labels = texts(column(frame, settings.label_col, "labelCol"), MAX_STRATA)  # type: ignore[assignment]
    stratum, kinds = combine([groups, labels, (faults, list(Fault))])
    counts = np.bincount(stratum).tolist()
    strata = [Stratum(*kind, rows) for kind, rows in zip(kinds, counts, strict=True)]  # type: ignore[call-arg]
    return Rows(Cells(stratum, scores, weight), screen(strata, settings), selection)


def sample(frame: pd.DataFrame, settings: FitSettings) -> Tabulation:
    rows = read_rows(frame, settings)
    cells, screened = rows.cells, rows.screened
    quota = quotas(screened, settings.sample_size)
    sampled = quota < screened.usable_rows
    if not sampled.any():
        return Tabulation(tabulate(cells, screened), screened.left_out)
    draws = np.random.default_rng(generator_seed(settings.seed)).random(len(frame))
    if settings.id_cols:
        drawn = np.flatnonzero(sampled[cells.stratum])
        ids = id_texts(frame, settings.id_cols, drawn)
        draws[drawn] = [draw("sample", settings.seed, row) for row in ids]  # type: ignore[arg-type]
    totals = np.bincount(cells.stratum, weights=cells.weight).astype(float)
    taken = take_lowest(cells, draws, quota, totals)
    return Tabulation(tabulate(taken, screened), screened.left_out, len(taken.low))
