"""One limit of a gate: its verdict, and the doubts that keep it from passing."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np

from spark_fairrank.auditing.analysis.doubts import (
    is_about_clusters,
    is_about_labels,
    touches,
)
from spark_fairrank.auditing.analysis.together import Together
from spark_fairrank.auditing.analysis.views import AnyView, View
from spark_fairrank.auditing.figures import EVERY_FIGURE, FIGURES
from spark_fairrank.auditing.figures.declaration import Figure, NamedPair
from spark_fairrank.auditing.figures.inputs import Needs
from spark_fairrank.auditing.statistics.contrasts import pairs_among
from spark_fairrank.auditing.statistics.intervals import Estimate
from spark_fairrank.core.errors import FairRankError, count_of, listing
from spark_fairrank.core.notices import Level, Notice, doubt
from spark_fairrank.core.rows.canonical import GroupKey, group_name
from spark_fairrank.core.scores.calibration import Band
from spark_fairrank.core.scores.table import Bools

Verdict = Literal["pass", "fail", "too little data"]

_NEEDED = {
    Needs.SCORES: "scores",
    Needs.LABELS: "labels",
    Needs.DECISIONS: "decisions (decisionCol, probabilityCol, threshold, topK or thresholds model)",
    Needs.QUERIES: "queryCols",
    Needs.MODEL: "a model",
    Needs.COIN: "a thresholds model",
    Needs.REFERENCE: "referenceGroup",
}
# Fewer rows with no group, or no segment, than this share hold no gate back by their number alone.
MANY_UNKNOWN = 0.05


@dataclass(frozen=True)
class Limit:
    """A limit on one figure. ``side`` is where the figure must not be: "above" or "below"."""

    name: str
    side: str
    limit: float
    found: Estimate = field(default_factory=Estimate)
    doubts: tuple[Notice, ...] = ()
    # The rows that were judged, unless all were: one segment, or so many of the latest dates.
    segment: GroupKey = ()
    latest: int = 0
    # In a gate on each segment: the segments' average was judged, for the small groups' sake.
    averaged: bool = False
    # Among so many segments, one could be this far past the limit by chance.
    by_chance: bool = False
    # The groups under min_group_share, and whether the verdict is of the other groups alone.
    small_groups: tuple[str, ...] = ()
    set_aside: bool = False
    # The two groups that the figure lies between.
    pair: NamedPair | None = None
    # For a figure of one group: the name of the group that is most surely off, or that holds the
    # limit back, and the band of scores where it is furthest off.
    group: str | None = None
    band: Band | None = None
    # Unless it passes: what holds it back, and about how many more rows would settle it.
    reason: str = ""
    more_rows: int | None = None

    @property
    def figure(self) -> Figure:
        return EVERY_FIGURE[self.name]

    def allows(self, value: float) -> bool:
        return value <= self.limit if self.side == "above" else value >= self.limit

    @property
    def verdict(self) -> Verdict:
        ends = {self.allows(self.found.low), self.allows(self.found.high)}
        if not self.found.defined or any(map(is_about_labels, self.doubts)):
            return "too little data"
        if ends == {False} and not self.by_chance:
            return "fail"
        return "pass" if ends == {True} and not self.doubts else "too little data"

    def verdict_at(self, found: Estimate) -> Verdict:
        """Return the verdict that another estimate would get, with no doubts."""
        return Limit(self.name, self.side, self.limit, found).verdict

    @property
    def where(self) -> str:
        if self.latest:
            return f" on the latest {self.latest} dates together"
        if self.averaged:
            return " averaged over the segments"
        return f" in segment {group_name(self.segment)!r}" if self.segment else ""

    def __str__(self) -> str:
        value = self.figure.text(self.found)
        found = f"{self.name} is {value}, and must not be {self.side} {self.limit:g}"
        if self.set_aside:
            found += f", leaving out {listing(self.small_groups)}"
        return ". ".join(
            [f"{self.verdict}{self.where}: {found}", *(d.text.rstrip(".") for d in self.doubts)]
        )


class Judged(NamedTuple):
    """A limit with the view that gave its verdict, and notices on how that view was chosen."""

    limit: Limit
    view: AnyView | None = None
    notices: Sequence[Notice] = ()


def figure_named(figures: Mapping[str, Estimate], name: str) -> Estimate:
    if name not in figures:
        needs = Needs.COIN if Needs.COIN in FIGURES[name].needs else FIGURES[name].needs
        needed = " and ".join(_NEEDED[need] for need in needs)
        raise FairRankError(f"This audit has no figure {name!r}, which needs {needed}.")
    return figures[name]


def limit_on(view: AnyView, asked: Limit, doubts: Sequence[Notice], segments: int = 1) -> Limit:
    """Judge a limit. In one of several segments, a failure must allow for their number."""
    figure, inputs = asked.figure, view.inputs
    own = [
        each
        for each in doubts
        if touches(each, figure, inputs.settings) and not is_about_clusters(each)
    ]
    # These depend on which groups the view compares.
    if inputs.settings.clustered:
        own = [*view.cluster_doubts(), *own]
    own += _about_groups_apart(asked, view)
    limit = replace(asked, found=view.figures[asked.name], doubts=tuple(own))
    if limit.verdict == "pass":
        return replace(limit, doubts=tuple(_what_could_turn(limit, view)))
    if limit.verdict != "fail" or segments == 1:
        return limit
    if limit.verdict_at(view.at(figure, inputs.level.among(segments))) == "fail":
        return limit
    chance = doubt(
        "past_limit_by_chance",
        f"Among {segments:,} segments, one could be this far past it by chance.",
    )
    return replace(limit, doubts=(*limit.doubts, chance), by_chance=True)


def clearly_past(view: AnyView, asked: Limit, tests: int) -> Limit | None:
    """Return the failed limit, if these rows are past it even among so many tests of a few rows."""
    found = view.figures[asked.name]
    if not found.defined or asked.allows(found.value):
        return None
    found = view.at(asked.figure, view.inputs.level.among(tests)._replace(exact=True))
    return replace(asked, found=found) if asked.verdict_at(found) == "fail" else None


def measured_against(limit: Limit, view: AnyView) -> Bools:
    """Mark the groups that others are compared with: the reference group, or else every group."""
    if Needs.REFERENCE in limit.figure.needs:
        return np.arange(len(view.groups)) == view.inputs.reference
    return view.inputs.known


def _about_groups_apart(limit: Limit, view: AnyView) -> Iterator[Notice]:
    if not (isinstance(view.inputs, Together) and limit.figure.contrasts):
        return
    pairs = np.transpose(pairs_among(view.inputs.known))
    apart = pairs[~view.inputs.meet & measured_against(limit, view)[pairs].any(axis=1)]
    if not len(apart):
        return
    first, second = (view.groups[position].name for position in apart[0])
    more = f" The same goes for {count_of(len(apart) - 1, 'more pair')}." if len(apart) > 1 else ""
    yield doubt(
        "groups_never_meet",
        f"No segment holds both {first!r} and {second!r}, so they cannot be compared.{more}",
    )


def _what_could_turn(limit: Limit, view: AnyView) -> Iterator[Notice]:
    worst, losses = view.at_worst(limit.figure), view.losses
    if worst and limit.verdict_at(worst) != "pass":
        causes = [f"the {count_of(losses.rows, 'invalid row')} left out"] if losses.rows else []
        causes += ["a part of the rows with no segment"] if losses.with_unplaced else []
        if limit.figure.miscounts:
            causes += ["the high scores with no label"] * view.inputs.has(Needs.SOME_UNLABELLED)
        elif view.inputs.settings.weighted:
            causes.append("a few heavy rows")
        reach = f"anywhere from {worst.low:.4f} to {worst.high:.4f}"
        yield doubt("worst_case", f"Given {' and '.join(causes)}, {limit.name} could be {reach}.")
    if view.unknown_share >= MANY_UNKNOWN:
        yield from about_unknown_rows(limit, view, "doubt")
    for name, share in contested_shares(limit, view).items():
        if not share:
            yield doubt(
                "groups_never_compete",
                f"No query holds both {name!r} and another group, so they never compete.",
            )


def contested_shares(limit: Limit, view: AnyView) -> dict[str, float]:
    """Return the share of each compared group's rows whose query also holds another group.

    It is empty unless the limit is on a figure of places in a query.
    """
    figure = limit.figure
    if not (figure.of_places(view.inputs.settings) and figure.contrasts and isinstance(view, View)):
        return {}
    if not (counts := view.inputs.query_counts):
        return {}
    shares = zip(
        view.names, counts.contested / np.where(counts.rows, counts.weight, 1), strict=True
    )
    return dict(compress(shares, view.inputs.known))


def about_unknown_rows(limit: Limit, view: AnyView, level: Level) -> Iterator[Notice]:
    with_unknown = view.with_unknown(limit.figure)
    if with_unknown and limit.verdict_at(with_unknown) == "fail":
        rows = sum(group.rows for group in view.groups if group.key is None)
        yield Notice(
            "unknown_rows_differ",
            f"The {count_of(rows)} with no group are in no gap, and are "
            f"treated unlike the rest: as a group they make {limit.name} "
            f"{limit.figure.text(with_unknown)}. If they belong mostly to one group, its figures "
            "are wrong; if not, filter them out.",
            level,
        )
