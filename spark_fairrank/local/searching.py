"""The search for alternatives without Spark."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from spark_fairrank.analyses.alternatives.alternatives import Alternatives
from spark_fairrank.analyses.alternatives.cuts import Cuts, Sample
from spark_fairrank.analyses.alternatives.hiding import GroupValues
from spark_fairrank.analyses.alternatives.paired import Crossed
from spark_fairrank.analyses.alternatives.search import Counted, search
from spark_fairrank.analyses.alternatives.settings import AlternativesSettings
from spark_fairrank.analyses.disparity.grouping import Sizes
from spark_fairrank.core.notices import Notice, recorded
from spark_fairrank.core.rows.faults import Fault
from spark_fairrank.core.rows.screening import Stratum
from spark_fairrank.core.rows.tabulation import Cells
from spark_fairrank.core.scores.clusters import BUCKETS
from spark_fairrank.core.scores.table import Floats
from spark_fairrank.core.signatures import takes
from spark_fairrank.local.columns import combine, compacted, numbers
from spark_fairrank.local.frames import Frame, frame_of
from spark_fairrank.local.grouped_rows import grouped_rows
from spark_fairrank.local.reading import (
    cluster_hashes_in,
    coded_faults,
    groups_in,
    labels_in,
    oriented,
)

_FEW_CUTS = 32


@takes(AlternativesSettings.arguments())
def alternatives(frame: Any, **settings: Any) -> Alternatives:
    """Find out whether another score would be fairer than the one in use, and at what cost.

    Each of ``score_cols`` is compared with the first, on the same rows: at the same selection
    rates, or at their own ``thresholds``. Each has one threshold for everybody, so none uses the
    group. ``label_col=None`` gives only the figures that need no labels.

    Parameters
    ----------
    frame : pandas or polars DataFrame, Arrow table, or dict of columns
        The rows. Prefer rows that none of the scores was trained on.
    {settings}

    Returns
    -------
    Alternatives
        Each candidate's figures and verdicts, with a gate and a report.

    Examples
    --------
    >>> from spark_fairrank import datasets, local
    >>> search = local.alternatives(
    ...     datasets.lending(), score_cols=["score", "retrained", "no_zip"], label_col="repaid",
    ...     group_cols=["group"], reference_group="A", selection_rates=[0.6],
    ... )
    >>> search.to_pandas().query("fairer")["score_col"].tolist()
    ['no_zip']
    """
    return alternatives_with(frame, settings)


def alternatives_with(
    frame: Any, settings: Mapping[str, Any], read_notices: Sequence[Notice] = ()
) -> Alternatives:
    """``read_notices`` are about the files that the rows were read from."""
    rows = frame_of(frame)
    with recorded(settings.get("accept")) as notices:
        chosen = AlternativesSettings.for_table(settings, rows.names)
        found = search(_Passes(rows, chosen), chosen)
    return Alternatives(found, {"pandas": pd.__version__}, [*read_notices, *notices])


class _Passes:
    def __init__(self, frame: Frame, settings: AlternativesSettings) -> None:
        given = np.array([numbers(frame.column(name, "scoreCols")) for name in settings.score_cols])
        self._settings, self._scores = settings, oriented(given, settings)
        self._rows = rows = grouped_rows(frame, settings, np.isnan(given).any(axis=0), Fault.SCORE)
        self._labels = labels_in(frame, settings)
        faults = coded_faults(rows.faults)
        stratum, self._strata = combine([groups_in(frame, settings), self._labels, faults])
        self._cells = Cells(stratum, rows.scores)
        if settings.weight_col or settings.count_col:
            with np.errstate(over="ignore"):
                weight = rows.weight * rows.copies
                self._cells = Cells(stratum, rows.scores, weight, squares=weight * rows.weight)
        if settings.clustered:
            self._cells = self._cells.in_clusters(cluster_hashes_in(frame, settings))

    def sample(self, without: Collection[GroupValues] = ()) -> Sample:
        kept = np.array([not fault and group not in without for group, _, fault in self._strata])
        valid: Any = slice(None) if kept.all() else np.flatnonzero(kept.take(self._cells.stratum))
        codes, labels = self._labels
        return Sample(self._scores[:, valid], (codes[valid], labels), self._cells.at(valid), True)

    def count(self, cuts: Sequence[Cuts]) -> Counted:
        rows, cells = self._rows, self._cells

        def totals(values: Floats) -> Floats:
            found = [np.bincount(cells.stratum, values * own) for own in (1, *rows.probabilities.T)]
            return np.transpose(found)

        counts, weights = totals(rows.copies), totals(cells.sums()[0])
        strata = [
            Stratum((), group, label, None, False, fault, round(count), weight)
            for (group, label, fault), count, weight in zip(
                self._strata, counts[:, 0], weights[:, 0], strict=True
            )
        ]
        lacking = np.isnan(self._scores[:, rows.faults == Fault.SCORE])
        invalid = [self._settings.score_cols[i] for i in np.unique(lacking.argmax(axis=0))]
        return Counted(Sizes(strata, counts[:, 1:], weights[:, 1:]), self._crossed(cuts), invalid)

    def _crossed(self, cuts: Sequence[Cuts]) -> Iterator[Crossed]:
        cells, shares = self._cells, self._rows.probabilities.T
        keys = (
            cells.stratum,
            0 if cells.bucket is None else cells.bucket,
            _levels(cuts[0], self._scores[0]),
        )
        sizes = len(self._strata), 1 if cells.bucket is None else BUCKETS, len(cuts[0].shares)
        before = np.ravel_multi_index(keys, sizes)
        pairs = list(zip(*np.triu_indices(len(shares)), strict=True))
        for own, scores in zip(cuts, self._scores, strict=True):
            shape = *sizes, len(own.shares)
            index, distinct = compacted(before * shape[-1] + _levels(own, scores), prod(shape))
            weights = cells.sums()[: 1 if cells.weight is None else 2]
            sums = [
                [np.bincount(index, w * shares[g] * shares[h]) for g, h in pairs]
                or [np.bincount(index, w)]
                for w in weights
            ]
            yield Crossed._make([*np.unravel_index(distinct, shape), np.array([sums[0], sums[-1]])])


def _levels(cuts: Cuts, scores: Floats) -> Any:
    """Count the cuts that each score meets. With few, a comparison with each beats a search."""
    if len(cuts.cuts) > _FEW_CUTS:
        return np.searchsorted(cuts.cuts, scores, "right")
    levels = np.zeros(len(scores), dtype=np.int8)
    for cut in cuts.cuts:
        levels += scores >= cut
    return levels
