"""What an executor does with Arrow batches, for a disparity too wide for SQL.

This module is sent to the executors by value, so it may import only numpy, pandas, pyarrow, and
modules that are sent likewise.
"""

import pickle
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from spark_fairrank.analyses.disparity.coded_rows import Coded, Rows
from spark_fairrank.analyses.disparity.influences import Plan
from spark_fairrank.analyses.disparity.products import Tally
from spark_fairrank.spark.query_batches import whole_runs


def _coded(values: pd.Series) -> Coded:
    codes, texts = pd.factorize(values)
    return np.where(codes < 0, len(texts), codes), [*texts, None]


class Layout(NamedTuple):
    """The columns in which rows reach Python. Each control's is named by its position."""

    groups: int
    probabilities: int
    numbers: list[int]
    categories: list[int]
    unknown_groups: tuple[str, ...]

    def rows(self, table: pd.DataFrame) -> Rows:
        def floats(name: str, otherwise: float = np.nan) -> Any:
            return (
                table[name].to_numpy(dtype=float)
                if name in table
                else np.full(len(table), otherwise)
            )

        names = [f"group_{i}" for i in range(self.groups)]
        decisions = (
            table["decision"] if "decision" in table else pd.Series(None, table.index, object)
        )
        keys = [*(_coded(table[name]) for name in names), _coded(decisions), _coded(table["fault"])]
        stratum = np.zeros(len(table), dtype=np.int64)
        for codes, values in keys:
            stratum = pd.factorize(stratum * len(values) + codes)[0]
        firsts = np.unique(stratum, return_index=True)[1]
        spelt = zip(
            *([values[code] for code in codes[firsts]] for codes, values in keys), strict=True
        )
        shares = [floats(f"probability_{g}") for g in range(self.probabilities)]
        return Rows(
            (stratum, [(tuple(group), decision, int(fault)) for *group, decision, fault in spelt]),
            np.nan_to_num(floats("weight", 1)),
            floats("copies", 1),
            floats("outcome"),
            np.reshape(shares, (self.probabilities, len(table))).T,
            {control: floats(f"control_{control}") for control in self.numbers},
            {control: _coded(table[f"control_{control}"]) for control in self.categories},
            table["cluster"].to_numpy() if "cluster" in table else None,
        )

    def _batches(self, batches: Iterable[Any]) -> Iterator[Rows]:
        return (self.rows(batch.to_pandas(strings_to_categorical=True)) for batch in batches)

    def tallied(self, batches: Iterable[Any]) -> Iterator[Any]:
        tally = Tally(self.unknown_groups)
        for rows in self._batches(batches):
            with np.errstate(all="ignore"):
                tally.add(rows)
            if tally.is_past_a_limit:
                break
        yield _packed(tally)

    def unpacked(self, states: Iterable[bytes]) -> Tally:
        tally = Tally(self.unknown_groups)
        for state in states:
            tally.add_state(pickle.loads(zlib.decompress(state)))
        return tally

    def merged(self, batches: Iterable[Any]) -> Iterator[Any]:
        yield _packed(self.unpacked(own.as_py() for batch in batches for own in batch.column(0)))

    def influences(self, batches: Iterable[Any], plan: Plan) -> Iterator[Any]:
        sums = plan.summed(self._batches(whole_runs(batches, "cluster")))
        positions = np.flatnonzero(sums)
        yield pa.RecordBatch.from_pydict({"position": positions, "total": sums[positions]})


def _packed(tally: Tally) -> Any:
    return pa.RecordBatch.from_pydict({"state": [zlib.compress(pickle.dumps(tally.state()), 1)]})
