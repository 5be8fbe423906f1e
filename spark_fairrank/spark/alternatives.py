"""The search for alternatives on Spark."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from pyspark import __version__ as pyspark_version
from pyspark.sql import DataFrame

from spark_fairrank.analyses.alternatives.alternatives import Alternatives
from spark_fairrank.analyses.alternatives.cuts import Cuts, Sample
from spark_fairrank.analyses.alternatives.hiding import GroupValues
from spark_fairrank.analyses.alternatives.paired import Crossed
from spark_fairrank.analyses.alternatives.search import Counted, search
from spark_fairrank.analyses.alternatives.settings import AlternativesSettings
from spark_fairrank.analyses.disparity.grouping import Sizes
from spark_fairrank.core.declarations import camel_case
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.limits import MAX_GROUPS, MAX_STRATA, MAX_TOTALS, check_group_count
from spark_fairrank.core.notices import Notice, recorded
from spark_fairrank.core.rows.faults import Fault
from spark_fairrank.core.rows.screening import screen
from spark_fairrank.core.rows.tabulation import Cells
from spark_fairrank.core.scores.clusters import BUCKETS
from spark_fairrank.core.scores.table import Floats, Ints
from spark_fairrank.core.signatures import from_camel_case, takes
from spark_fairrank.dialects.spark import sql
from spark_fairrank.local.columns import texts
from spark_fairrank.spark.columns import schema_of
from spark_fairrank.spark.first_pass import count_strata, strata_of
from spark_fairrank.spark.grouped_source import GroupedSource
from spark_fairrank.spark.session import collect

# The driver fetches every score of a table with at most so many, and else a sample of so many.
WHOLE_SCORES, SAMPLED_SCORES = 10_000_000, 4_000_000
# Candidates share a key while that makes at most about so many cells, or sums in them.
_FEW_CELLS, _FEW_SUMS = 100_000, 5_000_000


@takes(AlternativesSettings.arguments(camel_case), others=False)
def alternatives(dataset: DataFrame, **settings: Any) -> Alternatives:
    """Find out whether another score would be fairer than the one in use, and at what cost.

    Each of ``scoreCols`` is compared with the first, on the same rows: at the same selection
    rates, or at their own ``thresholds``. Each has one threshold for everybody, so none uses the
    group. ``labelCol=None`` gives only the figures that need no labels.

    The rows are counted, and then read twice for all the scores together. Of a table with over 10
    million scores in all, the AUC is from a sample.

    Parameters
    ----------
    dataset : pyspark.sql.DataFrame
        The rows. Prefer rows that none of the scores was trained on.
    {settings}

    Returns
    -------
    Alternatives
        Each candidate's figures and verdicts, with a gate and a report.

    Examples
    --------
    >>> from pyspark.sql import SparkSession
    >>> spark = SparkSession.builder.getOrCreate()
    >>> from spark_fairrank import alternatives, datasets
    >>> loans = spark.createDataFrame(datasets.lending().head(4000))
    >>> search = alternatives(
    ...     loans, scoreCols=["score", "retrained", "no_zip"], labelCol="repaid",
    ...     groupCols=["group"], referenceGroup="A", selectionRates=[0.6],
    ... )
    >>> search.to_pandas().query("fairer")["score_col"].tolist()
    ['no_zip']
    """
    return alternatives_with(
        dataset, from_camel_case("alternatives", settings, AlternativesSettings)
    )


def alternatives_with(
    dataset: DataFrame, settings: Mapping[str, Any], read_notices: Sequence[Notice] = ()
) -> Alternatives:
    """``read_notices`` are about the files that the rows were read from."""
    with recorded(settings.get("accept")) as notices:
        chosen = AlternativesSettings.for_table(settings, schema_of(dataset).names)
        found = search(_Passes(dataset, chosen), chosen)
    return Alternatives(found, {"pyspark": pyspark_version}, [*read_notices, *notices])


def _not_among(groups: Collection[GroupValues], columns: Sequence[sql.Input]) -> str:
    """Return a further condition, which compares one text for all of a row's group columns."""
    if not groups:
        return ""

    def joined(texts: Iterable[str]) -> str:
        parts = (f"coalesce(hex({text}), '-')" for text in texts)
        return f"concat_ws(' ', {', '.join(parts)})"

    spelt = (
        " ".join("-" if t is None else t.encode().hex().upper() for t in own) for own in groups
    )
    return f" AND {joined(map(sql.canonical_text, columns))} NOT IN ({', '.join(map(repr, spelt))})"


class _Passes:
    def __init__(self, frame: DataFrame, settings: AlternativesSettings) -> None:
        self._settings, self._source = settings, GroupedSource(frame, settings)
        source, sign = self._source, "" if settings.sign > 0 else "-"
        given = [source.number(name, "scoreCols") for name in settings.score_cols]
        # An invalid score is infinite, so that no later step has a null to test for.
        self._scores = [source.add("score", f"coalesce({sign}{x}, {sql.INFINITY})") for x in given]
        self._weighable = f"{source.fault} = 0"
        # Any score that is not finite makes this NaN.
        source.complete(f"{' + '.join(f'0D * {x}' for x in self._scores)} = 0D", Fault.SCORE)
        self._strata = 1

    def sample(self, without: Collection[GroupValues] = ()) -> Sample:
        """A row's chance goes by its weight, so that a few heavy rows cannot be missed."""
        source, count = self._source, len(self._scores)
        self._kept = f"{source.fault} = 0{_not_among(without, source.groups)}"
        sizes = {"rows": "count(1)"}
        if source.mass != "1D":
            sizes["mass"] = f"sum(IF({self._weighable}, {source.mass}, 0D))"
        found = collect(source.aggregate({}, sizes), "count the rows").fillna(0).iloc[0]
        wanted, mass = SAMPLED_SCORES / count, float(found.iloc[-1])
        if found["rows"] * count <= WHOLE_SCORES:
            return self._sampled(None)
        per_mass = wanted / (mass or 1)
        sample = self._sampled(per_mass)
        # Most rows may be invalid, or a few may have most of the weight.
        if 0 < (drawn := sample.scores.shape[1]) < wanted / 10:
            return self._sampled(per_mass * wanted / drawn)
        return sample

    def _sampled(self, per_mass: float | None) -> Sample:
        source = self._source
        chance = "1D" if per_mass is None else f"least({sql.double(per_mass)} * {source.mass}, 1D)"
        columns = {f"score_{i}": x for i, x in enumerate(self._scores)}
        if label := source.coded.get("label"):
            columns["label"] = sql.canonical_text(label)
        if source.groups:
            columns["group"] = f"xxhash64({', '.join(map(sql.stored_key, source.groups))})"
        others = {"weight": source.weight, "copies": source.count}
        others["cluster"] = source.cluster_hash() if self._settings.clustered else None
        rows = source.inputs.frame()
        rows = rows if per_mass is None else rows.where(f"rand(0) < {chance}")
        named = (f"{text} AS {name}" for name, text in (columns | others).items() if text)
        table = collect(rows.where(self._kept).selectExpr(*named), "sample the scores")

        groups = table["group"].nunique() if source.groups else 1
        # Rows that lack a part of their group have hashes of their own.
        check_group_count(groups if groups > 4 * MAX_GROUPS else 0, self._settings.group_cols)
        labels = (
            texts(table["label"], MAX_STRATA)
            if label
            else (np.zeros(len(table), dtype=np.int64), [None])
        )
        self._strata = max(groups * len(np.unique(labels[0])), 1)
        weight, copies = (
            table[n].to_numpy(dtype=float) if n in table else np.ones(len(table))
            for n in ("weight", "copies")
        )
        mass = weight * copies
        chances = np.ones(len(table)) if per_mass is None else np.minimum(per_mass * mass, 1)
        with np.errstate(over="ignore", invalid="ignore"):
            squares = mass * weight / chances + (1 - chances) * (mass / chances) ** 2
        cells = Cells(labels[0], mass, mass / chances, squares=squares)
        if self._settings.clustered:
            cells = cells.in_clusters(table["cluster"].to_numpy(dtype=np.int64))
        scores = table.iloc[:, : len(self._scores)].to_numpy(dtype=float).T + 0.0
        return Sample(scores, labels, cells, per_mass is None)

    def count(self, cuts: Sequence[Cuts]) -> Counted:
        """Count the rows by their levels. One key holds the first score's and several others'."""
        source, base = self._source, max(len(own.shares) for own in cuts)
        first, *levels = (
            source.add("level", _level(x, own)) for x, own in zip(self._scores, cuts, strict=True)
        )
        measures = self._measures()
        size = self._sharing_a_key(base, len(measures))
        packed = [
            " + ".join(
                f"{level} * {base**place}L"
                for place, level in enumerate([first, *levels[start : start + size]])
            )
            for start in range(0, len(levels), size)
        ]
        keys = {"part": packed[0], "chunk": "0"}
        if len(packed) > 1:
            marked = ", ".join(
                f"({own}) * {len(packed)}L + {chunk}L" for chunk, own in enumerate(packed)
            )
            both = source.add("part", f"explode(array({marked}))")
            keys = {"part": f"{both} DIV {len(packed)}L", "chunk": f"{both} % {len(packed)}L"}
        lacking = " ".join(
            f"WHEN NOT {sql.is_finite(x)} THEN {i}" for i, x in enumerate(self._scores)
        )
        keys["lacking"] = f"IF({source.fault} = {Fault.SCORE.value}, CASE {lacking} END, -1)"
        if self._settings.clustered:
            keys["bucket"] = f"{source.cluster_hash()} & {BUCKETS - 1}"
        most = min(MAX_TOTALS, 10 * _FEW_SUMS // (len(measures) + 1))
        totals = count_strata(source, keys, measures, most)
        # Every chunk has all the rows, and only the first counts them.
        is_first = totals["chunk"].to_numpy() == 0
        strata, index = strata_of(
            source,
            totals.assign(rows=totals["rows"] * is_first, weight=totals["weight"] * is_first),
        )
        if len(totals) == most or len(strata) > MAX_STRATA:
            screen([own for own in strata if own.fault != Fault.PERCENTAGE], self._settings)
            raise FairRankError(
                "There are too many combinations of group, candidate and selection rate to count. "
                "Use fewer of them at a time."
            )
        by_probability = np.zeros((2, len(strata), len(source.probabilities)))
        for own, kind in zip(by_probability, ("rows", "weight"), strict=True):
            np.add.at(own, index[is_first], totals[is_first].filter(regex=f"^{kind}_").fillna(0))
        invalid = [self._settings.score_cols[i] for i in np.unique(totals["lacking"]) if i >= 0]
        return Counted(
            Sizes(strata, *by_probability), self._crossed(totals, index, base, size), invalid
        )

    def _measures(self) -> dict[str, str]:
        source = self._source
        shares, found = source.probabilities, source.rows_by_probability()
        found |= {f"weight_{g}": f"sum({source.mass} * {share})" for g, share in enumerate(shares)}
        pairs = [
            f"{shares[g]} * {shares[h]}" for g, h in zip(*np.triu_indices(len(shares)), strict=True)
        ]
        found |= {f"pair_{i}": f"sum({source.mass} * {pair})" for i, pair in enumerate(pairs)}
        if weight := source.weight:
            found |= {
                f"square_{i}": f"sum({source.mass} * {weight} * {pair})"
                for i, pair in enumerate(pairs or ["1D"])
            }
        return found

    def _sharing_a_key(self, base: int, measures: int) -> int:
        """Choose the number of rivals in a key. Most rows are at a level between two windows."""
        common, rivals = self._settings.rounds + 1, len(self._scores) - 1
        strata = self._strata * (BUCKETS if self._settings.clustered else 1)
        budget, size = min(_FEW_CELLS, _FEW_SUMS // (measures + 1)), 1
        for more in range(2, rivals + 1):
            cells = (
                strata
                * common**more
                * (common + (more + 1) * (base - common))
                * ceil(rivals / more)
            )
            if cells <= budget and base ** (more + 1) * rivals < 2**62:
                size = more
        return ceil(rivals / ceil(rivals / size))

    def _crossed(
        self, totals: pd.DataFrame, stratum: Ints, base: int, size: int
    ) -> Iterator[Crossed]:
        def sums(kind: str) -> Floats:
            return totals.filter(regex=f"^{kind}_").to_numpy(dtype=float).T

        weights = (
            sums("pair")
            if self._source.probabilities
            else totals[["weight"]].to_numpy(dtype=float).T
        )
        both = np.array([weights, sums("square") if self._source.weight else weights])
        part, chunk = np.maximum(totals["part"].to_numpy(), 0), totals["chunk"].to_numpy()
        bucket = totals["bucket"].to_numpy() if "bucket" in totals else np.zeros_like(stratum)
        places = [
            (0, 0),
            *((rival // size, rival % size + 1) for rival in range(len(self._scores) - 1)),
        ]
        for own_chunk, place in places:
            own = chunk == own_chunk
            yield Crossed(
                stratum[own],
                bucket[own],
                part[own] % base,
                part[own] // base**place % base,
                both[..., own],
            )


def _level(score: str, cuts: Cuts, low: int = 0, high: int | None = None) -> str:
    """Return SQL for the number of cuts that a score meets, in which most rows take few steps."""
    high = len(cuts.cuts) if high is None else high
    if low == high:
        return str(low)
    below = np.cumsum(cuts.shares[low : high + 1] + 1e-6)
    at = low + int(np.argmin(np.abs(below[:-1] - below[-1] / 2)))
    under, over = _level(score, cuts, low, at), _level(score, cuts, at + 1, high)
    return f"IF({score} < {sql.double(cuts.cuts[at])}, {under}, {over})"
