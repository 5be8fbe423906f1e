"""Tests whether something is missing more often on one side than another, and not by chance."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spark_fairrank.core.notices import Check, Notice
from spark_fairrank.evidence.missing import ALONE, Testing
from spark_fairrank.stats.intervals import Level, Rates
from spark_fairrank.stats.stratified import AveragedRates, Meetings

# Shares kept differ materially when the lower is under this much of the higher, and not by chance.
KEPT_RATIO = 0.98


class Split(NamedTuple):
    """The shares that are present, by [side, column]. Only sides of one column are compared."""

    check: Check
    shares: Rates
    sides: Sequence[str]
    columns: Sequence[str]
    # Shares differ materially when the lower is under this much of the higher.
    ratio: float
    # It may name: column; first and second, the shares of those sides; lower and higher, two
    # sides; low and high, their shares; and what each share lacks, as in low_missing.
    text: str

    def without_empty_sides(self) -> "Split":
        values = np.where(self.shares.values > 0, self.shares.values, np.nan)
        return self._replace(shares=replace(self.shares, values=values))

    def without(self, groups: Collection[str]) -> "Split":
        left = np.logical_or.outer(
            *(np.isin(own, list(groups)) for own in (self.sides, self.columns))
        )
        values = np.where(left, np.nan, self.shares.values)
        return self._replace(shares=replace(self.shares, values=values))

    def doubt(self, column: str, shares: dict[str, float]) -> Notice:
        """``shares`` has two sides' shares, by their names."""
        (lower, low), (higher, high) = sorted(shares.items(), key=lambda item: item[1])
        first, second = (shares.get(side, np.nan) for side in (self.sides[0], self.sides[-1]))
        numbers = {"low": low, "high": high, "first": first, "second": second}
        numbers |= {f"{name}_missing": 1 - share for name, share in numbers.items()}
        spelt = {name: f"{share:.1%}" for name, share in numbers.items()}
        names = {"lower": repr(lower), "higher": repr(higher), "column": repr(column)}
        return self.check.notice(self.text.format(**names, **spelt))


def uneven_in(splits: Sequence[Split], testing: Testing = ALONE) -> Iterator[Notice]:
    """Yield a doubt for the first of the splits that is uneven."""
    segments = testing.segments
    for split in splits:
        if len(split.sides) < 2:
            continue
        values, tests = split.shares.values, segments * len(splits) if segments > 1 else 1
        shares = Rates(
            values, split.shares.rows * testing.row_worth, exact=segments > 1 or split.shares.exact
        )
        low, high = shares.ends(Level(0.95).critical(tests * (values.size // 2)))
        apart = (high[:, None] < low) & (values[:, None] < split.ratio * values)
        if apart.any():
            widest = np.argmax(np.where(apart, values - values[:, None], 0))
            *sides, column = map(int, np.unravel_index(widest, apart.shape))
            both = {split.sides[side]: values[side, column] for side in sides}
            yield split.doubt(split.columns[column], both)
            return


def uneven_across(segments: Iterable[Sequence[Split]], row_worth: float) -> Iterator[Notice]:
    """Compare inside each segment and average, which shows what is too slight to show in any."""
    alike = defaultdict(list)
    for splits in segments:
        for split in splits:
            alike[split.text].append(split)
    for splits in alike.values():
        if notice := _averaged(splits, len(alike), row_worth):
            yield notice._replace(finding=f"Inside the segments: {notice.finding}")
            return


def _averaged(splits: Sequence[Split], tests: int, row_worth: float) -> Notice | None:
    members: dict[tuple[str, str], int] = {}
    strata: dict[tuple[int, str], int] = {}
    cells = [
        (strata.setdefault((i, column), len(strata)), members.setdefault((column, s), len(members)))
        for i, split in enumerate(splits)
        for s in split.sides
        for column in split.columns
    ]
    if len(members) < 2:
        return None
    values, rows = np.hstack([(s.shares.values.ravel(), s.shares.rows.ravel()) for s in splits])
    stratum, member = np.transpose(cells)
    meetings = Meetings.of(stratum, member, np.ones(len(members), dtype=bool))
    averaged = AveragedRates(meetings, np.nan_to_num(rows + 0 * values), Rates(values, rows))
    met = np.flatnonzero(~np.isnan(averaged.values[0]))
    shares = Rates(averaged.values[:, met], averaged.rows[:, met] * row_worth, exact=True)
    low, high = shares.ends(Level(0.95).critical(tests * len(met)))
    least, most = np.sort(shares.values, axis=0)
    apart = (high.min(axis=0) < low.max(axis=0)) & (least < splits[0].ratio * most)
    if not apart.any():
        return None
    widest, names = np.argmax(np.where(apart, most - least, 0)), list(members)
    (column, first), (_, second) = (
        names[side[met[widest]]] for side in np.triu_indices(len(names), 1)
    )
    both = dict(zip((first, second), shares.values[:, widest], strict=True))
    return splits[0].doubt(column, both)
