"""One limit of a gate, with what was found and its verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from spark_fairrank.core.errors import listing
from spark_fairrank.core.notices import Notice
from spark_fairrank.core.rows.canonical import GroupKey, group_name
from spark_fairrank.core.scores.calibration import Band
from spark_fairrank.evidence.evidence import AnyEvidence
from spark_fairrank.evidence.small_groups import SmallGroups
from spark_fairrank.figures.bounds import Bound, Verdict
from spark_fairrank.figures.declaration import NamedPair
from spark_fairrank.stats.intervals import Estimate


@dataclass(frozen=True)
class Limit(Bound):
    found: Estimate = field(default_factory=Estimate)
    doubts: tuple[Notice, ...] = ()
    # The rows that were judged, unless all were: one segment, or so many of the latest dates.
    segment: GroupKey = ()
    latest: int = 0
    # In a gate on each segment: the segments' average was judged, for the small groups' sake.
    averaged: bool = False
    # Only the queries that hold several groups were judged.
    contested: bool = False
    # Among so many segments, one could be this far past the limit by chance.
    by_chance: bool = False
    # The groups under min_group_share, and how they were judged.
    small: SmallGroups = field(default_factory=SmallGroups)
    # Where hidden groups were judged: their names, and the verdict of the interval with them.
    # ``found`` is then of the other groups, or is withheld where it would tell another story.
    hidden: tuple[str, ...] = ()
    with_hidden: Verdict | None = None
    withheld: bool = False
    # The two groups that the figure lies between, and those that break the limit if they differ.
    pair: NamedPair | None = None
    breaking: NamedPair | None = None
    # For a figure of one group: the name of the group that is most surely off, or that holds the
    # limit back, and the band of scores where it is furthest off.
    group: str | None = None
    band: Band | None = None
    # For the worst of each group's own value: the one that the figure has.
    worst: NamedPair | None = None
    # Unless it passes: what holds it back, and about how many more rows would settle it.
    reason: str = ""
    more_rows: int | None = None

    @property
    def bound(self) -> Bound:
        return Bound(self.name, self.side, self.limit)

    @property
    def left_out(self) -> tuple[str, ...]:
        """The small groups, if the verdict is of the others alone."""
        return self.small.names if self.small.treatment == "aside" else ()

    @property
    def can_fail(self) -> bool:
        return all(doubt.check.can_fail for doubt in self.doubts)

    @property
    def verdict(self) -> Verdict:
        verdict = self.with_hidden or self.verdict_at(self.found)
        if verdict == "fail" and self.can_fail and not self.by_chance:
            return verdict
        return "pass" if verdict == "pass" and not self.doubts else "too little data"

    @property
    def where(self) -> str:
        where = f" in segment {group_name(self.segment)!r}" if self.segment else ""
        if self.latest:
            where = f" on the latest {self.latest} dates together"
        elif self.averaged:
            where = " averaged over the segments"
        return where + " in the queries of several groups" * self.contested

    def __str__(self) -> str:
        value = "withheld" if self.withheld else self.figure.text(self.found)
        found = f"is {value}, and " * (self.found.defined or not self.doubts)
        text = (
            f"{self.verdict}{self.where}: {self.name} {found}must not be {self.side} {self.limit:g}"
        )
        if self.left_out:
            text += f", leaving out {listing(self.left_out)}"
        return ". ".join([text, *(doubt.text.rstrip(".") for doubt in self.doubts)])


class Judged(NamedTuple):
    """A limit with the evidence that gave its verdict, and what else was found on the way."""

    limit: Limit
    evidence: AnyEvidence | None = None
    notices: Sequence[Notice] = ()
    # For rows that could only refute the limit: the number of tests that the failure allows for.
    refuted_among: int = 0
